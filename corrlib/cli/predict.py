"""The commands about the model itself: ``predict``, ``describe``, ``train`` and ``tune``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import corrlib
from corrlib.cli.common import (
    CsvOption,
    DescriptionsOption,
    LevelOption,
    ModelOption,
    ReadingOptions,
    note,
    open_model,
    print_table,
    read_files,
    with_reading_options,
)
from corrlib.errors import CorrlibError

if TYPE_CHECKING:
    import pandas as pd

    from corrlib.predictor import Predictor

_SOURCES = {
    "atlas": "listed in the atlas",
    "encoder": "not listed, so estimated by the sentence encoder",
    "yours": "your own description",
}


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
    descriptions: DescriptionsOption = None,
    csv: CsvOption = False,
) -> None:
    """Predict the correlation that a new study would report."""
    from corrlib.findings.frame import as_names, index_spellings
    from corrlib.models import as_predictor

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
    chosen = open_model(model, descriptions)
    if not isinstance(chosen, corrlib.Predictor) and n is None and level == 0.9:
        print_table(chosen.predict(asked), csv)
        return
    predictor = as_predictor(chosen, "An interval")
    result = predictor.predict(asked, level=level, n=n)
    if csv or pairs:
        print_table(result, csv)
        if caution := predictor.caution(index_spellings(result)[0]):
            note(caution)
    else:
        _explain(predictor, result.iloc[0], level, n)


def _explain(model: "Predictor", row: "pd.Series", level: float, n: int | None) -> None:
    from corrlib.text.atlas import FAMILIAR

    names = [row.x1, row.x2]
    print(f"{row.x1} with {row.x2}: r = {row.r:z.2f}")
    if row.z_sd == 0:
        print(
            "That is one variable with itself. For two measurements of it, say how they differ, "
            f'as in "{row.x1} (time 1)" and "{row.x1} (time 2)".'
        )
        return
    study = f"studies with n = {n:,}" if n else "studies of typical size"
    print(f"{100 * level:g}% of new {study} should report {row.low:z.2f} to {row.high:z.2f}.")
    if model.has_descriptions:
        print(model.why(*names))
        readings = [model.atlas.read(name) for name in names]
        for name, (text, sign) in zip(names, readings, strict=True):
            if sign < 0:
                print(f'"{name}" was read as "{text}", reversed.')
        if readings[0].text == readings[1].text:
            print("The two names are one construct, so this is for two measures of it.")
    if row.papers:
        print(f"This draws on {row.papers} earlier papers, whose pooled r is {row.pooled:z.2f}.")
    for name, familiarity in zip(names, model.familiarity(names), strict=True):
        if familiarity < FAMILIAR:
            print(f'"{name}" is unfamiliar, so this is a guess. Check it with `corrlib describe`.')
    if row.familiar:
        print("Both names are familiar to the model.")
    if caution := model.caution(names):
        print(caution)


def describe(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Names of variables.")],
    prompt: Annotated[
        bool,
        typer.Option("--prompt", help="Print a request that a colleague or chatbot can answer."),
    ] = False,
    model: ModelOption = None,
    descriptions: DescriptionsOption = None,
    csv: CsvOption = False,
) -> None:
    """Say how the model understands names."""
    from corrlib.findings.frame import as_names
    from corrlib.models import as_predictor

    predictor = as_predictor(open_model(model, descriptions), "describe")
    if prompt:
        print(predictor.atlas.landmarks.request(as_names(names)))
        note("Save the answer in a file, and give that to --descriptions.")
        return
    described = predictor.describe(names)
    if csv:
        print_table(described, csv)
    else:
        print("\n\n".join(_paragraph(row) for _, row in described.iterrows()))
    if caution := predictor.caution(names):
        note(caution)


def _paragraph(row: "pd.Series") -> str:
    lines = {
        "Read as": f"{row.read_as}, {'reversed' if row.reversed else 'not reversed'}",
        "Source": f"{_SOURCES[row.source]} ({'familiar' if row.familiar else 'unfamiliar'})",
        "In words": row.in_words,
        "Description": row.description,
        "Nearest listed": row.nearest,
    }
    return "\n  ".join(
        [row["name"], *(f"{label}: {text or 'none'}" for label, text in lines.items())]
    )


@with_reading_options
def train(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to save the model.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Findings; metaBUS by default.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    teams: Annotated[int | None, typer.Option(help="Networks for each fold.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the findings.")] = None,
    folds: Annotated[int | None, typer.Option(help="Parts held out for calibration.")] = None,
    table_steps: Annotated[int | None, typer.Option(help="Steps of the table network.")] = None,
    atlas: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="An atlas from `corrlib tune`.")
    ] = None,
    *,
    reading: ReadingOptions,
) -> None:
    """Train a Predictor and save it as a folder. Settings left out are those of `Predictor`."""
    from corrlib.saving import check_target

    check_target(out, megabytes=60)  # now, and not after minutes of training
    given = {"teams": teams, "epochs": epochs, "folds": folds, "table_steps": table_steps}
    settings = {name: value for name, value in given.items() if value is not None}
    model = corrlib.Predictor(seed, atlas=atlas, **settings)
    findings = read_files(files, reading) if files else corrlib.load_metabus()
    note(f"Training on {len(findings):,} findings.")
    model.fit(findings).save(out)
    note(f"Saved the model in {out}. Its card.md gives its scores and limits.")


def tune(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to save the tuned atlas.")],
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the atlas.")] = None,
) -> None:
    """Tune the sentence encoder on the atlas. Run it again to resume."""
    from corrlib.text.atlas import tuning

    epochs = epochs or tuning.EPOCHS
    tuning.tune(out / f"checkpoints-{epochs}", epochs).save(out)
    note(f"Saved the atlas in {out}. Give that to `corrlib train --atlas`.")
