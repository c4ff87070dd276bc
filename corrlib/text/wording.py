"""What a name says once its coding, reversal, abbreviations and typing errors are resolved."""

from collections.abc import Sequence

import numpy as np

from corrlib.text.atlas import Reading, core, load_atlas
from corrlib.text.encoder import encode

__all__ = ["Reading", "core", "read_name"]


def read_name(name: str) -> Reading:
    """Read a name with the shipped atlas.

    ``"Low OCB (T2)"`` is ``organizational citizenship behavior (time 2)``, with the sign -1.
    """
    return load_atlas().read(name)


SAME = 0.85


def embed(names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    readings = [read_name(name) for name in names]
    signs = np.array([reading.sign for reading in readings], np.float32)
    return signs, encode([reading.text for reading in readings])


def relate(names_a: Sequence[str], names_b: Sequence[str]) -> np.ndarray:
    a, b = load_atlas().place(names_a), load_atlas().place(names_b)
    return np.sign(a.vector @ b.vector.T) * np.clip(a.meaning @ b.meaning.T, 0, 1)
