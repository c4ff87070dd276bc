"""Find the constants of infilling, on fold 0's training and validation papers alone.

Run ``python -m experiments.infilling_tuning`` in book/. It prints values for `GuessConstants`, and
then compares values of `shared_apart` and `shared_together` of `TableNetwork`. Both classes are in
corrlib/table_network. Models that are trained after a change use the new values and save them.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import corrlib
from corrlib.table_network import examples
from corrlib.table_network.guess import GuessConstants, guess
from experiments import infilling, predictor
from experiments.cache import corpus
from experiments.infilling_cases import across_studies

BATCHES, MOST_TRIALS = 60, 300
TRUSTS = [(0, 0), (0.07, 0.07), (0.15, 0.07), (0.15, 0.15), (0.3, 0.07)]


def training_tables() -> list[examples.StudyTable]:
    """Each training study, with priors from a Predictor that has not seen its paper."""
    train = corrlib.split(corpus())[0]
    train = train.assign(fold=train["paper"].factorize()[0] % 2)
    models = [corrlib.Predictor(table_steps=0).fit(train[train["fold"] != k]) for k in (0, 1)]
    return examples.read_studies(train, lambda names, fold: models[fold].prior(names))


def tune(studies: list[examples.StudyTable]) -> GuessConstants:
    """Minimise the squared error of the guess on hidden cells."""
    cases = list(examples.practice(studies, BATCHES, np.random.default_rng(0), resampled=0))
    start = GuessConstants()._asdict()

    def scaled(steps: np.ndarray) -> GuessConstants:
        values = np.exp(steps) * list(start.values())
        return GuessConstants(*(round(float(value), 4) for value in values))

    def error(steps: np.ndarray) -> float:
        misses = [guess(table, stray, scaled(steps)).r - truth for table, stray, truth in cases]
        return float(np.mean([np.nanmean(miss**2) for miss in misses]))

    still = np.zeros(len(start))
    options = {"eps": 0.03, "maxfun": MOST_TRIALS}
    best = minimize(lambda steps: 1000 * error(steps), still, method="L-BFGS-B", options=options).x
    print(f"RMSE {error(still) ** 0.5:.4f} with the defaults, and {error(best) ** 0.5:.4f} with:")
    return scaled(best)


def compare_trust(model: corrlib.Predictor) -> pd.DataFrame:
    """The RMSE across studies for each pair of values. The first leaves it all to the names."""
    train, validation, _ = corrlib.split(corpus())
    rng, both, errors = np.random.default_rng(0), pd.concat([train, validation]), {}
    cases = {
        task: [
            case
            for case in across_studies(both, rng, own_cells=task == "across")
            if case.hidden["paper"].isin(validation["paper"]).any()
        ]
        for task in ("across", "new")
    }
    for apart, together in TRUSTS:
        trial = infilling.WithTables(model, shared_apart=apart, shared_together=together)
        filled = {task: infilling.fill(cases[task], trial, rivals=False) for task in cases}
        errors[apart, together] = {
            task: ((cells["infill"] - cells["r"]) ** 2).mean() ** 0.5
            for task, cells in filled.items()
        }
    return pd.DataFrame(errors).T.rename_axis(["shared_apart", "shared_together"]).round(4)


if __name__ == "__main__":
    warnings.simplefilter("ignore", corrlib.CorrlibWarning)
    print(tune(training_tables()))
    print(compare_trust(predictor.development_model()))
