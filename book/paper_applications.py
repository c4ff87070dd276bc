# %% [markdown]
# # The paper's applications, and a scorecard
#
# What is such a network good for? {cite:t}`bagrow2018` offer two uses: filling in a table that
# joins several papers, and searching for pairs worth studying. We get the same patterns from both,
# and find that both need more testing before you rely on them. A scorecard at the end sets their
# numbers beside ours.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import corrlib
import style
from corrlib.plots.heatmap import PREDICTED_COLOURS, heatmap
from experiments import corpus, paper

findings = corpus()

# %% [markdown]
# ## Filling in a table of ten papers
#
# Put the variables of ten papers along both sides of one large table. Each paper fills a block on
# the diagonal, and the rest is empty. Predicting the empty cells is called {term}`infilling`. The
# original paper does not name its ten, so we draw ten at random from the same year, 2010, and take
# one study of 6 to 20 variables from each.
#
# We fill the gaps with the network that we [trained by row](training.ipynb), and with the
# {term}`baseline`. The network's answer depends on which name comes first, so we average the two
# orders.

# %%
train, _, test = corrlib.split(findings, by="row")
baseline = corrlib.MeanValueBaseline().fit(train)

cells = paper.ten_paper_infill()  # one row for each cell, with the network's prediction
cells["baseline"] = baseline.predict(cells).r
gaps = cells[cells.reported.isna()]
style.table(gaps[["x1", "x2", "network", "baseline"]].sample(5, random_state=0))

# %% [markdown]
# These are five of the gaps. The whole table has {glue:text}`variables` variables, and
# {glue:text}`infilled` of its cells have to be predicted.


# %% tags=["hide-input", "remove-output"]
def square(values: pd.Series) -> pd.DataFrame:
    matrix = np.full((cells.j.max() + 1,) * 2, np.nan)
    matrix[cells.i, cells.j] = matrix[cells.j, cells.i] = values
    return pd.DataFrame(matrix)


def draw(model: str) -> plt.Figure:
    filled = square(cells.reported.fillna(cells[model]))
    fig, ax = plt.subplots(figsize=(6.4, 5.2))
    heatmap(filled, square(cells.reported).isna(), groups=blocks, ax=ax)
    ax.set(xlabel="Variables, by paper", ylabel="Variables, by paper")
    plt.setp(ax.get_xticklabels(), rotation=0, ha="center", va="top", rotation_mode="default")
    ax.tick_params(pad=5)
    return fig


papers = pd.Series([cells.paper1.iloc[0], *cells.paper2[cells.i == 0]])
blocks = (papers.factorize()[0] + 1).astype(str)
style.figure(draw("network"), "network")
style.figure(draw("baseline"), "baseline")

# %% tags=["remove-cell"]
style.quote(
    variables=len(papers),
    infilled=f"{len(gaps) / len(cells):.0%}",
    spread_network=gaps.network.std(),
    spread_baseline=gaps.baseline.std(),
    asymmetry=(gaps.forward - gaps.backward).abs().mean(),
    eigenvalue=np.linalg.eigvalsh(square(cells.reported.fillna(cells.network)).fillna(1))[0],
)

# %% [markdown]
# ```{glue:figure} network
# :name: applications-network
# :alt: Heat map with ten reported blocks on the diagonal and a plaid of predictions elsewhere.
#
# Ten papers joined by the network, as in the original paper's Figure 3A. Reported cells are red and
# blue, and predicted cells orange and purple.
# ```
#
# In {numref}`applications-network`, the network predicts a rich pattern of positive and negative
# correlations between the papers. The baseline, in {numref}`applications-baseline`, manages only
# pale stripes. Its predictions have a standard deviation of {glue:text}`spread_baseline`, against
# the network's {glue:text}`spread_network`.
#
# ```{glue:figure} baseline
# :name: applications-baseline
# :alt: The same heat map filled by the baseline. Its predictions are pale and mostly positive.
#
# The same table filled by the baseline, as in the original paper's Figure S3.
# ```

# %% tags=["hide-input", "remove-output"]
difference = square((cells.network - cells.baseline).where(cells.reported.isna()))
fig, ax = plt.subplots(figsize=(6.4, 5.2))
image = ax.imshow(difference, cmap=PREDICTED_COLOURS, vmin=-0.6, vmax=0.6, interpolation="nearest")
fig.colorbar(image, label="Network minus baseline", extend="both", shrink=0.8)
middles = pd.Series(range(len(blocks))).groupby(blocks).mean()
ax.set_xticks(middles, middles.index)
ax.set_yticks(middles, middles.index)
ax.set(xlabel="Variables, by paper", ylabel="Variables, by paper", facecolor="0.85")
style.figure(fig, "difference")

# %% [markdown]
# ```{glue:figure} difference
# :name: applications-difference
# :alt: Heat map of differences, with stripes of both signs and grey blocks on the diagonal.
#
# The network's predictions minus the baseline's, as in the original paper's Figure S4. Reported
# cells are grey.
# ```
#
# Subtracting one from the other leaves plenty of structure ({numref}`applications-difference`). The
# original paper takes this as a sign that the network knows more than the baseline. But a pattern
# need not be a correct pattern, and there are three reasons for care.
#
# - These cells join different papers, so the [lower score](evaluation.ipynb), by paper, is the
#   better guide to their accuracy.
# - Merely swapping the two names moves a prediction by {glue:text}`asymmetry` on average.
# - No data could have produced this table. Each {term}`eigenvalue` of a correlation matrix is the
#   variance of a principal component, so none can be negative. The smallest here is
#   {glue:text}`eigenvalue`.
#
# [](infilling.ipynb) deals with all three.
#
# ## Searching for pairs worth studying
#
# The second use rests on an idea called *query by committee* {cite:p}`seung1992`. Where several
# models give the same answer, a new study would teach them little. Where they differ, it should
# teach them most.
#
# Like the original paper, we pair variables at random, keep 5,000 pairs that the {term}`corpus`
# never reports, and ask all 50 members of the {term}`committee`. `r` is the mean of their answers,
# and {term}`disagreement` is the standard deviation. The original paper's margin of error, `±`, is
# 1.96 standard errors of that mean.

# %%
committee = paper.committee()
members = len(committee["members"])
candidates = paper.untested_pairs().join(committee["candidates"].astype(float))
candidates["±"] = 1.96 * candidates.disagreement / np.sqrt(members)

top = candidates.nlargest(max(1, len(candidates) // 100), "disagreement")
style.table(top.head(5), 3)

# %% [markdown]
# The most disputed pairs are odd ones, with names that mean little outside their own papers. The
# whole top 1%, our version of the original paper's Table S1, is folded below.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the table", "code_prompt_hide": "Hide"}
style.table(top, 3)

# %% [markdown]
# Notice how small the margins are, typically ± {glue:text}`half_width` even for these pairs. They
# say how precisely 50 members fix the committee's own mean, and they would shrink to nothing with
# more members. They do not say what a study would find.
#
# The original paper also reports more disagreement where the predicted r is more positive. It tests
# this with a correlation, and with a Mann-Whitney test between the lowest and highest quarters of
# the predictions. We do the same.

# %%
trend = stats.pearsonr(candidates.r, candidates.disagreement)

quarter = pd.qcut(candidates.r, 4, labels=False)
lowest = candidates.disagreement[quarter == 0]
highest = candidates.disagreement[quarter == 3]
outer = stats.mannwhitneyu(lowest, highest)

print(f"Correlation = {trend.statistic:.3f}, p = {trend.pvalue:.0e}")
print(f"Mann-Whitney U = {outer.statistic:,.0f}, p = {outer.pvalue:.0e}")

# %% tags=["hide-input", "remove-output"]
fig, (ax, side) = plt.subplots(1, 2, figsize=(6.8, 3.8), sharey=True, width_ratios=[5, 2])
ax.plot(candidates.r, candidates.disagreement, ".", color=style.GREY, alpha=0.3, markersize=3)
ax.plot(top.r, top.disagreement, ".", color=style.RED, label="Most disputed 1%")
line = stats.linregress(candidates.r, candidates.disagreement)
ends = candidates.r.agg(["min", "max"])
ax.plot(ends, line.intercept + line.slope * ends, color="black", label="Linear trend")
ax.set(xlabel="Predicted r", ylabel="Disagreement", ylim=(0, None))
side.boxplot([lowest, highest], tick_labels=["Lowest", "Highest"], widths=0.6, sym="")
side.set_xlabel("Quarter of predicted r")
fig.legend(loc="outside upper center", ncols=2)
style.figure(fig, "search")

# %% tags=["remove-cell"]
style.quote(3, lowest=lowest.median(), highest=highest.median(), half_width=top["±"].median())

# %% [markdown]
# ```{glue:figure} search
# :name: applications-search
# :alt: Disagreement against mean prediction, beside box plots for the outer quarters.
#
# The committee's answers for random untested pairs, as in the original paper's Figure 3B.
# ```
#
# We find the same trend ({numref}`applications-search`), and it is as modest as theirs. The median
# disagreement is {glue:text}`lowest` in the lowest quarter and {glue:text}`highest` in the highest.
# The p values are tiny only because there are so many pairs.
#
# Whether a disputed pair really teaches a model more is another question. The original paper does
# not test it, and [](candidates.ipynb) does.
#
# ## The scorecard
#
# Here are the original paper's numbers beside ours, first for the corpus and the network. In this
# table we count variables as it does, ignoring punctuation as well as letter case.


# %% tags=["hide-input"]
def card(*lines: tuple) -> style.Table:
    columns = ["Quantity", "Original", "Ours", "Likely reason for a difference"]
    return style.table(pd.DataFrame(lines, columns=columns))


keys = np.sort(findings[["x1", "x2"]].map(paper.paper_name).to_numpy(), axis=1)
variables, pairs = len(set(keys.ravel())), len(set(map(tuple, keys)))
untested = 1 - pairs / (variables * (variables - 1) / 2)
R = findings.set_index("row").r.corr(paper.network("row")["test"].r)
card(
    ("Findings", "about 170,000", len(findings), "Ours keeps samples of 10 to 500"),
    ("Variables", 21_736, variables, "The smaller corpus"),
    ("Pairs tested", 149_374, pairs, "The smaller corpus"),
    ("Pairs untested", "99.94%", f"{untested:.2%}", "Fewer possible pairs"),
    ("Findings hidden", "20%", f"{len(test) / len(findings):.1%}", "Chance"),
    ("R by row, network", "0.8201", f"{R:.4f}", "Less data, other word vectors, chance"),
    ("R by row, baseline", "0.54", test.r.corr(baseline.predict(test).r), "Other test findings"),
    ("Table infilled", "88.2%", f"{len(gaps) / len(cells):.1%}", "Ten other papers"),
)

# %% [markdown]
# Apart from the size of the corpus, the two columns are close. So are those for the search.


# %% tags=["hide-input"]
def span(values: pd.Series) -> str:
    return f"{style.text(values.min(), 3)} to {style.text(values.max(), 3)}"


peak = style.text(candidates.r.round(1).mode()[0], 1)
card(
    ("Most common prediction", "about 0", f"about {peak}", "Both are rough readings"),
    ("Disagreement, top 1%", "0.153 to 0.241", span(top.disagreement), "Less data to agree on"),
    ("Predicted r, top 1%", "−0.431 to 0.508", span(top.r), "Other random pairs"),
    ("Trend, correlation", "0.164", style.text(trend.statistic, 3), "Other members and pairs"),
    ("Trend, p", "< 1e-30", f"{trend.pvalue:.0e}", "Follows from the correlation"),
    ("Mann-Whitney U", 531_538, round(outer.statistic), "Follows the trend"),
    ("Mann-Whitney p", "< 1e-43", f"{outer.pvalue:.0e}", "Follows from U"),
)

# %% [markdown]
# Last, the original paper discusses five of its disputed pairs. We put the same five to our
# committee, spelled as in its Table S1. The final column counts how many of the two names occur in
# our corpus.

# %% tags=["hide-input"]
examples = paper.their_examples().rename(columns={"Paper": "Original"})
ours = committee["examples"].astype(float)
margin = 1.96 * ours.disagreement / np.sqrt(members)
examples["Ours"] = [f"{style.text(r)} ± {m:.3f}" for r, m in zip(ours.r, margin, strict=True)]
known = examples[["x1", "x2"]].map(paper.paper_name).isin(set(keys.ravel()))
unbroken = examples.replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}", regex=True)
style.table(unbroken.assign(Known=known.sum(axis=1)))

# %% tags=["remove-cell"]
theirs = examples.Original.str.replace("−", "-").str.split(" ± ", expand=True).astype(float)
style.quote(apart=int(((theirs[0] - ours.r).abs() > theirs[1] + margin).sum()))

# %% [markdown]
# Single predictions agree only roughly. For {glue:text}`apart` of the 5 pairs, the two committees
# differ by more than both margins together, which shows again that those margins understate the
# uncertainty.
#
# ## What we found, and what it does not show
#
# The original paper's results reproduce with a smaller corpus and other word vectors: the scores,
# the patterned table and the trend in disagreement. The reasons in the scorecard are our best
# guesses, since we examined only corpus size, sample size and punctuation.
#
# So far, like the original paper, we have not checked the two applications against correlations
# that were measured afterwards. That leaves three things to want: better predictions for new
# studies, intervals that mean what they say, and applications that have been tested. The second
# half of the book takes them up, starting with [a new model](prediction.ipynb).
#
# ## Exercises
#
# **1.** Ten papers each report a complete table of 11 variables, with none in common. What share of
# the joint table must be predicted?
#
# ```{admonition} Solution
# :class: dropdown
#
# The 110 variables make 5,995 pairs, of which 10 × 55 = 550 are reported. That leaves 90.8%. The
# share depends on the sizes of the tables, and says nothing about the model.
# ```
#
# **2.** How many members would make the margin ten times smaller? Would the prediction be ten times
# better?
#
# ```{admonition} Solution
# :class: dropdown
#
# It would take 5,000, since the margin falls with the square root of their number. The mean would
# hardly move, and its error would stay: all the members learn from the same corpus, and share its
# blind spots.
# ```
