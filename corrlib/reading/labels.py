"""Variables' labels: their numbering, and the headings that refer to them."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

_MARK = r"\d{1,4}(?=[ .):\]])|\d{1,3}[a-z](?=[.)] )|[A-Za-z](?=[.)] )"
_NUMBERED = re.compile(rf"[(\[]?({_MARK})[.):\]]* ?(?:[-–] )?(.*\w.*)")
_REFERENCE = re.compile(r"[(\[]?(?:[VXvx]\.?|-(?!0))?(\d{1,4})(?:[.,]0*)?[)\]]?")


def reference(cell: str) -> str:
    """The number in a heading such as ``3``, ``(3)``, Excel's ``-3`` or R's ``X3``, or ""."""
    found = _REFERENCE.fullmatch(cell)
    return str(int(found[1])) if found else ""


def is_count(cells: np.ndarray) -> bool:
    """Whether the cells that are not empty count up from 0 or from 1."""
    marks = [reference(cell) for cell in cells if cell]
    counts = ([str(first + place) for place in range(len(marks))] for first in (0, 1))
    return len(marks) > 1 and marks in counts


def split_numbering(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each label's number or letter ("" if it has none), and the label without it.

    Numbers count only as a series, so a lone "360 degree feedback" keeps its name.
    """
    found = [_NUMBERED.fullmatch(label) for label in labels]
    marks = [match[1].lstrip("0").lower() if match else "" for match in found]
    ranks = [int(re.sub(r"\D", "", mark) or ord(mark) - 96) if mark else -9 for mark in marks]
    taken = set(ranks)
    in_series = [bool(taken & {rank - 2, rank - 1, rank + 1, rank + 2}) for rank in ranks]
    steps = np.diff(list(compress(ranks, in_series)))
    if not len(steps) or (steps == 1).mean() < 0.5:
        return [""] * len(labels), list(labels)
    pairs = [
        (mark, match[2]) if match and counts else ("", label)
        for label, match, mark, counts in zip(labels, found, marks, in_series, strict=True)
    ]
    return [mark for mark, _ in pairs], [name for _, name in pairs]


def _spellings(name: str) -> list[str]:
    """Ways to write a name, strictest first. R writes "Job autonomy" as Job.autonomy."""
    folded = name.casefold()
    return [name, "".join(folded.split()), re.sub(r"[\W_]+", "", folded) or name]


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
