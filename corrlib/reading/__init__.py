"""Users' files, read as they were saved.

`loading` (with `separators`) turns any file into a `sheet` of text, and `cells` says what one cell
means. A sheet is one of two kinds, which `findings` joins:

- A long list, one pair a row: `headings` finds its columns, and `lists` takes its findings.
- A square table: `layout` (or `bare`) finds its headers and `labels`, `rows` and `columns` find its
  variables, and `table` arranges the cells by variable. `slips` checks them, `triangles`,
  `diagonal` and `captions` say what they are, and `square` takes the findings.

`names` reads the files that have no r.
"""

from corrlib.reading.findings import read_findings
from corrlib.reading.names import read_names, read_pairs, read_rows

__all__ = ["read_findings", "read_names", "read_pairs", "read_rows"]
