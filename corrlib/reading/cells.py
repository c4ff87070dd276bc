"""What text says: a cell's number, gap or statistic, and what a caption tells of its table."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from corrlib.reading.records import Grid, Log, first_few, frozen, option

_THOUSANDS = r"\d{1,3}(?:[, '’]\d{3})+\.\d+|\d{1,3}(?:[. ]\d{3})+,\d+"  # with their decimals
_DIGITS = rf"(?:{_THOUSANDS}|\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{{1,3}})?"
# Stars, daggers and footnote letters; then an interval, p or n in brackets.
_AFTER = r"(?: ?(?:[*∗⁎⋆✱†‡§#^]|\+$|n\.?s\.?)|(?:,|(?<=\d\d) )?[a-d](?![a-z]))*"
_BESIDE = rf"(?: ?[(\[][^a-z]*[pnse]*[^a-z]*[)\]]{_AFTER})?(?:,? p ?[<=>] ?[\d.,]+| ?± ?[\d.,]+)?"
_PLAIN = re.compile(r"-?[0-9]{0,30}\.?[0-9]{1,30}")
_NUMBER = re.compile(rf"\**([-+]?) ?({_DIGITS}){_AFTER}{_BESIDE}")
_BRACKETED = re.compile(rf"(?:[(\[]|[αω] ?= ?)({_DIGITS})[)\]]?{_AFTER}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([., '’])\d{3})(?:\1\d{3})*")
_DASHES = str.maketrans(dict.fromkeys("−–—‐‑‒―﹣－˗", "-") | {"·": "."})
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺ªºʰ-ʸᴬ-ᵪᶜ-ᶿ]")
_HIDDEN_MINUS = re.compile(r"(\(|\?|[^ -~≤≥]{1,3}) ?0?[.,]\d")
_GAP = re.compile(r"|[-_.: ]+|na|n/a|n\.a\.?|nan|null|none|<na>|#n/a")

# What a heading or a row label may announce in place of a variable. Order matters.
_STATISTICS = {
    "n": r"(valid |total |min |pairwise )?ns?( ?obs)?|sample size|observations|obs|cases",
    "df": r"df|degrees of freedom",
    "mean": r"(m|means?)( sd)?|mw|x̄|average|mittelwert|media|moyenne",
    "sd": r"sds?|s d|(std|st|standard) ?dev(iations?)?|σ|standardabweichung",
    "reliability": r"((cronbach|mcdonald)( ?s)? |coefficient )?(alphas?|α|omega|ω)( coefficient)?"
    r"|reliabilit(y|ies)( (alpha|α))?|cronbach.*|rel|rxx|internal consistency",
    "other": r"sig( [12] \w+)?|signifi\w+ [12] \w+|se"
    r"|(adj(usted)? ?)?p( ?(val(ue)?s?|adj(ust(ed)?)?|holm|fdr|unc|corr|bonf\w*))?"
    r"|([\d ]+)?(ci|confidence interval)( \w+)?|(lower|upper) [\d ]+ci"
    r"|mode|mdn|median|min(imum)?|max(imum)?|min max"
    r"|((possible|observed|scale|score) )?range"
    r"|skew(ness)?|kurt(osis)?|variance|covariance|sum of squares.*|((no|number) (of )?)?items"
    r"|cr|composite reliability|ave|msv|asv|vif|icc( ?[12])?|rwg( j)?",
    "r": r"pearson( ?s)?( r| correlations?)?|r|correlations?( coefficient)?"
    r"|(korrelation nach|correlaci.n de|corr.lation de) pearson|pearson korrelation",
    "rank": r"(spearman|kendall)( ?s)?( rho| tau( b)?| correlation)?",
}
_STATISTIC = re.compile("|".join(f"(?P<{kind}>{words})" for kind, words in _STATISTICS.items()))

_COUNT = r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+"
SAMPLE_SIZE = re.compile(
    r"\b(?P<symbol>[Nn](?:['’]?s)?|[Ss]ample sizes?|[Oo]bs(?:ervations)?)"
    r"(?: ?[=:] ?| (?:is|was) | (?:rang|var)\w+ (?:from|between) )"
    rf"(?P<n>{_COUNT})(?: ?(?:[-–—]|to|and) ?(?P<to>{_COUNT}))?"
)
SIDE = re.compile(r"\b(?:(?P<lower>below|lower|under)|(?P<upper>above|upper))\b(?! [.\d])", re.I)


def _plain(cell: str) -> str:
    if cell.isascii():
        return cell.lower()
    # Raised footnote marks go first, or .24² would become .242.
    return unicodedata.normalize("NFKC", _RAISED.sub("", cell)).translate(_DASHES).lower().strip()


def number(cell: str) -> float:
    """The number in a cell such as ``− .31**`` or ``0,24 [0,11; 0,36]``, or else NaN."""
    if _PLAIN.fullmatch(cell):  # the usual case, at a fifth of the cost
        return float(cell)
    text = _plain(cell[:61])
    if text.endswith("-"):  # some programs write the minus last
        text = "-" + text[:-1]
    found = _NUMBER.fullmatch(text) if len(text) < 60 else None
    if not found:
        return np.nan
    digits = re.sub("[.,](?=.*[.,])|[ '’]", "", found[2]).replace(",", ".")
    return float(found[1] + digits)


def bracketed(cell: str) -> float:
    """The number in a cell such as ``(.84)``, or else NaN."""
    found = _BRACKETED.fullmatch(_plain(cell)) if len(cell) < 60 else None
    return number(found[1]) if found else np.nan


def amount(cell: str, decimal: str) -> float:
    """A number that may have its thousands marked, in a table with the given decimal mark."""
    grouped = _GROUPED.fullmatch(cell)
    if grouped and (grouped[1] != decimal or cell.count(decimal) > 1):
        return float(cell.replace(grouped[1], ""))
    return number(cell)


def headcount(cell: str, decimal: str) -> float:
    """A sample size. As `amount`, but 1.234 can only be 1234, and 212.000 can only be 212."""
    size = amount(cell, decimal)
    return amount(cell, "none") if size < 10 and size % 1 else size


def decimal_mark(correlations: np.ndarray) -> str:
    """The decimal mark of a table, as its correlations show it."""
    sample = [re.sub(r"[(\[].*", "", cell) for cell in correlations[:2000]]
    return max(".,", key=lambda mark: sum(mark in cell for cell in sample))


def is_gap(cell: str) -> bool:
    """Whether a cell is empty or says so, with a dash or NA."""
    return len(cell) < 20 and bool(_GAP.fullmatch(_plain(cell)))


def is_word(cell: str) -> bool:
    """Whether a cell could be a name: it has letters, and is no number, gap or p value."""
    return (
        bool(re.search(r"[^\W\d_]", cell))
        and not is_gap(cell)
        and not re.match(r"(?i)\(?(p ?[<=>]|n ?= ?\d|n\.?s\.?$)", cell)
        and bool(np.isnan(number(cell)) and np.isnan(bracketed(cell)))
    )


def statistic(cell: str) -> str:
    """Which statistic a heading names (a key of `_STATISTICS`), or ""."""
    found = _STATISTIC.fullmatch(re.sub(r"[^\w\u0304]+|_", " ", _plain(cell[:60])).strip())
    return str(found.lastgroup) if found else ""


def each(read: Callable[[str], object], cells: np.ndarray, dtype: type = float) -> np.ndarray:
    """Apply a function of one cell to an array of text, once for each distinct cell."""
    codes, distinct = pd.factorize(cells.ravel())
    results = [read(cell) for cell in distinct.tolist()]
    return np.array(results, dtype=dtype)[codes].reshape(cells.shape)


def last_filled(filled: np.ndarray) -> np.ndarray:
    """For each place, the nearest one up to it that is filled. It carries a value over gaps."""
    return np.maximum.accumulate(np.where(filled, np.arange(len(filled)), 0))


def column_numbers(grid: Grid, codes: np.ndarray) -> np.ndarray:
    """`number` for a long column of a grid. Arrow converts the plain numbers."""
    places, distinct = pd.factorize(codes)
    text = grid.texts.take(distinct)
    plain = pc.if_else(pc.match_substring_regex(text, f"^{_PLAIN.pattern}$"), text, None)
    values = plain.cast("float64").to_numpy(zero_copy_only=False, writable=True)
    values[np.isnan(values)] = grid.each(number, distinct[np.isnan(values)])
    return values[places]


def check_minus_signs(unreadable: Iterable[str], r: np.ndarray | pd.Series, log: Log) -> None:
    """Stop if no r is negative, and a cell such as (0.06) or ?.06 may be meant to be.

    Going on without every negative r would bias the rest.
    """
    found = next(filter(_HIDDEN_MINUS.match, unreadable), "")
    if found and not (r < 0).any():
        raise log.error(
            f"{found} stands in place of a correlation. If it is negative, give it a minus sign."
        )


@dataclass(frozen=True)
class Cells:
    """Classified cells, in read-only arrays of one shape. Indexing takes the same part of each."""

    text: np.ndarray
    value: np.ndarray  # NaN for a cell that is no number
    word: np.ndarray  # whether it could be a name
    statistic: np.ndarray  # the one that it names, or ""

    def __getitem__(self, part: Any) -> "Cells":
        return Cells(*(frozen(array[part]) for array in vars(self).values()))

    def __len__(self) -> int:
        return len(self.text)

    @property
    def filled(self) -> np.ndarray:
        return self.text != ""

    @property
    def numeric(self) -> np.ndarray:
        return np.isfinite(self.value)

    @property
    def small(self) -> np.ndarray:
        """Which cells hold a number between -1 and 1, as most correlations are."""
        return np.abs(self.value) < 1

    @property
    def large(self) -> np.ndarray:
        """Which cells hold a number that is too large for a correlation."""
        return np.abs(self.value) > 1

    @property
    def like_diagonal(self) -> np.ndarray:
        """Which cells hold what only a diagonal would: 1, a gap, or a number in brackets."""
        in_brackets = np.isfinite(each(bracketed, self.text))
        return (self.value == 1) | each(is_gap, self.text, bool) | in_brackets

    def without(self, part: Any) -> "Cells":
        """A copy in which some cells are empty."""
        arrays = [array.copy() for array in vars(self).values()]
        for array, empty in zip(arrays, ("", np.nan, False, ""), strict=True):
            array[part] = empty
        return Cells(*map(frozen, arrays))


def classify(text: np.ndarray) -> Cells:
    """Say what each cell is."""
    codes, distinct = pd.factorize(text.ravel())
    value = np.array([number(cell) for cell in distinct], dtype=float)
    other = np.isnan(value)
    word = np.zeros(len(value), bool)
    word[other] = [is_word(cell) for cell in distinct[other]]
    named = np.full(len(value), "", object)
    named[other] = [statistic(cell) for cell in distinct[other]]
    return Cells(distinct, value, word, named)[codes.reshape(text.shape)]


def says(pattern: str, text: str) -> bool:
    """Whether the text matches a pattern, in any letter case."""
    return bool(re.search(pattern, text, re.IGNORECASE))


@dataclass(frozen=True)
class Caption:
    """What a table's title and notes say about its numbers."""

    sizes: tuple[re.Match[str], ...]  # each "N = 212"
    sides: str  # the sentences about what stands above and below the diagonal
    correlations: bool
    rectangle: bool  # of some variables with others
    unusual: str  # "partial" or "rank", for correlations that are not plain Pearson's
    decimals_omitted: bool
    diagonal: bool  # it mentions the diagonal
    alphas: bool
    variances: bool
    roots: bool  # SDs or the roots of AVE are on the diagonal


def parse_caption(text: str) -> Caption:
    """Read a table's title and notes."""
    text = " ".join(text.split())[:10_000]
    gone = "(omit|remov|dropp|suppress|without|left out)"
    alphas = "(alpha|α|reliabilit|consistenc)"
    roots = r"\b(deviations?|SDs?|square roots?|AVEs?)\b"
    sides = " ".join(filter(SIDE.search, re.split(r"(?<=\.) (?=[A-Z*])", text)))
    rank = says("spearman|kendall", text) and not says("pearson", text)
    partial = says("partial correlation|control variables ", text) and not says("zero.order", text)
    return Caption(
        sizes=tuple(SAMPLE_SIZE.finditer(text)),
        sides=sides if says("diagonal|triangle", text) else "",
        correlations=says("correlat", text),
        rectangle=says("correlations? (between|of|with)", text),
        unusual="rank" if rank else "partial" if partial else "",
        decimals_omitted=says(
            rf"decimal[^.]{{,40}}{gone}|{gone}[^.]{{,20}}decimal|(multiplied by|[×x]) ?100", text
        ),
        diagonal=says("diagonal", text),
        alphas=says(alphas, text),
        variances=says(r"covarian|(?<!shared )\bvariances?\b(?! extracted| explained)", text)
        and not says(f"{alphas}[^.;]*diagonal|diagonal[^.;]*{alphas}", text),
        roots=says(rf"{roots}[^.;]{{,60}} (on|in|along) the (main )?diagonal", text)
        or says(rf"(?<!above the )(?<!below the )diagonal[^.;]{{,40}}{roots}", text),
    )


def stated_size(caption: Caption, log: Log) -> float:
    """The sample size that a caption gives, or NaN if it gives none or several."""
    # By convention N is the whole sample, and n a part of it.
    found = [match for match in caption.sizes if match["symbol"][0] == "N"] or caption.sizes
    sizes = {size_of(match) for match in found}
    if len(sizes) > 1 and log.options.n is None:
        log.warn(
            f"The notes give several sample sizes ({first_few([x[0] for x in found])}), so n "
            f"is missing. Give it with {option('n', int(min(sizes)))}."
        )
    if len(sizes) != 1 or min(sizes) < 2:
        return np.nan
    log.note(f"n is {min(sizes):,.0f}, from {found[0][0]!r}.")
    return min(sizes)


def size_of(match: re.Match[str]) -> float:
    """The number in a match of `SAMPLE_SIZE`, or the lower end of its range."""
    return min(amount(count, "none") for count in (match["n"], match["to"] or match["n"]))
