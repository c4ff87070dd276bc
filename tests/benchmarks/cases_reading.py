"""Reading users' files."""

from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pypandoc
from harness import CORPUS, case, fresh_findings, fresh_names

import corrlib
from corrlib.findings.frame import index_names
from corrlib.reading import read_pairs
from corrlib.storage import write_csv


def save_list(size, seed):
    """A list with nothing to warn of: the corpus's self-pairs and repeats are renamed."""
    findings = fresh_findings(size, seed)[["x1", "x2", "r", "n", "study"]]
    _, a, b = index_names(findings)
    odd = findings.assign(x1=np.minimum(a, b), x2=np.maximum(a, b)).duplicated(
        ["x1", "x2", "study"]
    )
    findings.loc[odd | (a == b), "x2"] += " " + findings.index[odd | (a == b)].astype(str)
    write_csv(findings, Path("list.csv"))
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


@case(
    "pandas.read_csv",
    sizes=[CORPUS, 10 * CORPUS],
    unit="findings",
    reference_for="read_findings, a list",
)
def plain(size, seed):
    path = save_list(size, seed)
    return lambda: pd.read_csv(path)


@case("read_findings, a square table", sizes=[20, 500], unit="variables", repeats=3)
def square(size, seed):
    path, read = save_square(size, seed), corrlib.read_findings
    return lambda: read(path)


@case("read_pairs", sizes=[10 * CORPUS], unit="pairs")
def pairs(size, seed):
    write_csv(fresh_findings(size, seed)[["x1", "x2"]], Path("pairs.csv"))
    return lambda: read_pairs("pairs.csv")


@case("corrlib read, a Word manuscript", sizes=[15_000], unit="words")
def manuscript(size, seed):
    words = " ".join(fresh_names(size, seed)).split()[:size]
    parts = [f"<p>{escape(' '.join(words[x : x + 150]))}</p>" for x in range(0, size, 150)]
    for table in range(6):
        square = pd.read_csv(save_square(15, seed + table), index_col=0)
        parts[table * 10] += f"<p>Table {table + 1}. Correlations</p>{square.to_html(na_rep='')}"
    pypandoc.convert_text("".join(parts), "docx", "html", outputfile="paper.docx")
    return ["read", "paper.docx", "--csv"]


@case("corrlib read", sizes=[20], unit="variables")
def command(size, seed):
    return ["read", save_square(size, seed), "--csv"]
