"""The table network's layers, loss and training loop. Only this part needs Keras."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from tqdm import tqdm

from corrlib.infilling.network.inputs import DEGREES, SIGNED, UNSIGNED
from corrlib.training import import_keras

WIDTH, CONTEXT, PATHS, BLOCKS = 32, 40, 16, 4
LEARNING_RATE = 5e-3


class Block(keras.Layer):
    """Updates cell (i, j) from each path i, k, j through the table."""

    def __init__(self) -> None:
        super().__init__()
        self.read = _linear(WIDTH + 2 * PATHS)
        self.think = layers.Dense(CONTEXT, "silu")
        self.steer = layers.Dense(2 * PATHS)
        self.write, self.gate, self.remember = _linear(WIDTH), *map(layers.Dense, [WIDTH, WIDTH])

    def call(self, signed: Any, unsigned: Any, say: Any) -> tuple[Any, Any]:
        """States are (cells, WIDTH), which is faster than 4-D; `say` is (tables, 1, p, p)."""
        sizes, first, second = ops.split(self.read(signed), [WIDTH, WIDTH + PATHS], axis=1)
        context = self.think(ops.concatenate([ops.abs(sizes), unsigned], 1))
        weight, trust = ops.split(self.steer(context), 2, axis=1)
        size = ops.shape(say)[-1]

        def grid(cells: Any) -> Any:
            return ops.transpose(ops.reshape(cells, (-1, size, size, PATHS)), (0, 3, 1, 2))

        weight = ops.square(grid(weight) + 1) * say
        # The weights of a row sum to at most 1, so a large table sends no louder a message.
        weight *= 1 / (1 + ops.sum(weight, axis=-1, keepdims=True))
        message = ops.matmul(grid(ops.tanh(first)) * weight, grid(second * ops.sigmoid(trust)))
        message = ops.transpose(message + ops.swapaxes(message, 2, 3), (0, 2, 3, 1))
        message = ops.reshape(message, (-1, PATHS))
        context = ops.concatenate([context, ops.abs(message)], 1)
        update = self.write(ops.concatenate([message, signed], 1)) * ops.tanh(self.gate(context))
        return signed + update / 2, unsigned + self.remember(context) / 2


class Network(keras.Layer):
    """From `network_inputs` to each cell's mean z and the log of its error's scale.

    Every cell keeps a signed and an unsigned state. The signed one passes only through odd
    functions and gates, so reverse-scoring a variable flips its predictions and nothing else:
    the network need not learn that from the data.
    """

    def __init__(self) -> None:
        super().__init__()
        self.signed, self.unsigned = _linear(WIDTH), layers.Dense(WIDTH)
        self.blocks = [Block() for _ in range(BLOCKS)]
        self.think, self.gate = layers.Dense(CONTEXT, "silu"), layers.Dense(WIDTH, "sigmoid")
        # Starting from zero, the untrained network returns the closed-form guess.
        self.change = layers.Dense(1, use_bias=False, kernel_initializer="zeros")
        self.scale = layers.Dense(1, kernel_initializer="zeros")

    def call(self, signed: Any, unsigned: Any) -> Any:
        guess, say = signed[..., :1], ops.expand_dims(unsigned[..., 0], 1)
        signed = self.signed(ops.reshape(signed * 3, (-1, SIGNED)))
        unsigned = self.unsigned(ops.reshape(unsigned, (-1, UNSIGNED)))
        for block in self.blocks:
            signed, unsigned = block(signed, unsigned, say)
        context = self.think(ops.concatenate([ops.abs(signed), unsigned], 1))
        change = self.change(signed * self.gate(context)) / 8
        log_scale = 2.5 * ops.tanh(self.scale(context) / 4) - 2.5
        change, log_scale = (ops.reshape(x, ops.shape(guess)) for x in (change, log_scale))
        return ops.concatenate([guess + change, log_scale], -1)


def _linear(width: int) -> keras.Layer:
    return layers.Dense(width, use_bias=False)


def build(rng: np.random.Generator) -> keras.Model:
    """An untrained network, for any number of tables of any one size."""
    inputs = [
        keras.Input((None, None, SIGNED), name="signed"),
        keras.Input((None, None, UNSIGNED), name="unsigned"),
    ]
    network = keras.Model(inputs, Network()(*inputs))
    # Glorot's start, drawn again from `rng`: seeding Keras would reset the user's random numbers.
    for weights in network.weights:
        if weights.numpy().any():
            weights.assign(rng.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape)))
    return network


def loss(targets: Any, output: Any) -> Any:
    """Squared error in r for the mean, plus Student's likelihood on z for mean and scale."""
    r, hidden = targets[..., 0], targets[..., 1]
    z, log_scale = output[..., 0], output[..., 1]
    error = (ops.arctanh(ops.clip(r, -0.99, 0.99)) - z) * ops.exp(-log_scale)
    surprise = log_scale + (DEGREES + 1) / 2 * ops.log1p(ops.square(error) / DEGREES)
    each = 30 * ops.square(r - ops.tanh(z)) + surprise
    return ops.sum(each * hidden) / (ops.sum(hidden) + 1)


def train(batches: Iterator[Any], steps: int, rng: np.random.Generator) -> keras.Model:
    """Train a new network for `steps` batches."""
    import_keras()
    network = build(rng)
    if steps:
        warm = steps // 20 + 1
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, max(steps - warm, 1), warmup_target=LEARNING_RATE, warmup_steps=warm
        )
        optimizer = keras.optimizers.Muon(rate, weight_decay=0.03, momentum=0.9, global_clipnorm=1)
        # Compiling for each size of table would take longer than it saves.
        network.compile(optimizer, loss, jit_compile=False)
        for batch in tqdm(batches, "Training on tables", steps, leave=False, disable=None):
            network.train_on_batch(*batch)
    return network
