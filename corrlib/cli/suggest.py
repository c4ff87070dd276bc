"""``corrlib suggest``."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import corrlib
from corrlib.cli.common import (
    CsvOption,
    DescriptionsOption,
    ModelOption,
    note,
    open_model,
    print_table,
)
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
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Only pairs with this variable. Alone, it searches the atlas."
        ),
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
    descriptions: DescriptionsOption = None,
    csv: CsvOption = False,
    *,
    reading: Reading,
) -> None:
    """List untested pairs of variables that are worth a study."""
    import pandas as pd

    from corrlib.models import as_predictor

    opened = as_predictor(open_model(model, descriptions), "suggest")
    own, focus = _names(typed, variables), _names(around, against)
    known = [read_files(tested, reading)] if tested else []
    if metabus or not (own or tested or focus):
        known.append(corrlib.load_metabus())
    best = corrlib.suggest(
        own,
        against=focus,
        tested=pd.concat(known) if known else None,
        model=opened,
        top=top,
        rank=rank,
        min_papers=min_papers,
    )
    counts = best.attrs["counts"]
    others = counts["less established"]
    note(
        f"Pairs searched: {counts['pairs']:,}. Left out: "
        + f"{others:,} with a less established variable, " * bool(others)
        + f"{counts['tested']:,} already tested, {counts['synonyms']:,} of synonyms, opposites or "
        "a part and its total. Every predicted r has its 90% interval for a new study."
    )
    if own and not known:
        note(
            "No pair counts as tested. Add --metabus or --tested FILE to leave out those that are."
        )
    elif not known:
        note("A pair counts as tested if two or more of the model's training papers report it.")
    note(
        "metaBUS covers two journals. Pairs tested elsewhere, or since 2010, are unknown to it "
        "and to the shipped model: search the literature before you claim a first."
    )
    if caution := opened.caution({*best["x1"], *best["x2"]}):
        note(caution)
    if csv:
        print_table(best, csv)
    else:
        for number, pair in enumerate(best.fillna({"why": "", "unknown": ""}).itertuples(), 1):
            print(f"{number}. {_in_words(pair)}")


def _in_words(pair: Any) -> str:
    lines = [
        f"{pair.x1} with {pair.x2}: predicted r = {pair.r:z.2f} "
        f"({pair.low:z.2f} to {pair.high:z.2f}){'' if pair.familiar else ', unfamiliar'}",
        pair.why,
        pair.unknown and f"Unknown. {pair.unknown}",
    ]
    if isinstance(pair.nearest_tested, str):
        found = "" if math.isnan(pair.nearest_r) else f" (r = {pair.nearest_r:z.2f})"
        lines.append(f"Nearest tested pair: {pair.nearest_tested}{found}.")
    return "\n   ".join(filter(None, lines))


def _names(typed: list[str] | None, file: Path | None) -> list[str] | None:
    """Names as typed and from a file. A lone name that is a file's is taken for that file."""
    from corrlib.reading import read_names

    if typed and len(typed) == 1 and not file and _looks_like_a_file(typed[0]):
        return read_names(Path(typed[0]))
    names = (typed or []) + (read_names(file) if file else [])
    return names or None


def _looks_like_a_file(name: str) -> bool:
    return name.lower().endswith((".txt", ".csv", ".tsv", ".xlsx"))
