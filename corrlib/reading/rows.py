"""Which rows of a square table are variables, and which are summaries, sections or sub-rows."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import compress, pairwise

import numpy as np

from corrlib.reading.captions import says
from corrlib.reading.cells import each, is_word, looks_diagonal, numbers, statistic
from corrlib.reading.labels import Lookup, reference
from corrlib.reading.layout import Block


@dataclass
class Row:
    """A labelled row, with the rows under it that hold its statistics."""

    name: str
    mark: str
    at: int
    more: dict[str, int] = field(default_factory=dict)


def find_rows(block: Block) -> tuple[list[Row], list[Row]]:
    """The rows of variables, and those that summarise the columns, such as M and SD."""
    rows, summaries = _without_summaries(block, _labelled_rows(block))
    if not (rows := _without_sections(block, rows)):
        raise block.sheet.no_table()
    return rows, summaries


def _labelled_rows(block: Block) -> list[Row]:
    """Group the rows under their labels, and find the one in each group that holds r."""
    rows: list[Row] = []
    sheet, bare = block.sheet, []
    repeats = Counter(label for label in block.labels if statistic(label))
    explained = any(block.kinds)
    for at, label in enumerate(block.labels):
        mark, kind = block.marks[at], block.kinds[at]
        if not mark and repeats[label] > 1:
            label, kind = "", statistic(label)
        # A merged label may have been copied into each of its rows.
        copied = explained and rows and label == rows[-1].name and kind not in rows[-1].more
        if label and not copied:
            rows.append(Row(label, mark, at))
        elif not kind and np.isfinite(block.values[at]).any():
            bare.append(at)
            if sheet.separator == " " and "".join(block.cells[at]).isdigit():
                kind = "n"  # Stata prints it under each r, with no label
        if kind and rows:
            rows[-1].more.setdefault(kind, at)
    if bare and not _are_sub_rows(block, rows, bare):
        raise sheet.error("this row has numbers and no name. Add the name.", block.rows[bare[0]])
    unlabelled = block.cells[np.array(block.labels) == ""].ravel()
    if bare or explained or any(cell.startswith(("[", "(", "p")) for cell in unlabelled):
        sheet.note("The rows under each correlation (p, interval, N) are not correlations.")
    if "rank" in block.kinds:
        both = "r" in block.kinds
        sheet.warn("Rank correlations were skipped." if both else "These are rank correlations.")
    for row in rows if explained else []:
        row.at = row.more.get("r", row.more.get("rank", row.at))
    return rows


def _are_sub_rows(block: Block, rows: list[Row], bare: list[int]) -> bool:
    """Whether unlabelled rows of numbers are p values, and not variables that lost their names."""
    values = block.values[:, block.headed == ""]
    filled = np.isfinite(values)
    variables = [row for row in rows if filled[row.at].any() and not statistic(row.name)]
    if not rows or bare[0] < rows[0].at or len(bare) * 2 < len(variables):
        return False
    first = bare[0]
    return len(bare) > 1 or not ((values[first] < 0) | (filled[first] > filled[first - 1])).any()


def _without_summaries(block: Block, rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Set aside rows such as M and SD. But N may be neuroticism, and SD social desirability."""
    variables: list[Row] = []
    summaries: list[Row] = []
    values, plain = block.values, block.headed == ""
    has_means = "mean" in [*block.headed, *(statistic(row.name) for row in rows)]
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
                block.headed[own[0]] = ""  # the column is a variable too
        else:
            summaries.append(row)
    return variables, summaries


def _without_sections(block: Block, rows: list[Row]) -> list[Row]:
    """Drop section headings and notes. The first or last variable may look just like one."""
    content = block.cells != ""
    # Under the table, words beside a label are a note that spilled over at its commas.
    end = np.flatnonzero(np.isfinite(block.values).any(axis=1))[-1] + 1
    content[end:] &= ~each(is_word, block.cells[end:], bool)
    filled = [bool(content[row.at].any()) for row in rows]
    counted = [int(reference(heading)) for heading in block.header if reference(heading)]
    lookup = Lookup([row.name for row in rows])
    named = set(map(lookup.find, block.header[block.headed == ""])) - {-1}
    if any(row.mark for row in rows):
        keep = [bool(row.mark) or place in named for place, row in enumerate(rows)]
        _join_wrapped(block, rows, filled, keep)
    elif len(named) * 2 > len(counted) and len(named) > 1:
        keep = [full or place in named for place, full in enumerate(filled)]
    else:
        keep = _by_shape(block, rows, filled, counted)
    count, section, seen = Counter(row.name for row in compress(rows, keep)), "", set[str]()
    for row, kept in zip(rows, keep, strict=True):
        if not kept:
            section = row.name
            continue
        if count[row.name] > 1 and section:  # the same measure under "Time 1" and "Time 2"
            row.name += f" ({section})"
        own = {row.name, f"number {row.mark}"} if row.mark else {row.name}
        if own & seen and not counted and len(named) < 2:
            raise block.sheet.no_table()
        if own & seen:
            raise block.sheet.error(
                f"{row.name!r} repeats the name or number of an earlier row. Give each variable "
                "its own, and each table its own header.",
                block.rows[row.at],
            )
        seen |= own
    return list(compress(rows, keep))


def _join_wrapped(block: Block, rows: list[Row], filled: list[bool], keep: list[bool]) -> None:
    """A numbered label may run on to a second line, with its numbers beside either line."""
    for place, (before, row) in enumerate(pairwise(rows), 1):
        if keep[place]:
            continue
        runs_on = not filled[place - 1] if filled[place] else row.name[0].islower()
        if before.mark and runs_on and row.at == before.at + 1 and not says("note", row.name[:4]):
            before.name += f" {row.name}"
            before.at = row.at if filled[place] else before.at
        elif filled[place]:
            block.sheet.warn(f"The row {row.name!r} is not numbered, and was left out.")


def _by_shape(block: Block, rows: list[Row], filled: list[bool], counted: list[int]) -> list[bool]:
    """For labels with no numbers: count an empty row as a variable if the diagonal needs it."""
    places = np.flatnonzero(filled)
    named = (block.header != "") & (block.headed == "")
    across = np.flatnonzero(each(reference, block.header, bool) if counted else named)
    if not len(places) or not len(across) or {"mean", "sd"} & {*block.headed}:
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
