"""Trained networks, asked about many names and pairs at once."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm

from corrlib.predictor.inputs import Described
from corrlib.text.runtime import Graph

_BLOCK = 1024
_SAID = ("r", "disagreement", "discord", "spread", "cosine")

Answers = dict[str, np.ndarray]
"""Named arrays, with one value in each for every pair."""


@dataclass(frozen=True)
class Committee:
    """The two forward passes of `networks.assemble`, in Keras or as exported graphs."""

    embed: Callable[..., list[np.ndarray]]
    compare: Callable[..., list[np.ndarray]]

    def vectors(self, described: Described) -> np.ndarray:
        """Every member's vector of each text, side by side."""
        blocks = np.array_split(described.inputs, 1 + len(described.inputs) // _BLOCK)
        return np.vstack([self.embed(block)[0] for block in blocks])

    def ask(
        self, described: Described, familiarity: np.ndarray, i: np.ndarray, j: np.ndarray
    ) -> Answers:
        """For pairs of texts: the members' mean r, and the clues to how far it can be trusted."""
        vectors, answers = self.vectors(described), np.empty((len(i), len(_SAID)))
        starts = range(0, len(i), _BLOCK)
        for start in tqdm(starts, desc="Predicting", delay=2, leave=False, disable=None):
            block = slice(start, start + _BLOCK)
            likeness = described.likeness(i[block], j[block])
            said = self.compare(vectors[i[block]], vectors[j[block]], likeness)[0]
            answers[block] = np.column_stack([said, likeness[:, 0]])
        known = np.sort([familiarity[i], familiarity[j]], axis=0)
        return dict(
            zip(_SAID, answers.T, strict=True), familiarity=known[0], other_familiarity=known[1]
        )

    def save(self, folder: Path, name: str) -> None:
        for part, graph in vars(self).items():
            (folder / f"{name}-{part}.onnx").write_bytes(graph.data)

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        files = (folder / f"{name}-{part.name}.onnx" for part in fields(cls))
        return cls(*(Graph(file.read_bytes()) for file in files))
