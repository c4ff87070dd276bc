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
    code = "import corrlib; corrlib.load_model().predict([('age', 'dread of printers')])"
    subprocess.run([sys.executable, "-c", code], env=home, check=True)
    assert list(tmp_path.iterdir()) == []


def test_an_unfamiliar_name_is_pointed_out(run):
    code, out = run("predict", "Factor 2", "age", "--n", "50")
    assert code == 0
    assert '"Factor 2" is unfamiliar' in out
    assert '"age"' not in out
    assert "n = 50" in out


def test_predict_explains_its_answer(run):
    out = run("predict", "job dissatisfaction", "sex (1 = male, 2 = female)")[1]
    assert 'was read as "job satisfaction", reversed' in out
    assert "Never use these predictions as evidence about a group" in out
    assert "earlier papers" in run("predict", "age", "tenure")[1]
    assert "with itself" in run("predict", "age", "Age")[1]


def test_the_example_in_the_prompt_can_be_given_back_as_a_description(run, tmp_path):
    prompt = run("describe", "--prompt", "blorp")[1]
    assert prompt.rstrip().endswith("blorp")
    example = next(line for line in prompt.splitlines() if "|" in line)
    (tmp_path / "mine.txt").write_text(example.replace("burnout", "blorp"))
    assert "your own description" in run("describe", "blorp", "--descriptions", "mine.txt")[1]


def test_redirected_output_is_whole_and_in_any_alphabet(tmp_path):
    rows = "".join(f"Δ salary,age (time {k % 9 + 1})\n" for k in range(700))
    (tmp_path / "pairs.csv").write_text(f"x1,x2\n{rows}", encoding="utf-8")
    command = [sys.executable, "-m", "corrlib", "predict", "--pairs", tmp_path / "pairs.csv"]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=windows, capture_output=True, check=True)
    assert done.stdout.decode().count("Δ salary") == 700


def test_training_without_keras_gives_the_command_to_run(simulated, tmp_path):
    simulated.to_csv(tmp_path / "mine.csv", index=False)
    code = "import sys; sys.modules['keras'] = None; from corrlib.cli import main; main()"
    command = [sys.executable, "-c", code, "train", "mine.csv", "--out", "model"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert 'pip install ".[train]"' in done.stderr
    assert "Traceback" not in done.stderr


def test_csv_is_the_frame_and_nothing_else(run, tmp_path):
    (tmp_path / "pairs.csv").write_text("X1;X2;N\nNA;burnout;40\nÂge;pay;400\n", encoding="cp1252")
    code, out = run("predict", "--pairs", "pairs.csv", "--csv")
    asked = pd.DataFrame({"x1": ["NA", "Âge"], "x2": ["burnout", "pay"], "n": [40, 400]})
    printed = pd.read_csv(io.StringIO(out), keep_default_na=False, na_values=[""])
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
    quick = ["--teams", "1", "--epochs", "1", "--folds", "2", "--table-steps", "0"]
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
