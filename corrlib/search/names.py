"""Which of many names are wordings of the same variable, found without encoding them all."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from corrlib.text import lexicon
from corrlib.text.wording import SAME, embed, read_name

Words = tuple[str, ...]

# When, and on whom, a variable was measured: "(Time 2)", "(bank sample)", "(1982)".
_OCCASION = re.compile(
    r"\b(?:at )?(?:time|study|sample|experiment) (?:\d|i{1,3})\b|"
    r"\((?:[^()=]* (?:sample|group|condition)|(?:wo)?men|(?:19|20)\d\d|(?:in )?(?:year|month)s)\)"
)
_FILLERS = {"an", "the", "of", "s", "overall", "total", "scale", "score", "measure", "composite"}
_CELLS = 2_000_000


@lru_cache(maxsize=2**17)
def gist(name: str) -> Words:
    """A name's words without its direction, occasion, filler and choice among synonyms.

    "Overall intent to quit (T2)" gives ``("turnover", "intention")``. Other brackets stay, because
    "commitment (affective)" is not "commitment (normative)".
    """
    text = read_name(name).text
    words = _words(_OCCASION.sub(" ", text)) or _words(text) or (text,)
    return _synonyms().get(words, words)


def cues(name: str) -> str:
    """A pattern that finds, cheaply and generously, the names that could be wordings of this."""
    usual = gist(name)
    words = [word for other, same in _synonyms().items() if same == usual for word in other]
    stems = {word[:5] for word in (*words, *usual, *_words(name.lower()))}
    stems = {stem for stem in stems if len(stem) > 2} or stems
    short = {a for a, full in lexicon.abbreviations().items() if any(s in full for s in stems)}
    return "|".join(map(re.escape, sorted(stems | short)))


def match(queries: Sequence[str], names: Sequence[str], budget: int) -> sparse.csr_array:
    """Find the close wordings of each query among `names`, its opposites included.

    Names with the query's `gist` always match. Of the others, the `budget` that share most words
    with some query are encoded, and match if the encoder finds them close.

    Returns
    -------
    sparse array, shape (queries, names)
        The closeness of each match, up to 1.
    """
    if not len(names):
        return sparse.csr_array((len(queries), 0))
    asked, query_gist, query_names = _group(queries)
    held, name_gist, held_names = _group(names)
    same = held.get_indexer(asked)
    chosen = np.arange(min(len(held), budget))
    if len(held) > budget > 0:
        chosen = np.argsort(-_overlap(asked, held), kind="stable")[:budget]
    left, right = embed(query_names)[1], embed([held_names[place] for place in chosen])[1]
    marks = _marks([*asked, *held[chosen]])

    found = [(np.flatnonzero(same >= 0), same[same >= 0], np.ones(np.count_nonzero(same >= 0)))]
    for rows in _blocks(len(left), len(right)):
        closeness = left[rows] @ right.T
        i, j = np.nonzero(closeness >= SAME)
        keep = _compatible(marks[rows[i]], marks[len(asked) + j]) & (same[rows[i]] != chosen[j])
        found.append((rows[i[keep]], chosen[j[keep]], closeness[i, j][keep]))
    i, j, values = map(np.concatenate, zip(*found, strict=True))
    between = sparse.csr_array((values, (i, j)), shape=(len(asked), len(held)))
    return query_gist @ between @ name_gist.T


def _group(names: Sequence[str]) -> tuple[pd.Index, sparse.csr_array, list[str]]:
    """The distinct gists, which of them each name has, and the shortest name of each."""
    codes, gists = pd.Index(list(map(gist, names)), dtype=object, tupleize_cols=False).factorize()
    shortest = dict(sorted(zip(codes, names, strict=True), key=lambda item: -len(item[1])))
    membership = sparse.csr_array((np.ones(len(names)), (np.arange(len(names)), codes)))
    return (
        pd.Index(gists, tupleize_cols=False),
        membership,
        [shortest[k] for k in range(len(gists))],
    )


def _overlap(asked: pd.Index, held: pd.Index) -> np.ndarray:
    """For each held gist, its best cosine with an asked one, on stems weighted by their rarity."""
    stems = pd.Series([sorted({word[:5] for word in words}) for words in (*asked, *held)]).explode()
    columns, rows = stems.factorize()[0], stems.index.to_numpy()
    weight = np.log1p(len(held) / np.bincount(columns))[columns]
    weight /= np.sqrt(np.bincount(rows, weight**2))[rows]
    table = sparse.csr_array((weight, (rows, columns)))
    queries, others = table[: len(asked)], table[len(asked) :].T.tocsr()
    best = [
        (queries[rows] @ others).max(axis=0).toarray() for rows in _blocks(len(asked), len(held))
    ]
    return np.max(best, axis=0)


def _marks(gists: list[Words]) -> np.ndarray:
    """Two labels for what the encoder overlooks: a name's symbols, and the constructs it names."""
    symbols = [_symbols(words) for words in gists]
    named = [sorted(set(_constructs_in(words))) for words in gists]
    labels = [str(found) for found in symbols], [str(found) if found else None for found in named]
    return np.column_stack([pd.Series(column).factorize()[0] for column in labels])


def _compatible(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Factor 1 is not factor 2, and intrinsic motivation is not extrinsic motivation."""
    return (a[:, 0] == b[:, 0]) & ((a[:, 1] == b[:, 1]) | (a[:, 1] < 0) | (b[:, 1] < 0))


def _symbols(words: Words) -> list[str]:
    """Numbers, letters and signs, and the order of work and family where a name has both."""
    domains = [word for word in words if word in ("work", "family")]
    return sorted(w for w in words if len(w) < 2 or not w.isalpha()) + domains * (len(domains) > 1)


def _constructs_in(words: Words) -> Iterator[Words]:
    for start, end in combinations(range(min(len(words), 20) + 1), 2):
        phrase = _synonyms().get(words[start:end], words[start:end])
        if phrase in _constructs():
            yield phrase


def _blocks(rows: int, columns: int) -> list[np.ndarray]:
    return np.array_split(np.arange(rows), min(rows, 1 + rows * columns // _CELLS))


def _words(text: str) -> Words:
    """The words that matter, and any plus or minus that ends one, as in "HR+"."""
    words = tuple(word for word in lexicon.words(text) if word not in _FILLERS)
    return words + tuple(re.findall(r"(?<=\w)[+-](?=$|\)| \()", text)) if words else ()


@cache
def _synonyms() -> dict[Words, Words]:
    return {_words(name): _words(row[0]) for row in lexicon.rows("synonyms") for name in row}


@cache
def _constructs() -> set[Words]:
    listed = [_words(name) for _, name in lexicon.rows("constructs")]
    return {_synonyms().get(words, words) for words in listed}
