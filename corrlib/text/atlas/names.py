"""Reading a name: its plain text and direction, from the atlas's entries or else from patterns."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from corrlib.findings.frame import name_key

_MOST_MARKERS = 6
_SEXES = {r"m|males?|m[ae]n|boys?": -1, r"f|w|females?|wom[ae]n|girls?": 1}
_AMOUNTS = {
    r"(?:no|not|none|never|rarely|seldom|little|less|fewer|low|lower|lowest|least)\b.*": -1,
    r"false|.*disagree": -1,
    r"(?:yes|high|higher|highest|always|often|much|most|a lot|true|.*agree)\b.*|very|extremely": 1,
}
_VERDICTS = {
    r"(?:poor|poorer|bad|worst|worse|terrible|bottom)\b.*": -1,
    r"(?:excellent|good|best|better|top)\b.*": 1,
}
_INTENSIFIER = re.compile(r"^(?:very|extremely|highly|completely|almost|strongly|more|greater) ")
# A label and a variable whose vectors are at a smaller cosine than this are about different things.
_RELATED = 0.25

_SCORED = r"(?:[ -]?(?:scored?|scoring|coded?|coding|keyed|scaled))"
_REVERSED = (
    rf"(?:(?:reversed?|reversely|rev\b\.?|inversed?|inversely|inverted|flipped|negated){_SCORED}?"
    rf"|negatively{_SCORED}|(?:scored|coded|keyed) (?:in reverse|negatively))"
)
_AMOUNT = r"(?: (?:levels?|degrees?|amounts?|scores?) (?:of|on|in)| in| on)?"
_START = r"(?:^|(?<=: )|(?<=^time \d ))"


class Marker(NamedTuple):
    """Words that say which way a variable is scored."""

    pattern: re.Pattern[str]
    sign: int
    sure: bool
    """If not, the words may be part of what is measured, as in "weak ties"."""


_SURE_REVERSALS = (
    rf"[(\[] ?(?:r|reflected|low|lack of|{_REVERSED}(?: (?:score|scale|item)s?)?) ?[)\]]",
    rf"[,;] ?(?:r|{_REVERSED})(?= ?[)\]])|(?<=[(\[]){_REVERSED}[,;]",
    rf"(?:[,;:_]| ?[-–—]| ) ?{_REVERSED}(?: score| scale)?(?=$| \()|_r$",
    rf"^(?:the )?(?!reverse ){_REVERSED}(?: of)?:? |^reverse{_SCORED}:? ",
    r"^(?:the )?(?:reverse|opposite) of |(?:[,:]| [-–—]) ?(?:low|lack of)$",
    rf"{_START}(?:an? |the |perceived )?(?:lack|absence|shortage) of ",
    rf"{_START}(?:very )?(?:low|poor|poorer|reduced|decreased|diminished){_AMOUNT} ",
    r"^(?:lacking(?: in)?|lacks|freedom from|free of|insufficient|inadequate) ",
)
_POSSIBLE_REVERSALS = (
    rf"{_START}(?:very )?(?:low|lower|weak|weaker|little|less|fewer){_AMOUNT}[ -]",
    rf"{_START}(?:loss of|defici\w+ (?:of|in)|impaired|deficient|minimal|no|not|without) ",
    r" (?:deficit|deficiency)$|(?:[,:]| [-–—]) ?r$",
)
_INCREASE = rf"^(?:very )?(?:high|higher|greater|more|strong){_AMOUNT}[ -]| ?\(high\)"
_MARKERS = [
    *(Marker(re.compile(pattern), -1, sure=True) for pattern in _SURE_REVERSALS),
    *(Marker(re.compile(pattern), -1, sure=False) for pattern in _POSSIBLE_REVERSALS),
    Marker(re.compile(_INCREASE), 1, sure=False),
]

_STATISTIC = re.compile(
    r"(?<=[(\[,;]) ?(?:(?:(?:cronbach['’]?s? )?(?:α|alpha)|ω|omega|mean|sd|se|n|k|mdn|median|range"
    r"|min|max|items|icc|r|rwg) ?= ?-?\d*\.?\d+(?:,\d+| ?(?:-|–|to) ?\d+)?"
    r"|[^\W\d][\w ]* ?= ?-?\d*\.\d+)[,;]?"
)
# "M = 2" is a mean, unless the name is about sex.
_WHOLE_MEAN = re.compile(r"(?<=[(\[,;]) ?m ?= ?\d+(?![\d.])[,;]?")
_ABOUT_SEX = re.compile(r"\b(?:sex|gender|[fw] ?=)")
# A row's number, a scale's range and its length.
_BOOKKEEPING = re.compile(r"^\d{1,2}[.)] (?=[a-z])|\((?:\d ?(?:-|–|to) ?\d{1,3}|\d+[ -]items?)\)")
_SCORES_MEAN = re.compile(
    r"(?<=[(\[])(?:a )?(high|low)(?:er)?(?: scores?| values?)? ?(?:=|(?:indicate|mean|reflect)s? )"
)
_OCCASION = re.compile(r"(?:\bat )?\btime (\d)\b")
_QUALIFIER = re.compile(r"\(.*?\)|\[.*?\]|\btime \d+|^.*:|\b\d+\b")
_BRITISH = re.compile(r"(?<=[a-z]{3})(?:is(?=ation|ed\b|ing\b)|our(?=s?\b|al\b|hood))")
# Such a label recurs in many papers, and means something else in each.
_PLACEHOLDER = re.compile(
    r"\b(?:factor|component|dimension|variable|var|item|question|(?:sub)?scale|score|measure|test"
    r"|index|composite|total|condition|group|sample|trial|part|form|set|block|time|predictor"
    r"|outcome|[ivx]+|[a-z])s?\b"
)


class Reading(NamedTuple):
    """The plain `text` of what a name measures, and a `sign` of -1 if it is scored in reverse."""

    text: str
    sign: int


class NameReader:
    """Reads names with one atlas.

    Parameters
    ----------
    index : dict
        The atlas's names and word lists, as `tuning` packs them.
    tokenize, vectors : callable
        The encoder's token ids for some words, and the atlas's vectors for some names.
    """

    def __init__(
        self,
        index: dict[str, Any],
        tokenize: Callable[[list[str]], list[list[int]]],
        vectors: Callable[[list[str]], np.ndarray],
    ) -> None:
        self._index, self._tokenize, self._vectors = index, tokenize, vectors
        self.read = lru_cache(maxsize=2**18)(self._read_name)

    def _read_name(self, name: str) -> Reading:
        return self._read(tidy(name_key(name)), depth=0)

    def _read(self, text: str, depth: int) -> Reading:
        return self._look_up(text) or self.read_by_pattern(text, depth + 1)

    def read_by_pattern(self, text: str, depth: int = 0) -> Reading:
        """Read a tidy text as if the atlas did not list it whole."""
        if depth > _MOST_MARKERS:
            return Reading(text, 1)
        stem, levels = split_coding(text)
        if levels:
            return self._read_coding(stem, levels, depth)
        for rest, marker in without_markers(text, tuple(self._index["fixed"])):
            plain = self._read(rest, depth)
            if marker.sure or self.timeless_row(plain.text) >= 0:
                return Reading(plain.text, plain.sign * marker.sign)
        stem, occasion = split_occasion(text)
        if occasion:
            plain = self._read(stem, depth)
            return Reading(f"{plain.text} (time {occasion})", plain.sign)
        spelled = self._spell_out(text.replace("_", " ").strip() or text)
        if spelled != text and (listed := self._look_up(spelled)):
            return listed
        # "Job dissatisfaction" is "job satisfaction" in reverse.
        for word in re.findall(r"[\w-]+", spelled):
            positive = self._index["negations"].get(word)
            if positive and (listed := self._look_up(spelled.replace(word, positive))):
                return Reading(listed.text, -listed.sign)
        return Reading(spelled, 1)

    def _read_coding(self, stem: str, levels: dict[int, str], depth: int) -> Reading:
        """Read a variable by the label of its highest code: "sex (1 = male, 2 = female)"."""
        labels = [_INTENSIFIER.sub("", levels[code]) for code in sorted(levels)]
        # In "1 = male, 2 = female, 3 = other", the two large groups decide the direction.
        labels = [label for label in labels if _direction(label, _SEXES)] or labels
        top, bottom = labels[-1], labels[0]
        # A lone "male = 0" names the bottom of the scale; a lone "male = 1", its top.
        sign = -1 if len(levels) == 1 and max(levels) <= 0 else 1
        if direction := _direction(top, _SEXES):
            stem = re.sub(r"\b(?:sex|gender|female|male)\b", "", stem) + " female"
        elif not stem:
            stem, direction = top, 1
        elif not (direction := _direction(top, _AMOUNTS)):
            direction = self._direction_of_label(stem, top, bottom)
        plain = self._read(" ".join(stem.split()) if direction else f"{stem}: {top}", depth)
        return Reading(plain.text, plain.sign * sign * (direction or 1))

    def _direction_of_label(self, stem: str, top: str, bottom: str) -> int:
        """1 if the top label is much of the variable, -1 if it is little, and 0 if neither."""
        if "=" in stem:  # with two codings in one name, there is no telling
            return 0
        verdict = _direction(top, _VERDICTS)
        labels = ["life satisfaction"] if verdict else [top, bottom]
        variable, *ends = self._vectors([stem, *(label or stem for label in labels)])
        towards = verdict * ends[0] if verdict else ends[0] - ends[1] * (top != bottom)
        cosine = variable @ towards / (np.linalg.norm(variable) * np.linalg.norm(towards) + 1e-9)
        return int(np.sign(cosine)) if verdict or abs(cosine) >= _RELATED else 0

    def _spell_out(self, text: str) -> str:
        """A text with its abbreviations written in full, and its typing slips mended."""

        def expand(found: re.Match[str]) -> str:
            full = self._index["abbreviations"][found["short"]]
            if not found["bracket"]:
                return full
            return "" if full.split()[0] in text else f"({full})"  # it repeats the words before it

        expanded = " ".join(self._abbreviation.sub(expand, text).split())
        return re.sub(r"[a-z]{6,}", lambda word: self._respell(word[0]), expanded)

    def _respell(self, word: str) -> str:
        """The atlas's word one slip away, for a word that neither it nor the encoder knows."""
        if self._knows(word) or len(self._tokenize([word])[0]) == 3:
            return word
        from rapidfuzz import distance, process

        # Slips keep the first letter: "asocial" is no misspelling of "social".
        known = self._index["words"].get(word[0], "").split()
        near = process.extractOne(word, known, scorer=distance.OSA.distance, score_cutoff=1)
        return near[0] if near else word

    def _look_up(self, text: str) -> Reading | None:
        """The usual name of a listed text, in the singular or plural."""
        key = spelling_key(text)
        plural = [key.removesuffix("s"), f"{key}s"] if len(key) > 5 else []
        for form in (key, *plural):
            for table, sign in (("opposites", -1), ("rows", 1)):
                if (row := self._index[table].get(form)) is not None:
                    return Reading(self._index["lines"][row].partition("|")[0], sign)
        return None

    def row(self, text: str) -> int | None:
        """The line of the atlas that lists a text, if any does."""
        return self._index["rows"].get(spelling_key(text))

    def timeless_row(self, text: str) -> int:
        """A text's line, or -1. An occasion does not change what is measured."""
        rows = map(self.row, (split_occasion(text)[0], text))
        return next((row for row in rows if row is not None), -1)

    def is_english(self, text: str) -> bool:
        """Whether a text says something, mostly in words that the atlas or the encoder knows."""
        words = re.findall(r"[^\W\d_]{2,}", text)
        if is_bare_label(text) or not words:
            return False
        tokens = self._tokenize(words)
        known = [
            word.isascii() and (self._knows(word) or len(ids) == 3)
            for word, ids in zip(words, tokens, strict=True)
        ]
        return np.average(known, weights=[len(word) for word in words]) >= 0.5

    def _knows(self, word: str) -> bool:
        return word in self._words or word.removesuffix("s") in self._words

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(" ".join(self._index["words"].values()).split())

    @cached_property
    def _abbreviation(self) -> re.Pattern[str]:
        shorts = sorted(self._index["abbreviations"], key=len, reverse=True)
        short = rf"(?<![\w&])(?P<short>{'|'.join(map(re.escape, shorts))})(?![\w&]|\.? affect\b)"
        return re.compile(rf"(?P<bracket>\()?{short}(?(bracket)\))")


def _direction(label: str, words: dict[str, int]) -> int:
    return next((sign for pattern, sign in words.items() if re.fullmatch(pattern, label)), 0)


def tidy(key: str) -> str:
    """A name's key without statistics or footnote marks, and with "T2" written as "time 2"."""
    text = _BOOKKEEPING.sub("", key)
    if "=" in text:
        text = _STATISTIC.sub("", text if _ABOUT_SEX.search(text) else _WHOLE_MEAN.sub("", text))
    text = re.sub(r"(?<![^\W_])(?:t|time|wave) ?(\d)(?![^\W_])", r"time \1", text)
    return _close_up(text).strip(" ,;'\"`’*°†") or key


def spelling_key(text: str) -> str:
    """What is left of a tidy text once hyphens, spacing and British spellings are ignored."""
    text = re.sub(r"(?<=\w)[-–](?=\w)|_", " ", text).replace("’", "'")
    text = _BRITISH.sub(lambda found: "iz" if found[0] == "is" else "or", text)
    return " ".join(re.findall(r"\w+|[^\w\s]", text))


def without_markers(text: str, fixed: tuple[str, ...]) -> Iterator[tuple[str, Marker]]:
    """Each marker in a text, with the rest. None counts where it opens a `fixed` phrase."""
    for marker in _MARKERS:
        found = marker.pattern.search(text)
        if found and not text[found.start() :].replace("-", " ").startswith(fixed):
            rest = _close_up(f"{text[: found.start()]} {text[found.end() :]}")
            if re.search(r"\w", rest):
                yield rest, marker


def split_coding(text: str) -> tuple[str, dict[int, str]]:
    """A name without its coding, and the label of each code: ``{1: "male", 2: "female"}``."""
    # "Higher scores = worse" labels the top of a scale, as "1 = worse" would.
    coded = _SCORES_MEAN.sub(lambda found: "1 =" if found[1] == "high" else "0 =", text)
    start = re.search(r"(?:[(\[:,]|^) ?(?=[^(\[:,]+=)", coded)
    if not start:
        return text, {}
    coding, *rest = re.split(r"[)\]]", coded[start.end() :], maxsplit=1)
    label, code = r"(?P<label>[^\d=,;:/]+)", r"(?P<code>-?\d+)"
    code_first = coding[:1] in "-0123456789"
    pattern = rf"{code} ?= ?{label}" if code_first else rf"{label}= ?{code}"
    levels = {
        int(found["code"]): found["label"].strip(" .'\"").removesuffix(" to")
        for found in re.finditer(pattern, coding)
    }
    return _close_up(coded[: start.start()] + "".join(rest)), levels


def split_occasion(text: str) -> tuple[str, int]:
    """A tidy text without its "time 2", and that number, or 0."""
    found = _OCCASION.search(text.replace("_", " "))
    if not found:
        return text, 0
    rest = _close_up(f"{text[: found.start()]} {text[found.end() :]}").strip(" ,;:-–_")
    return (rest, int(found[1])) if rest else (text, 0)


def core(text: str) -> str:
    """A read text without its heading, brackets and occasion: what is measured, not when or how."""
    return " ".join(_QUALIFIER.sub(" ", text).split()).strip(" ,;-") or text


def is_bare_label(text: str) -> bool:
    """Whether a text says nothing of what was measured, like "factor 2"."""
    return not _PLACEHOLDER.sub("", " ".join(re.findall(r"[a-z]+", text))).strip()


def _close_up(text: str) -> str:
    """A text without the spaces, commas and empty brackets that a removal leaves."""
    text = re.sub(r"[ ,;]+(?=[)\]])|(?<=[(\[])[ ,;]+", "", text)
    return " ".join(text.replace("()", "").replace("[]", "").split())
