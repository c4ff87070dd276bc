"""Networks that know the training studies well, for new pairs inside those studies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from corrlib.predictor.committee import Committee
from corrlib.predictor.inputs import VIEWS, Described
from corrlib.text.traits import fingerprint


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

    def ask(
        self, texts: Sequence[str], described: Described, i: np.ndarray, j: np.ndarray
    ) -> pd.Series:
        """r for the pairs that met, by position: the mean over the studies in which they did."""
        found = pd.DataFrame({"text": _hashes(texts)}).reset_index(names="i").merge(self.measured)
        together = found.merge(found.rename(columns={"i": "j"}), on="study")
        met = pd.DataFrame({"i": i, "j": j}).reset_index(names="pair").merge(together)
        described, met = in_study(texts, described, met)
        unused = np.zeros(len(described.inputs))
        answers = self.committee.ask(described, unused, met["i"].to_numpy(), met["j"].to_numpy())
        return pd.Series(answers["r"]).groupby(met["pair"]).mean()

    def save(self, folder: Path) -> None:
        self.committee.save(folder, "recall")
        self.measured.to_parquet(folder / "recall.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Committee.load(folder, "recall"), pd.read_parquet(folder / "recall.parquet"))


def in_study(
    texts: Sequence[str], described: Described, rows: pd.DataFrame
) -> tuple[Described, pd.DataFrame]:
    """Describe each text once for each of its studies, so that "age" may differ between samples."""
    uses = np.column_stack([np.r_[rows["i"], rows["j"]], np.tile(rows["study"], 2)])
    uses, places = np.unique(uses, axis=0, return_inverse=True)
    described = described.take(uses[:, 0])
    for inputs, (text, study) in zip(described.inputs, uses, strict=True):
        marks = fingerprint(f"{study} {texts[text]}")[:32], fingerprint(str(study))[:32]
        inputs[VIEWS["identity"]] = 8 * np.concatenate(marks)
    return described, rows.assign(i=places[: len(rows)], j=places[len(rows) :])


def _hashes(texts: Sequence[str]) -> np.ndarray:
    return pd.util.hash_array(np.array(texts, dtype=object))
