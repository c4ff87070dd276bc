"""Other matrices that the predictions' uncertainty allows, and what they do to a regression."""

import numpy as np
from tqdm import trange

from corrlib.findings.fisher import fisher
from corrlib.infilling.network.inputs import DEGREES
from corrlib.infilling.validity import make_valid


def draw(matrix: np.ndarray, scale: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Valid matrices in which each cell varies on z by its `scale`. Cells with 0 stay exactly.

    Errors are not independent: if a variable relates more strongly than predicted to one measure,
    it does so to similar measures too. They are given the covariance of a Wishart matrix around
    `matrix`, which has that pattern.
    """
    rng, root = np.random.default_rng(seed), np.linalg.cholesky(matrix)
    draws = np.empty((count, *matrix.shape))
    for k in trange(count, desc="Drawing matrices", delay=2, leave=False, disable=None):
        noise = root @ rng.normal(size=matrix.shape) @ root.T
        noise = (noise + noise.T) / np.sqrt(2 + 2 * matrix**2)
        noise /= np.sqrt(rng.chisquare(DEGREES) / DEGREES)
        drawn = np.where(scale > 0, np.tanh(fisher(matrix) + scale * noise), matrix)
        draws[k], blame = make_valid(drawn, scale)
        # Where the reported cells leave almost no room, the search can stop just short of it.
        while blame is not None:
            draws[k], blame = make_valid((draws[k] + matrix) / 2, 0 * scale)
    return draws


def coefficients(matrices: np.ndarray, outcome: int, predictors: list[int]) -> np.ndarray:
    """Standardised regression coefficients for each of a stack of correlation matrices."""
    rows = matrices[:, predictors]
    return np.linalg.solve(rows[:, :, predictors], rows[:, :, [outcome]])[..., 0]
