# %% [markdown]
# # The atlas
#
# How can a model know a correlation that nobody has measured? It describes each variable as a blend
# of a few well-known ones, and two such descriptions imply a correlation. Published findings then
# correct that value and set its interval.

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
from experiments import atlas, corpus

model = corrlib.load_model()

# %% tags=["hide-input"]
steps = [
    ("Read the name", "“low burnout” is burnout, reversed", "C6"),
    ("Find its description", "in the atlas, or from the encoder", "C1"),
    ("Multiply two descriptions", "the implied r", "C1"),
    ("Correct its size", "a committee of small networks", "C0"),
    ("Weigh in earlier papers", "where two or more report the pair", "C0"),
    ("Add the interval", "from errors on unseen papers", "C0"),
]
fig, ax = plt.subplots(figsize=(6.4, 4.8))
for row, (title, detail, colour) in enumerate(steps):
    box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": colour, "linewidth": 2}
    ax.text(0.36, -row, f"{row + 1}. {title}\n{detail}", ha="center", va="center", bbox=box)
    if row:
        ax.annotate("", (0.36, 0.36 - row), (0.36, 0.64 - row), arrowprops={"arrowstyle": "->"})
for top, bottom, label, colour in [
    (1, 2, "Model-\nlabelled", "C1"),
    (3, 5, "Learned from\nfindings", "C0"),
]:
    ax.plot([0.72, 0.72], [0.3 - top, -0.3 - bottom], color=colour, linewidth=3)
    ax.text(0.75, -(top + bottom) / 2, label, va="center")
ax.set(xlim=(0, 1), ylim=(-5.5, 0.5))
ax.set_axis_off()
plt.show()

# %% [markdown]
# <!-- alt: Six steps from a name to an interval. Two are model-labelled, and three learned. -->
#
# **Figure 1.** The steps of corrlib's own model, the Predictor. A language model supplied the
# orange ones, and the blue ones are learned from published findings.
#
# ## A prediction by hand
#
# The *atlas* starts from a set of *landmarks*, such as anxiety, job satisfaction and age, with a
# table of their correlations. Every other variable is written as a standardised regression on a few
# of them. It is factor analysis with named factors.

# %%
names = ["burnout", "organizational commitment"]
described = model.describe(names)
print("\n".join(described.name + ": " + described.description))

# %% [markdown]
# The weights are multiplied by 100. We turn them into two columns of numbers, and look up the
# correlations among the landmarks that they use.

# %%
landmarks = model.atlas.landmarks
weights = pd.DataFrame(map(landmarks.parse, described.description), names, landmarks.names).T
weights = weights[weights.any(axis=1)]
phi = pd.DataFrame(landmarks.correlations, landmarks.names, landmarks.names)
phi = phi.loc[weights.index, weights.index]
phi.round(2)

# %% [markdown]
# Path tracing does the rest. Each weight of the first variable, times each weight of the second,
# times the correlation between their two landmarks, is one path. The sum of all paths is $a^\top
# \Phi b$, the *implied* correlation.

# %%
a, b = weights["burnout"], weights["organizational commitment"]
first, second = model.atlas.place(names).vector
print(f"By hand: {a @ phi @ b:.3f}. By the library: {first @ second:.3f}")

# %% [markdown]
# The two agree. The library stores each description as a vector whose products give the same sum,
# which is quicker for millions of pairs.
#
# ## Where the descriptions come from
#
# The landmarks' correlations and all the descriptions are *model-labelled*: a large language model
# wrote them from general knowledge, without seeing the correlations that we score them on. It has
# probably read much of this literature, so no test in this book is wholly new to it. Studies yet to
# be run will be the cleanest test.
#
# The names were listed field by field, with their synonyms. The names in the corpus's training
# papers were described too. A random sample was described a second time, without sight of the
# first. The *cosine* of two descriptions is the correlation that they imply if both were free of
# error.

# %%
listed = atlas.count_names()
twice = atlas.agreement().cosine
print(f"{listed:,} names listed by field, on {len(landmarks.names)} landmarks")
print(f"{len(twice):,} described twice: median cosine {twice.median():.2f}")
print(f"Pointing in opposite directions: {(twice < 0).mean():.1%}")

# %% [markdown]
# The descriptions repeat well. That shows that they are reliable, and [the next
# chapter](accuracy.ipynb) asks whether they are right.
#
# ## Reading a name
#
# Tables seldom print a name just as the atlas lists it. So the model first looks for the whole
# name, and failing that takes off codings, statistics and marks of reversal.

# %%
printed = [
    "Job dissatisfaction",
    "job satisfaction (α = 0.85)",
    "Low OCB (T2)",
    "Sex (1 = female, 2 = male)",
    "weak ties",
]
model.describe(printed)[["name", "read_as", "reversed"]]

# %% [markdown]
# A reversed name gets exactly the opposite prediction. "Weak ties" only looks reversed, and its own
# entry in the atlas comes first.
#
# ## Names that are not listed
#
# Any other name goes to a *sentence encoder*, a network that turns a phrase into numbers. As
# published, it puts opposites such as "satisfaction" and "dissatisfaction" close together. We tuned
# it in Keras to give each listed name's description, which teaches it direction. Its estimate is
# then averaged with the descriptions of the most similar listed names.
#
# One line in fifty is kept out of the tuning, as a test. A name's *familiarity* is high if similar
# names are listed, they agree with the estimate, and the estimate is not vague. Does that tell the
# good estimates from the bad?

# %%
lines = atlas.encoder()
groups = lines.groupby(np.where(lines.familiarity >= 0.6, "Familiar", "Unfamiliar")).cosine
print(f"Variance explained: {1 - lines.squared_error.sum() / lines.variance.sum():.0%}")
summary = {"names": groups.size(), "median cosine": groups.median()}
pd.DataFrame(summary | {"share backwards": groups.agg(lambda x: (x < 0).mean())}).round(3)

# %% [markdown]
# It does. A familiar name is placed nearly where its description would be, and seldom backwards. An
# unfamiliar one is worth describing yourself, as in [Predict a correlation](prediction.ipynb).
#
# ## What the findings add
#
# Landmarks cannot see that two ratings came from one person, or that two names are one scale at two
# times. A *committee* of five small Keras networks learns such things from the corpus. It sees the
# implied r, how alike the two names are, and marks of rater, occasion, heading, total and team.

# %%
pairs = [
    ("task performance (supervisor-rated)", "OCB (supervisor-rated)"),
    ("task performance (self-rated)", "OCB (supervisor-rated)"),
    ("grit (T1)", "grit (T2)"),
    ("age", "tenure"),
]
answers = model.predict(pairs)
first, second = (model.atlas.place(answers[side]).vector for side in ("x1", "x2"))
answers["implied"] = (first * second).sum(axis=1).astype(float)
answers["corrected"] = model.without_earlier_papers().predict(pairs).r
answers[["x1", "x2", "implied", "corrected", "papers", "r"]].round(2)

# %% [markdown]
# Here it tones down the large implied values, as published tables do, and keeps the gap between one
# rater and two. The committee is allowed to change little. Beside the findings, it rehearses pairs
# from the whole atlas at their implied values, so that the habits of two journals do not spread to
# other fields.
#
# For the last pair, many papers report a value. The prediction moves toward their pooled value,
# further if they are many and agree, and its interval narrows. The model stores such pooled values,
# and no single finding.
#
# Each network leaves out a different fifth of the papers. Its errors on those papers set the width
# of the intervals, which is called *calibration*. All of this happens in `fit`. Here is a brief run
# on a small part of the corpus.

# %% tags=["nbval-ignore-output"]
train = corrlib.split(corpus())[0]
few = train[train.paper.isin(train.paper.unique()[:60])]
brief = corrlib.Predictor(epochs=1, table_steps=0).fit(few)
brief_r = brief.predict([names]).r.item()
assert brief_r < 0
print(f"r = {brief_r:.2f}")

# %% [markdown]
# ## Sex and ethnicity
#
# A language model's guess about a group may be a stereotype. So we checked each correlation of the
# landmarks `female` and `minority` against reported findings, from the training papers and from the
# data that we used to choose the design. A value stays only if findings from two sources, or from a
# thousand people, clearly have its sign, and it may be at most twice their size. All others are
# zero. These are the ones that are left.

# %%
phi = pd.DataFrame(landmarks.correlations, landmarks.names, landmarks.names)
kept = phi.loc[["female", "minority"]].stack().loc[lambda r: (r != 0) & (r != 1)]
reported = atlas.group_differences().reindex(kept.index)
assert np.allclose(atlas.supported(reported, kept), kept)
pd.DataFrame({"atlas": kept, "reported": reported.r, "sources": reported.sources.astype(int)})

# %% [markdown]
# A description may put weight on these two landmarks only if the variable is itself largely about
# sex or ethnicity, as pregnancy is. A prediction near zero therefore often means that we had no
# evidence, and not that there is no difference. corrlib prints this caution with every such answer.

# %%
print(model.caution(["gender (1 = female)", "salary"]).replace(". ", ".\n"))

# %% [markdown]
# ## What to take home
#
# - Two descriptions imply a correlation, by the path tracing that you know from factor analysis.
# - The descriptions are a language model's judgement. You can read them and overrule them.
# - Published findings correct the size, pull well-studied pairs to their pooled value, and set the
#   intervals.
# - Trust a listed or familiar name far more than an unfamiliar one.
#
# ## Exercises
#
# **1.** Which single path adds most to the implied correlation of burnout with commitment?
#
# <details><summary>Solution</summary>
#
# ```python
# paths = (phi.loc[a.index, b.index] * np.outer(a, b)).stack()
# print(paths.abs().idxmax(), model.why(*names))
# ```
#
# It runs from exhaustion to commitment. That is the path that `why` puts into words.
#
# </details>
