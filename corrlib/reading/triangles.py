"""Which sides of a square table hold correlations, and of which sample."""

import re
from typing import NamedTuple

import numpy as np

from corrlib.reading.captions import SAMPLE_SIZE, says, size_of
from corrlib.reading.cells import each
from corrlib.reading.sheet import listing, option
from corrlib.reading.table import Table

PLACES = {"lower": "below the diagonal", "upper": "above the diagonal"}
_OTHER = {"lower": "upper", "upper": "lower"}
_SIDE = re.compile(r"\b(?:(?P<lower>below|lower|under)|(?P<upper>above|upper))\b(?! [.\d])", re.I)
_SAMPLES = r"\b((sub)?samples?|stud(y|ies)|groups?|cohorts?|(wo)?men|(fe)?males?|boys|girls)\b"
# Numbers that share a table with its correlations and are not a second sample's correlations.
_DERIVED = (
    r"\bp[- ]?values?|significance levels?|corrected|attenuat|partial|covarianc|latent|squared"
    r"|shared variance|htmt|spearman|standard errors|controlling"
    r"|(within|between)[- ](person|subject|group|individual|team)|-level\b|\blevel[- ]?[12]"
    r"|\b(time|wave|t) ?[12]\b|pretest|follow-up"
)


class Sample(NamedTuple):
    """The triangles that hold one sample's correlations."""

    sides: list[str]
    label: str = ""
    n: float | None = None  # of one of two samples, and NaN if the notes do not give it


def find_samples(table: Table) -> list[Sample]:
    """One sample, or one on each side of the diagonal. Triangles that differ unexplained stop."""
    sheet, asked = table.sheet, table.sheet.options.triangle
    values = {side: table.side(side, table.values) for side in PLACES}
    used = [side for side in PLACES if np.isfinite(values[side]).any()]
    differ = np.abs(values["lower"] - values["upper"]) > 1e-6
    parts = re.split(r"(?<=\.) (?=[A-Z*])", table.caption)
    sentence = " ".join(filter(_SIDE.search, parts)) * says("diagonal|triangle", table.caption)
    named = _named_samples(sentence)
    described = len(SAMPLE_SIZE.findall(table.caption)) >= 2 or says(_SAMPLES, sentence)
    two = bool(sentence) and described and not says(_DERIVED, sentence)
    both = {side: named.get(side, Sample([side], PLACES[side], np.nan)) for side in PLACES}
    if len(used) == 2 and asked in PLACES:
        sheet.note(f"Only the cells {PLACES[asked]} were read, as asked.")
        return [both[asked]._replace(label="") if named or two else Sample([asked])]
    if len(used) == 2 and (asked == "both" or (differ.any() and two)):
        sheet.note(f"The triangles are two samples. {sentence}".strip())
        return list(both.values())
    if not differ.any():
        where = PLACES[used[0]] if len(used) == 1 else "on both sides of the diagonal"
        sheet.note(f"The correlations are {where}, and each pair counts once.")
        return [Sample(list(PLACES))]
    for side, other in _OTHER.items():
        if len(differ) > 1 and (values[other] == 0).all():
            sheet.note(f"The zeros {PLACES[other]} only fill the space.")
            return [Sample([side])]
        if says(r"\bp[- ]?values?", sentence) and share_like_p(table, other) > 0.1:
            sheet.note(f"The cells {PLACES[other]} are p values, as noted.")
            return [Sample([side])]
    total = int(np.isfinite(values["lower"] + values["upper"]).sum())
    raise sheet.error(_disagreement(table, np.flatnonzero(differ), total, sentence))


def share_like_p(table: Table, side: str) -> float:
    """The share of a triangle that is as tiny as p values often are, or 0 if it cannot be p."""
    values, cells = table.side(side, table.values), table.side(side, table.text["r"])
    if not len(values) or ((values < 0) | (values > 1)).any():
        return 0
    return ((values < 0.0015) | each(lambda cell: cell.startswith("<"), cells, bool)).mean()


def _named_samples(sentence: str) -> dict[str, Sample]:
    """Each side's sample, if each clause holds one of both: "men (n = 9) below, women ..."."""
    first: dict[str, int] = {}
    for match in _SIDE.finditer(sentence):
        first.setdefault(str(match.lastgroup), match.start())
    sizes, starts = list(SAMPLE_SIZE.finditer(sentence)), list(first.values())
    if not len(first) == len(sizes) == 2:
        return {}
    in_clauses = starts[0] < sizes[1].start() and sizes[0].start() < starts[1]
    samples = {}
    for side, size in zip(first, sizes, strict=True):
        before = sentence[: size.start()].rstrip(" (,")
        name = re.split(r"[.,;:)] |\b(?:for|and|are|the|of|in|from) ", before)[-1]
        label = f"{name} ({PLACES[side]})" if name else PLACES[side]
        samples[side] = Sample([side], label, size_of(size))
    return samples if in_clauses or says("respectively", sentence) else {}


def _disagreement(table: Table, pairs: np.ndarray, total: int, sentence: str) -> str:
    below, above = (table.side(side, table.text["r"]) for side in PLACES)
    shown = (
        f"{table.pair(p)} is {below[p]} below and {above[p]} above the diagonal" for p in pairs
    )
    share = f"all {total}" if len(pairs) == total > 1 else f"{len(pairs)} of {total}"
    text = f"{share} pairs differ between the triangles: {listing(shown, len(pairs), 3)}. "
    for side, other in _OTHER.items():
        if len(pairs) * 2 > total and share_like_p(table, other) > 0.1:
            return text + f"The {other} one looks like p values: use {option('triangle', side)}."
    if sentence:
        text += f"The note says: {sentence:.300} "
    return text + (
        "Look for a typing error or a row that has slipped sideways, or choose a triangle with "
        f"{option('triangle', 'lower')} or upper. Choose both if they are two samples."
    )
