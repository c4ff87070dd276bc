"""Training, on the simulated corpus, whose true correlations are known."""

import pickle

import numpy as np
import pandas as pd
import pytest

import corrlib
from corrlib import CorrlibError
from corrlib.predictor.calibration import Calibration, pool_papers
from corrlib.text.atlas import load_atlas
from experiments.predictor import TINY_SETTINGS


@pytest.fixture(scope="module")
def fresh():
    return corrlib.simulate(papers=200, seed=1)


def test_it_learns_the_truth_and_beats_the_baseline(simulated, fresh):
    baseline = corrlib.MeanValueBaseline().fit(simulated).predict(fresh)
    assert baseline.r.corr(fresh.truth) < 0.5
    # The invented truths are not the atlas's, so they take more than the usual training.
    model = corrlib.Predictor(epochs=12, table_steps=0).fit(simulated)
    assert model.predict(fresh).r.corr(fresh.truth) > 0.8


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_new_papers(tiny_model, fresh, level):
    scores = corrlib.score(fresh, tiny_model.predict(fresh, level=level))
    assert scores.value["coverage"] == pytest.approx(level, abs=0.05)


def test_a_saved_model_answers_the_same(tiny_model, fresh, tmp_path):
    tiny_model.save(tmp_path / "model")
    loaded = corrlib.load_model(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(fresh), tiny_model.predict(fresh), atol=1e-6)
    assert loaded.card == tiny_model.card
    assert "metaBUS" not in loaded.card


def test_the_same_seed_gives_the_same_model(tiny_model, simulated, fresh):
    np.random.seed(7)  # noqa: NPY002
    again = corrlib.Predictor(seed=0, **TINY_SETTINGS).fit(*corrlib.split(simulated)[:2])
    assert np.random.get_state()[1][0] == 7, "fit reseeded the user's generator"  # noqa: NPY002
    pd.testing.assert_frame_equal(again.predict(fresh), tiny_model.predict(fresh), check_exact=True)
    assert again.tables.stretch == tiny_model.tables.stretch


def test_a_model_can_be_pickled(tiny_model, fresh):
    expected = tiny_model.predict(fresh.head(50))
    copied = pickle.loads(pickle.dumps(tiny_model))
    pd.testing.assert_frame_equal(copied.predict(fresh.head(50)), expected, atol=1e-6)


def test_a_saved_model_needs_none_of_the_librarys_word_lists(tiny_model, tmp_path, monkeypatch):
    pairs = [("low OCB (T2)", "job satisfation"), ("fondness for meetings", "intention to stay")]
    tiny_model.save(tmp_path / "model")
    monkeypatch.setattr("corrlib.text.atlas.descriptions.SOURCE", tmp_path / "gone")
    monkeypatch.setattr("corrlib.predictor.load_atlas", None)
    answers = corrlib.load_model(tmp_path / "model").predict(pairs)
    pd.testing.assert_frame_equal(answers, tiny_model.predict(pairs), atol=1e-6)


def test_earlier_papers_pull_the_prediction_and_no_single_finding_is_kept(simulated, tmp_path):
    # Thirty pairs that the names say nothing about: each has a true r, and eight papers.
    rng = np.random.default_rng(0)
    names = load_atlas().best_known[:62]
    truths = pd.DataFrame({"x1": names[:30], "x2": names[30:60], "truth": np.tile([0.5, -0.5], 15)})
    reports = pd.concat([truths.assign(paper=f"extra {k}", study=k, n=300) for k in range(8)])
    reports["r"] = reports.truth + rng.normal(0, 0.06, len(reports))
    lone = pd.DataFrame({"x1": [names[60]], "x2": names[61], "r": 0.9, "n": 300, "paper": "lone"})
    findings = pd.concat([simulated.head(600), reports, lone, lone.assign(study=2)])
    model = corrlib.Predictor(epochs=1, table_steps=0).fit(findings)

    pooled = model.predict(truths)
    assert (pooled.papers >= 8).all()
    assert (pooled.r - truths.truth).abs().mean() < 0.1
    unreported = model.predict(truths.assign(x2=truths.x2[::-1].to_numpy()))
    assert pooled.z_sd.mean() < 0.8 * unreported.z_sd.mean()
    assert model.predict(lone).papers.item() == 0


def test_papers_are_pooled_on_fishers_z_and_each_counts_once():
    # By hand: paper a's mean z is 0.3 and b's is 0.5. Their variance, 0.02, less the sampling
    # variance, 0.01, is shrunk toward 0.12 squared: (0.01 + 4 * 0.0144) / 5 = 0.01352.
    rows = {"pair": [7, 7, 7, 8], "paper": [*"aaba"], "r": np.tanh([0.2, 0.4, 0.5, 0.1]), "n": 103}
    pooled = pool_papers(pd.DataFrame(rows))
    assert pooled.index.tolist() == [7]
    expected = [2, 0.4, (0.02352 / 2) ** 0.5, 0.01352**0.5]
    assert pooled.loc[7].tolist() == pytest.approx(expected, abs=1e-3)


def test_calibration_separates_doubt_from_sampling_error():
    rng, size = np.random.default_rng(0), 8000
    answers = pd.DataFrame({"r": rng.uniform(-0.4, 0.4, size), "familiarity": rng.random(size)})
    answers = answers.assign(likeness=0.3, error=0.15, other_familiarity=1.0, papers=0)
    answers = answers.assign(pooled_z=np.nan, pooled_se=np.nan, tau=np.nan)
    doubt, n = 0.1 * np.exp(1 - answers.familiarity), rng.choice([20.0, 100.0, 1000.0], size)
    z = 0.8 * np.arctanh(answers.r) + rng.normal(0, doubt) + rng.normal(0, (n - 3) ** -0.5)
    answers = {part: values.to_numpy() for part, values in answers.items()}
    fitted = Calibration.fit(answers, np.tanh(z).to_numpy(), n)
    assert fitted.stretch == pytest.approx(0.8, abs=0.05)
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
