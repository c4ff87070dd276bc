"""An infilled table as text and as files, with predictions and unfamiliar names marked in each."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import ExitStack
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, listed
from corrlib.findings.export import write_csv
from corrlib.storage import atomic_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".pdf", ".svg")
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


class Report(NamedTuple):
    """What is shown or saved of an `InfilledTable`: its attributes of the same names."""

    matrix: pd.DataFrame
    predicted: pd.DataFrame
    cells: pd.DataFrame
    studies: pd.DataFrame
    changes: pd.DataFrame
    conflicts: tuple[tuple[str, ...], ...]
    level: float
    effective_n: int
    notes: tuple[str, ...]
    unfamiliar: tuple[str, ...]
    caution: str


def as_text(report: Report) -> str:
    table = _marked(report).to_string(max_rows=20, max_cols=12)
    return "\n".join([_summary(report), table, *_cautions(report)])


def as_html(report: Report) -> str:
    table = _marked(report).to_html(max_rows=20, max_cols=12)
    below = "".join(f"<p>{escape(line)}</p>" for line in _cautions(report))
    return f"<p>{_summary(report)}</p>{table}{below}"


def plot(report: Report, **options: Any) -> "Figure":
    from corrlib.plots.heatmap import heatmap

    marks: dict[str, Any] = {"unfamiliar": report.unfamiliar, "caption": report.caution}
    return heatmap(report.matrix, report.predicted, **marks | options)


def targets(path: Path, overwrite: bool) -> list[Path]:
    """The files that saving to `path` writes, once it is clear that they may be written."""
    if path.suffix.lower() not in (".csv", ".xlsx", ".r", *PICTURES):
        raise CorrlibError(f"Cannot write {path}. End it in .csv, .xlsx, .R, .png, .pdf or .svg.")
    files = [path, *[path.with_stem(f"{path.stem}_cells")] * (path.suffix.lower() == ".csv")]
    for file in files:
        if file.is_dir() or (file.exists() and not overwrite):
            remedy = "" if file.is_dir() else ", or ask to overwrite it"
            raise CorrlibError(f"{file} exists. Choose another name{remedy}.")
    return files


def save(report: Report, path: Path, overwrite: bool) -> list[Path]:
    """Write the files for `path`. If one fails, none replaces an older file."""
    files, suffix = targets(path, overwrite), path.suffix.lower()
    ids = dict(zip(report.matrix.index, identifiers(report.matrix.index), strict=True))
    with ExitStack() as stack:
        staged = [stack.enter_context(atomic_path(file)) for file in files]
        if suffix in PICTURES:
            from corrlib.plots import write_picture

            write_picture(plot(report), staged[0])
        elif suffix == ".xlsx":
            _write_workbook(report, staged[0])
        elif suffix == ".r":
            staged[0].write_text(_r_script(report, ids), "ascii")
        else:
            corner = _corner(report, f"listed in {files[1].name}")
            corner += f". {report.caution}" if report.caution else ""
            matrix, cells = report.matrix.rename(index=ids, columns=ids), report.cells
            matrix.to_csv(staged[0], index_label=corner, lineterminator="\n")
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


def _summary(report: Report) -> str:
    counts = report.cells["source"].value_counts().sort_index(ascending=False)
    sources = ", ".join(f"{count:,} {source}" for source, count in counts.items())
    state = " Not positive definite." * bool(report.conflicts)
    return f"{len(report.matrix):,} variables. Cells: {sources}. [Predicted] in brackets.{state}"


def _marked(report: Report) -> pd.DataFrame:
    text = report.matrix.map("{:z.2f}".format)
    text = text.mask(report.predicted, "[" + text + "]")
    labels = [f"{k}. {x}{' *' * (x in report.unfamiliar)}" for k, x in enumerate(text, 1)]
    return text.set_axis(labels).set_axis(range(1, len(text) + 1), axis=1)


def _cautions(report: Report) -> list[str]:
    unfamiliar = f"* Unfamiliar to the model: {listed(report.unfamiliar)}."
    return [unfamiliar] * bool(report.unfamiliar) + [report.caution] * bool(report.caution)


def _corner(report: Report, where: str) -> str:
    """A matrix has one spare cell. `read_findings` refuses one whose corner starts like this."""
    counts = report.cells["source"].value_counts()
    marks = [f"{x.upper()} {counts[x]}" for x in ("predicted", "repaired") if x in counts]
    return f"{' and '.join(marks)} of {len(report.cells)} cells: {where}" if marks else ""


def _write_workbook(report: Report, path: Path) -> None:
    """Write the sheets Matrix, Cells, Studies, Changes (after a repair) and Notes."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent})
    styles = {key: book.add_format({"num_format": "0.00"} | style) for key, style in STYLES.items()}
    marks = dict.fromkeys(report.unfamiliar, styles["unfamiliar"])

    def add_sheet(title: str, frame: pd.DataFrame, sources: Any, names: int) -> None:
        """`sources` picks each number's style. The first `names` columns are wide."""
        sheet, sources = book.add_worksheet(title), np.broadcast_to(sources, frame.shape)
        sheet.freeze_panes(1, int(title == "Matrix"))
        sheet.set_column(0, names - 1, NAME_WIDTH)
        for column, heading in enumerate(frame.columns):
            sheet.write_string(0, column, heading)
        for row, (values, kinds) in enumerate(zip(frame.to_numpy(), sources, strict=True), 1):
            for column, (value, kind) in enumerate(zip(values, kinds, strict=True)):
                if isinstance(value, str):  # `write` would take "=1+1" for a formula
                    sheet.write_string(row, column, value, marks.get(value))
                elif value == value:  # not missing
                    sheet.write(row, column, value, styles.get(kind))

    cells, upper = report.cells, np.triu_indices(len(report.matrix), 1)
    square = np.full(report.matrix.shape, "reported", dtype=object)
    square[upper] = square.T[upper] = cells["source"]
    corner = _corner(report, "shaded, see the sheet Notes")
    matrix = report.matrix.reset_index(names=corner, allow_duplicates=True)
    add_sheet("Matrix", matrix, np.c_[square[:, :1], square], 1)
    add_sheet("Cells", cells, np.where(cells.columns == "r", cells[["source"]], ""), 2)
    for title, frame, names in (("Studies", report.studies, 3), ("Changes", report.changes, 2)):
        if len(frame):
            add_sheet(title, frame, "", names)
    notes = book.add_worksheet("Notes")
    for row, line in enumerate([*_legend(report), *_cautions(report), *report.notes]):
        notes.write_string(row, 0, line)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps


def _legend(report: Report) -> list[str]:
    return [
        "Orange cells in brackets are predicted by a model. They are not data and have no n.",
        "Blue cells are pooled from several studies. Red ones were changed by a repair.",
        f"In the sheet Cells, low and high bound {report.level:.0%} of what studies would report.",
        f"mean_low and mean_high are the {report.level:.0%} confidence interval of the mean r.",
        "k counts studies and n their people. se and tau are on Fisher's z, and i2 is in per cent.",
        "Pooling is by random effects on Fisher's z, with DerSimonian and Laird's estimate of tau.",
        f"One sample of {report.effective_n:,} would give the cells the same mean squared error.",
    ]


def _r_script(report: Report, ids: dict[str, str]) -> str:
    def square(frame: pd.DataFrame) -> str:
        values = _r_vector(frame.to_numpy().ravel().tolist())
        return f"matrix({values}, {len(frame)}, dimnames = rep(list(names(variables)), 2))"

    rows = report.studies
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
        f"unfamiliar <- {_r_vector([ids[name] for name in report.unfamiliar])}",
        f"notes <- {_r_vector([*report.notes, *_cautions(report)])}",
        f"pooled <- {square(report.matrix)}",
        f"predicted <- {square(report.predicted)} == 1",
        f"effective_n <- {report.effective_n}",
        *[f"findings <- data.frame(\n{findings}\n)", _R_STUDIES] * bool(len(rows)),
    ]
    return "\n".join(lines) + "\n"


def _r_vector(values: list[Any]) -> str:
    """Numbers or texts in R, six to a line. All but plain characters in a text are escaped."""

    def literal(value: Any) -> str:
        if not isinstance(value, str):
            return "NA_real_" if np.isnan(value) else repr(float(value))
        escaped = re.sub(r'[^ -~]|["\\]', lambda c: f"\\U{{{ord(c[0]) or 32:x}}}", value)
        return f'"{escaped}"'

    lines = [", ".join(map(literal, values[k : k + 6])) for k in range(0, len(values), 6)]
    return "c(" + ",\n    ".join(lines) + ")"
