"""What each column holds, in a list, a coding sheet or raw data: a table with a record a row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import islice
from typing import Literal

import numpy as np

from corrlib.reading.cells import Cells, amount, classify, each, is_gap, says, statistic
from corrlib.reading.records import Log, NoTable, first_few, option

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
_PER_FINDING = {"x1", "x2", "r", "reliability1", "reliability2"}
_ID = r"^((participant|subject|respondent|person|case)[ _.]?(id|no|nr)?|(\w+[ _.])?id|pid|\.+1)$"
_LONGEST_NAME = 5  # words. A longer label is the wording of an item, which its code tells apart.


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
    text_columns: Sequence[int] = ()  # those that have no role


@dataclass(frozen=True)
class People:
    """Where raw data would stand in a grid."""

    header: int
    start: int  # the first person's row
    columns: Mapping[int, str]  # the numeric ones, with their variables' names
    evident: bool  # no table of correlations has this shape


def heading_key(cell: str) -> str:
    """A heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", cell[:100]).casefold())


def find_header(log: Log, needs_r: bool = True) -> Header | None:
    """The header, or None if the grid is not a list. One that lacks a column is an error."""
    top, options = classify(log.grid.top), log.options
    needed = {"x1", "x2", "r"} if needs_r else {"x1", "x2"}
    incomplete = None  # the likeliest header that lacks a column
    for row in np.flatnonzero(top.word[:HEADER_ROWS].any(axis=1)).tolist():
        headings, below = top.text[row], top[row + 1 : row + 1 + HEADER_ROWS]
        roles = _roles(headings, log)
        has_decimals = (top.value[row] > np.floor(top.value[row])).any()
        if roles is None or has_decimals:
            continue
        fractions, filled = below.small & (below.value != 0), below.filled.sum(axis=0)
        if (fractions.sum(axis=0) * 3 > filled)[_name_columns(roles)].any():
            continue  # a square table whose variables are called x1, x2, ...
        worded = below.word.sum(axis=0) * 2 > filled
        if "r" in roles and not (worded[roles["r"]] or _name_columns(roles) or options.pair):
            roles |= _evident_names(headings, below, _free_columns(worded, roles))
        header = Header(row, roles, text_columns=_free_columns(worded, roles))
        has_names = worded[_name_columns(roles)].any()
        if roles.keys() >= needed and (has_names or not options.raw):
            return _completed(header, top, log)
        if needs_r:
            like_r = fractions.any(axis=0) & ~worded
            blank = ~worded & ~(np.abs(below.value) > 0).any(axis=0)  # only later rows may fill it
            in_square = np.isin(headings, below.text[below.word])  # the heading labels a row too
            pairs = _pair_columns(headings, (like_r | blank) & ~in_square)
            own_r = "r" in options.columns or ("r" in roles and roles["r"] not in pairs)
            if like_r[list(pairs)].any() and not own_r:
                return _completed(_as_wide(header, pairs, log), top, log)
            if "r" in roles and (like_r & ~in_square)[roles["r"]]:
                if options.pair and (top.statistic[row] == "r").sum() < 3:
                    return _completed(_with_pair(header, headings, log), top, log)
                if roles.keys() & {"study", "paper"} or ("n" in roles and not like_r[roles["n"]]):
                    incomplete = incomplete or header
        if len(needed - roles.keys()) == 1 and has_names and not top.filled[:row, 1:].any():
            incomplete = header
    if incomplete and not options.raw and "mean" not in top.statistic[incomplete.row]:
        lacking = needed - incomplete.roles.keys()
        raise log.error(_lacking(top.text[incomplete.row], lacking), incomplete.row)
    if options.columns or log.grid.kind == "Table" or not needs_r:
        return None
    return _headless(top, log)


def _name_columns(roles: Mapping[str, int]) -> list[int]:
    return [roles[role] for role in ("x1", "x2") if role in roles]


def _free_columns(chosen: np.ndarray, roles: Mapping[str, int]) -> list[int]:
    return [column for column in np.flatnonzero(chosen).tolist() if column not in roles.values()]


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
    x1, x2 = max(_PAIRS, key=lambda keys: sum(key in free for key in keys))
    known = {"x1": x1, "x2": x2, **_ROLES}
    for name in log.options.pair or []:  # pandas's corrwith heads its r with the one variable
        known["r"] += " " + heading_key(name)
    for role, keys in known.items():
        found = [key for key in keys.split() if key in free and free[key] not in roles.values()]
        if found and role not in roles:
            roles[role] = free.pop(found[0])
    return roles


def _evident_names(headings: np.ndarray, below: Cells, free: list[int]) -> dict[str, int]:
    """Two columns of words are names if they have no headings, or pair three names every way."""
    if len(free) != 2 or (headings != "").sum() < 2:
        return {}
    pairs = below.text[below.word[:, free].all(axis=1)][:, free]
    evident = not headings[free].any() or _has_triangle(pairs)
    return {"x1": free[0], "x2": free[1]} if evident else {}


def _has_triangle(pairs: Iterable[Iterable[str]]) -> bool:
    """Whether some three names have all their pairs: A with B, B with C, and A with C."""
    edges = {frozenset(pair) for pair in islice(pairs, 500)}
    return any(a ^ b in edges for a in edges for b in edges if len(a) == len(b) == 2)


def _pair_columns(headings: np.ndarray, possible: np.ndarray) -> dict[int, tuple[str, str]]:
    """The largest set of columns that are headed in one way, such as rXM, rMY and rXY."""
    best: dict[int, tuple[str, str]] = {}
    for pattern in [*_MARKED_PAIRS, *_BARE_PAIRS]:
        pairs = {}
        for column in np.flatnonzero(possible).tolist():
            match = re.fullmatch(pattern, headings[column][:200])
            if match and match[1] != match[2] and not any(map(_is_statistic, match.groups())):
                pairs[column] = match[1], match[2]
        uses = Counter(code for pair in pairs.values() for code in pair)
        marked = pattern in _MARKED_PAIRS
        # A pair must share a variable with another pair; without an r, both its variables.
        shared = any if marked else all
        pairs = {c: pair for c, pair in pairs.items() if shared(uses[code] > 1 for code in pair)}
        if len(pairs) > len(best) and (marked or _has_triangle(pairs.values())):
            best = pairs
    return best


def _is_statistic(code: str) -> bool:
    """Whether part of a heading makes it something other than a pair, as in "X_alpha"."""
    derived = re.fullmatch("(?i)corrected|adj(usted)?|var|obs|raw", code) or code in ("r", "p", "v")
    return bool(derived or (len(code) > 1 and code != "SE" and statistic(code)))


def _as_wide(header: Header, pairs: dict[int, tuple[str, str]], log: Log) -> Header:
    """The header of a sheet whose rows are studies, so that no column is about one finding."""
    dropped = _PER_FINDING - log.options.columns.keys()
    roles = {role: column for role, column in header.roles.items() if role not in dropped}
    return replace(header, roles=roles, kind="wide", pairs=pairs)


def _with_pair(header: Header, headings: np.ndarray, log: Log) -> Header:
    """The header of a sheet that leaves one or both of the names to the user."""
    log.used.add("pair")
    roles = dict(header.roles)
    named = [roles.pop(role) for role in ("x1", "x2", "variable") if role in roles]
    if len(log.options.pair or ()) == 2:
        return replace(header, roles=roles, kind="relation")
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
    headings, below = top.text[header.row].tolist(), top[header.row + 1 :]
    roles = dict(header.roles)
    for heading in (headings[roles[role]] for role in ("x1", "x2", "r") if role in roles):
        if heading and headings.count(heading) > 1:
            raise log.error(f"two columns are called {heading}. Rename one.", header.row)
    log.used.add("columns")
    keys = [heading_key(heading) for heading in headings]
    for column, key in enumerate(keys):
        cells = below.text[below.filled[:, column], column]
        if key == "source" and set(cells) & {"reported", "pooled", "predicted", "repaired"}:
            roles = {role: c for role, c in roles.items() if c != column} | {"source": column}
        elif _METRIC.fullmatch(key):
            not_r = [re.fullmatch(_NOT_R, cell) for cell in cells if not is_gap(cell)]
            if "r" in cells or (key != "type" and not_r and all(not_r)):
                roles["metric"] = column
        elif key == "id" and "paper" not in roles and set(keys).isdisjoint(_STUDY.split()):
            # An id that does more than count the rows is the paper's.
            groups_rows = "study" in roles or len(set(cells)) < len(cells)
            if groups_rows and (np.diff(below.value[:, column]) != 1).any():
                roles["paper"] = column
    if header.kind == "wide" and "name" in keys and not roles.keys() & {"study", "paper"}:
        roles["study"] = keys.index("name")
    return replace(header, roles=roles)


def _headless(top: Cells, log: Log) -> Header | None:
    """Name, name, r and perhaps n, with no header at all."""
    header = 0 if list(top.text[0]) == ["", "", "0"] else -1  # as pandas saves corr().stack()
    rows = top[top.filled.any(axis=1)][header + 1 : HEADER_ROWS]
    width = rows.text.shape[1]
    if width not in (3, 4) or not len(rows) or not rows.word[:, :2].all():
        return None
    if not abs(rows.value[0, 2]) <= 1 or not (rows.value[:, 3:] >= 2).all():
        return None
    roles = dict(zip(["x1", "x2", "r", "n"], range(width), strict=False))
    log.note(f"Read a list with no header as {', '.join(roles)}.")
    return Header(header, roles)


def _lacking(headings: np.ndarray, roles: set[str]) -> str:
    """What to tell the user of a header that lacks some roles."""
    text = (
        f"there is no column {' or '.join(sorted(roles))} among: "
        f"{first_few(headings[headings != ''], 20)}. If it has another heading, give that with "
        f"{option('columns', dict.fromkeys(sorted(roles), 'HEADING'))}."
    )
    if roles == {"r"}:
        return text
    return (
        f"{text} If every row is about the same two variables, name them with "
        f"{option('pair', ('A', 'B'))}. If the rows are variables, each correlated with one other, "
        f"name that: {option('pair', 'A')}."
    )


def no_table(cause: str, log: Log) -> NoTable:
    """The error for a grid in which nothing was recognised. It shows headings, and never data."""
    top = classify(log.grid.top[:HEADER_ROWS])
    row = top[int(np.argmax(top.filled.sum(axis=1) > 1))]
    keys = {heading_key(cell) for cell in top.text[top.word]}
    for heading in log.options.columns.values():
        if heading_key(str(heading)) not in keys:
            near = get_close_matches(str(heading), row.text[row.word], n=1, cutoff=0)
            advice = f"The nearest heading is {near[0]!r}." if near else "Add a header."
            return NoTable(f"{log.grid.where}: no column is headed {heading!r}. {advice}")
    is_header = not row.numeric.any()
    if not top.numeric.any():
        text = "it holds no correlations, nor any other number."
    elif is_header and log.options.pair:
        text = _lacking(row.text, {"r"})
    elif is_header and top.small[:, row.statistic == "r"].sum() > 1:
        text = _lacking(row.text, {"x1", "x2"})
    else:
        start = f"It starts: {', '.join(row.text[:12]):.120}. " if is_header else ""
        text = (
            "found neither columns x1, x2 and r nor a square table whose rows and columns name the "
            f"same variables. {cause}{start}"
            f"If each row is a person, use {option('raw', True)}. If each is a finding, name the "
            f"columns with {option('columns', {'x1': 'A', 'x2': 'B', 'r': 'C'})}. If the cells are "
            f"the correlations of some variables with others, use {option('rectangle', True)}."
        )
    return NoTable(str(log.error(text)))


def find_people(log: Log) -> People | None:
    """A header of names over columns of numbers, unless the names come again, as in a square."""
    grid, top = log.grid, classify(log.grid.top)
    # Survey programs put the wording of each question in further rows under the header.
    header = int(np.argmax(top.word.sum(axis=1) * 2 > top.filled.sum(axis=1).max()))
    start = next((x for x in range(header + 1, len(top)) if top.numeric[x].any()), len(top))
    headings, below = top.text[header], top[start:]
    present = ~each(is_gap, below.text, bool)
    amounts = np.isfinite(each(lambda cell: amount(cell, "."), below.text))
    numeric = (amounts.sum(axis=0) >= 0.8 * present.sum(axis=0)) & top.filled[header]
    numeric &= present.any(axis=0) | (len(grid.codes) > len(top))  # later rows may fill it
    columns = [c for c in np.flatnonzero(numeric).tolist() if not says(_ID, headings[c])]
    if len(columns) < 2 or top.numeric[header].sum() * 2 > len(columns):
        return None
    if np.isin(headings[columns], below.text[below.word]).mean() >= 0.5:
        return None
    cells = below[:, columns]
    tall = len(grid.codes) - start > len(columns) + 1 and "mean" not in top.statistic[header]
    evident = tall and cells.numeric.mean() > 0.6 and cells.large.any()
    names = _labelled(list(headings[columns]), grid.labels)
    return People(header, start, dict(zip(columns, names, strict=True)), bool(evident))


def _labelled(headings: list[str], labels: Mapping[str, str]) -> list[str]:
    """A variable's label, where it has one. A long or shared label has the heading before it."""
    names = [" ".join(labels.get(heading, heading).split()) for heading in headings]
    count = Counter(names)
    return [
        f"{heading} {name}"
        if name != heading and (count[name] > 1 or len(name.split()) > _LONGEST_NAME)
        else name
        for heading, name in zip(headings, names, strict=True)
    ]
