"""The chapters: today's code gives their outputs, and their prose agrees with those outputs."""

import os
import re
import subprocess
import sys
from decimal import Decimal

import jupytext
import nbformat
import pytest

from corrlib.findings import corpus
from corrlib.storage import find_file
from execute import BOOK, chapters, code_cells, environment, runs_alone, solutions

HOW_TO = ["prediction", "infilling", "candidates", "your_study"]
each_chapter = pytest.mark.parametrize("chapter", chapters())
SWITCHES = ("CORRLIB_CORPUS", "CORRLIB_FULL", "CORRLIB_TINY")
NBVAL = ["--nbval", "--nbval-current-env", f"--nbval-sanitize-with={BOOK / 'nbval.cfg'}"]
UNTIDY = re.compile(r"Traceback|\r|\x1b|\d+%\||/(home|root|tmp|work|Users)/|[A-Z]:\\")
ONLY_FOR_SPHINX = re.compile(r"\{[\w:]+\}`|^(```+|:::+)\{|\[\]\(|^\(.*\)=$", re.MULTILINE)
NUMBER = re.compile(r"(?<![\w.])[-−]?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?%?")
NOT_PROSE = re.compile(r"```.*?```|`.*?`|\$.*?\$|\]\(.*?\)|<!--.*?-->", re.DOTALL)
SOURCE = re.compile(r"<!--\s+given:(.*?)-->", re.DOTALL)


def python(*arguments, cwd=BOOK, base=os.environ, **variables):
    """Run Python with none of the chapters' switches but those given."""
    inherited = {name: value for name, value in base.items() if name not in SWITCHES}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=inherited | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def stored(chapter):
    return nbformat.read(BOOK / f"{chapter}.ipynb", as_version=4)


def tags(cell):
    return cell.metadata.get("tags", [])


def prose(notebook):
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def shown(cell):
    """All the text that a cell puts out."""
    data = [
        text
        for out in cell.outputs
        for kind, text in out.get("data", {}).items()
        if "text/" in kind
    ]
    return "\n".join([*(out.get("text", "") for out in cell.outputs), *data])


def validate(notebook, folder, **variables):
    """Run a notebook and its solutions in an empty folder, and compare its outputs."""
    for cell in solutions(notebook):
        cell.metadata.tags = ["nbval-ignore-output"]
        notebook.cells.append(cell)
    (work := folder / "work").mkdir()
    nbformat.write(notebook, work / "chapter.ipynb")
    command = ["-m", "pytest", *NBVAL, "-q", "-x", "-p", "no:cacheprovider", "chapter.ipynb"]
    base = environment(notebook)
    return python(*command, cwd=work, base=base, CORRLIB_CACHE=folder / "cache", **variables)


@each_chapter
def test_chapter_reproduces_its_outputs(chapter, tmp_path, request):
    """A how-to chapter gets no corpus, nothing from the book, and only its visible cells."""
    notebook, data = stored(chapter), ""
    if chapter in HOW_TO:
        assert runs_alone(notebook)
        notebook.cells = [cell for cell in notebook.cells if "hide-input" not in tags(cell)]
    elif any(
        re.search("from experiments|load_metabus", cell.source) for cell in code_cells(notebook)
    ):
        request.getfixturevalue("metabus")
        data = find_file(corpus.FILE).parent.resolve()
    run = validate(notebook, tmp_path, CORRLIB_DATA=data)
    assert run.returncode == 0, run.stdout


def test_a_changed_output_fails_the_comparison(tmp_path):
    output = nbformat.v4.new_output("stream", text="0.41\n")
    cell = nbformat.v4.new_code_cell("print(0.42)", execution_count=1, outputs=[output])
    run = validate(nbformat.v4.new_notebook(cells=[cell]), tmp_path)
    assert run.returncode == 1
    assert "Cell outputs differ" in run.stdout


def test_the_long_runs_work_afresh_on_another_corpus(simulated, tmp_path):
    simulated.to_csv(tmp_path / "simulated.csv", index=False)
    before = {path: path.stat().st_mtime for path in (BOOK / "results").rglob("*")}
    switches = {"CORRLIB_CORPUS": tmp_path / "simulated.csv", "CORRLIB_TINY": 1}
    run = python("-m", "experiments", CORRLIB_CACHE=tmp_path, CORRLIB_DATA="", **switches)
    assert run.returncode == 0, run.stdout
    assert {path: path.stat().st_mtime for path in (BOOK / "results").rglob("*")} == before


def test_every_notebook_is_a_chapter():
    assert sorted(path.stem for path in BOOK.glob("*.ipynb")) == sorted(chapters())


@each_chapter
def test_notebook_is_its_script_executed_in_order(chapter):
    script, notebook = jupytext.read(BOOK / f"{chapter}.py"), stored(chapter)
    cells = [[(c.cell_type, c.source, tags(c)) for c in each.cells] for each in (script, notebook)]
    assert cells[0] == cells[1]
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))


@each_chapter
def test_chapter_starts_with_the_set_up_that_others_of_its_kind_have(chapter):
    notebook = stored(chapter)
    first = code_cells(notebook)[0]
    assert tags(first) == ["setup", "hide-input"]
    alone, with_results = re.findall(
        r"```{code-block} python\n(.*?)\n```",
        (BOOK / "reference/contributing.md").read_text("utf-8"),
        re.DOTALL,
    )
    assert first.source == (alone if runs_alone(notebook) else with_results)


@each_chapter
def test_chapter_reads_in_jupyter_as_on_the_page(chapter):
    notebook = stored(chapter)
    assert not ONLY_FOR_SPHINX.findall(prose(notebook))
    for cell in code_cells(notebook):
        assert set(tags(cell)) <= {"setup", "hide-input", "nbval-ignore-output"}, cell.source
        assert "nbval-ignore-output" not in tags(cell) or "assert" in cell.source, cell.source
        assert not re.search(r"^[%!]|NBVAL_|import style", cell.source, re.MULTILINE), cell.source


@each_chapter
def test_outputs_are_tidy_and_no_warning_is_silenced(chapter):
    for cell in code_cells(stored(chapter)):
        assert not re.search(r"filterwarnings|simplefilter|catch_warnings", cell.source), (
            cell.source
        )
        assert not UNTIDY.search(shown(cell)), cell.source
        for output in cell.outputs:
            assert output.get("name") != "stderr" or output.text.startswith("CorrlibWarning")


@each_chapter
def test_every_figure_has_alt_text_and_a_caption(chapter):
    cells, count = stored(chapter).cells, 0
    for cell, following in zip(cells, cells[1:] + cells[:1], strict=True):
        if figures := sum("image/png" in out.get("data", {}) for out in cell.get("outputs", [])):
            count += 1
            assert figures == 1, cell.source
            caption = rf"<!-- alt: .+?-->\n\n\*\*Figure {count}\.\*\* \S"
            assert re.match(caption, following.source, re.DOTALL), following.source


@pytest.mark.parametrize("chapter", HOW_TO)
def test_a_how_to_chapter_is_short(chapter):
    words = re.sub(r"<!--.*?-->|```.*?```", "", prose(stored(chapter)), flags=re.DOTALL).split()
    assert len(words) < 1200


def numbers(text):
    """Each number in a text, with the digits that it is written with. 41% is 0.41."""
    written = (number.replace("−", "-").replace(",", "") for number in NUMBER.findall(text))
    return {Decimal(n[:-1]).scaleb(-2) if n.endswith("%") else Decimal(n) for n in written}


def rounds_to(exact, quoted):
    """Whether `quoted` is `exact` to as many digits as it has. It may leave out a minus sign."""
    half = Decimal(5).scaleb(quoted.as_tuple().exponent - 1)
    return abs((abs(exact) if quoted > 0 else exact) - quoted) <= half


def unsupported(notebook):
    """The decimals, percentages and thousands in the prose that nothing in the notebook backs.

    A number must be in an output or the code of its own section, or in a comment there that says
    where it is from. Once that holds, other sections may repeat it.
    """
    sections = [{"prose": "", "known": ""}]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            compared = "nbval-ignore-output" not in tags(cell)
            sections[-1]["known"] += f"\n{cell.source}\n{shown(cell) if compared else ''}"
            continue
        for place, text in enumerate(re.split(r"^## ", cell.source, flags=re.MULTILINE)):
            sections += [{"prose": "", "known": ""}] if place else []
            sections[-1]["prose"] += "\n" + NOT_PROSE.sub(" ", text)
            sections[-1]["known"] += "\n" + " ".join(SOURCE.findall(text))
    backed, others = set(), []
    for section in sections:
        known = numbers(section["known"])
        for text in NUMBER.findall(section["prose"]):
            (quoted,) = numbers(text)
            if re.search("[.,%]", text) and text != "95%":
                if any(rounds_to(exact, quoted) for exact in known):
                    backed.add(quoted)
                else:
                    others.append((text, quoted))
    return [text for text, quoted in others if not any(rounds_to(one, quoted) for one in backed)]


@each_chapter
def test_numbers_in_the_prose_are_those_in_the_outputs(chapter):
    assert unsupported(stored(chapter)) == []


def test_a_stale_number_in_the_prose_is_found():
    output = nbformat.v4.new_output("stream", text="R = 0.414, share 0.137, r = -0.5, n = 20807\n")
    cells = [
        nbformat.v4.new_markdown_cell("It scores 0.41, once 0.43.\n\n## Scores"),
        nbformat.v4.new_code_cell("show()", outputs=[output]),
        nbformat.v4.new_markdown_cell("R is 0.41 on 20,807, 14% known. −0.50, not −0.41 or 15%."),
        nbformat.v4.new_markdown_cell(
            "## Theirs\n\n0.82, not 0.137. <!-- given: 0.82, the paper -->"
        ),
    ]
    assert unsupported(nbformat.v4.new_notebook(cells=cells)) == ["0.43", "−0.41", "15%", "0.137"]
