# %% [markdown]
# # Plan your study
#
# How many people does your study need? Usually more than a power calculation says, because that
# takes the expected correlation for certain. In papers that the model never saw, findings with
# {glue:text}`high_power` power at the predicted r came out significant, in the predicted direction,
# {glue:text}`high_observed` of the time. Averaging over the uncertainty promised
# {glue:text}`high_chance`.
#
# ## Your question
#
# Open `book/your_study.ipynb` in the repository, edit the next cell, and run them all. Nothing else
# needs to change. The first run downloads the {term}`corpus`.

# %%
X1, X2 = "job satisfaction", "turnover intention"
N = 60  # the sample that you could recruit
SMALLEST_EFFECT = None  # the smallest r that matters to you, or None for the predicted r
WANTED_CHANCE = 0.8  # of a significant result in the predicted direction
ALSO_POSSIBLE = ["sleep quality", "job crafting", "commuting time", "mindfulness"]

# %% [markdown]
# ## What is already known?
#
# {py:func}`corrlib.evidence` gathers the {term}`findings <finding>` on your pair, under your names
# or close wordings. Findings on an opposite ("dissatisfaction") or a reversed scoring are kept
# apart, in `known.opposites`.

# %%
import matplotlib.pyplot as plt
import numpy as np

import corrlib
import style
from corrlib.planning import power
from experiments import corpus, planning

known = corrlib.evidence(X1, X2, corpus())
print(known.summary())
style.table(known.findings[["paper", "year", "x1", "x2", "n", "r"]].tail(8))

# %% [markdown]
# These are the latest of them. A model matched the wordings, so read `known.findings` before you
# cite it. The forest plot sets the studies, and their {term}`pooled <pooling>` value, beside the
# prediction for a study of your size.

# %% tags=["remove-output"]
prediction = corrlib.load_model().predict([(X1, X2)], n=N)
style.figure(known.plot(prediction), "forest")

# %% [markdown]
# ```{glue:figure} forest
# :name: your_study-forest
# :alt: Forest plot of the studies, with a diamond for their mean and a line for the prediction.
#
# Each study's r and the random-effects mean, with 95% confidence intervals. The last line is the
# prediction for a new study, with its 90% {term}`prediction interval`.
# ```
#
# The diamond in {numref}`your_study-forest` differs a little from the mean above, since it weights
# studies more evenly. It is about the average study, and the last line about the next one, so the
# line is wider. The shipped model learned from metaBUS: its agreement with these studies is no
# second opinion. Where there are many of them, trust them over the model. A study far from the rest
# may have scored a variable in reverse without saying so in its name.
#
# ## How many people?

# %%
plan = corrlib.plan(X1, X2, n=N, effect=SMALLEST_EFFECT, chance=WANTED_CHANCE)
print(plan)

# %% [markdown]
# {py:func}`corrlib.plan` answers in two ways, as does the command `corrlib plan A B`.
#
# {term}`Power <power>` is the chance of a significant result *if* the true correlation has one
# given value. Use it with your smallest effect of interest when a null result has to mean
# something.
#
# The *chance*, also called assurance, averages the power over every value that the true correlation
# might have, and counts only results in the predicted direction. Use it to judge whether the study
# is likely to succeed.

# %% tags=["hide-input", "remove-output"]
sizes = np.unique(np.geomspace(10, max(3000, N), 100).round())
fig, ax = plt.subplots()
ax.plot(sizes, power(plan.effect, sizes), "--", color=style.ORANGE, label="power")
ax.plot(sizes, plan.chance_at(sizes), color=style.BLUE, label="chance")
ax.axhline(plan.best_chance, color=style.GREY, linestyle=":", label="chance with no limit on n")
ax.plot(N, plan.chance_at_n, "o", color=style.BLUE, label=f"your study, n = {N:,}")
ax.set(xscale="log", ylim=(0, 1.02), xlabel="Sample size, n", ylabel="Probability")
ax.xaxis.set_major_formatter("{x:,.0f}")
ax.legend(loc="best")
style.figure(fig, "curve")

# %% [markdown]
# ```{glue:figure} curve
# :name: your_study-curve
# :alt: Two curves rise with sample size. Power goes to one, and the chance levels off below it.
#
# Power at one value of r, and the chance averaged over the uncertainty, by sample size.
# ```
#
# Enough people give any power. The chance in {numref}`your_study-curve` has a ceiling, because no
# sample size helps if the true correlation has the other sign.
#
# ## A prior
#
# For a Bayesian analysis, the plan holds a prior for the true correlation on {term}`Fisher's z`. It
# is Student's t, since large surprises are more common than a normal curve allows. It leaves out
# sampling error, which your likelihood supplies. Do not make a prior from `low` and `high`, which
# include it.

# %%
scale = plan.prior_sd * np.sqrt(1 - 2 / plan.degrees)
print(f"atanh(r) has mean {plan.prior_mean:.2f} and standard deviation {plan.prior_sd:.2f}")
print(f"atanh(r) ~ student_t({plan.degrees:.1f}, {plan.prior_mean:.2f}, {scale:.2f})")

# %% [markdown]
# ## What else to measure?
#
# One more scale costs little. These are the pairs that it would add and that the corpus lacks, in
# the order of [the previous chapter](candidates.ipynb).

# %%
extra = corrlib.suggest(ALSO_POSSIBLE, against=[X1, X2], tested=corpus(), top=8)
style.table(extra[["x1", "x2", "r", "low", "high"]])

# %% [markdown]
# ## Do the chances come true?
#
# This section does not depend on your pair. We took a Predictor that had not seen the test
# {term}`papers <paper>`, and asked for the chance of each of their findings at its real sample
# size. Then we looked at what each study reported.

# %%
outcomes = planning.chances()
style.table(outcomes[["power", "chance", "success"]].mean().rename("mean over findings"))

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots(figsize=(5, 4.4))
ax.axline((0, 0), slope=1, color=style.GREY, linewidth=1, label="promise kept")
for promise, colour, marker in [("power", style.ORANGE, "s--"), ("chance", style.BLUE, "o-")]:
    bins = planning.calibration(outcomes, promise)
    ax.plot(bins.promised, bins.observed, marker, color=colour, markersize=4, label=promise)
    ax.vlines(bins.promised, bins.low, bins.high, color=colour)
ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Promised probability", ylabel="Share that succeeded")
ax.legend(loc="upper left")
style.figure(fig, "promises")

# %% tags=["remove-cell"]
high = outcomes[outcomes.power.between(0.75, 0.85)]
style.quote(
    checked=len(outcomes),
    high_power=f"{high.power.mean():.0%}",
    high_chance=f"{high.chance.mean():.0%}",
    high_observed=f"{high.success.mean():.0%}",
)
for promise in ["power", "chance"]:
    bins = planning.calibration(outcomes, promise)
    gap = np.average((bins.promised - bins.observed).abs(), weights=bins.findings)
    style.quote(1, **{f"{promise}_gap": 100 * gap})

# %% [markdown]
# ```{glue:figure} promises
# :name: your_study-promises
# :alt: Successes against promises. The chance follows the diagonal, and power is flatter.
#
# Promises against outcomes for {glue:text}`checked` findings of the test papers, in tenths. Success
# is a significant result in the predicted direction. Bars are 95% intervals from resampling papers.
# ```
#
# In {numref}`your_study-promises` the chance misses the share of successes by
# {glue:text}`chance_gap` percentage points on average, and power at the predicted r by
# {glue:text}`power_gap`. The chance is a little too hopeful where it is low, and a little too
# cautious where it is high. Power promises far too much for strong predictions, and too little for
# weak ones, where the true correlation is often larger than predicted.
#
# ## What we found, and what it does not show
#
# - The chance is a better guide to a study's outcome than power at the predicted r.
# - It was checked on published tables from two journals, with samples of 10 to 500. Studies that
#   were never published are missing, so it may be optimistic.
# - The test is that of one Pearson correlation among independent people. Clustered samples, and
#   corrections for several tests, need more people; `alpha` sets the level.
# - The model sees names only. It does not know your population, or how reliable your scales are.
#
# ## Exercises
#
# **1.** You care about any correlation of 0.2 or more, and want 90% power. How many people is that?
#
# ````{admonition} Solution
# :class: dropdown
# ```python
# corrlib.plan(X1, X2, effect=0.2, power=0.9).n_for_power
# ```
# The answer is the same for every pair, since the prediction plays no part in it.
# ````
#
# **2.** Plan a study of age and openness to experience with a 90% chance. Why is there no answer?
#
# ````{admonition} Solution
# :class: dropdown
# ```python
# corrlib.plan("age", "openness to experience", chance=0.9).best_chance
# ```
# The predicted correlation is small, and the model is less than 90% sure of its sign.
# ````
