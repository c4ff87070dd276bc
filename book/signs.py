# %% [markdown]
# # Getting the signs right
#
# Why is the direction of a correlation so hard to predict, and what helps? To a
# {term}`sentence encoder`, opposites look almost alike. Reading each name's direction, and a
# {term}`lexicon` of what is good and bad, raise {term}`R` on unseen papers from
# {glue:text}`plain_R` to {glue:text}`final_R`. Wrong signs still make {glue:text}`wrong_share` of
# the squared error.
#
# ## Opposites look alike
#
# The encoder learned from ordinary text, where opposites occur in the same sentences. Its cosine is
# 1 for names that it cannot tell apart, and near 0 for unrelated ones.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import corrlib
import style
from corrlib.text.encoder import encode
from corrlib.text.wording import read_name
from experiments import ablation, corpus, predictor

others = ["work satisfaction", "job dissatisfaction", "low job satisfaction", "age"]
cosines = encode(others) @ encode(["job satisfaction"])[0]
style.table(pd.Series(cosines, others, name="Cosine with job satisfaction"))

# %% [markdown]
# The opposites are nearly as close as the synonym, though they reverse every correlation.
#
# ## Read the name first
#
# So corrlib reads each name before any network sees it. It takes off markers of reversal and keeps
# them as a sign. It also spells out abbreviations and codings, mends typing errors, and gives
# common synonyms one name.

# %%
model = corrlib.load_model()
names = ["job satisfaction", "job satisfation", "job dissatisfaction", "Job satisfaction (R)"]
names += ["lack of POS", "intention to stay", "Sex (1 = female, 2 = male)"]
readings = pd.DataFrame([read_name(name) for name in names], names)
readings["r with turnover intention"] = model.predict(
    [(name, "turnover intention") for name in names]
).r.to_numpy()
style.table(readings)

# %% [markdown]
# The sign multiplies the answer, so reversing a name negates the prediction exactly, whether or not
# the model has met that name. "Intention to stay" is read as turnover intention in reverse. Their r
# is not −1, because two measures of one thing never agree perfectly.
#
# The occasion and the source of a measure stay in the text, because they do matter.

# %%
occasions = [
    ("job satisfaction (T1)", "turnover intention (T1)"),
    ("job satisfaction (T1)", "turnover intention (T2)"),
    ("OCB (supervisor-rated)", "task performance (supervisor-rated)"),
    ("OCB (supervisor-rated)", "task performance (self-rated)"),
]
style.table(model.predict(occasions)[["x1", "x2", "r"]])

# %% [markdown]
# The model expects a weaker correlation across raters and, for this pair only slightly, across
# occasions.
#
# ## A lexicon of good and bad
#
# Most opposites carry no marker: nothing in the word "burnout" says that it runs against
# "engagement". For these, corrlib has a lexicon of about 3,000 terms with their valence, and about
# as many with their rough correlations with ten marker variables, such as negative affect and job
# performance. A further list estimates some 6,700 correlations between constructs.
#
# The lexicon is {term}`model-labelled`: a language model wrote it from general knowledge, without
# sight of the corpus. The networks use it in two ways. Its entries for a name's words are part of
# their input, and its correlations are extra practice beside the real findings.
#
# ## What each part adds
#
# We chose the design by cross-validation over the papers outside the test set. Each row below adds
# one part to the row above, and is scored on the same four parts of those papers. *Negatives found*
# is the share of findings of −0.1 or less that are predicted to be negative.

# %%
parts = ablation.ablation()
style.table(parts, 3, **{"sign accuracy": ".1%", "negatives found": ".0%"})

# %% [markdown]
# The lexicon matters most. The second row loses ground because its restraint suits networks that
# have the lexicon to lean on. Reading names adds little here, since few of the corpus's names state
# a reversal; it is there for the names that users type. The *study offset* excuses the networks
# from half of any error that a whole study shares. These rows score one team of five networks, and
# the committee has four.
#
# The last row adds no knowledge. Most findings are positive, so when in doubt a best guess is
# positive too, and misses most negative findings. The calibration therefore lowers predictions near
# zero, by at most 0.04, until half of the clear negatives are found. As the table shows, that costs
# a little sign accuracy and RMSE. Do not read a direction into a prediction that is so close to
# zero.
#
# In shorter trials on the same papers, other ideas added about 0.01 to R or less, too little for
# their cost: fine-tuning the encoder, larger encoders, metaBUS's construct codes as a second
# target, and weighting findings by sample size or by the size of their study.
#
# ## On the test papers
#
# With the design fixed, we compare it with a committee of six plain networks over the same encoder.

# %%
test, predicted = corrlib.split(corpus(), by="paper")[2], predictor.predictions("paper")
comparison = ablation.comparison()
guesses = {"Plain committee": comparison["test"].plain, "Predictor": predicted.r}
final = pd.DataFrame(
    {name: ablation.measures(test.r.to_numpy(), r.to_numpy()) for name, r in guesses.items()}
).T
style.table(final, 3, **{"sign accuracy": ".1%", "negatives found": ".0%"})

# %% tags=["remove-cell"]
error = (test.r - predicted.r) ** 2
wrong = (test.r * predicted.r < 0) & (test.r.abs() >= 0.1)
style.quote(plain_R=final.R.iloc[0], final_R=final.R.iloc[1])
style.quote(wrong_share=f"{error[wrong].sum() / error.sum():.0%}")

# %% [markdown]
# One set of test papers is a noisy judge, so {numref}`signs-splits` shows every split.

# %% tags=["hide-input", "remove-output"]
fig, ax = plt.subplots()
splits = sorted(predictor.SPLITS, key=lambda split: ["paper", "year", "row"].index(split[0]))
for place, (by, fold) in enumerate(splits):
    seen, _, unseen = corrlib.split(corpus(), by=by, fold=fold)
    baseline = corrlib.MeanValueBaseline().fit(seen).predict(unseen)
    for guess, colour in [
        (baseline, style.BASELINE),
        (predictor.predictions(by, fold), style.BLUE),
    ]:
        value, low, high = corrlib.score(unseen, guess).loc["R"]
        ax.plot([low, high], [place, place], color=colour)
        ax.plot(value, place, "o", color=colour)
        ax.annotate(f"{value:.2f}", (high + 0.01, place), va="center", fontsize=9)
labels = [f"By paper, fold {fold}" if by == "paper" else f"By {by}" for by, fold in splits]
ax.set_yticks(range(len(splits)), labels)
ax.set(xlabel="R between predicted and reported r", xlim=(0, 1), ylim=(len(splits) - 0.5, -0.5))
ax.legend(ax.lines[1:4:2], ["Baseline", "Predictor"], loc="upper right")
style.figure(fig, "splits")

# %% [markdown]
# ```{glue:figure} splits
# :name: signs-splits
# :alt: R with its interval for each split. The Predictor is always far above the baseline.
#
# R on each split's test findings, with 95% intervals from resampling papers.
# ```
#
# Only the test papers of fold 0 were kept out of every comparison of designs. The centring of the
# intervals and the networks for the split by row were revised after a first test score, and judged
# on validation data. By row, `fit` sees that the validation findings come from the training
# studies, and adds networks that learn those studies closely. They still get only the two names,
# which identify the study. That score says how well a known table can be completed, and nothing
# about a new study.
#
# ## Outside the corpus
#
# These findings come from the R packages psychTools (personality scales, from Condon),
# configural (job characteristics) and metaSEM (six meta-analyses). Their variable names were
# spelled out from the packages' codes by a language model. None was used in training or in choosing
# the design, but studies up to 2010 may also be in metaBUS.

# %%
outside = comparison["outside"][["findings", "R plain", "R", "RMSE plain", "RMSE", "coverage"]]
style.table(outside, findings=".0f", coverage=".0%")

# %% tags=["remove-cell"]
spi = outside.reindex(["spi_scales"]).iloc[0]
style.quote(spi_plain=spi["R plain"], spi_R=spi["R"])

# %% [markdown]
# On the personality scales, which are far from the corpus's usual subjects, R rises from
# {glue:text}`spi_plain` to {glue:text}`spi_R`. The meta-analyses hold only a few distinct pairs
# each, so their R says little, and their RMSE and coverage say more. Coverage is lowest for
# `digman97`, whose studies of the Big Five differ widely. It is highest for the job
# characteristics, which are means of many studies and so vary less than single studies do.
#
# ## The worst errors

# %%
worst = test.assign(predicted=predicted.r, error=error).sort_values("error", ascending=False)
style.table(worst.drop_duplicates("paper").head(8)[["x1", "x2", "r", "predicted"]])

# %% [markdown]
# These are the largest misses of eight papers, and all have the wrong sign. They have four causes.
#
# - **A word is misread.** The "nonretention" form of a commitment questionnaire is evidently much
#   the same scale, but the model takes the word for something bad.
# - **Arithmetic makes the correlation.** A difference score or a composite runs against the part
#   that was subtracted, and two dummy codes such as "Division 1" and "Division 3" exclude each
#   other. The model sees like names and expects a positive r.
# - **The name says too little.** Nobody could know what "Factor 2" is, or whether "difficulty" was
#   set by the experimenter.
# - **The finding is doubtful.** An r of 0.92 between ratings and absence is more likely a slip in
#   printing or coding than a fact.
#
# ## Gender, age and race
#
# A model of the literature repeats the literature, and the encoder and the lexicon bring
# associations of their own {cite:p}`caliskan2017`. Here is what the shipped model expects of some
# demographic variables.

# %%
groups = {"Female": "sex (0 = male, 1 = female)", "Age": "age"}
groups |= {race: f"race (0 = other, 1 = {race})" for race in ("White", "Black")}
outcomes = ["job performance", "cognitive ability", "salary", "job satisfaction", "leadership"]
expected = model.predict([(group, outcome) for outcome in outcomes for group in groups.values()])
style.table(pd.DataFrame(expected.r.to_numpy().reshape(-1, 4), outcomes, list(groups)))

# %% tags=["remove-cell"]
style.quote(largest=expected.r.abs().max())
style.quote(spanning=int(((expected.low < 0) & (expected.high > 0)).sum()), cells=len(expected))
demographic = r"\b(?:sex|gender|male|female|race|ethnicity|minority)\b"
about = (test.x1 + " " + test.x2).str.contains(demographic, case=False)
style.quote(demographic=int(about.sum()), demographic_R=test.r[about].corr(predicted.r[about]))

# %% [markdown]
# The predictions are small, at most {glue:text}`largest` in size, and {glue:text}`spanning` of the
# {glue:text}`cells` intervals include zero. Those near zero include the lean described above. The
# largest are for salary, which is expected to be higher with age and lower for women: a record of
# the workplaces studied from 1980 to 2010, and no statement of merit.
#
# The two race columns should roughly mirror each other, and they do not. The model has not learned
# which group a coding names, so its signs for race mean nothing. Most papers print "gender" or
# "race" with no coding at all, and on the {glue:text}`demographic` test findings with such a
# variable, R is only {glue:text}`demographic_R`. Never use these predictions as evidence about a
# group or a person.
#
# ## What we found, and what it does not show
#
# Direction can be taught, and exactly so where a name states it. Where it does not, no model of
# names can know how a scale was scored. The language model that wrote the lexicon has read widely,
# probably including summaries of this literature, so the test papers and outside sets are new to
# the networks but perhaps not wholly new to the lexicon. Studies yet to be run are the cleanest
# test.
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
# The signs differ and so do the sizes, as they should for two constructs that are only related.
# ````
