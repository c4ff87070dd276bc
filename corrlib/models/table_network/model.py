"""The fitted table network, with its intervals calibrated on papers that it was not trained on."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from corrlib.findings.pooling import fisher
from corrlib.models.runtime import Graph
from corrlib.models.table_network import examples
from corrlib.models.table_network.inputs import DEGREES, Table, network_inputs

STEPS = 9000
HELD_OUT = 0.1
# With fewer hidden cells than this, a calibration would be noise, and the default stays.
FEWEST_ERRORS = 100
# The scale of a Student's t whose standard deviation is 1.
SCALE_PER_SD = ((DEGREES - 2) / DEGREES) ** 0.5


def quantile(level: float) -> float:
    """How many scales on either side of a prediction hold a share `level` of the errors."""
    from scipy.special import stdtrit

    return float(stdtrit(DEGREES, 0.5 + level / 2))


@dataclass(frozen=True)
class Calibration:
    """Corrections on Fisher's z that make 90% intervals cover 90% of held-out values."""

    stretch: float = 1.0  # multiplies the network's scale
    across: float = 0.08  # is added to it in quadrature, if the cells come from several samples
    between: float = 0.12  # the spread of one pair's true correlation from study to study


@dataclass(frozen=True)
class TableNetwork:
    """The part of a `Predictor` that `corrlib.infill` uses."""

    graph: Graph
    calibration: Calibration

    @classmethod
    def fit(
        cls,
        findings: pd.DataFrame,
        prior: Callable[[list[str], int], Any],
        *,
        seed: int = 0,
        steps: int = STEPS,
    ) -> Self:
        """Learn to restore hidden cells of the studies in `findings`.

        Parameters
        ----------
        findings
            With a column `fold` that keeps papers whole.
        prior
            ``prior(names, fold)`` gives square arrays r, z_sd and similarity from a model that has
            not seen that fold, so that the network trusts them no more than a new table allows.
        steps
            Training batches. With no table of three variables to learn from, there are none, and
            the network passes on its closed-form guess.
        """
        from corrlib.models.table_network.training import train

        rng, studies = np.random.default_rng(seed), examples.read_studies(findings, prior)
        papers = rng.permutation(sorted({study.paper for study in studies}))
        held = set(papers[: int(len(papers) * HELD_OUT)])
        taught = [study for study in studies if study.paper not in held]
        network = train(examples.batches(taught, rng), steps if taught else 0, seed)
        raw = cls(Graph.export(network), Calibration(across=0))
        unseen = [study for study in studies if study.paper in held]
        return replace(raw, calibration=_calibrate(raw, unseen, studies, rng))

    def predict(self, table: Table, mixed: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each gap's expected Fisher's z, and the scale of its error (see `quantile`).

        `mixed` says that the cells come from more than one sample.
        """
        inputs = network_inputs(Table(*(part[None] for part in table)), np.array([mixed]))
        output = self.graph(*inputs)[0][0].astype(float)
        output = (output + output.swapaxes(0, 1)) / 2
        scale = np.exp(output[..., 1]) * self.calibration.stretch
        return output[..., 0].clip(-2.3, 2.3), np.hypot(scale, self.calibration.across * mixed)

    def save(self, folder: Path) -> None:
        """Add this network's two files to a model's folder."""
        (folder / "tables.onnx").write_bytes(self.graph.data)
        (folder / "tables.json").write_text(json.dumps(asdict(self.calibration)) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        calibration = Calibration(**json.loads((folder / "tables.json").read_text()))
        return cls(Graph((folder / "tables.onnx").read_bytes()), calibration)


def _calibrate(
    raw: TableNetwork,
    unseen: list[examples.Study],
    studies: list[examples.Study],
    rng: np.random.Generator,
) -> Calibration:
    """Within tables, hide cells. Across studies, put another paper's real cells in their place."""
    within, across, repeats = ([np.empty((2, 0))] for _ in range(3))

    def errors(table: Table, given: np.ndarray, mixed: bool) -> np.ndarray:
        z, scale = raw.predict(table._replace(r=given), mixed)
        asked = np.triu(np.isnan(given) & np.isfinite(table.r))
        return np.array([abs(fisher(table.r) - z)[asked], scale[asked]])

    for study in unseen * 6:
        table = Table(*study.table)
        hidden = examples.hide(len(study.keys), rng)
        within.append(errors(table, np.where(hidden, np.nan, table.r), False))
    for study, other, r in examples.neighbours(unseen, studies):
        table = Table(*study.table)
        across.append(errors(table, examples.splice(table.r, r, rng), True))
        both = np.triu(np.isfinite(r + table.r))
        sampling = sum(1 / max(side.table[1, 0, 0] - 3, 1) for side in (study, other))
        gaps = abs(fisher(r) - fisher(table.r))[both]
        repeats.append(np.array([gaps, np.full_like(gaps, sampling)]))

    def smallest(found: list[np.ndarray], needed: Callable, default: float) -> float:
        error, known = np.concatenate(found, axis=1)
        if len(error) < FEWEST_ERRORS:
            return default
        return float(np.quantile(needed(error / quantile(0.9), known), 0.9).clip(0) ** 0.5)

    usual = Calibration()
    stretch = smallest(within, lambda error, scale: (error / scale) ** 2, usual.stretch)
    return Calibration(
        stretch,
        smallest(across, lambda error, scale: error**2 - (stretch * scale) ** 2, usual.across),
        smallest(
            repeats, lambda error, var: ((error / SCALE_PER_SD) ** 2 - var) / 2, usual.between
        ),
    )
