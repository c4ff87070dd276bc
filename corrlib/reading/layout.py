"""The parts of a square table: its labels with their numbering, its headers and its captions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from corrlib.reading.cells import Cells, classify, each, is_word, says, statistic
from corrlib.reading.records import MAX_SQUARE_ROWS, Log, NoTable, option

MAX_VARIABLES = 2_000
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
    pairs = [
        (mark, match[2]) if match and counts else ("", label)
        for label, match, mark, counts in zip(labels, found, marks, in_series, strict=True)
    ]
    return [mark for mark, _ in pairs], [name for _, name in pairs]


class Lookup:
    """Finds the label that a heading repeats, in any spelling or by its short form."""

    def __init__(self, labels: Sequence[str]) -> None:
        found: list[dict[str, set[int]]] = [{}, {}, {}, {}]
        first = {label: place for place, label in reversed(list(enumerate(labels))) if label}
        for label, place in first.items():
            found[0][label] = {place}
            short = re.fullmatch(r"(.+?) ?\(([^\W\d]\w{,11})\)", label)
            for form in [label, *(short.groups() if short else ())]:
                for places, key in zip(found[1:], _spellings(form), strict=True):
                    places.setdefault(key, set()).add(place)
        self._places = [{key: min(x) for key, x in part.items() if len(x) == 1} for part in found]

    def find(self, heading: str) -> int:
        """The place of the one label that fits, or -1."""
        numbered = _NUMBERED.fullmatch(re.sub(r"^X(?=\d)", "", heading))
        for form in [heading, *([numbered[2]] if numbered else [])] if heading else []:
            for places, key in zip(self._places, [form, *_spellings(form)], strict=True):
                if key in places:
                    return places[key]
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
    full = list(cells.text[:, label])
    marks, labels = split_numbering(full)
    cells = cells.without(np.s_[:, label])
    headers = _header_rows(cells, full, labels, marks)
    if not any(marks):
        cells, marks = _take_numbers(cells, label, headers)
    parts = []  # the upper line of a header on two lines has no numbers under it
    for header, end in zip(headers, [*headers[1:], len(cells)], strict=True):
        parts += [slice(header + 1, end)] * bool(cells[header + 1 : end].numeric.any())
    if not parts:
        raise NoTable
    blocks: list[Block] = []
    skipping = False
    for part, caption in zip(parts, _captions(whole, cells, parts, remarks), strict=True):
        header = part.start - 1
        # A lone "N" above a header may also be the last row of the table before.
        title = "" if kinds[header - 1] else " ".join(filter(None, whole.text[header - 1]))
        again = blocks and {*whole.text[header]} <= {*whole.text[: parts[0].stop].flat}
        if again and _NOT_R.fullmatch(title) and title not in cells.text[header]:
            log.note(f"The table under {title!r} holds no correlations, and was skipped.")
            skipping = True
        elif not cells.numeric[header - 1].any():  # or else the table before carries on
            skipping = False
        if skipping:
            continue
        headings = classify(_headings(cells[: part.stop], header, full[header], labels[part]))
        rows, caption = np.arange(part.start, part.stop), f"{grid.caption} {caption}"
        block = Block(headings, cells[part], rows, labels[part], marks[part], kinds[part], caption)
        blocks += _by_group(block, label)
    return blocks


def _by_group(block: Block, label: int) -> list[Block]:
    """Divide a block where its labels start again beside a new group, as in SPSS's split file."""
    first = next(filter(None, block.labels), "")
    rows = enumerate(zip(block.labels, block.kinds, strict=True))
    starts = [at for at, (name, kind) in rows if name == first and kind in ("", "r")]
    beside = block.body.text[starts]
    column = next((c for c in range(label) if len({*beside[:, c]} - {""}) == len(starts)), None)
    controlled = says("control variables", block.caption)  # one sample's partial correlations
    if len(starts) < 2 or column is None or first not in block.header.text or controlled:
        return [block]
    body, header = block.body.without(np.s_[:, column]), block.header.without(column)
    places, labels, marks, kinds = block.rows, block.labels, block.marks, block.kinds
    return [
        Block(header, body[x], places[x], labels[x], marks[x], kinds[x], block.caption, group)
        for x, group in zip(map(slice, starts, [*starts[1:], None]), beside[:, column], strict=True)
    ]


def _label_column(cells: Cells) -> int | None:
    """As a rule, the first column that is about as rich in distinct words as any."""
    # A row with one cell may be a title, unless it is numbered.
    numbered = each(re.compile(r"\(?1[.)]? \w").match, cells.text, bool).any(axis=1)
    shared, scores = cells[(cells.filled.sum(axis=1) > 1) | numbered], []
    for text, word in zip(shared.text.T, shared.word.T, strict=True):
        words = [x for x in set(text[word]) if not _NOTE.match(x) and not (x[1:] and statistic(x))]
        scores.append(sum(min(len(x), 5) for x in words) if len(words) > 1 else 0)
    if not (best := max(scores, default=0)):  # unless the names are all digits, there are none
        across = cells[0, 1:]
        mirrored = list(across.text) == list(cells.text[1:, 0]) and not _is_count(across.text)
        return 0 if mirrored and (np.abs(across.value) > 1).all() else None
    first = next(c for c, score in enumerate(scores) if score >= 0.6 * best)
    first += _is_section_column(cells[:, first:])
    # A column of studies or groups may be richer, but it is the labels that repeat the header.
    top = shared.text[0, shared.word[0]]
    repeats = [len({*column} & {*top}) for column in shared.text[1:].T]
    return int(np.argmax(repeats)) if max(repeats) > 1 and not repeats[first] else first


def _is_section_column(cells: Cells) -> bool:
    """Whether the first column only groups the variables, which the second names."""
    rows = cells[(np.abs(cells.value) < 1).any(axis=1)]
    if cells.text.shape[1] < 2 or not len(rows) or not rows.word[:, 1].all():
        return False
    if any(split_numbering(cells.text[:, 0].tolist())[0]):
        return False
    first, second = (
        set(rows.text[rows.word[:, c] & (rows.statistic[:, c] == ""), c]) for c in (0, 1)
    )
    return len(second) > len(first) or any(split_numbering(cells.text[:, 1].tolist())[0])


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
        if is_r.sum() >= 1 + (column <= label and not in_runs):
            if column != label:
                kinds[(kinds == "") & cells.filled[:, column]] = "other"
            if in_runs:
                kinds = kinds[np.maximum.accumulate((kinds != "") * np.arange(len(kinds)))]
            return cells.without((kinds != "", column)), list(kinds)
    return cells, [""] * len(cells)


def _header_rows(cells: Cells, full: list[str], labels: list[str], marks: list[str]) -> list[int]:
    """Rows that count the variables or repeat their names; or else the row above the numbers."""
    named = each(Lookup(labels).find, cells.text, int)
    counted = each(lambda cell: int(reference(cell) or -1), cells.text, int)
    lettered = each({*marks}.__contains__, cells.text, bool)  # "2a" is no 2 with a footnote
    stray = (cells.numeric & (counted < 0) & (named < 0) & ~lettered).any(axis=1)
    filled, has_numbers = cells.filled.sum(axis=1), cells.numeric.sum(axis=1) > 0
    headers: list[int] = []
    reach = 1
    for row in np.flatnonzero((filled > 0) & ~stray).tolist():
        if marks[row]:
            continue
        counts, names = counted[row, counted[row] >= 0], set(named[row, named[row] >= 0])
        corner, fresh = full[row], not headers and not has_numbers[:row].any()  # only titles so far
        like_first = not headers or corner in ("", full[headers[0]]) or says("^variable", corner)
        last_column = headers and not corner and filled[row] == 1  # of a long table
        # A lone 1 is the header of two variables, or else the first cell of the diagonal.
        worded = not corner or says("^(variable|measure)", corner) or cells.word[row].any()
        if len(names) > (0 if last_column else 1) and len(counts) <= len(names):
            headers.append(row)
        elif (
            len(set(counts)) == len(counts) > (0 if fresh or reach > 1 else 1)
            and like_first
            and 1 <= counts.min() <= reach + 1
            and counts.max() <= len(cells)
            and (len(counts) > 1 or counts[0] > 1 or (fresh and worded))
        ):
            headers.append(row)
            reach = max(reach, counts.max())
    first = np.argmax(has_numbers & (np.array(full, dtype=object) != ""))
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
    if header < 0:
        return np.full(cells.text.shape[1], "", dtype=object)
    headings, body = cells.text[header], cells[header + 1 :]
    if header > 0:  # "M" and "SD" are often merged over two header rows
        merged = (headings == "") & (cells.statistic[header - 1] != "")
        headings = np.where(merged, cells.text[header - 1], headings)
    below = body.statistic[0]
    if (below == "r").sum() > 1:  # each variable has several columns, such as r and p
        over = headings[np.maximum.accumulate((headings != "") * np.arange(len(headings)))]
        headings = np.where(below == "r", over, np.where(below != "", "p", headings))
    if headings[np.flatnonzero(body.filled.any(axis=0))[-1] :].any():
        return headings
    # The header ends early. R writes no corner cell, Word adds one before each numbered label, and
    # a corner that is merged over two columns counts as one in RTF.
    start, lookup = np.flatnonzero(body.numeric.any(axis=0))[0], Lookup(labels)
    if corner == "1" or statistic(corner) == "mean" or lookup.find(corner) >= 0:
        return np.insert(headings[:-1], start, corner)
    early = start and not body.filled[:, start - 1].any() and lookup.find(headings[start - 1]) >= 0
    return np.roll(headings, 1) if early else headings


def _captions(whole: Cells, cells: Cells, parts: list[slice], remarks: np.ndarray) -> list[str]:
    """For each block, the text above its header and below its last number."""
    lines = np.array([" ".join(filter(None, row)) for row in whole.text], dtype=object)
    title, captions = list(lines[: parts[0].start]), []
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        end = part.start + np.flatnonzero(cells[part].filled.any(axis=1))[-1] + 1
        below = list(lines[end : following.start if following else None])
        # Between two tables, the next one's title starts at "Table 2" or "Study 2", or after a gap.
        cuts = [i for i, x in enumerate(below) if says(r"^(table|study|sample|panel) ", x)]
        cuts = cuts or [i for i, x in enumerate(below[:-2]) if not x][-1:] or [len(below) - 1]
        cut = cuts[0] if following else len(below)
        inside = lines[part.start : end][remarks[part.start : end]]
        captions.append(" ".join([*title, *inside, *below[:cut]])[:5000])
        title = below[cut:]
    return captions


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
    rows = rows[int(_is_count(whole.text[rows[0], whole.numeric[rows[0]]])) :]
    cells = whole[rows][:, int(_is_count(whole.text[rows, 0])) :]
    cells = cells[:, cells.filled.any(axis=0)]
    width = cells.text.shape[1]
    if not len(rows) or not width or len(rows) % width:
        raise NoTable
    # A triangle without its diagonal has one row and column fewer than it has variables.
    short = len(names) == width + 1 and not (cells.value.diagonal() == 1).any()
    lower = short and not cells.filled[0, 1:].any()
    if len(names) != width + short:
        if above and not given:
            raise NoTable
        raise log.error(
            f"the matrix has {width} columns and {len(names) or 'no'} variable names. Names are "
            f"needed: give them in order with {option('names', ['A', 'B', 'C'])}."
        )
    header = classify(np.array(names[short and not lower :][:width], object))
    labels, none = names[lower:][:width], [""] * width
    parts = (slice(start, start + width) for start in range(0, len(rows), width))
    return [Block(header, cells[x], rows[x], labels, none, none, caption) for x in parts]


def _is_count(text: np.ndarray) -> bool:
    """Whether the cells that are not empty count up from 0 or from 1."""
    marks = [reference(cell) for cell in text if cell]
    counts = ([str(first + place) for place in range(len(marks))] for first in (0, 1))
    return len(marks) > 1 and marks in counts
