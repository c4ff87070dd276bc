"""The chapters: their stored outputs are complete and clean, and today's code reproduces them."""

import json
import os
import re
import shutil
import subprocess
import sys

import jupytext
import nbformat
import pandas as pd
import pytest

import style
from corrlib.findings import corpus
from corrlib.storage import checksum, find_file
from execute import BOOK, chapters

each_chapter = pytest.mark.parametrize("chapter", chapters())
SWITCHES = ("CORRLIB_CORPUS", "CORRLIB_FULL", "CORRLIB_TINY")
NBVAL = ["pytest", "--nbval", "--nbval-current-env", "--nbval-cell-timeout=600", "-q", "-x"]
UNTIDY = re.compile(r"Warning\b|Traceback|\r|\x1b|\d+%\||/(home|root|tmp|work|Users)/|[A-Z]:\\")


def python(*arguments, **variables):
    """Run Python in book/ with none of the chapters' switches but those given."""
    inherited = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=BOOK,
        env=inherited | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def stored(chapter):
    return nbformat.read(BOOK / f"{chapter}.ipynb", as_version=4)


def code_cells(chapter):
    return [cell for cell in stored(chapter).cells if cell.cell_type == "code"]


def results():
    return {path: checksum(path) for path in (BOOK / "results").rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def empty_cache(tmp_path_factory):
    """Keeps a chapter from leaning on a model that only its author's machine has."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def small_corpus(simulated, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "simulated.csv"
    simulated.to_csv(path, index=False)
    return path


@each_chapter
def test_chapter_reproduces_its_stored_outputs(chapter, metabus, empty_cache):
    before, data = results(), find_file(corpus.FILE).parent.resolve()
    run = python("-m", *NBVAL, f"{chapter}.ipynb", CORRLIB_CACHE=empty_cache, CORRLIB_DATA=data)
    assert run.returncode == 0, run.stdout
    assert results() == before, "A stored result was out of date. Commit book/results."


@each_chapter
def test_chapter_trains_afresh_on_a_simulated_corpus(chapter, small_corpus, empty_cache):
    before = results()
    run = python(
        "-c",
        f"from execute import execute; execute({chapter!r})",
        CORRLIB_CORPUS=small_corpus,
        CORRLIB_FULL=1,
        CORRLIB_TINY=1,
        CORRLIB_CACHE=empty_cache,
        CORRLIB_DATA="",
    )
    assert run.returncode == 0, run.stdout
    assert results() == before


def test_nbval_fails_when_a_result_changes(metabus, tmp_path):
    notebook = stored("data")
    place, number = next(
        (place, output.data)
        for place, cell in enumerate(notebook.cells)
        for output in cell.get("outputs", [])
        if f"'{len(metabus):,}'" in output.get("data", {}).values()
    )
    number.update(dict.fromkeys(number, f"'{len(metabus) + 1:,}'"))
    del notebook.cells[place + 1 :]
    nbformat.write(notebook, tmp_path / "data.ipynb")
    shutil.copy(BOOK.parent / "pyproject.toml", tmp_path)  # with any sanitiser that it sets
    data = find_file(corpus.FILE).parent.resolve()
    run = python("-m", *NBVAL, tmp_path / "data.ipynb", PYTHONPATH=BOOK, CORRLIB_DATA=data)
    assert run.returncode == 1
    assert "Cell outputs differ" in run.stdout
    assert f"{len(metabus) + 1:,}" in run.stdout


@pytest.mark.parametrize(
    ("switch", "expected"), [({}, "stored"), *(({name: 1}, "fresh") for name in SWITCHES)]
)
def test_each_switch_sets_the_stored_results_aside(switch, expected, tmp_path):
    script = f"""
import pathlib, pandas as pd
from experiments import cache
cache.RESULTS = pathlib.Path({str(tmp_path / "results")!r})
def run(word):
    findings = pd.DataFrame({{"x1": ["a"], "x2": ["b"], "r": [0.1]}})
    compute = lambda: {{"out": pd.DataFrame({{"word": [word]}})}}
    return cache.cached("demo", compute, findings=findings, settings={{}})["out"].word[0]
"""
    assert python("-c", script + "print(run('stored'))").stdout == "stored\n"
    second = python("-c", script + "print(run('fresh'))", CORRLIB_CACHE=tmp_path, **switch)
    assert second.stdout == f"{expected}\n"


def test_every_notebook_is_a_chapter():
    assert sorted(path.stem for path in BOOK.glob("*.ipynb")) == sorted(chapters())


@each_chapter
def test_script_and_notebook_agree(chapter):
    def cells(notebook):
        return [(c.cell_type, c.source, c.metadata.get("tags")) for c in notebook.cells]

    assert cells(jupytext.read(BOOK / f"{chapter}.py")) == cells(stored(chapter))


@each_chapter
def test_every_cell_was_executed_in_order(chapter):
    counts = [cell.execution_count for cell in code_cells(chapter)]
    assert counts == list(range(1, len(counts) + 1))


@each_chapter
def test_outputs_hold_no_warnings_progress_bars_or_machine_paths(chapter):
    for cell in code_cells(chapter):
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr", output.text
            texts = [text for kind, text in output.get("data", {}).items() if "text/" in kind]
            assert not UNTIDY.search("".join([output.get("text", ""), *texts])), cell.source


@each_chapter
def test_cells_exempt_from_comparison_assert_instead(chapter):
    for cell in code_cells(chapter):
        tags = cell.metadata.get("tags", [])
        assert not re.search(r"^%|NBVAL_", cell.source, re.MULTILINE), cell.source
        assert "nbval-skip" not in tags
        assert "nbval-ignore-output" not in tags or "assert" in cell.source, cell.source


@each_chapter
def test_every_figure_has_a_caption_and_alt_text(chapter):
    prose = "\n".join(c.source for c in stored(chapter).cells if c.cell_type == "markdown")
    for cell in code_cells(chapter):
        for output in cell.outputs:
            if "image/png" in output.get("data", {}):
                assert "remove-output" in cell.metadata.get("tags", []), cell.source
                name = output.metadata.scrapbook.name
                block = re.search(rf"{{glue:figure}} {name}\n(.+?)\n\n[^`\s]", prose, re.DOTALL)
                assert block and ":alt:" in block[1], name


def test_stored_results_say_how_they_were_made():
    for folder in (BOOK / "results").iterdir():
        if folder.is_dir():
            run = json.loads((folder / "run.json").read_text())
            assert {"command", "settings", "hardware"} <= set(run), folder.name


def test_tables_round_numbers_and_keep_names_as_text():
    frame = pd.DataFrame({"x1": ["<b>", "a"], "r": [-0.456, -0.001], "n": [1200.0, None]})
    table = style.table(frame.assign(year=2010, share=0.905), share=".1%")
    assert table.cells.to_numpy().tolist() == [
        ["<b>", "−0.46", "1,200", "2010", "90.5%"],
        ["a", "0.00", "", "2010", "90.5%"],
    ]
    assert "<b>" not in table._repr_html_()
