"""The training loop. No test here needs a GPU: those about one check the settings that it gets."""

import os
import sys
from unittest import mock

import numpy as np
import pytest

from corrlib import CorrlibError, training

X = np.linspace(-1, 1, 12, dtype=np.float32)[:, None]


def line(slope=0.0):
    keras = training.import_keras()
    start = keras.initializers.Constant(slope)
    layer = keras.layers.Dense(1, use_bias=False, kernel_initializer=start)
    return keras.Sequential([keras.Input((1,)), layer])


def descend(network, epochs, rate=0.5, momentum=0.0, **options):
    optimizer = training.import_keras().optimizers.SGD(rate, momentum)
    return training.train(network, optimizer, "mse", lambda _: [(X, 2 * X)], epochs, **options)


def test_each_batch_is_one_step_of_gradient_descent():
    network = line()
    history = descend(network, 3)
    gaps = 2 * (1 - np.mean(X**2)) ** np.arange(4)
    np.testing.assert_allclose(history["loss"], gaps[:3] ** 2 * np.mean(X**2), rtol=1e-5)
    assert network.get_weights()[0].item() == pytest.approx(2 - gaps[3])


def test_it_stops_early_and_returns_to_the_best_epoch():
    network = line()
    history = descend(network, 50, validation=[(X[:2], X[:2]), (X[2:], X[2:])], patience=3)
    assert len(history) == history["val_loss"].idxmin() + 3 < 50
    error = network.get_weights()[0].item() * X - X
    assert np.mean(error**2) == pytest.approx(history["val_loss"].min(), rel=1e-4)


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    unbroken, resumed = line(), line(slope=9)
    descend(unbroken, 4, momentum=0.5)
    descend(line(), 2, momentum=0.5, checkpoints=tmp_path)
    assert descend(resumed, 4, momentum=0.5, checkpoints=tmp_path).index.tolist() == [3, 4]
    np.testing.assert_allclose(resumed.get_weights(), unbroken.get_weights())
    assert len(list(tmp_path.iterdir())) == 1


def test_divergence_is_an_error():
    with pytest.raises(CorrlibError, match="diverged"):
        descend(line(), 5, rate=1e30)


def test_many_shapes_are_not_compiled_one_by_one():
    keras, traces = training.import_keras(), []
    network = keras.Sequential([keras.Input((None, 1)), keras.layers.Dense(1)])
    tables = [np.ones((count, size, 1), np.float32) for count in (1, 2, 3) for size in range(2, 9)]

    def loss(target, output):
        traces.append(output.shape)
        return keras.ops.mean(keras.ops.square(target - output))

    training.train(
        network, keras.optimizers.SGD(), loss, lambda _: zip(tables, tables, strict=True)
    )
    assert not network.jit_compile
    assert len(traces) <= 2


def test_a_gpu_is_shared_and_repeats_a_seed(monkeypatch):
    import tensorflow as tf

    monkeypatch.delenv("TF_FORCE_GPU_ALLOW_GROWTH", raising=False)
    for gpus in ([], ["GPU:0"]):
        with (
            mock.patch.object(tf.config, "list_physical_devices", return_value=gpus),
            mock.patch.object(tf.config.experimental, "enable_op_determinism") as enable,
        ):
            training.import_keras.__wrapped__()
        assert enable.call_count == len(gpus)
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"


@pytest.mark.parametrize(
    ("device", "size"), [("/job:localhost/device:CPU:0", 1), ("/device:GPU:0", 8), ("cuda:0", 8)]
)
def test_the_batch_suits_the_device(device, size):
    with mock.patch.object(training.import_keras().ops, "ones") as ones:
        ones.return_value.__add__.return_value.device = device
        assert training.batch_size(cpu=1, gpu=8) == size


def test_without_keras_the_error_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "keras", None)
    with pytest.raises(CorrlibError, match=r'pip install "\.\[train\]"'):
        training.import_keras.__wrapped__()
