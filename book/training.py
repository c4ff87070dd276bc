# %% [markdown]
# # Training the paper's network
#
# Can the network of {cite:t}`bagrow2018` be trained without their GPU? Yes: on two CPU cores a pass
# over the findings takes {glue:text}`epoch_seconds` seconds. That is {glue:text}`training_speedup`
# times as fast as the same network made of stock Keras layers.

# %%
import json
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
import style
from corrlib.text.words import tokenize
from experiments import corpus, paper
from experiments.cache import RESULTS


# %% tags=["hide-input", "remove-output"]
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
    "text": (0.85, 0.85, "Everyday text", style.SKY),
    "vectors": (0.85, 0.52, "Word vectors", style.SKY),
    "network": (0.47, 0.52, "Recurrent\nnetwork", style.NETWORK),
    "reported": (0.13, 0.12, "Reported r", style.GREY),
    "error": (0.47, 0.12, "Error, which\ntraining reduces", style.RED),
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
# The idea, after the paper's Figure 1. The network sees two names and nothing else about the study.
# ```
#
# A {term}`neural network` is a formula with many adjustable numbers, its *weights*. Training shows
# it a *batch* of findings, measures its mean squared error (the *loss*), and nudges each weight to
# make that smaller ({numref}`training-process`). One pass over all the training findings is an
# {term}`epoch`.
#
# ## The network

# %% tags=["hide-input", "remove-output"]
boxes = {}
for side, x, name in [("a", 0.24, "job | satisfaction"), ("b", 0.76, "turnover | intention")]:
    boxes[f"{side}0"] = (x, 0.96, name, style.GREY)
    boxes[f"{side}1"] = (x, 0.81, "Word vectors, 300, frozen", style.SKY)
    boxes[f"{side}2"] = (x, 0.66, "LSTM, 300 ReLU units; dropout", style.NETWORK)
    boxes[f"{side}3"] = (x, 0.51, "LSTM, 300 ReLU units; dropout", style.NETWORK)
boxes["join"] = (0.5, 0.34, "Both final outputs, joined: 600", style.GREY)
boxes["dense"] = (0.5, 0.19, "Dense, 350 ReLU units; dropout", style.NETWORK)
boxes["r"] = (0.5, 0.04, "One tanh unit: the predicted r", style.NETWORK)
paths = [[*(f"{side}{k}" for k in range(4)), "join", "dense", "r"] for side in "ab"]
style.figure(diagram(boxes, paths, (6.0, 4.4)), "layers")

# %% [markdown]
# ```{glue:figure} layers
# :name: training-layers
# :alt: Two names pass through word vectors and two LSTMs, then a dense layer and one output.
#
# The layers, after the paper's Figure S1. Orange layers are trained. The left and right columns
# use the same weights.
# ```
#
# An {term}`LSTM` reads a name one word at a time, and keeps a running summary of 300 numbers. The
# *dense* layer, in which every unit sees every input, compares the two final summaries. *ReLU* sets
# a unit's negative values to zero, and *tanh* keeps the answer between −1 and 1
# ({numref}`training-layers`). {term}`Dropout <dropout>` silences a random 15% of each layer's
# outputs at each training step, so that no unit is relied on too much.
#
# {py:class}`corrlib.PaperNetwork` has the paper's settings: the Adam optimiser at a rate of 0.001,
# batches of 1,024, and at most 200 epochs. It stops after 8 epochs with no better loss on the
# validation findings, and returns to its best weights. Some choices are not in the paper's text:
#
# | Left open | Our reading |
# |---|---|
# | Do the two names share their LSTMs? | Yes, so a name means the same in either place. |
# | Where does dropout act? | On the outputs of both LSTMs and the dense layer. |
# | Which weights start He-normal? | Both the input and the recurrent weights of the LSTMs. |
# | What are the LSTM's gates? | Sigmoids, today's Keras default. ReLU replaces only tanh. |
# | Is padding read? | No. An unknown word is read, as a vector of zeros. |
# | Is each pair also shown swapped? | No, so the order of the names affects the prediction. |
#
# ## A short run
#
# The code is the same on a CPU and a GPU. This kernel has:

# %% tags=["nbval-ignore-output"]
import keras

devices = keras.distribution.list_devices()
assert devices
print(f"Keras on {keras.backend.backend()}, using {', '.join(devices)}")

# %% [markdown]
# We take the paper's {term}`split`, by row, and train the full-size network briefly on a few
# thousand findings.

# %% tags=["nbval-ignore-output"]
findings = corpus()
train, validation, test = corrlib.split(findings, by="row")
brief = corrlib.PaperNetwork(seed=0, max_epochs=5).fit(train.head(4000))
assert brief.history.loss.iloc[-1] < brief.history.loss.iloc[0]
style.table(brief.history[["loss", "val_loss"]], 3)

# %% [markdown]
# The loss on the training findings falls. `val_loss` is the loss on findings that are held back,
# here a tenth of those we gave.
#
# ## The full run
#
# The real call differs only in its data and its patience:
#
# ```python
# network = corrlib.PaperNetwork(seed=0).fit(train, validation)
# ```
#
# `paper.network` makes that call, or reads its stored outcome if the data and settings are those
# of the book. [Hardware](reference/hardware.md) says how to run it afresh.

# %%
history = paper.network("row")["history"]
best = history.val_loss.idxmin()
style.table(history.loc[[1, best, len(history)], ["loss", "val_loss"]], 4)

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots()
ax.plot(history.loss, color=style.SKY, label="Training findings")
ax.plot(history.val_loss, color=style.NETWORK, label="Validation findings")
ax.axhline(validation.r.var(), color=style.BASELINE, ls="--", label="Always answering the mean")
ax.plot(best, history.val_loss[best], "o", color="black", label="Weights kept")
ax.set(xlabel="Epoch", ylabel="Mean squared error", ylim=(0, None))
ax.legend(loc="center right", bbox_to_anchor=(1, 0.62))
style.figure(fig, "history")
style.quote(best=int(best), epochs=len(history))

# %% [markdown]
# ```{glue:figure} history
# :name: training-history
# :alt: Two falling curves. Validation error flattens, while training error goes on falling.
#
# Training by row, with word vectors derived from the sentence encoder.
# ```
#
# The validation loss is lowest at epoch {glue:text}`best`, and training stops at
# {glue:text}`epochs` ({numref}`training-history`). The training loss is still falling then: the
# network has begun to learn the noise of single findings.
#
# ## Why it is fast
#
# Stock Keras pads each name to the length of the longest and reads both names of every finding.
# Almost all of that work is wasted. Names are short, they repeat, and they begin alike: the state
# after "job" is the same in "job satisfaction" and "job stress". Our network computes each distinct
# *beginning* of a name once a batch. It also fills a batch with runs of up to 64 findings from one
# {term}`study`, which share their variables. We count the steps that an LSTM layer takes for one
# batch.

# %%
from corrlib.models.paper.batches import order_by_study


def steps(batch: pd.DataFrame) -> int:
    names = [tuple(tokenize(name)) for name in {*batch.x1, *batch.x2}]
    return len({name[: k + 1] for name in names for k in range(len(name))})


studies = train.groupby(["paper", "study"], dropna=False).ngroup().to_numpy()
runs = train.iloc[order_by_study(studies, np.random.default_rng(0))[:1024]]
longest = max(len(tokenize(name)) for name in {*train.x1, *train.x2})
work = {
    "Padded": 2 * 1024 * longest,
    "Beginnings, shuffled": steps(train.sample(1024, random_state=0)),
}
style.table(pd.Series(work | {"Beginnings, by study": steps(runs)}, name="Steps a batch"))

# %% [markdown]
# Sharing beginnings does not change what the network computes: with the same weights, the tests
# find the same outputs and gradients as from stock layers. Only the dropout between the two LSTMs
# is drawn once for each beginning, where stock layers draw it for each occurrence.
#
# These times are from one run of `python tests/benchmarks/paper_speed.py` on metaBUS, with both
# networks in one process.

# %% tags=["hide-input"]
speed = json.loads((RESULTS / "paper_speed.json").read_text())
epoch, rate = speed["epoch_seconds"], speed["pairs_a_second"]
faster = speed["training_speedup"] | speed["prediction_speedup"]
lines = [
    ("Training, stock Keras", f"{epoch['plain']:.1f} s an epoch", 1.0),
    ("Training, ours, shuffled", f"{epoch['shuffled']:.1f} s an epoch", faster["shuffled"]),
    ("Training, ours, by study", f"{epoch['by study']:.1f} s an epoch", faster["by study"]),
    ("Predicting, stock Keras", f"{rate['plain']:,} pairs a second", 1.0),
    *(
        (f"Predicting, ours, {state}", f"{rate[state]:,} pairs a second", faster[state])
        for state in ["no name remembered", "after fit"]
    ),
]
style.table(pd.DataFrame(lines, columns=["Task", "Measured", "Times as fast"]), 1)

# %% tags=["remove-cell"]
style.quote(1, epoch_seconds=epoch["by study"], training_speedup=faster["by study"])
style.quote(0, cold=faster["no name remembered"])
style.quote(hardware=speed["hardware"], plain_batches=speed["plain_batches"])

# %% [markdown]
# The machine had {glue:text}`hardware`. The stock network's epoch is worked out from
# {glue:text}`plain_batches` batches, which all cost the same. Prediction is of all the test
# findings. Our network remembers the summary of each name that it has read, and after `fit`
# that covers nearly all test names. A model just loaded from disk remembers none, and its first
# call is {glue:text}`cold` times as fast as stock Keras.
#
# ### The price of batching by study
#
# The paper shuffles its findings, and `batching="shuffle"` does so too. A batch of a few studies
# gives a noisier direction to move in, so a cheap epoch is also worth less. What counts is the time
# to reach the same validation loss.

# %%
curves = {"shuffled": paper.shuffled()["history"].val_loss, "by study": history.val_loss}
goal = max(curve.min() for curve in curves.values())
race = pd.DataFrame({"Epochs": {how: (curve <= goal).idxmax() for how, curve in curves.items()}})
race["Seconds"] = race.Epochs * pd.Series(epoch)
style.table(race, 0)

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots()
for (how, curve), colour in zip(curves.items(), [style.BLUE, style.NETWORK], strict=True):
    ax.plot(curve.index * epoch[how], curve, color=colour, label=how.capitalize())
ax.axhline(goal, color=style.GREY, ls=":", label="Lowest loss that both reach")
ax.set(xlabel="Seconds of training", ylabel="Validation loss")
ax.legend()
style.figure(fig, "race")
style.quote(4, goal=goal)
style.quote(
    1,
    more_epochs=race.Epochs["by study"] / race.Epochs["shuffled"],
    less_time=race.Seconds["shuffled"] / race.Seconds["by study"],
    shuffled_epochs=len(curves["shuffled"]),
)
style.quote(0, overall=epoch["plain"] * race.Epochs["shuffled"] / race.Seconds["by study"])

# %% [markdown]
# ```{glue:figure} race
# :name: training-race
# :alt: Validation loss against seconds for the two ways of batching. By study falls sooner.
#
# Validation loss by row under the two ways of batching. Seconds are epochs times the measured time
# of an epoch. We stopped the shuffled run after {glue:text}`shuffled_epochs` epochs.
# ```
#
# To reach a loss of {glue:text}`goal`, batches by study need {glue:text}`more_epochs` times the
# epochs, and are still {glue:text}`less_time` times as fast ({numref}`training-race`). Against
# stock Keras with shuffling, the gain at equal loss is {glue:text}`overall` times.
#
# ## The committee
#
# For its search for new pairs, the paper trains a {term}`committee` of 50 smaller networks with one
# LSTM layer and a linear output. Each member has random sizes and dropout rates, and trains on a
# bootstrap replicate: as many findings as the corpus has, drawn from it with replacement.
#
# ```python
# committee = corrlib.PaperCommittee(seed=0).fit(findings)
# ```

# %%
members = paper.committee()["members"]
shown = ["lstm_units", "dense_units", "lstm_dropout", "dense_dropout", "epochs", "val_loss"]
summary = members[shown].agg(["min", "median", "max"])
style.table(summary, 3, lstm_units=".0f", dense_units=".0f", epochs=".0f")

# %% tags=["remove-cell"]
style.quote(members=len(members), member_minutes=round(members.cpu_seconds.sum() / 60))

# %% [markdown]
# The {glue:text}`members` members took {glue:text}`member_minutes` minutes of one core in all. Each
# stopped after three epochs with no better validation loss.
#
# A replicate holds copies of some findings. If one copy trained a member and another validated it,
# memorising would look like progress. So we hold out a tenth of the *distinct* findings, with all
# their copies. A batch holds 512 distinct findings, each weighted by its number of copies, which
# gives the same loss over an epoch in fewer steps.
#
# Members are saved as they finish, so a run that is killed resumes. They can also
# [train side by side](reference/hardware.md), on one machine or a cluster.
#
# ## What we found, and what it does not show
#
# The paper's network and its committee train on an ordinary CPU once no work goes to padding and
# repeats. Batching by study departs from the paper, and is quicker to a given loss.
#
# Each run is one seed. We did not train the shuffled network to its end, so it may finish at a
# lower loss. Nothing here was run on a GPU, where the gain over stock layers may be smaller.
#
# ## Exercises
#
# **1.** Ask `brief` about job satisfaction with turnover intention, in both orders. Why do the
# answers differ, when a correlation has no order?
#
# ````{admonition} Solution
# :class: dropdown
# ```python
# pair = ("job satisfaction", "turnover intention")
# brief.predict([pair, pair[::-1]])
# ```
#
# The dense layer has separate weights for the first name and the second. Nothing makes them agree,
# and the corpus shows most pairs in only one order.
# ````
#
# **2.** What share of the corpus does one member never see?
#
# ```{admonition} Solution
# :class: dropdown
# A finding is missed by all $N$ draws with probability $(1 - 1/N)^N \approx 1/e$, or 37%.
# ```
