"""``corrlib predict``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import corrlib
from corrlib.cli.common import CsvOption, LevelOption, ModelOption, print_table
from corrlib.errors import CorrlibError

if TYPE_CHECKING:
    import pandas as pd


def predict(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[A B]", help="The names of two variables.")
    ] = None,
    pairs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A list of pairs: columns x1, x2 and, if you like, n."),
    ] = None,
    n: Annotated[int | None, typer.Option(help="The planned sample size.")] = None,
    level: LevelOption = 0.9,
    model: ModelOption = None,
    csv: CsvOption = False,
) -> None:
    """Predict the correlation that a new study would report."""
    from corrlib.findings.frame import as_names
    from corrlib.models import as_predictor
    from corrlib.predictor.familiarity import FAMILIAR

    names = names or []
    if len(names) != (0 if pairs else 2):
        raise CorrlibError(
            f"Give either two names or --pairs FILE; there {'is' if len(names) == 1 else 'are'} "
            f"{len(names)}{' and a file' if pairs else ''}. Put quotes around a name with spaces: "
            'corrlib predict "job satisfaction" "turnover intention"'
        )
    if pairs:
        from corrlib.reading import read_pairs

    asked = read_pairs(pairs) if pairs else [as_names(names, "The two names")]
    chosen = corrlib.load_model(model)
    if isinstance(chosen, corrlib.Predictor) or n is not None or level != 0.9:
        result = as_predictor(chosen, "An interval").predict(asked, level=level, n=n)
    else:
        result = chosen.predict(asked)
    if csv or pairs or "familiar" not in result:
        print_table(result, csv)
    else:
        familiar = dict(zip(names, chosen.familiarity(names) >= FAMILIAR, strict=True))
        _explain(result.iloc[0], familiar, level, n)


def _explain(row: "pd.Series", familiar: dict[str, bool], level: float, n: int | None) -> None:
    from corrlib.search import evidence_line

    study = f"studies with n = {n:,}" if n else "studies of typical size"
    print(f"{row.x1} with {row.x2}: r = {row.r:z.2f}")
    print(f"{100 * level:g}% of new {study} should report {row.low:z.2f} to {row.high:z.2f}.")
    for name in (name for name, known in familiar.items() if not known):
        print(f'"{name}" is unfamiliar: the model has seen little like it, so this is a guess.')
    if all(familiar.values()):
        print("Both names are familiar to the model.")
    if evidence := evidence_line(row.x1, row.x2):
        print(evidence)
