"""What all models have in common, and how to open one."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Protocol, Self, overload

import pandas as pd

import corrlib
from corrlib.errors import CorrlibError
from corrlib.findings.frame import Pairs
from corrlib.predictor import Predictor
from corrlib.saving import read_kind
from corrlib.text.atlas import SHIPPED

_KINDS = ("Predictor", "MeanValueBaseline", "PaperNetwork", "PaperCommittee")


class Model(Protocol):
    """Anything that learns from findings and predicts r from two names."""

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame | None = None) -> Self: ...

    def predict(self, pairs: Pairs) -> pd.DataFrame: ...

    def save(self, folder: str | Path) -> None: ...


@overload
def load_model(folder: None = None) -> Predictor: ...
@overload
def load_model(folder: str | Path) -> Model: ...
def load_model(folder: str | Path | None = None) -> Model:
    """Open a saved model. No code from the folder is run.

    Parameters
    ----------
    folder : path, optional
        A folder written by ``save`` or ``corrlib train``. Without it, the `Predictor` that ships
        with corrlib. That one was trained on all of metaBUS, so do not score it on metaBUS.
    """
    if folder is None:
        return _shipped()
    kind = read_kind(folder)
    if kind not in _KINDS:
        raise CorrlibError(f"{folder} holds an unknown kind of model, {kind!r}. Upgrade corrlib.")
    return getattr(corrlib, kind).load(folder)


def describe(names: Iterable[str], model: Model | None = None) -> pd.DataFrame:
    """Say how the shipped model, or `model`, understands each name. See `Predictor.describe`."""
    return as_predictor(model, "describe").describe(names)


def as_predictor(model: Model | None, job: str) -> Predictor:
    """The shipped model for None, and otherwise `model`, which `job` needs to be a Predictor."""
    if model is None:
        return _shipped()
    if not isinstance(model, Predictor):
        raise CorrlibError(
            f"{job} needs a Predictor, not a {type(model).__name__}. Use the shipped one, or open "
            "a folder that `corrlib train` wrote with corrlib.load_model."
        )
    return model


@cache
def _shipped() -> Predictor:
    return Predictor.load(SHIPPED)
