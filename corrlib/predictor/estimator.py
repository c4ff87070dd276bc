"""The atlas, the committee, earlier papers and the calibration, joined into one estimate."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from corrlib.findings.fisher import t_reach
from corrlib.findings.frame import paper_ids
from corrlib.predictor.calibration import POOLED, Answers, Calibration, pool_papers
from corrlib.predictor.clues import Marked
from corrlib.predictor.committee import Committee
from corrlib.storage import pack_arrays, unpack_arrays
from corrlib.text.atlas import Atlas, Reading

_REHEARSED_NAMES = 4000


@dataclass(frozen=True)
class Estimator:
    """What a `Predictor` knows. It works on plain texts, and leaves signs to its caller.

    Attributes
    ----------
    earlier : dict
        The pairs that two or more training papers report: arrays first and second, which are
        their texts, and the `POOLED` columns. sources holds the training papers' labels.
    """

    atlas: Atlas
    committee: Committee
    earlier: dict[str, np.ndarray]
    calibration: Calibration
    reach_90: float | None = None

    def reach(self, level: float) -> float:
        """See `t_reach`. The usual one is stored, because SciPy is slow to import."""
        return self.reach_90 if level == 0.9 and self.reach_90 else t_reach(level, self.degrees)

    @property
    def degrees(self) -> float:
        return self.calibration.degrees

    @property
    def typical_n(self) -> float:
        return self.calibration.typical_n

    @property
    def settings(self) -> dict[str, Any]:
        return {"calibration": asdict(self.calibration), "reach_90": t_reach(0.9, self.degrees)}

    @property
    def files(self) -> dict[str, bytes]:
        files = {f"atlas/{name}": content for name, content in self.atlas.files.items()}
        learned = {"committee.npz": self.committee.weights, "earlier.npz": self.earlier}
        files |= {name: pack_arrays(arrays) for name, arrays in learned.items()}
        yours = {
            "names": np.array(list(self.atlas.yours), str),
            "weights": list(self.atlas.yours.values()),
        }
        return files | {"descriptions.npz": pack_arrays(yours)}

    @classmethod
    def from_files(cls, files: dict[str, bytes], settings: dict[str, Any]) -> Self:
        committee = Committee(unpack_arrays(files["committee.npz"]))
        earlier = unpack_arrays(files["earlier.npz"])
        yours = unpack_arrays(files["descriptions.npz"])
        own = {name[6:]: content for name, content in files.items() if name.startswith("atlas/")}
        atlas = Atlas(own, dict(zip(yours["names"].tolist(), yours["weights"], strict=True)))
        calibration = Calibration(**settings["calibration"])
        return cls(atlas, committee, earlier, calibration, settings["reach_90"])

    def read(self, name: str) -> Reading:
        return self.atlas.read(name)

    def estimate(self, texts: Sequence[str], i: np.ndarray, j: np.ndarray) -> Answers:
        """z, z_sd, disagreement, familiarity, likeness, papers and pooled, for pairs of texts."""
        placed = self.atlas.place_texts(texts)
        answers = self.calibration(self.ask(texts, Marked.of(placed), i, j))
        return answers | {"pooled": np.tanh(answers["pooled_z"])}

    def ask(self, texts: Sequence[str], marked: Marked, i: np.ndarray, j: np.ndarray) -> Answers:
        """What the committee and earlier papers say, before calibration."""
        answers = self.committee.ask(marked, i, j)
        known = np.sort([marked.familiarity[i], marked.familiarity[j]], axis=0)
        answers |= {"familiarity": known[0], "other_familiarity": known[1]}
        names, pairs = self._earlier_pairs
        places = np.array([names.get(text, -1) for text in texts], int)
        rows = pairs.get_indexer(_pair_codes(places[i], places[j], len(names)))
        # Row -1 is a pair that no two papers report.
        answers |= {part: np.r_[self.earlier[part], np.nan][rows] for part in POOLED}
        return answers | {"papers": np.nan_to_num(answers["papers"]).astype(int)}

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return self.committee.vectors(Marked.of(self.atlas.place_texts(texts)))

    def familiarity(self, texts: Sequence[str]) -> np.ndarray:
        return self.atlas.place_texts(texts).familiarity

    @cached_property
    def _earlier_pairs(self) -> tuple[dict[str, int], pd.Index]:
        ends = np.r_[self.earlier["first"], self.earlier["second"]]
        names, places = np.unique(ends, return_inverse=True)
        first, second = places.reshape(2, -1)
        codes = _pair_codes(first, second, len(names))
        return {name: place for place, name in enumerate(names.tolist())}, pd.Index(codes)


class Fitting:
    """An `Estimator` learned from findings, with its answers for papers that it had not seen.

    The papers are divided into folds, and each member of the committee leaves one fold out.

    Attributes
    ----------
    estimator : Estimator
    fold : ndarray
        Each finding's fold.
    held_out : dict
        Each finding's calibrated answer, sign included, from the members and the earlier papers
        outside its fold.
    """

    def __init__(
        self, atlas: Atlas, findings: pd.DataFrame, seed: int, teams: int, epochs: int, folds: int
    ) -> None:
        rng = np.random.default_rng(seed)
        codes, names = pd.concat([findings["x1"], findings["x2"]]).factorize()
        rehearsed = rng.choice(atlas.general, _REHEARSED_NAMES).tolist()
        readings = [atlas.read(name) for name in [*names, *rehearsed]]
        places, self._texts = pd.factorize(np.array([text for text, _ in readings], object))
        self._marked = Marked.of(atlas.place_texts(self._texts.tolist()))
        self._rows = {text: row for row, text in enumerate(self._texts)}

        i, j = places[codes].reshape(2, -1)
        sign = np.array([sign for _, sign in readings])[codes].reshape(2, -1).prod(axis=0)
        r, n = sign * findings["r"].to_numpy(), findings["n"].to_numpy(float)
        paper = paper_ids(findings).factorize()[0]
        study = findings.assign(paper=paper).groupby(["paper", "study"], dropna=False).ngroup()
        folds = min(folds, paper.max() + 1)
        self.fold = rng.permutation(paper.max() + 1)[paper] % folds
        taught = {"i": i, "j": j, "r": r, "study": study.to_numpy(), "fold": self.fold}
        committee = Committee.fit(
            self._marked, taught, places[len(names) :], teams * folds, epochs, rng
        )

        # A bare label such as "Factor 1" means something else in every paper.
        readable = np.minimum(self._marked.familiarity[i], self._marked.familiarity[j]) > 0
        pair = _pair_codes(i, j, len(self._texts))
        reports = pd.DataFrame({"pair": pair, "paper": paper, "r": r, "n": n})[readable]
        unset = Calibration(stretch=1, shift=0, doubt=[], common=0, own=1, degrees=0, typical_n=0)
        self._without_fold = [
            Estimator(
                atlas,
                committee.only(slice(fold, None, folds)),
                self._pool(reports[self.fold[readable] != fold]),
                unset,
            )
            for fold in range(folds)
        ]
        parts = []
        for fold, estimator in enumerate(self._without_fold):
            rows = np.flatnonzero(self.fold == fold)
            answers = estimator.ask(self._texts, self._marked, i[rows], j[rows])
            parts.append(pd.DataFrame(answers, rows))
        unseen = {part: values.to_numpy() for part, values in pd.concat(parts).sort_index().items()}
        calibration = Calibration.fit(unseen, r, n)
        self._without_fold = [
            replace(estimator, calibration=calibration) for estimator in self._without_fold
        ]
        sources = {"sources": np.unique(findings["paper"].dropna().to_numpy(str))}
        self.estimator = Estimator(atlas, committee, self._pool(reports) | sources, calibration)
        self.held_out = calibration(unseen)
        self.held_out["z"] *= sign

    def estimate_without(
        self, fold: int, texts: Sequence[str], i: np.ndarray, j: np.ndarray
    ) -> Answers:
        """Estimate pairs of the findings' texts as if one fold had never been seen."""
        estimator, rows = self._without_fold[fold], [self._rows[text] for text in texts]
        marked = Marked(*(part[rows] for part in self._marked))
        return estimator.calibration(estimator.ask(texts, marked, i, j))

    def _pool(self, reports: pd.DataFrame) -> dict[str, np.ndarray]:
        pooled = pool_papers(reports)
        first, second = np.divmod(pooled.index.to_numpy(int), len(self._texts))
        ends = {"first": self._texts[first].astype(str), "second": self._texts[second].astype(str)}
        return ends | {part: pooled[part].to_numpy() for part in POOLED}


def _pair_codes(i: np.ndarray, j: np.ndarray, count: int) -> np.ndarray:
    """One number for each unordered pair of `count` things, below 0 if either is -1."""
    return np.minimum(i, j) * count + np.maximum(i, j)
