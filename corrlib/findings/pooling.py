"""What counts as one study, and one estimate for each pair from all the studies that report it."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, listed
from corrlib.findings.fisher import fisher
from corrlib.findings.frame import as_findings, index_names, labels_as_text, spellings

ASSUMED_N = 30
"""The size of a study that gives none: small, so that it cannot outweigh those that do.

It is the 5th percentile of the studies in metaBUS.
"""

# Only a model's output has these columns.
_MARKS_OF_PREDICTION = ["z_sd", "disagreement", "familiarity"]
# Tables that agree in this many findings, and in all of them, are copies whatever their labels.
_FEWEST_TO_BE_A_COPY = 3


class Noted(NamedTuple):
    """A frame, and what to tell the user about how it was made."""

    rows: pd.DataFrame
    notes: list[str]


def gather(findings: pd.DataFrame | Sequence[pd.DataFrame]) -> Noted:
    """Check one frame or several, and return one that holds no predictions and no copies.

    Frames that are given separately never share a study.
    """
    if not isinstance(findings, list | tuple):
        return _without_predictions(as_findings(findings), "findings")
    tables: list[tuple[str, pd.DataFrame]] = []
    first_with: dict[bytes, str] = {}
    notes = []
    for place, given in enumerate(findings, 1):
        title = f"table {place}"
        frame, left_out = _without_predictions(as_findings(given, title), title)
        original = first_with.setdefault(fingerprint(frame), title)
        if original != title and len(frame):
            notes.append(f"Counted once: {title} has the same findings as {original}.")
            continue
        labels = study_labels(frame, title)
        notes += left_out + _guessed_studies(frame, labels)
        tables.append((title, frame.assign(study=labels)))
    nothing = as_findings(pd.DataFrame(columns=["x1", "x2", "r"]))
    return Noted(join_apart(tables) if tables else nothing, notes)


def fingerprint(findings: pd.DataFrame) -> bytes:
    """What two frames have in common if one is a copy of the other, in any order of rows."""
    labels = ["paper", "study"] if len(findings) < _FEWEST_TO_BE_A_COPY else []
    rows = findings.reindex(columns=["x1", "x2", "r", "n", *labels]).round(12).astype(object)
    return sha256(np.unique(pd.util.hash_pandas_object(rows, index=False)).tobytes()).digest()


def join_apart(tables: Sequence[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """Join titled frames so that no two share a study. A label that is taken gains the title."""
    frames = []
    taken: set[str] = set()
    for title, frame in tables:
        labels = frame["study"].mask(frame["study"].isin(taken), f"{title}: " + frame["study"])
        taken.update(labels.unique())
        frames.append(frame.assign(study=labels))
    return pd.concat(frames, ignore_index=True)


def study_labels(
    findings: pd.DataFrame, title: str = "the table", written: pd.DataFrame | None = None
) -> pd.Series:
    """Decide which findings come from one study, and give each study a label of its own.

    Rows with the same paper and study are one study, and rows that differ in either never are.
    Where the study is missing, a paper's rows (or all rows without a paper) are one study, unless
    they repeat a pair as no single study would. Then each n is a study, and so is each further
    value that a pair has at one n.

    Parameters
    ----------
    title
        The label of rows that have neither paper nor study.
    written
        x1 and x2 of the same rows before any names were merged. One study may well report two
        wordings of a pair.
    """
    rows = findings.reset_index(drop=True)
    paper, study = labels_as_text(rows["paper"]), labels_as_text(rows["study"])
    labels = study.fillna(paper).fillna(title)
    if paper.groupby(labels).nunique(dropna=False).max() > 1:  # as when each paper has a "1"
        labels = (paper + ", " + study).fillna(labels)
    if study.isna().any():
        as_written = rows if written is None else written
        loose = rows[["r", "n"]].assign(label=labels, pair=_pair_codes(rows))
        loose["wording"] = _pair_codes(as_written, ordered=True)
        # In one paper, two wordings with different n are more likely two waves than two samples.
        # Negative codes keep those pairs, as written, apart from the others.
        loose["pair"] = loose["pair"].where(paper.isna(), -1 - _pair_codes(as_written))
        labels[study.isna()] = _split_repeats(loose[study.isna()])
    return labels.set_axis(findings.index)


def by_study(
    findings: pd.DataFrame,
    same_sample: Mapping[str, str] | None = None,
    written: pd.DataFrame | None = None,
) -> Noted:
    """One row for each pair in each study, so that a repeat inside a study counts once.

    Parameters
    ----------
    findings
        As from `gather`.
    same_sample
        From a study's label to the label of another table of the same people.
    written
        See `study_labels`.

    Returns
    -------
    rows : DataFrame
        study (a label), paper, year, x1 and x2 (first spellings, in order of appearance), r, n,
        reliability1, reliability2, the sampling variance of z, and `range`, that of the repeats,
        which are averaged on z. Each pair's rows are adjacent.
    notes : list of str
    """
    labels = study_labels(findings, written=written)
    notes = _guessed_studies(findings, labels)
    spelled = spellings(findings)
    names = pd.Index(list(dict.fromkeys(spelled.values())))
    a, b = (names.get_indexer(pd.Index(findings[x].map(spelled))) for x in ("x1", "x2"))
    reliability = findings.reindex(columns=["reliability1", "reliability2"])
    first, second = (pd.to_numeric(reliability[x], errors="coerce") for x in reliability)
    rows = findings[["paper", "year", "x1", "x2", "r"]].assign(
        study=_join_samples(labels, same_sample or {}),
        i=np.minimum(a, b),
        j=np.maximum(a, b),
        z=fisher(findings["r"]),
        n=findings["n"].to_numpy(float, na_value=np.nan),
        reliability1=np.where(a < b, first, second),
        reliability2=np.where(a < b, second, first),
    )
    if (a == b).any():
        notes.append(f"Left out the correlation with itself of {listed(rows['x1'][a == b])}.")
    rows, left_out = _without_unweighable(rows[a != b])
    once = rows.groupby(["i", "j", "study"], as_index=False).agg(
        **{column: (column, "first") for column in ("paper", "year")},
        **{column: (column, "mean") for column in ("z", "reliability1", "reliability2")},
        least=("r", "min"),
        most=("r", "max"),
        n=("n", "max"),
    )
    once["x1"], once["x2"] = names[once["i"]], names[once["j"]]
    once["range"] = once["most"] - once["least"]
    once["r"] = once["most"].where(once["range"] == 0, np.tanh(once["z"]))
    sizes, assumed = _sample_sizes(once)
    once["variance"] = 1 / (sizes - 3).clip(lower=1)
    columns = ["study", "paper", "year", "x1", "x2", "r", "n", "reliability1", "reliability2"]
    return Noted(once[[*columns, "variance", "range"]], notes + left_out + assumed)


def pool_studies(studies: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
    """Pool the rows from `by_study` by random-effects meta-analysis on Fisher's z.

    The estimator is DerSimonian and Laird's (1986), as in metafor's ``rma(method = "DL")``. A pair
    that one study reports keeps its r exactly.

    Returns
    -------
    DataFrame
        One row for each pair: x1, x2, r; low and high, the confidence interval of the *mean* at
        `level`; k studies; the total of their known n; se and tau, on Fisher's z; squared_tau,
        which is not cut off at 0; Cochran's q; i2, the percentage of variation beyond sampling
        error; and method. What cannot be known is missing.
    """
    is_first = ~studies.duplicated(["x1", "x2"]).to_numpy()
    first = studies[is_first].reset_index(drop=True)
    pair = np.cumsum(is_first) - 1
    k = np.bincount(pair)
    z, variance = fisher(studies["r"]), studies["variance"].to_numpy(float)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(pair, values)

    fixed = 1 / variance
    q = total(fixed * (z - (total(fixed * z) / total(fixed))[pair]) ** 2)
    q = np.where(k > 1, q, np.nan)
    excess = q - (k - 1)
    squared_tau = excess / (total(fixed) - total(fixed**2) / total(fixed))
    tau = np.sqrt(squared_tau.clip(0))
    weight = 1 / (variance + np.nan_to_num(tau[pair]) ** 2)
    mean = total(weight * z) / total(weight)
    n = total(studies["n"].fillna(0).to_numpy())
    se = np.where((k > 1) | (n > 3), total(weight) ** -0.5, np.nan)
    half = NormalDist().inv_cdf(0.5 + level / 2) * se
    return first[["x1", "x2"]].assign(
        r=np.where(k == 1, first["r"], np.tanh(mean)),
        low=np.tanh(mean - half),
        high=np.tanh(mean + half),
        k=k,
        n=np.where(n > 0, n, np.nan),
        se=se,
        tau=tau,
        squared_tau=squared_tau,
        q=q,
        i2=100 * excess.clip(0) / np.maximum(q, k - 1),
        method=np.where(k == 1, "one study", "random effects"),
    )


def _without_predictions(frame: pd.DataFrame, title: str) -> Noted:
    source = frame["source"] if "source" in frame else pd.Series("", frame.index)
    from_model = frame.filter(_MARKS_OF_PREDICTION).notna().any(axis=1)
    if from_model.all() and len(frame) and "source" not in frame:
        raise CorrlibError(
            f"{title}: these rows are a model's predictions, not findings. Give correlations "
            "that studies reported. For a matrix from names alone, use infill(add=[...])."
        )
    guessed = source.isin(["predicted", "repaired"])
    guessed |= from_model & ~source.isin(["reported", "pooled"])
    concerns = {
        "Left out {:,} rows that are marked as predicted or repaired.": guessed.sum(),
        "{:,} rows are marked as pooled, and each counts as one study. For k, tau and standard "
        "errors, give the studies themselves.": source.isin(["pooled"]).sum(),
    }
    notes = [text.format(count) for text, count in concerns.items() if count]
    return Noted(frame[~guessed], notes)


def _pair_codes(pairs: pd.DataFrame, ordered: bool = False) -> np.ndarray:
    keys, i, j = index_names(pairs)
    return i * len(keys) + j if ordered else np.minimum(i, j) * len(keys) + np.maximum(i, j)


def _split_repeats(rows: pd.DataFrame) -> pd.Series:
    """Lengthen the labels of rows that cannot all come from one study."""
    size = rows["n"].map(", n = {:.0f}".format, na_action="ignore").astype(object)
    size = size.where(size.notna(), ", no n")
    differs = size.groupby([rows["label"], rows["pair"]]).transform("nunique") > 1
    labels = rows["label"] + size.where(differs.groupby(rows["label"]).transform("any"), "")
    # Number a pair's values as they come, so that a list sorted by study keeps its studies whole.
    values = rows[["wording", "r"]].assign(label=labels)
    turn = (~values.duplicated()).groupby([labels, rows["wording"]]).cumsum()
    turn = turn.groupby([labels, rows["wording"], rows["r"]]).transform("first")
    return labels.mask(turn > 1, labels + turn.map(" ({:.0f})".format))


def _guessed_studies(findings: pd.DataFrame, labels: pd.Series) -> list[str]:
    loose = findings["study"].isna()
    count = labels[loose].nunique()
    if count == findings["paper"][loose].nunique(dropna=False):
        return []
    return [
        f"Rows that name no study repeat a pair, so they were taken as {count:,} studies, told "
        "apart by their n and r. If that is wrong, give each row its study."
    ]


def _join_samples(labels: pd.Series, same_sample: Mapping[str, str]) -> pd.Series:
    if not isinstance(same_sample, Mapping):
        raise CorrlibError("same_sample maps a study to another: {'Table 2': 'Table 1'}.")
    if not same_sample:
        return labels
    sample = {label: label for label in labels.unique()}
    for pair in same_sample.items():
        if unknown := [label for label in map(str, pair) if label not in sample]:
            raise CorrlibError(
                f'No study is called "{unknown[0]}". There are {listed(sample, 12)}.'
            )
        old, new = (sample[str(label)] for label in pair)
        sample = {label: new if now == old else now for label, now in sample.items()}
    return labels.map(sample)


def _without_unweighable(rows: pd.DataFrame) -> Noted:
    """Leave out findings that have no finite z or no weight, if their pair has others that do."""
    perfect, tiny = rows["r"].abs() == 1, rows["n"] <= 3
    if not (perfect | tiny).any():
        return Noted(rows, [])
    replaceable = (~perfect & ~tiny).groupby([rows["i"], rows["j"]]).transform("any")
    causes = {"r is ±1, which cannot be pooled": perfect, "n is 3 or less": tiny & ~perfect}
    notes = [
        f"Left out, because {cause}: {_name_findings(rows[bad & replaceable])}."
        for cause, bad in causes.items()
        if (bad & replaceable).any()
    ]
    return Noted(rows[~((perfect | tiny) & replaceable)], notes)


def _sample_sizes(rows: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Each row's n. A blank gets the usual n of its study's other rows, or else `ASSUMED_N`."""
    if rows["n"].notna().all():
        return rows["n"], []
    own = rows["n"].groupby(rows["study"]).transform("median")
    pooled = rows["n"].isna() & rows.duplicated(["i", "j"], keep=False)
    assumptions = {
        "the median n of the study's other findings": pooled & own.notna(),
        f"a small sample (n = {ASSUMED_N})": pooled & own.isna(),
    }
    notes = [
        f"The sample size is missing, so the weights assume {size} for {_name_findings(rows[at])}."
        for size, at in assumptions.items()
        if at.any()
    ]
    return rows["n"].fillna(own).fillna(ASSUMED_N), notes


def _name_findings(rows: pd.DataFrame) -> str:
    return listed(rows["x1"] + " with " + rows["x2"] + " in " + rows["study"], 3)
