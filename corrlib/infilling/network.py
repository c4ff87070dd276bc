"""The table network, which predicts a table's gaps from its reported cells and its names.

It corrects a closed-form `guess` and says how sure it is. It learns on published tables with cells
hidden (`examples`), and its intervals are set on papers that it was not trained on.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.findings.fisher import fisher, new_study_scale, t_reach, t_scale
from corrlib.infilling import examples, layers
from corrlib.infilling.examples import Study
from corrlib.infilling.guess import Table, Tuning, network_inputs
from corrlib.infilling.layers import DEGREES
from corrlib.storage import pack_arrays
from corrlib.text.encoder import Graph

STEPS = 7_000
TUNING = Tuning(
    prior_weight=0.66,
    prior_diagonal=0.38,
    by_correlation=0.62,
    by_prior=0.71,
    by_wording=0.29,
    by_profile=4.3,
    by_default=0.028,
    ridge=0.056,
    gap_weight=0.79,
    own_weight=0.6,
    noise_floor=0.27,
    noise_of_sampling=8.9,
    noise_of_mixing=40.5,
)
HELD_OUT = 0.1
DISTRUSTS = [0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 4.0, 6.0, 8.0]  # the values that calibration tries
CELLS_PER_STEP = 12  # a corpus with fewer cells than this for each step would be memorised
# With fewer errors than this, a measurement would be noise, and the default stays.
FEWEST_ERRORS = 100
# Each of these is compared with every study, so a larger corpus gives only some of its own.
MOST_COMPARED, MOST_UNSEEN = 3000, 300


@dataclass(frozen=True)
class TableNetwork:
    """The part of a `Predictor` that `corrlib.infill` uses.

    Attributes
    ----------
    weights : dict or Graph
        Those of `layers`, or the ONNX graph that a folder in format 1 holds.
    tuning : Tuning
        The constants of the guess that the network was trained on.
    stretch : float
        Multiplies the network's scale, so that 90% intervals cover 90% within one sample.
    between : float
        The usual tau: how much one pair's true z varies from study to study.
    across : float
        How much of `new_study` to add to the squared scale, if the cells come from several samples.
    distrust : float
        How strongly such a prediction is drawn back toward the names' own.
    """

    weights: layers.Weights | Graph
    tuning: Tuning
    stretch: float = 2.0  # wide until it is measured
    between: float = 0.15
    across: float = 1.0
    distrust: float = 1.0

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
            Training batches, at most: a small corpus gets fewer. If the trained network does no
            better than the closed-form guess on held-out papers, the guess is kept in its place.
        """
        rng, studies = np.random.default_rng(seed), examples.read_studies(findings, prior)
        papers = rng.permutation(sorted({study.paper for study in studies}))
        held = set(papers[: int(len(papers) * HELD_OUT)])
        taught = [study for study in studies if study.paper not in held]
        unseen = [study for study in studies if study.paper in held]
        unseen = unseen[:: 1 + len(unseen) // MOST_UNSEEN]
        cells = sum(int(np.isfinite(study.table[0]).sum()) for study in taught)
        start = layers.initial_weights(rng)
        candidates = [cls(start, TUNING)]
        if steps := min(steps, cells // CELLS_PER_STEP):
            batches = examples.batches(taught, steps, TUNING, rng)
            candidates.append(cls(layers.train_weights(start, batches, steps), TUNING))
        cases = [examples.within(study, rng) for study in unseen * 6]
        best = min(candidates[::-1], key=lambda network: network._squared_error(cases))
        return best.calibrated(unseen, studies, rng)

    def predict(
        self, table: Table, tau: float = 0.0, k: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each gap's expected Fisher's z, and the scale of its error (see `quantile`).

        Parameters
        ----------
        table
        tau
            0 if all cells come from one sample; the prediction is then for that sample. Otherwise
            the standard deviation of true z between the studies, and it is for a new study.
        k
            How many studies a typical reported cell pools.
        """
        stray = min(tau / k**0.5, examples.MOST_STRAY)
        z, scale = self._forward(table, stray)
        z = _toward_names(z, table.prior, table.prior_sd, self.distrust * stray**2)
        own = self.across * new_study(tau, table.n) if tau else 0
        return z.clip(-2.3, 2.3), np.sqrt((scale * self.stretch) ** 2 + own)

    def guess_alone(self) -> Self:
        """A copy that passes on the closed-form guess, to compare the network with."""
        return replace(self, weights=layers.initial_weights(np.random.default_rng(0)))

    def calibrated(
        self, unseen: list[Study], studies: list[Study], rng: np.random.Generator
    ) -> Self:
        """A copy whose settings are measured on the `unseen` ones among `studies`."""
        reach, usual = quantile(0.9), type(self)(self.weights, self.tuning)
        cells = self._errors([examples.within(study, rng) for study in unseen * 6], 0)
        stretch = _enough(abs(cells["z"] - cells["truth"]) / reach / cells["scale"], usual.stretch)

        repeats = [np.empty(0)]
        compared = studies[:: 1 + len(studies) // MOST_COMPARED]
        for study, other, r in examples.neighbours(compared, studies, 1):
            gaps = (fisher(r) - fisher(study.table[0]))[np.triu(np.isfinite(r + study.table[0]))]
            sampling = sum(new_study(0, side.table[1, 0, 0]) for side in (study, other))
            repeats.append(((gaps / reach) ** 2 - sampling) / (2 * t_scale(1, DEGREES) ** 2))
        tau = max(_enough(np.concatenate(repeats), usual.between**2) ** 0.5, 0.02)

        kinds = [self._errors(cases, tau) for cases in examples.across(unseen, studies, rng)]
        if min(map(len, kinds)) < FEWEST_ERRORS:
            return replace(usual, stretch=stretch, between=tau)

        def misses(cells: pd.DataFrame, distrust: float) -> np.ndarray:
            noise = distrust * cells["stray"] ** 2
            return (
                _toward_names(cells["z"], cells["prior"], cells["prior_sd"], noise) - cells["truth"]
            )

        def needed(cells: pd.DataFrame) -> np.ndarray:
            missing = (misses(cells, distrust) / reach) ** 2 - (stretch * cells["scale"]) ** 2
            return missing / new_study(tau, cells["n"])

        distrust = min(DISTRUSTS, key=lambda x: sum(np.mean(misses(c, x) ** 2) for c in kinds))
        # Intervals must hold for a study that gave some of the cells, and for one that gave none.
        across = max(_enough(needed(cells), usual.across) for cells in kinds)
        return replace(self, stretch=stretch, between=tau, across=across, distrust=distrust)

    def save(self, folder: Path) -> None:
        """Add this network's two files to a model's folder."""
        if isinstance(self.weights, Graph):
            (folder / "tables.onnx").write_bytes(self.weights.data)
        else:
            (folder / "tables.npz").write_bytes(pack_arrays(self.weights))
        settings = asdict(replace(self, weights={}))
        del settings["weights"]
        (folder / "tables.json").write_text(json.dumps(settings) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        settings = json.loads((folder / "tables.json").read_text())
        tuning = Tuning(**settings.pop("tuning", {}))
        if (folder / "tables.onnx").exists():
            return cls(Graph((folder / "tables.onnx").read_bytes()), tuning, **settings)
        with np.load(folder / "tables.npz") as weights:
            return cls(dict(weights), tuning, **settings)

    def _forward(self, table: Table, stray: float) -> tuple[np.ndarray, np.ndarray]:
        """The network's own z and scale for one table."""
        batch = Table(*(part[None] for part in table))
        inputs = network_inputs(batch, np.array([stray]), self.tuning)
        if isinstance(self.weights, Graph):
            output = self.weights(*inputs)[0][0]
            output = (output + output.swapaxes(0, 1)) / 2
        else:
            cells = layers.Cells.of(*inputs)
            output = layers.forward(self.weights, cells)[cells.whole].reshape(*table.r.shape, 2)
        return output[..., 0].astype(float), np.exp(output[..., 1].astype(float))

    def _errors(self, cases: list[examples.Case], tau: float) -> pd.DataFrame:
        """A row for each hidden cell: its true z, and what the network and the names say of it."""
        columns = ["truth", "z", "scale", "stray", "prior", "prior_sd", "n"]
        rows = [np.empty((0, len(columns)))]
        for table, truth, k in cases:
            stray = min(tau / k**0.5, examples.MOST_STRAY)
            parts = fisher(truth), *self._forward(table, stray), stray, *table[2:4], table.n
            asked = np.triu(np.isnan(table.r) & np.isfinite(truth))
            rows.append(np.stack(np.broadcast_arrays(*parts), -1)[asked])
        return pd.DataFrame(np.concatenate(rows), columns=columns)

    def _squared_error(self, cases: list[examples.Case]) -> float:
        cells = self._errors(cases, 0)
        return float(((np.tanh(cells["z"]) - np.tanh(cells["truth"])) ** 2).sum())


def quantile(level: float) -> float:
    """How many scales on either side of a prediction hold a share `level` of the errors."""
    return t_reach(level, DEGREES)


def new_study(tau: ArrayLike, n: ArrayLike) -> np.ndarray:
    """The squared scale of a new study's own departure from the mean z."""
    return new_study_scale(np.asarray(tau), np.asarray(n), DEGREES) ** 2


def _toward_names(z: Any, prior: Any, prior_sd: Any, noise: Any) -> np.ndarray:
    """Weigh the table's z, which has this noise variance, against the names' own."""
    return z + (fisher(prior) - z) * noise / (noise + prior_sd**2 + 1e-12)


def _enough(needed: ArrayLike, default: float) -> float:
    """The least correction that is enough for 90% of cells, given what each cell needs."""
    if np.size(needed) < FEWEST_ERRORS:
        return default
    return max(float(np.quantile(np.asarray(needed), 0.9)), 0.0)
