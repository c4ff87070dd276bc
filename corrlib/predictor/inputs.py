"""The numbers that the networks see for a name, and for a pair of names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from corrlib.text import lexicon, traits
from corrlib.text.encoder import WIDTH, encode
from corrlib.text.wording import core

COMPONENTS = 48
# The columns of `Described.inputs`. Members differ in how they see the meaning.
VIEWS = {
    "whole": slice(0, WIDTH),
    "outline": slice(WIDTH, WIDTH + COMPONENTS),
    "identity": slice(WIDTH + COMPONENTS, WIDTH + COMPONENTS + 64),
    "lexicon": slice(WIDTH + COMPONENTS + 64, None),
}


class Described(NamedTuple):
    """Texts as arrays with one row each."""

    inputs: np.ndarray
    meaning: np.ndarray
    sketches: np.ndarray

    def take(self, rows: np.ndarray) -> "Described":
        return Described(*(part[rows] for part in self))

    def likeness(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """For pairs of rows: the cosine of their meanings, core words and other words."""
        cosine = np.einsum("pd,pd->p", self.meaning[i], self.meaning[j])
        overlap = np.einsum("pkd,pkd->pk", self.sketches[i], self.sketches[j])
        return np.column_stack([cosine, overlap])


@dataclass(frozen=True)
class Describer:
    """Describes texts on the scale of the training names."""

    centre: np.ndarray
    scale: np.ndarray
    components: np.ndarray
    terms: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        guesser = traits.Guesser.fit()
        # The lexicon's terms keep the scale sound when the training names are few or alike.
        raw = _raw([*texts, *list(lexicon.profiles())[::4]], guesser)
        centre, scale = raw.mean(axis=0), raw.std(axis=0) + 1e-3
        meaning = ((raw - centre) / scale)[:, :WIDTH]
        components = np.linalg.eigh(meaning.T @ meaning)[1][:, -COMPONENTS:]
        return cls(centre, scale, components, guesser.terms, guesser.weights)

    @cached_property
    def _guesser(self) -> traits.Guesser:
        return traits.Guesser(self.terms, self.weights)

    def __call__(self, texts: Sequence[str]) -> Described:
        texts = texts or ["nothing"]  # so that no pairs still give arrays of the right width
        raw = _raw(texts, self._guesser)
        meaning, lexical = np.hsplit((raw - self.centre) / self.scale, [WIDTH])
        identity = np.zeros((len(texts), 64), np.float32)  # `recall` fills these in
        inputs = np.hstack([meaning, meaning @ self.components, identity, lexical])
        sketches = np.array([traits.sketch(text) for text in texts]).reshape(len(texts), 2, -1)
        return Described(inputs, np.ascontiguousarray(raw[:, :WIDTH]), sketches)


def _raw(texts: Sequence[str], guesser: traits.Guesser) -> np.ndarray:
    meaning = encode(texts)
    found = np.array([traits.look_up(text) for text in texts], np.float32)
    inner = encode([core(text) for text in texts])
    return np.hstack([meaning, guesser(meaning), guesser(inner), found])
