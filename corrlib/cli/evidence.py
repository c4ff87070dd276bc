"""``corrlib evidence``."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

import corrlib
from corrlib.cli.common import CsvOption, First, Second, note, print_table
from corrlib.cli.infill import OverwriteOption, SameSampleOption, arrows, refuse_input, warn
from corrlib.cli.read import Reading, read_files, with_reading_options
from corrlib.errors import CorrlibError, CorrlibWarning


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
    reading: Reading,
) -> None:
    """List and pool the findings on a pair and its close wordings."""
    from corrlib.storage import atomic_path

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise CorrlibError(f"--plot is {plot}. Give a name that ends in .png, .svg or .pdf.")
    if plot:
        refuse_input(plot, [*(findings or [])], "--plot")
    if plot and (plot.is_dir() or (plot.exists() and not overwrite)):
        raise CorrlibError(f"{plot} exists. Choose another name, or add --overwrite.")
    frame = read_files(findings, reading) if findings else None
    with warnings.catch_warnings(action="ignore", category=CorrlibWarning):  # shown as notes
        found = corrlib.evidence(
            first,
            second,
            frame,
            include=arrows(include, "--include", needs_both=False),
            exclude=exclude or (),
            flip=flip,
            same_sample=arrows(same_sample, "--same-sample"),
        )
    warn(found.notes)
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

        with atomic_path(plot) as staged:
            write_picture(found.plot(), staged)
