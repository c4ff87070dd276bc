"""Train one network: Adam on the mean squared error, with early stopping (supplement S2.2)."""

import time
from typing import Any

import keras
import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.errors import CorrlibError
from corrlib.models.memory import keep_freed_memory
from corrlib.models.paper.batches import order_by_study
from corrlib.models.paper.layers import PairNetwork
from corrlib.models.paper.recipe import Examples, Recipe

VALIDATION_BATCH = 2048


class Batches(keras.utils.PyDataset):
    """Some rows of the examples. The copies of a bootstrapped row are one row with a weight."""

    def __init__(self, examples: Examples, rows: np.ndarray, size: int) -> None:
        super().__init__()
        self.examples, self.rows, self.size = examples, np.unique(rows), size
        self.weights = (np.bincount(rows) * len(self.rows) / len(rows)).astype(np.float32)

    def __len__(self) -> int:
        return -(-len(self.rows) // self.size)

    def __getitem__(self, index: int) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        rows = self.rows[index * self.size : (index + 1) * self.size]
        inputs = self.examples.tree.inputs(self.examples.pairs[rows])
        return inputs, self.examples.r[rows, None], self.weights[rows]


class ShuffledBatches(Batches):
    """Batches in a new order each epoch, which depends only on the seed and the epoch."""

    def __init__(self, examples: Examples, rows: np.ndarray, recipe: Recipe) -> None:
        super().__init__(examples, rows, recipe.batch_size)
        self.batching, self.rng = recipe.batching, np.random.default_rng([recipe.seed, 1])

    def on_epoch_begin(self) -> None:
        if self.batching == "study":
            self.rows = self.rows[order_by_study(self.examples.studies[self.rows], self.rng)]
        else:
            self.rows = self.rng.permutation(self.rows)


def train_network(
    recipe: Recipe,
    examples: Examples,
    train: np.ndarray,
    validation: np.ndarray,
    progress: bool = True,
) -> tuple[list[np.ndarray], pd.DataFrame]:
    """Train on some rows of the examples until the loss on others stops falling.

    Returns
    -------
    weights : list of ndarray
        Those of the best epoch.
    history : DataFrame
        One row an epoch: loss, val_loss, and the seconds and cpu_seconds since the start.
    """
    keep_freed_memory()
    network = PairNetwork(recipe, examples.tree.table.shape[1])
    # XLA would compile again for each batch, since no two have the same shape.
    network.compile(keras.optimizers.Adam(recipe.learning_rate), "mse", jit_compile=False)
    # This builds the loss. Some backends would do so by running made-up inputs, which are no tree.
    network.compute_loss(y=np.zeros((1, 1)), y_pred=np.zeros((1, 1)))
    epochs: list[dict[str, float]] = []
    started, cpu = time.perf_counter(), time.process_time()
    bar = tqdm(desc="Training", unit=" epochs", leave=False, disable=None if progress else True)

    def record(epoch: int, logs: dict[str, Any]) -> None:
        clock = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - cpu}
        epochs.append({"epoch": epoch + 1, **logs, **clock})
        bar.set_postfix(val_loss=logs["val_loss"], refresh=False)
        bar.update()

    with bar:
        network.fit(
            ShuffledBatches(examples, train, recipe),
            validation_data=Batches(examples, validation, VALIDATION_BATCH),
            epochs=recipe.max_epochs,
            shuffle=False,
            verbose=0,
            callbacks=[
                keras.callbacks.EarlyStopping(patience=recipe.patience, restore_best_weights=True),
                keras.callbacks.LambdaCallback(on_epoch_end=record),
            ],
        )
    if not all(np.isfinite(weights).all() for weights in network.get_weights()):
        raise CorrlibError(
            "Training diverged: the weights are no longer finite. "
            "Use shorter word vectors or names, or a lower learning rate."
        )
    return network.get_weights(), pd.DataFrame(epochs).set_index("epoch")
