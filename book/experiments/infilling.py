"""How well `corrlib.infill` fills hidden cells, and how well its audit and its draws do.

Every run uses a model fitted without the cells that it is scored on. Results are stored by row id.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

import corrlib
from experiments import predictor
from experiments.cache import TINY, Frames, cached, corpus
from experiments.infilling_cases import (
    Case,
    across_studies,
    cells_of,
    cut_in_two,
    max_determinant,
    places,
    random_gaps,
    tables_of,
)
from experiments.infilling_checks import audit_rates, draw_coverage, outside_scores

METHODS = {
    "infill": "Names and table",
    "names": "Names alone",
    "determinant": "Maximum determinant",
    "baseline": "Mean-value baseline",
}
TASKS = {
    "rows": "Row split",
    "random": "A random 20%",
    "third": "Cut in two, a third shared",
    "disjoint": "Cut in two, nothing shared",
    "across": "Two real studies",
    "new": "A new study, from other papers",
}


def predictions(task: str) -> pd.DataFrame:
    """The hidden findings of one of `TASKS`, with a column for each method, and low and high."""
    by = "row" if task == "rows" else "paper"

    def compute() -> Frames:
        train, validation, test = corrlib.split(corpus(), by=by)
        known = pd.concat([train, validation]) if task != "rows" else train
        if not (cases := list(_cases(task, known, test))):  # few papers may share no variables
            return {"cells": test[["row"]].head(0)}
        # Where a table is only thinned out, the baseline learns from its remaining cells too.
        if task in ("random", "third", "disjoint"):
            known = pd.concat([known, *(given for given, _ in cases)])
        model, baseline = predictor.fitted(by, 0), corrlib.MeanValueBaseline().fit(known)
        cells = pd.concat([_fill(case, model) for case in tqdm(cases, task, disable=None)])
        cells["names"] = model.predict(cells)["r"].to_numpy()
        cells["baseline"] = baseline.predict(cells)["r"].to_numpy()
        kept = cells[[*METHODS, "low", "high"]].round(3).astype("float32")
        return {"cells": kept.assign(row=cells["row"], valid=cells["valid"]).reset_index(drop=True)}

    cells = _run(task, by, compute)["cells"]
    return cells.merge(corpus(), on="row", how="left")


def scores() -> pd.DataFrame:
    """For each task: its cells, each method's R and RMSE, and the intervals' coverage and width."""
    rows = {}
    for task, label in TASKS.items():
        cells = predictions(task)
        if cells.empty:
            continue
        error = cells[list(METHODS)].sub(cells["r"], axis=0)
        own = corrlib.score(cells, cells[["low", "high"]].assign(r=cells["infill"]), resamples=300)
        rows[label] = {
            "cells": len(cells),
            **cells[list(METHODS)].corrwith(cells["r"]).add_prefix("R "),
            **((error**2).mean() ** 0.5).add_prefix("RMSE "),
            **own.loc[["coverage", "width"], "value"],
            **own.loc["R", ["low", "high"]].add_prefix("R "),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def audit() -> pd.DataFrame:
    """The audit's hits on planted errors, and its alarms on untouched tables."""
    return _run("audit", "paper", lambda: {"rates": _on_test_tables(audit_rates)})["rates"]


def draws() -> pd.DataFrame:
    """Whether the range of a coefficient over draws holds the complete table's coefficient."""
    return _run("draws", "paper", lambda: {"betas": _on_test_tables(draw_coverage)})["betas"]


def outside() -> pd.DataFrame:
    """Scores on published meta-analyses from outside the corpus."""
    run = _run("outside", "paper", lambda: {"sets": outside_scores(predictor.fitted("paper", 0))})
    return run["sets"]


def run_all() -> None:
    scores(), audit(), draws(), outside()


def _run(name: str, by: str, compute: Callable[[], Frames]) -> Frames:
    settings = {"by": by, "fold": 0, "seed": 0}
    with warnings.catch_warnings(action="ignore", category=corrlib.CorrlibWarning):
        return cached(f"infill-{name}", compute, findings=corpus(), settings=settings)


def _on_test_tables(check: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    tables = tables_of(corrlib.split(corpus(), by="paper")[2])[: 6 if TINY else None]
    return check(tables, predictor.fitted("paper", 0), np.random.default_rng(0))


def _cases(task: str, known: pd.DataFrame, test: pd.DataFrame) -> Iterable[Case]:
    rng = np.random.default_rng(0)
    if task == "rows":
        cases: Iterator[Case] = _row_cases(known, test)
    elif task in ("across", "new"):
        cases = across_studies(test, rng, own_cells=task == "across")
    elif task == "random":
        cases = (random_gaps(table, 0.2, rng) for table in tables_of(test))
    else:
        shared = 1 / 3 if task == "third" else 0
        cases = (cut_in_two(table, shared, rng) for table in tables_of(test))
    return [case for case in cases if len(case.hidden)][: 12 if TINY else None]


def _row_cases(known: pd.DataFrame, test: pd.DataFrame) -> Iterator[Case]:
    given = known.groupby(["paper", "study"], dropna=False).indices
    for study, hidden in test.groupby(["paper", "study"], dropna=False):
        yield Case(known.iloc[given.get(study, [])], hidden)


def _fill(case: Case, model: Any) -> pd.DataFrame:
    """The hidden findings, with what `infill` and the maximum-determinant rule make of them."""
    given, hidden = case
    table = corrlib.infill(given, model=model, add=[*hidden["x1"], *hidden["x2"]])
    return hidden.assign(
        **cells_of(table, hidden),
        determinant=max_determinant(table)[places(table, hidden)],
        valid=not table.conflicts,
    )
