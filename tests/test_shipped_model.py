"""What users may rely on in the shipped model, and the targets that its design was held to."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corrlib
from corrlib import CorrlibError
from corrlib.text import lexicon
from experiments import ablation, predictor

EXAMPLE = [("job satisfaction", "turnover intention")]
CONSTRUCTS = st.sampled_from([name for _, name in lexicon.rows("constructs")])
NAMES = CONSTRUCTS | st.text(min_size=1, max_size=30).filter(str.strip)


@pytest.fixture(scope="module")
def model():
    return corrlib.load_model()


def numbers(frame):
    return frame[["r", "low", "high", "z_sd"]].to_numpy()


@pytest.mark.parametrize(
    ("a", "b", "sign"),
    [
        ("job satisfaction", "turnover intention", -1),
        ("turnover intention", "intention to stay", -1),
        ("burnout", "engagement", -1),
        ("role ambiguity", "job satisfaction", -1),
        ("neuroticism", "life satisfaction", -1),
        ("conscientiousness", "counterproductive work behavior", -1),
        ("abusive supervision", "LMX", -1),
        ("loneliness", "social support", -1),
        ("self-esteem", "depression", -1),
        ("anxiety", "depression", 1),
        ("workload", "emotional exhaustion", 1),
        ("GMA", "job performance", 1),
        ("age", "tenure", 1),
        ("POS", "affective commitment", 1),
    ],
)
def test_well_known_pairs_have_the_textbook_sign(model, a, b, sign):
    assert sign * model.predict([(a, b)]).r.item() >= 0.1


@given(NAMES, NAMES, st.lists(st.tuples(NAMES, NAMES), max_size=3))
def test_order_spacing_and_other_pairs_change_nothing(model, a, b, others):
    alone = numbers(model.predict([(a, b)]))
    among = numbers(model.predict([*others, (f" {b}  ", a.replace(" ", "  "))]))
    assert among[-1:] == pytest.approx(alone, abs=1e-5)
    r, low, high, _ = alone[0]
    assert -1 < low < r < high < 1


@given(CONSTRUCTS, CONSTRUCTS, st.sampled_from(["LOW {}", "lack of {}", "{} (R)"]))
def test_reversing_a_name_negates_the_prediction(model, a, b, form):
    plain, turned = model.predict([(a, b), (form.format(a.title()), b.upper())]).itertuples()
    assert (turned.r, turned.low, turned.high) == (-plain.r, -plain.high, -plain.low)


def test_time_and_source_matter(model):
    pairs = [
        (f"job satisfaction ({a})", f"commitment ({b})") for a, b in (("T1", "T1"), ("T1", "T2"))
    ]
    pairs += [
        ("OCB (supervisor-rated)", f"task performance ({by}-rated)")
        for by in ("supervisor", "self")
    ]
    same_time, later, same_source, other_source = model.predict(pairs).r
    assert same_time > later + 0.02
    assert same_source > other_source + 0.02


def test_rows_keep_their_order_index_and_spelling(model):
    pairs = pd.DataFrame({"x1": ["Age", "NA", 7, "AGE"], "x2": "pay"}, index=[5, 5, 1, 0])
    result = model.predict(pairs)
    assert (result.x1.tolist(), result.index.tolist()) == (["Age", "NA", "7", "AGE"], [5, 5, 1, 0])
    assert result.r.iloc[0] == result.r.iloc[3]
    assert list(model.predict([]).columns) == list(result.columns)


def test_a_larger_sample_narrows_the_interval_only_down_to_the_doubt(model):
    small, large, huge = (model.predict(EXAMPLE, n=n).iloc[0] for n in (20, 500, 10**9))
    assert small.low < large.low < huge.low < huge.r - 0.1
    assert (small.r, small.z_sd) == (huge.r, huge.z_sd)
    by_column = model.predict(pd.DataFrame(EXAMPLE, columns=["x1", "x2"]).assign(n=20))
    assert by_column.low.item() == small.low


def test_unfamiliar_names_are_marked(model):
    names = ["job satisfaction", "Factor 2", "asdf qwer", "boiling point of ethanol", "123", "工作"]
    result = model.predict([(name, "turnover intention") for name in names])
    assert result.familiar.tolist() == [True] + [False] * 5


def test_doubt_is_larger_for_unfamiliar_names_with_as_small_a_prediction(model):
    partners = [name for _, name in lexicon.rows("constructs")]
    names = ["age", "Factor 2", "asdf qwer", "boiling point of ethanol"]
    result = model.predict([(name, partner) for name in names for partner in partners])
    doubt = result[result.r.abs() < 0.1].groupby("x1").z_sd.mean()
    assert (doubt[names[1:]] > 1.2 * doubt["age"]).all()


def test_vectors_and_prior_agree_with_predict(model):
    names = ["burnout", "low trust", "age", "job satisfaction"]
    i, j = np.triu_indices(4, 1)
    predicted = model.predict([(names[a], names[b]) for a, b in zip(i, j, strict=True)])
    vectors = model.vectors(names)
    members = (vectors[:, i] * vectors[:, j]).sum(axis=2)
    assert members.std(axis=0) == pytest.approx(predicted.disagreement.to_numpy(), abs=1e-5)
    assert model.prior(names).r[j, i] == pytest.approx(predicted.r.to_numpy(), abs=1e-5)


@pytest.mark.parametrize("options", [{"level": 90}, {"level": 0}, {"n": 2}, {"n": np.nan}])
def test_impossible_options_are_refused(model, options):
    with pytest.raises(CorrlibError, match=f"{next(iter(options))} is"):
        model.predict(EXAMPLE, **options)


def test_too_many_names_are_refused(model):
    with pytest.raises(CorrlibError, match="250,001 names, past the limit"):
        model.familiarity(map(str, range(250_001)))


def test_the_stored_run_on_unseen_papers_keeps_its_promises(metabus):
    test, predicted = corrlib.split(metabus)[2], predictor.predictions("paper", 0)
    scores = corrlib.score(test, predicted).value
    plain = ablation.measures(test.r.to_numpy(), ablation.comparison()["test"].plain.to_numpy())
    assert scores["R"] > max(0.48, plain["R"])
    assert scores["sign accuracy"] >= plain["sign accuracy"]
    assert 0.88 <= scores["coverage"] <= 0.92
    assert scores["width"] < 0.78
    covered = test.r.between(predicted.low, predicted.high)
    for clue in (predicted.familiarity, predicted.r.abs()):
        assert covered.groupby(pd.qcut(clue, 3)).mean().min() >= 0.85
