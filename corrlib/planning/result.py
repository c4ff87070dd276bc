"""A plan: its sample sizes and chances, and the words for them."""

from dataclasses import dataclass, field
from functools import cached_property
from textwrap import fill

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.findings.fisher import fisher, t_scale
from corrlib.planning.significance import check_sizes, sample_size, significant, smallest_n

# A sign with a smaller chance than this is too unsure to plan for.
TOSS_UP = 0.7
# A larger n for a chance turns on the prior's last decimal, so it is not put into words.
_LARGE_N = 10_000
_COLUMNS = (
    "x1 x2 r low high familiar prior_mean prior_sd degrees alpha effect power n_for_power n "
    "chance_at_n chance n_for_chance best_chance toss_up prior_scale controls zero_order beta "
    "delta_r2 papers own_findings"
)


@dataclass(frozen=True, repr=False)
class Plan:
    """What `plan` found. It prints as sentences, and `to_frame` gives its numbers.

    Attributes
    ----------
    x1, x2, controls
        The variables.
    r, low, high
        The expected correlation, a partial one if there are controls, with the 90% interval of
        what a study of `n` (or a typical one) reports.
    zero_order, beta, delta_r2
        The correlation without controls, the standardised coefficient of x1, and the R² it adds.
    familiar
        False if a name is unlike those that the model learned from.
    prior_sd, degrees
        With `prior_mean`, the prior for the true correlation on Fisher's z: Student's t, without
        sampling error.
    papers, own_findings
        How many training papers are pooled into the pair's prediction, and how many of your
        findings were weighed in.
    alpha, smallest_effect, power, n, chance
        What you asked for.
    model, notes
        Which model made the prediction, and any cautions.
    """

    x1: str
    x2: str
    controls: tuple[str, ...]
    r: float
    low: float
    high: float
    zero_order: float
    beta: float
    delta_r2: float
    familiar: bool
    prior_sd: float
    degrees: float
    papers: int
    own_findings: int
    alpha: float
    smallest_effect: float | None
    power: float
    n: int | None
    chance: float
    model: str
    notes: tuple[str, ...]
    true_z: np.ndarray = field(compare=False)

    @property
    def prior_mean(self) -> float:
        """The centre of the prior, which is `r` on Fisher's z."""
        return float(fisher(self.r))

    @property
    def prior_scale(self) -> float:
        """The scale of the prior, which Stan and brms take in place of its SD."""
        return float(t_scale(self.prior_sd, self.degrees))

    @property
    def best_chance(self) -> float:
        """The chance that the predicted sign is right, which is all that an endless study has."""
        return float(np.mean(self._sign * self.true_z > 0))

    @property
    def toss_up(self) -> bool:
        """Whether `best_chance` is under 70%."""
        return self.best_chance < TOSS_UP

    @property
    def effect(self) -> float:
        """The correlation that power assumes: `r`, or your smallest effect with the sign of `r`."""
        return self.r if self.smallest_effect is None else self._sign * self.smallest_effect

    @cached_property
    def n_for_power(self) -> int | None:
        """The sample size that has the wanted power if the true correlation is `effect`.

        None for a toss-up without a smallest effect, and where ten million are too few.
        """
        if self.toss_up and self.smallest_effect is None:
            return None
        needed = sample_size(self.effect, self.power, self.alpha)
        return needed and needed + len(self.controls)

    @cached_property
    def n_for_chance(self) -> int | None:
        """The sample size that has the wanted chance of success, or None if none has."""
        extra = len(self.controls)
        needed = smallest_n(lambda n: float(self._chance(n, self._sign)), self.chance)
        return needed + extra if needed and self.chance < self.best_chance else None

    @property
    def chance_at_n(self) -> float | None:
        """The chance of success with `n` people, if `n` was given."""
        return None if self.n is None else float(self.chance_at(self.n))

    def chance_at(self, n: ArrayLike) -> np.ndarray:
        """The chance of a significant result in the predicted direction, at each sample size."""
        check_sizes(n, len(self.controls))
        return self._chance(np.asarray(n) - len(self.controls), self._sign)

    @property
    def brms(self) -> str:
        """The prior as a call of brms, for standardised x and y. Their slope is the correlation."""
        prior = f"student_t({self.degrees:.1f}, {self.prior_mean:z.3f}, {self.prior_scale:.3f})"
        return (
            f'brm(bf(y ~ tanh(z) * x, z ~ 1, nl = TRUE), data, prior = prior({prior}, nlpar = "z"))'
        )

    @property
    def preregistration(self) -> str:
        """A paragraph with the test, the assumptions and the figures."""
        test = f"the Pearson correlation between {self.x1} and {self.x2}"
        if self.controls:
            test = (
                f"the coefficient of {self.x1} in a linear regression of {self.x2} that controls "
                f"for {_join(self.controls)}"
            )
        sentences = [
            f"We will test {test} (two-sided, alpha = {self.alpha:g}).",
            f"The expected effect, {self._expected}, was not observed: it was predicted from the "
            f"variables' names by {self.model}"
            + (f", and it draws on {self._sources}." if self._sources else "."),
            f"Our prior for the Fisher's z of the true {self._correlation} is {self._prior}.",
            f"It gives a {self._direction} effect a probability of {_chance(self.best_chance)}"
            + (", so we predict no direction." if self.toss_up else "."),
        ]
        if self.n_for_power:
            which = "our smallest effect of interest" if self.smallest_effect else "the prediction"
            sentences.append(
                f"If the true {self._symbol} is {self._effect} ({which}), {self.n_for_power:,} "
                f"participants give {_percent(self.power)} power."
            )
        if size := self.n or self.n_for_power:
            sentences.append(
                f"Averaged over the prior, {size:,} participants have a chance of "
                f"{self._chance_in_words(size)} of {self._success}."
            )
        sentences.append("These figures assume independent participants and normal variables.")
        return " ".join(sentences)

    def to_frame(self) -> pd.DataFrame:
        """The numbers as one row."""
        row = {column: getattr(self, column) for column in _COLUMNS.split()}
        return pd.DataFrame([row | {"controls": "; ".join(self.controls)}])

    def __repr__(self) -> str:
        study = f"a study of {self.n:,}" if self.n else "a typical study"
        given = f", controlling for {_join(self.controls)}" if self.controls else ""
        residuals = ", as residuals after the controls" * bool(self.controls)
        lines = [
            f"{self.x1} with {self.x2}{given}: predicted {self._expected}",
            f"90% interval for what {study} reports: {self.low:z.2f} to {self.high:z.2f}",
            *[f"Without the controls: r = {self.zero_order:z.2f}"] * bool(self.controls),
            *[f"The prediction draws on {self._sources}."] * bool(self._sources),
            *self.notes,
            "",
            *self._power_lines(),
            *self._chance_lines(),
            "",
            f"Prior for the true {self._correlation}, on Fisher's z:",
            f"  {self._prior}.",
            f"In brms, with x and y standardised{residuals}:",
        ]
        paragraph = fill(self.preregistration, 100, initial_indent="  ", subsequent_indent="  ")
        wrapped = [fill(line, 100, subsequent_indent="  ") for line in lines]
        return "\n".join([*wrapped, f"  {self.brms}", "", "For a preregistration:", paragraph])

    def _power_lines(self) -> list[str]:
        lines = []
        if self.toss_up:
            lines.append(
                f"The sign is a toss-up: the chance that the true {self._correlation} is "
                f"{self._direction} is {_chance(self.best_chance)}."
            )
        if self.toss_up and self.smallest_effect is None:
            return [*lines, "To size the study, give your smallest effect of interest (--effect)."]
        needed = f"n = {self.n_for_power:,}" if self.n_for_power else "over ten million people"
        return [
            *lines,
            f"If the true {self._symbol} is {self._effect} (two-sided test, "
            f"alpha = {self.alpha:g}):",
            f"  {_percent(self.power)} power needs {needed}.",
        ]

    def _chance_lines(self) -> list[str]:
        sizes = dict.fromkeys(size for size in (self.n_for_power, self.n) if size)
        lines = [f"  n = {size:,} has a chance of {self._chance_in_words(size)}." for size in sizes]
        if not self.toss_up:
            wanted, needed = _percent(self.chance), self.n_for_chance
            if needed and needed <= _LARGE_N:
                lines.append(f"  A chance of {wanted} needs n = {needed:,}.")
            else:
                lines.append(
                    f"  No sample size{f' up to {_LARGE_N:,}' * bool(needed)} reaches {wanted}: "
                    f"the chance that the true {self._correlation} is {self._direction} at all "
                    f"is {self.best_chance:.1%}."
                )
        return [f"Averaged over the uncertainty, for {self._success}:", *lines] if lines else []

    def _chance(self, free: ArrayLike, sign: int) -> np.ndarray:
        """The chance of a significant result with this sign. `free` is n less the controls."""
        sizes = np.asarray(free, float)[..., None]
        return significant(sign * self.true_z, sizes, self.alpha).mean(axis=-1)

    def _chance_in_words(self, n: int) -> str:
        """The chance of `_success`."""
        signs = (1, -1) if self.toss_up else (self._sign,)
        return _chance(sum(float(self._chance(n - len(self.controls), sign)) for sign in signs))

    @property
    def _success(self) -> str:
        if self.toss_up:
            return "a significant result of either sign"
        return f"a significant {self._direction} {self._correlation}"

    @property
    def _sign(self) -> int:
        return -1 if self.r < 0 else 1

    @property
    def _direction(self) -> str:
        return "negative" if self.r < 0 else "positive"

    @property
    def _correlation(self) -> str:
        return "partial correlation" if self.controls else "correlation"

    @property
    def _symbol(self) -> str:
        return "partial r" if self.controls else "r"

    @property
    def _effect(self) -> str:
        return f"±{abs(self.effect):.3g}" if self.toss_up else f"{self.effect:.3g}"

    @property
    def _expected(self) -> str:
        more = f" (beta = {self.beta:z.2f}, ΔR² = {self.delta_r2:.3f})" * bool(self.controls)
        return f"{self._symbol} = {self.r:z.2f}{more}"

    @property
    def _prior(self) -> str:
        return (
            f"Student's t with {self.degrees:.1f} degrees of freedom, mean {self.prior_mean:z.3f} "
            f"and scale {self.prior_scale:.3f} (SD {self.prior_sd:.3f})"
        )

    @property
    def _sources(self) -> str:
        own = f"{self.own_findings:,} further finding{'s' * (self.own_findings > 1)}"
        pooled = f"the pooled result of {self.papers:,} earlier papers on the pair"
        return " and ".join([pooled] * bool(self.papers) + [own] * bool(self.own_findings))


def _join(names: tuple[str, ...]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _chance(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"
