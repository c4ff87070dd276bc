"""Do the pairs that `corrlib.suggest` puts first have the most to tell?"""

import functools
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

import corrlib
from corrlib.findings.frame import index_names, name_key
from corrlib.search import candidates
from experiments.cache import TINY, cached, corpus
from experiments.predictor import fitted

FIRST = 3
FEWEST_PAIRS = 10
RATINGS = Path(__file__).with_name("rated_suggestions.csv")
_BATCH = min(100 if TINY else 1000, len(corpus()) // 10)
REPLAY = {
    "start": max(100, _BATCH // 2),
    "added": _BATCH,
    "pool": 20_000,
    "seeds": 2 if TINY else 6,
}


@functools.cache
def validation_model() -> corrlib.Predictor:
    """A Predictor that has seen the training papers alone. It needs no table network."""
    return _fit(corrlib.split(corpus(), by="paper")[0], 0)


def surprises() -> pd.DataFrame:
    """The squared error of each test finding, and whether each ranking put it in its study's top 3.

    `suggest` is given the study's own variables, and knows none of its results.
    """
    findings = corpus()

    def compute() -> dict[str, pd.DataFrame]:
        model, parts = fitted("paper", 0), []
        for study in _studies(corrlib.split(findings, by="paper")[2]):
            reported = _pair_keys(study)
            part = study[["paper"]].assign(squared_error=(study.r - model.predict(study).r) ** 2)
            for rank in candidates.RANKS:
                with warnings.catch_warnings(action="ignore", category=corrlib.CorrlibWarning):
                    best = corrlib.suggest([*study.x1, *study.x2], rank=rank, top=6, model=model)
                listed = _pair_keys(best)
                part[rank] = reported.isin(listed[listed.isin(reported)][:FIRST])
            parts.append(part)
        return {"errors": pd.concat(parts, ignore_index=True).round(4)}

    return cached("search-surprises", compute, findings=findings, settings={})["errors"]


def error_ratio(errors: pd.DataFrame, rank: str) -> pd.Series:
    """The top pairs' mean squared error over the rest's, with a 95% interval over papers."""
    sums = errors.groupby(["paper", rank]).squared_error.agg(["sum", "size"]).unstack(fill_value=0)
    draws = np.random.default_rng(0).multinomial(len(sums), [1 / len(sums)] * len(sums), 1000)
    weights = np.vstack([np.ones(len(sums)), draws])
    rest, top = ((weights @ sums["sum"].to_numpy()) / (weights @ sums["size"].to_numpy())).T
    low, high = np.quantile((top / rest)[1:], [0.025, 0.975])
    return pd.Series({"ratio": top[0] / rest[0], "low": low, "high": high})


def designs() -> pd.DataFrame:
    """That ratio on the validation papers, for the designs among which "teach" was chosen."""
    findings = corpus()

    def compute() -> dict[str, pd.DataFrame]:
        model, parts = validation_model(), []
        constructs = model.atlas.place(model.atlas.constructs).meaning
        for study in _studies(corrlib.split(findings, by="paper")[1]):
            names, a, b = index_names(study)
            predicted, placed = model.predict(study), model.atlas.place(names)
            near = (placed.meaning @ constructs.T).max(axis=1).clip(0)
            scaled = {
                "doubt about z": predicted.z_sd / (1 - predicted.r**2),
                "doubt about r, times nearness to a construct": predicted.z_sd * near[a] * near[b],
            }
            tried = {name: ("teach", predicted.assign(z_sd=sd), 0) for name, sd in scaled.items()}
            tried |= {
                f"doubt about r, variety {v}": ("teach", predicted, v) for v in (0, 0.1, 0.25)
            }
            tried |= {rank: (rank, predicted, 0) for rank in ("disagreement", "strongest")}
            part = study[["paper"]].assign(squared_error=(study.r - predicted.r) ** 2)
            kept = np.flatnonzero(_is_candidate(names, a, b, model))
            for name, (rank, frame, variety) in tried.items():
                best = candidates.order(
                    rank, frame.iloc[kept], a[kept], b[kept], placed, FIRST, variety
                )
                part[name] = np.isin(np.arange(len(study)), kept[best])
            parts.append(part)
        errors = pd.concat(parts)
        return {"ratios": pd.DataFrame({name: error_ratio(errors, name) for name in tried}).T}

    return cached("search-designs", compute, findings=findings, settings={})["ratios"]


def replay() -> pd.DataFrame:
    """A replay of history: R and RMSE on the test papers, once each rule has chosen findings.

    A Predictor starts from a few random findings. A rule sees the names of a pool of others and
    picks a batch, whose r are then revealed for a new Predictor to learn from.
    """
    findings = corpus()

    def compute() -> dict[str, pd.DataFrame]:
        train, _, test = corrlib.split(findings, by="paper")
        rows = []
        for seed in tqdm(range(REPLAY["seeds"]), desc="Replaying", disable=None):
            shuffled = train.sample(frac=1, random_state=seed)
            start, pool = shuffled[: REPLAY["start"]], shuffled[REPLAY["start"] : REPLAY["pool"]]
            models = {"nothing added": _fit(start, seed)}
            for rule, batch in _batches(pool, models["nothing added"]).items():
                models[rule] = _fit(pd.concat([start, batch]), seed)
            for rule, model in models.items():
                said = model.predict(test).r
                error = np.sqrt(np.mean((said - test.r) ** 2))
                rows.append({"rule": rule, "seed": seed, "R": said.corr(test.r), "RMSE": error})
        return {"scores": pd.DataFrame(rows)}

    return cached("replay", compute, findings=findings, settings=REPLAY)["scores"]


def ratings() -> pd.DataFrame:
    """Two top fifties, with a language model's blind rating of each pair (model-labelled)."""
    return pd.read_csv(RATINGS)


def _fit(findings: pd.DataFrame, seed: int) -> corrlib.Predictor:
    return corrlib.Predictor(seed, table_steps=0).fit(findings)


def _batches(pool: pd.DataFrame, model: corrlib.Predictor) -> dict[str, pd.DataFrame]:
    """The findings that each rule takes from a shuffled pool."""
    names, a, b = index_names(pool)
    predicted, placed = model.predict(pool), model.atlas.place(names)
    kept = np.flatnonzero(_is_candidate(names, a, b, model) & ~_pair_keys(pool).duplicated())
    batches = {"random": pool[: REPLAY["added"]]}
    for rank in candidates.RANKS:
        best = candidates.order(
            rank, predicted.iloc[kept], a[kept], b[kept], placed, REPLAY["added"]
        )
        batches[rank] = pool.iloc[kept[best]]
    return batches


def _is_candidate(
    names: list[str], a: np.ndarray, b: np.ndarray, model: corrlib.Predictor
) -> np.ndarray:
    """False for the pairs that `suggest` leaves out as synonyms, or a part and its total."""
    nothing = pd.DataFrame({"x1": [], "x2": []}, dtype=object)
    synonyms, _ = candidates.left_out(names, a, b, nothing, model.atlas)
    return ~synonyms


def _studies(findings: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Each study that reports enough different pairs, with each pair once."""
    for _, study in findings.groupby(["paper", "study"]):
        keys = _pair_keys(study)
        once = study[~keys.duplicated() & (keys.map(len) == 2)]
        if len(once) >= FEWEST_PAIRS:
            yield once


def _pair_keys(pairs: pd.DataFrame) -> pd.Series:
    keys = [frozenset(map(name_key, pair)) for pair in zip(pairs.x1, pairs.x2, strict=True)]
    return pd.Series(keys, pairs.index, object)


def run_all() -> None:
    designs()
    surprises()
    replay()
