# %% [markdown]
# # Predicting correlations from names
#
# Without seeing any data, you would guess that people who are satisfied with their jobs think less
# about leaving, and you could say roughly how strong the correlation is. Can a computer learn to
# make such guesses for any two variables, from nothing but their names? {cite:t}`bagrow2018`
# trained a neural network on thirty years of published correlations, and showed that it can.
#
# The first half of this book reproduces their paper. The second half asks what a researcher needs
# to know: how good is the guess for a study that nobody has run? It is useful, and far from exact.
# So the book's Python library, **corrlib**, gives every prediction an interval. It also fills the
# gaps in correlation tables, suggests pairs worth testing and plans sample sizes.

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
# What corrlib predicts from two names, and what studies found. The studies come from papers that
# were hidden from the model, and these are the nine pairs that they report most often. Of the
# {glue:text}`dots` correlations, {glue:text}`inside` fall inside their intervals.
# ```
#
# ## Results
#
# To test a model, we hide some published correlations from it and ask it to predict them. Its
# score, {term}`R`, is the correlation between the predicted and the reported values. The table
# gives R for our rebuilding of the paper's network, and for corrlib's own model. What we hide
# matters a great deal.
#
# ```{list-table}
# :header-rows: 1
# :class: headline
#
# * - What is hidden
#   - The paper's network
#   - corrlib
# * - Whole papers, as when you plan a new study
#   - {glue:text}`evaluation.ipynb::R_paper:s`
#   - {glue:text}`evaluation.ipynb::predictor_paper:s`
# * - Single correlations, as in the original paper, which reports 0.82
#   - {glue:text}`evaluation.ipynb::R_row:s`
#   - {glue:text}`evaluation.ipynb::predictor_row:s`
# * - Single correlations, with the rest of their table given as well as the names
#   - –
#   - {glue:text}`infilling.ipynb::row_R:s`
# ```
#
# On hidden papers, corrlib's 90% intervals hold {glue:text}`prediction.ipynb::coverage:s` of the
# reported correlations. They are {glue:text}`prediction.ipynb::width:s` wide on average, because
# two names leave much open. The methods are in [](evaluation.ipynb), [](prediction.ipynb) and
# [](infilling.ipynb).
#
# ## Limits
#
# ```{admonition} A prediction replaces no study
# :class: warning
#
# The original paper ends with this caution, and it holds for every page here. A prediction sums up
# what has been published. It is not evidence, and it says nothing about causes or about any person.
# ```
#
# - The model learned from two English-language journals of applied psychology, 1980 to 2010. It
#   knows little about other fields, and it marks names that are unfamiliar to it.
# - It predicts correlations as papers print them, uncorrected, with the biases of what was studied
#   and published. We [measure what it says](signs.ipynb#gender-age-and-race) about gender, age and
#   race.
# - It can get the sign wrong, above all when a name does not say how the variable is scored.
# - Its intervals are a little too narrow for much-studied pairs like those in the figure, where
#   they hold {glue:text}`prediction.ipynb::coverage_common:s` of the correlations.
# - Its [suggestions](candidates.ipynb) halve the findings that a simple model needs to learn from,
#   but teach corrlib's own model less than random pairs do.
#
# ## Where to start
#
# **To understand it**, begin with [](data.ipynb) and read on. You need to know correlations and a
# little Python, and no deep learning; the [glossary](glossary.md) has every technical term. If you
# are short of time, read [](evaluation.ipynb) and [](prediction.ipynb).
#
# **To use it**, try the [explorer](explorer.md), which needs no installation. For your own
# variables, install corrlib from the repository's folder:
#
# ```bash
# pip install .
# corrlib predict "job satisfaction" "turnover intention"
# ```
#
# Then see [](infilling.ipynb) for a meta-analysis, [](your_study.ipynb) for a sample size, or the
# list of [commands](reference/commands.md).
#
# **To reproduce it**, follow [](reference/hardware.md). Every chapter is a notebook that runs on an
# ordinary computer, and [](paper_applications.ipynb) sets the original paper's numbers beside ours.
