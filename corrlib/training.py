"""The one training loop of every Keras model, and what it needs to know about the device.

The loop calls ``train_on_batch``. On TensorFlow, ``Model.fit`` starts a thread that tunes its
input pipeline, and on a busy machine it can wait for ever for that thread to end.
"""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.errors import CorrlibError
from corrlib.storage import atomic_path

Batch = tuple[Any, ...]
"""The arguments of ``train_on_batch``: inputs, targets and, optionally, a weight for each row."""


@cache
def import_keras() -> Any:
    """Import Keras, set up so that processes can share a GPU and a seed repeats on it."""
    # Without these, the first process to use a GPU reserves all of its memory.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        import keras
    except ImportError as error:
        raise CorrlibError(
            f"Training needs Keras and TensorFlow ({error}). Install them by running this in the "
            'folder that you installed corrlib from: pip install ".[train]"'
        ) from error
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        # Each new network is traced anew, which TensorFlow takes for a mistake.
        logging.getLogger("tensorflow").addFilter(lambda note: "retracing" not in note.getMessage())
        if tf.config.list_physical_devices("GPU"):
            tf.config.experimental.enable_op_determinism()
    return keras


def on_gpu() -> bool:
    """Whether Keras computes on a GPU, with whichever backend."""
    device = str((import_keras().ops.ones(2) + 1).device).lower()
    return any(kind in device for kind in ("gpu", "cuda", "mps"))


def batch_size(*, cpu: int, gpu: int) -> int:
    """The size for this device. A GPU spends most of a small batch waiting for the next."""
    return gpu if on_gpu() else cpu


def train(
    network: Any,
    optimizer: Any,
    loss: Any,
    batches: Callable[[int], Iterable[Batch]],
    epochs: int = 1,
    *,
    validation: Sequence[Batch] = (),
    patience: int | None = None,
    checkpoints: Path | None = None,
    label: str | None = "Training",
    steps: int | None = None,
) -> pd.DataFrame:
    """Train a built Keras model in place.

    Parameters
    ----------
    network, optimizer, loss
        As for ``network.compile``. The first axis of any input may vary between batches, so the
        network must read its length with ``ops.shape``.
    batches : callable
        Given an epoch's number, from 0, it returns that epoch's batches.
    validation : list of batches, optional
        If given, the network ends with the weights of the epoch that did best on them.
    patience : int, optional
        Stop after this many epochs without a better validation loss.
    checkpoints : path, optional
        A folder for this run alone. The network and the optimiser are kept there after each
        epoch, and a later call goes on from the last one.
    label, steps
        The title of the progress bar, or None for no bar, and the total number of batches.

    Returns
    -------
    DataFrame
        A row for each epoch that this call ran, numbered from 1: loss, val_loss, and the seconds
        and cpu_seconds since the start.
    """
    started, cpu_started = time.perf_counter(), time.process_time()
    _compile(network, optimizer, loss)
    first = _resume(network, checkpoints) if checkpoints else 0
    history = []
    best_loss, best_epoch, best_weights = np.inf, first, None
    progress = tqdm(
        desc=label,
        total=steps,
        initial=(steps or 0) * first // max(epochs, 1),
        unit=" batches",
        leave=False,
        disable=None if label else True,
    )
    with progress as bar:
        for epoch in range(first + 1, epochs + 1):
            fit_loss = _mean_loss(network, network.train_on_batch, batches(epoch - 1), bar.update)
            val_loss = _mean_loss(network, network.test_on_batch, validation, lambda: None)
            if not np.isfinite(fit_loss) and best_weights is None:
                raise CorrlibError(
                    "Training diverged: the loss is not finite. Use a lower learning rate, "
                    "or shorter names or word vectors."
                )
            clocks = time.perf_counter() - started, time.process_time() - cpu_started
            history.append((epoch, fit_loss, val_loss, *clocks))
            bar.set_postfix(epoch=epoch, loss=fit_loss, refresh=False)
            if checkpoints:
                _keep(network, checkpoints, epoch)
            if val_loss < best_loss:
                best_loss, best_epoch, best_weights = val_loss, epoch, network.get_weights()
            elif patience and epoch - best_epoch >= patience:
                break
    if best_weights is not None:
        network.set_weights(best_weights)
    network.train_function = network.test_function = None  # frees the traced graphs
    columns = ["epoch", "loss", "val_loss", "seconds", "cpu_seconds"]
    return pd.DataFrame(history, columns=columns).set_index("epoch")


def _compile(network: Any, optimizer: Any, loss: Any) -> None:
    # On a GPU, Keras would by default have XLA compile the network again for every new shape.
    network.compile(optimizer, loss, jit_compile=False)
    optimizer.build(network.trainable_variables)
    if import_keras().backend.backend() == "tensorflow":
        network.train_function = _TracedStep(network.train_step)
        network.test_function = _TracedStep(network.test_step)


class _TracedStep:
    """A step as one TensorFlow graph, traced again only when a further axis turns out to vary.

    Keras would trace a graph for the first batch's size too, and take a fifth of a small
    network's time to choose between the two.
    """

    def __init__(self, step: Callable[[Batch], Any]) -> None:
        self.step = step
        self.specs: list[Any] = []
        self.graph: Any = None

    def __call__(self, batches: Iterator[Batch]) -> Any:
        import tensorflow as tf

        x, y, weights = next(batches)
        batch = (x, y) if weights is None else (x, y, weights)
        arrays = tf.nest.flatten(batch)
        self.specs = self.specs or [tf.TensorSpec((None, *a.shape[1:]), a.dtype) for a in arrays]
        tensors = [tf.cast(a, spec.dtype) for a, spec in zip(arrays, self.specs, strict=True)]
        shapes = [
            spec.shape.most_specific_compatible_shape(tensor.shape)
            for spec, tensor in zip(self.specs, tensors, strict=True)
        ]
        if self.graph is None or shapes != [spec.shape for spec in self.specs]:
            self.specs = list(map(tf.TensorSpec, shapes, [tensor.dtype for tensor in tensors]))
            self.graph = tf.function(
                lambda *flat: self.step(tf.nest.pack_sequence_as(batch, flat)), autograph=False
            ).get_concrete_function(*self.specs)
        return self.graph(*tensors)


def _mean_loss(
    network: Any, step: Callable[..., float], batches: Iterable[Batch], done: Callable[[], object]
) -> float:
    """Take a step on each batch. The mean of no batches is NaN."""
    total, rows = 0.0, 0
    for batch in batches:
        network.reset_metrics()  # or some versions of Keras report a running mean
        total += float(step(*batch)) * len(batch[1])
        rows += len(batch[1])
        done()
    return total / rows if rows else np.nan


def _keep(network: Any, checkpoints: Path, epoch: int) -> None:
    with atomic_path(checkpoints / f"{epoch}.weights.h5") as staged:
        network.save_weights(staged)
    (checkpoints / f"{epoch - 1}.weights.h5").unlink(missing_ok=True)


def _resume(network: Any, checkpoints: Path) -> int:
    """Load the last epoch that was kept, and return its number, or 0 if there is none."""
    kept = (path.name.partition(".")[0] for path in checkpoints.glob("*.weights.h5"))
    epoch = max((int(number) for number in kept if number.isdigit()), default=0)
    if epoch:
        network.load_weights(checkpoints / f"{epoch}.weights.h5")
    return epoch
