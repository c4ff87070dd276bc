"""Predict a table's gaps from its reported cells and from what the names alone suggest.

`inputs` makes closed-form guesses, a small network (`training`) corrects them and says how sure
it is, `examples` makes practice from published tables, and `calibration` sets the intervals.
"""

from corrlib.infilling.network.inputs import Table
from corrlib.infilling.network.model import STEPS, TableNetwork

__all__ = ["STEPS", "Table", "TableNetwork"]
