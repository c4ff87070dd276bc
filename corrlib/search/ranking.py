"""How candidate pairs are screened, valued and put in order."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from tqdm import tqdm

from corrlib.text.atlas import Placed

RANKS = ("teach", "disagreement", "strongest")
# Each earlier choice of a variable lowers the value of its other pairs, by this power of their
# number. Chosen on validation papers: see `designs` in book/experiments/search.py.
VARIETY = 0.1
# Choosing one at a time costs a pass over the shortlist, and nobody reads further than this.
_ONE_AT_A_TIME = 2000
_CELLS = 1_000_000
_LAST = 1e-6


class Exclusions(NamedTuple):
    """Sparse arrays that say which pairs are no candidates."""

    synonyms: sparse.csr_array  # variables by variables
    wordings: sparse.csr_array  # variables by tested names
    tested: sparse.csr_array  # tested names by tested names, symmetric


class Shortlist(NamedTuple):
    """The best pairs (a, b), what became of all the others, and each variable's candidates."""

    a: np.ndarray
    b: np.ndarray
    counts: dict[str, int]
    partners: np.ndarray


def screen(
    rank: str, vectors: np.ndarray, exclusions: Exclusions, sides: tuple[int, int], size: int
) -> Shortlist:
    """Keep the `size` best pairs a < b, with a before ``sides[0]`` and b from ``sides[1]`` on.

    `vectors` has shape (members, variables, width), and a member's r is the dot product of two.
    The best pairs have the largest disagreement if that is the `rank`, and otherwise the largest
    mean. Memory does not grow with the number of pairs: a block holds about a million of them.
    """
    if rank != "disagreement":
        vectors = vectors.mean(axis=0, keepdims=True)
    total, (rows, first_column) = vectors.shape[1], sides
    step = max(32, _CELLS // total)
    tested_with = (exclusions.tested @ exclusions.wordings.T).tocsr()
    kept, worth, floor = np.empty((2, 0), int), np.empty(0, np.float32), -1.0
    counts, partners = {"pairs": 0, "synonyms": 0, "tested": 0}, np.zeros(total, int)
    for start in tqdm(range(0, rows, step), desc="Searching", delay=2, leave=False, disable=None):
        a, b = slice(start, min(start + step, rows)), slice(max(start, first_column), total)
        pairs = np.arange(total)[a, None] < np.arange(total)[b]
        synonyms = pairs & exclusions.synonyms[a].toarray()[:, b]
        tested = pairs & ~synonyms & (exclusions.wordings[a] @ tested_with).toarray()[:, b]
        for label, cells in zip(counts, (pairs, synonyms, tested), strict=True):
            counts[label] += int(np.count_nonzero(cells))
        candidates = pairs & ~synonyms & ~tested
        partners[a] += candidates.sum(axis=1, dtype=np.int32)
        partners[b] += candidates.sum(axis=0, dtype=np.int32)

        votes = vectors[:, a] @ vectors[:, b].transpose(0, 2, 1)
        if rank == "disagreement":
            votes -= votes.mean(axis=0)
        values = np.einsum("mab,mab->ab", votes, votes)
        i, j = np.nonzero(candidates & (values > floor))
        kept, worth = np.c_[kept, [i + a.start, j + b.start]], np.r_[worth, values[i, j]]
        if len(worth) > size:
            best = np.sort(np.argpartition(worth, -size)[-size:])
            kept, worth, floor = kept[:, best], worth[best], worth[best].min()
    return Shortlist(kept[0], kept[1], counts, partners)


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
    weight = np.where(placed.readable[a] & placed.readable[b], 1, _LAST)
    if rank == "strongest":
        return np.argsort(-weight * abs(r), kind="stable")[:top]
    weight[predicted["papers"].to_numpy() > 0] = _LAST**0.5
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
    meaning, remaining = meaning[names], worth.copy()
    share = max(3, top / 12, 2 * top / max(len(names), 1))
    # The variable that a search is around is in every pair, and can have no share.
    varies = np.bincount(ends.ravel(), minlength=len(names)) < len(worth)

    @lru_cache(maxsize=512)
    def overlap(name: int) -> np.ndarray:
        return (meaning @ meaning[name]).clip(0, 1) ** 6

    uses, now, chosen = np.zeros(len(names)), remaining, []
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
