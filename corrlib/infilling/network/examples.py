"""Published tables with cells hidden, to train the table network and to calibrate it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.findings.fisher import TYPICAL_N, fisher
from corrlib.findings.frame import index_names, paper_ids
from corrlib.infilling.network.inputs import Table, network_inputs

# A batch holds tables of one size, so nothing is padded. Larger tables give a random part.
SIZES = np.array([3, 4, 5, 6, 8, 10, 12, 14, 17, 20, 24, 32])
CELLS_PER_BATCH = 2400
MOST_VARIABLES = 100
MOST_DOUBT = 0.2


class Study(NamedTuple):
    """One sample's table, as an array of shape (5, variables, variables) in `Table`'s order."""

    paper: str
    keys: list[str]
    table: np.ndarray


def read_studies(findings: pd.DataFrame, prior: Callable[[list[str], int], Any]) -> list[Study]:
    """Each study of three or more variables, with its predictions from names alone."""
    keys, first, second = index_names(findings)
    spelling = np.empty(len(keys), dtype=object)
    spelling[second], spelling[first] = findings["x2"].to_numpy(), findings["x1"].to_numpy()
    papers = paper_ids(findings).to_numpy()
    r, n, fold = (findings[column].to_numpy(float) for column in ("r", "n", "fold"))
    groups = findings.groupby([papers, findings["study"].astype(str).fillna("")]).indices
    studies = []
    for rows in tqdm(groups.values(), "Reading tables", delay=2, leave=False, disable=None):
        used = pd.unique(np.c_[first[rows], second[rows]].ravel())[:MOST_VARIABLES]
        if len(used) < 3:
            continue
        i, j = (pd.Index(used).get_indexer(side[rows]) for side in (first, second))
        kept = (i >= 0) & (j >= 0) & (i != j)
        cells = np.full((len(used), len(used)), np.nan)
        cells[np.minimum(i, j)[kept], np.maximum(i, j)[kept]] = r[rows][kept]
        size = np.nanmedian(n[rows]) if np.isfinite(n[rows]).any() else TYPICAL_N
        guess = prior(list(spelling[used]), int(fold[rows[0]]))
        parts = np.fmax(cells, cells.T), np.full_like(cells, size), guess.r, guess.z_sd
        table = np.array([*parts, guess.similarity], np.float32)
        studies.append(Study(papers[rows[0]], [keys[k] for k in used], table))
    return studies


def scattered(size: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """Hide each cell with probability `share`."""
    hidden = np.triu(rng.random((size, size)) < share, 1)
    return hidden | hidden.T


def block(size: int, shared: float, rng: np.random.Generator) -> np.ndarray:
    """Hide what two studies would miss if they had a share of the variables in common."""
    order, common = rng.permutation(size), min(round(size * shared), size - 2)
    left = order < (size - common) // 2
    hidden = left[:, None] & ~left & (order < size - common)
    return hidden | hidden.T


def hide(size: int, rng: np.random.Generator) -> np.ndarray:
    """A random pattern of gaps, from the kinds that users' tables have."""
    kind = rng.random()
    if kind < 0.6:
        return scattered(size, rng.uniform(0.08, 0.35), rng)
    if kind < 0.8:
        return block(size, rng.uniform(0.1, 0.6), rng)
    if kind < 0.87:
        return block(size, 0, rng)
    if kind < 0.91:
        return scattered(size, rng.uniform(0.35, 0.9), rng)
    # A few studies of some variables each. Other variables are in no study at all.
    measured = rng.random((size, rng.integers(1, 5))) < rng.uniform(0.3, 0.8)
    return ~(measured @ measured.T)


def batches(
    studies: list[Study], steps: int, rng: np.random.Generator
) -> Iterator[tuple[Any, np.ndarray]]:
    """(inputs, targets) for each step. Targets are r and 1 for each hidden cell, or 0 and 0."""
    sizes = np.array([len(study.keys) for study in studies])
    fitting = SIZES[np.searchsorted(SIZES, sizes, side="right") - 1]
    cells = np.array([np.isfinite(study.table[0]).sum() for study in studies]) + 1e-9
    # TensorFlow compiles again until it has seen each dimension vary, so the extremes come first.
    opening = [fitting.min(), fitting.max()]
    for step in range(steps):
        size = opening.pop() if opening else rng.choice(fitting, p=cells / cells.sum())
        chance = cells * (fitting == size)
        tables = []
        for k in rng.choice(len(studies), CELLS_PER_BATCH // size**2, p=chance / chance.sum()):
            part = rng.permutation(sizes[k])[:size]
            tables.append(studies[k].table[:, part[:, None], part])
        table = Table(*np.stack(tables, 1))
        if step < 0.75 * steps:  # the last steps teach how large the errors on real tables are
            table = _resample(table, rng)
        hidden = np.array([hide(size, rng) for _ in tables]) & np.isfinite(table.r)
        doubt = rng.uniform(0, MOST_DOUBT, len(tables)) * (rng.random(len(tables)) < 0.12)
        given = np.where(hidden, np.nan, _disturb(table.r, doubt[:, None, None], rng))
        targets = np.stack([np.where(hidden, table.r, 0), hidden], -1, dtype=np.float32)
        yield network_inputs(table._replace(r=given), doubt), targets


def _resample(table: Table, rng: np.random.Generator) -> Table:
    """What a smaller sample with less reliable measures might have reported, with its n.

    The network would otherwise learn the published tables by heart.
    """
    full = np.where(np.isnan(table.r), table.prior, table.r)
    values, vectors = np.linalg.eigh(full)
    root = vectors * np.sqrt(values.clip(0))[:, None]
    variance = rng.uniform(0, 0.6, (len(full), 1, 1)) / table.n.clip(20, 200)
    noise = root @ rng.normal(size=full.shape) @ root.mT * np.sqrt(variance / 2)
    covariance = full + noise + noise.mT
    sd = np.sqrt(covariance.diagonal(0, 1, 2).clip(0.3))[..., None]
    sd = sd * np.exp(abs(rng.normal(0, 0.06, sd.shape)))
    r = np.where(np.isnan(table.r), np.nan, (covariance / sd / sd.mT).clip(-0.99, 0.99))
    return table._replace(r=r, n=1 / (1 / table.n + variance))


def _disturb(r: np.ndarray, doubt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What other studies might report: each variable measured better, worse or in reverse."""
    strength = 1 + 1.5 * doubt * rng.normal(size=(*r.shape[:2], 1))
    strength *= np.where(rng.random(strength.shape) < doubt / 8, -1, 1)
    noise = np.triu(rng.normal(size=r.shape), 1) * 0.7 * doubt
    return np.tanh(fisher(r) * strength * strength.mT + noise + noise.mT)


def neighbours(
    targets: list[Study], others: list[Study], most: int = 3
) -> Iterator[tuple[Study, Study, np.ndarray]]:
    """Pair each target with the studies of other papers that share the most variables with it.

    Yields the target, the other study, and that study's r laid out as the target's table.
    """
    users = defaultdict(list)
    for place, study in enumerate(others):
        for key in study.keys:
            users[key].append(place)
    for target in targets:
        shared = Counter(k for key in target.keys for k in users[key])
        found = [k for k, count in shared.most_common() if count > 1]
        for other in [others[k] for k in found if others[k].paper != target.paper][:most]:
            at = pd.Index(other.keys).get_indexer(pd.Index(target.keys))
            r = np.where((at[:, None] >= 0) & (at >= 0), other.table[0][at[:, None], at], np.nan)
            if np.isfinite(r).any():
                yield target, other, r


def splice(own: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Two real studies' cells in one table, with gaps whose values the first study knows.

    Half of the variables they share are struck from the first study, so that only the second
    tells anything about them.
    """
    shared = np.flatnonzero(np.isfinite(other).any(0))
    struck = np.isin(np.arange(len(own)), rng.permutation(shared)[: len(shared) // 2])
    return np.where(struck[:, None] | struck, other, own)
