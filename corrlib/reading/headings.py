"""The header of a long list: the column that plays each role, and the rows under it."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from corrlib.reading.cells import each, is_word, numbers
from corrlib.reading.sheet import Sheet, listing, option

HEADER_ROWS = 100

_NOUNS = "x v var variable name varname variablename construct measure parameter term correlate"
_STEMS = _NOUNS.split()
_OTHERS = (
    "x/y row/column row/col predictor/outcome predictor/criterion iv/dv level0/level1 lhs/rhs "
    "independentvariable/dependentvariable from/to first/second"
)
_PAIRS = [
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab", "xy", "ij")),
    *((a + stem, b + stem) for stem in _STEMS for a, b in ("xy", ("first", "second"))),
    *(tuple(pair.split("/")) for pair in _OTHERS.split()),
]
# Headings without case or punctuation, best first. "Effect size" and "yi" are absent: they are
# as often d or Fisher's z.
_ROLES = {
    "r": "r rxy rxyi ri cor corr correlation correlationr pearsonr pearsonsr pearson rvalue "
    "pearsoncorrelation correlationcoefficient observedr effectsizer rho value freq",
    "n": "n ni minn samplesize samplesizen nobs ntotal totaln pairwisen",
    "study": "sampleid studyid study studyname studylabel studyno studynumber sample source",
    "sample": "sample samplename",
    "paper": "paper paperid articleid article doi citation reference authoryear authors author",
    "year": "year pubyear publicationyear",
    "row": "rowid row",
    "code1": "code1 taxid1",
    "code2": "code2 taxid2",
    "reliability1": "reliability1 rxx rxxi alpha1 var1alpha",
    "reliability2": "reliability2 ryy ryyi alpha2 var2alpha",
    "mean1": "mean1 var1m",
    "mean2": "mean2 var2m",
    "sd1": "sd1 var1sd",
    "sd2": "sd2 var2sd",
    "variable": "variablename",
    "code": "taxonomyid",
}


class Header(NamedTuple):
    """A header's row, or -1 if the list has none, and the column of each role."""

    row: int
    roles: dict[str, int]


def heading_key(cell: str) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell[:100]).casefold())


def find_header(sheet: Sheet, needs_r: bool = True) -> Header | None:
    """The header, or None if the sheet is not a headed list.

    A header that has some of the needed columns and lacks another is an error.
    """
    needed = ["x1", "x2", "r"] if needs_r else ["x1", "x2"]
    given, partial = sheet.options.columns, None
    for row, headings in enumerate(sheet.top[:HEADER_ROWS]):
        roles = _roles(headings, given)
        if not roles.keys() & {"x1", "x2", "r"} or not roles.keys() >= given.keys():
            continue
        below = sheet.top[row + 1 : row + 1 + HEADER_ROWS]
        worded = each(is_word, below, bool).sum(axis=0) * 2 > (below != "").sum(axis=0)
        if "r" in roles and not roles.keys() & {"x1", "x2"}:
            # Whatever they are called, the only two columns of words beside an r are its names.
            free = [int(c) for c in np.flatnonzero(worded) if c not in roles.values()]
            if len(free) == 2 and (headings != "").sum() > 1 and not worded[roles["r"]]:
                roles |= {"x1": free[0], "x2": free[1]}
        named = [roles[role] for role in ("x1", "x2") if role in roles]
        if not named or any(_holds_fractions(below[:, column]) for column in named):
            continue  # a square table whose variables are called x1, x2, ...
        if roles.keys() >= set(needed):
            for heading in filter(None, headings[[roles[role] for role in needed]]):
                if list(headings).count(heading) > 1:
                    raise sheet.error(f"two columns are called {heading}. Rename one.", row)
            return Header(row, roles)
        at_top = not (sheet.top[:row, 1:] != "").any()
        if len(roles.keys() & set(needed)) == len(needed) - 1 and at_top and any(worded[named]):
            partial = row, next(role for role in needed if role not in roles)
    if given:
        raise sheet.error(f"no row has the headings of a list with {listing(given.values())}.")
    if partial:
        row, role = partial
        present = listing(filter(None, sheet.top[row]))
        hint = f", or name it with {option('columns', {role: 'HEADING'})}" if needs_r else ""
        raise sheet.error(f"there is no column {role} among: {present}. Add it{hint}.", row)
    return None


def _roles(headings: np.ndarray, given: Mapping[str, str]) -> dict[str, int]:
    free: dict[str, int] = {}
    for column, heading in enumerate(headings):
        key = heading_key(heading)
        if key not in free or heading == key:  # "r" itself, rather than "R" or "|r|"
            free[key] = column
    roles = {}
    for role, heading in given.items():
        key = heading_key(str(heading))
        if key in free:
            roles[role] = free.pop(key)
            if heading in headings:  # "r" and "R" may both be there
                roles[role] = list(headings).index(heading)
    pair = max(_PAIRS, key=lambda keys: sum(key in free for key in keys))
    for role, keys in [("x1", pair[0]), ("x2", pair[1]), *_ROLES.items()]:
        key = next((key for key in keys.split() if key in free), "")
        if key and role not in roles:
            roles[role] = free.pop(key)
    return roles


def _holds_fractions(cells: np.ndarray) -> bool:
    size = np.abs(numbers(cells))
    return bool(((size > 0) & (size < 1)).sum() * 3 > (cells != "").sum())


def rows_under(sheet: Sheet, header: Header) -> pd.DataFrame:
    """The text under a header, a column for each role, without blank rows or repeated headers.

    The index is the row's number, and the column `lone` marks a row that has only one cell.
    """
    row, roles = header
    body, columns = sheet.codes[row + 1 :], np.array(list(roles.values()))
    filled = (body > 0).sum(axis=1)
    keep = filled > 0
    if row >= 0:
        headings, own = sheet.top[row], sheet.codes[row, columns]
        again = keep & (body[:, columns[:2]] == own[:2]).all(axis=1) & own[:2].any()
        if (moved := ((body[again][:, columns] != own) & (own > 0)).any(axis=1)).any():
            raise sheet.error(
                "this header differs from the first. Give all rows the same columns.",
                row + 1 + np.flatnonzero(again)[moved.argmax()],
            )
        keep &= ~again
        used = [x if headings[c] in (x, "") else f"{headings[c]} as {x}" for x, c in roles.items()]
        sheet.note(f"Read a list with one pair a row, using {', '.join(used)}.")
        columns += _has_row_numbers(sheet, row)
    rows = np.flatnonzero(keep)
    text = {x: sheet.texts.array.take(body[rows, c]) for x, c in zip(roles, columns, strict=True)}
    return pd.DataFrame(text | {"lone": filled[rows] == 1}, rows + row + 2)


def _has_row_numbers(sheet: Sheet, row: int) -> bool:
    """Whether R's write.table has numbered the rows. Any other cell past the header is a fault."""
    end = np.flatnonzero(sheet.codes[row])[-1] + 1
    if not sheet.separator or end == sheet.codes.shape[1]:
        return False
    beyond = np.isfinite(numbers(pd.Series(sheet.texts[sheet.codes[row + 1 :, end]])))
    first = [cell for cell in sheet.top[row + 1 :, 0] if cell]
    if beyond.any() and first != [str(place + 1) for place in range(len(first) or 1)]:
        raise sheet.error(
            "this row has more cells than the header. Put quotation marks around names and "
            "numbers that contain a comma, or give the last column a heading.",
            row + 1 + beyond.argmax(),
        )
    return bool(beyond.any())
