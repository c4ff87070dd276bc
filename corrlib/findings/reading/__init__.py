"""Users' files, read as they were saved.

`sheets` turns any file into grids of text. A grid is either a long list, one pair a row
(`headings`, `lists`), or a square table (`layout` and `columns` find its parts, `captions` reads
its notes, `square` takes its values). `tables` joins them; `names` reads files that have no r.
"""

from corrlib.findings.reading.names import read_names, read_pairs
from corrlib.findings.reading.tables import read_findings

__all__ = ["read_findings", "read_names", "read_pairs"]
