"""Testing a model: splits that are the same on every machine, and scores with their uncertainty."""

from hashlib import sha256

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.errors import CorrlibError
from corrlib.findings.frame import paper_ids

FIRST_TEST_YEAR = 2007


def split(
    findings: pd.DataFrame, by: str = "paper", fold: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Divide findings into training, validation and test sets.

    Each paper or row falls in one of 100 buckets by the sha256 of its id. Fold 0 tests on buckets
    0 to 19, validates on 20 to 27 and trains on the rest; fold k shifts all three by 20k.

    Parameters
    ----------
    findings : DataFrame
        With the column paper, and year for the split by year. The split by row needs neither.
    by : {"paper", "row", "year"}
        "paper" tests on papers never seen, which is a user's position. "row" is the split of
        Bagrow et al. (2018); it hashes the column ``row``, or else the row's position. "year"
        tests on 2007 and later, and validates on a tenth of the earlier papers.
    fold : int
        0 to 4. The split by year has only fold 0.

    Returns
    -------
    train, validation, test : DataFrame
        With the index of `findings`.
    """
    if by not in ("paper", "row", "year"):
        raise CorrlibError(f"by is {by!r}. Use 'paper', 'row' or 'year'.")
    if fold not in range(1 if by == "year" else 5):
        raise CorrlibError(f"fold is {fold!r}. Use 0 to 4, or only 0 for the split by year.")
    if by == "row":
        ids = _column(findings, "row") if "row" in findings else pd.Series(range(len(findings)))
        bucket = _buckets(ids)
    else:
        bucket = _buckets(_column(findings, "paper"))
    if by == "year":
        test = (_column(findings, "year") >= FIRST_TEST_YEAR).to_numpy()
        validation = ~test & (bucket < 10)
    else:
        bucket = (bucket - 20 * fold) % 100
        test, validation = bucket < 20, (bucket >= 20) & (bucket < 28)
    return findings[~test & ~validation], findings[validation], findings[test]


def _column(findings: pd.DataFrame, name: str) -> pd.Series:
    if name not in findings or findings[name].isna().any():
        raise CorrlibError(f"This split needs a {name} for every finding. Fill in that column.")
    return findings[name]


def _buckets(ids: pd.Series) -> np.ndarray:
    codes, distinct = ids.factorize()
    keys = pd.Series(distinct).convert_dtypes().tolist()  # so that the id 12.0 is written "12"
    hashed = [int(sha256(str(key).encode()).hexdigest()[:8], 16) % 100 for key in keys]
    return np.array(hashed, dtype=int)[codes]


def score(
    findings: pd.DataFrame,
    predictions: pd.DataFrame | ArrayLike,
    *,
    resamples: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Score predictions against reported correlations.

    Parameters
    ----------
    findings : DataFrame
        With the reported r. Findings of one paper are not independent, so the uncertainty comes
        from resampling whole papers (or studies, or rows, where those ids are missing).
    predictions : DataFrame or array
        One for each finding, in order: a frame with r, and low and high if it has intervals.
    resamples, seed : int
        The number of bootstrap replicates, and their seed.

    Returns
    -------
    DataFrame
        Rows R (Pearson's, between predicted and reported r), RMSE, MAE, sign accuracy (among
        findings with r other than 0) and, given intervals, coverage and width. Columns value,
        and low and high for its 95% bootstrap interval.
    """
    if not isinstance(predictions, pd.DataFrame):
        predictions = pd.DataFrame({"r": np.asarray(predictions)})
    if len(predictions) != len(findings) or findings.empty:
        raise CorrlibError(
            f"There are {len(findings):,} findings and {len(predictions):,} predictions. "
            "Scoring needs some findings, and one prediction for each."
        )
    r, guess = findings["r"].to_numpy(float), predictions["r"].to_numpy(float)
    if np.isnan(r + guess).any():
        raise CorrlibError("A reported or predicted r is missing. Drop those rows before scoring.")
    x, y = r - r.mean(), guess - guess.mean()
    terms = {"count": 1.0, "x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}
    terms |= {"square": (r - guess) ** 2, "MAE": abs(r - guess)}
    terms |= {"signed": r != 0, "agree": r * guess > 0}
    if "low" in predictions and "high" in predictions:
        low, high = predictions["low"].to_numpy(), predictions["high"].to_numpy()
        terms |= {"coverage": (low <= r) & (r <= high), "width": high - low}

    # Every score is a function of sums, so a replicate only reweights the papers' sums.
    sums = (
        pd.DataFrame(terms).groupby(paper_ids(findings).factorize(sort=True)[0]).sum().astype(float)
    )
    rng, papers, table = np.random.default_rng(seed), len(sums), sums.to_numpy()
    draws = (rng.integers(papers, size=papers) for _ in range(resamples))
    totals = [table.sum(0), *(np.bincount(draw, minlength=papers) @ table for draw in draws)]
    mean = pd.DataFrame(totals, columns=sums.columns)
    mean = mean.div(mean["count"], axis=0)
    variance = (mean.xx - mean.x**2) * (mean.yy - mean.y**2)
    scores = pd.DataFrame(
        {
            "R": (mean.xy - mean.x * mean.y) / variance.where(variance > 1e-20) ** 0.5,
            "RMSE": mean.square**0.5,
            "MAE": mean.MAE,
            "sign accuracy": mean.agree / mean.signed,
        }
    ).join(mean.filter(["coverage", "width"]))
    replicates = scores.iloc[1:] if papers > 1 else scores.iloc[:0]
    low, high = replicates.quantile(0.025), replicates.quantile(0.975)
    return pd.DataFrame({"value": scores.iloc[0], "low": low, "high": high})
