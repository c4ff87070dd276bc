# %% [markdown]
# # The data
#
# What can a model learn correlations from, and how do we test it fairly? It learns from
# {glue:text}`findings` correlations that were published in two journals. A fair test hides whole
# papers from it, because someone who plans a study has seen no part of that study's results.
#
# ## Findings, studies and papers
#
# Four words keep one meaning throughout this book. A {term}`variable` is something that was
# measured, known to us only by its name. A {term}`finding` is two variables and the correlation, r,
# between them. A {term}`study` is one sample with its table of findings, and a {term}`paper`
# reports one study or more. *The original paper* is that of {cite:t}`bagrow2018`.
#
# The collection of findings that a model learns from is its {term}`corpus`. Ours is metaBUS
# {cite:p}`bosco2015`, whose team coded the correlation tables of the *Journal of Applied
# Psychology* and *Personnel Psychology* from 1980 to 2010.
#
# Every chapter starts with imports like these, which later chapters fold away. `corrlib` is the
# library. The other two modules belong to the book: `style` formats its tables and figures, and
# `experiments` holds its long computations and `corpus`, which calls
# {py:func}`corrlib.load_metabus`.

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
)

# %% [markdown]
# Each row is a finding: the two names `x1` and `x2`, their correlation `r`, and the sample size
# `n`. The names are as the authors printed them, abbreviations and all. Altogether the findings
# come from {glue:text}`studies` studies in {glue:text}`papers` papers.

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots()
# Most r are printed with two decimals, so each bar holds the same five of those values.
ax.hist(findings.r, bins=np.arange(-1.025, 1.03, 0.05))
ax.axvline(0, color=style.GREY, linewidth=1)
ax.set(xlabel="Reported r", ylabel="Findings", xlim=(-1, 1))
ax.yaxis.set_major_formatter("{x:,.0f}")
style.figure(fig, "sizes")

# %% [markdown]
# ```{glue:figure} sizes
# :name: data-sizes
# :alt: Histogram of reported correlations, with a peak just above zero and a longer positive tail.
#
# The correlations in the corpus. Most are small, and most are positive.
# ```
#
# Half of the correlations in {numref}`data-sizes` lie within {glue:text}`typical_size` of zero.
# Only {glue:text}`large` are further from it than 0.5, and only {glue:text}`negative` are negative.
# A model that always answered "small and positive" would seldom be far out. To see whether a model
# has learned anything, we will compare it with a simple rule of that kind, called a
# {term}`baseline`.
#
# ## One pair, many answers
#
# We will follow one pair through the book: job satisfaction and turnover intention. Let us find the
# studies that report it under just those names. `name_key` removes differences of letter case and
# spacing.

# %%
names = findings[["x1", "x2"]].map(name_key)
satisfaction = names.isin(["job satisfaction"]).any(axis=1)
turnover = names.isin(["turnover intention", "turnover intentions"]).any(axis=1)
example = findings[satisfaction & turnover]

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots()
sizes = np.arange(40, 521)
centre, reach = np.arctanh(example.r).mean(), 1.96 / np.sqrt(sizes - 3)
band = np.tanh(centre - reach), np.tanh(centre + reach)
ax.fill_between(sizes, *band, color="0.88", label="Sampling error alone")
ax.plot(example.n, example.r, "o", color="black", markersize=5, label="One finding")
ax.set(xlabel="Sample size, n", ylabel="Reported r", xlim=(40, 520), ylim=(-1, 0))
ax.legend(loc="lower right")
style.figure(fig, "example")

# %% tags=["remove-cell"]
beyond = (np.arctanh(example.r) - centre).abs() > 1.96 / np.sqrt(example.n - 3)
style.quote(example_count=len(example), beyond=int(beyond.sum()))
style.quote(example_low=example.r.min(), example_high=example.r.max())

# %% [markdown]
# ```{glue:figure} example
# :name: data-example
# :alt: Correlations against sample size. Many lie outside the band that sampling error allows.
#
# Job satisfaction with turnover intention. If every study had the same true correlation, 95% of the
# dots would fall in the grey band.
# ```
#
# The {glue:text}`example_count` findings in {numref}`data-example` agree on the sign, but they run
# from {glue:text}`example_low` to {glue:text}`example_high`. Sampling error cannot explain that,
# since {glue:text}`beyond` of them lie outside the band. The studies asked different people, in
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
groups = pd.cut(papers_per_name, [0, 1, 4, 19, np.inf], labels=labels)
counts = groups.value_counts(sort=False).rename_axis("Papers that use the name")
style.table(counts.reset_index(name="Names"))

# %% tags=["remove-cell"]
style.quote(names=len(papers_per_name), once=f"{(papers_per_name == 1).mean():.0%}")

# %% [markdown]
# Not far. Of the {glue:text}`names` names, {glue:text}`once` appear in only one paper. Authors word
# the same idea in many ways, so looking a pair up will seldom work. A model has to make sense of
# names that it has never met.
#
# ## Three ways to hide findings
#
# A model is tested on findings that were hidden from it. {py:func}`corrlib.split` divides the
# corpus into three parts: *training* findings to learn from, *validation* findings to check
# progress on, and *test* findings for the final score. There are three ways to make such a
# {term}`split`.
#
# - **By row** hides findings one at a time, as the original paper did. The rest of each table stays
#   in view. This is the position of someone filling a gap in a published table.
# - **By paper** hides whole papers. This is the position of someone planning a study.
# - **By year** hides everything from 2007 on, and so asks whether the past predicts what came next.
#
# For each split, we ask how often both variables of a test finding also occur among the training
# findings.

# %%
rows = []
for by in ["row", "paper", "year"]:
    train, validation, test = corrlib.split(findings, by=by)
    seen = names.loc[train.index].stack().unique()
    both_known = names.loc[test.index].isin(seen).all(axis=1).mean()
    rows.append([by, len(train), len(validation), len(test), f"{both_known:.0%}"])

columns = ["Split by", "Training", "Validation", "Test", "Both known"]
style.table(pd.DataFrame(rows, columns=columns))

# %% tags=["remove-cell"]
style.quote(**{f"known_{by}": known for by, *_, known in rows})

# %% [markdown]
# The three tests are about the same size, and very different in difficulty. By row, the model has
# met both variables of {glue:text}`known_row` of the test findings. By paper, it has met both in
# only {glue:text}`known_paper`. Whenever you see a score, then, ask which split it comes from.
#
# Each test takes about a fifth of the corpus. By row and by paper there are five versions of the
# split, called {term}`folds <fold>`, each testing on a different fifth. The book uses fold 0 unless
# it says otherwise. A finding's place depends only on the id of its row or paper, so you will get
# the same split on your machine.
#
# ## Your own findings
#
# {py:func}`corrlib.read_findings` makes the same kind of table from a file of yours. The file can
# be a list of pairs, or a correlation matrix as a journal or a statistics program prints it. Here
# is an invented one, with a cell that gives no number.

# %%
printed = """Variable,M,SD,1,2,3
1. Job autonomy,3.62,0.81,(.84)
2. Job satisfaction,3.75,0.69,.40**,(.86)
3. Turnover intention,2.11,0.93,ns,-.58**,(.79)
Note. N = 212. Alphas are in parentheses."""

# %% [markdown]
# We save it in a temporary folder and read it back.

# %%
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

# corrlib warns about the "ns" cell. We will read about that in its notes instead.
with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
    file = Path(folder, "survey.csv")
    file.write_text(printed)
    own = corrlib.read_findings(file)
style.table(own[["x1", "x2", "r", "n", "study"]])

# %% [markdown]
# The numbering and the stars are gone, and the sample size was found in the note. corrlib keeps
# notes on what it did, which are worth reading for every new file.

# %%
print(*own.attrs["notes"], sep="\n")

# %% [markdown]
# The cell "ns" is left missing, because "not significant" does not mean zero. If a table could be
# read in two ways, corrlib stops and names the option that settles it. [](reference/files.md) lists
# the layouts and options.
#
# ## What we found, and what it does not show
#
# The corpus is large, but its names rarely repeat, and studies of one pair disagree. A model must
# therefore read names, and we must judge it on papers that it has not seen. The corpus's limits
# carry over to every model in this book.
#
# - **It is narrow.** It holds two English-language journals of one field, up to 2010, with whatever
#   biases they had.
# - **Its correlations are as printed**, with no correction for unreliable measures or restricted
#   range. A name seldom says how its variable was scored: "gender" may be coded either way.
# - **It is two thirds of the original paper's**, which had about 170,000 findings. We use the copy
#   of metaBUS 2.08 that Stefan, Katsimpokis, Gronau and Wagenmakers filtered and
#   [republished](https://github.com/astefan1/ExpertAgreement). They kept samples of 10 to 500
#   people with the same size for both variables, and dropped correlations of ±1. If you have the
#   full workbook, you can [run the book on that](reference/hardware.md#make-the-long-runs-afresh).
# - **It has slips.** Some studies list a pair twice, and some tables are mathematically impossible
#   as printed. We leave them as they are.
#
# The credit for the data belongs to the metaBUS team, so cite {cite:t}`bosco2015` when you use it.
# corrlib ships no copy, and downloads it on first use. The [model card](reference/model_card.md)
# gives its terms.
#
# A model cannot compute with words, so the [next chapter](words.ipynb) turns these names into
# numbers.
#
# ## Exercises
#
# **1.** Both *variables* of a test finding may be known without the *pair* being known. In the
# split by paper, what share of the test findings have their very pair among the training findings?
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
# Only {glue:text}`known_pair`. For all the others, there is no earlier finding to look up under
# those names.
# ````
#
# **2.** In `printed`, type `-5.8` in place of `-.58**` and read the file again. Why does corrlib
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
