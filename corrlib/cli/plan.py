"""``corrlib plan``."""

from typing import Annotated

import typer

import corrlib
from corrlib.cli.common import CsvOption, First, ModelOption, Second, print_table


def plan(
    first: First,
    second: Second,
    n: Annotated[int | None, typer.Option("--n", help="A sample size to judge.")] = None,
    effect: Annotated[
        float | None, typer.Option(help="The smallest r of interest, to use for power.")
    ] = None,
    power: Annotated[float, typer.Option(help="The power wanted.")] = 0.8,
    chance: Annotated[
        float, typer.Option(help="The chance wanted of a significant result, as predicted.")
    ] = 0.8,
    alpha: Annotated[float, typer.Option(help="The level of the two-sided test.")] = 0.05,
    model: ModelOption = None,
    csv: CsvOption = False,
) -> None:
    """Give a study's sample size and its chance of success."""
    wishes = {"n": n, "effect": effect, "power": power, "chance": chance, "alpha": alpha}
    planned = corrlib.plan(first, second, model=corrlib.load_model(model), **wishes)
    if csv:
        print_table(planned.to_frame(), csv)
        return

    from corrlib.search import evidence_line

    print(planned)
    if line := evidence_line(first, second):
        print(f"\n{line}")
