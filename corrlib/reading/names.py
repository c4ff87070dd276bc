"""Files that hold names and no correlations: pairs to predict, or a list of variables."""

import re
import warnings
from itertools import product

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, CorrlibWarning
from corrlib.findings.frame import as_names, as_pairs, name_key
from corrlib.reading.cells import each, is_gap, is_word, numbers, sample_size
from corrlib.reading.findings import read_findings
from corrlib.reading.headings import Header, find_header, heading_key, rows_under
from corrlib.reading.labels import split_numbering
from corrlib.reading.loading import Source, load
from corrlib.reading.separators import SEPARATORS
from corrlib.reading.sheet import Sheet, listing

_SEPARATORS = SEPARATORS.replace(" ", "")
_HEADINGS = [
    "(variable|var)(name|label)?s?",
    "(construct|measure|scale)(name)?s?",
    "names?|labels?",
]


def read_pairs(source: Source) -> pd.DataFrame:
    """Read pairs of names to predict.

    Parameters
    ----------
    source : path or DataFrame
        A list with columns for the two names and, optionally, the planned sample size. A file
        with just those columns needs no header.

    Returns
    -------
    DataFrame
        x1, x2 and, if the file has it, n. One row for each pair of the file, in its order.
    """
    sheets = load(source, _SEPARATORS)
    sheet = _only([x for x in sheets if find_header(x, needs_r=False)] or sheets, source)
    row, roles = find_header(sheet, needs_r=False) or _headless_pairs(sheet)
    roles = {role: roles[role] for role in ("x1", "x2", "n") if role in roles}
    if (sheet.top[: max(row, 0), [roles["x1"], roles["x2"]]] != "").all(axis=1).any():
        _warn(sheet, f"row {row + 1} is the header, so the rows above it were not read as pairs.")
    pairs = rows_under(sheet, Header(row, roles))
    if pairs.empty:
        raise sheet.error("there are no pairs under the header. Add a row for each pair.")
    if "n" in pairs:
        n = each(lambda cell: sample_size(cell, "."), pairs["n"])
        # What is neither a number nor a gap stays as text, for as_pairs to name.
        unreadable = np.isnan(n) & ~each(is_gap, pairs["n"], bool)
        pairs["n"] = np.where(unreadable, pairs["n"], n) if unreadable.any() else n
    return as_pairs(pairs, sheet.where).reset_index(drop=True)


def _headless_pairs(sheet: Sheet) -> Header:
    first = sheet.top[np.argmax((sheet.top != "").any(axis=1))]
    if len(first) != 2 and not (len(first) == 3 and numbers(first[2:])[0] >= 2):
        raise sheet.error(
            f"found no columns x1 and x2; the first row has: {listing(filter(None, first))}. "
            "Head the two columns of names x1 and x2."
        )
    _warn(sheet, f"found no header x1, x2, so the first row ({listing(first)}) is read as a pair.")
    return Header(-1, dict(zip(["x1", "x2", "n"], range(len(first)), strict=False)))


def read_rows(source: Source) -> list[list[str]]:
    """Read a small file of text, such as names with their descriptions, without interpreting it.

    Parameters
    ----------
    source : path or DataFrame
        A workbook with one sheet, or text in any usual encoding. Its cells are divided by the
        first of tabs, bars, semicolons and commas that more than half of its lines hold.

    Returns
    -------
    list of list of str
        Each row's cells, up to the last that is not empty. A blank row is ``[]``, so a row's
        place plus 1 is its number in the file. A header is a row like any other.
    """
    for separator in "\t|;,":
        sheet = _only(load(source, separator), source)
        filled = [row for row in sheet.codes if row.any() and sheet.texts[row[0]][:1] != "#"]
        if not sheet.separator or sum(row[1:].any() for row in filled) * 2 > len(filled):
            break
    return [list(row[: np.flatnonzero(row != "").max(initial=-1) + 1]) for row in sheet.cells]


def read_names(source: Source) -> list[str]:
    """Read a list of variables.

    Parameters
    ----------
    source : path or DataFrame
        One name a line; one row of names; a table with a column headed "variable" or "name";
        a data file with a column for each variable; or any table that `read_findings` reads.

    Returns
    -------
    list of str
        In order, each variable once, without bullets or numbering.
    """
    sheets = load(source, _SEPARATORS)
    headed = [name for sheet in sheets for name in _under_heading(sheet)]
    has_fractions = any((np.abs(numbers(sheet.top)) < 1).any() for sheet in sheets)
    tabled = _variables(source) if has_fractions or not headed else []
    names = tabled or headed or _unheaded(_only(sheets, source), source)
    if not names:
        raise sheets[0].error("found no names. Put one variable on each line.")
    names = [re.sub(r"^[-*•–] ", "", name) for name in names]
    numbering, bare = split_numbering(names)
    first: dict[str, str] = {}
    for name in as_names(bare if all(numbering) else names, sheets[0].where):
        first.setdefault(name_key(name), name)
    return list(first.values())


def _under_heading(sheet: Sheet) -> list[str]:
    """The names in a column headed "variable" or the like."""
    top = sheet.top[:10]
    for heading, (row, column) in product(_HEADINGS, np.argwhere(top != "")):
        # In the middle of a plain list, "name" is one of the names.
        inside = row > 0 and top[row - 1, column] and (top[row] != "").sum() == 1
        if re.fullmatch(heading, heading_key(top[row, column])) and not inside:
            if names := [name for name in sheet.cells[row + 1 :, column] if name]:
                return names
            raise sheet.error("found no names under this heading. Put one on each line.", row)
    return []


def _unheaded(sheet: Sheet, source: Source) -> list[str]:
    cells = sheet.cells[sheet.codes.any(axis=1)]
    if len(cells) == 1 or cells.shape[1] == 1:
        return [name for name in cells.ravel() if name]
    if sum(map(is_word, cells[0])) > 1 and np.isfinite(numbers(cells[1:100])).mean() > 0.5:
        return list(filter(None, cells[0]))  # a data file: the variables are its columns
    if header := find_header(sheet, needs_r=False):
        pairs = rows_under(sheet, header)[["x1", "x2"]]
        return [name for name in pairs.to_numpy().ravel() if name]
    if (cells[:, 1] == "").any() and sheet.separator:
        # Only some lines have a comma, so it belongs to the name: "Age, in years".
        return [name for name in load(source, "")[0].cells[:, 0] if name]
    raise sheet.error('it has several columns. Head the one that holds the names "variable".')


def _variables(source: Source) -> list[str]:
    """The variables of a source that is a table of correlations, and otherwise none."""
    try:
        with warnings.catch_warnings(action="ignore", category=CorrlibWarning):
            findings = read_findings(source)
    except CorrlibError:
        return []
    return list(pd.unique(findings[["x1", "x2"]].to_numpy().ravel()))


def _only(sheets: list[Sheet], source: Source) -> Sheet:
    used = [sheet for sheet in sheets if sheet.codes.any()] or sheets[:1]
    if len(used) > 1:
        raise CorrlibError(
            f"{source} has several sheets that could be meant: {listing(s.name for s in used)}. "
            "Save the one you want as a file of its own."
        )
    return used[0]


def _warn(sheet: Sheet, text: str) -> None:
    warnings.warn(f"{sheet.where}: {text}", CorrlibWarning, stacklevel=3)
