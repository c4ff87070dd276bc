"""Users' files, read as they were saved.

Five stages follow one another. Each returns a frozen result, and may only add notes to a `Log`.

=========  =======================  ==============================================
Stage      Result                   Modules
=========  =======================  ==============================================
Load       `Grid`                   `loading`, with `text`
Classify   `Cells`, `Caption`       `cells`
Assign     `Header` or `People`     `headings`
roles      or else a `Square`       `layout`, then `variables`
Build      DataFrame                `lists`, or else `triangles` from a `Square`
Check      `Note`                   `readers`, which also runs the stages
=========  =======================  ==============================================

`records` holds what all the stages share.
"""

from corrlib.reading.readers import (
    read_findings,
    read_names,
    read_pairs,
    read_rows,
    read_with_notes,
)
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
