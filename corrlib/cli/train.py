"""``corrlib train``."""

from pathlib import Path
from typing import Annotated

import typer

import corrlib
from corrlib.cli.common import note
from corrlib.cli.read import Reading, read_files, with_reading_options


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
    from corrlib.saving.folder import check_target

    check_target(out, megabytes=50)  # now, and not after minutes of training
    given = {"teams": teams, "epochs": epochs, "folds": folds, "table_steps": table_steps}
    model = corrlib.Predictor(seed, **{k: value for k, value in given.items() if value is not None})
    findings = read_files(files, reading) if files else corrlib.load_metabus()
    note(f"Training on {len(findings):,} findings.")
    model.fit(findings).save(out)
    note(f"Saved the model in {out}. Its card.md gives its scores and limits.")
