import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import corrlib
from corrlib.planning import chance_of_success, power, sample_size

PAIR = ("job satisfaction", "turnover intention")


@pytest.mark.parametrize(("r", "sizes"), [(0.1, (782, 783)), (0.3, (84, 85)), (-0.5, (28, 29))])
def test_sample_sizes_match_published_ones(r, sizes):
    assert sample_size(r) in sizes


def test_power_matches_a_published_value():
    assert power(0.5, 20) == pytest.approx(0.64, abs=0.005)


@pytest.mark.parametrize("alpha", [0.01, 0.05])
def test_power_without_an_effect_is_alpha(alpha):
    assert power(0, 200, alpha) == pytest.approx(alpha, rel=0.02)


@pytest.mark.parametrize(("mean", "sd", "n"), [(0.3, 0.2, 60), (-0.1, 0.15, 150), (0.5, 0.3, 15)])
def test_chance_matches_simulated_studies(mean, sd, n):
    rng = np.random.default_rng(0)
    true_r = np.tanh(mean + sd * rng.standard_t(5, (10_000, 1)) / stats.t(5).std())
    x, noise = rng.normal(size=(2, 10_000, n))
    found = stats.pearsonr(x, true_r * x + np.sqrt(1 - true_r**2) * noise, axis=1)
    successes = (found.pvalue < 0.05) & (found.statistic > 0)
    assert chance_of_success(mean, sd, n, 5) == pytest.approx(successes.mean(), abs=0.015)


@given(st.floats(0.01, 0.9), st.floats(0.3, 0.99))
def test_the_sample_size_is_the_smallest_that_is_enough(r, wanted):
    n = sample_size(r, wanted)
    assert power(r, n) >= wanted
    assert n == 4 or power(r, n - 1) < wanted


@given(st.floats(0, 1), st.floats(0.05, 0.5))
def test_chance_grows_towards_that_of_the_right_sign(mean, sd):
    chances = chance_of_success(mean, sd, [10, 100, 1000, 10**7], 5)
    ceiling = stats.t(5, mean, sd / stats.t(5).std()).sf(0)
    assert (np.diff(chances) > -1e-3).all()
    assert chances[-1] == pytest.approx(ceiling, abs=0.01)


def test_the_prior_leaves_out_sampling_error():
    small, large = corrlib.plan(*PAIR, n=20), corrlib.plan(*PAIR, n=2000)
    assert small.prior_sd == large.prior_sd
    assert small.low < large.low < large.high < small.high
    assert np.tanh(small.prior_mean) == pytest.approx(small.r)


@pytest.mark.parametrize("pair", [PAIR, ("self-promotion", "formalization")])
def test_the_prior_and_sampling_error_give_back_the_interval(pair):
    planned = corrlib.plan(*pair, n=103)
    scale = np.hypot(planned.prior_sd, 0.1) / stats.t(planned.degrees).std()
    bounds = stats.t(planned.degrees, planned.prior_mean, scale).interval(0.9)
    assert np.tanh(bounds) == pytest.approx([planned.low, planned.high])


def test_a_plan_reaches_the_chance_it_promises():
    planned = corrlib.plan(*PAIR, effect=0.3, chance=0.7)
    assert planned.n_for_power == 85
    assert (
        planned.chance_at(planned.n_for_chance - 1) < 0.7 <= planned.chance_at(planned.n_for_chance)
    )
    assert "negative" in repr(planned)


def test_a_chance_out_of_reach_is_explained():
    planned = corrlib.plan("age", "openness to experience", chance=0.99)
    assert planned.n_for_chance is None
    assert "No sample size reaches 99%" in repr(planned)


def test_no_sample_is_enough_for_no_effect():
    assert sample_size(0.0) is None


@pytest.mark.parametrize(
    "bad",
    [{"n": 3}, {"n": 50.5}, {"power": 80}, {"chance": 0}, {"alpha": np.nan}, {"effect": 0}],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(corrlib.CorrlibError, match=f"^{next(iter(bad))} is"):
        corrlib.plan(*PAIR, **bad)


def test_other_models_are_refused(simulated):
    with pytest.raises(corrlib.CorrlibError, match="needs a Predictor"):
        corrlib.plan(*PAIR, model=corrlib.MeanValueBaseline().fit(simulated))
