"""``corrlib infill``."""

import os
import re
import shlex
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from corrlib.cli.common import (
    CsvOption,
    DescriptionsOption,
    ModelOption,
    note,
    open_model,
    print_table,
)
from corrlib.cli.read import Reading, read_files, with_reading_options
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
    reading: Reading,
) -> None:
    """Combine tables into one valid matrix, predicting its gaps."""
    import corrlib
    from corrlib.infilling import targets

    if not files and not add:
        raise CorrlibError("Give files of findings, or name the variables with --add A --add B.")
    inputs = [*(files or []), context.params["names"], descriptions, merge_file]
    for path in out or []:
        for target in targets(path, overwrite=True):
            refuse_input(target, inputs, "--out")
        targets(path, overwrite)
    options: dict[str, Any] = {
        "merge": arrows(merge, "--merge"),
        "reverse": arrows(reverse, "--reverse"),
        "same_sample": arrows(same_sample, "--same-sample"),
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


def refuse_input(target: Path, inputs: list[Path | str | None], option: str) -> None:
    """Stop before a file that the command reads is replaced."""
    for source in filter(None, inputs):
        linked = os.path.exists(source) and target.exists() and target.samefile(source)  # noqa: PTH110
        if linked or os.path.realpath(source) == os.path.realpath(target):
            raise CorrlibError(f"{target} is one of the inputs. Give {option} another name.")


def arrows(given: list[str] | None, option: str, needs_both: bool = True) -> dict[str, str]:
    """The values of a repeated option that are written "old -> new"."""
    moves: dict[str, str] = {}
    for text in given or []:
        old, _, new = (part.strip() for part in text.partition(" -> " if " -> " in text else "->"))
        if not old or (needs_both and not new) or old in moves:
            raise CorrlibError(f'{option} "{text}": write each name once, as "old -> new".')
        moves[old] = new
    return moves


def warn(notes: tuple[str, ...]) -> None:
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
    warn(table.notes)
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
