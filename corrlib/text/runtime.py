"""Trained Keras networks as ONNX graphs, which answer without TensorFlow and hold no code."""

import io
import warnings
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from corrlib.text.encoder import open_session


class Graph:
    """A network's forward pass. Calling it with its inputs, in order, returns its outputs."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    @classmethod
    def export(cls, network: Any) -> Self:
        """Freeze a functional Keras model. Use SiLU or ReLU: exact GELU exports wrongly."""
        zeros = [
            np.zeros([size or 1 for size in port.shape], port.dtype) for port in network.inputs
        ]
        network(zeros if len(zeros) > 1 else zeros[0])  # Keras exports only a model that has run
        with (
            TemporaryDirectory() as scratch,
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            path = Path(scratch, "network.onnx")
            network.export(str(path), format="onnx", verbose=False)
            return cls(path.read_bytes())

    @cached_property
    def _session(self) -> Any:
        return open_session(self.data)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        names = [port.name for port in self._session.get_inputs()]
        return self._session.run(None, dict(zip(names, inputs, strict=True)))
