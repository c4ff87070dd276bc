"""What has already been reported about a pair of variables."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.errors import CorrlibError, CorrlibWarning, listed
from corrlib.findings.corpus import load_metabus
from corrlib.findings.frame import as_names, index_spellings, name_key
from corrlib.findings.pooling import by_study, gather, pool_studies, study_labels
from corrlib.text import matching

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEVEL = 0.95
MOST_READ = 3000  # among more names, only those that share a word with the pair are read
# A construct code stands for a variable if coders gave it to that name in two papers, and either
# the name has this share of the code's papers or it agrees this well with the code's usual name.
SHARE_OF_CODE, AGREES_WITH_CODE = 1 / 3, 0.95
# How far a wording is from its variable, beside the distances that `matching.match` gives.
INCLUDED, BY_CODE, NOT_POOLED = -1, matching.LONGER + 1, np.inf
STATUSES = ["pooled", "flipped", "reversed", "near miss", "excluded"]
_EXCLUDED = "you excluded it"


@dataclass(frozen=True, repr=False, eq=False)
class Evidence:
    """The findings on one pair of variables. It prints as `summary` and `describe_wordings`.

    Attributes
    ----------
    x1, x2 : str
        The pair that was asked about.
    findings : DataFrame
        What was pooled: paper, year, study, x1, x2 (in the paper's wording and the order asked), n,
        r, and whether that r was flipped.
    opposites : DataFrame
        The same columns, for findings that were left out because a name is the opposite or the
        reversed scoring of the one asked about.
    wordings : DataFrame
        variable, wording, status (pooled, flipped, reversed, near miss or excluded), the reason,
        and the number of findings on this pair in which it occurs.
    studies : DataFrame
        study, paper, year, n and r of each study. Several findings from one sample are averaged.
    pooled : Series or None
        The random-effects mean r, its 95% confidence interval (low, high), k, n, se, tau, q and i2.
    notes : tuple of str
        What was assumed or left out. Each was also given as a warning.
    """

    x1: str
    x2: str
    findings: pd.DataFrame
    opposites: pd.DataFrame
    wordings: pd.DataFrame
    studies: pd.DataFrame
    pooled: pd.Series | None
    notes: tuple[str, ...]

    def summary(self) -> str:
        """The number of studies and their pooled r, in one line."""
        count = len(self.opposites)
        noun = "finding" if count == 1 else "findings"
        left_out = f"{count:,} {noun} on an opposite or reversed wording"
        if (pooled := self.pooled) is None:
            but = f", but {left_out}" if count else ""
            return f"No findings for this pair or a close wording{but}."
        r = self.studies["r"]
        size = f" (total n = {pooled['n']:,.0f})" if pooled["n"] > 0 else ""
        line = f"1 study reports r = {pooled['r']:z.2f}{size}."
        if len(r) > 1:
            line = (
                f"{len(r):,} studies report r from {r.min():z.2f} to {r.max():z.2f}{size}. Pooled "
                f"by random effects, r = {pooled['r']:z.2f}, {LEVEL:.0%} confidence interval "
                f"{pooled['low']:z.2f} to {pooled['high']:z.2f}; tau = {pooled['tau']:.2f}, "
                f"Q({len(r) - 1}) = {pooled['q']:.1f}, I2 = {pooled['i2']:.0f}%."
            )
        return f"{line} Not counted: {left_out}." if count else line

    def describe_wordings(self, most: int = 8) -> str:
        """A line for each variable and status, with up to `most` wordings."""
        groups = self.wordings.groupby(["status", "variable"], sort=False)["wording"]
        return "\n".join(
            f"{status.capitalize()} for {variable}: {listed(wordings, most)}"
            for (status, variable), wordings in groups
        )

    def plot(self, prediction: pd.DataFrame | None = None, ax: "Axes | None" = None) -> "Figure":
        """A forest plot of the studies and their pooled value, and of a row from ``predict``."""
        from corrlib.plots import forest

        return forest(self.studies, self.pooled, prediction, f"{self.x1} with {self.x2}", ax)

    def __repr__(self) -> str:
        return f"{self.x1} with {self.x2}: {self.summary()}\n{self.describe_wordings()}".strip()

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())
        table = self.findings.to_html(index=False, max_rows=20) if len(self.findings) else ""
        return lines + table


def evidence(
    x1: str,
    x2: str,
    findings: pd.DataFrame | Sequence[pd.DataFrame] | None = None,
    *,
    include: Iterable[str] | Mapping[str, str] = (),
    exclude: Iterable[str] = (),
    flip: bool = False,
    same_sample: Mapping[str, str] | None = None,
) -> Evidence:
    """Gather and pool the findings on a pair of variables, under any of their wordings.

    Wordings are matched by their words, and in metaBUS by its coders' construct codes too. Of a
    study's several wordings, only the closest count. Read `wordings` before you cite the result.

    Parameters
    ----------
    x1, x2 : str
        The variables' names.
    findings : DataFrame or a list of them, optional
        Where to look. By default metaBUS, which is downloaded if need be.
    include : list of str, or dict
        Further wordings to pool. Each is taken for the variable that it is more like, unless a dict
        gives the variable. One that points the other way is flipped.
    exclude : list of str
        Wordings to leave out.
    flip : bool
        Pool opposite and reversed wordings too, with their signs flipped.
    same_sample : dict
        From a study's label to that of another table of the same people.

    Returns
    -------
    Evidence
    """
    pair = as_names([x1, x2], "The two names")
    frame, notes = (load_metabus(), []) if findings is None else gather(findings)
    terms, ends = _terms(frame)
    verdicts = _judge(pair, terms, ends, _included(pair, include), as_names(exclude, "exclude"))
    rows, first, second = _findings_on_pair(frame, ends, verdicts)

    related = (first["distance"] < NOT_POOLED) & (second["distance"] < NOT_POOLED)
    opposed = related & (_is_opposed(first) | _is_opposed(second)) & (not flip)
    # Within a study, a name with no more than an occasion added beats one with other words, which
    # beats one that has only the code.
    steps = [matching.ASIDE, BY_CODE]
    rank = np.digitize(first["distance"], steps) + np.digitize(second["distance"], steps)
    ranks = pd.Series(rank, rows.index).where(related & ~opposed)
    names = {"x1": pair[0], "x2": pair[1]}
    if name_key(pair[0]) == name_key(pair[1]):
        names["x2"] += " (again)"
    labels = study_labels(rows.assign(**names), written=rows)
    counted = ranks == ranks.groupby(labels).transform("min")
    flipped = counted & (first["sign"] != second["sign"])
    rows = rows.assign(r=rows["r"].mask(flipped, -rows["r"]), flipped=flipped)

    studies, assumed = by_study(rows[counted].assign(**names), same_sample, rows[counted])
    for note in notes + assumed:
        warnings.warn(note, CorrlibWarning, stacklevel=2)
    pooled = pool_studies(studies, LEVEL).drop(columns=["x1", "x2", "squared_tau"])
    return Evidence(
        x1=pair[0],
        x2=pair[1],
        findings=rows[counted].sort_values("year", kind="stable"),
        opposites=rows[opposed].sort_values("year", kind="stable"),
        wordings=_wordings(pair, first, second, counted),
        studies=studies[["study", "paper", "year", "n", "r"]],
        pooled=pooled.iloc[0] if len(pooled) else None,
        notes=(*notes, *assumed),
    )


def _terms(frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Each distinct wording, construct code and paper, and which of them each finding joins."""
    spellings, ends = index_spellings(frame)
    coded = {"code1", "code2"} <= set(frame)
    labels = {
        "wording": ends.ravel(),
        "code": pd.factorize(np.r_[frame["code1"], frame["code2"]])[0] if coded else -1,
        "paper": np.tile(frame["paper"].factorize()[0], 2) if coded else -1,
    }
    used = pd.DataFrame(labels)
    terms = used.drop_duplicates(ignore_index=True)
    places = used.groupby(list(labels), sort=False).ngroup().to_numpy().reshape(2, -1)
    return terms.assign(wording=spellings.to_numpy(object)[terms["wording"]]), places


def _included(pair: list[str], include: Iterable[str] | Mapping[str, str]) -> dict[str, int]:
    """For each wording that the user adds, the position of its variable in the pair."""
    keys = [name_key(variable) for variable in pair]
    sides = {}
    for wording in as_names(include, "include"):
        variable = include.get(wording) if isinstance(include, Mapping) else None
        if not variable:
            sides[wording] = int(abs(matching.agreement([wording], pair)).argmax())
        elif name_key(variable) in keys:
            sides[wording] = keys.index(name_key(variable))
        else:
            raise CorrlibError(f'include: "{variable}" is not one of {listed(pair)}.')
    return sides


def _judge(
    pair: list[str],
    terms: pd.DataFrame,
    ends: np.ndarray,
    included: dict[str, int],
    excluded: list[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each of the two variables, a `_verdict` on the terms that are related to it."""
    wordings = terms["wording"]
    chosen = _find(wordings, [*included, *excluded])
    verdicts = [_by_words_and_code(variable, terms) for variable in pair]
    for wording, side in included.items():
        sign = -1 if matching.agreement([pair[side]], [wording]) <= -matching.PART else 1
        added = _verdict(chosen[wording], INCLUDED, sign, "you included it")
        verdicts[side] = added.combine_first(verdicts[side])

    first = _add_look_alikes(pair[0], verdicts[0], _partners(verdicts[1], wordings, ends))
    second = _add_look_alikes(pair[1], verdicts[1], _partners(verdicts[0], wordings, ends))
    for wording in excluded:
        for own in (first, second):
            unwanted = own.index.isin(chosen[wording].index)
            own.loc[unwanted, ["distance", "reason"]] = NOT_POOLED, _EXCLUDED

    # A wording that resembles both variables stands only for the one that it resembles more.
    to_first, to_second = first["distance"].align(second["distance"], join="inner")
    both = to_first.index
    return first.drop(both[to_first > to_second]), second.drop(both[to_second > to_first])


def _verdict(
    wordings: pd.Series, distance: ArrayLike, sign: ArrayLike, reason: ArrayLike
) -> pd.DataFrame:
    """How far some terms are from a variable, which way they point, and why."""
    columns = {"wording": wordings, "distance": distance, "sign": sign, "reason": reason}
    return pd.DataFrame(columns).astype({"distance": float, "sign": float, "reason": object})


def _find(wordings: pd.Series, typed: list[str]) -> dict[str, pd.Series]:
    """The wordings that each typed name stands for."""
    keys = wordings.map(name_key) if typed else wordings
    found = {name: wordings[keys == name_key(name)] for name in typed}
    if missing := [name for name in typed if found[name].empty]:
        raise CorrlibError(f"No finding has the wording {listed(missing)}. Check its spelling.")
    return found


def _by_words_and_code(variable: str, terms: pd.DataFrame) -> pd.DataFrame:
    """The terms whose words or construct code make them a wording or a part of a variable."""
    read = _worth_reading(variable, terms["wording"])
    places, names = read.factorize()
    found = matching.match([variable], names.tolist()).set_index("name")
    found = found.reindex(places).set_axis(read.index).dropna()
    same = found["kind"] == "same"
    reason = np.where(found["distance"] < matching.ASIDE, "same name", "name with words added")
    reason = np.where(same, reason, "a part, or someone else's")
    distance = found["distance"].where(same, NOT_POOLED)
    by_words = _verdict(read[found.index], distance, found["sign"], reason)

    codes = _codes(variable, terms, named=found.index[same & (found["sign"] > 0)])
    coded = terms["wording"][terms["code"].isin(codes)].drop(found.index, errors="ignore")
    # Coders give one code to both poles of a construct, and now and then to a different one.
    sign = np.where(matching.agreement([variable], coded.tolist())[0] < 0, -1, 1)
    by_code = np.where(matching.could_be(variable, coded.tolist()), BY_CODE, NOT_POOLED)
    return pd.concat([by_words, _verdict(coded, by_code, sign, "construct code")])


def _codes(variable: str, terms: pd.DataFrame, named: pd.Index) -> pd.Index:
    """The construct codes that stand for a variable, from the terms that have its name."""
    papers = terms.loc[named].query("code >= 0").groupby("code")["paper"].nunique()
    papers = papers[papers >= 2]
    uses = terms[terms["code"].isin(papers.index)].groupby("code")
    usual = [wordings.str.lower().mode()[0] for _, wordings in uses["wording"]]
    common = papers >= SHARE_OF_CODE * uses["paper"].nunique()
    return papers.index[common | (matching.agreement([variable], usual)[0] >= AGREES_WITH_CODE)]


def _partners(verdict: pd.DataFrame, wordings: pd.Series, ends: np.ndarray) -> pd.Series:
    """The wordings that some finding correlates with a variable."""
    is_variable = np.isin(ends, verdict.index[verdict["distance"] < NOT_POOLED])
    return wordings[np.unique(ends[::-1][is_variable])]


def _add_look_alikes(variable: str, verdict: pd.DataFrame, wordings: pd.Series) -> pd.DataFrame:
    """A verdict with near misses added: any other `wordings` that look like the variable."""
    others = _worth_reading(variable, wordings.drop(verdict.index, errors="ignore"))
    alike = others[matching.look_alikes([variable], others.tolist())[0] != 0]
    return pd.concat([verdict, _verdict(alike, NOT_POOLED, 1, "similar name")])


def _worth_reading(variable: str, wordings: pd.Series) -> pd.Series:
    if wordings.nunique() <= MOST_READ:
        return wordings
    return wordings[wordings.str.lower().str.contains(matching.cues(variable))]


def _findings_on_pair(
    frame: pd.DataFrame, ends: np.ndarray, verdicts: tuple[pd.DataFrame, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The findings that join the two variables, in the order asked, and their names' verdicts."""
    is_first, is_second = (np.isin(ends, verdict.index) for verdict in verdicts)
    forward = is_first[0] & is_second[1]
    on_pair = forward | (is_first[1] & is_second[0])
    rows = frame.loc[on_pair, ["paper", "year", "study", "x1", "x2", "n", "r"]]
    if not rows.index.is_unique:
        rows = rows.reset_index(drop=True)
    ends = np.where(forward, ends, ends[::-1])[:, on_pair]
    first = verdicts[0].loc[ends[0]].set_axis(rows.index)
    second = verdicts[1].loc[ends[1]].set_axis(rows.index)
    return rows.assign(x1=first["wording"], x2=second["wording"]), first, second


def _is_opposed(verdict: pd.DataFrame) -> pd.Series:
    """Whether each wording points the other way, and was not included by the user."""
    return (verdict["sign"] < 0) & (verdict["distance"] != INCLUDED)


def _wordings(
    pair: list[str], first: pd.DataFrame, second: pd.DataFrame, counted: pd.Series
) -> pd.DataFrame:
    """Each wording that was pooled, and each that kept a finding out, under its best status."""
    parts = [_statuses(first, second, counted), _statuses(second, first, counted)]
    found = pd.concat(parts, keys=pair, names=["variable", "row"]).reset_index()
    found["key"] = found["wording"].map(name_key)
    found["order"] = found["status"].map(STATUSES.index)
    found["findings"] = found.groupby(["variable", "key", "status"])["key"].transform("size")
    found = found.sort_values(["order", "findings"], ascending=[True, False])
    found = found.drop_duplicates(["variable", "key"], ignore_index=True)
    return found[["variable", "wording", "status", "reason", "findings"]]


def _statuses(own: pd.DataFrame, other: pd.DataFrame, counted: pd.Series) -> pd.DataFrame:
    """What became of one name of each finding, unless the other name kept that finding out."""
    related, turned = own["distance"] < NOT_POOLED, own["sign"] < 0
    status = np.select(
        [counted & turned, counted, own["reason"] == _EXCLUDED, related & turned],
        ["flipped", "pooled", "excluded", "reversed"],
        "near miss",
    )
    passed_over = related & (status == "near miss")
    reason = np.where(passed_over, "its study has a closer wording", own["reason"])
    blameless = passed_over & ((own["distance"] < matching.ASIDE) | (other["sign"] < 0))
    return own.assign(status=status, reason=reason)[(other["distance"] < NOT_POOLED) & ~blameless]
