import json
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import corrlib
from corrlib import CorrlibError
from corrlib.models import SHIPPED

PAIR = [("a", "b")]


def baseline(r):
    return corrlib.MeanValueBaseline().fit(pd.DataFrame({"x1": ["a"], "x2": ["b"], "r": [r]}))


def saved_r(folder):
    return corrlib.load_model(folder).predict(PAIR).r.item()


@pytest.fixture
def folder(tmp_path):
    baseline(0.25).save(tmp_path / "model")
    return tmp_path / "model"


def test_saving_replaces_a_model_and_leaves_nothing_else(folder):
    baseline(0.5).save(folder)
    assert saved_r(folder) == 0.5
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("beside_a_model", [True, False])
@pytest.mark.parametrize("name", ["thesis.docx", "data/raw.csv"])
def test_saving_never_destroys_other_files(folder, beside_a_model, name):
    target = folder if beside_a_model else folder.parent / "mine"
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (target / name).write_text("precious")
    with pytest.raises(CorrlibError, match="not part of a corrlib model"):
        baseline(0.5).save(target)
    with pytest.raises(CorrlibError, match="is a file"):
        baseline(0.5).save(target / name)
    assert (target / name).read_text() == "precious"


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("step", ["write_text", "rename", "replace"])
def test_a_kill_while_saving_keeps_the_old_model(folder, step):
    code = f"""
import os, pathlib, corrlib, pandas as pd
model = corrlib.MeanValueBaseline().fit(pd.DataFrame(dict(x1=["a"], x2=["b"], r=[0.5])))
pathlib.Path.{step} = lambda *args, **options: os.kill(os.getpid(), 9)
model.save({str(folder)!r})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert saved_r(folder) == 0.25
    baseline(0.75).save(folder)
    assert saved_r(folder) == 0.75


@pytest.mark.parametrize(
    ("file", "harm", "message"),
    [
        ("totals.parquet", lambda data: data[:-9], "totals.parquet is missing or has changed"),
        ("totals.parquet", None, "totals.parquet is missing"),
        ("model.json", None, "not a model"),
        ("model.json", lambda data: data[:40], "damaged"),
        ("model.json", lambda data: b"[]", "damaged"),
        ("model.json", lambda data: data.replace(b"0.25", b"0.35"), "damaged"),
        ("model.json", lambda data: data.replace(b'"format": 2', b'"format": 9'), "Upgrade"),
    ],
)
def test_a_damaged_folder_is_explained(folder, file, harm, message):
    if harm:
        (folder / file).write_bytes(harm((folder / file).read_bytes()))
    else:
        (folder / file).unlink()
    with pytest.raises(CorrlibError, match=message):
        corrlib.load_model(folder)


def test_the_shipped_model_is_small_holds_no_code_and_gives_credit():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]
    assert sum(file.stat().st_size for file in files) <= 48e6
    assert {file.suffix for file in files} <= {".json", ".md", ".npz", ".onnx"}
    assert json.loads((SHIPPED / "model.json").read_text())["format"] == 2
    for fact in ("114,791 findings", "Bosco", "## Terms", "| coverage |", "model-labelled"):
        assert fact in corrlib.load_model().card


@pytest.mark.parametrize("name", ["baseline", "network", "predictor", "predictor-by-row"])
def test_a_folder_in_format_1_answers_as_it_did(name, tmp_path):
    released = Path(__file__).parents[2] / "shared" / "models" / "format-1"
    if not released.exists():
        pytest.skip("needs the example folders of format 1")
    answers = pd.read_csv(released / "answers.csv").query("model == @name")
    model = corrlib.load_model(released / name)
    model.save(tmp_path / "again")
    for opened in (
        model,
        corrlib.load_model(tmp_path / "again"),
        pickle.loads(pickle.dumps(model)),
    ):
        assert opened.predict(answers).r.to_numpy() == pytest.approx(answers.r, abs=1e-4)
    if name.startswith("predictor"):
        assert corrlib.infill(add=["age", "pay", "burnout"], model=model).matrix.shape == (3, 3)
        with pytest.raises(CorrlibError, match="format 1"):
            model.describe(["age"])
