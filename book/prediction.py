# %% [markdown]
# # Predict a study that nobody has run
#
# Given only two names, what will a new study report, and how sure can we be? corrlib's own model,
# the {term}`Predictor`, is built for that question. On papers that it has never seen, it reaches an
# {term}`R` of {glue:text}`R`, and its 90% intervals hold {glue:text}`coverage` of the reported
# correlations. The intervals are wide, because studies of the same two variables differ so much.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import corrlib
import style
from corrlib.findings.frame import name_key
from experiments import corpus, predictor

findings = corpus()

# %% [markdown]
# ## One prediction
#
# A trained Predictor comes with corrlib. We call it the {term}`shipped model`, and using it takes
# no {term}`corpus` and no training.

# %%
model = corrlib.load_model()
example = [("job satisfaction", "turnover intention")]
answer = model.predict(example)
style.table(answer[["x1", "x2", "r", "low", "high"]])

# %% tags=["remove-cell"]
style.quote(**answer.iloc[0][["r", "low", "high", "z_sd"]].add_prefix("example_"))

# %% [markdown]
# The best guess is r = {glue:text}`example_r`, and nine in ten new studies of typical size should
# report a value between {glue:text}`example_low` and {glue:text}`example_high`. That range is a
# {term}`prediction interval`. It is about the next single study, so it is far wider than a
# confidence interval for the mean of many.
#
# ## How it works
#
# The paper's network had to learn from the corpus alone how words combine into names. The Predictor
# starts with that knowledge, and so can spend the findings on learning about correlations.
#
# 1. The {term}`sentence encoder` that we used for [single words](words.ipynb) now reads each name
#    whole, and turns it into 384 numbers. Word lists add which way the name points, which is the
#    subject of the [next chapter](signs.ipynb).
# 2. A small {term}`neural network` turns those numbers into something like a row of factor
#    loadings.
# 3. Two rows of loadings give r. A {term}`Gram network` multiplies them and adds up the products,
#    just as factor analysis reproduces a correlation. A {term}`pair network` leaves the comparison
#    to a second small network. Either way, the order of the names makes no difference.
# 4. A {term}`committee` of twenty such networks averages their answers. It is trained as four
#    *teams*, each of two Gram networks and three pair networks.
#
# We can do step 3 by hand for the eight Gram networks.

# %%
loadings = model.vectors(["job satisfaction", "turnover intention"])
satisfaction, turnover = loadings[:, 0], loadings[:, 1]  # one row for each network
each_r = (satisfaction * turnover).sum(axis=1)
print(", ".join(style.text(r) for r in each_r))

# %% [markdown]
# They agree far more closely than the interval would suggest. Their {term}`disagreement` shows what
# the networks have not settled among themselves. It cannot show what none of them knows, such as
# who will be sampled and with which questionnaire. An honest interval has to come from real errors.
#
# ## Learning how wrong it will be
#
# So `fit` begins with a rehearsal. It divides the papers into five parts, and predicts each part
# with networks trained on the other four. From those errors it learns how wide an interval must be,
# and for which kinds of pair it must be wider. This step is called {term}`calibration`. Only then
# does it train the committee on all the papers.
#
# Here is a brief run, with small settings, on 40 papers.

# %% tags=["nbval-ignore-output"]
train, validation, test = corrlib.split(findings, by="paper")
few = train[train.paper.isin(train.paper.unique()[:40])]

brief = corrlib.Predictor(seed=0, teams=1, epochs=2, folds=2, table_steps=0).fit(few)
brief_r = brief.predict(example).r.item()
assert brief_r < 0
print(f"r = {style.text(brief_r)}")

# %% [markdown]
# Even this small model has the direction right for our pair. The real run is:
#
# ```python
# corrlib.Predictor(seed=0).fit(train, validation)
# ```
#
# Every score below is for that run, which never saw the test papers. The shipped model was trained
# in the same way on the whole corpus. It has seen every paper, so we never score it on them.
#
# ## How close does it come?
#
# We score the stored predictions for the test papers, beside the {term}`baseline`.

# %%
predicted = predictor.predictions("paper")
baseline = corrlib.MeanValueBaseline().fit(train).predict(test)

scores = corrlib.score(test, predicted)
style.table(scores.assign(baseline=corrlib.score(test, baseline).value))

# %% tags=["remove-cell"]
blind = np.diff(train.r.quantile([0.05, 0.95])).item()
style.quote(R=scores.value["R"], width=scores.value["width"], MAE=scores.value["MAE"], blind=blind)
style.quote(coverage=f"{scores.value['coverage']:.0%}", explained=f"{scores.value['R'] ** 2:.0%}")
style.quote(coverage_any=f"{test.r.between(predicted.low_any, predicted.high_any).mean():.0%}")

# %% [markdown]
# An R of {glue:text}`R` is a clear gain on the paper's network, which scored
# {glue:text}`evaluation.ipynb::R_paper:s` on these papers. Squared, it says that names account for
# {glue:text}`explained` of the variance in the correlations of new papers. The average miss is
# {glue:text}`MAE`.
#
# The last two rows judge the prediction intervals. Their {term}`coverage`, the share of reported
# correlations that fall inside, is close to the promised 90%. Their mean width is
# {glue:text}`width`. With no model at all, you would need a width of {glue:text}`blind` to hold 90%
# of findings, so names narrow the range only modestly.

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots(figsize=(6.4, 4.4))
ax.plot(predicted.r, test.r, ".", color="0.55", alpha=0.25, markersize=2.5, markeredgewidth=0)
groups = pd.qcut(predicted.r.rank(method="first"), 40)
means = predicted[["r", "low", "high"]].assign(reported=test.r).groupby(groups).mean()
ax.axline((0, 0), slope=1, color="black", linewidth=1, linestyle="--", label="Perfect prediction")
ax.fill_between(means.r, means.low, means.high, color=style.SKY, alpha=0.35, label="90% interval")
ax.plot(means.r, means.reported, "o", color=style.PREDICTOR, markersize=4, label="Mean reported r")
ax.set(xlabel="Predicted r", ylabel="Reported r", xlim=(-0.6, 0.8), ylim=(-1, 1))
fig.legend(loc="outside upper center", ncols=3)
style.figure(fig, "scatter")

# %% [markdown]
# ```{glue:figure} scatter
# :name: prediction-scatter
# :alt: A wide rising cloud of findings. Group means follow the diagonal, inside a wide band.
#
# Each grey dot is a finding from a test paper. The blue dots and the band are averages within 40
# equal groups of findings with similar predictions.
# ```
#
# {numref}`prediction-scatter` shows both sides of the result. On average the predictions are about
# right, since the blue dots lie near the dashed line. (Predictions near zero are set a little low
# on purpose, as the next chapter explains.) But single findings scatter widely, and the band has to
# be wide to hold them.
#
# One set of test papers could be a lucky one, so {numref}`prediction-folds` repeats the training
# and the test for every {term}`fold`.

# %% tags=["hide-input", "remove-output"]
folds = sorted(fold for by, fold in predictor.SPLITS if by == "paper")
colours = {"Baseline": style.BASELINE, "Predictor": style.PREDICTOR}
fig, ax = plt.subplots(figsize=(6.4, 3))
fold_R = {}
for fold in folds:
    seen, _, unseen = corrlib.split(findings, by="paper", fold=fold)
    guesses = {
        "Baseline": corrlib.MeanValueBaseline().fit(seen).predict(unseen),
        "Predictor": predictor.predictions("paper", fold),
    }
    for name, guess in guesses.items():
        value, low, high = fold_R[name, fold] = corrlib.score(unseen, guess).loc["R"]
        ax.plot([low, high], [fold, fold], color=colours[name])
        ax.plot(value, fold, "o", color=colours[name], label=None if fold else name)
ax.set_yticks(folds, [f"Fold {fold}" for fold in folds])
ax.set(xlabel="R on the fold's test papers", xlim=(0, 1), ylim=(len(folds) - 0.5, -0.5))
ax.legend(loc="upper right")
style.figure(fig, "folds")

# %% tags=["remove-cell"]
each_R = [fold_R["Predictor", fold].value for fold in folds]
style.quote(least_R=min(each_R), most_R=max(each_R))

# %% [markdown]
# ```{glue:figure} folds
# :name: prediction-folds
# :alt: R with its interval for five folds. The Predictor is always far above the baseline.
#
# R on five different sets of hidden papers, with 95% confidence intervals.
# ```
#
# The Predictor's R stays between {glue:text}`least_R` and {glue:text}`most_R`, always far above the
# baseline's.
#
# ```{admonition} How independent are these scores?
# :class: note
#
# Only the test papers of fold 0 were kept out of every comparison of designs. Test findings of the
# other folds, and of the splits by row and by year, helped to choose the design, so those scores
# may be slightly high. Two parts were revised after a first test score, and judged on validation
# data: the centring of the intervals, and extra networks that `fit` adds for the split by row.
# Those networks study the training tables closely, and play no part in predicting a new study.
# ```
#
# ## Two kinds of uncertainty
#
# A study can miss the prediction for two reasons. Its true correlation may not be the predicted
# one, and its sample does not show its true correlation exactly. On the scale of
# {term}`Fisher's z`, the two variances add:
#
# $$\text{variance} = s^2 + \frac{1}{n - 3}$$
#
# The first term is the model's doubt about the true correlation. `predict` reports $s$ in the
# column `z_sd`, and for our pair it is {glue:text}`example_z_sd`. The second term is ordinary
# sampling error. Tell `predict` your sample size, and it adjusts the interval.

# %%
sizes = [20, 100, 500, 100_000]
by_size = pd.concat([model.predict(example, n=n).assign(n=n) for n in sizes])
style.table(by_size[["n", "r", "low", "high"]])

# %% [markdown]
# Beyond a hundred people or so, the interval hardly narrows. What remains is doubt about the true
# correlation, and only running the study can remove that.
#
# The scores above used each test study's own n. Without one, the model assumes a typical sample,
# and its intervals then cover {glue:text}`coverage_any` of the test findings.
#
# ## Does it know what it does not know?
#
# The model answers for any text at all, so each answer also says how familiar its names are. We
# pair five names with turnover intention.

# %%
names = [
    "job satisfaction",
    "contentment with one's job",
    "boiling point of ethanol",
    "asdf qwer",
    "Factor 2",
]
answers = model.predict([(name, "turnover intention") for name in names])
style.table(answers[["x1", "r", "low", "high", "familiarity", "familiar"]])

# %% [markdown]
# {term}`Familiarity <familiarity>` measures how close a name is to those in the training papers,
# from 0 to 1. A pair counts as familiar if both of its names reach 0.6. The paraphrase passes,
# while the chemistry and the nonsense do not. "Factor 2" occurs in many papers but means something
# different in each, so such bare labels are given 0. Most names in other languages are marked
# too, though one that looks like English can slip through. Translate your names first.
#
# Does the mark matter? And does the promise of 90% hold for every kind of pair, or only on average?
# We group the test findings in three ways: by familiarity, by the size of the prediction, and by
# how many training papers report the very same pair.

# %% tags=["hide-input"]
pairs = findings[["x1", "x2"]].map(name_key).apply(frozenset, axis=1)
reports = findings.paper.drop(test.index).groupby(pairs).nunique()
earlier = pairs[test.index].map(reports).fillna(0)

familiar = ["Unfamiliar names", "Familiar names"]
strength = [f"{third} third of predictions" for third in ["Weakest", "Middle", "Strongest"]]
studied = [f"Pair in {count}" for count in ["no training paper", "1 to 4 papers", "5 or more"]]
groupings = [
    pd.cut(predicted.familiar.astype(int), [-1, 0, 1], labels=familiar),
    pd.qcut(predicted.r.abs().rank(method="first"), 3, labels=strength),
    pd.cut(earlier, [-1, 0, 4, np.inf], labels=studied),
]
rows = {
    label: {"findings": len(part), **corrlib.score(part, predicted.loc[part.index]).value}
    for grouping in groupings
    for label, part in test.groupby(grouping, observed=True)
}
by_group = pd.DataFrame.from_dict(rows, orient="index")
style.table(by_group[["findings", "R", "RMSE", "coverage", "width"]], coverage=".0%")

# %% tags=["remove-cell"]
groups = by_group.reindex([*familiar, *studied])
style.quote(R_unfamiliar=groups.R.iloc[0], R_familiar=groups.R.iloc[1])
style.quote(coverage_common=f"{groups.coverage.iloc[-1]:.0%}", width_common=groups.width.iloc[-1])
common = test[earlier >= min(5, earlier.max())]
low, high = corrlib.score(common, predicted.loc[common.index]).loc["coverage", ["low", "high"]]
style.quote(common_low=f"{low:.0%}", common_high=f"{high:.0%}")

# %% [markdown]
# The mark matters: R is {glue:text}`R_familiar` for familiar names and {glue:text}`R_unfamiliar`
# for the rest. The intervals widen to match, so coverage stays near 90% for both. The same holds
# for weak and strong predictions.
#
# **The exception is the pairs that have been studied most.** For those in five or more training
# papers, the intervals narrow to a width of {glue:text}`width_common` and cover only
# {glue:text}`coverage_common` (95% confidence interval {glue:text}`common_low` to
# {glue:text}`common_high`). These are pairs such as age and tenure, or two of the Big Five traits.
# The model seems too sure of itself here: it has met these pairs often, but studies of them still
# differ. They are a small part of the corpus, yet they may well be the first that you try. For such
# a pair, look at [the studies themselves](your_study.ipynb).
#
# ## What we found, and what it does not show
#
# Two names give a rough guess, and an interval that holds about nine new findings in ten, for
# studies like those in the corpus. That rate is an average over many pairs. It is lower for the
# most studied ones, and it is no promise for any one pair or for another field.
#
# Much of the remaining error has a single cause, which the [next chapter](signs.ipynb) examines:
# the model gets the direction wrong.
#
# ## Exercises
#
# **1.** How wide is the interval that holds half of the new studies of our pair?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# model.predict(example, level=0.5)
# ```
#
# It has {glue:text}`half_share` of the width of the 90% interval. Most errors are modest, and it is
# the few large ones that make a 90% interval so wide.
# ````
#
# **2.** Predict two variables from your own last study, with its sample size. Did your r fall
# inside the interval?
#
# ````{admonition} Solution
# :class: dropdown
#
# For example:
#
# ```python
# model.predict([("psychological safety", "team learning")], n=51)
# ```
#
# About one finding in ten falls outside. If yours does, first check whether each scale was scored
# in the direction that its name suggests.
# ````

# %% tags=["remove-cell"]
half = model.predict(example, level=0.5)
style.quote(half_share=f"{((half.high - half.low) / (answer.high - answer.low)).item():.0%}")
