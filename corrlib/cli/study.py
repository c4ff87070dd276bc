"""The commands that choose and size a study: ``suggest`` and ``plan``."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import corrlib
from corrlib.cli.common import (
    CsvOption,
    DescriptionsOption,
    First,
    ModelOption,
    ReadingOptions,
    Second,
    note,
    open_model,
    print_table,
    read_files,
    with_reading_options,
)

if TYPE_CHECKING:
    import pandas as pd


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
    reading: ReadingOptions,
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
    note(_counts_in_words(best.attrs["counts"]))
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
        _print_suggestions(best)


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
        typer.Option(metavar="FILE", help="Findings that move the prediction. May be repeated."),
    ] = None,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="They used your scales and setting, so count for more.")
    ] = False,
    findings_n: Annotated[
        int | None, typer.Option(help="Their sample size, where the file gives none.")
    ] = None,
    model: ModelOption = None,
    descriptions: DescriptionsOption = None,
    csv: CsvOption = False,
    *,
    reading: ReadingOptions,
) -> None:
    """Give a study's sample size and its chance of success."""
    planned = corrlib.plan(
        first,
        second,
        controls=control or [],
        findings=read_files(findings, reading | {"n": findings_n}) if findings else None,
        pilot=pilot,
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


def _counts_in_words(counts: dict[str, int]) -> str:
    reasons = {
        "less established": "with a less established variable",
        "screened out": "that ranked too low in a first screen",
    }
    set_aside = "".join(f"{counts[key]:,} {why}, " for key, why in reasons.items() if counts[key])
    return (
        f"Pairs searched: {counts['pairs']:,}. Left out: {set_aside}{counts['tested']:,} already "
        f"tested, {counts['synonyms']:,} of synonyms, opposites or a part and its total. "
        "Every predicted r has its 90% interval for a new study."
    )


def _print_suggestions(best: "pd.DataFrame") -> None:
    rows = best.fillna({"why": "", "unknown": "", "nearest_tested": ""})
    for number, (_, pair) in enumerate(rows.iterrows(), 1):
        print(
            f"{number}. {pair.x1} with {pair.x2}: predicted r = {pair.r:z.2f} "
            f"({pair.low:z.2f} to {pair.high:z.2f}){'' if pair.familiar else ', unfamiliar'}"
        )
        if pair.why:
            print(f"   {pair.why}")
        if pair.unknown:
            print(f"   Unknown. {pair.unknown}")
        if pair.nearest_tested:
            found = "" if math.isnan(pair.nearest_r) else f" (r = {pair.nearest_r:z.2f})"
            print(f"   Nearest tested pair: {pair.nearest_tested}{found}.")


def _names(typed: list[str] | None, file: Path | None) -> list[str] | None:
    """Names as typed and from a file. A lone name that is a file's is taken for that file."""
    from corrlib.reading import read_names

    names = typed or []
    if file:
        names = names + read_names(file)
    elif len(names) == 1 and names[0].lower().endswith((".txt", ".csv", ".tsv", ".xlsx")):
        return read_names(Path(names[0]))
    return names or None
