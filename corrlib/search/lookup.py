"""What has already been reported about a pair of variables."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from corrlib.findings.corpus import load_metabus, metabus_at_hand
from corrlib.findings.frame import as_findings, as_names, index_spellings
from corrlib.findings.pooling import by_study, pool_studies
from corrlib.search.names import cues, match
from corrlib.text.wording import relate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Names to encode for one pair, beyond which `corrlib predict` would keep its user waiting.
_BUDGET = 100


@dataclass(frozen=True, repr=False, eq=False)
class Evidence:
    """The findings on one pair of variables. It prints as `summary`.

    Attributes
    ----------
    x1, x2 : str
        The pair that was asked about.
    findings : DataFrame
        paper, year, study, x1, x2 (in the paper's wording and the order asked), n and r.
    opposites : DataFrame
        The same columns, for findings in which a name is the opposite or the reversed scoring of
        the one asked about. They are never pooled.
    """

    x1: str
    x2: str
    findings: pd.DataFrame
    opposites: pd.DataFrame

    @cached_property
    def studies(self) -> pd.DataFrame:
        """paper, year, n and r of each study. Several findings from one sample are averaged."""
        once = by_study(self.findings.assign(x1="first", x2="second"))
        labels = self.findings.drop_duplicates(["paper", "study"]).reset_index(drop=True)
        return labels[["paper", "year"]].join(once)

    @cached_property
    def pooled(self) -> pd.Series | None:
        """The random-effects mean r, its 95% confidence interval (low, high), k, n, se and tau.

        None if there are no findings.
        """
        if self.findings.empty:
            return None
        return pool_studies(self.studies, level=0.95).iloc[0].drop(["x1", "x2"])

    def summary(self) -> str:
        """One line. Its mean r is weighted by n, which is quicker to give than `pooled`."""
        left_out = f"{_count(len(self.opposites), 'finding')} on an opposite or reversed wording"
        if self.findings.empty:
            return "No findings for this pair or a close wording" + (
                f", but {left_out}." if len(self.opposites) else "."
            )
        r, n = self.studies["r"], self.studies["n"]
        if len(r) == 1:
            line = f"1 study reports r = {r.iloc[0]:z.2f}"
        else:
            weights, how = (n, " weighted by n") if n.notna().all() else (None, "")
            line = (
                f"{len(r):,} studies report r from {r.min():z.2f} to {r.max():z.2f}, with a mean "
                f"of {np.average(r, weights=weights):z.2f}{how}"
            )
        line += f" (total n = {n.sum():,.0f})" if n.notna().all() else ""
        return line + (f". Not counted: {left_out}." if len(self.opposites) else ".")

    def plot(self, prediction: pd.DataFrame | None = None, ax: "Axes | None" = None) -> "Figure":
        """A forest plot of the studies and their pooled value, and of a row from ``predict``."""
        from corrlib.plots.forest import forest

        return forest(self.studies, self.pooled, prediction, f"{self.x1} with {self.x2}", ax)

    def __repr__(self) -> str:
        return f"{self.x1} with {self.x2}: {self.summary()}"

    def _repr_html_(self) -> str:
        table = self.findings.to_html(index=False, max_rows=20) if len(self.findings) else ""
        return f"<p>{escape(repr(self))}</p>{table}"


def evidence(x1: str, x2: str, findings: pd.DataFrame | None = None) -> Evidence:
    """Gather the findings on a pair of variables, under these names or close wordings.

    Wordings are matched by a model, so read the list before you cite its pooled value.

    Parameters
    ----------
    x1, x2 : str
        The variables' names.
    findings : DataFrame, optional
        Where to look. By default metaBUS, which is downloaded if need be.

    Returns
    -------
    Evidence
    """
    x1, x2 = as_names([x1, x2], "The two names")
    findings = load_metabus() if findings is None else as_findings(findings)
    names, ends = index_spellings(findings)
    cued = np.array([names.str.lower().str.contains(cues(name)) for name in (x1, x2)], bool)
    near = np.unique(ends[:, _links(cued, ends) | _links(cued[::-1], ends)])
    closeness = np.zeros((2, len(names)))
    closeness[:, near] = match([x1, x2], list(names[near]), _BUDGET).toarray()
    # A name that resembles both variables stands only for the one that it resembles more.
    closeness[closeness < closeness[::-1]] = 0
    near = np.flatnonzero(closeness.any(axis=0))
    closeness[:, near] *= np.sign(relate([x1, x2], list(names[near])))

    alike, related = closeness > 0, closeness != 0
    counted = _links(alike, ends) | _links(alike[::-1], ends)
    forward = np.where(counted, _links(alike, ends), _links(related, ends))
    listed = findings[["paper", "year", "study", "x1", "x2", "n", "r"]].assign(
        x1=findings["x1"].where(forward, findings["x2"]),
        x2=findings["x2"].where(forward, findings["x1"]),
    )
    opposed = (forward | _links(related[::-1], ends)) & ~counted
    return Evidence(
        x1, x2, *(listed[rows].sort_values("year", kind="stable") for rows in (counted, opposed))
    )


def evidence_line(x1: str, x2: str) -> str | None:
    """What metaBUS reports on a pair, in one line. None without the corpus: never downloads."""
    findings = metabus_at_hand()
    return None if findings is None else f"In metaBUS: {evidence(x1, x2, findings).summary()}"


def _links(matched: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The findings whose first name matches the first variable, and whose second the second."""
    return matched[0, ends[0]] & matched[1, ends[1]]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
