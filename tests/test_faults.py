"""Awkward names, work past the limits, kills, and folders that cannot be written."""

import os
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import corrlib
from corrlib import CorrlibError
from corrlib.cli import app

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")
MEANINGLESS = ["12345", "0.5", "工作满意度", "Удовлетворённость", "رضا وظيفي", "😀", "?!", "\\"]
AWKWARD = [*MEANINGLESS, "NA", "nan", "None", "(R)", "low", "a\x00b", "(.*", "stress " * 142]
FINDINGS = pd.DataFrame({"x1": "age", "x2": ["pay", "trust"], "r": [0.3, 0.1], "n": 100})


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


@pytest.mark.parametrize("name", AWKWARD, ids=lambda name: ascii(name)[:20])
def test_an_awkward_name_is_a_variable_like_any_other(name):
    predicted = corrlib.load_model().predict([(name, "age")]).iloc[0]
    assert predicted.x1 == name
    assert -1 < predicted.low < predicted.r < predicted.high < 1
    assert corrlib.plan(name, "age").r == predicted.r
    assert corrlib.suggest([name, "age"]).r.tolist() == pytest.approx([predicted.r], abs=1e-6)

    findings = FINDINGS.replace({"x2": {"pay": name}})
    assert corrlib.infill(findings).matrix.loc[name, "age"] == 0.3
    assert corrlib.evidence(name, "age", findings).findings.r.tolist() == [0.3]


def test_names_without_english_words_are_unfamiliar():
    names = [*MEANINGLESS, "Arbeitszufriedenheit", "intention de démissionner"]
    names += ["emotionale Erschöpfung", "Stress am Arbeitsplatz", "satisfacción laboral"]
    assert not corrlib.load_model().predict([(name, "age") for name in names]).familiar.any()
    assert (
        corrlib.load_model().predict([("protégé satisfaction", "conscientiousness")]).familiar.all()
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("x" * 1001, "longer than the limit"),
        ("x" + " " * 1000, "longer than the limit"),
        ("\u200b\u00a0", "needs a name"),
        (os.fsdecode(b"\xc2ge"), "not valid text"),  # typed in a terminal that is not UTF-8
    ],
    ids=["long", "padded", "invisible", "undecoded"],
)
def test_an_impossible_name_is_refused_everywhere(name, cause):
    for attempt in (
        lambda: corrlib.load_model().predict([(name, "age")]),
        lambda: corrlib.plan(name, "age"),
        lambda: corrlib.suggest([name, "age"]),
        lambda: corrlib.infill(FINDINGS, add=[name]),
        lambda: corrlib.evidence(name, "age", FINDINGS),
    ):
        with pytest.raises(CorrlibError, match=cause):
            attempt()


@linux
def test_work_past_the_limits_is_refused_under_a_cap_on_memory_and_processor_time():
    done = python("""
import itertools, resource, corrlib, pandas as pd
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
names = [f"variable {k}" for k in range(300_000)]
chain = pd.DataFrame({"x1": names[1:], "x2": names[:-1], "r": 0.1})
for attempt in (
    lambda: corrlib.load_model().predict(itertools.combinations(names, 2)),
    lambda: corrlib.load_model().predict(chain),
    lambda: corrlib.suggest(names),
    lambda: corrlib.suggest(map(str, itertools.count())),
    lambda: corrlib.suggest(names[:9], top=10**9),
    lambda: corrlib.infill(chain),
    lambda: corrlib.infill(chain[:2]).draws(10**9),
    lambda: corrlib.Predictor().fit(pd.concat([chain] * 7)),
    lambda: corrlib.Predictor().fit(chain),
):
    try:
        attempt()
    except corrlib.CorrlibError as error:
        print(error)
""")
    limits = ["20,000,000", "250,000", "50,000", "1,000,000", "1,000,000", "1,000", "22,222,222"]
    limits += ["2,000,000", "250,000"]
    assert done.returncode == 0, done.stderr
    for message, limit in zip(done.stdout.splitlines(), limits, strict=True):
        assert limit in message


@linux
def test_a_kill_during_training_keeps_the_old_model(simulated, tmp_path):
    simulated.drop(columns="truth").to_csv(tmp_path / "findings.csv", index=False)
    corrlib.load_model().save(tmp_path / "model")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    command = [sys.executable, "-m", "corrlib", "train", "findings.csv", "--out", "model"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as training:
        assert any(line.startswith("Training on") for line in training.stderr)
        with pytest.raises(subprocess.TimeoutExpired):
            training.wait(8)  # well short of a training with the default settings
        training.kill()
    assert training.returncode == -signal.SIGKILL
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@linux
@pytest.mark.parametrize("name", ["table.csv", "table.xlsx", "table.pdf", "model"])
def test_a_write_that_runs_out_of_room_keeps_the_old_file(name, tmp_path):
    table = corrlib.infill(FINDINGS)
    (corrlib.load_model() if name == "model" else table).save(tmp_path / name)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    save = (
        "corrlib.load_model().save('model')"
        if name == "model"
        else "table.save(name, overwrite=True)"
    )
    done = python(
        f"""
import resource, corrlib, pandas as pd, matplotlib.pyplot
name, table = {name!r}, corrlib.infill(pd.DataFrame(dict(x1="age", x2=[*"abcdefg"], r=0.2)))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    {save}
except corrlib.CorrlibError as error:
    print(error)
""",
        cwd=tmp_path,
    )
    assert "Could not write" in done.stdout
    assert done.stderr == ""
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_training_does_not_start_where_its_model_would_not_fit(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr(corrlib.Predictor, "fit", lambda *_: pytest.fail("training started"))
    with pytest.raises(CorrlibError, match="1 MB free"):
        CliRunner().invoke(app, ["train", "--out", f"{tmp_path}/new/model"], catch_exceptions=False)
