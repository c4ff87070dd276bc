"""Options and output that the commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
        from corrlib.findings.export import write_csv

        write_csv(frame, sys.stdout.buffer)
    else:
        rows = _SCREEN_ROWS if sys.stdout.isatty() else None
        print(frame.to_string(index=False, float_format="{:z.2f}".format, na_rep="", max_rows=rows))
        if rows and len(frame) > rows:
            note(f"Only {rows} of {len(frame):,} rows are shown. Use --csv for all of them.")


def note(text: str) -> None:
    """Tell the user something on standard error, so that standard output stays the result."""
    print(text, file=sys.stderr)
