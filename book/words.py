# %% [markdown]
# # Words and vectors
#
# How does a name become something that a network can compute with? It is cut into words, and each
# word is replaced by 300 numbers that stand for its meaning. We follow supplement S1 of
# {cite:t}`bagrow2018`, with one change: our numbers come from a sentence encoder, and theirs from
# ConceptNet Numberbatch.
#
# There are three steps: name to words, words to indices, indices to vectors.
#
# ## From a name to words
#
# The paper removes non-alphanumeric characters, removes case, and cuts at white space. Each piece
# is a {term}`token`. "Removes" can be read in two ways: a hyphen may leave a space behind, or
# nothing.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd

import corrlib
import style
from corrlib.text import encoder
from corrlib.text.vectors import word_vectors
from corrlib.text.words import Vocabulary, tokenize
from experiments import corpus, paper

# %%
readings = ["split", "delete"]
examples = ["Job satisfaction", "Turnover intention (T2)", "Self-efficacy", "HR+", "HR-"]
cut = {how: [" | ".join(tokenize(name, how)) for name in examples] for how in readings}
style.table(pd.DataFrame(cut, index=examples))

# %% [markdown]
# Deleting makes "selfefficacy", which is no English word. Either reading makes one name of `HR+`
# and `HR-`, so the paper's network cannot tell them apart.
#
# How often does the choice matter? We count the words of the {term}`corpus` under each reading,
# and how many of them are missing from a list of common words: the encoder's own.

# %%
findings = corpus()
names = pd.concat([findings.x1, findings.x2]).drop_duplicates()


def count_words(how: str) -> dict:
    words = names.map(lambda name: tokenize(name, how)).explode().dropna().value_counts()
    # A listed word is one piece to the encoder, between its start and end marks.
    unlisted = [len(pieces) > 3 for pieces in encoder.tokenize(list(words.index))]
    return {"Distinct words": len(words), "Unlisted": words[unlisted].sum() / words.sum()}


counts = pd.DataFrame(map(count_words, readings), index=readings)
style.table(counts, Unlisted=".1%")

# %% tags=["remove-cell"]
lengths = names.map(tokenize).str.len()
style.quote(
    changed=f"{names.map(lambda name: tokenize(name) != tokenize(name, 'delete')).mean():.0%}",
    unlisted_split=f"{counts.Unlisted['split']:.1%}",
    unlisted_delete=f"{counts.Unlisted['delete']:.1%}",
    longest=int(lengths.max()),
)
style.quote(1, mean_length=lengths.mean())

# %% [markdown]
# The readings differ on {glue:text}`changed` of the names. Splitting leaves
# {glue:text}`unlisted_split` of the words in them off the list, and deleting
# {glue:text}`unlisted_delete`. Numberbatch's list is far longer, so its shares would differ. When
# split, a name has {glue:text}`mean_length` words on average and {glue:text}`longest` at most.
#
# We also trained the [next chapter's](training.ipynb) network under each reading. Its score is
# {term}`R`, the correlation between predicted and reported r. The runs by paper use the whole
# corpus. To save time, those by row use a quarter of its papers.

# %%
reported = findings.set_index("row").r
options = {"split": {}, "delete": {"punctuation": "delete"}}
scores = pd.DataFrame()
for how in readings:
    for by, share in paper.PUNCTUATION_RUNS:
        run = paper.network(by, share, **options[how])
        for part in ["validation", "test"]:
            scores.loc[how, f"By {by}, {part}"] = run[part].r.corr(reported)
style.table(scores, 3)

# %% [markdown]
# Splitting is a little ahead in three columns of four. Each cell is one run, so differences this
# small may be chance. **This book splits**, which we chose before these runs because it keeps real
# words; `punctuation="delete"` gives the other reading.
#
# ## From words to indices
#
# Each word that has a vector gets an index, and index 0 is kept for all words that have none. To
# see it, we write a file of two-number vectors in the word2vec text format, which is also
# Numberbatch's.

# %%
with TemporaryDirectory() as folder:
    file = Path(folder, "toy.txt")
    file.write_text("3 2\njob 0.9 0.1\nsatisfaction 0.2 0.8\nturnover 0.7 -0.6\n")
    toy = Vocabulary(file)
    indices = toy.indices(["Job satisfaction", "Turnover intention"])
indices

# %% [markdown]
# The file lacks "intention", so that word is 0, and its vector is all zeros. The network still
# reads it, and so knows that a word was there. This is why 0 cannot also mean *padding*, the filler
# that makes names equally long, as it does by default in Keras: padding must be skipped. Our
# network uses no padding at all.
#
# A trained model keeps the vectors of the words it has met, and looks up any other word when you
# first use it. So it can read "burnout" even if no training name had that word.
#
# ## From indices to vectors
#
# A {term}`word vector` is learned from ordinary text, in such a way that words with like uses get
# like numbers. The paper takes its vectors from Numberbatch 17.06 {cite:p}`speer2017`. The machine
# that ran this book could not download those. By default we give each word on its own to a
# {term}`sentence encoder`, all-MiniLM-L6-v2, keep the first 300 of its 384 numbers, and scale them
# to a common length. The encoder spells rare words out of pieces, so every word gets a vector.
#
# The {term}`cosine` of two vectors is 1 when they point the same way, and 0 when they are
# unrelated.

# %%
words = ["satisfaction", "dissatisfaction", "happiness", "turnover", "quit", "salary", "pay"]
vectors = word_vectors(words)
cosines = pd.DataFrame(vectors @ vectors.T / (vectors[0] @ vectors[0]), words, words)
vectors.shape

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots(figsize=(5.4, 4.4))
fig.colorbar(ax.imshow(cosines, vmin=0, vmax=1), label="Cosine of the two vectors")
ax.set_xticks(range(len(words)), words, rotation=40, ha="right")
ax.set_yticks(range(len(words)), words)
style.figure(fig, "cosines")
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
# Words with like uses have like vectors. The vectors are derived from the sentence encoder.
# ```
#
# In {numref}`words-cosines`, "salary" is close to "pay" ({glue:text}`pay`) and far from
# "satisfaction" ({glue:text}`unrelated`). But "dissatisfaction" is close to "satisfaction" too
# ({glue:text}`opposite`). Vectors say what a word is about much more clearly than which way it
# points, and [signs](signs.ipynb) will be our largest source of error.
#
# ## Using Numberbatch
#
# The paper's vectors are one argument away. Nothing is downloaded until the network trains.

# %%
network = corrlib.PaperNetwork(vectors="numberbatch-17.06")

# %% [markdown]
# `"numberbatch-19.08"` and the path of any word2vec text file work too. The file is read one line
# at a time and only the needed words are kept, so its size does not affect memory. To run all of
# the paper's chapters on Numberbatch, see [Hardware](reference/hardware.md).
#
# ## What we found, and what it does not show
#
# Splitting at punctuation keeps more real words, and we use it. Any word can be given a vector,
# including one that the training names never used.
#
# No score in this book comes from Numberbatch. Its reader is tested on samples of the real file,
# and the download has not been run. The paper chose Numberbatch partly because it was built to
# carry less of the social bias that word vectors pick up from text. We have not measured the bias
# of ours, and such bias is common {cite:p}`caliskan2017`.
#
# ## Exercises
#
# **1.** Find two names of different variables, other than `HR+` and `HR-`, that have the same
# tokens.
#
# ````{admonition} Solution
# :class: dropdown
# Any two that differ only in symbols:
#
# ```python
# tokenize("Age > 40") == tokenize("Age < 40")
# ```
#
# The network must predict the same r for both, though their true correlations are opposite.
# ````
#
# **2.** With the toy file, "turnover intention" and "turnover rate" get the same indices. Would
# "turnover" alone get the same prediction as they do?
#
# ```{admonition} Solution
# :class: dropdown
# No. The first two are read in two steps, the second with a vector of zeros, and a step changes the
# network's state even then. Had 0 been treated as padding, all three would be alike.
# ```
