"""What a benchmark case is made of. Cases live in the ``cases_*.py`` files beside this one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import corrlib

CORPUS = 114_791


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable
    sizes: tuple
    unit: str
    repeats: int
    reference_for: str | None


CASES: dict[str, Case] = {}


def case(name, sizes, unit, *, repeats=1, reference_for=None):
    """Register ``prepare(size, seed)``, which makes fresh inputs and returns the work to time.

    The work is a function without arguments, or the list of arguments of a ``corrlib`` command.
    Each size runs in a new process, in an empty folder. With `repeats`, `prepare` is called with
    each seed in turn and the median counts. A plain way to do the job of another case names that
    case as `reference_for`, and shares a size with it.
    """

    def register(prepare):
        CASES[name] = Case(name, prepare, tuple(sizes), unit, repeats, reference_for)
        return prepare

    return register


def fresh_names(count, seed):
    """Distinct, realistic names: the corpus's own in random order, then numbered variants."""
    corpus = corrlib.load_metabus()
    known = pd.concat([corpus.x1, corpus.x2]).str.lower().str.split().str.join(" ").unique()
    known = np.random.default_rng(seed).permutation(np.asarray(known, dtype=object))
    laps = (divmod(place, len(known)) for place in range(count))
    return [f"{known[place]} (wave {lap})" if lap else known[place] for lap, place in laps]


def fresh_findings(count, seed):
    """`count` findings in whole tables: the corpus, repeated as new papers with r jittered."""
    corpus, rng = corrlib.load_metabus(), np.random.default_rng(seed)
    order = dict(zip(rng.permutation(corpus.paper.unique()), range(len(corpus)), strict=False))
    corpus = corpus.iloc[np.argsort(corpus.paper.map(order).to_numpy(), kind="stable")]
    copies = [
        corpus.assign(paper=corpus.paper + f"-{lap}", study=corpus.study + lap * 100_000)
        for lap in range(-(-count // len(corpus)))
    ]
    findings = pd.concat(copies, ignore_index=True).head(count)
    r = (findings.r + rng.normal(0, 0.01, count)).clip(-0.99, 0.99).round(2)
    return findings.assign(r=r, row=findings.index)
