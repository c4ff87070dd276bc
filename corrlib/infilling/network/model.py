"""The fitted table network, with its intervals calibrated on papers that it was not trained on."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from corrlib.findings.fisher import fisher
from corrlib.infilling.network import examples
from corrlib.infilling.network.calibration import Calibration, calibrate, new_study
from corrlib.infilling.network.inputs import Table, network_inputs
from corrlib.text.encoder import Graph

STEPS = 12_000
HELD_OUT = 0.1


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
            Training batches, at most: a small corpus gets fewer, or it would be memorised. With
            no table of three variables, the network passes on its closed-form guess.
        """
        from corrlib.infilling.network.training import train

        rng, studies = np.random.default_rng(seed), examples.read_studies(findings, prior)
        papers = rng.permutation(sorted({study.paper for study in studies}))
        held = set(papers[: int(len(papers) * HELD_OUT)])
        taught = [study for study in studies if study.paper not in held]
        cells = sum(int(np.isfinite(study.table[0]).sum()) for study in taught)
        steps = min(steps, cells // 12)
        network = train(examples.batches(taught, steps, rng), steps, rng)
        raw = cls(Graph.export(network), Calibration(stretch=1, across=0))
        unseen = [study for study in studies if study.paper in held]
        return replace(raw, calibration=calibrate(raw.predict, unseen, studies, rng))

    def predict(
        self, table: Table, between: float = 0.0, k: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each gap's expected Fisher's z, and the scale of its error (see `quantile`).

        Parameters
        ----------
        table
        between
            0 if all cells come from one sample; the prediction is then for that sample. Otherwise
            the spread of true z between the studies; the prediction is then for a new study.
        k
            How many studies a typical reported cell pools.
        """
        doubt = np.array([min(between / k**0.5, examples.MOST_DOUBT)])
        output = self.graph(*network_inputs(Table(*(part[None] for part in table)), doubt))[0][0]
        z, log_scale = np.moveaxis(output + output.swapaxes(0, 1), -1, 0).astype(float) / 2
        # Other samples' cells mislead as well as inform, so the surer the names are, the more
        # of the answer is theirs.
        z += (fisher(table.prior) - z) * doubt**2 / (doubt**2 + table.prior_sd**2)
        own = self.calibration.across * new_study(between, table.n) if between else 0
        return z.clip(-2.3, 2.3), np.sqrt((np.exp(log_scale) * self.calibration.stretch) ** 2 + own)

    def save(self, folder: Path) -> None:
        """Add this network's two files to a model's folder."""
        (folder / "tables.onnx").write_bytes(self.graph.data)
        (folder / "tables.json").write_text(json.dumps(asdict(self.calibration)) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        calibration = Calibration(**json.loads((folder / "tables.json").read_text()))
        return cls(Graph((folder / "tables.onnx").read_bytes()), calibration)
