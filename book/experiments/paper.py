"""The runs that reproduce Bagrow, Berenberg & Bongard (2018), all on fold 0 with seed 0."""

import functools
from typing import Any

import numpy as np
import pandas as pd

import corrlib
from corrlib.findings.frame import index_names, name_key
from corrlib.text.words import tokenize
from experiments.cache import TINY, Frames, cached, corpus, run_key, work_dir

SMALL_SHARE = 0.125
VECTORS = "encoder"  # the paper's are "numberbatch-17.06"
LEARNED_FROM = ["x1", "x2", "r", "study", "paper"]

# What differs from the models' defaults in every run.
COMMON: dict[str, Any] = {} if VECTORS == "encoder" else {"vectors": VECTORS}
if TINY:
    COMMON |= {"lstm_units": 16, "dense_units": 16, "max_epochs": 3}


def papers_sample(share: float) -> pd.DataFrame:
    """A smaller corpus of whole papers. A larger share contains every smaller one."""
    papers = np.random.default_rng(0).permutation(sorted(corpus()["paper"].unique()))
    return corpus()[corpus()["paper"].isin(papers[: round(share * len(papers))])]


def fitted(by: str, share: float = 1.0, **options: Any) -> corrlib.PaperNetwork:
    """A `PaperNetwork` trained on a split of the corpus, and kept in the user's cache."""
    train, validation, _ = corrlib.split(papers_sample(share), by=by)
    return _fit_network(train[LEARNED_FROM], validation[LEARNED_FROM], options)


def network(by: str, share: float = 1.0, **options: Any) -> Frames:
    """A network's `history`, and its `test` predictions (r, by row id)."""
    train, validation, test = corrlib.split(papers_sample(share), by=by)
    words = ["paper-network", by, *([str(share)] if share < 1 else []), *options.values()]
    run = _ask_network("-".join(map(str, words)), train, validation, test, options)
    return {"history": run["history"], "test": run["answers"].set_axis(pd.Index(test["row"]))}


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
    cells, (train, validation, _) = ten_paper_cells(), corrlib.split(corpus(), by="row")
    both_orders = pd.concat([cells, cells.assign(x1=cells["x2"], x2=cells["x1"])])
    answers = _ask_network("paper-infill", train, validation, both_orders, {})["answers"]
    forward, backward = np.split(answers["r"].to_numpy(float), 2)
    # The network depends on the order of the names and a table must not, so both orders count.
    return cells.assign(forward=forward, backward=backward, network=(forward + backward) / 2)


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
    pairs = pd.concat({"candidates": untested_pairs(), "examples": their_examples()})
    run = _ask_committee(corpus()[LEARNED_FROM], pairs[["x1", "x2"]])
    answers = run["answers"].astype(float).set_axis(pairs.index)
    return {"members": run["members"]} | {
        name: answers.loc[name] for name in ("candidates", "examples")
    }


def run_all() -> None:
    """Make every stored result of the paper's chapters."""
    for by in ("row", "paper", "year"):
        network(by)
    network("row", SMALL_SHARE)
    network("row", SMALL_SHARE, punctuation="delete")
    ten_paper_infill()
    committee()


# The functions below get their findings from their callers. A result then depends on the values
# that it was given, and not on the code that loaded or chose them.


def _fit_network(
    train: pd.DataFrame, validation: pd.DataFrame, options: dict[str, Any]
) -> corrlib.PaperNetwork:
    settings = {"seed": 0} | options | COMMON
    folder = work_dir("paper-network", run_key(_fit_network, [train, validation], settings))
    if not folder.exists():
        corrlib.PaperNetwork(**settings).fit(train, validation).save(folder)
    return corrlib.PaperNetwork.load(folder)


def _fit_committee(findings: pd.DataFrame) -> corrlib.PaperCommittee:
    settings = {"seed": 0, "members": 3 if TINY else 50} | COMMON
    folder = work_dir("paper-committee", run_key(_fit_committee, findings, settings))
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}-members")
        corrlib.PaperCommittee(checkpoints=unfinished, **settings).fit(findings).save(folder)
    return corrlib.PaperCommittee.load(folder)


def _ask_network(
    name: str,
    train: pd.DataFrame,
    validation: pd.DataFrame,
    pairs: pd.DataFrame,
    options: dict[str, Any],
) -> Frames:
    train, validation, pairs = train[LEARNED_FROM], validation[LEARNED_FROM], pairs[["x1", "x2"]]

    def compute() -> Frames:
        model = _fit_network(train, validation, options)
        return {"history": model.history, "answers": _compact(model.predict(pairs)[["r"]])}

    settings = {"seed": 0} | options | COMMON
    return cached(name, compute, findings=[train, validation, pairs], settings=settings)


def _ask_committee(findings: pd.DataFrame, pairs: pd.DataFrame) -> Frames:
    def compute() -> Frames:
        model = _fit_committee(findings)
        members = [
            member.settings
            | {"epochs": len(member.history), "val_loss": member.history["val_loss"].min()}
            | {"cpu_seconds": member.history["cpu_seconds"].max()}
            for member in model.members()
        ]
        answers = model.predict(pairs)[["r", "disagreement"]]
        return {"members": pd.DataFrame(members), "answers": _compact(answers)}

    settings = {"seed": 0} | COMMON
    return cached("paper-committee", compute, findings=[findings, pairs], settings=settings)


def _compact(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.round(4).astype("float32").reset_index(drop=True)
