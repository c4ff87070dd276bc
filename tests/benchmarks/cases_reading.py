"""Reading users' files."""

import numpy as np
import pandas as pd
from harness import CORPUS, case, fresh_findings, fresh_names

import corrlib
from corrlib.findings.export import write_csv


def save_list(size, seed):
    write_csv(fresh_findings(size, seed)[["x1", "x2", "r", "n", "study"]], "list.csv")
    return "list.csv"


def save_square(size, seed):
    names = [f"{place}. {name}" for place, name in enumerate(fresh_names(size, seed), 1)]
    r = np.corrcoef(np.random.default_rng(seed).normal(size=(size, 3 * size)))
    printed = np.where(np.tri(size, k=-1), np.char.mod("%.2f*", r), "")
    pd.DataFrame(printed, names, range(1, size + 1)).to_csv("square.csv")
    return "square.csv"


@case("read_findings, a list", sizes=[1_000, CORPUS, 10 * CORPUS], unit="findings")
def long_list(size, seed):
    path, read = save_list(size, seed), corrlib.read_findings
    return lambda: read(path)


@case("pandas.read_csv", sizes=[CORPUS], unit="findings", reference_for="read_findings, a list")
def plain(size, seed):
    path = save_list(size, seed)
    return lambda: pd.read_csv(path)


@case("read_findings, a square table", sizes=[20, 500], unit="variables", repeats=3)
def square(size, seed):
    path, read = save_square(size, seed), corrlib.read_findings
    return lambda: read(path)


@case("corrlib read", sizes=[20], unit="variables")
def command(size, seed):
    return ["read", save_square(size, seed), "--csv"]
