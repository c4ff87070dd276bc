"""The settings of one network, and the findings in the form that it trains on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, as_count
from corrlib.findings.frame import index_spellings, study_codes
from corrlib.paper.batches import PrefixTree
from corrlib.text.words import Vocabulary

VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Recipe:
    """How one network is built and trained. The defaults are those of supplement S2."""

    seed: int = 0
    max_epochs: int = 200
    batching: str = "study"
    lstm_layers: int = 2
    lstm_units: int = 300
    dense_units: int = 350
    lstm_dropout: float = 0.15
    dense_dropout: float = 0.15
    output: str = "tanh"
    learning_rate: float = 0.001
    batch_size: int = 1024
    patience: int = 8

    def __post_init__(self) -> None:
        if self.batching not in ("study", "shuffle"):
            raise CorrlibError(f"batching is {self.batching!r}. Use 'study' or 'shuffle'.")
        for name, kind in self.__annotations__.items():
            if kind is int:  # a NumPy integer becomes a plain one, which JSON can write
                least = 0 if name == "seed" else 1
                object.__setattr__(self, name, as_count(getattr(self, name), name, least))


def grow_tree(names: list[str], vocabulary: Vocabulary) -> PrefixTree:
    """The tree of some names, whose new words are looked up on the way."""
    indices = vocabulary.indices(names)
    return PrefixTree(indices, vocabulary.table)


def hold_out(rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Split row numbers 9 to 1, for training and validation. Copies of a row stay together."""
    distinct = rng.permutation(np.unique(rows))
    held = np.isin(rows, distinct[: max(1, round(VALIDATION_SHARE * len(distinct)))])
    return rows[~held], rows[held]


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
        tree = grow_tree(names.tolist(), vocabulary)
        if len(vocabulary.table) == 1:
            raise CorrlibError(
                f"{vocabulary.source} has a vector for none of the words in train. "
                "Check the columns x1 and x2, or choose other vectors."
            )
        return cls(tree, ends.T, findings["r"].to_numpy(np.float32), study_codes(findings))
