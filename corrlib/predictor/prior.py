"""What names alone say of a whole table."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from corrlib.predictor.committee import Answers


class Prior(NamedTuple):
    """Square arrays: r, the doubt about its Fisher's z, and the names' signed cosine."""

    r: np.ndarray
    z_sd: np.ndarray
    similarity: np.ndarray

    @classmethod
    def build(
        cls,
        places: np.ndarray,
        signs: np.ndarray,
        estimate: Callable[[np.ndarray, np.ndarray], Answers],
    ) -> Self:
        """Ask `estimate` for z, z_sd and cosine of each pair of `places`, and mirror them."""
        i, j = np.triu_indices(len(places))
        answers = estimate(places[i], places[j])
        squares = np.empty((3, len(places), len(places)))
        squares[:, i, j] = squares[:, j, i] = answers["z"], answers["z_sd"], answers["cosine"]
        turn = np.outer(signs, signs)
        r = np.tanh(squares[0]) * turn
        np.fill_diagonal(r, 1)
        return cls(r, squares[1], squares[2] * turn)
