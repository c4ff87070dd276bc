# %% [markdown]
# # Filling a correlation table
#
# You have tables from several papers, with empty cells between them, and you need one complete
# matrix for a path model. How well can the gaps be filled? Within one sample, the numbers already
# in a table say far more than the names do: with a fifth of the cells hidden, they raise {term}`R`
# from {glue:text}`random_names` to {glue:text}`random_infill`. Between different studies, the gain
# is small or none.
#
# We first take one analysis from start to finish, then see how the filling works and how far to
# trust it.

# %% tags=["hide-input"]
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
import style
from corrlib.findings.frame import name_key
from corrlib.plots.heatmap import heatmap
from experiments import corpus, infilling, paper

# The chapter shows what these warnings are about, as tables.
warnings.simplefilter("ignore", corrlib.CorrlibWarning)

# %% [markdown]
# ## From files to path coefficients
#
# Do role stress and unfair procedures go with wanting to leave, over and above job satisfaction?
# The question involves five variables. We collect every {term}`finding` in the {term}`corpus` on
# two of them.

# %%
causes = ["role ambiguity", "role conflict", "procedural justice"]
wanted = [*causes, "job satisfaction", "turnover intention"]
spellings = [*wanted, "turnover intentions"]

findings = corpus().copy()
findings[["x1", "x2"]] = findings[["x1", "x2"]].map(name_key)
relevant = findings[findings.x1.isin(spellings) & findings.x2.isin(spellings)]

# %% [markdown]
# A meta-analyst would have a file for each study. So we save these {glue:text}`files` studies as
# files, and read them back as you would read yours.

# %%
temporary = TemporaryDirectory()
folder = Path(temporary.name)
for study, rows in relevant.groupby("study"):
    rows[["x1", "x2", "r", "n"]].to_csv(folder / f"study_{study}.csv", index=False)

studies = [corrlib.read_findings(file) for file in sorted(folder.glob("study_*.csv"))]

# %% [markdown]
# {py:func}`corrlib.infill` combines the studies into one table. Before using it, look at its
# `hints`, which list names that may stand for the same variable.

# %%
table = corrlib.infill(studies)
style.table(table.hints)

# %% [markdown]
# corrlib never merges such names by itself, because that is a scientific decision. Here the
# singular and the plural clearly mean the same, so we map one to the other.

# %%
plural = {"turnover intentions": "turnover intention"}

# %% tags=["remove-cell"]
# Another corpus may lack the plural.
plural = {old: new for old, new in plural.items() if old in table.matrix}

# %% [markdown]
# We pass that as `merge`. (For a variable scored the other way round, `reverse` merges and flips
# the signs.) `add` makes sure that all five variables are in the table, even if no study has one of
# them.

# %%
table = corrlib.infill(studies, merge=plural, add=wanted)
style.table(table.cells[["x1", "x2", "r", "low", "high", "source", "k"]])

# %% tags=["remove-cell"]
gaps = table.cells[table.cells.source == "predicted"]
style.quote(files=len(studies), gaps=len(gaps), cells=len(table.cells))

# %% [markdown]
# `k` counts the studies of each pair, and `source` says where its r came from. A pair that one
# study *reported* keeps its value. A pair that several report is {term}`pooled <pooling>` by
# random-effects meta-analysis. And {glue:text}`gaps` of the {glue:text}`cells` pairs are in no
# study at all, so they are *predicted*. For every cell, `low` and `high` give the 90%
# {term}`prediction interval` for a new study.

# %% tags=["remove-output"]
style.figure(table.plot(), "five")

# %% [markdown]
# ```{glue:figure} five
# :name: infilling-five
# :alt: Heat map of five variables, with reported cells in red and blue and predictions in brackets.
#
# The completed matrix. Predicted cells have brackets, and a colour scale of their own.
# ```
#
# The matrix in {numref}`infilling-five` is {term}`positive definite`: real data could have produced
# it, as a path model requires. Our path model has two regressions, one for satisfaction and one for
# turnover intention.
#
# How much do their coefficients depend on the predicted cells? To find out, `regress` draws 500
# plausible versions of the matrix that differ only in those cells, and fits the regression to each.

# %%
to_satisfaction = table.regress("job satisfaction", causes)
to_turnover = table.regress("turnover intention", [*causes, "job satisfaction"])

paths = pd.concat(
    [
        to_satisfaction.assign(outcome="job satisfaction"),
        to_turnover.assign(outcome="turnover intention"),
    ]
)
style.table(paths[["outcome", "predictor", "beta", "low", "high"]])

# %% tags=["remove-cell"]
main = paths.iloc[-1]
style.quote(beta=main.beta, beta_low=main.low, beta_high=main.high)
style.quote(unsure=int((paths.low * paths.high < 0).sum()), paths=len(paths))

# %% [markdown]
# The standardised path from satisfaction to turnover intention is {glue:text}`beta`, and it stays
# between {glue:text}`beta_low` and {glue:text}`beta_high` in nine draws out of ten. So that
# conclusion does not hang on the predictions. For {glue:text}`unsure` of the {glue:text}`paths`
# paths the range includes zero, and there a study of the missing pairs would help. These ranges
# show only the uncertainty that the predictions add. Sampling error in the reported cells comes on
# top.
#
# For any other kind of model, `table.draws()` gives you the matrices themselves. `save` writes a
# workbook, a picture or a CSV file, according to the file name.

# %%
for file in table.save(folder / "matrix.csv"):
    print(file.name)

# %% tags=["remove-cell"]
temporary.cleanup()

# %% [markdown]
# The first file is the matrix, and the second records where each cell came from. When you publish,
# say which cells were predicted and give the range over the draws.
#
# ````{admonition} The same job from a shell, and on into R
# :class: dropdown note
#
# ```bash
# corrlib infill study_*.csv --out matrix.csv \
#   --merge "turnover intentions -> turnover intention"
# ```
#
# ```r
# R <- as.matrix(read.csv("matrix.csv", row.names = 1))
# lavaan::sem("turnover_intention ~ job_satisfaction + role_conflict",
#             sample.cov = R, sample.nobs = 200)
# ```
#
# lavaan insists on a sample size, and computes its standard errors as if every cell had been
# observed. The book does not run R; we checked such a file with lavaan 0.7.2.
# ````
#
# ## How the gaps are predicted
#
# Suppose that satisfaction correlates 0.6 with commitment in some sample, and commitment −0.5 with
# turnover intention. Then satisfaction very probably runs against turnover intention too. Every gap
# in a table is a side of many such triangles, and `infill` uses them in four steps.
#
# 1. The {term}`Predictor` guesses every cell from the names alone.
# 2. The reported cells show where those guesses are off. The corrections are spread to cells whose
#    variables are alike, in name or in their other correlations.
# 3. A small {term}`neural network` refines each cell from all its triangles, and says how sure it
#    is. It learned this by restoring hidden cells of published tables, as part of the Predictor's
#    training. When the cells come from several samples, they say less about the next one, so the
#    result is drawn back towards step 1, the more so the surer the names are.
# 4. If the matrix is now impossible, or nearly so, the predicted cells are moved until it is valid,
#    the least certain ones most. Reported cells never move.
#
# We can now return to the [table of ten papers](paper_applications.ipynb), which the paper's
# network filled with an impossible matrix.

# %% tags=["hide-input", "remove-output"]
ten = corrlib.infill(paper.ten_papers())

# The layout of the earlier figure, in which each paper has a block of its own.
cells = paper.ten_paper_cells()
keys = ten.matrix.index.map(name_key)
i, j = (keys.get_indexer(cells[x].map(name_key)) for x in ("x1", "x2"))
filled = cells.reported.fillna(pd.Series(ten.matrix.to_numpy()[i, j]))
size = cells.j.max() + 1
blocks = pd.Series([cells.paper1.iloc[0], *cells.paper2[: size - 1]]).factorize()[0] + 1


def square(values: pd.Series, diagonal: float) -> np.ndarray:
    array = np.full((size, size), diagonal)
    array[cells.i, cells.j] = array[cells.j, cells.i] = values
    return array


fig, ax = plt.subplots(figsize=(6.4, 5.2))
predicted = square(cells.reported.isna(), False)
heatmap(pd.DataFrame(square(filled, 1.0)), predicted, groups=blocks, ax=ax)
ax.set(xlabel="Variables, by paper", ylabel="Variables, by paper")
plt.setp(ax.get_xticklabels(), rotation=0, ha="center", va="top", rotation_mode="default")
ax.tick_params(pad=5)
style.figure(fig, "ten")

# %% tags=["remove-cell"]
style.quote(eigenvalue=np.linalg.eigvalsh(ten.matrix)[0])
assert ten.conflicts or np.linalg.eigvalsh(ten.matrix)[0] > 0

# %% [markdown]
# ```{glue:figure} ten
# :name: infilling-ten
# :alt: Heat map with ten reported blocks on the diagonal and predictions elsewhere.
#
# The ten papers of {numref}`applications-network`, joined by `infill`. The darkest dots between
# blocks mark names that two papers share, which `infill` treats as one variable.
# ```
#
# The smallest {term}`eigenvalue` was {glue:text}`paper_applications.ipynb::eigenvalue:s` with the
# paper's network, and in {numref}`infilling-ten` it is {glue:text}`eigenvalue`. It can stay below
# zero only when the reported cells contradict each other. That happens here, and we come back to
# such conflicts below.
#
# A valid matrix is not necessarily an accurate one, and nobody knows the true values between these
# papers. To test accuracy, we must hide cells that we do know.
#
# ## How well does it work?
#
# We hide cells in the test papers, which the model has never seen. There are five tasks. The first
# three stay within one sample, and use tables of six or more variables.
#
# - **A random 20%** of a table's cells are hidden.
# - **Cut in two, a third shared.** One table is presented as two studies that have a third of its
#   variables in common. The cells between their other variables are hidden.
# - **Cut in two, nothing shared.** The same, with no variable in common.
# - **Two real studies.** A study loses half of the variables that it shares with a study from
#   another paper, and is given that study's table instead.
# - **A new study** contributes no cells at all. It is predicted from the three most similar studies
#   in other papers.
#
# `infill` uses the names and the table. Its rivals are the Predictor with names alone, the
# {term}`baseline`, and a classical method that uses the table alone: *maximum-determinant*
# completion, which gives every gap a partial correlation of zero.

# %% tags=["hide-input", "remove-output"]
scores = infilling.scores().reindex(infilling.TASKS.values()).set_axis(list(infilling.TASKS))
shown = scores.drop("rows").rename(infilling.TASKS)
methods = {
    "infill": ("Names and table (infill)", style.TABLE_NETWORK),
    "names": ("Names alone", style.PREDICTOR),
    "determinant": ("Table alone", style.PURPLE),
    "baseline": ("Baseline", style.BASELINE),
}
fig, ax = plt.subplots(figsize=(6.4, 4.8))
for k, (method, (label, colour)) in enumerate(methods.items()):
    places = np.arange(len(shown)) + 0.2 * (k - 1.5)
    bars = ax.barh(places, shown[f"RMSE {method}"], 0.19, color=colour, label=label)
    ax.bar_label(bars, fmt="%.3f", padding=2, fontsize=9)
ax.set_yticks(range(len(shown)), shown.index.str.replace(", ", ",\n"))
ax.set(xlabel="RMSE (lower is better)", ylim=(len(shown) - 0.5, -0.5))
ax.margins(x=0.12)
fig.legend(loc="outside upper center", ncols=2)
style.figure(fig, "errors")

# %% tags=["remove-cell"]
rivals = scores[["RMSE names", "RMSE determinant", "RMSE baseline"]].min(axis=1)
gain = (1 - scores["RMSE infill"] / rivals).map("{:.0%}".format)
style.quote(
    random_names=scores["R names"].random,
    random_infill=scores["R infill"].random,
    row_R=scores["R infill"].rows,
    third_gain=gain.third,
    disjoint_gain=gain.disjoint,
    across_gain=gain.across,
    least_coverage=f"{shown.coverage.min():.0%}",
    most_coverage=f"{shown.coverage.max():.0%}",
    row_low=scores["R low"].rows,
    row_high=scores["R high"].rows,
    row_coverage=f"{scores.coverage.rows:.0%}",
    row_aim="reaches" if scores["R infill"].rows >= 0.9 else "falls short of",
)
style.quote(3, new_infill=scores["RMSE infill"].new, new_names=scores["RMSE names"].new)

# %% [markdown]
# ```{glue:figure} errors
# :name: infilling-errors
# :alt: Bars of error for four methods on five tasks. Using the table helps most within one study.
#
# The error of four methods on hidden cells of the test papers.
# ```
#
# **Within one sample**, names and table together beat either alone ({numref}`infilling-errors`).
# With a third of the variables shared, the {term}`RMSE` of `infill` is {glue:text}`third_gain`
# below its best rival's. With nothing shared it is still {glue:text}`disjoint_gain` below, because
# each half shows what its variables measure and which way they are scored.
#
# **Across real studies**, which is the meta-analyst's case, the task is harder. The two halves of
# one table have the same people and measures, and real studies share neither. With two real studies
# the gain falls to {glue:text}`across_gain`. For a new study, other studies' tables do not help:
# the RMSE is {glue:text}`new_infill` with them and {glue:text}`new_names` without.
#
# The next table gives R for the same tasks, and checks the 90% intervals of `infill`.

# %% tags=["hide-input"]
columns = {
    "cells": "Cells",
    "R infill": "R, infill",
    "R names": "R, names alone",
    "coverage": "Coverage",
    "width": "Width",
}
style.table(shown[list(columns)].rename(columns=columns), Cells=",.0f", Coverage=".0%")

# %% [markdown]
# The intervals are narrow within one sample, and `infill` widens them when the cells come from
# several. Their {term}`coverage` runs from {glue:text}`least_coverage` to
# {glue:text}`most_coverage`. The last task has few cells, so its figures are rough.
#
# What about the original paper's test, the {term}`split` by row? Given the rest of each table,
# `infill` reaches an R of {glue:text}`row_R` (95% confidence interval {glue:text}`row_low` to
# {glue:text}`row_high`), with {glue:text}`row_coverage` coverage. That {glue:text}`row_aim` the
# 0.90 that we aimed for. It uses more than names, so do not compare it with the original 0.82. The
# [fair comparison](evaluation.ipynb) is the Predictor's
# {glue:text}`evaluation.ipynb::predictor_row:s`.
#
# ```{admonition} How independent are these scores?
# :class: note
#
# Every design was compared on other cells than these. But the small network's training and its
# intervals across studies were revised after these tests had been scored, so the tests are not
# wholly new to them. The same goes for the meta-analyses below.
# ```
#
# ### On published meta-analyses
#
# We also tried the six meta-analyses from [outside the corpus](signs.ipynb#outside-the-corpus). In
# each, we pool half of the studies, leave out one pair, and predict what the other studies report
# for it. The table gives each method's RMSE. *Pooled* is the error if the pair had not been left
# out, which is about the best that one could hope for.

# %% tags=["hide-input"]
outside = infilling.outside()
columns = {
    "infill": "infill",
    "names": "Names alone",
    "determinant": "Table alone",
    "pooled": "Pooled",
    "coverage": "Coverage",
}
named = outside[list(columns)].rename(style.data_set).rename(columns=columns)
style.table(named.rename_axis(None), Coverage=".0%")

# %% tags=["remove-cell"]
style.quote(outside_coverage=f"{outside.coverage['all']:.0%}")
style.quote(outside_worst=f"{outside.coverage.min():.0%}")
style.quote(draws_coverage=f"{infilling.draws().covered.mean():.0%}")

# %% [markdown]
# These constructs are well known and their studies differ widely. So names alone do about as well
# as `infill`, and even the pooled value does little better. The intervals of `infill` cover
# {glue:text}`outside_coverage` of the values overall, but only {glue:text}`outside_worst` in the
# worst data set.
#
# Finally, we tested the ranges that `regress` gives, by cutting complete tables of the test papers
# in two. The 90% range of a coefficient held the complete table's coefficient
# {glue:text}`draws_coverage` of the time.
#
# ## When the reported cells are wrong
#
# Some published tables are impossible as printed, through a misprint, rounding or pairwise
# deletion, and pooling can add conflicts of its own. Suppose that our pair has lost its minus sign.

# %%
rows = [
    ("job satisfaction", "organizational commitment", 0.70),
    ("job satisfaction", "turnover intention", 0.58),
    ("organizational commitment", "turnover intention", -0.55),
    ("job satisfaction", "age", 0.10),
]
misprinted = corrlib.infill(pd.DataFrame(rows, columns=["x1", "x2", "r"]).assign(n=250))
for variables in misprinted.conflicts:
    print(", ".join(variables))

# %% [markdown]
# No data could give these three variables those three correlations. `infill` warns you, names the
# variables, and leaves the reported cells alone. To find the culprit, `audit` hides each reported
# cell in turn, and flags those that the rest of the study and the names make very unlikely.

# %%
style.table(misprinted.audit().drop(columns="study"))

# %% [markdown]
# It has found the lost sign. Where no mistake can be found, `repair` returns a valid copy of the
# table, and lists the reported cells that it had to move.

# %%
style.table(misprinted.repair().changes)

# %% [markdown]
# A repair spreads the damage over good and bad cells alike, so always look for the mistake first.
#
# How many mistakes does the audit catch? We planted three kinds in the test papers' tables, each
# changing an r by at least 0.2.

# %% tags=["hide-input"]
audited = infilling.audit()
planted, clean = audited[audited.error != "none"], audited[audited.error == "none"]
rates = planted.groupby("error", sort=False).found.agg(Tables="size", Found="mean")
rates["Found if off by 0.5 or more"] = planted[planted.large].groupby("error").found.mean()
style.table(rates.rename_axis("Mistake").reset_index(), **dict.fromkeys(rates.columns[1:], ".0%"))

# %% tags=["remove-cell"]
style.quote(
    caught=f"{planted.found.mean():.0%}",
    alarm_cells=f"{clean['flags'].sum() / clean.cells.sum():.1%}",
    alarm_tables=f"{(clean['flags'] > 0).mean():.0%}",
)

# %% [markdown]
# It catches {glue:text}`caught` of them, and more of the large ones. In untouched tables it flags
# {glue:text}`alarm_cells` of the cells, which means at least one flag in {glue:text}`alarm_tables`
# of the tables. Some of those may be real misprints. A flag is a reason to open the paper again,
# and the lack of one is no guarantee.
#
# ## What we found, and what it does not show
#
# Within a sample, the numbers in a table predict its gaps much better than names do. The completed
# matrix is valid whenever the reported cells allow it. But a predicted cell is not evidence. It
# cannot confirm a path, only show whether your conclusion depends on something that nobody has
# measured.
#
# - Our tests hide cells at random, and gaps in the literature may not be random.
# - If all the cells come from one sample, the intervals describe that sample's population. They are
#   too narrow for a study elsewhere.
# - The tests use tables of up to a few dozen variables. `infill` accepts 1,000, but its accuracy at
#   that size is untested.
#
# The only sure way to fill a gap is to run a study. The [next chapter](candidates.ipynb) asks which
# gaps are most worth one.
#
# ## Exercises
#
# **1.** Add "emotional exhaustion", which none of our files has, as a predictor of turnover
# intention. How much can the studies that we collected say about its path?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# wider = corrlib.infill(studies, merge=plural, add=["emotional exhaustion"])
# wider.regress("turnover intention", ["job satisfaction", "emotional exhaustion"])
# ```
#
# Very little. Both of its correlations are predicted, so its range is wide, and the path from
# satisfaction now varies with it. The coefficient only restates what the model expects.
# ````
#
# **2.** Restore the minus sign in the misprinted table. What happens to the conflict and the audit?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# rows[1] = ("job satisfaction", "turnover intention", -0.58)
# mended = corrlib.infill(pd.DataFrame(rows, columns=["x1", "x2", "r"]).assign(n=250))
# mended.conflicts, mended.audit()
# ```
#
# Both are empty. In a real table, one wrong cell can make its neighbours look wrong too, so check
# the flagged cells of a triangle together.
# ````
