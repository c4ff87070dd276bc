"""Train one network: Adam on the mean squared error, with early stopping (supplement S2.2)."""

import time
from collections.abc import Callable, Iterator

import keras
import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.errors import CorrlibError
from corrlib.paper.batches import order_by_study
from corrlib.paper.layers import PairNetwork
from corrlib.paper.recipe import Examples, Recipe
from corrlib.training import import_keras

VALIDATION_BATCH = 2048


def epoch_orders(examples: Examples, rows: np.ndarray, recipe: Recipe) -> Iterator[np.ndarray]:
    """The distinct rows in a new order each epoch, which depends only on the seed and the epoch."""
    rows, rng = np.unique(rows), np.random.default_rng([recipe.seed, 1])
    for _ in range(recipe.max_epochs):
        if recipe.batching == "study":
            rows = rows[order_by_study(examples.studies[rows], rng)]
        else:
            rows = rng.permutation(rows)
        yield rows


def mean_loss(
    step: Callable[..., float], examples: Examples, drawn: np.ndarray, order: np.ndarray, size: int
) -> float:
    """Take `step` on each batch of `order`. A row that was `drawn` twice has twice the weight."""
    weights, total = (np.bincount(drawn) * len(order) / len(drawn)).astype(np.float32), 0.0
    for rows in np.split(order, range(size, len(order), size)):
        inputs = examples.tree.inputs(examples.pairs[rows])
        total += len(rows) * float(step(inputs, examples.r[rows, None], weights[rows]))
    return total / len(order)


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
    import_keras()
    network = PairNetwork(recipe, examples.tree.table.shape[1])
    # XLA would compile again for each batch, since no two have the same shape.
    network.compile(keras.optimizers.Adam(recipe.learning_rate), "mse", jit_compile=False)
    # This builds the loss. Some backends would do so by running made-up inputs, which are no tree.
    network.compute_loss(y=np.zeros((1, 1)), y_pred=np.zeros((1, 1)))
    history: list[tuple[float, ...]] = []
    best, best_epoch, weights = np.inf, 0, []
    started, cpu = time.perf_counter(), time.process_time()
    bar = tqdm(desc="Training", unit=" epochs", leave=False, disable=None if progress else True)
    with bar:
        for epoch, order in enumerate(epoch_orders(examples, train, recipe), 1):
            loss = mean_loss(network.train_on_batch, examples, train, order, recipe.batch_size)
            val_loss = mean_loss(
                network.test_on_batch, examples, validation, np.unique(validation), VALIDATION_BATCH
            )
            clocks = time.perf_counter() - started, time.process_time() - cpu
            history.append((epoch, loss, val_loss, *clocks))
            bar.set_postfix(val_loss=val_loss, refresh=False)
            bar.update()
            if val_loss < best:
                best, best_epoch, weights = val_loss, epoch, network.get_weights()
            elif epoch - best_epoch >= recipe.patience:
                break
    if not weights:
        raise CorrlibError(
            "Training diverged: the loss is not finite. "
            "Use shorter word vectors or names, or a lower learning rate."
        )
    columns = ["epoch", "loss", "val_loss", "seconds", "cpu_seconds"]
    return weights, pd.DataFrame(history, columns=columns).set_index("epoch")
