"""The atlas: every variable as a blend of landmark variables whose correlations are known.

`descriptions` reads the model-labelled text files in this folder, and `tuning` teaches them to the
sentence encoder. `names` reads any name, with the help of `patterns`, and `placing` turns it into
a vector. README.md gives the formats and the rules for adding names.
"""

from corrlib.text.atlas.descriptions import Entry, Landmarks
from corrlib.text.atlas.names import Reading
from corrlib.text.atlas.patterns import core, spelling_key, split_occasion, tidy
from corrlib.text.atlas.placing import FAMILIAR, SHIPPED, Atlas, Placed, load_atlas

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
    "spelling_key",
    "split_occasion",
    "tidy",
]
