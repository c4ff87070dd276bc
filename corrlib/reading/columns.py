"""Which variable each column of a square table stands for."""

from collections import Counter

import numpy as np

from corrlib.reading.captions import says
from corrlib.reading.cells import each, is_word, looks_diagonal, numbers, statistic
from corrlib.reading.labels import Lookup, reference
from corrlib.reading.layout import Block
from corrlib.reading.rows import Row


def find_columns(block: Block, rows: list[Row], numbered: dict[str, str]) -> dict[int, str]:
    """Match each column to a variable: by its name, by its number, or else by its place."""
    sheet, headed, names = block.sheet, block.headed, [row.name for row in rows]
    values = block.values[[row.at for row in rows]]
    filled = np.isfinite(values).any(axis=0)
    lookup = Lookup(names)
    marks = numbered | {row.mark or str(place): row.name for place, row in enumerate(rows, 1)}
    columns: dict[int, str] = {}
    for column, heading in enumerate(block.header):
        mark = reference(heading) or heading.strip("().").lower()  # 3, 3a or C
        if not headed[column] and (place := lookup.find(heading)) >= 0:
            columns[column] = names[place]
        elif mark in marks and (not headed[column] or mark not in "mn"):
            columns[column] = marks[mark]
        elif reference(heading) and not headed[column] and filled[column]:
            if not columns and not any(row.mark for row in rows):
                raise sheet.no_table()
            raise sheet.error(f"column {heading} has no row with that number. Add the row.")
    if twice := [name for name, count in Counter(columns.values()).items() if count > 1]:
        raise sheet.error(f"{twice[0]!r} has two columns. Put each table on a sheet of its own.")
    free = [c for c in np.flatnonzero(filled).tolist() if c not in columns]
    by_number = any(lookup.find(block.header[column]) < 0 for column in columns)
    if free and not by_number:
        columns = _complete(block, rows, columns)
    if not columns:
        raise sheet.no_table()
    for column in [c for c in free if c not in columns and not headed[c]]:
        stray = (np.abs(values[:, column]) < 1) & (column > min(columns))
        if block.header[column]:
            sheet.warn(f"The column {block.header[column]!r} matches no row, and was left out.")
        elif stray.any():
            raise sheet.error(
                "this row has a number in a column with no heading. Add the heading, or move the "
                "row's cells back under theirs.",
                block.rows[rows[stray.argmax()].at],
            )
    return columns


def _complete(block: Block, rows: list[Row], columns: dict[int, str]) -> dict[int, str]:
    """Add the columns whose headings are not the label of any row."""
    sheet, names, cells = block.sheet, [x.name for x in rows], block.cells[[x.at for x in rows]]
    values = numbers(cells)
    unknown = {c: x for c, x in enumerate(block.header) if x and c not in columns}
    plain = [c for c, heading in unknown.items() if not statistic(heading)]
    others = {c: unknown[c] for c in plain if np.isfinite(values[:, c]).any()}
    if sheet.options.rectangle or _is_staircase(names, cells, columns, others):
        return dict(sorted((columns | others).items()))
    if columns and not others:
        return columns
    if not (each(is_word, cells, bool).sum(axis=0) * 2 > len(names)).any():
        # An abbreviation may look like a statistic: SE is also self-efficacy.
        for unsure in (plain, unknown) if unknown else [range(1, cells.shape[1])]:
            across = sorted({*columns, *unsure})
            known = np.array([names.index(columns[c]) if c in columns else -1 for c in across])
            if placed := _by_position(cells[:, across], known, headed=bool(unknown)):
                sheet.note("Columns were matched to the rows by their order.")
                return {across[column]: names[place] for column, place in placed.items()}
        stated = "r" in block.kinds or says(r"correlations? (between|of|with)", block.caption)
        if stated and not columns and not (np.abs(values[:, list(others)]) > 1).any():
            sheet.note("The rows and the columns name different variables.")
            return others
    return columns if len(columns) >= len(others) else {}


def _is_staircase(
    names: list[str], cells: np.ndarray, columns: dict[int, str], others: dict[int, str]
) -> bool:
    """Whether this is a triangle without its empty row, so that one variable has only a column."""
    if len(others) != 1 or not columns:
        return False
    matched, column = list(columns.values()), min(others)
    if column < min(columns) and matched == names[:-1]:
        empty = cells[:, list(columns)][np.triu_indices(len(names), 0, len(matched))]
    elif column > max(columns) and matched == names[1:]:
        empty = cells[:, list(columns)][np.tril_indices(len(names), -1, len(matched))]
    else:
        return False
    return bool(looks_diagonal(empty).all() and not (np.abs(numbers(cells[:, column])) > 1).any())


def _by_position(cells: np.ndarray, known: np.ndarray, headed: bool) -> dict[int, int]:
    """Each column's row, if some run of columns has a diagonal with correlations beside it.

    `cells` has a row for each variable, and `known` is the row that a column must get, or -1.
    Without headings, an empty diagonal is too little to go by.
    """
    count, width = cells.shape
    for start in range(width - max(count - 2, 0)):
        square = cells[:, start : start + count]
        placed = np.arange(width) - start
        diagonal = square.diagonal()
        beside = np.concatenate([square.diagonal(-1), square.diagonal(1)])
        if (
            ((known < 0) | (known == placed)).all()
            and looks_diagonal(diagonal).all()
            and (~looks_diagonal(beside)).sum() * 2 > count - 1 > 0
            and (headed or (diagonal != "").all())
        ):
            return {start + place: place for place in range(square.shape[1])}
    return {}
