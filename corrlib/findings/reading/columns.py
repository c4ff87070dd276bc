"""Which variable each column of a square table stands for."""

import re
from collections.abc import Sequence

import numpy as np

from corrlib.findings.reading.cells import bracketed, each, is_gap, numbers

_NUMBERED = re.compile(r"[(\[]?(\d{1,4}(?=[ .):\]])|[A-Za-z](?=[.)] ))[.):\]]* ?(?:[-–] )?(.*\w.*)")
_REFERENCE = re.compile(r"[(\[]?(?:[VXvx]\.?)?(\d{1,4})(?:[.,]0*)?[)\]]?")


def reference(cell: str) -> str:
    """The number in a heading such as ``3``, ``(3)`` or R's ``X3``, or ""."""
    found = _REFERENCE.fullmatch(cell)
    return str(int(found[1])) if found else ""


def split_numbering(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each label's number or letter ("" if it has none), and the label without it.

    Numbers count only as a series, so a lone "360 degree feedback" keeps its name.
    """
    found = [_NUMBERED.fullmatch(label) for label in labels]
    marks = [match[1].lstrip("0").lower() if match else "" for match in found]
    ranks = [int(mark) if mark.isdigit() else ord(mark) - 96 for mark in marks if mark]
    if not (np.diff(ranks) == 1).sum() * 2 >= len(ranks) - 1 > 0:
        return [""] * len(labels), list(labels)
    bare = [m[2] if m and mark else x for m, mark, x in zip(found, marks, labels, strict=True)]
    return marks, bare


def _spellings(name: str) -> list[str]:
    """Ways to write a name, strictest first. R writes "Job autonomy" as Job.autonomy."""
    return [name, name.casefold(), re.sub(r"[\W_]+", "", name.casefold()) or name]


class Lookup:
    """Finds the label that a heading repeats, in any spelling or by its short form."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._places: list[dict[str, int]] = [{}, {}, {}]
        for place, label in enumerate(labels):
            short = re.fullmatch(r"(.+?) ?\((\w{2,12})\)", label)
            for form in [label, *(short.groups() if short else ())] if label else []:
                for places, key in zip(self._places, _spellings(form), strict=True):
                    taken = places.get(key, place)
                    clash = taken != place and (taken < 0 or labels[taken] != label)
                    if not clash:
                        places[key] = taken
                    elif taken < 0 or labels[taken] != key:
                        places[key] = place if label == key else -1

    def find(self, heading: str) -> int:
        """The place of the one label that fits, or -1."""
        numbered = _NUMBERED.fullmatch(re.sub(r"^X(?=\d)", "", heading))
        for form in [heading, *([numbered[2]] if numbered else [])] if heading else []:
            for places, key in zip(self._places, _spellings(form), strict=True):
                if places.get(key, -1) >= 0:
                    return places[key]
        return -1


def looks_diagonal(cells: np.ndarray) -> np.ndarray:
    """Which cells hold what only a diagonal would: 1, a dash, nothing, or a bracketed number."""
    return (numbers(cells) == 1) | each(is_gap, cells, bool) | np.isfinite(each(bracketed, cells))


def by_position(cells: np.ndarray, known: np.ndarray) -> np.ndarray | None:
    """Match abbreviated headings to the rows by their order, if the diagonal bears that out.

    `cells` has a row for each variable; `known` is each column's row, or -1. The result is the
    same, completed, and is -1 for the columns before and after the correlations.
    """
    count, width = cells.shape
    for start in range(width):
        span = np.arange(min(count, width - start))
        placed = np.full(width, -1)
        placed[start + span] = span
        if len(span) < max(count - 1, 1):
            break
        if ((known < 0) | (known == placed)).all() and looks_diagonal(
            cells[span, start + span]
        ).all():
            return placed
    return None
