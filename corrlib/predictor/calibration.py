"""From the committee's answer and earlier papers to a distribution for a new study.

On Fisher's z, a new study reports the prediction plus an error with Student's t distribution. Its
variance is the doubt about that study's true correlation, plus sampling error, 1/(n - 3). Part of
the doubt is common to all studies of the pair, and earlier papers remove that part as they add up.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from corrlib.findings.fisher import TYPICAL_N, fisher, new_study_scale, t_reach

Answers = dict[str, np.ndarray]
"""Named arrays, with one value in each for every pair."""

POOLED = ["papers", "pooled_z", "pooled_se", "tau"]
# A pair's tau is shrunk toward the usual tau in metaBUS, with a prior worth four papers.
_USUAL_TAU, _TAU_PRIOR = 0.12, 4
# A paper further than this from its pair's median z has usually scored a scale in reverse. The
# heavy tails of the t allow for that, so it must not swell tau as well.
_FARTHEST = 0.3


def pool_papers(findings: pd.DataFrame) -> pd.DataFrame:
    """The `POOLED` columns for each `pair` that two or more papers report.

    A paper counts once, with the mean of its findings. Few papers say little about tau, and the
    usual estimators often give 0, so tau is shrunk here.
    """
    variance = 1 / np.maximum(findings["n"].fillna(TYPICAL_N) - 3, 1)
    rows = findings[["pair", "paper"]].assign(z=fisher(findings["r"]), variance=variance)
    papers = rows.groupby(["pair", "paper"]).mean()
    papers = papers[papers.groupby("pair")["z"].transform("size") >= 2]
    pairs = papers.groupby("pair")
    count = pairs.size()
    gaps = (papers["z"] - pairs["z"].transform("median")).clip(-_FARTHEST, _FARTHEST)
    excess = (gaps.groupby("pair").var() - pairs["variance"].mean()).clip(lower=0)
    between = ((count - 1) * excess + _TAU_PRIOR * _USUAL_TAU**2) / (count - 1 + _TAU_PRIOR)
    weight = 1 / papers["variance"].add(between, level="pair")
    total = weight.groupby("pair").sum()
    mean = (weight * papers["z"]).groupby("pair").sum() / total
    columns = [count, mean, total**-0.5, between**0.5]
    return pd.DataFrame(dict(zip(POOLED, columns, strict=True))).round(3)


@dataclass(frozen=True)
class Calibration:
    """The parameters of that distribution, learned from the errors on unseen papers."""

    stretch: float
    shift: float
    """The slope and intercept of reported on predicted r, applied to the committee's z."""
    doubt: list[float]
    """Coefficients of the log of the doubt, one for each of `_signs_of_doubt`."""
    common: float
    """The share of the squared doubt that is common to all studies of a much-studied pair."""
    own: float
    """Multiplies such a pair's tau, to give the doubt that no number of papers removes."""
    degrees: float
    typical_n: float

    @classmethod
    def fit(cls, answers: Answers, r: np.ndarray, n: np.ndarray) -> "Calibration":
        """Maximise the likelihood, then widen or narrow until 90% intervals cover 90%."""
        from scipy import optimize, special

        typical_n = float(np.nanmedian(n)) if np.isfinite(n).any() else TYPICAL_N
        z, n = fisher(r), np.nan_to_num(n, nan=typical_n)
        predicted = answers["r"]
        # Ridge regression keeps a small corpus near a stretch of 1 and no shift.
        design = np.column_stack([predicted, np.ones(len(r))])
        change = np.linalg.solve(design.T @ design + np.diag([1, 100]), design.T @ (r - predicted))
        stretch, shift = (change + np.array([1, 0])).round(4).tolist()
        signs = _signs_of_doubt(answers)
        start = np.r_[np.log(0.2), np.zeros(signs.shape[1] - 1), -1, 0, 1]

        def build(values: np.ndarray) -> Calibration:
            *doubt, common, own, degrees = values.tolist()
            shares = float(special.expit(common)), float(np.exp(own)), 2.5 + float(np.exp(degrees))
            return cls(stretch, shift, doubt, *shares, typical_n)

        def errors(trial: Calibration) -> tuple[np.ndarray, np.ndarray]:
            centre, doubt = trial._combine(answers, signs)
            scale = new_study_scale(doubt, n, trial.degrees)
            return (z - centre) / scale, scale

        def cost(values: np.ndarray) -> float:
            trial = build(values)
            (error, scale), degrees = errors(trial), trial.degrees
            misfit = np.log(scale) + (degrees + 1) / 2 * np.log1p(error**2 / degrees)
            constant = special.betaln(degrees / 2, 0.5) + np.log(degrees) / 2
            # A weak pull toward the start keeps a small corpus from fitting noise.
            return misfit.mean() + constant + 2 * ((values - start) ** 2).sum() / len(z)

        # Round, so that machines that differ in the last bit agree.
        best = build(optimize.minimize(cost, start, method="BFGS", tol=1e-6).x.round(3))

        def widen(step: float) -> Calibration:
            doubt = [best.doubt[0] + step, *best.doubt[1:]]
            return replace(best, doubt=doubt, own=best.own * float(np.exp(step)))

        def miss(step: float) -> float:
            inside = abs(errors(widen(step))[0]) <= t_reach(0.9, best.degrees)
            return abs(inside.mean() - 0.9)

        return widen(min(np.linspace(-1, 1, 201).tolist(), key=miss))

    def __call__(self, answers: Answers) -> Answers:
        """The answers with the predicted z, and z_sd, the doubt about it."""
        z, doubt = self._combine(answers, _signs_of_doubt(answers))
        return answers | {"z": z, "z_sd": doubt}

    def _combine(self, answers: Answers, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z = self.stretch * fisher(answers["r"]) + self.shift
        doubt = np.exp(signs @ self.doubt)
        known = np.flatnonzero(answers["papers"])
        common = self.common * doubt[known] ** 2
        trust = common / (common + answers["pooled_se"][known] ** 2)
        z[known] += trust * (answers["pooled_z"][known] - z[known])
        own = np.minimum(doubt[known] ** 2 - common, (self.own * answers["tau"][known]) ** 2)
        doubt[known] = np.sqrt((1 - trust) * common + own)
        return z, doubt


def _signs_of_doubt(answers: Answers) -> np.ndarray:
    size, expected = abs(answers["r"]), np.log(answers["error"] / 0.15 + 0.1)
    unknown = [1 - answers["familiarity"], 1 - answers["other_familiarity"]]
    return np.column_stack([np.ones(len(size)), size, answers["likeness"], expected, *unknown])
