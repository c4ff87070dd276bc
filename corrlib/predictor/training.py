"""The steps of `Predictor.fit`."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from corrlib.findings.frame import paper_ids
from corrlib.predictor import networks
from corrlib.predictor.batches import index_texts, lexicon_findings, make_batches, read_names
from corrlib.predictor.calibration import Calibration
from corrlib.predictor.committee import Answers, Committee
from corrlib.predictor.familiarity import Familiarity
from corrlib.predictor.inputs import Described, Describer
from corrlib.predictor.prior import Prior
from corrlib.predictor.recall import Recall, in_study
from corrlib.predictor.recipe import Recipe
from corrlib.text.runtime import Graph
from corrlib.training import import_keras


class Trainer:
    """Findings made ready once, for all the teams that learn from them."""

    def __init__(self, findings: pd.DataFrame, seed: int) -> None:
        import_keras()
        self.rng = np.random.default_rng(seed)
        both = pd.concat([findings[["x1", "x2", "r"]], lexicon_findings()], ignore_index=True)
        self.texts, i, j, sign = index_texts(both)
        rows = pd.DataFrame({"i": i, "j": j, "sign": sign, "r": both["r"] * sign})
        paper = paper_ids(findings).factorize()[0]
        study = findings.assign(paper=paper).groupby(["paper", "study"], dropna=False).ngroup()
        self.rows = rows[: len(findings)].assign(paper=paper, study=study.to_numpy())
        self.taught = rows[len(findings) :].assign(study=-1)
        self.describer = Describer.fit([self.texts[k] for k in np.unique(self.rows[["i", "j"]])])
        self.described = self.describer(self.texts)
        self.width = self.described.inputs.shape[1]
        self.scouts: list[tuple[Committee, np.ndarray]] = []

    def keep(self, recipe: Recipe, teams: int, done: Callable[[], object]) -> Committee:
        """Train teams on all the findings, and export them as one committee."""
        return self._export(recipe, teams, done, self.described, self.rows)

    def recall(self, recipe: Recipe, teams: int, done: Callable[[], object]) -> Recall:
        """The same, with each name marked by its study."""
        marked = in_study(self.texts, self.described, self.rows)
        return Recall.fit(self._export(recipe, teams, done, *marked), self.texts, self.rows)

    def cross_fit(self, recipe: Recipe, folds: int, done: Callable[[], object]) -> Answers:
        """Answer for every finding with a team of scouts that did not see its paper."""
        papers = self.rng.permutation(self.rows["paper"].max() + 1)
        self.rows["fold"] = papers[self.rows["paper"]] % folds
        answers = []
        for _, unseen in self.rows.groupby("fold"):
            seen = self.rows.drop(unseen.index)
            models = networks.assemble(self._team(recipe, self.described, seen), self.width)
            asked, familiarity = np.unique(unseen[["i", "j"]]), np.zeros(len(self.texts))
            familiarity[asked] = Familiarity.fit(self.texts, seen)([self.texts[k] for k in asked])
            self.scouts.append((Committee(*map(networks.forward, models)), familiarity))
            found = self._ask(-1, unseen["i"].to_numpy(), unseen["j"].to_numpy())
            answers.append(pd.DataFrame(found, unseen.index))
            done()
        return {part: values.to_numpy() for part, values in pd.concat(answers).sort_index().items()}

    def priors(self, calibration: Calibration) -> Callable[[Sequence[str], int], Prior]:
        """The prior of a fold's names, from the scouts that did not see that fold."""
        known = {text: place for place, text in enumerate(self.texts)}

        def prior(names: Sequence[str], fold: int) -> Prior:
            texts, places, signs = read_names(names)
            places = np.array([known[text] for text in texts])[places]
            return Prior.build(places, signs, lambda i, j: calibration(self._ask(fold, i, j)))

        return prior

    def _export(
        self,
        recipe: Recipe,
        teams: int,
        done: Callable[[], object],
        described: Described,
        rows: pd.DataFrame,
    ) -> Committee:
        members = []
        for _ in range(teams):
            members += self._team(recipe, described, rows)
            done()
        return Committee(*map(Graph.export, networks.assemble(members, self.width)))

    def _team(
        self, recipe: Recipe, described: Described, rows: pd.DataFrame
    ) -> list[networks.Network]:
        taught = self.taught if recipe.lexicon else self.taught[:0]
        batches = make_batches(rows, taught, described, recipe, self.rng)
        return networks.train(recipe, described.inputs, batches, self.rng)

    def _ask(self, fold: int, i: np.ndarray, j: np.ndarray) -> Answers:
        committee, familiarity = self.scouts[fold]
        used, places = np.unique([i, j], return_inverse=True)
        return committee.ask(self.described.take(used), familiarity[used], *places)
