"""Frames written as CSV in which a user's text stays text."""

from pathlib import Path
from typing import IO, Any

import pandas as pd

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = r"^(\s*[=+\-@])"


def write_csv(frame: pd.DataFrame, target: Path | IO[bytes], *, index: bool = False) -> None:
    """Write UTF-8 CSV, with an apostrophe before any text that a spreadsheet would evaluate."""
    guarded = frame.apply(_guard) if len(frame) else frame.copy()
    guarded.columns, guarded.index = _guard(frame.columns), _guard(frame.index)
    guarded.to_csv(target, index=index, lineterminator="\n")


def _guard(values: Any) -> Any:
    if values.dtype.kind != "O" or pd.api.types.infer_dtype(values) not in ("string", "mixed"):
        return values
    return values.astype(str).str.replace(_FORMULA, r"'\1", regex=True)
