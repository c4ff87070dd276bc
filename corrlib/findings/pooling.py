"""One estimate for each pair of variables, from all the studies that report it."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corrlib.findings.fisher import fisher
from corrlib.findings.frame import as_findings, name_key, study_codes

SINGLE, RANDOM_EFFECTS, PLAIN_MEAN = "one study", "random effects", "plain mean of z"


def spellings(findings: pd.DataFrame) -> dict[str, str]:
    """Map every name to the first spelling of its variable, in order of appearance.

    Names that differ only in case or spacing are one variable, unless a finding correlates
    the two: a table that reports "PA" with "pa" means two things by them.
    """
    names = pd.unique(findings[["x1", "x2"]].to_numpy().ravel())
    key = {name: name_key(name) for name in names}
    alike = findings["x1"].map(key).to_numpy() == findings["x2"].map(key).to_numpy()
    twins = findings[alike & (findings["x1"] != findings["x2"])]
    apart = {*twins["x1"], *twins["x2"]}
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(key[name], name)
    return {name: name if name in apart else first[key[name]] for name in names}


def by_study(findings: pd.DataFrame) -> pd.DataFrame:
    """One row for each pair in each study, so that a repeat inside a study counts once.

    Returns
    -------
    DataFrame
        x1, x2 (first spellings, in order of appearance), study (a number), its label, r, n, and
        `spread`, the range of the repeats. Repeats that differ are averaged on Fisher's z. A name
        paired with itself is left out.
    """
    spelled = spellings(findings)
    names = pd.Index(list(dict.fromkeys(spelled.values())))
    a, b = (names.get_indexer(pd.Index(findings[x].map(spelled))) for x in ("x1", "x2"))
    rows = pd.DataFrame(
        {
            "i": np.minimum(a, b),
            "j": np.maximum(a, b),
            "study": study_codes(findings),
            "label": findings["study"].astype(str).fillna(findings["paper"].astype(str)).array,
            "r": findings["r"].to_numpy(float),
            "z": fisher(findings["r"]),
            "n": findings["n"].to_numpy(float, na_value=np.nan),
        }
    )[a != b]
    once = rows.groupby(["i", "j", "study"], as_index=False).agg(
        z=("z", "mean"),
        least=("r", "min"),
        most=("r", "max"),
        n=("n", "max"),
        label=("label", "first"),
    )
    spread = once["most"] - once["least"]
    return pd.DataFrame(
        {
            "x1": names[once["i"]],
            "x2": names[once["j"]],
            "study": once["study"],
            "label": once["label"],
            "r": once["most"].where(spread == 0, np.tanh(once["z"])),
            "n": once["n"],
            "spread": spread,
        }
    )


def pool(findings: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
    """Pool each pair's findings by random-effects meta-analysis on Fisher's z.

    The estimator is DerSimonian and Laird's, from PyMARE. A pair that one study reports keeps
    its r exactly. If any of a pair's studies lacks a sample size above 3, no study can be
    weighted, and the pair gets the plain mean of z.

    Parameters
    ----------
    findings
        x1, x2 and r; n, study and paper where known. Rows without labels are one study.
    level
        Coverage of the confidence interval.

    Returns
    -------
    DataFrame
        One row for each unordered pair: x1, x2, r; low and high, the confidence interval of the
        *mean* correlation; k studies; their total n; se and tau, the standard error and the
        spread between studies on Fisher's z; and method. What cannot be known is missing.
    """
    return pool_studies(by_study(as_findings(findings)), level)


def pool_studies(studies: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
    """`pool`, for rows that `by_study` has prepared (each pair's rows are adjacent)."""
    starts = np.flatnonzero(~studies.duplicated(["x1", "x2"]))
    k = np.diff(starts, append=len(studies))
    z, sizes = fisher(studies["r"]), studies["n"].to_numpy(float)
    variance = 1 / (np.where(sizes > 3, sizes, np.nan) - 3)
    mean, se, tau, n = np.full((4, len(starts)), np.nan)
    weighted = np.zeros(len(starts), dtype=bool)
    # PyMARE fits many analyses in one call if they have equally many studies.
    for count in np.unique(k):
        pairs = np.flatnonzero(k == count)
        rows = starts[pairs] + np.arange(count)[:, None]
        mean[pairs], n[pairs] = z[rows].mean(axis=0), sizes[rows].sum(axis=0)
        if count == 1:
            se[pairs] = np.sqrt(variance[rows[0]])
            continue
        se[pairs] = z[rows].std(axis=0, ddof=1) / np.sqrt(count)
        known = np.isfinite(variance[rows]).all(axis=0)
        if known.any():
            pairs, rows = pairs[known], rows[:, known]
            mean[pairs], se[pairs], tau[pairs] = _random_effects(z[rows], variance[rows])
            weighted[pairs] = True
    half = NormalDist().inv_cdf(0.5 + level / 2) * se
    first = studies.iloc[starts].reset_index(drop=True)
    return first[["x1", "x2"]].assign(
        r=np.where(k == 1, first["r"], np.tanh(mean)),
        low=np.tanh(mean - half),
        high=np.tanh(mean + half),
        k=k,
        n=n,
        se=se,
        tau=tau,
        method=np.select([k == 1, weighted], [SINGLE, RANDOM_EFFECTS], PLAIN_MEAN),
    )


def _random_effects(z: NDArray, variance: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Mean, standard error and tau for each column of (studies, pairs) arrays."""
    from pymare.estimators import DerSimonianLaird  # a second to import, and often not needed

    # Knapp and Hartung's correction gives two studies that agree an interval of no width.
    estimator = DerSimonianLaird(small_sample_correction="wald")
    fit = estimator.fit(z, variance, np.ones((len(z), 1))).params_
    return fit["fe_params"].ravel(), np.sqrt(fit["inv_cov"].ravel()), np.sqrt(fit["tau2"].ravel())
