"""Matrices without row labels, such as the files of metaSEM and LISREL."""

import numpy as np

from corrlib.findings.reading.cells import each, is_word, numbers
from corrlib.findings.reading.labels import is_count, split_numbering
from corrlib.findings.reading.layout import Block, no_table
from corrlib.findings.reading.options import Options, option
from corrlib.findings.reading.sheets import Sheet


def bare_blocks(sheet: Sheet, options: Options) -> list[Block]:
    """Bare matrices, one under another, whose names are in a header or given by the user."""
    values = numbers(sheet.cells)
    worded = each(is_word, sheet.cells, bool)
    numeric = np.isfinite(values).any(axis=1) | (sheet.cells == "NA").any(axis=1)
    rows = np.flatnonzero(numeric & ~(worded.sum(axis=1) * 2 > (sheet.cells != "").sum(axis=1)))
    if not len(rows):
        raise no_table(sheet)
    caption = " ".join(filter(None, np.delete(sheet.cells, rows, axis=0).ravel()))[:5000]
    above = [row for row in sheet.cells[: rows[0]] if (row != "").sum() > 1]
    names = list(options.names or split_numbering([x for x in above[-1] if x] if above else [])[1])
    cells = sheet.cells[rows]
    if is_count(cells[0]):
        rows, cells = rows[1:], cells[1:]
    if is_count(cells[:, 0]):
        cells = cells[:, 1:]
    cells = cells[:, : np.flatnonzero((cells != "").any(axis=0)).max(initial=0) + 1]
    width, count = cells.shape[1], len(names)
    if not len(rows) or len(rows) % width or (above and not options.names and count != width):
        raise no_table(sheet)
    # A triangle without its diagonal has one row and column fewer than it has variables.
    strict = not (numbers(cells.diagonal()) == 1).any() and count == width + 1
    if count != width + strict:
        raise sheet.error(
            f"the matrix has {width} columns and {count or 'no'} variable names. Names are needed: "
            f"give them in order with {option('names', ['A', 'B', 'C'])}."
        )
    if options.names:
        sheet.notes.append("The variables have the names given, in order.")
    blocks = []
    for start in range(0, len(rows), width):
        part = slice(start, start + width)
        lower = bool(strict and not (cells[start, 1:] != "").any())
        header, labels = names[strict and not lower :][:width], names[lower:][:width]
        kinds = np.full(width, "", dtype=object)
        block = Block(
            np.array(header, dtype=object),
            rows[part],
            cells[part],
            labels,
            [""] * width,
            kinds,
            caption,
        )
        blocks.append(block)
    return blocks
