"""The readers of findings, of pairs and of names. Each takes a file's grids through the stages."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from corrlib.errors import CorrlibError, CorrlibWarning
from corrlib.findings.frame import as_findings, as_names, as_pairs, index_spellings, name_key
from corrlib.findings.pooling import fingerprint, join_apart, study_labels
from corrlib.reading.cells import classify, headcount, is_gap, number, says, statistic
from corrlib.reading.headings import Header, find_header, find_people, heading_key, no_table
from corrlib.reading.layout import split_numbering
from corrlib.reading.lists import from_list, from_people, rows_under
from corrlib.reading.loading import Source, load
from corrlib.reading.records import Grid, Log, NoTable, Note, Options, first_few, option
from corrlib.reading.triangles import from_squares
from corrlib.reading.variables import find_squares

_REVERSED = r"(?i)[(\[](?:r|rev\.?|reflected)[)\]]|\breverse[d -]|_r$"
# Titles of tables that have the shape of a table of correlations.
_DERIVED = (
    r"(reproduced|anti-image|inverse of|residual|coefficient|implied) correlation"
    r"|correlations? of (fixed|coefficients|parameter)"
)
_LOOKALIKES = (
    r"^(?!.*correlat).*(regressi|loading|p.values|comparisons|post.hoc|distance|kappa|htmt)"
)
_NAME_SEPARATORS = "\t;,|"  # names hold spaces
_NAME_HEADINGS = [
    "(variable|var)(name|label)?s?",
    "(construct|measure|scale)(name)?s?",
    "names?|labels?",
]

_Table = tuple[Log, pd.DataFrame]  # the reading of one grid, and its findings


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
    names = None if names is None else as_names(names, "names")
    pair = None if pair is None else as_names(pair, "names")
    options = Options(
        triangle, divide_by, covariance, rectangle, names, n, sheet, columns or {}, pair, raw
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
    frames, reports = [], []
    used: set[str] = set()
    first_with: dict[tuple[bytes, ...], str] = {}
    for place, source in enumerate(sources, 1):
        grids = _chosen_grids(source, options.sheet, used)
        tables, notes = _read_grids(grids, options)
        used.update(*(log.used for log, _ in tables))
        findings, notes = _join_tables(source, grids, tables, notes)
        where = "DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        if len(sources) > 1:
            if isinstance(source, pd.DataFrame):
                where += f" {place}"
            # The tables are compared as they were before their studies got the file's name.
            content = tuple(fingerprint(frame) for _, frame in tables)
            if content in first_with:
                text = f"It holds the same findings as {first_with[content]}, so they count once."
                reports.append((where, [Note(text)]))
                continue
            first_with[content] = where
            findings["study"] = study_labels(findings, where).array
        frames.append((where, findings))
        reports.append((where, notes))
    options.check_used(used, [where for where, _ in reports])
    return join_apart(frames) if len(sources) > 1 else findings, reports


def _chosen_grids(source: Source, sheet: str | None, used: set[str]) -> list[Grid]:
    grids = load(source, sheet=sheet and str(sheet))
    names = [grid.name for grid in grids]
    if sheet is not None and names[0]:
        # An R list's name chooses all that it holds, such as list$a and list$b.
        grids = [grid for grid in grids if f"{grid.name}$".startswith(f"{sheet}$")]
        if not grids:
            raise CorrlibError(f"{source} has no sheet {str(sheet)!r}. It has: {first_few(names)}.")
        used.add("sheet")
    elif {"Matrix", "Cells", "Notes"} <= set(names):  # as `infill` saves it
        grids = [grid for grid in grids if grid.name == "Cells"]
    return grids


def _read_grids(grids: list[Grid], options: Options) -> tuple[list[_Table], list[Note]]:
    """The findings of each grid that has some, and notes on the others."""
    tables, skipped = [], []
    notes = list(grids[0].notes)
    seen = set()
    # If no grid can be read, the error is that of the one most like a table of correlations.
    errors = {(False, -1): f"{grids[0].where} holds no correlations."}
    for grid in grids:
        if len(grids) > 1 and statistic(grid.name.split("$")[-1]) in ("n", "other"):
            notes.append(Note("Skipped, since its name says that it is not r.", True, grid.place))
            continue
        log = Log(grid, options)
        title = grid.caption.split("\n")[0]
        lookalike = options.sheet is None and _is_lookalike(grid, title)
        alone = f"To read this {grid.kind.lower()} alone, use {option('sheet', grid.name)}."
        try:
            if lookalike:
                raise NoTable(f"{grid.where} holds other statistics than r. {alone}")
            frame = _read_grid(log)
        except CorrlibError as error:
            recognised = not isinstance(error, NoTable)
            if grid.kind == "Sheet" and recognised:
                hint = f" To read just one sheet, use {option('sheet', 'NAME')}."
                raise CorrlibError(f"{error}{hint}" if len(grids) > 1 else str(error)) from None
            promised = says("correlat", title) and not lookalike
            fractions = int(classify(grid.top).small.sum())
            errors.setdefault((promised, fractions), str(error))
            if fractions and (promised or grid.kind == "Sheet" or (recognised and not title)):
                cause = str(error).removeprefix(grid.where).lstrip(",: ")
                cause = cause if recognised else "it was not recognised as a table of correlations."
                notes.append(Note(f"Skipped: {cause} {alone}", True, grid.place))
            elif grid.kind == "Table" and title:
                skipped.append(f"{grid.place} ({title:.40})")
            else:
                skipped.append(grid.place)
            continue
        if grid.kind == "Table" and len(grids) > 1:
            if (content := fingerprint(frame)) in seen:
                notes.append(Note("Skipped, since it repeats an earlier table.", place=grid.place))
                continue
            seen.add(content)
            log.note(f"Its title is {title:.120}" if title else "It has no title.")
        tables.append((log, frame))
    if not tables:
        raise CorrlibError(errors[max(errors)])
    if skipped:
        notes.append(Note(f"Skipped, as not tables of correlations: {first_few(skipped, 20)}."))
    return tables, notes


def _is_lookalike(grid: Grid, title: str) -> bool:
    inside = " ".join(filter(None, grid.top.flat)) if grid.kind == "Table" else ""
    return says(_LOOKALIKES, title) or says(_DERIVED, title + inside)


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


def _join_tables(
    source: Source, grids: list[Grid], tables: list[_Table], notes: list[Note]
) -> tuple[pd.DataFrame, list[Note]]:
    """All the findings of a source, named and checked, and all its notes."""
    if isinstance(source, pd.DataFrame):  # it has no name, yet two joined must stay two studies
        name = "table " + sha256(repr(grids[0].top.tolist()).encode()).hexdigest()[:6]
    else:
        name = Path(source).stem
    frames = []
    for log, frame in tables:
        frames.append(_checked(_with_studies(frame, log.grid, name, len(tables) > 1), log))
        place = log.grid.place if len(grids) > 1 else ""
        notes = notes + [replace(note, place=place) for note in dict.fromkeys(log.notes)]
    findings = pd.concat(frames, ignore_index=True)
    if findings.empty:
        causes = " ".join(note.text for note in notes if note.warning)
        raise CorrlibError(f"{grids[0].where} holds no correlations. {causes or 'Add some.':.600}")
    studies = max(findings["study"].nunique(), 1)
    found = f"Found {len(findings):,} {'findings' if len(findings) > 1 else 'finding'}"
    found += f" from {studies:,} {'studies' if studies > 1 else 'study'}."
    return findings, [Note(found), *notes]


def _with_studies(frame: pd.DataFrame, grid: Grid, file: str, several: bool) -> pd.DataFrame:
    """Name a grid's studies after its file, and after the grid too if that has `several`."""
    in_document = grid.kind == "Table"
    name = file
    if several:
        name += f", table {grid.name}" if in_document else f", {grid.name}"
    if "part" not in frame:  # a list
        return frame.assign(study=name) if several and "study" not in frame else frame
    frame = frame.assign(study=(name + ", " + frame["part"]).str.removesuffix(", "))
    if frame["part"].nunique() > 1 or (in_document and several):
        frame["paper"] = file if in_document else name
    return frame


def _checked(frame: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Check a grid's findings, and point out what looks wrong."""
    square = "part" in frame
    frame = frame.drop(columns="part", errors="ignore")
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
            f"Marked as reverse-scored, and read as printed: {first_few(marked)}. Such a variable "
            "is not merged with its plain name unless you say so, since its signs are opposite."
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
    matrix = np.full((len(names), len(names)), np.nan)
    np.fill_diagonal(matrix, 1)
    matrix[i, j] = matrix[j, i] = table["r"]
    if np.isnan(matrix).any():
        return
    values, vectors = np.linalg.eigh(matrix)
    if values[0] < -1e-9:
        # Name the fewest variables that conflict, of those that weigh most in that eigenvector.
        order = np.argsort(-np.abs(vectors[:, 0]))
        few = (order[:count] for count in range(3, min(len(names), 12)))
        worst = next((x for x in few if np.linalg.eigvalsh(matrix[np.ix_(x, x)])[0] < 0), order)
        log.warn(
            f"The table is not positive definite (smallest eigenvalue {values[0]:.3f}), through "
            "rounding, pairwise deletion or an error. It was read as printed; check "
            f"{first_few(names[worst])}."
        )


def read_pairs(source: Source) -> pd.DataFrame:
    """Read pairs of names to predict.

    Parameters
    ----------
    source : path or DataFrame
        A list with columns for the two names and, optionally, the planned sample size. A file
        with just those columns needs no header.

    Returns
    -------
    DataFrame
        x1, x2 and, if the file has it, n. One row for each pair of the file, in its order.
    """
    grids = load(source, _NAME_SEPARATORS)
    headed = [x for x in grids if len(grids) > 1 and find_header(Log(x), needs_r=False)]
    grid = _only(headed or grids, source)
    log = Log(grid)
    header = find_header(log, needs_r=False) or _headless_pairs(log)
    above = grid.top[: max(header.row, 0), [header.roles["x1"], header.roles["x2"]]]
    if (above != "").all(axis=1).any():
        _warn(grid, f"row {header.row + 1} is the header, so the rows above it are not pairs.")
    rows = rows_under(header, log)
    if rows.empty:
        raise log.error("there are no pairs under the header. Add a row for each pair.")
    pairs = pd.DataFrame({side: grid.text(rows[side]) for side in ("x1", "x2")})
    if "n" in rows:
        n = grid.each(lambda cell: headcount(cell, "."), rows["n"])
        # What is neither a number nor a gap stays as text, for as_pairs to name.
        unreadable = np.isnan(n) & ~grid.each(is_gap, rows["n"], bool)
        pairs["n"] = np.where(unreadable, grid.text(rows["n"]), n) if unreadable.any() else n
    return as_pairs(pairs, grid.where).reset_index(drop=True)


def _headless_pairs(log: Log) -> Header:
    first = log.grid.top[np.argmax((log.grid.top != "").any(axis=1))]
    if len(first) != 2 and not (len(first) == 3 and number(first[2]) >= 2):
        raise log.error(
            f"found no columns x1 and x2; the first row has: {first_few(first[first != ''])}. "
            "Head the two columns of names x1 and x2."
        )
    text = f"found no header x1, x2, so the first row ({first_few(first)}) is read as a pair."
    _warn(log.grid, text)
    return Header(-1, dict(zip(["x1", "x2", "n"], range(len(first)), strict=False)))


def read_rows(source: Source) -> list[list[str]]:
    """Read a small file of text, such as names with their descriptions, without interpreting it.

    Parameters
    ----------
    source : path or DataFrame
        A workbook with one sheet, or text in any usual encoding. Its cells are divided by the
        first of tabs, bars, semicolons and commas that more than half of its lines hold.

    Returns
    -------
    list of list of str
        Each row's cells, up to the last that is not empty. A blank row is ``[]``, so a row's
        place plus 1 is its number in the file. A header is a row like any other.
    """
    for separator in "\t|;,":
        grid = _only(load(source, separator), source)
        filled = [row for row in grid.cells if any(row) and not row[0].startswith("#")]
        if not grid.separator or sum(any(row[1:]) for row in filled) * 2 > len(filled):
            break
    return [list(row[: np.flatnonzero(row != "").max(initial=-1) + 1]) for row in grid.cells]


def read_names(source: Source) -> list[str]:
    """Read a list of variables.

    Parameters
    ----------
    source : path or DataFrame
        One name a line; one row of names; a table with a column headed "variable" or "name";
        raw data, for its numeric columns; or any table that `read_findings` reads.

    Returns
    -------
    list of str
        In order, each variable once, without bullets or numbering.
    """
    grids = load(source, _NAME_SEPARATORS)
    headed = [name for grid in grids for name in _under_heading(Log(grid))]
    has_fractions = any(classify(grid.top).small.any() for grid in grids)
    tabled = _variables(source) if has_fractions or not headed else []
    names = tabled or headed or _unheaded(Log(_only(grids, source)), source)
    if not names:
        raise Log(grids[0]).error("found no names. Put one variable on each line.")
    names = [re.sub(r"^[-*•–] ", "", name) for name in names]
    numbering, bare = split_numbering(names)
    first: dict[str, str] = {}
    for name in as_names(bare if all(numbering) else names, grids[0].where):
        first.setdefault(name_key(name), name)
    return list(first.values())


def _under_heading(log: Log) -> list[str]:
    """The names in a column headed "variable" or the like."""
    top = log.grid.top[:10]
    people = find_people(log)
    # Beside columns of scores, "name" heads the participants.
    scores = people and sum(not statistic(name) for name in people.columns.values()) > 1
    headings = _NAME_HEADINGS[:1] if scores else _NAME_HEADINGS
    for heading, (row, column) in product(headings, np.argwhere(top != "")):
        # In the middle of a plain list, "name" is one of the names.
        inside = row > 0 and top[row - 1, column] and (top[row] != "").sum() == 1
        if re.fullmatch(heading, heading_key(top[row, column])) and not inside:
            if names := [name for name in log.grid.cells[row + 1 :, column] if name]:
                return names
            raise log.error("found no names under this heading. Put one on each line.", row)
    return []


def _unheaded(log: Log, source: Source) -> list[str]:
    grid = log.grid
    cells = grid.cells[grid.codes.any(axis=1)]
    if len(cells) == 1 or cells.shape[1] == 1:
        return [name for name in cells.ravel() if name]
    if people := find_people(log):
        return list(people.columns.values())
    if header := find_header(log, needs_r=False):
        names = grid.each(str, rows_under(header, log)[["x1", "x2"]], object)
        return [name for name in names.flat if name]
    if (cells[:, 1] == "").any() and grid.separator:
        # Only some lines have a comma, so it belongs to the name: "Age, in years".
        return [name for name in load(source, "")[0].cells[:, 0] if name]
    raise log.error('it has several columns. Head the one that holds the names "variable".')


def _variables(source: Source) -> list[str]:
    """The variables of a source that is a table of correlations, and otherwise none."""
    try:
        findings = read_with_notes([source], Options())[0]
    except CorrlibError:
        return []
    return list(pd.unique(findings[["x1", "x2"]].to_numpy().ravel()))


def _only(grids: list[Grid], source: Source) -> Grid:
    used = [grid for grid in grids if grid.codes.any()] or grids[:1]
    if len(used) > 1:
        raise CorrlibError(
            f"{source} has several tables that could be meant: "
            f"{first_few([x.name for x in used])}. Save the one you want as a file of its own."
        )
    return used[0]


def _warn(grid: Grid, text: str) -> None:
    warnings.warn(f"{grid.where}: {text}", CorrlibWarning, stacklevel=3)
