"""``corrlib evidence``."""

from pathlib import Path
from typing import Annotated

import typer

import corrlib
from corrlib.cli.common import CsvOption, First, Second, note, print_table
from corrlib.cli.read import Reading, read_files, with_reading_options
from corrlib.errors import CorrlibError


@with_reading_options
def evidence(
    first: First,
    second: Second,
    findings: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Look here, and not in metaBUS.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a forest plot: .png, .svg or .pdf.")
    ] = None,
    csv: CsvOption = False,
    *,
    reading: Reading,
) -> None:
    """List and pool the findings on a pair and its close wordings."""
    from corrlib.storage import atomic_path

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise CorrlibError(f"--plot is {plot}. Give a name that ends in .png, .svg or .pdf.")
    found = corrlib.evidence(first, second, read_files(findings, reading) if findings else None)
    if csv or len(found.findings):
        readable = found.findings.dropna(axis=1, how="all").convert_dtypes()
        print_table(found.findings if csv else readable, csv)
    say = note if csv else print
    say(found.summary())
    pooled = found.pooled
    if pooled is not None and pooled["k"] > 1:
        r, low, high, method = pooled[["r", "low", "high", "method"]]
        say(f"Pooled ({method}): r = {r:z.2f}, 95% confidence interval {low:z.2f} to {high:z.2f}.")
    if plot:
        from corrlib.plots.canvas import write_picture

        with atomic_path(plot) as staged:
            write_picture(found.plot(), staged)
