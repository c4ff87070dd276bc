# %% [markdown]
# # From tables to a path model
#
# You have correlations from several studies, none of which reports every pair. How do you get one
# matrix, and path coefficients with standard errors? `corrlib.infill` pools what the studies
# report, predicts the rest, and keeps the two apart in everything that it gives you.

# %% tags=["setup", "hide-input"]
import subprocess
import sys
from importlib.util import find_spec

REPOSITORY = ""
if not find_spec("corrlib"):  # a new kernel, such as Colab's
    address = REPOSITORY or input("The address of corrlib's repository: ")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", f"git+{address}"], check=True)

# %% [markdown]
# ## Read your studies
#
# Do unclear roles and unfair procedures go with wanting to leave, over and above job satisfaction?
# Here is a coding sheet with four invented studies. Put your own in its place: `read_findings` also
# takes a list of [files](reference/files.md), such as the papers' own tables.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import corrlib

sheet = """study,x1,x2,r,n
Nurses,job satisfaction,turnover intention,-.52,210
Nurses,role ambiguity,job satisfaction,-.41,210
Nurses,role ambiguity,turnover intention,.30,210
Teachers,job satisfaction,turnover intentions,-.61,340
Teachers,procedural justice,job satisfaction,.47,340
Teachers,procedural justice,turnover intentions,-.38,340
Clerks,job satisfaction,intention to stay,.43,150
Clerks,role ambiguity,job satisfaction,-.29,150
Clerks,role ambiguity,intention to stay,-.24,150
Drivers,job satisfaction,turnover intention,-.47,180
Drivers,procedural justice,job satisfaction,.36,180
Drivers,procedural justice,turnover intention,-.25,180
"""
Path("studies.csv").write_text(sheet)
findings = corrlib.read_findings("studies.csv")

# %% [markdown]
# ## Decide which names are one variable
#
# The studies word the outcome in three ways. corrlib never merges names by itself, because that is
# a scientific decision. It writes its suggestions to a file.

# %%
table = corrlib.infill(findings, merge_file="merges.csv")
merges = pd.read_csv("merges.csv")
merges

# %% [markdown]
# Open that file in a spreadsheet, and write `merge`, `reverse` (merge and flip the signs) or `keep`
# under `action`. You can add rows of your own. Here we accept both suggestions, and call `infill`
# again.

# %%
merges.assign(action=merges.suggested).to_csv("merges.csv", index=False)

table = corrlib.infill(findings, merge_file="merges.csv", level=0.95)
table

# %% [markdown]
# No study has both role ambiguity and procedural justice, so that cell is predicted, from the two
# names and the other cells. A name that the model does not know well would have a star.

# %%
fig, ax = plt.subplots(figsize=(5.6, 4.4))
table.plot(ax=ax)
plt.show()

# %% [markdown]
# <!-- alt: Heat map of four variables, with five pooled pairs and one predicted pair. -->
#
# **Figure 1.** The completed matrix. The predicted cell has brackets and its own colour scale.
#
# ## Report the pooled cells
#
# `cells` has a row for each pair. Pooling is by random effects on Fisher's z, and gives the same
# values as metafor with `method = "DL"`.

# %%
table.cells[["x1", "x2", "r", "k", "mean_low", "mean_high", "tau"]].round(2)

# %% [markdown]
# `k` studies report the pair. `mean_low` and `mean_high` are the confidence interval of their mean,
# here at 95%, and `tau` says how much the studies differ beyond chance. Other columns give the
# total `n`, `se`, Cochran's `q`, `i2` (I²), and `low` and `high`, which bound what a new study
# would report. The predicted cell has only that last interval, because it is not data.
#
# ## Fit the path model
#
# `regress` fits one equation. It draws many matrices that the evidence allows, and fits the
# regression to each.

# %%
causes = ["job satisfaction", "role ambiguity", "procedural justice"]
table.regress("turnover intention", causes).round(2)

# %% [markdown]
# The standard error and the interval hold the studies' sampling error, their heterogeneity, and the
# doubt about the predicted cell. `from_predicted` is that cell's share of the variance. Report it
# beside each coefficient. Here satisfaction predicts turnover intention whatever the missing value
# may be, while the intervals of the other two paths include zero.
#
# For any other model, `table.draws()` gives you the matrices.
#
# ## Take it to Excel or R
#
# The ending of the file's name chooses its form.

# %%
for name in ["matrix.xlsx", "matrix.R"]:
    print(*table.save(name, overwrite=True))

# %% [markdown]
# The workbook has the matrix, the cells and the merged studies. The R file is ready for three
# packages:
#
# ```r
# source("matrix.R")
# model <- "turnover_intention ~ job_satisfaction + role_ambiguity + procedural_justice"
# lavaan::summary(lavaan::sem(model, sample.cov = pooled, sample.nobs = effective_n))
# ```
#
# lavaan takes one sample size for the whole matrix. `effective_n` is the size of a single sample
# whose cells would have the same mean squared error as these, predictions included. With agreeing
# studies and no gap, that is the usual harmonic mean of the cells' n. One number cannot suit
# every path, so for a single equation prefer the standard errors of `regress`.
#
# The file also holds each study's merged matrix, n and reliabilities, with no predictions:
#
# ```r
# metaSEM::tssem1(matrices, n, method = "REM")  # needs a study of every pair
# psychmeta::ma_r(rxyi = rxyi, n = n, rxx = rxx, ryy = ryy, sample_id = sample_id,
#                 construct_x = construct_x, construct_y = construct_y, data = findings)
# ```
#
# The same job from a shell is `corrlib infill studies.csv --merge-file merges.csv --out matrix.R`.
#
# ## When a reported cell is wrong
#
# Suppose that a table has lost the minus sign between satisfaction and turnover intention.

# %%
rows = [
    ("job satisfaction", "organizational commitment", 0.70),
    ("job satisfaction", "turnover intention", 0.58),
    ("organizational commitment", "turnover intention", -0.55),
]
misprinted = corrlib.infill(pd.DataFrame(rows, columns=["x1", "x2", "r"]).assign(n=250))

# %% [markdown]
# No data could give these three correlations: the matrix is not *positive definite*. `infill`
# warns you and leaves the cells alone. To find the culprit, `audit` hides each cell in turn, and
# flags those that the rest of the study and the names make very unlikely.

# %%
misprinted.audit()[["x1", "x2", "r", "expected"]].round(2)

# %% [markdown]
# It has found the lost sign. One wrong cell can make its neighbours look wrong too, so check every
# flag against the paper. If you find no mistake, `misprinted.repair()` gives a valid copy, and its
# `changes` lists the cells that it moved.
#
# ## What to take home
#
# - Names are merged only when you say so, and one file records your decisions.
# - Each labelled study is a separate sample. If two tables describe the same people, say so with
#   `same_sample`: see [pooling](reference/pooling.md).
# - A predicted cell is not evidence. It shows whether a conclusion depends on something that nobody
#   has measured.
# - A [later chapter](infilling_accuracy.ipynb) tests the predictions and the intervals.
#
# ## Exercises
#
# **1.** Add emotional exhaustion, which no study has, as a predictor. How much can these studies
# say about its path?
#
# <details><summary>Solution</summary>
#
# ```python
# wider = corrlib.infill(findings, merge_file="merges.csv", add=["emotional exhaustion"])
# wider.regress("turnover intention", ["job satisfaction", "emotional exhaustion"])
# ```
#
# Very little. Nearly all of its variance is `from_predicted`, so the coefficient only restates what
# the model expects.
#
# </details>
#
# **2.** You have no studies yet, and want a matrix to simulate data from. Get one from names alone.
#
# <details><summary>Solution</summary>
#
# ```python
# expected = corrlib.infill(add=[*causes, "turnover intention"])
# expected.save("expected.R", overwrite=True)
# ```
#
# Every cell is predicted, and the matrix is valid. In R, `MASS::mvrnorm(200, rep(0, 4), pooled)`
# then draws a sample for lavaan.
#
# </details>
