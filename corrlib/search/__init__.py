"""Search among pairs of variables: the untested ones worth a study, and the evidence on the rest."""

from corrlib.search.lookup import Evidence, evidence, evidence_line
from corrlib.search.suggestion import suggest

__all__ = ["Evidence", "evidence", "evidence_line", "suggest"]
