# %% [markdown]
# # How good are the predictions?
#
# Given only two names, how close does the Predictor come, and can you trust its intervals? On
# papers that it has never seen, its predictions correlate 0.55 with the reported values, and its
# 90% intervals hold 91% of them. The intervals are wide, because studies of the same two variables
# differ so much.

# %% tags=["setup", "hide-input"]
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

REPOSITORY = ""
if not find_spec("experiments"):  # a new kernel, such as Colab's, needs the book's stored results
    source = Path("corrlib-source").resolve()
    if not source.exists():
        address = REPOSITORY or input("The address of corrlib's repository: ")
        subprocess.run(["git", "clone", "-q", "--depth=1", address, source], check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", f"{source}[train]"], check=True)
    sys.path.append(str(source / "book"))

# %% [markdown]
# ## Papers that it has never seen
#
# The shipped model learned from the whole corpus, so we never score it there. We train another in
# just the same way without the test papers of [fold 0](data.ipynb), and store its predictions:
#
# ```python
# corrlib.Predictor().fit(train, validation).predict(test)
# ```
#
# No design was chosen on those papers, and the names that only they use are kept out of the atlas.
# We score the predictions beside the original paper's mean-value baseline.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
from experiments import corpus, predictor

train, validation, test = corrlib.split(corpus(), by="paper")
predicted = predictor.predictions("paper")
baseline = corrlib.MeanValueBaseline().fit(train).predict(test)
corrlib.score(test, predicted).assign(baseline=corrlib.score(test, baseline).value).round(3)

# %% [markdown]
# Capital R is the correlation between predicted and reported r, and `low` and `high` give a 95%
# interval for each score. RMSE and MAE are two measures of the typical miss. *Coverage* is the
# share of findings inside their 90% intervals, and *width* is those intervals' mean width. So R is
# 0.55, far above the baseline's, and the intervals hold 91% of the findings.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.4, 4.4))
ax.plot(predicted.r, test.r, ".", color="0.55", alpha=0.25, markersize=2.5, markeredgewidth=0)
groups = pd.qcut(predicted.r.rank(method="first"), 40)
both = predicted[["r", "low", "high"]].assign(reported=test.r)
means = both.groupby(groups, observed=True).mean()
ax.axline((0, 0), slope=1, color="black", linewidth=1, linestyle="--", label="Perfect")
ax.fill_between(means.r, means.low, means.high, color="C5", alpha=0.35, label="90% interval")
ax.plot(means.r, means.reported, "o", color="C0", markersize=4, label="Mean reported r")
ax.axhline(train.r.mean(), color="C6", linewidth=1, label="Always the mean")
ax.set(xlabel="Predicted r", ylabel="Reported r", xlim=(-0.6, 0.8), ylim=(-1, 1))
fig.legend(loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# <!-- alt: A wide rising cloud of findings. Group means follow the diagonal. -->
#
# **Figure 1.** Each grey dot is a finding from a test paper. The blue dots and the band are
# averages within 40 equal groups. Predictions are about right on average, but single findings
# scatter widely.
#
# ## Does it know what it does not know?
#
# An interval should keep its promise for every kind of pair, and not only on average. We also check
# the slope of reported on predicted r, which should be 1, and the mean error, which should be 0.


# %%
def check(rows: pd.Series) -> dict[str, float]:
    reported, answers = test[rows], predicted[rows]
    scores = corrlib.score(reported, answers, resamples=0).value[["R", "coverage", "width"]]
    slope = np.polyfit(answers.r, reported.r, 1)[0]
    error = (answers.r - reported.r).mean()
    return {"findings": rows.sum(), **scores, "slope": slope, "error": error}


kinds = {
    "All": predicted.r.notna(),
    "Both names listed": predicted.listed,
    "A name unlisted": ~predicted.listed,
    "Both names familiar": predicted.familiar,
    "A name unfamiliar": ~predicted.familiar,
    "In 2 or more earlier papers": predicted.papers >= 2,
    "In 5 or more": predicted.papers >= 5,
}
pd.DataFrame.from_dict({kind: check(rows) for kind, rows in kinds.items()}, "index").round(3)

# %% [markdown]
# The intervals keep their promise in every row, because they widen where the model knows less.
# Familiarity matters most: R is 0.71 for familiar names and 0.39 for the rest. Published tables are
# full of abbreviations and local jargon, so most of these test findings have an unfamiliar name.
# The usual names of constructs are nearly all familiar.
#
# ## What each part adds
#
# The implied r uses no reported correlation, apart from the check of group differences. It is the
# model-labelled part alone. The other two steps are learned from findings.

# %%
parts = {
    "Mean-value baseline": baseline.r,
    "Descriptions alone": predicted.implied,
    "With the committee": predicted.corrected,
    "With earlier papers too": predicted.r,
}
studied = predicted.papers >= 2
rows = {
    part: {
        **corrlib.score(test, r, resamples=0).value[["R", "RMSE"]],
        "RMSE, studied pairs": corrlib.score(test[studied], r[studied], resamples=0).value["RMSE"],
    }
    for part, r in parts.items()
}
pd.DataFrame.from_dict(rows, "index").round(3)

# %% [markdown]
# The descriptions do most of the work. The committee adds a little for all pairs. Earlier papers
# help only the few pairs that they report, but those are the pairs that people ask about most.
#
# ## Other splits
#
# One set of test papers could be a lucky one, so we repeat the training for each split. These
# scores are less independent. Their test papers helped to choose the design, and most of their
# names are in the atlas.

# %%
rows = {}
for by, fold in predictor.SPLITS:
    seen, _, unseen = corrlib.split(corpus(), by=by, fold=fold)
    answers = predictor.predictions(by, fold)
    scores = corrlib.score(unseen, answers, resamples=0).value[["R", "coverage"]]
    simple = corrlib.MeanValueBaseline().fit(seen).predict(unseen).r.corr(unseen.r)
    rows[f"By {by}, fold {fold}"] = {
        "listed": answers.listed.mean(),
        **scores,
        "baseline R": simple,
    }
pd.DataFrame.from_dict(rows, "index").round(2)

# %% [markdown]
# The split by row hides single findings from tables whose other cells were learned. The [paper's
# network](evaluation.ipynb) does far better there, because it memorises each table. The Predictor
# does not try to. If you have the rest of a table, use [`infill`](infilling.ipynb).
#
# ## Beside a large language model
#
# Why not just ask a chatbot? A large language model estimated one finding from each of many papers,
# from the two names alone. We compare it with the Predictors that had not seen those papers.

# %%
folds = [fold for by, fold in predictor.SPLITS if by == "paper"]
held_out = pd.concat([predictor.predictions("paper", fold).assign(fold=fold) for fold in folds])
asked = corpus().join(held_out[["r", "fold"]].rename(columns={"r": "Predictor"}), how="inner")
asked = asked.join(predictor.language_model().rename("Language model"), on="row", how="inner")
samples = {"All folds": asked, "Fold 0": asked[asked.fold == 0]}
rows = {
    label: {"findings": len(part), **part[["Predictor", "Language model"]].corrwith(part.r)}
    for label, part in samples.items()
}
pd.DataFrame.from_dict(rows, "index").round(2)

# %% [markdown]
# The language model wins clearly, with an R of 0.67 against 0.54. It may have read these very
# papers, which the Predictor's committee had not. What the Predictor offers is a tested interval,
# the same answer every time, reasons that you can correct, and millions of pairs on your own
# computer.
#
# ## Outside the corpus
#
# Does it hold in other fields? Here we score the shipped model itself on [other published
# data](bibliography.md). We used the development sets to choose the design, and the outside sets
# only to report. A language model spelled out their variable names from the sources' codes, and
# studies up to 2010 may also be in metaBUS.

# %%
sets = predictor.elsewhere()
print(f"Mean R of the development sets: {sets.R[sets.use == 'development'].mean():.2f}")
sets.round(2)

# %% [markdown]
# The mean R of the development sets is 0.65. `listed` is the share of findings with both names in
# the atlas, and `R implied` is the score of the descriptions alone. R is low where a set has few
# distinct pairs, or where nearly all its correlations are close to zero, as in team diversity. The
# intervals are wider than they need be for large surveys and for meta-analytic means, which vary
# less than single small studies do.
#
# ## The worst misses
#
# Here are the largest errors on the test papers, one from each of six papers.

# %%
misses = test.assign(predicted=predicted.r, miss=(test.r - predicted.r).abs())
worst = misses.sort_values("miss", ascending=False).drop_duplicates("paper").head(6)
worst[["x1", "x2", "r", "predicted"]].round(2)

# %% [markdown]
# All have the wrong sign. Several are matters of arithmetic that the model does not see, such as a
# difference score with its own part, or two categories of one variable. And where a scale was
# scored against its name, no model of names can know.
#
# ## What to take home
#
# - Two names give a useful but rough guess. Always quote the interval.
# - The intervals hold about nine findings in ten, as an average over many pairs. That is no promise
#   for one pair.
# - Most of the skill comes from the model-labelled descriptions. The findings improve it, and make
#   the intervals honest.
# - Familiar names are predicted far better than unfamiliar ones.
#
# ## Exercises
#
# **1.** How often is the sign right when the interval excludes zero?
#
# <details><summary>Solution</summary>
#
# ```python
# clear = predicted.low * predicted.high > 0
# print((test.r * predicted.r > 0)[clear].mean(), clear.mean())
# ```
#
# Almost always, but few intervals are that clear.
#
# </details>
