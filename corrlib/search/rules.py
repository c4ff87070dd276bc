"""How candidate pairs are valued and put in order. The book's replay tests these functions."""

from functools import cache, lru_cache

import numpy as np

from corrlib.text import lexicon
from corrlib.text.wording import embed

RANKS = ("teach", "disagreement", "strongest")
# Choosing one at a time costs a pass over the shortlist, and nobody reads further than this.
_ONE_AT_A_TIME = 2000


def relevance(embedding: np.ndarray) -> np.ndarray:
    """How close each name is to an established construct: 1 for one of them, near 0 for "HS/T3".

    What a study finds about such a construct carries over to the many others that measure it.
    The exponents in this module were chosen on validation papers.
    """
    return (embedding @ _constructs().T).max(axis=1).clip(0.1, 1) ** 6


def value(rank: str, r: np.ndarray, disagreement: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """What each pair is worth alone. `weight` is the product of its two names' `relevance`."""
    if rank == "teach":
        return weight * np.sqrt(disagreement)
    return disagreement if rank == "disagreement" else np.abs(r)


def shortlist_size(top: int) -> int:
    """How many of the most valuable pairs a list of `top` is chosen from."""
    return 10_000 + 2 * top


def spread_out(
    a: np.ndarray, b: np.ndarray, worth: np.ndarray, embedding: np.ndarray, top: int
) -> np.ndarray:
    """Choose `top` pairs one at a time, so that they do not all teach the same thing.

    Each choice discounts the pairs that share one of its variables, or a similar one. A variable
    that has had its share of the list waits until no other pair is left.

    Parameters
    ----------
    a, b : int arrays
        Each pair's two rows in `embedding`.
    worth : array
        Each pair's `value`.

    Returns
    -------
    int array
        Positions in `a` and `b`, in the order of choice.
    """
    listed = np.argsort(-worth, kind="stable")[: shortlist_size(top)]
    names, ends = np.unique([a[listed], b[listed]], return_inverse=True)
    first, second = ends.reshape(2, -1)
    vectors, remaining = embedding[names], worth[listed] + np.float64(1e-20)
    share = max(3, top / 12, 2 * top / max(len(names), 1))

    @lru_cache(maxsize=512)
    def overlap(name: int) -> np.ndarray:
        return (vectors @ vectors[name]).clip(0, 1) ** 6

    uses, now, chosen = np.zeros(len(names)), remaining, []
    for _ in range(min(top, len(listed), _ONE_AT_A_TIME)):
        # Synonyms tie but for rounding noise. Take the first, so that every machine agrees.
        tied = np.flatnonzero(now >= now.max() * (1 - 1e-4))
        best = int(tied[listed[tied].argmin()])
        chosen.append(best)
        remaining[best] = -1
        uses += overlap(first[best]) + overlap(second[best])
        discount = (1 + uses) ** -0.25 * np.where(uses + 0.01 < share, 1, 1e-20)
        now = remaining * discount[first] * discount[second]
    rest = np.argsort(-now, kind="stable")[: min(top, len(listed)) - len(chosen)]
    return listed[np.r_[chosen, rest].astype(int)]


@cache
def _constructs() -> np.ndarray:
    return embed([construct for _, construct in lexicon.rows("constructs")])[1]
