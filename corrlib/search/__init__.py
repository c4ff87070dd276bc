"""The untested pairs of variables that are worth a study, and the evidence on tested ones."""

from corrlib.search.lookup import Evidence, evidence, evidence_line
from corrlib.search.suggestion import suggest

__all__ = ["Evidence", "evidence", "evidence_line", "suggest"]
