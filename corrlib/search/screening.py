"""One pass over every candidate pair, in blocks, that keeps only the most valuable."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from tqdm import tqdm

_CELLS = 1_000_000

Value = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Exclusions(NamedTuple):
    """Sparse arrays that say which pairs are no candidates."""

    synonyms: sparse.csr_array  # variables by variables
    wordings: sparse.csr_array  # variables by tested names
    tested: sparse.csr_array  # tested names by tested names, symmetric


class Shortlist(NamedTuple):
    """The best pairs (a, b), and what became of all the others."""

    a: np.ndarray
    b: np.ndarray
    counts: dict[str, int]
    has_candidate: np.ndarray


def screen(
    vectors: np.ndarray,
    weight: np.ndarray,
    value: Value,
    exclusions: Exclusions,
    sides: tuple[int, int],
    size: int,
) -> Shortlist:
    """Value every pair a < b with a before ``sides[0]`` and b from ``sides[1]`` on.

    Memory does not grow with the number of pairs: a block holds about a million of them.

    Parameters
    ----------
    vectors : array, shape (members, variables, width)
        A member's prediction for a pair is the dot product of its two vectors.
    weight : array, shape (variables,)
    value : function
        Of the members' mean, their standard deviation and the product of the two weights.
    size : int
        How many pairs to keep.
    """
    total, (rows, first_column) = len(weight), sides
    step = max(32, _CELLS // total)
    partners = (exclusions.tested @ exclusions.wordings.T).tocsr()
    kept, worth, floor = np.empty((2, 0), int), np.empty(0, np.float32), -1.0
    counts, has_candidate = {"pairs": 0, "synonyms": 0, "tested": 0}, np.zeros(total, bool)
    for start in tqdm(range(0, rows, step), desc="Searching", delay=2, leave=False, disable=None):
        a, b = slice(start, min(start + step, rows)), slice(max(start, first_column), total)
        pairs = np.arange(total)[a, None] < np.arange(total)[b]
        synonyms = pairs & exclusions.synonyms[a].toarray()[:, b]
        tested = pairs & ~synonyms & (exclusions.wordings[a] @ partners).toarray()[:, b]
        for label, cells in zip(counts, (pairs, synonyms, tested), strict=True):
            counts[label] += int(np.count_nonzero(cells))
        candidates = pairs & ~synonyms & ~tested
        has_candidate[a] |= candidates.any(axis=1)
        has_candidate[b] |= candidates.any(axis=0)

        votes = vectors[:, a] @ vectors[:, b].transpose(0, 2, 1)
        mean = votes.mean(axis=0)
        votes -= mean
        spread = np.sqrt(np.einsum("mab,mab->ab", votes, votes) / len(votes))
        values = value(mean, spread, weight[a, None] * weight[b])
        i, j = np.nonzero(candidates & (values > floor))
        kept, worth = np.c_[kept, [i + a.start, j + b.start]], np.r_[worth, values[i, j]]
        if len(worth) > size:
            best = np.sort(np.argpartition(worth, -size)[-size:])
            kept, worth, floor = kept[:, best], worth[best], worth[best].min()
    return Shortlist(kept[0], kept[1], counts, has_candidate)
