"""The probability that the test of a correlation is significant, and the n that it takes.

The test of a regression coefficient is the test of a partial correlation, which behaves like a
plain correlation in a sample that is smaller by one for each control (Fisher 1924).
"""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from corrlib.errors import CorrlibError
from corrlib.findings.fisher import t_scale

SMALLEST_N, LARGEST_N = 4, 10_000_000
_QUANTILES = (np.arange(1000) + 0.5) / 1000


def power(r: ArrayLike, n: ArrayLike, alpha: float = 0.05) -> np.ndarray:
    """The power of the two-sided test of a Pearson correlation whose true value is `r`.

    The test's exact critical value, with Fisher's normal approximation to the sample's z. For a
    partial correlation, subtract the number of controls from `n`.
    """
    z = np.arctanh(r)
    return significant(z, n, alpha) + significant(-z, n, alpha)


def sample_size(r: float, wanted: float = 0.8, alpha: float = 0.05) -> int | None:
    """The smallest n with the `wanted` power if the truth is `r`, or None past ten million."""
    return smallest_n(lambda n: float(power(r, n, alpha)), wanted)


def chance_of_success(
    z_mean: ArrayLike, z_sd: ArrayLike, n: ArrayLike, degrees: float, alpha: float = 0.05
) -> np.ndarray:
    """The chance of a significant positive result, also called assurance.

    It is the power in that direction, averaged over a true Fisher's z that follows Student's t
    with this mean, standard deviation and degrees of freedom. `z_sd` must leave out sampling
    error, which the power already counts. For a negative result, negate `z_mean`.
    """
    size = np.asarray(n, float)[..., None]
    return significant(possible_z(z_mean, z_sd, degrees), size, alpha).mean(axis=-1)


def possible_z(z_mean: ArrayLike, z_sd: ArrayLike, degrees: float) -> np.ndarray:
    """A thousand equally likely values of that Student's t, along a new last axis."""
    mean, sd = (np.asarray(x, float)[..., None] for x in (z_mean, z_sd))
    return mean + t_scale(sd, degrees) * stdtrit(degrees, _QUANTILES)


def significant(z: np.ndarray, n: ArrayLike, alpha: float) -> np.ndarray:
    """The chance of a significant positive result when the true Fisher's z is `z`."""
    n = np.asarray(n, float)
    critical = np.arcsinh(-stdtrit(n - 2, alpha / 2) / np.sqrt(n - 2))  # the critical t, as a z
    bias = np.tanh(z) / (2 * (n - 1))
    return ndtr((z + bias - critical) * np.sqrt(n - 3))


def smallest_n(reached: Callable[[int], float], wanted: float) -> int | None:
    """The first sample size at which a rising probability reaches `wanted`, if any does."""
    sizes = range(SMALLEST_N, LARGEST_N + 1)
    place = bisect_left(sizes, wanted, key=reached)
    return sizes[place] if place < len(sizes) else None


def check_sizes(n: ArrayLike, controls: int) -> None:
    """Refuse a sample size that the test cannot have."""
    sizes, least = np.asarray(n, float), SMALLEST_N + controls
    if not ((sizes >= least) & (sizes <= LARGEST_N) & (sizes == sizes.round())).all():
        raise CorrlibError(f"n is {n!s:.60}. Give a whole number from {least} to {LARGEST_N:,}.")
