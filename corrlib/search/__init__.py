"""The untested pairs of variables that are worth a study, and the evidence on tested ones."""

from corrlib.search.evidence import Evidence, evidence
from corrlib.search.suggestion import suggest

__all__ = ["Evidence", "evidence", "suggest"]
