# %% [markdown]
# # Choosing what to study
#
# Which untested pair of variables is most worth a study? The original paper's answer is the pair on
# which its committee disagrees most. We find that such pairs teach a model less than pairs picked
# at random. corrlib prefers established constructs instead, which gives a list that a researcher
# can use. It halves the findings that a simple model needs, but for the {term}`Predictor` random
# pairs still teach more.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

import corrlib
import style
from corrlib.findings.frame import name_key
from experiments import corpus, search

findings = corpus()

# %% [markdown]
# ## A list to act on
#
# [The original search](paper_applications.ipynb) looked at 5,000 random pairs.
# {py:func}`corrlib.suggest` looks at every pair. Given only findings, it searches among the
# {term}`variables <variable>` that three or more of their papers use.

# %%
best = corrlib.suggest(tested=findings, top=50)
shown = ["x1", "x2", "r", "low", "high", "disagreement"]
style.table(best[shown].head(10))

# %% tags=["remove-cell"]
style.quote(**best.attrs["counts"], distinct=pd.concat([best.x1, best.x2]).nunique())

# %% [markdown]
# Each row is a prediction, with its {term}`prediction interval`. Of {glue:text}`pairs` pairs, the
# search left out {glue:text}`tested` that the {term}`corpus` already reports, in either order or
# under a close wording, and {glue:text}`synonyms` whose two names are synonyms or opposites. The
# fifty best use {glue:text}`distinct` different variables.
#
# "Untested" means absent from the findings that you pass. metaBUS covers two journals up to 2010,
# so search the literature before you claim a first.
#
# ## Your own variables
#
# A list of names needs no corpus. `against` keeps the pairs that have one end in a second list, or
# at a single variable. Say that a survey already measures job satisfaction and turnover intention,
# and has room for another scale.

# %%
measured = ["job satisfaction", "turnover intention"]
options = ["intent to quit", "sleep quality", "job crafting", "mindfulness", "HS/T3"]
style.table(corrlib.suggest(options, against=measured)[shown])

# %% [markdown]
# "Intent to quit" is not paired with its synonym, turnover intention. It is paired with job
# satisfaction, because we passed nothing as `tested`. The label "HS/T3" stays in the list, at the
# end. If a variable of yours is left without any pair, a warning names it. On the command line,
# this search is `corrlib suggest NAME... --around NAME`.
#
# ## Three ways to rank
#
# - `rank="disagreement"` puts first the pairs for which the {term}`committee`'s members predict the
#   most different r. This is the original paper's rule, known as query by committee
#   {cite:p}`seung1992`.
# - `rank="strongest"` puts first those whose predicted r is furthest from zero.
# - `rank="teach"`, the default, wants both names close to established constructs, the members in
#   some doubt, and a list that is about many things.

# %%
lists = {}
for rank in ["disagreement", "strongest"]:
    found = corrlib.suggest(tested=findings, rank=rank, top=6)
    lists[rank] = found.x1 + " with " + found.x2
style.table(pd.DataFrame(lists))

# %% [markdown]
# Raw {term}`disagreement` is drawn to names that say too little for the members to agree on, and
# returns to the same few. The strongest pairs are mostly neighbouring measures of one idea. Neither
# list would make much of a research programme.
#
# The default cares most that both names are established constructs, since what a study finds about
# one of those carries over to the many papers that measure it. It works in two steps.
#
# 1. **Value each pair.** A pair is worth more the closer its names are to constructs in the
#    {term}`lexicon`, and a little more again if the members disagree.
# 2. **Vary the list.** Pairs are taken one at a time, and each lowers the value of others that
#    share one of its variables. So no variable can fill the list.
#
# ```{admonition} The details
# :class: dropdown
#
# A pair's value is $(c_1 c_2)^6 \sqrt{d}$, where $d$ is the disagreement and $c$ is a name's
# {term}`cosine` with the nearest construct. The list of constructs is {term}`model-labelled`, and
# was written without sight of the corpus. In a list of fifty, a variable waits after its fifth pair
# until no other pair is left, and similar variables count towards one another's share. Among a
# corpus's names, a pair in which one name contains the other goes last.
# ```
#
# ## Does choosing help?
#
# We can find out by replaying history. A model starts with {glue:text}`start` random findings. A
# rule sees the names, but not the r, of the other training findings, and picks a batch. Those r are
# revealed, the model is trained again, and we score it on {term}`papers <paper>` that it never saw.
#
# That takes {glue:text}`fits` trainings, so we begin with a quick stand-in for the Predictor. It is
# a committee of six very simple {term}`Gram networks <Gram network>` with no lexicon, which know
# only what the findings tell them.
#
# We try the three rankings, using the very functions that `suggest` calls. To see what varying the
# list does, we also try disagreement with that step and the default without it. The last two rivals
# are random choice and *variance reduction*, the textbook rule, which picks the pairs that should
# most sharpen the predictions for the kinds of pair that people study.

# %%
scores = search.replay()
mean_R = scores.query("added > 0").pivot_table("R", "rule", "papers")
mean_R = mean_R[["validation", "test"]].sort_values("validation", ascending=False)
style.table(mean_R, digits=3)

# %% tags=["remove-cell"]
sizes = search.SETTINGS["added"]
style.quote(
    start=search.SETTINGS["start"],
    seeds=search.SETTINGS["seeds"],
    fits=len(scores) // 2,
    winner=mean_R.index[0],
    half=sizes[-3],
    whole=sizes[-2],
)

# %% [markdown]
# The table gives {term}`R`, averaged over {glue:text}`seeds` seeds and all batch sizes. The winner
# on validation papers is "{glue:text}`winner`", which is why it is the default. Its exponents were
# chosen on those papers too, so the test papers are the fair measure. Most of its gain comes from
# preferring established constructs. Varying the list helps a little on validation papers and
# costs a little on test papers.

# %% tags=["hide-input", "remove-output"]
test = scores.query("papers == 'test'")
colours = {"teach": style.BLUE, "variance reduction": style.GREEN, "random": style.GREY}
colours |= {"disagreement": style.ORANGE, "strongest": style.PURPLE}
fig, ax = plt.subplots(figsize=(6.4, 4))
for (rule, colour), marker in zip(colours.items(), "os^Dv", strict=True):
    curve = test[(test.rule == rule) & (test.added > 0)].groupby("added").R.agg(["mean", "sem"])
    ax.plot(curve["mean"], marker=marker, markersize=4, color=colour, label=rule)
    band = curve["mean"] - 2 * curve["sem"], curve["mean"] + 2 * curve["sem"]
    ax.fill_between(curve.index, *band, color=colour, alpha=0.15, linewidth=0)
ax.set(xscale="log", xlabel="Findings added", ylabel="R on test papers")
ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
ax.minorticks_off()
ax.legend(loc="upper left")
style.figure(fig, "replay")

# %% [markdown]
# ```{glue:figure} replay
# :name: candidates-replay
# :alt: Learning curves. Teach is above random choice; disagreement and strongest are below it.
#
# Accuracy on test papers as findings are added by each rule. Bands are two standard errors over
# seeds. Each step to the right doubles the findings.
# ```
#
# In {numref}`candidates-replay` the original paper's rule is below random choice throughout. It
# spends its findings on odd labels, and what is learned about those is of little use in other
# papers.
#
# Does the default reach random choice's accuracy with half the findings? We compare each of its
# steps with random choice's next, seed by seed.

# %% tags=["hide-input"]
R = test.pivot_table("R", ["rule", "seed"], "added")
chosen, random = R.loc["teach", sizes[:-1]], R.loc["random", sizes[1:]].to_numpy()
halves = {"R": chosen.mean(), "R with twice as many at random": random.mean(axis=0)}
halves |= {"difference": (chosen - random).mean(), "standard error": (chosen - random).sem()}
style.table(pd.DataFrame(halves).rename_axis("findings chosen").reset_index(), digits=3)

# %% tags=["remove-cell"]
checked = scores.query("papers == 'validation'").pivot_table("R", "added", "rule")
style.quote(3, last_chosen=checked.teach[sizes[-2]], last_random=checked.random[sizes[-1]])
style.quote(half_R=R.loc["teach", sizes[-3]].mean(), whole_R=R.loc["random", sizes[-2]].mean())

# %% [markdown]
# It does from the second row on, though in some rows the margin is within the noise. In the first
# it falls just short. These standard errors are over seeds, and leave out the luck of which papers
# are test papers. On validation papers the last row goes the other way: R is
# {glue:text}`last_chosen`, against {glue:text}`last_random` for random choice.
#
# ## Does it help the Predictor?
#
# The Predictor also learns from the lexicon, and so starts out with a fair idea of the established
# constructs. We trained a small one on the findings that the replay acquired, {glue:text}`half` by
# each of three rules.

# %%
transfer = search.transfer().query("papers == 'test'").pivot_table("R", "seed", "rule")
summary = transfer.agg(["mean", "sem"]).set_axis(["R on test papers", "standard error"])
style.table(summary.rename_axis(columns=None), digits=3)

# %% tags=["remove-cell"]
style.quote(losses=int((transfer.teach < transfer.random).sum()), trials=len(transfer))

# %% [markdown]
# It does not. Random choice was better than the default in {glue:text}`losses` of
# {glue:text}`trials` seeds, and the original paper's rule falls between the two. The likely reason
# is that the lexicon has already told the Predictor what those findings would, and that it has more
# to learn about all the other names. We did not test that explanation.
#
# So the default list is a guide to where *reported evidence* would go furthest. If your aim is to
# improve the Predictor, we know of no rule that beats adding findings at random.
#
# ## Every pair, quickly
#
# With `min_papers=1` the search covers every name in the corpus, which makes {glue:text}`every`
# pairs. That is too many to put to the whole committee. But a Gram network needs only to multiply
# two rows of loadings, so those members can screen millions of pairs a second. The whole committee
# then predicts the best ten thousand. The [benchmarks](reference/benchmarks.md) give the time and
# memory.
#
# A screen could lose good pairs. We checked it on names drawn at random from the corpus, against
# the whole committee's prediction of every pair.

# %%
recall = search.recall()
style.table(recall.rename(columns={"found": "of the true top 100, found"}))

# %% tags=["remove-cell"]
names = pd.concat([findings.x1, findings.x2]).map(name_key).nunique()
style.quote(every=names * (names - 1) // 2)

# %% [markdown]
# Disagreement is measured among the screening members, so for the first two rankings the screen is
# exact. Only "strongest" can lose a pair to it.
#
# ## What we found, and what it does not show
#
# - Raw disagreement is a poor guide to what to study. Closeness to established constructs is a
#   better one for a model that learns from findings alone, and worse than chance for the Predictor.
# - The replay chooses among pairs that were studied, and counts each finding as one unit of cost. A
#   real study reports a whole table, and nobody has scored the pairs that were never studied.
# - Teaching a model is one reason to run a study. The ranking knows nothing of theory, of practical
#   importance, or of whether two variables can be measured in the same people.
# - The list of constructs is from psychology and organisational research. In another field, use
#   `rank="disagreement"` and read the list with care.
# - Close wordings are matched by a model. Some tested pairs slip through under another name.
#
# Once you have a pair in mind, the [last chapter](your_study.ipynb) helps you plan its study.
#
# ## Exercises
#
# **1.** Find the five untested pairs with job satisfaction that the model expects to be strongest.
#
# ````{admonition} Solution
# :class: dropdown
# ```python
# corrlib.suggest(against="job satisfaction", tested=findings, rank="strongest", top=5)
# ```
#
# The first three are other kinds of satisfaction at work. Strong need not mean interesting.
# ````
#
# **2.** R ignores any constant bias in the predictions, and a chosen sample of findings can cause
# one. Does the default still beat random choice on {term}`RMSE`?
#
# ````{admonition} Solution
# :class: dropdown
# ```python
# test.pivot_table("RMSE", "added", "rule")[["teach", "random"]]
# ```
# Compare the columns row by row. It does, by a margin that is widest in the middle rows.
# ````
