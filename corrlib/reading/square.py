"""The findings of a square table: each pair's r and n, and what describes its variables."""

from functools import partial

import numpy as np
import pandas as pd

from corrlib.reading import captions, cells, diagonal
from corrlib.reading.bare import bare_blocks
from corrlib.reading.cells import each
from corrlib.reading.layout import find_blocks
from corrlib.reading.sheet import Sheet, listing, option
from corrlib.reading.slips import check_rows
from corrlib.reading.table import Table, find_tables
from corrlib.reading.triangles import PLACES, Sample, find_samples, share_like_p


def read_square(sheet: Sheet) -> pd.DataFrame:
    """The findings of a sheet's square tables. `part` tells its tables and samples apart."""
    if any(cell.startswith(("PREDICTED ", "REPAIRED ")) for cell in sheet.top[:3, :2].ravel()):
        raise sheet.error(
            "this matrix holds predicted or repaired cells, which must not pass for findings. "
            "Read the tables that it was made from, or its list of cells."
        )
    tables, frames = find_tables(find_blocks(sheet) or bare_blocks(sheet)), []
    for place, table in enumerate(tables, 1):
        sheet.note(f"Read a square table of {len(table.names):,} variables.")
        check_rows(table)
        for sample in find_samples(table):
            part = ", ".join(filter(None, [f"table {place}" * (len(tables) > 1), sample.label]))
            frames.append(_findings(table, sample).assign(part=part))
    return pd.concat(frames)


def _findings(table: Table, sample: Sample) -> pd.DataFrame:
    sheet, i, j = table.sheet, table.i, table.j
    r = _by_pair(table, sample, table.values)
    _name_gaps(table, sample, np.isnan(r))
    described = {kind: table.described(kind) for kind in ("mean", "sd", "reliability")}
    if sheet.options.covariance:
        variances = diagonal.variances(table)
        r = r / np.sqrt(variances[i] * variances[j])
    else:
        _refuse_p_values(table, sample, r)
        scale, alphas = _scale(table, r[np.isfinite(r)]), described["reliability"]
        alphas[alphas > 1] /= scale
        np.copyto(alphas, diagonal.reliabilities(table, scale), where=np.isnan(alphas))
        r = r / scale
    in_lower = np.isfinite(table.side("lower", table.values)) & ("lower" in sample.sides)
    rows = table.rows[np.where(in_lower, j, i)]
    if (wrong := np.abs(r) > 1).any():
        pair = wrong.argmax()
        raise sheet.error(
            f"r of {table.pair(pair)} is {r[pair]:g}, outside -1 to 1. Correct the cell.",
            rows[pair],
        )
    if len(ones := np.flatnonzero(r == 1)):
        pairs = listing(map(table.pair, ones), len(ones))
        sheet.warn(f"r is exactly 1 for {pairs}. Check that no row has slipped sideways.")
    columns = {"x1": table.names[i], "x2": table.names[j], "r": r, "n": _sizes(table, sample)}
    for kind, values in described.items():
        # With two samples in one table, nothing says whose the descriptives are.
        if sample.n is None and np.isfinite(values).any():
            columns |= {f"{kind}1": values[i], f"{kind}2": values[j]}
    return pd.DataFrame(columns, rows + 1)[np.isfinite(r)]


def _by_pair(table: Table, sample: Sample, square: np.ndarray) -> np.ndarray:
    first, last = (table.side(side, square) for side in (sample.sides[0], sample.sides[-1]))
    return np.where(np.isnan(first), last, first)


def _sizes(table: Table, sample: Sample) -> np.ndarray | float:
    read = partial(cells.sample_size, decimal=table.decimal)
    n, df = (_by_pair(table, sample, each(read, table.text[kind])) for kind in ("n", "df"))
    if np.isfinite(n := np.fmin(n, df + 2)).any():
        table.sheet.note("Each pair has its own n, from the rows under its r.")
        return n
    if sample.n is not None:
        if np.isnan(sample.n):
            table.sheet.warn(f"The notes do not say which n belongs {PLACES[sample.sides[0]]}.")
        return sample.n
    if np.isfinite(n := table.described("n")).sum() > 1:
        table.sheet.note("A pair's n is the smaller N of its two variables.")
        return np.minimum(n[table.i], n[table.j])
    if n[0] >= 2:  # one N under the first column, as Stata's esttab prints it
        table.sheet.note(f"n is {n[0]:,.0f}, the table's only N.")
        return n[0]
    return captions.sample_size(table.sheet, table.caption)


def _name_gaps(table: Table, sample: Sample, missing: np.ndarray) -> None:
    bad: dict[int, str] = {}
    for side in sample.sides:
        text = table.side(side, table.text["r"])
        bad |= {int(p): text[p] for p in np.flatnonzero(missing & ~each(cells.is_gap, text, bool))}
    if cause := cells.hidden_minus(bad.values(), table.values):
        raise table.sheet.error(cause)
    words = [cell for cell in bad.values() if not captions.says(r"\d|^n\.?s", cell)]
    if words and table.sheet.separator == " ":
        raise table.sheet.error(f"{words[0]!r} stands in place of a correlation.")
    if bad:
        places = (f"{table.pair(pair)} ({cell!r})" for pair, cell in bad.items())
        table.sheet.warn(f"Could not read, and left missing: {listing(places, len(bad), 20)}.")
    if empty := int(missing.sum()) - len(bad):
        pairs = (table.pair(pair) for pair in np.flatnonzero(missing) if pair not in bad)
        table.sheet.note(f"The table has no value for: {listing(pairs, empty)}.")


def _refuse_p_values(table: Table, sample: Sample, r: np.ndarray) -> None:
    own = table.values.diagonal()
    tiny = max(share_like_p(table, side) for side in sample.sides)
    like_p = (own == 0).all() or (np.isnan(own).all() and tiny > 1 / 3 and len(r) > 1)
    if like_p and not (r < 0).any() and table.sheet.options.covariance is None:
        raise table.sheet.error(
            "no cell is negative, and the diagonal or many cells are 0, so these look like "
            f"p values. If they are correlations, use {option('covariance', False)}.",
            table.rows[0],
        )


def _scale(table: Table, r: np.ndarray) -> float:
    """What the printed numbers must be divided by."""
    largest = np.abs(r).max(initial=0)
    scale, reason = table.sheet.options.divide_by, "as asked"
    if largest <= 1:
        return 1  # an option may be meant for another of several tables
    if scale is None and (r % 1 == 0).all():
        printed = table.text["r"][np.isfinite(table.values)][:500]
        scale = 1000 if np.mean([captions.says(r"^\D*\d{3}", x) for x in printed]) > 0.6 else 100
        reason = "because the note says that decimals are omitted"
        if not captions.omits_decimals(table.caption):
            raise table.sheet.error(
                f"the cells are whole numbers up to {largest:g}, and no note says why. If "
                f"decimal points were left out, divide them with {option('divide_by', scale)}. "
                f"If they are covariances, use {option('covariance', True)}."
            )
    if scale:
        table.sheet.note(f"Correlations were divided by {scale:g}, {reason}.")
    return scale or 1
