"""The variables of a square table: which rows and columns are theirs, and the matrix they make."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from corrlib.reading import cells
from corrlib.reading.cells import Caption, Cells, each, parse_caption, says, statistic
from corrlib.reading.layout import Block, Lookup, Row, find_blocks, labelled_rows, reference
from corrlib.reading.records import Log, NoTable, first_few, frozen, option

DESCRIPTIVES = ("mean", "sd", "reliability", "n")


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
        return frozen(each(cells.number, self.text["r"]))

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
        read = cells.headcount if kind == "n" else cells.amount
        bare = (cell.strip("()") if cell[:1] == "(" else cell for cell in self.descriptives[kind])
        return np.array([read(cell, self.decimal) for cell in bare])


@dataclass(frozen=True)
class _Panel:
    """A block, with the role of each row and column. One or several make a table."""

    block: Block
    rows: list[Row]  # of variables
    columns: dict[int, str]  # of variables, with their names
    summary_rows: list[Row]  # such as M and SD
    summary_columns: dict[int, str]  # with the statistic in each

    @property
    def down(self) -> list[str]:
        return [row.name for row in self.rows]

    @property
    def across(self) -> list[str]:
        return list(self.columns.values())


def find_squares(log: Log) -> list[Square]:
    """The tables of a grid. A block whose columns carry on from the last continues its table."""
    blocks = find_blocks(log)
    tables: list[list[_Panel]] = []
    numbered: dict[str, str] = {}  # the names in the blocks so far, by their numbers
    for block in blocks:
        panel = _assign_roles(block, numbered, log)
        if len(blocks) == 1 and not log.options.rectangle:
            panel = _without_extra_row(panel, log)
        if not tables or not _continues(tables[-1], panel):
            tables.append([])
        tables[-1].append(panel)
        numbered |= {row.mark: row.name for row in panel.rows if row.mark}
    return [_assemble(panels, log) for panels in tables]


def _assign_roles(block: Block, numbered: Mapping[str, str], log: Log) -> _Panel:
    """Here and below, `headed` has the statistic that each column holds, or ""."""
    headed = block.header.statistic.copy()
    headed[(headed == "n") & ~block.body.large.any(axis=0)] = ""  # such an N is neuroticism
    rows, summaries = _without_summaries(block, labelled_rows(block, headed, log), headed, log)
    # A heading that looks like a statistic is a variable if a variable's row has that name.
    counted = any(map(reference, block.header.text))
    column_of = {heading: column for column, heading in enumerate(block.header.text)}
    for row in rows:
        if row.name in column_of and not (row.mark and counted):
            headed[column_of[row.name]] = ""
    if not (rows := _without_sections(block, rows, headed, log)):
        raise NoTable
    columns = _find_columns(block, rows, headed, numbered, log)
    aside = {column: kind for column, kind in enumerate(headed) if kind and column not in columns}
    return _Panel(block, rows, columns, summaries, aside)


def _without_summaries(
    block: Block, rows: list[Row], headed: np.ndarray, log: Log
) -> tuple[list[Row], list[Row]]:
    """Set aside rows such as M and SD. But N may be neuroticism, and SE self-efficacy."""
    variables: list[Row] = []
    summaries: list[Row] = []
    has_means = "mean" in [*headed, *(statistic(row.name) for row in rows)]
    column_of = {reference(x) or x: column for column, x in enumerate(block.header.text)}
    for row in rows:
        kind, line = statistic(row.name), block.body[row.at]
        named = row.name in column_of
        # Whatever has no column and follows a row of means is another summary.
        follows = has_means and variables and summaries and summaries[-1].at == row.at - 1
        if not kind and not named and follows and line.numeric.any():
            kind = "other"
        if not kind or row.mark or row.more:
            variables.append(row)
            continue
        like_r = not line.large[headed == ""].any()
        diagonal = column_of.get(row.name if named else str(len(variables) + 1))
        beside_means = has_means and kind in ("sd", "reliability")
        if (
            (diagonal is not None and line.value[diagonal] == 1 and (named or like_r))
            or (like_r and (named or kind == "n") and not beside_means)
            or (like_r and "*" in "".join(line.text))
            or line.numeric[headed == "mean"].any()  # only a variable has a mean of its own
        ):
            variables.append(row)
            continue
        # One more variable would fill the columns up to its own, and no others.
        could_be = diagonal is None or line[diagonal:].like_diagonal.all()
        if like_r and could_be and "1" in column_of and kind == "other" and not summaries:
            log.warn(
                f"The row {row.name!r} was taken for a statistic. If it is a variable, number the "
                "rows as the columns are numbered."
            )
        summaries.append(row)
    return variables, summaries


def _without_sections(block: Block, rows: list[Row], headed: np.ndarray, log: Log) -> list[Row]:
    """Drop section headings and notes. The first or last variable may look just like one."""
    content = block.body.filled
    # Under the table, words beside a label are a note that spilled over at its commas.
    end = np.flatnonzero(block.body.numeric.any(axis=1))[-1] + 1
    content[end:] &= ~block.body.word[end:]
    filled = [bool(content[row.at].any()) for row in rows]
    counted = sum(bool(reference(heading)) for heading in block.header.text)
    lookup = Lookup([row.name for row in rows])
    named = {lookup.find(heading) for heading in block.header.text[headed == ""]} - {-1}
    if any(row.mark for row in rows):
        keep = [bool(row.mark) or place in named for place, row in enumerate(rows)]
        rows = _join_wrapped(rows, filled, keep, log)
    elif len(named) * 2 > counted and len(named) > 1:
        keep = [full or place in named for place, full in enumerate(filled)]
    else:
        keep = _by_shape(block, rows, filled, headed)
    count = Counter(row.name for row in compress(rows, keep))
    section = ""
    variables = []
    seen: set[str] = set()
    for row, kept in zip(rows, keep, strict=True):
        if not kept:
            section = row.name
            continue
        if count[row.name] > 1 and section:  # the same measure under "Time 1" and "Time 2"
            row = replace(row, name=f"{row.name} ({section})")
        own = {row.name, f"number {row.mark}"} if row.mark else {row.name}
        if own & seen and not counted and len(named) < 2:
            raise NoTable
        if own & seen:
            raise log.error(
                f"{row.name!r} repeats the name or number of an earlier row. Give each variable "
                "its own, and each table its own header.",
                block.rows[row.at],
            )
        seen |= own
        variables.append(row)
    return variables


def _join_wrapped(rows: list[Row], filled: list[bool], keep: list[bool], log: Log) -> list[Row]:
    """A numbered label may run on to a second line, with its numbers beside either line."""
    joined = list(rows)
    for place in (place for place in range(1, len(rows)) if not keep[place]):
        before, row = rows[place - 1], rows[place]
        runs_on = not filled[place - 1] if filled[place] else row.name[0].islower()
        if before.mark and runs_on and row.at == before.at + 1 and not says("^note", row.name):
            at = row.at if filled[place] else before.at
            joined[place - 1] = replace(before, name=f"{before.name} {row.name}", at=at)
        elif filled[place]:
            log.warn(f"The row {row.name!r} is not numbered, and was left out.")
    return joined


def _by_shape(block: Block, rows: list[Row], filled: list[bool], headed: np.ndarray) -> list[bool]:
    """For labels with no numbers: count an empty row as a variable if the diagonal needs it."""
    places = np.flatnonzero(filled).tolist()
    marks = each(reference, block.header.text, object)
    across = np.flatnonzero(marks != "" if marks.any() else block.header.filled & (headed == ""))
    if not places or not len(across) or "mean" in headed or "sd" in headed:
        return filled
    counted = [int(mark) for mark in marks if mark] or list(range(1, len(across) + 1))
    noted = parse_caption(block.caption).diagonal
    for tried in (places, [places[0] - 1, *places], [*places, places[-1] + 1]):
        chosen = [place for place in tried if 0 <= place < len(rows)]
        if len(chosen) - max(counted) in (0, 1) and min(counted) > 0:
            diagonal = block.body[[rows[chosen[number - 1]].at for number in counted], across]
            if diagonal.like_diagonal.all() or (noted and (diagonal.value > 0.4).all()):
                return [place in chosen for place in range(len(rows))]
    return filled


def _find_columns(
    block: Block, rows: list[Row], headed: np.ndarray, numbered: Mapping[str, str], log: Log
) -> dict[int, str]:
    """Match each column to a variable: by its name, by its number, or else by its place."""
    header, body = block.header.text, block.body[[row.at for row in rows]]
    names = [row.name for row in rows]
    lookup = Lookup(names)
    filled = np.any(body.numeric, axis=0)
    marks = {**numbered, **{row.mark or str(place): row.name for place, row in enumerate(rows, 1)}}
    columns: dict[int, str] = {}
    for column, heading in enumerate(header):
        mark = reference(heading) or heading.strip("().").lower()  # 3, 3a or C
        if not headed[column] and (place := lookup.find(heading)) >= 0:
            columns[column] = names[place]
        elif mark in marks and not (headed[column] and mark in ("m", "n")):  # M and N
            columns[column] = marks[mark]
        elif reference(heading) and not headed[column] and filled[column]:
            if not columns and not any(row.mark for row in rows):
                raise NoTable
            raise log.error(f"column {heading} has no row with that number. Add the row.")
    if twice := [name for name, count in Counter(columns.values()).items() if count > 1]:
        raise log.error(f"{twice[0]!r} has two columns. Put each table on a sheet of its own.")
    free = [c for c in np.flatnonzero(filled).tolist() if c not in columns]
    if free and all(lookup.find(header[column]) >= 0 for column in columns):
        columns = _complete(block, body, names, columns, log)
    if not columns:
        raise NoTable
    for column in [c for c in free if c not in columns and not headed[c]]:
        stray = body[:, column].small & (column > min(columns))
        if header[column]:
            log.warn(
                f"The column {header[column]!r} matches no row, and was left out. If it is a "
                f"variable, give it a row or use {option('rectangle', True)}."
            )
        elif stray.any():
            raise log.error(
                "this row has a number in a column with no heading. Add the heading, or move the "
                "row's cells back under theirs.",
                block.rows[rows[stray.argmax()].at],
            )
    return columns


def _complete(
    block: Block, body: Cells, names: list[str], columns: dict[int, str], log: Log
) -> dict[int, str]:
    """Add the columns whose headings are not the label of any row. `body` has a row a name."""
    header = block.header
    unknown = [column for column in np.flatnonzero(header.filled).tolist() if column not in columns]
    plain = [column for column in unknown if not header.statistic[column]]
    others = {column: header.text[column] for column in plain if body[:, column].numeric.any()}
    is_list = "r" in header.statistic[unknown]  # its other columns are not correlations
    if (log.options.rectangle and not is_list) or _is_staircase(names, body, columns, others):
        return dict(sorted((columns | others).items()))
    if columns and not others:
        return columns
    if not (body.word.sum(axis=0) * 2 > len(names)).any():
        # An abbreviation may look like a statistic: SE is also self-efficacy.
        for unsure in (plain, unknown) if unknown else [range(1, len(header))]:
            across = sorted({*columns, *unsure})
            known = np.array([names.index(columns[c]) if c in columns else -1 for c in across])
            start = _diagonal_start(body[:, across], known, has_headings=bool(unknown))
            if start is not None:
                log.note("Columns were matched to the rows by their order.")
                return dict(zip(across[start:], names, strict=False))
        announced = "r" in block.kinds or parse_caption(block.caption).rectangle
        if announced and not (columns or is_list or body[:, list(others)].large.any()):
            log.note("The rows and the columns name different variables.")
            return others
    return columns if len(columns) >= len(others) else {}


def _is_staircase(
    names: list[str], body: Cells, columns: dict[int, str], others: dict[int, str]
) -> bool:
    """Whether this is a triangle in which one variable has only a row, and one only a column."""
    if len(others) != 1 or not 0 < len(columns) == len(names) - 1:
        return False
    (column,) = others
    row = next(place for place, name in enumerate(names) if name not in columns.values())
    if body[:, column].like_diagonal[row] and row == sum(c < column for c in columns):
        return False  # the heading is only another spelling of that row's name
    valued = ~body[[names.index(name) for name in columns.values()]][:, list(columns)].like_diagonal
    return not (valued & valued.T).any() and not body[:, column].large.any()


def _diagonal_start(body: Cells, known: np.ndarray, has_headings: bool) -> int | None:
    """The column at which a diagonal starts, with correlations beside it.

    `known` is the row that each column must get, or -1. Without headings, an empty diagonal is
    too little to go by.
    """
    count, width = body.text.shape
    like_diagonal = body.like_diagonal
    for start in range(width - max(count - 2, 0)):
        square = like_diagonal[:, start : start + count]
        beside = np.concatenate([square.diagonal(-1), square.diagonal(1)])
        if (
            ((known < 0) | (known == np.arange(width) - start)).all()
            and square.diagonal().all()
            and (~beside).sum() * 2 > count - 1 > 0
            and (has_headings or body.filled[:, start : start + count].diagonal().all())
        ):
            return start
    return None


def _without_extra_row(panel: _Panel, log: Log) -> _Panel:
    """Only in a lower triangle can the last variable do without a column."""
    *rows, last = panel.rows
    if last.mark or panel.down[:-1] != panel.across:
        return panel
    if not np.triu(panel.block.body.numeric[[x.at for x in rows]][:, list(panel.columns)], 1).any():
        return panel
    log.warn(
        f"The row {last.name!r} has no column, and was left out. If it is a variable, "
        f"use {option('rectangle', True)}."
    )
    return replace(panel, rows=rows)


def _continues(earlier: list[_Panel], panel: _Panel) -> bool:
    """Whether a panel adds cells to the table that the `earlier` ones make."""
    down, across = set(panel.down), set(panel.across)
    if all((down | across).isdisjoint(x.down + x.across) for x in earlier):
        # Labels that are all new continue a table only if their numbers do.
        return panel.rows[0].mark not in ("", "1", "a")
    overlap = any(down.intersection(x.down) and across.intersection(x.across) for x in earlier)
    known = {name for x in earlier for name in x.down}
    return not overlap and len(down & known) in (0, len(down), len(known))


def _assemble(panels: list[_Panel], log: Log) -> Square:
    in_rows = [name for panel in panels for name in panel.down]
    in_columns = [name for panel in panels for name in panel.across]
    leading = [name for name in in_columns[:1] if name not in in_rows]
    names = pd.Index(dict.fromkeys([*leading, *in_rows, *in_columns]), dtype=object)
    text = {kind: np.full((len(names), len(names)), "", dtype=object) for kind in ("r", "n", "df")}
    descriptives = {kind: np.full(len(names), "", dtype=object) for kind in DESCRIPTIVES}
    rows = np.zeros(len(names), dtype=int)
    for panel in panels:
        body, columns = panel.block.body.text, list(panel.columns)
        down, across = (names.get_indexer(pd.Index(x)) for x in (panel.down, panel.across))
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
            log.note(f"These describe the variables and are not variables: {first_few(labels)}.")
    for array in [*text.values(), *descriptives.values(), rows]:
        frozen(array)
    caption = parse_caption(" ".join(dict.fromkeys(panel.block.caption for panel in panels)))
    i, j = np.triu_indices(len(names), 1)
    has_column = names.isin(in_columns)
    return Square(names, i, j, text, descriptives, rows, has_column, caption, panels[0].block.group)
