"""An infilled table as files, with its predicted cells marked in each."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.findings.export import write_csv
from corrlib.storage import atomic_path

if TYPE_CHECKING:
    from corrlib.infilling.result import InfilledTable

PICTURES = (".png", ".pdf", ".svg")
SHADES = {"pooled": "DDEBF7", "predicted": "FCE4B6", "repaired": "F4B6B6"}
_R_WORDS = r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA(_\w+_)?"


def targets(path: Path, overwrite: bool) -> list[Path]:
    """The files that saving to `path` writes, once it is clear that they may be written."""
    if path.suffix.lower() not in (".csv", ".xlsx", *PICTURES):
        raise CorrlibError(f"Cannot write {path}. End its name in .csv, .xlsx, .png, .pdf or .svg.")
    files = [path, *[path.with_stem(f"{path.stem}_cells")] * (path.suffix.lower() == ".csv")]
    for file in files:
        if file.is_dir() or (file.exists() and not overwrite):
            remedy = "" if file.is_dir() else ", or ask to overwrite it"
            raise CorrlibError(f"{file} exists. Choose another name{remedy}.")
    return files


def save(table: "InfilledTable", path: Path, overwrite: bool) -> list[Path]:
    """Write the files for `path`. If one fails, none replaces an older file."""
    files = targets(path, overwrite)
    with ExitStack() as stack:
        staged = [stack.enter_context(atomic_path(file)) for file in files]
        if path.suffix.lower() in PICTURES:
            table.plot().savefig(staged[0], dpi=200, bbox_inches="tight")
        elif path.suffix.lower() == ".xlsx":
            _write_workbook(table, staged[0])
        else:
            ids = dict(zip(table.matrix.index, identifiers(table.matrix.index), strict=True))
            matrix = table.matrix.rename(index=ids, columns=ids)
            corner = _corner(table, f"listed in {files[1].name}")
            matrix.to_csv(staged[0], index_label=corner, lineterminator="\n")
            cells = table.cells
            write_csv(cells.assign(id1=cells["x1"].map(ids), id2=cells["x2"].map(ids)), staged[1])
    return files


def identifiers(names: Iterable[str]) -> list[str]:
    """Distinct names that R leaves as they are, and that a lavaan formula can hold."""
    made: list[str] = []
    for name in names:
        # A final sign is often all that tells two names apart, as in HR+ and HR-.
        name = re.sub(r"[-−]$", " minus", name.strip()).replace("+", " plus ")
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", plain))[:80] or f"v{len(made) + 1}"
        stem = f"v_{stem}" if stem[0].isdigit() or re.fullmatch(_R_WORDS, stem) else stem
        word, copy = stem, 1
        while word in made:
            copy += 1
            word = f"{stem}_{copy}"
        made.append(word)
    return made


def _corner(table: "InfilledTable", where: str) -> str:
    """A matrix has one spare cell. `read_findings` refuses one whose corner starts like this."""
    counts = table.cells["source"].value_counts()
    marks = [f"{x.upper()} {counts[x]}" for x in ("predicted", "repaired") if x in counts]
    return f"{' and '.join(marks)} of {len(table.cells)} cells: {where}" if marks else ""


def _write_workbook(table: "InfilledTable", path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font, NamedStyle, PatternFill

    book = Workbook(write_only=True)
    for source in ("reported", *SHADES):
        guess = source == "predicted"
        style = NamedStyle(source, Font(name="Calibri", size=11, italic=guess))
        style.number_format = '"["0.00"]";"["-0.00"]"' if guess else "0.00"
        style.fill = PatternFill("solid", SHADES[source]) if source in SHADES else PatternFill()
        book.add_named_style(style)

    def add_sheet(title: str, wide: str, rows: Iterable[Iterable[tuple[Any, str]]]) -> None:
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "B2" if title == "Matrix" else "A2"
        for letter in wide:
            sheet.column_dimensions[letter].width = 36

        def cell(value: Any, source: str) -> Any:
            if isinstance(value, str):
                made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
                made.data_type = "s"  # or a name such as =1+1 would become a formula
                return made
            if pd.isna(value) or not source:
                return None if pd.isna(value) else value
            made = WriteOnlyCell(sheet, value)
            made.style = source
            return made

        for row in rows:
            sheet.append([cell(*entry) for entry in row])

    def listing(frame: pd.DataFrame) -> Iterable[list[tuple[Any, str]]]:
        yield [(column, "") for column in frame]
        for row in frame.to_dict("records"):
            yield [(value, row.get("source", "") if x == "r" else "") for x, value in row.items()]

    def square() -> Iterable[list[tuple[Any, str]]]:
        names = list(table.matrix.index)
        sources = table.cells.set_index(["x1", "x2"])["source"].to_dict()
        yield [(name, "") for name in [_corner(table, "shaded, see the sheet Notes"), *names]]
        for a, values in zip(names, table.matrix.to_numpy().tolist(), strict=True):
            kinds = [sources.get((a, b)) or sources.get((b, a), "reported") for b in names]
            yield [(a, ""), *zip(values, kinds, strict=True)]

    add_sheet("Matrix", "A", square())
    add_sheet("Cells", "AB", listing(table.cells))
    if len(table.changes):
        add_sheet("Changes", "AB", listing(table.changes))
    legend = [
        "Orange cells in brackets are predicted by a model. They are not data and have no n.",
        "Blue cells are pooled from several studies. Red ones were changed by a repair.",
        f"In the sheet Cells, low and high bound {table.level:.0%} of what studies would report.",
    ]
    add_sheet("Notes", "A", ([(line, "")] for line in [*legend, *table.notes]))
    book.save(path)
