# %% [markdown]
# # Choose what to study
#
# Which pair of variables is most worth a study? One that nobody has tested, and whose true
# correlation is most in doubt. `corrlib.suggest` finds such pairs among your own variables, or
# around any one construct, and says why it chose each.

# %% tags=["setup", "hide-input"]
import subprocess
import sys
from importlib.util import find_spec

REPOSITORY = ""
if not find_spec("corrlib"):  # a new kernel, such as Colab's
    address = REPOSITORY or input("The address of corrlib's repository: ")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", f"git+{address}"], check=True)

# %%
from pathlib import Path

import pandas as pd

import corrlib

# %% [markdown]
# ## Start from your variables
#
# Say that you are designing a survey of nurses, and have a list of scales that could go into it.
# The names are all that corrlib needs.

# %%
variables = ["job satisfaction", "turnover intention", "intent to quit", "sleep quality"]
variables += ["job crafting", "workplace bullying", "self-compassion"]
best = corrlib.suggest(variables)
best[["x1", "x2", "r", "low", "high"]].head(5).round(2)

# %% [markdown]
# Each row is a prediction: `r` is the best estimate, and nine new studies in ten should report a
# value between `low` and `high`. The pairs whose true correlation is least certain come first, and
# no one variable is allowed to fill the list.
#
# Turnover intention is never paired with intent to quit. Synonyms, opposites, and a part with its
# total are left out of every list.

# %%
best.attrs["counts"]

# %% [markdown]
# ## Leave out what has been tested
#
# So far nothing counts as tested. Give corrlib the findings that you have collected, in any
# [kind of file that it reads](reference/files.md). These three are invented for the example.

# %%
Path("reviewed.csv").write_text(
    """x1,x2,r,n
Bullying at work,Job satisfaction (T2),-0.36,410
Sleep duration,Bullying at work,-0.19,410
Job crafting,Job satisfaction,0.31,220
"""
)
reviewed = corrlib.read_findings("reviewed.csv")
best = corrlib.suggest(variables, tested=reviewed)
best.attrs["counts"]

# %% [markdown]
# A tested pair is recognised in either order, and under a close wording. Sleep duration is not
# sleep quality, so that pair stays. To leave out all that the metaBUS corpus reports as well, join
# `corrlib.load_metabus()` to your findings with `pd.concat`.
#
# ## Read the reasons
#
# Every suggestion comes with the reason for its prediction, with what a study would settle, and
# with the most similar pair that has been tested.

# %%
for pair in best.head(3).itertuples():
    print(f"{pair.x1} with {pair.x2}: predicted r = {pair.r:.2f}")
    print(f"  {pair.why}\n  Unknown. {pair.unknown}")
    print(f"  Nearest tested: {pair.nearest_tested} (r = {pair.nearest_r:.2f})")

# %% [markdown]
# The true correlation should be in the "unknown" range nine times in ten. It is narrower than `low`
# to `high`, which also allow for a study's sampling error. The nearest tested pair comes from your
# findings, or from the pairs that several of the model's training papers report. It is where to
# start reading. If it seems far from your pair, so is the evidence behind the prediction.
#
# ## Add one more scale
#
# `against` keeps only the pairs that have one end in a second list. Use it when the main variables
# are fixed and there is room for another.

# %%
options = ["commuting time", "mindfulness", "night shifts", "正念"]
extra = corrlib.suggest(options, against=["job satisfaction", "turnover intention"])
extra[["x1", "x2", "r", "low", "high"]].round(2)

# %% [markdown]
# The model reads only English, and the warning names what it could not read. Those pairs go to the
# end. Abbreviations of your own and labels such as "Factor 2" need writing out as well.
#
# ## Search around one construct
#
# Without a list, corrlib pairs your construct with the best-known constructs of its atlas, from
# psychology, health, education and management. The construct itself need not be in the atlas.

# %%
around = corrlib.suggest(against="job crafting", top=8)
around[["x2", "r", "low", "high"]].round(2)

# %% [markdown]
# Here a pair counts as tested only if two or more of the model's training papers report it. Those
# papers come from two journals and end in 2010, so **pairs tested since 2010 are unknown to it**.
# Several of these will have been studied by now. Search the literature before you claim a first.
#
# With neither a list nor `against`, `corrlib.suggest()` downloads metaBUS and searches among its
# established constructs.
#
# ## Other rankings
#
# `rank="strongest"` puts the largest predicted correlations first, which helps when you want a
# covariate or a check on validity. `rank="disagreement"` is the rule of the original paper: it
# lists the pairs on which the model's networks differ most.

# %%
lists = {}
for rank in ["teach", "strongest", "disagreement"]:
    found = corrlib.suggest(variables, tested=reviewed, rank=rank, top=3)
    lists[rank] = found["x1"] + " with " + found["x2"]
pd.concat(lists).droplevel(1).to_frame("pair")

# %% [markdown]
# The default is called `teach`. [A later chapter](advice.ipynb) compares the three. None
# of them knows about theory, or about what matters in practice. That judgement stays with you.
#
# On the command line, the searches of this chapter are:
#
# ```console
# corrlib suggest "sleep quality" "job crafting" "workplace bullying" --tested reviewed.csv
# corrlib suggest --around "job crafting" --top 8
# ```
#
# ## What to take home
#
# - The default ranking puts first the pairs whose true correlation is most in doubt.
# - A pair is untested only as far as the findings that you pass, and the model's own, can tell.
# - Read the reasons. The nearest tested pair shows how close the evidence comes.
# - Once you have a pair, [plan its study](your_study.ipynb).
#
# ## Exercises
#
# **1.** Among the nurses' variables, for which pairs is even the sign unknown?
#
# <details><summary>Solution</summary>
#
# ```python
# best.loc[best["unknown"].str.startswith("Even the sign"), ["x1", "x2", "r"]]
# ```
#
# For many of them. A name says little about the sample and the scales, so a small predicted
# correlation can come out on either side of zero.
#
# </details>
