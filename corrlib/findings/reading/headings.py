"""The header row of a long list, and the column that plays each role in it."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np

from corrlib.findings.reading.cells import each, is_word, numbers
from corrlib.findings.reading.options import option
from corrlib.findings.reading.sheets import Sheet, listing

HEADER_ROWS = 100

_STEMS = "x v var variable name varname variablename construct measure parameter term correlate"
_ENDS = [("1", "2"), ("a", "b"), ("x", "y"), ("i", "j")]
_OTHERS = (
    "x/y row/column row/col predictor/outcome predictor/criterion iv/dv level0/level1 lhs/rhs "
    "independentvariable/dependentvariable from/to first/second"
)
_PAIRS = [
    *((stem + a, stem + b) for stem in _STEMS.split() for a, b in _ENDS),
    *(
        (a + stem, b + stem)
        for stem in _STEMS.split()
        for a, b in [("x", "y"), ("first", "second")]
    ),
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


def heading_key(cell: str) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell[:100]).casefold())


def find_header(
    sheet: Sheet, given: Mapping[str, str], needs_r: bool = True
) -> tuple[int, dict[str, int]] | None:
    """The header's row and each role's column, or None if the sheet is not a headed list.

    A header that has some of the needed columns and lacks another is an error.
    """
    needed = ["x1", "x2", "r"] if needs_r else ["x1", "x2"]
    partial = None
    for row, headings in enumerate(sheet.cells[:HEADER_ROWS]):
        roles = _roles(headings, given)
        if not roles.keys() & {"x1", "x2", "r"} or not roles.keys() >= given.keys():
            continue
        below = sheet.cells[row + 1 : row + 1 + HEADER_ROWS]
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
            _refuse_twins(sheet, row, [roles[role] for role in needed])
            return row, roles
        at_top = not (sheet.cells[:row, 1:] != "").any()
        if len(roles.keys() & set(needed)) == len(needed) - 1 and at_top and any(worded[named]):
            partial = row, next(role for role in needed if role not in roles)
    if given:
        raise sheet.error(f"no row has the headings of a list with {listing(given.values())}.")
    if partial:
        row, role = partial
        present = listing(filter(None, sheet.cells[row]))
        hint = f", or name it with {option('columns', {role: 'HEADING'})}" if needs_r else ""
        raise sheet.error(f"there is no column {role} among: {present}. Add it{hint}.", row)
    return None


def _roles(headings: np.ndarray, given: Mapping[str, str]) -> dict[str, int]:
    free: dict[str, int] = {}
    for column, heading in enumerate(headings):
        free.setdefault(heading_key(heading), column)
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


def _refuse_twins(sheet: Sheet, row: int, columns: list[int]) -> None:
    for heading in sheet.cells[row, columns]:
        if heading and list(sheet.cells[row]).count(heading) > 1:
            raise sheet.error(f"two columns are called {heading}. Rename or remove one.", row)
