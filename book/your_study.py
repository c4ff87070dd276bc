# %% [markdown]
# # Plan your study
#
# How many people does your study need? Usually more than a power calculation says, because that
# calculation takes the expected correlation for certain. In papers that the model never saw,
# findings with {glue:text}`high_power` power at the predicted r came out significant, in the
# predicted direction, only {glue:text}`high_observed` of the time. Allowing for the uncertainty of
# the prediction gave a far better forecast, {glue:text}`high_chance`.
#
# ## Your question
#
# This chapter is also a worksheet. Open `book/your_study.ipynb` in Jupyter, put your own study in
# the next cell, and run all the cells. The text follows our usual pair.

# %%
X1, X2 = "job satisfaction", "turnover intention"
N = 60  # the sample that you could recruit
SMALLEST_EFFECT = None  # the smallest r that matters to you, or None for the predicted r
WANTED_CHANCE = 0.8  # of a significant result in the predicted direction
ALSO_POSSIBLE = ["sleep quality", "job crafting", "commuting time", "mindfulness"]

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np

import corrlib
import style
from corrlib.planning import power
from experiments import corpus, planning

findings = corpus()

# %% [markdown]
# ## What is already known?
#
# Start with the evidence. {py:func}`corrlib.evidence` gathers the {term}`findings <finding>` on
# your pair from the {term}`corpus`. It accepts close wordings as well as your exact names, so it
# finds more studies than our search in [](data.ipynb) did.

# %%
known = corrlib.evidence(X1, X2, findings)
print(known.summary())
style.table(known.findings[["paper", "year", "x1", "x2", "n", "r"]].tail(5))

# %% [markdown]
# These are the latest five. The `paper` column gives the journal, volume, issue and first page. A
# model matched the wordings, so read through `known.findings` before you cite it. Findings on an
# opposite, such as "dissatisfaction", are kept apart in `known.opposites`.
#
# A forest plot sets the studies and their {term}`pooled <pooling>` mean beside the prediction for a
# study of your size.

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
# The diamond in {numref}`your_study-forest` is about the average study, and the last line is about
# the next one, so the line is much wider. The diamond differs a little from the mean printed above
# because it weights the studies more evenly. A study far from all the others may have scored a
# variable in reverse without saying so in its name.
#
# The {term}`shipped model` learned from these very studies, so its agreement with them is no second
# opinion. Where there are many studies, trust them over the model. The model is for the far more
# common case in which there are none.
#
# ## How many people?
#
# {py:func}`corrlib.plan` answers in two ways.

# %%
plan = corrlib.plan(X1, X2, n=N, effect=SMALLEST_EFFECT, chance=WANTED_CHANCE)
print(plan)

# %% tags=["remove-cell"]
style.quote(n_for_power=plan.n_for_power, n_for_chance=plan.n_for_chance)
style.quote(chance_there=f"{float(plan.chance_at(plan.n_for_power or N)):.0%}")
style.quote(best_chance=f"{plan.best_chance:.0%}")

# %% [markdown]
# The first answer is the familiar one. {term}`Power <power>` is the probability of a significant
# result *if* the true correlation has one given value. If the prediction were exactly right,
# {glue:text}`n_for_power` people would give 80% power.
#
# But the prediction is not exactly right. The {term}`chance of success` averages over all the
# values that the true correlation might have, and counts only significant results in the predicted
# direction. With those {glue:text}`n_for_power` people it is {glue:text}`chance_there`, and
# reaching 80% takes {glue:text}`n_for_chance`.
#
# Use the chance to judge whether a study is likely to succeed. Use power, with your smallest effect
# of interest, when a null result has to mean something.

# %% tags=["hide-input", "remove-output"]
sizes = np.unique(np.geomspace(10, max(3000, N), 100).round())
fig, ax = plt.subplots()
ax.plot(sizes, power(plan.effect, sizes), "--", color=style.ORANGE, label="Power")
ax.plot(sizes, plan.chance_at(sizes), color=style.BLUE, label="Chance of success")
ax.axhline(plan.best_chance, color=style.GREY, linestyle=":", label="Highest possible chance")
ax.plot(N, plan.chance_at_n, "o", color=style.BLUE, label=f"Your study, n = {N:,}")
ax.set(xscale="log", ylim=(0, 1.02), xlabel="Sample size, n", ylabel="Probability")
ax.xaxis.set_major_formatter("{x:,.0f}")
ax.legend(loc="best")
style.figure(fig, "curve")

# %% [markdown]
# ```{glue:figure} curve
# :name: your_study-curve
# :alt: Two curves rise with sample size. Power goes to one, and the chance levels off below it.
#
# Power takes one value of r for certain. The chance of success allows for doubt about it.
# ```
#
# Enough people will give you any power you like. The chance in {numref}`your_study-curve` levels
# off at {glue:text}`best_chance`, because no sample size helps if the true correlation has the
# other sign.
#
# ## A prior for a Bayesian analysis
#
# The plan also holds a prior for the true correlation, on the scale of {term}`Fisher's z`. It is a
# Student's *t* distribution, since large surprises are more common than a normal curve allows.

# %%
scale = plan.prior_sd * np.sqrt(1 - 2 / plan.degrees)
print(f"atanh(r) ~ student_t({plan.degrees:.1f}, {plan.prior_mean:.2f}, {scale:.2f})")

# %% [markdown]
# The three numbers are the degrees of freedom, the centre and the scale, in the order that Stan and
# brms expect. This prior leaves out sampling error, which your likelihood supplies. Do not build
# one from `low` and `high`, which include it.
#
# ## What else could you measure?
#
# One more scale in a survey costs little. {py:func}`corrlib.suggest` pairs your possible additions
# with your two variables, drops the pairs that the corpus already reports, and ranks the rest as in
# the [previous chapter](candidates.ipynb).

# %%
extra = corrlib.suggest(ALSO_POSSIBLE, against=[X1, X2], tested=findings, top=8)
style.table(extra[["x1", "x2", "r", "low", "high"]])

# %% [markdown]
# Each row would be new to the corpus. Where an interval includes zero, the model cannot even
# promise the sign, and your study would tell it something.
#
# ## Do the chances come true?
#
# This section does not depend on your pair. We took the {term}`Predictor` that had not seen the
# test papers, and asked for the power and the chance of each of their findings, at its real sample
# size. Then we looked at what each study had reported. A *success* is a significant result in the
# predicted direction.

# %% tags=["hide-input", "remove-output"]
outcomes = planning.chances()
lines = {
    "power": ("Power", style.ORANGE, "s--"),
    "chance": ("Chance of success", style.BLUE, "o-"),
}
fig, ax = plt.subplots(figsize=(5, 4.4))
ax.axline((0, 0), slope=1, color=style.GREY, linewidth=1, label="Perfect forecast")
for forecast, (label, colour, marker) in lines.items():
    bins = planning.calibration(outcomes, forecast)
    ax.plot(bins.promised, bins.observed, marker, color=colour, markersize=4, label=label)
    ax.vlines(bins.promised, bins.low, bins.high, color=colour)
ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Forecast probability", ylabel="Share that succeeded")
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
for forecast in lines:
    bins = planning.calibration(outcomes, forecast)
    gap = np.average((bins.promised - bins.observed).abs(), weights=bins.findings)
    style.quote(1, **{f"{forecast}_gap": 100 * gap})

# %% [markdown]
# ```{glue:figure} promises
# :name: your_study-promises
# :alt: Successes against forecasts. The chance follows the diagonal, and power is flatter.
#
# Forecasts against outcomes for {glue:text}`checked` findings of the test papers, grouped in steps
# of 0.1. The bars are 95% confidence intervals.
# ```
#
# In {numref}`your_study-promises`, the chance of success stays near the diagonal, missing by
# {glue:text}`chance_gap` percentage points on average. Power at the predicted r misses by
# {glue:text}`power_gap`. It promises far too much where it is high, and too little where it is low,
# since a correlation predicted to be tiny often turns out larger.
#
# ## What we found, and what it does not show
#
# The chance of success is a better guide to a study's outcome than power at the predicted r. It has
# limits of its own.
#
# - It was checked on published tables, with samples of 10 to 500. Studies that were never published
#   are missing, so it may be optimistic.
# - It is for the test of one Pearson correlation among independent people. Clustered samples need
#   more people, and so do corrections for several tests, for which you can lower `alpha`.
# - The model sees only names. It does not know your population, or how reliable your scales are.
#
# That is where this book ends. Names can tell you what the literature would lead you to expect, and
# how unsure to be. What is true in your sample, only your study can tell you.
#
# ## Exercises
#
# **1.** You care about any correlation of 0.2 or more, and want 90% power. How many people is that?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# corrlib.plan(X1, X2, effect=0.2, power=0.9).n_for_power
# ```
#
# It takes {glue:text}`n_smallest`. The answer is the same for every pair, since the prediction
# plays no part in it.
# ````
#
# **2.** Plan a study of age and openness to experience with a 90% chance of success. Why is no
# sample large enough?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# corrlib.plan("age", "openness to experience", chance=0.9).best_chance
# ```
#
# The predicted correlation is small, and the model is only {glue:text}`sign_chance` sure of its
# sign.
# ````

# %% tags=["remove-cell"]
style.quote(n_smallest=corrlib.plan(X1, X2, effect=0.2, power=0.9).n_for_power)
style.quote(sign_chance=f"{corrlib.plan('age', 'openness to experience').best_chance:.0%}")
