"""Making matrices valid, naming conflicts, repairing, and drawing."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from corrlib.infilling.draws import coefficients, draw
from corrlib.infilling.validity import FLOOR, find_conflicts, make_valid, repair

IMPOSSIBLE = np.array([[1, 0.8, 0.8], [0.8, 1, -0.5], [0.8, -0.5, 1]])


def smallest(matrix):
    return np.linalg.eigvalsh(matrix)[0]


def mirrored(upper):
    return np.triu(upper, 1) + np.triu(upper, 1).T


@given(st.integers(0, 10**6), st.integers(3, 14), st.floats(0.1, 0.8), st.integers(2, 30))
def test_gaps_in_a_valid_matrix_can_always_be_filled(seed, size, share, spare):
    rng = np.random.default_rng(seed)
    truth = np.corrcoef(rng.normal(size=(size, size + spare)))
    truth = mirrored(truth) + np.eye(size)
    give = mirrored((rng.random(truth.shape) < share) * rng.uniform(0.03, 0.3, truth.shape))
    wild = np.where(give > 0, mirrored(rng.uniform(-1, 1, truth.shape)), truth)
    filled, blame = make_valid(wild, give)
    assert blame is None
    assert np.array_equal(filled[give == 0], truth[give == 0])
    assert np.array_equal(filled, filled.T)
    assert smallest(filled) > 0.25 * min(smallest(truth), FLOOR)


def test_a_valid_matrix_is_left_alone():
    matrix = np.array([[1, 0.3], [0.3, 1]])
    assert np.array_equal(make_valid(matrix, 1 - np.eye(2))[0], matrix)


def test_a_gap_moves_only_just_inside_its_possible_range():
    give = np.zeros((3, 3))
    give[1, 2] = give[2, 1] = 1
    # With r = .8 twice, the third must exceed .8 * .8 - (1 - .8 ** 2) = .28.
    assert 0.28 < make_valid(IMPOSSIBLE, give)[0][1, 2] < 0.45


def test_a_conflict_around_a_cycle_is_found_though_no_triangle_is_complete():
    matrix, give = np.eye(6), 1 - np.eye(6)
    for i, j, r in [(0, 1, 0.9), (1, 2, 0.9), (2, 3, 0.9), (3, 0, -0.9), (4, 0, 0.2), (4, 5, 0.5)]:
        matrix[i, j] = matrix[j, i] = r
        give[i, j] = give[j, i] = 0
    filled, blame = make_valid(matrix, give)
    assert find_conflicts(filled, give, blame) == [[0, 1, 2, 3]]


def test_separate_conflicts_are_each_named_and_repaired_and_nothing_else_moves():
    matrix = np.eye(9)
    matrix[1:4, 1:4] = matrix[5:8, 5:8] = IMPOSSIBLE
    matrix[0, 8] = matrix[8, 0] = 0.3
    fixed = np.zeros((9, 9))
    assert sorted(find_conflicts(matrix, fixed, make_valid(matrix, fixed)[1])) == [
        [1, 2, 3],
        [5, 6, 7],
    ]
    mended = repair(matrix, fixed, 1 - np.eye(9))
    assert smallest(mended) >= FLOOR / 2
    assert set(np.nonzero(mended != matrix)[0]) == {1, 2, 3, 5, 6, 7}


def test_draws_spread_as_the_scale_says():
    scale = np.zeros((3, 3))
    scale[0, 1] = scale[1, 0] = 0.1
    matrix = np.full((3, 3), 0.2) + 0.8 * np.eye(3)
    drawn = draw(matrix, scale, 2000, seed=0)
    errors = (np.arctanh(drawn[:, 0, 1]) - np.arctanh(0.2)) / 0.1
    assert stats.kstest(errors, stats.t(4).cdf).pvalue > 0.01
    assert (drawn[:, scale == 0] == matrix[scale == 0]).all()


def test_coefficients_are_those_of_least_squares_on_standardised_data():
    rng = np.random.default_rng(0)
    data = stats.zscore(rng.normal(size=(50, 4)) @ rng.normal(size=(4, 4)))
    expected = np.linalg.lstsq(data[:, [3, 0]], data[:, 1])[0]
    assert coefficients(np.corrcoef(data.T[[1, 3, 0]])) == pytest.approx(expected)
