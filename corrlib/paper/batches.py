"""Arrange names as a tree of prefixes, and findings as batches of that tree.

An LSTM reads left to right, so its state after "job" is the same in "job satisfaction" and
"job stress". Computing each distinct prefix once gives the outputs of a padded network with
no work on padding, on repeated names or on shared beginnings.
"""

from collections.abc import Sequence

import numpy as np

RUN_LENGTH = 64


class PrefixTree:
    """The distinct prefixes of some names, numbered level by level.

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

    def inputs(self, names: np.ndarray) -> dict[str, np.ndarray]:
        """Cut out the part of the tree that spells `names`, an index array of any shape.

        Returns
        -------
        dict
            `vectors` of the distinct words; for each prefix, its last word's row (`words`)
            and its parent's place on the level above (`parents`); where each level starts
            (`starts`, one row); and the prefix at which each name ends (`ends`).
        """
        paths = self.paths[np.unique(names)]
        nodes = np.unique(paths[paths >= 0])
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


def order_by_study(studies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle findings in runs of up to `RUN_LENGTH` from one study.

    A study's findings share a few variables, so a batch of runs holds few distinct names.

    Parameters
    ----------
    studies
        Each finding's study, as an integer code from 0.

    Returns
    -------
    numpy.ndarray
        A permutation of the findings' positions.
    """
    order = np.argsort(studies + rng.random(len(studies)))
    grouped = studies[order]
    place = np.arange(len(order)) - np.searchsorted(grouped, grouped)
    run = np.cumsum(place % RUN_LENGTH == 0) - 1
    return order[np.argsort(rng.permutation(run[-1] + 1)[run], kind="stable")]
