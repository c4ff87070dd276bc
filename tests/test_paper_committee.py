import pickle
import shutil
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corrlib
from corrlib import CorrlibError
from corrlib.paper import committee

PAIRS = [("job satisfaction", "turnover intention"), ("age", "an unseen name")]


def small(checkpoints, members=2):
    return corrlib.PaperCommittee(0, members, checkpoints=checkpoints, max_epochs=1, lstm_units=8)


@pytest.fixture(scope="module")
def findings(simulated):
    return simulated.head(600).assign(x1=lambda frame: frame["x1"].str.split().str[0], x2="age")


@pytest.fixture(scope="module")
def model(findings, tmp_path_factory):
    return small(tmp_path_factory.mktemp("members")).fit(findings)


def test_members_follow_the_supplement():
    recipes = pd.DataFrame(corrlib.PaperCommittee().recipes)
    assert len(recipes) == recipes["seed"].nunique() == 50
    ranges = {"lstm_units": (150, 250), "dense_units": (100, 200)}
    ranges |= {"lstm_dropout": (0.1, 0.2), "dense_dropout": (0.1, 0.2)}
    for column, (low, high) in ranges.items():
        assert recipes[column].between(low, high).all()
        assert np.ptp(recipes[column]) > 0.8 * (high - low)
    fixed = recipes[["lstm_layers", "batch_size", "patience", "output"]].drop_duplicates()
    assert fixed.to_numpy().tolist() == [[1, 512, 3, "linear"]]


@given(st.integers(2, 300), st.integers(0, 1000))
def test_no_row_is_on_both_sides_of_a_replicate(count, seed):
    train, validation = committee.draw_rows(count, seed)
    assert len(train) and len(validation) and len(train) + len(validation) == count
    assert not set(train) & set(validation)


def test_a_replicate_is_a_bootstrap_with_a_tenth_held_out():
    train, validation = committee.draw_rows(100_000, 0)
    assert len({*train, *validation}) / 100_000 == pytest.approx(1 - 1 / np.e, abs=0.005)
    assert len(validation) == pytest.approx(10_000, rel=0.03)


def test_it_gives_the_mean_and_sample_deviation_of_its_members(model):
    first, second = model.predict_members(PAIRS)
    predicted = model.predict(PAIRS)
    np.testing.assert_allclose(predicted["r"], (first + second) / 2)
    np.testing.assert_allclose(predicted["disagreement"], abs(first - second) / 2**0.5)
    assert (predicted["disagreement"] > 0).all()
    assert model.predict([]).empty


def test_an_interrupted_run_resumes(model, findings, tmp_path, monkeypatch):
    ready, asked = {member.recipe: member for member in model.members()}, []

    def train_member(recipe, examples, suit_device):
        asked.append(model.recipes.index(recipe))
        if len(asked) == 2:
            raise KeyboardInterrupt
        return ready[recipe]

    monkeypatch.setattr(committee, "train_member", train_member)
    with pytest.raises(KeyboardInterrupt):
        small(tmp_path).fit(findings)
    resumed = small(tmp_path).fit(findings)
    assert asked == [0, 1, 1]
    pd.testing.assert_frame_equal(resumed.predict(PAIRS), model.predict(PAIRS))

    damaged = next(tmp_path.rglob("*.npz"))
    damaged.write_bytes(damaged.read_bytes()[:1000])
    small(tmp_path).fit(findings)
    assert len(asked) == 4
    small(tmp_path).fit(findings.assign(r=-findings["r"]))
    assert len(asked) == 6


def test_a_saved_committee_stands_alone(model, tmp_path):
    model.save(tmp_path / "first")
    corrlib.load_model(tmp_path / "first").save(tmp_path / "first")
    (tmp_path / "first").rename(tmp_path / "moved")
    loaded = corrlib.load_model(tmp_path / "moved")
    assert loaded.recipes == model.recipes
    pd.testing.assert_frame_equal(loaded.predict(PAIRS), model.predict(PAIRS))
    shutil.rmtree(tmp_path / "moved")
    copied = pickle.loads(pickle.dumps(loaded))
    pd.testing.assert_frame_equal(copied.predict(PAIRS), model.predict(PAIRS))


def test_batches_suit_the_device_unless_they_are_fixed(model, findings, tmp_path, monkeypatch):
    ready = next(model.members())
    monkeypatch.setattr("corrlib.training.on_gpu", lambda: True)
    monkeypatch.setattr(
        committee.Trained, "fit", lambda recipe, *_, label: replace(ready, recipe=recipe)
    )
    for settings, size in [({}, committee.GPU_BATCH), ({"batch_size": 512}, 512)]:
        fitted = corrlib.PaperCommittee(0, 2, checkpoints=tmp_path, **settings).fit(findings)
        assert [member.recipe.batch_size for member in fitted.members()] == [size, size]
    assert ready.recipe.batch_size == 512


def test_a_dask_cluster_trains_the_same_members(model, findings, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", **local) as client:
        with joblib.parallel_config(backend="dask"):
            remote = small(tmp_path).fit(findings)
        trained_there = client.run(lambda: "keras" in __import__("sys").modules)
    assert list(trained_there.values()) == [True]
    np.testing.assert_allclose(
        remote.predict_members(PAIRS), model.predict_members(PAIRS), atol=1e-4
    )


def test_mistakes_are_named():
    with pytest.raises(CorrlibError, match="members is 1"):
        corrlib.PaperCommittee(members=1)
    with pytest.raises(CorrlibError, match="not been trained"):
        corrlib.PaperCommittee().predict(PAIRS)
