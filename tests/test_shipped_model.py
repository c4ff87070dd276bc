"""What users may rely on in the shipped model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import corrlib
from corrlib import CorrlibError
from corrlib.findings.frame import name_key
from corrlib.text.atlas import load_atlas

EXAMPLE = [("job satisfaction", "turnover intention")]
CONSTRUCTS = st.sampled_from(load_atlas().best_known)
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
        ("PSQI", "depression", 1),
        ("male", "height", 1),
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
    assert -1 < low < r < high < 1 or (name_key(a), r) == (name_key(b), 1)


@given(CONSTRUCTS, CONSTRUCTS, st.sampled_from(["LOW {}", "lack of {}", "{} (R)"]))
def test_reversing_a_name_negates_the_prediction(model, a, b, form):
    assume(a != b and model.atlas.read(form.format(a)).text == model.atlas.read(a).text)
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
    names += ["favourite colour", "Arbeitszufriedenheit", "rainfall"]
    result = model.predict([(name, "turnover intention") for name in names])
    assert result.familiar.tolist() == [True] + [False] * 8


def test_doubt_is_larger_for_unfamiliar_names_with_as_small_a_prediction(model):
    partners = load_atlas().best_known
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


def test_sizes_that_landmarks_cannot_see(model):
    def r(a, b):
        return model.predict([(a, b)]).r.item()

    # Meta-analyses give about 0.22 for self with supervisor, and 0.6 to 0.7 for support.
    assert 0.15 < r("self-rated performance", "supervisor-rated performance") < 0.35
    assert r("organizational support", "affective commitment") > 0.45
    assert r("male", "height") > 0.45
    assert r("Age", "age") == 1


def test_describe_says_how_a_name_was_understood(model):
    rows = corrlib.describe(["burnout", "low burnout", "dread of the office printer"])
    assert rows.source.tolist() == ["atlas", "atlas", "encoder"]
    assert rows["reversed"].tolist() == [False, True, False]
    assert rows.description[0].startswith("exhaustion ")
    assert "emotional exhaustion" in rows.in_words[0]
    assert "burnout" in rows.nearest[0]
    plain, turned = map(model.atlas.landmarks.parse, rows.description[:2])
    assert turned == pytest.approx(-plain)


def test_own_descriptions_are_used_saved_and_leave_the_original_alone(model, tmp_path):
    pairs = [("Blorp", "anxiety"), ("low blorp (T2)", "anxiety")]
    before = model.predict(pairs)
    own = model.with_descriptions({"blorp": "anxiety 80"})
    own.save(tmp_path / "own")
    answers = corrlib.load_model(tmp_path / "own").predict(pairs)
    assert answers.r[0] > 0.45 > -0.4 > answers.r[1]
    assert answers.familiar.all()
    assert own.describe(["BLORP"]).loc[0, ["source", "description"]].tolist() == [
        "yours",
        "anxiety 80",
    ]
    pd.testing.assert_frame_equal(model.predict(pairs), before)


@pytest.mark.parametrize(
    "text",
    [
        "blorp|anxiety 35 intention -30\n",
        "Here you are:\n\n```\nBlorp | Anxiety 35, intention −30\n```\n",
        "Name;Description\r\nblorp;anxiety 35 intention -30\r\n;\r\n",
        "name,source,description\nblorp,encoder,anxiety 35 intention -30\n",
    ],
)
def test_descriptions_are_read_as_people_save_them(model, tmp_path, text):
    (tmp_path / "mine.txt").write_text(text, encoding="utf-8")
    described = model.with_descriptions(tmp_path / "mine.txt").describe(["blorp"])
    assert described.description[0] == "anxiety 35 intention -30"


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ("anxeity 35", 'nearest is "anxiety"'),
        ("neuroticism 35", 'nearest is "anxiety"'),
        ("anxiety 0.35", "whole number"),
        ("anxiety 350", "whole number"),
        ("anxiety", "not a list of landmarks"),
        ("anxiety 10 anxiety 20", "two weights"),
    ],
)
def test_a_wrong_description_is_explained(model, description, message):
    with pytest.raises(CorrlibError, match=message):
        model.with_descriptions({"blorp": description})


@pytest.mark.parametrize("group", ["gender", "men", "race (1 = White)", "Black", "ethnic minority"])
def test_a_difference_between_groups_comes_with_the_caution(model, group):
    assert "Never use" in model.caution([group, "salary"])
    assert model.caution(["age", "salary"]) == ""
