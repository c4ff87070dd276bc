"""The models of Bagrow, Berenberg & Bongard (2018). Keras loads when one trains or predicts."""

from corrlib.models.paper.committee import PaperCommittee
from corrlib.models.paper.network import PaperNetwork

__all__ = ["PaperCommittee", "PaperNetwork"]
