"""What two names say of the size of their correlation, beyond what their descriptions imply.

Landmarks cannot see that two names are a part and its total, one scale at two times, two ratings
by one person or two subscales of one instrument. The wording can.
"""

import re
from functools import lru_cache
from hashlib import shake_128
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from corrlib.text.atlas import Placed, core, split_occasion

_BY = r"(?:s|'s|s')?[ -](?:rat|report|assess|evaluat|apprais|percei|percep)"
_RATERS = {
    "self": r"self|employee|subordinate|follower|incumbent|child|student|patient",
    "supervisor": r"supervisor|supervisory|superior|manager|leader|boss|teacher",
    "peer": r"peer|co-?worker|colleague|friend",
    "family": r"spouse|partner|parent|mother|father",
    "observer": r"observer|other|informant|assessor|interviewer|expert|clinician|customer",
}
_RATED_BY = [
    re.compile(rf"\b(?:{who}){_BY}|(?:\(|(?:rated|reported) by (?:the )?)(?:{who})s?(?:[,;)]|$)")
    for who in _RATERS.values()
]
_GROUP = re.compile(
    r"\b(?:team|group|unit|branch|store|department|school|collective|aggregated?|firm|company"
    r"|organization(?:al)?[ -]level|industry|country)s?\b"
)
_TOTAL = re.compile(r"\b(?:total|overall|composite|global|general|sum|combined|average|full)\b")
_BRACKET = re.compile(r"[(\[](.*?)[)\]]")
_WORD = re.compile(r"(?!(?:of|the|to|and|with|in|for|on)\b)\b\w{1,6}")  # long words by their stems
_SKETCH = 64
_LABELS = ("core", "heading", "bracket", "occasion", "rater")


class Marked(NamedTuple):
    """Placed texts with the marks of their wording. Every array has a row for each text."""

    vector: np.ndarray
    meaning: np.ndarray
    words: np.ndarray
    """Two short vectors, whose dot products measure shared words in the core and around it."""
    labels: np.ndarray
    """A number for each of `_LABELS`, equal for texts that share it, and 0 where there is none."""
    flags: np.ndarray
    """Whether it is a group's, a total and unlisted; its unfamiliarity; its vector's length."""

    @classmethod
    def of(cls, placed: Placed) -> Self:
        texts = placed.text.tolist()
        flags = [
            [bool(_GROUP.search(text)) for text in texts],
            [bool(_TOTAL.search(text)) for text in texts],
            ~placed.listed,
            1 - placed.familiarity,
            np.linalg.norm(placed.vector, axis=1),
        ]
        words = np.array([_sketch(text) for text in texts], np.float32).reshape(-1, 2, _SKETCH)
        labels = np.array([_labels(text) for text in texts], np.uint32).reshape(-1, len(_LABELS))
        return cls(placed.vector, placed.meaning, words, labels, np.array(flags, np.float32).T)

    @property
    def familiarity(self) -> np.ndarray:
        return 1 - self.flags[:, 3].astype(float)

    def inputs(self) -> np.ndarray:
        """What a network sees of each text alone."""
        return np.hstack([self.vector, self.flags, self.labels[:, 1:] > 0], dtype=np.float32)

    def clues(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """What a network sees of each pair of rows.

        The first four columns are the implied r, the likeness of the wording, the size of the
        implied r, and the cosine of the two descriptions.
        """
        implied = np.einsum("pd,pd->p", self.vector[i], self.vector[j])
        likeness = np.einsum("pd,pd->p", self.meaning[i], self.meaning[j])
        shared = np.einsum("pkd,pkd->pk", self.words[i], self.words[j])
        a, b = self.labels[i], self.labels[j]
        both = (a > 0) & (b > 0)
        least = np.minimum(self.flags[i], self.flags[j])
        most = np.maximum(self.flags[i], self.flags[j])
        cosine = implied / (least[:, -1] * most[:, -1] + 0.02)
        part_with_total = (most[:, 1] - least[:, 1]) * likeness
        sizes = [implied, likeness, abs(implied), cosine, abs(cosine), likeness**3, part_with_total]
        marks = [shared, both & (a == b), (both & (a != b))[:, 1:], least, most]
        return np.column_stack([*sizes, *marks]).astype(np.float32, copy=False)


def _labels(text: str) -> list[int]:
    timeless, occasion = split_occasion(text)
    heading, bracket = timeless.rpartition(":")[0], " ".join(_BRACKET.findall(timeless))
    rater = next((k for k, rated in enumerate(_RATED_BY, start=1) if rated.search(text)), 0)
    return [*(crc32(part.encode()) for part in (core(text), heading, bracket)), occasion, rater]


def _sketch(text: str) -> list[np.ndarray]:
    inner = set(_WORD.findall(core(text)))
    return [_bag(inner), _bag(set(_WORD.findall(text)) - inner)]


def _bag(words: set[str]) -> np.ndarray:
    total = sum(map(_fingerprint, words), np.zeros(_SKETCH))
    return total / max(1.0, (total @ total) ** 0.5)


@lru_cache(maxsize=2**15)
def _fingerprint(word: str) -> np.ndarray:
    """A unit vector of random signs that depends only on the word."""
    bits = np.unpackbits(np.frombuffer(shake_128(word.encode()).digest(_SKETCH // 8), np.uint8))
    return (bits * 2.0 - 1) / _SKETCH**0.5
