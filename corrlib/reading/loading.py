"""Any file or DataFrame as grids of text. The kind of file is told from its content."""

import bz2
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from corrlib.errors import CorrlibError
from corrlib.reading import text
from corrlib.reading.records import (
    MAX_BYTES,
    MAX_CELLS,
    Grid,
    Note,
    check_limit,
    check_shape,
    first_few,
    grid_of_rows,
    make_grid,
)

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_COMPRESSED = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
_COPY = "Copy the table of correlations, with its header, into a text file of its own."
# What cannot be read, by its first bytes or the names in its archive, and what to do about it.
_REFUSED = {
    rb"^%PDF": "a PDF. Open it in Word and save it as docx, or use the journal's HTML. Or else: "
    + _COPY,
    rb"(?m)^analyses\.json$": "a JASP project. In JASP choose File > Export Results, as HTML.",
    rb"(?m)^xdata\.json$": "a jamovi project. In jamovi choose Export, as a web page (HTML).",
    rb"(?m)^outputViewer\d+\.xml$": "SPSS output. In SPSS choose File > Export, as Excel or HTML.",
    rb"(?m)^ppt/presentation": f"a PowerPoint file. {_COPY}",
    rb"^\s*Mplus VERSION": f"the output of Mplus. {_COPY}",
    rb"L I S R E L": f"the output of LISREL. {_COPY}",
    rb"^\{smcl\}|log type: +(text|smcl)": f"a Stata log. {_COPY}",
    rb"^\s*R version \d": f"the log of an R session. {_COPY}",
    rb"^(\x89PNG|\xff\xd8\xff|GIF8)": "a picture. Type its table into a spreadsheet.",
    rb"urn:schemas-microsoft-com:office:spreadsheet": "Excel's old XML format. Save it as xlsx.",
}
_FORMULA = re.compile(rb'<c r="(\w+)"[^>]*><f')
_UNSAVED_FORMULA = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def load(source: Source, separators: str = text.SEPARATORS, sheet: str | None = None) -> list[Grid]:
    """The grids of a source. `sheet` may name a workbook's hidden sheet."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, "DataFrame")]
    if not isinstance(source, str | PathLike):
        raise CorrlibError(f"Cannot read a {type(source).__name__}. Give a path or a DataFrame.")
    path, where = Path(source), str(source)
    try:
        check_limit(where, path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # a pipe does not tell its size
    except OSError as error:
        raise CorrlibError(f"{where}: {error.strerror}. Check the path of the file.") from error
    check_limit(where, len(data), MAX_BYTES, "bytes")
    try:
        grids = _from_bytes(data, where, separators, sheet)
    except (CorrlibError, MemoryError):
        raise
    except Exception as error:  # each library has many ways to say that a file is damaged
        raise CorrlibError(
            f"{where} cannot be opened ({error!s:.120}). It may be damaged or protected by a "
            "password. Open it in the program that made it, and save the table as xlsx or CSV."
        ) from error
    if not grids:
        raise CorrlibError(f"{where} holds no visible table. {_COPY}")
    return grids


def _from_bytes(data: bytes, where: str, separators: str, sheet: str | None) -> list[Grid]:
    if codec := next((x for start, x in _COMPRESSED.items() if data.startswith(start)), None):
        data = codec.open(io.BytesIO(data)).read(MAX_BYTES + 1)
        check_limit(where, len(data), MAX_BYTES, "bytes or more once unpacked")
    _refuse_known(data[:2000], where)
    if data.startswith(b"PK\x03\x04"):
        return _from_archive(data, where, sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        if "WordDocument".encode("utf-16-le") in data:
            raise CorrlibError(f"{where} is in Word's old format. In Word, save it as docx.")
        return _from_workbook(data, where, sheet, unsaved=[])
    if data.startswith(b"PAR1"):
        return [_from_parquet(data, where)]
    if data.startswith((b"$FL2", b"$FL3")):
        return [_from_labelled(data, where, "read_sav")]
    if re.match(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00", data):
        return [_from_labelled(data, where, "read_dta")]
    if re.match(rb"RD[XA][23]\n|X\n\0\0\0[\2\3]|A\n[23]\n", data):
        import rdata

        with warnings.catch_warnings(action="ignore"):  # about R classes that it does not know
            stored = rdata.conversion.convert(rdata.parser.parse_data(data))
        return list(_from_r(stored, where))
    if markup := text.find_format(data, Path(where).suffix.lower()):
        return text.read_document(data, markup, where)
    return [text.read_text(data, where, separators)]


def _refuse_known(signs: bytes, where: str) -> None:
    for sign, advice in _REFUSED.items():
        if re.search(sign, signs):
            raise CorrlibError(f"{where} is {advice}")


def _from_archive(data: bytes, where: str, sheet: str | None) -> list[Grid]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = archive.namelist()
    _refuse_known("\n".join(parts).encode(), where)
    unpacked = sum(part.file_size for part in archive.infolist())
    check_limit(where, unpacked, MAX_BYTES, "bytes once unpacked")
    if any(part.startswith("word/") for part in parts):
        return text.read_document(data, "docx", where)
    if "mimetype" in parts and archive.read("mimetype").endswith(b".text"):
        return text.read_document(data, "odt", where)
    if "mimetype" not in parts and not any(part.startswith("xl/") for part in parts):
        raise CorrlibError(f"{where} is a zip archive. Unpack it, and give the files inside.")
    cells = 0
    unsaved = []
    for page in (archive.read(part) for part in parts if "worksheets/" in part):
        cells += _count_cells(page)  # calamine fills memory as far as the farthest cell
        check_limit(where, cells, MAX_CELLS, "cells, counting the empty ones before the last")
        if formulas := page.count(b"</f>"):
            all_zero = page.count(b"</f><v>0</v>") == formulas  # as XlsxWriter saves them
            unsaved += (_FORMULA if all_zero else _UNSAVED_FORMULA).findall(page)
    return _from_workbook(data, where, sheet, [cell.decode() for cell in unsaved])


def _count_cells(page: bytes) -> int:
    """The cells of a worksheet's XML, counting the empty ones before the last."""
    letters = set()
    last_row = b"0"
    for cell in re.finditer(rb'<c r="([A-Z]{1,3})(\d+)"[^<>/]*>', page):
        letters.add(cell[1].rjust(3, b"@"))  # "@" comes just before "A"
        last_row = cell[2]
    width = np.polyval([letter - ord("@") for letter in max(letters, default=b"@")], 26)
    return int(width) * int(last_row)


def _from_workbook(data: bytes, where: str, wanted: str | None, unsaved: list[str]) -> list[Grid]:
    """The visible sheets, or the `wanted` one. `unsaved` are the formulas that have no value."""
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    shown = [x.name for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible]
    hidden = [name for name in book.sheet_names if name not in shown]
    notes = []
    if hidden and wanted is None:
        notes.append(Note(f"Hidden sheets were not read: {first_few(hidden)}.", warning=True))
    if unsaved:
        advice = "Open the workbook in a spreadsheet program, and save it again."
        warning = f"Formulas have no saved value, or only a 0: {first_few(unsaved)}. {advice}"
        notes.append(Note(warning, warning=True))
    grids = []
    for name in [wanted] if wanted in book.sheet_names else shown:
        page = book.get_sheet_by_name(name, load_merged_cells=False)
        last_row, last_column = page.end or (0, 0)
        check_shape(where, last_row + 1, last_column + 1)
        rows = page.to_python(skip_empty_area=False, preserve_errors=True)
        rows = [[x.value if type(x) is CellError else x for x in row] for row in rows]
        grid = grid_of_rows(rows, f"{where}, sheet {name}")
        grids.append(replace(grid, name=name, notes=tuple(notes)))
    return grids


def _from_parquet(data: bytes, where: str) -> Grid:
    from pyarrow import parquet

    about = parquet.read_metadata(io.BytesIO(data))
    check_shape(where, about.num_rows, about.num_columns)
    unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    check_limit(where, unpacked, MAX_BYTES, "bytes once unpacked")
    table = parquet.ParquetFile(io.BytesIO(data), read_dictionary=range(about.num_columns)).read()
    return _from_frame(table.to_pandas(), where)


def _from_labelled(data: bytes, where: str, reader: str) -> Grid:
    """An SPSS or Stata data file. Values that it declares missing come back as gaps."""
    import pyreadstat

    read = getattr(pyreadstat, reader)
    about = read(io.BytesIO(data), metadataonly=True)[1]
    check_shape(where, about.number_rows or 0, about.number_columns)
    frame = read(io.BytesIO(data), row_limit=MAX_CELLS // max(about.number_columns, 1) + 1)[0]
    labels = {name: label for name, label in about.column_names_to_labels.items() if label}
    for name, meanings in about.variable_value_labels.items():
        if re.match(r"(?i)stud|author|paper|(x|y|var|variable)_?[12]?$", name):  # coded names
            frame[name] = frame[name].replace(meanings)
    return replace(_from_frame(frame, where), labels=labels)


def _from_r(stored: Any, where: str, name: str = "", n: ArrayLike = np.nan) -> Iterator[Grid]:
    """The data frames and matrices in an R object. metaSEM keeps `n` beside a list of matrices."""
    if isinstance(stored, dict | list):
        parts = stored if isinstance(stored, dict) else dict(enumerate(stored, 1))
        sizes = np.ravel(n)
        for place, (key, part) in enumerate(parts.items()):
            size = parts.get("n", parts.get("N"))
            if not isinstance(size, np.ndarray) or size.ndim != 1:  # none here, so look a level up
                size = sizes[place] if len(sizes) == len(parts) else np.nan
            yield from _from_r(part, where, f"{name}${key}".lstrip("$"), size)
    elif getattr(stored, "ndim", 0) == 2:
        frame = stored.to_pandas() if hasattr(stored, "to_pandas") else pd.DataFrame(stored)
        frame = frame.rename_axis(index=None, columns=None)
        caption = f"N = {np.ravel(n)[0]}".removesuffix(".0") if np.size(n) == 1 else ""
        grid = _from_frame(frame, f"{where}, {name}" if name else where)
        yield replace(grid, name=name, kind="Object", caption=caption)


def _from_frame(frame: pd.DataFrame, where: str) -> Grid:
    """The frame as it would be saved: its column names are row 1, and a labelled index a column."""
    check_shape(where, *frame.shape)
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    parts = [(x.name, pd.Series(x)) for x in levels if x.name or x.dtype.kind == "O"]
    parts += [(name[-1] if isinstance(name, tuple) else name, part) for name, part in frame.items()]
    # Columns 0, 1, 2, ... are what pandas calls those of a file read without a header.
    headed = list(frame.columns[:2]) != [0, 1] or frame.index.dtype.kind == "O"
    columns = []
    for name, part in parts:
        codes, values = pd.factorize(part.map(str, "ignore") if part.dtype == object else part)
        heading = "" if name is None else re.sub(r"^Unnamed: \d+.*", "", str(name))
        # A gap's code is -1, which takes the last of these.
        cells = np.array([*np.asarray(values), heading, ""], dtype=object)
        columns.append(cells[np.insert(codes, 0, len(values)) if headed else codes])
    return make_grid(columns, where)
