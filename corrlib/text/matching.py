"""Whether two names are one variable.

Two names match only if the atlas lists them as synonyms, or if one is the other with words added
that leave the construct as it is. Likeness of wording never makes a match, because "upward
comparison" reads much like "downward comparison". It only makes `look_alikes`, for users to judge,
and pairs that are `too_alike` to suggest.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from corrlib.findings.frame import name_key
from corrlib.text.atlas import Atlas, load_atlas, spelling_key, tidy

Words = tuple[str, ...]

# The `agreement` from which added words leave a construct as it is: if they stand in a heading or a
# bracket, and if they stand in the name itself. Chosen against metaBUS's codes on training papers.
SAME_WITH_ASIDE, SAME_WITH_WORDS = 0.9, 0.99
PART = 0.6  # from which a longer name is a part of a shorter one
ALIKE, ALIKE_IN_WORDING = 0.8, 0.75  # look-alikes need this agreement, and this cosine of wording
# Two descriptions that agree this well, and imply this strong an r, are of one thing, as salary and
# income are. The looser limits are for neighbouring ideas. All were set by reading suggested pairs.
_SAME_DESCRIPTION, _STRONG = 0.9, 0.5
_NEIGHBOUR_DESCRIPTION, _NEIGHBOUR_WORDING = 0.75, 0.5
IDENTICAL, CIRCUMSTANCE, ASIDE, LONGER = range(4)  # the distances of a match

_FILLERS = re.compile(
    r"\b(?:an?(?= \w)|the|s|overall|total|perceptions?|composite|measure|scales?|scores?|index"
    r"|questionnaire|inventory|ratings?|rated(?: by)?|reported|(?:levels?|degree|amount) of)\b"
)
# When, on whom, by whom or in what unit a variable was measured.
_CIRCUMSTANCES = re.compile(
    r"\b(?:(?:at )?(?:time|study|sample|experiment|trial|session|phase|block) (?:\d+[a-d]?|[ivl]+)"
    r"|(?:pre|post) ?(?:test|training|intervention|treatment)?|baseline|follow up|initial|current"
    r"|self report|(?:self|supervisor|superior|manager|peer|coworker|observer|other|parent|teacher)"
    r"(?= (?:rated|reported|ratings?)\b)|(?<=rated by )\w+"
    r"|(?:employee|participant|respondent|subordinate|applicant|incumbent|trainee|individual)s?"
    r"(?! difference)(?: level)?|(?:in )?(?:year|month|week)s$|^(?:log|mean|average|annual)"
    r"|perceived|general(?:ized)?|global|\d+)\b"
)
_SAMPLE = re.compile(r".* (?:sample|condition|data)|(?:wo)?men|(?:fe)?males")
# Words that mean the same inside any name, and the one that stands for both.
_SAME_WORDS = {
    "absence": "absenteeism",
    "affectivity": "affect",
    "company": "organization",
    "ethnicity": "race",
    "extroversion": "extraversion",
    "fairness": "justice",
    "firm": "organization",
    "group": "team",
    "intent": "intention",
    "sex": "gender",
    "supervisory": "supervisor",
}
# With one of these added, a name is someone else's, or no longer the variable itself.
_ANOTHER = re.compile(
    r"\b(?:supervisor|leader|manager|ceo|mentor|coworker|peer|spouse|partner|parent|mother|father"
    r"|child|teacher|customer|interviewer|rater|team|x|interaction|squared|change|difference"
    r"|diversity|variance|variability|similarity|dissimilarity|importance|desired|facet)\b|[×*²]"
)
_CONTRASTS = (
    "upward downward, internal external, implicit explicit, intrinsic extrinsic, state trait, "
    "positive negative, approach avoidance, pre post, before after, verbal nonverbal, "
    "direct indirect, formal informal, voluntary involuntary, subjective objective, "
    "active passive, past future, mental physical, maternal paternal, systolic diastolic"
)
_POLES = {word: pair for pair in _CONTRASTS.split(", ") for word in pair.split()}
_SEGMENTS = re.compile(r"([(\[].*?(?:[)\]]|$)|[:;,]| [-–—] )")
_MOST_WORDS = 16  # of a name that are searched for a shorter one


class _Gist(NamedTuple):
    """A name taken apart. Each phrase has a sign: -1 if it points the other way from the name."""

    wholes: dict[Words, int]  # ways to word the whole name, without its circumstances
    heads: dict[Words, int]  # the same for what is left without its headings and brackets
    words: frozenset[str]
    circumstances: frozenset[str]  # as written
    implied: frozenset[str]  # and with those of its usual name in the atlas


class _Segments(NamedTuple):
    """A text's stretches outside brackets and inside them, and the circumstances in both."""

    stretches: list[str]
    brackets: list[str]
    circumstances: frozenset[str]


def match(queries: Sequence[str], names: Sequence[str], atlas: Atlas | None = None) -> pd.DataFrame:
    """Find the wordings of each query among `names`, and the parts of it.

    The relation is directed: "stress (time 1)" is a wording of "stress", but not the reverse.

    Returns
    -------
    DataFrame
        A row for each related pair. query and name are positions. kind is "same", or "part" if the
        name is narrower: a facet, or someone else's. sign is -1 if they point in opposite
        directions. distance is 0 for the same name or a synonym, 1 if circumstances were added, 2
        if a heading or a bracket was, and 3 for other words.
    """
    atlas = atlas or load_atlas()
    found = pd.DataFrame(
        _shared_phrases(queries, names, atlas),
        columns=["query", "name", "sign", "distance", "narrowed"],
        dtype=int,
    )
    # Only the descriptions can tell whether other added words change what is measured.
    unsure = found["distance"] >= ASIDE
    cosine = found["sign"].astype(float)
    asked = _directions(np.array(queries, object)[found["query"][unsure]], atlas)
    named = _directions(np.array(names, object)[found["name"][unsure]], atlas)
    cosine[unsure] = np.vecdot(asked, named)
    needed = np.where(found["distance"] == LONGER, SAME_WITH_WORDS, SAME_WITH_ASIDE)
    same = (cosine.abs() >= needed) & (found.pop("narrowed") == 0)
    found = found.assign(sign=np.sign(cosine).astype(int), kind=np.where(same, "same", "part"))
    return found[cosine.abs() >= PART].reset_index(drop=True)


def look_alikes(
    names_a: Sequence[str], names_b: Sequence[str], atlas: Atlas | None = None
) -> np.ndarray:
    """How nearly each two names mean the same, shape (a, b): 0 unless they come close.

    The size is the likeness of their wording, and it is negative if they are scored in opposite
    directions.
    """
    atlas = atlas or load_atlas()
    wording = atlas.place(names_a).meaning @ atlas.place(names_b).meaning.T
    cosine = agreement(names_a, names_b, atlas)
    close = (abs(cosine) >= ALIKE) & (wording >= ALIKE_IN_WORDING)
    return np.where(close, np.sign(cosine) * wording.clip(max=1), 0)


def too_alike(
    names_a: Sequence[str], names_b: Sequence[str], atlas: Atlas, neighbours: bool = False
) -> np.ndarray:
    """Whether each two names mean one thing or its opposite, whatever their words, shape (a, b).

    With `neighbours`, neighbouring ideas count too, such as depression and mental health.
    """
    a, b = atlas.place(names_a), atlas.place(names_b)
    cosine = abs(agreement(names_a, names_b, atlas))
    alike = look_alikes(names_a, names_b, atlas) != 0
    alike |= (cosine >= _SAME_DESCRIPTION) & (abs(a.vector @ b.vector.T) >= _STRONG)
    if neighbours:
        wording = a.meaning @ b.meaning.T * np.outer(a.readable, b.readable)
        alike |= (cosine >= _NEIGHBOUR_DESCRIPTION) | (wording >= _NEIGHBOUR_WORDING)
    return alike


def likeness(names_a: Sequence[str], names_b: Sequence[str], atlas: Atlas) -> np.ndarray:
    """How alike each two names are in wording and description, from 0 to 2, shape (a, b)."""
    wording = atlas.place(names_a).meaning @ atlas.place(names_b).meaning.T
    return wording.clip(0) + agreement(names_a, names_b, atlas).clip(0)


def agreement(
    names_a: Sequence[str], names_b: Sequence[str], atlas: Atlas | None = None
) -> np.ndarray:
    """The cosine of each two names' descriptions, shape (a, b). It is -1 for opposite poles."""
    atlas = atlas or load_atlas()
    return _directions(names_a, atlas) @ _directions(names_b, atlas).T


def could_be(query: str, names: Sequence[str]) -> np.ndarray:
    """Whether each name can be a wording of `query`, if something other than its words says so.

    Their descriptions must be alike, and their words must not rule it out, as they do in "state
    anxiety" for "trait anxiety", and in "stress (time 2)" for "stress (time 1)".
    """
    atlas = load_atlas()
    asked = _gist(query, atlas)
    possible = abs(agreement([query], names)[0]) >= ALIKE
    for place, name in enumerate(names):
        gist = _gist(name, atlas)
        ours = {_POLES[word] for word in asked.words - gist.words if word in _POLES}
        theirs = {_POLES[word] for word in gist.words - asked.words if word in _POLES}
        if ours & theirs or not asked.circumstances <= gist.implied:
            possible[place] = False
    return possible


def cues(query: str) -> str:
    """A pattern that finds, cheaply and generously, the names that could be related to this one."""
    spellings = [query.lower(), *map(" ".join, _with_synonyms(query, load_atlas()))]
    words = {word for text in spellings for word in re.findall(r"\w+", text)}
    words |= {word for word, usual in _SAME_WORDS.items() if usual in words}
    stems = {word[:5] for word in words if len(word) > 2} or words or {query.lower()}
    return "|".join(map(re.escape, sorted(stems)))


def _shared_phrases(
    queries: Sequence[str], names: Sequence[str], atlas: Atlas
) -> list[tuple[int, int, int, int, bool]]:
    """Each query and name that share a phrase, with sign, distance and whether it is narrowed."""
    askers = defaultdict(list)
    for place, query in enumerate(queries):
        asked = _gist(query, atlas)
        for phrase, sign in _with_synonyms(query, atlas).items():
            askers[phrase].append((place, asked, sign))
    rows = []
    for place, name in enumerate(names):
        gist, matched = _gist(name, atlas), set()
        for phrase, direction, distance in _phrases(gist):
            for asker, asked, sign in askers.get(phrase, ()):
                if asker in matched or not asked.circumstances <= gist.implied:
                    continue
                matched.add(asker)
                if distance == IDENTICAL and not gist.circumstances <= asked.implied:
                    rows.append((asker, place, sign * direction, CIRCUMSTANCE, False))
                else:
                    narrowed = distance >= ASIDE and _narrows(gist.words - asked.words)
                    rows.append((asker, place, sign * direction, distance, narrowed))
    return rows


def _phrases(gist: _Gist) -> Iterator[tuple[Words, int, int]]:
    """What a name could be a wording or a part of, closest first, with its sign and distance."""
    yield from ((phrase, sign, IDENTICAL) for phrase, sign in gist.wholes.items())
    yield from ((phrase, sign, ASIDE) for phrase, sign in gist.heads.items())
    for words in gist.wholes:
        for start, end in combinations(range(min(len(words), _MOST_WORDS) + 1), 2):
            yield words[start:end], 1, LONGER


def _narrows(added: frozenset[str]) -> bool:
    return bool(_ANOTHER.search(" ".join(added)) or added & _POLES.keys())


@lru_cache(maxsize=2**17)
def _gist(name: str, atlas: Atlas) -> _Gist:
    written, reading = tidy(name_key(name)), atlas.read(name)
    wholes: dict[Words, int] = {}
    heads: dict[Words, int] = {}
    circumstances = _segments(written).circumstances
    implied = set(circumstances)
    for text, sign in dict.fromkeys([(written, 1), reading]):
        stretches, brackets, more = _segments(text)
        segments = stretches + brackets or [text]
        # "Commitment (affective)" is "affective commitment".
        orders = dict.fromkeys([" ".join(segments), " ".join(segments[::-1])])
        # What follows a colon is the variable: before it stands a heading, or a facet's total.
        named = stretches[-1:] if ":" in text else stretches
        implied |= more
        for phrases, texts in ((wholes, orders), (heads, named if len(segments) > 1 else [])):
            for each in texts:
                usual = atlas.read(each)
                phrases.setdefault(_words(each), sign)
                phrases.setdefault(_words(usual.text), sign * usual.sign)
                implied |= _segments(usual.text).circumstances
    words = frozenset(next(iter(wholes)))
    return _Gist(wholes, heads, words, circumstances, frozenset(implied))


def _with_synonyms(query: str, atlas: Atlas) -> dict[Words, int]:
    """The query's phrases, and those of the names that the atlas lists on one line with them."""
    phrases = dict(_gist(query, atlas).wholes)
    for phrase, sign in list(phrases.items()):
        for text in (" ".join(phrase), " ".join(phrase) + "s"):
            for synonym in atlas.synonyms(text):
                # Without its first word, "overall performance" would take in any performance.
                if not _segments(synonym).circumstances and not _FILLERS.match(synonym):
                    phrases.setdefault(_words(synonym), sign * atlas.read(text).sign)
    return phrases


@lru_cache(maxsize=2**16)
def _segments(text: str) -> _Segments:
    stretches: list[str] = []
    brackets: list[str] = []
    circumstances: set[str] = set()
    for segment in _SEGMENTS.split(text):
        # A sign that ends a word stays, as in "HR-", and a code stays with its label.
        marked = re.sub(r" ?= ?", "is", re.sub(r"(?<=\w)-(?= ?$)", "−", segment))
        plain = " ".join(re.findall(r"\w+|[+−×*²]", spelling_key(marked)))
        if stretches and _SAMPLE.fullmatch(plain):
            circumstances.add(plain)
            continue
        circumstances.update(found.removeprefix("at ") for found in _CIRCUMSTANCES.findall(plain))
        rest = " ".join(_FILLERS.sub("", _CIRCUMSTANCES.sub("", plain)).split())
        if rest := re.sub(r"^of | of$", "", rest):
            (brackets if segment[0] in "([" else stretches).append(rest)
    return _Segments(stretches, brackets, frozenset(circumstances))


@lru_cache(maxsize=2**16)
def _words(text: str) -> Words:
    """A text's words in one form each, with "satisfaction with pay" as "pay satisfaction"."""
    stretches, brackets, _ = _segments(text)
    plain = re.sub(r"^(.+?) (?:with|of) (.+)$", r"\2 \1", " ".join(stretches + brackets) or text)
    words = plain.removesuffix(" level").split()
    stems = (re.sub(r"(?<=\w\w[^s])s$|(?<=tion)al$", "", word) for word in words)
    return tuple(_SAME_WORDS.get(stem, stem) for stem in stems)


def _directions(names: Sequence[str] | np.ndarray, atlas: Atlas) -> np.ndarray:
    """Each name's description as a unit vector, or as zeros if the name cannot be read."""
    places, distinct = pd.factorize(np.array(names, object))
    placed = atlas.place(distinct)
    length = np.linalg.norm(placed.vector, axis=1, keepdims=True).clip(1e-9)
    return (placed.vector / length * placed.readable[:, None])[places]
