"""The table network, which predicts a table's gaps from its reported cells and its names.

It corrects a closed-form `guess` and says how sure it is. It learns on published tables with cells
hidden (`examples`), and its intervals are set on papers that it was not trained on.
"""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.findings.fisher import fisher, new_study_scale, t_reach, t_scale
from corrlib.storage import pack_arrays
from corrlib.table_network import examples, layers
from corrlib.table_network.examples import StudyTable
from corrlib.table_network.guess import GuessConstants, Table, network_inputs
from corrlib.table_network.layers import DEGREES

__all__ = ["DEGREES", "STEPS", "GuessConstants", "Table", "TableNetwork", "new_study", "quantile"]

STEPS = 6_500
HELD_OUT = 0.1
CELLS_PER_STEP = 12  # a corpus with fewer cells than this for each step would be memorised
# With fewer errors than this, a measurement would be noise, and the default stays.
FEWEST_ERRORS = 100
# A large corpus gives only this many studies to compare with all others, and to calibrate on.
MOST_COMPARED, MOST_UNSEEN = 3000, 300


@dataclass(frozen=True)
class TableNetwork:
    """The part of a `Predictor` that `corrlib.infill` uses.

    Attributes
    ----------
    weights : dict
        Those of `layers`.
    constants : GuessConstants
        The constants of the guess that the network was trained on.
    stretch : float
        Multiplies the network's scale, so that 90% intervals cover 90% within one sample.
    between : float
        The usual tau: how much one pair's true z varies from study to study.
    shared_apart, shared_together : float
        Where cells come from several studies: the standard deviation, on z, of what they can tell
        about a new one beyond the names. It is less for two variables that some study measured
        together, because the other cells then mostly reveal that sample's own value.
        ``python -m experiments.infilling_tuning`` compares values on the validation papers.
    """

    weights: layers.Weights
    constants: GuessConstants
    stretch: float = 2.0  # wide until it is measured
    between: float = 0.15
    shared_apart: float = 0.15
    shared_together: float = 0.07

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
        constants = GuessConstants()
        candidates = [cls(start, constants)]
        if steps := min(steps, cells // CELLS_PER_STEP):
            batches = examples.batches(taught, steps, constants, rng)
            candidates.append(cls(layers.train_weights(start, batches, steps), constants))
        cases = [examples.within(study, rng) for study in unseen * 6]
        scored = [(network, network._errors(cases)) for network in reversed(candidates)]
        best, (_, in_scales) = min(scored, key=lambda each: np.sum(each[1][0] ** 2))
        stretch = _enough(abs(in_scales) / quantile(0.9), best.stretch)
        squared_tau = _enough(_tau_needed(studies), best.between**2)
        return replace(best, stretch=stretch, between=max(squared_tau**0.5, 0.02))

    def predict(
        self, table: Table, tau: float = 0.0, k: float = 1.0, together: ArrayLike = False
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
        together
            For each cell, whether some study measured both of its variables.
        """
        stray = min(tau / k**0.5, examples.MOST_STRAY)
        z, scale = self._answer(table, stray)
        z, scale = z.clip(-2.3, 2.3), scale * self.stretch
        if not tau:
            return z, scale
        # Other samples' cells mislead as well as inform, so part of the answer stays the names'.
        shared = np.where(together, self.shared_together, self.shared_apart) ** 2
        trust = shared / (shared + stray**2)
        squared = trust * scale**2 + (1 - trust) * new_study(table.prior_sd, table.n)
        # Studies that differ more than usual make the next one harder to predict.
        squared += t_scale(1, DEGREES) ** 2 * max(tau**2 - self.between**2, 0)
        squared = np.maximum(squared, trust * new_study(tau, table.n))
        return trust * z + (1 - trust) * fisher(table.prior), np.sqrt(squared)

    def save(self, folder: Path) -> None:
        """Add this network's two files to a model's folder."""
        settings = {name: value for name, value in vars(self).items() if name != "weights"}
        settings = {"tuning": settings.pop("constants")._asdict(), **settings}
        (folder / "tables.json").write_text(json.dumps(settings) + "\n")
        (folder / "tables.npz").write_bytes(pack_arrays(self.weights))

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Self:
        """Read the contents of the files that `save` wrote."""
        settings = json.loads(files["tables.json"])
        weights = dict(np.load(io.BytesIO(files["tables.npz"])))
        return cls(weights, GuessConstants(**settings.pop("tuning")), **settings)

    def forward(self, signed: np.ndarray, unsigned: np.ndarray) -> np.ndarray:
        """Each cell's z and log scale, shape (variables, variables, 2), for a batch of one."""
        inputs = layers.LayerInputs.of(signed, unsigned)
        return layers.forward(self.weights, inputs)[inputs.whole].reshape(*signed.shape[1:3], 2)

    def _answer(self, table: Table, stray: float) -> tuple[np.ndarray, np.ndarray]:
        """The network's own z and scale for one table."""
        batch = Table(*(part[None] for part in table))
        output = self.forward(*network_inputs(batch, np.array([stray]), self.constants))
        return output[..., 0].astype(float), np.exp(output[..., 1].astype(float))

    def _errors(self, cases: list[tuple[Table, np.ndarray]]) -> np.ndarray:
        """The error of each hidden cell, on r and in units of its own scale: shape (2, cells)."""
        errors = [np.empty((2, 0))]
        for table, truth in cases:
            z, scale = self._answer(table, 0)
            asked = np.triu(np.isnan(table.r) & np.isfinite(truth))
            errors.append(np.array([truth - np.tanh(z), (fisher(truth) - z) / scale])[:, asked])
        return np.hstack(errors)


def quantile(level: float) -> float:
    """How many scales on either side of a prediction hold a share `level` of the errors."""
    return t_reach(level, DEGREES)


def new_study(tau: ArrayLike, n: ArrayLike) -> np.ndarray:
    """The squared scale of a new study's own departure from the mean z."""
    return new_study_scale(np.asarray(tau), np.asarray(n), DEGREES) ** 2


def _tau_needed(studies: list[StudyTable]) -> np.ndarray:
    """For each pair in two papers, the squared tau that puts one in the other's interval."""
    needed = [np.empty(0)]
    for study, other, r in examples.neighbours(
        studies[:: 1 + len(studies) // MOST_COMPARED], studies
    ):
        gaps = (fisher(r) - fisher(study.table[0]))[np.triu(np.isfinite(r + study.table[0]))]
        sampling = sum(new_study(0, side.table[1, 0, 0]) for side in (study, other))
        needed.append(((gaps / quantile(0.9)) ** 2 - sampling) / (2 * t_scale(1, DEGREES) ** 2))
    return np.concatenate(needed)


def _enough(needed: ArrayLike, default: float) -> float:
    """The least correction that is enough for 90% of cells, given what each cell needs."""
    if np.size(needed) < FEWEST_ERRORS:
        return default
    return max(float(np.quantile(np.asarray(needed), 0.9)), 0.0)
