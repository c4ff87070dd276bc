"""The models of Bagrow, Berenberg & Bongard (2018). Keras loads when one trains or predicts."""

from corrlib.paper.committee import PaperCommittee
from corrlib.paper.network import PaperNetwork

__all__ = ["PaperCommittee", "PaperNetwork"]
