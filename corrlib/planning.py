"""From a predicted correlation to the sample size of a study, and its chance of success."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtr, stdtrit

from corrlib.errors import CorrlibError, check_share
from corrlib.findings.fisher import t_scale
from corrlib.findings.frame import as_names
from corrlib.models import as_predictor

SMALLEST_N, LARGEST_N = 4, 10_000_000
_QUANTILES = (np.arange(1000) + 0.5) / 1000


def power(r: ArrayLike, n: ArrayLike, alpha: float = 0.05) -> np.ndarray:
    """The power of the two-sided test of a Pearson correlation whose true value is `r`.

    The test's exact critical value, with Fisher's normal approximation to the sample's z.
    """
    z = np.arctanh(r)
    return _significant(z, n, alpha) + _significant(-z, n, alpha)


def chance_of_success(
    z_mean: ArrayLike, z_sd: ArrayLike, n: ArrayLike, degrees: float, alpha: float = 0.05
) -> np.ndarray:
    """The chance of a significant positive result, also called assurance.

    It is the power in that direction, averaged over a true Fisher's z that follows Student's t
    with this mean, standard deviation and degrees of freedom. `z_sd` must leave out sampling
    error, which the power already counts. For a negative result, negate `z_mean`.
    """
    mean, sd, size = (np.asarray(x, float)[..., None] for x in (z_mean, z_sd, n))
    true_z = mean + t_scale(sd, degrees) * stdtrit(degrees, _QUANTILES)
    return _significant(true_z, size, alpha).mean(axis=-1)


def prior_mean(predicted: pd.DataFrame) -> np.ndarray:
    """The mean of the true Fisher's z for rows from ``predict``: the middle of their intervals.

    Near zero, the predicted r leans a little away from it, to catch more negative correlations.
    """
    return np.arctanh(predicted[["low", "high"]].to_numpy()).mean(axis=1)


@dataclass(frozen=True, repr=False)
class Plan:
    """What `plan` found. It prints as sentences, and `to_frame` gives its numbers.

    Attributes
    ----------
    x1, x2, r, low, high
        The prediction, with the 90% interval of what a study of `n` (or a typical one) reports.
    familiar
        False if a name is unlike those that the model learned from.
    prior_mean, prior_sd, degrees
        The prior for the true correlation on Fisher's z: Student's t, without sampling error.
    effect, power, n_for_power
        The sample size that has this power if the true correlation is `effect`.
    n, chance_at_n
        The chance of a significant result in the predicted direction, if `n` was given.
    chance, n_for_chance, best_chance
        The sample size that has the wanted chance, and the chance that an endless one would have.
        A sample size is None where none up to ten million is enough.
    alpha
        The level of the two-sided test.
    """

    x1: str
    x2: str
    r: float
    low: float
    high: float
    familiar: bool
    prior_mean: float
    prior_sd: float
    degrees: float
    alpha: float
    effect: float
    power: float
    n_for_power: int | None
    n: int | None
    chance_at_n: float | None
    chance: float
    n_for_chance: int | None
    best_chance: float

    def chance_at(self, n: ArrayLike) -> np.ndarray:
        """The chance of a significant result in the predicted direction, at each sample size."""
        _check_sizes(n)
        mean = -self.prior_mean if self.r < 0 else self.prior_mean
        return chance_of_success(mean, self.prior_sd, n, self.degrees, self.alpha)

    def to_frame(self) -> pd.DataFrame:
        """The attributes as one row."""
        return pd.DataFrame([asdict(self)])

    def __repr__(self) -> str:
        study = f"a study of {self.n:,}" if self.n else "a typical study"
        lines = [
            f"{self.x1} with {self.x2}: predicted r = {self.r:z.2f}",
            f"90% interval for what {study} reports: {self.low:z.2f} to {self.high:z.2f}",
            f"Prior for the true correlation, on Fisher's z: mean {self.prior_mean:z.3f}, "
            f"SD {self.prior_sd:.3f}",
            "",
            f"If the true r is {self.effect:z.3g} (two-sided test, alpha = {self.alpha:g}):",
            f"  {_percent(self.power)} power needs {_needed(self.n_for_power)}.",
            *self._chances(),
        ]
        if not self.familiar:
            lines += [
                "",
                "A name is unlike those the model learned from. Trust these figures less.",
            ]
        return "\n".join(lines)

    def _chances(self) -> list[str]:
        direction = "negative" if self.r < 0 else "positive"
        lines = [f"Averaged over the uncertainty, for a significant {direction} correlation:"]
        if self.n_for_power:
            chance = self.chance_at(self.n_for_power)
            lines.append(f"  n = {self.n_for_power:,} has a chance of {chance:.0%}.")
        if self.n and self.n != self.n_for_power:
            lines.append(f"  n = {self.n:,} has a chance of {self.chance_at_n:.0%}.")
        if self.chance < self.best_chance:
            return [
                *lines,
                f"  A chance of {_percent(self.chance)} needs {_needed(self.n_for_chance)}.",
            ]
        return [
            *lines,
            f"  No sample size reaches {_percent(self.chance)}: the chance that the true "
            f"correlation is {direction} at all is {self.best_chance:.1%}.",
        ]


def plan(
    x1: str,
    x2: str,
    *,
    n: int | None = None,
    effect: float | None = None,
    power: float = 0.8,
    chance: float = 0.8,
    alpha: float = 0.05,
    model: Any = None,
) -> Plan:
    """Plan a study of the correlation between two variables.

    Parameters
    ----------
    x1, x2 : str
        The variables' names.
    n : int, optional
        A sample size that you are considering.
    effect : float, optional
        The smallest correlation of interest, to use for power in place of the predicted one.
    power : float
        The power wanted if the true correlation is `effect`.
    chance : float
        The chance wanted of a significant result in the predicted direction, averaged over the
        uncertainty of the prediction.
    alpha : float
        The level of the two-sided test.
    model : Predictor, optional
        The shipped one by default.

    Returns
    -------
    Plan
    """
    for name, share in {"power": power, "chance": chance, "alpha": alpha}.items():
        check_share(share, name)
    if effect is not None and not 0 < abs(effect) < 1:
        raise CorrlibError(f"effect is {effect:g}. Give a correlation between -1 and 1, not 0.")
    if n is not None:
        _check_sizes(n)
    model = as_predictor(model, "plan")
    predicted = model.predict([as_names([x1, x2], "The two names")], n=n)
    row, mean = predicted.iloc[0], float(prior_mean(predicted)[0])
    sd, degrees = float(row.z_sd), float(model.degrees)
    as_predicted = -mean if row.r < 0 else mean
    effect = float(row.r) if effect is None else effect
    best = float(stdtr(degrees, as_predicted / t_scale(sd, degrees)))

    def chance_at(size: int) -> float:
        return float(chance_of_success(as_predicted, sd, size, degrees, alpha))

    return Plan(
        x1=row.x1,
        x2=row.x2,
        r=float(row.r),
        low=float(row.low),
        high=float(row.high),
        familiar=bool(row.familiar),
        prior_mean=mean,
        prior_sd=sd,
        degrees=degrees,
        alpha=alpha,
        effect=effect,
        power=power,
        n_for_power=sample_size(effect, power, alpha),
        n=None if n is None else int(n),
        chance_at_n=None if n is None else chance_at(n),
        chance=chance,
        n_for_chance=_smallest(chance_at, chance) if chance < best else None,
        best_chance=best,
    )


def sample_size(r: float, wanted: float = 0.8, alpha: float = 0.05) -> int | None:
    """The smallest n with the `wanted` power if the truth is `r`, or None past ten million."""
    return _smallest(lambda n: float(power(r, n, alpha)), wanted)


def _significant(z: Any, n: ArrayLike, alpha: float) -> np.ndarray:
    """The chance of a significant positive result when the true Fisher's z is `z`."""
    n = np.asarray(n, float)
    critical = np.arcsinh(-stdtrit(n - 2, alpha / 2) / np.sqrt(n - 2))  # the critical t, as a z
    bias = np.tanh(z) / (2 * (n - 1))
    return ndtr((z + bias - critical) * np.sqrt(n - 3))


def _smallest(reached: Callable[[int], float], wanted: float) -> int | None:
    sizes = range(SMALLEST_N, LARGEST_N + 1)
    place = bisect_left(sizes, wanted, key=reached)
    return sizes[place] if place < len(sizes) else None


def _check_sizes(n: ArrayLike) -> None:
    sizes = np.asarray(n, float)
    if not ((sizes >= SMALLEST_N) & (sizes <= LARGEST_N) & (sizes == sizes.round())).all():
        raise CorrlibError(f"n is {n!s:.60}. Give a whole number from 4 to {LARGEST_N:,}.")


def _needed(n: int | None) -> str:
    return f"n = {n:,}" if n else f"more than {LARGEST_N:,} people"


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
