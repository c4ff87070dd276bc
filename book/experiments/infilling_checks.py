"""The audit on planted errors, the draws against complete tables, and other meta-analyses."""

from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

import corrlib
from corrlib.findings.frame import index_names, name_key
from corrlib.infilling.validity import FLOOR, smallest_eigenvalue
from corrlib.storage import find_file
from experiments.infilling_cases import cells_of, cut_in_two, max_determinant, places

META_ANALYSES = ["boer16", "digman97", "hunter83", "mathieu15", "nohe15a1", "roorda11"]
ESTIMATES = ["infill", "names", "determinant", "pooled"]


def audit_rates(tables: list[pd.DataFrame], model: Any, rng: np.random.Generator) -> pd.DataFrame:
    """One row for each table and kind of error: its cells, flags, and whether the error was found.

    A planted error changes r by at least 0.2, since a smaller one is within sampling error.
    """
    rows = []
    for table in tqdm(tables, "audit", disable=None):
        r = table["r"].to_numpy()
        hundredths = np.round(abs(r) * 100)
        swapped = np.sign(r) * (hundredths % 10 * 10 + hundredths // 10) / 100
        versions = {"none": r}
        for kind, wrong in (("lost minus sign", abs(r)), ("swapped digits", swapped)):
            if len(possible := np.flatnonzero(abs(wrong - r) >= 0.2)):
                versions[kind] = np.where(np.arange(len(r)) == rng.choice(possible), wrong, r)
        if (r <= -0.2).any():
            versions["all minus signs lost"] = abs(r)
        for kind, values in versions.items():
            flags = corrlib.infill(table.assign(r=values), model=model).audit()
            found = _pairs(flags) & _pairs(table[values != r])
            size = abs(values - r).max()
            rows.append((table["row"].min(), kind, len(r), len(flags), bool(found), size >= 0.5))
    return pd.DataFrame(rows, columns=["row", "error", "cells", "flags", "found", "large"])


def draw_coverage(tables: list[pd.DataFrame], model: Any, rng: np.random.Generator) -> pd.DataFrame:
    """Cut complete, valid tables in two, and regress across the gap on three predictors."""
    rows = []
    for table in tqdm(tables, "draws", disable=None):
        keys, i, j = index_names(table)
        whole = np.full((len(keys), len(keys)), np.nan)
        whole[i, j] = whole[j, i] = table["r"]
        np.fill_diagonal(whole, 1)
        if np.isnan(whole).any() or smallest_eigenvalue(whole) < FLOOR:
            continue
        given, hidden = cut_in_two(table, 1 / 3, rng)
        outcome, first = map(name_key, hidden.iloc[rng.integers(len(hidden))][["x1", "x2"]])
        others = rng.permutation([key for key in keys if key not in (outcome, first)])
        predictors = [first, *others[:2]]
        fit = corrlib.infill(given, model=model).regress(outcome, predictors, count=200)
        x, y = [keys.index(key) for key in predictors], keys.index(outcome)
        beta = np.linalg.solve(whole[np.ix_(x, x)], whole[x, y])
        covered = (fit["low"] <= beta) & (beta <= fit["high"])
        rows += zip([table["row"].min()] * 3, covered, fit["high"] - fit["low"], strict=True)
    return pd.DataFrame(rows, columns=["row", "covered", "width"]).round(3)


def outside_scores(model: Any) -> pd.DataFrame:
    """Pool every other study of a meta-analysis without one pair, and predict the rest's values.

    The data sets come with the R package metaSEM. Put each in a folder ``outside`` under
    CORRLIB_DATA, as ``metasem_<name>.csv`` with x1, x2, r, n and source (the study).
    """
    found = []
    for name in META_ANALYSES:
        if not (path := find_file(f"outside/metasem_{name}.csv")):
            continue
        rows = pd.read_csv(path).rename(columns={"source": "study"})
        pair = pd.Series(map(frozenset, zip(rows["x1"], rows["x2"], strict=True)))
        for side in (0, 1):
            pooled = rows["study"].factorize()[0] % 2 == side
            whole = corrlib.infill(rows[pooled], model=model, add=[*rows["x1"], *rows["x2"]])
            for _, hidden in rows[~pooled].groupby(pair.factorize()[0][~pooled]):
                given = rows[pooled & (pair != pair[hidden.index[0]])]
                table = corrlib.infill(given, model=model, add=whole.matrix.index)
                known = cells_of(whole, hidden)
                cells = hidden.assign(
                    **cells_of(table, hidden),
                    names=model.predict(hidden)["r"].to_numpy(),
                    determinant=max_determinant(table)[places(table, hidden)],
                    pooled=known["infill"],
                    pooled_covers=hidden["r"].between(known["low"], known["high"]),
                )
                found.append(cells.assign(data=name))
    if not found:
        return pd.DataFrame(np.nan, ["all"], [*ESTIMATES, "coverage", "pooled_coverage", "cells"])
    cells = pd.concat(found, ignore_index=True)
    errors = cells[ESTIMATES].sub(cells["r"], axis=0) ** 2
    errors = errors.assign(
        coverage=cells["r"].between(cells["low"], cells["high"]),
        pooled_coverage=cells["pooled_covers"],
    )
    groups = pd.concat([errors.assign(data=cells["data"]), errors.assign(data="all")])
    summary = groups.groupby("data", sort=False).mean()
    summary[ESTIMATES] **= 0.5
    return summary.assign(cells=groups["data"].value_counts()).round(4)


def _pairs(findings: pd.DataFrame) -> set[frozenset[str]]:
    pairs = zip(findings["x1"], findings["x2"], strict=True)
    return {frozenset(map(name_key, pair)) for pair in pairs}
