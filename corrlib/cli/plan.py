"""``corrlib plan``."""

from pathlib import Path
from typing import Annotated

import typer

import corrlib
from corrlib.cli.common import (
    CsvOption,
    DescriptionsOption,
    First,
    ModelOption,
    Second,
    note,
    open_model,
    print_table,
)
from corrlib.cli.read import Reading, read_files, with_reading_options


@with_reading_options
def plan(
    first: First,
    second: Second,
    control: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Regress B on A and this variable. May be repeated."),
    ] = None,
    n: Annotated[int | None, typer.Option("--n", help="A sample size to judge.")] = None,
    effect: Annotated[
        float | None, typer.Option(help="The size of the smallest r of interest, to use for power.")
    ] = None,
    power: Annotated[float, typer.Option(help="The power wanted.")] = 0.8,
    chance: Annotated[
        float, typer.Option(help="The chance wanted of a significant result, as predicted.")
    ] = 0.8,
    alpha: Annotated[float, typer.Option(help="The level of the two-sided test.")] = 0.05,
    findings: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Your own findings, such as a pilot. May be repeated."),
    ] = None,
    findings_n: Annotated[
        int | None, typer.Option(help="Their sample size, where the file gives none.")
    ] = None,
    model: ModelOption = None,
    descriptions: DescriptionsOption = None,
    csv: CsvOption = False,
    *,
    reading: Reading,
) -> None:
    """Give a study's sample size and its chance of success."""
    planned = corrlib.plan(
        first,
        second,
        controls=control or [],
        findings=read_files(findings, reading | {"n": findings_n}) if findings else None,
        n=n,
        effect=effect,
        power=power,
        chance=chance,
        alpha=alpha,
        model=open_model(model, descriptions),
    )
    if not csv:
        print(planned)
        return
    for text in planned.notes:
        note(text)
    print_table(planned.to_frame(), csv)
