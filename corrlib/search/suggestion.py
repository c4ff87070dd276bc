"""Untested pairs of variables, ranked."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from corrlib.errors import CorrlibError, CorrlibWarning, as_count, listed
from corrlib.findings.corpus import load_metabus
from corrlib.findings.frame import as_names, as_pairs, index_spellings, name_key, paper_ids
from corrlib.models import as_predictor
from corrlib.search import rules
from corrlib.search.names import gist, match
from corrlib.search.screening import Exclusions, screen
from corrlib.text.wording import core, embed, read_name

MAX_VARIABLES = 50_000
MAX_TOP = 1_000_000
# How many tested names are encoded, beyond two for each variable.
_BUDGET = 400


def suggest(
    variables: Iterable[str] | None = None,
    *,
    against: Iterable[str] | None = None,
    tested: Any = None,
    model: Any = None,
    top: int = 50,
    rank: str = "teach",
    min_papers: int = 3,
) -> pd.DataFrame:
    """Rank every untested pair of variables, and return the best.

    Pairs of synonyms or opposites are left out. If that, or `tested`, leaves one of your variables
    without any pair, a warning names it.

    Parameters
    ----------
    variables : list of str, optional
        Up to 50,000 names. By default, those of `tested`, or else of metaBUS.
    against : str or list of str, optional
        Pair each of these with each of `variables`, and not `variables` with one another.
        ``suggest(against="job satisfaction")`` searches the corpus around one variable.
    tested : DataFrame or list of pairs, optional
        Findings (x1 and x2 are enough) whose pairs to leave out, in either order and under any
        close wording. With `variables` and without this, no corpus is needed and nothing counts
        as tested.
    model : Predictor, optional
        The shipped one by default.
    top : int
        How many pairs to return, at most.
    rank : {"teach", "disagreement", "strongest"}
        "teach" favours pairs of established constructs on which the committee disagrees, and
        varies the list. "disagreement" is the rule of Bagrow et al. (2018): the committee's
        standard deviation alone. "strongest" is the size of the predicted r.
    min_papers : int
        Without `variables`, search the names that this many papers use, or 1 for every name.
        Findings from fewer than 100 papers are always searched in full.

    Returns
    -------
    DataFrame
        Best first: the columns of `Predictor.predict` (x1, x2, r, low, high, disagreement, ...).
        ``attrs["counts"]`` has the number of pairs searched, and of those left out as synonyms
        or as tested.
    """
    if rank not in rules.RANKS:
        raise CorrlibError(f"rank is {rank!r}. Use one of {', '.join(rules.RANKS)}.")
    top, min_papers = as_count(top, "top", 1, MAX_TOP), as_count(min_papers, "min_papers")
    if variables is None and tested is None:
        tested = load_metabus()
    done = as_pairs([] if tested is None else tested, "tested")
    own = [] if variables is None else _as_list(variables, "variables")
    pool = _in_use(done, tested, min_papers) if variables is None else own
    focus = pool if against is None else _as_list(against, "against")
    names, sides = _arrange(focus, pool)
    model = as_predictor(model, "suggest")

    embedding = embed(names)[1]
    weight = rules.relevance(embedding) if rank == "teach" else np.ones(len(names), np.float32)

    def value(r: np.ndarray, disagreement: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return rules.value(rank, r, disagreement, weights)

    exclusions, size = _exclusions(names, done), rules.shortlist_size(top)
    a, b, counts, has_candidate = screen(
        model.vectors(names), weight, value, exclusions, sides, size
    )
    _warn_of_unpaired(names, has_candidate, own if against is None else [*focus, *own])

    # The screen knows only the members' dot products, so the whole model has the last word.
    spelled = pd.array(names, dtype="str")
    shortlist = model.predict(pd.DataFrame({"x1": spelled[a], "x2": spelled[b]}))
    worth = value(
        shortlist["r"].to_numpy(), shortlist["disagreement"].to_numpy(), weight[a] * weight[b]
    )
    if rank == "teach" and variables is None:
        # In a corpus, a bare "instrumentality" may be some paper's "union instrumentality".
        words = [set(gist(name)) for name in names]
        worth = worth * [
            not (words[i] < words[j] or words[j] < words[i]) for i, j in zip(a, b, strict=True)
        ]
    if rank == "teach":
        order = rules.spread_out(a, b, worth, embedding, top)
    else:
        order = np.argsort(-worth, kind="stable")[:top]
    best = shortlist.iloc[order].reset_index(drop=True)
    best.attrs["counts"] = counts
    return best


def _as_list(names: Any, source: str) -> list[str]:
    if isinstance(names, pd.DataFrame):
        raise CorrlibError(
            f"{source} is a DataFrame. Give a list of names, such as list(frame.columns), or pass "
            "findings as tested= to search among their variables."
        )
    return as_names(names, source)


def _in_use(pairs: pd.DataFrame, findings: Any, min_papers: int) -> list[str]:
    """The findings' variables that enough papers use, each in its most frequent spelling."""
    papers = paper_ids(findings if isinstance(findings, pd.DataFrame) else pairs)
    uses = pd.DataFrame(
        {"name": pd.concat([pairs["x1"], pairs["x2"]]).array, "paper": np.tile(papers, 2)}
    ).drop_duplicates()
    uses["key"] = uses["name"].map(name_key)
    if isinstance(findings, pd.DataFrame) and findings.filter(["paper"]).nunique().sum() >= 100:
        uses = uses[uses.groupby("key")["paper"].transform("nunique") >= min_papers]
    return uses["name"].value_counts().index.tolist()


def _arrange(left: list[str], right: list[str]) -> tuple[list[str], tuple[int, int]]:
    """Each variable once: those only on the left, then those on both sides, then the rest.

    In that order, every pair is one a < b, with a before the first number and b from the second.
    """
    spelling: dict[str, str] = {}
    left_keys, right_keys = ([name_key(name) for name in side] for side in (left, right))
    for key, name in zip(left_keys + right_keys, left + right, strict=True):
        spelling.setdefault(key, name)
    if len(spelling) < 2 or not left or not right:
        raise CorrlibError(
            "There is no pair to search. Give two or more different variables, or search around "
            "one with against= (--around on the command line)."
        )
    if len(spelling) > MAX_VARIABLES:
        raise CorrlibError(
            f"There are {len(spelling):,} variables, and the limit is {MAX_VARIABLES:,}. "
            "Search them in parts."
        )
    on_left, on_right = set(left_keys), set(right_keys)
    keys = sorted(spelling, key=lambda key: (key in on_right) - (key in on_left))
    return [spelling[key] for key in keys], (len(on_left), len(keys) - len(on_right))


def _exclusions(names: list[str], done: pd.DataFrame) -> Exclusions:
    studied, ends = index_spellings(done)
    links = (np.ones(ends.size, bool), (ends.ravel(), ends[::-1].ravel()))
    close = match(names, [*names, *studied], _BUDGET + 3 * len(names)).astype(bool).tocsr()
    # Leaving out a pair too many costs little, so "Job design: Autonomy (JDS)" counts as autonomy.
    bare = [core(read_name(name).text) for name in studied]
    wordings = close[:, len(names) :] + match(names, bare, 0).astype(bool)
    tested = sparse.csr_array(links, shape=(len(studied), len(studied)))
    return Exclusions(close[:, : len(names)], wordings.tocsr(), tested)


def _warn_of_unpaired(names: list[str], has_candidate: np.ndarray, own: list[str]) -> None:
    keys = {name_key(name) for name in own}
    unpaired = [names[k] for k in np.flatnonzero(~has_candidate) if name_key(names[k]) in keys]
    if unpaired:
        warnings.warn(
            f"No pair is left for {listed(unpaired, 10)}: each is already "
            "tested, or joins two wordings of one variable.",
            CorrlibWarning,
            stacklevel=3,
        )
