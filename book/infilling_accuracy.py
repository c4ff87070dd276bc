# %% [markdown]
# # How far to trust infilling
#
# How well does `infill` predict a missing cell, and do its intervals hold? Within one sample, the
# other cells say far more than the names do. Across studies they add little, and `infill` then
# stays close to the names. We test both on papers that the model has never seen, and then the
# intervals of path models and the matching of names.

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
# ## How a gap is predicted
#
# Suppose that in some sample satisfaction correlates 0.7 with commitment, and commitment −0.6 with
# turnover intention. If commitment were all that linked the other two, they would correlate as the
# product of those values. And whatever else links them, only a certain range is possible.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
from experiments import infilling

first, second = 0.7, -0.6
product, room = first * second, np.sqrt((1 - first**2) * (1 - second**2))
print(f"Product: {product:.2f}. Possible: {product - room:.2f} to {product + room:.2f}")

# %% [markdown]
# Every gap in a table is a side of many such triangles. `infill` uses them in four steps.
#
# 1. The Predictor guesses every cell from the names alone.
# 2. The reported cells show where those guesses are off. Each surprise is carried over to the cells
#    of similar variables. This is the *closed-form guess*: a formula, with no network.
# 3. A small neural network refines each cell from all its triangles, and says how sure it is. It
#    learned this by restoring hidden cells of published tables. If the cells come from several
#    samples, the result is drawn back toward step 1, and more so when few studies are pooled.
# 4. If the matrix is now impossible, the predicted cells are moved until it is valid, the least
#    certain ones most. Reported cells never move, and if they conflict, nothing does.

# %%
rows = [
    ("job satisfaction", "organizational commitment", first),
    ("organizational commitment", "turnover intention", second),
]
table = corrlib.infill(pd.DataFrame(rows, columns=["x1", "x2", "r"]).assign(n=250))
table.cells.query("source == 'predicted'")[["x1", "x2", "r", "low", "high"]].round(2)

# %% [markdown]
# The prediction is stronger than the product, because the names say that satisfaction and turnover
# intention have a link of their own.
#
# ## Hidden cells of unseen papers
#
# We hide cells in the test papers, in five ways. The first three stay within one sample.
#
# - **A random fifth** of a table's cells are hidden.
# - **Cut in two, a third shared.** One table is given as two tables of the same people, with a
#   third of its variables in common. The cells between their other variables are hidden.
# - **Cut in two, nothing shared.** The same, with no variable in common.
# - **Two real studies.** A study loses half of the variables that it shares with a study from
#   another paper, and is given that study's table instead.
# - **A new study** gives no cells at all. It is predicted from the three most similar studies in
#   other papers.
#
# The rivals are the closed-form guess, the names alone, and a classical method that uses the table
# alone: *maximum-determinant* completion, which gives every gap a partial correlation of zero.

# %%
scores = infilling.scores()
unseen = scores.drop("Row split")

# %% tags=["hide-input"]
methods = {
    "infill": ("infill", "C2"),
    "guess": ("Closed-form guess", "C5"),
    "names": ("Names alone", "C0"),
    "determinant": ("Table alone", "C6"),
}
fig, ax = plt.subplots(figsize=(6.4, 4.8))
for k, (method, (label, colour)) in enumerate(methods.items()):
    places = np.arange(len(unseen)) + 0.2 * (k - 1.5)
    bars = ax.barh(places, unseen[f"RMSE {method}"], 0.19, color=colour, label=label)
    ax.bar_label(bars, fmt="%.3f", padding=2, fontsize=9)
ax.set_yticks(range(len(unseen)), unseen.index.str.replace(", ", ",\n"))
ax.set(xlabel="RMSE (lower is better)", ylim=(len(unseen) - 0.5, -0.5))
ax.margins(x=0.12)
fig.legend(loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# <!-- alt: Bars of four methods' errors on five tasks. The table helps most within a sample. -->
#
# **Figure 1.** The error of four methods on hidden cells of the test papers.
#
# Within one sample, names and table together beat either alone, even when the two halves share no
# variable: each half shows what its variables measure and which way they are scored. With two real
# studies the gain is small, since they share neither people nor measures. For a new study, the
# names alone are slightly better than `infill`. That task has few cells, so its figures are rough.
#
# The network beats its closed-form guess on every task, clearly within one sample and barely across
# studies. Training checks this on held-out papers, and keeps the guess if the network loses.
#
# The next table gives R, and checks the 90% intervals. It adds the original paper's split by row,
# in which `infill` gets the training rows of each table.

# %%
columns = {"R infill": "R", "R names": "R, names alone", "coverage": "Coverage", "width": "Width"}
scores[["cells", *columns]].rename(columns=columns).round(3)

# %% [markdown]
# With a random fifth hidden, the table raises R from 0.55 to 0.92. On the split by row, R is 0.90.
# That uses more than names, so do not compare it with the original paper's score. The intervals
# are narrow within one sample and wider across several, and they hold 88% to 92% of the values.
#
# ## Published meta-analyses
#
# We also tried six meta-analyses that come with the R package metaSEM. In each, we pool half of the
# studies, leave out one pair, and predict what the other studies report for it. The table gives
# each method's RMSE. *Pooled* is the error if the pair had not been left out, which is about the
# best that one could hope for.

# %%
columns = {"names": "Names alone", "determinant": "Table alone", "pooled": "Pooled"}
outside = infilling.outside().rename(columns=columns | {"coverage": "Coverage"})
outside = outside.rename(str.capitalize).rename_axis("Data set in metaSEM")
outside[["cells", "infill", *columns.values(), "Coverage"]].round(3)

# %% [markdown]
# These constructs are well known, and their studies differ widely. So `infill` barely beats the
# names alone, and even the pooled value does little better. The intervals hold 92% of all the
# values, and 87% in the worst data set.
#
# ## The intervals of a path model
#
# To test `regress` we need to know the truth, so we simulate. Five variables of a real test table
# serve as the population. We draw studies from it, each lacking some of the variables, and ask how
# often the 90% interval holds the true coefficient. With a gap, no study reports the outcome with
# the first predictor.

# %%
paths = infilling.paths()
coverage = paths.pivot_table("covered", ["studies", "tau"], "gap", margins=True)
coverage.rename(columns={False: "Complete", True: "With a gap"}).rename_axis(columns=None).round(2)

# %% [markdown]
# Overall, the intervals hold 90% of the true coefficients in complete tables, and 89% with a gap.
# They run a little short where the studies differ, because a few studies say little about tau. Each
# figure in the body rests on 100 meta-analyses, and may be off by a few points.
#
# ## Finding a variable's wordings
#
# metaBUS's coders gave every variable a construct code. Your own findings have no codes, so there
# `evidence` must go by the words. Here is what it makes of a few.

# %%
from corrlib.text.matching import match

names = ["Overall job satisfaction (T2)", "Job dissatisfaction", "Spouse job satisfaction", "Pay"]
found = match(["job satisfaction"], names)
found.assign(name=np.take(names, found.name))[["name", "kind", "sign"]]

# %% [markdown]
# The first is pooled, the second is offered with its sign flipped, the third is only listed, and
# the last is passed over. To score this, we search the test papers for 50 common constructs by
# their names, and compare with the codes. *Precision* is the share of the papers found in which the
# coders agree. *Recall* is the share of the papers with the code that were found.

# %%
total = infilling.matching().sum()
scored = {
    "All of a construct's codes": total.both / total[["found", "coded"]].to_numpy(),
    "Its commonest code alone": total.both_strict / total[["found", "coded_strict"]].to_numpy(),
}
pd.DataFrame(scored, ["Precision", "Recall"]).T.round(2)

# %% [markdown]
# metaBUS has several codes for most constructs. With these grouped, precision is 92% and recall
# 75%. The groups are model-labelled, and the second row does without them: it counts a match as
# wrong whenever the coders chose another of the construct's codes. In metaBUS itself, `evidence`
# uses the codes as well as the words.
#
# ## Finding mistakes
#
# How many mistakes does `audit` catch? We planted three kinds in the test papers' tables, each
# changing an r by at least 0.2.

# %%
audited = infilling.audit()
planted, clean = audited[audited.error != "none"], audited[audited.error == "none"]
print(f"Untouched tables with a flag: {(clean['flags'] > 0).mean():.0%}")
print(f"Their cells that are flagged: {clean['flags'].sum() / clean.cells.sum():.1%}")
planted.groupby("error").found.agg(Tables="size", Found="mean").round(2)

# %% [markdown]
# It misses many, and it flags a few cells in untouched tables, some of which may be real misprints.
# A flag is a reason to open the paper again, and the lack of one is no guarantee.
#
# Designs were chosen on other papers than these, with two exceptions. The test papers showed that
# gaps should stay put when reported cells conflict, which lowered most of these errors. And one
# metaSEM data set showed that draws should follow how the studies' cells vary together.
#
# ## What to take home
#
# - Within one sample, a table's other cells predict its gaps much better than names do.
# - For a study elsewhere, expect no more than the accuracy of the names alone.
# - The intervals of `regress` hold about as often as they claim, with or without a gap.
# - Matching by words is more precise than complete, so read the near misses.
# - Our tests hide cells at random in tables of up to a few dozen variables. Gaps in the literature
#   may not be random, and larger tables are untested.
#
# ## Exercises
#
# **1.** Give the first example's two findings as separate studies. What happens to the interval of
# the gap?
#
# <details><summary>Solution</summary>
#
# ```python
# two = pd.DataFrame(rows, columns=["x1", "x2", "r"]).assign(n=250, study=["A", "B"])
# corrlib.infill(two).cells.query("source == 'predicted'")[["r", "low", "high"]]
# ```
#
# It widens. The two values no longer constrain one sample, and the interval is now for a new study
# in another population.
#
# </details>
