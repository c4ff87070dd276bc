"""From a committee's answers to a distribution, learned from its errors on unseen papers.

On Fisher's z, a new study reports the prediction plus an error with Student's t distribution. Its
variance has two parts: doubt about that study's true correlation, and sampling error, 1/(n - 3).
"""

from dataclasses import dataclass, replace

import numpy as np

from corrlib.findings.fisher import TYPICAL_N, fisher, new_study_scale, t_reach
from corrlib.predictor.committee import Answers

_NEGATIVES = 0.525  # a half, with a margin for the next sample of papers
_MOST_LEAN = 0.04


@dataclass(frozen=True)
class Calibration:
    """The parameters of that distribution."""

    shrink: float
    """Multiplies the committee's z, which is a little too bold on new papers."""
    lean: float
    """How far a guess near zero is moved down, so that half of the clearly negative findings are
    predicted negative. Most findings are positive, so a best guess would miss most of them."""
    doubt: list[float]
    """Coefficients of the log standard deviation of the true z, one for each of `_clues`."""
    degrees: float
    typical_n: float

    @classmethod
    def fit(cls, answers: Answers, r: np.ndarray, n: np.ndarray) -> "Calibration":
        """Maximise the likelihood, then widen or narrow until 90% intervals cover 90%."""
        from scipy import optimize, stats

        given = n[~np.isnan(n)]
        typical_n = float(np.median(given)) if len(given) else TYPICAL_N
        z, clues = fisher(r), _clues(answers)
        start = np.r_[1.0, np.log(0.2), np.zeros(clues.shape[1] - 1), np.log(3.0)]

        def build(values: np.ndarray) -> Calibration:
            degrees = 2.5 + float(np.exp(values[-1]))
            return cls(float(values[0]), 0.0, values[1:-1].tolist(), degrees, typical_n)

        def cost(values: np.ndarray) -> float:
            trial = build(values)
            scale = trial._scale(np.exp(clues @ trial.doubt), n)
            fit = stats.t.logpdf(z, trial.degrees, trial._centre(answers), scale).sum()
            # A weak pull toward the start keeps a small corpus from fitting noise.
            return float(2 * ((values - start) ** 2).sum() - fit) / len(z)

        # Converge fully, then round, so that machines that differ in the last bit agree.
        found = optimize.minimize(cost, start, method="BFGS", jac="3-point", tol=1e-8)
        best = build(found.x.round(4))
        trials = [replace(best, lean=lean) for lean in np.linspace(0, _MOST_LEAN, 17).tolist()]
        negative = r <= -0.1
        wanted = _NEGATIVES * negative.sum()
        enough = (trial for trial in trials if (trial(answers)["z"][negative] < 0).sum() >= wanted)
        best = next(enough, trials[-1])
        errors = abs(z - best(answers)["centre"])

        def widen(step: float) -> Calibration:
            return replace(best, doubt=[best.doubt[0] + step, *best.doubt[1:]])

        def miss(step: float) -> float:
            reach = best.half_width(np.exp(clues @ widen(step).doubt), n, 0.9)
            return abs(float(np.mean(errors <= reach)) - 0.9)

        return widen(min(np.linspace(-1, 1, 201).tolist(), key=miss))

    def __call__(self, answers: Answers) -> Answers:
        """The answers with their distribution's centre and z_sd, and z, the guess to report."""
        centre = self._centre(answers)
        z = centre - self.lean * np.exp(-((centre / 0.12) ** 2))
        return answers | {"centre": centre, "z": z, "z_sd": np.exp(_clues(answers) @ self.doubt)}

    def _centre(self, answers: Answers) -> np.ndarray:
        return self.shrink * fisher(answers["r"])

    def half_width(self, z_sd: np.ndarray, n: np.ndarray, level: float) -> np.ndarray:
        return t_reach(level, self.degrees) * self._scale(z_sd, n)

    def _scale(self, z_sd: np.ndarray, n: np.ndarray) -> np.ndarray:
        return new_study_scale(z_sd, np.nan_to_num(n, nan=self.typical_n), self.degrees)


def _clues(answers: Answers) -> np.ndarray:
    """What tells that a prediction is less sure."""
    size, cosine = abs(answers["r"]), answers["cosine"]
    expected = [np.log(answers["spread"] / 0.15), np.log(0.5 + 10 * answers["discord"])]
    unknown = [1 - answers["familiarity"], 1 - answers["other_familiarity"]]
    return np.column_stack([np.ones(len(size)), size**0.5, size, cosine, *expected, *unknown])
