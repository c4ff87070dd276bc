"""Positive definite matrices: making one around fixed cells, or finding why none exists."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

# The smallest eigenvalue aimed for. It caps every variance inflation factor at 50.
FLOOR = 0.02
SINGULAR = 1e-6
MOST_CONFLICTS, MOST_SUSPECTS = 10, 40


def smallest_eigenvalue(matrix: np.ndarray) -> float:
    """Above 0 for a positive definite matrix."""
    return float(np.linalg.eigvalsh(matrix)[0])


def make_valid(
    matrix: np.ndarray, give: np.ndarray, floor: float = FLOOR
) -> tuple[np.ndarray, np.ndarray | None]:
    """Move cells until the smallest eigenvalue is near `floor`, or as near as the others allow.

    Parameters
    ----------
    matrix
        Symmetric, with a unit diagonal.
    give
        How freely each cell moves, such as its standard error. Cells with 0 stay exactly.

    Returns
    -------
    matrix
        Positive definite if the fixed cells allow it, and otherwise as near to that as they do.
    blame
        None for a positive definite result. Otherwise the part each variable has in the conflict.
    """
    free = np.nonzero(np.triu(give, 1))
    attempts = []
    for _ in range(10):
        values, vectors = np.linalg.eigh(matrix)
        if values[0] < 0.8 * floor and len(free[0]):
            matrix = _lift(matrix, free, give[free] / give.max(), floor)
            values, vectors = np.linalg.eigh(matrix)
        if values[0] >= max(0.5 * floor, SINGULAR):
            return matrix, None
        attempts.append(matrix)
        shortfall = (vectors * (floor - values).clip(0)) @ vectors.T
        best = _ceiling(matrix, shortfall * (give == 0))
        if best < SINGULAR:
            break
        floor = max(min(0.8 * best, 0.7 * floor), 2 * SINGULAR)
    if values[0] >= SINGULAR:
        return matrix, None
    return attempts[0], vectors**2 @ (SINGULAR - values).clip(0)


def _ceiling(matrix: np.ndarray, weights: np.ndarray) -> float:
    """A number that the smallest eigenvalue cannot exceed, however the free cells are filled.

    For any positive semidefinite W that is 0 on the free cells, sum(W * matrix) / trace(W) is one.
    The shortfall that `_lift` could not remove is nearly such a W, and nearly the best.
    """
    involved = np.diag(weights) > 0.001 * weights.max()
    weights, matrix = (x[np.ix_(involved, involved)] for x in (weights, matrix))
    weights -= min(smallest_eigenvalue(weights), 0) * np.eye(len(weights))
    return float(np.sum(weights * matrix) / np.trace(weights))


def _lift(
    matrix: np.ndarray, free: tuple[np.ndarray, ...], give: np.ndarray, floor: float
) -> np.ndarray:
    """Minimise the squared shortfall of the eigenvalues below `floor`, over the free cells."""
    from scipy.optimize import minimize

    def moved(steps: np.ndarray) -> np.ndarray:
        change = np.zeros_like(matrix)
        change[free] = steps * give * floor
        return matrix + change + change.T

    def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
        values, vectors = np.linalg.eigh(moved(steps))
        shortfall, vectors = 1 - values[values < floor] / floor, vectors[:, values < floor]
        slope = -2 * ((vectors * shortfall) @ vectors.T)[free] * give
        # Near enough: a slope of zero ends the search.
        return shortfall @ shortfall / 2, slope * (shortfall.max(initial=0) > 0.1)

    # Each step takes an eigendecomposition, so large matrices get fewer.
    options = {"maxfun": 120 if len(matrix) > 100 else 400, "ftol": 1e-7, "gtol": 1e-7}
    # NumPy and SciPy each bring a pool of threads. Taking turns, they spin on each other's cores.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return moved(minimize(cost, 0 * give, jac=True, method="L-BFGS-B", options=options).x)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def find_conflicts(matrix: np.ndarray, give: np.ndarray, blame: np.ndarray) -> list[list[int]]:
    """Up to ten small sets of variables whose fixed cells no valid matrix can hold."""

    def blame_among(variables: list[int]) -> np.ndarray | None:
        part = np.ix_(variables, variables)
        return make_valid(matrix[part], give[part])[1]

    def narrow(suspects: list[int]) -> list[int]:
        """The first few suspects that hold a conflict, most suspect first; or none."""
        count = 2
        while (shares := blame_among(suspects[:count])) is None:
            if count >= len(suspects):
                return []
            count += 1 + count // 2
        ranked = [suspects[k] for k in np.argsort(-shares, kind="stable")]
        return ranked if count >= len(suspects) else narrow(ranked) or ranked

    left = np.argsort(-blame, kind="stable").tolist()
    conflicts: list[list[int]] = []
    culprits = narrow(left) or left[:]
    while culprits and len(conflicts) < MOST_CONFLICTS:
        # Acquit the least suspect first. In a large set that would take long and explain little.
        for variable in culprits[::-1] if len(culprits) <= MOST_SUSPECTS else []:
            others = [k for k in culprits if k != variable]
            if blame_among(others) is not None:
                culprits = others
        conflicts.append(sorted(culprits))
        left.remove(culprits[0])
        culprits = narrow(left[:MOST_SUSPECTS])
    return conflicts


def repair(matrix: np.ndarray, give: np.ndarray, error: np.ndarray) -> np.ndarray:
    """A valid matrix in which fixed cells have moved too, but only among conflicting variables.

    `error` is how freely each fixed cell moves once it has to.
    """
    # With part of the diagonal held back, cells that leave the matrix nearly singular conflict too.
    give, reserve = give.copy(), np.eye(len(matrix)) * FLOOR / 2
    for _ in range(MOST_CONFLICTS):
        mended, blame = make_valid(matrix - reserve, give)
        if blame is None:
            break
        for conflict in find_conflicts(mended, give, blame):
            part = np.ix_(conflict, conflict)
            give[part] = error[part]
    else:
        mended = make_valid(matrix - reserve, error)[0]
    np.fill_diagonal(mended, 1)
    return mended
