# %% [markdown]
# # The paper's applications, and a scorecard
#
# What is such a network good for? The original paper offers two uses: filling in a table that joins
# several papers, and searching for pairs worth studying. We get the same patterns from both, and
# find that both need more testing before you rely on them. A scorecard at the end sets their
# numbers beside ours.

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

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import corrlib
from experiments import corpus, paper

pd.set_option("display.max_colwidth", None)  # show long names in full
findings = corpus()
train, validation, test = corrlib.split(findings, by="row")

# %% [markdown]
# ## Filling in a table of ten papers
#
# Put the variables of ten papers along both sides of one large table. Each paper fills a block on
# the diagonal, and the rest is empty. Predicting the empty cells is called *infilling*. The
# original paper does not name its ten, so we draw ten at random from the same year, 2010, and take
# one study of 6 to 20 variables from each.
#
# We fill the gaps with the network that we [trained by row](training.ipynb), and with the
# [baseline](evaluation.ipynb). The network's answer depends on which name comes first, so we
# average the two orders. Here are five of the gaps.

# %%
baseline = corrlib.MeanValueBaseline().fit(train)

cells = paper.ten_paper_infill()  # a stored result: each cell with the network's prediction
cells["baseline"] = baseline.predict(cells).r
gaps = cells[cells.reported.isna()]
gaps[["x1", "x2", "network", "baseline"]].sample(5, random_state=0).round(2)

# %% [markdown]
# To see them all, we put each cell's value at its row `i` and column `j`, and draw the table as a
# heat map.


# %%
def square(values: pd.Series) -> np.ndarray:
    matrix = np.eye(cells.j.max() + 1)
    matrix[cells.i, cells.j] = matrix[cells.j, cells.i] = values
    return matrix


filled = {model: square(cells.reported.fillna(cells[model])) for model in ["network", "baseline"]}

# %% tags=["hide-input"]
papers = pd.Series([cells.paper1.iloc[0], *cells.paper2[cells.i == 0]]).factorize()[0] + 1
middles = pd.Series(range(len(papers))).groupby(papers).mean()
is_gap = square(cells.reported.isna()) - np.eye(len(papers)) == 1


def paint(
    ax: plt.Axes, matrix: np.ndarray, where: np.ndarray, colours: str, reach: float
) -> object:
    ax.set_xticks(middles, middles.index, size=8)
    ax.set_yticks(middles, middles.index, size=8)
    ax.set(xlabel="Variables, by paper", ylabel="Variables, by paper")
    shown = np.where(where, matrix, np.nan)
    return ax.imshow(shown, cmap=colours, vmin=-reach, vmax=reach, interpolation="nearest")


fig, axes = plt.subplots(1, 2, figsize=(7.2, 4.6))
for ax, (model, matrix) in zip(axes, filled.items(), strict=True):
    reported = paint(ax, matrix, ~is_gap, "RdBu_r", 1)
    predicted = paint(ax, matrix, is_gap, "PuOr_r", 1)
    ax.set_title(f"Filled by the {model}")
    ax.label_outer()
fig.colorbar(reported, ax=axes[0], location="bottom", label="Reported r", shrink=0.9)
fig.colorbar(predicted, ax=axes[1], location="bottom", label="Predicted r", shrink=0.9)
plt.show()

# %% [markdown]
# <!-- alt: Two heat maps with ten reported blocks on the diagonal. The network fills the rest with
# a plaid of both signs, and the baseline with pale stripes. -->
#
# **Figure 1.** Ten papers joined in one table, as in the original paper's Figures 3A and S3.
#
# The network predicts a rich pattern of positive and negative correlations between the papers. The
# baseline manages only pale stripes.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.2, 4.2))
image = paint(ax, filled["network"] - filled["baseline"], is_gap, "PuOr_r", 0.6)
ax.set_facecolor("0.85")
fig.colorbar(image, label="Network minus baseline", extend="both", shrink=0.8)
plt.show()

# %% [markdown]
# <!-- alt: Heat map of differences, with stripes of both signs and grey blocks on the diagonal. -->
#
# **Figure 2.** The network's predictions minus the baseline's, as in the original paper's Figure
# S4. Reported cells are grey.
#
# Subtracting one from the other leaves plenty of structure. The original paper takes this as a sign
# that the network knows more than the baseline. But a pattern need not be a correct pattern, and
# two quick checks give reason for care.

# %%
swapping = (gaps.forward - gaps.backward).abs().mean()
print(f"Mean change on swapping the two names: {swapping:.2f}")
print(f"Smallest eigenvalue: {np.linalg.eigvalsh(filled['network'])[0]:.1f}")

# %% [markdown]
# Merely swapping the two names moves a prediction by 0.10 on average. And no data could have
# produced this table. Each eigenvalue of a correlation matrix is the variance of a principal
# component, so none can be negative. Since these cells join different papers, the [lower
# score](evaluation.ipynb), by paper, is also the better guide to their accuracy.
# [`corrlib.infill`](infilling.ipynb) gives tables that are symmetric and possible.
#
# ## One round of query by committee
#
# The second use rests on an idea called *query by committee* ([Seung et al.,
# 1992](bibliography.md)). Train several models, the *members* of a committee. Where they give the
# same answer, a new study would teach them little. Where they differ, it should teach them most.
#
# The members are smaller versions of the network, with one LSTM layer, and are made to differ. Each
# gets random layer sizes and dropout rates, and its own bootstrap sample of the findings. Let us
# play one round with four members, which know 2,000 findings. Another 500 stand for studies that
# nobody has run.

# %%
known, unrun = train.head(2000), train[2000:].sample(500, random_state=0)
committee = corrlib.PaperCommittee(seed=0, members=4, max_epochs=5).fit(known)

# %% [markdown]
# First we ask every member about every pair. The committee's prediction is the mean of their
# answers, and its *disagreement* is their standard deviation. Then we choose the most disputed
# pairs.

# %% tags=["nbval-ignore-output"]
answers = pd.DataFrame(committee.predict_members(unrun[["x1", "x2"]]).T, index=unrun.index)
disagreement = answers.std(axis=1)
chosen = disagreement.nlargest(3).index

assert disagreement[chosen].min() > disagreement.median()
answers.loc[chosen].add_prefix("member ").assign(disagreement=disagreement).round(2)

# %% [markdown]
# Last, we "run" those three studies by looking up their r, and add them to what is known. The next
# round would train the committee again.

# %% tags=["nbval-ignore-output"]
known = pd.concat([known, unrun.loc[chosen]])

assert len(known) == 2003
known[["x1", "x2", "r"]].tail(3)

# %% [markdown]
# The library's `predict` gives the same two numbers that we worked out.

# %%
library = committee.predict(unrun)
np.allclose(library.r, answers.mean(axis=1)), np.allclose(library.disagreement, disagreement)

# %% [markdown]
# ## The search with fifty members
#
# The original paper's committee is `corrlib.PaperCommittee(seed=0).fit(findings)`: 50 members,
# trained on the whole corpus. The book stores that run. Like the original paper, we pair variables
# at random, keep 5,000 pairs that the corpus never reports, and ask all the members. Its margin of
# error, `±`, is 1.96 standard errors of their mean.
#
# <!-- given: 5,000, from the original paper -->

# %%
stored = paper.committee()
members = len(stored["members"])
candidates = paper.untested_pairs().join(stored["candidates"])
candidates["±"] = 1.96 * candidates.disagreement / np.sqrt(members)

top = candidates.nlargest(len(candidates) // 100, "disagreement")
top.head(5).round(2)

# %% [markdown]
# `top` holds the most disputed hundredth, our version of the original paper's Table S1. Its pairs
# are mostly odd ones, with names that mean little outside their own papers.
#
# Notice how small the margins are. They say how precisely 50 members fix the committee's own mean,
# and they would shrink to nothing with more members. They do not say what a study would find.
#
# The original paper also reports more disagreement where the predicted r is more positive. It tests
# this with a correlation, and with a Mann-Whitney test between the lowest and highest quarters of
# the predictions. We do the same.

# %%
trend = stats.pearsonr(candidates.r, candidates.disagreement)

quarter = pd.qcut(candidates.r, 4, labels=False)
lowest, highest = candidates.disagreement[quarter == 0], candidates.disagreement[quarter == 3]
outer = stats.mannwhitneyu(lowest, highest)

print(f"Correlation of r with disagreement: {trend.statistic:.2f}")
print(f"Median disagreement: {lowest.median():.3f} and {highest.median():.3f}")

# %% tags=["hide-input"]
fig, (ax, side) = plt.subplots(1, 2, figsize=(6.8, 3.8), sharey=True, width_ratios=[5, 2])
ax.plot(candidates.r, candidates.disagreement, ".", color="C6", alpha=0.3, markersize=3)
ax.plot(top.r, top.disagreement, ".", color="C3", label="Most disputed 1%")
line = stats.linregress(candidates.r, candidates.disagreement)
ends = candidates.r.agg(["min", "max"])
ax.plot(ends, line.intercept + line.slope * ends, color="black", label="Linear trend")
ax.set(xlabel="Predicted r", ylabel="Disagreement", ylim=(0, None))
side.boxplot([lowest, highest], tick_labels=["Lowest", "Highest"], widths=0.6, sym="")
side.set_xlabel("Quarter of predicted r")
fig.legend(loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# <!-- alt: Disagreement against mean prediction, beside box plots for the outer quarters. -->
#
# **Figure 3.** The committee's answers for random untested pairs, as in the original paper's Figure
# 3B.
#
# We find the same trend, and it is as modest as theirs. Whether a disputed pair really teaches a
# model more is another question, which the original paper does not test.
# [`corrlib.suggest`](candidates.ipynb) rests on such a test.
#
# ## The scorecard
#
# Here are the original paper's main numbers beside ours.


# %% tags=["hide-input"]
def card(*lines: tuple) -> pd.DataFrame:
    columns = ["", "Original", "Ours", "Likely reason for a difference"]
    return pd.DataFrame(lines, columns=columns).set_index("").rename_axis(None)


def span(values: pd.Series) -> str:
    return f"{values.min():.3f} to {values.max():.3f}".replace("-", "−")


R = findings.set_index("row").r.corr(paper.network("row")["test"].r)
card(
    ("Findings", "about 170,000", f"{len(findings):,}", "Ours keeps samples of 10 to 500"),
    ("R by row, network", "0.82", f"{R:.2f}", "Less data, other word vectors"),
    ("R by row, baseline", "0.54", f"{test.r.corr(baseline.predict(test).r):.2f}", "Chance"),
    ("Table infilled", "88.2%", f"{len(gaps) / len(cells):.1%}", "Ten other papers"),
    ("Disagreement, top 1%", "0.153 to 0.241", span(top.disagreement), "Less data to agree on"),
    ("Its trend with r", "0.164", f"{trend.statistic:.3f}", "Other members and pairs"),
)

# %% [markdown]
# Apart from the size of the corpus, the two columns are close. The reasons are our best guesses.
# The original paper also discusses five of its disputed pairs, and we put the same five to our
# committee.

# %% tags=["hide-input"]
examples, ours = paper.their_examples().rename(columns={"Paper": "Original"}), stored["examples"]
margins = 1.96 * ours.disagreement / np.sqrt(members)
written = [f"{r:.2f} ± {margin:.3f}" for r, margin in zip(ours.r, margins, strict=True)]
examples["Ours"] = [text.replace("-", "−") for text in written]
examples.replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}", regex=True)

# %% [markdown]
# Single predictions agree only roughly, and most differ by more than the margins allow. That shows
# again that those margins understate the uncertainty.

# %% tags=["hide-input"]
from IPython.display import HTML, display

keys = np.sort(findings[["x1", "x2"]].map(paper.paper_name).to_numpy(), axis=1)
variables, pairs = len(set(keys.ravel())), len(set(map(tuple, keys)))
untested = 1 - pairs / (variables * (variables - 1) / 2)
peak = candidates.r.round(1).mode()[0]
minor = card(
    ("Variables", "21,736", f"{variables:,}", "The smaller corpus"),
    ("Pairs tested", "149,374", f"{pairs:,}", "The smaller corpus"),
    ("Pairs untested", "99.94%", f"{untested:.2%}", "Fewer possible pairs"),
    ("Findings hidden", "20%", f"{len(test) / len(findings):.1%}", "Chance"),
    ("Most common prediction", "about 0", f"about {peak:z.1f}", "Both are rough readings"),
    ("Predicted r, top 1%", "−0.431 to 0.508", span(top.r), "Other random pairs"),
    ("Trend, p", "< 1e-30", f"{trend.pvalue:.0e}", "Follows from the trend"),
    ("Mann-Whitney U", "531,538", f"{outer.statistic:,.0f}", "Follows from the trend"),
    ("Mann-Whitney p", "< 1e-43", f"{outer.pvalue:.0e}", "Follows from U"),
)
folded = {"The scorecard's minor rows": minor, "The most disputed 1% of pairs": top.round(3)}
for title, table in folded.items():
    display(HTML(f"<details><summary>{title}</summary>{table.to_html(border=0)}</details>"))

# %% [markdown]
# ## What to take home
#
# - The original paper's results reproduce with a smaller corpus and stand-in word vectors: the
#   scores, the patterned table and the trend in disagreement.
# - A table filled cell by cell may be one that no data could produce.
# - A committee's disagreement ranks pairs. It is no interval for what a study will find.
#
# That leaves three things to want: better predictions for new studies, intervals that mean what
# they say, and applications that have been tested. The rest of the book takes them up with [a new
# model](prediction.ipynb).
#
# ## Exercises
#
# **1.** What share of the corpus is missing from one member's bootstrap sample?
#
# <details><summary>Solution</summary>
#
# ```python
# drawn = findings.sample(frac=1, replace=True, random_state=0)
# 1 - drawn.index.nunique() / len(findings)
# ```
#
# A finding is missed by all $N$ draws with probability $(1 - 1/N)^N \approx 1/e$, a little over a
# third. The original paper's supplement gives $1 - 1/e$, which is the share that is drawn.
#
# </details>
#
# **2.** How many members would make the margin ten times smaller? Would the prediction be ten times
# better?
#
# <details><summary>Solution</summary>
#
# It would take a hundred times as many, since the margin falls with the square root of their
# number. The mean would hardly move, and its error would stay: all the members learn from the same
# corpus, and share its blind spots.
#
# </details>
