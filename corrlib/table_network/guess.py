"""A closed-form guess at a table's gaps, and the description of each cell that the network reads.

The guess is the mean of a Gaussian process. It starts from what the names suggest, sees how far
the reported cells are from that, and carries each surprise over to the cells of similar variables.
"""

from typing import NamedTuple

import numpy as np

SIGNED, UNSIGNED = 16, 9  # how many numbers of each kind describe a cell
# The corpus has no samples outside this range, so the network knows nothing of them.
SMALLEST_N, LARGEST_N = 10, 500


class Table(NamedTuple):
    """Arrays of shape (..., variables, variables), all symmetric."""

    r: np.ndarray  # missing where unreported, and on the diagonal
    n: np.ndarray  # the sample size behind each cell, or that a study of the pair would have
    prior: np.ndarray  # r from the names alone
    prior_sd: np.ndarray
    similarity: np.ndarray

    def among(self, variables: np.ndarray) -> "Table":
        return Table(*(part[np.ix_(variables, variables)] for part in self))


class GuessConstants(NamedTuple):
    """The constants of the guess. ``python -m experiments.infilling_tuning`` finds them."""

    prior_weight: float = 0.66  # the share of the names' r that the guess starts from
    prior_diagonal: float = 0.38  # what the names say of a variable with itself
    # Two variables are similar in so far as they have, with these weights:
    by_correlation: float = 0.62  # a high correlation, reported or guessed,
    by_prior: float = 0.71  # a high one from their names,
    by_wording: float = 0.29  # names that read alike,
    by_profile: float = 4.3  # and the same correlations with the other variables.
    by_default: float = 0.028  # the similarity that any two variables have
    ridge: float = 0.056  # added to each variable's similarity with itself
    gap_weight: float = 0.79  # the most that a guessed cell counts in a profile
    own_weight: float = 0.6  # how much a variable's correlation with itself counts there
    # The noise variance of a reported cell: a floor, and multiples of 1 / n and of `stray` squared.
    noise_floor: float = 0.27
    noise_of_sampling: float = 8.9
    noise_of_mixing: float = 40.5


class Guess(NamedTuple):
    """The guess, and the steps toward it that the network also reads."""

    r: np.ndarray
    first_round: np.ndarray
    prior: np.ndarray
    influence: np.ndarray  # of each reported cell on the guesses
    profiles: np.ndarray  # how alike two variables' rows are
    weight: np.ndarray  # of each cell in its row


def guess(table: Table, stray: np.ndarray, constants: GuessConstants) -> Guess:
    """Guess every cell of a batch of tables, in two rounds.

    `stray` has one number for each table: how far, on z, its reported cells stray because they
    come from different studies. It is 0 for the table of one sample.
    """
    r, n, prior, _, similarity = (np.asarray(part, np.float32) for part in table)
    eye = np.eye(r.shape[-1], dtype=np.float32)
    known = np.isfinite(r).astype(np.float32)
    gap = 1 - known - eye
    r = np.nan_to_num(r)
    prior = prior * (1 - eye) + constants.prior_diagonal * eye
    start = constants.prior_weight * prior
    # However large and empty the table, a row's guesses never outweigh its reported cells.
    share = (known.sum(-1, keepdims=True) + 1) / (gap.sum(-1, keepdims=True) + 1)
    weight = known + gap * share.clip(max=constants.gap_weight)
    in_profile = np.sqrt(weight) + constants.own_weight * eye
    in_profile /= np.sqrt(weight.sum(-1, keepdims=True) + 1)
    noise = constants.noise_floor + constants.noise_of_sampling / n.clip(SMALLEST_N, LARGEST_N)
    noise += constants.noise_of_mixing * stray.astype(np.float32)[:, None, None] ** 2
    by_names = constants.by_prior * prior + constants.by_wording * similarity**3

    rounds = [prior]
    for _ in range(2):
        filled = r + gap * rounds[-1] + eye
        profiles = (filled * in_profile) @ (filled * in_profile).mT
        values, vectors = np.linalg.eigh(constants.by_correlation * filled + by_names)
        kernel = _rebuild(values.clip(0) + constants.ridge, vectors)
        kernel += constants.by_profile * profiles + constants.by_default
        shift, influence = condition(kernel, known * (r - start), known, noise)
        rounds.append(np.clip(start + shift, -0.95, 0.95))
    return Guess(rounds[2], rounds[1], prior, influence, profiles, weight)


def condition(
    kernel: np.ndarray, residual: np.ndarray, known: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian process's mean given the known cells, and the weight of each of those cells.

    Cells (i, j) and (k, l) covary as K[i, k] K[j, l] + K[i, l] K[j, k], as in a Wishart matrix.
    That covariance acts on a table X as K X K, so conjugate gradients never have to form it.
    """

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("bij,bij->b", a, b)[:, None, None] + np.float32(1e-12)

    weights = np.zeros_like(residual)
    direction = residual
    size = dot(residual, residual)
    for _ in range(min(8 + kernel.shape[-1] // 2, 100)):
        image = known * (kernel @ direction @ kernel + noise * direction)
        step = size / dot(direction, image)
        weights, residual = weights + step * direction, residual - step * image
        previous, size = size, dot(residual, residual)
        direction = residual + size / previous * direction
    weights = (weights + weights.mT) / 2
    return kernel @ weights @ kernel, weights


def network_inputs(
    table: Table, stray: np.ndarray, constants: GuessConstants
) -> tuple[np.ndarray, ...]:
    """Describe each cell of a batch of tables. Saved networks depend on every number here.

    The multipliers only bring the inputs to about the same size.

    Returns
    -------
    signed : array (tables, variables, variables, SIGNED)
        What changes sign when a variable is reverse-scored. The first is the guess, as z.
    unsigned : array (tables, variables, variables, UNSIGNED)
        What does not. The first is each cell's weight in its row.
    """
    guessed = guess(table, stray, constants)
    r, n, _, prior_sd, similarity = (np.asarray(part, np.float32) for part in table)
    eye = np.eye(r.shape[-1], dtype=np.float32)
    known = np.isfinite(r).astype(np.float32)
    r = np.nan_to_num(r)
    # The mean of the cells with nearly the same names, such as the same pair a year later.
    alike = similarity**7
    namesakes = alike @ r @ alike / (abs(alike) @ known @ abs(alike) + 0.1)
    # Partial correlations tell how far a cell could move before the matrix became impossible.
    spectrum = np.linalg.eigh(r + (1 - known - eye) * guessed.r + eye)
    partial, room = _partials(*spectrum, ridge=0.04)
    broad, broad_room = _partials(*spectrum, ridge=0.4)
    reported_in_row = np.log1p(known.sum(-1, keepdims=True).clip(max=30))
    correlations = guessed.r, r, guessed.first_round, guessed.prior
    signed = [
        *(np.arctanh(x.clip(-0.97, 0.97)) * (1 - eye) for x in correlations),
        *(known * (r - guessed.r) * 4, guessed.influence * 2, guessed.profiles * 3, namesakes),
        *(partial * 2, partial * room * 2, broad * 3, broad * broad_room * 3),
        *(similarity / 2, similarity**3, alike),
        np.full_like(r, 0.2),  # the direction in which variables are usually scored
    ]
    unsigned = [
        *(guessed.weight + eye, known * 2 - 1, eye * 2),
        stray.astype(np.float32)[:, None, None] * 10,
        10 / np.sqrt(n.clip(SMALLEST_N, LARGEST_N)) - 1,
        np.log(prior_sd.clip(0.05, 1) * 4) * (1 - eye),
        np.log(room.clip(0.02, 1.5)) + 0.5,
        (reported_in_row + reported_in_row.mT) / 2 - 2,
        np.log1p((known @ known).clip(max=30)) - 1.5,  # the triangles that the cell would close
    ]
    return np.stack(signed, -1), np.stack(np.broadcast_arrays(*unsigned), -1)


def _rebuild(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (vectors * values[..., None, :]) @ vectors.mT


def _partials(values: np.ndarray, vectors: np.ndarray, ridge: float) -> tuple[np.ndarray, ...]:
    """Each pair's correlation given all other variables, and the r that one unit of it is worth."""
    precision = _rebuild(1 / (values.clip(0) + ridge), vectors)
    root = np.sqrt(np.diagonal(precision, axis1=-2, axis2=-1))
    scale = root[..., :, None] * root[..., None, :]
    partial = (np.eye(values.shape[-1], dtype=np.float32) - 1) * precision / scale
    return partial, 1 / (scale * (1.001 - partial**2))
