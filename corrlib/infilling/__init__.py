"""From several studies' tables to one complete, valid correlation matrix.

`combine` merges and pools the studies, `fill` has the table network predict the gaps, and
`validity` makes the matrix positive definite. The `InfilledTable` that `infill` returns offers
`draws` for path models, an audit of the reported cells, and files (`output`).
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, CorrlibWarning, as_count, check_share, listed
from corrlib.findings.fisher import t_scale
from corrlib.findings.frame import as_names, name_key
from corrlib.findings.pooling import ASSUMED_N
from corrlib.infilling import combine, draws, fill, output, validity
from corrlib.infilling.output import targets
from corrlib.infilling.validity import make_valid
from corrlib.models import Model, as_predictor
from corrlib.table_network import DEGREES, scales_holding
from corrlib.text.atlas import FAMILIAR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["InfilledTable", "infill", "make_valid", "targets"]

MOST_DRAWN_CELLS = 200_000_000


def infill(
    findings: pd.DataFrame | Sequence[pd.DataFrame] | None = None,
    *,
    model: Model | None = None,
    add: Iterable[str] = (),
    merge: Mapping[str, str] | None = None,
    reverse: Mapping[str, str] | None = None,
    merge_file: str | Path | None = None,
    same_sample: Mapping[str, str] | None = None,
    level: float = 0.9,
) -> "InfilledTable":
    """Complete the correlation table of one or more studies, or predict one from names alone.

    A pair that one study reports keeps its value, a pair that several report is pooled, and every
    other pair is predicted from the names and the reported cells together. The matrix is positive
    definite whenever the reported cells allow it; if they do not, a warning names the variables.

    Parameters
    ----------
    findings : DataFrame, or a list of them, optional
        x1, x2 and r, with n, study and paper where known, as from `read_findings`. Names that
        differ only in case or spacing are one variable. At most 1,000 variables.
    model : Predictor, optional
        The shipped model unless given.
    add : list of str
        Variables that no study has.
    merge : dict
        Old name to new name, for synonyms. Nothing is merged unless you ask for it.
    reverse : dict
        The same for a variable that is scored in the opposite direction: its signs are flipped.
    merge_file : path, optional
        A CSV file with the columns name, becomes and action. New suggestions are added to it, with
        action left blank. Write merge, reverse or keep there, and call `infill` again.
    same_sample : dict
        From a study's label to that of another table of the same people. Labelled studies are
        otherwise separate samples.
    level : float
        The coverage of every interval, here and in `InfilledTable.regress`.

    Returns
    -------
    InfilledTable
    """
    check_share(level, "level")
    moves = combine.as_moves(merge, "merge") + combine.as_moves(reverse, "reverse")
    decisions = combine.MergeFile(Path(merge_file)) if merge_file else None
    moves += decisions.moves() if decisions else []
    combined = combine.combine(() if findings is None else findings, add, moves, same_sample, level)
    predictor = as_predictor(model, "infill")
    filled = fill.fill(combined, predictor, level)

    hints = combine.hints(combined, predictor.atlas)
    hints = decisions.extend(hints) if decisions else hints
    notes = combined.notes + fill.validity_notes(filled)
    for note in notes:
        warnings.warn(note, CorrlibWarning, stacklevel=2)
    familiar = predictor.familiarity(combined.shown) >= FAMILIAR
    with_gaps = [name for name, row in zip(combined.names, filled.scale, strict=True) if row.any()]
    return InfilledTable(
        matrix=combined.labelled(filled.matrix),
        cells=fill.list_cells(combined, filled, familiar),
        level=level,
        notes=tuple(notes),
        hints=hints,
        conflicts=filled.conflicts,
        changes=pd.DataFrame(columns=["x1", "x2", "reported", "repaired"]),
        unfamiliar=tuple(np.array(combined.shown, object)[~familiar]),
        caution=predictor.caution(with_gaps) if with_gaps else "",
        _filled=filled,
        _combined=combined,
    )


@dataclass(frozen=True, eq=False, repr=False)
class InfilledTable:
    """A complete correlation table that knows which of its cells are data.

    Attributes
    ----------
    matrix : DataFrame
        Square and symmetric, with the variables as its index and columns.
    cells : DataFrame
        One row for each pair: x1, x2, r, low, high, source (reported, pooled or predicted), k
        studies, their total n, and method. Low and high bound what a new study of typical size
        would report. If all cells come from one sample, they leave out the differences between
        populations: for a gap, they bound what that sample would have given. Cells with data also
        have se and tau (on Fisher's z), q, i2 (in per cent), and mean_low and mean_high, the
        confidence interval of the mean r. familiar says whether the model knows both names well.
    level : float
        The coverage of those intervals.
    notes : tuple of str
        What deserves a look. Each was also given as a warning.
    hints : DataFrame
        Names (x2) that may be synonyms or reversed scorings of others (x1). None was merged.
    conflicts : tuple of tuple of str
        Sets of variables whose reported cells no valid matrix can hold; usually empty.
    changes : DataFrame
        The reported cells that `repair` changed, and empty without it.
    unfamiliar : tuple of str
        The names that the model does not know well.
    caution : str
        What to bear in mind if a difference between sexes or ethnic groups was predicted.
    """

    matrix: pd.DataFrame
    cells: pd.DataFrame
    level: float
    notes: tuple[str, ...]
    hints: pd.DataFrame
    conflicts: tuple[tuple[str, ...], ...]
    changes: pd.DataFrame
    unfamiliar: tuple[str, ...]
    caution: str
    _filled: fill.Filled
    _combined: combine.Combined

    @property
    def predicted(self) -> pd.DataFrame:
        """Like `matrix`, and True where the cell is predicted."""
        return self._combined.labelled(self._combined.gaps)

    @property
    def studies(self) -> pd.DataFrame:
        """What was pooled, after merging: study, x1, x2, r, n, reliability1 and reliability2."""
        columns = ["study", "x1", "x2", "r", "n", "reliability1", "reliability2"]
        rows = self._combined.studies[columns]
        return rows.sort_values("study", kind="stable", ignore_index=True)

    @property
    def effective_n(self) -> int:
        """A sample size for programs that take only one, such as lavaan.

        One sample of this size would give the cells the mean squared error that they have here,
        from sampling, heterogeneity and prediction together. If studies agree and nothing is
        predicted, it is about the harmonic mean of the cells' n.
        """
        errors = draws.study_errors(self._combined)
        total = (errors[draws.PARTS_OF_ERROR] ** 2).to_numpy().sum()
        total += np.sum(np.triu(self._filled.scale / t_scale(1, DEGREES)) ** 2)
        return round(3 + len(self.cells) / total)

    def plot(self, **options: Any) -> "Figure":
        """A heat map with one colour scale for reported cells and another for predicted ones."""
        from corrlib.plots.heatmap import heatmap

        options = {"unfamiliar": self.unfamiliar, "caption": self.caution} | options
        return heatmap(self.matrix, self.predicted, **options)

    def audit(self) -> pd.DataFrame:
        """Reported cells to check against their source: study, x1, x2, r, expected, reason.

        Each cell is hidden in turn and predicted from the rest of its own study. Nothing changes.
        """
        return fill.audit(self._combined, self._filled)

    def repair(self) -> Self:
        """A copy made positive definite by moving reported cells among the variables in conflict.

        Its `changes` lists each of them, and their source becomes "repaired".
        """
        if not self.conflicts:
            return self
        before = self._filled
        freedom = before.reach / scales_holding(self.level)
        freedom = np.where(self._combined.gaps, before.scale, freedom)
        np.fill_diagonal(freedom, 0)
        mended = validity.repair(before.matrix, before.scale, freedom)
        matrix = self._combined.labelled(mended)
        cells = self.cells.assign(r=matrix.to_numpy()[np.triu_indices(len(matrix), 1)])
        changed = (cells["r"] != self.cells["r"]) & (cells["source"] != "predicted")
        cells["low"] = np.fmin(cells["low"], cells["r"])
        cells["high"] = np.fmax(cells["high"], cells["r"])
        cells.loc[changed, "source"] = "repaired"
        changes = cells[["x1", "x2"]].assign(reported=self.cells["r"], repaired=cells["r"])
        note = f"{changed.sum():,} reported cells were changed to make the matrix valid."
        return replace(
            self,
            matrix=matrix,
            cells=cells,
            conflicts=(),
            changes=changes[changed].reset_index(drop=True),
            notes=(*self._combined.notes, note),
            _filled=before._replace(matrix=mended, conflicts=()),
        )

    def draws(self, count: int = 200, seed: int = 0, *, sampling: bool = True) -> np.ndarray:
        """Valid matrices that the population may have, shape (count, variables, variables).

        Fit a model to each to see how sure its result is. Predicted cells vary by the doubt about
        them. The others vary by their sampling error, which the cells of one study share, and by
        the heterogeneity that the studies show. With ``sampling=False`` they stay fixed.
        """
        errors = self._errors(self._combined.shown) if sampling else None
        return self._draws(self._combined.shown, count, seed, errors)

    def regress(
        self, outcome: str, predictors: Sequence[str], count: int = 2000, seed: int = 0
    ) -> pd.DataFrame:
        """Standardised regression coefficients, which are one equation of a path model.

        Returns
        -------
        DataFrame
            predictor and beta; its standard error, se; low and high, its middle `level` over
            `count` of `draws`; and from_predicted, the share of its variance due to predictions.
        """
        asked = [*as_names(outcome, "outcome"), *as_names(predictors, "predictors")]
        names = [self._spelled(name) for name in asked]
        if len(names) < 2 or len(set(names)) < len(names):
            raise CorrlibError("A regression needs an outcome and other, distinct predictors.")
        errors = self._errors(names)
        drawn = from_data = draws.coefficients(self._draws(names, count, seed, errors))
        if self.predicted.loc[names, names].any(axis=None):
            from_data = draws.coefficients(self._draws(names, count, seed, errors, doubt=False))
        low, high = np.quantile(drawn, [(1 - self.level) / 2, (1 + self.level) / 2], axis=0)
        se, se_of_data = draws.standard_error(drawn), draws.standard_error(from_data)
        return pd.DataFrame(
            {
                "predictor": asked[1:],
                "beta": draws.coefficients(self.matrix.loc[names, names].to_numpy()),
                "se": se,
                "low": low,
                "high": high,
                "from_predicted": (se**2 - se_of_data**2).clip(0) / (se**2).clip(1e-12),
            }
        )

    def save(self, path: str | Path, *, overwrite: bool = False) -> list[Path]:
        """Write a workbook (.xlsx), a heat map (.png, .pdf, .svg), CSV or R, and list the files.

        ``table.csv`` holds the matrix under names that lavaan accepts, for R's
        ``read.csv("table.csv", row.names = 1)``. ``table_cells.csv`` beside it holds `cells`.
        ``table.R`` defines the matrix and `effective_n` for lavaan, and the merged studies as
        metaSEM's ``tssem1`` and psychmeta's ``ma_r`` take them.
        """
        return output.save(self, Path(path), overwrite)

    def __repr__(self) -> str:
        matrix = output.marked(self).to_string(max_rows=20, max_cols=12)
        return "\n".join([output.summary(self), matrix, *output.cautions(self)])

    def _repr_html_(self) -> str:
        matrix = output.marked(self).to_html(max_rows=20, max_cols=12)
        below = "".join(f"<p>{escape(line)}</p>" for line in output.cautions(self))
        return f"<p>{output.summary(self)}</p>{matrix}{below}"

    def _spelled(self, name: str) -> str:
        for spell in (str, name_key):
            for known in self.matrix.index:
                if spell(known) == spell(name):
                    return known
        raise CorrlibError(f'The table has no "{name}". It has {listed(self.matrix.index, 12)}.')

    def _errors(self, names: list[str]) -> pd.DataFrame:
        """`draws.study_errors` among these variables, numbered in their sorted order."""
        used = np.sort(self._combined.places(names))
        errors = draws.study_errors(self._combined)
        errors = errors[np.isin(errors["i"], used) & np.isin(errors["j"], used)]
        sized = self._combined.studies.dropna(subset="n")["study"]
        if len(unsized := errors["study"][~errors["study"].isin(sized)]):
            warnings.warn(
                f"No sample size is given for {listed(unsized)}, so n = {ASSUMED_N} was assumed. "
                "Give n for standard errors that you can report.",
                CorrlibWarning,
                stacklevel=3,
            )
        return errors.assign(i=used.searchsorted(errors["i"]), j=used.searchsorted(errors["j"]))

    def _draws(
        self,
        names: list[str],
        count: int,
        seed: int,
        errors: pd.DataFrame | None,
        doubt: bool = True,
    ) -> np.ndarray:
        count = as_count(count, "count", 1, MOST_DRAWN_CELLS // len(names) ** 2)
        used, back = np.unique(self._combined.places(names), return_inverse=True)
        matrix, scale = (x[np.ix_(used, used)] for x in (self._filled.matrix, self._filled.scale))
        if validity.smallest_eigenvalue(matrix) < validity.SINGULAR:
            raise CorrlibError(
                "No valid matrix holds these variables' reported cells. Correct them, or ask for "
                "a repair first."
            )
        drawn = draws.draw(matrix, scale if doubt else np.zeros_like(scale), count, seed, errors)
        return drawn[:, back[:, None], back]
