"""Model-labelled word lists, made from general knowledge. README.md gives their formats."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
_LONGEST_PHRASE = 6
_MARKERS = {
    "distress": "negative affect",
    "attitude": "job satisfaction",
    "performance": "job performance",
    "ability": "cognitive ability",
    "sociability": "extraversion",
    "diligence": "conscientiousness",
    "warmth": "agreeableness",
    "seniority": "age",
    "demands": "workload",
    "openness": "openness to experience",
}


def rows(name: str) -> list[list[str]]:
    """The lines of one list, split at their bars."""
    lines = (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in lines if line.strip()]


def words(text: str) -> tuple[str, ...]:
    """The words of a lower-case text, without punctuation or a plural's final s."""
    return tuple(re.findall(r"\w+", re.sub(r"(?<=\w\w[^siu\W])s\b", "", text)))


@cache
def valences() -> dict[str, int]:
    """Terms, from -2 (burnout) to 2 (satisfaction)."""
    lines = (line[0].split(":") for line in rows("valence"))
    return {term.strip(): int(score) for score, terms in lines for term in terms.split(",")}


@cache
def profiles() -> dict[str, list[float]]:
    """Constructs, with their expected correlations with ten marker variables."""
    return {name: [int(x) / 10 for x in values.split()] for name, values in rows("profiles")[1:]}


@cache
def abbreviations() -> dict[str, str]:
    """Abbreviations, with what they stand for."""
    return {line[0]: line[1] for line in rows("abbreviations")}


def correlations() -> list[tuple[str, str, float]]:
    """The lists as pairs of terms with an estimated r, a term's pairs side by side."""
    markers = [_MARKERS[marker] for marker in rows("profiles")[0][1:]]
    pairs = [
        (term, marker, r)
        for term, profile in profiles().items()
        for marker, r in zip(markers, profile, strict=True)
    ]
    related = [
        (anchor, other.strip(), int(tenths) / 10)
        for anchor, others in rows("relations")
        for other, tenths in (entry.rsplit(maxsplit=1) for entry in others.split(","))
    ]
    return pairs + 5 * related  # so that the two lists weigh about the same


def valences_in(text: str) -> list[int]:
    """The valence of each term in a text that has one, in order."""
    return [score for _, score in _find(text, valences) if score]


def polarity(scores: list[int]) -> int:
    """The valence of a whole name. One bad word decides it, as in "work-family conflict"."""
    return min(scores) if scores and min(scores) < 0 else max(scores, default=0)


def profiles_in(text: str) -> list[tuple[int, list[float]]]:
    """The length in words and the profile of each construct that a text mentions."""
    return list(_find(text, profiles))


def _find(text: str, terms: Callable[[], Mapping[str, T]]) -> Iterator[tuple[int, T]]:
    """The length and value of each term in a text, taking the longest at each place."""
    phrases, rest = _by_words(terms), words(text)
    while rest:
        sizes = range(min(len(rest), _LONGEST_PHRASE), 0, -1)
        size = next((size for size in sizes if rest[:size] in phrases), 0)
        if size:
            yield size, phrases[rest[:size]]
        rest = rest[size or 1 :]


@cache
def _by_words(terms: Callable[[], Mapping[str, Any]]) -> dict[tuple[str, ...], Any]:
    return {words(term): value for term, value in terms().items()}
