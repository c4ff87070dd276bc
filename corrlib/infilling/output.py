"""An infilled table as text and as files, with predictions and unfamiliar names marked in each."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, listed
from corrlib.storage import atomic_path, check_new, write_csv

if TYPE_CHECKING:
    from corrlib.infilling import InfilledTable

STYLES: dict[str, dict[str, Any]] = {
    "reported": {},
    "pooled": {"bg_color": "#DDEBF7"},
    "predicted": {"bg_color": "#FCE4B6", "italic": True, "num_format": '"["0.00"]";"["-0.00"]"'},
    "repaired": {"bg_color": "#F4B6B6"},
    "unfamiliar": {"num_format": '@" *"', "font_color": "#666666"},
}
NAME_WIDTH = 36
_R_WORDS = r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA(_\w+_)?"
_R_HEADER = """\
# Written by corrlib. After source() of this file:
#   lavaan::sem(model, sample.cov = pooled, sample.nobs = effective_n)
#   metaSEM::tssem1(matrices, n, method = "REM")
#   psychmeta::ma_r(rxyi = rxyi, n = n, rxx = rxx, ryy = ryy, sample_id = sample_id,
#                   construct_x = construct_x, construct_y = construct_y, data = findings)
# Only `pooled` holds predictions, where `predicted` is TRUE."""
_R_STUDIES = """\
by_study <- split(findings, findings$sample_id)
n <- vapply(by_study, function(rows) median(rows$n, na.rm = TRUE), numeric(1))
matrices <- lapply(by_study, function(rows) {
  r <- pooled * NA
  x <- rows$construct_x
  y <- rows$construct_y
  r[cbind(c(x, y, x, y), c(y, x, x, y))] <- c(rows$rxyi, rows$rxyi, rep(1, 2 * nrow(rows)))
  r
})
reliabilities <- lapply(by_study, function(rows) {
  named <- factor(c(rows$construct_x, rows$construct_y), rownames(pooled))
  c(tapply(c(rows$rxx, rows$ryy), named, median, na.rm = TRUE))
})"""


def targets(path: Path) -> list[Path]:
    """The files that saving a table to `path` writes."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".xlsx", ".r", ".png", ".pdf", ".svg"):
        raise CorrlibError(f"Cannot write {path}. End it in .csv, .xlsx, .R, .png, .pdf or .svg.")
    return [path, path.with_stem(f"{path.stem}_cells")] if suffix == ".csv" else [path]


def save(table: "InfilledTable", path: Path, overwrite: bool) -> list[Path]:
    """Write the files for `path`. If one fails, none replaces an older file."""
    files = targets(path)
    for file in files:
        check_new(file, overwrite)
    with atomic_path(path) as staged:
        match path.suffix.lower():
            case ".csv":
                _write_csv_files(table, staged, files[1])
            case ".xlsx":
                _write_workbook(table, staged)
            case ".r":
                staged.write_text(_r_script(table), "ascii")
            case _:
                from corrlib.plots import write_picture

                write_picture(table.plot(), staged)
    return files


def summary(table: "InfilledTable") -> str:
    """The line above a matrix."""
    counts = table.cells["source"].value_counts().sort_index(ascending=False)
    sources = ", ".join(f"{count:,} {source}" for source, count in counts.items())
    state = " Not positive definite." if table.conflicts else ""
    return f"{len(table.matrix):,} variables. Cells: {sources}. [Predicted] in brackets.{state}"


def marked(table: "InfilledTable") -> pd.DataFrame:
    """The matrix as text, with brackets around predictions and a star after unfamiliar names."""
    text = table.matrix.map("{:z.2f}".format)
    text = text.mask(table.predicted, "[" + text + "]")
    names = [f"{name} *" if name in table.unfamiliar else name for name in text]
    labels = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    return text.set_axis(labels).set_axis(range(1, len(text) + 1), axis=1)


def cautions(table: "InfilledTable") -> list[str]:
    """The lines below a matrix."""
    lines = [f"* Unfamiliar to the model: {listed(table.unfamiliar)}."] if table.unfamiliar else []
    return [*lines, table.caution] if table.caution else lines


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """For each name, a distinct one that R leaves as it is and a lavaan formula can hold."""
    made: dict[str, str] = {}
    for name in names:
        # A final sign is often all that tells two names apart, as in HR+ and HR-.
        signed = re.sub(r"[-−]$", " minus", name.strip()).replace("+", " plus ")
        plain = unicodedata.normalize("NFKD", signed).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", plain))[:80] or f"v{len(made) + 1}"
        stem = f"v_{stem}" if stem[0].isdigit() or re.fullmatch(_R_WORDS, stem) else stem
        word, copy = stem, 1
        while word in made.values():
            copy += 1
            word = f"{stem}_{copy}"
        made[name] = word
    return made


def _write_csv_files(table: "InfilledTable", matrix_path: Path, cells_path: Path) -> None:
    ids = identifiers(table.matrix.index)
    corner = _corner(table, f"listed in {cells_path.name}")
    if table.caution:
        corner += f". {table.caution}"
    matrix = table.matrix.rename(index=ids, columns=ids)
    matrix.to_csv(matrix_path, index_label=corner, lineterminator="\n")
    cells = table.cells.assign(id1=table.cells["x1"].map(ids), id2=table.cells["x2"].map(ids))
    with atomic_path(cells_path) as staged:
        write_csv(cells, staged)


def _corner(table: "InfilledTable", where: str) -> str:
    """A matrix has one spare cell. `read_findings` refuses one whose corner starts like this."""
    counts = table.cells["source"].value_counts()
    marks = [f"{x.upper()} {counts[x]}" for x in ("predicted", "repaired") if x in counts]
    return f"{' and '.join(marks)} of {len(table.cells)} cells: {where}" if marks else ""


def _write_workbook(table: "InfilledTable", path: Path) -> None:
    """Write the sheets Matrix, Cells, Studies, Changes (after a repair) and Notes."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent})
    styles = {key: book.add_format({"num_format": "0.00"} | style) for key, style in STYLES.items()}
    marks = dict.fromkeys(table.unfamiliar, styles["unfamiliar"])

    def add_sheet(title: str, frame: pd.DataFrame, sources: str | np.ndarray, names: int) -> None:
        """`sources` picks each number's style. The first `names` columns are wide."""
        sources = np.broadcast_to(sources, frame.shape)
        sheet = book.add_worksheet(title)
        sheet.freeze_panes(1, int(title == "Matrix"))
        sheet.set_column(0, names - 1, NAME_WIDTH)
        for column, heading in enumerate(frame.columns):
            sheet.write_string(0, column, heading)
        for row, (values, kinds) in enumerate(zip(frame.to_numpy(), sources, strict=True), 1):
            for column, (value, kind) in enumerate(zip(values, kinds, strict=True)):
                if isinstance(value, str):  # `write` would take "=1+1" for a formula
                    sheet.write_string(row, column, value, marks.get(value))
                elif value == value:  # only a missing number differs from itself
                    sheet.write(row, column, value, styles.get(kind))

    cells = table.cells
    upper = np.triu_indices(len(table.matrix), 1)
    square = np.full(table.matrix.shape, "reported", dtype=object)
    square[upper] = square.T[upper] = cells["source"]
    corner = _corner(table, "shaded, see the sheet Notes")
    matrix = table.matrix.reset_index(names=corner, allow_duplicates=True)
    add_sheet("Matrix", matrix, np.c_[square[:, :1], square], 1)
    add_sheet("Cells", cells, np.where(cells.columns == "r", cells[["source"]], ""), 2)
    for title, frame, names in (("Studies", table.studies, 3), ("Changes", table.changes, 2)):
        if len(frame):
            add_sheet(title, frame, "", names)
    notes = book.add_worksheet("Notes")
    for row, line in enumerate([*_legend(table), *cautions(table), *table.notes]):
        notes.write_string(row, 0, line)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps


def _legend(table: "InfilledTable") -> list[str]:
    return [
        "Orange cells in brackets are predicted by a model. They are not data and have no n.",
        "Blue cells are pooled from several studies. Red ones were changed by a repair.",
        f"In the sheet Cells, low and high bound {table.level:.0%} of what studies would report.",
        f"mean_low and mean_high are the {table.level:.0%} confidence interval of the mean r.",
        "k counts studies and n their people. se and tau are on Fisher's z, and i2 is in per cent.",
        "Pooling is by random effects on Fisher's z, with DerSimonian and Laird's estimate of tau.",
        f"One sample of {table.effective_n:,} would give the cells the same mean squared error.",
    ]


def _r_script(table: "InfilledTable") -> str:
    def square(frame: pd.DataFrame) -> str:
        values = _r_vector(frame.to_numpy().ravel().tolist())
        return f"matrix({values}, {len(frame)}, dimnames = rep(list(names(variables)), 2))"

    ids = identifiers(table.matrix.index)
    rows = table.studies
    columns = {
        "sample_id": rows["study"],
        "construct_x": rows["x1"].map(ids),
        "construct_y": rows["x2"].map(ids),
        "rxyi": rows["r"],
        "n": rows["n"],
        "rxx": rows["reliability1"],
        "ryy": rows["reliability2"],
    }
    findings = ",\n".join(f"  {name} = {_r_vector(x.tolist())}" for name, x in columns.items())
    lines = [
        _R_HEADER,
        f"variables <- setNames({_r_vector(list(ids))}, {_r_vector(list(ids.values()))})",
        f"unfamiliar <- {_r_vector([ids[name] for name in table.unfamiliar])}",
        f"notes <- {_r_vector([*table.notes, *cautions(table)])}",
        f"pooled <- {square(table.matrix)}",
        f"predicted <- {square(table.predicted)} == 1",
        f"effective_n <- {table.effective_n}",
    ]
    if len(rows):
        lines += [f"findings <- data.frame(\n{findings}\n)", _R_STUDIES]
    return "\n".join(lines) + "\n"


def _r_vector(values: Sequence[str | float]) -> str:
    """Numbers or texts in R, six to a line. All but plain characters in a text are escaped."""

    def literal(value: str | float) -> str:
        if not isinstance(value, str):
            return "NA_real_" if np.isnan(value) else repr(float(value))
        escaped = re.sub(r'[^ -~]|["\\]', lambda c: f"\\U{{{ord(c[0]) or 32:x}}}", value)
        return f'"{escaped}"'

    lines = [", ".join(map(literal, values[k : k + 6])) for k in range(0, len(values), 6)]
    return "c(" + ",\n    ".join(lines) + ")"
