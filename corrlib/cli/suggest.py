"""``corrlib suggest``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import corrlib
from corrlib.cli.common import CsvOption, ModelOption, note, print_table
from corrlib.cli.read import Reading, read_files, with_reading_options


@with_reading_options
def suggest(
    typed: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Your variables. Without any, those of metaBUS."),
    ] = None,
    variables: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your variables, one on each line.")
    ] = None,
    around: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only pairs with this variable.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only pairs with a variable in this list.")
    ] = None,
    tested: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Findings whose pairs to leave out. May be repeated."),
    ] = None,
    metabus: Annotated[
        bool, typer.Option("--metabus", help="Leave out the pairs that metaBUS reports, too.")
    ] = False,
    rank: Annotated[
        Literal["teach", "disagreement", "strongest"], typer.Option(help="What makes a pair good.")
    ] = "teach",
    top: Annotated[int, typer.Option(help="How many pairs to list.")] = 50,
    min_papers: Annotated[
        int, typer.Option(help="Search the corpus's names that this many papers use.")
    ] = 3,
    model: ModelOption = None,
    csv: CsvOption = False,
    *,
    reading: Reading,
) -> None:
    """List untested pairs of variables that are worth a study."""
    import pandas as pd

    own, focus = _names(typed, variables), _names(around, against)
    known = [read_files(tested, reading)] if tested else []
    if metabus or not (own or tested):
        known.append(corrlib.load_metabus())
    best = corrlib.suggest(
        own,
        against=focus,
        tested=pd.concat(known) if known else None,
        model=corrlib.load_model(model),
        top=top,
        rank=rank,
        min_papers=min_papers,
    )
    counts = best.attrs["counts"]
    note(
        f"Pairs searched: {counts['pairs']:,}. Left out: {counts['tested']:,} already tested, "
        f"{counts['synonyms']:,} of synonyms or opposites. Every r below is a prediction."
    )
    if not known:
        note(
            "No pair counts as tested. Add --metabus or --tested FILE to leave out those that are."
        )
    if csv or len(best):
        print_table(best if csv else best[["x1", "x2", "r", "low", "high", "disagreement"]], csv)


def _names(typed: list[str] | None, file: Path | None) -> list[str] | None:
    """Names as typed and from a file. A lone name that is a file's is taken for that file."""
    from corrlib.reading import read_names

    if typed and len(typed) == 1 and not file and _looks_like_a_file(typed[0]):
        return read_names(Path(typed[0]))
    names = (typed or []) + (read_names(file) if file else [])
    return names or None


def _looks_like_a_file(name: str) -> bool:
    return name.lower().endswith((".txt", ".csv", ".tsv", ".xlsx"))
