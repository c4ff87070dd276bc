# %% [markdown]
# # Predict a correlation
#
# What will a new study of two variables report? Give corrlib their names, and it answers with a
# best guess and the range that nine studies in ten should fall in. This chapter shows how to ask,
# how to check that you were understood, and how to correct the model where you know better.

# %% tags=["setup", "hide-input"]
import subprocess
import sys
from importlib.util import find_spec

REPOSITORY = ""
if not find_spec("corrlib"):  # a new kernel, such as Colab's
    address = REPOSITORY or input("The address of corrlib's repository: ")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", f"git+{address}"], check=True)

# %% [markdown]
# ## Ask about one pair
#
# A trained model comes with corrlib, so there is nothing to download or train. Put your own two
# names in this cell, and the sample size that you plan.

# %%
from pathlib import Path

import pandas as pd

import corrlib

model = corrlib.load_model()
answer = model.predict([("job satisfaction", "turnover intention")], n=200)
answer[["r", "low", "high", "familiar", "papers", "pooled"]].round(2)

# %% [markdown]
# `r` is the best guess, uncorrected, as a paper would print it. `low` and `high` are a *prediction
# interval*. It is about the next single study, so it is far wider than a confidence interval for
# the mean of many. A larger sample narrows it only a little, because studies also differ in their
# people and their questionnaires.
#
# This pair is well studied. `papers` counts the published papers behind the answer, and `pooled` is
# their pooled r. For most pairs there are none, and the answer comes from the names alone. The
# model can say why it expects what it does.

# %%
print(model.why("job satisfaction", "turnover intention"))

# %% [markdown]
# ## Ask about a list of pairs
#
# Save your pairs in a CSV or Excel file with the columns `x1` and `x2`. We write a small one here.

# %%
Path("pairs.csv").write_text("""\
x1,x2
burnout,work engagement
PSQI,depression
"turnover (1 = stayed)",job satisfaction
self-rated performance,supervisor-rated performance
meeting dread,job satisfaction
""")
pairs = pd.read_csv("pairs.csv")
model.predict(pairs)[["x1", "x2", "r", "low", "high", "familiar"]].round(2)

# %% [markdown]
# Write each name as a table would print it. The model knows many instruments, and that a high PSQI
# means poor sleep. It follows a coding in brackets, and it takes account of who gave a rating. For
# a variable such as gender, always give the coding, as in "gender (1 = female)", or the model has
# to guess it.
#
# Look at the last column. Where `familiar` is false, the model is unsure what a name means, and its
# answer is little more than a guess.
#
# ## Check that you were understood
#
# The model describes every variable as a blend of well-known ones, its *landmarks*. `describe`
# shows that blend.

# %%
understood = model.describe(["burnout", "turnover (1 = stayed)", "meeting dread"])
for row in understood.itertuples():
    print(f"{row.name} (from the {row.source}, reversed: {row.reversed})\n   {row.in_words}")

# %% [markdown]
# The numbers are standardised regression weights, times 100. The first two names are in the model's
# *atlas*, a list of descriptions that a language model wrote. The second was read as turnover in
# reverse. "Meeting dread" is not listed, so its description was estimated from its wording.
#
# ## Correct a description
#
# Suppose that your scale of meeting dread is mostly about anxiety and exhaustion. Say so, in the
# landmarks' short names, and you get a copy of the model that uses your description.

# %%
mine = model.with_descriptions({"meeting dread": "anxiety 35 exhaustion 30 sociable -20"})
asked = [("meeting dread", "job satisfaction"), ("meeting dread", "extraversion")]
mine.predict(asked)[["x1", "x2", "r", "low", "high", "familiar"]].round(2)

# %% [markdown]
# The answers now rest on your judgement, so report the description along with them.
# `model.atlas.landmarks.meanings` lists all the landmarks.
#
# For many names, let a colleague or a chatbot write the descriptions. The first command below
# prints a request with the landmarks and the format. Save the answer as a file, and give it to any
# command, or to `with_descriptions`.
#
# ```bash
# corrlib describe --prompt "meeting dread" "inbox guilt"
# corrlib predict "meeting dread" "inbox guilt" --descriptions answer.txt
# ```
#
# ## What to take home
#
# - Report the interval with the r. A prediction is not a finding, and replaces no study.
# - Use `describe` on any name that matters, and always on an unfamiliar one.
# - Put the coding, the rater and the occasion in the name, in English.
# - [The atlas](atlas.ipynb) explains the method, and [How good are the
#   predictions?](accuracy.ipynb) tests it.
#
# ## Exercises
#
# **1.** How wide is the interval that holds half of the new studies of our pair?
#
# <details><summary>Solution</summary>
#
# ```python
# model.predict([("job satisfaction", "turnover intention")], n=200, level=0.5)
# ```
#
# It is well under half as wide. Most errors are modest, and a few large ones make the usual
# interval wide.
#
# </details>
