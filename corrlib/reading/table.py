"""A sheet's blocks as whole tables, with their cells arranged by variable."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from corrlib.reading.cells import amount, decimal_mark, numbers, sample_size, statistic
from corrlib.reading.columns import find_columns
from corrlib.reading.layout import Block
from corrlib.reading.rows import Row, find_rows
from corrlib.reading.sheet import listing, option

DESCRIPTIVES = ("mean", "sd", "reliability", "n")


class Panel(NamedTuple):
    """A block, with the variable in each of its rows and columns."""

    block: Block
    rows: list[Row]
    columns: dict[int, str]
    summaries: list[Row]


class Table:
    """One table, with a row and a column for every variable. Pair p is variables i[p] and j[p]."""

    def __init__(self, panels: list[Panel]) -> None:
        self.sheet = panels[0].block.sheet
        self.caption = " ".join(panel.block.caption for panel in panels).strip()
        down = [row.name for panel in panels for row in panel.rows]
        across = [name for panel in panels for name in panel.columns.values()]
        leading = [name for name in across[:1] if name not in down]
        self.names = pd.Index(dict.fromkeys([*leading, *down, *across]), dtype=object)
        count = len(self.names)
        self.i, self.j = np.triu_indices(count, 1)
        self.has_column = self.names.isin(across)
        self.rows = np.zeros(count, dtype=int)  # each variable's row in the sheet
        self.text = {kind: np.full((count, count), "", dtype=object) for kind in ("r", "n", "df")}
        self.descriptives = {kind: np.full(count, "", dtype=object) for kind in DESCRIPTIVES}
        for panel in panels:
            self._add(*panel)
        self.values = numbers(self.text["r"])
        self.decimal = decimal_mark(self.text["r"][self.text["r"] != ""])

    def _add(
        self, block: Block, rows: list[Row], columns: dict[int, str], summaries: list[Row]
    ) -> None:
        down = self.names.get_indexer(pd.Index([row.name for row in rows]))
        across = self.names.get_indexer(pd.Index(columns.values()))
        for place, row in zip(down, rows, strict=True):
            self.rows[place] = self.rows[place] or block.rows[row.at]
            for kind, at in (row.more | {"r": row.at}).items():
                if kind in self.text:
                    self.text[kind][place, across] = block.cells[at, list(columns)]
        aside = [c for c, kind in enumerate(block.headed) if kind and c not in columns]
        found = [(block.headed[c], down, block.cells[[x.at for x in rows], c]) for c in aside]
        found += [(statistic(x.name), across, block.cells[x.at, list(columns)]) for x in summaries]
        for kind, places, cells in reversed(found):  # of two columns of means, the first counts
            if kind in DESCRIPTIVES:
                self.descriptives[kind][places] = cells
        if labels := [*block.header[aside], *(row.name for row in summaries)]:
            self.sheet.note(
                f"These describe the variables and are not variables: {listing(labels)}."
            )

    def side(self, side: str, square: np.ndarray) -> np.ndarray:
        """Each pair's cell in the "lower" or "upper" triangle."""
        return square[self.j, self.i] if side == "lower" else square[self.i, self.j]

    def pair(self, pair: int | np.integer) -> str:
        """A pair's names, for a message."""
        return f"{self.names[self.i[pair]]} / {self.names[self.j[pair]]}"

    def described(self, kind: str) -> np.ndarray:
        """One of `DESCRIPTIVES` for each variable, or NaN."""
        read = sample_size if kind == "n" else amount
        return np.array([read(cell.strip("()"), self.decimal) for cell in self.descriptives[kind]])


def find_tables(blocks: list[Block]) -> list[Table]:
    """The tables of a sheet. A block whose columns carry on from the last continues its table."""
    tables: list[list[Panel]] = []
    numbered: dict[str, str] = {}
    for block in blocks:
        rows, summaries = find_rows(block)
        columns = find_columns(block, rows, numbered)
        if len(blocks) == 1 and not block.sheet.options.rectangle:
            rows = _without_extra_row(block, rows, columns)
        if not tables or not _continues(tables[-1], rows, {*columns.values()}):
            tables.append([])
        tables[-1].append(Panel(block, rows, columns, summaries))
        numbered |= {row.mark: row.name for row in rows if row.mark}
    return [Table(panels) for panels in tables]


def _continues(panels: list[Panel], rows: list[Row], columns: set[str]) -> bool:
    names = {row.name for row in rows}
    earlier = [({row.name for row in x.rows}, {*x.columns.values()}) for x in panels]
    if not any((names | columns) & (down | across) for down, across in earlier):
        # Labels that are all new continue a table only if their numbers do.
        return rows[0].mark not in ("", "1", "a")
    overlap = any(names & down and columns & across for down, across in earlier)
    known = {name for down, _ in earlier for name in down}
    return not overlap and len(names & known) in (0, len(names), len(known))


def _without_extra_row(block: Block, rows: list[Row], columns: dict[int, str]) -> list[Row]:
    """Only in a lower triangle can the last variable do without a column."""
    *square, last = rows
    if last.mark or [row.name for row in square] != list(columns.values()):
        return rows
    values = block.values[[row.at for row in square]][:, list(columns)]
    if not np.triu(np.isfinite(values), 1).any():
        return rows
    block.sheet.warn(
        f"The row {last.name!r} has no column, and was left out. If it is a variable, "
        f"use {option('rectangle', True)}."
    )
    return square
