"""The network of Figure S1 in Keras (supplement S2.1), computed over a tree of prefixes."""

from typing import Any

import keras
import numpy as np
from keras import ops

from corrlib.paper.examples import Level, Step, read_tree


class Network(keras.Model):
    """Shared LSTM layers for both names, concatenation, a dense layer and one output unit.

    Its weights are those of the same network made from ``keras.layers.LSTM``, in the same order.
    The frozen embedding is looked up in `PrefixTree.inputs`, out of the optimiser's reach.
    `width` is the length of a word vector, and the other settings are those of a `Recipe`.
    """

    def __init__(
        self,
        width: int,
        seed: int,
        lstm_layers: int,
        lstm_units: int,
        dense_units: int,
        lstm_dropout: float,
        dense_dropout: float,
        output: str,
    ) -> None:
        super().__init__()
        # Each layer has its own seed, so that no global random state is read or changed.
        seeds = iter(np.random.default_rng(seed).integers(2**30, size=1000).tolist())
        he, glorot = keras.initializers.HeNormal, keras.initializers.GlorotUniform
        self.cells = [
            keras.layers.LSTMCell(
                lstm_units,
                activation="relu",
                kernel_initializer=he(next(seeds)),
                recurrent_initializer=he(next(seeds)),
            )
            for _ in range(lstm_layers)
        ]
        self.lstm_dropout = keras.layers.Dropout(lstm_dropout, seed=next(seeds))
        self.dense = keras.layers.Dense(dense_units, "relu", kernel_initializer=glorot(next(seeds)))
        self.dense_dropout = keras.layers.Dropout(dense_dropout, seed=next(seeds))
        self.unit = keras.layers.Dense(1, output, kernel_initializer=glorot(next(seeds)))
        for depth, cell in enumerate(self.cells):
            cell.build((None, lstm_units if depth else width))
        self.dense.build((None, 2 * lstm_units))
        self.unit.build((None, dense_units))
        self.built = True

    def compile(self, *arguments: Any, **options: Any) -> None:
        super().compile(*arguments, **options)
        # This builds the loss. Some backends would do so by running made-up inputs, not a tree.
        self.compute_loss(y=np.zeros((1, 1)), y_pred=np.zeros((1, 1)))

    def call(self, inputs: dict[str, Any], training: bool = False) -> Any:
        """The predicted r of a batch from `Examples.inputs`, shape (pairs, 1)."""
        levels = Level.of(ops.unstack(inputs["starts"][0]), inputs["parents"])
        first, *others = self.cells
        words = ops.matmul(inputs["vectors"], first.kernel) + first.bias
        states = lstm(ops.take(words, inputs["words"], axis=0), first.recurrent_kernel, levels)
        for cell in others:
            heard = ops.matmul(self.lstm_dropout(states, training=training), cell.kernel)
            states = lstm(heard + cell.bias, cell.recurrent_kernel, levels)
        names = self.lstm_dropout(ops.take(states, inputs["ends"], axis=0), training=training)
        # On two names side by side, a dense layer sums one term for each. So each name's terms are
        # computed once, however many pairs it is in.
        as_x1, as_x2 = (names @ half for half in ops.split(self.dense.kernel, 2))
        x1, x2 = ops.unstack(inputs["pairs"], axis=1)
        hidden = ops.relu(ops.take(as_x1 + self.dense.bias, x1, 0) + ops.take(as_x2, x2, 0))
        return self.unit(self.dense_dropout(hidden, training=training))


def lstm(heard: Any, recurrent_kernel: Any, levels: list[Level]) -> Any:
    """An LSTM's output at every prefix of a tree.

    Automatic differentiation would compute and add up a whole gradient of the recurrent kernel
    for each level, however few its prefixes. `backpropagate` needs one product for all of them.
    """

    @ops.custom_gradient
    def outputs(heard: Any, kernel: Any) -> tuple[Any, Any]:
        steps = read_tree(ops, heard, kernel, levels)

        def gradients(*arguments: Any, upstream: Any = None) -> tuple[Any, Any]:
            # PyTorch passes the gradient by name, and the other backends by position.
            of_outputs = arguments[0] if upstream is None else upstream
            of_outputs = ops.reshape(of_outputs, (-1, kernel.shape[0]))  # makes a sparse one dense
            return backpropagate(of_outputs, steps, kernel, levels)

        return ops.concatenate([step.output for step in steps]), gradients

    return outputs(heard, ops.copy(recurrent_kernel))  # as a tensor, and not as a variable


def backpropagate(
    of_outputs: Any, steps: list[Step], kernel: Any, levels: list[Level]
) -> tuple[Any, Any]:
    """The chain rule for `read_tree`, from the deepest level up.

    Each ``of_x`` is the gradient of the loss with respect to x. Returns those of `heard` and of
    the recurrent kernel. A prefix collects the gradients of all that continue it.
    """
    transposed = ops.transpose(kernel)
    of_heard: list[Any] = []
    output_from_below = memory_from_below = 0.0
    for depth in reversed(range(len(levels))):
        (start, stop, parents), step = levels[depth], steps[depth]
        of_output = of_outputs[start:stop] + output_from_below
        of_memory = of_output * step.show + memory_from_below
        of_candidate, of_last_memory = of_memory * step.write, of_memory * step.keep
        # The slope of a sigmoid s is s (1 - s), and that of a ReLU is 1 or 0.
        by_gate = [
            of_candidate * step.candidate * (1 - step.write),
            of_last_memory * (step.last_memory if depth else 0.0) * (1 - step.keep),
            of_candidate * ops.sign(step.candidate),
            of_output * step.output * (1 - step.show),
        ]
        of_heard.insert(0, ops.concatenate(by_gate, axis=1))
        if depth:
            above = start - levels[depth - 1].start
            output_from_below = ops.segment_sum(of_heard[0] @ transposed, parents, above)
            memory_from_below = ops.segment_sum(of_last_memory, parents, above)
    of_gates = ops.concatenate(of_heard)
    last_outputs = ops.concatenate([step.last_output for step in steps[1:]])
    return of_gates, ops.transpose(last_outputs) @ of_gates[levels[1].start :]
