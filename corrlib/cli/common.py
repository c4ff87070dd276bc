"""What the commands share: options, those for reading findings among them, and output."""

import csv as delimited
import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from corrlib.errors import CorrlibError

if TYPE_CHECKING:
    import pandas as pd

    from corrlib.models import Model

_SCREEN_ROWS = 500

First = Annotated[str, typer.Argument(metavar="A", help="One variable's name.")]
Second = Annotated[str, typer.Argument(metavar="B", help="The other's.")]
ModelOption = Annotated[
    Path | None,
    typer.Option("--model", metavar="FOLDER", help="A saved model, in place of the shipped one."),
]
DescriptionsOption = Annotated[
    Path | None,
    typer.Option("--descriptions", metavar="FILE", help="Your own descriptions of some names."),
]
CsvOption = Annotated[
    bool, typer.Option("--csv", help="Put the table as CSV, and nothing else, on standard output.")
]
LevelOption = Annotated[float, typer.Option(help="The share of new studies inside the interval.")]

ReadingOptions = dict[str, Any]


def open_model(folder: Path | None, descriptions: Path | None) -> "Model":
    """The model that --model and --descriptions ask for."""
    from corrlib.models import as_predictor, load_model

    model = load_model(folder)
    if descriptions is None:
        return model
    return as_predictor(model, "--descriptions").with_descriptions(descriptions)


def print_table(frame: "pd.DataFrame", csv: bool) -> None:
    """Write a frame to standard output, as CSV or for reading. Only a screen gets it cut short."""
    if csv:
        from corrlib.storage import write_csv

        write_csv(frame, sys.stdout.buffer)
    else:
        rows = _SCREEN_ROWS if sys.stdout.isatty() else None
        print(frame.to_string(index=False, float_format="{:z.2f}".format, na_rep="", max_rows=rows))
        if rows and len(frame) > rows:
            note(f"Only {rows} of {len(frame):,} rows are shown. Use --csv for all of them.")


def note(text: str) -> None:
    """Tell the user something on standard error, so that standard output stays the result."""
    print(text, file=sys.stderr)


def _reading(
    triangle: Annotated[
        str | None,
        typer.Option(metavar="lower|upper|both", help="The side to read where the two differ."),
    ] = None,
    divide_by: Annotated[
        int | None, typer.Option(metavar="100|1000", help="Decimal points were left out.")
    ] = None,
    covariance: Annotated[
        bool | None, typer.Option(help="The cells are covariances, to convert; or are not.")
    ] = None,
    rectangle: Annotated[
        bool, typer.Option("--rectangle", help="Rows and columns name different variables.")
    ] = False,
    names: Annotated[
        str | None,
        typer.Option(metavar="A,B,C|FILE", help="The variables of a matrix that has no labels."),
    ] = None,
    n: Annotated[
        int | None, typer.Option("--n", help="The sample size, where the file gives none.")
    ] = None,
    sheet: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Read only this sheet, R object or table's number."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=HEADING", help="A list's column, as in r=ES. May be repeated."),
    ] = None,
    pair: Annotated[
        tuple[str, str] | None,
        typer.Option(
            metavar="A [B]",
            help="The variables of a sheet about one relation, or the one that a list lacks.",
        ),
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Each row is a person: compute the correlations.")
    ] = False,
) -> ReadingOptions:
    """The reading options as typed, turned into the arguments of `read_findings`."""
    from corrlib.reading import read_names

    listed = None
    if names is not None and _is_file(names):
        listed = read_names(names)
    elif names is not None:
        listed = next(delimited.reader([names.replace("\n", ",")], skipinitialspace=True))
    if wrong := [given for given in column or [] if "=" not in given]:
        raise CorrlibError(f"--column {wrong[0]} has no role. Write it as in --column r=ES.")
    return {
        "triangle": triangle,
        "divide_by": divide_by,
        "covariance": covariance,
        "rectangle": rectangle,
        "names": listed,
        "n": n,
        "sheet": sheet,
        "columns": dict(given.split("=", 1) for given in column or []),
        "pair": pair and [name for name in pair if name],
        "raw": raw,
    }


def _is_file(typed: str) -> bool:
    return len(typed) < 250 and Path(typed).is_file()


class Command(TyperCommand):
    """A command on which ``--pair`` may have one name. Typer alone always wants two."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--pair" in args[:-1]:
            second = args.index("--pair") + 2
            if second == len(args) or args[second].startswith("--") or _is_file(args[second]):
                args = [*args[:second], "", *args[second:]]
        return super().parse_args(ctx, args)


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options. It receives them as one argument, ``reading``."""
    shared = dict(inspect.signature(_reading).parameters)
    own = [x for x in inspect.signature(command).parameters.values() if x.name != "reading"]
    for parameter in own:  # the --n of `plan` is not that of its files
        shared.pop(parameter.name, None)

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        reading = _reading(**{name: arguments.pop(name) for name in shared})
        command(**arguments, reading=reading)

    parameters = [x.replace(kind=x.KEYWORD_ONLY) for x in [*own, *shared.values()]]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {x.name: x.annotation for x in parameters}
    return run


def read_files(paths: Sequence[Path], reading: ReadingOptions) -> "pd.DataFrame":
    """Read findings from files, saying on standard error how. No two files share a study."""
    from corrlib.reading import Options, read_with_notes

    findings, reports = read_with_notes(paths, Options(**reading))
    for where, notes in reports:
        note(f"{where}:")
        for told in notes:
            note(f"  Warning: {told}" if told.warning else f"  {told}")
    return findings
