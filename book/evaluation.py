# %% [markdown]
# # What the score means
#
# Does our network predict as well as the original paper reports? On their test, very nearly: it
# scores 0.81, against their 0.82. But on papers that it has never seen, it scores 0.42. Both scores
# are right. They answer different questions, and this chapter shows which one is yours.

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

import corrlib
from corrlib.findings.frame import name_key
from experiments import corpus, paper

findings = corpus()
train, validation, test = corrlib.split(findings, by="row")

# %% [markdown]
# ## The baseline in pandas
#
# A score means little without something simple to compare it with. The original paper's baseline
# reads no words. To predict a pair, it takes the mean of all the training correlations that involve
# either variable. If there are none, we fall back on the mean of them all.

# %%
names = train[["x1", "x2"]].map(name_key)


def mean_value(a: str, b: str) -> float:
    involved = names.isin([name_key(a), name_key(b)]).any(axis=1)
    return train.r[involved].mean() if involved.any() else train.r.mean()


print(f"{mean_value('job satisfaction', 'turnover intention'):.2f}")

# %% [markdown]
# That is a poor answer for a pair that [always correlates negatively](data.ipynb). Job satisfaction
# goes with many good things, and the mean mixes them all. `corrlib.MeanValueBaseline` does the same
# sum for many pairs at once, and agrees with ours.

# %%
some = corrlib.MeanValueBaseline().fit(train).predict(test.sample(50, random_state=0))
some["by hand"] = [mean_value(a, b) for a, b in zip(some.x1, some.x2, strict=True)]

assert np.allclose(some.r, some["by hand"])
some.head(3).round(3)

# %% [markdown]
# ## The original test
#
# The original paper hides a random fifth of the findings, which is our split by row. Its score is
# *R*, the correlation between predicted and reported r. Capital R always scores a model, and small
# r belongs to a finding. We gather the predictions of the baseline and of the [last
# chapter's](training.ipynb) network, and `corrlib.score` compares the network's with what was
# reported.


# %%
def predict_test(by: str) -> pd.DataFrame:
    train, _, test = corrlib.split(findings, by=by)
    test = test.set_index("row")
    test["Baseline"] = corrlib.MeanValueBaseline().fit(train).predict(test).r
    test["Network"] = paper.network(by)["test"].r.astype(float)  # a stored result
    return test


by_row = predict_test("row")
corrlib.score(by_row, by_row.Network).round(3)

# %% [markdown]
# Besides R there are three more scores. RMSE and MAE are the root mean squared error and the mean
# absolute error, both in units of r. Sign accuracy is the share of findings whose direction is
# predicted correctly. The columns `low` and `high` give each score's 95% confidence interval.
# Findings from one paper are not independent, so that interval comes from a bootstrap of whole
# papers.


# %% tags=["hide-input"]
def side_by_side(test: pd.DataFrame) -> None:
    fig, axes = plt.subplots(1, 2, figsize=(6.8, 3.2), sharey=True)
    for ax, model in zip(axes, ["Network", "Baseline"], strict=True):
        square = (-1, 1, -1, 1)
        cells = ax.hexbin(test.r, test[model], gridsize=45, extent=square, bins="log", mincnt=1)
        cells.set_clim(1, max(10, len(test) / 20))
        ax.plot([-1, 1], [-1, 1], "--", color="C3", linewidth=1)
        ax.set(xlabel="Reported r", ylabel="Predicted r", xlim=(-1, 1), ylim=(-1, 1), aspect=1)
        ax.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        ax.set_title(f"{model}: R = {test.r.corr(test[model]):.2f}")
        ax.label_outer()
    fig.colorbar(cells, ax=axes, label="Test findings", shrink=0.8, format="{x:,.0f}")
    plt.show()


side_by_side(by_row)

# %% [markdown]
# <!-- alt: Predicted against reported r. The network follows the diagonal; the baseline is flatter.
# -->
#
# **Figure 1.** The test by row, as in the original paper's Figures 2 and S2. Brighter cells hold
# more findings. A perfect model would put them all on the dashed line.
#
# The network's R of 0.81 repeats the original result, in which the network scored 0.82 and the
# baseline 0.54. As there, the baseline is worst on negative correlations: its cloud hardly reaches
# below zero.
#
# <!-- given: 0.82 and 0.54, from the original paper -->
#
# ## The test that the paper did not make
#
# Someone who plans a study has no part of its table yet. To put the network in that position, we
# train it afresh with whole papers hidden. Here is what it then predicts for some hidden findings
# on satisfaction and turnover intention.

# %%
by_paper = predict_test("paper")

both_names = (by_paper.x1 + " " + by_paper.x2).str.lower()
wanted = both_names.str.contains("satisfaction") & both_names.str.contains("turnover intent")
example = by_paper[wanted].drop_duplicates("paper").head(6)
example[["x1", "x2", "r", "Network", "Baseline"]].reset_index(drop=True).round(2)

# %% [markdown]
# The network has learned that satisfaction runs against the wish to leave, which the baseline
# largely misses. But it is timid about the size, even on so well-studied a topic.

# %% tags=["hide-input"]
side_by_side(by_paper)

# %% [markdown]
# <!-- alt: The same two plots for unseen papers. The network's cloud is wide; the baseline's is
# flat. -->
#
# **Figure 2.** The same two models, tested on papers that they have never seen.
#
# The network's cloud has spread out and flattened. The baseline has collapsed to a stripe, because
# for two names that it has not met it can only answer with the overall mean. Here are all three
# splits.

# %%
tests = {"By row": by_row, "By paper": by_paper, "By year": predict_test("year")}
scores = {
    (model, by): corrlib.score(test, test[model]).loc["R"]
    for model in ["Network", "Baseline"]
    for by, test in tests.items()
}
pd.DataFrame(scores).T.rename(columns={"value": "R"}).round(2)

# %% [markdown]
# Both models fall when whole papers are hidden, and hiding the latest years has much the same
# effect. The network still beats the baseline by paper, 0.42 to 0.17, so the original paper is
# right that it learns something from the words. It just learns much less from them than 0.82
# suggests.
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


# %%
def by_names_known(by: str, test: pd.DataFrame) -> pd.DataFrame:
    train = corrlib.split(findings, by=by)[0]
    seen = {name_key(name) for name in {*train.x1, *train.x2}}
    known = test[["x1", "x2"]].map(name_key).isin(seen).sum(axis=1).rename("Names known")
    R = test.groupby(known).apply(lambda part: part.r.corr(part.Network))
    return pd.DataFrame({"Findings": known.value_counts(), "R": R.round(2)})


from_others = by_names_known("paper", by_paper)
pd.concat({"By paper": from_others, "By row": by_names_known("row", by_row).tail(1)})

# %% [markdown]
# With neither name known, R is 0.35. Knowing both from other papers raises it to 0.60. Only by row,
# where they are nearly always known from the same table, does it reach 0.82.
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
# Our corpus is smaller than the original paper's, which may be why our score by row is a little
# lower. To see what size is worth, we also trained the network on an eighth of our papers, and
# score both networks on that eighth's test findings.

# %%
small = paper.network("row", paper.SMALL_SHARE)["test"].r
shared = by_row.loc[small.index]
print(f"An eighth of the papers: R = {shared.r.corr(small):.2f}")
print(f"All the papers:          R = {shared.r.corr(shared.Network):.2f}")

# %% [markdown]
# Eight times the data raises R only from 0.77 to 0.81. Most of the score by row is there with few
# papers, as we would expect if it comes from each finding's own table. The original paper's larger
# corpus could well explain the small gap between its score and ours.
#
# ## What to take home
#
# - The original score reproduces. It is a score for filling gaps in tables that the network has
#   studied.
# - For a new study, expect an R about half as high.
# - Each network was trained once, on one fold, with stand-in word vectors, so small differences
#   between these scores mean little.
#
# The original paper goes on to put its network to two uses. The [next
# chapter](paper_applications.ipynb) reproduces both.
#
# ## Exercises
#
# **1.** R would be the same if every prediction were doubled. On new papers, does the network also
# have a smaller error than always answering with the mean?
#
# <details><summary>Solution</summary>
#
# ```python
# corrlib.score(by_paper, by_paper.Network).value["RMSE"], by_paper.r.std()
# ```
#
# Always answering with the mean gives an RMSE equal to the standard deviation of r. The network's
# is smaller, but by less than a tenth.
#
# </details>
#
# **2.** Suppose that every name were replaced by a code, such as "v4071", with a random vector.
# What would happen to each score?
#
# <details><summary>Solution</summary>
#
# By paper, only exact repeats of a name would carry anything over, and R would fall a long way. By
# row, a code identifies a variable as well as a name does, so much of the score could remain.
#
# </details>
