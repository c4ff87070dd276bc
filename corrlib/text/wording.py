"""What a name says once its coding, reversal, abbreviations and typing errors are resolved."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from corrlib.findings.frame import name_key
from corrlib.text import lexicon
from corrlib.text.encoder import encode, tokenize

SAME = 0.85
"""From this size of `relate`, two names are close wordings of one thing."""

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


class Reading(NamedTuple):
    """The plain `text` of what a name measures, and a `sign` of -1 if it is scored in reverse."""

    text: str
    sign: int


@lru_cache(maxsize=2**16)
def read_name(name: str) -> Reading:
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
        own = core(text) in lexicon.profiles() and core(plain) not in lexicon.profiles()
        if _polarity(plain) > 0 and not (own and " " in core(text)):
            text, sign = plain, -sign
    usual = _usual_names().get(core(text).replace("-", " "))
    if usual and core(text) in text:
        text, sign = text.replace(core(text), usual.text), sign * usual.sign
    return Reading(text or name_key(name), sign)


def core(text: str) -> str:
    """A read text without its heading, brackets and occasion: what is measured, not when or how."""
    return " ".join(_QUALIFIER.sub(" ", text).split()).strip(" ,;-") or text


def embed(names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each name's sign, and the encoder's unit vector for its plain text."""
    readings = [read_name(name) for name in names]
    signs = np.array([reading.sign for reading in readings], np.float32)
    return signs, encode([reading.text for reading in readings])


def relate(names_a: Sequence[str], names_b: Sequence[str]) -> np.ndarray:
    """How alike two lists of names are in wording, from -1 to 1, shape (a, b).

    The size is the encoder's cosine. That puts opposites close together, so the sign comes from
    the readings and the lexicon: it is negative where the names point in opposite directions.
    """
    (signs_a, a), (signs_b, b) = embed(names_a), embed(names_b)
    poles_a, poles_b = (
        np.array([-1 if _polarity(read_name(name).text) < 0 else 1 for name in names], np.float32)
        for names in (names_a, names_b)
    )
    return np.outer(signs_a * poles_a, signs_b * poles_b) * np.clip(a @ b.T, 0, 1)


def is_listed(word: str) -> bool:
    """Whether a word, or its singular, is among the lexicon's words of five letters or more."""
    known = _vocabulary().get(word[0], frozenset())
    return word in known or word.removesuffix("s") in known


def _unnegate(word: str) -> str:
    """The good thing that a word negates by its prefix, or nothing."""
    valence, plain = lexicon.valences().get, re.sub(r"^(?:non-?|un-?)", "", word)
    if word in _negations() and valence(word, -1) < 0:
        return _negations()[word]
    return plain if valence(plain, 0) == 2 and valence(word, -1) < 0 else ""


def _polarity(text: str) -> int:
    return lexicon.polarity(lexicon.valences_in(core(text)))


def _peel(text: str) -> Reading | None:
    """The text without one marker of direction, and that marker's sign."""
    for pattern in (*_REVERSALS, _HIGH):
        found = pattern.search(text)
        if found and not _FIXED.match(text[found.start() :]):
            rest = " ".join(f"{text[: found.start()]} {text[found.end() :]}".split())
            if re.search(r"\w", rest):
                rest = rest.replace(" )", ")").replace("( ", "(")
                return Reading(rest, 1 if pattern is _HIGH else -1)
    return None


def _read_coding(text: str) -> Reading:
    """Name a coded variable after its highest level: "sex (1 = male, 2 = female)" is "female"."""
    start = re.search(r"(?:[(\[:,]|^) ?(?=[^(\[:,]+=)", text)
    if not start:
        return Reading(text, 1)
    stem, (coding, rest) = text[: start.start()], _split_bracket(text[start.end() :])
    label = r"([^\d=,;:/]+)"
    if coding[:1] in "-0123456789":
        levels = {int(code): word for code, word in re.findall(rf"(-?\d+) ?= ?{label}", coding)}
    else:
        levels = {int(code): word for word, code in re.findall(rf"{label}= ?(-?\d+)", coding)}
    if not levels:
        return Reading(text, 1)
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
    return Reading(f"{stem}{rest}".strip() or text, sign)


def _split_bracket(text: str) -> tuple[str, str]:
    inside, *after = re.split(r"[)\]]", text, maxsplit=1)
    return inside, "".join(after)


def _expand(found: re.Match[str]) -> str:
    full = lexicon.abbreviations()[found[2]]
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
    found = set(re.findall(r"[a-z]{5,}", " ".join([*lexicon.valences(), *lexicon.profiles()])))
    return {a: frozenset(w for w in found if w[0] == a) for a in {word[0] for word in found}}


@cache
def _abbreviation() -> re.Pattern[str]:
    shorts = "|".join(map(re.escape, sorted(lexicon.abbreviations(), key=len, reverse=True)))
    return re.compile(rf"(\()?(?<![\w&])({shorts})(?![\w&]|\.? affect\b)(?(1)\))")


@cache
def _usual_names() -> dict[str, Reading]:
    """Synonyms and opposite poles, as the one name that stands for them all."""
    usual = {name: group[0] for group in lexicon.rows("synonyms") for name in group}
    reverse = {
        usual.get(name, name): usual.get(pole, pole)
        for pole, *names in lexicon.rows("reversals")
        for name in names
    }
    return {
        name.replace("-", " "): Reading(reverse.get(plain, plain), -1 if plain in reverse else 1)
        for name, plain in ({name: name for name in reverse} | usual).items()
    }


@cache
def _negations() -> dict[str, str]:
    return {negated: plain for plain, negated in lexicon.rows("negations")}
