# %% [markdown]
# # Predicting correlations from names
#
# You would guess that job satisfaction goes down as the intention to quit goes up, and roughly how
# strongly, without seeing any data. Can a computer learn to make such guesses, for any two
# variables, from nothing but their names? {cite:t}`bagrow2018` showed that it can.
#
# This book reproduces their paper, and then asks what a researcher needs to know: how good is the
# guess for a study that nobody has run? It is useful, and far from exact. The book's library,
# corrlib, therefore gives every prediction an interval. It also completes correlation tables,
# suggests pairs worth testing, and plans sample sizes.

# %% tags=["remove-cell"]
import matplotlib.pyplot as plt
import numpy as np

import corrlib
import style
from corrlib.findings.frame import name_key
from experiments import corpus
from experiments.predictor import predictions

test = corrlib.split(corpus(), by="paper")[2]
test = test.join(predictions("paper", 0).add_prefix("predicted_"))
test["pair"] = [" and\n".join(sorted(names)) for names in test[["x1", "x2"]].map(name_key).values]
papers = test.groupby("pair").paper.nunique()
common = test[test.pair.isin(papers.sort_values(ascending=False, kind="stable").index[:9])]
pairs = common.groupby("pair").first().sort_values("predicted_r")
inside = common.r.between(common.predicted_low_any, common.predicted_high_any)
style.quote(inside=int(inside.sum()), dots=len(inside))

# %% tags=["remove-cell", "remove-output"]
fig, ax = plt.subplots(figsize=(6.4, 5))
rows = np.arange(len(pairs))
band = {"color": style.SKY, "alpha": 0.45, "linewidth": 12, "label": "90% interval"}
ax.hlines(rows, pairs.predicted_low_any, pairs.predicted_high_any, **band)
mark = {"color": style.PREDICTOR, "markersize": 18, "markeredgewidth": 3}
ax.plot(pairs.predicted_r, rows, "|", label="Prediction", **mark)
ax.plot(common.r, pairs.index.get_indexer(common.pair), "k.", markersize=5, label="One study")
ax.axvline(0, color=style.GREY, linewidth=0.8, zorder=0)
ax.set_yticks(rows, pairs.index, fontsize=10, parse_math=False)
ax.set(xlabel="Correlation, r", xlim=(-1, 1), xticks=[-1, -0.5, 0, 0.5, 1])
fig.legend(loc="outside upper right", ncols=3)
style.figure(fig, "idea")

# %% [markdown]
# ```{glue:figure} idea
# :name: index-idea
# :alt: Predictions for nine pairs, with intervals that hold most of the reported correlations.
#
# Predictions from two names, and what studies reported. The model never saw these studies' papers.
# These are the nine pairs that they report most often; {glue:text}`inside` of the
# {glue:text}`dots` correlations fall inside their intervals, a smaller share
# than for all pairs.
# ```
#
# ## Results
#
# {term}`R` is the correlation between predicted and reported r, among findings that were hidden
# from the model.
#
# ```{list-table}
# :header-rows: 1
# :class: headline
#
# * - What is hidden
#   - The paper's network
#   - corrlib
# * - Whole papers, as for a new study
#   - {glue:text}`evaluation.ipynb::R_paper:s`
#   - {glue:text}`evaluation.ipynb::predictor_paper:s`
# * - Single findings, as in the paper, which reports 0.82
#   - {glue:text}`evaluation.ipynb::R_row:s`
#   - {glue:text}`evaluation.ipynb::predictor_row:s`
# * - Single findings, with the rest of their table given as well as the names
#   -
#   - {glue:text}`infilling.ipynb::row_R:s`
# ```
#
# On hidden papers, corrlib's 90% intervals hold {glue:text}`prediction.ipynb::coverage:s` of the
# reported correlations. They are {glue:text}`prediction.ipynb::width:s` wide on average: two names
# leave much open. These figures are for the first {term}`fold` of the {term}`corpus`.
#
# ## Limits
#
# - The model learned from two journals of applied psychology, 1980 to 2010, in English. It knows
#   little about other fields, and marks names that are unfamiliar to it.
# - It predicts correlations as papers report them, uncorrected, with the biases of what was studied
#   and published. [](signs.ipynb) measures what it says about gender, age and race.
# - It can get the sign wrong, above all where a name does not say how its variable is scored.
# - Its [suggestions](candidates.ipynb) halve the findings that a simple model needs to learn from,
#   but teach corrlib's own model less than random pairs do.
# - **A prediction replaces no study**, as the paper itself cautions. It is not a finding, and says
#   nothing about causes or about any person.
#
# ## Where to start
#
# **To understand it**, read from [](data.ipynb) on. You need to know correlations and a little
# Python, and no deep learning. If you are short of time, read [](evaluation.ipynb) and
# [](prediction.ipynb).
#
# **To use it**, try the [explorer](explorer.md), which needs no installation. Then install corrlib
# from the repository's folder, and see the [commands](reference/commands.md), [](infilling.ipynb)
# for a meta-analysis, or [](your_study.ipynb).
#
# ```bash
# pip install .
# corrlib predict "job satisfaction" "turnover intention"
# ```
#
# **To reproduce it**, see [](reference/contributing.md). Each chapter is a notebook, and
# [](paper_applications.ipynb) ends with every number of the paper beside ours.
