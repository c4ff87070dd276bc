"""Names as sequences of word indices, as in supplement S1 of Bagrow et al. (2018)."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from corrlib.errors import CorrlibError
from corrlib.storage import pack_arrays, unpack_arrays
from corrlib.text.vectors import as_source, word_vectors

UNKNOWN = 0
MAX_WORDS = 100

_NOT_ALPHANUMERIC = re.compile(r"[^\w\s]|_")
_REPLACEMENTS = {"split": " ", "delete": ""}


def tokenize(name: str, punctuation: str = "split") -> list[str]:
    """Remove case and non-alphanumeric characters from a name, and cut it at white space.

    Parameters
    ----------
    punctuation : {"split", "delete"}
        The two readings of "remove": "self-efficacy" becomes two words, or "selfefficacy".
    """
    if punctuation not in _REPLACEMENTS:
        raise CorrlibError(f"punctuation is {punctuation!r}. Use 'split' or 'delete'.")
    text = unicodedata.normalize("NFKC", name).lower()
    return _NOT_ALPHANUMERIC.sub(_REPLACEMENTS[punctuation], text).split()


class Vocabulary:
    """A frozen embedding that looks each word up in its source when it first meets it.

    Parameters
    ----------
    source : str or path
        Where vectors come from: see `corrlib.text.vectors.word_vectors`.
    punctuation : {"split", "delete"}
        See `tokenize`.

    Attributes
    ----------
    index : dict
        The row of each word met so far. Words that the source lacks have `UNKNOWN`, 0.
    table : ndarray
        One vector a row. Row 0 is zeros. Padding has no row: an unknown word is still read.
    """

    def __init__(self, source: str | Path = "encoder", punctuation: str = "split") -> None:
        self.source, self.punctuation = as_source(source), punctuation
        self.index: dict[str, int] = {}
        self.table = np.zeros((1, 0), np.float32)

    def indices(self, names: Sequence[str]) -> list[list[int]]:
        """Each name's word indices. A name with no letter or digit is one unknown word."""
        tokens = [tokenize(name, self.punctuation) for name in names]
        if len(longest := max(tokens, key=len, default=[])) > MAX_WORDS:
            raise CorrlibError(
                f"The name that begins {' '.join(longest[:5])!r} has {len(longest)} words, and "
                f"the limit is {MAX_WORDS}. Shorten it."
            )
        if new := sorted({word for words in tokens for word in words} - self.index.keys()):
            self._add(new)
        return [[self.index[word] for word in words] or [UNKNOWN] for words in tokens]

    def _add(self, words: list[str]) -> None:
        vectors = word_vectors(words, self.source)
        table = self.table if self.index else np.zeros_like(vectors[:1])
        if vectors.shape[1] != table.shape[1]:
            raise CorrlibError(
                f"{self.source} now has vectors of {vectors.shape[1]} numbers, and had "
                f"{table.shape[1]} in training. Restore the file, or train the model again."
            )
        known = vectors.any(axis=1)
        rows = np.where(known, len(table) - 1 + np.cumsum(known), UNKNOWN)
        self.table = np.concatenate([table, vectors[known]])
        self.index |= zip(words, rows.tolist(), strict=True)

    def pack(self) -> bytes:
        """The words met so far, and where to look up others, as a NumPy archive."""
        words = {"words": " ".join(self.index), "rows": list(self.index.values())}
        settings = [self.source, self.punctuation]
        return pack_arrays({"settings": settings, "table": self.table, **words})

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        """Open what `pack` gave."""
        saved = unpack_arrays(content)
        vocabulary = cls(*saved["settings"].tolist())
        words = saved["words"].item().split()
        vocabulary.index = dict(zip(words, saved["rows"].tolist(), strict=True))
        vocabulary.table = saved["table"]
        return vocabulary
