"""The table network, which predicts a table's gaps from its reported cells and its names.

It corrects a closed-form `guess` and says how sure it is. It learns on published tables with cells
hidden (`examples`), and its intervals are set on papers that it was not trained on.
"""

import json
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.findings.fisher import fisher, new_study_scale, t_reach, t_scale
from corrlib.storage import pack_arrays, unpack_arrays
from corrlib.table_network import examples, layers
from corrlib.table_network.guess import GuessConstants, Table, network_inputs
from corrlib.table_network.layers import DEGREES

__all__ = [
    "DEGREES",
    "STEPS",
    "GuessConstants",
    "Table",
    "TableNetwork",
    "scales_holding",
    "squared_departure",
]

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
        prior: examples.PriorWithout,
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
            ``prior(names, fold)`` answers from a model that has not seen that fold, so that the
            network trusts the names no more than a new table allows.
        steps
            Training batches, at most: a small corpus gets fewer. If the trained network does no
            better than the closed-form guess on held-out papers, the guess is kept in its place.
        """
        rng = np.random.default_rng(seed)
        studies = examples.read_studies(findings, prior)
        papers = rng.permutation(sorted({study.paper for study in studies}))
        held = set(papers[: int(len(papers) * HELD_OUT)])
        taught = [study for study in studies if study.paper not in held]
        unseen = [study for study in studies if study.paper in held]
        unseen = unseen[:: 1 + len(unseen) // MOST_UNSEEN]
        cells = sum(int(np.isfinite(study.table.r).sum()) for study in taught)
        untrained = cls(layers.initial_weights(rng), GuessConstants())  # it passes on the guess
        candidates = [untrained]
        if steps := min(steps, cells // CELLS_PER_STEP):
            batches = examples.batches(taught, steps, untrained.constants, rng)
            weights = layers.train_weights(untrained.weights, batches, steps)
            candidates.insert(0, replace(untrained, weights=weights))  # it wins a tie
        cases = [(study.table, examples.hide(len(study.keys), rng)) for study in unseen * 6]
        on_r, in_scales = zip(*(network._errors(cases) for network in candidates), strict=True)
        winner = np.argmin([np.sum(errors**2) for errors in on_r])
        best = candidates[winner]
        stretch = _enough(abs(in_scales[winner]) / scales_holding(0.9), best.stretch)
        squared_tau = _enough(_squared_taus_needed(studies), best.between**2)
        return replace(best, stretch=stretch, between=max(squared_tau**0.5, 0.02))

    def predict(
        self, table: Table, tau: float = 0.0, k: float = 1.0, together: ArrayLike = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each gap's expected Fisher's z, and the scale of its error (see `scales_holding`).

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
        z = z.clip(-2.3, 2.3)
        scale = scale * self.stretch
        if not tau:
            return z, scale
        # Other samples' cells mislead as well as inform, so part of the answer stays the names'.
        shared = np.where(together, self.shared_together, self.shared_apart) ** 2
        trust = shared / (shared + stray**2)
        squared = trust * scale**2 + (1 - trust) * squared_departure(table.prior_sd, table.n)
        # Studies that differ more than usual make the next one harder to predict.
        squared += t_scale(1, DEGREES) ** 2 * max(tau**2 - self.between**2, 0)
        squared = np.maximum(squared, trust * squared_departure(tau, table.n))
        return trust * z + (1 - trust) * fisher(table.prior), np.sqrt(squared)

    @property
    def files(self) -> dict[str, bytes]:
        """This network's two files in a model's folder."""
        settings = {"tuning": self.constants._asdict(), **vars(self)}
        del settings["weights"], settings["constants"]
        text = json.dumps(settings) + "\n"
        return {"tables.json": text.encode(), "tables.npz": pack_arrays(self.weights)}

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Self:
        """The network that has these `files`."""
        settings = json.loads(files["tables.json"])
        weights = unpack_arrays(files["tables.npz"])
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
        for table, hidden in cases:
            truth = table.r
            z, scale = self._answer(table._replace(r=np.where(hidden, np.nan, truth)), 0)
            asked = np.triu(hidden & np.isfinite(truth))
            errors.append(np.array([truth - np.tanh(z), (fisher(truth) - z) / scale])[:, asked])
        return np.hstack(errors)


def scales_holding(level: float) -> float:
    """How many scales on either side of a prediction hold a share `level` of the errors."""
    return t_reach(level, DEGREES)


def squared_departure(tau: ArrayLike, n: ArrayLike) -> np.ndarray:
    """The squared scale of a new study's own departure from the mean z."""
    return new_study_scale(np.asarray(tau), np.asarray(n), DEGREES) ** 2


def _squared_taus_needed(studies: list[examples.StudyTable]) -> np.ndarray:
    """For each pair in two papers, the squared tau that puts one in the other's interval."""
    needed = [np.empty(0)]
    for study, other in examples.neighbours(studies[:: 1 + len(studies) // MOST_COMPARED], studies):
        at = pd.Index(other.keys).get_indexer(pd.Index(study.keys))
        shared = np.flatnonzero(at >= 0)
        own, theirs = study.table.among(shared), other.table.among(at[shared])
        gaps = fisher(theirs.r) - fisher(own.r)
        sampling = squared_departure(0, own.n) + squared_departure(0, theirs.n)
        excess = (gaps / scales_holding(0.9)) ** 2 - sampling
        needed.append(excess[np.triu(np.isfinite(gaps))] / (2 * t_scale(1, DEGREES) ** 2))
    return np.concatenate(needed)


def _enough(needed: ArrayLike, default: float) -> float:
    """The least correction that is enough for 90% of cells, given what each cell needs."""
    if np.size(needed) < FEWEST_ERRORS:
        return default
    return max(float(np.quantile(np.asarray(needed), 0.9)), 0.0)
