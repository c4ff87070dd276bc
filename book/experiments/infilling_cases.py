"""Ways to hide a real table's cells, and the classical way to fill them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from corrlib.findings.frame import index_names, name_key
from corrlib.infilling import InfilledTable, make_valid
from corrlib.table_network.examples import block


class Case(NamedTuple):
    given: pd.DataFrame
    hidden: pd.DataFrame
    same_sample: dict[str, str] | None = None


def tables_of(findings: pd.DataFrame, fewest: int = 6) -> list[pd.DataFrame]:
    """The studies with at least `fewest` variables."""
    studies = (table for _, table in findings.groupby(["paper", "study"], dropna=False))
    return [table for table in studies if len(index_names(table)[0]) >= fewest]


def random_gaps(table: pd.DataFrame, share: float, rng: np.random.Generator) -> Case:
    """Hide a share of the pairs. A pair that the table repeats is hidden everywhere."""
    _, i, j = index_names(table)
    pairs = pd.factorize(np.minimum(i, j) * 10_000 + np.maximum(i, j))[0]
    hidden = rng.permutation(pairs.max() + 1)[pairs] < round(share * (pairs.max() + 1))
    return Case(table[~hidden], table[hidden])


def cut_in_two(table: pd.DataFrame, shared: float, rng: np.random.Generator) -> Case:
    """Present one table as two tables of one sample, with a share of its variables in common."""
    keys, i, j = index_names(table)
    gap = block(len(keys), shared, rng)
    only_second = gap[gap.any(axis=0).argmax()]
    only_first = gap[only_second.argmax()]
    first, second = (table[~(other[i] | other[j])] for other in (only_second, only_first))
    given = pd.concat([first.assign(study="A"), second.assign(study="B")])
    return Case(given, table[gap[i, j]], {"B": "A"} if len(first) and len(second) else None)


def across_studies(
    findings: pd.DataFrame, rng: np.random.Generator, own_cells: bool
) -> Iterator[Case]:
    """Predict a study's cells from real studies in other papers that share its variables.

    With `own_cells`, the study is joined by the one that overlaps it most, and loses half of the
    shared variables: its cells for those are the test. Without, it gives nothing: the three closest
    studies are combined, and its values for their gaps (and for a quarter of their cells, which
    are hidden) are the test.
    """
    tables = [
        table.assign(a=table["x1"].map(name_key), b=table["x2"].map(name_key))
        for table in tables_of(findings, 3)
    ]
    variables = [{*table["a"], *table["b"]} for table in tables]
    papers = np.array([table["paper"].iloc[0] for table in tables])
    for table, own, paper in zip(tables, variables, papers, strict=True):
        overlap = np.array([len(own & other) for other in variables]) * (papers != paper)
        closest = [k for k in np.argsort(-overlap, kind="stable")[:3] if overlap[k] >= 2]
        if not closest:
            continue
        if own_cells:
            shared = sorted(own & variables[closest[0]])
            struck = rng.permutation(shared)[: len(shared) // 2]
            lost = table[["a", "b"]].isin(struck).any(axis=1)
            given, asked = pd.concat([table[~lost], tables[closest[0]]]), table[lost]
        else:
            given = random_gaps(pd.concat([tables[k] for k in closest]), 0.25, rng).given
            asked = table[table[["a", "b"]].isin({*given["a"], *given["b"]}).all(axis=1)]
        reported = set(map(frozenset, zip(given["a"], given["b"], strict=True)))
        gaps = [{a, b} not in reported for a, b in zip(asked["a"], asked["b"], strict=True)]
        yield Case(given, asked.loc[gaps])


def places(table: InfilledTable, pairs: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """The row and column of each pair in the table's matrix."""
    place = {name_key(name): k for k, name in enumerate(table.matrix.index)}
    return tuple(np.array([place[name_key(name)] for name in pairs[x]]) for x in ("x1", "x2"))


def cells_of(table: InfilledTable, pairs: pd.DataFrame) -> dict[str, Any]:
    """The table's r (as infill), low and high for each pair."""
    squares, upper = np.ones((3, *table.matrix.shape)), np.triu_indices(len(table.matrix), 1)
    for square, column in zip(squares, ("r", "low", "high"), strict=True):
        square[upper] = square.T[upper] = table.cells[column]
    return dict(zip(("infill", "low", "high"), squares[:, *places(table, pairs)], strict=True))


def max_determinant(table: InfilledTable) -> np.ndarray:
    """The completion in which every gap's partial correlation is 0. It ignores the names.

    Reported cells that allow no comfortably valid matrix are first shrunk until they do.
    """
    gaps = table.predicted.to_numpy()
    matrix, eye = np.where(gaps, 0, table.matrix), np.eye(len(gaps))
    while np.linalg.eigvalsh(matrix := make_valid(matrix, gaps * 1.0)[0])[0] < 0.01:
        matrix = 0.97 * matrix + 0.03 * eye
    # Each sweep regresses every variable on those that it is reported with.
    for _ in range(200):
        before = matrix.copy()
        for k in np.flatnonzero(gaps.any(axis=0)):
            near = np.flatnonzero(~gaps[k] & (eye[k] == 0))
            slopes = np.linalg.solve(matrix[np.ix_(near, near)], matrix[near, k])
            matrix[k, gaps[k]] = matrix[gaps[k], k] = matrix[np.ix_(gaps[k], near)] @ slopes
        if abs(matrix - before).max() < 2e-4:
            break
    return matrix
