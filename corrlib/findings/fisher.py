"""Fisher's z, on which correlations are pooled and the errors of predictions follow Student's t."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The sample size assumed where no finding gives one.
TYPICAL_N = 150.0


def fisher(r: ArrayLike) -> NDArray[np.float64]:
    """Fisher's z, kept finite at r = ±1."""
    return np.arctanh(np.clip(np.asarray(r, dtype=float), -0.9999, 0.9999))


def t_scale(sd: np.ndarray | float, degrees: float) -> np.ndarray:
    """The scale of the Student's t that has this standard deviation."""
    return sd * np.sqrt(1 - 2 / degrees)


def new_study_scale(doubt: np.ndarray | float, n: np.ndarray, degrees: float) -> np.ndarray:
    """The scale of a reported z around a prediction: `doubt` of the truth, and sampling error."""
    return t_scale(np.sqrt(doubt**2 + 1 / np.maximum(n - 3, 1)), degrees)


def t_reach(level: float, degrees: float) -> float:
    """How many scales on either side of a prediction hold a share `level` of the errors."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.5 + level / 2))
