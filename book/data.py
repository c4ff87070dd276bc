# %% [markdown]
# # The data
#
# What can a model learn correlations from, and how do we test it fairly? It learns from
# {glue:text}`findings` published correlations, and the fair test hides whole papers: hiding single
# rows leaves a test in which {glue:text}`known_row` of the pairs are of variables already met.
#
# ## Findings
#
# A {term}`finding` is two {term}`variables <variable>` and the correlation between them. A
# {term}`study` is one sample's table of findings, and a {term}`paper` reports one study or more.
# Our {term}`corpus` is metaBUS {cite:p}`bosco2015`, whose team coded the correlation tables of the
# *Journal of Applied Psychology* and *Personnel Psychology* from 1980 to 2010.
#
# `corpus()` is {py:func}`corrlib.load_metabus`, unless you have pointed the book at a file of your
# own.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
import style
from corrlib.findings.frame import name_key
from experiments import corpus

findings = corpus()
style.table(findings[["x1", "x2", "r", "n", "year"]].sample(5, random_state=1))

# %% tags=["remove-cell"]
style.quote(
    findings=len(findings),
    studies=findings.study.nunique(),
    papers=findings.paper.nunique(),
    typical_size=findings.r.abs().median(),
    negative=f"{(findings.r < 0).mean():.0%}",
    large=f"{(findings.r.abs() > 0.5).mean():.0%}",
    typical_n=int(findings.n.median()),
    noise=1 / np.sqrt(findings.n.median() - 3),
)

# %% [markdown]
# The names are as the authors printed them, and `n` is the sample size. The findings come from
# {glue:text}`studies` studies in {glue:text}`papers` papers.

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots()
# Most r are printed with two decimals, so each bar holds the same five of those values.
ax.hist(findings.r, bins=np.arange(-1.025, 1.03, 0.05))
ax.axvline(0, color=style.GREY, linewidth=1)
ax.set(xlabel="Reported correlation, r", ylabel="Findings", xlim=(-1, 1))
style.figure(fig, "sizes")

# %% [markdown]
# ```{glue:figure} sizes
# :name: data-sizes
# :alt: Histogram of reported correlations, with a peak just above zero and a longer positive tail.
#
# Reported correlations in the corpus. Most are small, and most are positive.
# ```
#
# Half of the correlations in {numref}`data-sizes` are no larger than {glue:text}`typical_size` in
# size. Only {glue:text}`large` exceed 0.5, and {glue:text}`negative` are negative. A model can
# therefore look good by always answering "small and positive", which is why every score in this
# book stands beside a {term}`baseline`.
#
# ## One pair, many answers
#
# We will follow job satisfaction and turnover intention through the book. Here are the studies that
# report them under just those names, apart from letter case and a plural.

# %%
names = findings[["x1", "x2"]].map(name_key)
satisfaction = names.isin(["job satisfaction"]).any(axis=1)
turnover = names.isin(["turnover intention", "turnover intentions"]).any(axis=1)
example = findings[satisfaction & turnover].sort_values("year", kind="stable")
style.table(example[["year", "n", "r"]].head(15))

# %% tags=["remove-cell"]
style.quote(example_low=example.r.min(), example_high=example.r.max())

# %% [markdown]
# Their r runs from {glue:text}`example_low` to {glue:text}`example_high`. Some of that is sampling
# error: at the corpus's median sample size of {glue:text}`typical_n`, a correlation near zero has a
# standard error of {glue:text}`noise`. The rest comes from different people, jobs and
# questionnaires. Two names cannot tell such studies apart, so no model of names will predict every
# r exactly.
#
# ## Most names occur once
#
# Few variables are as popular as job satisfaction. We count the papers that use each name.

# %%
mentions = names.assign(paper=findings.paper).melt(id_vars="paper", value_name="name")
papers = mentions.groupby("name").paper.nunique()
groups = pd.cut(papers, [0, 1, 4, 19, np.inf], labels=["1", "2 to 4", "5 to 19", "20 or more"])
counts = groups.value_counts(sort=False).rename_axis("Papers that use the name")
style.table(counts.reset_index(name="Names"))

# %% tags=["remove-cell"]
style.quote(names=len(papers), once=f"{(papers == 1).mean():.0%}")

# %% [markdown]
# Of {glue:text}`names` names, {glue:text}`once` appear in only one paper. Authors word the same
# idea in many ways, so looking a pair up will seldom work. A model has to read the names.
#
# ## Three ways to split
#
# To test a model we hide some findings from it. {py:func}`corrlib.split` makes a {term}`split` into
# *training* findings to learn from, *validation* findings to decide when to stop, and *test*
# findings for the score. What is hidden decides what the score means.
#
# - **By row** hides findings one at a time, as {cite:t}`bagrow2018` did. The rest of each table
#   stays in view. This is the position of someone filling a gap in a published table.
# - **By paper** hides whole papers. This is the position of someone planning a study.
# - **By year** hides everything from 2007 on, and asks whether the past predicts what came next.
#
# For each split, we ask how often both variables of a test finding occur in the training findings.


# %%
def describe(by: str) -> dict:
    train, validation, test = corrlib.split(findings, by=by)
    seen = names.loc[train.index].stack().unique()
    known = names.loc[test.index].isin(seen).all(axis=1).mean()
    sizes = {"Training": len(train), "Validation": len(validation), "Test": len(test)}
    return {"Split by": by, **sizes, "Both known": known}


splits = pd.DataFrame(map(describe, ["row", "paper", "year"]))
style.table(splits, **{"Both known": ".0%"})

# %% tags=["remove-cell"]
style.quote(**{f"known_{by}": f"{known:.0%}" for by, *_, known in splits.to_numpy()})

# %% [markdown]
# By row, the model has met both variables of {glue:text}`known_row` of the test findings, nearly
# always in the very same table. By paper it has for {glue:text}`known_paper`, and by year for
# {glue:text}`known_year`. The row split is a much easier test, so this book says which split every
# score is from.
#
# The splits use no random numbers. A checksum of each paper's or row's id puts it in one of 100
# buckets, so it lands on the same side on every machine. By row and by paper there are five
# {term}`folds <fold>`, each testing on another fifth; fold 0 is the default.
#
# ## Your own findings
#
# {py:func}`corrlib.read_findings` makes the same frame from your file: a list of pairs, or a
# correlation table as a journal or a statistics program prints it. Here is an invented table, with
# one cell that gives no number.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

folder = TemporaryDirectory()
file = Path(folder.name, "survey.csv")
printed = """Variable,M,SD,1,2,3
1. Job autonomy,3.62,0.81,(.84)
2. Job satisfaction,3.75,0.69,.40**,(.86)
3. Turnover intention,2.11,0.93,ns,-.58**,(.79)
Note. N = 212. Alphas are in parentheses."""

# %%
import warnings

file.write_text(printed)
with warnings.catch_warnings(action="ignore"):  # the notes below repeat its one warning
    own = corrlib.read_findings(file)
style.table(own[["x1", "x2", "r", "n", "study"]])

# %% [markdown]
# The numbering and the stars are gone, and the sample size was found in the note. The reader says
# what it did, which is worth a look for every new file.

# %%
print(*own.attrs["notes"], sep="\n")

# %% tags=["remove-cell"]
folder.cleanup()

# %% [markdown]
# The cell "ns" is left missing, because not significant does not mean zero. A table that could be
# read in two ways stops the reader, with the option that settles it. [Files](reference/files.md)
# lists the layouts and options.
#
# ## What the corpus is, and is not
#
# The corpus is large, but its names rarely repeat, so a model must be judged on papers it has not
# seen. Its limits carry over to every model in this book.
#
# - **It is narrow.** It holds two English-language journals of applied psychology, up to 2010. It
#   says little about other fields, and has whatever biases those journals had.
# - **Its correlations are as reported**, not corrected for unreliable measures or restricted range.
#   A name seldom says how its variable was scored: "gender" may be coded either way.
# - **It is two thirds of what {cite:t}`bagrow2018` used**, which was 172,492 findings. We use the
#   copy of metaBUS 2.08 that Stefan, Katsimpokis, Gronau and Wagenmakers filtered and
#   [republished](https://github.com/astefan1/ExpertAgreement). They kept samples of 10 to 500 with
#   the same size for both variables, and dropped correlations of ±1. If you have the full workbook,
#   set `CORRLIB_CORPUS` to its path and the chapters run on that.
# - **It has slips.** Some studies list a pair twice, and some tables are not
#   {term}`positive definite`. We leave them as they are.
#
# The credit for the data is the metaBUS team's: cite {cite:t}`bosco2015` when you use it. The
# repository that republishes it is under the GPL, version 2 or later; we found no terms of use for
# metaBUS itself. corrlib downloads the corpus once, checks it, and ships no copy.
#
# ## Exercises
#
# **1.** Both *variables* of a test finding may be known without the *pair* being known. In the
# split by paper, how many test findings have their very pair among the training findings?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# train, _, test = corrlib.split(findings, by="paper")
# pairs = names.apply(frozenset, axis=1)
# pairs[test.index].isin(pairs[train.index]).mean()
# ```
#
# Only {glue:text}`known_pair`. For all the others, an earlier study cannot be looked up by name.
# ````
#
# **2.** In `printed`, type `-5.8` in place of `-.58**` and read the file again. Why does the reader
# not simply move the decimal point?
#
# ```{admonition} Solution
# :class: dropdown
#
# It stops, and names the row and the pair. The cell might be a slip for −.58, a covariance or a *t*
# value. A guess would enter your analysis looking like data.
# ```

# %% tags=["remove-cell"]
train, _, test = corrlib.split(findings, by="paper")
pairs = names.apply(frozenset, axis=1)
style.quote(known_pair=f"{pairs[test.index].isin(pairs[train.index]).mean():.0%}")
