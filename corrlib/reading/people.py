"""Raw data, with one person in each row. No message here shows a cell under the header."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corrlib.reading.cells import amount, classify, decimal_mark, each, is_gap, says, without_totals
from corrlib.reading.layout import MAX_VARIABLES
from corrlib.reading.records import Log, check_limit, listing

_ID = r"^((participant|subject|respondent|person|case)[ _.]?(id|no|nr)?|(\w+[ _.])?id|pid|\.+1)$"
_MISSING_CODES = (-9999, -999, -99, -88, -77, -9, 99, 999, 9999)
_HAS_DECIMALS = r"-?(0?[.,]\d+|\d+[.,](\d\d?|\d{4,}))"
_LONGEST_NAME = 5  # words. A longer label is the wording of an item, which its code tells apart.


@dataclass(frozen=True)
class People:
    """Where raw data would stand in a grid."""

    header: int
    start: int  # the first person's row
    columns: Mapping[int, str]  # the numeric ones, with their variables' names
    evident: bool  # no table of correlations has this shape


def find_people(log: Log) -> People | None:
    """A header of names over columns of numbers, unless the names come again, as in a square."""
    grid, top = log.grid, classify(log.grid.top)
    # Survey programs put the wording of each question in further rows under the header.
    header = int(np.argmax(top.word.sum(axis=1) * 2 > top.filled.sum(axis=1).max()))
    start = header + 1 + int(np.append(top.numeric[header + 1 :].any(axis=1), True).argmax())
    headings, below = top.text[header], top[start:]
    present = ~each(is_gap, below.text, bool)
    amounts = np.isfinite(each(lambda cell: amount(cell, "."), below.text))
    numeric = (amounts.sum(axis=0) >= 0.8 * present.sum(axis=0)) & top.filled[header]
    numeric &= present.any(axis=0) | (len(grid.codes) > len(top))
    columns = [c for c in np.flatnonzero(numeric).tolist() if not says(_ID, headings[c])]
    if len(columns) < 2 or top.numeric[header].sum() * 2 > len(columns):
        return None
    if np.isin(headings[columns], below.text[below.word]).mean() >= 0.5:
        return None
    cells = below[:, columns]
    tall = len(grid.codes) - start > len(columns) + 1 and "mean" not in top.statistic[header]
    evident = tall and cells.numeric.mean() > 0.6 and (np.abs(cells.value) > 1).any()
    names = _names(list(headings[columns]), grid.labels)
    return People(header, start, dict(zip(columns, names, strict=True)), bool(evident))


def _names(headings: list[str], labels: Mapping[str, str]) -> list[str]:
    """A variable's label, where it has one. A long or shared label has the heading before it."""
    names = [" ".join(labels.get(heading, heading).split()) for heading in headings]
    count = Counter(names)
    return [
        f"{heading} {name}"
        if name != heading and (count[name] > 1 or len(name.split()) > _LONGEST_NAME)
        else name
        for heading, name in zip(headings, names, strict=True)
    ]


def from_people(people: People, log: Log) -> pd.DataFrame:
    """Pearson's r and n for each pair of columns, over the people who have both values."""
    grid = log.grid
    check_limit(grid.where, len(people.columns), MAX_VARIABLES, "variables")
    if twice := [name for name, count in Counter(people.columns.values()).items() if count > 1]:
        raise log.error(f"two columns are called {twice[0]}. Rename one.", people.header)
    numbers = pd.RangeIndex(people.start + 1, len(grid.codes) + 1)
    codes = without_totals(pd.DataFrame(grid.codes[people.start :], numbers), log)
    # 1.200 could have either decimal mark, so the other cells decide.
    telling = [x for x in grid.top[people.start :].flat if re.fullmatch(_HAS_DECIMALS, x)]
    decimal = decimal_mark(np.array(telling or ["," if grid.separator == ";" else "."]))
    data = pd.DataFrame({x: _values(codes[c], x, decimal, log) for c, x in people.columns.items()})
    data = data.loc[:, data.nunique() > 1]
    present = data.notna().to_numpy(float)
    i, j = np.triu_indices(data.shape[1], 1)
    r, n = data.corr(min_periods=3).to_numpy().clip(-1, 1), present.T @ present
    log.used.add("raw")
    log.note(
        f"Computed Pearson's r among {data.shape[1]:,} variables from "
        f"{present.any(axis=1).sum():,} rows of raw data. A pair's n counts those with both."
    )
    used = [column for column, name in people.columns.items() if name in data]
    if unused := list(filter(None, np.delete(grid.top[people.header], used))):
        log.note(f"Left out, as ids, text or constants: {listing(unused, limit=30)}.")
    names, mean, sd = np.array(data.columns), data.mean().to_numpy(), data.std().to_numpy()
    columns = {"x1": names[i], "x2": names[j], "r": r[i, j], "n": n[i, j], "part": ""}
    findings = pd.DataFrame(
        columns | {"mean1": mean[i], "mean2": mean[j], "sd1": sd[i], "sd2": sd[j]}
    )
    if (lacking := findings["r"].isna().sum()) > 0:
        log.note(
            f"{lacking:,} pairs have no r: fewer than 3 rows have both, or one is constant there."
        )
    return findings[findings["r"].notna()]


def _values(codes: pd.Series, name: str, decimal: str, log: Log) -> np.ndarray:
    values = log.grid.each(lambda cell: amount(cell, decimal), codes)
    if unread := (~log.grid.each(is_gap, codes[np.isnan(values)], bool)).sum():
        log.warn(f"{name} has {unread:,} cells that are not numbers. They count as missing.")
    coded = np.isin(values, _MISSING_CODES)
    rest = values[np.isfinite(values) & ~coded]
    if len(rest) > 2 and np.ptp(rest) > 0:
        far = coded & (np.abs(values - rest.mean()) > 2.5 * np.ptp(rest))
        if far.any():
            log.warn(
                f"{name} has {far.sum():,} cells with a usual code for a missing value, such as "
                "99 or -99, far from all its other values. They count as missing."
            )
            values[far] = np.nan
    return values
