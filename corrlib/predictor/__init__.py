"""The Predictor: what the atlas implies, corrected and calibrated on published findings.

`clues` reads what descriptions miss, and `committee` learns to correct for it. `calibration` weighs
in earlier papers and sets the intervals. `estimator` joins the three, `explaining` puts an answer
into words, and `model` is the class that users see.
"""

import warnings

from corrlib.predictor.explaining import SENTENCES, SWAPPED_SENTENCES, Reasons
from corrlib.predictor.model import Predictor, Prior

# In a notebook, the progress bar of a long prediction asks for widgets that it can do without.
warnings.filterwarnings("ignore", "IProgress not found")

__all__ = ["SENTENCES", "SWAPPED_SENTENCES", "Predictor", "Prior", "Reasons"]
