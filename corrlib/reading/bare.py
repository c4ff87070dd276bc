"""Matrices without row labels, such as the files of metaSEM and LISREL."""

import numpy as np

from corrlib.reading.cells import each, is_word, numbers
from corrlib.reading.labels import is_count, split_numbering
from corrlib.reading.layout import Block
from corrlib.reading.sheet import Sheet, option


def bare_blocks(sheet: Sheet) -> list[Block]:
    """Bare matrices, one under another, whose names are in a header or given by the user."""
    given, values = sheet.options.names, numbers(sheet.cells)
    worded = each(is_word, sheet.cells, bool)
    numeric = np.isfinite(values).any(axis=1) | (sheet.cells == "NA").any(axis=1)
    rows = np.flatnonzero(numeric & ~(worded.sum(axis=1) * 2 > (sheet.cells != "").sum(axis=1)))
    if not len(rows):
        raise sheet.no_table()
    caption = " ".join(filter(None, np.delete(sheet.cells, rows, axis=0).ravel()))[:5000]
    above = [row for row in sheet.cells[: rows[0]] if (row != "").sum() > 1]
    names = list(given or split_numbering([x for x in above[-1] if x] if above else [])[1])
    cells = sheet.cells[rows]
    if is_count(cells[0]):
        rows, cells = rows[1:], cells[1:]
    if is_count(cells[:, 0]):
        cells = cells[:, 1:]
    cells = cells[:, : np.flatnonzero((cells != "").any(axis=0)).max(initial=0) + 1]
    width, count = cells.shape[1], len(names)
    if not len(rows) or len(rows) % width or (above and not given and count != width):
        raise sheet.no_table()
    # A triangle without its diagonal has one row and column fewer than it has variables.
    strict = not (numbers(cells.diagonal()) == 1).any() and count == width + 1
    if count != width + strict:
        raise sheet.error(
            f"the matrix has {width} columns and {count or 'no'} variable names. Names are needed: "
            f"give them in order with {option('names', ['A', 'B', 'C'])}."
        )
    if given:
        sheet.note("The variables have the names given, in order.")
    lower = bool(strict and not cells[0, 1:].any())
    header, labels = np.array(names[strict and not lower :][:width], object), names[lower:][:width]
    parts, none = (slice(x, x + width) for x in range(0, len(rows), width)), [""] * width
    return [Block(sheet, header, rows[x], cells[x], labels, none, none, caption) for x in parts]
