# %% [markdown]
# # Plan your study
#
# How many people does your study need? Usually more than a power calculation says, because that
# calculation takes the expected effect for certain. `corrlib.plan` gives the usual sample size, and
# also the study's chance of success, for a correlation or for a coefficient in a regression.

# %% tags=["setup", "hide-input"]
import subprocess
import sys
from importlib.util import find_spec

REPOSITORY = ""
if not find_spec("corrlib"):  # a new kernel, such as Colab's
    address = REPOSITORY or input("The address of corrlib's repository: ")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", f"git+{address}"], check=True)

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import corrlib
from corrlib.planning import power

# %% [markdown]
# ## Find the sample size for a correlation
#
# Put your own variables in this cell. The text follows a study of job crafting and job
# satisfaction, for which 100 people could be recruited.

# %%
X, Y = "job crafting", "job satisfaction"
plan = corrlib.plan(X, Y, n=100)
print(plan)

# %% [markdown]
# The plan answers in two ways. *Power* is the probability of a significant result if the true
# correlation is exactly the predicted one. The *chance of success* averages over all the values
# that the true correlation might have, and counts only significant results in the predicted
# direction. It is the better forecast, as [a later chapter](advice.ipynb) shows.

# %%
sizes = np.geomspace(10, 3000, 100).round()
plt.plot(sizes, power(plan.effect, sizes), "--", color="C1", label="Power")
plt.plot(sizes, plan.chance_at(sizes), color="C0", label="Chance of success")
plt.axhline(plan.best_chance, color="C6", linestyle=":", label="Highest possible chance")
plt.gca().set(xscale="log", ylim=(0, 1.02), xlabel="Sample size, n", ylabel="Probability")
plt.gca().xaxis.set_major_formatter("{x:,.0f}")
plt.legend(loc="lower right")
plt.show()

# %% [markdown]
# <!-- alt: Two curves rise with sample size. Power goes to one, and the chance stays below it. -->
#
# **Figure 1.** Enough people give any power that you like. The chance levels off, because no sample
# helps if the true correlation has the other sign.
#
# ## When the sign is a toss-up
#
# Some predictions are too close to zero to plan for. corrlib then asks for your smallest effect of
# interest: the smallest correlation that would matter.

# %%
unsure = corrlib.plan("age", "job performance")
sized = corrlib.plan("age", "job performance", effect=0.2)
print(f"Toss-up: {unsure.toss_up}. The predicted sign has a chance of {unsure.best_chance:.0%}.")
print(f"n without a smallest effect: {unsure.n_for_power}. With one: {sized.n_for_power}.")

# %% [markdown]
# Use `effect` for any study in which a null result has to mean something. Only its size counts, and
# it takes the direction of the prediction.
#
# ## Plan a regression
#
# Few studies test one correlation. Does job crafting predict job satisfaction beyond autonomy and a
# proactive personality? Name the predictor, then the outcome, then the controls.

# %%
CONTROLS = ["job autonomy", "proactive personality"]
regression = corrlib.plan(X, Y, controls=CONTROLS, n=100, effect=0.15)
columns = ["zero_order", "r", "beta", "delta_r2", "n_for_power", "chance_at_n"]
regression.to_frame()[columns].round(3)

# %% [markdown]
# `r` is now the partial correlation. Its test is the same as the test of the coefficient `beta`,
# and of `delta_r2`, the R² that the predictor adds, so this also plans a test of incremental
# validity. The controls overlap with job crafting, and take away much of the correlation that it
# has alone (`zero_order`). The same 100 people now have a far smaller chance.
#
# That chance is averaged over many valid correlation matrices, in which every cell varies by the
# doubt about it. For any other analysis, take the expected matrix and simulate from it, in lavaan
# for example. [The chapter on tables](infilling.ipynb) shows how to save it.

# %%
corrlib.infill(add=[X, Y, *CONTROLS]).matrix.round(2)

# %% [markdown]
# ## Add a pilot
#
# Where several of the model's training papers report a pair, their pooled result is in the
# prediction already, and the plan says so. Add your own findings with `findings`. They may be on
# any pairs among your variables, in any [kind of file that corrlib reads](reference/files.md), and
# each needs its n. Say `pilot=True` if they used the scales and setting of the study that you plan.

# %%
Path("pilot.csv").write_text("x1,x2,r,n\nJob crafting,Job satisfaction,0.45,60\n")
informed = corrlib.plan(X, Y, n=100, findings=corrlib.read_findings("pilot.csv"), pilot=True)
for label, each in {"Names alone": plan, "With the pilot": informed}.items():
    print(f"{label}: r = {each.r:.2f}, SD {each.prior_sd:.2f}, chance {each.chance_at_n:.0%}")

# %% [markdown]
# The expected correlation moves part of the way to the pilot's 0.45. It stops short because a small
# pilot is noisy, and because even large studies of one pair differ. Findings that conflict with the
# prediction, or with one another, widen the doubt. Without `pilot=True`, findings count as studies
# from elsewhere. One of those moves a plan little, as [it says little](advice.ipynb) about yours.
#
# ## Write it down
#
# The plan's prior is for the true correlation, on Fisher's z. It is a Student's *t* distribution,
# since large surprises are more common than a normal curve allows. Stan and brms take its *scale*,
# which is smaller than its SD.

# %%
print(informed.brms)

# %% [markdown]
# Standardise `x` and `y` first, so that their slope is the correlation. With controls, standardise
# their residuals after the controls. The prior leaves out sampling error, which your likelihood
# supplies, and it already holds the pilot, so do not analyse the pilot's data again with it. A
# line of this form was run in brms 2.23.
#
# <!-- given: 2.23, the version of brms -->
#
# The last part of a plan is a paragraph for your preregistration.

# %%
print(informed.preregistration)

# %% [markdown]
# The figures are for independent people. Clustered samples need more, and so do corrections for
# several tests, for which you can lower `alpha`. On the command line, all of this is:
#
# ```console
# corrlib plan "job crafting" "job satisfaction" --control autonomy --findings pilot.csv --pilot
# ```
#
# ## What to take home
#
# - Use the chance of success to judge whether a study is likely to find what you predict.
# - Use power, with your smallest effect of interest, when a null result has to mean something.
# - Plan the test that you will run. Controls can take away much of an effect.
# - Say in your preregistration that the effect was predicted, and by which version of the model.
#
# ## Exercises
#
# <!-- given: 0.2 and 90%, the terms of the exercise -->
#
# **1.** You care about any correlation of 0.2 or more, want 90% power, and will run five tests. How
# many people is that?
#
# <details><summary>Solution</summary>
#
# ```python
# corrlib.plan(X, Y, effect=0.2, power=0.9, alpha=0.05 / 5).n_for_power
# ```
#
# The answer is the same for every pair, since the prediction plays no part in it.
#
# </details>
