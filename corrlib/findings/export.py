"""Frames written as CSV in which a user's text stays text."""

from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = r"^(\s*[=+\-@])"


def write_csv(frame: pd.DataFrame, target: Path | IO[bytes], *, index: bool = False) -> None:
    """Write UTF-8 CSV, with an apostrophe before any text that a spreadsheet would evaluate."""
    guarded = frame.apply(_guard).apply(_spell) if len(frame) else frame.copy()
    guarded.columns, guarded.index = _guard(frame.columns), _guard(frame.index)
    guarded.to_csv(target, index=index, lineterminator="\n")


def _guard(values: Any) -> Any:
    if values.dtype.kind != "O" or pd.api.types.infer_dtype(values) not in ("string", "mixed"):
        return values
    return values.astype(str).str.replace(_FORMULA, r"'\1", regex=True)


def _spell(column: pd.Series) -> pd.Series:
    """Decimals as text, with every digit. Arrow does this faster than pandas."""
    if column.dtype != "float64":
        return column
    text = pd.Series(pa.array(column).cast("string"), column.index, dtype="str")
    return text.str.replace(r"^(-?\d+)$", r"\1.0", regex=True)
