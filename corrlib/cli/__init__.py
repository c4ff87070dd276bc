"""The ``corrlib`` command. Its modules import the library inside each command, to start quickly."""

import io
import sys
import warnings

import typer

from corrlib.cli import common, predict, study, tables
from corrlib.errors import CorrlibError

app = typer.Typer(
    help="Predict the correlation between two variables from their names.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    predict.predict,
    predict.describe,
    tables.read,
    tables.infill,
    study.suggest,
    tables.evidence,
    study.plan,
    predict.train,
    predict.tune,
):
    app.command(cls=common.Command)(command)


def main() -> None:
    """Run a command. What the user can mend ends in one message and no traceback."""
    warnings.formatwarning = lambda message, *_: f"Warning: {message}\n"
    # On Windows, redirected output would otherwise be in a code page that lacks most letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="corrlib")
    except (CorrlibError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit(
            "Error: there is not enough memory. Give a smaller input, or close other programs."
        )
