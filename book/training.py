# %% [markdown]
# # Training the paper's network
#
# How does a network learn to turn two names into a correlation? It guesses, measures its error
# against the published value, and adjusts itself a little, thousands of times over. In this chapter
# we build the original paper's network in a few lines of Keras, and train it. You need no graphics
# processor (GPU), though [you can use one](reference/hardware.md).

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
from corrlib.training import import_keras
from experiments import corpus, paper

keras = import_keras()  # as `import keras`, and it lets a seed repeat on a GPU
keras.utils.set_random_seed(0)

# %% [markdown]
# ## Learning from errors
#
# A *neural network* is a regression with several layers. Each *unit* in a layer computes a weighted
# sum of the layer before and bends the result a little, so that the whole can follow curves and
# interactions. The *weights* are its regression coefficients.
#
# As in least squares, we want the weights that make the mean squared error smallest. That error is
# called the *loss*. No formula gives the best weights, so training starts from random ones. It
# takes a *batch* of findings, works out which way each weight should move to lower their loss, and
# moves it a small step. One pass through all the training findings is an *epoch*.

# %% tags=["hide-input"]
from itertools import pairwise


def diagram(boxes: dict, paths: list, size: tuple) -> None:
    """Draw boxes, given as name: (x, y, text, colour), with arrows along paths of their names."""
    fig, ax = plt.subplots(figsize=size)
    ax.set_axis_off()
    drawn = {}
    for name, (x, y, text, colour) in boxes.items():
        frame = {"boxstyle": "round,pad=0.45", "fc": (colour, 0.18), "ec": colour}
        drawn[name] = ax.text(x, y, text, ha="center", va="center", size=10, bbox=frame)
    fig.draw_without_rendering()
    for start, end in sorted({step for path in paths for step in pairwise(path)}):
        ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
        line = {"arrowstyle": "-|>", "color": "0.3"} | ends
        ax.annotate("", boxes[end][:2], boxes[start][:2], arrowprops=line)
    plt.show()


boxes = {
    "papers": (0.13, 0.85, "Published\ncorrelation tables", "C6"),
    "names": (0.47, 0.85, "“job satisfaction”\n“turnover intention”", "C6"),
    "text": (0.85, 0.85, "Ordinary text", "C5"),
    "vectors": (0.85, 0.52, "Word vectors", "C5"),
    "network": (0.47, 0.52, "Neural\nnetwork", "C1"),
    "reported": (0.13, 0.12, "Reported r", "C6"),
    "error": (0.47, 0.12, "Error, which\nadjusts the weights", "C3"),
    "predicted": (0.85, 0.12, "Predicted r", "C1"),
}
paths = [
    ["papers", "names", "network", "predicted", "error", "network"],
    ["papers", "reported", "error"],
    ["text", "vectors", "network"],
]
diagram(boxes, paths, (6.4, 3.2))

# %% [markdown]
# <!-- alt: Flow chart. Names and word vectors enter a network, which learns from its error in r.
# -->
#
# **Figure 1.** Training, after the original paper's Figure 1. The network sees two names and
# nothing else about the study.
#
# ## An LSTM by hand
#
# Names differ in length, and a regression needs a fixed number of predictors. So the network first
# sums each name up. That is the job of an *LSTM* (long short-term memory), a layer that reads one
# word at a time and keeps a running *memory* of what it has read.
#
# At each word, an LSTM unit proposes something to remember, the *candidate*. Three *gates*, each
# between 0 and 1, say how much of the candidate to *write*, how much of the old memory to *keep*,
# and how much of the memory to *show* as its output:
#
# $$\text{memory} = \text{write} \times \text{candidate} + \text{keep} \times \text{old memory}$$
#
# Each gate is a logistic regression on the word's vector and on the unit's last output. The
# candidate is a linear regression on the same, with negative values set to zero. Let us make one
# unit by hand. Our toy words have two numbers, one for liking and one for reversal, and we choose
# the four regressions' weights ourselves.

# %%
toy = {"job": [0, 0], "satisfaction": [1, 0], "score": [0, 0], "reversed": [0, 1]}
weights = pd.DataFrame(
    {
        "write": [0, 0, -1, 3],
        "keep": [0, -6, 0, 3],
        "candidate": [1, 0, 0, 0],
        "show": [0, 0, 0, 3],
    },
    index=["liking", "reversal", "last output", "intercept"],
)
weights

# %% [markdown]
# The intercepts hold all three gates nearly open. A word of liking makes a candidate, and a word of
# reversal shuts the keep gate. Now the unit reads "job satisfaction score, reversed".

# %%
from scipy.special import expit as logistic

memory, output, steps = 0.0, 0.0, {}
for word, vector in toy.items():
    sums = np.array([*vector, output, 1]) @ weights
    write, keep, show = logistic(sums[["write", "keep", "show"]])
    candidate = max(sums["candidate"], 0)
    memory = write * candidate + keep * memory
    output = show * memory
    steps[word] = [write, candidate, keep, memory, output]

pd.DataFrame(steps, index=["write", "candidate", "keep", "memory", "output"]).T.round(2)

# %% [markdown]
# "Job" leaves no trace. "Satisfaction" is written into the memory, which rises to 0.95 and survives
# "score" almost whole. Then "reversed" shuts the keep gate, and the memory falls to 0.04. The last
# output is the unit's summary of the name: this one signals liking, unless the name ends by
# reversing it.
#
# Keras's LSTM layer does the same sums. Given our weights, it gives our last output.

# %%
unit = keras.layers.LSTM(1, activation="relu")
unit.build((1, None, 2))
unit.set_weights([weights.values[:2], weights.values[2:3], weights.values[3]])

in_keras = float(unit(np.array([list(toy.values())], "float32"))[0, 0])
print(f"By hand: {output:.4f}. Keras: {in_keras:.4f}")

# %% [markdown]
# A real layer has hundreds of such units, which all hear each other's outputs. Nobody chooses their
# weights: training finds them.
#
# ## The network in Keras
#
# The original paper's network has two LSTM layers of 300 units, one feeding the other. A *dense*
# layer, in which every unit sees every input, then compares the summaries of the two names. One
# last unit gives r.

# %% tags=["hide-input"]
boxes = {}
for side, x, name in [("a", 0.24, "job | satisfaction"), ("b", 0.76, "turnover | intention")]:
    boxes[f"{side}0"] = (x, 0.96, name, "C6")
    boxes[f"{side}1"] = (x, 0.81, "300 numbers for each word", "C5")
    boxes[f"{side}2"] = (x, 0.66, "First LSTM, 300 units", "C1")
    boxes[f"{side}3"] = (x, 0.51, "Second LSTM, 300 units", "C1")
boxes["join"] = (0.5, 0.34, "Both summaries, 600 numbers", "C6")
boxes["dense"] = (0.5, 0.19, "Dense layer, 350 units", "C1")
boxes["r"] = (0.5, 0.04, "One unit: the predicted r", "C1")
paths = [[*(f"{side}{k}" for k in range(4)), "join", "dense", "r"] for side in "ab"]
diagram(boxes, paths, (6.0, 4.4))

# %% [markdown]
# <!-- alt: Two names pass through word vectors and two LSTMs, then a dense layer and one output.
# -->
#
# **Figure 2.** The layers, after the original paper's Figure S1. Only the orange ones are trained.
# The left and right columns use the same weights.
#
# We take a few findings from the original paper's split, by row, and turn their names into [word
# indices](words.ipynb). Keras wants the names in a batch to be equally long, so the short ones are
# padded with 0, and every index moves up by one to make room.

# %%
from corrlib.text.words import Vocabulary

train, validation, test = corrlib.split(corpus(), by="row")
few, vocabulary = train.sample(128, random_state=0), Vocabulary()

indices = [np.add(name, 1) for name in vocabulary.indices([*few.x1, *few.x2])]
x1, x2 = np.split(keras.utils.pad_sequences(indices, padding="post"), 2)
table = np.vstack([np.zeros(300), vocabulary.table])
print(few.x1.iloc[1], x1[1])

# %% [markdown]
# The first half of the network reads one name. Its `Embedding` looks up each word's vector in
# `table`, and tells the later layers to skip the padding. `Dropout` switches off a random 15% of
# the units at each step of training, so that none is relied on too much.

# %%
layers, options = keras.layers, {"activation": "relu"}
options |= {"kernel_initializer": "he_normal", "recurrent_initializer": "he_normal"}

reader = keras.Sequential()
reader.add(layers.Embedding(*table.shape, weights=[table], mask_zero=True, trainable=False))
reader.add(layers.LSTM(300, return_sequences=True, **options))
reader.add(layers.Dropout(0.15))
reader.add(layers.LSTM(300, **options))
reader.add(layers.Dropout(0.15))

# %% [markdown]
# The second half compares two summaries. Its last activation, tanh, keeps r between −1 and 1.

# %%
names = [keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")]
summaries = layers.Concatenate()([reader(name) for name in names])
hidden = layers.Dropout(0.15)(layers.Dense(350, activation="relu")(summaries))
plain = keras.Model(names, layers.Dense(1, activation="tanh")(hidden))

count = sum(np.prod(each.shape) for each in plain.trainable_weights)
print(f"{count:,} weights to learn from {len(train):,} findings")

# %% [markdown]
# That is the whole network. To train it, we name the loss and the rule for taking steps, Adam, and
# give it the same batch ten times.

# %% tags=["nbval-ignore-output"]
plain.compile(keras.optimizers.Adam(0.001), loss="mean_squared_error", jit_compile=False)
losses = [float(plain.train_on_batch([x1, x2], few.r.to_numpy())) for step in range(10)]

assert min(losses[-3:]) < losses[0]
print(np.round(losses, 3))

# %% [markdown]
# The loss falls, if unevenly, so the network is learning these 128 findings. With far more weights
# than findings, it could memorise the whole corpus, noise and all. The safeguard is *early
# stopping*: watch the loss on the validation findings, end the training after eight epochs without
# improvement, and go back to the best weights.
#
# ## The library agrees
#
# `corrlib.PaperNetwork` is this network with early stopping, [arranged to skip repeated
# work](reference/hardware.md). To check that it is the same, we train it briefly, copy its weights
# into our plain network, and ask both.

# %% tags=["nbval-ignore-output"]
brief = corrlib.PaperNetwork(seed=0, max_epochs=3).fit(train.head(3000))
for ours, theirs in zip(plain.trainable_weights, brief.trained.weights, strict=True):
    ours.assign(theirs)

both = brief.predict(few).rename(columns={"r": "corrlib"})
both["plain Keras"] = plain.predict_on_batch([x1, x2])[:, 0]
assert np.allclose(both["corrlib"], both["plain Keras"], atol=0.001)
both.head(3).round(4)

# %% [markdown]
# The predictions match. The original paper leaves a few choices open, and [the
# reference](reference/hardware.md) lists how we read them.
#
# ## The full run
#
# The real run is the same call with all the data, `corrlib.PaperNetwork(seed=0).fit(train,
# validation)`. That takes several minutes, so the book stores its outcome, and `paper.network`
# reads it back.

# %%
history = paper.network("row")["history"]
best = history.val_loss.idxmin()

print(f"Validation loss of always answering the mean: {validation.r.var():.3f}")
print(f"Of the network: {history.val_loss[best]:.3f}, at epoch {best} of {len(history)}")
print(f"Its loss on the training findings then: {history.loss[best]:.3f}")

# %% tags=["hide-input"]
fig, ax = plt.subplots()
ax.axhline(validation.r.var(), color="C6", ls="--", label="Always answering the mean")
ax.plot(history.val_loss, color="C1", label="Validation findings")
ax.plot(history.loss, color="C5", label="Training findings")
ax.plot(best, history.val_loss[best], "o", color="black", label="Weights kept")
ax.set(xlabel="Epoch", ylabel="Loss (mean squared error)", ylim=(0, None))
ax.legend(loc="center right", bbox_to_anchor=(1, 0.66))
plt.show()

# %% [markdown]
# <!-- alt: Two falling curves. Validation loss flattens, while training loss goes on falling. -->
#
# **Figure 3.** The loss during the full run, on the split by row.
#
# Always answering with the mean r would give a validation loss of 0.075. The network gets down to
# 0.026, and its training loss is far lower still. The gap between the two curves is what the
# network has memorised: detail of the training findings that does not carry over to others.
#
# ## What to take home
#
# - An LSTM turns a name of any length into a fixed summary, and a dense layer compares two
#   summaries.
# - Training is least squares by small steps. Dropout and early stopping limit how much is
#   memorised.
# - The original paper's network trains in minutes on an ordinary computer, and predicts validation
#   findings far better than their mean does.
#
# The [next chapter](evaluation.ipynb) turns to the test findings, and to what that success means.
#
# ## Exercises
#
# **1.** What is the toy unit's summary of "reversed job satisfaction"? Why?
#
# <details><summary>Solution</summary>
#
# ```python
# unit(np.array([[toy["reversed"], toy["job"], toy["satisfaction"]]], "float32"))
# ```
#
# It is high, as for plain "job satisfaction". The keep gate shut while there was nothing to forget.
# To carry "reversed" forward would take a second unit that remembers it.
#
# </details>
#
# **2.** Ask `brief` about job satisfaction and turnover intention, in both orders. Why do the
# answers differ, when a correlation has no order?
#
# <details><summary>Solution</summary>
#
# ```python
# pair = ("job satisfaction", "turnover intention")
# brief.predict([pair, pair[::-1]])
# ```
#
# The dense layer has separate weights for the first name and the second. Nothing makes them agree,
# and the corpus shows most pairs in only one order.
#
# </details>
