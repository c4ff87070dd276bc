"""Findings from a user's files: each grid goes through the stages, and the result is checked."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from corrlib.errors import CorrlibError, CorrlibWarning
from corrlib.findings.frame import as_findings, as_names, index_spellings
from corrlib.findings.pooling import study_labels
from corrlib.reading.cells import numbers, says, statistic
from corrlib.reading.headings import find_header, no_table
from corrlib.reading.lists import from_list
from corrlib.reading.loading import Source, load
from corrlib.reading.people import find_people, from_people
from corrlib.reading.records import Grid, Log, NoTable, Note, Options, listing, option
from corrlib.reading.squares import find_squares
from corrlib.reading.triangles import from_squares

_REVERSED = r"(?i)[(\[](?:r|rev\.?|reflected)[)\]]|\breverse[d -]|_r$"
# Titles of tables that have the shape of a table of correlations.
_DERIVED = (
    r"(reproduced|anti-image|inverse of|residual|coefficient|implied) correlation"
    r"|correlations? of (fixed|coefficients|parameter)"
)
_LOOKALIKES = (
    r"^(?!.*correlat).*(regressi|loading|p.values|comparisons|post.hoc|distance|kappa|htmt)"
)
# What each option needs, for the error if no table has it.
_NEEDS = {
    "triangle": "a square table with correlations on that side",
    "divide_by": "a correlation beyond 1",
    "covariance": "a square table",
    "rectangle": "rows and columns of variables",
    "names": "a matrix without names of its own",
    "sheet": "a sheet or table of that name",
    "columns": "a list with those headings",
    "pair": "a column of r that lacks the names of its variables",
    "raw": "raw data",
}


def read_findings(
    source: Source | Sequence[Source],
    *,
    triangle: str | None = None,
    divide_by: float | None = None,
    covariance: bool | None = None,
    rectangle: bool = False,
    names: Sequence[str] | None = None,
    n: float | None = None,
    sheet: str | None = None,
    columns: Mapping[str, str] | None = None,
    pair: str | Sequence[str] | None = None,
    raw: bool = False,
) -> pd.DataFrame:
    """Read correlations from square tables, lists of pairs, coding sheets or raw data.

    Most tables need no option. One that could be read in two ways raises an error that names the
    option to use, and so does an option that matches nothing. An unreadable cell is left missing,
    with a warning that names it.

    Parameters
    ----------
    source : path, DataFrame, or a list of them
        Text, a workbook, a document, or a data file of SPSS, Stata, R or Parquet. Each square
        table is a study. No two sources share a study, and one that is given twice counts once.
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
        The one part to read: a workbook's sheet, an R object, or the number of a document's table.
    columns : dict, optional
        Headings of a list's columns, by role, as in ``{"r": "effect size"}``. The roles are x1,
        x2, r, n, study, paper and year.
    pair : (str, str) or str, optional
        The two variables of a coding sheet about one relation; or the one variable with which
        all those in a list were correlated.
    raw : bool
        Each row is a person. The result has Pearson's r and n for each pair of numeric columns.

    Returns
    -------
    DataFrame
        x1, x2, r, n, study, paper and year, then what the file says of each variable (mean1, sd1,
        reliability1, and the same for 2). ``attrs["notes"]`` lists how the file was read.
    """
    given, pair = (None if x is None else as_names(x, "names") for x in (names, pair))
    options = Options(
        triangle, divide_by, covariance, rectangle, given, n, sheet, columns or {}, pair, raw
    )
    sources = source if isinstance(source, list | tuple) else [source]
    findings, reports = read_with_notes(sources, options)
    findings.attrs["notes"] = []
    for where, notes in reports:
        for note in notes:
            findings.attrs["notes"].append(f"{where}: {note}" if len(reports) > 1 else str(note))
            if note.warning:
                place = f", {note.place[:1].lower()}{note.place[1:]}" if note.place else ""
                warnings.warn(f"{where}{place}: {note.text}", CorrlibWarning, stacklevel=2)
    return findings


def read_with_notes(
    sources: Sequence[Source], options: Options
) -> tuple[pd.DataFrame, list[tuple[str, list[Note]]]]:
    """As `read_findings`, but return each source's name and notes, and issue no warning."""
    if not sources:
        raise CorrlibError("There is nothing to read. Give at least one file.")
    frames, reports, used, studies = [], [], set[str](), set[str]()
    first: dict[bytes, str] = {}
    for place, source in enumerate(sources, 1):
        frame, content, notes, matched = _read_source(source, options, len(sources) > 1)
        where = "DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        used |= matched
        if len(sources) > 1:
            where += f" {place}" * isinstance(source, pd.DataFrame)
            if content in first:
                text = f"It holds the same findings as {first[content]}, so they count once."
                reports.append((where, [Note(text)]))
                continue
            first[content] = where
            study = study_labels(frame, where)
            frame["study"] = study.mask(study.isin(studies), f"{where}: " + study).array
            studies.update(frame["study"].unique())
        frames.append(frame)
        reports.append((where, notes))
    for name, needs in _NEEDS.items():
        if (value := getattr(options, name)) and name not in used:
            raise CorrlibError(
                f"{option(name, tuple(value) if name == 'pair' else value)} matches nothing in "
                f"{listing(x for x, _ in reports)}: it needs {needs}. Correct it or leave it out."
            )
    return pd.concat(frames, ignore_index=True), reports


def _read_source(
    source: Source, options: Options, compared: bool
) -> tuple[pd.DataFrame, bytes, list[Note], set[str]]:
    """A source's findings, a digest if they are to be `compared`, its notes, and options used."""
    grids, used = load(source, sheet=options.sheet and str(options.sheet)), set[str]()
    if options.sheet is not None and grids[0].name:
        wanted = str(options.sheet)
        names = [grid.name for grid in grids]
        if not (grids := [x for x in grids if f"{x.name}$".startswith(f"{wanted}$")]):
            raise CorrlibError(f"{source} has no sheet {wanted!r}. It has: {listing(names)}.")
        used.add("sheet")
    if {"Matrix", "Cells", "Notes"} <= {grid.name for grid in grids}:  # as `infill` saves it
        grids = [grid for grid in grids if grid.name == "Cells"]
    tables, notes = _read_grids(grids, options)
    content = b"".join(_digest(frame) for _, frame in tables) if compared else b""
    if isinstance(source, pd.DataFrame):  # it has no name, yet two joined must stay two studies
        name = "table " + sha256(repr(grids[0].top.tolist()).encode()).hexdigest()[:6]
    else:
        name = Path(source).stem
    findings = pd.concat([_finish(x, log, name, len(tables) > 1) for log, x in tables])
    for log, _ in tables:
        place = f"{log.grid.kind} {log.grid.name}" * (len(grids) > 1)
        notes += [replace(note, place=place) for note in dict.fromkeys(log.notes)]
        used |= log.used
    if findings.empty:
        causes = " ".join(note.text for note in notes if note.warning)
        raise CorrlibError(f"{grids[0].where} holds no correlations. {causes or 'Add some.':.600}")
    studies = max(findings["study"].nunique(), 1)
    count = f"{len(findings):,} finding{'s' * (len(findings) > 1)}"
    found = Note(f"Found {count} from {studies:,} {'studies' if studies > 1 else 'study'}.")
    return findings, content, [found, *notes], used


def _digest(frame: pd.DataFrame) -> bytes:
    """The same for the same findings, whatever the file's name, format and order of rows."""
    stated = frame.reindex(columns=["x1", "x2", "r", "n", "study"]).round(12).astype(object)
    return sha256(np.sort(pd.util.hash_pandas_object(stated, index=False)).tobytes()).digest()


def _read_grids(
    grids: list[Grid], options: Options
) -> tuple[list[tuple[Log, pd.DataFrame]], list[Note]]:
    """The findings of each grid that has some, and notes on the others."""
    tables: list[tuple[Log, pd.DataFrame]] = []
    notes, skipped, seen = [note for grid in grids for note in grid.notes], [], set[bytes]()
    refusals = {(False, -1): f"{grids[0].where} holds no correlations."}
    for grid in grids:
        log, place, title = (
            Log(grid, options),
            f"{grid.kind} {grid.name}",
            grid.caption.split("\n")[0],
        )
        if len(grids) > 1 and statistic(grid.name.split("$")[-1]) in ("n", "other"):
            notes.append(Note("Skipped, since its name says that it is not r.", True, place))
            continue
        promised = says("correlat", title)
        try:
            inside = " ".join(filter(None, grid.top.flat)) if grid.kind == "Table" else ""
            if options.sheet is None and (
                says(_LOOKALIKES, title) or says(_DERIVED, title + inside)
            ):
                promised = False
                raise NoTable(f"{grid.where} holds other statistics than r. {_to_choose(grid)}")
            frame = _read_grid(log)
        except CorrlibError as error:
            nothing = isinstance(error, NoTable)
            if grid.kind == "Sheet" and not nothing:
                hint = f" To read just one sheet, use {option('sheet', 'NAME')}."
                raise CorrlibError(f"{error}{hint * (len(grids) > 1)}") from None
            small = int((np.abs(numbers(grid.top)) < 1).sum())
            refusals.setdefault((promised, small), str(error))
            if small and (promised or grid.kind == "Sheet" or not (nothing or title)):
                cause = str(error).removeprefix(grid.where).lstrip(",: ")
                cause = "it was not recognised as a table of correlations." if nothing else cause
                notes.append(Note(f"Skipped: {cause} {_to_choose(grid)}", True, place))
            else:
                skipped.append(
                    f"{place} ({title:.40})" if grid.kind == "Table" and title else place
                )
            continue
        if grid.kind == "Table" and len(grids) > 1:
            if (digest := _digest(frame)) in seen:
                notes.append(Note("Skipped, since it repeats an earlier table.", place=place))
                continue
            seen.add(digest)
            log.note(f"Its title is {title:.120}" if title else "It has no title.")
        tables.append((log, frame))
    if not tables:
        raise CorrlibError(refusals[max(refusals)])
    if skipped:
        notes.append(Note(f"Skipped, as not tables of correlations: {listing(skipped, limit=20)}."))
    return tables, notes


def _to_choose(grid: Grid) -> str:
    return f"To read this {grid.kind.lower()} alone, use {option('sheet', grid.name)}."


def _read_grid(log: Log) -> pd.DataFrame:
    """A grid is a list, or else a square table, or else raw data."""
    if any(cell.startswith(("PREDICTED ", "REPAIRED ")) for cell in log.grid.top[:3, :2].ravel()):
        raise log.error(
            "this matrix holds predicted or repaired cells, which must not pass for findings. "
            "Read the tables that it was made from, or its list of cells."
        )
    if header := find_header(log):
        return from_list(header, log)
    people = find_people(log)
    try:
        if people and people.evident and len(log.grid.codes) > 1000:
            raise NoTable  # without the time that it takes to look for a square
        return from_squares(find_squares(log), log)
    except CorrlibError as error:
        if people and log.options.raw:
            log.notes.clear()
            return from_people(people, log)
        if isinstance(error, NoTable):
            raise no_table(str(error), log) from None
        if people and people.evident:  # the error might show a person's values
            raise no_table("", log) from None
        raise


def _finish(frame: pd.DataFrame, log: Log, name: str, several: bool) -> pd.DataFrame:
    """Name a grid's studies, check its findings, and point out what looks wrong."""
    in_document, paper = log.grid.kind == "Table", name
    name += f", {'table ' * in_document}{log.grid.name}" * several
    if square := "part" in frame:
        parts, frame = frame["part"], frame.drop(columns="part")
        frame["study"] = (name + ", " + parts).str.removesuffix(", ")
        if parts.nunique() > 1 or (in_document and several):
            frame["paper"] = paper if in_document else name
    elif several and "study" not in frame:
        frame = frame.assign(study=name)
    if log.options.n is not None and frame["n"].isna().any():
        frame = frame.assign(n=frame["n"].fillna(log.options.n))
        log.note(f"n is {log.options.n:,.0f} where the file gives none, as asked.")
    frame = as_findings(frame, log.grid.where)
    for column in frame.columns.intersection(["year", "row", "code1", "code2"]):
        if frame[column].between(0, 2**53).all() and (frame[column] % 1 == 0).all():
            frame[column] = frame[column].astype("int64")
    texts = log.grid.texts.filter(pc.match_substring_regex(log.grid.texts, _REVERSED)).to_pylist()
    # A square table's names have lost their numbers, so they are not among the grid's texts.
    names = [frame[x] if square else frame[x][frame[x].isin(texts)] for x in ("x1", "x2")]
    if marked := [name for name in pd.concat(names).unique() if says(_REVERSED, name)]:
        log.note(
            f"Marked as reverse-scored, and read as printed: {listing(marked)}. Such a variable is "
            "not merged with its plain name unless you say so, since its signs are opposite."
        )
    if "raw" not in log.used and (square or frame["study"].nunique() <= 1):
        for _, table in frame.groupby("study", dropna=False):
            _check_matrix(table, log)
    return frame


def _check_matrix(table: pd.DataFrame, log: Log) -> None:
    if len(table) >= 10 and (table["r"] >= 0).all():
        log.note("No correlation is negative. Check that no minus signs were lost.")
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
        log.warn(
            f"The table is not positive definite (smallest eigenvalue {values[0]:.3f}), through "
            "rounding, pairwise deletion or an error. It was read as printed; check "
            f"{listing(names[worst])}."
        )
