"""The Predictor: a committee of small networks over a sentence encoder, with honest intervals.

`inputs` describes names, `recipe` and `networks` define the members, `batches` and `training` train
them, and `calibration` and `familiarity` say how far an answer can be trusted.
"""

from corrlib.predictor.model import Predictor

__all__ = ["Predictor"]
