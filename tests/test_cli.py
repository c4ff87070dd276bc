import io
import os
import subprocess
import sys

import pandas as pd
import pytest

import corrlib
from corrlib.cli import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the command in a scratch folder, and return its exit value and standard output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # so that the original is put back

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["corrlib", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().out

    return command


def test_predict_needs_no_corpus_and_no_tensorflow(tmp_path):
    bare = os.environ | {"CORRLIB_DATA": "", "CORRLIB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    r = corrlib.load_model().predict([("job satisfaction", "turnover intention")]).r.item()
    command = ["-X", "importtime", "-m", "corrlib", "predict", "job satisfaction", "intent to quit"]
    done = subprocess.run([sys.executable, *command], env=bare, capture_output=True, text=True)
    assert r < -0.3
    assert f"r = {r:.2f}" in done.stdout
    assert "tensorflow" not in done.stderr
    assert "keras" not in done.stderr


def test_predicting_leaves_no_telemetry(tmp_path):
    from huggingface_hub.constants import HF_HUB_CACHE

    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
    # ONNX Runtime is quiet of its own accord on a CI server, so pass on nothing else.
    code = "import corrlib; corrlib.load_model().predict([('age', 'pay')])"
    subprocess.run([sys.executable, "-c", code], env=home, check=True)
    assert list(tmp_path.iterdir()) == []


def test_an_unfamiliar_name_is_pointed_out(run):
    code, out = run("predict", "Factor 2", "age", "--n", "50")
    assert code == 0
    assert '"Factor 2" is unfamiliar' in out
    assert '"age"' not in out
    assert "n = 50" in out


def test_csv_is_the_frame_and_nothing_else(run, tmp_path):
    (tmp_path / "pairs.csv").write_text("X1;X2;N\nNA;burnout;40\nÂge;pay;400\n", encoding="cp1252")
    code, out = run("predict", "--pairs", "pairs.csv", "--csv")
    asked = pd.DataFrame({"x1": ["NA", "Âge"], "x2": ["burnout", "pay"], "n": [40, 400]})
    printed = pd.read_csv(io.StringIO(out), keep_default_na=False)
    assert code == 0
    pd.testing.assert_frame_equal(printed, corrlib.load_model().predict(asked))


def test_predictions_cannot_be_read_back_as_findings(run, tmp_path):
    (tmp_path / "out.csv").write_text(run("predict", "age", "pay", "--csv")[1])
    with pytest.raises(corrlib.CorrlibError, match="predictions"):
        corrlib.read_findings(tmp_path / "out.csv")
    assert run("predict", "--pairs", "out.csv")[0] == 0


def test_train_takes_bare_findings_and_predict_uses_the_result(run, simulated, tmp_path):
    few = simulated[["x1", "x2", "truth"]].drop_duplicates(["x1", "x2"]).head(150)
    few.rename(columns={"truth": "r"}).to_csv(tmp_path / "mine.csv", index=False)
    quick = ["--teams", "1", "--epochs", "1", "--folds", "2"]
    assert run("train", "mine.csv", "--out", "model", *quick)[0] == 0
    r = corrlib.load_model("model").predict([("age", "salary")]).r.item()
    assert f"r = {r:.2f}" in run("predict", "age", "salary", "--model", "model")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "job", "satisfaction", "pay"], "Put quotes around"),
        (["predict", "age", " "], "empty"),
        (["predict", "--pairs", "absent.csv"], "absent.csv"),
        (["predict", "a", "b", "--level", "90"], "level is 90"),
        (["predict", "a", "b", "--model", "."], "not a model"),
        (["train", "few.csv", "--out", "model"], "1 findings to train on"),
        (["train", "bad.csv", "--out", "model"], "bad.csv, row 2: r is 4.0"),
        (["train", "few.csv", "--out", "."], "not part of a corrlib model"),
    ],
)
def test_bad_input_ends_in_one_message(run, tmp_path, arguments, message):
    (tmp_path / "few.csv").write_text("x1,x2,r\na,b,0.4\n")
    (tmp_path / "bad.csv").write_text("x1,x2,r\na,b,4.0\nb,c,0.1\n")
    code, out = run(*arguments)
    assert message in code
    assert out == ""
