"""How well `corrlib.infill` fills hidden cells, and how well the tools around it do.

Every run uses a model fitted without the cells that it is scored on. Results are stored by row id.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm import tqdm

import corrlib
from corrlib.table_network.layers import initial_weights
from experiments import infilling_checks as checks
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

METHODS = {
    "infill": "Names and table",
    "guess": "Closed-form guess",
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
        if not (cases := list(hide(task, known, test))):  # few papers may share no variables
            return {"cells": test[["row"]].head(0)}
        # Where a table is only thinned out, the baseline learns from its remaining cells too.
        if task in ("random", "third", "disjoint"):
            known = pd.concat([known, *(case.given for case in cases)])
        cells = fill(cases, predictor.fitted(by, 0), rivals=task != "rows")
        cells["baseline"] = corrlib.MeanValueBaseline().fit(known).predict(cells)["r"].to_numpy()
        kept = cells.reindex(columns=[*METHODS, "low", "high"]).round(3).astype("float32")
        return {"cells": kept.assign(row=cells["row"])}

    run = cached(f"infill-{task}", compute, findings=corpus(), settings={"task": task})
    return run["cells"].merge(corpus(), on="row", how="left")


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

    def compute() -> Frames:
        return {"rates": checks.audit_rates(_test_tables(), predictor.fitted("paper", 0))}

    return cached("infill-audit", compute, findings=corpus(), settings={})["rates"]


def paths() -> pd.DataFrame:
    """How often the 90% interval of `regress` holds the true coefficient, in simulation."""

    def compute() -> Frames:
        model, repeats = predictor.fitted("paper", 0), 2 if TINY else 100
        return {"betas": checks.path_coverage(_test_tables(), model, repeats)}

    return cached("infill-paths", compute, findings=corpus(), settings={})["betas"]


def outside() -> pd.DataFrame:
    """Scores on published meta-analyses from outside the corpus."""

    def compute() -> Frames:
        return {"sets": checks.outside_scores(checks.meta_analyses(), predictor.fitted("paper", 0))}

    return cached("infill-outside", compute, findings=corpus(), settings={})["sets"]


def matching() -> pd.DataFrame:
    """For each of 50 constructs, the test papers found by its name, against the coders' codes."""

    def compute() -> Frames:
        return {"constructs": checks.matching_counts(corpus(), corrlib.split(corpus())[2])}

    return cached("infill-matching", compute, findings=corpus(), settings={})["constructs"]


def run_all() -> None:
    with warnings.catch_warnings(action="ignore", category=corrlib.CorrlibWarning):
        scores(), outside(), matching(), paths(), audit()


def _test_tables() -> list[pd.DataFrame]:
    return tables_of(corrlib.split(corpus(), by="paper")[2])[: 6 if TINY else None]


def hide(task: str, known: pd.DataFrame, test: pd.DataFrame) -> Iterable[Case]:
    """The cases of one of `TASKS`."""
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


def fill(cases: list[Case], model: corrlib.Predictor, rivals: bool = True) -> pd.DataFrame:
    """The hidden findings, with what `infill` and its rivals make of them."""
    # An untrained network passes on the closed-form guess.
    guessing, parts = WithTables(model, weights=initial_weights(np.random.default_rng(0))), []
    for given, hidden, same_sample in tqdm(cases, "Filling", disable=None):
        options = {"add": [*hidden["x1"], *hidden["x2"]], "same_sample": same_sample}
        table = corrlib.infill(given, model=model, **options)
        cells = cells_of(table, hidden)
        if rivals:
            guessed = corrlib.infill(given, model=guessing, **options)
            cells["guess"] = cells_of(guessed, hidden)["infill"]
            cells["determinant"] = max_determinant(table)[places(table, hidden)]
        parts.append(hidden.assign(**cells))
    cells = pd.concat(parts, ignore_index=True)
    return cells.assign(names=model.predict(cells)["r"])


class WithTables(corrlib.Predictor):
    """A copy of a Predictor with these changes to its table network."""

    def __init__(self, model: corrlib.Predictor, **changes: object) -> None:
        vars(self).update(vars(model), changed=replace(model.tables, **changes))

    @property
    def tables(self) -> object:
        return self.changed
