"""`corrlib.infill` with the shipped model, on the example tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corrlib
from corrlib import CorrlibError, CorrlibWarning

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
    table = corrlib.infill([], add=[SATISFACTION, TURNOVER, "job  SATISFACTION"])
    alone = corrlib.load_model().predict([(SATISFACTION, TURNOVER)]).iloc[0]
    assert table.cells.method.tolist() == ["names alone"]
    assert table.cells.r[0] == pytest.approx(alone.r, abs=1e-4)
    assert table.cells[["low", "high"]].iloc[0].tolist() == pytest.approx(
        [alone.low, alone.high], abs=0.04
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


def test_a_lower_level_narrows_every_interval():
    wide, narrow = (corrlib.infill(example(28), level=x).cells for x in (0.9, 0.5))
    assert ((wide.low < narrow.low) & (narrow.high < wide.high)).all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "b", 0.1, None, 1), ("a", "b", 0.3, 50, 2)], "without weights"),
        ([("a", "b", 0.4, 50, 1), ("b", "a", 0.31, 50, 1)], "different values"),
        ([("a", "b", 0.4, 50, 1), ("a", "b", -0.4, 60, 2)], "disagree on the sign"),
        ([("a", "b", 0.4, 50, 1), ("a", "b", 0.4, 50, 2)], "count it twice"),
        ([("a", "b", 0.4, 50), ("b", "a", 0.3, 80)], "same n were taken as one study"),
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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merge": {"HR+": "HR-"}}, "two variables"),
        ({"merge": {"Height": "Age"}}, 'no table has "Height"'),
        ({"merge": {"Age": "HR+"}, "reverse": {"HR+": "Pay"}}, "final name"),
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


def test_draws_are_valid_seeded_and_differ_only_in_predictions():
    table = corrlib.infill(example(28), add=["Work engagement"])
    draws = table.draws(60)
    assert smallest(draws) > 0.005
    assert np.array_equal(np.ptp(draws, axis=0) > 0, table.predicted)
    assert np.array_equal(draws, table.draws(60))


def test_a_coefficient_varies_only_if_it_rests_on_a_prediction():
    table = corrlib.infill(example(28))
    firm = table.regress(TURNOVER, [SATISFACTION, EXHAUSTION], count=20).iloc[0]
    assert firm.low == firm.high == pytest.approx((-0.58 + 0.52 * 0.43) / (1 - 0.52**2))
    loose = table.regress(TURNOVER, [AUTONOMY, SATISFACTION], count=100).iloc[0]
    assert loose.low + 0.05 < loose.beta < loose.high - 0.05
    with pytest.raises(CorrlibError, match='no "Height"'):
        table.regress(TURNOVER, ["Height"])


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
