"""The commands about reported findings: ``read``, ``infill`` and ``evidence``."""

import os
import re
import shlex
import warnings
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import corrlib
from corrlib.cli.common import (
    CsvOption,
    DescriptionsOption,
    First,
    ModelOption,
    ReadingOptions,
    Second,
    note,
    open_model,
    print_table,
    read_files,
    with_reading_options,
)
from corrlib.errors import CorrlibError, CorrlibWarning, listed

if TYPE_CHECKING:
    import pandas as pd

    from corrlib.infilling import InfilledTable

MOST_SHOWN = 20

OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace earlier output, but never an input.")
]
SameSampleOption = Annotated[
    list[str] | None,
    typer.Option(metavar='"STUDY -> STUDY"', help="Two tables of the same people."),
]


@with_reading_options
def read(
    file: Annotated[Path, typer.Argument(help="A table, coding sheet, document or data file.")],
    csv: CsvOption = False,
    *,
    reading: ReadingOptions,
) -> None:
    """Show the findings in a file, and how it was read."""
    findings = read_files([file], reading)
    print_table(findings if csv else findings.dropna(axis=1, how="all"), csv)


@with_reading_options
def infill(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Tables or lists of pairs. Without any, --add gives the variables."),
    ] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write .xlsx, .csv, .R, .png, .pdf or .svg."),
    ] = None,
    overwrite: OverwriteOption = False,
    add: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A variable that no table has.")
    ] = None,
    merge: Annotated[
        list[str] | None, typer.Option(metavar='"OLD -> NEW"', help="Two names, one variable.")
    ] = None,
    reverse: Annotated[
        list[str] | None,
        typer.Option(metavar='"OLD -> NEW"', help="The same, for OLD scored the other way."),
    ] = None,
    merge_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write suggested merges here, and read yours back."),
    ] = None,
    same_sample: SameSampleOption = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Change conflicting cells, and list each change.")
    ] = False,
    audit: Annotated[bool, typer.Option(help="Look for unlikely reported cells.")] = True,
    level: Annotated[float, typer.Option(help="The coverage of every interval.")] = 0.9,
    model: ModelOption = None,
    descriptions: DescriptionsOption = None,
    csv: CsvOption = False,
    *,
    reading: ReadingOptions,
) -> None:
    """Combine tables into one valid matrix, predicting its gaps."""
    from corrlib.infilling import targets

    if not files and not add:
        raise CorrlibError("Give files of findings, or name the variables with --add A --add B.")
    inputs = [*(files or []), context.params["names"], descriptions, merge_file]
    for path in out or []:
        _check_outputs(targets(path), inputs, overwrite, "--out")
    options: dict[str, Any] = {
        "merge": _arrows(merge, "--merge"),
        "reverse": _arrows(reverse, "--reverse"),
        "same_sample": _arrows(same_sample, "--same-sample"),
        "merge_file": merge_file,
        "model": open_model(model, descriptions),
    }
    findings = read_files(files, reading) if files else ()
    with warnings.catch_warnings(action="ignore", category=CorrlibWarning):  # shown as notes
        table = corrlib.infill(findings, add=add or (), level=level, **options)
    table = table.repair() if repair else table
    _report(table, audit, merge_file)
    for path in dict.fromkeys(out or []):
        note("Wrote " + " and ".join(map(str, table.save(path, overwrite=overwrite))))
    print_table(table.cells if csv else _readable(table), csv)
    if table.unfamiliar:
        note(f"* Unfamiliar to the model: {listed(table.unfamiliar)}. See corrlib describe.")
    if table.caution:
        note(table.caution)


@with_reading_options
def evidence(
    first: First,
    second: Second,
    findings: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Look here, and not in metaBUS.")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help='Pool this wording too. "NAME -> A" says as which.'),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Leave this wording out.")
    ] = None,
    flip: Annotated[
        bool, typer.Option("--flip", help="Pool reversed wordings too, with their signs flipped.")
    ] = False,
    same_sample: SameSampleOption = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a forest plot: .png, .svg or .pdf.")
    ] = None,
    overwrite: OverwriteOption = False,
    csv: CsvOption = False,
    *,
    reading: ReadingOptions,
) -> None:
    """List and pool the findings on a pair and its close wordings."""
    if plot:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise CorrlibError(f"--plot is {plot}. Give a name that ends in .png, .svg or .pdf.")
        _check_outputs([plot], findings or [], overwrite, "--plot")
    frame = read_files(findings, reading) if findings else None
    with warnings.catch_warnings(action="ignore", category=CorrlibWarning):  # shown as notes
        found = corrlib.evidence(
            first,
            second,
            frame,
            include=_arrows(include, "--include", needs_both=False),
            exclude=exclude or (),
            flip=flip,
            same_sample=_arrows(same_sample, "--same-sample"),
        )
    _warn(found.notes)
    if csv or len(found.findings):
        readable = found.findings.dropna(axis=1, how="all").convert_dtypes()
        if not found.findings["flipped"].any():
            readable = readable.drop(columns="flipped", errors="ignore")
        print_table(found.findings if csv else readable, csv)
    say = note if csv else print
    if len(found.wordings):
        say(found.describe_wordings(most=len(found.wordings)))
    if (found.wordings["status"] == "near miss").any():
        note("--include NAME pools a near miss, and --exclude NAME drops a wording.")
    if len(found.opposites):
        note("--flip pools the reversed wordings too, with their signs flipped.")
    say(found.summary())
    if plot:
        from corrlib.plots import write_picture
        from corrlib.storage import atomic_path

        with atomic_path(plot) as staged:
            write_picture(found.plot(), staged)


def _check_outputs(
    outputs: list[Path], inputs: Sequence[Path | str | None], overwrite: bool, option: str
) -> None:
    """Stop before any work if an output would replace an input, or another file unasked."""
    from corrlib.storage import check_new

    for target, source in product(outputs, filter(None, inputs)):
        linked = os.path.exists(source) and target.exists() and target.samefile(source)  # noqa: PTH110
        if linked or os.path.realpath(source) == os.path.realpath(target):
            raise CorrlibError(f"{target} is one of the inputs. Give {option} another name.")
    for target in outputs:
        check_new(target, overwrite)


def _arrows(given: list[str] | None, option: str, needs_both: bool = True) -> dict[str, str]:
    """The values of a repeated option that are written "old -> new"."""
    moves: dict[str, str] = {}
    for text in given or []:
        old, _, new = (part.strip() for part in text.partition(" -> " if " -> " in text else "->"))
        if not old or (needs_both and not new) or old in moves:
            raise CorrlibError(f'{option} "{text}": write each name once, as "old -> new".')
        moves[old] = new
    return moves


def _warn(notes: tuple[str, ...]) -> None:
    """Show a result's notes, with options as the commands spell them."""
    for text in notes:
        text = text.replace("ask for a repair", "use --repair")
        note(f"Warning: {text}".replace("same_sample", '--same-sample "STUDY -> STUDY"'))


def _readable(table: "InfilledTable") -> "pd.DataFrame":
    cells = table.cells.drop(columns=["method", "familiar", "q"])
    for side in ("x1", "x2"):
        cells[side] = cells[side].mask(cells[side].isin(table.unfamiliar), cells[side] + " *")
    for column, digits in (("n", 0), ("i2", 0), ("se", 3)):
        cells[column] = cells[column].map(f"{{:.{digits}f}}".format, na_action="ignore")
    return cells.dropna(axis=1, how="all")


def _quoted(text: str) -> str:
    """Text to paste into a shell. Double quotes work on Windows too, where they are enough."""
    return shlex.quote(text) if re.search(r'["$`!\\]', text) else f'"{text}"'


def _report(table: "InfilledTable", audit: bool, merge_file: Path | None) -> None:
    _warn(table.notes)
    for a, b, before, after in table.changes.itertuples(index=False):
        note(f"Repaired: {a} with {b}, from {before:.3f} to {after:.3f}")
    for a, b, kind, _ in table.hints.head(MOST_SHOWN).itertuples(index=False):
        guess, option = ("same as", "merge") if kind == "synonym" else ("reverse of", "reverse")
        remedy = "" if merge_file else f" If so, add --{option} {_quoted(f'{b} -> {a}')}"
        note(f'Not merged: "{b}" may be the {guess} "{a}".{remedy}')
    if len(table.hints) and merge_file:
        note(f"In {merge_file}, write merge, reverse or keep under action, and run this again.")
    elif len(table.hints) > 1:
        note(f"To decide on all {len(table.hints)} in one file, add --merge-file merges.csv")
    if audit:
        flagged = table.audit()
        for study, a, b, r, expected, reason in flagged.head(MOST_SHOWN).itertuples(index=False):
            note(f"Check: {a} with {b} is {r:.2f} in {study}, expected {expected:.2f}: {reason}.")
        if len(flagged) > MOST_SHOWN:
            note(f"Check: and {len(flagged) - MOST_SHOWN:,} more unlikely cells.")
