# %% [markdown]
# # Words and vectors
#
# How does a name become something that a model can compute with? It is cut into words, and each
# word is replaced by 300 numbers that stand for its meaning. Words of similar meaning get similar
# numbers, which lets a model carry what it learned about "pay" over to "salary".
#
# We follow the original paper's three steps: from a name to words, from words to indices, and from
# indices to vectors.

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
# ## From a name to words
#
# The first step puts the name in lower case, drops everything but letters and digits, and cuts it
# at the gaps. Each piece is called a *token*. Here a token is simply a word.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from corrlib.text.words import Vocabulary, tokenize
from experiments import corpus, paper

for name in ["Job satisfaction", "Turnover intention (T2)", "Self-efficacy", "HR+", "HR-"]:
    print(f"{name:25}", tokenize(name))

# %% [markdown]
# Something is lost already: `HR+` and `HR-` have become the same name. There is also little to go
# on.

# %%
findings = corpus()
lengths = pd.concat([findings.x1, findings.x2]).drop_duplicates().map(tokenize).str.len()
print(f"Words in a name: {lengths.mean():.1f} on average, {lengths.max()} at most")

# %% [markdown]
# The original paper does not say whether "self-efficacy" becomes two words or one. It makes little
# difference: trained both ways on an eighth of the papers, the next chapter's network gives
# predictions that correlate about equally with the reported r.

# %%
reported = findings.set_index("row").r
for label, option in {"Two words": {}, "One word": {"punctuation": "delete"}}.items():
    predicted = paper.network("row", paper.SMALL_SHARE, **option)["test"].r  # a stored result
    print(f"{label}: {predicted.corr(reported):.2f}")

# %% [markdown]
# ## From words to indices
#
# A *vocabulary* is a numbered list of words, each with its own list of numbers, called a *word
# vector*. A word's number in the list is its index. To see how that works, we write a toy
# vocabulary of three words, with two numbers each. The first line of the file gives those two
# counts.

# %%
from pathlib import Path
from tempfile import mkdtemp

toy = Path(mkdtemp(), "toy.txt")
toy.write_text("""3 2
job 0.9 0.1
satisfaction 0.2 0.8
turnover 0.7 -0.6
""")
Vocabulary(toy).indices(["Job satisfaction", "Turnover intention"])

# %% [markdown]
# "Job satisfaction" has become words 1 and 2. The vocabulary lacks "intention", so that word gets
# index 0, which is kept for all unknown words. Its vector is all zeros: a model can tell that a
# word was there, but not which.
#
# ## From indices to vectors
#
# Real word vectors are learned from a large amount of ordinary text, in such a way that words used
# in similar contexts get similar numbers. Think of each word as having scores on 300 unnamed
# factors of meaning.
#
# The original paper takes its vectors from a collection called ConceptNet Numberbatch ([Speer et
# al., 2017](bibliography.md)). **We use stand-in vectors**, and this is our main departure from its
# method. We give each word to a *sentence encoder*: a freely available model, all-MiniLM-L6-v2,
# that turns any English text into 384 numbers. We keep the first 300. The encoder builds rare words
# out of pieces, so no word is unknown to it.

# %%
from corrlib.text.vectors import word_vectors

words = ["satisfaction", "dissatisfaction", "happiness", "turnover", "quit", "salary", "pay"]
vectors = word_vectors(words).astype(float)
pd.DataFrame(vectors[:, :5], index=words, columns=range(1, 6)).round(2)

# %% [markdown]
# These are the first five of each word's 300 numbers. No single number means anything; what counts
# is how alike two rows are. The usual measure is their *cosine*, which behaves much like a
# correlation between the rows. It is 1 for identical vectors and near 0 for unrelated ones.

# %%
unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
cosines = pd.DataFrame(unit @ unit.T, index=words, columns=words)
cosines.loc[["salary", "satisfaction"], ["pay", "satisfaction", "dissatisfaction"]].round(2)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.8, 4.6))
fig.colorbar(ax.imshow(cosines, vmin=0, vmax=1), label="Cosine of the two vectors")
for (row, column), value in np.ndenumerate(cosines):
    colour = "black" if value > 0.6 else "white"
    ax.text(column, row, f"{value:.2f}", ha="center", va="center", size=9, color=colour)
ax.set_xticks(range(len(words)), words, rotation=40, ha="right")
ax.set_yticks(range(len(words)), words)
plt.show()

# %% [markdown]
# <!-- alt: Grid of cosines between seven words. Satisfaction is closest to dissatisfaction. -->
#
# **Figure 1.** Words that are used alike have similar vectors, even when they are opposites.
#
# "Salary" is close to "pay" (0.53) and far from "satisfaction" (0.20), as we would hope. But the
# closest pair of all is "satisfaction" and "dissatisfaction" (0.70). Opposites turn up in the same
# sentences, so a vector says what a word is about far more clearly than which way it points. For
# predicting correlations that is a serious flaw, and the book's own model is built to avoid it.
#
# The original paper chose Numberbatch partly because it carries less of the social bias that word
# vectors pick up from text ([Caliskan et al., 2017](bibliography.md)). We have not measured the
# bias of our vectors. No score in this book comes from Numberbatch, though [corrlib can use
# it](reference/hardware.md).
#
# ## What to take home
#
# - Any name can be turned into a short sequence of vectors, even one whose words the corpus never
#   uses.
# - Word vectors capture topic well and direction poorly.
# - Ours stand in for the original paper's, so expect similar scores and not the same ones.
#
# The [next chapter](training.ipynb) builds the network that reads these vectors and answers with a
# correlation.
#
# ## Exercises
#
# **1.** Find two names of different variables, other than `HR+` and `HR-`, that have the same
# tokens.
#
# <details><summary>Solution</summary>
#
# Any two that differ only in symbols will do:
#
# ```python
# tokenize("Age > 40") == tokenize("Age < 40")
# ```
#
# A model that sees only the tokens must predict the same r for both, though their true correlations
# are opposite.
#
# </details>
#
# **2.** With the toy vocabulary, can a model tell "turnover intention" from "turnover rate"? Can it
# tell either from "turnover"?
#
# <details><summary>Solution</summary>
#
# ```python
# Vocabulary(toy).indices(["turnover intention", "turnover rate", "turnover"])
# ```
#
# The first two both end in the unknown word, so it cannot tell them apart. "Turnover" alone is one
# word shorter, and may get a different prediction.
#
# </details>
