"""Pooling, against the textbook's formulas worked by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corrlib.findings.pooling import pool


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


def test_a_missing_n_gives_the_plain_mean_of_z():
    row = pool(frame(("a", "b", 0.1, 5000, "s"), ("a", "b", 0.7, None, "t"))).iloc[0]
    assert row.r == pytest.approx(np.tanh((np.arctanh(0.1) + np.arctanh(0.7)) / 2))
    assert row.method == "plain mean of z"
    assert np.isnan(row.n)


def test_a_perfect_correlation_stays_finite():
    assert 0.5 < pool(frame(("a", "b", 1.0, 50, "s"), ("a", "b", 0.5, 50, "t"))).r[0] < 1
