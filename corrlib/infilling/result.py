"""What `infill` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, as_count, listed
from corrlib.findings.frame import as_names, name_key
from corrlib.infilling import audit, draws, output, validity
from corrlib.infilling.combine import Combined
from corrlib.infilling.network import Table, TableNetwork

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN_CELLS = 200_000_000


@dataclass(frozen=True, eq=False, repr=False)
class InfilledTable:
    """A complete correlation table that knows which of its cells are data.

    Attributes
    ----------
    matrix : DataFrame
        Square and symmetric, with the variables as its index and columns.
    cells : DataFrame
        One row for each pair: x1, x2, r, low, high, source (reported, pooled or predicted), k
        studies, their total n (none for a prediction) and method. Low and high bound what a new
        study of typical size would report. If all cells come from one sample, they leave out the
        differences between populations: for a gap, they bound what that sample would have given.
    level : float
        The share of values that those intervals should cover.
    notes : tuple of str
        What deserves a look. Each was also given as a warning.
    hints : DataFrame
        Names that may be synonyms or reversed scorings. None of them was merged.
    conflicts : tuple of tuple of str
        Sets of variables whose reported cells no valid matrix can hold; usually empty.
    changes : DataFrame
        The reported cells that `repair` changed, and empty without it.
    """

    matrix: pd.DataFrame
    cells: pd.DataFrame
    level: float
    notes: tuple[str, ...]
    hints: pd.DataFrame
    conflicts: tuple[tuple[str, ...], ...]
    changes: pd.DataFrame
    _scale: np.ndarray
    _combined: Combined
    _table: Table
    _network: TableNetwork

    @property
    def predicted(self) -> pd.DataFrame:
        """Like `matrix`, and True where the cell is predicted."""
        gaps = np.isnan(self._table.r) & ~np.eye(len(self.matrix), dtype=bool)
        return pd.DataFrame(gaps, index=self.matrix.index, columns=self.matrix.columns)

    def plot(self, **options: Any) -> "Figure":
        """A heat map with one colour scale for reported cells and another for predicted ones."""
        from corrlib.plots.heatmap import heatmap

        return heatmap(self.matrix, self.predicted, **options)

    def audit(self) -> pd.DataFrame:
        """Reported cells to check against their source: study, x1, x2, r, expected, reason.

        Each cell is hidden in turn and predicted from the rest of its own study. Nothing changes.
        """
        return audit.audit(self._combined, self._table, self._network)

    def repair(self) -> Self:
        """A copy made positive definite by moving reported cells among the variables in conflict.

        Its `changes` lists each of them, and their source becomes "repaired".
        """
        if not self.conflicts:
            return self
        before, gaps = self.matrix.to_numpy(), self.predicted.to_numpy()
        after = validity.repair(before, self._scale * gaps, self._scale)
        upper = np.triu_indices(len(before), 1)
        cells = self.cells.assign(r=after[upper])
        changed = (cells["r"] != self.cells["r"]) & ~gaps[upper]
        cells["low"], cells["high"] = (
            cells[["low", "r"]].min(axis=1),
            cells[["high", "r"]].max(axis=1),
        )
        cells.loc[changed, "source"] = "repaired"
        changes = cells[["x1", "x2"]].assign(reported=self.cells["r"], repaired=cells["r"])
        note = f"{changed.sum():,} reported cells were changed to make the matrix valid."
        return replace(
            self,
            matrix=pd.DataFrame(after, index=self.matrix.index, columns=self.matrix.columns),
            cells=cells,
            conflicts=(),
            changes=changes[changed].reset_index(drop=True),
            notes=(*self._combined.notes, note),
        )

    def draws(self, count: int = 200, seed: int = 0) -> np.ndarray:
        """Valid matrices, shape (count, variables, variables), that differ in the predicted cells.

        Fit a model to each to see how far its result rests on predictions. Reported cells stay
        fixed, so their sampling error is not included.
        """
        return self._draws(list(range(len(self.matrix))), count, seed)

    def regress(
        self, outcome: str, predictors: Sequence[str], count: int = 500, seed: int = 0
    ) -> pd.DataFrame:
        """Standardised regression coefficients, which are one equation of a path model.

        Returns
        -------
        DataFrame
            predictor, beta, and low and high: the middle `level` of beta over `count` draws. That
            range shows only what the predicted cells add, and is not a confidence interval.
        """
        asked = [*as_names(outcome, "outcome"), *as_names(predictors, "predictors")]
        places = [self._place(name) for name in asked]
        if len(set(places)) < max(len(places), 2):
            raise CorrlibError("A regression needs an outcome and other, distinct predictors.")
        others, tail = list(range(1, len(places))), (1 - self.level) / 2
        drawn = draws.coefficients(self._draws(places, count, seed), 0, others)
        beta = draws.coefficients(self.matrix.to_numpy()[np.ix_(places, places)][None], 0, others)
        low, high = np.quantile(drawn, [tail, 1 - tail], axis=0)
        return pd.DataFrame({"predictor": asked[1:], "beta": beta[0], "low": low, "high": high})

    def save(self, path: str | Path, *, overwrite: bool = False) -> list[Path]:
        """Write a workbook (.xlsx), a heat map (.png, .pdf, .svg) or CSV, and list the files.

        ``table.csv`` holds the matrix under names that lavaan accepts, for R's
        ``read.csv("table.csv", row.names = 1)``. ``table_cells.csv`` beside it holds `cells`.
        """
        return output.save(self, Path(path), overwrite)

    def __repr__(self) -> str:
        return f"{self._summary()}\n{self._marked().to_string(max_rows=20, max_cols=12)}"

    def _repr_html_(self) -> str:
        return f"<p>{self._summary()}</p>{self._marked().to_html(max_rows=20, max_cols=12)}"

    def _summary(self) -> str:
        counts = self.cells["source"].value_counts().sort_index(ascending=False)
        sources = ", ".join(f"{count:,} {source}" for source, count in counts.items())
        state = " Not positive definite." * bool(self.conflicts)
        return f"{len(self.matrix):,} variables. Cells: {sources}. [Predicted] in brackets.{state}"

    def _marked(self) -> pd.DataFrame:
        text = self.matrix.map("{:z.2f}".format)
        text = text.mask(self.predicted, "[" + text + "]")
        numbers = range(1, len(text) + 1)
        text.index = pd.Index([f"{k}. {name}" for k, name in zip(numbers, text, strict=True)])
        return text.set_axis(numbers, axis=1)

    def _place(self, name: str) -> int:
        for spell in (str, name_key):
            if spell(name) in (names := [spell(known) for known in self.matrix.index]):
                return names.index(spell(name))
        raise CorrlibError(f'The table has no "{name}". It has {listed(self.matrix.index, 12)}.')

    def _draws(self, places: list[int], count: int, seed: int) -> np.ndarray:
        part = np.ix_(places, places)
        matrix, most = self.matrix.to_numpy()[part], MOST_DRAWN_CELLS // len(places) ** 2
        count = as_count(count, "count", 1, most)
        if validity.smallest_eigenvalue(matrix) < validity.SINGULAR:
            raise CorrlibError(
                "No valid matrix holds these variables' reported cells. Correct them, or ask for "
                "a repair first."
            )
        scale = np.where(self.predicted, self._scale, 0)
        return draws.draw(matrix, scale[part], count, seed)
