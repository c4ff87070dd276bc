"""A sheet's blocks as whole tables, with their cells arranged by variable."""

from dataclasses import dataclass, field

import numpy as np

from corrlib.findings.reading.cells import numbers, statistic
from corrlib.findings.reading.columns import find_columns
from corrlib.findings.reading.layout import Block
from corrlib.findings.reading.options import Options, option
from corrlib.findings.reading.rows import Row, find_rows
from corrlib.findings.reading.sheets import Sheet, listing


@dataclass
class Grid:
    """The cells of one table by pair of variables, still as text."""

    caption: str
    rows: dict[str, int] = field(default_factory=dict)  # each variable's row in the sheet
    # For each block: its rows' names, its columns' names, and its cells of "r", "n" and "df".
    panels: list[tuple[list[str], list[str], dict[str, np.ndarray]]] = field(default_factory=list)
    described: dict[str, dict[str, str]] = field(default_factory=dict)  # "mean" -> name -> cell


def arrange(sheet: Sheet, blocks: list[Block], options: Options) -> list[Grid]:
    """One grid for each table. A block whose columns carry on from the last continues its table."""
    grids: list[Grid] = []
    numbered: dict[str, str] = {}
    for block in blocks:
        rows, columns, described = _variables(sheet, block, numbered, options)
        if len(blocks) == 1 and not options.rectangle:
            rows = _without_extra_row(sheet, block, rows, columns)
        names = list(columns.values())
        last = grids[-1] if grids else None
        if last is None or not _continues(last, rows, names):
            last = Grid("")
            grids.append(last)
        numbered |= {row.mark: row.name for row in rows if row.mark}
        last.caption = f"{last.caption} {block.caption}".strip()
        for row in rows:
            last.rows.setdefault(row.name, int(block.rows[row.at]))
        padded = np.vstack([block.cells, np.full(block.cells.shape[1], "", dtype=object)])
        padded = padded[:, list(columns)]
        parts = {kind: padded[[row.more.get(kind, -1) for row in rows]] for kind in ("n", "df")}
        last.panels.append(
            ([x.name for x in rows], names, parts | {"r": padded[[x.at for x in rows]]})
        )
        for kind, cells in described.items():
            last.described.setdefault(kind, {}).update(cells)
    return grids


def _continues(grid: Grid, rows: list[Row], columns: list[str]) -> bool:
    names = {row.name for row in rows}
    if not {*names, *columns} & {name for down, across, _ in grid.panels for name in down + across}:
        # Labels that are all new continue a table only if their numbers do.
        return rows[0].mark not in ("", "1", "a")
    overlap = any(names & {*down} and {*columns} & {*across} for down, across, _ in grid.panels)
    return not overlap and len(names & grid.rows.keys()) in (0, len(names), len(grid.rows))


def _without_extra_row(
    sheet: Sheet, block: Block, rows: list[Row], columns: dict[int, str]
) -> list[Row]:
    """Only in a lower triangle can the last variable do without a column."""
    *square, last = rows
    if last.mark or [row.name for row in square] != list(columns.values()):
        return rows
    values = numbers(block.cells[[row.at for row in square]][:, list(columns)])
    if not np.isfinite(values[np.triu_indices(len(square), 1)]).any():
        return rows
    sheet.warn(
        f"The row {last.name!r} has no column, and was left out. If it is a variable, "
        f"use {option('rectangle', True)}."
    )
    return square


def _variables(
    sheet: Sheet, block: Block, numbered: dict[str, str], options: Options
) -> tuple[list[Row], dict[int, str], dict[str, dict[str, str]]]:
    """The rows of variables, the variable in each column, and the cells that describe them."""
    headed = {c: statistic(heading) for c, heading in enumerate(block.header)}
    small = ~(np.abs(numbers(block.cells)) > 1).any(axis=0)
    headed |= {c: "" for c, kind in headed.items() if kind == "n" and small[c]}  # neuroticism
    rows, summaries = find_rows(sheet, block, headed)
    columns = find_columns(sheet, block, rows, headed, numbered, options)
    described: dict[str, dict[str, str]] = {}
    for column, kind in headed.items():
        if kind and column not in columns:
            described.setdefault(kind, {row.name: block.cells[row.at, column] for row in rows})
    for row in summaries:
        cells = {name: block.cells[row.at, column] for column, name in columns.items()}
        described.setdefault(statistic(row.name), cells)
    aside = [block.header[c] for c, kind in headed.items() if kind and c not in columns]
    if aside := aside + [row.name for row in summaries]:
        sheet.notes.append(f"These describe the variables and are not variables: {listing(aside)}.")
    return rows, columns, described
