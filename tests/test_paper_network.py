import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corrlib
from corrlib import CorrlibError
from corrlib.paper import network
from corrlib.paper.examples import RUN_LENGTH, Examples, PrefixTree, order_by_study
from corrlib.paper.network import Recipe
from corrlib.text.words import Vocabulary

SMALL = {"lstm_units": 32, "dense_units": 64, "batch_size": 128, "learning_rate": 0.003}
PAIRS = pd.DataFrame(
    [
        ("job satisfaction", "turnover intention"),
        ("job", "job satisfaction of the supervisor at the second time of asking"),
        ("%", "job satisfaction"),
        ("turnover intention", "job satisfaction"),
    ],
    columns=["x1", "x2"],
)


@pytest.fixture(scope="module")
def splits(simulated):
    return corrlib.split(simulated, by="row")


@pytest.fixture(scope="module")
def model(splits):
    return corrlib.PaperNetwork(seed=0, patience=2, batching="shuffle", **SMALL).fit(*splits[:2])


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=5), min_size=1), st.data())
def test_a_batch_spells_its_names_with_each_prefix_once(names, data):
    chosen = data.draw(st.lists(st.integers(0, len(names) - 1), min_size=1))
    batch = PrefixTree(names, np.arange(4)[:, None]).inputs(np.array(chosen))
    starts, prefixes = batch["starts"][0], []
    for node, (word, parent) in enumerate(zip(batch["words"], batch["parents"], strict=True)):
        level = np.searchsorted(starts, node, "right") - 1
        before = prefixes[starts[level - 1] + parent] if level else ()
        prefixes.append((*before, batch["vectors"][word, 0]))
    assert [list(prefixes[end]) for end in batch["ends"]] == [names[k] for k in chosen]
    expected = {tuple(names[k][: n + 1]) for k in chosen for n in range(len(names[k]))}
    assert sorted(prefixes) == sorted(expected)


def test_the_default_network_has_the_size_of_the_supplement():
    recipe = corrlib.PaperNetwork().recipe
    built = recipe.build(300)
    assert built.count_params() == 2 * 4 * 300 * 601 + 350 * 601 + 351
    assert (recipe.batch_size, recipe.max_epochs, recipe.patience) == (1024, 200, 8)
    assert built.get_weights()[0].std() == pytest.approx((2 / 300) ** 0.5, rel=0.02)


@pytest.mark.parametrize("length", [None, 20])
def test_outputs_equal_plain_keras_whatever_its_padding(model, length):
    from benchmarks import plain_keras

    names = plain_keras.pad(model.vocabulary, PAIRS, length)
    plain = plain_keras.build(model.vocabulary.table, model.recipe)
    plain_keras.copy_weights(model.trained.weights, plain)
    expected = np.ravel(plain.predict_on_batch(names))
    assert np.ptp(expected) > 0.05
    np.testing.assert_allclose(model.predict(PAIRS)["r"], expected, atol=1e-5)
    examples = Examples.of(PAIRS.assign(r=0, paper=0, study=0), model.vocabulary)
    in_keras = model.trained.network(examples.inputs(np.arange(len(PAIRS))))
    np.testing.assert_allclose(np.ravel(in_keras), expected, atol=1e-5)


def test_a_training_step_equals_that_of_plain_keras():
    import keras
    from benchmarks import plain_keras

    recipe, vocabulary = Recipe(lstm_dropout=0, dense_dropout=0, **SMALL), Vocabulary()
    examples = Examples.of(PAIRS.assign(r=0, paper=0, study=0), vocabulary)
    batch = examples.inputs(np.arange(len(PAIRS)))
    ours, plain = recipe.build(300), plain_keras.build(vocabulary.table, recipe)
    before, r = ours.get_weights(), np.array([[-0.5], [0.3], [0.1], [-0.4]])
    plain_keras.copy_weights(before, plain)
    for each, inputs in (ours, batch), (plain, plain_keras.pad(vocabulary, PAIRS)):
        each.compile(keras.optimizers.SGD(1.0), "mse", run_eagerly=True)
        each.train_on_batch(inputs, r)
    for old, new, expected in zip(before, ours.get_weights(), plain.trainable_weights, strict=True):
        assert np.abs(new - old).max() > 1e-4
        np.testing.assert_allclose(new, expected.numpy(), atol=1e-5)


def test_it_learns_and_keeps_its_best_epoch(model, splits):
    _, validation, test = splits
    assert model.predict(test)["r"].corr(test["r"]) > 0.6
    loss = model.history["val_loss"]
    assert len(loss) == loss.idxmin() + 2
    error = model.predict(validation)["r"] - validation["r"]
    assert (error**2).mean() == pytest.approx(loss.min(), rel=1e-4)


def test_a_prediction_depends_on_its_own_pair_alone(model, splits, monkeypatch):
    pairs = pd.concat([PAIRS, splits[0][["x1", "x2"]].head(4)]).set_axis([7, 7, 3, 1] * 2)
    fresh, together = pickle.loads(pickle.dumps(model)), model.predict(pairs)
    assert together[["x1", "x2"]].equals(pairs)
    fresh.encoded.clear()
    assert fresh.predict(pairs.tail(1))["r"].item() == pytest.approx(
        together["r"].iloc[-1], abs=1e-6
    )
    monkeypatch.setattr(network, "AT_ONCE", 3)
    monkeypatch.setattr(network, "REMEMBERED_NAMES", 0)
    np.testing.assert_allclose(fresh.predict(pairs)["r"], together["r"], atol=1e-6)
    assert list(model.predict([])) == ["x1", "x2", "r"]


def test_a_saved_model_still_looks_up_new_words(model, splits, tmp_path):
    model.save(tmp_path / "model")
    loaded = corrlib.load_model(tmp_path / "model")
    new = [("wages", "age"), ("loneliness", "age")]
    assert not {"wages", "loneliness"} & loaded.vocabulary.index.keys()
    pd.testing.assert_frame_equal(loaded.predict(new), model.predict(new))
    assert loaded.predict(new)["r"].nunique() == 2
    pd.testing.assert_frame_equal(loaded.history, model.history)
    pd.testing.assert_frame_equal(loaded.predict(splits[2]), model.predict(splits[2]), atol=1e-6)


def test_a_saved_model_predicts_without_keras(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model")
    monkeypatch.setattr("corrlib.training.import_keras", None)
    predicted = corrlib.load_model(tmp_path / "model").predict(PAIRS)
    pd.testing.assert_frame_equal(predicted, model.predict(PAIRS), atol=1e-6)


def test_a_seed_repeats_on_a_bare_table_and_a_new_fit_forgets_the_old(simulated):
    bare = simulated[["x1", "x2", "r"]].head(300).assign(x1="age", x2="pay")
    model = corrlib.PaperNetwork(1, 1, **SMALL)
    first = model.fit(bare).predict(PAIRS)
    model.encoded = {name: 0 * row for name, row in model.encoded.items()}
    pd.testing.assert_frame_equal(model.fit(bare).predict(PAIRS), first)


def test_ordering_by_study_uses_each_finding_once_in_runs():
    studies = np.random.default_rng(0).permutation(np.repeat(np.arange(20), 2 * RUN_LENGTH))
    order = order_by_study(studies, np.random.default_rng(0))
    assert sorted(order) == list(range(len(studies)))
    runs = studies[order].reshape(-1, RUN_LENGTH)
    assert (runs == runs[:, :1]).all()
    assert (runs[::2, 0] != runs[1::2, 0]).any()


def test_plain_shuffling_mixes_the_studies(simulated):
    examples, counts = Examples.of(simulated, Vocabulary()), {}
    for batching in ("study", "shuffle"):
        recipe = Recipe(batching=batching)
        order = recipe.order(np.arange(len(simulated)), examples.studies, epoch=0)
        counts[batching] = len(set(examples.studies[order[:100]]))
    assert counts["study"] < 15 < 50 < counts["shuffle"]


@pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch, as a second Keras backend")
def test_another_backend_trains_with_the_same_gradients():
    script = (
        "import corrlib, test_paper_network as tests\n"
        "tests.test_a_training_step_equals_that_of_plain_keras()\n"
        "corrlib.PaperNetwork(0, 1, lstm_units=4).fit(corrlib.simulate(3))\n"
    )
    environment = os.environ | {"KERAS_BACKEND": "torch"}
    subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=Path(__file__).parent, check=True
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: corrlib.PaperNetwork().predict(PAIRS), "not been trained"),
        (lambda: corrlib.PaperNetwork(max_epochs=0), "max_epochs is 0"),
        (lambda: corrlib.PaperNetwork(batching="paper"), "batching is 'paper'"),
        (lambda: corrlib.PaperNetwork().fit(PAIRS.head(1).assign(r=0)), "at least two"),
        (lambda: corrlib.PaperNetwork().fit(PAIRS[:0].assign(r=0), PAIRS.assign(r=0)), "no find"),
        (lambda: corrlib.PaperNetwork().fit(PAIRS.assign(r=4)), "outside -1 to 1"),
        (lambda: corrlib.PaperNetwork(vectors="numberbatch").fit(PAIRS.assign(r=0)), "17.06"),
        (lambda: corrlib.PaperNetwork(punctuation="keep").fit(PAIRS.assign(r=0)), "'keep'"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(CorrlibError, match=message):
        call()
