# %% [markdown]
# # The data
#
# What can a model learn correlations from, and how do we test it fairly? It learns from 114,791
# correlations that were published in two journals. A fair test hides whole papers from it, because
# someone who plans a study has seen no part of that study's results.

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
# ## Findings, studies and papers
#
# Four words keep one meaning throughout this book. A *variable* is something that was measured,
# known to us only by its name. A *finding* is two variables and the correlation, r, between them. A
# *study* is one sample with its table of findings, and a *paper* reports one study or more. "The
# original paper" is that of [Bagrow, Berenberg and Bongard
# (2018)](https://arxiv.org/abs/1805.06879), which these five chapters reproduce.
#
# The findings that a model learns from are its *corpus*. Ours is metaBUS ([Bosco et al.,
# 2015](bibliography.md)), whose team coded the correlation tables of the *Journal of Applied
# Psychology* and *Personnel Psychology* from 1980 to 2010. The book's `corpus()` calls
# `corrlib.load_metabus()`, which downloads it once.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
from experiments import corpus

findings = corpus()
findings[["x1", "x2", "r", "n", "year"]].sample(5, random_state=1)

# %% [markdown]
# Each row is a finding: the two names `x1` and `x2`, their correlation `r`, and the sample size
# `n`. The names are as the authors printed them, abbreviations and all.

# %%
studies, papers = findings.study.nunique(), findings.paper.nunique()
print(f"{len(findings):,} findings from {studies:,} studies in {papers:,} papers")
print(f"Median size: {findings.r.abs().median():.2f}. Negative: {(findings.r < 0).mean():.0%}")

# %% tags=["hide-input"]
fig, ax = plt.subplots()
# Most r are printed with two decimals, so each bar holds the same five of those values.
ax.hist(findings.r, bins=np.arange(-1.025, 1.03, 0.05), color="C6")
ax.axvline(0, color="black", linewidth=1)
ax.set(xlabel="Reported r", ylabel="Findings", xlim=(-1, 1))
ax.yaxis.set_major_formatter("{x:,.0f}")
plt.show()

# %% [markdown]
# <!-- alt: Histogram of reported correlations, with a peak just above zero and a longer positive
# tail. -->
#
# **Figure 1.** Most of the 114,791 correlations are small, and most are positive.
#
# Half of the correlations lie within 0.18 of zero, and only 30% are negative. A model that always
# answered "small and positive" would seldom be far out. To see whether a model has learned
# anything, we will compare it with a simple rule of that kind, called a *baseline*.
#
# ## One pair, many answers
#
# We will follow one pair through the book: job satisfaction and turnover intention. Let us find the
# studies that report it under just those names. `name_key` removes differences of letter case and
# spacing.

# %%
from corrlib.findings.frame import name_key

names = findings[["x1", "x2"]].map(name_key)
satisfaction = names.isin(["job satisfaction"]).any(axis=1)
turnover = names.isin(["turnover intention", "turnover intentions"]).any(axis=1)
example = findings[satisfaction & turnover]
print(f"{len(example)} findings, from {example.r.min():.2f} to {example.r.max():.2f}")

# %% [markdown]
# They agree on the sign and on little else. Could sampling error explain that? On the scale of
# Fisher's z, which is `arctanh(r)`, a correlation has a standard error of $1/\sqrt{n - 3}$.

# %%
z = np.arctanh(example.r)
beyond = (z - z.mean()).abs() > 1.96 / np.sqrt(example.n - 3)
print(f"Further from the mean than sampling error allows: {beyond.mean():.0%}")

# %% tags=["hide-input"]
fig, ax = plt.subplots()
sizes = np.arange(40, 521)
reach = 1.96 / np.sqrt(sizes - 3)
band = np.tanh(z.mean() - reach), np.tanh(z.mean() + reach)
ax.fill_between(sizes, *band, color="0.88", label="Sampling error alone")
ax.plot(example.n, example.r, "o", color="black", markersize=5, label="One finding")
ax.set(xlabel="Sample size, n", ylabel="Reported r", xlim=(40, 520), ylim=(-1, 0))
ax.legend(loc="lower right")
plt.show()

# %% [markdown]
# <!-- alt: Correlations against sample size. Many lie outside the band that sampling error allows.
# -->
#
# **Figure 2.** Job satisfaction with turnover intention. If every study had the same true
# correlation, 95% of the dots would fall in the grey band.
#
# It cannot: 67% of the findings lie outside the band. The studies asked different people, in
# different jobs, with different questionnaires. Two names cannot tell such studies apart, so no
# model of names will ever predict every r exactly.
#
# ## Most names occur once
#
# For so popular a pair, we could predict a new study by averaging the old ones. How far would that
# take us? We count the papers that use each name.

# %%
mentions = names.assign(paper=findings.paper).melt("paper", value_name="name")
papers_per_name = mentions.groupby("name").paper.nunique()

labels = ["1", "2 to 4", "5 to 19", "20 or more"]
groups = pd.cut(papers_per_name, [0, 1, 4, 19, np.inf], labels=labels).rename("Papers")
counts = groups.value_counts(sort=False)
pd.DataFrame({"Names": counts, "Share": counts / counts.sum()}).round(3)

# %% [markdown]
# Not far: 93% of the names appear in only one paper. Authors word the same idea in many ways, so
# looking a pair up will seldom work. A model has to make sense of names that it has never met.
#
# ## Three ways to hide findings
#
# A model is tested on findings that were hidden from it. `corrlib.split` divides the corpus into
# three parts: *training* findings to learn from, *validation* findings to check progress on, and
# *test* findings for the final score. There are three ways to make such a *split*.
#
# - **By row** hides findings one at a time, as the original paper did. The rest of each table stays
#   in view. This is the position of someone filling a gap in a published table.
# - **By paper** hides whole papers. This is the position of someone planning a study.
# - **By year** hides everything from 2007 on, and so asks whether the past predicts what came next.
#
# For each split, we ask how often both variables of a test finding also occur among the training
# findings.

# %%
rows = {}
for by in ["row", "paper", "year"]:
    train, validation, test = corrlib.split(findings, by=by)
    seen = names.loc[train.index].stack().unique()
    both_known = names.loc[test.index].isin(seen).all(axis=1).mean()
    rows[f"By {by}"] = [len(train), len(validation), len(test), round(both_known, 2)]

columns = ["Training", "Validation", "Test", "Both known"]
pd.DataFrame.from_dict(rows, orient="index", columns=columns)

# %% [markdown]
# The three tests are about the same size, and very different in difficulty. By row, the model has
# met both variables of 99% of the test findings. By paper, it has met both in only 13%.
#
# By row and by paper there are five versions of the split, called *folds*, each testing on a
# different fifth. The book uses fold 0 unless it says otherwise. A finding's place depends only on
# the id of its row or paper, so you will get the same split on your machine.
#
# ## The limits of the corpus
#
# These carry over to every model that learns from it.
#
# - **It is narrow.** It holds two English-language journals of one field, up to 2010, with whatever
#   biases they had.
# - **Its correlations are as printed**, with no correction for unreliable measures or restricted
#   range. A name seldom says how its variable was scored: "gender" may be coded either way.
# - **It is two thirds of the original paper's**, which had about 170,000 findings. We use the copy
#   of metaBUS 2.08 that Stefan, Katsimpokis, Gronau and Wagenmakers filtered and
#   [republished](https://github.com/astefan1/ExpertAgreement). They kept samples of 10 to 500
#   people with the same size for both variables, and dropped correlations of ±1. If you have the
#   full workbook, you can [run the book on that](reference/hardware.md).
# - **It has slips.** Some studies list a pair twice, and some tables are mathematically impossible
#   as printed. We leave them as they are.
#
# <!-- given: 170,000, from the original paper; 2.08, the version of metaBUS -->
#
# The credit for the data belongs to the metaBUS team, so cite Bosco et al. (2015) when you use it.
# The [model card](reference/model_card.md) gives its terms. To get the same kind of table from a
# file of your own, use [`corrlib.read_findings`](reference/files.md).
#
# ## What to take home
#
# - Studies of one pair disagree by more than sampling error, so a prediction needs an interval.
# - Most names occur in one paper only, so a model must read names and cannot look them up.
# - Whenever you see a score, ask which split it comes from. Only the splits by paper and by year
#   put a model in the position of someone planning a study.
#
# A model cannot compute with words, so the [next chapter](words.ipynb) turns these names into
# numbers.
#
# ## Exercises
#
# **1.** Both *variables* of a test finding may be known without the *pair* being known. In the
# split by paper, what share of the test findings have their very pair among the training findings?
#
# <details><summary>Solution</summary>
#
# ```python
# train, _, test = corrlib.split(findings, by="paper")
# pairs = names.apply(frozenset, axis=1)
# pairs[test.index].isin(pairs[train.index]).mean()
# ```
#
# Fewer than one in ten. For all the others, there is no earlier finding to look up under those
# names.
#
# </details>
