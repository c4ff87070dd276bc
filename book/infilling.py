# %% [markdown]
# # Filling a correlation table
#
# You have tables from several papers, with empty cells between them, and you need one matrix for a
# path model. How well can the gaps be filled? Far better than from names alone, if the numbers
# already in the table are used: with a random fifth of a new paper's table hidden, {term}`R` rises
# from {glue:text}`random_names` to {glue:text}`random_infill`. Between different real studies the
# gain is small or none, and the intervals widen to say so.
#
# ## A meta-analysis, from files to path coefficients
#
# Do role stress and unfair procedures make people want to leave, beyond their effect on job
# satisfaction? We collect every {term}`study` in the {term}`corpus` that correlates two of five
# variables. To stand where a meta-analyst stands, we first save each as a file of its own.

# %%
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
import style
from corrlib.findings.frame import name_key
from corrlib.plots.heatmap import heatmap
from experiments import corpus, infilling, paper

warnings.simplefilter("ignore", corrlib.CorrlibWarning)  # we print them ourselves, as notes

# %%
causes = ["role ambiguity", "role conflict", "procedural justice"]
wanted = [*causes, "job satisfaction", "turnover intention", "turnover intentions"]
findings = corpus().assign(x1=lambda f: f.x1.map(name_key), x2=lambda f: f.x2.map(name_key))
relevant = findings[findings.x1.isin(wanted) & findings.x2.isin(wanted)]

scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
for study, rows in relevant.groupby("study"):
    rows[["x1", "x2", "r", "n"]].to_csv(folder / f"study_{study}.csv", index=False)

# %% [markdown]
# {py:func}`corrlib.read_findings` reads these lists of pairs, and square tables as journals and
# statistics programs print them (see [the file formats](reference/files.md)).
# {py:func}`corrlib.infill` takes the studies together.

# %%
studies = [corrlib.read_findings(file) for file in sorted(folder.glob("study_*.csv"))]
table = corrlib.infill(studies, add=wanted[:5])
style.table(table.hints)

# %% [markdown]
# Names that differ only in case or spacing are one {term}`variable`. Anything more is your
# decision, so likely synonyms and reversed scorings are only pointed out. Here the singular and the
# plural clearly mean the same, and we merge them. (`reverse=` merges and flips the signs. `add=`
# brings in variables that no study has.)

# %%
plural = {name: "turnover intention" for name in table.matrix if name == "turnover intentions"}
table = corrlib.infill(studies, merge=plural, add=wanted[:5])
style.table(table.cells[["x1", "x2", "r", "low", "high", "source", "k"]])

# %% tags=["remove-cell"]
gaps = table.cells[table.cells.source == "predicted"]
style.quote(files=len(studies), gaps=len(gaps), cells=len(table.cells))

# %% [markdown]
# A pair that one study reports keeps its value. A pair that `k` studies report is
# {term}`pooled <pooling>` by random-effects meta-analysis on {term}`Fisher's z`. Although there are
# {glue:text}`files` studies, {glue:text}`gaps` of the {glue:text}`cells` pairs are in none of them.
# These are predicted, and get no sample size. For every cell, `low` and `high` bound what a new
# study would report nine times in ten, which is wider than a confidence interval for the mean.

# %% tags=["remove-output"]
style.figure(table.plot(), "five")

# %% [markdown]
# ```{glue:figure} five
# :name: infilling-five
# :alt: Heat map of five variables, with reported cells in red and blue and predictions in brackets.
#
# The completed matrix. Predicted cells have a colour scale of their own, and brackets.
# ```
#
# The matrix in {numref}`infilling-five` is {term}`positive definite`, as a path model requires. Our
# model has two equations, and each is a regression. To see how far they rest on predictions,
# `regress` fits them again on 500 valid matrices that differ only in the predicted cells.

# %%
equations = {"job satisfaction": causes, "turnover intention": [*causes, "job satisfaction"]}
paths = pd.concat(
    table.regress(outcome, predictors).assign(outcome=outcome)
    for outcome, predictors in equations.items()
)
style.table(paths[["outcome", "predictor", "beta", "low", "high"]])

# %% tags=["remove-cell"]
main = paths.iloc[-1]
style.quote(beta=main.beta, beta_low=main.low, beta_high=main.high)
style.quote(unsure=int((paths.low * paths.high < 0).sum()), paths=len(paths))

# %% [markdown]
# The path from satisfaction to turnover intention is {glue:text}`beta`, and stays between
# {glue:text}`beta_low` and {glue:text}`beta_high` in nine draws of ten. For {glue:text}`unsure` of
# the {glue:text}`paths` paths the range includes zero: the literature does not settle their sign,
# and a study of the missing pairs would help. These ranges show only what the predictions add.
# Sampling error in the reported cells comes on top.
#
# `table.draws()` gives the matrices themselves, for any other model. `save` writes a workbook with
# the cells marked, a picture, or CSV for R:

# %%
[file.name for file in table.save(folder / "matrix.csv")]

# %% tags=["remove-cell"]
scratch.cleanup()

# %% [markdown]
# ```r
# R <- as.matrix(read.csv("matrix.csv", row.names = 1))
# lavaan::sem("turnover_intention ~ job_satisfaction + role_conflict",
#             sample.cov = R, sample.nobs = 200)
# ```
#
# (The book does not run R. We checked such a file with lavaan 0.7.2.) lavaan insists on a sample
# size, and will compute standard errors as if every cell had been observed. Report which cells were
# predicted, and the range over draws. The same job from a shell is:
#
# ```bash
# corrlib infill study_*.csv --merge "turnover intentions -> turnover intention" --out matrix.csv
# ```
#
# ## How the gaps are predicted
#
# If satisfaction correlates 0.6 with commitment in this sample, and commitment −0.5 with turnover
# intention, the third correlation is hardly free. `infill` uses such triangles in four steps.
#
# 1. The [`Predictor`](prediction.ipynb) guesses every cell from the names.
# 2. The reported cells show where those guesses are off. A formula (a Gaussian process) spreads the
#    corrections to cells whose variables are alike in name or in their other correlations.
# 3. A small {term}`neural network` corrects the result from all the triangles through each cell,
#    and says how sure it is. It learned by restoring hidden cells and blocks of published tables,
#    with guesses from models that had not seen those papers.
# 4. If the matrix is then impossible or nearly singular, predicted cells move until it is not, the
#    least certain ones most. Reported cells never move.
#
# `Predictor.fit` trains the network along with the rest, and sets its intervals on papers that it
# holds out. [The prediction chapter](prediction.ipynb) shows that call.
#
# ## The paper's ten papers, both ways
#
# {cite:t}`bagrow2018` join ten papers' tables and fill the space between them from names alone. We
# fill [our version of that table](paper_applications.ipynb) with their network and with `infill`.

# %% tags=["hide-input"]
cells = paper.ten_paper_infill()
ten = corrlib.infill(paper.ten_papers())
keys = ten.matrix.index.map(name_key)
i, j = (keys.get_indexer(cells[x].map(name_key)) for x in ("x1", "x2"))
cells["infill"] = ten.matrix.to_numpy()[i, j]

# %% tags=["hide-input", "remove-output"]
size = cells.j.max() + 1
owners = pd.Series([cells.paper1.iloc[0], *cells.paper2[: size - 1]]).factorize()[0] + 1


def square(values: pd.Series, diagonal: float) -> np.ndarray:
    array = np.full((size, size), diagonal)
    array[cells.i, cells.j] = array[cells.j, cells.i] = values
    return array


fig, axes = plt.subplots(2, figsize=(6.4, 10.4))
titles = {"network": "The paper's network, from names", "infill": "infill, from names and table"}
for ax, (column, title) in zip(axes, titles.items(), strict=True):
    filled = pd.DataFrame(square(cells.reported.fillna(cells[column]), 1.0))
    heatmap(filled, square(cells.reported.isna(), False), groups=owners, ax=ax)
    ax.set(title=title, xlabel="Paper", ylabel="Paper")
style.figure(fig, "ten")

# %% tags=["remove-cell"]
# Both matrices are judged on the distinct variables, with the same reported and pooled cells.
theirs = ten.matrix.to_numpy(copy=True)
gap = ten.predicted.to_numpy()[i, j]
theirs[i[gap], j[gap]] = theirs[j[gap], i[gap]] = cells.network[gap]
style.quote(
    ten_variables=len(keys),
    ten_share=f"{(ten.cells.source == 'predicted').mean():.0%}",
    eigen_network=np.linalg.eigvalsh(theirs)[0],
    eigen_infill=np.linalg.eigvalsh(ten.matrix)[0],
    ten_conflicts=len(ten.conflicts),
)

# %% [markdown]
# ```{glue:figure} ten
# :name: infilling-ten
# :alt: Two heat maps with ten reported blocks on the diagonal and predictions elsewhere.
#
# Ten papers' tables, joined by the paper's network (top) and by `infill` (bottom). A name that two
# papers use has a row in each block, and is one variable to `infill` (the darkest dots).
# ```
#
# Of the pairs among these {glue:text}`ten_variables` variables, {glue:text}`ten_share` are
# predicted ({numref}`infilling-ten`). A valid matrix has no negative {term}`eigenvalue`. The
# smallest is {glue:text}`eigen_network` with the paper's network, so no data could have produced
# that matrix. With `infill` it is {glue:text}`eigen_infill`. It stays negative only if reported
# cells themselves conflict, and `infill` names {glue:text}`ten_conflicts` such set of variables
# here. Nobody knows the true values between these papers, and both models were trained on them, so
# the picture is no test. For a test we must hide cells.
#
# ## How well does it work?
#
# We hide cells of the test papers, which the model has never seen, in five ways. The first three
# use their tables of six or more variables.
#
# - **A random 20%** of a table's cells.
# - **Cut in two, a third shared.** One table is presented as two studies with a third of the
#   variables in common. The block between the other two thirds is hidden.
# - **Cut in two, nothing shared.** The same with no variable in common.
# - **Two real studies.** A study loses half of the variables that it shares with a study from
#   another paper, and gets that study's table instead.
# - **A new study.** It gives nothing, and is predicted from the three closest studies of other
#   papers.
#
# The comparisons are names alone, the mean-value {term}`baseline`, and the classical
# *maximum-determinant* completion, which ignores names and gives each gap a partial correlation of
# zero. The table adds the paper's row {term}`split`, in which each study's test cells are hidden.

# %% tags=["hide-input", "remove-output"]
scores = infilling.scores()
tasks = ["random", "third", "disjoint", "across", "new"]
shown = scores.reindex([infilling.TASKS[task] for task in tasks])
colours = [style.TABLE_NETWORK, style.PREDICTOR, style.PURPLE, style.BASELINE]
fig, ax = plt.subplots(figsize=(6.4, 4.4))
for k, (method, label) in enumerate(infilling.METHODS.items()):
    places = np.arange(len(shown)) + 0.2 * (k - 1.5)
    bars = ax.barh(places, shown[f"RMSE {method}"], 0.19, color=colours[k], label=label)
    ax.bar_label(bars, fmt="%.3f", padding=2, fontsize=8)
ax.set_yticks(range(len(shown)), shown.index.str.replace(", ", ",\n"))
ax.set(xlabel="RMSE of the predicted r (lower is better)", ylim=(len(shown) - 0.5, -0.5))
ax.margins(x=0.1)
fig.legend(loc="outside upper center", ncols=2)
style.figure(fig, "errors")

# %% [markdown]
# ```{glue:figure} errors
# :name: infilling-errors
# :alt: Bars of error for four methods on five tasks. Using the table helps most within one study.
#
# Error on hidden cells of the test papers.
# ```

# %% tags=["hide-input"]
columns = {
    "cells": "Cells",
    "R infill": "R",
    "R names": "R, names",
    "R determinant": "R, max. det.",
}
columns |= {"R baseline": "R, baseline", "coverage": "Coverage", "width": "Width"}
style.table(scores[list(columns)].rename(columns=columns), 3, Coverage=".1%", Width=".2f")

# %% tags=["remove-cell"]
by_task = scores.reindex(infilling.TASKS.values()).set_axis(list(infilling.TASKS))
rivals = by_task[["RMSE names", "RMSE determinant", "RMSE baseline"]].min(axis=1)
gain = (1 - by_task["RMSE infill"] / rivals).map("{:.0%}".format)
style.quote(
    random_names=by_task["R names"].random,
    random_infill=by_task["R infill"].random,
    row_R=by_task["R infill"].rows,
    third_gain=gain.third,
    disjoint_gain=gain.disjoint,
    across_gain=gain.across,
    across_coverage=f"{by_task.coverage.across:.0%}",
    new_coverage=f"{by_task.coverage.new:.0%}",
)
style.quote(3, rows_R=by_task["R infill"].rows, rows_names=by_task["R names"].rows)
style.quote(3, new_infill=by_task["RMSE infill"].new, new_names=by_task["RMSE names"].new)
style.quote(3, rows_low=by_task["R low"].rows, rows_high=by_task["R high"].rows)

# %% [markdown]
# **Within one sample** the table says a great deal ({numref}`infilling-errors`). When a table is
# cut into two "studies" that share a third of their variables, the {term}`RMSE` in the block
# between them is {glue:text}`third_gain` below the best rival's. With nothing shared it is still
# {glue:text}`disjoint_gain` below, because each half shows what its variables measure and which way
# they are scored. The {term}`coverage` column is for 90% intervals.
#
# **On the paper's row split** R is {glue:text}`rows_R` (95% interval {glue:text}`rows_low` to
# {glue:text}`rows_high`), given each study's training cells. **This score uses more than names.**
# It is not comparable with the paper's 0.82, whose counterpart here is {glue:text}`rows_names`. It
# also falls short of the 0.90 that we aimed for.
#
# **Across real studies** the task is harder. Cutting one table in two keeps the same people and
# measures on both sides (`infill` sees this from the equal sample sizes and cells), and real
# studies differ in both. With two real studies the gain over the best rival falls to
# {glue:text}`across_gain`. For a new study the RMSE is {glue:text}`new_infill`, against
# {glue:text}`new_names` from names alone, so the table did not help (though these are few cells).
# `infill` widens its intervals whenever the cells come from several samples, and they cover
# {glue:text}`across_coverage` and {glue:text}`new_coverage` in these two tasks.
#
# Published meta-analyses are a further check, from outside the corpus. For six data sets of the R
# package metaSEM, we pool half of the studies without one pair, and predict what each of the other
# studies reports for it. "Pooled" is the error had that pair been available: the best one can hope
# for.

# %% tags=["hide-input"]
outside = infilling.outside()
columns = {"infill": "RMSE", "names": "Names", "determinant": "Max. det.", "pooled": "Pooled"}
columns |= {"coverage": "Coverage", "pooled_coverage": "Coverage, pooled"}
shown = outside[["cells", *columns]].rename(columns=columns | {"cells": "Cells"})
style.table(shown, 3, **dict.fromkeys(["Coverage", "Coverage, pooled"], ".0%"))

# %% tags=["remove-cell"]
style.quote(outside_coverage=f"{outside.coverage['all']:.0%}")
style.quote(outside_worst=f"{outside.coverage.min():.0%}")
style.quote(draws_coverage=f"{infilling.draws().covered.mean():.0%}")

# %% [markdown]
# The intervals of predicted cells cover {glue:text}`outside_coverage` of these values, but only
# {glue:text}`outside_worst` in the worst data set. These constructs are well known and their
# studies differ widely, so names alone do about as well, and even the pooled value does little
# better. (The variable names were spelled out from the package's codes by a model, and the older
# studies may also be in metaBUS.) The draws were tested too: in complete tables cut in two, the 90%
# range of a coefficient held the complete table's coefficient {glue:text}`draws_coverage` of the
# time.
#
# ## When the reported cells are wrong
#
# Some published tables are impossible as printed, from a misprint, rounding or pairwise deletion,
# and pooling can add conflicts of its own. Suppose that a minus sign went missing:

# %%
rows = [
    ("job satisfaction", "organizational commitment", 0.70),
    ("job satisfaction", "turnover intention", 0.58),
    ("organizational commitment", "turnover intention", -0.55),
    ("job satisfaction", "age", 0.10),
]
misprinted = corrlib.infill(pd.DataFrame(rows, columns=["x1", "x2", "r"]).assign(n=250))
misprinted.conflicts

# %% [markdown]
# `infill` warns, names the variables in conflict, fills the gaps and changes nothing. `repair()`
# returns a valid copy, and lists each reported cell that it moved.

# %%
style.table(misprinted.repair().changes)

# %% [markdown]
# A repair spreads the damage, because it cannot know which cell is wrong. Look for the mistake
# first. `audit()` hides each reported cell in turn, and flags those that the rest of their study
# and the names make very unlikely.

# %%
style.table(misprinted.audit().drop(columns="study"))

# %% [markdown]
# To measure the audit, we planted errors that change r by at least 0.2 in the test papers' tables.

# %% tags=["hide-input"]
audited = infilling.audit()
planted, clean = audited[audited.error != "none"], audited[audited.error == "none"]
rates = planted.groupby("error", sort=False).found.agg(Tables="size", Found="mean")
rates["Found if off by 0.5 or more"] = planted[planted.large].groupby("error").found.mean()
style.table(rates, **dict.fromkeys(rates.columns[1:], ".0%"))

# %% tags=["remove-cell"]
style.quote(
    alarm_cells=f"{clean['flags'].sum() / clean.cells.sum():.1%}",
    alarm_tables=f"{(clean['flags'] > 0).mean():.0%}",
)

# %% [markdown]
# In the untouched tables it flags {glue:text}`alarm_cells` of the cells, and at least one cell in
# {glue:text}`alarm_tables` of the tables. We count these as false alarms, though some may be real
# misprints. A flag is a reason to open the paper again, and no flag is no guarantee.
#
# ## What we found, and what it does not show
#
# The numbers in a table predict its gaps much better than names do, and a completed matrix can be
# valid without touching a reported cell. But a prediction is not evidence: it cannot confirm a
# path, only show whether your conclusion depends on a cell that nobody has measured.
#
# - Published gaps may not be random, and our tests hide cells at random.
# - If all cells come from one sample, the intervals describe that sample's population. They are too
#   narrow for a study elsewhere.
# - The tests use tables of a few dozen variables from applied psychology. `infill` accepts 1,000
#   (see [the benchmarks](reference/benchmarks.md)), with no test of accuracy at that size.
#
# ## Exercises
#
# **1.** Add "emotional exhaustion", which none of our files has, as a predictor of turnover
# intention. How much can the literature that we collected say about its path?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# wider = corrlib.infill(studies, merge=plural, add=["emotional exhaustion"])
# wider.regress("turnover intention", ["job satisfaction", "emotional exhaustion"])
# ```
#
# Both of its correlations are predicted, so its range is wide, and the path from satisfaction now
# varies with it. The coefficient restates the model's expectation and is not a finding.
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
# Both are empty. One wrong cell makes its neighbours look wrong too, so check all the flagged cells
# of a triangle together.
# ````
