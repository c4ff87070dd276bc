"""The table network at work on combined studies: it fills their gaps, and audits their cells."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.findings.fisher import fisher, new_study_scale, t_reach, t_scale
from corrlib.infilling import validity
from corrlib.infilling.combine import Combined
from corrlib.table_network import DEGREES, Table, TableNetwork, new_study, quantile

# A few studies say little about tau. For intervals, the corpus's tau counts as this many more
# studies. For draws, the mean of the table's own pairs counts as this many for each pair.
STUDIES_BEHIND_USUAL_TAU, STUDIES_BEHIND_OWN_TAU = 10, 4
# They say little about how two cells vary together, too. Theory counts as this many studies there.
STUDIES_BEHIND_THEORY = 5

AUDIT_COLUMNS = ["study", "x1", "x2", "r", "expected", "reason"]
# The audit flags a value outside this interval. One whose opposite fits needs less.
UNLIKELY, UNLIKELY_SIGN = 0.998, 0.99
SMALLEST_MISS = 0.2
# In a table without any minus sign: how negative the names must expect a cell to be, and how far
# outside their interval it must lie.
CLEARLY_NEGATIVE, UNLIKELY_FROM_NAMES = -0.2, 0.95
MOST_ROUNDS = 12


class Filled(NamedTuple):
    """Square arrays in the order of `Combined.names`, and the sets of variables in conflict."""

    matrix: np.ndarray
    reach: np.ndarray  # half of the interval for a new study, on z
    scale: np.ndarray  # of a predicted cell's own error on z, and 0 for other cells
    alone: np.ndarray  # whether no study measured either variable
    conflicts: list[list[int]]


def fill(
    combined: Combined, table: Table, network: TableNetwork, degrees: float, level: float
) -> Filled:
    """Predict the gaps and make the matrix valid. `degrees` are those of the names' own errors."""
    pooled, gaps = combined.pooled, np.isnan(table.r) & ~np.eye(len(table.r), dtype=bool)
    tau, typical_k = 0.0, 1.0
    if combined.mixed:
        freedom, typical_k = (pooled["k"] - 1).sum(), 1 / (1 / pooled["k"]).mean()
        tau = float(_shrunk(combined.tau**2, freedom, network.between, STUDIES_BEHIND_USUAL_TAU))
    measured = combined.measured.astype(np.float32)
    z, scale = network.predict(table, tau, typical_k, measured @ measured.T > 0)
    reach = scale * quantile(level)
    if combined.mixed:
        # A new study's own departure from the mean is no error about the mean.
        scale = np.sqrt(np.maximum(scale**2 - new_study(combined.tau, table.n), scale**2 / 4))

    # Between two variables that no study measured, the names are all there is.
    unmeasured = np.isnan(table.r).all(axis=0)
    alone = np.outer(unmeasured, unmeasured)
    z = np.where(alone, fisher(table.prior), z)
    scale = np.where(alone, t_scale(table.prior_sd, DEGREES), scale) * gaps
    by_names = t_reach(level, degrees) * new_study_scale(table.prior_sd, table.n, degrees)
    replicated = _replication_scale(combined, table.n, tau) * quantile(level)
    reach = np.nan_to_num(np.select([alone, gaps], [by_names, reach], replicated))

    matrix = np.where(gaps, np.tanh(z), np.nan_to_num(table.r, nan=1.0))
    valid, blame = validity.make_valid(matrix, scale)
    if blame is None:
        return Filled(valid, reach, scale, alone, [])
    # No values of the gaps make the matrix valid, so they stay as they were predicted.
    return Filled(matrix, reach, scale, alone, validity.find_conflicts(valid, scale, blame))


def study_errors(combined: Combined, predicted: np.ndarray) -> pd.DataFrame:
    """What each study adds to the error of each cell: the `errors` of `draws.draw`."""
    rows, k = combined.studies, combined.pooled["k"].to_numpy()
    pair = np.repeat(np.arange(len(k)), k)
    weight = 1 / (rows["variance"] + combined.squared_taus.clip(0)[pair])
    weight /= np.bincount(pair, weight)[pair]
    tau = _shrunk(combined.squared_taus, k - 1, combined.tau, STUDIES_BEHIND_OWN_TAU)[pair]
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
    i, j = np.nonzero(np.triu(predicted))
    gaps = pd.DataFrame({"i": i, "j": j, "study": errors["study"].iloc[0]})
    gaps = gaps.assign(sampling=sampling.median(), heterogeneity=0.0, observed=0.0)
    return pd.concat([errors, gaps], ignore_index=True)


def audit(combined: Combined, table: Table, network: TableNetwork) -> pd.DataFrame:
    """The reported cells that the rest of their own study and the names make very unlikely."""
    flagged = []
    studies = combined.studies.groupby("study")
    for _, rows in tqdm(studies, "Auditing", delay=2, leave=False, disable=None):
        used, places = np.unique(np.r_[rows["i"], rows["j"]], return_inverse=True)
        (i, j), own = places.reshape(2, -1), table.among(used)
        own.r[:] = np.nan
        own.r[i, j] = own.r[j, i] = rows["r"]
        own.n[:] = own.n if rows["n"].isna().all() else max(rows["n"].median(), 5)
        expected, reason = _check_table(own, network)
        found = rows.assign(expected=expected[i, j], reason=reason[i, j])
        flagged.append(found.loc[found["reason"] != "", AUDIT_COLUMNS])
    return pd.concat(flagged, ignore_index=True) if flagged else pd.DataFrame(columns=AUDIT_COLUMNS)


def _check_table(table: Table, network: TableNetwork) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's expected r, and why it is suspect ("" where it is not)."""
    size, reported = len(table.r), fisher(table.r)
    # Cells hidden in one round share no variable, unless the table is large.
    rounds = np.add.outer(range(size), range(size)) % min(size, MOST_ROUNDS)
    z, scale = np.zeros((size, size)), np.ones((size, size))
    for turn in np.unique(rounds[np.isfinite(table.r)]):
        hidden = rounds == turn
        answers = network.predict(table._replace(r=np.where(hidden, np.nan, table.r)))
        z[hidden], scale[hidden] = (part[hidden] for part in answers)

    miss, miss_if_flipped = abs(reported - z) / scale, abs(reported + z) / scale
    far = abs(table.r - np.tanh(z)) >= SMALLEST_MISS
    sign = far & (miss > quantile(UNLIKELY_SIGN)) & (miss_if_flipped < quantile(0.9))
    value = far & (miss > quantile(UNLIKELY))

    # A table that lost all its minus signs can be perfectly consistent: only the names can tell.
    names_scale = np.sqrt(new_study(table.prior_sd, table.n))
    lost = reported - fisher(table.prior) > quantile(UNLIKELY_FROM_NAMES) * names_scale
    lost &= (table.prior < CLEARLY_NEGATIVE) & ~(table.r < 0).any()
    reasons = [
        "the names suggest a negative value, and the table has no minus sign at all",
        "the opposite sign would fit the other cells",
        "far from what the other cells suggest",
    ]
    return np.where(lost, table.prior, np.tanh(z)), np.select([lost, sign, value], reasons, "")


def _shrunk(squared: Any, freedom: Any, usual: float, worth: float) -> np.ndarray:
    """Tau, from an estimate of its square and a prior worth `worth` degrees of freedom."""
    return np.sqrt(np.maximum(freedom * squared + worth * usual**2, 0) / (freedom + worth))


def _replication_scale(combined: Combined, n: np.ndarray, usual: float) -> np.ndarray:
    """How far, on z, a new study would fall from each reported or pooled value."""
    k, tau, total = (combined.square(combined.pooled[column]) for column in ("k", "tau", "n"))
    tau = _shrunk(np.nan_to_num(tau) ** 2, k - 1, usual, STUDIES_BEHIND_USUAL_TAU)
    return np.sqrt(new_study(tau, np.where(total > 0, total / k, n)) / k + new_study(tau, n))
