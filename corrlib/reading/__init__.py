"""Users' files, read as they were saved.

Five stages follow one another. Each returns a frozen result, and may only add notes to a `Log`.

=========  ==================  =======================================================
Stage      Result              Modules
=========  ==================  =======================================================
Load       `Grid`              `loading`, with `text` and `documents`
Classify   `Cells`, `Caption`  `cells`
Assign     `Header` of a list  `headings`
roles      or a `Square`       `layout`, then `variables`, then `squares`
Build      DataFrame           `lists` from a `Header`, `triangles` from a `Square`
Check      `Note`              `findings`, which also runs the stages
=========  ==================  =======================================================

`records` holds what all the stages share, and `names` reads the files that have no r.
"""

from corrlib.reading.findings import read_findings, read_with_notes
from corrlib.reading.names import read_names, read_pairs, read_rows
from corrlib.reading.records import Note, Options

__all__ = [
    "Note",
    "Options",
    "read_findings",
    "read_names",
    "read_pairs",
    "read_rows",
    "read_with_notes",
]
