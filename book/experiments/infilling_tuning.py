"""Find the constants of infilling's closed-form guess, on fold 0's training papers alone.

Run ``python -m experiments.infilling_tuning`` in book/, and copy what it prints into `TUNING` in
corrlib/infilling/network.py. Models that are trained from then on use it and save it.
"""

from dataclasses import asdict

import numpy as np
from scipy.optimize import minimize

import corrlib
from corrlib.infilling import examples
from corrlib.infilling.guess import Tuning, guess
from experiments.cache import corpus

BATCHES, MOST_TRIALS = 60, 300


def training_tables() -> list[examples.Study]:
    """Each training study, with priors from a Predictor that has not seen its half of the papers."""
    train = corrlib.split(corpus())[0]
    train = train.assign(fold=train["paper"].factorize()[0] % 2)
    models = [corrlib.Predictor(table_steps=0).fit(train[train["fold"] != k]) for k in (0, 1)]
    return examples.read_studies(train, lambda names, fold: models[fold].prior(names))


def tune(studies: list[examples.Study]) -> Tuning:
    """Minimise the squared error of the guess on hidden cells."""
    cases = list(examples.practice(studies, BATCHES, np.random.default_rng(0), resampled=0))
    start = asdict(Tuning())

    def scaled(steps: np.ndarray) -> Tuning:
        values = np.exp(steps) * list(start.values())
        return Tuning(*(round(float(value), 4) for value in values))

    def error(steps: np.ndarray) -> float:
        misses = [guess(table, stray, scaled(steps)).r - truth for table, stray, truth in cases]
        return float(np.mean([np.nanmean(miss**2) for miss in misses]))

    still = np.zeros(len(start))
    options = {"eps": 0.03, "maxfun": MOST_TRIALS}
    best = minimize(lambda steps: 1000 * error(steps), still, method="L-BFGS-B", options=options).x
    print(f"RMSE {error(still) ** 0.5:.4f} with the defaults, and {error(best) ** 0.5:.4f} with:")
    return scaled(best)


if __name__ == "__main__":
    print(tune(training_tables()))
