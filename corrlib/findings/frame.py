"""The frames that pass between all parts of corrlib, and the checks on them."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError

COLUMNS = ["x1", "x2", "r", "n", "study", "paper", "year"]
MAX_NAME_LENGTH = 1000
MOST_PAIRS = 20_000_000
MOST_LISTED = 1_000_000
_INVISIBLE = " \u200b\u200c\u200d\u2060\ufeff"

Pairs: TypeAlias = pd.DataFrame | Iterable[Sequence[str]]


def name_key(name: str) -> str:
    """A name without its letter case and spacing. ``HR+`` and ``HR-`` keep different keys."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def spellings(findings: pd.DataFrame) -> dict[str, str]:
    """Map every name to the first one with its `name_key`, in order of appearance.

    A table that correlates "PA" with "pa" means two things by them, so those stay apart.
    """
    names = pd.unique(findings[["x1", "x2"]].to_numpy().ravel())
    key = {name: name_key(name) for name in names}
    alike = findings["x1"].map(key).to_numpy() == findings["x2"].map(key).to_numpy()
    twins = findings[alike & (findings["x1"] != findings["x2"])]
    apart = {*twins["x1"], *twins["x2"]}
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(key[name], name)
    return {name: name if name in apart else first[key[name]] for name in names}


def labels_as_text(labels: pd.Series) -> pd.Series:
    """Labels as text. Missing ones stay missing, and a whole number gets no decimals."""
    codes, distinct = labels.factorize()
    whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in distinct.tolist()]
    texts = np.array([*map(str, whole), None], dtype=object)
    return pd.Series(texts[codes], labels.index, dtype=object)


def index_spellings(pairs: pd.DataFrame) -> tuple[pd.Index, np.ndarray]:
    """A frame's distinct names as spelled, and the positions of x1 and x2, shape (2, rows)."""
    codes, spellings = pd.concat([pairs["x1"], pairs["x2"]], ignore_index=True).factorize()
    return spellings, codes.reshape(2, -1)


def index_names(pairs: pd.DataFrame) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct name keys of a frame, and the position among them of each row's x1 and x2."""
    spellings, ends = index_spellings(pairs)
    merged, keys = pd.factorize(np.array([name_key(name) for name in spellings.tolist()], object))
    return keys.tolist(), merged[ends[0]], merged[ends[1]]


def as_names(names: Iterable[str], source: str = "variables") -> list[str]:
    """Check a list of names, and return it as text in the same order."""
    listed = [names] if isinstance(names, str) else _take(names, MOST_LISTED, "names")
    if all(map(_is_plain_name, listed)):  # as most are, and pandas takes a millisecond to say so
        return listed
    column = pd.Series(listed, index=range(1, len(listed) + 1), name="the name", dtype=object)
    return _names(column, source).tolist()


def as_pairs(pairs: Pairs, source: str = "pairs") -> pd.DataFrame:
    """Check pairs of names, and return x1, x2 and any n, with the index of a given frame."""
    if not isinstance(pairs, pd.DataFrame):
        rows = _take(pairs, MOST_PAIRS, "pairs") if isinstance(pairs, Iterable) else [pairs]
        for place, row in enumerate(rows):
            if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2:
                raise CorrlibError(
                    f"{source}, row {place}: {row!r:.80} is not a pair of names. "
                    "Give a list of pairs, such as [('age', 'pay')]."
                )
        pairs = pd.DataFrame(rows, columns=["x1", "x2"], dtype=object)
    check_size(len(pairs), MOST_PAIRS, "pairs")
    _require(pairs, ["x1", "x2"], source)
    checked = {side: _names(pairs[side], source) for side in ("x1", "x2")}
    if "n" in pairs:
        n = _numbers(pairs["n"], source)
        _refuse((n < 2) | np.isinf(n), n, source, "which cannot be a sample size")
        checked["n"] = n
    return pd.DataFrame(checked, copy=False)


def as_findings(frame: pd.DataFrame, source: str = "findings") -> pd.DataFrame:
    """Check findings, and return them with all of `COLUMNS` first.

    Only x1, x2 and r are required; the other columns are added as missing. An error names
    `source` and the row's index label, so a reader indexes its rows by line number.
    """
    if not isinstance(frame, pd.DataFrame):
        raise CorrlibError(
            f"{source} must be a DataFrame, not a {type(frame).__name__}. "
            "corrlib.read_findings reads one from a file."
        )
    _require(frame, ["x1", "x2", "r"], source)
    pairs = as_pairs(frame, source)
    r = _numbers(frame["r"], source)
    _refuse(r.isna(), r, source, "not a correlation")
    _refuse(r.abs() > 1, r, source, "outside -1 to 1")
    others = [column for column in frame if column not in COLUMNS]
    return frame.assign(r=r, **pairs).reindex(columns=COLUMNS + others)


def join_findings(train: pd.DataFrame, validation: pd.DataFrame | None) -> pd.DataFrame:
    """Check the arguments of a model's ``fit``, and return them as one frame, `train` first."""
    parts = [as_findings(train, "train")]
    if train.empty:
        raise CorrlibError("train has no findings. Give some to learn from.")
    if validation is not None:
        parts.append(as_findings(validation, "validation"))
    return pd.concat(parts, ignore_index=True)


def study_codes(findings: pd.DataFrame) -> np.ndarray:
    """A number for each finding's study, in order of appearance. Unlabelled rows share one."""
    return findings.groupby(["paper", "study"], dropna=False, sort=False).ngroup().to_numpy()


def paper_ids(findings: pd.DataFrame) -> pd.Series:
    """What to keep together as one paper: its id, or else its study's, or else the lone row."""
    ids = findings.reindex(columns=["paper", "study"])
    papers = ids["paper"].astype(str).where(ids["paper"].notna())
    if papers.notna().all():
        return papers
    studies = ids["study"].astype(str).where(ids["study"].notna())
    rows = "row " + pd.Series(np.arange(len(findings)), index=findings.index).astype(str)
    return papers.where(papers.notna(), studies).where(lambda x: x.notna(), rows)


def check_size(count: int, limit: int, what: str) -> None:
    """Refuse work past a stated limit, before any of it is done."""
    if count > limit:
        raise CorrlibError(f"There are {count:,} {what}, past the limit of {limit:,}. Give fewer.")


def _take(items: Iterable[Any], limit: int, what: str) -> list[Any]:
    """The items as a list. A generator may be endless, so it is read only up to the limit."""
    taken = list(islice(items, limit + 1))
    if len(taken) > limit:
        raise CorrlibError(f"There are more {what} than the limit of {limit:,}. Give fewer.")
    return taken


def _require(frame: pd.DataFrame, columns: list[str], source: str) -> None:
    for column in columns:
        count = list(frame.columns).count(column)
        if count != 1:
            raise CorrlibError(
                f"{source} has {count or 'no'} column{'s' * (count > 1)} called {column}. "
                f"It needs one each of {', '.join(columns)}, and has {list(frame.columns)!s:.200}."
            )


def _is_plain_name(name: object) -> bool:
    return (
        type(name) is str
        and name.isascii()
        and 0 < len(name.strip()) <= len(name) <= MAX_NAME_LENGTH
    )


def _names(column: pd.Series, source: str) -> pd.Series:
    try:
        names = column.astype(str)
        if names.dtype == object:  # as before pandas 3, which checks this itself
            "".join(names.dropna()).encode()
    except UnicodeEncodeError as error:
        raise CorrlibError(
            f"{source}: {error.object[max(0, error.start - 20) :]!a:.60} is not valid text. "
            "Use UTF-8."
        ) from error
    lengths = names.str.strip().str.strip(_INVISIBLE).str.len().to_numpy(int, na_value=0)
    _refuse((lengths == 0) | column.isna(), column, source, "but a variable needs a name")
    too_long = names.str.len().to_numpy() > MAX_NAME_LENGTH
    _refuse(too_long, names, source, f"longer than the limit of {MAX_NAME_LENGTH:,} characters")
    return names


def _numbers(column: pd.Series, source: str) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    _refuse(numbers.isna() & column.notna(), column, source, "not a number")
    return numbers


def _refuse(bad: Any, column: pd.Series, source: str, cause: str) -> None:
    if bad.any():
        place = int(np.argmax(bad))
        value = column.iloc[place]
        shown = "empty" if pd.isna(value) or not str(value).strip() else f"{value!s:.40}"
        raise CorrlibError(
            f"{source}, row {column.index[place]}: {column.name} is {shown}, {cause}. "
            "Correct the cell."
        )
