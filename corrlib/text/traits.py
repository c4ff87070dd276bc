"""What is known about a name before any finding is seen: its meaning, valence and words."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from hashlib import shake_128
from typing import Self

import numpy as np

from corrlib.text import lexicon
from corrlib.text.encoder import compress, encode, expand
from corrlib.text.wording import core

_SKETCH = 64
_MARKERS = 10


@dataclass(frozen=True)
class Guesser:
    """Carries the lexicon over to any text, by kernel ridge regression on the encoder's vectors."""

    terms: np.ndarray
    weights: np.ndarray

    @classmethod
    @cache
    def fit(cls) -> Self:
        valences, profiles = lexicon.valences(), lexicon.profiles()
        texts = list(valences | profiles)
        terms = compress(encode(texts))
        weights = np.zeros((len(texts), 1 + _MARKERS), np.float32)
        for labels, columns in ((valences, slice(1)), (profiles, slice(1, None))):
            rows = [row for row, text in enumerate(texts) if text in labels]
            vectors = expand(terms[rows])
            kernel = _kernel(vectors, vectors) + 0.15 * np.eye(len(rows), dtype=np.float32)
            values = np.array([labels[texts[row]] for row in rows], np.float32)
            weights[rows, columns] = np.linalg.solve(kernel, values.reshape(len(rows), -1))
        return cls(terms, weights)

    @cached_property
    def _vectors(self) -> np.ndarray:
        return expand(self.terms)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """A valence and ten marker correlations for each vector."""
        blocks = np.array_split(vectors, 1 + len(vectors) // 1024)
        return np.vstack([_kernel(block, self._vectors) @ self.weights for block in blocks])


def look_up(text: str) -> list[float]:
    """The valences and the profile of the lexicon's terms in a text, and how much they cover."""
    whole, main = lexicon.valences_in(text) or [0], lexicon.valences_in(core(text)) or [0]
    found = lexicon.profiles_in(core(text)) or lexicon.profiles_in(text)
    sizes = np.array([size for size, _ in found])
    profile = sizes**2 @ [row for _, row in found] / (sizes**2).sum() if found else [0] * _MARKERS
    length = max(1, len(lexicon.words(text)))
    poles = [lexicon.polarity(whole), lexicon.polarity(main), main[0], main[-1]]
    cover = [sizes.sum() / length, np.log(length), core(text) != text]
    return [sum(whole) / len(whole), min(whole), max(whole), *poles, *cover, *profile]


def sketch(text: str) -> np.ndarray:
    """Two short vectors whose dot products measure shared words: in the core, and around it."""
    inner = set(lexicon.words(core(text)))
    return np.concatenate([_bag(inner), _bag(set(lexicon.words(text)) - inner)])


@lru_cache(maxsize=2**15)
def fingerprint(text: str) -> np.ndarray:
    """A unit vector of random signs that depends only on the text."""
    bits = np.unpackbits(np.frombuffer(shake_128(text.encode()).digest(_SKETCH // 8), np.uint8))
    return (bits.astype(np.float32) * 2 - 1) / _SKETCH**0.5


def _bag(words: Iterable[str]) -> np.ndarray:
    total = sum(map(fingerprint, sorted(words)), np.zeros(_SKETCH, np.float32))
    return total / max(1.0, float(np.linalg.norm(total)))


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.exp(3 * (a @ b.T - 1))
