"""The Predictor's scores on every split."""

from typing import Any

import pandas as pd

import corrlib
from experiments.cache import TINY, cached, corpus, run_key, work_dir

TINY_SETTINGS = {"teams": 1, "epochs": 1, "folds": 2, "table_steps": 30}
SPLITS = [
    ("paper", 0),
    ("row", 0),
    ("year", 0),
    *(("paper", k) for k in range(1, 2 if TINY else 5)),
]


def _settings(by: str, fold: int) -> dict[str, Any]:
    # Only fold 0 by paper and by row is also used to score infilling.
    tables = {} if fold == 0 and by != "year" else {"table_steps": 0}
    return {"seed": 0, **(TINY_SETTINGS if TINY else {}), **tables}


def fitted(by: str = "paper", fold: int = 0) -> corrlib.Predictor:
    """A Predictor fitted without that split's test findings, kept in the user's cache."""
    settings = _settings(by, fold)
    folder = work_dir(f"predictor-{by}-{fold}", run_key(fitted, corpus(), settings))
    if not folder.exists():
        train, validation, _ = corrlib.split(corpus(), by=by, fold=fold)
        corrlib.Predictor(**settings).fit(train, validation).save(folder)
    return corrlib.Predictor.load(folder)


def development_model() -> corrlib.Predictor:
    """A Predictor for choosing a design, which has seen fold 0's training papers alone."""
    settings = _settings("paper", 0)
    folder = work_dir("predictor-development", run_key(development_model, corpus(), settings))
    if not folder.exists():
        corrlib.Predictor(**settings).fit(corrlib.split(corpus())[0]).save(folder)
    return corrlib.Predictor.load(folder)


def predictions(by: str = "paper", fold: int = 0) -> pd.DataFrame:
    """That model's predictions for the test findings, in their order.

    low and high use each study's n; low_any and high_any are the interval from the names alone.
    """

    def compute() -> dict[str, pd.DataFrame]:
        test, model = corrlib.split(corpus(), by=by, fold=fold)[2], fitted(by, fold)
        plain = model.predict(test[["x1", "x2"]])[["low", "high"]].add_suffix("_any")
        numbers = model.predict(test).drop(columns=["x1", "x2"]).join(plain).round(4)
        return {"test": numbers.set_index(test["row"])}

    settings = {"by": by, "fold": fold, **_settings(by, fold)}
    name = f"predictor-{by}-{fold}"
    stored = cached(name, compute, findings=corpus(), settings=settings)["test"]
    return stored.set_axis(corrlib.split(corpus(), by=by, fold=fold)[2].index)


def run_all() -> None:
    for by, fold in SPLITS:
        predictions(by, fold)
