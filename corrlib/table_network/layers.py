"""The table network's layers and their training.

The layers are written once, in the operations that NumPy and ``keras.ops`` share. Keras trains the
weights on any backend, and NumPy answers with them, so there is nothing to export.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from corrlib.table_network.guess import SIGNED, UNSIGNED
from corrlib.training import Batch, import_keras, train

DEGREES = 4  # of the Student's t that the network's errors follow
WIDTH, CONTEXT, PATHS, BLOCKS = 32, 40, 16, 4
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.03
# The likelihood alone forgives large errors, which users do not.
WEIGHT_OF_SQUARED_ERROR = 30

Weights = dict[str, np.ndarray]


class LayerInputs(NamedTuple):
    """Tables of one size as the layers read them.

    Tables are symmetric, so most of the work is done on their upper triangles alone. Only first
    axes vary from batch to batch, so one traced graph serves every size.
    """

    signed: Any  # a row for each cell of the upper triangles
    unsigned: Any
    in_row: Any  # a row for each cell of the whole tables: its weight in its row
    upper: Any  # the positions of the upper triangles' cells in the whole tables
    whole: Any  # and the reverse
    variables: Any  # as long as a table's side

    @classmethod
    def of(cls, signed: np.ndarray, unsigned: np.ndarray) -> "LayerInputs":
        """Rearrange what `network_inputs` gives."""
        tables, size = signed.shape[:2]
        is_upper = np.broadcast_to(np.tri(size, dtype=bool).T, (tables, size, size))
        place = np.cumsum(is_upper, dtype=np.int32).reshape(is_upper.shape) - 1
        return cls(
            signed[is_upper],
            (unsigned[is_upper] + unsigned.swapaxes(1, 2)[is_upper]) / 2,
            unsigned[..., 0].reshape(-1, 1),
            np.flatnonzero(is_upper).astype(np.int32),
            np.where(is_upper, place, place.mT).ravel(),
            np.zeros(size, np.float32),
        )


def forward(weights: Mapping[str, Any], cells: LayerInputs, ops: Any = np) -> Any:
    """The mean z and the log of its error's scale, for each cell of the upper triangles.

    Every cell keeps a signed and an unsigned state. The signed one passes only through odd
    functions and gates, so reverse-scoring a variable flips its predictions and nothing else:
    the network need not learn that from the data. Each block updates cell (i, j) from every path
    i, k, j through the table.
    """
    size = ops.shape(cells.variables)[0]
    sigmoid = getattr(ops, "sigmoid", lambda x: (1 + np.tanh(x / 2)) / 2)

    def dense(name: str, *parts: Any) -> Any:
        output = ops.matmul(ops.concatenate(parts, 1) if parts[1:] else parts[0], weights[name])
        return output + weights[f"{name}_bias"] if f"{name}_bias" in weights else output

    def context_of(name: str, signed: Any, unsigned: Any) -> Any:
        hidden = dense(name, ops.abs(signed), unsigned)
        return hidden * sigmoid(hidden)

    def as_tables(rows: Any) -> Any:
        whole = ops.take(rows, cells.whole, axis=0)
        return ops.transpose(ops.reshape(whole, (-1, size, size, PATHS)), (0, 3, 1, 2))

    signed, unsigned = dense("signed", cells.signed * 3), dense("unsigned", cells.unsigned)
    in_row = ops.reshape(cells.in_row, (-1, 1, size, size))
    for k in range(BLOCKS):
        own, first, second = ops.split(dense(f"read{k}", signed), [WIDTH, WIDTH + PATHS], axis=1)
        context = context_of(f"context{k}", own, unsigned)
        attention, trust = ops.split(dense(f"attend{k}", context), 2, axis=1)
        attention = as_tables(ops.square(attention + 1)) * in_row
        # A row's attention sums to at most 1, so messages do not grow with the table.
        attention *= 1 / (1 + ops.sum(attention, axis=-1, keepdims=True))
        first, second = as_tables(ops.tanh(first)), as_tables(second * sigmoid(trust))
        message = ops.matmul(first * attention, second)
        message = ops.transpose(message + ops.swapaxes(message, 2, 3), (0, 2, 3, 1))
        message = ops.take(ops.reshape(message, (-1, PATHS)), cells.upper, axis=0)
        context = ops.concatenate([context, ops.abs(message)], 1)
        gate = ops.tanh(dense(f"gate{k}", context))
        signed = signed + dense(f"update{k}", message, signed) * gate / 2
        unsigned = unsigned + dense(f"remember{k}", context) / 2
    context = context_of("context", signed, unsigned)
    change = dense("change", signed * sigmoid(dense("gate", context))) / 8
    log_scale = 2.5 * ops.tanh(dense("scale", context) / 4) - 2.5
    return ops.concatenate([cells.signed[:, :1] + change, log_scale], -1)


def initial_weights(rng: np.random.Generator) -> Weights:
    """Glorot's random start. The last layers are zero, so the network begins at the guess."""
    odd = {"signed": (SIGNED, WIDTH), "change": (WIDTH, 1)}  # these must have no bias
    biased = {
        "unsigned": (UNSIGNED, WIDTH),
        "context": (2 * WIDTH, CONTEXT),
        "gate": (CONTEXT, WIDTH),
        "scale": (CONTEXT, 1),
    }
    for k in range(BLOCKS):
        odd |= {f"read{k}": (WIDTH, WIDTH + 2 * PATHS), f"update{k}": (PATHS + WIDTH, WIDTH)}
        biased |= {f"context{k}": (2 * WIDTH, CONTEXT), f"attend{k}": (CONTEXT, 2 * PATHS)}
        biased[f"gate{k}"] = biased[f"remember{k}"] = (CONTEXT + PATHS, WIDTH)
    weights = {}
    for name, shape in (odd | biased).items():
        weights[name] = rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))
    weights["change"] *= 0
    weights["scale"] *= 0
    weights |= {f"{name}_bias": np.zeros(shape[1]) for name, shape in biased.items()}
    return {name: values.astype(np.float32) for name, values in weights.items()}


def train_weights(start: Weights, batches: Iterator[Batch], steps: int) -> Weights:
    """The weights after `steps` batches."""
    keras = import_keras()
    ops = keras.ops

    class Layers(keras.Model):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.named = {}
            for name, values in start.items():
                self.named[name] = self.add_weight(values.shape, "zeros", name=name)
                self.named[name].assign(values)
            self.built = True

        def call(self, inputs: tuple[Any, ...]) -> Any:
            return forward(self.named, LayerInputs(*inputs), ops)

    def loss(targets: Any, output: Any) -> Any:
        """Squared error in r for the mean, plus Student's likelihood on z for mean and scale."""
        r, hidden = targets[..., 0], targets[..., 1]
        z, log_scale = output[..., 0], output[..., 1]
        error = (ops.arctanh(ops.clip(r, -0.99, 0.99)) - z) * ops.exp(-log_scale)
        surprise = log_scale + (DEGREES + 1) / 2 * ops.log1p(ops.square(error) / DEGREES)
        each = WEIGHT_OF_SQUARED_ERROR * ops.square(r - ops.tanh(z)) + surprise
        return ops.sum(each * hidden) / (ops.sum(hidden) + 1)

    network = Layers()
    warm = steps // 20 + 1
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - warm, 1), warmup_target=LEARNING_RATE, warmup_steps=warm
    )
    optimizer = keras.optimizers.Muon(
        rate, weight_decay=WEIGHT_DECAY, momentum=0.9, global_clipnorm=1
    )
    train(network, optimizer, loss, lambda _: batches, label="Training on tables", steps=steps)
    return {name: values.numpy() for name, values in network.named.items()}
