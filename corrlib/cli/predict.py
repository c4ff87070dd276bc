"""``corrlib predict`` and ``corrlib train``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import corrlib
from corrlib.cli.common import CsvOption, LevelOption, ModelOption, note, print_table
from corrlib.cli.read import Reading, read_files, with_reading_options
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
    """Predict the correlation that a new study of two variables would report."""
    from corrlib.findings.frame import as_names
    from corrlib.models import as_predictor
    from corrlib.models.predictor.familiarity import FAMILIAR

    names = names or []
    if len(names) != (0 if pairs else 2):
        raise CorrlibError(
            f"Give either two names or --pairs FILE; there {'is' if len(names) == 1 else 'are'} "
            f"{len(names)}{' and a file' if pairs else ''}. Put quotes around a name with spaces: "
            'corrlib predict "job satisfaction" "turnover intention"'
        )
    if pairs:
        from corrlib.findings.reading import read_pairs

    asked = read_pairs(pairs) if pairs else [as_names(names, "The command's two names")]
    chosen = corrlib.load_model(model)
    if isinstance(chosen, corrlib.Predictor) or n is not None or level != 0.9:
        result = as_predictor(chosen, "An interval").predict(asked, level=level, n=n)
    else:
        result = chosen.predict(asked)
    if csv or pairs or "familiar" not in result:
        print_table(result, csv)
    else:
        _explain(
            result.iloc[0],
            dict(zip(names, chosen.familiarity(names) >= FAMILIAR, strict=True)),
            level,
            n,
        )


def _explain(row: "pd.Series", familiar: dict[str, bool], level: float, n: int | None) -> None:
    from corrlib.search import evidence_line

    study = f"studies with n = {n:,}" if n else "studies of typical size"
    print(f"{row.x1} with {row.x2}: r = {row.r:.2f}")
    print(f"{100 * level:g}% of new {study} should report {row.low:.2f} to {row.high:.2f}.")
    for name in (name for name, known in familiar.items() if not known):
        print(f'"{name}" is unfamiliar: the model has seen little like it, so this is a guess.')
    if all(familiar.values()):
        print("Both names are familiar to the model.")
    if evidence := evidence_line(row.x1, row.x2):
        print(evidence)


@with_reading_options
def train(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to save the model.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Findings; metaBUS by default.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    teams: Annotated[int | None, typer.Option(help="Teams of five networks.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the findings.")] = None,
    folds: Annotated[int | None, typer.Option(help="Parts held out for calibration.")] = None,
    table_steps: Annotated[int | None, typer.Option(help="Steps of the table network.")] = None,
    *,
    reading: Reading,
) -> None:
    """Train a Predictor and save it as a folder. Settings left out are those of `Predictor`."""
    from corrlib.models.folder import check_target

    check_target(out)  # now, and not after minutes of training
    given = {"teams": teams, "epochs": epochs, "folds": folds, "table_steps": table_steps}
    model = corrlib.Predictor(seed, **{k: value for k, value in given.items() if value is not None})
    findings = read_files(files, reading) if files else corrlib.load_metabus()
    note(f"Training on {len(findings):,} findings.")
    model.fit(findings).save(out)
    note(f"Saved the model in {out}. Its card.md gives its scores and limits.")
