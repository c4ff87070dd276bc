"""Marks of direction and occasion in a name, for names that the atlas does not list whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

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
