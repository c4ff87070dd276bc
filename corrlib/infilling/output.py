"""An infilled table as files, with its predicted cells marked in each."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from corrlib.errors import CorrlibError
from corrlib.findings.export import write_csv
from corrlib.storage import atomic_path

if TYPE_CHECKING:
    from corrlib.infilling.result import InfilledTable

PICTURES = (".png", ".pdf", ".svg")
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
            from corrlib.plots.canvas import write_picture

            write_picture(table.plot(), staged[0])
        elif path.suffix.lower() == ".xlsx":
            from corrlib.infilling.workbook import write_workbook

            write_workbook(table, staged[0], _corner(table, "shaded, see the sheet Notes"))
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
