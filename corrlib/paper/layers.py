"""The network of Figure S1 in Keras, computed over a tree of prefixes."""

from itertools import pairwise
from typing import Any

import keras
import numpy as np
from keras import ops

from corrlib.paper.batches import PrefixTree
from corrlib.paper.recipe import Recipe
from corrlib.training import import_keras

AT_ONCE = 4096


def read_tree(cell: keras.layers.LSTMCell, inputs: Any, levels: list[tuple[Any, Any]]) -> Any:
    """Run a ReLU LSTM down a tree, and return its output at every prefix.

    Each level gives, for its prefixes, their rows of `inputs` and their parents' places on the
    level above. The inputs are projected once, outside the loop.
    """
    projected = ops.matmul(inputs, cell.kernel) + cell.bias
    outputs: list[Any] = []
    memory = None
    for rows, parents in levels:
        gates = ops.take(projected, rows, axis=0)
        if outputs:  # the first word starts from a state of zeros, which adds nothing
            gates += ops.matmul(ops.take(outputs[-1], parents, axis=0), cell.recurrent_kernel)
        write, keep, candidate, show = ops.split(gates, 4, axis=1)
        kept = ops.sigmoid(keep) * ops.take(memory, parents, axis=0) if outputs else None
        memory = ops.sigmoid(write) * ops.relu(candidate)
        if kept is not None:
            memory += kept
        # The memory is never negative, so the LSTM's second ReLU would change nothing.
        outputs.append(ops.sigmoid(show) * memory)
    return ops.concatenate(outputs)


class PairNetwork(keras.Model):
    """Shared LSTM layers for both names, concatenation, a dense layer and one output unit.

    Its weights are those of the same network made from ``keras.layers.LSTM``, in the same order.
    The frozen embedding is looked up in `PrefixTree.inputs`, out of the optimiser's reach.
    """

    def __init__(self, recipe: Recipe, width: int) -> None:
        super().__init__()
        # Each layer has its own seed, so that no global random state is read or changed.
        seeds = iter(np.random.default_rng(recipe.seed).integers(2**30, size=1000).tolist())
        he, glorot = keras.initializers.HeNormal, keras.initializers.GlorotUniform
        self.cells = [
            keras.layers.LSTMCell(
                recipe.lstm_units,
                activation="relu",
                kernel_initializer=he(next(seeds)),
                recurrent_initializer=he(next(seeds)),
            )
            for _ in range(recipe.lstm_layers)
        ]
        self.lstm_dropout = keras.layers.Dropout(recipe.lstm_dropout, seed=next(seeds))
        self.dense = keras.layers.Dense(recipe.dense_units, "relu", True, glorot(next(seeds)))
        self.dense_dropout = keras.layers.Dropout(recipe.dense_dropout, seed=next(seeds))
        self.unit = keras.layers.Dense(1, recipe.output, True, glorot(next(seeds)))
        for depth, cell in enumerate(self.cells):
            cell.build((None, recipe.lstm_units if depth else width))
        self.dense.build((None, 2 * recipe.lstm_units))
        self.unit.build((None, recipe.dense_units))
        self.built = True

    def call(self, inputs: dict[str, Any], training: bool = False) -> Any:
        """The predicted r of a batch from `PrefixTree.inputs`, shape (pairs, 1)."""
        return self.compare(self.encode(inputs, training), training)

    def encode(self, inputs: dict[str, Any], training: bool = False) -> Any:
        """The last LSTM layer's output at the end of each name."""
        words, parents = inputs["words"], inputs["parents"]
        spans = list(pairwise(ops.unstack(ops.convert_to_tensor(inputs["starts"][0]))))
        levels = [(words[start:stop], parents[start:stop]) for start, stop in spans]
        states = read_tree(self.cells[0], inputs["vectors"], levels)
        for cell in self.cells[1:]:
            levels = [(ops.arange(start, stop), parents[start:stop]) for start, stop in spans]
            states = read_tree(cell, self.lstm_dropout(states, training=training), levels)
        return ops.take(states, inputs["ends"], axis=0)

    def compare(self, encoded: Any, training: bool = False) -> Any:
        """The predicted r of encoded names, given in the shape (pairs, 2, units)."""
        joined = ops.reshape(encoded, (-1, 2 * self.cells[-1].units))
        hidden = self.dense(self.lstm_dropout(joined, training=training))
        return self.unit(self.dense_dropout(hidden, training=training))

    def encode_names(self, tree: PrefixTree) -> np.ndarray:
        """Encode each name of a tree, shape (names, units)."""
        import_keras()
        order = np.lexsort(tree.paths.T[::-1])  # neighbours share their beginnings
        encoded = np.empty((len(order), self.cells[-1].units), np.float32)
        for start in range(0, len(order), AT_ONCE):
            names = order[start : start + AT_ONCE]
            encoded[names] = ops.convert_to_numpy(self.encode(tree.inputs(names)))
        return encoded

    def compare_pairs(self, encoded: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The predicted r of pairs of rows of `encoded`."""
        r = np.empty(len(pairs))
        for start in range(0, len(pairs), AT_ONCE):
            rows = slice(start, start + AT_ONCE)
            r[rows] = ops.convert_to_numpy(self.compare(encoded[pairs[rows]]))[:, 0]
        return r
