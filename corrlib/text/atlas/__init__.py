"""The atlas: every variable as a blend of landmark variables whose correlations are known.

`descriptions` reads the model-labelled text files in this folder, and `tuning` teaches them to the
sentence encoder. `placing` uses both to turn any name into a vector, with the help of `patterns`.
README.md gives the formats and the rules for adding names.
"""

from corrlib.text.atlas.descriptions import Entry, Landmarks
from corrlib.text.atlas.patterns import core, split_occasion
from corrlib.text.atlas.placing import FAMILIAR, SHIPPED, Atlas, Placed, Reading, load_atlas

__all__ = [
    "FAMILIAR",
    "SHIPPED",
    "Atlas",
    "Entry",
    "Landmarks",
    "Placed",
    "Reading",
    "core",
    "load_atlas",
    "split_occasion",
]
