"""The Predictor's scores on every split."""

from pathlib import Path
from typing import Any

import pandas as pd

import corrlib
from corrlib.storage import find_file
from experiments.cache import TINY, Frames, cached, corpus, run_key, work_dir

TINY_SETTINGS = {"teams": 1, "epochs": 1, "folds": 2, "table_steps": 30}
SPLITS = [
    ("paper", 0),
    ("row", 0),
    ("year", 0),
    *(("paper", k) for k in range(1, 2 if TINY else 5)),
]
_CHOSEN_ON = (
    "clearer_thinking life_outcomes meta_appraisals meta_matrices meta_studies neuropsychiatric "
    "nhanes self_regulation team_diversity"
)
_META_SEM = ["boer16", "digman97", "hunter83", "mathieu15", "nohe15a1", "roorda11"]
DEVELOPMENT = [f"development/{name}" for name in _CHOSEN_ON.split()]
OUTSIDE = [
    *("outside/spi_scales", "outside/configural_jobchar"),
    *(f"outside/metasem_{name}" for name in _META_SEM),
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

    low and high use each study's n. implied is the r from the two descriptions alone, corrected the
    r before earlier papers are weighed in, and listed says whether the atlas lists both names.
    """

    def compute() -> Frames:
        test, model = corrlib.split(corpus(), by=by, fold=fold)[2], fitted(by, fold)
        answers = model.predict(test)[["r", "low", "high", "familiar", "papers"]]
        answers = answers.join(_steps(model, test)).round(3)
        return {"test": answers.set_index(test["row"])}

    settings = {"by": by, "fold": fold, **_settings(by, fold)}
    name = f"predictor-{by}-{fold}"
    stored = cached(name, compute, findings=corpus(), settings=settings)["test"]
    return stored.set_axis(corrlib.split(corpus(), by=by, fold=fold)[2].index)


def _steps(model: corrlib.Predictor, pairs: pd.DataFrame) -> pd.DataFrame:
    a, b = model.atlas.place(pairs["x1"]), model.atlas.place(pairs["x2"])
    steps = {
        "implied": (a.vector * b.vector).sum(axis=1).astype(float),
        "corrected": model.without_earlier_papers().predict(pairs)["r"],
        "listed": a.listed & b.listed,
    }
    return pd.DataFrame(steps, pairs.index)


def other_findings(names: list[str]) -> dict[str, pd.DataFrame]:
    """Those of the named files that are under CORRLIB_DATA. They are not downloaded."""
    paths = {Path(name).name: find_file(f"{name}.csv") for name in names}
    return {name: pd.read_csv(path) for name, path in paths.items() if path}


def elsewhere() -> pd.DataFrame:
    """The shipped model's scores on data from outside the corpus, one row for each set."""

    def compute() -> Frames:
        model, rows = corrlib.load_model(), {}
        for use, names in {"development": DEVELOPMENT, "outside": OUTSIDE}.items():
            for name, findings in other_findings(names).items():
                steps = _steps(model, findings)
                scores = corrlib.score(findings, model.predict(findings), resamples=0)["value"]
                rows[name] = {
                    "use": use,
                    "findings": len(findings),
                    "listed": steps["listed"].mean(),
                    "R implied": steps["implied"].corr(findings["r"]),
                    **scores[["R", "RMSE", "coverage"]],
                }
        return {"sets": pd.DataFrame.from_dict(rows, "index").round(3)}

    return cached("predictor-elsewhere", compute, findings=[], settings={})["sets"]


def language_model() -> pd.Series:
    """A large language model's own estimates (model-labelled), by metaBUS's row."""
    return pd.read_csv(Path(__file__).with_name("language_model.csv"), index_col="row")["r"]


def run_all() -> None:
    for by, fold in SPLITS:
        predictions(by, fold)
    elsewhere()
