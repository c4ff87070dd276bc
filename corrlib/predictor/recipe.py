"""Which networks make a team, and how they are trained."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Member:
    """One network. Both kinds turn each name into a vector, with one hidden layer of `width`.

    A "gram" member's r is the dot product of two vectors shorter than 1. A "pair" member passes
    their product, sum and difference, and the names' likeness, through a second small network.
    """

    kind: Literal["gram", "pair"]
    views: dict[str, float]
    """The parts of the input that it sees, and how much each is scaled."""
    dropout: float
    width: int = 256
    size: int = 64
    vote: float = 1.0
    """Its weight in the committee's mean."""


@dataclass(frozen=True)
class Recipe:
    """A team of members, trained side by side on the same batches, each on its own error."""

    members: tuple[Member, ...]
    epochs: int
    rate: float = 2.5e-3
    decay: float = 2.0
    offset: float = 0.5
    """The share of a study's mean error that is put down to the study and not to the names."""
    lexicon: float = 0.3
    """The weight of the lexicon's model-labelled correlations, beside 1 for the findings."""
    run: int = 32
    """Batches are made of runs of this many findings of one study, which share their names."""


GENERAL = Recipe(
    members=(
        Member("gram", {"whole": 0.4, "lexicon": 2}, dropout=0.35, size=96, vote=0.5),
        Member("gram", {"outline": 0.45, "lexicon": 2}, dropout=0.2, size=96, vote=0.5),
        Member("pair", {"whole": 0.25, "lexicon": 2}, dropout=0.3),
        Member("pair", {"outline": 0.3, "lexicon": 2}, dropout=0.2),
        Member("pair", {"whole": 0.5, "lexicon": 2}, dropout=0.45),
    ),
    epochs=6,
)
"""For studies that nobody has run: short training and heavy restraint."""

_IN_STUDY = {"whole": 1.0, "identity": 1.4, "lexicon": 1.0}
RECALL = Recipe(
    members=(
        Member("gram", _IN_STUDY, dropout=0.05, width=512, size=128),
        Member("gram", {"whole": 1.0, "lexicon": 1.0}, dropout=0.05, width=512, size=128),
        Member("pair", _IN_STUDY, dropout=0.05, width=512),
    ),
    epochs=40,
    rate=3.5e-3,
    decay=0.1,
    offset=0.0,
    lexicon=0.0,
    run=16,
)
"""For new pairs within the training studies, which is what the split by row tests."""
