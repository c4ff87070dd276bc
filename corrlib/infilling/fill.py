"""`infill`: pool the reported cells, predict the others, and make the matrix valid."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibWarning, check_share, listed
from corrlib.findings.fisher import fisher
from corrlib.infilling import validity
from corrlib.infilling.combine import Combined, combine, hints
from corrlib.infilling.network import Table
from corrlib.infilling.network.calibration import new_study, quantile
from corrlib.infilling.result import InfilledTable
from corrlib.models import as_predictor


def infill(
    findings: pd.DataFrame | Sequence[pd.DataFrame],
    *,
    model: Any = None,
    add: Iterable[str] = (),
    merge: Mapping[str, str] | None = None,
    reverse: Mapping[str, str] | None = None,
    level: float = 0.9,
) -> InfilledTable:
    """Complete the correlation table of one or more studies.

    A pair that one study reports keeps its value, a pair that several report is pooled, and every
    other pair is predicted from the names and the reported cells together. The matrix is positive
    definite whenever the reported cells allow it; if they do not, a warning names the variables.

    Parameters
    ----------
    findings : DataFrame, or a list of them
        x1, x2 and r, with n, study and paper where known, as from `read_findings`. Names that
        differ only in case or spacing are one variable. At most 1,000 variables.
    model : Predictor, optional
        The shipped model unless given.
    add : list of str
        Variables that no study has.
    merge : dict
        Old name to new name, for synonyms. Nothing is merged unless it is listed here.
    reverse : dict
        The same for a variable that is scored in the opposite direction: its signs are flipped.
    level : float
        The share of values that the intervals should cover.

    Returns
    -------
    InfilledTable
    """
    check_share(level, "level")
    combined = combine(findings, add, merge or {}, reverse or {})
    model = as_predictor(model, "infill")
    names, prior = combined.names, model.prior(combined.names)
    reported, n = combined.square(combined.pooled["r"]), combined.sample_sizes()
    table = Table(reported, n, prior.r, prior.z_sd, prior.similarity)
    between = _between(combined.pooled, model.tables.calibration.between) * combined.mixed
    typical_k = 1 / (1 / combined.pooled["k"]).mean() if combined.mixed else 1
    z, scale = model.tables.predict(table, between, typical_k)
    if combined.mixed:
        # Even a perfect prediction of the average would miss a new study by this much.
        scale = np.maximum(scale, np.sqrt(new_study(between, n)))

    # Between two variables that no study measured, the names are all there is.
    unmeasured = np.isnan(reported).all(axis=0)
    alone = np.outer(unmeasured, unmeasured)
    z = np.where(alone, fisher(prior.r), z)
    scale = np.where(alone, np.sqrt(new_study(prior.z_sd, n)), scale)

    gaps = np.isnan(reported) & ~np.eye(len(names), dtype=bool)
    matrix = np.where(gaps, np.tanh(z), np.nan_to_num(reported, nan=1.0))
    matrix, blame = validity.make_valid(matrix, scale * gaps)
    conflicts = [] if blame is None else validity.find_conflicts(matrix, scale * gaps, blame)
    matrix = np.where(gaps, matrix.clip(-0.999, 0.999), matrix) if conflicts else matrix

    scale = np.where(gaps, scale, _replication_scale(combined, n, between))
    np.fill_diagonal(scale, 0)
    notes = combined.notes + _validity_notes(matrix, [[names[k] for k in c] for c in conflicts])
    for note in notes:
        warnings.warn(note, CorrlibWarning, stacklevel=2)
    return InfilledTable(
        matrix=pd.DataFrame(matrix, index=names, columns=names),
        cells=_cells(combined, matrix, scale * quantile(level), alone),
        level=level,
        notes=tuple(notes),
        hints=hints(combined),
        conflicts=tuple(tuple(names[k] for k in conflict) for conflict in conflicts),
        changes=pd.DataFrame(columns=["x1", "x2", "reported", "repaired"]),
        _scale=scale,
        _combined=combined,
        _table=table,
        _network=model.tables,
    )


def _between(pooled: pd.DataFrame, usual: float) -> float:
    """The spread of true z between these studies: their own, drawn towards the corpus's."""
    known = pooled.dropna(subset="tau")
    return float(
        _shrink((known["tau"] ** 2 * (known["k"] - 1)).sum(), (known["k"] - 1).sum(), usual)
    )


def _shrink(squares: Any, count: Any, usual: float) -> Any:
    # A few studies say little about their own spread, so the usual one counts as ten more.
    return np.sqrt((squares + 10 * usual**2) / (count + 10))


def _replication_scale(combined: Combined, n: np.ndarray, between: float) -> np.ndarray:
    """How far, on z, a new study would fall from each reported or pooled value."""
    k, tau, total = (combined.square(combined.pooled[column]) for column in ("k", "tau", "n"))
    spread = _shrink((k - 1) * np.nan_to_num(tau, nan=between) ** 2, k - 1, between)
    return np.sqrt(new_study(spread, np.where(total > 0, total / k, n)) / k + new_study(spread, n))


def _cells(
    combined: Combined, matrix: np.ndarray, half: np.ndarray, alone: np.ndarray
) -> pd.DataFrame:
    i, j = np.triu_indices(len(matrix), 1)
    pooled = combined.pooled.set_index(["i", "j"]).reindex(pd.MultiIndex.from_arrays([i, j]))
    k, r = pooled["k"].fillna(0).to_numpy(int), matrix[i, j]
    basis = np.where(alone[i, j], "names alone", "names and table")
    return pd.DataFrame(
        {
            "x1": pd.Index(combined.names)[i],
            "x2": pd.Index(combined.names)[j],
            "r": r,
            "low": np.minimum(r, np.tanh(fisher(r) - half[i, j])),
            "high": np.maximum(r, np.tanh(fisher(r) + half[i, j])),
            "source": np.select([k == 0, k == 1], ["predicted", "reported"], "pooled"),
            "k": k,
            "n": pooled["n"].to_numpy(),
            "method": np.where(k == 0, basis, pooled["method"].to_numpy(object)),
        }
    )


def _validity_notes(matrix: np.ndarray, conflicts: list[list[str]]) -> list[str]:
    smallest = validity.smallest_eigenvalue(matrix)
    if conflicts:
        return [
            f"The matrix is not positive definite (smallest eigenvalue {smallest:z.3f}): the "
            f"reported cells conflict among {'; and among '.join(listed(c, 10) for c in conflicts)}"
            ". They were left as they are. Check them against their source, or ask for a repair."
        ]
    if smallest < validity.FLOOR / 2:
        return [
            f"The reported cells make the matrix nearly singular (smallest eigenvalue "
            f"{smallest:.2g}). One variable may be a sum of others: drop it before a regression."
        ]
    return []
