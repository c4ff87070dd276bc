"""The mean-value baseline of Bagrow, Berenberg & Bongard (2018), supplement S3."""

from io import BytesIO
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from corrlib.errors import NOT_TRAINED, CorrlibError
from corrlib.findings.frame import Pairs, as_findings, as_pairs, index_names
from corrlib.saving import Saved, make_card, read_folder, write_folder


class MeanValueBaseline:
    """Predicts the mean of all training correlations that involve either variable.

    A finding that involves both counts once. Where neither variable is known, the prediction is
    the mean of all training correlations. Names match whatever their letter case and spacing.
    """

    _totals: pd.DataFrame | None = None

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame | None = None) -> Self:
        """Total the correlations of each variable and pair. `validation` is not used."""
        train = as_findings(train, "train")
        if train.empty:
            raise CorrlibError("train has no findings. Give at least one.")
        rows = _ordered(train).assign(r=train["r"].to_numpy())
        mixed = rows[rows["a"] != rows["b"]]
        # A variable's own total is filed under the pair of it and the empty name.
        singles = [rows.assign(b=""), mixed.assign(a=mixed["b"], b="")]
        self._totals = pd.concat([mixed, *singles]).groupby(["a", "b"])["r"].agg(["sum", "count"])
        self._mean = float(train["r"].mean())
        self.card = make_card(type(self), train)
        return self

    def predict(self, pairs: Pairs) -> pd.DataFrame:
        """Return x1, x2 and the predicted r, one row for each pair."""
        totals, pairs = self._fitted(), as_pairs(pairs)
        keys = _ordered(pairs)
        first, second, both = (
            totals.reindex(pd.MultiIndex.from_frame(frame), fill_value=0).to_numpy()
            for frame in (keys.assign(b=""), keys.assign(a=keys["b"], b=""), keys)
        )
        total, count = (first + second - both).T
        r = np.divide(total, count, out=np.full(len(pairs), self._mean), where=count > 0)
        return pairs[["x1", "x2"]].assign(r=r)

    def save(self, folder: str | Path) -> None:
        """Write the model as a folder that `load_model` opens."""
        files = {"totals.parquet": self._fitted().to_parquet()}
        write_folder(folder, Saved(type(self).__name__, {"mean": self._mean}, files, self.card))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved baseline."""
        saved = read_folder(folder)
        model = cls()
        model._totals = pd.read_parquet(BytesIO(saved.files["totals.parquet"]))
        model._mean = saved.settings["mean"]
        model.card = saved.card
        return model

    def _fitted(self) -> pd.DataFrame:
        if self._totals is None:
            raise CorrlibError(NOT_TRAINED)
        return self._totals


def _ordered(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each row's two name keys in alphabetical order, as columns a and b."""
    keys, i, j = index_names(pairs)
    names = np.array(keys, dtype=object)
    swap = names[i] > names[j]
    return pd.DataFrame({"a": names[np.where(swap, j, i)], "b": names[np.where(swap, i, j)]})
