"""What a table's diagonal holds: nothing of note, reliabilities, or variances."""

import numpy as np

from corrlib.reading.captions import ALPHAS, explains_diagonal, says
from corrlib.reading.cells import bracketed, each
from corrlib.reading.sheet import option
from corrlib.reading.table import Table

_VARIANCES = r"covarian|(?<!shared )\bvariances?\b(?! extracted| explained)"


def variances(table: Table) -> np.ndarray:
    """The diagonal of a table that the user has called covariances."""
    found = table.values.diagonal()
    if len(lacking := table.names[~(found > 0)]):
        raise table.sheet.error(f"{lacking[0]} has no variance on the diagonal. Add it.")
    table.sheet.note("Covariances were converted to correlations, as asked.")
    return found


def reliabilities(table: Table, scale: float) -> np.ndarray:
    """The reliabilities on the diagonal, or NaN. Numbers that may be variances stop the reader."""
    cells, bare = table.text["r"].diagonal(), table.values.diagonal() / scale
    bare[(bare == 1) | (bare == 1 / scale) | (bare == 0).all()] = np.nan
    seen = bare[np.isfinite(bare)]
    if explains_diagonal(table.caption):
        return np.full(len(cells), np.nan)
    if len(seen) and ((seen < -0.4) & (seen > -1)).all():
        table.sheet.warn(
            f"The diagonal is negative ({seen[0]:g}), as a spreadsheet stores "
            f"({-seen[0]:g}). It was read as positive reliabilities."
        )
        bare = -bare
    elif len(seen) and table.sheet.options.covariance is None and not _are_alphas(table, seen):
        place = int(np.nanargmax(bare if seen.max() > 1 else -bare))
        raise table.sheet.error(
            f"the diagonal is not 1 ({table.names[place]} has {cells[place]}). If these are "
            f"covariances, convert them with {option('covariance', True)}. If they are "
            "correlations, check that no row has slipped sideways, and use "
            f"{option('covariance', False)}."
        )
    elif _names_variances(table.caption) or (seen > 1).any():
        bare[:] = np.nan
    inside = each(bracketed, cells)
    alphas = np.where(np.isnan(bare), np.where(inside > 1, inside / scale, inside), bare)
    alphas[~((alphas > 0) & (alphas <= 1))] = np.nan
    if np.isfinite(alphas).any():
        table.sheet.note("The numbers on the diagonal were kept as reliabilities.")
    return alphas


def _names_variances(caption: str) -> bool:
    placed = says(f"({ALPHAS})[^.;]*diagonal|diagonal[^.;]*({ALPHAS})", caption)
    return says(_VARIANCES, caption) and not placed


def _are_alphas(table: Table, diagonal: np.ndarray) -> bool:
    """Whether the table shows that its bare diagonal holds alphas. Variances can be as small."""
    squares, text = table.described("sd") ** 2, table.text["r"].ravel()
    if diagonal.max() > 1 or np.allclose(squares, table.values.diagonal(), atol=0.02):
        return False
    if _names_variances(table.caption) or says(r"(\b|_)cov(ar|\b|_)", table.sheet.name):
        return False
    if says(ALPHAS, table.caption):
        return bool(diagonal.min() > 0.3)
    # Journals print one triangle, to two places, and drop the zero only from what cannot exceed 1.
    as_journal = (
        np.isnan(table.side("lower", table.values) + table.side("upper", table.values)).all()
        and np.allclose(diagonal, diagonal.round(2))
        and any(cell.startswith((".", ",")) for cell in text)
    )
    starred, has_sds = any("*" in cell for cell in text), np.isfinite(squares).any()
    shown = as_journal or starred or has_sds or says("correlat", table.caption)
    return bool(shown and diagonal.min() >= 0.55)
