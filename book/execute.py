"""Turn the chapters' scripts into notebooks with their outputs."""

import argparse
import base64
import io
import json
import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import jupytext
import nbformat
import yaml
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

BOOK = Path(__file__).resolve().parent
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
DOTS_PER_INCH = 150  # the page shows 100, so figures stay sharp on a dense screen
SOLUTION = re.compile(r"<details>(?:(?!</details>).)*?```python\n(.*?)```", re.DOTALL)
ALT_TEXT = re.compile(r"<!--\s+alt:\s(.+?)\s-->", re.DOTALL)
WARNING_PLACE = re.compile(r"\S+\.py:\d+: (?=\w*Warning)")


def chapters() -> list[str]:
    """The names of the pages that are notebooks, in the book's order."""
    contents = yaml.safe_load((BOOK.parent / "_toc.yml").read_text(encoding="utf-8"))
    files = [page["file"] for part in contents["parts"] for page in part["chapters"]]
    names = [file.removeprefix("book/") for file in [contents["root"], *files]]
    return [name for name in names if (BOOK / f"{name}.py").exists()]


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def solutions(notebook: NotebookNode) -> list[NotebookNode]:
    """The code in the folded solutions of a chapter's exercises, as cells."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return [nbformat.v4.new_code_cell(code) for code in SOLUTION.findall(prose)]


def runs_alone(notebook: NotebookNode) -> bool:
    """Whether a chapter needs only corrlib, and not the book's stored results."""
    return not any("from experiments" in cell.source for cell in code_cells(notebook))


def environment(notebook: NotebookNode) -> dict[str, str]:
    """The variables for running a chapter in an empty folder."""
    paths = [] if runs_alone(notebook) else [str(BOOK)]
    paths += [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    return os.environ | {"MATPLOTLIBRC": str(BOOK), "PYTHONPATH": os.pathsep.join(paths)}


def execute(name: str) -> NotebookNode:
    """Run a chapter's script. Its solutions run last, to show that they work, and are not kept."""
    notebook = jupytext.read(BOOK / f"{name}.py")
    own = len(notebook.cells)
    notebook.cells += solutions(notebook)
    sharp = {"dpi": DOTS_PER_INCH, "bbox_inches": "tight", "facecolor": "white"}
    with TemporaryDirectory() as folder:
        NotebookClient(
            notebook,
            kernel_name=KERNEL["name"],
            record_timing=False,
            coalesce_streams=True,
            extra_arguments=[f"--InlineBackend.print_figure_kwargs={sharp}"],
        ).execute(cwd=folder, env=environment(notebook))
    del notebook.cells[own:]
    for cell in code_cells(notebook):
        for output in cell.outputs:
            if output.get("name") == "stderr":
                output.text = WARNING_PLACE.sub("", output.text)
            elif "image/png" in output.get("data", {}):
                _shrink(output)
    return notebook


def with_new_prose(name: str) -> NotebookNode:
    """A chapter's script with the outputs that its notebook has, if their code is the same."""
    notebook = jupytext.read(BOOK / f"{name}.py")
    cells, stored = code_cells(notebook), code_cells(nbformat.read(BOOK / f"{name}.ipynb", 4))
    if [cell.source for cell in cells] != [cell.source for cell in stored]:
        sys.exit(f"The code of {name} has changed. Execute it without --prose.")
    for cell, old in zip(cells, stored, strict=True):
        cell.outputs, cell.execution_count = old.outputs, old.execution_count
    return notebook


def write(notebook: NotebookNode, name: str, repository: str = "") -> None:
    """Store a notebook that differs between runs only in its results."""
    language = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL, "language_info": language})
    for place, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags", [])
        metadata: dict[str, object] = {"tags": tags} if tags else {}
        if "hide-input" in tags:
            metadata["jupyter"] = {"source_hidden": True}  # the tag itself folds only on the page
        if "setup" in tags:
            metadata["mystnb"] = {"code_prompt_show": "Show the set-up for Colab or a new kernel"}
            address = f"REPOSITORY = {json.dumps(repository)}"
            cell.source = cell.source.replace('REPOSITORY = ""', address)
        following = "".join(one.source for one in notebook.cells[place + 1 : place + 2])
        if alt := ALT_TEXT.match(following):
            metadata["mystnb"] = {"image": {"alt": " ".join(alt[1].split())}}
        cell.id, cell.metadata = f"cell-{place}", nbformat.from_dict(metadata)
    nbformat.write(notebook, BOOK / f"{name}.ipynb")


def _shrink(output: NotebookNode) -> None:
    """Give a figure a palette, which makes it a third the size, and its width on the page."""
    drawn, small = Image.open(io.BytesIO(base64.b64decode(output.data["image/png"]))), io.BytesIO()
    drawn.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(small, "png", optimize=True)
    output.data["image/png"] = base64.b64encode(small.getvalue()).decode()
    output.metadata = {"image/png": {"width": round(drawn.width * 100 / DOTS_PER_INCH)}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", help="all of them by default")
    parser.add_argument("--prose", action="store_true", help="keep the outputs, and run nothing")
    parser.add_argument(
        "--repository", default="", help="the address that a new kernel installs from"
    )
    options = parser.parse_args()
    for chapter in [Path(argument).stem for argument in options.chapters] or chapters():
        print(f"Writing {chapter}", file=sys.stderr)
        made = with_new_prose(chapter) if options.prose else execute(chapter)
        write(made, chapter, options.repository)
