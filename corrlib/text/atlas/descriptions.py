"""Landmarks, and descriptions of variables in terms of them, as people read and write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from corrlib.errors import CorrlibError

SOURCE = Path(__file__).parent
LONGEST = 0.97
"""The most that a vector's length may be, since no measure is perfectly reliable."""

_TERM = re.compile(r"([^\W\d_]+)[\s:=]*([+-]?[\d.]+)[\s,;]*")
_REQUEST = """\
Describe each variable listed at the end as a standardised regression on 2 to 7 of these landmarks.

{landmarks}

The landmarks overlap, so count nothing twice: a variable that is nearly a landmark gets about 85
on it. One that correlates weakly with everything gets small weights. The correlations that the
weights imply should be the uncorrected ones that studies report. Mind which way a high score
points.

Answer with one line for each variable and nothing else: its name, a bar, and then each landmark
followed by its weight times 100. For example:

burnout|exhaustion 75 jobsat -15 engagement -15 depression 10

The variables:

{names}"""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The variables in whose terms all others are described.

    Attributes
    ----------
    meanings : dict
        Each landmark's one-word name, with what it stands for.
    correlations : ndarray
        Their correlation matrix, Φ. Weights a and b imply the correlation ``a @ Φ @ b``.
    """

    meanings: dict[str, str]
    correlations: np.ndarray

    @classmethod
    def read(cls) -> Self:
        """The landmarks in the atlas's text files."""
        meanings = dict(line.split(": ", 1) for line in read_lines("landmarks.txt"))
        landmarks = cls(meanings, np.eye(len(meanings)))
        rows = [line.split("|")[1] for line in read_lines("landmark_correlations.txt")]
        lower = np.array([landmarks.parse(row) if row else np.zeros(len(rows)) for row in rows])
        return cls(meanings, np.eye(len(rows)) + lower + lower.T)

    @cached_property
    def names(self) -> list[str]:
        return list(self.meanings)

    @cached_property
    def _root(self) -> np.ndarray:
        values, axes = np.linalg.eigh(self.correlations)
        return (axes * np.sqrt(values)) @ axes.T

    def to_vectors(self, weights: np.ndarray) -> np.ndarray:
        """Rows of weights as vectors whose dot products are the implied correlations."""
        return cap(weights.astype(np.float32) @ self._root.astype(np.float32))

    def to_weights(self, vectors: np.ndarray) -> np.ndarray:
        """The weights that give these vectors."""
        return np.linalg.solve(self._root, vectors.T).T

    def parse(self, description: str, where: str = "description") -> np.ndarray:
        """One weight for each landmark, from text such as ``anxiety 35 intention -30``."""
        text = description.casefold().replace("−", "-").replace("–", "-").strip()
        if not text or _TERM.sub("", text):
            raise CorrlibError(
                f"{where}: {description!r:.80} is not a list of landmarks with their weights. "
                'Write it like "anxiety 35 intention -30".'
            )
        weights = np.zeros(len(self.names))
        for landmark, number in _TERM.findall(text):
            if landmark not in self.meanings:
                raise CorrlibError(f"{where}: {self._correct(landmark)}")
            if not re.fullmatch(r"[+-]?(\d\d?|100)", number):
                raise CorrlibError(
                    f"{where}: the weight of {landmark} is {number}. Give a whole number from "
                    "-100 to 100, which is the regression weight times 100."
                )
            if weights[self.names.index(landmark)]:
                raise CorrlibError(f"{where}: {landmark} has two weights. Keep one.")
            weights[self.names.index(landmark)] = int(number) / 100
        return weights

    def spell(self, weights: np.ndarray, in_words: bool = False) -> str:
        """Weights as `parse` reads them, largest first, or with each landmark in plain words."""
        order = np.argsort(-abs(weights), kind="stable")
        terms = [(self.names[place], round(100 * weights[place])) for place in order]
        if in_words:
            return "; ".join(f"{size:+} {self.plain(name)}" for name, size in terms if size)
        return " ".join(f"{name} {size}" for name, size in terms if size)

    def plain(self, landmark: str) -> str:
        """A landmark in a few plain words."""
        meaning = re.sub(r" \(\d\) against.*| \(.*?\)", "", self.meanings[landmark])
        return meaning.split(",")[0]

    def request(self, names: Sequence[str]) -> str:
        """A request for descriptions of `names`, which a colleague or a chatbot can answer."""
        landmarks = "\n".join(f"{name}: {meaning}" for name, meaning in self.meanings.items())
        return _REQUEST.format(landmarks=landmarks, names="\n".join(names))

    def _correct(self, wrong: str) -> str:
        from rapidfuzz import fuzz

        def likeness(landmark: str) -> float:
            words = re.findall(r"\w+", self.meanings[landmark])
            by_meaning = max(fuzz.ratio(wrong, word) for word in words)
            return max(fuzz.ratio(wrong, landmark), 0.9 * by_meaning)

        nearest = max(self.meanings, key=likeness)
        return (
            f'"{wrong}" is not a landmark. The nearest is "{nearest}" ({self.meanings[nearest]}). '
            "`corrlib describe --prompt NAME` lists them all."
        )


class Entry(NamedTuple):
    """One line of the atlas: synonyms, the usual one first, and their weights."""

    names: list[str]
    weights: np.ndarray
    stars: int
    """1 for an established construct, 2 for one of the best known, and otherwise 0."""


def cap(vectors: np.ndarray) -> np.ndarray:
    """The vectors, with any that is longer than `LONGEST` shortened to that."""
    return vectors * LONGEST / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), LONGEST)


def read_lines(file: str | Path) -> list[str]:
    """The lines of one of the atlas's text files."""
    return (SOURCE / file).read_text(encoding="utf-8").splitlines()


def read_entries(file: str | Path, landmarks: Landmarks, synonyms: bool = True) -> list[Entry]:
    """The entries of one file. A malformed line stops the reading, and is named."""
    entries = []
    for number, line in enumerate(read_lines(file), start=1):
        names, _, description = line.rpartition("|")
        weights = np.zeros(len(landmarks.names))
        if description or not names:  # a name too cryptic to describe has none
            weights = landmarks.parse(description, f"{Path(file).name}, line {number}")
        if synonyms:
            plain = names.lstrip("*")
            entries.append(Entry(plain.split(" = "), weights, len(names) - len(plain)))
        else:
            entries.append(Entry([names], weights, 0))
    return entries


def read_general(landmarks: Landmarks) -> list[Entry]:
    """The entries that were listed by field, without sight of any data set."""
    files = sorted((SOURCE / "general").glob("*.txt"))
    return [entry for file in files for entry in read_entries(file, landmarks)]
