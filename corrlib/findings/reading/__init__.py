"""Users' files, read as they were saved.

`sheets` turns any file into grids of text. A grid is either a long list, one pair a row
(`headings`, `lists`), or a square table: `layout` finds its headers and labels, `rows` and
`columns` find its variables, `grid` arranges the cells by variable, and `square` takes their values
with the help of `captions`. `tables` joins the two kinds; `names` reads files that have no r.
"""

from corrlib.findings.reading.names import read_names, read_pairs
from corrlib.findings.reading.tables import read_findings

__all__ = ["read_findings", "read_names", "read_pairs"]
