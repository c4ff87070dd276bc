"""The parts of a square table: its labels with their numbering, its headers and its captions."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from corrlib.reading.cells import Cells, classify, each, is_word, last_filled, says, statistic
from corrlib.reading.records import MAX_SQUARE_ROWS, MAX_VARIABLES, Log, NoTable, option

_NOTE = re.compile(
    r"(?i)notes?[.:]|[*†‡]+\S* \S+ \S.*[^*]$|\W*(ns?|p) ?[=<]|table \w{,3}\d|source:|\$\S|a\. \w+ ="
)
_NOT_R = re.compile(
    r"(?i)\$?(p|n|p.?values?|probability values|significance|sample sizes?)( ?[:(].*)?"
)
_FOOTNOTE = re.compile("(?<=.) ?[ªʰ-ʸᵃ-ᵛᶜ†‡]+$")
_UNIT = r"(?:second|minute|hour|day|week|month|year|item)s?\b"  # "1 year turnover" is a name
_MARK = rf"\d{{1,4}}(?=[.):\]]| (?!{_UNIT}))|\d{{1,3}}[a-z](?=[.)] )|[A-Za-z](?=[.)] )"
_NUMBERED = re.compile(rf"[(\[]?({_MARK})[.):\]]* ?(?:[-–] )?(.*\w.*)")
_REFERENCE = re.compile(r"[(\[]?(?:[VXvx]\.?|-(?!0))?(\d{1,4})(?:[.,]0*)?[)\]]?")


def reference(cell: str) -> str:
    """The number in a heading such as ``3``, ``(3)``, Excel's ``-3`` or R's ``X3``, or ""."""
    found = _REFERENCE.fullmatch(cell)
    return str(int(found[1])) if found else ""


def split_numbering(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each label's number or letter ("" if it has none), and the label without it.

    Numbers count only as a series, and without punctuation only below 100. So "360 degree
    feedback" keeps its name, and so do "2018 sales" and "2019 sales".
    """
    found = [_NUMBERED.fullmatch(label) for label in labels]
    marks = [match[1].lstrip("0").lower() if match else "" for match in found]
    ranks = [int(re.sub(r"\D", "", mark) or ord(mark) - 96) if mark else -9 for mark in marks]
    taken = set(ranks)
    in_series = [bool(taken & {rank - 2, rank - 1, rank + 1, rank + 2}) for rank in ranks]
    series = list(compress(ranks, in_series))
    bare = all(re.match(r"\d+ ", label) for label in compress(labels, in_series))
    if len(series) < 2 or (np.diff(series) == 1).mean() < 0.5 or (bare and min(series) > 99):
        return [""] * len(labels), list(labels)
    names = list(labels)
    for place, match in enumerate(found):
        if match and in_series[place]:
            names[place] = match[2]
        else:
            marks[place] = ""
    return marks, names


class Lookup:
    """Finds the label that a heading repeats, in any spelling or by its short form."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = list(labels)
        self._spelled: dict[tuple[int, str], set[str]] = {}  # by strictness and spelling
        for label in filter(None, labels):
            short = re.fullmatch(r"(.+?) ?\(([^\W\d]\w{,11})\)", label)  # as in "Job autonomy (JA)"
            self._spelled[-1, label] = {label}
            for form in [label, *short.groups()] if short else [label]:
                for key in enumerate(_spellings(form)):
                    self._spelled.setdefault(key, set()).add(label)

    def find(self, heading: str) -> int:
        """The place of the one label that fits, or -1."""
        numbered = _NUMBERED.fullmatch(re.sub(r"^X(?=\d)", "", heading))
        for form in [heading, numbered[2]] if numbered else [heading]:
            for key in [(-1, form), *enumerate(_spellings(form))]:
                if len(fitting := self._spelled.get(key, ())) == 1:
                    return self._labels.index(*fitting)
        return -1


def _spellings(name: str) -> list[str]:
    """Ways to write a name, strictest first. R writes "Job autonomy" as Job.autonomy."""
    folded = name.casefold()
    return [name, "".join(folded.split()), re.sub(r"[\W_]+", "", folded) or name]


@dataclass(frozen=True)
class Block:
    """The rows under one header. A grid has several if it stacks tables or continues one."""

    header: Cells
    body: Cells  # without the labels, their numbers and the names of statistics
    rows: np.ndarray  # their places in the grid
    labels: Sequence[str]
    marks: Sequence[str]  # each row's number, or ""
    kinds: Sequence[str]  # the statistic in each row, where a column names it (SPSS, jamovi)
    caption: str
    group: str = ""  # of one of several tables under the same header


@dataclass(frozen=True)
class Row:
    """A label in a block, with the rows of the body that belong to it."""

    name: str
    mark: str
    at: int  # the row that holds r
    more: Mapping[str, int]  # the row of each statistic that is named, such as p and N


def find_blocks(log: Log) -> list[Block]:
    """Find the column of labels, then divide the grid at its headers."""
    grid = log.grid
    if len(grid.codes) > MAX_SQUARE_ROWS or grid.codes.shape[1] > MAX_VARIABLES + 20:
        raise NoTable(f"It is too large for a square table ({MAX_VARIABLES:,} variables). ")
    whole = classify(each(lambda cell: _FOOTNOTE.sub("", cell), grid.cells, object))
    if grid.codes.shape[1] < 2 or not whole.numeric.any():
        raise NoTable
    if (label := _label_column(whole)) is None:
        return _bare_blocks(whole, log)
    remarks = np.array([_is_remark(whole[row], label) for row in range(len(whole))])
    cells, kinds = _take_kinds(whole.without(remarks), label)
    printed = list(cells.text[:, label])
    marks, labels = split_numbering(printed)
    cells = cells.without(np.s_[:, label])
    headers = _header_rows(cells, printed, labels, marks)
    if not any(marks):
        cells, marks = _take_numbers(cells, label, headers)
    parts = [slice(header + 1, end) for header, end in pairwise([*headers, len(cells)])]
    # The upper line of a header on two lines has no numbers under it.
    if not (parts := [part for part in parts if cells[part].numeric.any()]):
        raise NoTable
    blocks: list[Block] = []
    skipping = False
    for part, caption in zip(parts, _captions(whole, cells, parts, remarks), strict=True):
        header = part.start - 1
        # A lone "N" above a header may also be the last row of the table before.
        title = "" if kinds[header - 1] else " ".join(filter(None, whole.text[header - 1]))
        same_names = blocks and set(whole.text[header]) <= set(whole.text[: parts[0].stop].flat)
        if same_names and _NOT_R.fullmatch(title) and title not in cells.text[header]:
            log.note(f"The table under {title!r} holds no correlations, and was skipped.")
            skipping = True
        elif not cells.numeric[header - 1].any():  # or else the table before carries on
            skipping = False
        if skipping:
            continue
        headings = classify(_headings(cells[: part.stop], header, printed[header], labels[part]))
        rows = np.arange(part.start, part.stop)
        caption = f"{grid.caption} {caption}"
        block = Block(headings, cells[part], rows, labels[part], marks[part], kinds[part], caption)
        blocks += _by_group(block, label)
    return blocks


def _by_group(block: Block, label: int) -> list[Block]:
    """Divide a block where its labels start again beside a new group, as in SPSS's split file."""
    first = next(filter(None, block.labels), "")
    starts = [
        at for at, x in enumerate(block.labels) if x == first and block.kinds[at] in ("", "r")
    ]
    beside = block.body.text[starts]
    column = next((c for c in range(label) if len(set(beside[:, c]) - {""}) == len(starts)), None)
    controlled = says("control variables", block.caption)  # one sample's partial correlations
    if len(starts) < 2 or column is None or first not in block.header.text or controlled:
        return [block]
    header, body = block.header.without(column), block.body.without(np.s_[:, column])
    rows, labels, marks, kinds = block.rows, block.labels, block.marks, block.kinds
    parts = [slice(start, end) for start, end in pairwise([*starts, len(body)])]
    return [
        Block(header, body[x], rows[x], labels[x], marks[x], kinds[x], block.caption, group)
        for x, group in zip(parts, beside[:, column], strict=True)
    ]


def _label_column(cells: Cells) -> int | None:
    """As a rule, the first column that is about as rich in distinct words as any."""
    # A row with one cell may be a title, unless it is numbered.
    numbered = each(re.compile(r"\(?1[.)]? \w").match, cells.text, bool).any(axis=1)
    table = cells[(cells.filled.sum(axis=1) > 1) | numbered]
    scores = [_richness(table[:, column]) for column in range(table.text.shape[1])]
    if not any(scores):  # unless the names are all digits, there are none
        across = cells[0, 1:]
        mirrored = list(across.text) == list(cells.text[1:, 0]) and not _is_count(across.text)
        return 0 if mirrored and across.large.all() else None
    first = next(column for column, score in enumerate(scores) if score >= 0.6 * max(scores))
    if _is_section_column(cells[:, first:]):
        first += 1
    # A column of studies or groups may be richer, but it is the labels that repeat the header.
    headings = set(table.text[0, table.word[0]])
    repeats = [len(headings.intersection(column)) for column in table.text[1:].T]
    return int(np.argmax(repeats)) if max(repeats) > 1 and not repeats[first] else first


def _richness(column: Cells) -> int:
    """The letters in a column's distinct names, counting up to five of each. One name is none."""
    words = {word for word in column.text[column.word] if not _NOTE.match(word)}
    names = [word for word in words if len(word) == 1 or not statistic(word)]
    return sum(min(len(name), 5) for name in names) if len(names) > 1 else 0


def _is_section_column(cells: Cells) -> bool:
    """Whether the first column only groups the variables, which the second names."""
    rows = cells[cells.small.any(axis=1)]
    if cells.text.shape[1] < 2 or not len(rows) or not rows.word[:, 1].all():
        return False
    numbered = [any(split_numbering(column.tolist())[0]) for column in cells.text.T[:2]]
    is_name = rows.word & (rows.statistic == "")
    names = [set(rows.text[is_name[:, column], column]) for column in (0, 1)]
    return not numbered[0] and (numbered[1] or len(names[1]) > len(names[0]))


def _is_remark(row: Cells, label: int) -> bool:
    """Whether a row is a title or a note, which may have spilled into several cells at commas."""
    filled = np.flatnonzero(row.filled)
    first = row.text[filled[0]] if len(filled) else ""
    if says(r"^notes?[.:] ", first):
        return True
    if _NOTE.match(first):
        # It may also be the corner of the header, as in "N = 212, M, SD, 1, 2".
        return bool(row.numeric[filled[1:]].sum() < 2 and len(filled) < 5)
    return len(filled) == 1 and filled[0] < label and is_word(first)


def _take_kinds(cells: Cells, label: int) -> tuple[Cells, list[str]]:
    """Take out the column that says which row holds r, p or N, and return what it says."""
    for column in (label, label + 1, label + 2, label - 1):
        if not 0 <= column < cells.text.shape[1]:
            continue
        kinds = cells.statistic[:, column].copy()
        is_r = ((kinds == "r") | (kinds == "rank")) & cells.numeric.any(axis=1)
        # Left of the labels, a statistic is named once for a run of rows, as in SPSS's FACTOR.
        in_runs = column < label and cells.filled[is_r, label].all()
        fewest = 1 if in_runs or column > label else 2
        if is_r.sum() >= fewest:
            if column != label:
                kinds[(kinds == "") & cells.filled[:, column]] = "other"
            if in_runs:
                kinds = kinds[last_filled(kinds != "")]
            return cells.without((kinds != "", column)), list(kinds)
    return cells, [""] * len(cells)


def _header_rows(
    cells: Cells, corners: list[str], labels: list[str], marks: list[str]
) -> list[int]:
    """Rows that count the variables or repeat their names; or else the row above the numbers."""
    named = each(Lookup(labels).find, cells.text, int)
    counted = each(lambda cell: int(reference(cell) or -1), cells.text, int)
    lettered = each(set(marks).__contains__, cells.text, bool)  # "2a" is no 2 with a footnote
    has_values = (cells.numeric & (counted < 0) & (named < 0) & ~lettered).any(axis=1)
    filled = cells.filled.sum(axis=1)
    has_numbers = np.any(cells.numeric, axis=1)
    headers: list[int] = []
    reach = 1  # the highest number in any header so far
    for row in np.flatnonzero((filled > 0) & ~has_values & (np.array(marks) == "")).tolist():
        corner = corners[row]
        counts = counted[row, counted[row] >= 0]
        names = set(named[row, named[row] >= 0])
        last_column = headers and not corner and filled[row] == 1  # of a long table
        if len(names) >= (1 if last_column else 2) and len(counts) <= len(names):
            headers.append(row)
            continue
        at_top = not headers and not has_numbers[:row].any()
        if list(counts) == [1]:  # the header of two variables, or the first cell of the diagonal
            worded = not corner or says("^(variable|measure)", corner) or cells.word[row].any()
            counting = at_top and worded
        else:
            counting = len(set(counts)) == len(counts) >= (1 if at_top or reach > 1 else 2)
        like_first = not headers or corner in ("", corners[headers[0]]) or says("^variable", corner)
        if counting and like_first and 1 <= min(counts) <= reach + 1 and max(counts) <= len(cells):
            headers.append(row)
            reach = max(reach, *counts)
    first = np.argmax(has_numbers & (np.array(corners, dtype=object) != ""))
    return headers or [int(np.flatnonzero(cells.word[:first].any(axis=1)).max(initial=-1))]


def _take_numbers(cells: Cells, label: int, headers: list[int]) -> tuple[Cells, list[str]]:
    """Take out a column beside the labels that numbers them 1, 2, 3, and return the numbers."""
    places = np.arange(len(cells))
    body = (places > headers[0]) & ~np.isin(places, headers)
    for column in (label - 1, label + 1):
        if 0 <= column < cells.text.shape[1]:
            marks = np.where(body, each(reference, cells.text[:, column], object), "")
            ranks = np.array([int(mark) for mark in marks if mark])
            if len(ranks) > 1 and ranks[0] == 1 and (np.diff(ranks) == 1).mean() > 0.5:
                return cells.without((body, column)), list(marks)
    return cells, [""] * len(cells)


def _headings(cells: Cells, header: int, corner: str, labels: list[str]) -> np.ndarray:
    """The text of a header, with each heading over its own column."""
    if header < 0:
        return np.full(cells.text.shape[1], "", dtype=object)
    headings, body = cells.text[header], cells[header + 1 :]
    if header > 0:  # "M" and "SD" are often merged over two header rows
        merged = (headings == "") & (cells.statistic[header - 1] != "")
        headings = np.where(merged, cells.text[header - 1], headings)
    below = body.statistic[0]
    if (below == "r").sum() > 1:  # each variable has several columns, such as r and p
        over = headings[last_filled(headings != "")]
        headings = np.where(below == "r", over, np.where(below != "", "p", headings))
    if headings[np.flatnonzero(body.filled.any(axis=0))[-1] :].any():
        return headings
    # The header ends early. R writes no corner cell, Word adds one before each numbered label, and
    # a corner that is merged over two columns counts as one in RTF.
    start = np.flatnonzero(body.numeric.any(axis=0))[0]
    lookup = Lookup(labels)
    if corner == "1" or statistic(corner) == "mean" or lookup.find(corner) >= 0:
        return np.insert(headings[:-1], start, corner)
    early = start and not body.filled[:, start - 1].any() and lookup.find(headings[start - 1]) >= 0
    return np.roll(headings, 1) if early else headings


def _captions(whole: Cells, cells: Cells, parts: list[slice], remarks: np.ndarray) -> list[str]:
    """For each block, the text above its header and below its last number."""
    lines = np.array([" ".join(filter(None, row)) for row in whole.text], dtype=object)
    title = list(lines[: parts[0].start])
    captions = []
    for part, following in pairwise([*parts, slice(None)]):
        end = part.start + np.flatnonzero(cells[part].filled.any(axis=1))[-1] + 1
        inside = lines[part.start : end][remarks[part.start : end]]
        below = list(lines[end : following.start])
        cut = _next_title(below) if following.start else len(below)
        captions.append(" ".join([*title, *inside, *below[:cut]])[:5000])
        title = below[cut:]
    return captions


def _next_title(lines: list[str]) -> int:
    """Between two tables, the second's title starts at "Table 2" or "Study 2", or after a gap."""
    titles = [at for at, line in enumerate(lines) if says(r"^(table|study|sample|panel) ", line)]
    gaps = [at for at, line in enumerate(lines[:-2]) if not line]
    return titles[0] if titles else max(gaps, default=len(lines) - 1)


def _bare_blocks(whole: Cells, log: Log) -> list[Block]:
    """Matrices without labels, one under another, whose names are in a header or given."""
    numeric = whole.numeric.any(axis=1) | (whole.text == "NA").any(axis=1)
    rows = np.flatnonzero(numeric & (whole.word.sum(axis=1) * 2 <= whole.filled.sum(axis=1)))
    if not len(rows):
        raise NoTable
    caption = " ".join([log.grid.caption, *filter(None, np.delete(whole.text, rows, 0).ravel())])
    above = [row[row != ""] for row in whole.text[: rows[0]] if (row != "").sum() > 1]
    if given := log.options.names:
        log.used.add("names")
        log.note("The variables have the names given, in order.")
    names = list(given or split_numbering(above[-1] if above else [])[1])
    if _is_count(whole.text[rows[0], whole.numeric[rows[0]]]):
        rows = rows[1:]
    cells = whole[rows][:, 1:] if _is_count(whole.text[rows, 0]) else whole[rows]
    cells = cells[:, cells.filled.any(axis=0)]
    width = cells.text.shape[1]
    if not len(rows) or not width or len(rows) % width:
        raise NoTable
    down, across = names, names
    # A triangle without its diagonal has one row and column fewer than it has variables.
    if len(names) == width + 1 and not (cells.value.diagonal() == 1).any():
        upper = cells.filled[0, 1:].any()
        down, across = (names[:-1], names[1:]) if upper else (names[1:], names[:-1])
    elif len(names) != width:
        if above and not given:
            raise NoTable
        raise log.error(
            f"the matrix has {width} columns and {len(names) or 'no'} variable names. Names are "
            f"needed: give them in order with {option('names', ['A', 'B', 'C'])}."
        )
    header = classify(np.array(across, object))
    blank = [""] * width
    parts = (slice(start, start + width) for start in range(0, len(rows), width))
    return [Block(header, cells[x], rows[x], down, blank, blank, caption) for x in parts]


def _is_count(text: np.ndarray) -> bool:
    """Whether the cells that are not empty count up from 0 or from 1."""
    marks = [reference(cell) for cell in text if cell]
    counts = ([str(first + place) for place in range(len(marks))] for first in (0, 1))
    return len(marks) > 1 and marks in counts


def labelled_rows(block: Block, headed: np.ndarray, log: Log) -> list[Row]:
    """Group a block's rows under their labels. `headed` has the statistic in each column."""
    groups: list[tuple[int, dict[str, int]]] = []  # a label's row, and the row of each statistic
    by_label: dict[str, dict[str, int]] = {}
    more: dict[str, int] = {}
    bare = []  # rows that have numbers and nothing else
    has_numbers = np.any(block.body.numeric, axis=1)
    repeats = Counter(label for label in block.labels if statistic(label))
    for at, (label, kind) in enumerate(zip(block.labels, block.kinds, strict=True)):
        if not block.marks[at] and repeats[label] > 1:  # such as a "p" under each variable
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
    if bare or any(block.kinds) or any(cell.startswith(("[", "(", "p")) for cell in unlabelled):
        log.note("The rows under each correlation (p, interval, N) are not correlations.")
    if "rank" in block.kinds and "r" in block.kinds:
        log.warn("Rank correlations were skipped.")
    elif (block.body.statistic == "rank").any() or "rank" in block.kinds:
        log.warn("These are rank correlations.")
    return rows


def _are_sub_rows(body: Cells, rows: list[Row], bare: list[int]) -> bool:
    """Whether unlabelled rows of numbers are p values, and not variables that lost their names."""
    numeric, first = body.numeric, bare[0]
    variables = [row for row in rows if numeric[row.at].any() and not statistic(row.name)]
    if not rows or first < rows[0].at or len(bare) * 2 < len(variables):
        return False
    unlike_p = (body.value[first] < 0) | (numeric[first] & ~numeric[first - 1])
    return len(bare) > 1 or not unlike_p.any()
