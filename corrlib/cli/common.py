"""Options and output that the commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import pandas as pd

First = Annotated[str, typer.Argument(metavar="A", help="One variable's name.")]
Second = Annotated[str, typer.Argument(metavar="B", help="The other's.")]
ModelOption = Annotated[
    Path | None,
    typer.Option("--model", metavar="FOLDER", help="A saved model, in place of the shipped one."),
]
CsvOption = Annotated[
    bool, typer.Option("--csv", help="Put the table as CSV, and nothing else, on standard output.")
]
LevelOption = Annotated[float, typer.Option(help="The share of new studies inside the interval.")]


def print_table(frame: "pd.DataFrame", csv: bool) -> None:
    """Write a frame to standard output, as CSV or for reading."""
    if csv:
        from corrlib.findings.export import write_csv

        write_csv(frame, sys.stdout.buffer)
    else:
        print(frame.to_string(index=False, float_format="{:z.2f}".format, na_rep="", max_rows=500))


def note(text: str) -> None:
    """Tell the user something on standard error, so that standard output stays the result."""
    print(text, file=sys.stderr)
