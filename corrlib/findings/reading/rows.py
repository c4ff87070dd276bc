"""Which rows of a square table are variables, and which are summaries, sections or sub-rows."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from corrlib.findings.reading.captions import says
from corrlib.findings.reading.cells import each, is_word, looks_diagonal, numbers, statistic
from corrlib.findings.reading.labels import Lookup, reference
from corrlib.findings.reading.layout import Block, no_table
from corrlib.findings.reading.sheets import Sheet


@dataclass
class Row:
    """A labelled row, with the rows under it that hold its statistics."""

    name: str
    mark: str
    at: int
    section: str = ""
    more: dict[str, int] = field(default_factory=dict)


def find_rows(sheet: Sheet, block: Block, headed: dict[int, str]) -> tuple[list[Row], list[Row]]:
    """The rows of variables, and those that summarise the columns, such as M and SD.

    `headed` is the statistic that each heading names. It is corrected where one is a variable.
    """
    values = numbers(block.cells)
    rows, summaries = _without_summaries(
        block, _labelled_rows(sheet, block, values), headed, values
    )
    rows = _without_sections(sheet, block, rows, headed)
    if not rows:
        raise no_table(sheet)
    return rows, summaries


def _labelled_rows(sheet: Sheet, block: Block, values: np.ndarray) -> list[Row]:
    """Group the rows under their labels, and find the one in each group that holds r."""
    rows: list[Row] = []
    bare = []
    repeats = Counter(label for label in block.labels if statistic(label))
    explained = (block.kinds != "").any()
    for at, label in enumerate(block.labels):
        mark, kind = block.marks[at], block.kinds[at]
        if not mark and repeats[label] > 1:
            label, kind = "", statistic(label)
        # A merged label may have been copied into each of its rows.
        copied = explained and rows and label == rows[-1].name and kind not in rows[-1].more
        if label and not copied:
            rows.append(Row(label, mark, at))
        elif not kind and np.isfinite(values[at]).any():
            bare.append(at)
        if kind and rows:
            rows[-1].more.setdefault(kind, at)
    if bare and not _are_sub_rows(block, rows, bare, values):
        raise sheet.error("this row has numbers and no name. Add the name.", block.rows[bare[0]])
    unlabelled = block.cells[np.array(block.labels) == ""].ravel()
    if bare or explained or any(cell.startswith(("[", "(", "p")) for cell in unlabelled):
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


def _are_sub_rows(block: Block, rows: list[Row], bare: list[int], values: np.ndarray) -> bool:
    """Whether unlabelled rows of numbers are p values, and not variables that lost their names."""
    values = values[:, [not statistic(heading) for heading in block.header]]
    filled = np.isfinite(values)
    variables = [row for row in rows if filled[row.at].any() and not statistic(row.name)]
    if not rows or bare[0] < rows[0].at or len(bare) * 2 < len(variables):
        return False
    first = bare[0]
    return len(bare) > 1 or not ((values[first] < 0) | (filled[first] > filled[first - 1])).any()


def _without_summaries(
    block: Block, rows: list[Row], headed: dict[int, str], values: np.ndarray
) -> tuple[list[Row], list[Row]]:
    """Set aside rows such as M and SD. But N may be neuroticism, and SD social desirability."""
    variables: list[Row] = []
    summaries: list[Row] = []
    has_means = any(statistic(row.name) == "mean" for row in rows) or "mean" in headed.values()
    plain = np.array([not kind for kind in headed.values()])
    for row in rows:
        kind = statistic(row.name)
        own = [c for c, heading in enumerate(block.header) if heading == row.name][-1:]
        small = not (np.abs(values[row.at, plain]) > 1).any()
        crossed = bool(own) and values[row.at, own[0]] == 1
        expected = kind in ("sd", "reliability") and has_means
        paired = small and (kind == "n" or bool(own)) and not expected
        # Whatever has no column and follows a row of means is another summary.
        if not kind and not own and not row.mark and summaries and has_means:
            follows = variables and summaries[-1].at == row.at - 1
            kind = "other" if follows and np.isfinite(values[row.at]).any() else ""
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
    content = block.cells != ""
    # Under the table, words beside a label are a note that spilled over at its commas.
    end = np.flatnonzero(np.isfinite(numbers(block.cells)).any(axis=1))[-1] + 1
    content[end:] &= ~each(is_word, block.cells[end:], bool)
    filled = [bool(content[row.at].any()) for row in rows]
    counted = [int(reference(heading)) for heading in block.header if reference(heading)]
    lookup = Lookup([row.name for row in rows])
    named = {lookup.find(heading) for c, heading in enumerate(block.header) if not headed[c]}
    if any(row.mark for row in rows):
        keep = [bool(row.mark) or place in named for place, row in enumerate(rows)]
        _join_wrapped(sheet, rows, filled, keep)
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
    seen: set[str] = set()
    for row in rows:
        own = {row.name, f"number {row.mark}"} if row.mark else {row.name}
        if own & seen:
            if not counted and len(named - {-1}) < 2:
                raise no_table(sheet)
            raise sheet.error(
                f"{row.name!r} repeats the name or number of an earlier row. Give each variable "
                "its own, and each table its own header.",
                block.rows[row.at],
            )
        seen |= own
    return rows


def _join_wrapped(sheet: Sheet, rows: list[Row], filled: list[bool], keep: list[bool]) -> None:
    """A numbered label may run on to a second line, with its numbers beside either line."""
    for place, (before, row) in enumerate(pairwise(rows), 1):
        if keep[place]:
            continue
        runs_on = not filled[place - 1] if filled[place] else row.name[0].islower()
        if before.mark and runs_on and row.at == before.at + 1 and not says("note", row.name[:4]):
            before.name += f" {row.name}"
            before.at = row.at if filled[place] else before.at
        elif filled[place]:
            sheet.warn(f"The row {row.name!r} is not numbered as a variable, and was left out.")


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
