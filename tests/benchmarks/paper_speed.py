"""Time `PaperNetwork` beside plain padded Keras: ``python tests/benchmarks/paper_speed.py``.

Both run on fold 0 by row, in batches of 1,024. ``book/reference/hardware.md`` says what each row
measures, and shows the table that this script writes. With ``TF_NUM_INTRAOP_THREADS=1`` the clock
is the processor's, which other work on the machine inflates less.
"""

import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import corrlib

REFERENCE = Path(__file__).parents[2] / "book" / "reference"
SHUFFLED_EPOCHS, MOST_EPOCHS_BY_STUDY = 6, 12
ONE_THREAD = os.environ.get("TF_NUM_INTRAOP_THREADS") == "1"
clock = time.process_time if ONE_THREAD else time.perf_counter
CLOCK_COLUMN = "cpu_seconds" if ONE_THREAD else "seconds"


def timed(work):
    started = clock()
    outcome = work()
    return clock() - started, outcome


def cold_corrlib(train, validation):
    corrlib.PaperNetwork(max_epochs=1).fit(train, validation)
    return {}


def cold_plain(train, validation):
    """One epoch as one would first write it. Its batches also time the later epochs."""
    import keras
    import plain_keras

    model, marks = corrlib.PaperNetwork(), []
    names, held = (plain_keras.pad(model.vocabulary, part) for part in (train, validation))
    mark = keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_, **__: marks.append(clock()))
    plain_keras.build(model.vocabulary.table, model.recipe).fit(
        names,
        train["r"].to_numpy(),
        model.recipe.batch_size,
        validation_data=(held, validation["r"].to_numpy()),
        callbacks=[mark],
        verbose=0,
    )
    # The first batch includes tracing, and a typical one stands for it. Validation is left out.
    return {"epoch": float(np.median(np.diff(marks)) * len(train) / model.recipe.batch_size)}


def in_new_process(function):
    command = [sys.executable, __file__, function.__name__]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def time_predictions(model, test, folder):
    """The seconds for the test fold: plain Keras, a loaded model, and one that knows no name."""
    import plain_keras

    model.save(folder)
    corrlib.load_model(folder).predict(test)  # has the encoder find the new words, for both sides
    padded = plain_keras.pad(model.vocabulary, test)
    plain = plain_keras.build(model.vocabulary.table, model.recipe)
    plain_keras.copy_weights(model.trained.weights, plain)
    size = model.recipe.batch_size
    plain.predict([names[: size + 1] for names in padded], size, verbose=0)
    plain_seconds, expected = timed(
        lambda: plain.predict(plain_keras.pad(model.vocabulary, test), size, verbose=0)[:, 0]
    )

    def first_call(forget):
        loaded = corrlib.load_model(folder)
        if forget:
            loaded.encoded.clear()
        seconds, predicted = timed(lambda: loaded.predict(test))
        np.testing.assert_allclose(predicted["r"], expected, atol=1e-4)
        return seconds

    loaded, unknowing = (np.median([first_call(forget) for _ in range(3)]) for forget in (0, 1))
    return plain_seconds, loaded, unknowing


def main(train, validation, test, scratch):
    # pip compiles a package as it installs it and some installers do not, which triples the time
    # that Keras takes to load. So both new processes get the bytecode that this one writes.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(scratch / "bytecode"))
    warm_up = "import corrlib, keras; corrlib.PaperNetwork().vocabulary.indices(['age'])"
    subprocess.run([sys.executable, "-c", warm_up], check=True)
    ours, plain = in_new_process(cold_corrlib), in_new_process(cold_plain)

    shuffled = corrlib.PaperNetwork(max_epochs=SHUFFLED_EPOCHS, batching="shuffle")
    model = corrlib.PaperNetwork(max_epochs=MOST_EPOCHS_BY_STUDY)
    mixed, by_study = shuffled.fit(train, validation).history, model.fit(train, validation).history
    # Shuffled, our network takes the steps of the plain one, and so says how many that would need.
    goal = max(mixed["val_loss"].min(), by_study["val_loss"].min())
    theirs, needed = ((history["val_loss"] <= goal).idxmax() for history in (mixed, by_study))

    def epoch(history):
        return history[CLOCK_COLUMN].diff().median()

    plain_seconds, loaded, unknowing = time_predictions(model, test, scratch / "model")
    rows = {
        "One epoch from a cold start": (plain["cold"], ours["cold"]),
        "A later epoch": (plain["epoch"], epoch(by_study)),
        "A later epoch, shuffled": (plain["epoch"], epoch(mixed)),
        f"To equal validation loss ({theirs} and {needed} epochs)": (
            plain["cold"] - plain["loading"] + (theirs - 1) * plain["epoch"],
            by_study[CLOCK_COLUMN][needed],
        ),
        f"{len(test):,} predictions by a loaded model": (plain_seconds, loaded),
        "The same, if every name is new": (plain_seconds, unknowing),
    }
    table = pd.DataFrame(rows, ["Plain Keras, seconds", "corrlib, seconds"]).T
    table["Times as fast"] = (table.iloc[:, 0] / table.iloc[:, 1]).round(1)
    print(table.round(2).to_string())
    table.round(2).to_csv(REFERENCE / "paper_speed.csv", index_label="Job")
    machine = f"{os.cpu_count()} {platform.machine()} cores"
    where = f"one thread of {machine}, by processor time" if ONE_THREAD else machine
    (REFERENCE / "paper_speed.txt").write_text(f"Measured on {where}.\n")


def cold_start(function, train, validation):
    """Time a function with the loading of Keras and of the word vectors, and print the times."""
    from corrlib.training import import_keras

    names = [*{*train["x1"], *train["x2"], *validation["x1"], *validation["x2"]}]
    loading, _ = timed(lambda: (import_keras(), corrlib.PaperNetwork().vocabulary.indices(names)))
    seconds, more = timed(lambda: function(train, validation))
    print(json.dumps({"cold": loading + seconds, "loading": loading} | more))


if __name__ == "__main__":
    parts = corrlib.split(corrlib.load_metabus(), by="row")
    if len(sys.argv) > 1:
        cold_start(
            {"cold_corrlib": cold_corrlib, "cold_plain": cold_plain}[sys.argv[1]], *parts[:2]
        )
    else:
        with TemporaryDirectory() as scratch:
            main(*parts, Path(scratch))
