import copy
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

import corrlib
from corrlib.cli import app
from corrlib.planning import chance_of_success, possible_z, power, sample_size, weigh_findings

PAIR = ("job satisfaction", "turnover intention")
CONTROLS = ["affective commitment", "age"]
CELLS = [-0.45, 0.6, 0.1, -0.5, -0.15, 0.2]


def words(planned):
    return " ".join(str(planned).split())


def pilot(r, n=200, pair=PAIR):
    return pd.DataFrame([(*pair, r, n)], columns=["x1", "x2", "r", "n"])


def believing(cells, z_sd):
    """A Predictor that gives these correlations, in the order of the pairs that `plan` asks for."""

    def predict(pairs, n):
        return corrlib.load_model().predict(pairs, n=n).assign(r=cells, z_sd=z_sd)

    model = copy.copy(corrlib.load_model())
    model.predict = predict
    return model


def regression_t(data):
    """The t of the first column's coefficient, in each sample's regression of its second column."""
    y, x = data[..., 1:2], data.copy()
    x[..., 1] = 1
    inverse = np.linalg.inv(x.mT @ x)
    b = inverse @ x.mT @ y
    variance = ((y - x @ b) ** 2).sum(axis=(1, 2)) / (x.shape[1] - x.shape[2])
    return b[:, 0, 0] / np.sqrt(variance * inverse[:, 0, 0])


@pytest.mark.parametrize(("r", "sizes"), [(0.1, (782, 783)), (0.3, (84, 85)), (-0.5, (28, 29))])
def test_sample_sizes_match_published_ones(r, sizes):
    assert sample_size(r) in sizes


def test_power_matches_a_published_value():
    assert power(0.5, 20) == pytest.approx(0.64, abs=0.005)
    assert power(pd.Series({"pay": 0.5}), 20)["pay"] == power(0.5, 20)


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
    chance = chance_of_success(possible_z(mean, sd, 5), n)
    assert chance == pytest.approx(successes.mean(), abs=0.015)


@given(st.floats(0.01, 0.9), st.floats(0.3, 0.99))
def test_the_sample_size_is_the_smallest_that_is_enough(r, wanted):
    n = sample_size(r, wanted)
    assert power(r, n) >= wanted
    assert n == 4 or power(r, n - 1) < wanted


@given(st.floats(0, 1), st.floats(0.05, 0.5))
def test_chance_grows_towards_that_of_the_right_sign(mean, sd):
    chances = chance_of_success(possible_z(mean, sd, 5), [10, 100, 1000, 10**7])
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
    assert np.tanh(bounds) == pytest.approx([planned.low, planned.high], abs=1e-3)


def test_a_plan_reaches_the_chance_it_promises():
    planned = corrlib.plan(*PAIR, effect=0.3, chance=0.7)
    assert planned.n_for_power == 85
    assert (
        planned.chance_at(planned.n_for_chance - 1) < 0.7 <= planned.chance_at(planned.n_for_chance)
    )
    assert "negative" in repr(planned)


def test_a_chance_out_of_reach_is_explained():
    model = believing([0.15], 0.15)
    planned = corrlib.plan(*PAIR, chance=0.99, model=model)
    assert planned.n_for_chance is None
    assert "No sample size reaches 99%" in words(planned)
    barely = corrlib.plan(*PAIR, chance=planned.best_chance - 0.005, model=model)
    assert barely.n_for_chance > 10_000
    assert "No sample size up to 10,000 reaches" in words(barely)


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


@given(st.floats(-0.9, 0.9), st.none() | st.sampled_from([0.2, -0.2]))
def test_direction_effect_and_prior_agree(r, effect):
    planned = corrlib.plan(*PAIR, effect=effect, model=believing([r], 0.15))
    assert (planned.effect < 0) == (planned.prior_mean < 0) == (r < 0)
    assert planned.best_chance >= 0.5
    assert ("positive" if r < 0 else "negative") not in words(planned)


def test_a_toss_up_asks_for_a_smallest_effect():
    model = believing([0.013], 0.15)
    planned = corrlib.plan(*PAIR, model=model)
    assert planned.toss_up
    assert planned.n_for_power is planned.n_for_chance is None
    assert re.search("toss-up.*smallest effect of interest", words(planned))
    assert "n = " not in words(planned)
    assert "is ±0.3 (two-sided" in words(corrlib.plan(*PAIR, effect=0.3, model=model))


def test_the_printed_prior_is_the_one_that_the_plan_uses():
    planned = corrlib.plan("job crafting", "job satisfaction", n=80)
    degrees, mean, scale = map(float, re.search(r"student_t\((.*?)\)", str(planned))[1].split(","))
    prior = stats.t(degrees, mean, scale)
    assert prior.std() == pytest.approx(planned.prior_sd, abs=0.003)
    assert prior.sf(0) == pytest.approx(planned.best_chance, abs=0.003)
    assert f"Student's t with {degrees} degrees of freedom" in words(planned)


def test_a_regression_matches_r():
    # R: with S holding these cells, solve(S[-2, -2], S[-2, 2]) and R2 with and without column 1.
    planned = corrlib.plan(*PAIR, controls=CONTROLS, model=believing(CELLS, 0.1))
    assert (planned.r, planned.beta, planned.delta_r2) == pytest.approx(
        (-0.21846, -0.23616, 0.03567), abs=1e-4
    )
    assert planned.zero_order == CELLS[0]


@pytest.mark.parametrize("z_sd", [1e-4, 0.12])
def test_a_regression_matches_simulated_studies(z_sd):
    planned = corrlib.plan(*PAIR, controls=CONTROLS, model=believing(CELLS, z_sd))
    rng, (i, j), n = np.random.default_rng(0), np.triu_indices(4, 1), planned.n_for_power
    expected = np.eye(4)
    expected[i, j] = expected[j, i] = CELLS
    # A Wishart matrix with 1 / z_sd² degrees of freedom has this doubt, and is always valid.
    truths = stats.wishart(z_sd**-2, expected).rvs(4000, rng)
    t = regression_t(rng.normal(size=(4000, n, 4)) @ np.linalg.cholesky(truths).mT)
    succeeded = np.mean(t < stats.t.ppf(0.025, n - 4))
    assert planned.chance_at(n) == pytest.approx(succeeded, abs=0.03)
    assert succeeded == pytest.approx(0.8, abs=0.02) or z_sd > 0.1


def test_predictions_that_no_matrix_can_hold_still_give_a_plan():
    planned = corrlib.plan(*PAIR, controls="age", model=believing([0.8, 0.8, -0.8], 0.2))
    assert -1 < planned.low < planned.r < planned.high < 1
    assert 0 < planned.delta_r2 < 1


def test_the_order_and_repeats_of_controls_do_not_matter():
    one = corrlib.plan(*PAIR, controls=CONTROLS, n=90)
    other = corrlib.plan(*PAIR, controls=[*CONTROLS[::-1], "AGE"], n=90)
    assert (one.r, one.chance_at_n) == pytest.approx((other.r, other.chance_at_n), abs=1e-5)
    assert abs(one.r) < abs(one.zero_order)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"controls": ["Job  Satisfaction"]}, "both tested and controlled"),
        ({"controls": [f"v{k}" for k in range(31)]}, "limit of 30"),
        ({"controls": CONTROLS, "n": 5}, "from 6"),
        ({"findings": pilot(0.1, None)}, "no sample size"),
        ({"pilot": True}, "no findings"),
    ],
)
def test_bad_designs_are_explained(arguments, message):
    with pytest.raises(corrlib.CorrlibError, match=message):
        corrlib.plan(*PAIR, **arguments)


@given(st.lists(st.tuples(st.floats(-0.8, 0.8), st.integers(10, 2000)), min_size=1, max_size=4))
def test_findings_are_weighed_by_bayes_rule(rows):
    studies, grid = pd.DataFrame(rows, columns=["r", "n"]), np.linspace(-12, 12, 6001)
    covariance = 0.04 * (0.5 + 0.5 * np.eye(len(rows) + 1)) + np.diag([0, *1 / (studies.n - 3)])
    points = np.c_[grid, np.tile(np.arctanh(studies.r), (len(grid), 1))]
    density = stats.multivariate_t([0.3] * len(covariance), covariance * 3 / 5, 5).pdf(points)
    mean = np.average(grid, weights=density)
    sd = np.average((grid - mean) ** 2, weights=density) ** 0.5
    assert weigh_findings(0.3, 0.2, 5, studies.r, studies.n, 0.5) == pytest.approx(
        (mean, sd), abs=2e-3
    )


def test_a_pilot_moves_the_plan_by_its_size_under_any_wording():
    before = corrlib.plan(*PAIR).r
    small, large = (corrlib.plan(*PAIR, findings=pilot(-0.1, n)).r for n in (20, 500))
    assert before < small < large < -0.1
    reworded = pilot(-0.1, 500, ("Intent to quit", "JOB SATISFACTION"))
    assert corrlib.plan(*PAIR, findings=reworded).r == pytest.approx(large)
    opposite = pilot(0.1, 500, ("job dissatisfaction", PAIR[1]))
    assert corrlib.plan(*PAIR, findings=opposite).r == pytest.approx(large)


@pytest.mark.parametrize(
    ("is_pilot", "common", "least", "most"),
    [(False, 0.2, 0.87, 0.93), (True, 0.8, 0.87, 0.93), (False, 0.8, 0.9, 1)],
    ids=["from elsewhere", "a pilot", "a pilot that was not declared"],
)
def test_intervals_after_a_finding_hold_simulated_studies(is_pilot, common, least, most):
    model, rng, n = believing([0.3], 0.2), np.random.default_rng(0), 200
    # A plan depends smoothly on the finding's r, so a few plans give all the others.
    grid = np.tanh(np.linspace(-0.9, 1.5, 17))
    plans = [corrlib.plan(*PAIR, findings=pilot(r), pilot=is_pilot, n=n, model=model) for r in grid]
    covariance = 0.2**2 * np.array([[1, common], [common, 1]]) + np.eye(2) / (n - 3)
    shape = covariance / stats.t(model.degrees).var()
    z = stats.multivariate_t([np.arctanh(0.3)] * 2, shape, model.degrees).rvs(20_000, rng)
    found, next_study = np.tanh(z).T
    low = np.interp(found, grid, [planned.low for planned in plans])
    high = np.interp(found, grid, [planned.high for planned in plans])
    assert least < np.mean((low < next_study) & (next_study < high)) < most


def test_findings_on_a_control_move_the_partial_correlation():
    overlap = pilot(0.9, 1000, (PAIR[1], "age"))
    planned = corrlib.plan(*PAIR, controls="age", findings=overlap, pilot=True)
    before = corrlib.plan(*PAIR, controls="age")
    assert planned.zero_order == pytest.approx(before.zero_order)
    assert planned.r < before.r - 0.02


def test_findings_on_other_variables_change_nothing_and_are_remarked():
    planned = corrlib.plan(*PAIR, findings=pilot(0.5, pair=("height", "weight")))
    assert planned.r == pytest.approx(corrlib.plan(*PAIR).r)
    assert "None of your findings" in words(planned)


def test_findings_that_the_model_has_pooled_are_not_counted_again(tiny_model, simulated):
    pair = tiny_model.pooled_pairs.iloc[0, :2].tolist()
    trained_on = pd.concat(corrlib.split(simulated, by="paper")[:2])
    alone = corrlib.plan(*pair, model=tiny_model)
    again = corrlib.plan(*pair, findings=trained_on, model=tiny_model)
    assert alone.papers >= 2
    assert (again.r, again.prior_sd) == pytest.approx((alone.r, alone.prior_sd))
    as_new = trained_on.assign(paper="new " + trained_on.paper.astype(str))
    assert corrlib.plan(*pair, findings=as_new, model=tiny_model).own_findings >= 2
    assert "custom model" in alone.preregistration


def test_a_difference_between_groups_comes_with_the_caution():
    assert "Never use" in words(corrlib.plan("salary", "age", controls="female"))
    assert "Never use" not in words(corrlib.plan("salary", "age"))


def test_a_plan_survives_pickling():
    planned = corrlib.plan(*PAIR, controls="age", n=50)
    twin = pickle.loads(pickle.dumps(planned))
    assert twin == planned
    assert str(twin) == str(planned)


def test_the_paragraph_has_what_a_preregistration_needs():
    planned = corrlib.plan(*PAIR, controls=CONTROLS, effect=0.2, alpha=0.01)
    needed = ["predicted", "corrlib 0.", "alpha = 0.01", "affective commitment and age", "-0.2 "]
    for text in [*needed, f"{planned.n_for_power} participants give 80% power"]:
        assert text in planned.preregistration


def test_the_command(tmp_path):
    (tmp_path / "pilot.csv").write_text(f"x1,x2,r\n{PAIR[0]},{PAIR[1]},-0.1\n")
    options = ["--control", "age", "--effect", "0.3", "--n", "99", "--findings-n", "40", "--csv"]
    result = CliRunner().invoke(
        app, ["plan", *PAIR, *options, "--findings", f"{tmp_path}/pilot.csv", "--pilot"]
    )
    row = pd.read_csv(io.StringIO(result.stdout)).iloc[0]
    assert (row.n_for_power, row.n, row.effect) == (86, 99, -0.3)
    expected = corrlib.plan(*PAIR, controls="age", findings=pilot(-0.1, 40), pilot=True)
    assert row.r == pytest.approx(expected.r, abs=1e-4)
