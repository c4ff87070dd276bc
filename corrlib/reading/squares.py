"""A grid's blocks as whole square tables, arranged by variable and checked for slipped rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from corrlib.reading import cells
from corrlib.reading.cells import Caption, bracketed, each, is_gap, says, statistic
from corrlib.reading.layout import find_blocks
from corrlib.reading.records import Log, frozen, listing, option
from corrlib.reading.variables import Panel, assign_roles

DESCRIPTIVES = ("mean", "sd", "reliability", "n")
Sign = tuple[int | np.integer, str, bool]  # a row, what is odd in it, and whether that is enough


@dataclass(frozen=True)
class Square:
    """One table, with a row and a column for every variable. Pair p is variables i[p] and j[p]."""

    names: pd.Index
    i: np.ndarray
    j: np.ndarray
    text: Mapping[str, np.ndarray]  # the matrices of "r", "n" and "df"
    descriptives: Mapping[str, np.ndarray]  # the text of each of `DESCRIPTIVES`
    rows: np.ndarray  # each variable's row in the grid
    has_column: np.ndarray
    caption: Caption
    group: str

    @cached_property
    def values(self) -> np.ndarray:
        """The matrix of r as printed, with NaN for a cell that is no number."""
        return frozen(cells.numbers(self.text["r"]))

    @cached_property
    def decimal(self) -> str:
        """The decimal mark."""
        return cells.decimal_mark(self.text["r"][self.text["r"] != ""])

    def side(self, side: str, matrix: np.ndarray) -> np.ndarray:
        """Each pair's cell in the "lower" or "upper" triangle."""
        return matrix[self.j, self.i] if side == "lower" else matrix[self.i, self.j]

    def pair(self, pair: int | np.integer) -> str:
        """A pair's names, for a message."""
        return f"{self.names[self.i[pair]]} / {self.names[self.j[pair]]}"

    def described(self, kind: str) -> np.ndarray:
        """One of `DESCRIPTIVES` for each variable, or NaN."""
        read = cells.sample_size if kind == "n" else cells.amount
        bare = (cell.strip("()") if cell[:1] == "(" else cell for cell in self.descriptives[kind])
        return np.array([read(cell, self.decimal) for cell in bare])


def find_squares(log: Log) -> list[Square]:
    """The tables of a grid. A block whose columns carry on from the last continues its table."""
    blocks = find_blocks(log)
    tables: list[list[Panel]] = []
    numbered: dict[str, str] = {}
    for block in blocks:
        panel = assign_roles(block, numbered, log)
        if len(blocks) == 1 and not log.options.rectangle:
            panel = _without_extra_row(panel, log)
        if not tables or not _continues(tables[-1], panel):
            tables.append([])
        tables[-1].append(panel)
        numbered |= {row.mark: row.name for row in panel.rows if row.mark}
    return [_assemble(panels, log) for panels in tables]


def _continues(panels: list[Panel], panel: Panel) -> bool:
    *earlier, (names, columns) = (
        ({row.name for row in x.rows}, {*x.columns.values()}) for x in [*panels, panel]
    )
    if not any((names | columns) & (down | across) for down, across in earlier):
        # Labels that are all new continue a table only if their numbers do.
        return panel.rows[0].mark not in ("", "1", "a")
    overlap = any(names & down and columns & across for down, across in earlier)
    known = {name for down, _ in earlier for name in down}
    return not overlap and len(names & known) in (0, len(names), len(known))


def _without_extra_row(panel: Panel, log: Log) -> Panel:
    """Only in a lower triangle can the last variable do without a column."""
    *rows, last = panel.rows
    if last.mark or [row.name for row in rows] != list(panel.columns.values()):
        return panel
    if not np.triu(panel.block.body.numeric[[x.at for x in rows]][:, list(panel.columns)], 1).any():
        return panel
    log.warn(
        f"The row {last.name!r} has no column, and was left out. If it is a variable, "
        f"use {option('rectangle', True)}."
    )
    return replace(panel, rows=rows)


def _assemble(panels: list[Panel], log: Log) -> Square:
    in_rows = [row.name for panel in panels for row in panel.rows]
    in_columns = [name for panel in panels for name in panel.columns.values()]
    leading = [name for name in in_columns[:1] if name not in in_rows]
    names = pd.Index(dict.fromkeys([*leading, *in_rows, *in_columns]), dtype=object)
    count = len(names)
    text = {kind: np.full((count, count), "", dtype=object) for kind in ("r", "n", "df")}
    descriptives = {kind: np.full(count, "", dtype=object) for kind in DESCRIPTIVES}
    rows = np.zeros(count, dtype=int)
    for panel in panels:
        body, columns = panel.block.body.text, list(panel.columns)
        down = names.get_indexer(pd.Index([row.name for row in panel.rows]))
        across = names.get_indexer(pd.Index(panel.columns.values()))
        for place, row in zip(down, panel.rows, strict=True):
            rows[place] = rows[place] or panel.block.rows[row.at]
            for kind, at in {**row.more, "r": row.at}.items():
                if kind in text:
                    text[kind][place, across] = body[at, columns]
        beside = body[[row.at for row in panel.rows]]
        found = [(kind, down, beside[:, c]) for c, kind in panel.summary_columns.items()]
        found += [(statistic(x.name), across, body[x.at, columns]) for x in panel.summary_rows]
        for kind, places, printed in reversed(found):  # of two columns of means, the first counts
            if kind in DESCRIPTIVES:
                descriptives[kind][places] = printed
        headings = panel.block.header.text[list(panel.summary_columns)]
        if labels := [*headings, *(row.name for row in panel.summary_rows)]:
            log.note(f"These describe the variables and are not variables: {listing(labels)}.")
    for array in [*text.values(), *descriptives.values(), rows]:
        frozen(array)
    caption = cells.parse_caption(" ".join(dict.fromkeys(x.block.caption for x in panels)))
    i, j = np.triu_indices(count, 1)
    has_column, group = names.isin(in_columns), panels[0].block.group
    return Square(names, i, j, text, descriptives, rows, has_column, caption, group)


def check_rows(square: Square, log: Log) -> None:
    """Stop at a row that has slipped sideways, and warn of one that could as well have a gap."""
    for signs in (_in_descriptives, _before_diagonal, _on_diagonal, _at_row_ends):
        for row, sign, enough in signs(square, log):
            text = (
                f"row of {square.names[row]} may have slipped sideways: {sign}. Put its cells "
                "back under their headings. If they are right, write NA in its empty cells, and "
                "any alpha in brackets."
            )
            if enough or log.grid.separator == " ":  # spaces cannot leave a gap
                raise log.error(f"the {text}", square.rows[row])
            log.warn(f"The {text}")


def _in_descriptives(square: Square, log: Log) -> Iterator[Sign]:
    unread = [
        f"{kind} of {name} ({cell!r})"
        for kind, printed in square.descriptives.items()
        for name, cell, value in zip(square.names, printed, square.described(kind), strict=True)
        if np.isnan(value) and not is_gap(cell)
    ]
    unread += [
        f"diagonal of {name} ({cell!r})"
        for name, cell in zip(square.names, square.text["r"].diagonal(), strict=True)
        if says(r"\d", cell) and np.isnan([cells.number(cell), bracketed(cell)]).all()
    ]
    if unread:
        log.warn(
            f"Could not read, and left missing: {listing(unread)}. If a spreadsheet has turned "
            "numbers into dates, type them again."
        )
    sds = square.described("sd")
    for row, cell in enumerate(square.descriptives["sd"]):
        if sds[row] < 0 or "*" in cell:
            yield row, f"its SD is {cell}", True


def _before_diagonal(square: Square, log: Log) -> Iterator[Sign]:
    """What belongs on the diagonal stands one cell to its left."""
    text, own = square.text["r"], square.text["r"].diagonal()
    bare, empty = np.abs(square.values.diagonal()) < 1, (own == "") & square.has_column
    for row in np.flatnonzero(empty[1:] & (own != "").any()) + 1:
        left, value = text[row, row - 1], square.values[row, row - 1]
        sign = f"{left} stands just before its empty diagonal cell"
        like_others = left in own and (value == 1 or is_gap(left))
        if left and (like_others or np.isfinite(bracketed(left))):
            yield row, sign, True
        elif left and (is_gap(left) or (bare.any() and value >= 0.65 and "*" not in left)):
            # A single item has no alpha, and may well have a dash or a high r before the gap.
            alone = empty.sum() == 1 and np.isnan(square.described("mean")).all()
            if alone or _is_out_of_line(square, row):
                yield row, sign, True


def _on_diagonal(square: Square, log: Log) -> Iterator[Sign]:
    """An r has moved on to the diagonal, and has left an empty cell behind."""
    text, own = square.text["r"], square.text["r"].diagonal()
    bare = np.abs(square.values.diagonal()) < 1
    noted = square.caption.alphas and np.isnan(each(bracketed, own)).all()
    explained = noted or square.caption.roots or (square.values.diagonal() > 1).any()
    if bare.sum() == 1 and not explained and log.options.covariance is None:
        row = bare.argmax()
        described = [printed[row] for printed in square.descriptives.values() if printed.any()]
        if "" in [*(text[row] + text[:, row]), *described] or log.grid.separator == " ":
            yield row, f"it alone has a number, {own[row]}, on the diagonal", True


def _at_row_ends(square: Square, log: Log) -> Iterator[Sign]:
    """The last cell of a row is empty, in a triangle that is otherwise complete."""
    lower, upper = (np.isfinite(square.side(x, square.values)).any() for x in ("lower", "upper"))
    if lower == upper:
        return
    printed = square.side("lower" if lower else "upper", square.text["r"])
    rows, count = square.j if lower else square.i, len(square.names)
    last = square.j == count - 1
    if lower:
        last = (square.j == square.i + 1) & (square.text["r"].diagonal()[rows] == "")
    if lower and last.sum() == count - 1 and each(is_gap, printed[last], bool).all():
        raise log.error("every row ends before the diagonal. Put the headings in place.")
    if (printed == "").sum() == 1 or log.grid.separator == " ":
        for row in rows[last & (printed == "")]:
            yield row, "it ends a cell early", _is_out_of_line(square, row)


def _is_out_of_line(square: Square, row: int | np.integer) -> bool:
    """Whether a row's mean, say, is so far below all others that it may be an SD or an r."""
    return any(x[row] * 2 < np.delete(x, row).min() for x in map(square.described, DESCRIPTIVES))
