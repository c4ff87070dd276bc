"""Findings as the network reads them (supplement S1), with their names in a tree of prefixes.

An LSTM reads left to right, so its state after "job" is the same in "job satisfaction" and
"job stress". Computing each distinct prefix once gives the outputs of a padded network with
no work on padding, on repeated names or on shared beginnings.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.findings.frame import index_spellings, study_codes
from corrlib.text.words import Vocabulary
from corrlib.training import Batch

VALIDATION_SHARE = 0.1
RUN_LENGTH = 64
"""The most findings that `order_by_study` takes from one study at a time."""


class PrefixTree:
    """The distinct prefixes of some names, numbered level by level. Level 0 has the first words.

    Parameters
    ----------
    names
        Each name as a non-empty sequence of word indices.
    table
        The frozen embedding: one row for each word index.
    """

    def __init__(self, names: Sequence[Sequence[int]], table: np.ndarray) -> None:
        lengths = np.array([len(name) for name in names], np.int64)
        depth = lengths.max(initial=2)  # with one level, the recurrent weights have no gradient
        flat = np.fromiter((word for name in names for word in name), np.int64)
        first = np.cumsum(lengths) - lengths
        # -1 is "no word here", so padding can never be taken for the unknown word, 0.
        self.paths = np.full((len(names), depth), -1)
        self.starts = [0]
        words, parents = [], []
        for level in range(depth):
            alive = np.flatnonzero(lengths > level)
            parent = self.paths[alive, level - 1] if level else 0
            keys, node = np.unique(
                parent * len(table) + flat[first[alive] + level], return_inverse=True
            )
            self.paths[alive, level] = self.starts[-1] + node
            self.starts.append(self.starts[-1] + len(keys))
            parents.append(keys // len(table))
            words.append(keys % len(table))
        self.words, self.parents = np.concatenate(words), np.concatenate(parents)
        self.ends = self.paths[np.arange(len(names)), lengths - 1]
        self.table = table

    @classmethod
    def of(cls, names: list[str], vocabulary: Vocabulary) -> Self:
        """The tree of some names, whose new words are looked up on the way."""
        indices = vocabulary.indices(names)
        return cls(indices, vocabulary.table)

    def inputs(self, names: np.ndarray) -> dict[str, np.ndarray]:
        """Cut out the part of the tree that spells `names`, an array of their positions.

        Returns
        -------
        dict
            `vectors` of the distinct words; for each prefix, its last word's row (`words`)
            and its parent's place on the level above (`parents`); where each level starts
            (`starts`, one row); and the prefix at which each name ends (`ends`).
        """
        on_path = np.zeros(len(self.words) + 1, bool)  # the last place takes the -1s
        on_path[self.paths[names]] = True
        nodes = np.flatnonzero(on_path[:-1])
        starts = np.searchsorted(nodes, self.starts)
        above = np.repeat(np.r_[0, starts[:-2]], np.diff(starts))
        distinct, words = np.unique(self.words[nodes], return_inverse=True)
        indices = {
            "words": words,
            "parents": np.searchsorted(nodes, self.parents[nodes]) - above,
            "starts": starts[None],  # Keras lets only the first axis vary between batches
            "ends": np.searchsorted(nodes, self.ends[names]),
        }
        return {"vectors": self.table[distinct]} | {
            key: value.astype(np.int32) for key, value in indices.items()
        }


class Level(NamedTuple):
    """Where one level's prefixes start and stop, and their parents' places on the level above."""

    start: Any
    stop: Any
    parents: Any

    @classmethod
    def of(cls, starts: Sequence[Any], parents: Any) -> list[Self]:
        """The levels of a batch from `PrefixTree.inputs`."""
        return [cls(start, stop, parents[start:stop]) for start, stop in pairwise(starts)]


class Step(NamedTuple):
    """An LSTM's gates and state as it reads the last words of one level's prefixes."""

    write: Any
    keep: Any
    candidate: Any
    show: Any
    memory: Any
    output: Any
    last_memory: Any
    last_output: Any


def read_tree(ops: Any, heard: Any, recurrent_kernel: Any, levels: list[Level]) -> list[Step]:
    """Run a ReLU LSTM down a tree, with the operations of Keras or the same ones from NumPy.

    `heard` is what each prefix's last word adds to the gates: its input times the LSTM's kernel,
    plus the bias.
    """
    steps: list[Step] = []
    last_memory = last_output = None
    for start, stop, parents in levels:
        gates = heard[start:stop]
        if steps:  # a first word starts from a state of zeros, which adds nothing
            last_memory = ops.take(steps[-1].memory, parents, axis=0)
            last_output = ops.take(steps[-1].output, parents, axis=0)
            gates = gates + last_output @ recurrent_kernel
        write, keep, candidate, show = ops.split(gates, 4, axis=1)
        write, keep, show = ops.sigmoid(write), ops.sigmoid(keep), ops.sigmoid(show)
        candidate = ops.relu(candidate)
        memory = write * candidate + keep * last_memory if steps else write * candidate
        # The memory is never negative, so the LSTM's second ReLU would change nothing.
        output = show * memory
        steps.append(Step(write, keep, candidate, show, memory, output, last_memory, last_output))
    return steps


@dataclass(frozen=True)
class Examples:
    """Findings as plain arrays, which are cheap to send to another process."""

    tree: PrefixTree
    pairs: np.ndarray
    r: np.ndarray
    studies: np.ndarray

    @classmethod
    def of(cls, findings: pd.DataFrame, vocabulary: Vocabulary) -> Self:
        """Look up the words of checked findings."""
        if len(findings) < 2:
            raise CorrlibError(f"train has {len(findings)} findings. Give at least two.")
        names, ends = index_spellings(findings)
        tree = PrefixTree.of(names.tolist(), vocabulary)
        if len(vocabulary.table) == 1:
            raise CorrlibError(
                f"{vocabulary.source} has a vector for none of the words in train. "
                "Check the columns x1 and x2, or choose other vectors."
            )
        return cls(tree, ends.T, findings["r"].to_numpy(np.float32), study_codes(findings))

    def inputs(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The tree of some findings' distinct names, and the `pairs` that they make of them."""
        names, pairs = np.unique(self.pairs[rows], return_inverse=True)
        return self.tree.inputs(names) | {"pairs": pairs.reshape(-1, 2).astype(np.int32)}

    def batches(self, drawn: np.ndarray, order: np.ndarray, size: int) -> Iterator[Batch]:
        """Cut `order`, the distinct rows of `drawn`, into batches. Each draw of a row counts."""
        weights = (np.bincount(drawn) * len(order) / len(drawn)).astype(np.float32)
        for rows in np.split(order, range(size, len(order), size)):
            yield self.inputs(rows), self.r[rows, None], weights[rows]


def order_by_study(studies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle findings in runs of up to `RUN_LENGTH` from one study, and return their positions.

    A study's findings share a few variables, so a batch cut from this order has few distinct
    names to read. `studies` gives each finding's study as an integer.
    """
    order = np.argsort(studies + rng.random(len(studies)))
    grouped = studies[order]
    place = np.arange(len(order)) - np.searchsorted(grouped, grouped)
    run = np.cumsum(place % RUN_LENGTH == 0) - 1
    return order[np.argsort(rng.permutation(run[-1] + 1)[run], kind="stable")]


def hold_out(rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Split row numbers 9 to 1, for training and validation. Copies of a row stay together."""
    distinct = rng.permutation(np.unique(rows))
    held = np.isin(rows, distinct[: max(1, round(VALIDATION_SHARE * len(distinct)))])
    return rows[~held], rows[held]
