"""The Predictor's Keras networks. Only training imports this module."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from corrlib.predictor.inputs import VIEWS
from corrlib.predictor.recipe import Member, Recipe


class Network(keras.layers.Layer):
    """One member: `embed` makes a name's vector, and `compare` makes r from two of them."""

    def __init__(self, member: Member, rng: np.random.Generator) -> None:
        super().__init__()

        def dense(units: int, activation: str | None = None) -> layers.Dense:
            start = keras.initializers.VarianceScaling(1 / 3, seed=int(rng.integers(2**31)))
            return layers.Dense(units, activation, kernel_initializer=start)

        self.kind, self.size, self.views = member.kind, member.size, tuple(member.views.items())
        self.vote = member.vote
        self.dropout = layers.Dropout(member.dropout, seed=int(rng.integers(2**31)))
        self.hidden = dense(member.width, "silu")
        self.vector = dense(member.size + 2 * (member.kind == "gram"))
        if member.kind == "pair":
            self.mix, self.answer = dense(96, "silu"), dense(3)

    def embed(self, inputs: Any, training: bool = False) -> Any:
        seen = [inputs[:, VIEWS[view]] * scale for view, scale in self.views]
        seen[0] = self.dropout(seen[0], training=training)
        vector = self.vector(self.hidden(ops.concatenate(seen, axis=1)))
        if self.kind == "pair":
            return vector
        # Half of the vector is turned as a whole, so that opposites can share all but a sign.
        length, sign, turned, fixed = ops.split(vector, [1, 2, 2 + self.size // 2], axis=1)
        vector = ops.concatenate([turned * ops.tanh(2 * sign + 0.5), fixed], axis=1)
        norm = ops.sqrt(ops.sum(ops.square(vector), axis=1, keepdims=True) + 1e-9)
        return vector * (ops.sigmoid(length) / norm)

    def compare(self, a: Any, b: Any, likeness: Any) -> tuple[Any, Any]:
        """The predicted r and, from a pair member, the size of error that it expects."""
        if self.kind == "gram":
            return ops.sum(a * b, axis=1), None
        # TensorFlow adds three or more gradients in no fixed order, and two fits would then round
        # differently. So no tensor is used more than twice, and a * b comes from these two.
        total, gap = a + b, ops.abs(a - b)
        product = (ops.square(total) - ops.square(gap)) / 4
        both = ops.concatenate([product, total, gap, 5 * likeness - 1], axis=1)
        out = self.answer(self.mix(both))
        r = ops.tanh(0.3 * out[:, 0] + 2 * ops.mean(product, axis=1) * ops.sigmoid(out[:, 1]))
        return r, 0.4 * ops.sigmoid(out[:, 2])


class Team(keras.Model):
    """Networks in training. Its output is their summed loss on one batch."""

    def __init__(self, recipe: Recipe, inputs: np.ndarray, rng: np.random.Generator) -> None:
        super().__init__()
        self.networks = [Network(member, rng) for member in recipe.members]
        self.inputs_by_name = keras.Variable(inputs, trainable=False)
        assemble(self.networks, inputs.shape[1])  # creates the weights
        self.built = True

    def call(self, batch: dict[str, Any], training: bool = False) -> Any:
        inputs = ops.take(self.inputs_by_name, batch["names"], axis=0)
        total = 0.0
        for network in self.networks:
            vectors = network.embed(inputs, training)
            a, b = (ops.take(vectors, batch[side], axis=0) for side in "ij")
            r, spread = network.compare(a, b, batch["likeness"])
            error = r - batch["r"]
            shared = ops.segment_sum(error * batch["share"], batch["study"], error.shape[0])
            loss = ops.square(error - ops.take(shared, batch["study"]))
            if spread is not None:
                loss += 0.3 * ops.square(spread - ops.stop_gradient(ops.abs(error)))
            total += ops.sum(loss * batch["weight"])
        return ops.reshape(total, (1,))


def train(
    recipe: Recipe, inputs: np.ndarray, batches: dict[str, np.ndarray], rng: np.random.Generator
) -> list[Network]:
    """Train one team, one step for each row of `batches`."""
    steps = len(batches["r"])
    warm = max(1, steps * 15 // 100)
    rate = keras.optimizers.schedules.CosineDecay(
        recipe.rate / 25, steps - warm, warmup_target=recipe.rate, warmup_steps=warm
    )
    team = Team(recipe, inputs, rng)
    team.compile(keras.optimizers.AdamW(rate, recipe.decay), loss=lambda _, loss: loss)
    for step in range(steps):
        team.train_on_batch({part: values[step] for part, values in batches.items()}, np.zeros(1))
    return list(team.networks)


def assemble(networks: Sequence[Network], width: int) -> tuple[keras.Model, keras.Model]:
    """A committee as two models: from names to vectors, and from two vectors to predictions.

    The second gives four columns: the mean r, the standard deviation of the Gram members' r and of
    all members' r, and the mean size of error that the pair members expect.
    """
    inputs = keras.Input((width,))
    vectors = ops.concatenate([network.embed(inputs) for network in networks], axis=1)
    a, b, likeness = (keras.Input((size,)) for size in (vectors.shape[1], vectors.shape[1], 3))
    ends = np.cumsum([network.size for network in networks]).tolist()
    answers = [
        network.compare(a[:, end - network.size : end], b[:, end - network.size : end], likeness)
        for network, end in zip(networks, ends, strict=True)
    ]
    everyone = ops.stack([r for r, _ in answers], axis=1)
    votes = np.array([network.vote for network in networks], np.float32)
    mean = ops.sum(everyone * (votes / votes.sum()), axis=1)
    grams = ops.stack([r for r, spread in answers if spread is None], axis=1)
    spreads = ops.stack([spread for _, spread in answers if spread is not None] or [0 * mean], 1)
    columns = [mean, ops.std(grams, axis=1), ops.std(everyone, axis=1), ops.mean(spreads, axis=1)]
    return keras.Model(inputs, vectors), keras.Model([a, b, likeness], ops.stack(columns, axis=1))


def forward(model: keras.Model) -> Callable[..., list[np.ndarray]]:
    """A model as a function from arrays to a list of arrays, like its exported graph."""
    return lambda *inputs: keras.tree.flatten(
        model.predict_on_batch(inputs[0] if len(inputs) == 1 else list(inputs))
    )
