import inspect
import io
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from typer.testing import CliRunner

import corrlib
from corrlib.cli import app
from corrlib.search import rules, screening
from corrlib.text import lexicon
from experiments.cache import RESULTS

CONSTRUCTS = [name for _, name in lexicon.rows("constructs")]
FIVE = ["Job satisfaction", "Turnover intention", "Age", "Sleep quality", "HS/T3"]


def pairs(frame):
    return {frozenset(pair) for pair in zip(frame.x1, frame.x2, strict=True)}


@pytest.fixture
def no_corpus(monkeypatch):
    monkeypatch.setattr("corrlib.search.suggestion.load_metabus", lambda: pytest.fail("corpus"))


@pytest.mark.parametrize("rank", rules.RANKS)
def test_every_pair_is_listed_once_with_the_models_prediction(rank, no_corpus):
    best = corrlib.suggest([*FIVE, "AGE "], rank=rank)
    assert len(best) == 10
    assert pairs(best) == set(map(frozenset, combinations(FIVE, 2)))
    predicted = corrlib.load_model().predict(best[["x1", "x2"]])
    pd.testing.assert_frame_equal(best, predicted, atol=1e-5)


def test_tested_pairs_are_left_out_in_any_order_or_wording():
    tested = [
        ("Intent to quit (T2)", "overall job satisfaction"),
        ("HEALTH: SLEEP QUALITY", "Age (y)"),
    ]
    best = corrlib.suggest(FIVE, tested=tested)
    missing = pairs(corrlib.suggest(FIVE)) - pairs(best)
    assert missing == {frozenset(FIVE[:2]), frozenset(FIVE[2:4])}
    assert best.attrs["counts"] == {"pairs": 10, "synonyms": 0, "tested": 2}


def test_synonyms_and_opposites_are_not_paired():
    names = ["turnover intention", "intention to quit", "job satisfaction", "job dissatisfaction"]
    assert pairs(corrlib.suggest(names)) == {
        frozenset((a, b)) for a in names[:2] for b in names[2:]
    }


def test_a_variable_without_a_pair_is_named():
    with pytest.warns(corrlib.CorrlibWarning, match='No pair is left for "Age":'):
        corrlib.suggest(FIVE[:3], tested=[("age", name) for name in FIVE[:2]])
    with pytest.warns(corrlib.CorrlibWarning):
        assert corrlib.suggest(FIVE[:2], tested=[FIVE[:2]]).empty


def test_between_lists_and_around_one_variable():
    best = corrlib.suggest(FIVE[1:], against=FIVE[:3])
    assert len(best) == len(pairs(best)) == 9
    assert pairs(best) == {frozenset((a, b)) for a in FIVE[:3] for b in FIVE[1:] if a != b}
    assert list(corrlib.suggest(FIVE, against="Age").x1) == ["Age"] * 4


def test_findings_alone_give_the_variables():
    tested = pd.DataFrame({"x1": ["age", "age"], "x2": ["salary", "optimism"], "r": 0.1})
    with_salary = {frozenset(("salary", "optimism"))}
    assert pairs(corrlib.suggest(tested=tested)) == with_salary


@pytest.mark.parametrize(("rank", "column"), [("disagreement",) * 2, ("strongest", "r")])
def test_the_screen_finds_the_top_of_a_full_prediction(rank, column, monkeypatch):
    names = CONSTRUCTS[::3]
    monkeypatch.setattr(rules, "shortlist_size", lambda top: 10**6)
    everything = corrlib.suggest(names, rank=rank, top=10**6)
    assert everything[column].abs().is_monotonic_decreasing
    monkeypatch.setattr(rules, "shortlist_size", lambda top: 1000)
    assert len(pairs(corrlib.suggest(names, rank=rank, top=100)) & pairs(everything[:100])) >= 95


@given(st.integers(0, 99), st.integers(1, 90), st.integers(0, 89), st.integers(1, 200))
def test_blocks_find_what_a_loop_over_pairs_finds(seed, rows, first_column, size):
    rng = np.random.default_rng(seed)
    vectors, weight = rng.normal(size=(3, 90, 4)), rng.uniform(size=90)
    synonyms, tested = rng.uniform(size=(2, 90, 90)) < 0.1
    tested |= tested.T
    masks = screening.Exclusions(*map(sparse.csr_array, (synonyms, np.eye(90, dtype=bool), tested)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(screening, "_CELLS", 1)
        found = screening.screen(
            vectors, weight, lambda r, sd, w: abs(r) * sd * w, masks, (rows, first_column), size
        )
    votes = np.einsum("mak,mbk->abm", vectors, vectors)
    worth = abs(votes.mean(2)) * votes.std(2) * np.outer(weight, weight)
    allowed = [
        (a, b)
        for a, b in combinations(range(90), 2)
        if a < rows and b >= first_column and not synonyms[a, b] and not tested[a, b]
    ]
    assert set(zip(found.a, found.b, strict=True)) == set(sorted(allowed, key=worth.item)[-size:])


def test_the_default_list_is_varied_and_prefers_constructs_to_labels():
    labels = ["HS/T3", "Sum of PcVc", "DV2b", "X7 x Z"]
    best = corrlib.suggest(CONSTRUCTS[::8] + labels)
    uses = Counter([*best.x1, *best.x2])
    assert max(uses.values()) <= 5
    assert not set(labels) & set(uses)


def test_a_corpus_name_inside_another_comes_last():
    tested = [("instrumentality", "age"), ("union instrumentality", "salary")]
    last = corrlib.suggest(tested=tested).tail(1)
    assert pairs(last) == {frozenset(("instrumentality", "union instrumentality"))}


def test_one_construct_among_labels_does_not_fill_the_list():
    best = corrlib.suggest(
        ["job satisfaction", *(f"{a}q{b}" for a in "kwxz" for b in "gjvy")], top=12
    )
    assert (best.x1 == "job satisfaction").sum() <= 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variables": ["age", "AGE"]}, "no pair"),
        ({"variables": []}, "no pair"),
        ({"variables": ["age", " "]}, "needs a name"),
        ({"variables": pd.DataFrame({"a": [1]})}, "list of names"),
        ({"variables": [f"v{k}" for k in range(50_001)]}, "limit is 50,000"),
        ({"top": 0}, "top is 0"),
        ({"rank": "best"}, "Use one of"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(corrlib.CorrlibError, match=message):
        corrlib.suggest(**{"variables": FIVE} | arguments)


def test_the_default_rank_won_the_stored_replay_on_validation_papers():
    scores = pd.read_parquet(RESULTS / "replay" / "scores.parquet").query("papers == 'validation'")
    default = inspect.signature(corrlib.suggest).parameters["rank"].default
    assert scores.groupby("rule").R.mean().idxmax() == default


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def test_the_suggest_command(tmp_path, no_corpus):
    (tmp_path / "names.txt").write_text("\n".join(FIVE))
    (tmp_path / "done.csv").write_text("x1,x2,r\nage,sleep quality,0.1\n")
    result = run("suggest", tmp_path / "names.txt", "--tested", tmp_path / "done.csv", "--csv")
    expected = corrlib.suggest(FIVE, tested=[("age", "sleep quality")])
    assert pairs(pd.read_csv(io.StringIO(result.stdout))) == pairs(expected)
    assert "1 already tested" in result.stderr


def test_the_evidence_command(tmp_path):
    (tmp_path / "done.csv").write_text("x1,x2,r,n,study\nage,salary,.3,50,a\nSalary,Age,.3,80,b\n")
    plot = tmp_path / "forest.svg"
    result = run("evidence", "age", "salary", "--findings", tmp_path / "done.csv", "--plot", plot)
    assert "Pooled (random effects): r = 0.30" in result.stdout
    assert "<svg" in plot.read_text()
