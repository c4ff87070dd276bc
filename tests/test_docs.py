"""The examples in the README and the reference pages run, and the pages leave nothing out."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import corrlib
from corrlib.cli import app
from execute import BOOK

REFERENCE = BOOK / "reference"
PAGES = [BOOK.parent / "README.md", *sorted(REFERENCE.glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ corrlib (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]


def run_command(line, shown):
    """Run one command. Each line of output that the page shows must really be printed."""
    line, _, target = line.partition(" > ")
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    if target:
        Path(target).write_bytes(result.stdout_bytes)
    printed = [row.split() for row in result.output.splitlines()]
    for row in shown.splitlines():
        assert row in ("", "...") or row.split() in printed, f"{row!r} is not in\n{result.output}"


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    blocks, names = BLOCK.findall(page.read_text("utf-8")), {}
    monkeypatch.delenv("CORRLIB_DATA", raising=False)  # the examples need no corpus
    monkeypatch.setenv("CORRLIB_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for line, shown in COMMAND.findall(code):
                run_command(line, shown)


def test_every_public_name_and_command_is_in_the_reference():
    api, commands = ((REFERENCE / name).read_text("utf-8") for name in ("api.md", "commands.md"))
    assert set(corrlib.__all__) <= set(re.findall(r"auto\w+:: corrlib\.(\w+)", api))
    assert set(typer.main.get_command(app).commands) == set(re.findall(r"{usage} (\w+)", commands))


def test_ci_runs_the_readmes_test_command():
    readme, script = ((BOOK.parent / name).read_text("utf-8") for name in ("README.md", ".ci/run"))
    command = next(line for line in readme.splitlines() if "&& .venv/bin/pytest" in line)
    assert set(command.split(" && ")) <= set(script.replace(" --clear", "").splitlines())
