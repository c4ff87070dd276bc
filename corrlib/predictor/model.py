"""The public class."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.errors import NOT_TRAINED, CorrlibError, as_count, check_share
from corrlib.findings.fisher import fisher
from corrlib.findings.frame import (
    MOST_PAIRS,
    Pairs,
    as_names,
    as_pairs,
    check_size,
    join_findings,
    paper_ids,
)
from corrlib.findings.scoring import score
from corrlib.infilling.network.model import STEPS, TableNetwork
from corrlib.predictor.batches import index_texts, read_names
from corrlib.predictor.calibration import Calibration
from corrlib.predictor.committee import Answers, Committee
from corrlib.predictor.familiarity import FAMILIAR, Familiarity
from corrlib.predictor.inputs import Describer
from corrlib.predictor.prior import Prior
from corrlib.predictor.recall import Recall
from corrlib.predictor.recipe import GENERAL, RECALL
from corrlib.saving.card import read_card, write_card
from corrlib.saving.folder import read_settings, write_folder

FEWEST_FINDINGS = 100
MOST_FINDINGS = 2_000_000

_CREDIT = (
    "The sentence encoder is all-MiniLM-L6-v2 (sentence-transformers, Apache 2.0). The networks "
    "also learn from corrlib's lexicon, which is model-labelled."
)


class Predictor:
    """Predicts the correlation that a new study would report, from the names of two variables.

    A committee of Keras networks reads each name through a pretrained sentence encoder and a
    lexicon. Once trained, it answers without TensorFlow.

    Parameters
    ----------
    seed : int
        The same seed and findings give the same model on one machine.
    teams : int
        The committee is this many teams of five unlike networks.
    epochs : int
        Passes over the findings.
    folds : int
        For calibration the papers are divided into this many parts, and each part is predicted by
        one further team that did not see it.
    table_steps : int
        The most training steps of the network that `infill` uses; a small corpus takes one for
        every six findings. With 0, `infill` relies on its closed-form guesses alone.

    Attributes
    ----------
    card : str
        The model's data, credit, terms, scores and limits, in Markdown.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        teams: int = 4,
        epochs: int = GENERAL.epochs,
        folds: int = 5,
        table_steps: int = STEPS,
    ) -> None:
        self.settings = {
            "seed": as_count(seed, "seed", 0),
            "teams": as_count(teams, "teams"),
            "epochs": as_count(epochs, "epochs"),
            "folds": as_count(folds, "folds", 2),
            "table_steps": as_count(table_steps, "table_steps", 0),
        }
        self.card = ""

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame | None = None) -> Self:
        """Train the committee, its calibration and the table network.

        Parameters
        ----------
        train : DataFrame
            Findings: x1, x2, r and, where known, n, study and paper. Calibration holds out whole
            papers; without that column it holds out studies, and without those, single rows.
        validation : DataFrame, optional
            More findings, of the kind that you will ask about. The length of training is fixed, so
            they are learned from as well: do not score the model on them. If most come from the
            training studies, as in the split by row, further networks are trained at length to
            answer for pairs inside those studies.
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
        from corrlib.predictor.training import Trainer

        seed, teams, epochs, folds, table_steps = self.settings.values()
        folds, recipe = min(folds, paper_ids(findings).nunique()), replace(GENERAL, epochs=epochs)
        trainer = Trainer(findings, seed)
        rows, given = trainer.rows, len(train)
        within = rows["study"][given:].isin(rows["study"][:given]).mean() > 0.5
        half = (teams + 1) // 2
        with tqdm(total=folds + teams + within * half, desc="Training teams", disable=None) as bar:
            unseen = trainer.cross_fit(recipe, folds, bar.update)
            committee, recall = trainer.keep(recipe, teams, bar.update), None
            if within:
                longer = replace(RECALL, epochs=RECALL.epochs * epochs // GENERAL.epochs)
                recall = trainer.recall(longer, half, bar.update)
        n = findings["n"].to_numpy(float)
        calibration = Calibration.fit(unseen, rows["r"].to_numpy(), n)
        priors, folded = trainer.priors(calibration), findings.assign(fold=rows["fold"])

        self.tables = TableNetwork.fit(folded, priors, seed=seed, steps=table_steps)
        self._describer, self._familiarity = trainer.describer, Familiarity.fit(trainer.texts, rows)
        self._committee, self._recall, self._calibration = committee, recall, calibration
        held_out = self._report(calibration(unseen), rows["sign"].to_numpy(), n, 0.9)
        scores = _scores(findings, pd.DataFrame(held_out))
        self.card = write_card(type(self), findings, scores, _CREDIT)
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
            Gram members' r (see `vectors`). familiarity, from 0 to 1, is that of the less familiar
            name, and familiar says whether it reaches 0.6.
        """
        pairs = as_pairs(pairs)
        check_share(level, "level")
        if n is not None and not n >= 4:
            raise CorrlibError(f"n is {n}. An interval needs a sample of at least 4.")
        texts, i, j, sign = index_texts(pairs)
        # Each unordered pair is answered once.
        back, distinct = pd.factorize(np.minimum(i, j) * len(texts) + np.maximum(i, j))
        answers = self._estimate(texts, *np.divmod(distinct, max(1, len(texts))))
        answers = {part: values[back] for part, values in answers.items()}
        sizes = np.broadcast_to(pairs.get("n", np.nan) if n is None else n, len(pairs))
        report = self._report(answers, sign, sizes.astype(float), level)
        names = {side: pairs[side].array for side in ("x1", "x2")}
        return pd.DataFrame(names | report, pairs.index)

    def prior(self, names: Iterable[str]) -> Prior:
        """The predictions for all pairs of `names`, as square arrays r, z_sd and similarity."""
        texts, places, signs = read_names(as_names(names))
        check_size(len(places) ** 2 // 2, MOST_PAIRS, "pairs")
        return Prior.build(places, signs, lambda i, j: self._estimate(texts, i, j))

    def vectors(self, names: Iterable[str]) -> np.ndarray:
        """The vectors of the Gram members, shape (members, names, size), to screen many pairs.

        Such a member's r is the dot product of two vectors. `predict` also hears the others.
        """
        self._check_fitted()
        texts, places, signs = read_names(as_names(names))
        members = GENERAL.members * self.settings["teams"]
        blocks = [texts[start : start + 4096] for start in range(0, len(texts) or 1, 4096)]
        vectors = np.vstack([self._committee.vectors(self._describer(block)) for block in blocks])
        parts = np.hsplit(vectors, np.cumsum([member.size for member in members[:-1]]))
        grams = [part for part, member in zip(parts, members, strict=True) if member.kind == "gram"]
        return np.stack([gram[places] * signs[:, None] for gram in grams])

    def familiarity(self, names: Iterable[str]) -> np.ndarray:
        """How close each name is to the training names: 1 if three papers used it, down to 0."""
        self._check_fitted()
        texts, places, _ = read_names(as_names(names))
        return self._familiarity(texts)[places]

    @property
    def degrees(self) -> float:
        """The degrees of freedom of the Student's t that errors on Fisher's z follow."""
        self._check_fitted()
        return self._calibration.degrees

    def save(self, folder: str | Path) -> None:
        """Write the model as a folder that `load_model` opens. Only a model is ever replaced."""
        self._check_fitted()
        settings = {"fit": self.settings, "calibration": asdict(self._calibration)}
        with write_folder(folder, type(self).__name__, settings, self.card) as staged:
            np.savez(staged / "describer.npz", **asdict(self._describer))
            np.savez(staged / "familiarity.npz", **asdict(self._familiarity))
            self._committee.save(staged, "committee")
            self.tables.save(staged)
            if self._recall:
                self._recall.save(staged)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Open a saved Predictor."""
        settings = read_settings(folder)
        model = cls(**settings["fit"])
        model._calibration = Calibration(**settings["calibration"])
        with np.load(folder / "describer.npz") as a, np.load(folder / "familiarity.npz") as b:
            model._describer, model._familiarity = Describer(**a), Familiarity(**b)
        model._committee = Committee.load(folder, "committee")
        model._recall = Recall.load(folder) if (folder / "recall.parquet").exists() else None
        model.tables, model.card = TableNetwork.load(folder), read_card(folder)
        return model

    def _estimate(self, texts: Sequence[str], i: np.ndarray, j: np.ndarray) -> Answers:
        self._check_fitted()
        described, familiarity = self._describer(texts), self._familiarity(texts)
        answers = self._calibration(self._committee.ask(described, familiarity, i, j))
        if self._recall:
            r = self._recall.ask(texts, described, i, j)
            answers["z"][r.index] = answers["centre"][r.index] = fisher(r)
        return answers

    def _report(self, answers: Answers, sign: np.ndarray, n: np.ndarray, level: float) -> Answers:
        z, centre = answers["z"] * sign, answers["centre"] * sign
        reach = self._calibration.half_width(answers["z_sd"], n, level)
        low, high = np.minimum(z, centre - reach), np.maximum(z, centre + reach)
        bounds = {"r": np.tanh(z), "low": np.tanh(low), "high": np.tanh(high)}
        trust = {part: answers[part] for part in ("z_sd", "disagreement", "familiarity")}
        return bounds | trust | {"familiar": trust["familiarity"] >= FAMILIAR}

    def _check_fitted(self) -> None:
        if not hasattr(self, "_calibration"):
            raise CorrlibError(NOT_TRAINED)


def _scores(findings: pd.DataFrame, held_out: pd.DataFrame) -> str:
    rows = score(findings, held_out).itertuples()
    lines = [
        f"| {name} | {value:.3f} | {low:.3f} to {high:.3f} |" for name, value, low, high in rows
    ]
    return (
        "Each training finding was predicted by one team that had not seen its paper. The kept "
        "committee is larger and saw every paper, so it cannot be scored on them. The 90% "
        "intervals were calibrated on these same predictions.\n\n"
        "| Score | Value | 95% interval |\n|---|---|---|\n" + "\n".join(lines)
    )
