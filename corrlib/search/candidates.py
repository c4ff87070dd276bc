"""Which variables are searched, which of their pairs are left out, and what is near to the rest."""

import numpy as np
import pandas as pd
from scipy import sparse

from corrlib.findings.frame import index_spellings, name_key, paper_ids
from corrlib.search.ranking import Exclusions
from corrlib.text.atlas import Atlas, split_occasion
from corrlib.text.matching import ASIDE, agreement, look_alikes, match

_LARGE_CORPUS = 100  # papers
_MOST_ENCODED = 2000
_BLOCK = 500
# Two descriptions that agree this well, and imply this strong an r, are of one thing, as salary and
# income are. The looser limits are for neighbouring ideas. All were set by reading the lists.
_SAME_DESCRIPTION, _STRONG = 0.9, 0.5
_NEIGHBOUR_DESCRIPTION, _NEIGHBOUR_WORDING = 0.75, 0.5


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
        placed, known = atlas.place_texts(rest), atlas.place_texts(atlas.constructs).meaning
        blocks = np.array_split(placed.meaning, 1 + len(rest) // _BLOCK)
        closeness = np.concatenate([(block @ known.T).max(axis=1) for block in blocks])
        closest = np.argsort(-(closeness * placed.familiarity).round(3), kind="stable")
        chosen += [rest[place] for place in closest]
    return [wordings[text] for text in chosen[:count]]


def exclusions(
    names: list[str], tested: pd.DataFrame, atlas: Atlas, strictly: bool = False
) -> Exclusions:
    """The pairs of `names` that are one variable or a part and its total, and the tested ones.

    `strictly`, a finding also counts for any names that mean nearly the same as its own.
    """
    studied, ends = index_spellings(tested)
    related = _links(match(names, names, atlas), (len(names), len(names)))
    # A finding on "stress" also tests "stress (time 2)".
    found = match(
        [split_occasion(atlas.read(name).text)[0] for name in names], list(studied), atlas
    )
    # Leaving out a pair too many costs little, so any heading or bracket is overlooked.
    close = (found["kind"] == "same") | (found["distance"] <= ASIDE)
    wordings = _links(found[close], (len(names), len(studied)))
    if strictly:
        usable = np.flatnonzero(_worth_placing(studied, atlas))
        i, j = np.nonzero(_too_alike(names, studied[usable].tolist(), atlas, strictly=False))
        wordings += _links(pd.DataFrame({"query": i, "name": usable[j]}), wordings.shape)
    links = (np.ones(ends.size, bool), (ends.ravel(), ends[::-1].ravel()))
    pairs = sparse.csr_array(links, shape=(len(studied), len(studied)))
    return Exclusions((related + related.T).tocsr(), wordings, pairs)


def are_distinct(
    names: list[str], a: np.ndarray, b: np.ndarray, atlas: Atlas, strictly: bool = False
) -> np.ndarray:
    """Whether the two names of each pair mean different things, whatever their words.

    The doubt is greatest between neighbouring ideas, such as depression and mental health, so the
    top of a long search would hold little else. `strictly` leaves those out too.
    """
    distinct, spelled = np.ones(len(a), bool), np.array(names, object)
    for start in range(0, len(a), 4 * _BLOCK):
        block = slice(start, start + 4 * _BLOCK)
        (i, left), (j, right) = pd.factorize(spelled[a[block]]), pd.factorize(spelled[b[block]])
        distinct[block] = ~_too_alike(list(left), list(right), atlas, strictly)[i, j]
    return distinct


def _too_alike(left: list[str], right: list[str], atlas: Atlas, strictly: bool) -> np.ndarray:
    one, other, agrees = atlas.place(left), atlas.place(right), abs(agreement(left, right, atlas))
    alike = look_alikes(left, right, atlas) != 0
    alike |= (agrees >= _SAME_DESCRIPTION) & (abs(one.vector @ other.vector.T) >= _STRONG)
    if strictly:
        wording = one.meaning @ other.meaning.T * np.outer(one.readable, other.readable)
        alike |= (agrees >= _NEIGHBOUR_DESCRIPTION) | (wording >= _NEIGHBOUR_WORDING)
    return alike


def nearest_tested(pairs: pd.DataFrame, tested: pd.DataFrame, atlas: Atlas) -> pd.DataFrame:
    """For each pair, the tested pair whose names are most like its own, and its mean r if known."""
    studied, ends = index_spellings(tested)
    usable = _worth_placing(studied, atlas)
    kept, spelled = usable[ends].all(axis=0), studied[usable].tolist()
    i, j = (np.cumsum(usable) - 1)[np.c_[ends[:, kept], ends[::-1, kept]]]
    r, rows = np.tile(tested["r"].to_numpy(float)[kept], 2), []
    if len(i) and len(pairs):
        places, names = pd.factorize(np.r_[pairs["x1"], pairs["x2"]])
        wording = atlas.place(names).meaning @ atlas.place(spelled).meaning.T
        likeness = wording.clip(0) + agreement(list(names), spelled, atlas).clip(0)
        for one, other in places.reshape(2, -1).T:
            best = np.argmax((likeness[one][i] * likeness[other][j]).round(4))
            same = (i == i[best]) & (j == j[best])
            rows.append((f"{spelled[i[best]]} with {spelled[j[best]]}", pd.Series(r[same]).mean()))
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


def _links(matches: pd.DataFrame, shape: tuple[int, int]) -> sparse.csr_array:
    places = matches["query"].to_numpy(), matches["name"].to_numpy()
    return sparse.csr_array((np.ones(len(matches), bool), places), shape=shape)
