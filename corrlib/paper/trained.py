"""One trained network as plain arrays, which can be saved or sent between processes."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from corrlib.paper.recipe import Examples, Recipe

if TYPE_CHECKING:
    from corrlib.paper.layers import PairNetwork


@dataclass(frozen=True)
class Trained:
    """A network's recipe, the weights of its best epoch, and its history by epoch."""

    recipe: Recipe
    weights: list[np.ndarray]
    history: pd.DataFrame

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        examples: Examples,
        train: np.ndarray,
        validation: np.ndarray,
        progress: bool = True,
    ) -> Self:
        """Train on some rows of the examples, and stop early by others."""
        from corrlib.paper.training import train_network

        return cls(recipe, *train_network(recipe, examples, train, validation, progress))

    @cached_property
    def network(self) -> "PairNetwork":
        """The Keras model."""
        from corrlib.paper.layers import PairNetwork

        network = PairNetwork(self.recipe, width=len(self.weights[0]))
        network.set_weights(self.weights)
        return network

    @property
    def settings(self) -> dict[str, Any]:
        """The recipe as a dictionary."""
        return asdict(self.recipe)

    def save(self, path: Path) -> None:
        """Write a NumPy archive, which holds no code."""
        history = self.history.to_records()
        np.savez(path, *self.weights, recipe=json.dumps(self.settings), history=history)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open what `save` wrote."""
        with np.load(path) as saved:
            weights = [saved[name] for name in saved if name.startswith("arr_")]
            history = pd.DataFrame(saved["history"]).set_index("epoch")
            return cls(Recipe(**json.loads(saved["recipe"].item())), weights, history)
