"""The models. All have ``fit``, ``predict`` and ``save``, and `load_model` opens any of them."""

from functools import cache
from pathlib import Path
from typing import Any

import corrlib
from corrlib.errors import CorrlibError
from corrlib.saving.folder import locate, read_kind

SHIPPED = Path(__file__).parent / "shipped"
_KINDS = ("Predictor", "MeanValueBaseline", "PaperNetwork", "PaperCommittee")


def load_model(folder: str | Path | None = None) -> Any:
    """Open a saved model. No code from the folder is run.

    Parameters
    ----------
    folder : path, optional
        A folder written by ``save`` or ``corrlib train``. Without it, the `Predictor` that ships
        with corrlib. That one was trained on all of metaBUS, so do not score it on metaBUS.
    """
    if folder is None:
        return _shipped()
    folder = locate(folder)
    kind = read_kind(folder)
    if kind not in _KINDS:
        raise CorrlibError(f"{folder} holds an unknown kind of model, {kind!r}. Upgrade corrlib.")
    return getattr(corrlib, kind).load(folder)


@cache
def _shipped() -> Any:
    return load_model(SHIPPED)


def as_predictor(model: Any, job: str) -> Any:
    """The shipped model for None, and otherwise `model`, which `job` needs to be a Predictor."""
    if model is None:
        return _shipped()
    if not isinstance(model, corrlib.Predictor):
        raise CorrlibError(
            f"{job} needs a Predictor, not a {type(model).__name__}. Use the shipped one, or open "
            "a folder that `corrlib train` wrote with corrlib.load_model."
        )
    return model
