"""The audit on planted errors, path models in simulation, other meta-analyses, and matching."""

from itertools import combinations, product

import numpy as np
import pandas as pd
from tqdm import tqdm

import corrlib
from corrlib.findings.frame import index_names, name_key
from corrlib.infilling import make_valid
from corrlib.storage import find_file
from corrlib.text.matching import match
from experiments.infilling_cases import cells_of, max_determinant, places

META_ANALYSES = ["boer16", "digman97", "hunter83", "mathieu15", "nohe15a1", "roorda11"]
ESTIMATES = ["infill", "names", "determinant", "pooled"]
# How many studies are simulated, and their tau.
DESIGNS = [(1, 0.0), (5, 0.0), (5, 0.1), (15, 0.0), (15, 0.1)]
# Fifty of the commonest constructs in the training papers. metaBUS has several codes for most of
# them, so a code counts if its commonest wording is the construct's name or one that follows it
# here. These groups are model-labelled.
CONSTRUCTS = """
age; gender | sex; conscientiousness; job satisfaction; education | education level
| educational level; tenure | organizational tenure | organization tenure; extraversion;
agreeableness; organizational commitment; procedural justice | procedural fairness; neuroticism;
self-efficacy; openness to experience | openness; distributive justice | distributive fairness;
emotional stability; job tenure | position tenure; job performance | performance
| overall performance; affective commitment; negative affectivity | negative affect; turnover
| voluntary turnover; cognitive ability | general mental ability | general cognitive ability;
self-esteem; job involvement; turnover intention | turnover intentions | intent to leave
| quit intentions | intention to quit | intention to leave; task performance; positive affectivity
| positive affect; race | ethnicity; gpa | grade point average; team performance
| group performance; team size | group size; autonomy | job autonomy; role ambiguity;
marital status | married; self-monitoring; transformational leadership; absenteeism | absence;
anxiety; role conflict; locus of control; abusive supervision; social desirability; effort;
employment status; salary; proactive personality; perceived organizational support | pos;
life satisfaction; organizational citizenship behavior | ocb; pay satisfaction; supervisor support
| supervisory support
"""


def audit_rates(tables: list[pd.DataFrame], model: corrlib.Predictor) -> pd.DataFrame:
    """For every third table and each kind of error: its cells, flags, and whether it was found.

    A planted error changes r by at least 0.2, since a smaller one is within sampling error.
    """
    rows, rng = [], np.random.default_rng(0)
    for table in tqdm(tables[::3], "audit", disable=None):
        r = table["r"].to_numpy()
        hundredths = np.round(abs(r) * 100)
        swapped = np.sign(r) * (hundredths % 10 * 10 + hundredths // 10) / 100
        versions = {"none": r}
        for kind, wrong in (("lost minus sign", abs(r)), ("swapped digits", swapped)):
            if len(possible := np.flatnonzero(abs(wrong - r) >= 0.2)):
                versions[kind] = np.where(np.arange(len(r)) == rng.choice(possible), wrong, r)
        if (r <= -0.2).any():
            versions["all minus signs lost"] = abs(r)
        for kind, values in versions.items():
            flags = corrlib.infill(table.assign(r=values), model=model).audit()
            found = _pairs(flags) & _pairs(table[values != r])
            size = abs(values - r).max()
            rows.append((table["row"].min(), kind, len(r), len(flags), bool(found), size >= 0.5))
    return pd.DataFrame(rows, columns=["row", "error", "cells", "flags", "found", "large"])


def path_coverage(
    tables: list[pd.DataFrame], model: corrlib.Predictor, repeats: int
) -> pd.DataFrame:
    """Simulate meta-analyses of five variables, and regress the first on the next three.

    Each population is part of a real table. With a gap, no study reports the outcome with the
    first predictor. There is a row for each coefficient.
    """
    rows, rng = [], np.random.default_rng(0)
    runs = list(product(DESIGNS, (False, True), range(repeats)))
    for (count, tau), gap, seed in tqdm(runs, "paths", disable=None):
        names, truth = _population(tables, rng)
        found = []
        for study in range(count):
            # All but the first study lack some of the variables.
            has = (rng.random(len(names)) > 0.2) | (study == 0)
            r, n = _sample(truth, tau, rng)
            pairs = combinations(np.flatnonzero(has), 2)
            pairs = [pair for pair in pairs if not (gap and pair == (0, 1))]
            found += [(names[i], names[j], r[i, j], n, study) for i, j in pairs]
        findings = pd.DataFrame(found, columns=["x1", "x2", "r", "n", "study"])
        table = corrlib.infill(findings, model=model).repair()
        fit = table.regress(names[0], names[1:4], count=500, seed=seed)
        beta = np.linalg.solve(truth[1:4, 1:4], truth[1:4, 0])
        covered = (fit["low"] <= beta) & (beta <= fit["high"])
        design = {"studies": count, "tau": tau, "gap": gap, "covered": covered}
        rows.append(fit[["se", "from_predicted"]].round(3).assign(**design))
    return pd.concat(rows, ignore_index=True)


def _population(tables: list[pd.DataFrame], rng: np.random.Generator) -> tuple[list, np.ndarray]:
    """Five variables of a random table, among which it is complete and far from singular."""
    while True:
        table = tables[rng.integers(len(tables))]
        keys, i, j = index_names(table)
        whole = np.full((len(keys), len(keys)), np.nan)
        whole[i, j] = whole[j, i] = table["r"]
        np.fill_diagonal(whole, 1)
        chosen = rng.permutation(len(keys))[:5]
        part = whole[np.ix_(chosen, chosen)]
        if np.isfinite(part).all() and np.linalg.eigvalsh(part)[0] > 0.2:
            return [keys[k] for k in chosen], part


def _sample(truth: np.ndarray, tau: float, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The correlations of 60 to 400 simulated people, from a population that differs by `tau`."""
    (i, j), own = np.triu_indices(len(truth), 1), truth.copy()
    own[i, j] = own[j, i] = np.tanh(np.arctanh(truth[i, j]) + rng.normal(0, tau, len(i)))
    own, n = make_valid(own, 1 - np.eye(len(own)))[0], int(rng.integers(60, 400))
    return np.corrcoef(np.linalg.cholesky(own) @ rng.normal(size=(len(own), n))), n


def matching_counts(corpus: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
    """For each construct, the papers of `scored` that its name finds, that have its code, and both.

    A paper is in both if a wording that was found has the code. The columns that end in "strict"
    count only the one code that the name itself has most often.
    """
    everywhere, terms = _coded_names(corpus), _coded_names(scored)
    usual = everywhere.groupby("code")["name"].agg(lambda names: names.mode()[0])
    usual = usual.str.replace(r"\(.*?\)|\bt(?:ime )?\d|[^a-z -]", "", regex=True).str.strip()
    groups = [[name.strip() for name in line.split("|")] for line in CONSTRUCTS.split(";")]
    wordings = terms["name"].unique().tolist()
    same = match([group[0] for group in groups], wordings).query("kind == 'same' and sign > 0")
    rows = {}
    for place, group in enumerate(groups):
        found = terms["name"].isin([wordings[k] for k in same["name"][same["query"] == place]])
        coded = terms["code"].isin(usual.index[usual.isin(group)])
        strict = terms["code"].isin(everywhere["code"][everywhere["name"] == group[0]].mode()[:1])
        sets = {"found": found, "coded": coded, "both": found & coded}
        sets |= {"coded_strict": strict, "both_strict": found & strict}
        rows[group[0]] = {label: terms["paper"][which].nunique() for label, which in sets.items()}
    return pd.DataFrame.from_dict(rows, orient="index")


def _coded_names(findings: pd.DataFrame) -> pd.DataFrame:
    columns = ["paper", "name", "code"]
    both = findings.reindex(columns=["paper", "x1", "x2", "code1", "code2"])
    terms = pd.concat(both[["paper", f"x{k}", f"code{k}"]].set_axis(columns, axis=1) for k in "12")
    terms = terms.drop_duplicates()
    return terms.assign(name=terms["name"].map(name_key)).drop_duplicates(ignore_index=True)


def meta_analyses() -> dict[str, pd.DataFrame]:
    """The data sets of the R package metaSEM that are at hand.

    Put each in a folder ``outside`` under CORRLIB_DATA, as ``metasem_<name>.csv`` with x1, x2, r, n
    and source (the study).
    """
    paths = {name: find_file(f"outside/metasem_{name}.csv") for name in META_ANALYSES}
    return {
        name: pd.read_csv(path).rename(columns={"source": "study"})
        for name, path in paths.items()
        if path
    }


def outside_scores(sets: dict[str, pd.DataFrame], model: corrlib.Predictor) -> pd.DataFrame:
    """Pool every other study of a meta-analysis without one pair, and predict the rest's values."""
    found = []
    for name, rows in sets.items():
        pair = pd.Series(map(frozenset, zip(rows["x1"], rows["x2"], strict=True)))
        for side in (0, 1):
            pooled = rows["study"].factorize()[0] % 2 == side
            whole = corrlib.infill(rows[pooled], model=model, add=[*rows["x1"], *rows["x2"]])
            for _, hidden in rows[~pooled].groupby(pair.factorize()[0][~pooled]):
                given = rows[pooled & (pair != pair[hidden.index[0]])]
                table = corrlib.infill(given, model=model, add=whole.matrix.index)
                known = cells_of(whole, hidden)
                cells = hidden.assign(
                    **cells_of(table, hidden),
                    names=model.predict(hidden)["r"].to_numpy(),
                    determinant=max_determinant(table)[places(table, hidden)],
                    pooled=known["infill"],
                    pooled_covers=hidden["r"].between(known["low"], known["high"]),
                )
                found.append(cells.assign(data=name))
    if not found:
        return pd.DataFrame(np.nan, ["all"], [*ESTIMATES, "coverage", "pooled_coverage", "cells"])
    cells = pd.concat(found, ignore_index=True)
    errors = cells[ESTIMATES].sub(cells["r"], axis=0) ** 2
    errors = errors.assign(
        coverage=cells["r"].between(cells["low"], cells["high"]),
        pooled_coverage=cells["pooled_covers"],
    )
    groups = pd.concat([errors.assign(data=cells["data"]), errors.assign(data="all")])
    summary = groups.groupby("data", sort=False).mean()
    summary[ESTIMATES] **= 0.5
    return summary.assign(cells=groups["data"].value_counts()).round(4)


def _pairs(findings: pd.DataFrame) -> set[frozenset[str]]:
    pairs = zip(findings["x1"], findings["x2"], strict=True)
    return {frozenset(map(name_key, pair)) for pair in pairs}
