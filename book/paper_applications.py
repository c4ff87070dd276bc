# %% [markdown]
# # The paper's applications, and a scorecard
#
# What do {cite:t}`bagrow2018` do with their networks, and do we get the same? They fill in a table
# that joins ten papers, and they search for pairs worth studying. We get the same patterns from
# both. The scorecard at the end sets each of their numbers beside ours.
#
# ## Filling in a table of ten papers
#
# Put the variables of ten papers along both sides of one table. Each paper fills a block on the
# diagonal, and no one has measured the rest. The paper does not name its ten, so we draw ten of
# 2010 at random, with one study of 6 to 20 variables from each.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import corrlib
import style
from corrlib.plots.heatmap import PREDICTED_COLOURS, heatmap
from experiments import corpus, paper

findings = corpus()
train, _, test = corrlib.split(findings, by="row")
baseline = corrlib.MeanValueBaseline().fit(train)

# %% [markdown]
# The network is the one [trained by row](training.ipynb). Its answer depends on the order of the
# two names and a table's must not, so we average both orders.

# %%
cells = paper.ten_paper_infill()
cells["baseline"] = baseline.predict(cells).r
gaps = cells[cells.reported.isna()]
style.table(gaps[["x1", "x2", "network", "baseline"]].sample(5, random_state=0))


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
    return fig


papers = pd.Series([cells.paper1.iloc[0], *cells.paper2[cells.i == 0]])
blocks = (papers.factorize()[0] + 1).astype(str)
style.figure(draw("network"), "network")
style.quote(variables=len(papers), infilled=f"{len(gaps) / len(cells):.1%}")

# %% [markdown]
# ```{glue:figure} network
# :name: applications-network
# :alt: Heat map with ten reported blocks on the diagonal and a plaid of predictions elsewhere.
#
# Ten papers joined by the network, as in the paper's Figure 3A. Reported and predicted cells have
# separate colour scales. Word vectors are derived from the sentence encoder.
# ```
#
# The table in {numref}`applications-network` has {glue:text}`variables` variables, and the network
# supplies {glue:text}`infilled` of its cells. Here is the {term}`baseline` on the same task.

# %% tags=["hide-input", "remove-output"]
style.figure(draw("baseline"), "baseline")

# %% [markdown]
# ```{glue:figure} baseline
# :name: applications-baseline
# :alt: The same heat map filled by the baseline. Its predictions are pale and mostly positive.
#
# The same table filled by the baseline. With {numref}`applications-network`, this is the paper's
# Figure S3.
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
style.quote(
    spread_network=gaps.network.std(),
    spread_baseline=gaps.baseline.std(),
    asymmetry=(gaps.forward - gaps.backward).abs().mean(),
    eigenvalue=np.linalg.eigvalsh(square(cells.reported.fillna(cells.network)).fillna(1))[0],
)

# %% [markdown]
# ```{glue:figure} difference
# :name: applications-difference
# :alt: Heat map of differences, with stripes of both signs and grey blocks on the diagonal.
#
# The network's predictions minus the baseline's, as in the paper's Figure S4. Reported cells are
# grey.
# ```
#
# As in the paper, the network draws patterns that the baseline cannot
# ({numref}`applications-baseline`, {numref}`applications-difference`). Its predictions have a
# standard deviation of {glue:text}`spread_network`, and the baseline's have
# {glue:text}`spread_baseline`.
#
# A pattern is not yet a correct pattern. These cells join different papers, which the
# [score by row](evaluation.ipynb) does not test. Swapping the two names moves a prediction by
# {glue:text}`asymmetry` on average. And the table's smallest {term}`eigenvalue` is
# {glue:text}`eigenvalue`, where a real correlation matrix has none below zero.
# [Infilling](infilling.ipynb) takes these up.
#
# ## Searching for pairs worth studying
#
# The paper's second idea is *query by committee* {cite:p}`seung1992`: study the pairs on which
# several models disagree most. We pair variables at random, keep 5,000 pairs that the corpus never
# reports, and ask all 50 members of the {term}`committee`. `r` is their mean and
# {term}`disagreement` their standard deviation. The paper's interval is the mean plus or minus
# $1.96\,\sigma/\sqrt{50}$.

# %%
run = paper.committee()
candidates = paper.untested_pairs().join(run["candidates"].astype(float))
candidates["±"] = 1.96 * candidates.disagreement / np.sqrt(len(run["members"]))
top = candidates.nlargest(max(1, len(candidates) // 100), "disagreement")
style.table(top.head(8), 3)

# %% [markdown]
# These are the most disputed pairs. The whole top 1%, our version of the paper's Table S1, is
# folded below.

# %% tags=["hide-cell"]
style.table(top, 3)

# %% [markdown]
# The paper also finds more disagreement where the mean is more positive. It tests that with a
# correlation, and with a Mann-Whitney test between the pairs in the lowest and highest quarters of
# the mean.

# %%
trend = stats.pearsonr(candidates.r, candidates.disagreement)
quarter = pd.qcut(candidates.r, 4, labels=False)
lowest, highest = candidates.disagreement[quarter == 0], candidates.disagreement[quarter == 3]
outer = stats.mannwhitneyu(lowest, highest)
print(f"Trend: R = {trend.statistic:.3f}, p = {trend.pvalue:.0e}")
print(f"Outer quarters: U = {outer.statistic:,.0f}, p = {outer.pvalue:.0e}")

# %% tags=["hide-input", "remove-output"]
fig, (ax, side) = plt.subplots(1, 2, figsize=(7.2, 3.8), sharey=True, width_ratios=[3, 1])
ax.plot(candidates.r, candidates.disagreement, ".", color=style.GREY, alpha=0.3, markersize=3)
ax.plot(top.r, top.disagreement, ".", color=style.RED, label="Most disputed 1%")
ax.axhspan(top.disagreement.min(), 1.05 * top.disagreement.max(), color=style.RED, alpha=0.08, lw=0)
line, ends = (
    stats.linregress(candidates.r, candidates.disagreement),
    candidates.r.agg(["min", "max"]),
)
ax.plot(ends, line.intercept + line.slope * ends, color="black", label="Linear trend")
ax.set(xlabel="Mean prediction, r", ylabel="Disagreement (standard deviation)", ylim=(0, None))
ax.legend(loc="lower center", ncols=2)
side.boxplot([lowest, highest], tick_labels=["Lowest", "Highest"], widths=0.6, sym="")
side.set_xlabel("Quarter of the mean")
style.figure(fig, "search")
style.quote(3, lowest=lowest.median(), highest=highest.median(), half_width=top["±"].median())
style.quote(3, trend=trend.statistic)

# %% [markdown]
# ```{glue:figure} search
# :name: applications-search
# :alt: Disagreement against mean prediction, beside box plots for the outer quarters.
#
# The committee on random untested pairs, as in the paper's Figure 3B. Word vectors are derived
# from the sentence encoder.
# ```
#
# The trend is here too ({numref}`applications-search`): R is {glue:text}`trend`, against the
# paper's 0.164. It is modest. The median disagreement is {glue:text}`lowest` in the lowest quarter
# and {glue:text}`highest` in the highest, and the p values are tiny (1e-30 is one in $10^{30}$)
# because there are 5,000 pairs.
#
# The intervals are narrow, typically ± {glue:text}`half_width` even for the most disputed pairs.
# They say how precisely 50 members fix the committee's own mean, and would shrink to nothing with
# more members. They do not say what a study would find. [Candidates](candidates.ipynb) tests
# whether disagreement is a good guide.
#
# ## The scorecard
#
# The paper had the whole of metaBUS v2.08, and we have the part that is
# [openly republished](data.ipynb). We count variables as it does, without case or punctuation.


# %% tags=["hide-input"]
def card(*lines: tuple) -> style.Table:
    frame = pd.DataFrame(lines, columns=["Quantity", "Paper", "Ours", "Likely reason"])
    return style.table(frame)


keys = np.sort(findings[["x1", "x2"]].map(paper.paper_name).to_numpy(), axis=1)
variables, pairs = len(set(keys.ravel())), len(set(map(tuple, keys)))
untested = 1 - pairs / (variables * (variables - 1) / 2)
R = findings.set_index("row").r.corr(paper.network("row")["test"].r)
years = f"{findings.year.min():.0f} to {findings.year.max():.0f}"
card(
    ("Findings", "about 170,000", len(findings), "Ours keeps samples of 10 to 500"),
    ("Years", "30", years, "The same journals"),
    ("Variables", 21_736, variables, "The smaller corpus"),
    ("Pairs tested", 149_374, pairs, "The smaller corpus"),
    ("Pairs untested", "99.94%", f"{untested:.2%}", "Fewer variables, far fewer possible pairs"),
    ("Findings held out", "20%", f"{len(test) / len(findings):.1%}", "Chance"),
    ("R, network", "0.8201", f"{R:.4f}", "Less data; other word vectors; chance"),
    ("R, baseline", "0.54", test.r.corr(baseline.predict(test).r), "Other test findings"),
    ("Table infilled", "88.2%", f"{len(gaps) / len(cells):.1%}", "Ten other papers"),
)

# %% [markdown]
# The search has numbers of its own.


# %% tags=["hide-input"]
def span(values: pd.Series) -> str:
    return f"{style.text(values.min(), 3)} to {style.text(values.max(), 3)}"


peak = candidates.r.round(1).mode()[0]
card(
    ("Members", 50, len(run["members"]), ""),
    ("Random pairs", 5000, len(candidates), ""),
    (
        "Peak of the mean prediction",
        "about 0",
        f"about {style.text(peak, 1)}",
        "Both are rough readings",
    ),
    (
        "Disagreement in the top 1%",
        "0.153 to 0.241",
        span(top.disagreement),
        "Less data to agree on",
    ),
    ("Mean in the top 1%", "−0.431 to 0.508", span(top.r), "Other random pairs"),
    ("Trend, R", "0.164", style.text(trend.statistic, 3), "Other members and random pairs"),
    ("Trend, p", "under 1e-30", f"{trend.pvalue:.0e}", "Follows from R"),
    ("Mann-Whitney U", 531_538, round(outer.statistic), "Follows the trend; 781,250 is no effect"),
    ("Mann-Whitney p", "under 1e-43", f"{outer.pvalue:.0e}", "Follows from U"),
)

# %% [markdown]
# The paper discusses five of its disputed pairs. We put the same five to our committee, spelled as
# in its Table S1.

# %% tags=["hide-input"]
examples = paper.their_examples()
ours = run["examples"].astype(float)
margin = 1.96 * ours.disagreement / np.sqrt(len(run["members"]))
examples["Ours"] = [f"{style.text(r)} ± {m:.3f}" for r, m in zip(ours.r, margin, strict=True)]
names = set(keys.ravel())
examples["Names in our corpus"] = (
    examples[["x1", "x2"]].map(paper.paper_name).isin(names).sum(axis=1)
)
style.table(examples)

# %% [markdown]
# The two committees agree on the direction of three strong predictions. We do not find the first,
# and our corpus lacks one of its names. For most pairs the two intervals do not overlap, which
# shows again that they understate the uncertainty.
#
# ## What we found, and what it does not show
#
# The paper's results reproduce on two thirds of its corpus and with other word vectors: the scores,
# the patterned table, and the trend in disagreement. Predictions for single untested pairs agree
# only roughly.
#
# Neither application is tested here against correlations that were measured later, and the paper
# makes no such test. The reasons in the scorecard are our best guesses: only corpus size, sample
# size and punctuation were examined.
#
# ## Exercises
#
# **1.** Ten papers each report a complete table of 11 variables, with none in common. What share
# of the joint table must be predicted?
#
# ```{admonition} Solution
# :class: dropdown
# The 110 variables make 5,995 pairs, of which 10 × 55 = 550 are reported. That leaves 90.8%. The
# share depends on the sizes of the tables, and says nothing about the model.
# ```
#
# **2.** How many members would make the paper's interval ten times narrower? Would the prediction
# be ten times better?
#
# ```{admonition} Solution
# :class: dropdown
# 5,000, since the width falls with the square root of their number. The mean would hardly move, and
# its error would stay: all members learn from the same corpus, and share its gaps.
# ```
