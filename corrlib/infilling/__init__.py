"""From several studies' tables to one complete, valid correlation matrix.

`combine` merges and pools the studies, `fill` has the table `network` predict the gaps, and
`validity` makes the matrix positive definite. The resulting `table` offers `draws` for path models,
an audit of the reported cells, and files (`output`).
"""

from corrlib.infilling.output import targets
from corrlib.infilling.table import InfilledTable, infill
from corrlib.infilling.validity import make_valid

__all__ = ["InfilledTable", "infill", "make_valid", "targets"]
