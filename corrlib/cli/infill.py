"""``corrlib infill``."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corrlib.cli.common import CsvOption, LevelOption, ModelOption, note, print_table
from corrlib.cli.read import Reading, read_files, with_reading_options
from corrlib.errors import CorrlibError, CorrlibWarning

if TYPE_CHECKING:
    from corrlib.infilling import InfilledTable

MOST_SHOWN = 20


@with_reading_options
def infill(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Tables or lists of pairs.")],
    out: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write .xlsx, .csv, .png, .pdf or .svg. Repeatable."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier output, but never an input.")
    ] = False,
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
    repair: Annotated[
        bool, typer.Option("--repair", help="Change conflicting cells, and list each change.")
    ] = False,
    audit: Annotated[bool, typer.Option(help="Look for unlikely reported cells.")] = True,
    level: LevelOption = 0.9,
    model: ModelOption = None,
    csv: CsvOption = False,
    *,
    reading: Reading,
) -> None:
    """Combine tables into one valid matrix, predicting its gaps."""
    import corrlib
    from corrlib.infilling.output import targets

    inputs = list(filter(os.path.exists, [*files, context.params["names"] or ""]))
    for path in out or []:
        for target in targets(path, overwrite=True):
            if target.exists() and any(map(target.samefile, inputs)):
                raise CorrlibError(f"{target} is one of the inputs. Give --out another name.")
        targets(path, overwrite)
    moves = {"merge": _moves(merge, "--merge"), "reverse": _moves(reverse, "--reverse")}
    findings = read_files(files, reading)
    with warnings.catch_warnings(action="ignore", category=CorrlibWarning):  # shown as notes
        table = corrlib.infill(
            findings, model=corrlib.load_model(model), add=add or (), level=level, **moves
        )
    table = table.repair() if repair else table
    _report(table, audit)
    for path in dict.fromkeys(out or []):
        note("Wrote " + " and ".join(map(str, table.save(path, overwrite=overwrite))))
    sizes = table.cells["n"].map("{:.0f}".format, na_action="ignore")
    print_table(table.cells if csv else table.cells.assign(n=sizes), csv)


def _moves(given: list[str] | None, option: str) -> dict[str, str]:
    moves: dict[str, str] = {}
    for text in given or []:
        old, _, new = (part.strip() for part in text.partition("->"))
        if not old or not new or old in moves:
            raise CorrlibError(f'{option} "{text}": write each name once, as "old -> new".')
        moves[old] = new
    return moves


def _report(table: "InfilledTable", audit: bool) -> None:
    for text in table.notes:
        note(f"Warning: {text}".replace("ask for a repair", "use --repair"))
    for a, b, before, after in table.changes.itertuples(index=False):
        note(f"Repaired: {a} with {b}, from {before:.3f} to {after:.3f}")
    for a, b, kind, _ in table.hints.head(MOST_SHOWN).itertuples(index=False):
        guess, option = (
            ("the same as", "merge") if kind == "synonym" else ("the reverse of", "reverse")
        )
        note(f'Not merged: "{b}" may be {guess} "{a}". If so, add --{option} "{b} -> {a}"')
    if audit:
        flagged = table.audit()
        for study, a, b, r, expected, reason in flagged.head(MOST_SHOWN).itertuples(index=False):
            note(f"Check: {a} with {b} is {r:.2f} in {study}, expected {expected:.2f}: {reason}.")
        if len(flagged) > MOST_SHOWN:
            note(f"Check: and {len(flagged) - MOST_SHOWN:,} more unlikely cells.")
