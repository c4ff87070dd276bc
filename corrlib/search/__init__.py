"""The untested pairs of variables that are worth a study, and the `evidence` on tested ones."""

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, CorrlibWarning, as_count, listed
from corrlib.findings.corpus import load_metabus
from corrlib.findings.fisher import fisher, t_reach, t_scale
from corrlib.findings.frame import Pairs, as_names, as_pairs, name_key
from corrlib.models import Model, as_predictor
from corrlib.predictor import Predictor
from corrlib.search import candidates
from corrlib.search.evidence import Evidence, evidence
from corrlib.text.atlas import Atlas

__all__ = ["Evidence", "evidence", "suggest"]

MAX_VARIABLES = 50_000
MAX_TOP = 1_000_000
# "teach" pairs this many of the best-established names with one another, or with the names that a
# search is around. It takes more if a longer list is wanted.
ESTABLISHED, ESTABLISHED_AROUND = 150, 400
# The other rankings screen every pair roughly, and look closely at this many, or more.
_SHORTLIST = 10_000
_EXPLAINED = 1000


def suggest(
    variables: Iterable[str] | None = None,
    *,
    against: Iterable[str] | None = None,
    tested: Pairs | None = None,
    model: Model | None = None,
    top: int = 50,
    rank: str = "teach",
    min_papers: int = 3,
) -> pd.DataFrame:
    """Rank the untested pairs of some variables, and return the best.

    Synonyms, opposites, and a part with its total are left out. A warning names any variable of
    yours that the model cannot read, or that is left without a pair though none was screened out.

    Parameters
    ----------
    variables : list of str, optional
        Up to 50,000 names. By default those of `tested`. Without that either, the atlas's
        constructs if you give `against`, and otherwise the variables of metaBUS.
    against : str or list of str, optional
        Pair each of these with each of `variables`, and not `variables` with one another.
        ``suggest(against="job satisfaction")`` searches the atlas around one variable. It needs no
        corpus, and leaves out the pairs that two or more training papers report.
    tested : DataFrame or list of pairs, optional
        Findings (x1 and x2 are enough) whose pairs to leave out, in either order and under any
        close wording. With `variables` and without this, no corpus is needed and nothing counts
        as tested.
    model : Predictor, optional
        The shipped one by default.
    top : int
        How many pairs to return, at most.
    rank : {"teach", "disagreement", "strongest"}
        "teach" is the doubt about the true r, in a list that is kept varied. Of more than 150
        variables it pairs the best established, and leaves out neighbouring ideas.
        "disagreement" is the rule of Bagrow et al. (2018):
        the committee's standard deviation alone. "strongest" is the size of the predicted r.
    min_papers : int
        Without `variables`, search the names that this many papers use, or 1 for every name.
        Findings from fewer than 100 papers are always searched in full.

    Returns
    -------
    DataFrame
        Best first: the columns of `Predictor.predict` (x1, x2, r, low, high, disagreement, ...).
        The first 1,000 rows also have why (the reason for the prediction), unknown (what a study
        would settle), nearest_tested and nearest_r (the most similar pair in `tested` or among the
        model's pooled pairs, and its mean r). ``attrs["counts"]`` has the number of pairs searched,
        of those set aside as less established or screened out (ranked too low to be looked at
        closely), and of those among the rest that were left out as synonyms or as tested.
    """
    if rank not in candidates.RANKS:
        raise CorrlibError(f"rank is {rank!r}. Use one of {', '.join(candidates.RANKS)}.")
    top, min_papers = as_count(top, "top", 1, MAX_TOP), as_count(min_papers, "min_papers")
    own = [] if variables is None else _as_list(variables, "variables")
    around = None if against is None else _as_list(against, "against")
    model = as_predictor(model, "suggest")
    atlas = model.atlas
    if variables is None and tested is None and around is not None:
        done, pool = model.pooled_pairs, atlas.constructs
    else:
        done = _as_tested(load_metabus() if variables is None and tested is None else tested)
        pool = candidates.in_use(done, min_papers, atlas) if variables is None else own

    names, sides = _arrange(pool if around is None else around, pool)
    if len(names) > MAX_VARIABLES:
        raise CorrlibError(
            f"There are {len(names):,} variables, and the limit is {MAX_VARIABLES:,}. "
            "Search them in parts."
        )
    every_pair = _count_pairs(len(names), sides)
    strictly = rank == "teach" and len(names) > ESTABLISHED
    if rank == "teach":
        names, sides = _established(around, pool, top, atlas)
    searched = _count_pairs(len(names), sides)

    # The doubt takes the whole model, so "teach" screens no pair out.
    size = searched if rank == "teach" else _SHORTLIST + 2 * top
    enough = size // 2
    vectors = model.vectors(names)
    while True:
        a, b = candidates.screen(rank, vectors, sides, size)
        synonyms, known = candidates.left_out(names, a, b, done, atlas, strictly)
        kept = ~synonyms & ~known
        if size >= searched or kept.sum() >= enough:
            break
        size *= 4
    counts = {
        "pairs": every_pair,
        "synonyms": int(synonyms.sum()),
        "tested": int(known.sum()),
        "less established": every_pair - searched,
        "screened out": searched - len(a),
    }
    a, b = a[kept], b[kept]
    placed = atlas.place(names)
    paired = np.isin(np.arange(len(names)), [a, b]) | (counts["screened out"] > 0)
    _warn(names, placed.readable, paired, [*(around or []), *own])

    spelled = np.array(names, object)
    predicted = model.predict(pd.DataFrame({"x1": spelled[a], "x2": spelled[b]}))
    best = predicted.iloc[candidates.order(rank, predicted, a, b, placed, top)].reset_index(
        drop=True
    )
    best = best.join(_reasons(best[:_EXPLAINED], done, model))
    best.attrs["counts"] = counts
    return best


def _as_list(names: Iterable[str], source: str) -> list[str]:
    if isinstance(names, pd.DataFrame):
        raise CorrlibError(
            f"{source} is a DataFrame. Give a list of names, such as list(frame.columns), or pass "
            "findings as tested= to search among their variables."
        )
    return as_names(names, source)


def _as_tested(tested: Pairs | None) -> pd.DataFrame:
    """The checked pairs, with their r, paper and study where those were given."""
    done = as_pairs([] if tested is None else tested, "tested")
    given = tested if isinstance(tested, pd.DataFrame) else done
    more = given.filter(["r", "paper", "study"]).reindex(columns=["r", "paper", "study"])
    more["r"] = pd.to_numeric(more["r"], errors="coerce")
    return done.assign(**{column: more[column].array for column in more})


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
    on_left, on_right = set(left_keys), set(right_keys)
    keys = sorted(spelling, key=lambda key: (key in on_right) - (key in on_left))
    return [spelling[key] for key in keys], (len(on_left), len(keys) - len(on_right))


def _count_pairs(total: int, sides: tuple[int, int]) -> int:
    first_partner = np.maximum(np.arange(sides[0]) + 1, sides[1])
    return int((total - first_partner).sum())


def _established(
    around: list[str] | None, pool: list[str], top: int, atlas: Atlas
) -> tuple[list[str], tuple[int, int]]:
    """`_arrange`, for as many of the best-established names as give four pairs for each wanted."""
    if around is None:
        pool = candidates.best_established(pool, max(ESTABLISHED, int((8 * top) ** 0.5)), atlas)
        return _arrange(pool, pool)
    count = max(ESTABLISHED_AROUND, 4 * top // min(len(around), len(pool)))
    return _arrange(*(candidates.best_established(side, count, atlas) for side in (around, pool)))


def _reasons(best: pd.DataFrame, done: pd.DataFrame, model: Predictor) -> pd.DataFrame:
    """The columns why, unknown, nearest_tested and nearest_r."""
    reach = t_reach(0.9, model.degrees) * t_scale(best["z_sd"].to_numpy(), model.degrees)
    lows, highs = np.tanh(fisher(best["r"]) + np.array([-reach, reach]))
    reasons = {
        "why": [model.why(*pair) for pair in zip(best["x1"], best["x2"], strict=True)],
        "unknown": [
            f"{'Even the sign' if low < 0 < high else 'The size'}: the true r could be anywhere "
            f"from {low:z.2f} to {high:z.2f}."
            for low, high in zip(lows, highs, strict=True)
        ],
    }
    known = [pairs[["x1", "x2", "r"]] for pairs in (model.pooled_pairs, done) if len(pairs)]
    nearest = candidates.nearest_tested(best, pd.concat(known or [done]), model.atlas)
    return pd.DataFrame(reasons, dtype=object).join(nearest)


def _warn(names: list[str], readable: np.ndarray, paired: np.ndarray, own: list[str]) -> None:
    """Name the user's variables that cannot be read, and those that have no pair."""
    keys = {name_key(name) for name in own}
    is_own = np.array([name_key(name) in keys for name in names])
    messages = {
        "The model cannot read {}, so its predictions for them mean nothing. "
        "Give English names that say what was measured.": is_own & ~readable,
        "No pair is left for {}: each is already tested, or joins two wordings of one variable, "
        "or a part and its total.": is_own & ~paired,
    }
    for message, which in messages.items():
        if which.any():
            named = listed([names[place] for place in np.flatnonzero(which)], 10)
            warnings.warn(message.format(named), CorrlibWarning, stacklevel=3)
