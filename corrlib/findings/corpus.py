"""The corpora: metaBUS, fetched once and verified, and an invented one whose truth is known."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.storage import atomic_path, cache_dir, download

FILE = "sysdata.rda"
URL = (
    "https://raw.githubusercontent.com/astefan1/ExpertAgreement/"
    f"f072c89495f56b9818afc73682c7000ae8bc40b4/R/{FILE}"
)
SHA256 = "986eb9ae40749e85997f57feeb9aee0170c3f6d4da3c5a5a8e44909e3fef3df8"
CREDIT = (
    "metaBUS v2.08 (Bosco, Aguinis, Singh, Field & Pierce 2015), coded by the metaBUS team, "
    "as filtered and republished by Stefan, Katsimpokis, Gronau and Wagenmakers"
)
TERMS = (
    "The repository that republishes the corpus is under the GPL (version 2 or later). "
    "No terms of use were found for metaBUS itself."
)

_COLUMNS = {
    "X1": ("x1", "str"),
    "X2": ("x2", "str"),
    "r": ("r", "float64"),
    "N": ("n", "float64"),
    "studyID": ("study", "int64"),
    "ArticleID": ("paper", "str"),
    "Year": ("year", "int64"),
    "RowID": ("row", "int64"),
    "TaxID1": ("code1", "int64"),
    "TaxID2": ("code2", "int64"),
}

# Three families of constructs, each with a factor of its own. A minus marks the opposite pole.
_FAMILIES = (
    "job satisfaction, organizational commitment, work engagement, supervisor support, "
    "job autonomy, procedural justice, trust in leader, life satisfaction, positive affect, "
    "-turnover intention, -burnout, -emotional exhaustion, -role ambiguity, -role conflict, "
    "-negative affect, -work-family conflict, -neuroticism, -job dissatisfaction",
    "job performance, conscientiousness, cognitive ability, job knowledge, self-efficacy, "
    "organizational citizenship behavior, training performance, goal commitment, "
    "-absenteeism, -counterproductive work behavior, -errors, -lateness",
    "age, organizational tenure, salary, job level, work experience, education, -job search",
)
_OCCASIONS = ["", "", "", " (T1)", " (T2)", " (self-rated)", " (supervisor-rated)"]


def load_metabus() -> pd.DataFrame:
    """Load the metaBUS corpus of correlations published from 1980 to 2010.

    The file is looked for in the folder that ``CORRLIB_DATA`` names, then in the cache, and is
    otherwise downloaded (1 MB). Its checksum is verified.

    Returns
    -------
    DataFrame
        One finding a row: x1, x2, r, n, study, paper, year, then metaBUS's row id (row) and the
        construct codes of the two variables (code1, code2).
    """
    source = download(URL, FILE, SHA256)
    parsed = cache_dir() / f"metabus-{SHA256[:12]}.parquet"
    with suppress(OSError, ValueError):  # absent or damaged: parse the source again
        return pd.read_parquet(parsed, page_checksum_verification=True)

    import rdata

    with warnings.catch_warnings(action="ignore"):  # about R classes in the file's other frames
        raw = rdata.read_rda(source)["BoscoEtAl"].reset_index(drop=True)
    findings = pd.DataFrame({new: raw[old].astype(kind) for old, (new, kind) in _COLUMNS.items()})
    with suppress(CorrlibError), atomic_path(parsed) as staged:  # a read-only cache only costs time
        findings.to_parquet(staged, write_page_checksum=True)
    return findings


def simulate(papers: int = 150, seed: int = 0) -> pd.DataFrame:
    """Simulate a corpus of complete tables from a factor model. Its numbers describe nothing real.

    Parameters
    ----------
    papers : int
        Each has one or two studies of 4 to 9 variables, and a year from 2001 to 2010.
    seed : int
        Draws the studies. The constructs' loadings are the same for every seed.

    Returns
    -------
    DataFrame
        Findings, with a row id (row) and the study's true correlation (truth).
    """
    members = [(k, name) for k, family in enumerate(_FAMILIES) for name in family.split(", ")]
    loadings = np.random.default_rng(0).normal(0.0, 0.1, (len(members), 5))
    for place, (family, name) in enumerate(members):
        loadings[place, family] = 0.65
        loadings[place] *= -1 if name.startswith("-") else 1
    constructs = np.array([name.lstrip("-").capitalize() for _, name in members])

    rng = np.random.default_rng(seed)
    studies: list[pd.DataFrame] = []
    for paper in range(papers):
        for _ in range(rng.integers(1, 3)):
            size, n = int(rng.integers(4, 10)), rng.integers(40, 500)
            chosen = rng.choice(len(constructs), size, replace=False)
            names = np.char.add(constructs[chosen], rng.choice(_OCCASIONS, size))
            local = loadings[chosen] + rng.normal(0, 0.08, (size, 5))
            local /= np.maximum(1, np.linalg.norm(local, axis=1, keepdims=True) / 0.95)
            truth = local @ local.T
            np.fill_diagonal(truth, 1)
            sample = rng.normal(size=(n, size)) @ np.linalg.cholesky(truth).T
            i, j = np.triu_indices(size, 1)
            found = {"x1": names[i], "x2": names[j], "r": np.corrcoef(sample.T)[i, j].round(2)}
            origin = {"study": len(studies), "paper": f"SIM-{paper}", "year": 2001 + paper % 10}
            studies.append(pd.DataFrame({**found, "n": float(n), **origin, "truth": truth[i, j]}))
    findings = pd.concat(studies, ignore_index=True)
    return findings.assign(row=findings.index)
