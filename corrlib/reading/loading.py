"""Any file or DataFrame as sheets of tidy text, before anything is known about its layout."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.reading.separators import SEPARATORS, find_separator, pasted_rows
from corrlib.reading.sheet import Sheet, listing

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 40_000_000
MAX_LINE = 1_000_000  # bytes
MAX_SQUARE_ROWS = 20_000
_MAX_PASTED = 2_000_000  # bytes. A longer file was written by a program, and is simply split.

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_UNTIDY = "[^ -~]|^[ =']|  | $"  # every cell that `_TIDYING` could change
_TIDYING = {
    "\x1b\\[[0-9;]*m": "",  # a terminal's colours
    "^[\x01-\x08\x0e-\x1f\u00ad]( ?[0-9]?[.,][0-9])": "\ufffd\\1",  # a PDF's minus sign, damaged
    "[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]": "",
    '^="(.*)"$': "\\1",  # Stata's esttab
    "[\\s\x0b\x85\u00a0\u2000-\u200a\u2028\u2029\u202f\u3000]+": " ",
    "^ | $": "",
    "^'([=+\\-@])": "\\1",  # the guard against formulas that `write_csv` adds
}


def load(source: Source, separators: str = SEPARATORS, sheet: str | None = None) -> list[Sheet]:
    """The sheets of a source. The kind of file is told from its content, not from its name."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, "DataFrame")]
    if not isinstance(source, str | PathLike):
        raise CorrlibError(f"Cannot read a {type(source).__name__}. Give a path or a DataFrame.")
    path, where = Path(source), str(source)
    try:
        _limit(where, path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # a pipe does not tell its size
    except OSError as error:
        raise CorrlibError(f"{where}: {error.strerror}. Check the path of the file.") from error
    _limit(where, len(data), MAX_BYTES, "bytes")
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")):
        data = _as_utf8(data, where)
        return [_from_text(data, where, separators)]
    try:
        return _from_parquet(data, where) if data[:2] == b"PA" else _from_book(data, where, sheet)
    except CorrlibError:
        raise
    except Exception as error:  # each library has many ways to say that a file is damaged
        raise CorrlibError(
            f"{where} cannot be opened as a workbook or Parquet file ({error!s:.120}). It may be "
            "damaged, protected by a password or another kind of file. Save it as xlsx or CSV."
        ) from error


def _as_utf8(data: bytes, where: str) -> bytes:
    from bs4.dammit import UnicodeDammit

    # Each repeat jumps to the last line end within reach, so this takes no time.
    if not re.fullmatch(rb"(?s)(?:.{0,%d}[\r\n])*+.{0,%d}" % (MAX_LINE, MAX_LINE), data):
        raise CorrlibError(f"{where} has a line above the limit of {MAX_LINE:,} bytes. Shorten it.")
    text = data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if not text or text.isspace():
        raise CorrlibError(f"{where} is empty. Save the table again.")
    start = text[:4096]
    binary = len(re.findall("[\x00-\x08\x0e-\x1a]", start)) > max(2, len(start) / 50)
    if binary or re.match(r"(?i)%PDF|\{\\rtf|\s*<(\?xml|!doctype|html|table)", start):
        raise CorrlibError(f"{where} is not a table in plain text. Save it as xlsx or UTF-8 CSV.")
    return text.encode(errors="replace").replace(b"\x00", b"")


def _from_text(data: bytes, where: str, separators: str) -> Sheet:
    # A code fence or Excel's "sep=" line is blanked, so that the rows keep their numbers.
    if start := re.match(rb"sep=[ -~\t]|```\w*", data):
        data = data[start.end() :].rstrip().removesuffix(b"```")
    count, width = data.count(b"\n") or data.count(b"\r"), 1
    lines = list(islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), MAX_SQUARE_ROWS))
    try:
        separator = mark = find_separator(lines, separators)
        small = len(data) < _MAX_PASTED and count < MAX_SQUARE_ROWS
        if separator == " " and small and b'"' not in data:
            lines, mark = ["\t".join(row) + "\n" for row in pasted_rows(lines)], "\t"
            data = "".join(lines).encode()
        # pandas must be told the width, since a title is narrower than the rows under it.
        for row in csv.reader(lines, delimiter=mark, skipinitialspace=True):
            width = max(width, len(row))
            _check_shape(where, count, width)
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=mark,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise CorrlibError(
            f"{where} cannot be divided into cells ({str(error).strip():.120}). "
            "Look for a stray separator, or a quotation mark that is never closed."
        ) from error
    return _sheet([frame[column] for column in frame], where, separator)


def _from_book(data: bytes, where: str, wanted: str | None) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    if data.startswith(b"PK"):
        _check_archive(zipfile.ZipFile(io.BytesIO(data)), where)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if wanted is not None and wanted not in book.sheet_names:
        raise CorrlibError(f"{where} has no sheet {wanted!r}. It has: {listing(book.sheet_names)}.")
    shown = [part.name for part in book.sheets_metadata if part.visible == SheetVisibleEnum.Visible]
    sheets = []
    for name in shown if wanted is None else [wanted]:
        page = book.get_sheet_by_name(name, load_merged_cells=False)
        last_row, last_column = page.end or (0, 0)
        _check_shape(where, last_row + 1, last_column + 1)
        rows = page.to_python(skip_empty_area=False, preserve_errors=True)
        columns = [
            np.array([c.value if type(c) is CellError else c for c in column], dtype=object)
            for column in zip(*rows, strict=True)
        ]
        sheets.append(_sheet(columns, f"{where}, sheet {name}", name=name))
    if not sheets:
        raise CorrlibError(f"{where} has no visible sheet. Unhide the one that holds the table.")
    if wanted is None and (hidden := [name for name in book.sheet_names if name not in shown]):
        sheets[0].warn(f"Hidden sheets were not read: {listing(hidden)}.")
    return sheets


def _check_archive(archive: zipfile.ZipFile, where: str) -> None:
    """Measure an xlsx file first: calamine fills memory as far as the farthest cell."""
    _limit(where, sum(x.file_size for x in archive.infolist()), MAX_BYTES, "bytes once unpacked")
    cells = 0
    for part in [name for name in archive.namelist() if "worksheets/" in name]:
        letters, last_row = set(), b"0"
        for cell in re.finditer(rb'<c r="([A-Z]{1,3})(\d+)"[^<>/]*>', archive.read(part)):
            letters.add(cell[1].rjust(3, b"@"))  # "@" comes just before "A"
            last_row = cell[2]
        width = np.polyval([letter - ord("@") for letter in max(letters, default=b"@")], 26)
        cells += int(width) * int(last_row)
        _limit(where, cells, MAX_CELLS, "cells, counting the empty ones before the last")


def _from_parquet(data: bytes, where: str) -> list[Sheet]:
    from pyarrow import parquet

    about = parquet.read_metadata(io.BytesIO(data))
    _check_shape(where, about.num_rows, about.num_columns)
    unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    _limit(where, unpacked, MAX_BYTES, "bytes once unpacked")
    table = parquet.ParquetFile(io.BytesIO(data), read_dictionary=range(about.num_columns)).read()
    return [_from_frame(table.to_pandas(), where)]


def _from_frame(frame: pd.DataFrame, where: str) -> Sheet:
    """The frame as it would be saved: its column names are row 1, and a labelled index a column."""
    _check_shape(where, *frame.shape)
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    parts = [(x.name, pd.Series(x)) for x in levels if x.name or x.dtype.kind == "O"]
    parts += [(name[-1] if isinstance(name, tuple) else name, part) for name, part in frame.items()]
    columns = [part.astype("str") if part.dtype == object else part for _, part in parts]
    # Columns 0, 1, 2, ... are what pandas calls those of a file read without a header.
    if list(frame.columns[:2]) == [0, 1] and frame.index.dtype.kind != "O":
        return _sheet(columns, where)
    header = [
        "" if name is None else re.sub(r"^Unnamed: \d+.*", "", str(name)) for name, _ in parts
    ]
    return _sheet(columns, where, header=header)


def _sheet(
    columns: Sequence[pd.Series | np.ndarray],
    where: str,
    separator: str = "",
    name: str = "",
    header: Sequence[str] = (),
) -> Sheet:
    """Tidy each distinct cell once, and drop the columns that are then empty."""
    found, coded = ["", *header], []
    for place, column in enumerate(columns):
        codes, distinct = pd.factorize(column)
        codes = np.where(codes < 0, 0, codes + len(found)).astype(np.int32)
        coded.append(np.insert(codes, 0, place + 1) if header else codes)
        found += [x if type(x) is str else str(x).removesuffix(".0") for x in np.asarray(distinct)]
    text = pd.Series(found, dtype="str")
    untidy = text[text.str.contains(_UNTIDY)]
    for pattern, replacement in _TIDYING.items():
        untidy = untidy.str.replace(pattern, replacement, regex=True)
    text[untidy.index] = untidy.str.normalize("NFC")
    merged, texts = pd.factorize(text)
    used = [codes for codes in map(merged.astype(np.int32).take, coded) if codes.any()]
    lengths = texts.str.len().to_numpy()
    _limit(where, sum(lengths[codes].sum() for codes in used), MAX_BYTES, "characters")
    return Sheet(np.array(used or [[0]]).T, texts, where, name or Path(where).stem, separator)


def _check_shape(where: str, rows: int, columns: int) -> None:
    _limit(where, rows, MAX_ROWS, "rows")
    _limit(where, columns, MAX_COLUMNS, "columns")
    _limit(where, rows * columns, MAX_CELLS, "cells")


def _limit(where: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise CorrlibError(
            f"{where} has {count:,} {unit}, above the limit of {limit:,}. "
            "Remove what is not needed, or divide the file."
        )
