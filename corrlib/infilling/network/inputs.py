"""What the table network reads: a table's cells, and closed-form guesses at its gaps."""

from typing import NamedTuple

import numpy as np

SIGNED, UNSIGNED = 16, 9
DEGREES = 4  # of the Student's t that the network's errors follow


class Table(NamedTuple):
    """Arrays of shape (..., variables, variables), all symmetric."""

    r: np.ndarray  # missing where unreported, and on the diagonal
    n: np.ndarray  # the sample size behind each cell, or that a study of the pair would have
    prior: np.ndarray  # r from the names alone
    prior_sd: np.ndarray
    similarity: np.ndarray


def network_inputs(table: Table, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Describe each cell of a batch of tables.

    `doubt` has one number for each table: how far, on z, its reported cells stray because they
    come from different studies. It is 0 for the table of one sample.

    Returns
    -------
    signed : array (tables, variables, variables, SIGNED)
        What changes sign when a variable is reverse-scored. The first is the best guess at z.
    unsigned : array (tables, variables, variables, UNSIGNED)
        What does not. The first is each cell's say in its row.
    """
    r, n, prior, prior_sd, similarity = (np.asarray(part, np.float32) for part in table)
    eye, doubt = np.eye(r.shape[-1], dtype=np.float32), doubt.astype(np.float32)[:, None, None]
    known = np.isfinite(r).astype(np.float32)
    gap, r = 1 - known - eye, np.nan_to_num(r)
    # The corpus has no samples outside this range, so the network knows nothing of them.
    n = np.clip(n, 10, 500)
    prior = prior * (1 - eye) + 0.35 * eye
    # However large and empty the table, a row's guesses never outweigh its reported cells.
    share = (known.sum(-1, keepdims=True) + 1) / (gap.sum(-1, keepdims=True) + 1)
    say = known + gap * share.clip(max=0.7)

    # The constants were tuned on training papers. The network corrects what they get wrong.
    guesses, noise = [prior], 0.26 + 8.5 / n + 40 * doubt**2
    for _ in range(2):
        filled = r + gap * guesses[-1] + eye
        rows = filled * (np.sqrt(say) + 0.7 * eye) / np.sqrt(say.sum(-1, keepdims=True) + 1)
        profiles = rows @ rows.mT
        values, vectors = np.linalg.eigh(0.7 * filled + 0.65 * prior + 0.25 * similarity**3)
        kernel = _rebuild(values.clip(0) + 0.05, vectors) + 4 * profiles + 0.025
        shift, weights = _condition(kernel, known * (r - 0.6 * prior), known, noise)
        guesses.append(np.clip(0.6 * prior + shift, -0.95, 0.95))
    # Cells with like names, such as the same two variables a year later, err alike.
    errors, alike = known * (r - guesses[2]), similarity**7
    echo = alike @ r @ alike / (abs(alike) @ known @ abs(alike) + 0.1)

    # Partial correlations tell how far a cell could move before the matrix became impossible.
    spectrum = np.linalg.eigh(r + gap * guesses[2] + eye)
    (partial, room), (broad, broad_room) = (_partials(*spectrum, ridge) for ridge in (0.04, 0.4))
    degree = np.log1p(known.sum(-1, keepdims=True).clip(max=30))
    signed = [
        *(np.arctanh(x.clip(-0.97, 0.97)) * (1 - eye) for x in (guesses[2], r, guesses[1], prior)),
        *(errors * 4, weights * 2, profiles * 3, echo),
        *(partial * 2, partial * room * 2, broad * 3, broad * broad_room * 3),
        *(similarity / 2, similarity**3, alike),
        np.full_like(r, 0.2),  # the direction in which variables are usually scored
    ]
    unsigned = [
        *(say + eye, known * 2 - 1, eye * 2, doubt * 10, 10 / np.sqrt(n) - 1),
        np.log(prior_sd.clip(0.05, 1) * 4) * (1 - eye),
        np.log(room.clip(0.02, 1.5)) + 0.5,
        (degree + degree.mT) / 2 - 2,
        np.log1p((known @ known).clip(max=30)) - 1.5,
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
