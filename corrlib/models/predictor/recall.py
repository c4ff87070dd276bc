"""Networks that know the training studies well, for new pairs inside those studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from corrlib.models.predictor.committee import Committee


@dataclass(frozen=True)
class Recall:
    """A committee that answers only for two names that one training study measured together.

    Long training fits those studies closely and others badly, so no other pair is put to it.
    """

    committee: Committee
    measured: pd.DataFrame
    """Which study measured which text, with the texts hashed."""

    @classmethod
    def fit(cls, committee: Committee, texts: Sequence[str], rows: pd.DataFrame) -> Self:
        used = rows.melt("study", ["i", "j"]).drop_duplicates(["study", "value"])
        measured = {"text": _hashes(texts)[used["value"]], "study": used["study"].to_numpy()}
        return cls(committee, pd.DataFrame(measured))

    def covers(self, texts: Sequence[str], i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """Whether each pair of texts met in a training study."""
        found = pd.DataFrame({"text": _hashes(texts)}).reset_index().merge(self.measured)
        met = found.merge(found, on="study")
        return np.isin(i * len(texts) + j, met["index_x"] * len(texts) + met["index_y"])

    def save(self, folder: Path) -> None:
        self.committee.save(folder, "recall")
        self.measured.to_parquet(folder / "recall.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Committee.load(folder, "recall"), pd.read_parquet(folder / "recall.parquet"))


def _hashes(texts: Sequence[str]) -> np.ndarray:
    return pd.util.hash_array(np.array(texts, dtype=object))
