"""Pooling, against metafor and the textbook's formulas."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corrlib
from corrlib import CorrlibError, CorrlibWarning
from corrlib.findings.pooling import by_study, gather, pool_studies, study_labels


def pool(findings, level=0.9):
    """The steps that `infill` and `evidence` share."""
    rows, left_out = gather(findings)
    studies, assumed = by_study(rows)
    for note in left_out + assumed:
        warnings.warn(note, CorrlibWarning, stacklevel=2)
    return pool_studies(studies, level)


def frame(*rows):
    return pd.DataFrame(rows, columns=["x1", "x2", "r", "n", "study"])


def dersimonian_laird(r, n):
    z, w = np.arctanh(r), np.asarray(n) - 3.0
    q = np.sum(w * (z - np.average(z, weights=w)) ** 2)
    tau2 = max(0.0, (q - (len(z) - 1)) / (w.sum() - (w**2).sum() / w.sum()))
    w = 1 / (1 / w + tau2)
    return np.tanh(np.average(z, weights=w)), w.sum() ** -0.5, tau2**0.5


study = st.tuples(st.floats(-0.95, 0.95), st.integers(5, 5000))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.lists(study, min_size=2, max_size=4), min_size=1, max_size=4))
def test_every_pair_matches_the_formulas(pairs):
    rows = [
        ("a", f"b{p}", r, n, f"s{s}")
        for p, pair in enumerate(pairs)
        for s, (r, n) in enumerate(pair)
    ]
    pooled = pool(frame(*rows)).set_index("x2")
    for p, pair in enumerate(pairs):
        r, n = zip(*pair, strict=True)
        row = pooled.loc[f"b{p}"]
        assert (row.r, row.se, row.tau) == pytest.approx(dersimonian_laird(r, n), abs=1e-6)
        assert (row.k, row.n, row.method) == (len(pair), sum(n), "random effects")


def test_one_study_keeps_its_value_and_gets_fishers_interval():
    row = pool(frame(("a", "b", 0.3, 103, "s")), level=0.95).iloc[0]
    assert row.r == 0.3
    assert (row.low, row.high) == pytest.approx((0.1130, 0.4664), abs=1e-4)


def test_case_spacing_and_order_make_no_new_pair():
    pooled = pool(frame(("Job  Sat", "Age", 0.2, 50, "s"), ("age", "job sat", 0.2, 50, "t")))
    assert pooled.k.tolist() == [2]
    assert pooled.x2.tolist() == ["Age"]
    assert pooled.high[0] - pooled.low[0] > 0.2


def test_names_that_a_table_correlates_stay_apart():
    pooled = pool(
        frame(("PA", "pa", 0.1, 50, "s"), ("PA", "x", 0.2, 50, "s"), ("pa", "x", 0.6, 50, "s"))
    )
    assert pooled.r.tolist() == [0.1, 0.2, 0.6]


def test_a_repeat_inside_a_study_counts_once():
    once = frame(("a", "b", 0.1, 50, "s"), ("a", "b", 0.5, 80, "t"))
    pd.testing.assert_frame_equal(pool(pd.concat([once, once.iloc[:1]])), pool(once))


# From metafor 3.8.1: rma(atanh(r), 1 / (n - 3), method = "DL"). r, se, tau, Q, I², low and high.
METAFOR = [
    (
        [0.12, 0.45, 0.31, 0.58, -0.05],
        [80, 240, 55, 130, 410],
        [0.29738, 0.15381, 0.33052, 72.38684, 94.47413, 0.00519, 0.54279],
    ),
    ([0.30, 0.28, 0.33], [100, 60, 90], [0.30623, 0.06442, 0, 0.11237, 0, 0.18787, 0.41582]),
]


@pytest.mark.parametrize(("r", "n", "expected"), METAFOR)
def test_infill_and_evidence_both_match_metafor(r, n, expected):
    rows = pd.DataFrame({"x1": "age", "x2": "pay", "r": r, "n": n, "study": range(len(r))})
    cell = corrlib.infill(rows, level=0.95).cells.iloc[0]
    pooled, columns = corrlib.evidence("age", "pay", rows).pooled, ["r", "se", "tau", "q", "i2"]
    assert cell[[*columns, "mean_low", "mean_high"]].tolist() == pytest.approx(expected, abs=1e-5)
    assert pooled[[*columns, "low", "high"]].tolist() == pytest.approx(expected, abs=1e-5)
    assert (cell.k, cell.n) == (pooled.k, pooled.n) == (len(r), sum(n))


def studies(*findings):
    return frame(*(("a", "b", r, n, "ABC"[k]) for k, (r, n) in enumerate(findings)))


def test_a_blank_n_counts_as_a_small_study_and_the_known_weights_stay():
    with pytest.warns(CorrlibWarning, match=r"n = 30.*a with b in C"):
        row = pool(studies((0.1, 5000), (0.1, 5000), (0.7, None))).iloc[0]
    assert row.r == pytest.approx(dersimonian_laird([0.1, 0.1, 0.7], [5000, 5000, 30])[0])
    assert row.r < 0.15
    assert row.n == 10_000


@pytest.mark.filterwarnings("ignore::corrlib.CorrlibWarning")
@pytest.mark.parametrize("n", [100, None])
def test_studies_that_agree_still_have_sampling_error(n):
    row = pool(studies((0.3, n), (0.3, None)), level=0.95).iloc[0]
    assert row.low < 0.15 < 0.43 < row.high


def test_a_blank_n_is_taken_from_its_own_study_where_it_can_be():
    rows = frame(("a", "b", 0.1, 50, "A"), ("a", "b", 0.5, None, "B"), ("a", "c", 0.2, 900, "B"))
    with pytest.warns(CorrlibWarning, match="other findings"):
        assert pool(rows).r[0] == pytest.approx(dersimonian_laird([0.1, 0.5], [50, 900])[0])


@pytest.mark.parametrize(("odd", "cause"), [((0.95, 3), "3 or less"), ((1, 40), "±1")])
def test_a_finding_that_cannot_be_weighted_is_named_and_left_out(odd, cause):
    with pytest.warns(CorrlibWarning, match=f"{cause}.*a with b in A"):
        row = pool(studies(odd, (0.4, 200), (0.3, 150))).iloc[0]
    assert (row.r, row.k) == pytest.approx((dersimonian_laird([0.4, 0.3], [200, 150])[0], 2))


@pytest.mark.filterwarnings("ignore::corrlib.CorrlibWarning")
@pytest.mark.parametrize("n", [[20, 2000, 30], [50, 50, 50], None])
def test_unlabelled_repeats_are_separate_studies_in_infill_and_in_evidence(n):
    rows = pd.DataFrame({"x1": "autonomy", "x2": "burnout", "r": [-0.1, -0.5, -0.15], "n": n})
    cell, found = corrlib.infill(rows).cells.iloc[0], corrlib.evidence("autonomy", "burnout", rows)
    assert cell.k == found.pooled.k == 3
    assert cell.r == pytest.approx(found.pooled.r)


def test_what_one_study_is():
    def count(**columns):
        rows = {"x1": ["a", "a", "b"], "x2": ["b", "c", "c"], "r": 0.2, "n": 50}
        return study_labels(pd.DataFrame(rows | {"paper": None, "study": None} | columns)).nunique()

    assert count() == count(n=[50, 49, 48]) == 1
    assert count(study=["A", "B", None]) == 3
    assert count(study=1, paper=["A", "B", "B"]) == 2
    assert count(x1="a", x2=["b"] * 3) == 1, "exact copies count once"


def test_a_frame_given_twice_counts_once_whatever_its_label():
    rows = frame(("a", "b", 0.1, 50, "A"), ("a", "c", 0.2, 50, "A"), ("b", "c", 0.3, 50, "A"))
    with pytest.warns(CorrlibWarning, match="table 2 has the same findings as table 1"):
        assert pool([rows, rows[::-1].assign(study="copy")]).n.tolist() == [50] * 3
    assert pool([rows, rows.assign(n=51)]).k.tolist() == [2] * 3


def test_predictions_never_pass_as_findings():
    pair = ("job satisfaction", "turnover intention")
    predicted = corrlib.load_model().predict([pair])
    for use in (corrlib.infill, lambda rows: corrlib.evidence(*pair, rows)):
        with pytest.raises(CorrlibError, match="predictions, not findings"):
            use(predicted)
    reported = pd.DataFrame({"x1": ["age"], "x2": pair[0], "r": 0.1})
    for rows in (pd.concat([reported, predicted]), corrlib.infill(reported, add=pair).cells):
        with pytest.warns(CorrlibWarning, match="marked as predicted"):
            assert corrlib.evidence(*pair, rows).findings.empty
