"""How close predictions come to reported correlations."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.errors import CorrlibError
from corrlib.findings.frame import paper_ids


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
    spread = scores.iloc[1:] if papers > 1 else scores.iloc[:0]
    return pd.DataFrame(
        {"value": scores.iloc[0], "low": spread.quantile(0.025), "high": spread.quantile(0.975)}
    )
