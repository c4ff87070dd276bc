"""``corrlib suggest``, ``corrlib evidence`` and ``corrlib plan``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import corrlib
from corrlib.cli.common import CsvOption, ModelOption, note, print_table
from corrlib.cli.read import Reading, read_files, with_reading_options
from corrlib.errors import CorrlibError

if TYPE_CHECKING:
    import pandas as pd

First = Annotated[str, typer.Argument(metavar="A", help="One variable's name.")]
Second = Annotated[str, typer.Argument(metavar="B", help="The other's.")]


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
    """List the findings on a pair of variables and its close wordings, and pool them."""
    from corrlib.storage import atomic_path

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise CorrlibError(f"--plot is {plot}. Give a name that ends in .png, .svg or .pdf.")
    found = corrlib.evidence(first, second, read_files(findings, reading) if findings else None)
    if csv or len(found.findings):
        print_table(found.findings if csv else _readable(found.findings), csv)
    say = note if csv else print
    say(found.summary())
    pooled = found.pooled
    if pooled is not None and pooled["k"] > 1:
        r, low, high, method = pooled[["r", "low", "high", "method"]]
        say(f"Pooled ({method}): r = {r:z.2f}, 95% confidence interval {low:z.2f} to {high:z.2f}.")
    if plot:
        with atomic_path(plot) as staged:
            found.plot().savefig(staged, dpi=150)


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
    """Give the sample size for a study of two variables, and its chance of success."""
    wishes = {"n": n, "effect": effect, "power": power, "chance": chance, "alpha": alpha}
    planned = corrlib.plan(first, second, model=corrlib.load_model(model), **wishes)
    if csv:
        print_table(planned.to_frame(), csv)
        return

    from corrlib.search import evidence_line

    print(planned)
    if line := evidence_line(first, second):
        print(f"\n{line}")


def _names(typed: list[str] | None, file: Path | None) -> list[str] | None:
    """Names as typed and from a file. A lone name that is a file's is taken for that file."""
    from corrlib.findings.reading import read_names

    if typed and len(typed) == 1 and not file and _looks_like_a_file(typed[0]):
        return read_names(Path(typed[0]))
    names = (typed or []) + (read_names(file) if file else [])
    return names or None


def _looks_like_a_file(name: str) -> bool:
    return name.lower().endswith((".txt", ".csv", ".tsv", ".xlsx"))


def _readable(findings: "pd.DataFrame") -> "pd.DataFrame":
    return findings.dropna(axis=1, how="all").convert_dtypes()
