# %% [markdown]
# # How good is the advice?
#
# Do the suggested pairs have more to tell, and do a plan's chances come true? In papers that the
# model never saw, the pairs that it ranked first had 1.6 times the squared error of the rest, and
# the chance of success was a far better forecast than power.

# %% tags=["setup", "hide-input"]
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

REPOSITORY = ""
if not find_spec("experiments"):  # a new kernel, such as Colab's, needs the book's stored results
    source = Path("corrlib-source").resolve()
    if not source.exists():
        address = REPOSITORY or input("The address of corrlib's repository: ")
        subprocess.run(["git", "clone", "-q", "--depth=1", address, source], check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", f"{source}[train]"], check=True)
    sys.path.append(str(source / "book"))

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import corrlib
from experiments import planning, search

# %% [markdown]
# ## How pairs are ranked
#
# A study tells most where we are least sure. The model gives its doubt about a true correlation as
# a standard deviation on Fisher's z, `z_sd`. Multiplying by $1 - r^2$ turns that into the doubt
# about r itself, and the default ranking, `teach`, starts from the pair with the most.

# %%
best = corrlib.suggest(["job crafting", "sleep quality", "workplace bullying", "commuting time"])
best["doubt"] = best["z_sd"] * (1 - best["r"] ** 2)
best[["x1", "x2", "r", "doubt"]].round(2)

# %% [markdown]
# Each choice then slightly lowers the value of the pairs that share one of its variables, so that a
# list is about many things. Pairs that several papers report go to the end.
#
# Among hundreds of names, the most doubtful pairs are obscure labels and neighbouring ideas. So a
# long search keeps to the best-established constructs, and to pairs whose wording and descriptions
# are clearly different. We set those limits by reading the lists.
#
# ## Do the first pairs hold more surprise?
#
# Nobody has scored the pairs that were never studied, but we can rank the pairs that were. We gave
# `suggest` the variables of each study in the test papers, with a model that had not seen them, and
# compared its first three pairs with the study's others. A ratio of 1 is what chance gives.

# %%
errors = search.surprises()
ranks = ["teach", "strongest", "disagreement"]
pd.DataFrame({rank: search.error_ratio(errors, rank) for rank in ranks}).T.round(2)

# %% [markdown]
# The table has the ratio of mean squared errors, and its 95% interval from resampling papers.
# The default's first pairs hold 1.6 times the error of the rest. The original paper's rule,
# disagreement, is hardly better than chance.
#
# The design was chosen beforehand, by the same ratio on the validation papers.

# %%
search.designs().round(2)

# %% [markdown]
# Doubt about r and about z do equally well, and r is the scale that readers use.
# *Variety* is how strongly a choice discounts its variables' other pairs. A little costs almost
# nothing, so corrlib uses 0.1. Favouring names near an established construct costs much, which is
# why a short list of your own is ranked by doubt alone.
#
# ## Do the suggestions make sense?
#
# A surprising result is worth little if nobody wanted to know it. We shuffled the first fifty
# suggestions across metaBUS with the fifty of corrlib 0.1, which favoured established constructs on
# which its networks disagreed. A language model that saw only the names then rated each pair. These
# ratings are model-labelled, and no researcher has checked them.

# %%
rated = search.ratings()
scale = {0: "no sense", 1: "arbitrary or obvious", 2: "worth a thought"}
pd.crosstab(rated["version"], rated["rating"].map(scale), normalize="index").round(2)

# %% [markdown]
# Nearly all of both lists make sense, but the earlier one was rated more interesting: 66% of its
# pairs were worth a thought, against 36% of the present ones. The doubt is greatest where a
# sizeable correlation is expected, and such pairs are often obvious, or join broad names such as
# "learning". So read a search across the corpus as a list to choose from.
#
# ## Do they teach the model?
#
# The original paper hoped that studies chosen by the model would improve it fastest. We can replay
# history to find out. A Predictor starts from 500 random findings. A rule sees the names, but not
# the r, of a pool of others, and picks 1,000. Those r are revealed, a new Predictor is trained, and
# we score it on the test papers. Each rule is compared with a random choice from the same start.

# %%
scores = search.replay().pivot(index="seed", columns="rule")
gain = scores["R"].sub(scores["R", "random"], axis=0)
table = {"R": scores["R"].mean(), "RMSE": scores["RMSE"].mean()}
table |= {"R less random's": gain.mean(), "standard error": gain.sem()}
print(f"{search.REPLAY['start']} findings to start, {search.REPLAY['added']:,} added")
pd.DataFrame(table).sort_values("R", ascending=False).round(3)

# %% [markdown]
# No rule beats chance. The default and disagreement are level with it, and the strongest pairs
# teach less. The atlas already gives the model most of what it knows, and any 1,000 findings add
# about 0.02 to R. The standard errors are over six random starts.
#
# ## Do the chances come true?
#
# The chance of success is power, averaged over the prior. We can get it by brute force: draw a true
# correlation from the prior, run a study of it, and count the significant results.

# %%
plan, rng = corrlib.plan("job crafting", "job satisfaction", n=100), np.random.default_rng(0)
true_r = np.tanh(plan.prior_mean + plan.prior_scale * rng.standard_t(plan.degrees, (20_000, 1)))
x, noise = rng.normal(size=(2, 20_000, 100))
found = stats.pearsonr(x, true_r * x + np.sqrt(1 - true_r**2) * noise, axis=1)
simulated = np.mean((found.pvalue < 0.05) & (found.statistic > 0))
print(f"Simulated: {simulated:.2f}. From the plan: {plan.chance_at_n:.2f}.")

# %% [markdown]
# The library agrees. But that assumes the prior is right, so the real test is against real studies.
# For each finding of the test papers we asked for the power and the chance at its real sample size,
# and looked at whether it was significant in the predicted direction.
#
# We did the same for regressions, with a predictor, an outcome and two or five controls drawn at
# random from each study's table. There the chance is averaged over matrices that are drawn on the
# matrix logarithm, an extension of Fisher's z that keeps every one valid
# ([Archakov and Hansen, 2021](https://doi.org/10.3982/ECTA16910)).

# %%
correlations, regressions = planning.chances(), planning.regressions()
high = correlations[correlations["power"].between(0.75, 0.85)]
high[["power", "chance", "success"]].mean().round(2).to_frame("where power is near 80%").T

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, figsize=(7, 3.7), sharey=True)
panels = {"Correlations": (correlations, 10), "Regressions": (regressions, 5)}
lines = {"power": ("Power", "C1", "s--"), "chance": ("Chance of success", "C0", "o-")}
for ax, (title, (outcomes, count)) in zip(axes, panels.items(), strict=True):
    ax.axline((0, 0), slope=1, color="C6", linewidth=1, label="Perfect forecast")
    for forecast, (label, colour, marker) in lines.items():
        bins = planning.calibration(outcomes, forecast, count)
        ax.plot(bins.promised, bins.observed, marker, color=colour, markersize=4, label=label)
        ax.vlines(bins.promised, bins.low, bins.high, color=colour)
    ax.set(title=title, xlim=(0, 1), ylim=(0, 1), xlabel="Forecast probability")
axes[0].set_ylabel("Share that succeeded")
axes[0].legend(loc="upper left")
plt.show()

# %% [markdown]
# <!-- alt: Successes against forecasts. The chance is near the diagonal, and power is flatter. -->
#
# **Figure 1.** Forecasts against outcomes in the test papers, with 95% confidence intervals.
#
# Power at the predicted effect promises too much where it is high. It promises too little where it
# is low, since a correlation predicted to be tiny often turns out larger. The chance stays much
# nearer to the diagonal. Here are the regressions' averages, with the share of partial correlations
# that fell inside their 90% interval.
# <!-- given: 90%, the level of the interval -->

# %%
regressions.groupby("controls")[["chance", "success", "inside"]].mean().round(2)

# %% [markdown]
# With two controls the chance is about right. With five it is a little too high, and the interval
# is wider than it need be.
#
# All these tables were published, with samples of 10 to 500. Studies that never appeared are
# missing, so any of the chances may be optimistic.
#
# ## Does a pilot help?
#
# Where two held-out studies report the same pair, we let each play the pilot for the other. How far
# it should count depends on the share of the doubt that the two have in common. On the validation
# papers, 0.2 fitted studies from different papers. Studies from one paper, which usually have the
# same scales and setting, were fitted by 0.8. Here are the test papers, where a share of 0 stands
# for names alone.

# %%
pilots = planning.pilots().query("papers == 'test' and share in (0, 0.2, 0.8)")
pilots["RMSE"] = np.sqrt(pilots["squared_error"])
pilots.set_index(["pilot", "share"]).sort_index()[["findings", "RMSE", "inside"]].round(3)

# %% [markdown]
# With the larger share, a study from the same paper cuts the error by more than a third. But one
# from another paper then does harm, and leaves the interval far too narrow. The smaller share is
# safe for both kinds, so `plan` uses it unless you say that your findings are a pilot.
#
# ## What to take home
#
# - The doubt about a correlation points to the results that will surprise. The networks'
#   disagreement hardly does.
# - Doubt is not interest: about a third of the corpus's first fifty were rated worth a thought.
# - Suggested pairs improve the model no faster than random ones.
# - The chance of success forecasts real studies far better than power at the predicted effect.
# - With several controls, read a modest chance as an upper limit.
#
# ## Exercises
#
# <!-- given: 20%, the terms of the exercise -->
#
# **1.** Among the test findings with a chance of under 20%, what share succeeded?
#
# <details><summary>Solution</summary>
#
# ```python
# correlations.query("chance < 0.2")[["chance", "success"]].mean()
# ```
#
# Compare the two means. A low chance is a forecast too, and some such studies do succeed.
#
# </details>
