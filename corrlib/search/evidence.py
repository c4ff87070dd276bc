"""What has already been reported about a pair of variables."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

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
        left_out = f"{_count(len(self.opposites), 'finding')} on an opposite or reversed wording"
        if (pooled := self.pooled) is None:
            but = f", but {left_out}" if len(self.opposites) else ""
            return f"No findings for this pair or a close wording{but}."
        r, size = self.studies["r"], f" (total n = {pooled['n']:,.0f})" * bool(pooled["n"] > 0)
        line = f"1 study reports r = {pooled['r']:z.2f}{size}."
        if len(r) > 1:
            line = (
                f"{len(r):,} studies report r from {r.min():z.2f} to {r.max():z.2f}{size}. Pooled "
                f"by random effects, r = {pooled['r']:z.2f}, {LEVEL:.0%} confidence interval "
                f"{pooled['low']:z.2f} to {pooled['high']:z.2f}; tau = {pooled['tau']:.2f}, "
                f"Q({len(r) - 1}) = {pooled['q']:.1f}, I2 = {pooled['i2']:.0f}%."
            )
        return line + f" Not counted: {left_out}." * bool(len(self.opposites))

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
        return lines + self.findings.to_html(index=False, max_rows=20) * bool(len(self.findings))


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
    judged = _judge(pair, terms, ends, _included(pair, include), as_names(exclude, "exclude"))
    rows = _findings_on_pair(frame, ends, judged)

    signs = rows[["sign1", "sign2"]].to_numpy(float)
    distances = rows[["distance1", "distance2"]].to_numpy(float)
    same = pd.Series((distances < NOT_POOLED).all(axis=1), rows.index)
    opposed = same & ((signs < 0) & (distances != INCLUDED)).any(axis=1) & (not flip)
    # Within a study, a name with no more than an occasion added beats one with other words, which
    # beats one that has only the code.
    rank = pd.Series(np.digitize(distances, [matching.ASIDE, BY_CODE]).sum(axis=1), rows.index)
    rank = rank.where(same & ~opposed)
    names = {"x1": pair[0], "x2": pair[1] + " (again)" * (name_key(pair[0]) == name_key(pair[1]))}
    labels = study_labels(rows.assign(**names), written=rows)
    counted = rank == rank.groupby(labels).transform("min")
    flipped = counted & (signs.prod(axis=1) < 0)
    rows = rows.assign(flipped=flipped, r=rows["r"].mask(flipped, -rows["r"]))

    studies, assumed = by_study(rows[counted].assign(**names), same_sample, rows[counted])
    for note in notes + assumed:
        warnings.warn(note, CorrlibWarning, stacklevel=2)
    pooled = pool_studies(studies, LEVEL).drop(columns=["x1", "x2", "squared_tau"])
    shown = rows[["paper", "year", "study", "x1", "x2", "n", "r", "flipped"]]
    return Evidence(
        x1=pair[0],
        x2=pair[1],
        findings=shown[counted].sort_values("year", kind="stable"),
        opposites=shown[opposed].sort_values("year", kind="stable"),
        wordings=_wordings(pair, rows, counted),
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
    wordings = as_names(include, "include")
    sides = abs(matching.agreement(wordings, pair)).argmax(axis=1).tolist() if wordings else []
    included, keys = dict(zip(wordings, sides, strict=True)), [*map(name_key, pair)]
    for wording, variable in include.items() if isinstance(include, Mapping) else []:
        if variable and name_key(variable) not in keys:
            raise CorrlibError(f'include: "{variable}" is not one of {listed(pair)}.')
        included[wording] = keys.index(name_key(variable)) if variable else included[wording]
    return included


def _judge(
    pair: list[str],
    terms: pd.DataFrame,
    ends: np.ndarray,
    included: dict[str, int],
    excluded: list[str],
) -> list[pd.DataFrame]:
    """For each variable, the terms that are related to it, with their distance, sign and reason."""
    wordings = terms["wording"]
    keys = wordings.map(name_key) if included or excluded else wordings
    if missing := [x for x in [*included, *excluded] if not (keys == name_key(x)).any()]:
        raise CorrlibError(f"No finding has the wording {listed(missing)}. Check its spelling.")
    judged = [_matches(variable, terms) for variable in pair]
    for wording, side in included.items():
        sign = -1 if matching.agreement([pair[side]], [wording]) <= -matching.PART else 1
        chosen = _verdict(keys.index[keys == name_key(wording)], INCLUDED, sign, "you included it")
        judged[side] = pd.concat([judged[side].drop(chosen.index, errors="ignore"), chosen])
    for side, variable in enumerate(pair):
        own, other = judged[side], judged[1 - side]
        # Look-alikes matter only where they are correlated with the other variable.
        partnered = np.isin(ends, other.index[other["distance"] < NOT_POOLED])
        partners = wordings[np.setdiff1d(ends[::-1][partnered], own.index)]
        partners = _worth_reading(variable, partners)
        alike = partners[matching.look_alikes([variable], partners.tolist())[0] != 0]
        own = pd.concat([own, _verdict(alike.index, NOT_POOLED, 1, "similar name")])
        unwanted = keys[own.index].isin([*map(name_key, excluded)])
        own.loc[unwanted, ["distance", "reason"]] = NOT_POOLED, _EXCLUDED
        judged[side] = own
    # A wording that resembles both variables stands only for the one that it resembles more.
    both = judged[0].index.intersection(judged[1].index)
    far = [own.loc[both, "distance"] for own in judged]
    return [own.drop(both[far[side] > far[1 - side]]) for side, own in enumerate(judged)]


def _matches(variable: str, terms: pd.DataFrame) -> pd.DataFrame:
    """The terms whose words or construct code make them a wording or a part of a variable."""
    read = _worth_reading(variable, terms["wording"])
    places, names = read.factorize()
    found = matching.match([variable], names.tolist()).set_index("name")
    found = found.reindex(places).set_axis(read.index).dropna()
    same = found["kind"] == "same"
    reason = np.where(found["distance"] < matching.ASIDE, "same name", "name with words added")
    reason = np.where(same, reason, "a part, or someone else's")
    by_words = _verdict(
        found.index, found["distance"].where(same, NOT_POOLED), found["sign"], reason
    )

    named = terms.loc[found.index[same & (found["sign"] > 0)]]
    papers = named[named["code"] >= 0].groupby("code")["paper"].nunique()
    coded = terms[terms["code"].isin(papers.index[papers >= 2])]
    if coded.empty:
        return by_words
    codes = coded.groupby("code")
    usual = codes["wording"].agg(lambda wordings: wordings.str.lower().mode()[0])
    fitting = papers[usual.index] >= SHARE_OF_CODE * codes["paper"].nunique()
    fitting |= matching.agreement([variable], usual.tolist())[0] >= AGREES_WITH_CODE
    wordings = coded["wording"][coded["code"].map(fitting) & ~coded.index.isin(found.index)]
    # Coders give one code to both poles of a construct, and now and then to a different one.
    agreement = matching.agreement([variable], wordings.tolist())[0]
    apart = np.array([matching.kept_apart(variable, wording) for wording in wordings], bool)
    distance = np.where((abs(agreement) >= matching.ALIKE) & ~apart, BY_CODE, NOT_POOLED)
    by_code = _verdict(wordings.index, distance, np.where(agreement < 0, -1, 1), "construct code")
    return pd.concat([by_words, by_code])


def _verdict(terms: pd.Index, distance: Any, sign: Any, reason: Any) -> pd.DataFrame:
    verdict = pd.DataFrame({"distance": distance, "sign": sign, "reason": reason}, terms)
    return verdict.astype({"distance": float, "sign": float, "reason": object})


def _worth_reading(variable: str, wordings: pd.Series) -> pd.Series:
    if wordings.nunique() <= MOST_READ:
        return wordings
    return wordings[wordings.str.lower().str.contains(matching.cues(variable))]


def _findings_on_pair(
    frame: pd.DataFrame, ends: np.ndarray, judged: list[pd.DataFrame]
) -> pd.DataFrame:
    """The findings that join the two variables, in the order asked, with both terms' verdicts."""
    first, second = (np.isin(ends, own.index) for own in judged)
    forward = first[0] & second[1]
    chosen = np.flatnonzero(forward | (first[1] & second[0]))
    rows = frame.iloc[chosen][["paper", "year", "study", "x1", "x2", "n", "r"]]
    forward = forward[chosen]
    written = rows[["x1", "x2"]].to_numpy().T
    for side, own in enumerate(judged):
        verdicts = own.loc[np.where(forward, ends[side, chosen], ends[1 - side, chosen])]
        columns = {f"{column}{side + 1}": verdicts[column].to_numpy() for column in own}
        columns[f"x{side + 1}"] = np.where(forward, written[side], written[1 - side])
        rows = rows.assign(**columns)
    return rows if rows.index.is_unique else rows.reset_index(drop=True)


def _wordings(pair: list[str], rows: pd.DataFrame, counted: pd.Series) -> pd.DataFrame:
    """Each wording that was pooled, and each that kept a finding out."""
    parts = []
    for variable, k, other in zip(pair, "12", "21", strict=True):
        distance, reason, turned = rows[f"distance{k}"], rows[f"reason{k}"], rows[f"sign{k}"] < 0
        status = np.select(
            [counted & turned, counted, reason == _EXCLUDED, turned & (distance < NOT_POOLED)],
            ["flipped", "pooled", "excluded", "reversed"],
            "near miss",
        )
        passed_over = (status == "near miss") & (distance < NOT_POOLED)
        reason = reason.mask(passed_over, "its study has a closer wording")
        part = pd.DataFrame({"wording": rows[f"x{k}"], "status": status, "reason": reason})
        # Where the finding was kept out by its other name, this one is not to blame.
        blameless = passed_over & ((distance < matching.ASIDE) | (rows[f"sign{other}"] < 0))
        decisive = (rows[f"distance{other}"] < NOT_POOLED) & ~blameless
        parts.append(part[decisive].assign(variable=variable))
    found = pd.concat(parts, ignore_index=True)
    found["key"] = found["wording"].map(name_key)
    found["order"] = found["status"].map(STATUSES.index)
    found["findings"] = found.groupby(["variable", "key", "status"])["key"].transform("size")
    found = found.sort_values(["order", "findings"], ascending=[True, False])
    found = found.drop_duplicates(["variable", "key"], ignore_index=True)
    return found[["variable", "wording", "status", "reason", "findings"]]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
