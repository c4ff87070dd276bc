"""Findings and the lexicon's model-labelled correlations, arranged as training batches."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from corrlib.findings.frame import check_size, index_names
from corrlib.predictor.inputs import Described
from corrlib.predictor.recipe import Recipe
from corrlib.text import lexicon
from corrlib.text.wording import read_name

MOST_NAMES = 250_000
_BATCH = 1024
_LEXICON_BATCH = 256


def index_texts(pairs: pd.DataFrame) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The distinct plain texts of pairs, and for each row their positions i, j and its sign."""
    names, i, j = index_names(pairs)
    texts, places, signs = read_names(names)
    return texts, places[i], places[j], signs[i] * signs[j]


def read_names(names: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct plain texts of names, and each name's position among them and sign."""
    check_size(len(names), MOST_NAMES, "names")
    readings = [read_name(name) for name in names]
    places, texts = pd.factorize(np.array([reading.text for reading in readings], object))
    return texts.tolist(), places, np.array([reading.sign for reading in readings], np.float32)


@cache
def lexicon_findings() -> pd.DataFrame:
    """What the lexicon says, as x1, x2 and r, toned down: its estimates run high."""
    estimates = pd.DataFrame(lexicon.correlations(), columns=["x1", "x2", "r"])
    return estimates.assign(r=0.8 * estimates["r"])


def make_batches(
    rows: pd.DataFrame,
    taught: pd.DataFrame,
    described: Described,
    recipe: Recipe,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Every batch of one training, as arrays of one shape with a row for each step.

    `rows` are findings and `taught` the lexicon's, both with i, j, r and study. A batch lists its
    distinct names once, so each passes through a network once, and i and j point into that list.
    """
    # A small corpus gets smaller batches, not fewer steps.
    size = recipe.run * int(np.clip(len(rows) // (40 * recipe.run), 1, _BATCH // recipe.run))
    steps = max(2, recipe.epochs * len(rows) // size)
    extra = _LEXICON_BATCH if recipe.lexicon else 0
    table = pd.concat([rows.sort_values("study", kind="stable"), taught], ignore_index=True)
    picks = np.hstack(
        [
            _runs(len(rows), steps, size, recipe.run, rng),
            _runs(len(taught), steps, extra, 8, rng) + len(rows),
        ]
    )
    i, j, r, study = (table[column].to_numpy() for column in ("i", "j", "r", "study"))
    blocks = np.array_split(np.arange(len(table)), 1 + len(table) // 4096)
    likeness = np.vstack([described.likeness(i[block], j[block]) for block in blocks])

    listed = [np.unique(np.r_[i[pick], j[pick]], return_inverse=True) for pick in picks]
    width = max(len(names) for names, _ in listed)
    places = np.array([places for _, places in listed], np.int32)
    studies = np.array([np.unique(study[pick], return_inverse=True)[1] for pick in picks], np.int32)
    counts = np.array([np.bincount(row)[row] for row in studies])
    real = np.arange(size + extra) < size
    weight = np.where(real, 1 / size, recipe.lexicon / _LEXICON_BATCH)
    return {
        "names": np.array([np.resize(names, width) for names, _ in listed], np.int32),
        "i": places[:, : size + extra],
        "j": places[:, size + extra :],
        "likeness": likeness[picks],
        "r": r[picks].astype(np.float32),
        "study": studies,
        # Four imaginary errors of zero keep a study of few findings from being all offset.
        "share": (real * recipe.offset / (counts + 4)).astype(np.float32),
        "weight": np.tile(weight.astype(np.float32), (steps, 1)),
    }


def _runs(count: int, steps: int, size: int, run: int, rng: np.random.Generator) -> np.ndarray:
    """Row numbers, shape (steps, size), that pass over `count` rows in shuffled runs."""
    passes = 1 + steps * size // max(count, 1)
    starts = [rng.permutation(np.arange(0, count, run)) + rng.integers(run) for _ in range(passes)]
    rows = (np.concatenate(starts)[:, None] + np.arange(run)) % max(count, 1)
    return rows.ravel()[: steps * size].reshape(steps, size)
