"""Predictors saved in format 1, which go on answering exactly as they did.

Their networks learned from names as this file and the model-labelled lists in ``format1_words``
read them, so neither may ever change. They also need the published sentence encoder.
"""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import shake_128
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA

from corrlib.findings.fisher import fisher, t_reach
from corrlib.findings.frame import name_key
from corrlib.storage import unpack_arrays
from corrlib.table_network import GuessConstants, TableNetwork
from corrlib.text.encoder import WIDTH, Graph, encode, tokenize

_LONGEST_PHRASE = 6
_IDENTITY = slice(WIDTH + 48, WIDTH + 48 + 64)
_SCORED = r"(?:[ -]?(?:scored?|scoring|coded?|coding|keyed|scaled))"
_REVERSED = (
    rf"(?:(?:reversed?|reversely|rev\b\.?|inversed?|inversely|inverted|flipped|negated){_SCORED}?"
    rf"|negatively{_SCORED}|(?:scored|coded|keyed) (?:in reverse|negatively))"
)
_AMOUNT = r"(?: (?:levels?|degrees?|amounts?|scores?) (?:of|on|in)| in| on)?[ -]"
_START = r"(?:^|(?<=: )|(?<=^t\d )|(?<=^time \d ))"
_REVERSALS = [
    re.compile(pattern)
    for pattern in (
        rf"[(\[] ?(?:r|reflected|low|lack of|{_REVERSED}(?: (?:score|scale|item)s?)?) ?[)\]]",
        rf"[,;] ?(?:r|{_REVERSED})(?= ?[)\]])|(?<=[(\[]){_REVERSED}[,;]",
        rf"(?:[,;:_]| ?[-–—]| ) ?{_REVERSED}(?: score| scale)?(?=$| \()|_r$",
        rf"^(?:the )?(?!reverse ){_REVERSED}(?: of)?:? |^reverse{_SCORED}:? ",
        r"^(?:the )?(?:reverse|opposite) of ",
        rf"{_START}(?:an? |the |perceived )?(?:lack|absence|loss|shortage|defici\w+) (?:of|in) ",
        rf"{_START}(?:very )?(?:low|lower|poor|poorer|weak|weaker|little|less|fewer){_AMOUNT}",
        r"^(?:reduced|decreased|diminished|impaired|insufficient|inadequate|deficient|minimal) ",
        r"^(?:no|not|without|lacking(?: in)?|lacks|freedom from|free of) (?=[a-z]{2})(?!of )",
        r"(?:[,:]| [-–—]) ?(?:low|lack of|r)$| (?:deficit|deficiency)$",
    )
]
_HIGH = re.compile(rf"^(?:very )?(?:high|higher|greater|more|strong){_AMOUNT}| ?\(high\)")
# Here "low" or "high" is part of what is measured, and says nothing of how it is scored.
_FIXED = re.compile(
    r"^(?:low|high)(?:er)?[ -](?:school|order |back|density|fidelity|vs|versus|or|and"
    r"|(?:performance|involvement|commitment) (?:work|hr|human))\b|^higher education$"
)
_MALE = re.compile(r"m|males?|m[ae]n|boys?")
_FEMALE = re.compile(r"f|w|females?|wom[ae]n|girls?")
_QUALIFIER = re.compile(r"\(.*?\)|\[.*?\]|\btime \d+|^.*:|\b\d+\b")
_PLACEHOLDER = re.compile(
    r"\b(?:factor|component|dimension|variable|var|item|question|(?:sub)?scale|score|measure|test"
    r"|index|composite|total|condition|group|sample|trial|part|form|set|block|time|predictor"
    r"|outcome|[ivx]+|[a-z])s?\b"
)
_GUESS = GuessConstants(
    prior_weight=0.6,
    prior_diagonal=0.35,
    by_correlation=0.7,
    by_prior=0.65,
    by_wording=0.25,
    by_profile=4.0,
    by_default=0.025,
    ridge=0.05,
    gap_weight=0.7,
    own_weight=0.7,
    noise_floor=0.26,
    noise_of_sampling=8.5,
    noise_of_mixing=40.0,
)


@dataclass(frozen=True, kw_only=True)
class FormatOneTableNetwork(TableNetwork):
    """A table network whose layers are an ONNX graph."""

    graph: Graph

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Self:
        settings = json.loads(files["tables.json"])
        graph = Graph(files["tables.onnx"])
        return cls({}, _GUESS, settings["stretch"], settings["between"], graph=graph)

    def forward(self, signed: np.ndarray, unsigned: np.ndarray) -> np.ndarray:
        output = self.graph(signed, unsigned)[0][0]
        return (output + output.swapaxes(0, 1)) / 2


class FormatOneEstimator:
    """A committee over the sentence encoder and word lists, from the files of a saved folder."""

    def __init__(self, files: dict[str, bytes], settings: dict[str, Any]) -> None:
        self.files, self.settings = files, settings
        self.degrees = settings["calibration"]["degrees"]
        self.typical_n = settings["calibration"]["typical_n"]
        self._graphs = {name: Graph(data) for name, data in files.items() if name.endswith("onnx")}
        self._describer = unpack_arrays(files["describer.npz"])
        known = unpack_arrays(files["familiarity.npz"])
        self._mentions = _unit(np.repeat(known["known"], known["papers"], axis=0))

    def reach(self, level: float) -> float:
        return t_reach(level, self.degrees)

    def read(self, name: str) -> tuple[str, int]:
        return read_name(name)

    def estimate(self, texts: Sequence[str], i: np.ndarray, j: np.ndarray) -> dict[str, np.ndarray]:
        calibration, inputs = self.settings["calibration"], self._inputs(texts)
        likeness = _likeness(texts, i, j)
        answers = self._ask("committee", inputs, i, j, likeness)
        r, disagreement, disagreement_of_all, error = answers.T
        familiarity = self.familiarity(texts)
        unknown = 1 - np.sort([familiarity[i], familiarity[j]], axis=0)
        expected = [np.log(error / 0.15), np.log(0.5 + 10 * disagreement_of_all)]
        clues = [np.ones(len(r)), abs(r) ** 0.5, abs(r), likeness[:, 0], *expected, *unknown]
        centre = calibration["shrink"] * fisher(r)
        z = centre - calibration["lean"] * np.exp(-((centre / 0.12) ** 2))
        if "recall.parquet" in self.files:
            recalled = self._recall(texts, inputs, i, j, likeness)
            z[recalled.index] = centre[recalled.index] = fisher(recalled)
        return {
            "z": z,
            "centre": centre,
            "z_sd": np.exp(np.column_stack(clues) @ calibration["doubt"]),
            "disagreement": disagreement,
            "familiarity": 1 - unknown[0],
            "likeness": likeness[:, 0],
            "papers": np.zeros(len(r), int),
            "pooled": np.full(len(r), np.nan),
        }

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Each team's first two networks have vectors of 96 numbers whose dot product is r."""
        teams = self._embed("committee", self._inputs(texts)).reshape(len(texts), -1, 384)
        return teams[:, :, :192].reshape(len(texts), -1, 96).swapaxes(0, 1)

    def familiarity(self, texts: Sequence[str]) -> np.ndarray:
        """The mean cosine with the three nearest names in training, less for foreign words."""
        nearest = np.empty(len(texts))
        for rows in _blocks(len(texts)):
            cosines = encode([texts[row] for row in rows]) @ self._mentions.T
            nearest[rows] = np.partition(cosines, -3, axis=1)[:, -3:].mean(axis=1)
        for row, text in enumerate(texts):
            if not _PLACEHOLDER.sub("", " ".join(re.findall(r"[a-z]+", text))).strip():
                nearest[row] = 0
            elif 0.5 < nearest[row] < 0.8 and _has_foreign_word(text):
                nearest[row] = 0.5
        return nearest.clip(0, 1)

    def _inputs(self, texts: Sequence[str]) -> np.ndarray:
        terms, weights = _unit(self._describer["terms"]), self._describer["weights"]
        meaning, inner = encode(texts), encode([core(text) for text in texts])
        guesses = [
            np.vstack(
                [np.exp(3 * (part[rows] @ terms.T - 1)) @ weights for rows in _blocks(len(part))]
            )
            for part in (meaning, inner)
        ]
        raw = np.hstack([meaning, *guesses, np.array(list(map(_look_up, texts)), np.float32)])
        scaled = (raw - self._describer["centre"]) / self._describer["scale"]
        meaning, lexical = np.hsplit(scaled, [WIDTH])
        identity = np.zeros((len(texts), 64), np.float32)
        return np.hstack([meaning, meaning @ self._describer["components"], identity, lexical])

    def _embed(self, part: str, inputs: np.ndarray) -> np.ndarray:
        embed = self._graphs[f"{part}-embed.onnx"]
        return np.vstack([embed(inputs[rows])[0] for rows in _blocks(len(inputs))])

    def _ask(
        self, part: str, inputs: np.ndarray, i: np.ndarray, j: np.ndarray, likeness: np.ndarray
    ) -> np.ndarray:
        vectors, compare = self._embed(part, inputs), self._graphs[f"{part}-compare.onnx"]
        answers = [compare(vectors[i[k]], vectors[j[k]], likeness[k])[0] for k in _blocks(len(i))]
        return np.vstack(answers).astype(float)

    def _recall(
        self,
        texts: Sequence[str],
        inputs: np.ndarray,
        i: np.ndarray,
        j: np.ndarray,
        likeness: np.ndarray,
    ) -> pd.Series:
        """r from the within-study networks, for the pairs that a training study measured."""
        hashes = pd.DataFrame({"text": pd.util.hash_array(np.array(texts, dtype=object))})
        measured = pd.read_parquet(io.BytesIO(self.files["recall.parquet"]))
        uses = hashes.reset_index(names="i").merge(measured).reset_index(names="use")
        together = uses.merge(uses.rename(columns={"i": "j"}), on="study")
        met = pd.DataFrame({"i": i, "j": j}).reset_index(names="pair").merge(together)
        marked = inputs[uses["i"]]
        for row, text, study in zip(marked, uses["i"], uses["study"], strict=True):
            marks = _fingerprint(f"{study} {texts[text]}")[:32], _fingerprint(str(study))[:32]
            row[_IDENTITY] = 8 * np.concatenate(marks)
        first, second = met["use_x"].to_numpy(), met["use_y"].to_numpy()
        r = self._ask("recall", marked, first, second, likeness[met["pair"]])[:, 0]
        return pd.Series(r).groupby(met["pair"]).mean()


class _Reading(NamedTuple):
    text: str
    sign: int


def _blocks(count: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), 1 + count // 1024)


def _unit(stored: np.ndarray) -> np.ndarray:
    vectors = stored.astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _likeness(texts: Sequence[str], i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """For each pair, the cosines of the meanings, of the core words and of the other words."""
    inner = [set(words(core(text))) for text in texts]
    outer = [set(words(text)) - found for text, found in zip(texts, inner, strict=True)]
    parts = [encode(texts), np.array(list(map(_bag, inner))), np.array(list(map(_bag, outer)))]
    cosines = [[(part[i[k]] * part[j[k]]).sum(axis=1) for part in parts] for k in _blocks(len(i))]
    return np.hstack(cosines).T


def _bag(found: set[str]) -> np.ndarray:
    total = sum(map(_fingerprint, sorted(found)), np.zeros(64, np.float32))
    return total / max(1.0, float(np.linalg.norm(total)))


def _fingerprint(text: str) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(shake_128(text.encode()).digest(8), np.uint8))
    return (bits.astype(np.float32) * 2 - 1) / 8


def _has_foreign_word(text: str) -> bool:
    """Whether a word has letters that English lacks, or is five or more tokens to the encoder."""
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not is_listed(word)]
    return not "".join(words).isascii() or any(len(ids) - 2 >= 5 for ids in tokenize(words))


def _look_up(text: str) -> list[float]:
    """The valences and the profile of the lexicon's terms in a text, and how much they cover."""
    whole, main = valences_in(text) or [0], valences_in(core(text)) or [0]
    found = profiles_in(core(text)) or profiles_in(text)
    sizes = np.array([size for size, _ in found])
    profile = sizes**2 @ [row for _, row in found] / (sizes**2).sum() if found else [0] * 10
    length = max(1, len(words(text)))
    poles = [polarity(whole), polarity(main), main[0], main[-1]]
    cover = [sizes.sum() / length, np.log(length), core(text) != text]
    return [sum(whole) / len(whole), min(whole), max(whole), *poles, *cover, *profile]


def rows(name: str) -> list[list[str]]:
    """The lines of one list, split at their bars."""
    path = Path(__file__).with_name("format1_words") / f"{name}.txt"
    lines = path.read_text(encoding="utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in lines if line.strip()]


def words(text: str) -> tuple[str, ...]:
    """The words of a lower-case text, without punctuation or a plural's final s."""
    return tuple(re.findall(r"\w+", re.sub(r"(?<=\w\w[^siu\W])s\b", "", text)))


@cache
def valences() -> dict[str, int]:
    """Terms, from -2 (burnout) to 2 (satisfaction)."""
    lines = (line[0].split(":") for line in rows("valence"))
    return {term.strip(): int(score) for score, terms in lines for term in terms.split(",")}


@cache
def profiles() -> dict[str, list[float]]:
    """Constructs, with their expected correlations with ten marker variables."""
    return {name: [int(x) / 10 for x in values.split()] for name, values in rows("profiles")[1:]}


@cache
def abbreviations() -> dict[str, str]:
    """Abbreviations, with what they stand for."""
    return {line[0]: line[1] for line in rows("abbreviations")}


def valences_in(text: str) -> list[int]:
    """The valence of each term in a text that has one, in order."""
    return [score for _, score in _find(text, valences) if score]


def polarity(scores: list[int]) -> int:
    """The valence of a whole name. One bad word decides it, as in "work-family conflict"."""
    return min(scores) if scores and min(scores) < 0 else max(scores, default=0)


def profiles_in(text: str) -> list[tuple[int, list[float]]]:
    """The length in words and the profile of each construct that a text mentions."""
    return list(_find(text, profiles))


def _find(text: str, terms: Callable[[], Mapping[str, Any]]) -> Iterator[tuple[int, Any]]:
    """The length and value of each term in a text, taking the longest at each place."""
    phrases, rest = _by_words(terms), words(text)
    while rest:
        sizes = range(min(len(rest), _LONGEST_PHRASE), 0, -1)
        size = next((size for size in sizes if rest[:size] in phrases), 0)
        if size:
            yield size, phrases[rest[:size]]
        rest = rest[size or 1 :]


@cache
def _by_words(terms: Callable[[], Mapping[str, Any]]) -> dict[tuple[str, ...], Any]:
    return {words(term): value for term, value in terms().items()}


@lru_cache(maxsize=2**16)
def read_name(name: str) -> _Reading:
    """Read a name: ``"Low OCB (T2)"`` is ``organizational citizenship behavior (time 2)``, -1."""
    text, sign = _read_coding(name_key(name))
    while step := _peel(text):
        text, sign = step.text, sign * step.sign
    text = re.sub(r"\b(?:t|time|wave) ?(\d)\b", r"time \1", text.replace("_", " "))
    text = _abbreviation().sub(_expand, text.strip(" '`’*°"))
    text = re.sub(r"[a-z]{6,}", lambda word: _respell(word[0]), " ".join(text.split()))
    # "Job dissatisfaction" is read as "job satisfaction" in reverse.
    negated = [word for word in re.findall(r"[\w-]+", core(text)) if _unnegate(word)]
    if len(negated) == 1 and not re.search(r"/| and ", core(text)):
        plain = text.replace(negated[0], _unnegate(negated[0]))
        # A construct of its own, such as moral disengagement, has no plain counterpart.
        own = core(text) in profiles() and core(plain) not in profiles()
        if _polarity(plain) > 0 and not (own and " " in core(text)):
            text, sign = plain, -sign
    usual = _usual_names().get(core(text).replace("-", " "))
    if usual and core(text) in text:
        text, sign = text.replace(core(text), usual.text), sign * usual.sign
    return _Reading(text or name_key(name), sign)


def core(text: str) -> str:
    """A read text without its heading, brackets and occasion: what is measured, not when or how."""
    return " ".join(_QUALIFIER.sub(" ", text).split()).strip(" ,;-") or text


def is_listed(word: str) -> bool:
    """Whether a word, or its singular, is among the lexicon's words of five letters or more."""
    known = _vocabulary().get(word[0], frozenset())
    return word in known or word.removesuffix("s") in known


def _unnegate(word: str) -> str:
    """The good thing that a word negates by its prefix, or nothing."""
    valence, plain = valences().get, re.sub(r"^(?:non-?|un-?)", "", word)
    if word in _negations() and valence(word, -1) < 0:
        return _negations()[word]
    return plain if valence(plain, 0) == 2 and valence(word, -1) < 0 else ""


def _polarity(text: str) -> int:
    return polarity(valences_in(core(text)))


def _peel(text: str) -> _Reading | None:
    """The text without one marker of direction, and that marker's sign."""
    for pattern in (*_REVERSALS, _HIGH):
        found = pattern.search(text)
        if found and not _FIXED.match(text[found.start() :]):
            rest = " ".join(f"{text[: found.start()]} {text[found.end() :]}".split())
            if re.search(r"\w", rest):
                rest = rest.replace(" )", ")").replace("( ", "(")
                return _Reading(rest, 1 if pattern is _HIGH else -1)
    return None


def _read_coding(text: str) -> _Reading:
    """Name a coded variable after its highest level: "sex (1 = male, 2 = female)" is "female"."""
    start = re.search(r"(?:[(\[:,]|^) ?(?=[^(\[:,]+=)", text)
    if not start:
        return _Reading(text, 1)
    stem, (coding, rest) = text[: start.start()], _split_bracket(text[start.end() :])
    label = r"([^\d=,;:/]+)"
    if coding[:1] in "-0123456789":
        levels = {int(code): word for code, word in re.findall(rf"(-?\d+) ?= ?{label}", coding)}
    else:
        levels = {int(code): word for word, code in re.findall(rf"{label}= ?(-?\d+)", coding)}
    if not levels:
        return _Reading(text, 1)
    stem, top = stem.strip(), levels[max(levels)].strip(" .'\"")
    # A lone "male = 0" names the bottom of the scale; a lone "male = 1", its top.
    sign = -1 if len(levels) == 1 and max(levels) <= 0 else 1
    if _FEMALE.fullmatch(top) or _MALE.fullmatch(top):
        stem = re.sub(r"\b(?:sex|gender|female|male)\b", "", stem) + " female"
        sign *= -1 if _MALE.fullmatch(top) else 1
    elif stem and re.match(r"(?:no|not|none|never|(?:very )?low(?:est)?|false|.*disagree)\b", top):
        sign = -sign
    elif not stem or not re.match(r"(?:yes|high|always|true|very|extremely|.*agree)", top):
        stem = f"{stem}: {top}".lstrip(": ")
    return _Reading(f"{stem}{rest}".strip() or text, sign)


def _split_bracket(text: str) -> tuple[str, str]:
    inside, *after = re.split(r"[)\]]", text, maxsplit=1)
    return inside, "".join(after)


def _expand(found: re.Match[str]) -> str:
    full = abbreviations()[found[2]]
    if found[1]:  # in brackets, it usually repeats the words before it
        return "" if full.split()[0] in found.string else f"({full})"
    return full


@lru_cache(maxsize=2**16)
def _respell(word: str) -> str:
    """The lexicon's word one slip away, for a word that neither it nor the encoder knows."""
    if is_listed(word) or len(tokenize([word])[0]) == 3:
        return word
    # Slips keep the first letter: "asocial" is no misspelling of "social".
    known = _vocabulary().get(word[0], frozenset())
    near = process.extract(word, list(known), scorer=OSA.distance, score_cutoff=1, limit=None)
    return min((match[0] for match in near), default=word)


@cache
def _vocabulary() -> dict[str, frozenset[str]]:
    found = set(re.findall(r"[a-z]{5,}", " ".join([*valences(), *profiles()])))
    return {a: frozenset(w for w in found if w[0] == a) for a in {word[0] for word in found}}


@cache
def _abbreviation() -> re.Pattern[str]:
    shorts = "|".join(map(re.escape, sorted(abbreviations(), key=len, reverse=True)))
    return re.compile(rf"(\()?(?<![\w&])({shorts})(?![\w&]|\.? affect\b)(?(1)\))")


@cache
def _usual_names() -> dict[str, _Reading]:
    """Synonyms and opposite poles, as the one name that stands for them all."""
    usual = {name: group[0] for group in rows("synonyms") for name in group}
    reverse = {
        usual.get(name, name): usual.get(pole, pole)
        for pole, *names in rows("reversals")
        for name in names
    }
    return {
        name.replace("-", " "): _Reading(reverse.get(plain, plain), -1 if plain in reverse else 1)
        for name, plain in ({name: name for name in reverse} | usual).items()
    }


@cache
def _negations() -> dict[str, str]:
    return {negated: plain for plain, negated in rows("negations")}
