"""`corrlib.infill` with the shipped model, on the example tables."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corrlib
from corrlib import CorrlibError, CorrlibWarning
from corrlib.storage import find_file

pytestmark = pytest.mark.filterwarnings("ignore::corrlib.CorrlibWarning")
TABLES = Path(__file__).parent / "tables"
AUTONOMY, SUPPORT, EXHAUSTION = "Job autonomy", "Supervisor support", "Emotional exhaustion"
SATISFACTION, TURNOVER = "Job satisfaction", "Turnover intention"


def example(number):
    return corrlib.read_findings(next(TABLES.glob(f"{number:02}_*")))


def frame(*rows):
    return pd.DataFrame(rows, columns=["x1", "x2", "r", "n", "study"][: len(rows[0])])


def cell(table, a, b):
    return table.cells[table.cells.x1.isin([a, b]) & table.cells.x2.isin([a, b])].squeeze()


def smallest(matrix):
    return np.linalg.eigvalsh(matrix).min()


def test_gaps_are_filled_marked_and_close_to_the_hidden_values():
    table = corrlib.infill(example(28))
    assert table.cells.source.value_counts().to_dict() == {"reported": 8, "predicted": 2}
    for a, b, truth in [(AUTONOMY, TURNOVER, -0.15), (SUPPORT, EXHAUSTION, -0.31)]:
        gap = cell(table, a, b)
        assert gap.low < truth < gap.high < gap.low + 0.6
        assert np.isnan(gap.n)
        assert table.predicted.loc[a, b]
        assert f"[{gap.r:.2f}]" in repr(table)
    assert table.notes == table.conflicts == ()


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(3, 10), st.floats(0.2, 1))
def test_any_part_of_a_valid_table_gives_a_valid_matrix_around_it(seed, size, share):
    rng = np.random.default_rng(seed)
    truth, (i, j) = np.corrcoef(rng.normal(size=(size, size + 4))), np.triu_indices(size, 1)
    names = np.array([f"Scale {k}" for k in range(size)])
    rows = pd.DataFrame({"x1": names[i], "x2": names[j], "r": truth[i, j]})
    rows = rows.sample(frac=share, random_state=seed)
    table = corrlib.infill(rows, add=names)
    assert [table.matrix.loc[a, b] for a, b in zip(rows.x1, rows.x2, strict=True)] == list(rows.r)
    assert table.matrix.equals(table.matrix.T)
    assert (np.diag(table.matrix) == 1).all()
    assert smallest(table.matrix) > 0.25 * min(smallest(truth), 0.02)
    assert len(table.cells) == len(i)
    assert table.cells.eval("-1 <= low < r < high <= 1").all()


def test_the_numbers_overrule_the_names():
    rows = example(28)
    flipped = rows.assign(r=rows.r.mask((rows.x1 == EXHAUSTION) | (rows.x2 == EXHAUSTION), -rows.r))
    assert corrlib.infill(flipped).matrix.loc[SUPPORT, EXHAUSTION] > 0.1


def test_without_data_the_names_decide():
    table = corrlib.infill(add=[SATISFACTION, TURNOVER, "job  SATISFACTION"])
    alone = corrlib.load_model().predict([(SATISFACTION, TURNOVER)]).iloc[0]
    assert table.cells.method.tolist() == ["names alone"]
    assert table.cells.r[0] == pytest.approx(alone.r, abs=1e-4)
    assert table.cells[["low", "high"]].iloc[0].tolist() == pytest.approx(
        [alone.low, alone.high], abs=0.01
    )


def test_studies_are_pooled_under_the_first_spelling():
    first, second = frame(("Age", "Pay", 0.2, 103)), frame(("pay ", "AGE", 0.2, 53))
    row = corrlib.infill([first, second]).cells.iloc[0]
    assert row[["x1", "x2", "source", "k", "n"]].tolist() == ["Age", "Pay", "pooled", 2, 156]
    assert row.r == pytest.approx(0.2)


def test_different_samples_widen_the_intervals():
    rows = example(28).assign(n=200)
    other = rows.assign(r=rows.r + 0.1 * (-1) ** np.arange(8), n=201)
    one, two = (cell(corrlib.infill(x), AUTONOMY, TURNOVER) for x in (rows, [rows, other]))
    narrow, wide = (np.arctanh(x.high) - np.arctanh(x.low) for x in (one, two))
    assert wide > 1.05 * narrow


def test_labelled_studies_are_one_sample_only_if_the_user_says_so():
    def cells(n, **options):
        rows = frame((AUTONOMY, EXHAUSTION, -0.3, 200, "A"), (EXHAUSTION, TURNOVER, 0.4, n, "B"))
        return corrlib.infill(rows, **options).cells[["r", "low", "high"]].to_numpy()

    assert cells(200) == pytest.approx(cells(201), abs=0.002)
    joined = cells(200, same_sample={"B": "A"})
    assert (np.ptp(joined, axis=1) < 0.9 * np.ptp(cells(200), axis=1))[[0, 2]].all()


def test_unfamiliar_names_and_group_differences_are_marked_and_the_table_pickles():
    table = pickle.loads(pickle.dumps(corrlib.infill(add=["female", "height", "xqzv blorf"])))
    assert table.unfamiliar == ("xqzv blorf",)
    assert table.cells.familiar.tolist() == [True, False, False]
    for shown in (repr(table), table._repr_html_()):
        assert "xqzv blorf *" in shown
        assert "between sexes" in shown
    assert table.regress("height", ["female"], count=20).from_predicted[0] == pytest.approx(1)


def test_a_lower_level_narrows_every_interval():
    wide, narrow = (corrlib.infill(example(28), level=x).cells for x in (0.9, 0.5))
    assert ((wide.low < narrow.low) & (narrow.high < wide.high)).all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "b", 0.1, None, 1), ("a", "b", 0.3, 50, 2)], "weights assume"),
        ([("a", "b", 0.4, 50, 1), ("b", "a", 0.31, 50, 1)], "different values"),
        ([("a", "b", 0.4, 50, 1), ("a", "b", -0.4, 60, 2)], 'positive in "1" and negative in "2"'),
        ([("a", "b", 0.4, 50, 1), ("a", "b", 0.4, 50, 2)], "count it twice"),
        ([("a", "b", 0.4, 50), ("b", "a", 0.3, 80)], "taken as 2 studies"),
        ([("a", "b", 0.4), ("a", "a", 1.0)], "with itself"),
        ([("a", "b", 0.998)], "nearly singular"),
        ([("a", "b", 1.0), ("a", "c", 0.2)], "not positive definite"),
    ],
)
def test_what_deserves_a_look_is_said(rows, message):
    with pytest.warns(CorrlibWarning, match=message):
        corrlib.infill(frame(*rows))


def test_predictions_fed_back_do_not_become_data():
    again = corrlib.infill(corrlib.infill(example(28)).cells)
    assert (again.cells.source == "predicted").sum() == 2


def test_a_reversed_scoring_is_pointed_out_and_merged_only_on_request():
    studies, marked = [example(4), example(29)], f"{EXHAUSTION} (R)"
    apart = corrlib.infill(studies)
    assert len(apart.matrix) == 6
    assert apart.hints[["x1", "x2", "kind"]].values.tolist() == [[EXHAUSTION, marked, "reversed"]]
    merged = corrlib.infill(studies, reverse={marked: EXHAUSTION})
    assert set(merged.cells.k) == {2}
    assert merged.matrix.loc[EXHAUSTION, SATISFACTION] == pytest.approx(-0.52)


def test_synonyms_are_pointed_out_unless_one_table_has_both():
    studies = [frame((TURNOVER, "Age", -0.1)), frame(("Turnover intentions", "Age", -0.2))]
    assert corrlib.infill(studies).hints.kind.tolist() == ["synonym"]
    assert len(corrlib.infill(studies, merge={"turnover intentions": TURNOVER}).matrix) == 2
    assert corrlib.infill(pd.concat(studies)).hints.empty


def test_the_merge_file_is_written_edited_and_read_back(tmp_path):
    wordings = [TURNOVER, "Turnover intentions", "Intent to quit", "Intention to stay"]
    rows = frame(
        *((name, "Age", 0.2 - 0.4 * (k < 3), 99 + k, k) for k, name in enumerate(wordings))
    )
    file = tmp_path / "merges.csv"
    assert len(corrlib.infill(rows, merge_file=file).matrix) == 5
    written = pd.read_csv(file)
    assert sorted(written.suggested) == ["merge", "merge", "reverse"]
    assert written.action.isna().all()

    written.assign(action=written.suggested, why="same scale").to_csv(file, index=False, sep=";")
    edited, table = file.read_bytes(), corrlib.infill(rows, merge_file=file)
    assert table.cells[["r", "k"]].values.tolist() == [pytest.approx([-0.2, 4])]
    assert file.read_bytes() == edited

    more = pd.concat([rows, frame(("Age (years)", "Pay", 0.1, 50, 9))])
    assert len(corrlib.infill(more, merge_file=file).hints) == 1
    assert pd.read_csv(file).why.fillna("").tolist() == ["same scale"] * 3 + [""]

    file.write_text("name,becomes,action\nAge,Years,yes\n")
    with pytest.raises(CorrlibError, match='row 2: action is "yes"'):
        corrlib.infill(rows, merge_file=file)
    rows.to_csv(file)
    with pytest.raises(CorrlibError, match="not a merge file"):
        corrlib.infill(rows, merge_file=file)


def test_merges_may_follow_one_another():
    rows = frame(("a", "x", 0.3, 50, 1), ("b", "x", -0.3, 60, 2), ("c", "x", -0.3, 70, 3))
    table = corrlib.infill(rows, reverse={"a": "b"}, merge={"b": "c"})
    assert table.matrix.loc["c", "x"] == pytest.approx(-0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merge": {"HR+": "HR-"}}, "two variables"),
        ({"merge": {"Height": "Age"}}, 'no table has "Height"'),
        ({"merge": {"Age": "HR+"}, "reverse": {"HR+": "Age"}}, "in a circle"),
        ({"same_sample": {"B": "A"}}, 'No study is called "B"'),
        ({"merge_file": "merges.xlsx"}, "ends in .csv"),
        ({"reverse": ["Age"]}, "old names to new"),
        ({"level": 90}, "above 0 and below 1"),
        ({"add": [f"v{k}" for k in range(1000)]}, "2 to 1,000"),
        ({"model": corrlib.MeanValueBaseline()}, "needs a Predictor"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(options, message):
    with pytest.raises(CorrlibError, match=message):
        corrlib.infill(frame(("HR+", "HR-", -0.3), ("HR+", "Age", 0.1)), **options)


def test_a_conflict_is_named_and_repaired_only_on_request():
    rows = example(27)
    with pytest.warns(CorrlibWarning, match="not positive definite"):
        table = corrlib.infill(rows, add=["Work engagement"])
    assert table.conflicts == ((EXHAUSTION, SATISFACTION, TURNOVER),)
    assert table.matrix.loc[SATISFACTION, TURNOVER] == 0.58
    assert table.matrix.notna().all(axis=None)
    with pytest.raises(CorrlibError, match="repair"):
        table.draws()

    mended = table.repair()
    assert smallest(mended.matrix) > 0.01
    moved = (mended.cells.r != table.cells.r) & (table.cells.source == "reported")
    assert mended.cells.source[moved].tolist() == ["repaired"] * 3
    assert mended.changes.reported.tolist() == table.cells.r[moved].tolist()
    assert mended.changes.repaired.tolist() == mended.cells.r[moved].tolist()


def test_a_conflict_that_no_gap_can_mend_does_not_bend_the_gaps():
    cycle = [("a", "b", 0.9), ("b", "c", 0.9), ("c", "d", 0.9), ("d", "a", -0.9), ("a", "e", 0.1)]
    rows = frame(*cycle).assign(n=100, study=range(5)).replace({"a": "age", "c": "height"})
    table = corrlib.infill(rows)
    assert table.conflicts
    gaps = table.cells.query("source == 'predicted'")
    assert (gaps.r.abs() < 0.6).all()
    assert smallest(table.repair().matrix) > 0


def test_the_order_of_the_findings_changes_neither_a_repair_nor_a_regression():
    rows = example(27).assign(n=200)
    shuffled = rows.sample(frac=1, random_state=1).rename(columns={"x1": "x2", "x2": "x1"})
    one, other = (corrlib.infill(x, add=["Pay"]).repair() for x in (rows, shuffled))
    assert other.matrix.loc[one.matrix.index, one.matrix.index].equals(one.matrix)
    fits = (x.regress(TURNOVER, ["Pay", AUTONOMY], count=30) for x in (one, other))
    pd.testing.assert_frame_equal(*fits)


def test_draws_are_valid_and_seeded_and_can_hold_the_reported_cells_fixed():
    table = corrlib.infill(example(28).assign(n=200), add=["Work engagement"])
    draws = table.draws(60)
    assert smallest(draws) > 0.005
    assert np.array_equal(np.ptp(draws, axis=0) > 0, ~np.eye(6, dtype=bool))
    assert np.array_equal(draws, table.draws(60))
    assert np.array_equal(np.ptp(table.draws(60, sampling=False), axis=0) > 0, table.predicted)


def test_on_one_complete_sample_a_standard_error_is_that_of_repeated_sampling():
    truth = np.array([[1, 0.5, 0.4], [0.5, 1, 0.7], [0.4, 0.7, 1]])
    samples = np.random.default_rng(0).multivariate_normal(np.zeros(3), truth, (3000, 300))
    matrices = np.array([np.corrcoef(people.T) for people in samples])
    betas = np.linalg.solve(matrices[:, 1:, 1:], matrices[:, 1:, :1])[..., 0]
    table = corrlib.infill(frame(("y", "a", 0.5, 300), ("y", "b", 0.4, 300), ("a", "b", 0.7, 300)))
    fit = table.regress("y", ["a", "b"], count=20_000)
    assert fit.beta.tolist() == pytest.approx([0.22 / 0.51, 0.05 / 0.51])
    assert fit.se.tolist() == pytest.approx(betas.std(axis=0), rel=0.06)
    assert fit.low.tolist() == pytest.approx(np.quantile(betas, 0.05, axis=0), abs=0.015)
    assert fit.from_predicted.tolist() == [0, 0]
    assert table.effective_n == 300


def test_standard_errors_are_near_those_of_metafors_multivariate_model():
    if not (file := find_file("outside/metasem_hunter83.csv")):
        pytest.skip("needs metaSEM's Hunter83 in CORRLIB_DATA")
    table = corrlib.infill(pd.read_csv(file).rename(columns={"source": "study"}))
    fit = table.regress("Supervisor rating", ["Cognitive ability", "Job knowledge", "Work sample"])
    assert fit.se.tolist() == pytest.approx([0.039, 0.058, 0.031], rel=0.25)


def test_cells_that_are_high_in_the_same_studies_are_high_in_the_same_draws():
    shifts = np.linspace(-0.2, 0.2, 21)
    rows = [(a, b, 0.2 + x, 5000, k) for k, x in enumerate(shifts) for a, b in ("ab", "cd")]
    draws = corrlib.infill(frame(*rows)).draws(400)
    assert np.corrcoef(draws[:, 0, 1], draws[:, 2, 3])[0, 1] > 0.7


def test_with_one_predictor_the_interval_is_that_of_the_pooled_mean():
    rows = frame(*(("a", "b", r, 80 + k, k) for k, r in enumerate([0.1, 0.5, 0.3, 0.45, 0.05])))
    table = corrlib.infill(rows)
    ends = table.regress("a", ["b"], count=10_000)[["low", "high"]].to_numpy()
    assert ends == pytest.approx(table.cells[["mean_low", "mean_high"]].to_numpy(), abs=0.006)


def test_a_regression_says_how_far_it_rests_on_predictions_or_on_an_assumed_n():
    table = corrlib.infill(example(28).assign(n=2000))
    assert table.regress(TURNOVER, [AUTONOMY, SATISFACTION], count=300).from_predicted[0] > 0.7
    with pytest.raises(CorrlibError, match='no "Height"'):
        table.regress(TURNOVER, ["Height"])
    with pytest.warns(CorrlibWarning, match="No sample size"):
        corrlib.infill(frame(("a", "b", 0.3))).regress("a", ["b"])


def test_the_audit_flags_lost_minus_signs_and_changes_nothing():
    table = corrlib.infill(example(30))
    flagged = table.audit()
    assert {SATISFACTION, TURNOVER} in [{*pair} for pair in flagged[["x1", "x2"]].values]
    assert (flagged.expected < 0).all()
    assert table.matrix.loc[SATISFACTION, TURNOVER] == 0.58


def test_the_audit_finds_one_lost_sign_and_passes_the_clean_table():
    rows = example(4)
    assert corrlib.infill(rows).audit().empty
    flagged = corrlib.infill(rows.assign(r=rows.r.replace(-0.52, 0.52))).audit()
    assert 0.52 in flagged.r.tolist()
