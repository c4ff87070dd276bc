"""The runs that reproduce Bagrow, Berenberg & Bongard (2018), all on fold 0 with seed 0."""

import functools
from typing import Any

import numpy as np
import pandas as pd

import corrlib
from corrlib.findings.frame import index_names, name_key
from corrlib.text.words import tokenize
from experiments.cache import TINY, Frames, cached, corpus, run_key, work_dir

SHARES = (0.125, 0.25, 1.0)
SHUFFLED_EPOCHS = 12
PUNCTUATION_RUNS = (("paper", 1.0), ("row", 0.25))
THEIR_FINDINGS = 172_492
VECTORS = "encoder"  # the paper's are "numberbatch-17.06"

# What differs from the models' defaults in every run.
COMMON: dict[str, Any] = {} if VECTORS == "encoder" else {"vectors": VECTORS}
if TINY:
    COMMON |= {"lstm_units": 16, "dense_units": 16, "max_epochs": 3}


def papers_sample(share: float) -> pd.DataFrame:
    """A smaller corpus of whole papers. A larger share contains every smaller one."""
    papers = np.random.default_rng(0).permutation(sorted(corpus()["paper"].unique()))
    return corpus()[corpus()["paper"].isin(papers[: round(share * len(papers))])]


def fitted(by: str, share: float = 1.0, **options: Any) -> Any:
    """A `PaperNetwork` trained on a split of the corpus, and kept in the user's cache."""
    findings, settings = papers_sample(share), {"seed": 0} | options | COMMON
    folder = work_dir(f"paper-network-{by}", run_key(fitted, findings, settings))
    if not folder.exists():
        train, validation, _ = corrlib.split(findings, by=by)
        corrlib.PaperNetwork(**settings).fit(train, validation).save(folder)
    return corrlib.load_model(folder)


def network(by: str, share: float = 1.0, **options: Any) -> Frames:
    """A network's `history`, and its `validation` and `test` predictions (r, by row id)."""

    def compute() -> Frames:
        model = fitted(by, share, **options)
        _, validation, test = corrlib.split(papers_sample(share), by=by)
        return {
            "history": model.history,
            "validation": _compact(model.predict(validation.set_index("row"))[["r"]]),
            "test": _compact(model.predict(test.set_index("row"))[["r"]]),
        }

    words = [by, *([str(share)] if share < 1 else []), *map(str, options.values())]
    settings = {"by": by, "share": share, "seed": 0} | options | COMMON
    name = "-".join(["paper-network", *words])
    return cached(name, compute, findings=corpus(), settings=settings)


def shuffled() -> Frames:
    """The network by row with the paper's plain shuffling, stopped early to save time."""
    return network("row", batching="shuffle", max_epochs=SHUFFLED_EPOCHS)


def ten_papers() -> pd.DataFrame:
    """The findings of Figure 3A: the largest study of each of ten papers from the latest year.

    The paper does not name its ten. These are drawn at random among studies of 6 to 20 variables.
    A small corpus goes back as many years as it takes.
    """
    legible: list[pd.DataFrame] = []
    for _, findings in list(corpus().groupby("year"))[::-1]:
        studies = [table for _, table in findings.groupby(["paper", "study"], dropna=False)]
        legible += [table for table in studies if 6 <= len(index_names(table)[0]) <= 20]
        if len({table["paper"].iloc[0] for table in legible}) >= 10:
            break
    largest = {table["paper"].iloc[0]: table for table in sorted(legible, key=len)}
    papers = np.random.default_rng(0).permutation(sorted(largest))[:10]
    return pd.concat([largest[paper] for paper in papers])


def ten_paper_cells() -> pd.DataFrame:
    """The cells above the diagonal of Figure 3A, with the reported r where there is one.

    Columns i and j are places in the table, x1 and x2 names, paper1 and paper2 their papers. Each
    paper has a block of its own, so a name that two papers use has two places.
    """
    rows = ten_papers().reset_index(drop=True)
    both = pd.concat([rows.assign(name=rows[x]) for x in ("x1", "x2")]).sort_index(kind="stable")
    place = both.groupby(["paper", both["name"].map(name_key).to_numpy()], sort=False).ngroup()
    variables = both[~place.duplicated().to_numpy()]
    names, papers = variables["name"].to_numpy(), variables["paper"].to_numpy()
    ends = np.sort(place.to_numpy().reshape(-1, 2))
    reported = rows["r"].groupby([ends[:, 0], ends[:, 1]]).mean()
    i, j = np.triu_indices(len(names), 1)
    return pd.DataFrame(
        {"i": i, "j": j, "x1": names[i], "x2": names[j], "paper1": papers[i], "paper2": papers[j]}
    ).assign(reported=reported.reindex(pd.MultiIndex.from_arrays([i, j])).to_numpy())


def ten_paper_infill() -> pd.DataFrame:
    """`ten_paper_cells` with the prediction of the network trained by row, as column network."""
    cells = ten_paper_cells()

    def compute() -> Frames:
        model, swapped = fitted("row"), cells.assign(x1=cells["x2"], x2=cells["x1"])
        r = {"forward": model.predict(cells)["r"], "backward": model.predict(swapped)["r"]}
        return {"cells": _compact(pd.DataFrame(r))}

    settings = {"seed": 0, "cells": len(cells)} | COMMON
    run = cached("paper-infill", compute, findings=corpus(), settings=settings)
    # The network depends on the order of the names and a table must not, so both orders count.
    return cells.join(run["cells"]).assign(network=run["cells"].mean(axis=1))


def untested_pairs(count: int = 5000) -> pd.DataFrame:
    """Distinct random pairs of variables that the corpus never reports together."""
    names = pd.concat([corpus()["x1"], corpus()["x2"]])
    codes, distinct = names.map(paper_name).factorize()
    spellings = names.groupby(codes).first().to_numpy()
    tested = set(map(tuple, np.sort(codes.reshape(2, -1).T).tolist()))
    drawn = pd.DataFrame(np.random.default_rng(0).integers(len(distinct), size=(4 * count, 2)))
    keys = pd.Series(map(tuple, np.sort(drawn).tolist()))
    kept = drawn[(drawn[0] != drawn[1]) & ~keys.isin(tested) & ~keys.duplicated()].head(count)
    return pd.DataFrame({"x1": spellings[kept[0]], "x2": spellings[kept[1]]})


def their_examples() -> pd.DataFrame:
    """The five pairs that the paper discusses, with its committee's predictions."""
    search = "Time 2 variables: Job search behavior (unemployed group)"
    occupation = "Standard Occupational Classification (SOC) major group"
    novice = "Novice completion time (Task 1, in seconds)"
    rows = [
        ("Gross domestic product", search, "−0.37 ± 0.046"),
        ("Manipulation check PA", "Hardworking", "0.45 ± 0.048"),
        ("Overall handshake", "Feels superior", "0.34 ± 0.043"),
        (occupation, "Perceived interactional justice", "−0.43 ± 0.044"),
        (novice, "Organization embeddedness", "−0.04 ± 0.061"),
    ]
    return pd.DataFrame(rows, columns=["x1", "x2", "Paper"])


@functools.cache
def paper_name(name: str) -> str:
    """A name as the paper counts variables: without its case and its punctuation."""
    return " ".join(tokenize(name, "delete"))


def committee() -> Frames:
    """The committee's `members`, and its r and disagreement for two sets of pairs.

    `candidates` is in the order of `untested_pairs`, and `examples` in that of `their_examples`.
    """
    settings = {"seed": 0, "members": 3 if TINY else 50} | COMMON

    def compute() -> Frames:
        model = corrlib.PaperCommittee(**settings).fit(corpus())
        members = [
            member.settings
            | {"epochs": len(member.history), "val_loss": member.history["val_loss"].min()}
            | {"cpu_seconds": member.history["cpu_seconds"].max()}
            for member in model.members()
        ]
        pairs = pd.concat({"candidates": untested_pairs(), "examples": their_examples()})
        answers = model.predict(pairs)[["r", "disagreement"]].astype("float32")
        asked = {name: answers.loc[name] for name in ("candidates", "examples")}
        return {"members": pd.DataFrame(members)} | asked

    return cached("paper-committee", compute, findings=corpus(), settings=settings)


def run_all() -> None:
    """Make every stored result of the paper's chapters."""
    for by in ("row", "paper", "year"):
        network(by)
    ten_paper_infill()
    committee()
    for share in SHARES:
        network("row", share)
    for by, share in PUNCTUATION_RUNS:
        network(by, share, punctuation="delete")
    shuffled()


def _compact(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.round(4).astype("float32")
