"""What each part of the Predictor contributes, and how it compares with the plain design."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd

import corrlib
from corrlib.predictor import batches
from corrlib.predictor.calibration import Calibration
from corrlib.predictor.recipe import GENERAL, Member, Recipe
from corrlib.predictor.training import Trainer
from corrlib.storage import find_file
from corrlib.text.wording import Reading
from experiments.cache import TINY, cached, corpus
from experiments.predictor import fitted

_META_SEM = ["boer16", "digman97", "hunter83", "mathieu15", "nohe15a1", "roorda11"]
OUTSIDE = ["spi_scales", "configural_jobchar", *(f"metasem_{name}" for name in _META_SEM)]
_SCORES = ["findings", "R plain", "R", "RMSE plain", "RMSE", "coverage"]
FOLDS = 2 if TINY else 4
PLAIN = Recipe(
    members=(Member("gram", {"whole": 1.0}, dropout=0.3, width=512, size=128),),
    epochs=1 if TINY else 8,
    rate=2e-3,
    decay=0.05,
    offset=0.0,
    lexicon=0.0,
)
"""One Gram network over the sentence encoder, and nothing else."""


def steps() -> Iterator[tuple[str, Recipe, bool]]:
    """Each design adds one part to the last: its label, its recipe, and whether names are read."""
    whole = replace(GENERAL, epochs=1) if TINY else GENERAL
    grams = replace(whole, members=whole.members[:2])
    blind = [replace(member, views=dict([*member.views.items()][:1])) for member in grams.members]
    bare = replace(grams, members=tuple(blind), offset=0.0, lexicon=0.0)
    yield "One plain Gram network", PLAIN, False
    if not TINY:
        yield "Two, smaller and more restrained", bare, False
        yield "+ reading of names", bare, True
        yield "+ lexicon as input", replace(grams, offset=0.0, lexicon=0.0), True
        yield "+ lexicon as practice", replace(grams, offset=0.0), True
        yield "+ study offset", grams, True
    yield "+ three pair networks", whole, True


def measures(r: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """R, RMSE, sign accuracy, and the share of findings of -0.1 or less predicted negative."""
    scores = corrlib.score(pd.DataFrame({"r": r}), predicted, resamples=0)["value"]
    found = np.mean(predicted[r <= -0.1] < 0)
    return {**scores[["R", "RMSE", "sign accuracy"]], "negatives found": found}


def ablation() -> pd.DataFrame:
    """Cross-validated scores of each design, on the same folds and without the test papers."""
    findings = pd.concat(corrlib.split(corpus(), by="paper")[:2], ignore_index=True)

    def compute() -> dict[str, pd.DataFrame]:
        r, table = findings["r"].to_numpy(), {}
        for label, recipe, read in steps():
            with _reading(read):
                trainer = Trainer(findings, seed=0)
            answers = trainer.cross_fit(recipe, FOLDS, lambda: None)
            sign = trainer.rows["sign"].to_numpy()
            table[label] = measures(r, sign * answers["r"])
        calibration = Calibration.fit(answers, r * sign, findings["n"].to_numpy(float))
        table["+ lean near zero"] = measures(r, sign * np.tanh(calibration(answers)["z"]))
        return {"scores": pd.DataFrame(table).T.round(4)}

    settings = {"seed": 0, "folds": FOLDS}
    stored = cached("ablation", compute, findings=findings, settings=settings)
    return stored["scores"]


def plain_committee(findings: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """Train six plain networks on `findings`, and predict r for `pairs`."""
    with _reading(False):
        trainer = Trainer(findings, seed=0)
        texts, i, j, _ = batches.index_texts(pairs)
    committee = trainer.keep(PLAIN, 1 if TINY else 6, lambda: None)
    return committee.ask(trainer.describer(texts), np.zeros(len(texts)), i, j)["r"]


def _reading(on: bool) -> AbstractContextManager[object]:
    as_printed = mock.patch.object(batches, "read_name", lambda name: Reading(name, 1))
    return nullcontext() if on else as_printed


def comparison() -> dict[str, pd.DataFrame]:
    """The plain committee beside the Predictor, both trained without fold 0's test papers.

    "test" has the plain committee's r for those papers. "outside" scores both on the files
    ``outside/NAME.csv`` under CORRLIB_DATA (x1, x2, r, n; from the R packages metaSEM, configural
    and psychTools), where they are present.
    """
    *seen, test = corrlib.split(corpus(), by="paper")

    def compute() -> dict[str, pd.DataFrame]:
        paths = {name: find_file(f"outside/{name}.csv") for name in OUTSIDE}
        sets = {name: pd.read_csv(path) for name, path in paths.items() if path}
        asked = pd.concat({"test": test, **sets})
        asked["plain"] = plain_committee(pd.concat(seen, ignore_index=True), asked)
        scores = {name: _score_outside(asked.loc[name]) for name in sets}
        plain = asked.loc["test", ["plain"]].round(4).set_axis(test["row"])
        return {"test": plain, "outside": pd.DataFrame.from_dict(scores, "index", columns=_SCORES)}

    return cached("comparison", compute, findings=corpus(), settings={"seed": 0})


def _score_outside(findings: pd.DataFrame) -> list[float]:
    predicted = fitted("paper", 0).predict(findings)
    scores = [corrlib.score(findings, p, resamples=0).value for p in (findings.plain, predicted)]
    both = [scores[model][measure] for measure in ("R", "RMSE") for model in (0, 1)]
    return np.round([len(findings), *both, scores[1]["coverage"]], 4).tolist()


def run_all() -> None:
    ablation()
    comparison()
