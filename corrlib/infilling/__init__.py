"""From several studies' tables to one complete, valid correlation matrix.

`combine` pools the studies, `fill` predicts the gaps, and `validity` makes the matrix positive
definite. The `result` offers `draws`, an `audit` of the reported cells, and files (`output`).
"""

from corrlib.infilling.draws import draw
from corrlib.infilling.fill import infill
from corrlib.infilling.result import InfilledTable
from corrlib.infilling.validity import make_valid

__all__ = ["InfilledTable", "draw", "infill", "make_valid"]
