# %% [markdown]
# # What the score means
#
# Does the network predict correlations as well as {cite:t}`bagrow2018` report? On their test,
# nearly: R is {glue:text}`R_row` here and 0.82 there. On papers that it has never seen, R is
# {glue:text}`R_paper`. The two scores answer different questions.
#
# ## The paper's test
#
# The paper hides a random fifth of the findings, and scores a model by {term}`R`, the correlation
# between its predictions and the reported r. Its {term}`baseline` answers with the mean of all
# training correlations that involve either variable. Our network's predictions are those of the
# [previous chapter's](training.ipynb) full run.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
import style
from corrlib.findings.frame import name_key
from experiments import corpus, paper, predictor

findings = corpus()


# %%
def predictions(by: str) -> pd.DataFrame:
    """A split's test findings, with each model's prediction."""
    train, _, test = corrlib.split(findings, by=by)
    test = test.set_index("row")
    test["Baseline"] = corrlib.MeanValueBaseline().fit(train).predict(test).r
    test["Network"] = paper.network(by)["test"].r
    test["Predictor"] = predictor.predictions(by).r.to_numpy()
    return test


tests = {by: predictions(by) for by in ["row", "paper", "year"]}
by_row = tests["row"]
style.table(corrlib.score(by_row, by_row.Network), 3)

# %% [markdown]
# `low` and `high` are a 95% interval, from resampling whole papers. {term}`RMSE` is the typical
# size of an error, in units of r.


# %% tags=["hide-input", "remove-output"]
def compare(ax: plt.Axes, test: pd.DataFrame, model: str, title: str) -> None:
    square = (-1, 1, -1, 1)
    cells = ax.hexbin(test.r, test[model], gridsize=45, extent=square, bins="log", mincnt=1)
    cells.set_clim(1, max(10, len(test) / 20))
    ax.plot([-1, 1], [-1, 1], "--", color=style.RED, linewidth=1)
    ax.set(xlabel="Reported r", ylabel="Predicted r", xlim=(-1, 1), ylim=(-1, 1), aspect=1)
    ax.set_title(f"{title}: R = {test.r.corr(test[model]):.2f}")


def side_by_side(test: pd.DataFrame) -> plt.Figure:
    fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.4), sharey=True)
    for ax, model in zip(axes, ["Network", "Baseline"], strict=True):
        compare(ax, test, model, model)
        ax.label_outer()
    fig.colorbar(axes[0].collections[0], ax=axes, label="Test findings", shrink=0.8)
    return fig


style.figure(side_by_side(by_row), "by_row")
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
# The test by row. The left panel is the paper's Figure 2, and the two together are its Figure S2.
# The dashed line marks perfect prediction. Word vectors are derived from the sentence encoder.
# ```
#
# {numref}`evaluation-by-row` repeats the paper's result. The network reaches {glue:text}`R_row` and
# the baseline {glue:text}`baseline_row`, against its 0.82 and 0.54. As the paper notes, the
# baseline is worst on negative correlations. Of those at −0.1 or below, it gives a minus sign to
# {glue:text}`negative_baseline`, and the network to {glue:text}`negative_network`.
#
# ## Is the rest of the gap corpus size?
#
# Our {term}`corpus` has two thirds of the paper's findings. To see what size is worth, we trained
# the network on an eighth and on a quarter of our papers. Each smaller corpus has its own test
# rows, which may be easier or harder, so we score the full network on those same rows.


# %%
def at_share(share: float) -> dict:
    small = paper.network("row", share)["test"].r
    test = by_row.loc[small.index]
    both = {"R": test.r.corr(small), "R of the full network": test.r.corr(test.Network)}
    return {"Findings": len(paper.papers_sample(share))} | both


curve = pd.DataFrame(map(at_share, paper.SHARES))
curve["Difference"] = curve.R - curve["R of the full network"]
style.table(curve, 3)

# %% tags=["hide-input", "remove-output"]
R_row = curve.R.iloc[-1]
doublings = np.log2(curve.Findings / paper.THEIR_FINDINGS)
slope, at_theirs = np.polyfit(doublings[-2:], R_row + curve.Difference[-2:], 1)
fig, ax = plt.subplots()
ends = np.array([curve.Findings.iloc[-2], paper.THEIR_FINDINGS])
ax.plot(ends, at_theirs + slope * np.log2(ends / ends[1]), ":", color=style.NETWORK, label="Trend")
ax.plot(curve.Findings, R_row + curve.Difference, "o", color=style.NETWORK, label="Our network")
ax.plot(paper.THEIR_FINDINGS, 0.8201, "*", color="black", markersize=11, label="The paper")
ax.axhline(by_row.r.corr(by_row.Baseline), color=style.BASELINE, ls="--", label="Baseline")
ax.set(xscale="log", xlabel="Findings in the corpus", ylabel="R by row")
sizes = [*curve.Findings, paper.THEIR_FINDINGS]
ax.set_xticks(sizes, [f"{size / 1000:.0f}k" for size in sizes])
ax.minorticks_off()
ax.legend(loc="center right")
style.figure(fig, "curve")
style.quote(3, slope=slope, at_theirs=at_theirs, gap=0.8201 - R_row, gain=at_theirs - R_row)

# %% [markdown]
# ```{glue:figure} curve
# :name: evaluation-curve
# :alt: R by row at three corpus sizes, with a trend extended to the paper's size and score.
#
# The learning curve. Each point is the full network's R plus the difference in the table. The
# baseline is that of our whole corpus.
# ```
#
# More papers help less and less ({numref}`evaluation-curve`). Between the two largest sizes, a
# doubling adds {glue:text}`slope` to R. At that rate the paper's corpus would give
# {glue:text}`at_theirs`, so size explains about {glue:text}`gain` of the gap of {glue:text}`gap`.
# This is a rough estimate from three single runs, and the whole gap is within our score's interval.
#
# Our corpus also differs in kind: it lacks every sample of more than 500 people. A correlation from
# a large sample has less sampling error, which no model can predict.

# %%
sizes = pd.cut(by_row.n, [0, 99, 249, np.inf], labels=["under 100", "100 to 249", "250 or more"])
by_size = by_row.groupby(sizes.rename("Sample size")).apply(
    lambda test: corrlib.score(test, test.Network, resamples=0).value[["R", "RMSE"]]
)
style.table(by_size, 3)

# %% [markdown]
# The network does a little better on larger samples, so the missing ones would probably raise its
# score as well.
#
# ## The test that the paper did not make
#
# Someone who plans a study has no part of its table yet. To put a model in that position, we train
# it afresh with whole papers hidden, and again with everything from 2007 on hidden. We add the
# {py:class}`corrlib.Predictor`, which [a later chapter](prediction.ipynb) builds for that job. The
# paper's {term}`committee` is trained once on all findings, so it has no test.

# %%
models = {"Baseline": style.BASELINE, "Network": style.NETWORK, "Predictor": style.PREDICTOR}
scores = pd.DataFrame(
    {
        (f"By {by}", model): corrlib.score(test, test[model]).loc["R"]
        for by, test in tests.items()
        for model in models
    }
).T
style.table(scores.value.unstack(0, sort=False))

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots()
for place, (model, colour) in enumerate(models.items()):
    R = scores.xs(model, level=1)
    whiskers = [R.value - R.low, R.high - R.value]
    ax.bar(
        np.arange(3) + 0.27 * (place - 1), R.value, 0.25, yerr=whiskers, color=colour, label=model
    )
ax.set_xticks(range(3), R.index)
ax.set(xlabel="How the test findings were hidden", ylabel="R", ylim=(0, 1))
ax.legend()
style.figure(fig, "splits")
prefixes = {"Baseline": "baseline", "Network": "R", "Predictor": "predictor"}
style.quote(**{f"{prefixes[model]}_{by[3:]}": R for (by, model), R in scores.value.items()})

# %% [markdown]
# ```{glue:figure} splits
# :name: evaluation-splits
# :alt: Bars of R for three models. All score far lower by paper and by year than by row.
#
# Three models under three splits, on fold 0, with 95% intervals from resampling papers.
# ```
#
# Every model falls ({numref}`evaluation-splits`). The network scores {glue:text}`R_paper` by paper
# and {glue:text}`R_year` by year. It still beats the baseline ({glue:text}`baseline_paper` by
# paper), so the paper is right that it learns something from the words. The `Predictor` reaches
# {glue:text}`predictor_paper`.

# %% tags=["hide-input", "remove-output"]
style.figure(side_by_side(tests["paper"]), "by_paper")

# %% [markdown]
# ```{glue:figure} by_paper
# :name: evaluation-by-paper
# :alt: The same two plots for unseen papers. The network's cloud is wide; the baseline's is flat.
#
# {numref}`evaluation-by-row` again, for papers that the models have never seen.
# ```
#
# ## Why the score falls
#
# A table of ten variables has 45 correlations. Hide a fifth at random, and each variable still
# shows about seven of its nine. From those the network can learn how *this* measure behaved in
# *this* sample, and most names occur in one paper only, so the name serves as a label for it. If
# that is the source of the high score, then knowing both names should not be enough: they must be
# known from the same table.


# %%
def by_acquaintance(by: str) -> pd.DataFrame:
    train, test = corrlib.split(findings, by=by)[0], tests[by]
    seen = {name_key(name) for name in {*train.x1, *train.x2}}
    known = test[["x1", "x2"]].map(name_key).isin(seen).sum(axis=1).rename("Names known")
    R = test.groupby(known).apply(lambda part: part.r.corr(part.Network))
    return pd.DataFrame({"Split by": by, "Findings": known.value_counts(), "R": R}).reset_index()


known = pd.concat([by_acquaintance("row").tail(1), by_acquaintance("paper")], ignore_index=True)
style.table(known[["Split by", "Names known", "Findings", "R"]])

# %% tags=["remove-cell"]
style.quote(known_row=known.R.iloc[0], known_paper=known.R.iloc[-1], unknown=known.R.iloc[1])

# %% [markdown]
# By row, where both names are known and nearly always from the same table, R is
# {glue:text}`known_row`. With both known only from other papers it is
# {glue:text}`known_paper`, and with neither known, {glue:text}`unknown`.
#
# The paper did ask whether its network merely memorises, and answered with the baseline. But the
# baseline remembers one mean a variable. The network can remember a whole profile, such as which
# cluster of the table a variable belongs to, so beating the baseline does not settle the question.
# The paper made no mistake of method: no test finding was trained on, and a random split is the
# usual practice. It measures a real skill, though not the one that its applications need.
#
# | Your question | The score that answers it |
# |---|---|
# | What belongs in this gap of a table that the model was trained on? | By row |
# | What will a new study find, or how do variables of two different papers relate? | By paper |
# | Will a model trained today hold for later research? | By year |
#
# ## What we found, and what it does not show
#
# The paper's score reproduces, and it is a score for filling gaps in known tables. For a new study,
# expect about half of it from this network.
#
# Each network is one seed on one {term}`fold`, with word vectors that are not the paper's. The
# splits by paper and by year test different papers, so a small difference between them means
# little. The `Predictor` was designed without the test papers of the split by paper, but with
# many of the test findings of the other two splits, so its scores there may be a little high.
# All findings come from two journals of applied psychology.
#
# ## Exercises
#
# **1.** R ignores the scale of the predictions. Does the network beat "always answer the mean" on
# new papers in squared error too?
#
# ````{admonition} Solution
# :class: dropdown
# ```python
# test = tests["paper"]
# corrlib.score(test, test.Network).value["RMSE"], test.r.std()
# ```
#
# The second number is the RMSE of a constant. The network's is lower, by a much smaller margin
# than by row.
# ````
#
# **2.** Suppose that every name were replaced by a code, such as "v4071", with a random vector.
# What would happen to each score?
#
# ```{admonition} Solution
# :class: dropdown
# By paper, only exact repeats of a name would carry anything over, and R would fall towards the
# baseline's. By row, a code is as good a label as a name, so much of the score could remain. The
# [infilling chapter](infilling.ipynb) completes tables with no text at all.
# ```
