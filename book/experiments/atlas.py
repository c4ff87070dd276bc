"""How sound the atlas is: its agreement with itself, the encoder, and its group differences."""

import io
import re

import numpy as np
import pandas as pd

import corrlib
from corrlib.findings.frame import name_key
from corrlib.storage import pack_arrays
from corrlib.text.atlas import Atlas, Entry, Landmarks, load_atlas
from corrlib.text.atlas.descriptions import read_entries, read_general
from corrlib.text.atlas.tuning import held_out
from experiments.cache import Frames, cached, corpus
from experiments.predictor import DEVELOPMENT, other_findings

# A name counts as a group only if it says which group is coded high.
GROUPS = {
    "female": r"male|women|men\b",
    "minority": r"white|black|minority|african|hispanic|caucas",
}


def count_names() -> int:
    """How many names were listed by field, synonyms included."""
    return len(_by_name(read_general(Landmarks.read())))


def agreement() -> pd.DataFrame:
    """The cosine of each name's description with a second one, written without sight of it."""
    landmarks = Landmarks.read()
    first = _by_name(read_general(landmarks))
    second = _by_name(read_entries("second_descriptions.txt", landmarks, synonyms=False))
    names = [name for name in second if name in first]
    a, b = (
        landmarks.to_vectors(np.array([one[name] for name in names])) for one in (first, second)
    )
    return pd.DataFrame({"name": names, "cosine": _cosines(a, b)})


def encoder() -> pd.DataFrame:
    """How the lines that tuning leaves out are placed when they are hidden from the atlas too."""

    def compute() -> Frames:
        atlas = load_atlas()
        rows = [row for row, name in enumerate(atlas.general) if held_out(name)]
        places = dict(np.load(io.BytesIO(atlas.files["places.npz"])))
        places["meanings"][rows] = 0
        blind = Atlas(atlas.files | {"places.npz": pack_arrays(places)})
        names = [atlas.general[row] for row in rows]
        written = atlas.landmarks.to_vectors(places["weights"][rows] / 100)
        estimated, _, familiarity = blind.estimate(names)
        scores = {
            "cosine": _cosines(estimated, written),
            "squared_error": ((estimated - written) ** 2).sum(axis=1),
            "variance": ((written - written.mean(axis=0)) ** 2).sum(axis=1),
            "familiarity": familiarity,
        }
        return {"lines": pd.DataFrame(scores, names).astype(float).round(3)}

    return cached("atlas-encoder", compute, findings=[], settings={})["lines"]


def group_differences() -> pd.DataFrame:
    """What fold 0's training papers and the development sets report for each sex or ethnic cell.

    A finding counts for a landmark if its other variable has its largest weight there, of 50 or
    more. Each paper or data set counts once, and they are pooled by their sample sizes.
    """
    train = corrlib.split(corpus())[0]

    def compute() -> Frames:
        landmarks = Landmarks.read()
        listed = read_entries("corpus.txt", landmarks, synonyms=False) + read_general(landmarks)
        weights = _by_name(listed)
        others = [sets.assign(paper=name) for name, sets in other_findings(DEVELOPMENT).items()]
        findings = pd.concat([train, *others])
        findings = pd.concat([findings, findings.rename(columns={"x1": "x2", "x2": "x1"})])
        rows = []
        for x1, x2, r, n, paper in findings[["x1", "x2", "r", "n", "paper"]].to_numpy():
            a, b = weights.get(name_key(x1)), weights.get(name_key(x2))
            if a is None or b is None or abs(a).max() < 0.7 or abs(b).max() < 0.5:
                continue
            group, landmark = (landmarks.names[abs(one).argmax()] for one in (a, b))
            if group in GROUPS and group != landmark and re.search(GROUPS[group], x1.lower()):
                turned = r * np.sign(a[abs(a).argmax()] * b[abs(b).argmax()])
                rows.append((group, landmark, paper, turned, n))
        cells = pd.DataFrame(rows, columns=["group", "landmark", "paper", "r", "n"])
        papers = cells.groupby(["group", "landmark", "paper"]).mean()
        pooled = papers.assign(total=papers.r * papers.n, sources=1).groupby(level=[0, 1]).sum()
        pooled["r"] = (pooled.total / pooled.n).round(2)
        return {"cells": pooled[["r", "n", "sources"]].round(2)}

    return cached("atlas-groups", compute, findings=train, settings={})["cells"]


def supported(reported: pd.DataFrame, guess: pd.Series) -> pd.Series:
    """As much of each guess as the findings support: none of it, or up to twice their r.

    They must have its sign, lie two standard errors from zero, and come from two sources or from
    a thousand people.
    """
    reported = reported.reindex(guess.index)
    along = reported.r * np.sign(guess)
    enough = (along * np.sqrt(reported.n) >= 2) & ((reported.sources >= 2) | (reported.n >= 1000))
    return (np.sign(guess) * np.minimum(guess.abs(), 2 * along)).where(enough, 0)


def _by_name(entries: list[Entry]) -> dict[str, np.ndarray]:
    return {name: entry.weights for entry in entries for name in entry.names}


def _cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1) + 1e-9)


def run_all() -> None:
    encoder()
    group_differences()
