"""Training, on the simulated corpus, whose true correlations are known."""

import numpy as np
import pandas as pd
import pytest

import corrlib
from corrlib import CorrlibError
from corrlib.predictor.calibration import Calibration
from experiments.predictor import TINY_SETTINGS


@pytest.fixture(scope="module")
def fresh():
    return corrlib.simulate(papers=200, seed=1)


def test_it_learns_the_truth_and_beats_the_baseline(tiny_model, simulated, fresh):
    baseline = corrlib.MeanValueBaseline().fit(simulated).predict(fresh)
    assert baseline.r.corr(fresh.truth) < 0.5
    assert tiny_model.predict(fresh).r.corr(fresh.truth) > 0.8


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_new_papers(tiny_model, fresh, level):
    scores = corrlib.score(fresh, tiny_model.predict(fresh, level=level))
    assert scores.value["coverage"] == pytest.approx(level, abs=0.05)


def test_a_saved_model_answers_the_same(tiny_model, fresh, tmp_path):
    tiny_model.save(tmp_path / "model")
    loaded = corrlib.load_model(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(fresh), tiny_model.predict(fresh))
    assert loaded.card == tiny_model.card
    assert "metaBUS" not in loaded.card


def test_the_same_seed_gives_the_same_model(tiny_model, simulated, fresh):
    np.random.seed(7)  # noqa: NPY002
    again = corrlib.Predictor(seed=0, **TINY_SETTINGS).fit(*corrlib.split(simulated)[:2])
    assert np.random.get_state()[1][0] == 7, "fit reseeded the user's generator"  # noqa: NPY002
    pd.testing.assert_frame_equal(again.predict(fresh), tiny_model.predict(fresh), check_exact=True)
    assert again.tables.calibration == tiny_model.tables.calibration


def test_validation_by_row_adds_recall_of_the_training_studies_alone(simulated, tmp_path):
    # Each study gets names of its own that say nothing, so only its other rows can help.
    findings = simulated[simulated.study < 30]
    labels = [findings[side] + findings.study.astype(str) for side in ("x1", "x2")]
    codes = pd.concat(labels).factorize()[0].reshape(2, -1)
    findings = findings.assign(x1=[f"v{k}" for k in codes[0]], x2=[f"v{k}" for k in codes[1]])
    train, validation, test = corrlib.split(findings, by="row")
    corrlib.Predictor(**TINY_SETTINGS).fit(train, validation).save(tmp_path)
    model = corrlib.load_model(tmp_path)
    recalled, apart = model.predict(test), [(findings.x1.iloc[0], findings.x2.iloc[-1])]
    across = model.predict(apart)
    model._recall = None
    assert recalled.r.corr(test.r) > model.predict(test).r.corr(test.r) + 0.2
    pd.testing.assert_frame_equal(model.predict(apart), across)


def test_calibration_separates_doubt_from_sampling_error():
    rng, size = np.random.default_rng(0), 8000
    answers = pd.DataFrame({"r": rng.uniform(-0.6, 0.6, size), "familiarity": rng.random(size)})
    answers = answers.assign(cosine=0.3, spread=0.15, discord=0.05, other_familiarity=1.0)
    doubt, n = 0.1 * np.exp(1 - answers.familiarity), rng.choice([20.0, 100.0, 1000.0], size)
    z = 0.8 * np.arctanh(answers.r) + rng.normal(0, doubt) + rng.normal(0, (n - 3) ** -0.5)
    answers = {part: values.to_numpy() for part, values in answers.items()}
    fitted = Calibration.fit(answers, np.tanh(z).to_numpy(), n)
    assert fitted.shrink == pytest.approx(0.8, abs=0.02)
    assert fitted.lean == 0
    assert (fitted(answers)["z_sd"] / doubt).mean() == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda f: corrlib.Predictor().fit(f.head(20)), "20 findings to train on"),
        (lambda f: corrlib.Predictor().fit(f.assign(paper="one")), "from one paper"),
        (lambda f: corrlib.Predictor().fit(f, f.drop(columns="x2")), "validation has no column"),
        (lambda f: corrlib.Predictor().predict(f), "not been trained"),
        (lambda f: corrlib.Predictor(folds=1), "folds is 1"),
    ],
)
def test_what_cannot_be_trained_is_refused(simulated, attempt, message):
    with pytest.raises(CorrlibError, match=message):
        attempt(simulated)
