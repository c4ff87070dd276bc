"""How close a name is to the names that a model was trained on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from corrlib.text.encoder import compress, encode, expand, tokenize
from corrlib.text.wording import is_listed

FAMILIAR = 0.6
_MENTIONS = 3
# A name in another language gets this close to English ones through a single word that they share.
_LOOSE, _FOREIGN = 0.8, 0.5
# Such a label recurs in many papers, and means something else in each.
_PLACEHOLDER = re.compile(
    r"\b(?:factor|component|dimension|variable|var|item|question|(?:sub)?scale|score|measure|test"
    r"|index|composite|total|condition|group|sample|trial|part|form|set|block|time|predictor"
    r"|outcome|[ivx]+|[a-z])s?\b"
)


@dataclass(frozen=True)
class Familiarity:
    """The mean cosine of a text with its three nearest mentions in training, one for each paper.

    It is 1 for a name that three papers used, and 0 for a bare label such as "Factor 2".
    """

    known: np.ndarray
    papers: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[str], rows: pd.DataFrame) -> Self:
        mentions = rows.melt("paper", ["i", "j"]).groupby("value")["paper"].nunique()
        known = compress(encode([texts[place] for place in mentions.index]))
        return cls(known, mentions.clip(upper=_MENTIONS).to_numpy(np.int8))

    @cached_property
    def _mentions(self) -> np.ndarray:
        return expand(np.repeat(self.known, self.papers, axis=0))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        vectors, nearest = encode(texts), np.zeros(len(texts))
        for start in range(0, len(texts), 512):
            cosines = vectors[start : start + 512] @ self._mentions.T
            for _ in range(_MENTIONS):
                best = np.arange(len(cosines)), cosines.argmax(axis=1)
                nearest[start : start + 512] += cosines[best] / _MENTIONS
                cosines[best] = 0
        for place in np.flatnonzero((nearest > _FOREIGN) & (nearest < _LOOSE)).tolist():
            if _has_foreign_word(texts[place]):
                nearest[place] = _FOREIGN
        return nearest.clip(0, 1) * [_says_something(text) for text in texts]


def _has_foreign_word(text: str) -> bool:
    """Whether a word has letters that English lacks, or is five or more tokens to the encoder."""
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not is_listed(word)]
    return not "".join(words).isascii() or any(len(ids) - 2 >= 5 for ids in tokenize(words))


def _says_something(text: str) -> bool:
    return bool(_PLACEHOLDER.sub("", " ".join(re.findall(r"[a-z]+", text))).strip())
