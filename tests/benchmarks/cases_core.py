"""The corpus, splits, scores, the baseline and the Predictor."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from harness import CORPUS, case, fresh_findings, fresh_names

import corrlib
from corrlib.findings import corpus
from corrlib.storage import find_file

GROWING = [CORPUS // 10, CORPUS, 10 * CORPUS]
BRIEF = {"teams": 1, "epochs": 1, "folds": 2, "table_steps": 0}


def fresh_pairs(count, seed):
    """Random pairs among 1,000 names."""
    names = np.array(fresh_names(1_000, seed), dtype=object)
    places = np.random.default_rng(seed).integers(len(names), size=(count, 2))
    return pd.DataFrame(names[places], columns=["x1", "x2"])


def warm_model():
    model = corrlib.load_model()
    model.predict([("sleep quality", "dread of the office printer")])
    return model


@case("load_metabus, again", sizes=[CORPUS], unit="findings", repeats=3)
def load_again(size, seed):
    corrlib.load_metabus()
    return corrlib.load_metabus


@case("load_metabus, first", sizes=[CORPUS], unit="findings")
def load_first(size, seed):
    corrlib.load_metabus()
    os.environ["CORRLIB_DATA"] = str(find_file(corpus.FILE).parent)
    os.environ["CORRLIB_CACHE"] = str(Path("cache").resolve())
    return corrlib.load_metabus


@case("simulate", sizes=[150, 1_500, 15_000], unit="papers")
def simulate(size, seed):
    work = corrlib.simulate
    return lambda: work(size, seed)


@case("split", sizes=GROWING, unit="findings", repeats=3)
def split(size, seed):
    findings, work = fresh_findings(size, seed), corrlib.split
    return lambda: work(findings, by="paper")


@case("score", sizes=GROWING, unit="findings", repeats=3)
def score(size, seed):
    findings, work = fresh_findings(size, seed), corrlib.score
    return lambda: work(findings, findings.r.round(1))


@case("resample papers with pandas", sizes=GROWING[:1], unit="findings", reference_for="score")
def plain_score(size, seed):
    findings = fresh_findings(size, seed)
    rows, rng = list(findings.groupby("paper").indices.values()), np.random.default_rng(seed)

    def replicate():
        drawn = rng.integers(len(rows), size=len(rows))
        r = findings.r.iloc[np.concatenate([rows[paper] for paper in drawn])]
        return r.corr(r.round(1))

    return lambda: np.quantile([replicate() for _ in range(1_000)], [0.025, 0.975])


@case("MeanValueBaseline.fit and predict", sizes=GROWING, unit="findings")
def baseline(size, seed):
    findings, model = fresh_findings(size, seed), corrlib.MeanValueBaseline()
    return lambda: model.fit(findings).predict(findings)


@case("load_model, with imports", sizes=[1], unit="models")
def load_model(size, seed):
    return lambda: corrlib.load_model()


@case("Predictor.predict, new names", sizes=[1], unit="pairs", repeats=9)
def predict_one(size, seed):
    model, pair = warm_model(), fresh_names(2, seed)
    return lambda: model.predict([pair])


@case("Predictor.predict, among 1,000 names", sizes=[100, 100_000, 1_000_000], unit="pairs")
def predict_many(size, seed):
    model, pairs = warm_model(), fresh_pairs(size, seed)
    return lambda: model.predict(pairs)


@case(
    "one call for each pair",
    sizes=[100],
    unit="pairs",
    reference_for="Predictor.predict, among 1,000 names",
)
def predict_in_a_loop(size, seed):
    model, pairs = warm_model(), fresh_pairs(size, seed).to_numpy().tolist()
    return lambda: [model.predict([pair]) for pair in pairs]


@case("Predictor.fit, briefly", sizes=GROWING, unit="findings")
def fit(size, seed):
    findings = fresh_findings(size, seed)
    return lambda: corrlib.Predictor(seed, **BRIEF).fit(findings)


@case("Predictor.save", sizes=[1], unit="models")
def save(size, seed):
    model = corrlib.load_model()
    return lambda: model.save("model")


@case("corrlib predict", sizes=[1], unit="pairs")
def predict_command(size, seed):
    return ["predict", "job satisfaction", "turnover intention"]


@case("corrlib predict, an unlisted name", sizes=[1], unit="pairs")
def predict_unlisted_command(size, seed):
    return ["predict", "dread of the office printer", "turnover intention"]


@case("corrlib describe", sizes=[1], unit="names")
def describe_command(size, seed):
    return ["describe", "burnout"]


@case("corrlib predict --pairs", sizes=[100, 100_000, 1_000_000], unit="pairs")
def predict_file_command(size, seed):
    fresh_pairs(size, seed).to_csv("pairs.csv", index=False)
    return ["predict", "--pairs", "pairs.csv", "--csv"]


@case("corrlib train, briefly", sizes=[2_000, CORPUS], unit="findings")
def train_command(size, seed):
    fresh_findings(size, seed).to_csv("findings.csv", index=False)
    options = [f"--{name.replace('_', '-')}={value}" for name, value in BRIEF.items()]
    return ["train", "findings.csv", "--out=model", *options]


@case("corrlib train, as for the shipped model", sizes=[CORPUS], unit="findings")
def train_in_full(size, seed):
    return ["train", "--out=model"]
