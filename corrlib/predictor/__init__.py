"""The Predictor: what the atlas implies, corrected and calibrated on published findings.

`clues` reads what descriptions miss, and `committee` learns to correct for it. `calibration` weighs
in earlier papers and sets the intervals. `estimator` joins the three, and `explaining` puts an
answer into words.
"""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from corrlib.errors import NOT_TRAINED, CorrlibError, as_count, check_share
from corrlib.findings.evaluation import score
from corrlib.findings.fisher import new_study_scale
from corrlib.findings.frame import (
    MOST_PAIRS,
    Pairs,
    as_names,
    as_pairs,
    check_size,
    index_names,
    join_findings,
    paper_ids,
)
from corrlib.predictor import explaining
from corrlib.predictor.calibration import Answers
from corrlib.predictor.committee import EPOCHS
from corrlib.predictor.estimator import Estimator, Fitting
from corrlib.predictor.explaining import SENTENCES, SWAPPED_SENTENCES, Reasons
from corrlib.saving import (
    FORMAT,
    Saved,
    make_card,
    open_older_estimator,
    open_older_tables,
    read_folder,
    write_folder,
)
from corrlib.text.atlas import FAMILIAR, Atlas, load_atlas

if TYPE_CHECKING:
    from corrlib.table_network import TableNetwork

__all__ = ["SENTENCES", "SWAPPED_SENTENCES", "Predictor", "Prior", "Reasons"]

FEWEST_FINDINGS = 100
MOST_FINDINGS = 2_000_000
MOST_NAMES = 250_000

_CREDIT = (
    "The model joins those published findings with an atlas of variables that is model-labelled: "
    "a large language model wrote its descriptions from general knowledge, which probably includes "
    "much of this literature. Unlisted names are placed by the sentence encoder all-MiniLM-L6-v2 "
    "(sentence-transformers, Apache 2.0), tuned on that atlas."
)


class Prior(NamedTuple):
    """What names alone say of a whole table, as square arrays.

    r is the prediction, z_sd the doubt about its Fisher's z, and similarity the likeness of the two
    names' wording, negated if just one is reversed.
    """

    r: np.ndarray
    z_sd: np.ndarray
    similarity: np.ndarray


class Predictor:
    """Predicts the correlation that a new study would report, from the names of two variables.

    Each name gets its description in the atlas, or one that the sentence encoder estimates. Two
    descriptions imply a correlation, which a committee of Keras networks corrects. Where earlier
    papers report the pair, the answer moves toward their pooled value. Predicting needs no Keras.

    Parameters
    ----------
    seed : int
        The same seed and findings give the same model on one machine.
    teams : int
        The committee is this many teams, each with one network for each fold.
    epochs : int
        Passes over the findings.
    folds : int
        The papers are divided into this many parts. Each network leaves one part out, and its
        errors there set the intervals.
    table_steps : int, optional
        The most training steps of the network that `infill` uses; a small corpus takes fewer.
        With 0, `infill` relies on its closed-form guesses alone.
    atlas : path, optional
        A folder that ``corrlib tune`` wrote, in place of the shipped atlas.

    Attributes
    ----------
    card : str
        The model's data, credit, terms, scores and limits, in Markdown.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        teams: int = 1,
        epochs: int = EPOCHS,
        folds: int = 5,
        table_steps: int | None = None,
        atlas: str | Path | None = None,
    ) -> None:
        self.settings: dict[str, Any] = {
            "seed": as_count(seed, "seed", 0),
            "teams": as_count(teams, "teams", most=100),
            "epochs": as_count(epochs, "epochs"),
            "folds": as_count(folds, "folds", 2, most=100),
            "table_steps": None if table_steps is None else as_count(table_steps, "table_steps", 0),
        }
        self.card = ""
        self._own_atlas = Atlas.load(Path(atlas)) if atlas else None
        self._fitted: Estimator | None = None
        self._table_files: dict[str, bytes] = {}
        self._tables: TableNetwork | None = None

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame | None = None) -> Self:
        """Train the committee, its calibration and the table network. The atlas stays as it is.

        Parameters
        ----------
        train : DataFrame
            Findings: x1, x2, r and, where known, n, study and paper. Calibration holds out whole
            papers; without that column it holds out studies, and without those, single rows.
        validation : DataFrame, optional
            More findings. The length of training is fixed, so they are learned from as well: do
            not score the model on them.
        """
        findings = join_findings(train, validation)
        if not FEWEST_FINDINGS <= len(findings) <= MOST_FINDINGS:
            raise CorrlibError(
                f"There are {len(findings):,} findings to train on, and training takes "
                f"{FEWEST_FINDINGS} to {MOST_FINDINGS:,}. Too few can be added to metaBUS, or "
                "given to `infill` with the shipped model."
            )
        if paper_ids(findings).nunique() < 2:
            raise CorrlibError(
                "All the findings come from one paper or study. Intervals are calibrated on "
                "held-out papers, so give findings from at least two."
            )
        check_size(len(index_names(findings)[0]), MOST_NAMES, "names")
        from corrlib.table_network import STEPS, TableNetwork

        seed, teams, epochs, folds, table_steps = self.settings.values()
        fitting = Fitting(self.atlas, findings, seed, teams, epochs, folds)
        estimator = fitting.estimator

        def prior(names: Sequence[str], fold: int) -> Prior:
            return _prior(estimator, names, partial(fitting.estimate_without, fold))

        steps = STEPS if table_steps is None else table_steps
        tables = TableNetwork.fit(findings.assign(fold=fitting.fold), prior, seed=seed, steps=steps)
        self._fitted, self._tables, self._table_files = estimator, tables, tables.files
        held_out = self._bounds(fitting.held_out, 1, findings["n"].to_numpy(float), 0.9)
        scores = _scores(findings, pd.DataFrame(held_out))
        self.card = make_card(type(self), findings, scores, _CREDIT)
        return self

    def predict(self, pairs: Pairs, level: float = 0.9, n: float | None = None) -> pd.DataFrame:
        """Predict what a new study of each pair would report.

        Parameters
        ----------
        pairs : DataFrame with x1 and x2, or a list of pairs of names
            Up to 20 million pairs among 250,000 names.
        level : float
            The share of new studies that should fall between low and high.
        n : float, optional
            The planned sample size. Without it, a column n is used where there is one, and
            otherwise the median n of the training findings.

        Returns
        -------
        DataFrame
            One row for each pair, in order. r is the prediction, and low and high its interval.
            z_sd is the doubt about the study's true correlation, without sampling error, as a
            standard deviation on Fisher's z. disagreement is the standard deviation of the
            members' dot products (see `vectors`). familiarity, from 0 to 1, is that of the less
            familiar name, and familiar says whether it reaches 0.6. Where two or more training
            papers report the pair, papers is their number and pooled their pooled r, which r has
            already moved toward. A name with itself has an r of 1.
        """
        pairs = as_pairs(pairs)
        check_share(level, "level")
        if n is not None and not n >= 4:
            raise CorrlibError(f"n is {n}. An interval needs a sample of at least 4.")
        names, first, second = index_names(pairs)
        texts, places, signs = _read(self._estimator, names)
        i, j, sign = places[first], places[second], signs[first] * signs[second]
        # Each unordered pair is answered once.
        back, distinct = pd.factorize(np.minimum(i, j) * len(texts) + np.maximum(i, j))
        answers = self._estimator.estimate(texts, *np.divmod(distinct, len(texts)))
        answers = {part: values[back] for part, values in answers.items()}
        sizes = np.broadcast_to(pairs.get("n", np.nan) if n is None else n, len(pairs))
        report = self._bounds(answers, sign, sizes.astype(float), level)
        report |= {part: answers[part] for part in ("z_sd", "disagreement", "familiarity")}
        report["familiar"] = report["familiarity"] >= FAMILIAR
        report |= {"papers": answers["papers"], "pooled": sign * answers["pooled"]}
        if self.has_descriptions:
            itself = {"r": 1, "low": 1, "high": 1, "z_sd": 0, "papers": 0, "pooled": np.nan}
            for part, value in itself.items():
                report[part][first == second] = value
        sides = {side: pairs[side].array for side in ("x1", "x2")}
        return pd.DataFrame(sides | report, pairs.index)

    def describe(self, names: Iterable[str]) -> pd.DataFrame:
        """Say how each name is understood.

        Returns
        -------
        DataFrame
            One row for each name. source is "atlas" if it is listed, "encoder" if its description
            was estimated, or "yours". description gives its weights on the landmarks, times 100,
            and in_words the same in plain words. reversed says whether it was taken as the reverse
            of read_as; the weights are for the name as you gave it. nearest lists the listed names
            that are most like it. familiarity and familiar are as in `predict`.
        """
        return explaining.describe(self._described_atlas(), as_names(names))

    def with_descriptions(self, descriptions: Mapping[str, str] | str | Path) -> Self:
        """A copy of the model that uses your descriptions for these names and their synonyms.

        Parameters
        ----------
        descriptions : dict or path
            Such as ``{"AI anxiety": "anxiety 35 insecurity 25"}``, or a file with lines such as
            ``AI anxiety|anxiety 35 insecurity 25``, or with the columns name and description.
        """
        atlas, model = self._described_atlas(), copy.copy(self)
        atlas = atlas.with_descriptions(explaining.read_descriptions(atlas, descriptions))
        model._fitted = replace(self._estimator, atlas=atlas)
        return model

    def without_earlier_papers(self) -> Self:
        """A copy of the model that does not move toward its training papers' pooled values."""
        model = copy.copy(self)
        if self.has_descriptions:
            none = {part: values[:0] for part, values in self._estimator.earlier.items()}
            model._fitted = replace(self._estimator, earlier=none)
        return model

    def why(self, x1: str, x2: str) -> str:
        """One sentence on why two variables go together, from their descriptions."""
        return explaining.why(self.atlas, x1, x2) if self.has_descriptions else ""

    def caution(self, names: Iterable[str]) -> str:
        """The caution to show if any name is a sex or an ethnic group, and otherwise ``""``."""
        return explaining.caution(self.atlas, as_names(names))

    def prior(self, names: Iterable[str]) -> Prior:
        """The predictions for all pairs of `names`, as square arrays r, z_sd and similarity."""
        return _prior(self._estimator, as_names(names), self._estimator.estimate)

    def vectors(self, names: Iterable[str]) -> np.ndarray:
        """Each member's vector of each name, shape (members, names, size), to screen many pairs.

        A member's dot product of two vectors is its r before the correction for their wording.
        """
        texts, places, signs = _read(self._estimator, as_names(names))
        return self._estimator.vectors(texts)[:, places] * signs[:, None]

    def familiarity(self, names: Iterable[str]) -> np.ndarray:
        """How well each name is known: 1 if it is listed, down to 0 if it cannot be read."""
        texts, places, _ = _read(self._estimator, as_names(names))
        return self._estimator.familiarity(texts)[places]

    @property
    def degrees(self) -> float:
        """The degrees of freedom of the Student's t that errors on Fisher's z follow."""
        return self._estimator.degrees

    @property
    def typical_n(self) -> float:
        """The sample size that intervals assume where none is given."""
        return self._estimator.typical_n

    @property
    def pooled_pairs(self) -> pd.DataFrame:
        """x1, x2 and the pooled r of the pairs that two or more training papers report."""
        earlier = self._estimator.earlier if self.has_descriptions else {}
        x1, x2, z = (earlier.get(part, np.empty(0)) for part in ("first", "second", "pooled_z"))
        return pd.DataFrame({"x1": x1, "x2": x2, "r": np.tanh(z)})

    @property
    def training_papers(self) -> frozenset[str]:
        """The labels of the papers whose findings those pooled values already hold."""
        earlier = self._estimator.earlier if self.has_descriptions else {}
        return frozenset(map(str, earlier.get("sources", [])))

    @property
    def has_descriptions(self) -> bool:
        """Whether the answers rest on the atlas. Those of a folder in format 1 do not."""
        return isinstance(self._estimator, Estimator)

    @property
    def atlas(self) -> Atlas:
        """The descriptions that the model uses. For a folder in format 1, the shipped ones."""
        return getattr(self._fitted, "atlas", None) or self._own_atlas or load_atlas()

    @property
    def tables(self) -> "TableNetwork":
        """The table network, which `corrlib.infill` uses. It is opened on first use."""
        from corrlib.table_network import TableNetwork

        if self._tables is None:
            reader = TableNetwork.from_files if self.has_descriptions else open_older_tables
            self._tables = reader(self._table_files)
        return self._tables

    def save(self, folder: str | Path) -> None:
        """Write the model as a folder that `load_model` opens. Only a model is ever replaced."""
        settings = self._estimator.settings | {"fit": self.settings}
        files = self._estimator.files | self._table_files
        version = FORMAT if self.has_descriptions else 1
        write_folder(folder, Saved(type(self).__name__, settings, files, self.card, version))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved Predictor."""
        _, settings, files, card, version = read_folder(folder)
        model = cls(**settings["fit"])
        reader = Estimator.from_files if version == FORMAT else open_older_estimator
        model._fitted = reader(files, settings)
        model._table_files = {name: files[name] for name in files if name.startswith("tables")}
        model.card = card
        return model

    @property
    def _estimator(self) -> Estimator:
        if self._fitted is None:
            raise CorrlibError(NOT_TRAINED)
        return self._fitted

    def _described_atlas(self) -> Atlas:
        if not self.has_descriptions:
            raise CorrlibError(
                "This model was saved in format 1, which has no descriptions. Use the shipped "
                "model, or train yours again."
            )
        return self.atlas

    def _bounds(self, answers: Answers, sign: Any, n: np.ndarray, level: float) -> Answers:
        z, centre = sign * answers["z"], sign * answers.get("centre", answers["z"])
        n = np.nan_to_num(n, nan=self._estimator.typical_n)
        reach = self._estimator.reach(level) * new_study_scale(answers["z_sd"], n, self.degrees)
        low, high = np.minimum(z, centre - reach), np.maximum(z, centre + reach)
        return {"r": np.tanh(z), "low": np.tanh(low), "high": np.tanh(high)}


def _read(estimator: Estimator, names: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct plain texts of names, and each name's position among them and its sign."""
    check_size(len(names), MOST_NAMES, "names")
    readings = [estimator.read(name) for name in names]
    places, texts = pd.factorize(np.array([text for text, _ in readings], object))
    signs = np.array([sign for _, sign in readings], np.float32)
    return texts.tolist() or ["age"], places, signs  # no names still give arrays of the right width


def _prior(estimator: Estimator, names: Sequence[str], estimate: Callable[..., Answers]) -> Prior:
    check_size(len(names) ** 2 // 2, MOST_PAIRS, "pairs")
    texts, places, signs = _read(estimator, names)
    i, j = np.triu_indices(len(names))
    answers = estimate(texts, places[i], places[j])
    squares = np.empty((3, len(names), len(names)))
    squares[:, i, j] = squares[:, j, i] = answers["z"], answers["z_sd"], answers["likeness"]
    turn = np.outer(signs, signs)
    r = np.tanh(squares[0]) * turn
    np.fill_diagonal(r, 1)
    return Prior(r, squares[1], squares[2] * turn)


def _scores(findings: pd.DataFrame, held_out: pd.DataFrame) -> str:
    rows = score(findings, held_out).itertuples()
    lines = [
        f"| {name} | {value:.3f} | {low:.3f} to {high:.3f} |" for name, value, low, high in rows
    ]
    return (
        "Each training finding was predicted by the members that had not seen its paper, and from "
        "other papers' pooled values. The whole model has seen every paper, so it cannot be scored "
        "on them. The 90% intervals were calibrated on these same predictions.\n\n"
        "| Score | Value | 95% interval |\n|---|---|---|\n" + "\n".join(lines)
    )
