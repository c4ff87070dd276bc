# %% [markdown]
# # Words and vectors
#
# How does a name become something that a model can compute with? It is cut into words, and each
# word is replaced by 300 numbers that stand for its meaning. Words of similar meaning get similar
# numbers, which is what lets a model carry what it learned about "pay" over to "salary".
#
# We follow the original paper's three steps: from a name to words, from words to indices, and from
# indices to vectors.

# %% tags=["hide-input"]
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import style
from corrlib.text.vectors import word_vectors
from corrlib.text.words import Vocabulary, tokenize
from experiments import corpus, paper

findings = corpus()

# %% [markdown]
# ## From a name to words
#
# The first step puts the name in lower case, drops everything but letters and digits, and cuts it
# at the gaps. Each piece is called a {term}`token`. Here a token is simply a word.

# %%
examples = ["Job satisfaction", "Turnover intention (T2)", "Self-efficacy", "HR+", "HR-"]
tokens = [" | ".join(tokenize(name)) for name in examples]
style.table(pd.DataFrame({"Name": examples, "Words": tokens}))

# %% tags=["remove-cell"]
names = pd.concat([findings.x1, findings.x2]).drop_duplicates()
lengths = names.map(tokenize).str.len()
changed = names.map(lambda name: tokenize(name) != tokenize(name, "delete"))
style.quote(1, mean_length=lengths.mean(), longest=int(lengths.max()))
style.quote(changed=f"{changed.mean():.0%}")

# %% [markdown]
# Something is lost already: `HR+` and `HR-` have become the same name. There is also little to go
# on, since a name in the {term}`corpus` has {glue:text}`mean_length` words on average, and
# {glue:text}`longest` at most.
#
# ## From words to indices
#
# A *vocabulary* is a numbered list of words, each with its own list of numbers, called a
# {term}`word vector`. A word's number in the list is its index. To see how that works, we write a
# toy vocabulary of three words, with two numbers each. The first line of the file gives those two
# counts.

# %%
toy_file = """3 2
job 0.9 0.1
satisfaction 0.2 0.8
turnover 0.7 -0.6
"""
with TemporaryDirectory() as folder:
    file = Path(folder, "toy.txt")
    file.write_text(toy_file)
    print(Vocabulary(file).indices(["Job satisfaction", "Turnover intention"]))

# %% [markdown]
# "Job satisfaction" has become words 1 and 2. The vocabulary lacks "intention", so that word gets
# index 0, which is kept for all unknown words. Its vector is all zeros: a model can tell that a
# word was there, but not which.
#
# ## From indices to vectors
#
# Real word vectors are not written by hand. They are learned from a large amount of ordinary text,
# in such a way that words used in similar contexts get similar numbers. Think of each word as
# having scores on 300 unnamed factors of meaning.
#
# The original paper takes its vectors from a collection called ConceptNet Numberbatch
# {cite:p}`speer2017`. We did not have that collection, and this is our main departure from its
# method. We give each word to a {term}`sentence encoder` instead: a freely available model,
# all-MiniLM-L6-v2, that turns any English text into 384 numbers. We keep the first 300. The encoder
# builds rare words out of pieces, so no word is unknown to it.

# %%
words = ["satisfaction", "dissatisfaction", "happiness", "turnover", "quit", "salary", "pay"]
vectors = word_vectors(words)
style.table(pd.DataFrame(vectors[:, :5], index=words, columns=range(1, 6)))

# %% [markdown]
# These are the first five of each word's 300 numbers. No single number means anything; what counts
# is how alike two rows are. The usual measure is their {term}`cosine`, which behaves much like a
# correlation between the rows. It is 1 for identical vectors and near 0 for unrelated ones.

# %%
unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
cosines = pd.DataFrame(unit @ unit.T, index=words, columns=words)

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots(figsize=(5.8, 4.6))
fig.colorbar(ax.imshow(cosines, vmin=0, vmax=1), label="Cosine of the two vectors")
for (row, column), value in np.ndenumerate(cosines):
    colour = "black" if value > 0.6 else "white"
    ax.text(column, row, style.text(value), ha="center", va="center", size=9, color=colour)
ax.set_xticks(range(len(words)), words, rotation=40, ha="right")
ax.set_yticks(range(len(words)), words)
style.figure(fig, "cosines")

# %% tags=["remove-cell"]
style.quote(
    pay=float(cosines.salary.pay),
    opposite=float(cosines.satisfaction.dissatisfaction),
    unrelated=float(cosines.satisfaction.salary),
)

# %% [markdown]
# ```{glue:figure} cosines
# :name: words-cosines
# :alt: Grid of cosines between seven words. Satisfaction is closest to dissatisfaction.
#
# Words that are used alike have similar vectors, even when they are opposites.
# ```
#
# In {numref}`words-cosines`, "salary" is close to "pay" ({glue:text}`pay`) and far from
# "satisfaction" ({glue:text}`unrelated`), as we would hope. But the closest pair of all is
# "satisfaction" and "dissatisfaction" ({glue:text}`opposite`). Opposites turn up in the same
# sentences, so a vector says what a word is about far more clearly than which way it points. For
# predicting correlations that is a serious flaw, and [](signs.ipynb) returns to it.
#
# ## Does punctuation matter?
#
# The original paper says that punctuation is "removed", which can be read in two ways. We replaced
# it with a space. Deleting it outright turns "self-efficacy" into "selfefficacy", which is no
# English word. The choice changes {glue:text}`changed` of the names, so we trained the [next
# chapter's](training.ipynb) model both ways.
#
# The table gives {term}`R`, the correlation between the model's predictions and the reported r of
# findings hidden from it. The runs by row use a quarter of the papers, to save time.

# %% tags=["hide-input"]
reported = findings.set_index("row").r
options = {"Replaced by a space": {}, "Deleted": {"punctuation": "delete"}}
scores = pd.DataFrame()
for reading, option in options.items():
    for by, share in paper.PUNCTUATION_RUNS:
        run = paper.network(by, share, **option)
        for part in ["validation", "test"]:
            scores.loc[f"By {by}, {part}", reading] = run[part].r.corr(reported)
style.table(scores, 3)

# %% tags=["remove-cell"]
style.quote(3, most=(scores.iloc[:, 0] - scores.iloc[:, 1]).abs().max())

# %% [markdown]
# The two readings differ by {glue:text}`most` at most. Each number comes from one run, so that may
# well be chance. We had chosen spaces beforehand because they keep real words, and we stay with
# them.
#
# ## What we found, and what it does not show
#
# Any name can be turned into a short sequence of vectors, even one whose words the corpus never
# uses. The vectors capture topic well and direction poorly.
#
# No score in this book comes from Numberbatch, though [corrlib can use
# it](reference/hardware.md#use-the-original-word-vectors). The original paper chose it partly
# because it was built to carry less of the social bias that word vectors pick up from text
# {cite:p}`caliskan2017`. We have not measured the bias of our vectors.
#
# The [next chapter](training.ipynb) builds the network that reads these vectors and answers with a
# correlation.
#
# ## Exercises
#
# **1.** Find two names of different variables, other than `HR+` and `HR-`, that have the same
# tokens.
#
# ````{admonition} Solution
# :class: dropdown
#
# Any two that differ only in symbols will do:
#
# ```python
# tokenize("Age > 40") == tokenize("Age < 40")
# ```
#
# A model that sees only the tokens must predict the same r for both, though their true correlations
# are opposite.
# ````
#
# **2.** With the toy vocabulary, can a model tell "turnover intention" from "turnover rate"? Can it
# tell either from "turnover"?
#
# ```{admonition} Solution
# :class: dropdown
#
# The first two both become `[3, 0]`, so it cannot tell them apart. "Turnover" alone is `[3]`, one
# word shorter, and may get a different prediction.
# ```
