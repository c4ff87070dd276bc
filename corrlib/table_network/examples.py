"""Published tables with cells hidden, to train the table network and to calibrate it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.findings.fisher import TYPICAL_N, fisher
from corrlib.findings.frame import index_names, paper_ids, study_codes
from corrlib.table_network.guess import GuessConstants, Table, network_inputs
from corrlib.table_network.layers import LayerInputs
from corrlib.training import Batch

# A batch holds a fixed number of tables of one of these sizes, so nothing is padded and a GPU sees
# only twelve shapes. A table between two sizes gives a random part of itself.
SIZES = np.array([3, 4, 5, 6, 8, 10, 12, 14, 17, 20, 24, 32])
CELLS_PER_BATCH = 2400
MOST_VARIABLES = 100
# A share of the tables is made to look as if its cells came from several studies, which stray
# from each other by up to this much on z.
MIXED_SHARE, MOST_STRAY = 0.12, 0.2
# The last steps use tables as published, to teach how large the errors on those are.
RESAMPLED_STEPS = 0.75


PriorWithout = Callable[[list[str], int], tuple[np.ndarray, np.ndarray, np.ndarray]]
"""From names and a fold to the square arrays r, z_sd and similarity of a model that lacks it."""


class StudyTable(NamedTuple):
    """One sample's table, with its paper and the keys of its variables' names."""

    paper: str
    keys: list[str]
    table: Table


def read_studies(findings: pd.DataFrame, prior: PriorWithout) -> list[StudyTable]:
    """Each study of three or more variables, with its predictions from names alone."""
    keys, first, second = index_names(findings)
    spelling = np.empty(len(keys), dtype=object)
    spelling[second], spelling[first] = findings["x2"].to_numpy(), findings["x1"].to_numpy()
    papers = paper_ids(findings).to_numpy()
    r, n, fold = (findings[column].to_numpy(float) for column in ("r", "n", "fold"))
    groups = findings.groupby(study_codes(findings)).indices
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
        from_names = prior(list(spelling[used]), int(fold[rows[0]]))
        parts = np.fmax(cells, cells.T), np.full_like(cells, size), *from_names
        table = Table(*np.array(parts, np.float32))
        studies.append(StudyTable(papers[rows[0]], [keys[k] for k in used], table))
    return studies


def scattered(size: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """Hide each cell with probability `share`."""
    hidden = np.triu(rng.random((size, size)) < share, 1)
    return hidden | hidden.T


def block(size: int, shared: float, rng: np.random.Generator) -> np.ndarray:
    """Hide what two studies would miss if they had a share of the variables in common."""
    order = rng.permutation(size)
    common = min(round(size * shared), size - 2)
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


def practice(
    studies: list[StudyTable],
    steps: int,
    rng: np.random.Generator,
    resampled: float = RESAMPLED_STEPS,
) -> Iterator[tuple[Table, np.ndarray, np.ndarray]]:
    """For each step: tables with gaps, how far their cells stray, and the r that was hidden."""
    sizes = np.array([len(study.keys) for study in studies])
    fitting = SIZES[np.searchsorted(SIZES, sizes, side="right") - 1]
    cells = np.array([np.isfinite(study.table.r).sum() for study in studies]) + 1e-9
    stacked = [np.array(study.table) for study in studies]
    for step in range(steps):
        size = rng.choice(fitting, p=cells / cells.sum())
        chance = cells * (fitting == size)
        tables = []
        for k in rng.choice(len(studies), CELLS_PER_BATCH // size**2, p=chance / chance.sum()):
            part = rng.permutation(sizes[k])[:size]
            tables.append(stacked[k][:, part[:, None], part])
        table = Table(*np.stack(tables, 1))
        if step < resampled * steps:
            table = _resample(table, rng)
        hidden = np.array([hide(size, rng) for _ in tables])
        stray = rng.uniform(0, MOST_STRAY, len(tables)) * (rng.random(len(tables)) < MIXED_SHARE)
        given = np.where(hidden, np.nan, _disturb(table.r, stray[:, None, None], rng))
        yield table._replace(r=given), stray, np.where(hidden, table.r, np.nan)


def batches(
    studies: list[StudyTable], steps: int, constants: GuessConstants, rng: np.random.Generator
) -> Iterator[Batch]:
    """`practice` as (inputs, targets). Targets are r and 1 for a hidden cell, or else 0 and 0."""
    for table, stray, truth in practice(studies, steps, rng):
        cells = LayerInputs.of(*network_inputs(table, stray, constants))
        r = truth.ravel()[cells.upper]
        yield tuple(cells), np.stack([np.nan_to_num(r), np.isfinite(r)], -1, dtype=np.float32)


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


def _disturb(r: np.ndarray, stray: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What other studies might report: each variable measured better, worse or in reverse."""
    strength = 1 + 1.5 * stray * rng.normal(size=(*r.shape[:2], 1))
    strength *= np.where(rng.random(strength.shape) < stray / 8, -1, 1)
    noise = np.triu(rng.normal(size=r.shape), 1) * 0.7 * stray
    return np.tanh(fisher(r) * strength * strength.mT + noise + noise.mT)


def neighbours(
    targets: list[StudyTable], others: list[StudyTable]
) -> Iterator[tuple[StudyTable, StudyTable]]:
    """Pair each target with the study from another paper that shares the most variables with it."""
    users = defaultdict(list)
    for place, study in enumerate(others):
        for key in study.keys:
            users[key].append(place)
    for target in targets:
        shared = Counter(place for key in target.keys for place in users[key])
        found = [others[place] for place, count in shared.most_common() if count > 1]
        if other := next((study for study in found if study.paper != target.paper), None):
            yield target, other
