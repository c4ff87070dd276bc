"""A block's cells, arranged by variable: which rows and columns are variables, and which not."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from corrlib.findings.reading.captions import says
from corrlib.findings.reading.cells import each, is_gap, is_word, numbers, statistic
from corrlib.findings.reading.columns import Lookup, by_position, looks_diagonal, reference
from corrlib.findings.reading.layout import Block, no_table
from corrlib.findings.reading.options import Options
from corrlib.findings.reading.sheets import Sheet, listing


@dataclass
class Row:
    """A labelled row, with the rows under it that hold its statistics."""

    name: str
    mark: str
    at: int
    section: str = ""
    more: dict[str, int] = field(default_factory=dict)


@dataclass
class Grid:
    """The cells of one table by pair of variables, still as text."""

    caption: str
    title: str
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
        names = list(columns.values())
        last = grids[-1] if grids else None
        if last is None or not _continues(last, rows, names):
            last = Grid("", block.title[0] if block.title else "")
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
    return not any(
        names & {*down} and {*columns} & {*across} for down, across, _ in grid.panels
    ) and (names <= grid.rows.keys() or not names & grid.rows.keys())


def _variables(
    sheet: Sheet, block: Block, numbered: dict[str, str], options: Options
) -> tuple[list[Row], dict[int, str], dict[str, dict[str, str]]]:
    """The rows of variables, the variable in each column, and the cells that describe them."""
    values = numbers(block.cells)
    rows = _labelled_rows(sheet, block, values)
    headed = {c: statistic(heading) for c, heading in enumerate(block.header)}
    rows, summaries = _without_summaries(block, rows, headed, values)
    rows = _without_sections(sheet, block, rows, headed)
    if not rows:
        raise no_table(sheet)
    columns = _columns(sheet, block, rows, headed, numbered, options)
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


def _labelled_rows(sheet: Sheet, block: Block, values: np.ndarray) -> list[Row]:
    """Group the rows under their labels, and find the one in each group that holds r."""
    rows: list[Row] = []
    bare = []
    repeats = Counter(label for label in block.labels if statistic(label))
    explained = (block.kinds != "").any()
    for at, (label, mark, kind) in enumerate(
        zip(block.labels, block.marks, block.kinds, strict=True)
    ):
        if not mark and repeats[label] > 1:
            label, kind = "", statistic(label)
        if label and not (
            explained and rows and label == rows[-1].name and kind not in rows[-1].more
        ):
            rows.append(Row(re.sub("(?<=.)[ªºʰ-ʸᵃ-ᵛᶜ†‡]+$", "", label).strip(), mark, at))
        elif not kind and np.isfinite(values[at]).any():
            bare.append(at)
        elif (
            not kind
            and not rows
            and {"n", "other"} & {*map(statistic, block.cells[at, block.header != ""])}
        ):
            raise sheet.error(
                "each variable has several columns. Keep only those of r.", block.rows[at]
            )
        if kind and rows:
            rows[-1].more.setdefault(kind, at)
    filled = sum(np.isfinite(values[row.at]).any() for row in rows)
    if bare and (len(bare) * 2 <= filled - 1 or not rows or bare[0] < rows[0].at):
        raise sheet.error("this row has numbers and no name. Add the name.", block.rows[bare[0]])
    if (
        bare
        or explained
        or any(x[:1] in "[p(" for x in block.cells[np.array(block.labels) == ""].ravel() if x)
    ):
        sheet.notes.append("The rows under each correlation (p, interval, N) are not correlations.")
    if explained:
        if any("rank" in row.more for row in rows):
            both = any("r" in row.more for row in rows)
            sheet.warn(
                "Rank correlations were skipped." if both else "These are rank correlations."
            )
        for row in rows:
            row.at = row.more.get("r", row.more.get("rank", row.at))
    return rows


def _without_summaries(
    block: Block, rows: list[Row], headed: dict[int, str], values: np.ndarray
) -> tuple[list[Row], list[Row]]:
    """Set aside rows such as M and SD. But N may be neuroticism, and SD social desirability."""
    variables, summaries = [], []
    has_means = any(statistic(row.name) == "mean" for row in rows) or "mean" in headed.values()
    plain = np.array([not kind for kind in headed.values()])
    for row in rows:
        kind = statistic(row.name)
        own = [c for c, heading in enumerate(block.header) if heading == row.name][-1:]
        small = not (np.abs(values[row.at, plain]) > 1).any()
        crossed = bool(own) and values[row.at, own[0]] == 1
        paired = (
            small
            and (kind == "n" or bool(own))
            and not (kind in ("sd", "reliability") and has_means)
        )
        if not kind or row.mark or row.more or crossed or paired:
            variables.append(row)
            if own and (not row.mark or not any(map(reference, block.header))):
                headed[own[0]] = ""
        else:
            summaries.append(row)
    return variables, summaries


def _without_sections(
    sheet: Sheet, block: Block, rows: list[Row], headed: dict[int, str]
) -> list[Row]:
    """Drop section headings and notes. The first or last variable may look just like one."""
    filled = [bool((block.cells[row.at] != "").any()) for row in rows]
    counted = [int(reference(heading)) for heading in block.header if reference(heading)]
    lookup = Lookup([row.name for row in rows])
    named = {lookup.find(heading) for c, heading in enumerate(block.header) if not headed[c]}
    if any(row.mark for row in rows):
        keep = [bool(row.mark) or place in named for place, row in enumerate(rows)]
        for place, row in enumerate(rows[1:], 1):
            before = rows[place - 1]
            # A long label runs on to a second line, and its numbers stand beside either.
            runs_on = filled[place] > filled[place - 1] or (
                row.name[0].islower() and not filled[place]
            )
            if before.mark and not keep[place] and runs_on and row.at == before.at + 1:
                before.name += f" {row.name}"
                before.at = row.at if filled[place] else before.at
            elif filled[place] and not keep[place]:
                sheet.warn(
                    f"The row {row.name!r} has no number, as the variables do, and was left out."
                )
    elif len(named - {-1}) * 2 > len(counted) and len(named - {-1}) > 1:
        keep = [full or place in named for place, full in enumerate(filled)]
    else:
        keep = _by_shape(block, rows, filled, headed, counted)
    section = ""
    for row, kept in zip(rows, keep, strict=True):
        row.section = section = section if kept else row.name
    rows = [row for row, kept in zip(rows, keep, strict=True) if kept]
    count = Counter(row.name for row in rows)
    for row in rows:
        if count[row.name] > 1 and row.section:  # the same measure under "Time 1" and "Time 2"
            row.name += f" ({row.section})"
    for field_ in ("name", "mark"):
        seen = Counter(getattr(row, field_) for row in rows)
        if twice := [
            row for row in rows if getattr(row, field_) and seen[getattr(row, field_)] > 1
        ]:
            if not counted and len(named - {-1}) < 2:
                raise no_table(sheet)
            raise sheet.error(
                f"{getattr(twice[0], field_)!r} labels two rows. Give each variable its own name and "
                "number, and each table its own header.",
                block.rows[twice[-1].at],
            )
    return rows


def _by_shape(
    block: Block, rows: list[Row], filled: list[bool], headed: dict[int, str], counted: list[int]
) -> list[bool]:
    """For labels with no numbers: count an empty row as a variable if the diagonal needs it."""
    places = np.flatnonzero(filled)
    across = [
        c
        for c, heading in enumerate(block.header)
        if reference(heading) or (heading and not counted and not headed[c])
    ]
    if not len(places) or not across or any(kind in ("mean", "sd") for kind in headed.values()):
        return filled
    counted = counted or list(range(1, len(across) + 1))
    for extra in ([], [places[0] - 1], [places[-1] + 1]):
        chosen = sorted({*places, *extra} & {*range(len(rows))})
        if len(chosen) - max(counted) in (0, 1) and min(counted) > 0:
            diagonal = block.cells[[rows[chosen[number - 1]].at for number in counted], across]
            alphas = says("diagonal", block.caption) and (numbers(diagonal) > 0.4).all()
            if looks_diagonal(diagonal).all() or alphas:
                return [place in chosen for place in range(len(rows))]
    return filled


def _columns(
    sheet: Sheet,
    block: Block,
    rows: list[Row],
    headed: dict[int, str],
    numbered: dict[str, str],
    options: Options,
) -> dict[int, str]:
    """Match each column to a variable: by its name, by its number, or else by its place."""
    names = [row.name for row in rows]
    cells = block.cells[[row.at for row in rows]]
    values = numbers(cells)
    lookup = Lookup(names)
    marks = numbered | {row.mark or str(place): row.name for place, row in enumerate(rows, 1)}
    columns: dict[int, str] = {}
    for column, heading in enumerate(block.header):
        mark = reference(heading) or heading.strip("().").lower()
        if not headed[column] and (place := lookup.find(heading)) >= 0:
            columns[column] = names[place]
        elif mark in marks and (not headed[column] or mark not in "mn"):
            columns[column] = marks[mark]
        elif reference(heading) and not headed[column] and np.isfinite(values[:, column]).any():
            if not columns and not any(row.mark for row in rows):
                raise no_table(sheet)
            raise sheet.error(f"column {heading} has no row with that number. Add the row.")
    if twice := [name for name, count in Counter(columns.values()).items() if count > 1]:
        raise sheet.error(f"{twice[0]!r} has two columns. Put each table on a sheet of its own.")
    has_numbers = np.isfinite(values).any(axis=0)
    free = [c for c in headed if c not in columns and not headed[c] and has_numbers[c]]
    by_number = any(
        reference(block.header[c]) and lookup.find(block.header[c]) < 0 for c in columns
    )
    if not by_number and free:
        worded = (each(is_word, cells, bool).sum(axis=0) * 2 > len(rows)).any()
        columns = _unnamed(sheet, block, names, cells, columns, free, worded, options)
    if not columns:
        raise no_table(sheet)
    for column in [c for c in free if c not in columns]:
        if block.header[column]:
            sheet.warn(f"The column {block.header[column]!r} matches no row, and was left out.")
        elif (
            min(columns) < column
            and not looks_diagonal(cells[:, column]).all()
            and (np.abs(values[:, column]) < 1).any()
        ):
            raise sheet.error(
                "this row has a number in a column with no heading. Add the heading, or move the "
                "row's cells back under theirs.",
                block.rows[rows[int(np.isfinite(values[:, column]).argmax())].at],
            )
    return columns


def _unnamed(
    sheet: Sheet,
    block: Block,
    names: list[str],
    cells: np.ndarray,
    columns: dict[int, str],
    free: list[int],
    worded: bool,
    options: Options,
) -> dict[int, str]:
    """Add the columns whose headings are not the label of any row."""
    headings = {c: block.header[c] for c in free if block.header[c]}
    if options.rectangle:
        return dict(sorted((columns | headings).items()))
    if columns and not headings:
        return columns
    spare = [
        c
        for c, x in enumerate(block.header)
        if x and not statistic(x) and all(map(is_gap, cells[:, c]))
    ]
    across = sorted({*columns, *(headings or free), *spare})
    known = np.array([names.index(columns[c]) if c in columns else -1 for c in across])
    if (
        not worded
        and (placed := by_position(cells[:, across], known)) is not None
        and len(names) > 1
    ):
        sheet.notes.append("Columns whose headings are not row labels were matched by their order.")
        return {c: names[place] for c, place in zip(across, placed, strict=True) if place >= 0}
    if (
        len(across) == len(names)
        and (known[1:] == np.arange(len(names) - 1)).all()
        and known[0] < 0
        and headings
    ):
        # A lower triangle whose first variable has a column and no row.
        if looks_diagonal(cells[:, across[1:]].diagonal()).all():
            return dict(sorted((columns | headings).items()))
    pearson = "r" in block.kinds or says(r"correlations? (between|of|with)", block.caption)
    if pearson and not worded and not (np.abs(numbers(cells[:, free])) > 1).any() and not columns:
        sheet.warn("Rows and columns name different variables; each cell is read as their r.")
        return headings
    if len(columns) * 2 < len(across):
        raise no_table(sheet)
    return columns
