"""Other matrices that the studies and the predictions allow, and what they do to a regression."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.findings.fisher import fisher
from corrlib.infilling.combine import Combined, shrunk_tau
from corrlib.infilling.validity import FLOOR, make_valid, smallest_eigenvalue
from corrlib.table_network import DEGREES

# A few studies say little about a pair's tau, so the mean of the table's pairs counts as this many.
STUDIES_BEHIND_OWN_TAU = 4
# They say little about how two cells vary together, too. Theory counts as this many studies there.
STUDIES_BEHIND_THEORY = 5
PARTS_OF_ERROR = ["sampling", "heterogeneity", "observed"]
_CELLS_AT_ONCE = 1_000_000


def study_errors(combined: Combined) -> pd.DataFrame:
    """What each study adds to the error of each cell: the `errors` of `draw`."""
    rows = combined.studies
    k = combined.pooled["k"].to_numpy()
    squared_taus = combined.pooled["squared_tau"].fillna(0).to_numpy()
    pair = np.repeat(np.arange(len(k)), k)
    weight = 1 / (rows["variance"] + squared_taus.clip(0)[pair])
    weight /= np.bincount(pair, weight)[pair]
    tau = shrunk_tau(squared_taus, k - 1, combined.tau, STUDIES_BEHIND_OWN_TAU)[pair]
    sampling = weight * rows["variance"] ** 0.5
    variance = np.bincount(pair, sampling**2 + (weight * tau) ** 2)
    # Part of each cell's variance follows the studies' own departures from the means, so that cells
    # which are high in the same studies are high in the same draws.
    departure = weight * (fisher(rows["r"]) - fisher(combined.pooled["r"])[pair])
    squares = np.bincount(pair, departure**2)
    share = (k - 1) / (k - 1 + STUDIES_BEHIND_THEORY) * (squares > 1e-12)
    errors = rows[["study", "i", "j"]].assign(
        sampling=sampling * np.sqrt(1 - share)[pair],
        heterogeneity=weight * tau * np.sqrt(1 - share)[pair],
        observed=departure * np.sqrt(share * variance / squares.clip(1e-12))[pair],
    )
    if combined.mixed or errors.empty:
        return errors
    # In one sample, a prediction is of what that sample would have shown, sampling error included.
    i, j = np.nonzero(np.triu(combined.gaps))
    gaps = pd.DataFrame({"i": i, "j": j, "study": errors["study"].iloc[0]})
    gaps = gaps.assign(sampling=sampling.median(), heterogeneity=0.0, observed=0.0)
    return pd.concat([errors, gaps], ignore_index=True)


def draw(
    matrix: np.ndarray,
    scale: np.ndarray,
    count: int,
    seed: int,
    errors: pd.DataFrame | None = None,
) -> np.ndarray:
    """Valid matrices around `matrix`, shape (count, variables, variables).

    Parameters
    ----------
    scale
        Of each predicted cell's error on z, which follows Student's t. 0 for other cells.
    errors
        What each `study` adds to the error of cell (i, j), as standard deviations on z: `sampling`,
        which is correlated as in one sample, `heterogeneity`, which is independent, and `observed`,
        which is signed and shared by the study's cells. A cell without any error stays exactly.
    """
    rng = np.random.default_rng(seed)
    root = np.linalg.cholesky(matrix)
    studies = []
    if errors is not None:
        columns = [errors[x].to_numpy() for x in ("i", "j", *PARTS_OF_ERROR)]
        studies = [[x[rows] for x in columns] for rows in errors.groupby("study").indices.values()]
    draws = np.empty((count, *matrix.shape))
    for part in np.array_split(draws, min(count, 1 + draws.size // _CELLS_AT_ONCE)):
        # A variable that relates more strongly than predicted to one measure does so to similar
        # measures too. The covariance of a Wishart matrix has that pattern.
        noise = _wishart_noise(root, len(part), rng) / np.sqrt(1 + matrix**2)
        noise /= np.sqrt(rng.chisquare(DEGREES, (len(part), 1, 1)) / DEGREES)
        part[:] = np.triu(scale * noise)
        for i, j, sampling, heterogeneity, observed in studies:
            part[:, i, j] += observed * rng.normal(size=(len(part), 1))
            part[:, i, j] += sampling * _sampling_noise(matrix, i, j, len(part), rng)
            part[:, i, j] += heterogeneity * rng.normal(size=(len(part), len(i)))
        noise = part + part.mT
        part[:] = np.where(noise == 0, matrix, np.tanh(fisher(matrix) + noise))

    variance = np.zeros_like(matrix)
    for i, j, *parts in studies:
        variance[i, j] += np.square(parts).sum(axis=0)
    give = np.sqrt(scale**2 + variance + variance.T)
    floor = min(FLOOR, smallest_eigenvalue(matrix))
    invalid = np.flatnonzero(np.linalg.eigvalsh(draws)[:, 0] < floor / 2)
    for k in tqdm(invalid, "Drawing matrices", delay=2, leave=False, disable=None):
        draws[k], blame = make_valid(draws[k], give, floor)
        # Where the fixed cells leave almost no room, the search can stop just short of it.
        while blame is not None:
            draws[k], blame = make_valid((draws[k] + matrix) / 2, 0 * give, floor)
    return draws


def coefficients(matrices: np.ndarray) -> np.ndarray:
    """The standardised regression of the first variable on the others, in each of the matrices."""
    return np.linalg.solve(matrices[..., 1:, 1:], matrices[..., 1:, :1])[..., 0]


def standard_error(drawn: np.ndarray) -> np.ndarray:
    """The standard deviation of the normal distribution with the same middle 90% as each column.

    The columns' own would rest on the few draws that are nearly singular.
    """
    low, high = np.quantile(drawn, [0.05, 0.95], axis=0)
    return (high - low) / (2 * NormalDist().inv_cdf(0.95))


def _wishart_noise(root: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The errors of a sample's covariances, times the square root of its size."""
    noise = root @ rng.normal(size=(count, *root.shape)) @ root.T
    return (noise + noise.mT) / np.sqrt(2)


def _sampling_noise(
    matrix: np.ndarray, i: np.ndarray, j: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """One sample's errors on z, with variance 1 and Olkin and Siotani's (1976) correlations."""
    used, places = np.unique(np.r_[i, j], return_inverse=True)
    i, j = places.reshape(2, -1)
    own = matrix[np.ix_(used, used)]
    noise = _wishart_noise(np.linalg.cholesky(own), count, rng)
    # From errors of covariances to those of correlations, and on to z.
    r = own[i, j]
    return (noise[:, i, j] - r / 2 * (noise[:, i, i] + noise[:, j, j])) / (1 - r**2)
