"""Predict the correlation between two variables from their names.

Each public name is imported on first use, so ``import corrlib`` costs almost nothing.
"""

import os
from importlib import import_module
from typing import Any

# TensorFlow reads these as it loads, and is quiet only with both. A user's own values win.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# ONNX Runtime would otherwise report its use to its makers over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.2.0"

_HOMES = {
    "CorrlibError": "errors",
    "CorrlibWarning": "errors",
    "load_metabus": "findings.corpus",
    "read_findings": "reading",
    "simulate": "findings.corpus",
    "split": "findings.evaluation",
    "score": "findings.evaluation",
    "load_model": "models",
    "MeanValueBaseline": "paper.baseline",
    "PaperCommittee": "paper",
    "PaperNetwork": "paper",
    "Predictor": "predictor",
    "describe": "models",
    "infill": "infilling",
    "suggest": "search",
    "evidence": "search",
    "plan": "planning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'corrlib' has no attribute {name!r}")
    return getattr(import_module(f"corrlib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
