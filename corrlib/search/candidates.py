"""Candidates: which variables are searched, which pairs are left out, and the order of the rest."""

from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from tqdm import tqdm

from corrlib.findings.frame import index_spellings, name_key, paper_ids
from corrlib.text.atlas import Atlas, Placed, split_occasion
from corrlib.text.matching import ASIDE, likeness, match, too_alike

_LARGE_CORPUS = 100  # papers
_MOST_ENCODED = 2000
_BLOCK = 500

RANKS = ("teach", "disagreement", "strongest")
# Each earlier choice of a variable lowers the value of its other pairs, by this power of their
# number. Chosen on validation papers: see `designs` in book/experiments/search.py.
VARIETY = 0.1
# Choosing one at a time costs a pass over the shortlist, and nobody reads further than this.
_ONE_AT_A_TIME = 2000
_SCREENED_AT_ONCE = 1_000_000
# The weights that send to the end the pairs that training papers report, and then unreadable ones.
_REPORTED, _UNREADABLE = 1e-3, 1e-6


def in_use(findings: pd.DataFrame, min_papers: int, atlas: Atlas) -> list[str]:
    """The findings' variables that enough papers use, the most used first and each once."""
    names = pd.concat([findings["x1"], findings["x2"]]).array
    uses = pd.DataFrame({"name": names, "paper": np.tile(paper_ids(findings), 2)}).drop_duplicates()
    uses["key"] = uses["name"].map(name_key)
    if findings.filter(["paper"]).nunique().sum() >= _LARGE_CORPUS:
        uses = uses[uses.groupby("key")["paper"].transform("nunique") >= min_papers]
    return list(_by_reading(uses["name"].value_counts().index.tolist(), atlas).values())


def best_established(names: list[str], count: int, atlas: Atlas) -> list[str]:
    """At most `count` of `names`: the best-known constructs, the others, then names like them."""
    if len(names) <= count:
        return names
    wordings = _by_reading(names, atlas)
    constructs, best_known = set(atlas.constructs), set(atlas.best_known)
    chosen = [text for text in wordings if text in constructs]
    chosen.sort(key=lambda text: text not in best_known)
    rest = [text for text in wordings if text not in constructs]
    if len(chosen) < count and rest:
        placed = atlas.place_texts(rest)
        known = atlas.place_texts(atlas.constructs).meaning
        blocks = np.array_split(placed.meaning, 1 + len(rest) // _BLOCK)
        closeness = np.concatenate([(block @ known.T).max(axis=1) for block in blocks])
        closest = np.argsort(-(closeness * placed.familiarity).round(3), kind="stable")
        chosen += [rest[place] for place in closest]
    return [wordings[text] for text in chosen[:count]]


def left_out(
    names: list[str],
    a: np.ndarray,
    b: np.ndarray,
    tested: pd.DataFrame,
    atlas: Atlas,
    strictly: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Which pairs a, b of `names` are one variable or a part and its total, and which are tested.

    The doubt is greatest between neighbouring ideas, so the top of a long search would hold little
    else. `strictly` leaves those out too, and counts a finding for any names too like its own.
    """
    used, ends = np.unique([a, b], return_inverse=True)
    names = [names[place] for place in used]  # matching is slow, so the rest are not read
    a, b = ends.reshape(2, -1)
    found = match(names, names, atlas)
    related = _links(found["query"], found["name"], (len(names), len(names)))
    synonyms = related[a, b] | related[b, a]
    done = ~synonyms & _tested_pairs(names, tested, atlas, strictly)[a, b]

    spelled = np.array(names, object)
    rest = np.flatnonzero(~synonyms & ~done)
    for start in range(0, len(rest), _BLOCK):
        block = rest[start : start + _BLOCK]
        i, left = pd.factorize(spelled[a[block]])
        j, right = pd.factorize(spelled[b[block]])
        synonyms[block] = too_alike(list(left), list(right), atlas, neighbours=strictly)[i, j]
    return synonyms, done


def _tested_pairs(
    names: list[str], tested: pd.DataFrame, atlas: Atlas, strictly: bool
) -> sparse.csr_array:
    """Whether a finding joins wordings of each two names, shape (names, names)."""
    studied, ends = index_spellings(tested)
    # A finding on "stress" also tests "stress (time 2)".
    timeless = [split_occasion(atlas.read(name).text)[0] for name in names]
    found = match(timeless, list(studied), atlas)
    # Leaving out a pair too many costs little, so any heading or bracket is overlooked.
    found = found[(found["kind"] == "same") | (found["distance"] <= ASIDE)]
    wordings = _links(found["query"], found["name"], (len(names), len(studied)))
    if strictly:
        usable = np.flatnonzero(_worth_placing(studied, atlas))
        i, j = np.nonzero(too_alike(names, studied[usable].tolist(), atlas))
        wordings += _links(i, usable[j], wordings.shape)
    findings = _links(ends[0], ends[1], (len(studied), len(studied)))
    return wordings @ (findings + findings.T) @ wordings.T


def nearest_tested(pairs: pd.DataFrame, tested: pd.DataFrame, atlas: Atlas) -> pd.DataFrame:
    """For each pair, the tested pair whose names are most like its own, and its mean r if known."""
    studied, ends = index_spellings(tested)
    usable = _worth_placing(studied, atlas)
    spelled = studied[usable].tolist()
    kept = usable[ends].all(axis=0)
    ends = pd.Index(spelled).get_indexer(studied)[ends[:, kept]]
    i, j = np.hstack([ends, ends[::-1]])  # each finding in both orders
    r = pd.Series(np.tile(tested["r"].to_numpy(float)[kept], 2))
    rows = []
    if len(r) and len(pairs):
        names, places = index_spellings(pairs)
        alike = likeness(list(names), spelled, atlas)
        for one, other in places.T:
            best = np.argmax((alike[one][i] * alike[other][j]).round(4))
            same = (i == i[best]) & (j == j[best])
            rows.append((f"{spelled[i[best]]} with {spelled[j[best]]}", r[same].mean()))
    return pd.DataFrame(rows, columns=["nearest_tested", "nearest_r"]).astype({"nearest_r": float})


def _worth_placing(studied: pd.Index, atlas: Atlas) -> np.ndarray:
    """All of a few tested names. Of many, those in the atlas, since the encoder is slow."""
    few = len(studied) <= _MOST_ENCODED
    return np.array([few or atlas.usual(name) is not None for name in studied], bool)


def _by_reading(names: list[str], atlas: Atlas) -> dict[str, str]:
    """Each text that the names are read as, with the first name that has it."""
    wordings: dict[str, str] = {}
    for name in names:
        wordings.setdefault(atlas.read(name).text, name)
    return wordings


def _links(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones_like(rows, bool), (rows, columns)), shape=shape)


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
    step = max(32, _SCREENED_AT_ONCE // len(places))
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
