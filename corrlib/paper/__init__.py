"""The method of Bagrow, Berenberg & Bongard (2018), in the order of their supplement.

- S1, `examples`: findings as the network reads them. `corrlib.text.words` finds their words.
- S2.1, `layers`: the network in Keras.
- S2.2, `network`: its settings, its training and its predictions.
- S3, `baseline`: the mean-value baseline.
- S4, `committee`: the networks whose disagreement picks the pairs to study.

Only training needs Keras. A trained model predicts with NumPy.
"""

from corrlib.paper.baseline import MeanValueBaseline
from corrlib.paper.committee import PaperCommittee
from corrlib.paper.network import PaperNetwork

__all__ = ["MeanValueBaseline", "PaperCommittee", "PaperNetwork"]
