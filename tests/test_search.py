import io
import re
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import corrlib
from corrlib.cli import app
from corrlib.search import candidates

FIVE = ["Job satisfaction", "Turnover intention", "Age", "Sleep quality", "Job autonomy"]


def pairs(frame):
    return {frozenset(pair) for pair in zip(frame.x1, frame.x2, strict=True)}


@pytest.fixture
def no_corpus(monkeypatch):
    monkeypatch.setattr("corrlib.search.load_metabus", lambda: pytest.fail("corpus"))


@pytest.mark.parametrize("rank", candidates.RANKS)
def test_every_pair_is_listed_once_with_the_models_prediction(rank, no_corpus):
    best = corrlib.suggest([*FIVE, "AGE "], rank=rank)
    assert len(best) == 10
    assert pairs(best) == set(map(frozenset, combinations(FIVE, 2)))
    predicted = corrlib.load_model().predict(best[["x1", "x2"]])
    pd.testing.assert_frame_equal(best[predicted.columns], predicted, atol=1e-5)


def test_tested_pairs_are_left_out_in_any_order_or_wording():
    tested = [
        ("Intent to quit (T2)", "overall job satisfaction"),
        ("HEALTH: SLEEP QUALITY", "Age (y)"),
    ]
    best = corrlib.suggest(FIVE, tested=tested)
    missing = pairs(corrlib.suggest(FIVE)) - pairs(best)
    assert missing == {frozenset(FIVE[:2]), frozenset(FIVE[2:4])}
    counts = {kind: count for kind, count in best.attrs["counts"].items() if count}
    assert counts == {"pairs": 10, "tested": 2}


def test_synonyms_and_opposites_are_not_paired():
    names = ["turnover intention", "intention to quit", "job satisfaction", "job dissatisfaction"]
    assert pairs(corrlib.suggest(names)) == {
        frozenset((a, b)) for a in names[:2] for b in names[2:]
    }


@pytest.mark.parametrize("rank", candidates.RANKS)
@pytest.mark.parametrize(
    "pair",
    [
        ("sales", "sales volume"),
        ("salary", "income"),
        ("burnout", "burnout: emotional exhaustion"),
        ("job satisfaction", "intrinsic job satisfaction"),
        ("stress (time 1)", "stress (time 2)"),
    ],
)
def test_no_ranking_lists_a_tautology(rank, pair):
    assert pairs(corrlib.suggest([*pair, "age"], rank=rank)) == {
        frozenset((name, "age")) for name in pair
    }


@pytest.mark.parametrize("rank", ["teach", "strongest"])
def test_names_that_cannot_be_read_are_named_and_come_last(rank):
    with pytest.warns(corrlib.CorrlibWarning, match='cannot read "工作满意度", "离职意向"') as told:
        best = corrlib.suggest(["工作满意度", "离职意向", "age", "optimism"], rank=rank)
    assert len(told) == 1
    assert len(best) == 6
    assert pairs(best[:1]) == {frozenset(("age", "optimism"))}


def test_teach_starts_with_the_most_doubt_and_ends_with_what_papers_report():
    best = corrlib.suggest(FIVE)
    untested = best[best.papers == 0]
    assert (untested.z_sd * (1 - untested.r**2)).idxmax() == 0
    assert 0 < len(untested) < len(best)
    assert (best.papers > 0).is_monotonic_increasing


def test_each_suggestion_has_its_reasons():
    tested = pd.DataFrame(
        [("sleep duration", "workplace bullying", r) for r in (-0.2, -0.3)] + [("age", "pay", 0.4)],
        columns=["x1", "x2", "r"],
    )
    row = corrlib.suggest(["cyberbullying", "sleep quality"], tested=tested).iloc[0]
    assert row.why == corrlib.load_model().why(row.x1, row.x2)
    assert row.nearest_tested == "workplace bullying with sleep duration"
    assert row.nearest_r == pytest.approx(-0.25)
    low, high = map(float, re.findall(r"-?\d\.\d\d", row.unknown))
    assert row.low < low < row.r < high < row.high
    assert row.unknown.startswith("Even the sign") == (low < 0 < high)


@pytest.mark.parametrize("name", ["job satisfaction", "fear of being replaced by robots"])
def test_a_search_around_any_name_covers_the_atlas_without_a_corpus(name, no_corpus):
    best = corrlib.suggest(against=name, top=30)
    assert list(best.x1) == [name] * 30
    assert set(best.x2) <= set(corrlib.load_model().atlas.constructs)
    assert not best.papers.any()


@pytest.mark.parametrize(("rank", "column"), [("disagreement",) * 2, ("strongest", "r")])
def test_the_screen_finds_the_top_of_a_full_prediction(rank, column):
    names = corrlib.load_model().atlas.constructs[::15][:300]
    everything = corrlib.suggest(names, rank=rank, top=50_000)
    assert everything[column].abs().is_monotonic_decreasing
    assert len(pairs(corrlib.suggest(names, rank=rank, top=100)) & pairs(everything[:100])) >= 98


@pytest.mark.parametrize("sides", [(1500, 0), (1, 1), (900, 700), (1200, 1400)])
def test_blocks_find_what_one_pass_over_all_pairs_finds(sides):
    vectors = np.random.default_rng(0).normal(size=(3, 1500, 4))
    a, b = np.triu_indices(1500, 1)
    allowed = (a < sides[0]) & (b >= sides[1])
    best = np.argsort((vectors @ vectors.mT).std(axis=0)[a, b] * allowed)[-200:]
    found = candidates.screen("disagreement", vectors, sides, 200)
    assert set(zip(*found, strict=True)) == set(zip(a[best], b[best], strict=True))


@pytest.mark.parametrize("rank", ["disagreement", "strongest"])
def test_a_search_looks_further_when_its_best_pairs_are_all_tested(rank):
    names = corrlib.load_model().atlas.constructs[::15][:200]
    everything = corrlib.suggest(names, rank=rank, top=20_000)
    tested, untested = everything[:-30], everything[-30:]
    with pytest.warns(corrlib.CorrlibWarning, match="No pair is left"):
        best = corrlib.suggest(names, tested=tested[["x1", "x2"]], rank=rank)
    assert len(best) >= 20  # a finding also counts for other wordings of its names
    assert pairs(best) <= pairs(untested)


def test_a_long_list_gives_varied_pairs_of_established_constructs():
    constructs = corrlib.load_model().atlas.constructs[:260]
    labels = [f"{word} of unit {k}" for word in ("sum", "code") for k in range(30)]
    best = corrlib.suggest(labels + constructs)
    uses = Counter([*best.x1, *best.x2])
    assert max(uses.values()) <= 5
    assert set(uses) <= set(constructs)
    assert best.attrs["counts"]["pairs"] == 320 * 319 // 2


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


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def test_the_suggest_command(tmp_path, no_corpus):
    (tmp_path / "names.txt").write_text("\n".join(FIVE))
    (tmp_path / "done.csv").write_text("x1,x2,r\nage,sleep quality,0.1\n")
    result = run("suggest", tmp_path / "names.txt", "--tested", tmp_path / "done.csv", "--csv")
    expected = corrlib.suggest(FIVE, tested=[("age", "sleep quality")])
    assert pairs(pd.read_csv(io.StringIO(result.stdout))) == pairs(expected)
    assert "1 already tested" in result.stderr


def test_the_command_says_what_a_search_around_a_name_cannot_know(monkeypatch):
    monkeypatch.setattr(corrlib, "load_metabus", lambda: pytest.fail("corpus"), raising=False)
    result = run("suggest", "--around", "job crafting", "--top", 2)
    assert "since 2010" in result.stderr
    assert result.stdout.count("Nearest tested pair") == 2


def test_the_evidence_command(tmp_path):
    (tmp_path / "done.csv").write_text("x1,x2,r,n,study\nage,salary,.3,50,a\nSalary,Age,.3,80,b\n")
    plot = tmp_path / "forest.svg"
    result = run("evidence", "age", "salary", "--findings", tmp_path / "done.csv", "--plot", plot)
    assert "Pooled by random effects, r = 0.30" in result.stdout
    assert "<svg" in plot.read_text()
