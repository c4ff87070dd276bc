"""An invented corpus whose true correlations are known, for tests."""

import numpy as np
import pandas as pd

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
