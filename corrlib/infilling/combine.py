"""Several studies' findings as one set of variables and pairs, with the user's merges applied."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, listed
from corrlib.findings.export import write_csv
from corrlib.findings.fisher import TYPICAL_N
from corrlib.findings.frame import as_names, name_key, spellings
from corrlib.findings.pooling import Noted, by_study, gather, pool_studies
from corrlib.storage import atomic_path
from corrlib.text.atlas import Atlas
from corrlib.text.matching import look_alikes, match

MAX_VARIABLES = 1000
MOST_HINTS = 200
CLEAR_SIGN = 0.25  # the size of r from which opposite signs are unlikely to be chance
MERGE_COLUMNS = ["name", "becomes", "action", "suggested"]
_SIGNS = {"merge": 1, "reverse": -1}


class Move(NamedTuple):
    """A name that is to become another, with its signs flipped if the action is "reverse"."""

    old: str
    new: str
    action: str
    row: str = ""  # where a file asked for it


@dataclass(frozen=True)
class Combined:
    """The variables, and their findings by study and pooled, with positions i < j in `names`.

    `names` is sorted, so that no result depends on the order of the findings. `shown` has them in
    order of appearance.
    """

    names: list[str]
    shown: list[str]
    studies: pd.DataFrame
    pooled: pd.DataFrame
    notes: list[str]

    @property
    def mixed(self) -> bool:
        """Whether the cells come from more than one sample."""
        return self.studies["study"].nunique() > 1

    @property
    def measured(self) -> np.ndarray:
        """Whether each study has each variable, shape (variables, studies)."""
        study, labels = self.studies["study"].factorize()
        measured = np.zeros((len(self.names), len(labels)), bool)
        measured[self.studies["i"], study] = measured[self.studies["j"], study] = True
        return measured

    @cached_property
    def squared_taus(self) -> np.ndarray:
        """Each pooled pair's squared tau before it is cut off at 0, which would bias their mean."""
        weight = 1 / self.studies["variance"].to_numpy()
        pair = np.repeat(np.arange(len(self.pooled)), self.pooled["k"])
        total, squares = np.bincount(pair, weight), np.bincount(pair, weight**2)
        excess = self.pooled["q"] - (self.pooled["k"] - 1)
        return (excess / (total - squares / total)).fillna(0).to_numpy()

    @property
    def tau(self) -> float:
        """The typical tau of the pairs that several studies report, and 0 if there are none."""
        freedom = self.pooled["k"].to_numpy() - 1
        return float(max(self.squared_taus @ freedom / max(freedom.sum(), 1), 0)) ** 0.5

    def square(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """One value for each pooled pair, as a symmetric array in which all else is missing."""
        array = np.full((len(self.names),) * 2, np.nan)
        i, j = self.pooled["i"], self.pooled["j"]
        array[i, j] = array[j, i] = values
        return array

    def sample_sizes(self) -> np.ndarray:
        """For each cell, the size of a typical study of its two variables."""
        n = self.studies["n"].to_numpy()
        typical = pd.Series(np.tile(n, 2)).groupby(np.r_[self.studies["i"], self.studies["j"]])
        sizes = typical.median().reindex(range(len(self.names)))
        sizes = sizes.fillna(sizes.median() if sizes.notna().any() else TYPICAL_N).clip(lower=5)
        return np.sqrt(np.outer(sizes, sizes))


def combine(
    findings: pd.DataFrame | Sequence[pd.DataFrame],
    add: Iterable[str],
    moves: list[Move],
    same_sample: Mapping[str, str] | None,
    level: float,
) -> Combined:
    """Check, rename and pool findings. The arguments are `infill`'s."""
    written, notes = gather(findings)
    frame, unused = _rename(written, moves)
    shown = list(dict.fromkeys(spellings(frame).values()))
    keys = set(map(name_key, shown))
    for name in as_names(add, "add"):
        shown += [name] * (name_key(name) not in keys)
        keys.add(name_key(name))
    if not 2 <= len(shown) <= MAX_VARIABLES:
        raise CorrlibError(
            f"The table has {len(shown):,} variable{'s' * (len(shown) != 1)}. Infilling takes 2 "
            f"to {MAX_VARIABLES:,}: give the findings on the variables that your analysis needs, "
            "or add their names."
        )
    names = sorted(shown, key=lambda name: (name_key(name), name))

    def placed(rows: pd.DataFrame) -> pd.DataFrame:
        i, j = (pd.Index(names).get_indexer(pd.Index(rows[x])) for x in ("x1", "x2"))
        return rows.assign(i=np.minimum(i, j), j=np.maximum(i, j))

    studies, assumed = by_study(frame, same_sample, written)
    studies, pooled = placed(studies), placed(pool_studies(studies, level))
    return Combined(names, shown, studies, pooled, notes + unused + assumed + _concerns(studies))


def as_moves(mapping: Mapping[str, str] | None, action: str) -> list[Move]:
    """The moves that `infill`'s argument `merge` or `reverse` asks for."""
    if not isinstance(mapping := mapping or {}, Mapping):
        raise CorrlibError("merge and reverse map old names to new: {'Stay': 'Intent to stay'}.")
    pairs = zip(as_names(mapping, action), as_names(mapping.values(), action), strict=True)
    return [Move(old, new, action) for old, new in pairs]


def read_merge_file(path: Path) -> list[Move]:
    """The moves that a merge file asks for. It need not exist yet."""
    moves = []
    for number, (old, new, action, *_) in enumerate(_merge_rows(path), 2):
        where, action = f"{path}, row {number}", action.lower()
        if action not in ("", "keep", *_SIGNS):
            raise CorrlibError(f'{where}: action is "{action}". Write merge, reverse or keep.')
        if action in _SIGNS and not (old and new):
            raise CorrlibError(f"{where}: to {action}, fill in both name and becomes.")
        moves += [Move(old, new, action, where)] * (action in _SIGNS)
    return moves


def extend_merge_file(path: Path, hints: pd.DataFrame) -> pd.DataFrame:
    """Add new hints to a merge file, and return those on which the user has yet to decide."""
    rows = _merge_rows(path)
    actions = {frozenset(map(name_key, row[:2])): row[2] for row in rows}
    pairs = [frozenset(map(name_key, pair)) for pair in hints[["x1", "x2"]].to_numpy()]
    new = [
        [old, kept, "", "merge" if kind == "synonym" else "reverse"]
        for pair, (kept, old, kind, _) in zip(pairs, hints.to_numpy(), strict=True)
        if pair not in actions
    ]
    if new or not path.exists():
        header = _read_rows(path)[0] if path.exists() else MERGE_COLUMNS
        rows += [row + [""] * (len(header) - len(row)) for row in new]
        with atomic_path(path) as staged:
            write_csv(pd.DataFrame(rows, columns=header), staged)
    return hints.loc[[not actions.get(pair) for pair in pairs]].reset_index(drop=True)


def hints(combined: Combined, atlas: Atlas) -> pd.DataFrame:
    """Names (x2) that may be another variable (x1) or its reverse. All can be merged together."""
    found = []
    names, present = combined.names, combined.measured
    if not present.all(axis=0).any():  # a study that has every variable keeps them all apart
        found = _propose_merges(names, present, atlas)
    found.sort(key=lambda hint: -hint[3])
    return pd.DataFrame(found[:MOST_HINTS], columns=["x1", "x2", "kind", "closeness"])


def _propose_merges(
    names: list[str], present: np.ndarray, atlas: Atlas
) -> list[tuple[str, str, str, float]]:
    closeness = look_alikes(names, names, atlas)
    same = match(names, names, atlas).query("kind == 'same'")
    closeness[same["query"], same["name"]] = closeness[same["name"], same["query"]] = same["sign"]
    # The name to keep is one without a mark of reversal, then the commonest, then the shortest.
    marked = [atlas.read(name).sign < 0 for name in names]
    order = np.lexsort(([len(name) for name in names], -present.sum(axis=1), marked))
    found, free = [], np.ones(len(names), bool)
    for kept in order:
        if not free[kept]:
            continue
        free[kept], holders = False, present[kept].copy()
        near = np.flatnonzero(free & (closeness[kept] != 0))
        for other in near[np.argsort(-abs(closeness[kept, near]), kind="stable")]:
            if not (holders & present[other]).any():  # a study that has both keeps them apart
                free[other], holders = False, holders | present[other]
                kind = "synonym" if closeness[kept, other] > 0 else "reversed"
                found.append((names[kept], names[other], kind, abs(closeness[kept, other])))
    return found


def _read_rows(path: Path) -> list[list[str]]:
    from corrlib.reading import read_rows

    rows = read_rows(path)
    if [heading.lower() for heading in rows[0][:3]] != MERGE_COLUMNS[:3]:
        raise CorrlibError(
            f"{path} is not a merge file: its first columns must be name, becomes and action. "
            "Name a file that does not exist yet, and it is written for you."
        )
    width = max(len(MERGE_COLUMNS), *map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def _merge_rows(path: Path) -> list[list[str]]:
    if path.suffix.lower() != ".csv":
        raise CorrlibError(f"The merge file is {path}. Give a name that ends in .csv.")
    return _read_rows(path)[1:] if path.exists() else []


def _rename(frame: pd.DataFrame, moves: list[Move]) -> Noted:
    if not moves:
        return Noted(frame, [])
    spelled = spellings(frame)
    first = {
        name_key(name): name for name in reversed([*spelled.values(), *(m.new for m in moves)])
    }

    def variable(name: str) -> str:
        return spelled.get(name) or first.get(name_key(name), name)

    steps: dict[str, tuple[str, int]] = {}
    unused = []
    for old, new, action, row in moves:
        step = variable(new), _SIGNS[action]
        if name_key(old) not in first and not row:
            raise CorrlibError(f'{action}: no table has "{old}". They have {listed(spelled)}.')
        if name_key(old) not in first:  # a file may serve several sets of studies
            unused.append(f'{row}: no table has "{old}".')
        if steps.setdefault(variable(old), step) != step:
            raise CorrlibError(
                f'{row or action}: "{old}" is merged or reversed twice. Name it once.'
            )
    final = {name: _follow(variable(name), steps) for name in spelled}
    before = frame[["x1", "x2"]].map(variable)
    after = before.map(lambda name: final[name][0])
    signs = before.map(lambda name: final[name][1]).prod(axis=1)
    if (clash := after["x1"].eq(after["x2"]) & before["x1"].ne(before["x2"])).any():
        raise CorrlibError(
            f"A study reports a correlation between {listed(before[clash].iloc[0])}, so they are "
            "two variables. Do not merge them, or remove that finding."
        )
    return Noted(frame.assign(x1=after["x1"], x2=after["x2"], r=frame["r"] * signs), unused)


def _follow(name: str, steps: dict[str, tuple[str, int]]) -> tuple[str, int]:
    """The name and sign that a name ends with, if its new name is merged in turn."""
    passed, sign = [], 1
    while name in steps and name not in passed:
        passed.append(name)
        name, sign = steps[name][0], sign * steps[name][1]
    if name in passed[:-1]:
        raise CorrlibError(f"{listed(passed)} are merged in a circle. Choose one final name.")
    return name, sign


def _concerns(studies: pd.DataFrame) -> list[str]:
    """What to tell the user about studies that agree or disagree more than they should."""
    pairs = studies["x1"] + " with " + studies["x2"]
    r, notes = studies["r"].groupby(pairs), []
    if (varying := studies["range"] > 0).any():
        notes.append(
            "One study gives different values, which were averaged, for "
            f"{listed((pairs + ' in ' + studies['study'])[varying], 3)}. If they come from "
            "different samples, label each row's study."
        )
    if pairs.is_unique:
        return notes
    if (r.nunique() == 1).all():
        notes.append(
            f"{listed(studies['study'][r.transform('size') > 1])} agree exactly wherever they "
            "overlap. If they are one sample, k and n count it twice: say so with same_sample."
        )
    clashing = (r.transform("max") >= CLEAR_SIGN) & (r.transform("min") <= -CLEAR_SIGN)
    for pair, rows in list(studies[clashing].groupby(pairs[clashing]))[:5]:
        up, down = (listed(rows["study"][side * rows["r"] >= CLEAR_SIGN], 4) for side in (1, -1))
        notes.append(
            f'Studies clearly disagree on the sign of "{pair}": it is positive in {up} and '
            f"negative in {down}. One may score a variable in reverse."
        )
    if (more := pairs[clashing].nunique() - 5) > 0:
        notes.append(f"Studies clearly disagree on the sign of {more:,} more pairs.")
    return notes
