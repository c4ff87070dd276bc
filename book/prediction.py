# %% [markdown]
# # Predict a study that nobody has run
#
# Given only two names, what will a new study report, and how sure can we be? For papers that it has
# never seen, corrlib's `Predictor` reaches {term}`R` = {glue:text}`R`, and its 90% intervals hold
# {glue:text}`coverage` of the reported correlations. The intervals are wide, because studies of the
# same two variables differ so much.
#
# ## One prediction
#
# A trained model ships with corrlib, so this needs no corpus and no training.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
import style
from experiments import corpus, predictor

model = corrlib.load_model()
example = [("job satisfaction", "turnover intention")]
answer = model.predict(example)
style.table(answer[["x1", "x2", "r", "low", "high"]])

# %% tags=["remove-cell"]
style.quote(**answer.iloc[0][["r", "low", "high", "z_sd"]].add_prefix("example_"))

# %% [markdown]
# The best guess is r = {glue:text}`example_r`. Nine in ten new studies of typical size should
# report between {glue:text}`example_low` and {glue:text}`example_high`. This is a
# {term}`prediction interval`. It is not a confidence interval for the mean of many studies, which
# would be far narrower.
#
# ## How it works
#
# 1. A pretrained {term}`sentence encoder` turns each whole name into 384 numbers, so that names of
#    like meaning get like numbers. A {term}`lexicon` adds which way the name points, the subject of
#    the [next chapter](signs.ipynb).
# 2. A small {term}`neural network` turns those numbers into something like a row of factor
#    loadings.
# 3. Two such rows give r. In a *Gram* network, r is the sum of their products, just as in factor
#    analysis. In a *pair* network, a second small network compares them.
# 4. A {term}`committee` of twenty such networks votes: four *teams* of two Gram and three pair
#    networks.
#
# We can do step 3 by hand for the eight Gram networks.

# %%
loadings = model.vectors(["job satisfaction", "turnover intention"])
each_r = (loadings[:, 0] * loadings[:, 1]).sum(axis=1)
print(", ".join(style.text(r) for r in each_r))

# %% [markdown]
# They agree far more closely than the interval would suggest. Their {term}`disagreement` shows what
# the networks have not settled among themselves, but not what none of them can know, such as who
# will be sampled and with which questionnaire. So the interval has to come from real errors.
#
# ## Training
#
# `fit` divides the papers into five parts, and predicts each part with networks that did not see
# it. From those errors it learns how wide an interval must be, which is called {term}`calibration`.
# Then it trains the committee on all the papers. Here is a brief run on a small share of them.

# %% tags=["nbval-ignore-output"]
train, validation, test = corrlib.split(corpus(), by="paper")
brief = corrlib.Predictor(seed=0, teams=1, epochs=2, folds=2, table_steps=0)
brief.fit(train[train.paper.isin(train.paper.unique()[:40])])
brief_r = brief.predict(example).r.item()
assert brief_r < 0
print(f"r = {brief_r:.2f}")

# %% [markdown]
# The real run is `corrlib.Predictor(seed=0).fit(train, validation)`, and the book stores its
# predictions for the test papers. The shipped model comes from the same call on the whole corpus.
# It has seen every paper, so we never score it on them.
#
# ## How close does it come?

# %%
predicted = predictor.predictions("paper")
guessed = corrlib.MeanValueBaseline().fit(train).predict(test)
scores = corrlib.score(test, predicted)
style.table(scores.assign(baseline=corrlib.score(test, guessed).value))

# %% tags=["remove-cell"]
blind = np.diff(train.r.quantile([0.05, 0.95])).item()
style.quote(R=scores.value["R"], width=scores.value["width"], MAE=scores.value["MAE"], blind=blind)
style.quote(coverage=f"{scores.value['coverage']:.0%}", explained=f"{scores.value['R'] ** 2:.0%}")
style.quote(coverage_any=f"{test.r.between(predicted.low_any, predicted.high_any).mean():.0%}")

# %% [markdown]
# The columns `low` and `high` give each score's 95% interval, from resampling whole papers. Names
# explain {glue:text}`explained` of the variance in the correlations of new papers, and the average
# miss is {glue:text}`MAE`. The intervals are {glue:text}`width` wide on average. With no model, an
# interval that holds 90% of findings is {glue:text}`blind` wide.

# %% tags=["hide-input", "remove-output"]
fig, axes = plt.subplots(1, 2, sharex=True, sharey=True)
for ax, title, guess in zip(axes, ["Baseline", "Predictor"], [guessed, predicted], strict=True):
    cells = ax.hexbin(test.r, guess.r, gridsize=40, extent=(-1, 1, -1, 1), bins="log", vmax=1000)
    ax.axline((0, 0), slope=1, color=style.GREY, linestyle="--")
    ax.set(title=f"{title}, R = {guess.r.corr(test.r):.2f}", xlabel="Reported r", aspect="equal")
axes[0].set_ylabel("Predicted r")
fig.colorbar(cells, ax=axes, label="Findings", shrink=0.7)
style.figure(fig, "scatter")

# %% [markdown]
# ```{glue:figure} scatter
# :name: prediction-scatter
# :alt: Predicted against reported r: a flat cloud for the baseline, a rising one for the Predictor.
#
# Findings of unseen papers. A perfect model would put them all on the dashed line.
# ```
#
# In {numref}`prediction-scatter` the {term}`baseline` has little to say about names that it has not
# met. The Predictor's cloud rises, but less steeply than the line: when unsure, the best guess
# stays near the average.
#
# ## Two kinds of uncertainty
#
# A study misses the prediction for two reasons. Its true correlation is not the predicted one, and
# its sample does not show its true correlation exactly. On the scale of {term}`Fisher's z`, their
# variances add:
#
# $$\text{variance} = s^2 + \frac{1}{n - 3}$$
#
# The column `z_sd` is $s$, which is {glue:text}`example_z_sd` for our example. Only the second term
# depends on the sample that you plan.

# %%
planned = pd.DataFrame(example * 4, columns=["x1", "x2"]).assign(n=[20, 100, 500, 100_000])
style.table(planned[["n"]].join(model.predict(planned)[["r", "low", "high"]]))

# %% [markdown]
# Beyond a hundred people or so, the interval hardly narrows. What remains is doubt about the true
# correlation, and only the study itself can remove that. The scores above used each test study's
# own n. Without it the model assumes a typical sample, and covers {glue:text}`coverage_any`.
#
# ## Does it know what it does not know?
#
# Any text gets an answer, so each answer says how {term}`familiar <familiarity>` its names are.

# %%
names = ["job satisfaction", "contentment with one's job", "boiling point of ethanol", "Factor 2"]
odd = model.predict([(name, "turnover intention") for name in [*names, "asdf qwer"]])
style.table(odd[["x1", "r", "low", "high", "familiarity", "familiar"]])

# %% [markdown]
# Familiarity is how like a name is to its three nearest mentions in the training papers, and a name
# is familiar from 0.6. "Factor 2" occurs in many papers but means something else in each, so such
# labels score 0. We can check on the test papers that the mark matters, and that the intervals hold
# for easy and hard pairs alike.

# %% tags=["hide-input"]
thirds = ["lowest", "middle", "highest"]
groupings = {
    "Names": predicted.familiar.map({True: "familiar", False: "unfamiliar"}),
    "Familiarity": pd.qcut(predicted.familiarity.rank(method="first"), 3, thirds),
    "Predicted size": pd.qcut(predicted.r.abs().rank(method="first"), 3, thirds),
}
rows = {
    f"{title}: {level}": corrlib.score(part, predicted.loc[part.index], resamples=0).value
    for title, groups in groupings.items()
    for level, part in test.groupby(groups)
}
by_group = pd.DataFrame(rows).T[["R", "RMSE", "coverage", "width"]]
style.table(by_group, coverage=".0%", RMSE=".3f")

# %% tags=["remove-cell"]
marked = by_group.reindex(["Names: familiar", "Names: unfamiliar"])
style.quote(R_familiar=marked.R.iloc[0], R_unfamiliar=marked.R.iloc[1])
style.quote(3, RMSE_familiar=marked.RMSE.iloc[0], RMSE_unfamiliar=marked.RMSE.iloc[1])
style.quote(least_coverage=f"{by_group.coverage.min():.0%}")

# %% [markdown]
# With an unfamiliar name, R falls from {glue:text}`R_familiar` to {glue:text}`R_unfamiliar`, and
# the {term}`RMSE` rises from {glue:text}`RMSE_familiar` to {glue:text}`RMSE_unfamiliar`. The
# intervals widen to match, and {term}`coverage` is at least {glue:text}`least_coverage` in every
# group.
#
# ## What we found, and what it does not show
#
# Two names give a rough guess and an interval that can be trusted, for studies like those in the
# corpus. The coverage is an average over many pairs, and no promise for one pair or for another
# field. The interval is for the correlation as it would be reported, with no correction for
# unreliability.
#
# ## Exercises
#
# **1.** How wide is the interval that holds half of new studies of our example?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# model.predict(example, level=0.5)
# ```
#
# It is about a third as wide as the 90% interval. Errors have heavy tails: most are modest, and a
# few are very large.
# ````
#
# **2.** Predict two variables from your own last study, with its sample size. Did your r fall
# inside?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# model.predict([("psychological safety", "team learning")], n=51)
# ```
#
# One study in ten falls outside. If yours does, first check whether a scale was scored in the
# direction that its name suggests.
# ````
