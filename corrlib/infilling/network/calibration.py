"""The table network's intervals, set on papers that it was not trained on."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from corrlib.findings.fisher import fisher, new_study_scale, t_reach, t_scale
from corrlib.infilling.network import examples
from corrlib.infilling.network.examples import Study
from corrlib.infilling.network.inputs import DEGREES, Table

# With fewer errors than this, a calibration would be noise, and the default stays.
FEWEST_ERRORS = 100
# Each of these is compared with every study, so a larger corpus gives only some of its own.
MOST_COMPARED, MOST_UNSEEN = 3000, 300


@dataclass(frozen=True)
class Calibration:
    """Corrections on Fisher's z that make 90% intervals cover 90% of held-out values."""

    stretch: float = 2.0  # multiplies the network's scale; wide until it is measured
    between: float = 0.15  # the spread of one pair's true z from study to study
    across: float = 1.0  # how much of `new_study` to add, if the cells come from several samples


def quantile(level: float) -> float:
    """`t_reach` for the network's errors."""
    return t_reach(level, DEGREES)


def new_study(between: float | np.ndarray, n: np.ndarray) -> np.ndarray:
    """The squared scale of a new study's own departure from the average z."""
    return new_study_scale(between, n, DEGREES) ** 2


def calibrate(
    predict: Callable[..., tuple[np.ndarray, np.ndarray]],
    unseen: list[Study],
    studies: list[Study],
    rng: np.random.Generator,
) -> Calibration:
    """Measure an uncalibrated network's errors on the `unseen` ones among `studies`.

    Within a table, cells are hidden. Across studies, other papers' real cells take their place.
    """
    usual, reach = Calibration(), quantile(0.9)
    unseen = unseen[:: 1 + len(unseen) // MOST_UNSEEN]
    compared = studies[:: 1 + len(studies) // MOST_COMPARED]

    def errors(table: Table, given: np.ndarray, *mixing: float) -> np.ndarray:
        z, scale = predict(table._replace(r=given), *mixing)
        asked = np.triu(np.isnan(given) & np.isfinite(table.r))
        return np.array([abs(fisher(table.r) - z) / reach, scale, table.n])[:, asked]

    within = []
    for study in unseen * 6:
        table, hidden = Table(*study.table), examples.hide(len(study.keys), rng)
        error, scale, _ = errors(table, np.where(hidden, np.nan, table.r))
        within.append(error / scale)
    stretch = _enough(within, usual.stretch)

    repeats = []
    for study, other, r in examples.neighbours(compared, studies, 1):
        gaps = (fisher(r) - fisher(study.table[0]))[np.triu(np.isfinite(r + study.table[0]))]
        sampling = sum(new_study(0, side.table[1, 0, 0]) for side in (study, other))
        repeats.append(((gaps / reach) ** 2 - sampling) / (2 * t_scale(1, DEGREES) ** 2))
    between = max(_enough(repeats, usual.between**2) ** 0.5, 0.02)

    def needed(part: Table, given: np.ndarray, k: float) -> np.ndarray:
        error, scale, n = errors(part, given, between, k)
        return (error**2 - (stretch * scale) ** 2) / new_study(between, n)

    contributing, new = [], []
    for _, found in groupby(examples.neighbours(unseen, studies, 10), lambda x: id(x[0])):
        targets, _, others = zip(*found, strict=True)
        table = Table(*targets[0].table)
        contributing += [needed(table, examples.splice(table.r, r, rng), 1) for r in others[:2]]
        for _ in range(3):
            new += [needed(*case) for case in _from_others(table, np.array(others), rng)]
    # The intervals must hold for a study that gave some of the cells, and for one that gave none.
    across = max(_enough(cells, usual.across) for cells in (contributing, new))
    return Calibration(stretch, between, across)


def _from_others(
    table: Table, others: np.ndarray, rng: np.random.Generator
) -> list[tuple[Table, np.ndarray, float]]:
    """A meta-analysis of the table's variables in which the table's own study has no part."""
    k = np.isfinite(others).sum(axis=0) * ~examples.scattered(len(table.r), 0.25, rng)
    mean = np.where(k > 0, np.nansum(others, axis=0) / k.clip(1), np.nan)
    if not k.any():
        return []
    part = np.ix_(k.any(axis=0), k.any(axis=0))
    return [(Table(*(x[part] for x in table)), mean[part], 1 / np.mean(1 / k[k > 0]))]


def _enough(needed: list[np.ndarray], default: float) -> float:
    """The least correction that is enough for 90% of cells, given what each cell needs."""
    if sum(map(len, needed)) < FEWEST_ERRORS:
        return default
    return max(float(np.quantile(np.concatenate(needed), 0.9)), 0.0)
