"""What a table's title and notes say about its numbers."""

import re
from dataclasses import dataclass

import numpy as np

from corrlib.findings.reading import cells
from corrlib.findings.reading.options import option
from corrlib.findings.reading.sheets import Sheet, listing

_COUNT = r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+"
_N = re.compile(
    rf"\b(?P<symbol>[Nn](?:['’]?s)?|[Ss]ample sizes?)(?: ?[=:] ?| (?:is|was) |"
    rf" (?:rang|var)\w+ (?:from|between) )(?P<n>{_COUNT})(?: ?(?:[-–—]|to|and) ?(?P<to>{_COUNT}))?"
)
_SIDE = re.compile(r"\b(?:(?P<lower>below|lower|under)|(?P<upper>above|upper))\b(?! [.\d])", re.I)
_SAMPLES = r"\b((sub)?samples?|stud(y|ies)|groups?|cohorts?|(wo)?men|(fe)?males?|boys|girls)\b"
# Numbers that share a table with its correlations and are not a second sample's correlations.
_DERIVED = (
    r"\bp[- ]?values?|significance levels?|corrected|attenuat|partial|covarianc|latent|squared"
    r"|shared variance|htmt|spearman|standard errors|controlling"
    r"|(within|between)[- ](person|subject|group|individual|team)|-level\b|\blevel[- ]?[12]"
)


def says(pattern: str, caption: str) -> bool:
    """Whether the caption matches a pattern, in any letter case."""
    return bool(re.search(pattern, caption, re.IGNORECASE))


def omits_decimals(caption: str) -> bool:
    """Whether the caption says that 24 stands for .24."""
    gone = "(omit|remov|dropp|suppress|without|left out)"
    return says(
        rf"decimal[^.]{{,40}}{gone}|{gone}[^.]{{,20}}decimal|(multiplied by|[×x]) ?100", caption
    )


def explains_diagonal(caption: str) -> bool:
    """Whether the caption puts SDs or roots of AVE on the diagonal, and not reliabilities."""
    what = r"\b(deviations?|SDs?|square roots?|AVEs?)\b"
    before = rf"{what}[^.;]{{,60}} (on|in|along) the (main )?diagonal"
    return says(rf"{before}|(?<!above the )(?<!below the )diagonal[^.;]{{,40}}{what}", caption)


def sample_size(sheet: Sheet, caption: str) -> float:
    """The sample size that a caption gives, or NaN if it gives none or several."""
    found = list(_N.finditer(caption))
    # By convention N is the whole sample, and n a part of it.
    found = [match for match in found if match["symbol"][0] == "N"] or found
    sizes = {_size(match) for match in found}
    if len(sizes) > 1:
        sheet.warn(
            f"The notes give several sample sizes ({listing(match[0] for match in found)}), so n "
            f"is missing. Give it with {option('n', int(min(sizes)))}."
        )
    if len(sizes) != 1 or min(sizes) < 2:
        return np.nan
    sheet.notes.append(f"n is {min(sizes):,.0f}, from {found[0][0]!r}.")
    return min(sizes)


def _size(match: re.Match[str]) -> float:
    return min(cells.amount(count, "none") for count in (match["n"], match["to"] or match["n"]))


@dataclass(frozen=True)
class Triangles:
    """What a caption says of the two sides of the diagonal."""

    sentence: str
    two_samples: bool
    n: dict[str, float]
    label: dict[str, str]


def triangles(caption: str) -> Triangles:
    """Find the sentences about the two triangles, and match each side with its sample."""
    parts = re.split(r"(?<=\.) (?=[A-Z*])", caption) if says("diagonal|triangle", caption) else []
    sentence = " ".join(part for part in parts if _SIDE.search(part))
    sides = {str(match.lastgroup): match.start() for match in [*_SIDE.finditer(sentence)][::-1]}
    order = sorted(sides, key=sides.__getitem__)
    sizes = list(_N.finditer(sentence))
    n, label = {}, {}
    # Each clause must hold one side and one size: "men (n = 9) below, women (n = 8) above".
    if len(order) == len(sizes) == 2:
        clauses = sides[order[0]] < sizes[1].start() and sizes[0].start() < sides[order[1]]
        if clauses or says("respectively", sentence):
            for side, size in zip(order, sizes, strict=True):
                n[side] = _size(size)
                before = sentence[: size.start()].rstrip(" (,")
                label[side] = re.split(r"[.,;:)] |\b(?:for|and|are|the|of|in|from) ", before)[-1]
    described = len(_N.findall(caption)) >= 2 or says(_SAMPLES, sentence)
    repeated = says(r"\b(time|wave|t) ?[12]\b|pretest|follow-up", sentence)
    two_samples = bool(sides) and described and not repeated and not says(_DERIVED, sentence)
    return Triangles(sentence, two_samples, n, label)
