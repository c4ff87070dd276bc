from itertools import combinations
from pathlib import Path

import pandas as pd
from harness import CORPUS, case, fresh_findings, fresh_names

import corrlib

PAIRS = [
    ("job satisfaction", "turnover intention"),
    ("conscientiousness", "job performance"),
    ("age", "organizational tenure"),
    ("role ambiguity", "role conflict"),
    ("procedural justice", "affective commitment"),
]


def warm_up():
    corrlib.suggest(["sleep quality", "commuting time"])


@case("suggest", sizes=[30, 300, 3_000], unit="variables")
def suggest(size, seed):
    warm_up()
    names = fresh_names(size, seed)
    return lambda: corrlib.suggest(names)


@case("predict every pair and sort", sizes=[300], unit="variables", reference_for="suggest")
def predict_every_pair(size, seed):
    warm_up()
    pairs = pd.DataFrame(combinations(fresh_names(size, seed), 2), columns=["x1", "x2"])
    return lambda: corrlib.load_model().predict(pairs).nlargest(50, "z_sd")


@case("suggest, metaBUS as tested", sizes=[300, 17_000], unit="variables")
def suggest_untested(size, seed):
    warm_up()
    names, tested = fresh_names(size, seed), corrlib.load_metabus()
    return lambda: corrlib.suggest(names, tested=tested)


@case("corrlib suggest", sizes=[300], unit="variables")
def suggest_command(size, seed):
    pd.DataFrame({"variable": fresh_names(size, seed)}).to_csv(Path("names.csv"), index=False)
    return ["suggest", "--variables", "names.csv"]


@case("corrlib suggest, across metaBUS", sizes=[CORPUS], unit="findings")
def suggest_corpus_command(size, seed):
    return ["suggest"]


@case("corrlib suggest, every name of metaBUS", sizes=[CORPUS], unit="findings")
def suggest_every_name_command(size, seed):
    return ["suggest", "--min-papers", "1"]


@case("suggest, by disagreement", sizes=[3_000, 17_000], unit="variables")
def suggest_by_disagreement(size, seed):
    warm_up()
    names = fresh_names(size, seed)
    return lambda: corrlib.suggest(names, rank="disagreement")


@case("corrlib suggest --around", sizes=[1], unit="variables")
def suggest_around_command(size, seed):
    return ["suggest", "--around", PAIRS[seed % 5][0]]


@case("evidence", sizes=[CORPUS // 10, CORPUS, 10 * CORPUS], unit="findings", repeats=3)
def evidence(size, seed):
    findings = fresh_findings(size, seed)
    return lambda: corrlib.evidence(*PAIRS[seed % 5], findings).pooled


@case("evidence: forest plot", sizes=[CORPUS], unit="findings")
def forest_plot(size, seed):
    found = corrlib.evidence(*PAIRS[seed % 5], fresh_findings(size, seed))
    return lambda: found.plot().savefig("forest.png")


@case("corrlib evidence", sizes=[CORPUS], unit="findings")
def evidence_command(size, seed):
    return ["evidence", *PAIRS[seed % 5]]


@case("plan", sizes=[1], unit="pairs", repeats=5)
def plan(size, seed):
    corrlib.plan("sleep quality", "commuting time")
    return lambda: corrlib.plan(*PAIRS[seed % 5], n=200)


@case("plan, with controls", sizes=[2, 30], unit="controls")
def plan_with_controls(size, seed):
    corrlib.plan("sleep quality", "commuting time", controls="age")
    return lambda: str(corrlib.plan(*PAIRS[seed % 5], controls=fresh_names(size, seed)))


@case("corrlib plan", sizes=[1], unit="pairs")
def plan_command(size, seed):
    return ["plan", *PAIRS[seed % 5]]
