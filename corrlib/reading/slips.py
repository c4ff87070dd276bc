"""Rows of a triangle whose cells have moved sideways, as far as the rest of the table shows it."""

from collections.abc import Iterator

import numpy as np

from corrlib.reading.captions import ALPHAS, explains_diagonal, says
from corrlib.reading.cells import bracketed, each, is_gap
from corrlib.reading.table import DESCRIPTIVES, Table

Sign = tuple[int | np.integer, str, bool]  # a row, what is odd in it, and whether that is enough


def check_rows(table: Table) -> None:
    """Stop at a row that has slipped, and warn of one that could as well have a gap."""
    for signs in (_in_descriptives, _before_diagonal, _on_diagonal, _at_row_ends):
        for row, sign, enough in signs(table):
            text = (
                f"row of {table.names[row]} may have slipped sideways: {sign}. Put its cells back "
                "under their headings. If they are right, write NA in its empty cells, and any "
                "alpha in brackets."
            )
            if enough or table.sheet.separator == " ":  # spaces cannot leave a gap
                raise table.sheet.error(f"the {text}", table.rows[row])
            table.sheet.warn(f"The {text}")


def _in_descriptives(table: Table) -> Iterator[Sign]:
    sds = table.described("sd")
    for row, cell in enumerate(table.descriptives["sd"]):
        if sds[row] < 0 or "*" in cell:
            yield row, f"its SD is {cell}", True


def _before_diagonal(table: Table) -> Iterator[Sign]:
    """What belongs on the diagonal stands one cell to its left."""
    text, own = table.text["r"], table.text["r"].diagonal()
    bare, empty = np.abs(table.values.diagonal()) < 1, (own == "") & table.has_column
    for row in np.flatnonzero(empty[1:] & (own != "").any()) + 1:
        left, value = text[row, row - 1], table.values[row, row - 1]
        sign = f"{left} stands just before its empty diagonal cell"
        like_others = left in own and (value == 1 or is_gap(left))
        if left and (like_others or np.isfinite(bracketed(left))):
            yield row, sign, True
        elif left and (is_gap(left) or (bare.any() and value >= 0.65 and "*" not in left)):
            # A single item has no alpha, and may well have a dash or a high r before the gap.
            alone = empty.sum() == 1 and np.isnan(table.described("mean")).all()
            if alone or _is_out_of_line(table, row):
                yield row, sign, True


def _on_diagonal(table: Table) -> Iterator[Sign]:
    """An r has moved on to the diagonal, and has left an empty cell behind."""
    text, own = table.text["r"], table.text["r"].diagonal()
    bare = np.abs(table.values.diagonal()) < 1
    noted = says(ALPHAS, table.caption) and np.isnan(each(bracketed, own)).all()
    explained = noted or explains_diagonal(table.caption) or (table.values.diagonal() > 1).any()
    if bare.sum() == 1 and not explained and table.sheet.options.covariance is None:
        row = bare.argmax()
        described = [cells[row] for cells in table.descriptives.values() if cells.any()]
        if "" in [*(text[row] + text[:, row]), *described] or table.sheet.separator == " ":
            yield row, f"it alone has a number, {own[row]}, on the diagonal", True


def _at_row_ends(table: Table) -> Iterator[Sign]:
    """The last cell of a row is empty, in a triangle that is otherwise complete."""
    lower, upper = (np.isfinite(table.side(x, table.values)).any() for x in ("lower", "upper"))
    if lower == upper:
        return
    cells = table.side("lower" if lower else "upper", table.text["r"])
    rows, count = table.j if lower else table.i, len(table.names)
    last = table.j == count - 1
    if lower:
        last = (table.j == table.i + 1) & (table.text["r"].diagonal()[rows] == "")
    if lower and last.sum() == count - 1 and each(is_gap, cells[last], bool).all():
        raise table.sheet.error("every row ends before the diagonal. Put the headings in place.")
    if (cells == "").sum() == 1 or table.sheet.separator == " ":
        for row in rows[last & (cells == "")]:
            yield row, "it ends a cell early", _is_out_of_line(table, row)


def _is_out_of_line(table: Table, row: int | np.integer) -> bool:
    """Whether a row's mean, say, is so far below all others that it may be an SD or an r."""
    return any(x[row] * 2 < np.delete(x, row).min() for x in map(table.described, DESCRIPTIVES))
