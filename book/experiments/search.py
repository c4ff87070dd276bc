"""A replay of history: does choosing which pairs to study teach a model more than chance?"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import optimize, sparse
from tqdm import tqdm

import corrlib
from corrlib.findings.frame import index_names
from corrlib.models import SHIPPED
from corrlib.search import rules
from corrlib.search.names import match
from corrlib.storage import checksum
from corrlib.text.wording import embed
from experiments.cache import TINY, cached, corpus

# The replay may use up a third of the corpus, so a small one gets smaller batches.
_MOST = min(120 if TINY else 4000, len(corpus()) // 3)
SETTINGS = {
    "start": max(100, _MOST // 16),
    "added": [_MOST // share for share in (32, 16, 8, 4, 2, 1)],
    "seeds": 2 if TINY else 12,
}
MEMBERS, RANK, PENALTY, LIKENESS = 6, 10, 2.5, 0.25


@dataclass
class World:
    """A corpus as arrays: each finding's two names (a, b) and r, and what is known of each name."""

    a: np.ndarray
    b: np.ndarray
    r: np.ndarray
    embedding: np.ndarray
    features: np.ndarray
    likeness: np.ndarray

    @classmethod
    def of(cls, findings: pd.DataFrame) -> "World":
        names, a, b = index_names(findings)
        signs, embedding = embed(names)
        centred = embedding - embedding.mean(axis=0)
        centred *= signs[:, None] / np.linalg.norm(centred, axis=1, keepdims=True)
        axes = np.linalg.eigh(centred.T @ centred)[1][:, :-193:-1]
        features = np.c_[0.5 * signs, centred @ axes].astype(np.float32)
        blocks = np.array_split(np.arange(len(a)), 50)
        likeness = np.concatenate([(centred[a[rows]] * centred[b[rows]]).sum(1) for rows in blocks])
        return cls(a, b, findings["r"].to_numpy(np.float32), embedding, features, likeness)


class Learner:
    """A committee that fits in a fraction of a second, to stand in for the Predictor.

    A member maps each name's embedding linearly to a short vector. Its prediction is the dot
    product of two vectors, plus a quarter of the names' cosine. Each member sees the findings
    with its own random weights (the Bayesian bootstrap).
    """

    def __init__(self, world: World, known: np.ndarray, seed: int) -> None:
        rng, count = np.random.default_rng(seed), len(known)
        names, ends = np.unique(np.r_[world.a[known], world.b[known]], return_inverse=True)
        inputs, target = world.features[names], world.r[known] - LIKENESS * world.likeness[known]
        weights = rng.exponential(size=(count, MEMBERS)).astype(np.float32)
        by_name = sparse.csr_array((np.ones(2 * count, np.float32), (ends, np.arange(2 * count))))

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            maps = flat.astype(np.float32).reshape(-1, MEMBERS * RANK)
            pair = (inputs @ maps)[ends].reshape(2, count, MEMBERS, RANK)
            error = np.einsum("nmk,nmk->nm", *pair) - target[:, None]
            pull = (pair[::-1] * (weights * error)[..., None]).reshape(2 * count, -1)
            gradient = inputs.T @ (by_name @ pull) + PENALTY * maps
            total = (weights * error**2).sum() + PENALTY * (maps**2).sum()
            return float(total / 2), gradient.ravel().astype(float)

        start = rng.normal(0, 0.02, inputs.shape[1] * MEMBERS * RANK)
        options = {"maxiter": 30, "maxcor": 5}
        best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        maps = best.astype(np.float32).reshape(-1, MEMBERS * RANK)
        self.world, self.known = world, known
        self.vectors = (world.features @ maps).reshape(-1, MEMBERS, RANK)

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The committee's mean and standard deviation for these findings' pairs."""
        a, b = self.vectors[self.world.a[rows]], self.vectors[self.world.b[rows]]
        votes = np.einsum("nmk,nmk->nm", a, b)
        return votes.mean(1) + LIKENESS * self.world.likeness[rows], votes.std(1)


Rule = Callable[[Learner, np.ndarray, int], np.ndarray]


def at_random(learner: Learner, pool: np.ndarray, count: int) -> np.ndarray:
    return pool[:count]  # the pool is shuffled


def ranked(rank: str, spread: bool) -> Rule:
    """One of `corrlib.suggest`'s rankings, with or without its step that varies the list."""

    def rule(learner: Learner, pool: np.ndarray, count: int) -> np.ndarray:
        world = learner.world
        a, b, weight = world.a[pool], world.b[pool], rules.relevance(world.embedding)
        worth = rules.value(rank, *learner.predict(pool), weight[a] * weight[b])
        if spread:
            return pool[rules.spread_out(a, b, worth, world.embedding, count)]
        return pool[np.argsort(-worth, kind="stable")[:count]]

    return rule


def variance_reduction(learner: Learner, pool: np.ndarray, count: int) -> np.ndarray:
    """Choose the pairs that most reduce the variance of predictions over the pairs people study.

    The learner is treated as a Bayesian linear model in its leading directions. The batch is
    chosen in five steps, from a sample of the pool, and each step allows for those before it.
    """
    world, pool = learner.world, pool[: 4000 + 2 * count]
    vectors = learner.vectors.reshape(len(world.features), -1) / MEMBERS**0.5
    vectors, inputs = (
        vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -5:],
        world.features[:, :48],
    )

    def gradients(rows: np.ndarray) -> np.ndarray:
        a, b = world.a[rows], world.b[rows]
        both = inputs[a, :, None] * vectors[b, None] + inputs[b, :, None] * vectors[a, None]
        return both.reshape(len(rows), -1)

    candidates, known = gradients(pool), gradients(learner.known)
    studied = candidates.T @ candidates
    precision = known.T @ known + PENALTY * np.eye(len(studied), dtype=np.float32)
    chosen: list[int] = []
    for step in np.array_split(np.arange(count), 5):
        shift = candidates @ np.linalg.inv(precision)
        gain = (shift @ studied * shift).sum(1) / (1 + (shift * candidates).sum(1))
        gain[chosen] = -1
        best = np.argsort(-gain, kind="stable")[: len(step)]
        precision += candidates[best].T @ candidates[best]
        chosen.extend(best)
    return pool[chosen]


RULES: dict[str, Rule] = {
    "random": at_random,
    "disagreement": ranked("disagreement", spread=False),
    "disagreement, varied": ranked("disagreement", spread=True),
    "strongest": ranked("strongest", spread=False),
    "variance reduction": variance_reduction,
    "teach, not varied": ranked("teach", spread=False),
    "teach": ranked("teach", spread=True),
}


def parts(findings: pd.DataFrame, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions of the shuffled pool, and of the validation and test papers' findings.

    Fold 0's test papers are never in the pool. The other four fifths take turns at validation.
    """
    findings = findings.reset_index(drop=True)
    test, validation = (corrlib.split(findings, fold=k)[2].index for k in (0, 1 + seed % 4))
    pool = findings.index.difference(test.union(validation))
    return np.random.default_rng(seed).permutation(pool), validation.to_numpy(), test.to_numpy()


def acquire(
    world: World, pool: np.ndarray, rule: Rule, added: list[int], seed: int
) -> list[Learner]:
    """The learner at the start, and after each batch that `rule` chose from the pool."""
    learners = [Learner(world, pool[: SETTINGS["start"]], seed)]
    for count in np.diff(added, prepend=0):
        known = learners[-1].known
        batch = rule(learners[-1], pool[~np.isin(pool, known)], int(count))
        learners.append(Learner(world, np.r_[known, batch], seed))
    return learners


def replay() -> pd.DataFrame:
    """R and RMSE on validation and test papers, by rule, seed and number of added findings."""
    findings = corpus()

    def compute() -> dict[str, pd.DataFrame]:
        world, rows = World.of(findings), []
        for seed in tqdm(range(SETTINGS["seeds"]), desc="Replaying", disable=None):
            pool, validation, test = parts(findings, seed)
            for name, rule in RULES.items():
                for learner in acquire(world, pool, rule, SETTINGS["added"], seed):
                    added = len(learner.known) - SETTINGS["start"]
                    for papers, held_out in {"validation": validation, "test": test}.items():
                        scores = _scores(learner.predict(held_out)[0], world.r[held_out])
                        rows.append(
                            {"rule": name, "seed": seed, "added": added, "papers": papers} | scores
                        )
        return {"scores": pd.DataFrame(rows)}

    return cached("replay", compute, findings=findings, settings=SETTINGS)["scores"]


def transfer() -> pd.DataFrame:
    """The same scores for a small Predictor, trained on findings that the replay acquired."""
    findings, added = corpus(), SETTINGS["added"][:-2]
    settings = {"seeds": 1 if TINY else 5, "start": SETTINGS["start"], "added": added}
    settings["predictor"] = {"teams": 1, "folds": 2, "table_steps": 0}
    settings["rules"] = ["random", "teach", "disagreement"]

    def compute() -> dict[str, pd.DataFrame]:
        world, rows = World.of(findings), []
        for seed, name in product(range(settings["seeds"]), settings["rules"]):
            pool, *held_out = parts(findings, seed)
            known = acquire(world, pool, RULES[name], added, seed)[-1].known
            model = corrlib.Predictor(seed, **settings["predictor"]).fit(findings.iloc[known])
            for papers, asked in zip(("validation", "test"), held_out, strict=True):
                scores = _scores(model.predict(findings.iloc[asked])["r"], world.r[asked])
                rows.append(
                    {"rule": name, "seed": seed, "added": added[-1], "papers": papers} | scores
                )
        return {"scores": pd.DataFrame(rows)}

    run = cached("replay-predictor", compute, findings=findings, settings=settings)
    return run["scores"]


def recall() -> pd.DataFrame:
    """How many of the top 100 pairs `suggest` finds, against predicting every pair in full."""
    findings, model = corpus(), corrlib.load_model()
    settings = {"names": 60 if TINY else 1500, "model": checksum(SHIPPED / "model.json")[:16]}

    def compute() -> dict[str, pd.DataFrame]:
        names = np.random.default_rng(0).permutation(index_names(findings)[0])[: settings["names"]]
        a, b = np.nonzero(np.triu(match(names, names, len(names)).toarray() == 0, 1))
        every = model.predict(pd.DataFrame({"x1": names[a], "x2": names[b]}))
        embedding, rows = embed(names)[1], []
        weight = rules.relevance(embedding)
        for rank in rules.RANKS:
            worth = rules.value(
                rank, every["r"], every["disagreement"], weight[a] * weight[b]
            ).to_numpy()
            order = np.argsort(-worth)[:100]
            if rank == "teach":
                order = rules.spread_out(a, b, worth, embedding, 100)
            found = corrlib.suggest(names, rank=rank, top=100).merge(
                every.iloc[order], on=["x1", "x2"]
            )
            rows.append({"rank": rank, "pairs": len(every), "found": len(found)})
        return {"recall": pd.DataFrame(rows)}

    run = cached("search-recall", compute, findings=findings, settings=settings)
    return run["recall"]


def _scores(predicted: np.ndarray, reported: np.ndarray) -> dict[str, float]:
    error = float(np.sqrt(np.mean((predicted - reported) ** 2)))
    return {"R": float(np.corrcoef(predicted, reported)[0, 1]), "RMSE": error}


def run_all() -> None:
    replay()
    transfer()
    recall()
