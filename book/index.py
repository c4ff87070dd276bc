# %% [markdown]
# # Predicting correlations from names
#
# Name two variables, and corrlib tells you what correlation a new study is likely to report, and
# how sure it is.
#
# **[Try it now in the explorer](explorer.md)**. It runs in your browser, with nothing to install.
#
# For your own variables, install corrlib from the repository's folder with `pip install .`, and ask
# in Python.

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
import corrlib

model = corrlib.load_model()
model.predict([("job satisfaction", "turnover intention")])[["r", "low", "high"]].round(2)

# %% [markdown]
# The best guess is `r`, and nine new studies in ten should fall between `low` and `high`.
#
# | To | Read |
# |---|---|
# | Predict, and see why | [Predict a correlation](prediction.ipynb) |
# | Fill the gaps in a meta-analysis | [From tables to a path model](infilling.ipynb) |
# | Find untested pairs | [Choose what to study](candidates.ipynb) |
# | Choose a sample size | [Plan your study](your_study.ipynb) |
# | Learn how it works | [The atlas](atlas.ipynb) |
# | Reproduce the original paper | [The data](data.ipynb), and the chapters after it |
# | Use it from a terminal | [Commands](reference/commands.md) |
#
# ## How it works
#
# You would guess that people who like their jobs think less about leaving, and roughly how strong
# the link is. [Bagrow, Berenberg and Bongard (2018)](https://arxiv.org/abs/1805.06879) showed that
# a neural network can learn such guesses from published correlations. This book reproduces their
# paper, and then builds a better model for studies that nobody has run.
#
# That model joins two sources. One is thirty years of published findings. The other is an atlas of
# variables that is *model-labelled*: a large language model wrote its descriptions, and may have
# read the papers that we test on.
#
# ## How well it works
#
# We hide some papers from each model, and ask it to predict their correlations. Its score, R, is
# the correlation between the predicted and the reported values.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from corrlib.findings.frame import name_key
from experiments import corpus, paper, predictor

train, _, test = corrlib.split(corpus(), by="paper")
predicted = predictor.predictions("paper")
guesses = {
    "A simple average of related findings": corrlib.MeanValueBaseline().fit(train).predict(test).r,
    "The original paper's network, rebuilt": paper.network("paper")["test"].r.loc[test.row],
    "corrlib": predicted.r,
}
scores = {model: corrlib.score(test, r, resamples=0).value["R"] for model, r in guesses.items()}
pd.Series(scores).to_frame("R on hidden papers").round(2)

# %% tags=["hide-input"]
pair = test[["x1", "x2"]].map(name_key).apply(lambda names: " and\n".join(sorted(names)), axis=1)
most = test.paper.groupby(pair).nunique().sort_values(ascending=False, kind="stable").index[:8]
shown = pair.isin(most)
answers = predicted[shown].groupby(pair)[["r", "low", "high"]].median().sort_values("r")
rows = range(len(answers))

fig, ax = plt.subplots(figsize=(6.4, 4.6))
ax.hlines(rows, answers.low, answers.high, "C5", alpha=0.45, linewidth=12, label="90% interval")
ax.plot(answers.r, rows, "C0|", markersize=18, markeredgewidth=3, label="Prediction")
ax.plot(test.r[shown], answers.index.get_indexer(pair[shown]), "k.", label="One study")
ax.axvline(0, color="C6", linewidth=0.8, zorder=0)
ax.set_yticks(rows, answers.index, fontsize=10, parse_math=False)
ax.set(xlabel="Correlation, r", xlim=(-1, 1), xticks=[-1, -0.5, 0, 0.5, 1])
fig.legend(loc="outside upper right", ncols=3)
plt.show()

# %% [markdown]
# <!-- alt: Predictions for eight pairs, with intervals that hold most of the reported values. -->
#
# **Figure 1.** What corrlib predicted, and what the hidden papers found, for the eight pairs that
# they report most often. [How good are the predictions?](accuracy.ipynb) has the full test.
#
# ## Limits
#
# - **A prediction replaces no study.** It is not evidence, and it says nothing about causes or
#   about any person or group.
# - The ranges are wide. Two names say nothing of who will be sampled, or with which questionnaire.
# - Its findings come from two journals of work psychology, 1980 to 2010. In other fields it leans
#   on the language model's judgement, and it knows of no later study's result.
# - It reads English only, and it tells you when a name is unfamiliar.
# - It can get the direction wrong, above all when a name does not say how the variable is scored.
# - It predicts correlations as papers print them, with no correction for unreliable measures or for
#   what goes unpublished.
