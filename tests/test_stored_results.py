"""What makes a stored result stale, and what does not."""

import sys
from importlib import import_module, invalidate_caches

import pandas as pd
import pytest

from experiments import __main__ as command
from experiments import cache, sources

FILES = {
    "__init__.py": "",
    "words.txt": "job\nage\n",
    "run.py": """
import pandas as pd
from toy import tools
from experiments.cache import cached

def result(findings, seed=0):
    def compute():
        return {"answer": pd.DataFrame({"r": [tools.Model().fit(findings.r.sum())]})}
    return cached("toy", compute, findings=findings, settings={"seed": seed})

def run_all():
    result(pd.DataFrame({"r": [0.5]}))
""",
    "tools.py": '''
from pathlib import Path
from math import floor as rounded

WORDS = Path(__file__).parent / "words.txt"
SIGNS = {"up": 1}
SIGNS["down"] = -1

class Model:
    """A model."""

    def fit(self, total: float):
        from toy.late import scale
        if total > 9:
            raise ValueError("too large")
        return self.sign * scale(total) + rounded(len(WORDS.read_text()))  # a comment

    @property
    def sign(self):
        return SIGNS["down"]

    def plot(self):
        return unused()

def unused():
    return 7
''',
    "late.py": "def scale(x):\n    return 2 * x\n",
}
FINDINGS = pd.DataFrame({"x1": ["age", None], "r": [0.1, 0.2], "paper": ["A", "B"]})


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A small project. Calling it makes one edit, and returns its module of runs, newly loaded."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(cache, "policy", cache.Policy("compute"))
    (tmp_path / "toy").mkdir()

    def edit(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / "toy" / name).write_text(text.replace(old, new), newline="")
        for name in [name for name in sys.modules if name.split(".")[0] == "toy"]:
            del sys.modules[name]
        for function in (sources._file, sources._parse, sources._contents, sources._data_files):
            function.cache_clear()
        invalidate_caches()
        return import_module("toy.run")

    edit().result(FINDINGS)
    cache.policy.when_stale = "raise"
    return edit


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# a comment", "# another"),
        ("A model.", "The model."),
        ("2 * x", "(2\n        * x)"),
        ("total: float", "total: int"),
        ("too large", "much too large"),
        ("return 7", "return 8"),
        ("return unused()", "return None"),
        ("\n", "\r\n"),
    ],
)
def test_edits_that_cannot_change_a_result_leave_it_fresh(toy, old, new):
    assert toy(old, new).result(FINDINGS)["answer"]["r"].item() == pytest.approx(7.4)


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ("2 * x", "3 * x", "toy.late.scale"),
        ("= -1", "= 1", "toy.tools.SIGNS"),
        ('return SIGNS["down"]', 'return SIGNS["up"]', "Model.sign"),
        ("total > 9", "total > 0", "Model.fit"),
        ("floor as", "ceil as", "math.ceil"),
        ("job\n", "jobs\n", "words.txt"),
        ("r.sum()", "r.mean()", "toy.run.result"),
    ],
)
def test_edits_that_a_run_can_reach_make_it_stale(toy, old, new, blamed):
    with pytest.raises(cache.StaleResultError, match=f"{blamed}.*python -m experiments run"):
        toy(old, new).result(FINDINGS)


def test_settings_and_every_column_count_but_not_their_types(toy):
    run = toy()
    run.result(FINDINGS.astype({"x1": object, "paper": "category", "r": "Float64"}))
    with pytest.raises(cache.StaleResultError, match="its settings changed"):
        run.result(FINDINGS, seed=1)
    for changed in ({"paper": "A"}, {"x1": ["age", "None"]}, {"r": [0.2, 0.1]}):
        with pytest.raises(cache.StaleResultError, match="its data changed"):
            run.result(FINDINGS.assign(**changed))


def test_the_command_checks_without_computing_and_finds_orphans(toy, monkeypatch, capsys):
    monkeypatch.setattr(command, "topics", lambda: ["run"])
    monkeypatch.setitem(sys.modules, "experiments.run", toy())
    assert [command.main(words) for words in (["--check"], ["--check"], [], ["--check"])] == [
        1,
        1,
        0,
        0,
    ]
    (cache.RESULTS / "forgotten").mkdir()
    assert command.main(["--check"]) == 1
    assert "results/forgotten" in capsys.readouterr().out


def test_the_search_sees_through_the_lazy_names_of_corrlib():
    from experiments import paper

    reached = [name.rpartition(".")[2] for name in sources.digests(paper.fitted)]
    assert {"PaperNetwork", "read_tree", "tokenize", "encode", "LENGTH"} <= set(reached)
