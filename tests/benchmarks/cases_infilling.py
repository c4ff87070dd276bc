"""Pooling and infilling: the targets are 0.2 s at 20 variables, 3 s at 150 and a minute at 500."""

import warnings

import numpy as np
import pandas as pd
from harness import CORPUS, case, fresh_findings

import corrlib
from corrlib.findings.pooling import by_study, gather, pool_studies

warnings.simplefilter("ignore", corrlib.CorrlibWarning)


def studies(size, seed):
    """Real studies' findings among their first `size` variables, with a tenth of them missing."""
    findings = (
        fresh_findings(20 * size + 500, seed).sample(frac=0.9, random_state=seed).sort_index()
    )
    names = pd.unique(findings[["x1", "x2"]].map(str.lower).to_numpy().ravel())[:size]
    return findings[np.isin(findings[["x1", "x2"]].map(str.lower), names).all(axis=1)]


def warm(size, seed):
    """Fresh findings, once the model is loaded and has answered for other names."""
    first = pd.DataFrame(
        {"x1": "x", "x2": [*"yyz"], "r": [0.9, 0.8, 0.9], "n": 50, "study": [*"abb"]}
    )
    corrlib.infill(first)
    return studies(size, seed)


@case("infill", sizes=[20, 150], unit="variables", repeats=3)
def infill(size, seed):
    findings = warm(size, seed)
    return lambda: corrlib.infill(findings)


case("infill, large", sizes=[500, 1_000], unit="variables")(infill)


@case("infill: audit", sizes=[20, 150], unit="variables")
def audit(size, seed):
    return corrlib.infill(warm(size, seed)).audit


@case("infill: 200 draws", sizes=[20], unit="variables")
def draws(size, seed):
    return corrlib.infill(warm(size, seed)).repair().draws


@case("infill: repair", sizes=[150], unit="variables")
def repair(size, seed):
    return corrlib.infill(warm(size, seed)).repair


@case("infill: regress on three predictors", sizes=[20, 150], unit="variables")
def regress(size, seed):
    table = corrlib.infill(warm(size, seed)).repair()
    outcome, *predictors = table.matrix.index[:: size // 4][:4]
    return lambda: table.regress(outcome, predictors)


def saving(suffix):
    def prepare(size, seed):
        table = corrlib.infill(warm(size, seed))
        return lambda: table.save(f"table.{suffix}")

    return prepare


for suffix in ("csv", "xlsx", "png"):
    case(f"infill: save as .{suffix}", sizes=[20, 150], unit="variables")(saving(suffix))


@case("corrlib infill", sizes=[20, 150], unit="variables")
def command(size, seed):
    studies(size, seed)[["x1", "x2", "r", "n", "study"]].to_csv("studies.csv", index=False)
    return ["infill", "studies.csv", "--csv", "--out", "table.xlsx"]


@case("corrlib infill from names alone", sizes=[10], unit="variables")
def names_alone(size, seed):
    names = pd.unique(studies(size, seed)[["x1", "x2"]].to_numpy().ravel())
    return ["infill", *(f"--add={name}" for name in names)]


@case("pool", sizes=[1_000, CORPUS, 10 * CORPUS], unit="findings")
def pooling(size, seed):
    findings = fresh_findings(size, seed)
    return lambda: pool_studies(by_study(gather(findings).rows).rows)
