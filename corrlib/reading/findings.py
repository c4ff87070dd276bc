"""Findings from a user's file, whatever its layout."""

import warnings
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError, CorrlibWarning
from corrlib.findings.frame import as_findings, as_names, index_spellings
from corrlib.reading.cells import numbers, statistic
from corrlib.reading.lists import read_list
from corrlib.reading.loading import Source, load
from corrlib.reading.sheet import NoTable, Options, Sheet, listing, option
from corrlib.reading.square import read_square

_REVERSED = r"(?i)[(\[](?:r|rev\.?|reflected)[)\]]|\breverse[d -]|_r$"


def read_findings(
    source: Source,
    *,
    triangle: str | None = None,
    divide_by: float | None = None,
    covariance: bool | None = None,
    rectangle: bool = False,
    names: Sequence[str] | None = None,
    n: float | None = None,
    sheet: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read correlations from a list of pairs or from square tables.

    Most tables need no option. One that could be read in two ways raises an error that names the
    option to use. An unreadable cell is left missing, with a warning that names it.

    Parameters
    ----------
    source : path or DataFrame
        Delimited text, a workbook or Parquet. Each sheet's square table is a study.
    triangle : {"lower", "upper", "both"}, optional
        Which side of the diagonal to read when the two differ; "both" reads two samples.
    divide_by : {100, 1000}, optional
        For correlations printed without their decimal points.
    covariance : bool, optional
        True converts a covariance matrix. False says that the cells are correlations, whatever
        stands on the diagonal.
    rectangle : bool
        The rows and the columns name different variables.
    names : list of str, optional
        The variables of a matrix that has no labels, in order.
    n : float, optional
        The sample size of findings for which the file gives none.
    sheet : str, optional
        The one sheet of a workbook to read.
    columns : dict, optional
        Headings of a list's columns, by role, as in ``{"r": "effect size"}``. The roles are x1,
        x2, r, n, study, paper and year.

    Returns
    -------
    DataFrame
        x1, x2, r, n, study, paper and year, then what the file says of each variable (mean1, sd1,
        reliability1, and the same for 2). ``attrs["notes"]`` lists how the file was read.
    """
    given = None if names is None else as_names(names, "names")
    options = Options(triangle, divide_by, covariance, rectangle, given, n, columns or {})
    sheets = load(source, sheet=sheet)
    tables = _read_sheets(sheets, options)
    if isinstance(source, pd.DataFrame):  # it has no name, yet two joined must stay two studies
        name = "table " + sha256(repr(sheets[0].top.tolist()).encode()).hexdigest()[:6]
    else:
        name = Path(source).stem
    frames = [_finish(page, frame, name, len(tables) > 1) for page, frame in tables]
    findings = pd.concat(frames, ignore_index=True)
    told = [(page, text) for page in sheets for text, serious in page.notes.items() if serious]
    if findings.empty:
        causes = " ".join(text for _, text in told)
        raise CorrlibError(f"{sheets[0].where} holds no correlations. {causes or 'Add some.':.600}")
    for page, text in told:
        warnings.warn(f"{page.where}: {text}", CorrlibWarning, stacklevel=2)
    studies = max(findings["study"].nunique(), 1)
    count = f"{len(findings):,} finding{'s' * (len(findings) > 1)}"
    findings.attrs["notes"] = [
        f"Found {count} from {studies:,} {'studies' if studies > 1 else 'study'}.",
        *(f"Sheet {x.name}: " * (len(sheets) > 1) + note for x in sheets for note in x.notes),
    ]
    return findings


def _read_sheets(sheets: list[Sheet], options: Options) -> list[tuple[Sheet, pd.DataFrame]]:
    tables = []
    refusals = {-1: f"{sheets[0].where} holds no correlations."}  # by their count of possible r's
    for sheet in sheets:
        sheet.options = options
        if len(sheets) > 1 and statistic(sheet.name) in ("n", "other"):
            sheet.warn("Skipped, since its name says that it holds no correlations.")
            continue
        try:
            frame = read_list(sheet)
            tables.append((sheet, read_square(sheet) if frame is None else frame))
        except NoTable as error:
            small = int((np.abs(numbers(sheet.top)) < 1).sum())
            refusals.setdefault(small, str(error))
            sheet.notes = {"Skipped, since no table of correlations was found on it.": small > 0}
        except CorrlibError as error:
            hint = f" To read just one sheet, use {option('sheet', 'NAME')}." * (len(sheets) > 1)
            raise CorrlibError(f"{error}{hint}") from None
    if not tables:
        raise CorrlibError(refusals[max(refusals)])
    return tables


def _finish(sheet: Sheet, frame: pd.DataFrame, name: str, several: bool) -> pd.DataFrame:
    """Name a sheet's studies, check its findings, and point out what looks wrong."""
    name += f", {sheet.name}" * several
    if square := "part" in frame:
        parts = frame.pop("part")
        frame["study"] = (name + ", " + parts).str.removesuffix(", ")
        if parts.nunique() > 1:
            frame["paper"] = name
    elif several and "study" not in frame:
        frame["study"] = name
    if sheet.options.n is not None and frame["n"].isna().any():
        frame["n"] = frame["n"].fillna(sheet.options.n)
        sheet.note(f"n is {sheet.options.n:,.0f} where the file gives none, as asked.")
    frame = as_findings(frame, sheet.where)
    for column in frame.columns.intersection(["year", "row", "code1", "code2"]):
        if frame[column].between(0, 2**53).all() and (frame[column] % 1 == 0).all():
            frame[column] = frame[column].astype("int64")
    names = index_spellings(frame)[0]
    if len(marked := names[names.str.contains(_REVERSED)]):
        sheet.note(
            f"Marked as reverse-scored, and read as printed: {listing(marked)}. Such a variable is "
            "not merged with its plain name unless you say so, since its signs are opposite."
        )
    if square or frame["study"].nunique() <= 1:
        for _, table in frame.groupby("study", dropna=False):
            _check_table(sheet, table)
    return frame


def _check_table(sheet: Sheet, table: pd.DataFrame) -> None:
    if len(table) >= 10 and (table["r"] >= 0).all():
        sheet.note("No correlation is negative. Check that no minus signs were lost.")
    names, (i, j) = index_spellings(table)
    if len(table) != len(names) * (len(names) - 1) // 2:
        return
    matrix = np.full((len(names),) * 2, np.nan)
    np.fill_diagonal(matrix, 1)
    matrix[i, j] = matrix[j, i] = table["r"]
    if np.isnan(matrix).any():
        return
    values, vectors = np.linalg.eigh(matrix)
    if values[0] < -1e-9:
        order = np.argsort(-np.abs(vectors[:, 0]))
        few = (order[:count] for count in range(3, min(len(names), 12)))
        worst = next((x for x in few if np.linalg.eigvalsh(matrix[np.ix_(x, x)])[0] < 0), order)
        sheet.warn(
            f"The table is not positive definite (smallest eigenvalue {values[0]:.3f}), so no one "
            f"sample can have given it. It was read as printed; check {listing(names[worst])}."
        )
