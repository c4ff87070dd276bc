"""The header of a list or a coding sheet, and the column that plays each role."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.reading.cells import Cells, classify, is_gap, number, statistic
from corrlib.reading.records import Log, NoTable, listing, option

HEADER_ROWS = 100

_NOUNS = "x v var variable name varname variablename construct measure parameter term correlate"
_STEMS = [*_NOUNS.split(), "feature", "trait", "item", "column", "col", "constructname"]
_OTHERS = (
    "x/y row/column row/col predictor/outcome predictor/criterion iv/dv level0/level1 lhs/rhs "
    "independentvariable/dependentvariable from/to first/second left/right"
)
_PAIRS = [
    *((stem + a, stem + b) for stem in _STEMS for a, b in ("12", "ab", "xy", "ij")),
    *((a + stem, b + stem) for stem in _STEMS for a, b in ("xy", ("first", "second"))),
    *(tuple(pair.split("/")) for pair in _OTHERS.split()),
]
_STUDY = "studyid study studyname studylabel studyno studynumber studynr idstudy"
# Headings without case or punctuation, best first. "Effect size" and "yi" are absent: they are
# as often d or Fisher's z.
_ROLES = {
    "r": "r rxy rxyi ri cor corr correlation correlationr pearsonr pearsonsr pearson rvalue "
    "pearsoncorrelation correlationcoefficient correlationcoefficientr observedr robs uncorrectedr "
    "runcorrected effectsizer effectsizeinr esr rho value freq",
    "n": "n ni minn samplesize samplesizen nobs ntotal totaln pairwisen nsample samplen "
    "numberofparticipants",
    "study": f"sampleid sampleno samplenumber {_STUDY} sample source",
    "parent": _STUDY,  # of a sample id
    "sample": "sample samplename",
    "group": "group subgroup subsample",
    "paper": "paper paperid articleid article doi citation citekey reference authoryear "
    "authorsyear authors author firstauthor",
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
_CODE = r"[^\W_]+"
_LETTER = r"[^\W\d_]\d?"
_R = r"(?:(?i:r|corr?)(?:[ _.(]+|(?=\d))|(?:r|corr?)(?=[A-Z]))"  # and not the r of "reading"
# The ways to head a column with a pair. Those without an r must be borne out by a triangle.
_MARKED_PAIRS = [
    rf"{_R}({_CODE}) ?[-_.,] ?({_CODE})\)?",
    rf"(?:{_R}|r)({_LETTER})({_LETTER})\)?",
    rf"{_R}(\d)(\d)",
    rf"({_CODE})[-_.]({_CODE})[ _.](?i:r|corr?)",
]
_BARE_PAIRS = [
    r"(\w[\w ]*?) ?(?:[-–/&×]|~~| with | x ) ?(\w[\w ]*)",
    rf"({_CODE})[_.]({_CODE})",
    r"R?([A-Z]\d?)([A-Z]\d?)",
]
_METRIC = re.compile(r"(es|effect|effectsize)?(metric|type|measure|statistic|index)")
_NOT_R = r"(?i)(cohen'?s |hedges'? |fisher'?s? |log ?)?(d|g|z|or|odds ratio)|smd|zcor|beta|β|b|t|f"
_PER_FINDING = ("x1", "x2", "r", "reliability1", "reliability2")
_ANY = {"x1": "A", "x2": "B", "r": "C"}
_PAIR_ADVICE = (
    f" If every row is about the same two variables, name them with {option('pair', ('A', 'B'))}. "
    f"If the rows are variables, each correlated with one other, name that: {option('pair', 'A')}."
)


@dataclass(frozen=True)
class Header:
    """A header's row, or -1 if there is none, and what each column holds.

    A row under it is a finding with both names ("pairs"), with one ("against") or with none
    ("relation"); or a study with a column for each pair ("wide").
    """

    row: int
    roles: Mapping[str, int]
    kind: Literal["pairs", "against", "relation", "wide"] = "pairs"
    pairs: Mapping[int, tuple[str, str]] = field(default_factory=dict)
    text_columns: tuple[int, ...] = ()  # those that have no role


def heading_key(cell: str) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell[:100]).casefold())


def find_header(log: Log, needs_r: bool = True) -> Header | None:
    """The header, or None if the grid is not a list. One that lacks a column is an error."""
    top, given, partial = classify(log.grid.top), log.options.columns, None
    needed = {"x1", "x2", "r"} if needs_r else {"x1", "x2"}
    for row in np.flatnonzero(top.word[:HEADER_ROWS].any(axis=1)).tolist():
        headings, below = top.text[row], top[row + 1 : row + 1 + HEADER_ROWS]
        roles = _roles(headings, log)
        if roles is None or (top.value[row] > np.floor(top.value[row])).any():
            continue
        size = np.abs(below.value)
        worded = below.word.sum(axis=0) * 2 > below.filled.sum(axis=0)
        fractions = ((size > 0) & (size < 1)).sum(axis=0) * 3 > below.filled.sum(axis=0)
        like_r = ((size > 0) & (size < 1)).any(axis=0) & ~worded
        if any(fractions[roles[role]] for role in roles.keys() & {"x1", "x2"}):
            continue  # a square table whose variables are called x1, x2, ...
        free = [c for c in np.flatnonzero(worded).tolist() if c not in roles.values()]
        if "r" in roles and not roles.keys() & {"x1", "x2"} and not log.options.pair:
            roles |= _evident_names(headings, below, free) if not worded[roles["r"]] else {}
        header = Header(row, roles, text_columns=tuple(c for c in free if c not in roles.values()))
        named = [roles[role] for role in roles.keys() & {"x1", "x2"}]
        if roles.keys() >= needed and (worded[named].any() or not log.options.raw):
            return _completed(header, top, log)
        # A square table has its headings again in its rows.
        repeated = np.isin(headings, below.text[below.word])
        blank = ~worded & ~(size > 0).any(axis=0)  # a pair that only later studies report
        pairs = _pair_columns(headings, (like_r | blank) & ~repeated) if needs_r else {}
        if like_r[list(pairs)].any() and "r" not in given and roles.get("r") in (None, *pairs):
            roles = {x: c for x, c in roles.items() if x in given or x not in _PER_FINDING}
            return _completed(replace(header, roles=roles, kind="wide", pairs=pairs), top, log)
        if needs_r and "r" in roles and like_r[roles["r"]] and not repeated[roles["r"]]:
            if log.options.pair and (top.statistic[row] == "r").sum() < 3:
                return _completed(_with_pair(header, headings, log), top, log)
            if roles.keys() & {"study", "paper"} or ("n" in roles and not like_r[roles["n"]]):
                partial = partial or (row, roles)
        at_top = not top.filled[:row, 1:].any()
        if len(roles.keys() & needed) == len(needed) - 1 and at_top and worded[named].any():
            partial = row, roles
    if partial and not log.options.raw and "mean" not in top.statistic[partial[0]]:
        raise log.error(_lacking(top.text[partial[0]], needed - partial[1].keys()), partial[0])
    return None if given or log.grid.kind == "Table" or not needs_r else _headless(top, log)


def _roles(headings: np.ndarray, log: Log) -> dict[str, int] | None:
    """Each role's column, or None if a heading that the user gave is absent."""
    free: dict[str, int] = {}
    for column, heading in enumerate(headings):
        key = heading_key(heading)
        if key not in free or heading == key:  # "r" itself, rather than "R" or "|r|"
            free[key] = column
    for column, heading in enumerate(headings):
        free.setdefault(heading_key(log.grid.labels.get(heading, "")), column)
    roles = {}
    for role, heading in log.options.columns.items():
        if heading_key(str(heading)) not in free:
            return None
        roles[role] = free.pop(heading_key(str(heading)))
        if heading in headings:  # "r" and "R" may both be there
            roles[role] = list(headings).index(heading)
    pair = max(_PAIRS, key=lambda keys: sum(key in free for key in keys))
    # In pandas's corrwith, the column of r is named after the one variable.
    known = _ROLES | {"r": " ".join([_ROLES["r"], *map(heading_key, log.options.pair or [])])}
    for role, keys in [("x1", pair[0]), ("x2", pair[1]), *known.items()]:
        key = next((x for x in keys.split() if x in free and free[x] not in roles.values()), "")
        if key and role not in roles:
            roles[role] = free.pop(key)
    return roles


def _evident_names(headings: np.ndarray, below: Cells, free: list[int]) -> dict[str, int]:
    """Two columns of words are names if they have no headings, or pair three names every way."""
    if len(free) != 2 or (headings != "").sum() < 2:
        return {}
    pairs = below.text[below.word[:, free].all(axis=1)][:, free]
    evident = not headings[free].any() or _has_triangle(pairs)
    return {"x1": free[0], "x2": free[1]} if evident else {}


def _has_triangle(pairs: Iterable[Iterable[str]]) -> bool:
    edges = {*map(frozenset, islice(pairs, 500))}
    return any(a ^ b in edges for a in edges for b in edges if len(a) == len(b) == 2)


def _pair_columns(headings: np.ndarray, like_r: np.ndarray) -> dict[int, tuple[str, str]]:
    """The largest set of columns that are headed in one way, such as rXM, rMY and rXY."""
    best: dict[int, tuple[str, str]] = {}
    for pattern in [*_MARKED_PAIRS, *_BARE_PAIRS]:
        found = {c: re.fullmatch(pattern, headings[c][:200]) for c in np.flatnonzero(like_r)}
        pairs = {int(c): (x[1], x[2]) for c, x in found.items() if x and x[1] != x[2]}
        pairs = {c: pair for c, pair in pairs.items() if not any(map(_is_statistic, pair))}
        uses = Counter(code for pair in pairs.values() for code in pair)
        marked = pattern in _MARKED_PAIRS
        # A pair must share a variable with another pair; without an r, both its variables.
        shared = any if marked else all
        pairs = {c: pair for c, pair in pairs.items() if shared(uses[x] > 1 for x in pair)}
        if len(pairs) > len(best) and (marked or _has_triangle(pairs.values())):
            best = pairs
    return best


def _is_statistic(code: str) -> bool:
    """Whether part of a heading makes it something other than a pair, as in "X_alpha"."""
    derived = re.fullmatch("(?i)corrected|adj(usted)?|var|obs|raw", code) or code in ("r", "p", "v")
    return bool(derived or (code[1:] and code != "SE" and statistic(code)))


def _with_pair(header: Header, headings: np.ndarray, log: Log) -> Header:
    """The header of a sheet that leaves one or both of the names to the user."""
    log.used.add("pair")
    roles = {x: c for x, c in header.roles.items() if x not in ("x1", "x2", "variable")}
    if len(log.options.pair or ()) == 2:
        return replace(header, roles=roles, kind="relation")
    named = [header.roles[x] for x in ("x1", "x2", "variable") if x in header.roles]
    free = header.text_columns
    others = named or [c for c in free if heading_key(headings[c]) in _STEMS] or free
    if len(others) != 1:
        raise log.error(
            "with one name given, one column must hold the other names. Say which with "
            f"{option('columns', {'x2': 'HEADING'})}, or give both names.",
            header.row,
        )
    return replace(header, roles=roles | {"x2": others[0]}, kind="against")


def _completed(header: Header, top: Cells, log: Log) -> Header:
    """Check a header, and add the roles that the cells under it must show."""
    headings, roles, below = top.text[header.row], dict(header.roles), top[header.row + 1 :]
    for heading in filter(None, headings[[roles[x] for x in roles.keys() & {"x1", "x2", "r"}]]):
        if list(headings).count(heading) > 1:
            raise log.error(f"two columns are called {heading}. Rename one.", header.row)
    log.used.add("columns")
    keys = [heading_key(heading) for heading in headings]
    for column, key in enumerate(keys):
        cells = below.text[below.filled[:, column], column]
        if key == "source" and {*cells} & {"reported", "pooled", "predicted", "repaired"}:
            roles = {x: c for x, c in roles.items() if c != column} | {"source": column}
        known = [bool(re.fullmatch(_NOT_R, cell)) for cell in cells if not is_gap(cell)]
        if _METRIC.fullmatch(key) and ("r" in cells or (key != "type" and known and all(known))):
            roles["metric"] = column
        # An id that does not just count the rows is the paper's, unless another column says so.
        alone = "paper" not in roles and not {*keys} & {*_STUDY.split()}
        groups = "study" in roles or len({*cells}) < len(cells)
        if key == "id" and alone and groups and (np.diff(below.value[:, column]) != 1).any():
            roles["paper"] = column
    if header.kind == "wide" and "name" in keys and not roles.keys() & {"study", "paper"}:
        roles["study"] = keys.index("name")
    return replace(header, roles=roles)


def _headless(top: Cells, log: Log) -> Header | None:
    """Name, name, r and perhaps n, with no header at all."""
    stacked = list(top.text[0]) == ["", "", "0"]  # as pandas saves corr().stack()
    rows = top[top.filled.any(axis=1)][int(stacked) : HEADER_ROWS]
    width = rows.text.shape[1]
    if width not in (3, 4) or not len(rows) or not rows.word[:, :2].all():
        return None
    if not abs(rows.value[0, 2]) <= 1 or not (rows.value[:, 3:] >= 2).all():
        return None
    roles = dict(zip(["x1", "x2", "r", "n"], range(width), strict=False))
    log.note(f"Read a list with no header as {', '.join(roles)}.")
    return Header(0 if stacked else -1, roles)


def _lacking(headings: np.ndarray, roles: set[str]) -> str:
    """What to tell the user of a header that lacks some roles."""
    text = (
        f"there is no column {' or '.join(sorted(roles))} among: "
        f"{listing(filter(None, headings), limit=20)}. If it has another heading, give that with "
        f"{option('columns', dict.fromkeys(sorted(roles), 'HEADING'))}."
    )
    return text + _PAIR_ADVICE * (roles != {"r"})


def no_table(cause: str, log: Log) -> CorrlibError:
    """The error for a grid in which nothing was recognised. It shows headings, and never data."""
    top = classify(log.grid.top[:HEADER_ROWS])
    row = top[int(np.argmax(top.filled.sum(axis=1) > 1))]
    keys = {heading_key(cell): cell for cell in top.text[top.word]}
    for heading in log.options.columns.values():
        if heading_key(str(heading)) not in keys:
            near = get_close_matches(str(heading), row.text[row.word], 1, 0)
            return NoTable(
                f"{log.grid.where}: no column is headed {heading!r}. "
                + (f"The nearest heading is {near[0]!r}." if near else "Add a header.")
            )
    if not top.numeric.any():
        text = "it holds no correlations, nor any other number."
    elif log.options.pair and not row.numeric.any():
        text = _lacking(row.text, {"r"})
    elif (np.abs(top.value[:, row.statistic == "r"]) < 1).sum() > 1 and not row.numeric.any():
        text = _lacking(row.text, {"x1", "x2"})
    else:
        start = "" if row.numeric.any() else f"It starts: {', '.join(row.text[:12]):.120}. "
        text = (
            "found neither columns x1, x2 and r nor a square table whose rows and columns name the "
            f"same variables. {cause}{start}"
            f"If each row is a person, use {option('raw', True)}. If each is a finding, name the "
            f"columns with {option('columns', _ANY)}. If the cells are the correlations of some "
            f"variables with others, use {option('rectangle', True)}."
        )
    return NoTable(str(log.error(text)))


def rows_under(header: Header, log: Log) -> pd.DataFrame:
    """The codes of the cells under a header, without blank rows or repeated headers.

    The index is the row's number. The columns are the roles, the places of a wide sheet's pairs,
    `lone`, for a row that has only one cell, and `rest`, which differs if the other text does.
    """
    grid, row = log.grid, header.row
    roles: dict = {**header.roles, **{column: column for column in header.pairs}}
    body, columns = grid.codes[row + 1 :], np.array(list(roles.values()))
    filled = (body > 0).sum(axis=1)
    keep = filled > 0
    if row >= 0:
        own = grid.codes[row, columns]
        again = keep & (body[:, columns[:2]] == own[:2]).all(axis=1) & own[:2].any()
        for moved in np.flatnonzero(again)[((body[again][:, columns] != own) & (own > 0)).any(1)]:
            text = "this header differs from the first. Give all rows the same columns."
            raise log.error(text, row + 1 + moved)
        keep &= ~again
        columns += _has_row_numbers(header, log)
    codes = {role: body[:, c] for role, c in zip(roles, columns, strict=True)}
    rest = body[:, list(header.text_columns)].sum(axis=1)
    index = pd.RangeIndex(row + 2, len(grid.codes) + 1)
    return pd.DataFrame(codes | {"lone": filled == 1, "rest": rest}, index)[keep]


def _has_row_numbers(header: Header, log: Log) -> bool:
    """Whether R's write.table has numbered the rows. Else a cell past the header may be a fault."""
    grid, row = log.grid, header.row
    end = np.flatnonzero(grid.codes[row])[-1] + 1
    if not grid.separator or end == grid.codes.shape[1]:
        return False
    beyond = np.isfinite(grid.each(number, grid.codes[row + 1 :, end]))
    below = grid.top[row + 1 :][grid.codes[row + 1 : len(grid.top)].any(axis=1)]
    if not beyond.any() or list(below[:, 0]) == [str(x + 1) for x in range(len(below))]:
        return bool(beyond.any())
    whole = all(below[:, end] != "") and any("." in x for x in below[:, header.roles.get("r", 0)])
    if not whole:  # a column that fills every row and moves no r merely lacks its heading
        raise log.error(
            "this row has more cells than the header. Put quotation marks around names and "
            "numbers that contain a comma, or give the last column a heading.",
            row + 1 + beyond.argmax(),
        )
    return False
