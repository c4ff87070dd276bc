"""Reported cells that the rest of their table and the names make very unlikely."""

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.findings.fisher import fisher
from corrlib.infilling.combine import Combined
from corrlib.infilling.network import Table, TableNetwork
from corrlib.infilling.network.calibration import new_study, quantile

COLUMNS = ["study", "x1", "x2", "r", "expected", "reason"]
# A value outside this interval is flagged. One whose opposite fits needs less.
UNLIKELY, UNLIKELY_SIGN = 0.998, 0.99
SMALLEST_GAP = 0.2
# In a table without any minus sign: how negative the names must expect a cell to be, and how far
# outside their interval it must lie.
CLEARLY_NEGATIVE, UNLIKELY_FROM_NAMES = -0.2, 0.95
MOST_ROUNDS = 12


def audit(combined: Combined, table: Table, network: TableNetwork) -> pd.DataFrame:
    """Check each study's own table. `table` supplies the predictions from names."""
    flagged = []
    studies = combined.studies.groupby("study")
    for _, rows in tqdm(studies, "Auditing", delay=2, leave=False, disable=None):
        used, places = np.unique(np.r_[rows["i"], rows["j"]], return_inverse=True)
        i, j = places.reshape(2, -1)
        own = Table(*(part[np.ix_(used, used)] for part in table))
        own.r[:] = np.nan
        own.r[i, j] = own.r[j, i] = rows["r"]
        own.n[:] = own.n if rows["n"].isna().all() else max(rows["n"].median(), 5)
        expected, reason = check_table(own, network)
        found = rows.assign(
            study=rows["label"].fillna("the table"), expected=expected[i, j], reason=reason[i, j]
        )
        flagged.append(found.loc[found["reason"] != "", COLUMNS])
    return pd.concat(flagged, ignore_index=True) if flagged else pd.DataFrame(columns=COLUMNS)


def check_table(table: Table, network: TableNetwork) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's expected r, and why it is suspect ("" where it is not)."""
    size, reported = len(table.r), fisher(table.r)
    # Cells hidden in one round share no variable, unless the table is large.
    rounds = np.add.outer(range(size), range(size)) % min(size, MOST_ROUNDS)
    z, scale = np.zeros((size, size)), np.ones((size, size))
    for turn in np.unique(rounds[np.isfinite(table.r)]):
        hidden = rounds == turn
        guess, spread = network.predict(table._replace(r=np.where(hidden, np.nan, table.r)))
        z[hidden], scale[hidden] = guess[hidden], spread[hidden]

    miss, miss_if_flipped = abs(reported - z) / scale, abs(reported + z) / scale
    far = abs(table.r - np.tanh(z)) >= SMALLEST_GAP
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
