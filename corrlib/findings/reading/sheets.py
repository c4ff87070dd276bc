"""Any file or DataFrame as grids of tidy text, before anything is known about its layout."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.errors import CorrlibError
from corrlib.findings.reading.cells import bracketed, number

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_CELLS = 40_000_000
MAX_LINE = 100_000

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
SEPARATORS = "\t;,| "

_INVISIBLE = "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]"
_SPACE = "[\\s\x0b\x85\u00a0\u2000-\u200a\u2028\u2029\u202f\u3000]+"


class NoTable(CorrlibError):
    """A sheet holds nothing to read. Another sheet of its workbook may."""


@dataclass
class Sheet:
    """A grid of text ("" where empty), and what has been said about it so far."""

    cells: np.ndarray
    where: str
    name: str = ""
    delimited: bool = False  # from a text file, in which a stray comma moves cells along
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        """Note something that the user should look at."""
        self.notes.append(text)
        self.warnings.append(text)

    def error(self, text: str, row: int | np.integer | None = None) -> CorrlibError:
        """An error at a row of the grid, which it numbers as a spreadsheet does."""
        return CorrlibError(f"{self.where}{'' if row is None else f', row {row + 1}'}: {text}")

    def refuse_bracketed_negatives(self, unreadable: Iterable[str], r: ArrayLike) -> None:
        """Stop if (0.06) may mean -0.06: leaving out every negative r would bias the rest."""
        found = [cell for cell in unreadable if cell.startswith("(") and bracketed(cell) <= 1]
        if found and not np.less(r, 0).any():
            raise self.error(
                f"{found[0]} stands in place of a correlation. If brackets mean that it is "
                "negative, format the cells to show a minus sign."
            )


def listing(items: Iterable[object], count: int | None = None, limit: int = 8) -> str:
    """The first few of some items, for a message. Give `count` if they are made lazily."""
    listed = list(items if count is None else islice(items, limit))
    more = (count or len(listed)) - limit
    shown = "; ".join(f"{item!s:.160}" for item in listed[:limit])
    return shown + (f"; and {more:,} more" if more > 0 else "")


def load(source: Source, separators: str = SEPARATORS, sheet: str | None = None) -> list[Sheet]:
    """The sheets of a source. The kind of file is told from its content, not from its name."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, "DataFrame")]
    if not isinstance(source, str | PathLike):
        raise CorrlibError(f"Cannot read a {type(source).__name__}. Give a path or a DataFrame.")
    path, where = Path(source), str(source)
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1) if size <= MAX_BYTES else b""
    except OSError as error:
        raise CorrlibError(f"{where}: {error.strerror}. Check the path of the file.") from error
    _limit(where, max(size, len(data)), MAX_BYTES, "bytes")
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")):
        return [_from_text(data, where, separators)]
    try:
        return _from_parquet(data, where) if data[1:2] == b"A" else _from_book(data, where, sheet)
    except CorrlibError:
        raise
    except Exception as error:  # each library has many ways to say that a file is damaged
        raise CorrlibError(
            f"{where} cannot be opened as a workbook or Parquet file ({error!s:.120}). It may be "
            "damaged, protected by a password or another kind of file. Save it as xlsx or CSV."
        ) from error


def _from_text(data: bytes, where: str, separators: str) -> Sheet:
    from bs4.dammit import UnicodeDammit

    text = data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if not text or not text.strip():
        raise CorrlibError(f"{where} is empty. Save the table again.")
    start = text[:4096]
    if len(re.findall("[\x00-\x08\x0e-\x1a]", start)) > max(2, len(start) / 50) or re.match(
        r"%PDF|\{\\rtf|\s*<(\?xml|!doctype|html|table)", start, re.IGNORECASE
    ):
        raise CorrlibError(f"{where} is not a table in plain text. Save it as xlsx or UTF-8 CSV.")
    text = text.replace("\x00", "").replace("\r\n", "\n").replace("\r", "\n")
    _limit(where, text.count("\n"), MAX_ROWS, "rows")
    # A code fence or Excel's "sep=" line is blanked, so that the rows keep their numbers.
    text = re.sub(r"\A(sep=.|```\w*)", "", text.rstrip("\n").removesuffix("```"), count=1)
    try:
        separator, width = _shape(text.split("\n"), where, separators)
        frame = pd.read_csv(
            io.BytesIO(text.encode(errors="replace")),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise CorrlibError(
            f"{where} cannot be divided into cells ({str(error).strip():.120}). "
            "Look for a quotation mark that is never closed."
        ) from error
    return replace(_sheet([frame[column] for column in frame], where), delimited=True)


def _shape(lines: list[str], where: str, separators: str) -> tuple[str, int]:
    """The separator, and the most cells that a row can have. A title row has fewer."""
    _limit(where, max(map(len, lines)), MAX_LINE, "characters in one line")
    separator = max(separators, key=lambda mark: _fit(lines[:100], mark), default="\x1f")
    width = max(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    _limit(where, len(lines) * width, MAX_CELLS, "cells")
    return separator, max(width, 1)


def _fit(lines: list[str], separator: str) -> float:
    """How well a separator divides lines: by the numbers it sets free, and the lines it splits."""
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    found = sum(not np.isnan(number(cell.strip())) for row in rows for cell in row[:30])
    split = sum(len(row) > 1 for row in rows)
    # Names contain spaces, so these separate cells only when nothing else comes close.
    return (found + split) / (3 if separator == " " else 1)


def _from_book(data: bytes, where: str, wanted: str | None) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    if data.startswith(b"PK"):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        _limit(where, unpacked, MAX_BYTES, "bytes once unpacked")
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if wanted is not None and wanted not in book.sheet_names:
        raise CorrlibError(f"{where} has no sheet {wanted!r}. It has: {listing(book.sheet_names)}.")
    shown = [part.name for part in book.sheets_metadata if part.visible == SheetVisibleEnum.Visible]
    sheets = []
    for name in shown if wanted is None else [wanted]:
        page = book.get_sheet_by_name(name, load_merged_cells=False)
        last_row, last_column = page.end or (0, 0)
        _limit(where, (last_row + 1) * (last_column + 1), MAX_CELLS, "cells")
        rows = page.to_python(skip_empty_area=False, preserve_errors=True)
        columns = [
            pd.Series([c.value if type(c) is CellError else c for c in column], dtype=object)
            for column in zip(*rows, strict=True)
        ]
        sheets.append(_sheet(columns, f"{where}, sheet {name}", name))
    if not sheets:
        raise CorrlibError(f"{where} has no visible sheet. Unhide the one that holds the table.")
    if wanted is None and (hidden := [name for name in book.sheet_names if name not in shown]):
        sheets[0].warn(f"Hidden sheets were not read: {listing(hidden)}.")
    return sheets


def _from_parquet(data: bytes, where: str) -> list[Sheet]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(data))
    _limit(where, file.metadata.num_rows, MAX_ROWS, "rows")
    _limit(where, file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
    return [_from_frame(file.read().to_pandas(), where)]


def _from_frame(frame: pd.DataFrame, where: str) -> Sheet:
    """The frame as it would be saved: its column names are row 1, and a labelled index a column."""
    _limit(where, len(frame), MAX_ROWS, "rows")
    _limit(where, frame.size, MAX_CELLS, "cells")
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    parts = [
        (level.name, pd.Series(level)) for level in levels if level.name or level.dtype.kind == "O"
    ]
    parts += [(name[-1] if isinstance(name, tuple) else name, part) for name, part in frame.items()]
    columns = []
    for name, part in parts:
        heading = "" if name is None else re.sub(r"^Unnamed: \d+.*", "", str(name))
        # Arrow writes a million numbers at once, and writes a float32 0.24 as "0.24".
        text = part.convert_dtypes(dtype_backend="pyarrow") if part.dtype.kind == "f" else part
        body = text.astype("string[pyarrow]").astype(object)
        # Columns 0, 1, 2, ... are what pandas calls those of a file read without a header.
        nameless = list(frame.columns[:2]) == [0, 1] and frame.index.dtype.kind != "O"
        columns.append(body if nameless else pd.concat([pd.Series([heading], dtype=object), body]))
    return _sheet(columns, where)


def _sheet(columns: Sequence[pd.Series], where: str, name: str = "") -> Sheet:
    if not columns:
        return Sheet(np.full((1, 1), "", dtype=object), where, name)
    # Each distinct cell is tidied once, which is what makes a long list quick.
    codes, distinct = pd.factorize(np.concatenate([part.to_numpy(object) for part in columns]))
    text = pd.Series([*map(_spell, distinct), ""], dtype="str")  # a missing cell's code is -1
    text = text.str.replace(_INVISIBLE, "", regex=True).str.replace(_SPACE, " ", regex=True)
    text = text.str.strip().str.replace(r"^'([=+\-@])", r"\1", regex=True).str.normalize("NFC")
    cells = text.to_numpy(object)[codes].reshape(len(columns), -1).T
    used = np.flatnonzero((text != "").to_numpy()[codes].reshape(len(columns), -1).any(axis=1))
    return Sheet(cells[:, used] if len(used) else np.full((1, 1), "", dtype=object), where, name)


def _spell(cell: object) -> str:
    return cell if type(cell) is str else str(cell).removesuffix(".0")


def _limit(where: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise CorrlibError(
            f"{where} has {count:,} {unit}, above the limit of {limit:,}. "
            "Remove what is not needed, or divide the file."
        )
