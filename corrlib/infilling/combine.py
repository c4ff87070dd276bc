"""Several studies' findings as one set of variables and pairs, and what to tell the user of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, listed
from corrlib.findings.fisher import TYPICAL_N
from corrlib.findings.frame import as_findings, as_names, index_names, name_key
from corrlib.findings.pooling import PLAIN_MEAN, by_study, pool_studies, spellings
from corrlib.text import wording

MAX_VARIABLES = 1000
MOST_HINTS = 50


@dataclass(frozen=True)
class Combined:
    """The variables in order, and their findings by study and pooled, with positions i and j."""

    names: list[str]
    studies: pd.DataFrame
    pooled: pd.DataFrame
    mixed: bool  # whether the cells come from more than one sample
    notes: list[str]

    def square(self, values: pd.Series | np.ndarray, empty: float = np.nan) -> np.ndarray:
        """One value for each pooled pair, as a symmetric array."""
        array = np.full((len(self.names),) * 2, empty)
        i, j = self.pooled["i"], self.pooled["j"]
        array[i, j] = array[j, i] = values
        return array

    def sample_sizes(self) -> np.ndarray:
        """For each cell, the size of a typical study of its two variables."""
        n = self.studies["n"].to_numpy()
        typical = pd.Series(np.tile(n, 2)).groupby(np.r_[self.studies["i"], self.studies["j"]])
        sizes = typical.median().reindex(range(len(self.names)))
        sizes = sizes.fillna(sizes.median()).fillna(TYPICAL_N).clip(lower=5)
        return np.sqrt(np.outer(sizes, sizes))


def combine(
    findings: pd.DataFrame | Sequence[pd.DataFrame],
    add: Iterable[str],
    merge: Mapping[str, str],
    reverse: Mapping[str, str],
) -> Combined:
    """Check, rename and pool findings. The arguments are `infill`'s."""
    frame, notes = _stack(findings), []
    if "source" in frame and (guessed := frame["source"].isin(["predicted", "repaired"])).any():
        frame = frame[~guessed]
        notes.append(f"Left out {guessed.sum():,} rows that are marked as predicted or repaired.")
    frame = _rename(frame, merge, reverse)
    if (own := frame["x1"] == frame["x2"]).any():
        notes.append(f"Left out the correlation with itself of {listed(frame['x1'][own])}.")
    if _sizes_tell_studies(frame):
        frame = frame.assign(study=frame["n"].map("n = {:.0f}".format))
        notes.append("No row names its study, so rows with the same n were taken as one study.")
    names = list(dict.fromkeys(spellings(frame).values()))
    keys = set(map(name_key, names))
    for name in as_names(add, "add"):
        names += [name] * (name_key(name) not in keys)
        keys.add(name_key(name))
    if not 2 <= len(names) <= MAX_VARIABLES:
        raise CorrlibError(
            f"The table has {len(names):,} variable{'s' * (len(names) != 1)}. Infilling takes 2 "
            f"to {MAX_VARIABLES:,}: give the findings of the variables that your analysis needs."
        )

    def placed(rows: pd.DataFrame) -> pd.DataFrame:
        i, j = (pd.Index(names).get_indexer(pd.Index(rows[x])) for x in ("x1", "x2"))
        return rows.assign(i=i, j=j)

    studies = placed(by_study(frame))
    pooled = placed(pool_studies(studies))
    several = studies["study"].nunique() > 1
    mixed = several and not _one_sample(studies)
    if several and not mixed and (pooled["k"] > 1).any():
        notes.append(
            "The studies agree exactly wherever they overlap, so the gaps were predicted as those "
            "of one sample. If they are one, give them one study label, or k and n count it twice."
        )
    return Combined(names, studies, pooled, mixed, notes + _pooling_notes(studies, pooled))


def hints(combined: Combined) -> pd.DataFrame:
    """Names that may be one variable, or its reverse, and that no study keeps apart."""
    closeness = wording.relate(combined.names, combined.names)
    study = combined.studies["study"].factorize()[0]
    present = np.zeros((len(combined.names), study.max(initial=0) + 1), dtype=np.float32)
    present[combined.studies["i"], study] = present[combined.studies["j"], study] = 1
    i, j = np.nonzero(np.triu((abs(closeness) >= wording.SAME) & (present @ present.T == 0), 1))
    names = np.array(combined.names, dtype=object)
    kind = np.where(closeness[i, j] > 0, "synonym", "reversed")
    # The plain name comes first, as the one to keep.
    marked = np.array([wording.read_name(name).sign < 0 for name in names])[i]
    first, second = np.where(marked, j, i), np.where(marked, i, j)
    found = pd.DataFrame({"x1": names[first], "x2": names[second], "kind": kind})
    found["closeness"] = abs(closeness[i, j])
    return found.nlargest(MOST_HINTS, "closeness").reset_index(drop=True)


def _stack(findings: pd.DataFrame | Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One frame of findings. Frames given separately never share a study."""
    if not isinstance(findings, list | tuple):
        return as_findings(findings).reset_index(drop=True)
    frames = [as_findings(frame, f"table {k}") for k, frame in enumerate(findings, 1)]
    for k, frame in enumerate(frames, 1):
        frame["study"] = (f"table {k}: " + frame["study"].astype(str)).fillna(f"table {k}")
    nothing = as_findings(pd.DataFrame(columns=["x1", "x2", "r"]))
    return pd.concat(frames or [nothing], ignore_index=True)


def _rename(
    frame: pd.DataFrame, merge: Mapping[str, str], reverse: Mapping[str, str]
) -> pd.DataFrame:
    if not isinstance(merge, Mapping) or not isinstance(reverse, Mapping):
        raise CorrlibError("merge and reverse map old names to new: {'Stay': 'Intent to stay'}.")
    if not merge and not reverse:
        return frame
    spelled = spellings(frame)
    keyed = {name_key(name): first for name, first in reversed(spelled.items())}

    def variable(name: str) -> str:
        return spelled.get(name) or keyed.get(name_key(name), name)

    moves: dict[str, tuple[str, int]] = {}
    for option, mapping, sign in (("merge", merge, 1), ("reverse", reverse, -1)):
        for old, new in zip(
            *(as_names(x, option) for x in (mapping, mapping.values())), strict=True
        ):
            if variable(old) not in spelled:
                raise CorrlibError(f'{option}: no table has "{old}". They have {listed(spelled)}.')
            if variable(old) in moves:
                raise CorrlibError(f'"{old}" is merged or reversed twice. Name it once.')
            moves[variable(old)] = (variable(new), sign)
    for old, (new, _) in moves.items():
        if new != old and new in moves:
            raise CorrlibError(
                f'"{old}" is to become "{new}", which is itself merged or reversed. '
                f'Give "{old}" its final name.'
            )
    before = frame[["x1", "x2"]].map(variable)
    after = before.map(lambda name: moves.get(name, (name, 1))[0])
    signs = before.map(lambda name: moves.get(name, (name, 1))[1]).prod(axis=1)
    if (clash := after["x1"].eq(after["x2"]) & before["x1"].ne(before["x2"])).any():
        raise CorrlibError(
            f"A study reports a correlation between {listed(before[clash].iloc[0])}, so they are "
            "two variables. Do not merge them, or remove that finding."
        )
    return frame.assign(x1=after["x1"], x2=after["x2"], r=frame["r"] * signs)


def _sizes_tell_studies(frame: pd.DataFrame) -> bool:
    """Whether unlabelled findings give some pair several sample sizes, as no one study would."""
    if frame[["study", "paper"]].notna().any(axis=None):
        return False
    _, i, j = index_names(frame)
    return bool((frame["n"].groupby([np.minimum(i, j), np.maximum(i, j)]).nunique() > 1).any())


def _one_sample(studies: pd.DataFrame) -> bool:
    """Whether the studies are evidently tables of the same people, as in a paper's two tables."""
    values, sizes = studies.groupby(["i", "j"])["r"], studies.groupby("study")["n"].max()
    repeated = (values.size() > 1).sum()
    same_size = sizes.nunique(dropna=False) == 1 and (repeated or sizes.notna().all())
    return bool((values.nunique() == 1).all() and (same_size or repeated >= 3))


def _pooling_notes(studies: pd.DataFrame, pooled: pd.DataFrame) -> list[str]:
    clear = np.sign(studies["r"]) * (studies["r"].abs() >= 0.25)
    signs = clear.groupby([studies["i"], studies["j"]])
    concerns = {
        "A sample size is missing, so the studies' z were averaged without weights for {}.": pooled[
            pooled["method"] == PLAIN_MEAN
        ],
        "One study gives different values, which were averaged, for {}. If they come from "
        "different samples, label each row's study.": studies[studies["spread"] > 0],
        "Studies clearly disagree on the sign of {}. One may score a variable in reverse.": studies[
            signs.transform("max") - signs.transform("min") == 2
        ],
    }
    return [
        text.format(listed(rows["x1"] + " with " + rows["x2"], 3))
        for text, rows in concerns.items()
        if len(rows)
    ]
