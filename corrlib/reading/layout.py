"""The parts of a square table: its caption, header, labels, descriptives and correlations."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corrlib.reading.captions import says
from corrlib.reading.cells import each, is_word, numbers, statistic
from corrlib.reading.labels import Lookup, is_count, reference, split_numbering
from corrlib.reading.loading import MAX_SQUARE_ROWS
from corrlib.reading.sheet import NoTable, Sheet, option

MAX_VARIABLES = 2_000
_NOTE = re.compile(
    r"(?i)notes?[.:]|[*†‡]+\S* \S+ \S.*[^*]$|\W*(ns?|p) ?[=<]|table \w{,3}\d|source:"
)
_NOT_R = re.compile(r"(?i)(p|n|p.?values?|probability values|significance|sample sizes?):?")
_STARTS_WITH_1 = re.compile(r"\(?1[.)]? \w")
_FOOTNOTE = re.compile("(?<=.) ?[ªʰ-ʸᵃ-ᵛᶜ†‡]+$")


@dataclass
class Block:
    """The rows under one header. A sheet has several if it stacks tables or continues one."""

    sheet: Sheet
    header: np.ndarray
    rows: np.ndarray  # their places in the sheet
    cells: np.ndarray  # without the labels, their numbers and the names of statistics
    labels: list[str]
    marks: list[str]  # each row's number, or ""
    kinds: list[str]  # the statistic in each row, where a column names it (SPSS, jamovi)
    caption: str = ""

    def __post_init__(self) -> None:
        self.values = numbers(self.cells)
        self.headed = each(statistic, self.header, object)  # the statistic in each column, or ""
        small = ~(np.abs(self.values) > 1).any(axis=0)
        self.headed[(self.headed == "n") & small] = ""  # this N is neuroticism


def find_blocks(sheet: Sheet) -> list[Block]:
    """Find the column of labels, then divide the sheet at its headers. No labels, no blocks."""
    if len(sheet.codes) > MAX_SQUARE_ROWS or sheet.codes.shape[1] > MAX_VARIABLES + 20:
        raise NoTable(
            f"{sheet.where} has no columns x1, x2 and r, and is too large for a square table "
            f"({MAX_VARIABLES:,} variables). Name a list's columns with "
            f"{option('columns', {'x1': 'A', 'x2': 'B', 'r': 'C'})}."
        )
    if sheet.cells.shape[1] < 2 or not np.isfinite(numbers(sheet.cells)).any():
        raise sheet.no_table()
    label = _label_column(sheet.cells)
    if label is None:
        return []
    if sheet.options.names:
        sheet.note("The table has its own names, so those given were not used.")
    remarks = np.array([_is_remark(row, label) for row in sheet.cells])
    cells = each(lambda cell: _FOOTNOTE.sub("", cell), sheet.cells, object)
    cells[remarks] = ""
    kinds, full = _row_kinds(cells, label), list(cells[:, label])
    marks, labels = split_numbering(full)
    cells[:, label] = ""
    headers = _header_rows(cells, full, labels, marks)
    if not any(marks):
        marks = _number_column(cells, label, headers)
    blocks: list[Block] = []
    for header, end in zip(headers, [*headers[1:], len(cells)], strict=True):
        part = slice(header + 1, end)
        if not np.isfinite(numbers(cells[part])).any():
            continue  # the upper line of a header on two lines
        # A lone "N" above a header may also be the last row of the table before.
        title = "" if kinds[header - 1] else "".join(sheet.cells[header - 1])
        again = blocks and {*sheet.cells[header]} == {*sheet.cells[blocks[0].rows[0] - 1]}
        if again and _NOT_R.fullmatch(title) and title not in cells[header]:
            sheet.note(f"The table under {title!r} holds no correlations, and was skipped.")
            continue
        headings = _headings(cells[:end], header, full[header], labels[part])
        rows = np.arange(header + 1, end)
        blocks.append(
            Block(sheet, headings, rows, cells[part], labels[part], marks[part], kinds[part])
        )
    if not blocks:
        raise sheet.no_table()
    _share_captions(sheet, blocks, remarks)
    return blocks


def _label_column(cells: np.ndarray) -> int | None:
    """The first column that is about as rich in distinct words as any."""
    scores = []
    # A row with one cell may be a title, unless it is numbered.
    shared = cells[
        ((cells != "").sum(axis=1) > 1) | each(_STARTS_WITH_1.match, cells, bool).any(axis=1)
    ]
    for column in shared.T:
        words = [x for x in pd.unique(column) if is_word(x) and not _NOTE.match(x)]
        words = [x for x in words if len(x) == 1 or not statistic(x)]
        scores.append(sum(min(len(x), 5) for x in words) if len(words) > 1 else 0)
    best = max(scores, default=0)
    if not best:  # unless the names are all digits, there are none
        mirrored = list(cells[0, 1:]) == list(cells[1:, 0]) and not is_count(cells[0, 1:])
        return 0 if mirrored and (np.abs(numbers(cells[0, 1:])) > 1).all() else None
    first = next(c for c, score in enumerate(scores) if score >= 0.6 * best)
    return first + _is_section_column(cells[:, first:])


def _is_section_column(cells: np.ndarray) -> bool:
    """Whether the first column only groups the variables, which the second names."""
    rows = cells[(np.abs(numbers(cells)) < 1).any(axis=1)]
    if cells.shape[1] < 2 or not len(rows) or not each(is_word, rows[:, 1], bool).all():
        return False
    if any(split_numbering(cells[:, 0].tolist())[0]):
        return False
    first, second = ({x for x in rows[:, c] if is_word(x) and not statistic(x)} for c in (0, 1))
    return len(second) > len(first) or any(split_numbering(cells[:, 1].tolist())[0])


def _is_remark(row: np.ndarray, label: int) -> bool:
    """Whether a row is a title or a note, which may have spilled into several cells at commas."""
    filled = np.flatnonzero(row != "")
    first = row[filled[0]] if len(filled) else ""
    if re.match(r"(?i)notes?[.:] ", first):
        return True
    if _NOTE.match(first):
        # It may also be the corner of the header, as in "N = 212, M, SD, 1, 2".
        return bool(np.isfinite(numbers(row[filled[1:]])).sum() < 2 and len(filled) < 5)
    return len(filled) == 1 and filled[0] < label and is_word(first)


def _row_kinds(cells: np.ndarray, label: int) -> list[str]:
    """Take out the column that says which row holds r, p or N, and return what it says."""
    for column in [c for c in (label, label + 1, label + 2, label - 1) if 0 <= c < cells.shape[1]]:
        kinds = each(statistic, cells[:, column], object)
        is_r = (kinds == "r") | (kinds == "rank")
        if (is_r & np.isfinite(numbers(cells)).any(axis=1)).sum() >= 1 + (column <= label):
            if column != label:
                kinds[(kinds == "") & (cells[:, column] != "")] = "other"
            cells[kinds != "", column] = ""
            return list(kinds)
    return [""] * len(cells)


def _header_rows(
    cells: np.ndarray, full: list[str], labels: list[str], marks: list[str]
) -> list[int]:
    """Rows that count the variables or repeat their names; or else the row above the numbers."""
    lookup, values = Lookup(labels), numbers(cells)
    named = each(lookup.find, cells, int)
    counted = each(lambda cell: int(reference(cell) or -1), cells, int)
    lettered = each({*marks}.__contains__, cells, bool)  # "2a" is a heading, not a footnoted 2
    stray = np.isfinite(values) & (counted < 0) & (named < 0) & ~lettered
    headers: list[int] = []
    reach = 1
    for row in np.flatnonzero((cells != "").any(axis=1)):
        counts = counted[row, counted[row] >= 0]
        if stray[row].any() or marks[row]:
            continue
        names = set(named[row, named[row] >= 0])
        fresh = not headers and not np.isfinite(values[:row]).any()  # nothing but titles so far
        like_first = (
            not headers or full[row] in ("", full[headers[0]]) or says("^variable", full[row])
        )
        last_column = headers and not full[row] and (cells[row] != "").sum() == 1  # of a long table
        if len(names) > (0 if last_column else 1) and len(counts) <= len(names):
            headers.append(int(row))
        elif (
            len(set(counts)) == len(counts) > (0 if fresh or reach > 1 else 1)
            and like_first
            and 1 <= counts.min() <= reach + 1
            and counts.max() <= len(cells)
            and (len(counts) > 1 or counts[0] > 1 or _has_words(cells[row], full[row], fresh))
        ):
            headers.append(int(row))
            reach = max(reach, counts.max())
    if headers:
        return headers
    labelled = np.array(full, dtype=object) != ""
    first = np.argmax(np.isfinite(values).any(axis=1) & labelled)
    above = np.flatnonzero(each(is_word, cells[:first], bool).any(axis=1))
    return [int(above[-1]) if len(above) else -1]


def _has_words(row: np.ndarray, corner: str, fresh: bool) -> bool:
    """Whether a row with a lone 1 is the header of two variables, and not the first diagonal."""
    return fresh and (not corner or says("^(variable|measure)", corner) or any(map(is_word, row)))


def _number_column(cells: np.ndarray, label: int, headers: list[int]) -> list[str]:
    """Take out a column beside the labels that numbers them 1, 2, 3, and return the numbers."""
    places = np.arange(len(cells))
    body = (places > headers[0]) & ~np.isin(places, headers)
    for column in (label - 1, label + 1):
        if 0 <= column < cells.shape[1]:
            marks = np.where(body, each(reference, cells[:, column], object), "")
            ranks = np.array([int(mark) for mark in marks if mark])
            if len(ranks) > 1 and ranks[0] == 1 and (np.diff(ranks) == 1).mean() > 0.5:
                cells[body, column] = ""
                return list(marks)
    return [""] * len(cells)


def _headings(cells: np.ndarray, header: int, corner: str, labels: list[str]) -> np.ndarray:
    if header < 0:
        return np.full(cells.shape[1], "", dtype=object)
    headings = cells[header].copy()
    if header > 0:  # "M" and "SD" are often merged over two header rows
        above = each(statistic, cells[header - 1], object)
        headings = np.where((headings == "") & (above != ""), cells[header - 1], headings)
    below = each(statistic, cells[header + 1], object)
    if (below == "r").sum() > 1:  # each variable has several columns, such as r and p
        spread = pd.Series(headings).replace("", None).ffill().fillna("").to_numpy(object)
        headings = np.where(below == "r", spread, np.where(below != "", "p", headings))
    last = np.flatnonzero((cells[header + 1 :] != "").any(axis=0))[-1]
    short = not headings[last:].any()
    if short and (corner == "1" or statistic(corner) == "mean" or Lookup(labels).find(corner) >= 0):
        # R writes no corner cell, and Word adds one before each numbered label.
        start = np.flatnonzero(np.isfinite(numbers(cells[header + 1 :])).any(axis=0))[0]
        headings = np.insert(headings[:-1], start, corner)
    return headings


def _share_captions(sheet: Sheet, blocks: list[Block], remarks: np.ndarray) -> None:
    """Give each block the text above its header and below its last number."""
    ends = [b.rows[np.flatnonzero((b.cells != "").any(axis=1))[-1]] + 1 for b in blocks]
    starts = [b.rows[0] for b in blocks]
    lines = np.array([" ".join(filter(None, row)) for row in sheet.cells], dtype=object)
    title, noted = list(lines[: starts[0]]), np.where(remarks, lines, "")
    for place, block in enumerate(blocks):
        last = place + 1 == len(blocks)
        below = list(lines[ends[place] : None if last else starts[place + 1]])
        # Between two tables, the next one's title starts at "Table 2" or "Study 2", or after a gap.
        cuts = [i for i, x in enumerate(below) if says(r"^(table|study|sample|panel) ", x)]
        cuts = cuts or [i for i, x in enumerate(below[:-2]) if not x][-1:]
        cut = len(below) if last else cuts[0] if cuts else len(below) - 1
        inside = noted[starts[place] : ends[place]]
        block.caption = " ".join(filter(None, [*title, *inside, *below[:cut]]))[:5000]
        title = below[cut:]
