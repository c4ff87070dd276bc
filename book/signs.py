# %% [markdown]
# # Getting the signs right
#
# Why is the direction of a correlation so hard to predict, and what helps? To a
# {term}`sentence encoder`, opposites look almost alike. The {term}`Predictor` therefore works out
# which way each name points, with the help of word lists. Together with its other refinements, that
# raises {term}`R` on unseen papers from {glue:text}`plain_R` to {glue:text}`final_R`. Even so,
# wrong signs account for {glue:text}`wrong_share` of its squared error.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

import corrlib
import style
from corrlib.text.encoder import encode
from corrlib.text.wording import read_name
from experiments import ablation, corpus, predictor

model = corrlib.load_model()

# %% [markdown]
# ## Opposites look alike
#
# In [](words.ipynb), "satisfaction" lay close to "dissatisfaction". Giving the encoder whole names
# does not cure that. Here is the {term}`cosine` of "job satisfaction" with four other names.

# %%
others = ["work satisfaction", "low job satisfaction", "job dissatisfaction", "age"]
cosines = encode(others) @ encode(["job satisfaction"])[0]
style.table(pd.DataFrame({"Name": others, "Cosine with job satisfaction": cosines}))

# %% [markdown]
# The two opposites are nearly as close as the synonym, although they reverse every correlation. A
# model that relies on this likeness will give them the same sign.
#
# ## Read the name first
#
# So corrlib tidies each name before any network sees it. It takes off markers of reversal, such as
# "low", "dis-" and "(R)", and keeps them as a sign of −1. It also spells out abbreviations and
# codings, mends typing errors, and gives common synonyms one name. We call this *reading* the name.

# %%
names = [
    "job satisfaction",
    "job satisfation",
    "job dissatisfaction",
    "Job satisfaction (R)",
    "lack of POS",
    "intention to stay",
]
readings = pd.DataFrame([read_name(name) for name in names], index=names)
answers = model.predict([(name, "turnover intention") for name in names])
style.table(readings.assign(r=answers.r.to_numpy()))

# %% [markdown]
# The networks see only `text`, and their answer is multiplied by `sign`. The last column is the
# prediction with turnover intention. Reversing a name flips it exactly, whether or not the model
# has met that name.
#
# "Intention to stay" is read as turnover intention in reverse. The prediction for the two is still
# well short of −1, because two measures of one thing never agree perfectly.
#
# Reading keeps the occasion and the source of a measure, since those can change a correlation.

# %%
pairs = [
    ("job satisfaction (T1)", "turnover intention (T1)"),
    ("job satisfaction (T1)", "turnover intention (T2)"),
    ("citizenship (supervisor-rated)", "task performance (supervisor-rated)"),
    ("citizenship (supervisor-rated)", "task performance (self-rated)"),
]
style.table(model.predict(pairs)[["x1", "x2", "r"]])

# %% [markdown]
# The model expects a weaker correlation when the ratings come from different people, as a
# methodologist would. It makes little of the gap in time.
#
# ## A lexicon of good and bad
#
# Most opposites carry no marker. Nothing in the spelling of "burnout" says that it runs against
# "engagement". For these, corrlib has a set of word lists, its {term}`lexicon`, with a few thousand
# entries of each of three kinds:
#
# - whether a term stands for something good or bad;
# - a term's rough correlations with ten landmark variables, such as negative affect and job
#   performance;
# - rough correlations between constructs that are often studied together.
#
# The lexicon is {term}`model-labelled`: a language model wrote these lists from general knowledge,
# without sight of the {term}`corpus`. (Only a short list of reversed names, used in reading, was
# chosen with the corpus in view.) The entries are estimates, not measurements. The networks use
# them in two ways. The entries for a name's words are part of their *input*, and the rough
# correlations are extra *practice* beside the real findings.
#
# ## What each part adds
#
# To see what each idea is worth, we start from one plain {term}`Gram network` on top of the
# encoder, and build up to one team of the Predictor. Each row of the table changes one thing. All
# are scored by cross-validation, on papers outside the test set.
#
# Because most findings are positive, sign accuracy flatters a model that seldom predicts a minus.
# So we add a harder measure. *Negatives found* is the share of findings at −0.1 or below that are
# predicted to be negative.

# %%
shares = {"sign accuracy": ".1%", "negatives found": ".0%"}
steps = ablation.ablation()
style.table(steps, 3, **shares)

# %% [markdown]
# The lexicon as input is the largest single step, and the {term}`pair networks <pair network>` add
# a little more. The other rows need a word each.
#
# - **More restrained** networks are held back harder from memorising. That costs R at first,
#   because it suits networks that have the lexicon to lean on.
# - **Reading of names** adds little here, since few names in the corpus state a reversal. It is
#   there for the names that you type.
# - **The study offset** allows for studies whose correlations all run high or low. In training,
#   half of such a shared error is put down to the study and not to the names.
# - **The lean near zero** adds no knowledge. A best guess in doubt is slightly positive, and so
#   misses most negative findings. The Predictor lowers predictions near zero, by at most 0.04,
#   until it finds about half of them. That costs a little sign accuracy, and it means that you
#   should read no direction into a prediction so close to zero.
#
# Now for the test papers. We compare the whole Predictor with a {term}`committee` of six plain
# networks.

# %% tags=["hide-input"]
test, predicted = corrlib.split(corpus(), by="paper")[2], predictor.predictions("paper")
comparison = ablation.comparison()
guesses = {"Plain committee": comparison["test"].plain, "Predictor": predicted.r}
final = pd.DataFrame(
    {name: ablation.measures(test.r.to_numpy(), r.to_numpy()) for name, r in guesses.items()}
).T
style.table(final, 3, **shares)

# %% tags=["remove-cell"]
error = (test.r - predicted.r) ** 2
wrong = (test.r * predicted.r < 0) & (test.r.abs() >= 0.1)
style.quote(plain_R=final.R.iloc[0], final_R=final.R.iloc[1])
style.quote(wrong_share=f"{error[wrong].sum() / error.sum():.0%}", wrong=f"{wrong.mean():.0%}")
style.quote(missed=f"{1 - final['negatives found'].iloc[1]:.0%}")

# %% [markdown]
# The gain carries over. Yet the Predictor still misses the minus sign on {glue:text}`missed` of the
# clearly negative findings. Findings at least 0.1 from zero whose sign it gets wrong are
# {glue:text}`wrong` of the test, and cause {glue:text}`wrong_share` of the squared error.
#
# ## Outside the corpus
#
# Does the gain hold beyond our two journals? We tried both models on eight published data sets from
# the R packages psychTools, configural and metaSEM. None was used in training or in choosing the
# design, though studies up to 2010 may also be in metaBUS. A language model spelled out the
# variable names from the packages' codes.

# %% tags=["hide-input", "remove-output"]
outside = comparison["outside"].rename(style.data_set)
fig, axes = plt.subplots(1, 2, figsize=(6.8, 3.8), sharey=True)
for ax, score, better in zip(axes, ["R", "RMSE"], ["higher", "lower"], strict=True):
    plain, whole = outside[f"{score} plain"], outside[score]
    places = range(len(outside))
    ax.hlines(places, plain, whole, color="0.8", zorder=0)
    ax.plot(plain, places, "s", color=style.BASELINE, label="Plain committee")
    ax.plot(whole, places, "o", color=style.PREDICTOR, label="Predictor")
    ax.set(xlabel=f"{score} ({better} is better)", xlim=(0, None))
labels = [name.replace(" (", "\n(") for name in outside.index]
axes[0].set_yticks(places, labels, fontsize=9)
axes[0].invert_yaxis()
fig.legend(handles=axes[0].lines, loc="outside upper right", ncols=2)
style.figure(fig, "outside")

# %% tags=["remove-cell"]
spi = comparison["outside"].reindex(["spi_scales"]).iloc[0]
style.quote(spi_plain=spi["R plain"], spi_R=spi["R"])
style.quote(outside_least=f"{outside.coverage.min():.0%}")
style.quote(outside_most=f"{outside.coverage.max():.0%}")

# %% [markdown]
# ```{glue:figure} outside
# :name: signs-outside
# :alt: R and RMSE of two models on eight data sets. The Predictor gains most on personality scales.
#
# The two models on data from outside the corpus. The first set is one large survey, the second
# holds means from a meta-analysis, and the other six hold the single studies of a meta-analysis
# each.
# ```
#
# The gain in R is largest on the personality scales, where R rises from {glue:text}`spi_plain` to
# {glue:text}`spi_R` ({numref}`signs-outside`). The last six sets have only a few distinct pairs
# each, so their R says little. By {term}`RMSE`, the Predictor does about as well on them as the
# plain committee, or better. The {term}`coverage` of its 90% intervals ranges from
# {glue:text}`outside_least` to {glue:text}`outside_most` across the eight sets, so in any one
# literature it can be well off the promised rate.
#
# ## The worst errors
#
# Here are the largest misses on the test papers, one from each of eight papers.

# %%
misses = test.assign(predicted=predicted.r, miss=(test.r - predicted.r).abs())
worst = misses.sort_values("miss", ascending=False).drop_duplicates("paper").head(8)
style.table(worst[["x1", "x2", "r", "predicted"]])

# %% tags=["remove-cell"]
style.quote(worst_wrong=int((worst.r * worst.predicted < 0).sum()))

# %% [markdown]
# The sign is wrong in {glue:text}`worst_wrong` of these 8. Errors like these seem to come in four
# kinds.
#
# - **Arithmetic makes the correlation.** A difference score runs against the part that was
#   subtracted, and dummy codes for two divisions of a firm exclude each other. The model sees
#   similar names and expects a positive r.
# - **A word misleads.** One negative-sounding word can turn round the model's view of a name, even
#   when it only labels a version of the same questionnaire.
# - **The name says too little.** Nobody could know what a numbered factor measures, or how a scale
#   was scored.
# - **The finding is doubtful.** A near-perfect correlation between quite different things is more
#   likely a slip in printing or coding than a fact.
#
# ## Gender, age and race
#
# A model of the literature repeats the literature, and the encoder and the lexicon bring
# associations of their own {cite:p}`caliskan2017`. So it is worth checking what the
# {term}`shipped model` expects of demographic variables.

# %%
groups = {
    "Female": "sex (0 = male, 1 = female)",
    "Age": "age",
    "White": "race (0 = other, 1 = White)",
    "Black": "race (0 = other, 1 = Black)",
}
outcomes = ["job performance", "cognitive ability", "salary", "job satisfaction", "leadership"]
pairs = [(name, outcome) for outcome in outcomes for name in groups.values()]
expected = model.predict(pairs)
grid = pd.DataFrame(expected.r.to_numpy().reshape(5, 4), outcomes, list(groups))
style.table(grid)

# %% tags=["remove-cell"]
style.quote(largest=expected.r.abs().max(), pay_age=grid.Age.salary, pay_sex=grid.Female.salary)
style.quote(spanning=int(((expected.low < 0) & (expected.high > 0)).sum()), cells=len(expected))
style.quote(same_sign=int((grid.White * grid.Black > 0).sum()))
demographic = r"\b(?:sex|gender|male|female|race|ethnicity|minority)\b"
about = (test.x1 + " " + test.x2).str.contains(demographic, case=False)
style.quote(demographic=int(about.sum()), demographic_R=test.r[about].corr(predicted.r[about]))

# %% [markdown]
# The predictions are small, at most {glue:text}`largest` in size, and {glue:text}`spanning` of
# their {glue:text}`cells` intervals include zero. Those near zero include the downward lean
# described above. The model does expect salary to rise with age ({glue:text}`pay_age`) and to be
# lower for women ({glue:text}`pay_sex`). That is a record of the workplaces studied from 1980 to
# 2010, and no statement about merit.
#
# The two race columns should roughly mirror each other, yet they have the same sign in
# {glue:text}`same_sign` of the 5 rows. The model has not learned which group a coding names, so its
# signs for race mean nothing. Many papers print "gender" or "race" with no coding at all, and on
# the {glue:text}`demographic` test findings about gender or race, R is only
# {glue:text}`demographic_R`. **Never use these predictions as evidence about a group or a person.**
#
# ## What we found, and what it does not show
#
# Where a name states its direction, the model follows it exactly. Where the direction is common
# knowledge, the lexicon helps. Where a scale was scored against its name, no model of names can
# know.
#
# The language model that wrote the lexicon has read widely, probably including summaries of this
# literature. So the test papers and the outside data are new to the networks, but perhaps not
# wholly new to the lexicon. Studies yet to be run will be the cleanest test.
#
# That is as far as names alone take us. Often you also have some of the numbers, and the [next
# chapter](infilling.ipynb) puts them to use.
#
# ## Exercises
#
# **1.** Find a way of reversing a name that corrlib does not recognise. How would you notice?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# read_name("job satisfaction (smaller numbers mean more)")
# ```
#
# The sign stays at 1. When a scale runs against its name, add "(R)" to the name.
# ````
#
# **2.** Burnout is not read as engagement in reverse. Does the model treat them as opposites
# anyway?
#
# ````{admonition} Solution
# :class: dropdown
#
# ```python
# model.predict([(name, "turnover intention") for name in ("burnout", "work engagement")])
# ```
#
# The signs are opposite, but the sizes need not match. That is as it should be for two constructs
# that are related but distinct.
# ````
