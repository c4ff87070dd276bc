"""How candidate pairs are screened, valued and put in order."""

from functools import lru_cache

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.text.atlas import Placed

RANKS = ("teach", "disagreement", "strongest")
# Each earlier choice of a variable lowers the value of its other pairs, by this power of their
# number. Chosen on validation papers: see `designs` in book/experiments/search.py.
VARIETY = 0.1
# Choosing one at a time costs a pass over the shortlist, and nobody reads further than this.
_ONE_AT_A_TIME = 2000
_BLOCK = 1_000_000  # pairs
# The weights that send to the end the pairs that training papers report, and then unreadable ones.
_REPORTED, _UNREADABLE = 1e-3, 1e-6


def screen(rank: str, vectors: np.ndarray, sides: tuple[int, int], size: int) -> np.ndarray:
    """The `size` best pairs a < b, with a before ``sides[0]`` and b from ``sides[1]`` on.

    `vectors` has shape (members, variables, width), and a member's r is the dot product of two.
    The best pairs have the largest disagreement if that is the `rank`, and otherwise the largest
    mean. They come as shape (2, pairs). Memory does not grow with the number of pairs screened.
    """
    if rank != "disagreement":
        vectors = vectors.mean(axis=0, keepdims=True)
    rows, first_column = sides
    places = np.arange(vectors.shape[1])
    step = max(32, _BLOCK // len(places))
    kept, worth, floor = np.empty((2, 0), int), np.empty(0, np.float32), -1.0
    for start in tqdm(range(0, rows, step), desc="Searching", delay=2, leave=False, disable=None):
        a = slice(start, min(start + step, rows))
        b = slice(max(start, first_column), None)
        votes = vectors[:, a] @ vectors[:, b].mT
        if rank == "disagreement":
            votes -= votes.mean(axis=0)
        squares = np.einsum("mab,mab->ab", votes, votes)
        i, j = np.nonzero((places[a, None] < places[b]) & (squares > floor))
        kept = np.hstack([kept, [i + a.start, j + b.start]])
        worth = np.concatenate([worth, squares[i, j]])
        if len(worth) > size:
            best = np.sort(np.argpartition(worth, -size)[-size:])
            kept, worth = kept[:, best], worth[best]
            floor = worth.min()
    return kept


def order(
    rank: str,
    predicted: pd.DataFrame,
    a: np.ndarray,
    b: np.ndarray,
    placed: Placed,
    top: int,
    variety: float = VARIETY,
) -> np.ndarray:
    """The positions of the `top` best rows of `predicted`, whose names are a, b in `placed`."""
    r, z_sd, disagreement = predicted[["r", "z_sd", "disagreement"]].to_numpy(float).T
    if rank == "disagreement":
        return np.argsort(-disagreement, kind="stable")[:top]
    weight = np.where(placed.readable[a] & placed.readable[b], 1, _UNREADABLE)
    if rank == "strongest":
        return np.argsort(-weight * abs(r), kind="stable")[:top]
    weight[predicted["papers"].to_numpy() > 0] = _REPORTED
    doubt_about_r = z_sd * (1 - r**2)
    return _vary(a, b, weight * doubt_about_r, placed.meaning, top, variety)


def _vary(
    a: np.ndarray, b: np.ndarray, worth: np.ndarray, meaning: np.ndarray, top: int, variety: float
) -> np.ndarray:
    """Choose `top` pairs one at a time, so that they do not all teach the same thing.

    Each choice discounts the pairs that share one of its variables, or a similar one. A variable
    that has had its share of the list waits until the others have had theirs.
    """
    names, ends = np.unique([a, b], return_inverse=True)
    first, second = ends.reshape(2, -1)
    meaning = meaning[names]
    share = max(3, top / 12, 2 * top / max(len(names), 1))
    # The variable that a search is around is in every pair, and can have no share.
    varies = np.bincount(ends.ravel(), minlength=len(names)) < len(worth)

    @lru_cache(maxsize=512)
    def overlap(name: int) -> np.ndarray:
        return (meaning @ meaning[name]).clip(0, 1) ** 6

    uses = np.zeros(len(names))
    now = remaining = worth.copy()
    chosen = []
    for _ in range(min(top, len(worth), _ONE_AT_A_TIME)):
        # Synonyms tie but for rounding noise. Take the first, so that every machine agrees.
        best = int(np.argmax(now >= now.max() * (1 - 1e-4)))
        chosen.append(best)
        remaining[best] = -1
        uses += sum(overlap(name) * varies[name] for name in (first[best], second[best]))
        discount = (1 + uses) ** -variety * np.where(uses + 0.01 < share, 1, 0.1)
        now = remaining * discount[first] * discount[second]
    rest = np.argsort(-now, kind="stable")[: min(top, len(worth)) - len(chosen)]
    return np.r_[chosen, rest].astype(int)
