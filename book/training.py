# %% [markdown]
# # Training the paper's network
#
# How does a network learn to turn two names into a correlation? It guesses, measures its error
# against the published value, and adjusts itself a little, thousands of times over.
# {cite:t}`bagrow2018` did this on a graphics processor (GPU). You do not need one: on two ordinary
# processor cores, one pass through the training findings takes {glue:text}`epoch_seconds` seconds.

# %% tags=["hide-input"]
import json
from itertools import pairwise

import matplotlib.pyplot as plt
import pandas as pd

import corrlib
import style
from experiments import corpus, paper
from experiments.cache import RESULTS

# %% [markdown]
# ## Learning from errors
#
# A {term}`neural network` is a regression with several layers. Each *unit* in a layer computes a
# weighted sum of the layer before and bends the result a little, so that the whole can follow
# curves and interactions. The *weights* are its regression coefficients.
#
# As in least squares, we want the weights that make the mean squared error smallest. That error is
# called the {term}`loss`. No formula gives the best weights, so training starts from random ones.
# It takes a {term}`batch` of findings, works out which way each weight should move to lower their
# loss, and moves it a small step ({numref}`training-process`). One pass through all the training
# findings is an {term}`epoch`.


# %% tags=["remove-cell", "remove-output"]
def diagram(boxes: dict, arrows: list, size: tuple) -> plt.Figure:
    """Draw boxes, given as name: (x, y, text, colour), with arrows along paths of their names."""
    fig, ax = plt.subplots(figsize=size)
    ax.set_axis_off()
    drawn = {}
    for name, (x, y, text, colour) in boxes.items():
        frame = {"boxstyle": "round,pad=0.45", "fc": (colour, 0.18), "ec": colour}
        drawn[name] = ax.text(x, y, text, ha="center", va="center", size=10, bbox=frame)
    fig.draw_without_rendering()
    for start, end in {step for path in arrows for step in pairwise(path)}:
        ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
        line = {"arrowstyle": "-|>", "color": "0.3"} | ends
        ax.annotate("", boxes[end][:2], boxes[start][:2], arrowprops=line)
    return fig


boxes = {
    "papers": (0.13, 0.85, "Published\ncorrelation tables", style.GREY),
    "names": (0.47, 0.85, "“job satisfaction”\n“turnover intention”", style.GREY),
    "text": (0.85, 0.85, "Ordinary text", style.SKY),
    "vectors": (0.85, 0.52, "Word vectors", style.SKY),
    "network": (0.47, 0.52, "Neural\nnetwork", style.NETWORK),
    "reported": (0.13, 0.12, "Reported r", style.GREY),
    "error": (0.47, 0.12, "Error, which\nadjusts the weights", style.RED),
    "predicted": (0.85, 0.12, "Predicted r", style.NETWORK),
}
paths = [
    ["papers", "names", "network", "predicted", "error", "network"],
    ["papers", "reported", "error"],
    ["text", "vectors", "network"],
]
style.figure(diagram(boxes, paths, (6.4, 3.2)), "process")

# %% [markdown]
# ```{glue:figure} process
# :name: training-process
# :alt: Flow chart. Names and word vectors enter a network, which learns from its error in r.
#
# Training, after the original paper's Figure 1. The network sees two names and nothing else about
# the study.
# ```
#
# ## The layers
#
# Names differ in length, so the network first has to sum each one up in a fixed number of values.
# That is the job of an {term}`LSTM`, a layer that reads {term}`word vectors <word vector>` one at a
# time and keeps a running summary of what it has read. The paper's network has two of them, one
# feeding the other. A *dense* layer, in which every unit sees every input, then compares the
# summaries of the two names. One last unit gives r ({numref}`training-layers`).

# %% tags=["remove-cell", "remove-output"]
boxes = {}
for side, x, name in [("a", 0.24, "job | satisfaction"), ("b", 0.76, "turnover | intention")]:
    boxes[f"{side}0"] = (x, 0.96, name, style.GREY)
    boxes[f"{side}1"] = (x, 0.81, "300 numbers for each word", style.SKY)
    boxes[f"{side}2"] = (x, 0.66, "First LSTM, 300 units", style.NETWORK)
    boxes[f"{side}3"] = (x, 0.51, "Second LSTM, 300 units", style.NETWORK)
boxes["join"] = (0.5, 0.34, "Both summaries, 600 numbers", style.GREY)
boxes["dense"] = (0.5, 0.19, "Dense layer, 350 units", style.NETWORK)
boxes["r"] = (0.5, 0.04, "One unit: the predicted r", style.NETWORK)
paths = [[*(f"{side}{k}" for k in range(4)), "join", "dense", "r"] for side in "ab"]
style.figure(diagram(boxes, paths, (6.0, 4.4)), "layers")

# %% [markdown]
# ```{glue:figure} layers
# :name: training-layers
# :alt: Two names pass through word vectors and two LSTMs, then a dense layer and one output.
#
# The layers, after the original paper's Figure S1. Only the orange ones are trained. The left and
# right columns use the same weights.
# ```
#
# The network has far more weights than we have findings, so it could memorise them, noise and all.
# Two safeguards hold it back. {term}`Dropout <dropout>` switches off a random 15% of the units at
# each step, so that none is relied on too much. *Early stopping* watches the loss on the validation
# findings, ends the training after eight epochs without improvement, and goes back to the best
# weights.
#
# ````{admonition} The exact settings, for reproducers
# :class: dropdown note
#
# {py:class}`corrlib.PaperNetwork` follows the original paper's supplement: ReLU units, a tanh
# output that keeps r between −1 and 1, the Adam optimiser at a rate of 0.001, batches of 1,024, and
# at most 200 epochs. Its text leaves some choices open.
#
# | Left open | Our reading |
# |---|---|
# | Do the two names share their LSTMs? | Yes, so a name means the same in either place. |
# | Where does dropout act? | On the outputs of both LSTMs and the dense layer. |
# | Which weights start He-normal? | Both the input and the recurrent weights of the LSTMs. |
# | What are the LSTM's gates? | Sigmoids, today's Keras default. ReLU replaces only tanh. |
# | Is padding read? | No. An unknown word is read, as a vector of zeros. |
# | Is each pair also shown swapped? | No, so the order of the names affects the prediction. |
# ````
#
# ## A short run
#
# corrlib builds its networks with the Keras library, and the code is the same with or without a
# GPU. First we check which device Keras has found.

# %% tags=["nbval-ignore-output"]
import keras

devices = keras.distribution.list_devices()
assert devices
print(f"Keras on {keras.backend.backend()}, using {', '.join(devices)}")

# %% [markdown]
# A `cpu` is the ordinary processor. Now we take the original paper's {term}`split`, by row, and
# train the full-size network for five epochs on a few thousand findings.

# %% tags=["nbval-ignore-output"]
findings = corpus()
train, validation, test = corrlib.split(findings, by="row")

brief = corrlib.PaperNetwork(seed=0, max_epochs=5).fit(train.head(4000))
assert brief.history.loss.iloc[-1] < brief.history.loss.iloc[0]
style.table(brief.history[["loss", "val_loss"]].reset_index(), 3)

# %% [markdown]
# The `loss` on the training findings falls, so the network is learning. `val_loss` is the loss on
# validation findings. We gave none, so `fit` set a tenth of the training findings aside for that
# purpose.
#
# ## The full run
#
# The real run is the same call with all the data:
#
# ```python
# network = corrlib.PaperNetwork(seed=0).fit(train, validation)
# ```
#
# That takes minutes, so the book stores the outcome of each long run, and `paper.network` reads
# this one back. You can also [make the runs afresh](reference/hardware.md).

# %%
history = paper.network("row")["history"]
best_epoch = history.val_loss.idxmin()

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots()
ax.plot(history.loss, color=style.SKY, label="Training findings")
ax.plot(history.val_loss, color=style.NETWORK, label="Validation findings")
ax.axhline(validation.r.var(), color=style.BASELINE, ls="--", label="Always answering the mean")
ax.plot(best_epoch, history.val_loss[best_epoch], "o", color="black", label="Weights kept")
ax.set(xlabel="Epoch", ylabel="Loss (mean squared error)", ylim=(0, None))
ax.legend(loc="center right", bbox_to_anchor=(1, 0.66))
style.figure(fig, "history")

# %% tags=["remove-cell"]
style.quote(best=int(best_epoch), epochs=len(history))
style.quote(3, best_loss=history.val_loss.min(), constant_loss=validation.r.var())

# %% [markdown]
# ```{glue:figure} history
# :name: training-history
# :alt: Two falling curves. Validation loss flattens, while training loss goes on falling.
#
# The loss during the full run, on the split by row.
# ```
#
# Always answering with the mean r would give a validation loss of {glue:text}`constant_loss`. The
# network gets down to {glue:text}`best_loss` at epoch {glue:text}`best`, and stops at epoch
# {glue:text}`epochs` ({numref}`training-history`). By then the training loss is far lower still.
# The gap between the two curves is what the network has memorised: detail of the training findings
# that does not carry over to others.
#
# ## The committee
#
# The original paper also trains a {term}`committee` of 50 smaller networks, with one LSTM each, to
# see where they disagree. Its *members* are made to differ. Each gets random layer sizes and
# dropout rates, and its own bootstrap sample of the whole corpus: as many findings as the corpus
# has, drawn with replacement.
#
# ```python
# committee = corrlib.PaperCommittee(seed=0).fit(findings)
# ```
#
# The book stores this run too. Here is how its members turned out.

# %% tags=["hide-input"]
members = paper.committee()["members"]
columns = {
    "lstm_units": "LSTM units",
    "dense_units": "Dense units",
    "epochs": "Epochs",
    "val_loss": "Validation loss",
}
summary = members[list(columns)].rename(columns=columns).agg(["min", "median", "max"])
summary.index = ["Lowest", "Median", "Highest"]
style.table(summary, 0, **{"Validation loss": ".3f"})

# %% tags=["remove-cell"]
style.quote(members=len(members), member_minutes=round(members.cpu_seconds.sum() / 60))

# %% [markdown]
# The {glue:text}`members` members differ in size and reach similar losses, a little above the large
# network's. Together they took {glue:text}`member_minutes` minutes on one core. We will put them to
# work in [](paper_applications.ipynb).
#
# A bootstrap sample holds copies of some findings. If a member trained on one copy and was
# validated on another, memorising would look like progress. So we set aside a tenth of the
# *distinct* findings for validation, each with all its copies.
#
# ## Why no GPU is needed
#
# You can skip this section without losing the thread. It explains two savings that make our network
# faster than one assembled from standard Keras layers.
#
# **Read each beginning once.** Standard layers pad every name with blanks to the length of the
# longest, and read both names of every finding. But names are short, they repeat, and they begin
# alike: the summary after "job" is the same in "job satisfaction" and "job stress". Our network
# reads each distinct beginning once in a batch. Its tests confirm that it gives the same outputs
# and weight updates as standard layers. The one difference is that the dropout between the LSTMs is
# drawn once for each beginning.
#
# **Batch by study.** The findings of one study share their variables. So instead of shuffling all
# findings, as is usual, we fill a batch with runs of up to 64 findings from one study, which leaves
# far fewer names to read.

# %% tags=["hide-input"]
speed = json.loads((RESULTS / "paper_speed.json").read_text())
seconds = speed["epoch_seconds"]
ways = {
    "plain": "Standard layers, shuffled",
    "shuffled": "Each beginning once, shuffled",
    "by study": "Each beginning once, by study",
}
times = pd.DataFrame({"Seconds an epoch": seconds})
times["Times as fast"] = pd.Series({"plain": 1.0} | speed["training_speedup"])
style.table(times.loc[list(ways)].rename(ways), 1)

# %% tags=["remove-cell"]
style.quote(1, epoch_seconds=seconds["by study"])
style.quote(0, cold=speed["prediction_speedup"]["no name remembered"])
style.quote(hardware=speed["hardware"], plain_batches=speed["plain_batches"])

# %% [markdown]
# Both savings count. Prediction gains too: on the test findings, a freshly loaded network is
# {glue:text}`cold` times as fast as standard layers. These times come from one run of
# `python tests/benchmarks/paper_speed.py` on {glue:text}`hardware`. The first row is worked out
# from {glue:text}`plain_batches` batches, which all cost the same.
#
# There is a catch. A batch drawn from a few studies is a less representative sample, so each of the
# cheap epochs teaches less. The fair comparison is the time needed to reach the same validation
# loss.

# %% tags=["hide-input", "remove-output"]
curves = {"shuffled": paper.shuffled()["history"].val_loss, "by study": history.val_loss}
goal = max(curve.min() for curve in curves.values())
fig, ax = plt.subplots()
for (how, curve), colour in zip(curves.items(), [style.PURPLE, style.NETWORK], strict=True):
    ax.plot(curve.index * seconds[how], curve, color=colour, label=how.capitalize())
ax.axhline(goal, color=style.GREY, ls=":", label="Lowest loss that both reach")
ax.set(xlabel="Seconds of training", ylabel="Validation loss")
ax.legend()
style.figure(fig, "race")

# %% tags=["remove-cell"]
needed = {how: (curve <= goal).idxmax() for how, curve in curves.items()}
by_study = needed["by study"] * seconds["by study"]
style.quote(
    1,
    more_epochs=needed["by study"] / needed["shuffled"],
    less_time=needed["shuffled"] * seconds["shuffled"] / by_study,
    shuffled_epochs=len(curves["shuffled"]),
)
style.quote(0, overall=needed["shuffled"] * seconds["plain"] / by_study)

# %% [markdown]
# ```{glue:figure} race
# :name: training-race
# :alt: Validation loss against seconds for the two ways of batching. By study falls sooner.
#
# The two ways of filling a batch. Seconds are epochs times the measured time of one epoch. We
# stopped the shuffled run after {glue:text}`shuffled_epochs` epochs.
# ```
#
# To reach the dotted line in {numref}`training-race`, batches by study need
# {glue:text}`more_epochs` times as many epochs, and still get there {glue:text}`less_time` times as
# fast. With both savings, training reaches that loss {glue:text}`overall` times as fast as with
# standard layers.
#
# ## What we found, and what it does not show
#
# The paper's network and its committee can be trained on an ordinary computer, and the network
# predicts validation findings far better than their mean does.
#
# Each run was made once, from one random start. Batching by study is our own choice
# (`batching="shuffle"` turns it off), and we did not train the shuffled network to its end, so that
# one might finish at a lower loss. Nothing here was run on a GPU, where our savings may be worth
# less.
#
# So far we have looked only at validation findings. The [next chapter](evaluation.ipynb) turns to
# the test.
#
# ## Exercises
#
# **1.** Ask `brief` about job satisfaction and turnover intention, in both orders. Why do the
# answers differ, when a correlation has no order?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# pair = ("job satisfaction", "turnover intention")
# brief.predict([pair, pair[::-1]])
# ```
#
# The dense layer has separate weights for the first name and the second. Nothing makes them agree,
# and the corpus shows most pairs in only one order.
# ````
#
# **2.** What share of the corpus is missing from one member's bootstrap sample?
#
# ```{admonition} Solution
# :class: dropdown
#
# A finding is missed by all $N$ draws with probability $(1 - 1/N)^N \approx 1/e$, or 37%. The
# original paper's supplement gives $1 - 1/e$, which is the share that is drawn.
# ```
