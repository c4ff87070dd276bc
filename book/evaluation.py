# %% [markdown]
# # What the score means
#
# Does our network predict as well as {cite:t}`bagrow2018` report? On their test, very nearly: it
# scores {glue:text}`R_row`, against their 0.82. But on papers that it has never seen, it scores
# {glue:text}`R_paper`. Both scores are right. They answer different questions, and this chapter
# shows which one is yours.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
import style
from corrlib.findings.frame import name_key
from experiments import corpus, paper, predictor

findings = corpus()

# %% [markdown]
# ## The original test
#
# The original paper hides a random fifth of the findings, which is our {term}`split` by row. Its
# score is {term}`R`, the correlation between predicted and reported r. Capital R always scores a
# model, and small r belongs to a finding.
#
# Its {term}`baseline` reads no words. To predict a pair, it takes the mean of all the training
# correlations that involve either variable. We gather the predictions of the baseline and of the
# [last chapter's](training.ipynb) network, and {py:func}`corrlib.score` compares the network's with
# what was reported.


# %%
def predict_test(by: str) -> pd.DataFrame:
    train, _, test = corrlib.split(findings, by=by)
    test = test.set_index("row")
    test["Baseline"] = corrlib.MeanValueBaseline().fit(train).predict(test).r
    test["Network"] = paper.network(by)["test"].r
    return test


by_row = predict_test("row")
style.table(corrlib.score(by_row, by_row.Network), 3)

# %% [markdown]
# Besides R there are three more scores. {term}`RMSE` and {term}`MAE` are the root mean squared
# error and the mean absolute error, both in units of r. *Sign accuracy* is the share of findings
# whose direction is predicted correctly. The columns `low` and `high` give each score's 95%
# confidence interval. Findings from one paper are not independent, so that interval comes from a
# bootstrap of whole papers.


# %% tags=["hide-input", "remove-output"]
def side_by_side(test: pd.DataFrame) -> plt.Figure:
    fig, axes = plt.subplots(1, 2, figsize=(6.8, 3.2), sharey=True)
    for ax, model in zip(axes, ["Network", "Baseline"], strict=True):
        square = (-1, 1, -1, 1)
        cells = ax.hexbin(test.r, test[model], gridsize=45, extent=square, bins="log", mincnt=1)
        cells.set_clim(1, max(10, len(test) / 20))
        ax.plot([-1, 1], [-1, 1], "--", color=style.RED, linewidth=1)
        ax.set(xlabel="Reported r", ylabel="Predicted r", xlim=(-1, 1), ylim=(-1, 1), aspect=1)
        ax.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        ax.set_title(f"{model}: R = {test.r.corr(test[model]):.2f}")
        ax.label_outer()
    fig.colorbar(cells, ax=axes, label="Test findings", shrink=0.8, format="{x:,.0f}")
    return fig


style.figure(side_by_side(by_row), "by_row")

# %% tags=["remove-cell"]
negative = by_row[by_row.r <= -0.1]
style.quote(
    negative_network=f"{(negative.Network < 0).mean():.0%}",
    negative_baseline=f"{(negative.Baseline < 0).mean():.0%}",
)

# %% [markdown]
# ```{glue:figure} by_row
# :name: evaluation-by-row
# :alt: Predicted against reported r. The network follows the diagonal; the baseline is flatter.
#
# The test by row, as in the original paper's Figures 2 and S2. Brighter cells hold more findings. A
# perfect model would put them all on the dashed line.
# ```
#
# {numref}`evaluation-by-row` repeats the original result, in which the network scored 0.82 and the
# baseline 0.54. As there, the baseline is worst on negative correlations. Of the findings at −0.1
# or below, it gives a minus sign to {glue:text}`negative_baseline`, and the network to
# {glue:text}`negative_network`.
#
# ## The test that the paper did not make
#
# Someone who plans a study has no part of its table yet. To put the network in that position, we
# train it afresh with whole papers hidden. Here is what it then predicts for some hidden findings
# on satisfaction and turnover intention.

# %%
by_paper = predict_test("paper")

both_names = (by_paper.x1 + " " + by_paper.x2).str.lower()
satisfaction = both_names.str.contains("satisfaction")
turnover = both_names.str.contains("turnover intent")
example = by_paper[satisfaction & turnover].drop_duplicates("paper").head(6)
style.table(example[["x1", "x2", "r", "Network", "Baseline"]].reset_index(drop=True))

# %% [markdown]
# The network has learned that satisfaction runs against the wish to leave, which the baseline
# largely misses. But it is timid about the size, even on so well-studied a topic.
# {numref}`evaluation-by-paper` shows all the hidden findings.

# %% tags=["hide-input", "remove-output"]
style.figure(side_by_side(by_paper), "by_paper")

# %% [markdown]
# ```{glue:figure} by_paper
# :name: evaluation-by-paper
# :alt: The same two plots for unseen papers. The network's cloud is wide; the baseline's is flat.
#
# The same two models, tested on papers that they have never seen.
# ```
#
# The network's cloud has spread out and flattened. The baseline has collapsed to a stripe, because
# for two names that it has not met it can only answer with the overall mean.
#
# {numref}`evaluation-splits` puts all three splits side by side. It also looks ahead to the
# {term}`Predictor`, corrlib's own model, which the second half of the book builds for new studies.

# %% tags=["hide-input", "remove-output"]
tests = {"row": by_row, "paper": by_paper, "year": predict_test("year")}
for by, test in tests.items():
    test["Predictor"] = predictor.predictions(by).r.to_numpy()

colours = {"Baseline": style.BASELINE, "Network": style.NETWORK, "Predictor": style.PREDICTOR}
scores = {}
fig, ax = plt.subplots()
for place, (model, colour) in enumerate(colours.items()):
    R = pd.DataFrame({by: corrlib.score(t, t[model]).loc["R"] for by, t in tests.items()}).T
    whiskers, places = [R.value - R.low, R.high - R.value], np.arange(3) + 0.27 * (place - 1)
    bars = ax.bar(places, R.value, 0.25, yerr=whiskers, color=colour, label=model)
    ax.bar_label(bars, fmt="%.2f", padding=2, fontsize=10)
    scores[model] = R.value
ax.set_xticks(range(3), [f"By {by}" for by in tests])
ax.set(xlabel="How the test findings were hidden", ylabel="R", ylim=(0, 1))
fig.legend(loc="outside upper center", ncols=3)
style.figure(fig, "splits")

# %% tags=["remove-cell"]
for model, prefix in {"Baseline": "baseline", "Network": "R", "Predictor": "predictor"}.items():
    style.quote(**scores[model].add_prefix(f"{prefix}_"))

# %% [markdown]
# ```{glue:figure} splits
# :name: evaluation-splits
# :alt: Bars of R for three models. All score far lower by paper and by year than by row.
#
# Three models under three splits, with 95% confidence intervals.
# ```
#
# Every model falls when whole papers are hidden, and hiding the latest years has much the same
# effect. The network still beats the baseline by paper, {glue:text}`R_paper` to
# {glue:text}`baseline_paper`, so the original paper is right that it learns something from the
# words. It just learns much less from them than 0.82 suggests.
#
# ## Why the score falls
#
# A table of ten variables has 45 correlations. Hide a fifth of them at random, and each variable
# still shows about seven of its nine. From those, the network can learn how *this* measure behaved
# in *this* sample. And since most names occur in only one paper, the name tells it which sample
# that is.
#
# If that is the source of the high score, then having met both names should not be enough. The
# network must have met them in the same table. We can check by grouping the test findings by how
# many of their names occur in the training findings.


# %% tags=["hide-input"]
def by_names_known(by: str) -> pd.DataFrame:
    train, test = corrlib.split(findings, by=by)[0], tests[by]
    seen = {name_key(name) for name in {*train.x1, *train.x2}}
    known = test[["x1", "x2"]].map(name_key).isin(seen).sum(axis=1).rename("Names known")
    R = test.groupby(known).apply(lambda part: part.r.corr(part.Network))
    return pd.DataFrame({"Split by": by, "Findings": known.value_counts(), "R": R}).reset_index()


known = pd.concat([by_names_known("paper"), by_names_known("row").tail(1)], ignore_index=True)
style.table(known[["Split by", "Names known", "Findings", "R"]])

# %% tags=["remove-cell"]
style.quote(known_row=known.R.iloc[-1], known_paper=known.R.iloc[-2], unknown=known.R.iloc[0])

# %% [markdown]
# With neither name known, R is {glue:text}`unknown`. Knowing both from other papers raises it to
# {glue:text}`known_paper`. Only by row, where they are nearly always known from the same table,
# does it reach {glue:text}`known_row`.
#
# The original paper did ask whether its network merely memorises, and answered by pointing to the
# baseline. But the baseline remembers just one mean for each variable. The network can remember a
# whole profile, such as which cluster of its table a variable belongs to, so beating the baseline
# does not settle the question.
#
# None of this is a mistake of method. No test finding was trained on, and a random split is the
# usual practice. It measures a real skill, but not the one that a new study calls for.
#
# | Your question | The score that answers it |
# |---|---|
# | What belongs in a gap of a table that the model was trained on? | By row |
# | What will a new study find? How do variables from two different papers relate? | By paper |
# | Will a model trained today hold for later research? | By year |
#
# ## Would more data help?
#
# Our {term}`corpus` is smaller than the original paper's, which may be why our score by row is a
# little lower. To see what size is worth, we also trained the network on an eighth and on a quarter
# of our papers.
#
# Each smaller corpus has its own test findings, which may happen to be easier or harder. So we
# score the full network on those same findings, and look at the difference.


# %% tags=["hide-input"]
def at_share(share: float) -> dict:
    small = paper.network("row", share)["test"].r
    test = by_row.loc[small.index]
    both = {"R": test.r.corr(small), "R of the full network": test.r.corr(test.Network)}
    return {"Findings in the corpus": len(paper.papers_sample(share))} | both


curve = pd.DataFrame(map(at_share, paper.SHARES))
curve["Difference"] = curve.R - curve["R of the full network"]
style.table(curve, 3)

# %% tags=["remove-cell"]
doublings = np.log2(curve["Findings in the corpus"] / paper.THEIR_FINDINGS)
slope, gain = np.polyfit(doublings[-2:], curve.Difference[-2:], 1)
style.quote(3, slope=slope, gain=gain, gap=0.8201 - curve.R.iloc[-1])

# %% [markdown]
# More papers help less and less. Between the two largest sizes, each doubling adds
# {glue:text}`slope` to R. At that rate, a corpus of the original size would close {glue:text}`gain`
# of the gap of {glue:text}`gap` between our score and theirs. This is a rough estimate from single
# runs, and the gap itself is no larger than the uncertainty in our score.
#
# Our corpus also lacks every sample of more than 500 people. Correlations from large samples carry
# less sampling error, which no model can predict.

# %% tags=["hide-input"]
sizes = pd.cut(by_row.n, [0, 99, 249, np.inf], labels=["under 100", "100 to 249", "250 or more"])
by_size = by_row.groupby(sizes.rename("Sample size")).apply(
    lambda test: corrlib.score(test, test.Network, resamples=0).value[["R", "RMSE"]]
)
style.table(by_size.rename_axis(columns=None).reset_index(), 3)

# %% [markdown]
# The network does a little better on larger samples, so the missing ones would probably raise its
# score too.
#
# ## What we found, and what it does not show
#
# The original score reproduces, and it is a score for filling gaps in tables that the network has
# studied. For a new study, expect an R about half as high.
#
# Each network was trained once, on one {term}`fold`, with word vectors that are not the original
# paper's. The splits by paper and by year test different papers, so a difference between those two
# says little about time. The Predictor's scores by row and by year may be slightly high, for
# reasons given in [](prediction.ipynb).
#
# The original paper goes on to put its network to two uses. The [next
# chapter](paper_applications.ipynb) reproduces both.
#
# ## Exercises
#
# **1.** R would be the same if every prediction were doubled. On new papers, does the network also
# have a smaller error than always answering with the mean?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# corrlib.score(by_paper, by_paper.Network).value["RMSE"], by_paper.r.std()
# ```
#
# Always answering with the mean gives an RMSE equal to the standard deviation of r,
# {glue:text}`RMSE_mean`. The network's is {glue:text}`RMSE_paper`, so its advantage is slim.
# ````
#
# **2.** Suppose that every name were replaced by a code, such as "v4071", with a random vector.
# What would happen to each score?
#
# ```{admonition} Solution
# :class: dropdown
#
# By paper, only exact repeats of a name would carry anything over, and R would fall a long way. By
# row, a code identifies a variable as well as a name does, so much of the score could remain.
# [](infilling.ipynb) includes a method that completes tables without reading any names.
# ```

# %% tags=["remove-cell"]
RMSE = corrlib.score(by_paper, by_paper.Network, resamples=0).value["RMSE"]
style.quote(3, RMSE_paper=RMSE, RMSE_mean=by_paper.r.std())
