"""An infilled table as an Excel workbook, with each cell shaded by its source."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

if TYPE_CHECKING:
    from corrlib.infilling.result import InfilledTable

STYLES: dict[str, dict[str, Any]] = {
    "reported": {},
    "pooled": {"bg_color": "#DDEBF7"},
    "predicted": {"bg_color": "#FCE4B6", "italic": True, "num_format": '"["0.00"]";"["-0.00"]"'},
    "repaired": {"bg_color": "#F4B6B6"},
}
NAME_WIDTH = 36


def write_workbook(table: "InfilledTable", path: Path, corner: str) -> None:
    """Write the sheets Matrix, Cells, Changes (after a repair) and Notes."""
    book = Workbook(path, {"constant_memory": True, "tmpdir": path.parent})
    styles = {key: book.add_format({"num_format": "0.00"} | style) for key, style in STYLES.items()}

    def add_sheet(title: str, frame: pd.DataFrame, sources: np.ndarray, names: int) -> None:
        """`sources` picks each cell's style. The first `names` columns are wide."""
        sheet = book.add_worksheet(title)
        sheet.freeze_panes(1, int(title == "Matrix"))
        sheet.set_column(0, names - 1, NAME_WIDTH)
        for column, heading in enumerate(frame.columns):
            sheet.write_string(0, column, heading)
        for row, (values, kinds) in enumerate(zip(frame.to_numpy(), sources, strict=True), 1):
            for column, (value, kind) in enumerate(zip(values, kinds, strict=True)):
                if isinstance(value, str):  # `write` would take "=1+1" for a formula
                    sheet.write_string(row, column, value)
                elif value == value:  # not missing
                    sheet.write_number(row, column, value, styles.get(kind))

    cells, upper = table.cells, np.triu_indices(len(table.matrix), 1)
    square = np.full(table.matrix.shape, "reported", dtype=object)
    square[upper] = square.T[upper] = cells["source"]
    matrix = table.matrix.reset_index(names=corner, allow_duplicates=True)
    add_sheet("Matrix", matrix, np.c_[square[:, :1], square], 1)
    add_sheet("Cells", cells, np.where(cells.columns == "r", cells[["source"]], ""), 2)
    if len(table.changes):
        add_sheet("Changes", table.changes, np.full(table.changes.shape, ""), 2)
    notes = book.add_worksheet("Notes")
    for row, line in enumerate([*_legend(table.level), *table.notes]):
        notes.write_string(row, 0, line)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps


def _legend(level: float) -> list[str]:
    return [
        "Orange cells in brackets are predicted by a model. They are not data and have no n.",
        "Blue cells are pooled from several studies. Red ones were changed by a repair.",
        f"In the sheet Cells, low and high bound {level:.0%} of what studies would report.",
    ]
