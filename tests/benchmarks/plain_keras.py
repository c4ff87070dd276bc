"""The paper's network as one would first write it: stock Keras layers on padded names.

It is the reference for the speed of `PaperNetwork`, and for its outputs.
"""

import keras
import numpy as np


def pad(vocabulary, pairs, length=None):
    """Both columns of names as padded indices. Padding is 0, so every word moves up by one."""
    names = vocabulary.indices([*pairs["x1"], *pairs["x2"]])
    shifted = [[word + 1 for word in name] for name in names]
    return np.split(keras.utils.pad_sequences(shifted, length, padding="post"), 2)


def build(table, recipe):
    """The network of Figure S1, with `table` as its frozen embedding."""
    layers = keras.layers
    table = np.vstack([np.zeros_like(table[:1]), table])
    reader = keras.Sequential(
        [layers.Embedding(*table.shape, weights=[table], mask_zero=True, trainable=False)]
    )
    for depth in range(recipe.lstm_layers):
        lstm = layers.LSTM(
            recipe.lstm_units,
            activation="relu",
            kernel_initializer="he_normal",
            recurrent_initializer="he_normal",
            return_sequences=depth < recipe.lstm_layers - 1,
        )
        reader.add(lstm)
        reader.add(layers.Dropout(recipe.lstm_dropout))
    names = [keras.Input((None,), dtype="int32") for _ in range(2)]
    joined = layers.Concatenate()([reader(name) for name in names])
    hidden = layers.Dropout(recipe.dense_dropout)(layers.Dense(recipe.dense_units, "relu")(joined))
    network = keras.Model(names, layers.Dense(1, recipe.output)(hidden))
    network.compile(keras.optimizers.Adam(recipe.learning_rate), "mse")
    return network


def copy_weights(weights, network):
    """Give the plain network the weights of a trained `PaperNetwork`."""
    for variable, value in zip(network.trainable_weights, weights, strict=True):
        variable.assign(value)
