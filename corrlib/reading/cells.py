"""What one cell says: a number as journals print them, a gap, or the name of a statistic."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Cells: TypeAlias = np.ndarray | pd.Series

_DIGITS = r"(?:\d{1,3}(?:[, '’]\d{3})+\.\d+|\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?"
# Stars, daggers and footnote letters; then an interval, p or n in brackets.
_AFTER = r"(?: ?(?:[*∗⁎⋆✱†‡§#^]|\+$|n\.?s\.?)|(?:,|(?<=\d\d) )?[a-d](?![a-z]))*"
_BESIDE = rf"(?: ?[(\[][^a-z]*[pnse]*[^a-z]*[)\]]{_AFTER})?(?:,? p ?[<=>] ?[\d.,]+)?"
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
    "other": r"sig( [12] \w+)?|signifi\w+ [12] \w+|p|p ?values?|se"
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
    digits = re.sub("[, '’]", "", found[2]) if "." in found[2] else found[2].replace(",", ".")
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


def sample_size(cell: str, decimal: str) -> float:
    """As `amount`, but 1.234 can only be 1234, and 212.000 can only be 212."""
    size = amount(cell, decimal)
    return amount(cell, "none") if size < 10 and size % 1 else size


def decimal_mark(correlations: Cells) -> str:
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


def each(read: Callable[[str], Any], cells: Cells, dtype: type = float) -> np.ndarray:
    """Apply a function of one cell to an array or a column, once for each distinct cell."""
    codes, distinct = pd.factorize(cells.ravel() if isinstance(cells, np.ndarray) else cells)
    return np.array([*map(read, distinct.tolist())], dtype=dtype)[codes].reshape(cells.shape)


def numbers(cells: Cells) -> np.ndarray:
    """`number` for each cell."""
    return each(number, cells)


def hidden_minus(unreadable: Iterable[str], r: np.ndarray | pd.Series) -> str:
    """What to say if no r is negative, and a cell such as (0.06) or ?.06 may be meant to be.

    Going on without every negative r would bias the rest.
    """
    found = next(filter(_HIDDEN_MINUS.match, unreadable), "")
    if not found or (r < 0).any():
        return ""
    return f"{found} stands in place of a correlation. If it is negative, give it a minus sign."


def looks_diagonal(cells: np.ndarray) -> np.ndarray:
    """Which cells hold what only a diagonal would: 1, a dash, nothing, or a bracketed number."""
    return (numbers(cells) == 1) | each(is_gap, cells, bool) | np.isfinite(each(bracketed, cells))
