"""What the table network reads: a table's cells, and closed-form guesses at its gaps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SIGNED, UNSIGNED = 12, 8
DEGREES = 4  # of the Student's t that the network's errors follow


class Table(NamedTuple):
    """Arrays of shape (..., variables, variables), all symmetric."""

    r: np.ndarray  # missing where unreported, and on the diagonal
    n: np.ndarray  # the sample size behind each cell, or that a study of the pair would have
    prior: np.ndarray  # r from the names alone
    prior_sd: np.ndarray
    similarity: np.ndarray


def network_inputs(table: Table, mixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Describe each cell of a batch of tables; `mixed` marks those drawn from several samples.

    Returns
    -------
    signed : array (tables, variables, variables, SIGNED)
        What changes sign when a variable is reverse-scored. The first is the best guess at z.
    unsigned : array (tables, variables, variables, UNSIGNED)
        What does not. The first marks the reported cells and the diagonal.
    """
    r, n, prior, prior_sd, similarity = (np.asarray(part, np.float32) for part in table)
    eye = np.eye(r.shape[-1], dtype=np.float32)
    known = np.isfinite(r).astype(np.float32)
    gap, r = 1 - known - eye, np.nan_to_num(r)
    # The corpus has no samples outside this range, so the network knows nothing of them.
    n = np.clip(n, 10, 500)
    prior = prior * (1 - eye) + 0.35 * eye
    names = 0.65 * prior + 0.25 * similarity**3

    guesses = [prior]
    for _ in range(2):
        profiles = _profiles(r + gap * guesses[-1] + eye, known, gap)
        overlap = _spectral(0.7 * (r + gap * guesses[-1] + eye) + names, lambda x: x.clip(0))
        kernel = overlap + 4 * profiles + 0.025 + 0.05 * eye
        shift, weights = _condition(kernel, known * (r - 0.6 * prior), known, 0.26 + 8.5 / n)
        guesses.append(np.clip(0.6 * prior + shift, -0.95, 0.95))

    # Partial correlations tell how far a cell could move before the matrix became impossible.
    precision = _spectral(r + gap * guesses[2] + eye, lambda x: 1 / (x.clip(0) + 0.05))
    root = np.sqrt(np.diagonal(precision, axis1=-2, axis2=-1))
    scale = root[..., :, None] * root[..., None, :]
    partial = (eye - 1) * precision / scale
    room = 1 / (scale * (1.001 - partial**2))
    degree = np.log1p(known.sum(-1, keepdims=True).clip(max=30))
    signed = [
        *(np.arctanh(x.clip(-0.97, 0.97)) * (1 - eye) for x in (guesses[2], r, guesses[1], prior)),
        known * (r - guesses[2]) * 4,
        weights * 2,
        partial * 2,
        partial * room * 2,
        profiles * 3,
        similarity / 2,
        similarity**3,
        np.full_like(r, 0.2),  # the direction in which variables are usually scored
    ]
    unsigned = [
        known + eye,
        eye * 2,
        10 / np.sqrt(n) - 1,
        np.log(prior_sd.clip(0.05, 1) * 4) * (1 - eye),
        np.log(room.clip(0.02, 1.5)) + 0.5,
        (degree + degree.mT) / 2 - 2,
        np.log1p((known @ known).clip(max=30)) - 1.5,
        mixed.astype(np.float32)[:, None, None],
    ]
    return np.stack(signed, -1), np.stack(np.broadcast_arrays(*unsigned), -1)


def _spectral(matrix: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def _profiles(filled: np.ndarray, known: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """How alike two variables' rows are. Guesses never outweigh a row's reported cells."""
    share = (known.sum(-1, keepdims=True) + 1) / (gap.sum(-1, keepdims=True) + 1)
    weight = known + gap * np.sqrt(share.clip(max=1))
    rows = filled * (weight + 0.7 * (1 - known - gap))
    rows /= np.sqrt((weight**2).sum(-1, keepdims=True) + 1)
    return rows @ rows.mT


def _condition(
    kernel: np.ndarray, residual: np.ndarray, known: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian process's mean given the known cells, and the weight of each of those cells.

    Cells (i, j) and (k, l) covary as K[i, k] K[j, l] + K[i, l] K[j, k], as in a Wishart matrix.
    That covariance acts on a table X as K X K, so conjugate gradients never have to form it.
    """

    def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("bij,bij->b", a, b)[:, None, None] + np.float32(1e-12)

    weights, direction, size = np.zeros_like(residual), residual, dot(residual, residual)
    for _ in range(min(8 + kernel.shape[-1] // 2, 100)):
        image = known * (kernel @ direction @ kernel + noise * direction)
        step = size / dot(direction, image)
        weights, residual = weights + step * direction, residual - step * image
        previous, size = size, dot(residual, residual)
        direction = residual + size / previous * direction
    weights = (weights + weights.mT) / 2
    return kernel @ weights @ kernel, weights
