"""Frames written as CSV in which a user's text stays text.

Arrow spells the cells and joins them, several times faster than ``DataFrame.to_csv``.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = r"^(\s*[=+\-@])"
_BLOCK = 50_000


def write_csv(frame: pd.DataFrame, target: Path | IO[bytes], *, index: bool = False) -> None:
    """Write UTF-8 CSV, with an apostrophe before any text that a spreadsheet would evaluate."""
    if index:
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    with target.open("wb") if isinstance(target, Path) else nullcontext(target) as file:
        file.write(",".join(_spell(frame.columns.to_series()).to_pylist()).encode() + b"\n")
        blocks = (frame.iloc[start : start + _BLOCK] for start in range(0, len(frame), _BLOCK))
        with ThreadPoolExecutor(2) as threads:
            file.writelines(threads.map(_lines, blocks))


def _lines(block: pd.DataFrame) -> Any:
    """Rows as the bytes of their lines."""
    rows = pc.binary_join_element_wise(*(_spell(column) for _, column in block.items()), ",")
    lines = pc.binary_join_element_wise(rows, "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _spell(column: pd.Series) -> Any:
    """A column as the text of its cells. Decimals keep every digit."""
    if column.dtype.kind == "f":
        numbers = pa.array(column.to_numpy(na_value=float("nan")), from_pandas=True)
        text = numbers.cast("string")
        whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 1e9))
        return pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text).fill_null("")
    codes, distinct = column.factorize()  # each distinct value is spelled once
    text = pa.array(list(map(str, distinct)), pa.string())
    is_text = pa.array([isinstance(value, str) for value in distinct], pa.bool_())
    text = pc.if_else(is_text, pc.replace_substring_regex(text, _FORMULA, r"'\1"), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    text = pc.if_else(pc.match_substring_regex(text, '[",\n\r]'), quoted, text)
    return text.take(pa.array(codes, mask=codes < 0)).fill_null("")
