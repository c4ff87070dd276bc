"""Time `PaperNetwork` beside plain padded Keras: ``python tests/benchmarks/paper_speed.py``.

Both run in this process, on fold 0 by row, in batches of 1,024, after a warm-up that is not timed.
The plain network trains for `PLAIN_BATCHES` batches and not a whole epoch: its batches all have
one shape and cost the same. `PaperNetwork` predicts the test fold in two states: as `fit` leaves
it, remembering the names of its training and validation findings, and remembering none.

The result goes to ``book/results/paper_speed.json``.
"""

import json
import os
import platform
import time
from pathlib import Path

import corrlib  # before Keras, because it sets TensorFlow's environment

# isort: split
import keras
import numpy as np
import plain_keras

RESULT = Path(__file__).parents[2] / "book" / "results" / "paper_speed.json"
PLAIN_BATCHES = 10


def timed(work):
    started = time.perf_counter()
    outcome = work()
    return time.perf_counter() - started, outcome


def epoch_seconds(model, train, validation):
    """The median epoch but the first. One validation row is next to none, as in the reference."""
    return model.fit(train, validation.head(1)).history["seconds"].diff().median()


def pairs_a_second(model, test, remembered):
    """The median of five calls, none of which gains from an earlier one."""
    seconds = []
    for _ in range(5):
        model.encoded = dict(remembered)
        seconds.append(timed(lambda: model.predict(test))[0])
    return len(test) / np.median(seconds)


def main():
    train, validation, test = corrlib.split(corrlib.load_metabus(), by="row")
    model = corrlib.PaperNetwork(max_epochs=4)
    shuffled = corrlib.PaperNetwork(max_epochs=2, batching="shuffle")
    shuffled.vocabulary, size = model.vocabulary, model.recipe.batch_size
    epoch = {"by study": epoch_seconds(model, train, validation)}
    epoch["shuffled"] = epoch_seconds(shuffled, train, validation)

    after_fit = dict(model.encoded)
    predicted = model.predict(test)["r"]  # also looks up the new words, for both networks
    plain = plain_keras.build(model.vocabulary.table, model.recipe)
    names, r = plain_keras.pad(model.vocabulary, train), train["r"].to_numpy()

    def fit_plain(batches):
        rows = np.random.default_rng(batches).permutation(len(r))[: batches * size]
        plain.fit([name[rows] for name in names], r[rows], size, verbose=0)

    def predict_plain(pairs):
        return plain.predict(plain_keras.pad(model.vocabulary, pairs), size, verbose=0)[:, 0]

    fit_plain(2)
    seconds, _ = timed(lambda: fit_plain(PLAIN_BATCHES))
    epoch["plain"] = seconds * len(train) / (PLAIN_BATCHES * size)

    plain_keras.copy_weights(model.trained.weights, plain)
    predict_plain(test.head(size + 1))
    plain_seconds, expected = timed(lambda: predict_plain(test))
    rate = {
        "plain": len(test) / plain_seconds,
        "after fit": pairs_a_second(model, test, after_fit),
        "no name remembered": pairs_a_second(model, test, {}),
    }
    result = {
        "command": "python tests/benchmarks/paper_speed.py",
        "hardware": f"{os.cpu_count()} {platform.machine()} cores",
        "threads": os.environ.get("TF_NUM_INTRAOP_THREADS", "all"),
        "keras": f"{keras.__version__} on {keras.backend.backend()}",
        "plain_batches": PLAIN_BATCHES,
        "epoch_seconds": {name: round(value, 2) for name, value in epoch.items()},
        "pairs_a_second": {name: round(value) for name, value in rate.items()},
        "training_speedup": {name: round(epoch["plain"] / epoch[name], 1) for name in epoch},
        "prediction_speedup": {name: round(rate[name] / rate["plain"], 1) for name in rate},
        "largest_difference": float(np.abs(predicted - expected).max()),
    }
    print(json.dumps(result, indent=1))
    assert result["largest_difference"] < 1e-4
    RESULT.write_text(json.dumps(result, indent=1) + "\n")


if __name__ == "__main__":
    main()
