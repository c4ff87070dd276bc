"""Which rows and columns of a block are variables, and which are statistics or sections."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from corrlib.reading.cells import Caption, Cells, each, parse_caption, says, statistic
from corrlib.reading.layout import Block, Lookup, reference
from corrlib.reading.records import Log, NoTable, option

_EXPECTED = ("sd", "reliability")  # beside a row of means


@dataclass(frozen=True)
class Row:
    """A labelled row of a block, with the rows that hold its other statistics."""

    name: str
    mark: str
    at: int
    more: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Panel:
    """A block, with the role of each row and column."""

    block: Block
    rows: list[Row]  # of variables
    columns: dict[int, str]  # of variables
    summary_rows: list[Row]  # such as M and SD
    summary_columns: dict[int, str]  # with the statistic in each


def assign_roles(block: Block, numbered: Mapping[str, str], log: Log) -> Panel:
    """`numbered` has the names of the rows in earlier blocks, by their numbers."""
    caption, headed = parse_caption(block.caption), block.header.statistic.copy()
    headed[(headed == "n") & ~(np.abs(block.body.value) > 1).any(axis=0)] = ""  # neuroticism
    rows, summaries = _without_summaries(block, _labelled_rows(block, headed, log), headed, log)
    # A heading that looks like a statistic is a variable if a variable's row has that name.
    counted = any(map(reference, block.header.text))
    last = {heading: column for column, heading in enumerate(block.header.text)}
    headed[[last[x.name] for x in rows if x.name in last and not (x.mark and counted)]] = ""
    if not (rows := _without_sections(block, rows, headed, caption, log)):
        raise NoTable
    columns = _find_columns(block, rows, headed, numbered, caption, log)
    aside = {c: kind for c, kind in enumerate(headed) if kind and c not in columns}
    return Panel(block, rows, columns, summaries, aside)


def _labelled_rows(block: Block, headed: np.ndarray, log: Log) -> list[Row]:
    """Group the rows under their labels, and find the one in each group that holds r."""
    groups: list[tuple[int, dict[str, int]]] = []  # a label's row, and the row of each statistic
    by_label: dict[str, dict[str, int]] = {}
    more: dict[str, int] = {}
    bare, explained, has_numbers = [], any(block.kinds), block.body.numeric.sum(axis=1) > 0
    repeats = Counter(label for label in block.labels if statistic(label))
    for at, (label, kind) in enumerate(zip(block.labels, block.kinds, strict=True)):
        if not block.marks[at] and repeats[label] > 1:
            label, kind = "", statistic(label)
        if kind and kind != "r" and label in by_label:  # the label is repeated beside its p or N
            more = by_label[label]
        elif label:
            more = by_label[label] = {}
            groups.append((at, more))
        elif not kind and has_numbers[at]:
            bare.append(at)
            if log.grid.separator == " " and "".join(block.body.text[at]).isdigit():
                kind = "n"  # Stata prints it under each r, with no label
        if kind:
            more.setdefault(kind, at)
    rows = [
        Row(block.labels[at], block.marks[at], more.get("r", more.get("rank", at)), more)
        for at, more in groups
    ]
    if bare and not _are_sub_rows(block.body[:, headed == ""], rows, bare):
        raise log.error("this row has numbers and no name. Add the name.", block.rows[bare[0]])
    unlabelled = block.body.text[np.array(block.labels) == ""].ravel()
    if bare or explained or any(cell.startswith(("[", "(", "p")) for cell in unlabelled):
        log.note("The rows under each correlation (p, interval, N) are not correlations.")
    if "rank" in block.kinds and "r" in block.kinds:
        log.warn("Rank correlations were skipped.")
    elif (block.body.statistic == "rank").any() or "rank" in block.kinds:
        log.warn("These are rank correlations.")
    return rows


def _are_sub_rows(body: Cells, rows: list[Row], bare: list[int]) -> bool:
    """Whether unlabelled rows of numbers are p values, and not variables that lost their names."""
    filled, first = body.numeric, bare[0]
    variables = [row for row in rows if filled[row.at].any() and not statistic(row.name)]
    if not rows or first < rows[0].at or len(bare) * 2 < len(variables):
        return False
    return (
        len(bare) > 1 or not ((body.value[first] < 0) | (filled[first] > filled[first - 1])).any()
    )


def _without_summaries(
    block: Block, rows: list[Row], headed: np.ndarray, log: Log
) -> tuple[list[Row], list[Row]]:
    """Set aside rows such as M and SD. But N may be neuroticism, and SE self-efficacy."""
    variables: list[Row] = []
    summaries: list[Row] = []
    has_means = "mean" in [*headed, *(statistic(row.name) for row in rows)]
    last = {reference(x) or x: column for column, x in enumerate(block.header.text)}
    for row in rows:
        kind, cells = statistic(row.name), block.body[row.at]
        own = last.get(row.name, -1)
        # Whatever has no column and follows a row of means is another summary.
        if not kind and own < 0 and not row.mark and variables and summaries and has_means:
            kind = "other" if summaries[-1].at == row.at - 1 and cells.numeric.any() else ""
        if not kind or row.mark or row.more:
            variables.append(row)
            continue
        small = not (np.abs(cells.value[headed == ""]) > 1).any()
        diagonal = own if own >= 0 else last.get(str(len(variables) + 1), -1)
        if (
            (diagonal >= 0 and cells.value[diagonal] == 1 and (own >= 0 or small))
            or (small and (kind == "n" or own >= 0) and not (has_means and kind in _EXPECTED))
            or cells.numeric[headed == "mean"].any()  # only a variable has a mean of its own
            or (small and "*" in "".join(cells.text))
        ):
            variables.append(row)
            continue
        # One more variable would fill the columns up to its own, and no others.
        could_be = diagonal < 0 or cells[diagonal:].like_diagonal.all()
        if small and could_be and "1" in last and kind == "other" and not summaries:
            log.warn(
                f"The row {row.name!r} was taken for a statistic. If it is a variable, number the "
                "rows as the columns are numbered."
            )
        summaries.append(row)
    return variables, summaries


def _without_sections(
    block: Block, rows: list[Row], headed: np.ndarray, caption: Caption, log: Log
) -> list[Row]:
    """Drop section headings and notes. The first or last variable may look just like one."""
    content = block.body.filled
    # Under the table, words beside a label are a note that spilled over at its commas.
    end = np.flatnonzero(block.body.numeric.any(axis=1))[-1] + 1
    content[end:] &= ~block.body.word[end:]
    filled = [bool(content[row.at].any()) for row in rows]
    counted = [int(reference(heading)) for heading in block.header.text if reference(heading)]
    named = set(map(Lookup([row.name for row in rows]).find, block.header.text[headed == ""])) - {
        -1
    }
    if any(row.mark for row in rows):
        keep = [bool(row.mark) or place in named for place, row in enumerate(rows)]
        rows = _join_wrapped(rows, filled, keep, log)
    elif len(named) * 2 > len(counted) and len(named) > 1:
        keep = [full or place in named for place, full in enumerate(filled)]
    else:
        keep = _by_shape(block, rows, filled, headed, caption)
    count, section = Counter(row.name for row in compress(rows, keep)), ""
    variables, seen = [], set[str]()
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


def _by_shape(
    block: Block, rows: list[Row], filled: list[bool], headed: np.ndarray, caption: Caption
) -> list[bool]:
    """For labels with no numbers: count an empty row as a variable if the diagonal needs it."""
    places, marks = np.flatnonzero(filled), each(reference, block.header.text, object)
    across = np.flatnonzero(marks != "" if marks.any() else block.header.filled & (headed == ""))
    if not len(places) or not len(across) or {"mean", "sd"} & {*headed}:
        return filled
    counted = [int(mark) for mark in marks if mark] or list(range(1, len(across) + 1))
    for extra in ([], [places[0] - 1], [places[-1] + 1]):
        chosen = sorted({*places, *extra} & {*range(len(rows))})
        if len(chosen) - max(counted) in (0, 1) and min(counted) > 0:
            diagonal = block.body[[rows[chosen[number - 1]].at for number in counted], across]
            if diagonal.like_diagonal.all() or (caption.diagonal and (diagonal.value > 0.4).all()):
                return [place in chosen for place in range(len(rows))]
    return filled


def _find_columns(
    block: Block,
    rows: list[Row],
    headed: np.ndarray,
    numbered: Mapping[str, str],
    caption: Caption,
    log: Log,
) -> dict[int, str]:
    """Match each column to a variable: by its name, by its number, or else by its place."""
    names, header = [row.name for row in rows], block.header.text
    cells, lookup = block.body[[row.at for row in rows]], Lookup(names)
    filled = cells.numeric.sum(axis=0) > 0
    marks = {**numbered, **{row.mark or str(place): row.name for place, row in enumerate(rows, 1)}}
    columns: dict[int, str] = {}
    for column, heading in enumerate(header):
        mark = reference(heading) or heading.strip("().").lower()  # 3, 3a or C
        if not headed[column] and (place := lookup.find(heading)) >= 0:
            columns[column] = names[place]
        elif mark in marks and (not headed[column] or mark not in "mn"):
            columns[column] = marks[mark]
        elif reference(heading) and not headed[column] and filled[column]:
            if not columns and not any(row.mark for row in rows):
                raise NoTable
            raise log.error(f"column {heading} has no row with that number. Add the row.")
    if twice := [name for name, count in Counter(columns.values()).items() if count > 1]:
        raise log.error(f"{twice[0]!r} has two columns. Put each table on a sheet of its own.")
    free = [c for c in np.flatnonzero(filled).tolist() if c not in columns]
    if free and all(lookup.find(header[column]) >= 0 for column in columns):
        stated = "r" in block.kinds or caption.rectangle
        columns = _complete(block.header, cells, names, columns, stated, log)
    if not columns:
        raise NoTable
    for column in [c for c in free if c not in columns and not headed[c]]:
        stray = (np.abs(cells.value[:, column]) < 1) & (column > min(columns))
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
    header: Cells, cells: Cells, names: list[str], columns: dict[int, str], stated: bool, log: Log
) -> dict[int, str]:
    """Add the columns whose headings are not the label of any row."""
    unknown = [c for c in np.flatnonzero(header.filled).tolist() if c not in columns]
    plain = [c for c in unknown if not header.statistic[c]]
    others = {c: header.text[c] for c in plain if cells.numeric[:, c].any()}
    is_list = "r" in header.statistic[unknown]  # its other columns are not correlations
    if (log.options.rectangle and not is_list) or _is_staircase(names, cells, columns, others):
        return dict(sorted((columns | others).items()))
    if columns and not others:
        return columns
    if not (cells.word.sum(axis=0) * 2 > len(names)).any():
        # An abbreviation may look like a statistic: SE is also self-efficacy.
        for unsure in (plain, unknown) if unknown else [range(1, len(header))]:
            across = sorted({*columns, *unsure})
            known = np.array([names.index(columns[c]) if c in columns else -1 for c in across])
            if placed := _by_position(cells[:, across], known, headed=bool(unknown)):
                log.note("Columns were matched to the rows by their order.")
                return {across[column]: names[place] for column, place in placed.items()}
        small = not (np.abs(cells.value[:, list(others)]) > 1).any()
        if stated and small and not columns and not is_list:
            log.note("The rows and the columns name different variables.")
            return others
    return columns if len(columns) >= len(others) else {}


def _is_staircase(
    names: list[str], cells: Cells, columns: dict[int, str], others: dict[int, str]
) -> bool:
    """Whether this is a triangle in which one variable has only a row, and one only a column."""
    if len(others) != 1 or not 0 < len(columns) == len(names) - 1:
        return False
    shared = cells[[names.index(name) for name in columns.values()]][:, list(columns)]
    valued, column = ~shared.like_diagonal, cells[:, min(others)]
    row = next(place for place, name in enumerate(names) if name not in columns.values())
    if column.like_diagonal[row] and row == sum(c < min(others) for c in columns):
        return False  # the heading is only another spelling of that row's name
    return not (valued & valued.T).any() and not (np.abs(column.value) > 1).any()


def _by_position(cells: Cells, known: np.ndarray, headed: bool) -> dict[int, int]:
    """Each column's row, if some run of columns has a diagonal with correlations beside it.

    `cells` has a row for each variable, and `known` is the row that a column must get, or -1.
    Without headings, an empty diagonal is too little to go by.
    """
    (count, width), like_diagonal = cells.text.shape, cells.like_diagonal
    for start in range(width - max(count - 2, 0)):
        square = like_diagonal[:, start : start + count]
        beside = np.concatenate([square.diagonal(-1), square.diagonal(1)])
        if (
            ((known < 0) | (known == np.arange(width) - start)).all()
            and square.diagonal().all()
            and (~beside).sum() * 2 > count - 1 > 0
            and (headed or cells.filled[:, start : start + count].diagonal().all())
        ):
            return {start + place: place for place in range(square.shape[1])}
    return {}
