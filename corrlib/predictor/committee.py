"""The small Keras networks that correct the implied r, and say how far off they expect to be.

Each member nudges the two names' vectors and takes their dot product. A second layer then scales
and shifts that, from the pair's clues. The forward pass is written once, for ``keras.ops`` in
training and for NumPy afterwards, so that predicting needs no Keras.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from corrlib import training
from corrlib.predictor.clues import Marked

# All of these were chosen by cross-validation without the test papers, and on development data.
EPOCHS = 3
RATE = 5e-3
DECAY = 2.0
BATCH = 512
REHEARSAL = 0.6
"""The weight, beside 1 for the findings, of leaving pairs from the whole atlas as it implies them.
It keeps the habits of the training journals from spreading to other fields."""
STUDY_DAMPING = 0.25
"""A finding is drawn with a chance of its study's number of findings to minus this power."""
_NUDGE = 0.03
_FEWEST_STEPS_AN_EPOCH = 20
_BLOCK = 2048

Weights = dict[str, Any]
"""Each layer's weights for all members at once, shape (members, inputs, outputs)."""


def embed(ops: Any, weights: Weights, inputs: Any) -> tuple[Any, Any]:
    """Each member's vector of each name, and a few numbers on how much its r varies."""
    size = weights["nudge"].shape[-1]
    hidden = ops.tanh(ops.matmul(2 * inputs, weights["name"]))
    vectors = inputs[:, :size] + _NUDGE * ops.matmul(hidden, weights["nudge"])
    return vectors, ops.tanh(ops.matmul(2 * inputs, weights["name_error"]))


def compare(ops: Any, weights: Weights, a: Any, b: Any, clues: Any) -> tuple[Any, Any, Any]:
    """Each member's r, its dot product and the size of error it expects, shape (members, pairs)."""
    product = ops.einsum("mpd,mpd->mp", a[0], b[0])
    hidden = ops.maximum(ops.matmul(2 * clues, weights["pair"]) + weights["pair_bias"], 0)
    outputs = ops.matmul(hidden, weights["correction"])
    gain, shift, widening = outputs[..., 0], outputs[..., 1], outputs[..., 2]
    direction = ops.tanh(4 * clues[:, 3])  # the sign of the descriptions' cosine, smoothed
    r = ops.tanh(product * (1 + gain) + 0.3 * (shift + widening * direction))
    hidden = ops.maximum(ops.matmul(2 * clues, weights["pair_error"]) + a[1] + b[1], 0)
    return r, product, 0.2 + 0.2 * ops.tanh(ops.matmul(hidden, weights["error"])[..., 0])


@dataclass(frozen=True)
class Committee:
    """Trained members. Member m has not seen the papers of fold ``m % folds``."""

    weights: Weights

    @classmethod
    def fit(
        cls,
        marked: Marked,
        findings: dict[str, np.ndarray],
        rehearsed: np.ndarray,
        members: int,
        epochs: int,
        rng: np.random.Generator,
    ) -> Self:
        """Train all members side by side.

        Parameters
        ----------
        findings
            Arrays i and j (rows of `marked`), r, study and fold.
        rehearsed
            Rows of `marked` that are a sample of the atlas.
        """
        keras = training.import_keras()
        steps = epochs * max(_FEWEST_STEPS_AN_EPOCH, len(findings["r"]) // BATCH)
        warm = steps * 15 // 100
        rate = keras.optimizers.schedules.CosineDecay(
            RATE / 25, steps - warm, warmup_target=RATE, warmup_steps=warm
        )
        start = _first_weights(marked, members, rng)
        network = _network(start)
        batches = _batches(marked, findings, rehearsed, members, steps, rng)
        optimizer = keras.optimizers.AdamW(rate, DECAY)
        training.train(network, optimizer, _loss, lambda _: batches, label="Committee", steps=steps)
        return cls(dict(zip(start, network.get_weights(), strict=True)))

    def only(self, members: slice) -> "Committee":
        return Committee({layer: values[members] for layer, values in self.weights.items()})

    def vectors(self, marked: Marked) -> np.ndarray:
        return embed(np, self.weights, marked.inputs())[0]

    def ask(self, marked: Marked, i: np.ndarray, j: np.ndarray) -> dict[str, np.ndarray]:
        """For pairs of rows: the mean r and expected error, the disagreement, and the likeness."""
        embedded = embed(np, self.weights, marked.inputs())
        answers = np.empty((4, len(i)))

        def answer(start: int) -> None:
            block = slice(start, start + _BLOCK)
            a, b = ([part.take(rows[block], axis=1) for part in embedded] for rows in (i, j))
            clues = marked.clues(i[block], j[block])
            r, product, error = compare(np, self.weights, a, b, clues)
            answers[:, block] = r.mean(axis=0), error.mean(axis=0), product.std(axis=0), clues[:, 1]

        if len(i) <= _BLOCK:
            answer(0)
        else:
            from threadpoolctl import threadpool_limits

            # The products are too small for BLAS to share out, so each core takes whole blocks.
            starts = range(0, len(i), _BLOCK)
            with threadpool_limits(1, "blas"), ThreadPoolExecutor(os.cpu_count()) as threads:
                answered = threads.map(answer, starts)
                list(tqdm(answered, "Predicting", len(starts), delay=2, leave=False, disable=None))
        return dict(zip(("r", "error", "disagreement", "likeness"), answers, strict=True))


def _first_weights(marked: Marked, members: int, rng: np.random.Generator) -> Weights:
    """Random weights with which every member starts close to the implied r."""
    inputs, size = marked.inputs().shape[1], marked.vector.shape[1]
    clues = marked.clues(np.zeros(1, int), np.zeros(1, int)).shape[1]
    layers = {  # inputs, outputs and scale
        "name": (inputs, 16, 3),
        "nudge": (16, size, 0.01),
        "pair": (clues, 32, 1),
        "pair_bias": (1, 32, 0),
        "correction": (32, 3, 0.1),
        "name_error": (inputs, 16, 1),
        "pair_error": (clues, 16, 1),
        "error": (16, 1, 0.1),
    }
    return {
        layer: rng.normal(0, scale / rows**0.5, (members, rows, columns)).astype(np.float32)
        for layer, (rows, columns, scale) in layers.items()
    }


def _network(start: Weights) -> Any:
    keras = training.import_keras()

    class Members(keras.Model):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.parts = [keras.Variable(values) for values in start.values()]
            self.built = True

        def call(self, inputs: tuple[Any, Any, Any]) -> Any:
            weights = dict(zip(start, self.parts, strict=True))
            a, b = (embed(keras.ops, weights, names) for names in inputs[:2])
            r, _, error = compare(keras.ops, weights, a, b, inputs[2])
            return keras.ops.transpose(keras.ops.stack([r, error]))

    return Members()


def _loss(wanted: Any, outputs: Any) -> Any:
    """`wanted` has the true r, and each member's weights for its r and for its expected error."""
    ops = training.import_keras().ops
    miss = outputs[..., 0] - wanted[..., 0]
    surprise = outputs[..., 1] - ops.stop_gradient(ops.abs(miss))
    return wanted[..., 1] * ops.square(miss) + wanted[..., 2] * ops.square(surprise)


def _batches(
    marked: Marked,
    findings: dict[str, np.ndarray],
    rehearsed: np.ndarray,
    members: int,
    steps: int,
    rng: np.random.Generator,
) -> Iterator[training.Batch]:
    """Batches of findings, each followed by a quarter as many pairs from the atlas."""
    inputs, folds = marked.inputs(), findings["fold"].max() + 1
    chance = np.bincount(findings["study"])[findings["study"]] ** -STUDY_DAMPING
    for rows in rng.choice(len(chance), (steps, BATCH), p=chance / chance.sum()):
        first, second = _atlas_pairs(marked, rehearsed, BATCH // 4, rng)
        i, j = np.r_[findings["i"][rows], first], np.r_[findings["j"][rows], second]
        clues = marked.clues(i, j)
        wanted = np.zeros((len(i), members, 3), np.float32)
        wanted[..., 0] = np.r_[findings["r"][rows], clues[BATCH:, 0]][:, None]
        seen = findings["fold"][rows, None] != np.arange(members) % folds
        wanted[:BATCH, :, 1:] = seen[..., None]
        wanted[BATCH:, :, 1] = 4 * REHEARSAL
        yield (inputs[i], inputs[j], clues), wanted


def _atlas_pairs(
    marked: Marked, rehearsed: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs to rehearse. Random pairs are nearly all weak, so half are chosen to be strong."""
    first, second = rng.choice(rehearsed, (2, count))
    others = rng.choice(rehearsed, 200)
    implied = marked.vector[first[::2]] @ marked.vector[others].T
    second[::2] = others[abs(implied).argmax(axis=1)]
    return first, second
