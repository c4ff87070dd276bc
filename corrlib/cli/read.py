"""``corrlib read``, and the options of every command that reads findings."""

import csv as delimited
import functools
import inspect
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from corrlib.cli.common import CsvOption, note, print_table
from corrlib.errors import CorrlibError, CorrlibWarning

if TYPE_CHECKING:
    import pandas as pd

Reading = dict[str, Any]


def _reading(
    triangle: Annotated[
        str | None,
        typer.Option(metavar="lower|upper|both", help="The side to read where the two differ."),
    ] = None,
    divide_by: Annotated[
        int | None, typer.Option(metavar="100|1000", help="Decimal points were left out.")
    ] = None,
    covariance: Annotated[
        bool | None, typer.Option(help="The cells are covariances, to convert; or are not.")
    ] = None,
    rectangle: Annotated[
        bool, typer.Option("--rectangle", help="Rows and columns name different variables.")
    ] = False,
    names: Annotated[
        str | None,
        typer.Option(metavar="A,B,C|FILE", help="The variables of a matrix that has no labels."),
    ] = None,
    n: Annotated[
        int | None, typer.Option("--n", help="The sample size, where the file gives none.")
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read only this sheet of a workbook.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=HEADING", help="A list's column, as in r=ES. May be repeated."),
    ] = None,
) -> Reading:
    """The reading options as typed, turned into the arguments of `read_findings`."""
    from corrlib.reading import read_names

    listed = None
    if names is not None and len(names) < 250 and Path(names).is_file():
        listed = read_names(names)
    elif names is not None:
        listed = next(delimited.reader([names.replace("\n", ",")], skipinitialspace=True))
    if wrong := [given for given in column or [] if "=" not in given]:
        raise CorrlibError(f"--column {wrong[0]} has no role. Write it as in --column r=ES.")
    return {
        "triangle": triangle,
        "divide_by": divide_by,
        "covariance": covariance,
        "rectangle": rectangle,
        "names": listed,
        "n": n,
        "sheet": sheet,
        "columns": dict(given.split("=", 1) for given in column or []),
    }


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options. It receives them as one argument, ``reading``."""
    shared = dict(inspect.signature(_reading).parameters)
    own = [x for x in inspect.signature(command).parameters.values() if x.name != "reading"]
    for parameter in own:  # the --n of `plan` is not that of its files
        shared.pop(parameter.name, None)

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        reading = _reading(**{name: arguments.pop(name) for name in shared})
        command(**arguments, reading=reading)

    parameters = [x.replace(kind=x.KEYWORD_ONLY) for x in [*own, *shared.values()]]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {x.name: x.annotation for x in parameters}
    return run


def read_files(paths: Sequence[Path], reading: Reading) -> "pd.DataFrame":
    """Read findings from files, saying on standard error how. No two files share a study."""
    import pandas as pd

    from corrlib.reading import read_findings

    paths = list({path.resolve(): path for path in paths}.values())
    frames, seen = [], set[str]()
    for path in paths:
        with warnings.catch_warnings(record=True, action="always", category=CorrlibWarning) as told:
            frame = read_findings(path, **reading)
        note(f"{path}:")
        for text in frame.attrs.pop("notes"):
            serious = any(
                str(warning.message).endswith(text.split(": ", 1)[-1]) for warning in told
            )
            note(f"  {'Warning: ' * serious}{text}")
        if len(paths) > 1:
            study = frame["study"].astype("str")
            frame["study"] = study.mask(study.isin(seen), f"{path}: " + study).fillna(str(path))
            seen.update(frame["study"].unique())
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


@with_reading_options
def read(
    file: Annotated[Path, typer.Argument(help="A list of pairs or a square table.")],
    csv: CsvOption = False,
    *,
    reading: Reading,
) -> None:
    """Show the findings in a file, and how it was read."""
    findings = read_files([file], reading)
    print_table(findings if csv else findings.dropna(axis=1, how="all"), csv)
