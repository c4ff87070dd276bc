"""The table network at work on combined studies: it fills their gaps, and audits their cells."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.errors import listed
from corrlib.findings.fisher import fisher, new_study_scale, t_reach, t_scale
from corrlib.infilling import validity
from corrlib.infilling.combine import Combined, shrunk_tau
from corrlib.predictor import Predictor
from corrlib.table_network import DEGREES, Table, TableNetwork, scales_holding, squared_departure

# A few studies say little about tau, so the corpus's tau counts as this many more.
STUDIES_BEHIND_USUAL_TAU = 10

AUDIT_COLUMNS = ["study", "x1", "x2", "r", "expected", "reason"]
# The audit flags a value outside this interval. One whose opposite fits needs less.
UNLIKELY, UNLIKELY_SIGN = 0.998, 0.99
SMALLEST_MISS = 0.2
# In a table without any minus sign: how negative the names must expect a cell to be, and how far
# outside their interval it must lie.
CLEARLY_NEGATIVE, UNLIKELY_FROM_NAMES = -0.2, 0.95
MOST_ROUNDS = 12


class Filled(NamedTuple):
    """What the network was given and what came of it, in the order of `Combined.names`."""

    network: TableNetwork
    table: Table
    matrix: np.ndarray
    reach: np.ndarray  # half of the interval for a new study, on z
    scale: np.ndarray  # of a predicted cell's own error on z, and 0 for other cells
    conflicts: tuple[tuple[str, ...], ...]


def fill(combined: Combined, predictor: Predictor, level: float) -> Filled:
    """Predict the gaps, and make the matrix valid."""
    network = predictor.tables
    table = Table(combined.square("r"), combined.sample_sizes(), *predictor.prior(combined.names))
    if combined.mixed:
        k = combined.pooled["k"]
        freedom = (k - 1).sum()
        tau = float(shrunk_tau(combined.tau**2, freedom, network.between, STUDIES_BEHIND_USUAL_TAU))
        measured = combined.measured.astype(np.float32)
        z, scale = network.predict(table, tau, 1 / (1 / k).mean(), measured @ measured.T > 0)
        reach = scale * scales_holding(level)
        # A new study's own departure from the mean is no error about the mean.
        about_mean = scale**2 - squared_departure(combined.tau, table.n)
        scale = np.sqrt(np.maximum(about_mean, scale**2 / 4))
    else:
        tau = 0.0
        z, scale = network.predict(table)
        reach = scale * scales_holding(level)

    alone, gaps = _names_alone(table), combined.gaps
    z = np.where(alone, fisher(table.prior), z)
    scale = np.where(alone, t_scale(table.prior_sd, DEGREES), scale) * gaps
    degrees = predictor.degrees
    by_names = t_reach(level, degrees) * new_study_scale(table.prior_sd, table.n, degrees)
    replicated = _replication_scale(combined, table.n, tau) * scales_holding(level)
    reach = np.nan_to_num(np.select([alone, gaps], [by_names, reach], replicated))

    matrix = np.where(gaps, np.tanh(z), np.nan_to_num(table.r, nan=1.0))
    valid, blame = validity.make_valid(matrix, scale)
    if blame is None:
        return Filled(network, table, valid, reach, scale, ())
    # No values of the gaps make the matrix valid, so they stay as they were predicted.
    conflicts = tuple(
        tuple(sorted((combined.names[k] for k in conflict), key=combined.shown.index))
        for conflict in validity.find_conflicts(valid, scale, blame)
    )
    return Filled(network, table, matrix, reach, scale, conflicts)


def list_cells(combined: Combined, filled: Filled, familiar: np.ndarray) -> pd.DataFrame:
    """The rows of `InfilledTable.cells`. `familiar` is in the order of `Combined.shown`."""
    shown = pd.Index(combined.shown)
    first, second = np.triu_indices(len(shown), 1)
    i, j = np.sort(combined.places(combined.shown)[[first, second]], axis=0)
    pooled = combined.pooled.set_index(["i", "j"]).reindex(pd.MultiIndex.from_arrays([i, j]))
    k = pooled["k"].fillna(0).to_numpy(int)
    r, reach = filled.matrix[i, j], filled.reach[i, j]
    basis = np.where(_names_alone(filled.table)[i, j], "names alone", "names and table")
    return pd.DataFrame(
        {
            "x1": shown[first],
            "x2": shown[second],
            "r": r,
            "low": np.minimum(r, np.tanh(fisher(r) - reach)),
            "high": np.maximum(r, np.tanh(fisher(r) + reach)),
            "source": np.select([k == 0, k == 1], ["predicted", "reported"], "pooled"),
            "k": k,
            "n": pooled["n"].to_numpy(),
            "method": np.where(k == 0, basis, pooled["method"].to_numpy(object)),
            **{column: pooled[column].to_numpy() for column in ("se", "tau", "q", "i2")},
            **{f"mean_{end}": pooled[end].to_numpy() for end in ("low", "high")},
            "familiar": familiar[first] & familiar[second],
        }
    )


def validity_notes(filled: Filled) -> list[str]:
    """What to tell the user about a matrix that is not valid, or only just."""
    smallest = validity.smallest_eigenvalue(filled.matrix)
    if filled.conflicts:
        among = "; and among ".join(listed(conflict, 10) for conflict in filled.conflicts)
        return [
            f"The matrix is not positive definite (smallest eigenvalue {smallest:z.3f}): the "
            f"reported cells conflict among {among}. They were left as they are. Check them "
            "against their source, or ask for a repair."
        ]
    if smallest < validity.FLOOR / 2:
        return [
            f"The reported cells make the matrix nearly singular (smallest eigenvalue "
            f"{smallest:.2g}). One variable may be a sum of others: drop it before a regression."
        ]
    return []


def audit(combined: Combined, filled: Filled) -> pd.DataFrame:
    """The reported cells that the rest of their own study and the names make very unlikely."""
    flagged = []
    studies = combined.studies.groupby("study")
    for _, rows in tqdm(studies, "Auditing", delay=2, leave=False, disable=None):
        used, places = np.unique(np.r_[rows["i"], rows["j"]], return_inverse=True)
        i, j = places.reshape(2, -1)
        own = filled.table.among(used)
        own.r[:] = np.nan
        own.r[i, j] = own.r[j, i] = rows["r"]
        if rows["n"].notna().any():
            own.n[:] = max(rows["n"].median(), 5)
        expected, reason = _check_table(own, filled.network)
        found = rows.assign(expected=expected[i, j], reason=reason[i, j])
        flagged.append(found.loc[found["reason"] != "", AUDIT_COLUMNS])
    return pd.concat(flagged, ignore_index=True) if flagged else pd.DataFrame(columns=AUDIT_COLUMNS)


def _check_table(table: Table, network: TableNetwork) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's expected r, and why it is suspect ("" where it is not)."""
    size = len(table.r)
    # Cells hidden in one round share no variable, unless the table is large.
    rounds = np.add.outer(range(size), range(size)) % min(size, MOST_ROUNDS)
    z, scale = np.zeros((size, size)), np.ones((size, size))
    for turn in np.unique(rounds[np.isfinite(table.r)]):
        hidden = rounds == turn
        answers = network.predict(table._replace(r=np.where(hidden, np.nan, table.r)))
        z[hidden], scale[hidden] = (part[hidden] for part in answers)

    reported = fisher(table.r)
    miss, miss_if_flipped = abs(reported - z) / scale, abs(reported + z) / scale
    far = abs(table.r - np.tanh(z)) >= SMALLEST_MISS
    sign = far & (miss > scales_holding(UNLIKELY_SIGN)) & (miss_if_flipped < scales_holding(0.9))
    value = far & (miss > scales_holding(UNLIKELY))

    # A table that lost all its minus signs can be perfectly consistent: only the names can tell.
    names_scale = np.sqrt(squared_departure(table.prior_sd, table.n))
    lost = reported - fisher(table.prior) > scales_holding(UNLIKELY_FROM_NAMES) * names_scale
    lost &= (table.prior < CLEARLY_NEGATIVE) & ~(table.r < 0).any()
    reasons = [
        "the names suggest a negative value, and the table has no minus sign at all",
        "the opposite sign would fit the other cells",
        "far from what the other cells suggest",
    ]
    return np.where(lost, table.prior, np.tanh(z)), np.select([lost, sign, value], reasons, "")


def _names_alone(table: Table) -> np.ndarray:
    """The cells between two variables that no study measured, where the names are all there is."""
    unmeasured = np.isnan(table.r).all(axis=0)
    return np.outer(unmeasured, unmeasured)


def _replication_scale(combined: Combined, n: np.ndarray, usual: float) -> np.ndarray:
    """How far, on z, a new study would fall from each reported or pooled value."""
    k, tau, total = (combined.square(column) for column in ("k", "tau", "n"))
    tau = shrunk_tau(np.nan_to_num(tau) ** 2, k - 1, usual, STUDIES_BEHIND_USUAL_TAU)
    of_mean = squared_departure(tau, np.where(total > 0, total / k, n)) / k
    return np.sqrt(of_mean + squared_departure(tau, n))
