"""Files that hold names and no correlations: pairs to predict, or a list of variables."""

import re
import warnings
from itertools import product

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, CorrlibWarning
from corrlib.findings.frame import as_names, as_pairs, name_key
from corrlib.reading.cells import is_gap, number, numbers, sample_size, statistic
from corrlib.reading.findings import read_with_notes
from corrlib.reading.headings import Header, find_header, heading_key, rows_under
from corrlib.reading.layout import split_numbering
from corrlib.reading.loading import Source, load
from corrlib.reading.people import find_people
from corrlib.reading.records import Grid, Log, Options, listing
from corrlib.reading.text import SEPARATORS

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
    grids = load(source, _SEPARATORS)
    headed = [x for x in grids if len(grids) > 1 and find_header(Log(x), needs_r=False)]
    grid = _only(headed or grids, source)
    log = Log(grid)
    header = find_header(log, needs_r=False) or _headless_pairs(log)
    above = grid.top[: max(header.row, 0), [header.roles["x1"], header.roles["x2"]]]
    if (above != "").all(axis=1).any():
        _warn(grid, f"row {header.row + 1} is the header, so the rows above it are not pairs.")
    rows = rows_under(header, log)
    if rows.empty:
        raise log.error("there are no pairs under the header. Add a row for each pair.")
    pairs = pd.DataFrame({side: grid.text(rows[side]) for side in ("x1", "x2")})
    if "n" in rows:
        n = grid.each(lambda cell: sample_size(cell, "."), rows["n"])
        # What is neither a number nor a gap stays as text, for as_pairs to name.
        unreadable = np.isnan(n) & ~grid.each(is_gap, rows["n"], bool)
        pairs["n"] = np.where(unreadable, grid.text(rows["n"]), n) if unreadable.any() else n
    return as_pairs(pairs, grid.where).reset_index(drop=True)


def _headless_pairs(log: Log) -> Header:
    first = log.grid.top[np.argmax((log.grid.top != "").any(axis=1))]
    if len(first) != 2 and not (len(first) == 3 and number(first[2]) >= 2):
        raise log.error(
            f"found no columns x1 and x2; the first row has: {listing(filter(None, first))}. "
            "Head the two columns of names x1 and x2."
        )
    _warn(
        log.grid, f"found no header x1, x2, so the first row ({listing(first)}) is read as a pair."
    )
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
        grid = _only(load(source, separator), source)
        filled = [row for row in grid.cells if any(row) and not row[0].startswith("#")]
        if not grid.separator or sum(any(row[1:]) for row in filled) * 2 > len(filled):
            break
    return [list(row[: np.flatnonzero(row != "").max(initial=-1) + 1]) for row in grid.cells]


def read_names(source: Source) -> list[str]:
    """Read a list of variables.

    Parameters
    ----------
    source : path or DataFrame
        One name a line; one row of names; a table with a column headed "variable" or "name";
        raw data, for its numeric columns; or any table that `read_findings` reads.

    Returns
    -------
    list of str
        In order, each variable once, without bullets or numbering.
    """
    grids = load(source, _SEPARATORS)
    headed = [name for grid in grids for name in _under_heading(Log(grid))]
    has_fractions = any((np.abs(numbers(grid.top)) < 1).any() for grid in grids)
    tabled = _variables(source) if has_fractions or not headed else []
    names = tabled or headed or _unheaded(Log(_only(grids, source)), source)
    if not names:
        raise Log(grids[0]).error("found no names. Put one variable on each line.")
    names = [re.sub(r"^[-*•–] ", "", name) for name in names]
    numbering, bare = split_numbering(names)
    first: dict[str, str] = {}
    for name in as_names(bare if all(numbering) else names, grids[0].where):
        first.setdefault(name_key(name), name)
    return list(first.values())


def _under_heading(log: Log) -> list[str]:
    """The names in a column headed "variable" or the like."""
    top, people = log.grid.top[:10], find_people(log)
    # Beside columns of scores, "name" heads the participants.
    scores = people and sum(not statistic(name) for name in people.columns.values()) > 1
    for heading, (row, column) in product(
        _HEADINGS[: 1 if scores else None], np.argwhere(top != "")
    ):
        # In the middle of a plain list, "name" is one of the names.
        inside = row > 0 and top[row - 1, column] and (top[row] != "").sum() == 1
        if re.fullmatch(heading, heading_key(top[row, column])) and not inside:
            if names := [name for name in log.grid.cells[row + 1 :, column] if name]:
                return names
            raise log.error("found no names under this heading. Put one on each line.", row)
    return []


def _unheaded(log: Log, source: Source) -> list[str]:
    grid = log.grid
    cells = grid.cells[grid.codes.any(axis=1)]
    if len(cells) == 1 or cells.shape[1] == 1:
        return [name for name in cells.ravel() if name]
    if people := find_people(log):
        return list(people.columns.values())
    if header := find_header(log, needs_r=False):
        return list(
            filter(None, grid.each(str, rows_under(header, log)[["x1", "x2"]], object).flat)
        )
    if (cells[:, 1] == "").any() and grid.separator:
        # Only some lines have a comma, so it belongs to the name: "Age, in years".
        return [name for name in load(source, "")[0].cells[:, 0] if name]
    raise log.error('it has several columns. Head the one that holds the names "variable".')


def _variables(source: Source) -> list[str]:
    """The variables of a source that is a table of correlations, and otherwise none."""
    try:
        findings = read_with_notes([source], Options())[0]
    except CorrlibError:
        return []
    return list(pd.unique(findings[["x1", "x2"]].to_numpy().ravel()))


def _only(grids: list[Grid], source: Source) -> Grid:
    used = [grid for grid in grids if grid.codes.any()] or grids[:1]
    if len(used) > 1:
        raise CorrlibError(
            f"{source} has several tables that could be meant: {listing(x.name for x in used)}. "
            "Save the one you want as a file of its own."
        )
    return used[0]


def _warn(grid: Grid, text: str) -> None:
    warnings.warn(f"{grid.where}: {text}", CorrlibWarning, stacklevel=3)
