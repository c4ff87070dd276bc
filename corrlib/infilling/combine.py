"""Several studies' findings as one set of variables and pairs, with the user's merges applied."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.errors import CorrlibError, listed
from corrlib.findings.fisher import TYPICAL_N
from corrlib.findings.frame import as_names, name_key, spellings
from corrlib.findings.pooling import Noted, by_study, gather, pool_studies
from corrlib.storage import atomic_path, write_csv
from corrlib.text.atlas import Atlas
from corrlib.text.matching import look_alikes, match

MOST_VARIABLES = 1000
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

    @property
    def gaps(self) -> np.ndarray:
        """Square, and True for the pairs that no study reports."""
        return np.isnan(self.square("r")) & ~np.eye(len(self.names), dtype=bool)

    @property
    def tau(self) -> float:
        """The typical tau of the pairs that several studies report, and 0 if there are none."""
        freedom = self.pooled["k"].to_numpy() - 1
        # Only the mean is cut off at 0. Cutting each pair's estimate would bias it.
        total = self.pooled["squared_tau"].fillna(0).to_numpy() @ freedom
        return float(max(total / max(freedom.sum(), 1), 0)) ** 0.5

    def places(self, names: list[str]) -> np.ndarray:
        """The positions of these variables."""
        return pd.Index(self.names).get_indexer(pd.Index(names))

    def labelled(self, square: np.ndarray) -> pd.DataFrame:
        """A square array as the user sees it: with its names, in order of appearance."""
        return pd.DataFrame(square, self.names, self.names).loc[self.shown, self.shown]

    def square(self, column: str) -> np.ndarray:
        """A column of `pooled`, as a symmetric array in which all else is missing."""
        array = np.full((len(self.names),) * 2, np.nan)
        i, j = self.pooled["i"], self.pooled["j"]
        array[i, j] = array[j, i] = self.pooled[column]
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
        if name_key(name) not in keys:
            shown.append(name)
            keys.add(name_key(name))
    if not 2 <= len(shown) <= MOST_VARIABLES:
        raise CorrlibError(
            f"Infilling takes 2 to {MOST_VARIABLES:,} variables, and the table has {len(shown):,}. "
            "Give the findings on the variables that your analysis needs, or add their names."
        )
    names = sorted(shown, key=lambda name: (name_key(name), name))

    def placed(rows: pd.DataFrame) -> pd.DataFrame:
        i, j = (pd.Index(names).get_indexer(pd.Index(rows[x])) for x in ("x1", "x2"))
        return rows.assign(i=np.minimum(i, j), j=np.maximum(i, j))

    studies, assumed = by_study(frame, same_sample, written)
    studies, pooled = placed(studies), placed(pool_studies(studies, level))
    return Combined(names, shown, studies, pooled, notes + unused + assumed + _concerns(studies))


def shrunk_tau(squared: ArrayLike, freedom: ArrayLike, usual: float, worth: float) -> np.ndarray:
    """Tau, from an estimate of its square and a prior worth `worth` degrees of freedom."""
    total = np.multiply(freedom, squared) + worth * usual**2
    return np.sqrt(np.maximum(total, 0) / np.add(freedom, worth))


def as_moves(mapping: Mapping[str, str] | None, action: str) -> list[Move]:
    """The moves that `infill`'s argument `merge` or `reverse` asks for."""
    if not isinstance(mapping := mapping or {}, Mapping):
        raise CorrlibError("merge and reverse map old names to new: {'Stay': 'Intent to stay'}.")
    pairs = zip(as_names(mapping, action), as_names(mapping.values(), action), strict=True)
    return [Move(old, new, action) for old, new in pairs]


class MergeFile:
    """The CSV file in which the user decides on suggested merges. It need not exist yet."""

    def __init__(self, path: Path) -> None:
        from corrlib.reading import read_rows

        if path.suffix.lower() != ".csv":
            raise CorrlibError(f"The merge file is {path}. Give a name that ends in .csv.")
        rows = read_rows(path) if path.exists() else [MERGE_COLUMNS]
        if [heading.lower() for heading in rows[0][:3]] != MERGE_COLUMNS[:3]:
            raise CorrlibError(
                f"{path} is not a merge file: its first columns must be name, becomes and action. "
                "Name a file that does not exist yet, and it is written for you."
            )
        self.path = path
        width = max(len(MERGE_COLUMNS), *map(len, rows))
        self.header, *self.rows = (row + [""] * (width - len(row)) for row in rows)

    def moves(self) -> list[Move]:
        """What the user has asked for."""
        moves = []
        for number, (old, new, action, *_) in enumerate(self.rows, 2):
            where = f"{self.path}, row {number}"
            action = action.lower()
            if action in ("", "keep"):
                continue
            if action not in _SIGNS:
                raise CorrlibError(f'{where}: action is "{action}". Write merge, reverse or keep.')
            if not (old and new):
                raise CorrlibError(f"{where}: to {action}, fill in both name and becomes.")
            moves.append(Move(old, new, action, where))
        return moves

    def extend(self, hints: pd.DataFrame) -> pd.DataFrame:
        """Add the new hints, and return those on which the user has yet to decide."""
        actions = {frozenset(map(name_key, row[:2])): row[2] for row in self.rows}
        pairs = [frozenset(map(name_key, pair)) for pair in hints[["x1", "x2"]].to_numpy()]
        new = [
            [old, kept, "", "merge" if kind == "synonym" else "reverse"]
            for pair, (kept, old, kind, _) in zip(pairs, hints.to_numpy(), strict=True)
            if pair not in actions
        ]
        if new or not self.path.exists():
            blanks = [""] * (len(self.header) - len(MERGE_COLUMNS))  # under the user's own columns
            rows = self.rows + [row + blanks for row in new]
            with atomic_path(self.path) as staged:
                write_csv(pd.DataFrame(rows, columns=self.header), staged)
        return hints.loc[[not actions.get(pair) for pair in pairs]].reset_index(drop=True)


def hints(combined: Combined, atlas: Atlas) -> pd.DataFrame:
    """Names (x2) that may be another variable (x1) or its reverse. All can be merged together."""
    columns = ["x1", "x2", "kind", "closeness"]
    names, measured = combined.names, combined.measured
    if measured.all(axis=0).any():  # a study that has every variable keeps them all apart
        return pd.DataFrame(columns=columns)
    closeness = look_alikes(names, names, atlas)
    same = match(names, names, atlas).query("kind == 'same'")
    closeness[same["query"], same["name"]] = closeness[same["name"], same["query"]] = same["sign"]
    # The name to keep is one without a mark of reversal, then the commonest, then the shortest.
    marked = [atlas.read(name).sign < 0 for name in names]
    order = np.lexsort(([len(name) for name in names], -measured.sum(axis=1), marked))
    free = np.ones(len(names), bool)
    found = []
    for kept in order:
        if not free[kept]:
            continue
        free[kept] = False
        studies = measured[kept].copy()
        near = np.flatnonzero(free & (closeness[kept] != 0))
        for other in near[np.argsort(-abs(closeness[kept, near]), kind="stable")]:
            if not (studies & measured[other]).any():  # a study that has both keeps them apart
                free[other] = False
                studies |= measured[other]
                kind = "synonym" if closeness[kept, other] > 0 else "reversed"
                found.append((names[kept], names[other], kind, abs(closeness[kept, other])))
    found.sort(key=lambda hint: -hint[3])
    return pd.DataFrame(found[:MOST_HINTS], columns=columns)


def _rename(frame: pd.DataFrame, moves: list[Move]) -> Noted:
    """The findings under their final names, with the signs flipped where a name is reversed."""
    if not moves:
        return Noted(frame, [])
    spelled = spellings(frame)
    first: dict[str, str] = {}
    for name in [*spelled.values(), *(move.new for move in moves)]:
        first.setdefault(name_key(name), name)

    def variable(name: str) -> str:
        return spelled.get(name) or first.get(name_key(name), name)

    steps: dict[str, tuple[str, int]] = {}
    unused = []
    for old, new, action, row in moves:
        step = variable(new), _SIGNS[action]
        if name_key(old) not in first:
            if not row:
                raise CorrlibError(f'{action}: no table has "{old}". They have {listed(spelled)}.')
            unused.append(f'{row}: no table has "{old}".')  # a file may serve other studies too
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
    passed = []
    sign = 1
    while name in steps and name not in passed:
        passed.append(name)
        name, sign = steps[name][0], sign * steps[name][1]
    if name in passed[:-1]:
        raise CorrlibError(f"{listed(passed)} are merged in a circle. Choose one final name.")
    return name, sign


def _concerns(studies: pd.DataFrame) -> list[str]:
    """What to tell the user about studies that agree or disagree more than they should."""
    pairs = studies["x1"] + " with " + studies["x2"]
    r = studies["r"].groupby(pairs)
    notes = []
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
