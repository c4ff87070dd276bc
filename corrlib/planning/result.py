"""What follows from a prior: power, sample sizes and chances, and a `Plan` that words them.

The test of a regression coefficient is the test of a partial correlation, which behaves like a
plain correlation in a sample that is smaller by one for each control (Fisher 1924).
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import fill

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from corrlib.errors import CorrlibError
from corrlib.findings.fisher import fisher, t_scale

SMALLEST_N, LARGEST_N = 4, 10_000_000
# A sign with a smaller chance than this is too unsure to plan for.
TOSS_UP = 0.7
# A larger n for a chance turns on the prior's last decimal, so it is not put into words.
_LARGE_N = 10_000
_COLUMNS = (
    "x1 x2 r low high familiar prior_mean prior_sd degrees alpha effect power n_for_power n "
    "chance_at_n chance n_for_chance best_chance toss_up prior_scale controls zero_order beta "
    "delta_r2 papers own_findings"
)


def chance_of_success(true_z: np.ndarray, n: ArrayLike, alpha: float = 0.05) -> np.ndarray:
    """The chance of a significant positive result, also called assurance.

    It is the power in that direction, averaged over the equally likely values of the true Fisher's
    z along the last axis of `true_z`. For a negative result, negate them.
    """
    return _significant(true_z, np.asarray(n)[..., None], alpha).mean(axis=-1)


def power(r: ArrayLike, n: ArrayLike, alpha: float = 0.05) -> np.ndarray:
    """The power of the two-sided test of a Pearson correlation whose true value is `r`.

    The test's exact critical value, with Fisher's normal approximation to the sample's z. For a
    partial correlation, subtract the number of controls from `n`.
    """
    z = np.arctanh(r)
    return _significant(z, n, alpha) + _significant(-z, n, alpha)


def sample_size(r: float, wanted: float = 0.8, alpha: float = 0.05) -> int | None:
    """The smallest n with the `wanted` power if the truth is `r`, or None past ten million."""
    return _smallest_n(lambda n: power(r, n, alpha), wanted)


def _significant(z: np.ndarray, n: ArrayLike, alpha: float) -> np.ndarray:
    """The chance of a significant positive result when the true Fisher's z is `z`."""
    n = np.asarray(n, float)
    critical = np.arcsinh(-stdtrit(n - 2, alpha / 2) / np.sqrt(n - 2))  # the critical t, as a z
    bias = np.tanh(z) / (2 * (n - 1))
    return ndtr((z + bias - critical) * np.sqrt(n - 3))


def _smallest_n(reached: Callable[[int], np.ndarray], wanted: float) -> int | None:
    """The first sample size at which a rising probability reaches `wanted`, if any does."""
    sizes = range(SMALLEST_N, LARGEST_N + 1)
    place = bisect_left(sizes, wanted, key=lambda n: float(reached(n)))
    return sizes[place] if place < len(sizes) else None


def check_sizes(n: ArrayLike, controls: int) -> None:
    """Refuse a sample size that the test cannot have."""
    sizes, least = np.asarray(n, float), SMALLEST_N + controls
    if not ((sizes >= least) & (sizes <= LARGEST_N) & (sizes == sizes.round())).all():
        raise CorrlibError(f"n is {n!s:.60}. Give a whole number from {least} to {LARGEST_N:,}.")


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
    toward_r
        Equally likely values of the true Fisher's z, negated if `r` is negative.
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
    toward_r: np.ndarray = field(compare=False)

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
        return float(np.mean(self.toward_r > 0))

    @property
    def toss_up(self) -> bool:
        """Whether `best_chance` is under 70%."""
        return self.best_chance < TOSS_UP

    @property
    def effect(self) -> float:
        """The correlation that power assumes: `r`, or your smallest effect with the sign of `r`."""
        if self.smallest_effect is None:
            return self.r
        return -self.smallest_effect if self.r < 0 else self.smallest_effect

    @cached_property
    def n_for_power(self) -> int | None:
        """The sample size that has the wanted power if the true correlation is `effect`.

        None for a toss-up without a smallest effect, and where ten million are too few.
        """
        if self.toss_up and self.smallest_effect is None:
            return None
        needed = sample_size(self.effect, self.power, self.alpha)
        return needed + len(self.controls) if needed else None

    @cached_property
    def n_for_chance(self) -> int | None:
        """The sample size that has the wanted chance of success, or None if none has."""
        needed = _smallest_n(lambda n: chance_of_success(self.toward_r, n, self.alpha), self.chance)
        return needed + len(self.controls) if needed and self.chance < self.best_chance else None

    @property
    def chance_at_n(self) -> float | None:
        """The chance of success with `n` people, if `n` was given."""
        return None if self.n is None else float(self.chance_at(self.n))

    def chance_at(self, n: ArrayLike) -> np.ndarray:
        """The chance of a significant result in the predicted direction, at each sample size."""
        check_sizes(n, len(self.controls))
        return chance_of_success(self.toward_r, np.asarray(n) - len(self.controls), self.alpha)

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
        return _Words(self).preregistration()

    def to_frame(self) -> pd.DataFrame:
        """The numbers as one row."""
        row = {column: getattr(self, column) for column in _COLUMNS.split()}
        return pd.DataFrame([row | {"controls": "; ".join(self.controls)}])

    def __repr__(self) -> str:
        return _Words(self).report()


class _Words:
    """A plan's printed report and its paragraph, from the phrases that they share."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        symbol = "partial r" if plan.controls else "r"
        self.correlation = "partial correlation" if plan.controls else "correlation"
        self.direction = "negative" if plan.r < 0 else "positive"
        self.expected = f"{symbol} = {plan.r:z.2f}"
        if plan.controls:
            self.expected += f" (beta = {plan.beta:z.2f}, ΔR² = {plan.delta_r2:.3f})"
        if plan.toss_up:
            self.assumption = f"If the true {symbol} is ±{abs(plan.effect):.3g}"
            self.success = "a significant result of either sign"
        else:
            self.assumption = f"If the true {symbol} is {plan.effect:.3g}"
            self.success = f"a significant {self.direction} {self.correlation}"
        self.prior = (
            f"Student's t with {plan.degrees:.1f} degrees of freedom, mean {plan.prior_mean:z.3f} "
            f"and scale {plan.prior_scale:.3f} (SD {plan.prior_sd:.3f})"
        )
        sources = []
        if plan.papers:
            sources.append(f"the pooled result of {plan.papers:,} earlier papers on the pair")
        if plan.own_findings:
            noun = "finding" if plan.own_findings == 1 else "findings"
            sources.append(f"{plan.own_findings:,} further {noun}")
        self.sources = " and ".join(sources)

    def report(self) -> str:
        plan = self.plan
        study = f"a study of {plan.n:,}" if plan.n else "a typical study"
        given = f", controlling for {_join(plan.controls)}" if plan.controls else ""
        residuals = ", as residuals after the controls" if plan.controls else ""
        lines = [
            f"{plan.x1} with {plan.x2}{given}: predicted {self.expected}",
            f"90% interval for what {study} reports: {plan.low:z.2f} to {plan.high:z.2f}",
        ]
        if plan.controls:
            lines.append(f"Without the controls: r = {plan.zero_order:z.2f}")
        if self.sources:
            lines.append(f"The prediction draws on {self.sources}.")
        lines += [
            *plan.notes,
            "",
            *self._sample_sizes(),
            "",
            f"Prior for the true {self.correlation}, on Fisher's z:",
            f"  {self.prior}.",
            f"In brms, with x and y standardised{residuals}:",
        ]
        wrapped = [fill(line, 100, subsequent_indent="  ") for line in lines]
        paragraph = fill(self.preregistration(), 100, initial_indent="  ", subsequent_indent="  ")
        return "\n".join([*wrapped, f"  {plan.brms}", "", "For a preregistration:", paragraph])

    def preregistration(self) -> str:
        plan = self.plan
        test = f"the Pearson correlation between {plan.x1} and {plan.x2}"
        if plan.controls:
            test = (
                f"the coefficient of {plan.x1} in a linear regression of {plan.x2} that controls "
                f"for {_join(plan.controls)}"
            )
        sources = f", and it draws on {self.sources}" if self.sources else ""
        undirected = ", so we predict no direction" if plan.toss_up else ""
        sentences = [
            f"We will test {test} (two-sided, alpha = {plan.alpha:g}).",
            f"The expected effect, {self.expected}, was not observed: it was predicted from the "
            f"variables' names by {plan.model}{sources}.",
            f"Our prior for the Fisher's z of the true {self.correlation} is {self.prior}.",
            f"It gives a {self.direction} effect a probability of {_chance(plan.best_chance)}"
            f"{undirected}.",
        ]
        if plan.n_for_power:
            which = "our smallest effect of interest" if plan.smallest_effect else "the prediction"
            sentences.append(
                f"{self.assumption} ({which}), {plan.n_for_power:,} participants give "
                f"{_percent(plan.power)} power."
            )
        if size := plan.n or plan.n_for_power:
            sentences.append(
                f"Averaged over the prior, {size:,} participants have a chance of "
                f"{self._chance_at(size)} of {self.success}."
            )
        sentences.append("These figures assume independent participants and normal variables.")
        return " ".join(sentences)

    def _sample_sizes(self) -> list[str]:
        """The report's lines on power, and then on the chance of success."""
        plan, lines = self.plan, []
        sign = f"the chance that the true {self.correlation} is {self.direction}"
        if plan.toss_up:
            lines.append(f"The sign is a toss-up: {sign} is {_chance(plan.best_chance)}.")
        if plan.toss_up and plan.smallest_effect is None:
            lines.append("To size the study, give your smallest effect of interest (--effect).")
        else:
            needed = f"n = {plan.n_for_power:,}" if plan.n_for_power else "over ten million people"
            lines.append(f"{self.assumption} (two-sided test, alpha = {plan.alpha:g}):")
            lines.append(f"  {_percent(plan.power)} power needs {needed}.")

        sizes = dict.fromkeys(n for n in (plan.n_for_power, plan.n) if n)
        if sizes or not plan.toss_up:
            lines.append(f"Averaged over the uncertainty, for {self.success}:")
        lines += [f"  n = {n:,} has a chance of {self._chance_at(n)}." for n in sizes]
        if plan.toss_up:
            return lines
        wanted = _percent(plan.chance)
        if plan.n_for_chance and plan.n_for_chance <= _LARGE_N:
            return [*lines, f"  A chance of {wanted} needs n = {plan.n_for_chance:,}."]
        limit = f" up to {_LARGE_N:,}" if plan.n_for_chance else ""
        reason = f"{sign} at all is {plan.best_chance:.1%}"
        return [*lines, f"  No sample size{limit} reaches {wanted}: {reason}."]

    def _chance_at(self, n: int) -> str:
        """The chance of `success`, which for a toss-up is a result of either sign."""
        plan = self.plan
        chance = plan.chance_at(n)
        if plan.toss_up:
            chance += chance_of_success(-plan.toward_r, n - len(plan.controls), plan.alpha)
        return _chance(float(chance))


def _join(names: tuple[str, ...]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _chance(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"
