"""Execute chapters and store their outputs: ``python book/execute.py [CHAPTER ...]``."""

import re
import sys
from pathlib import Path

import jupytext
import nbformat
import yaml
from nbclient import NotebookClient

BOOK = Path(__file__).parent
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
SOLUTION = re.compile(r"{admonition} Solution\n(?:(?!````).)*?```python\n(.*?)```", re.DOTALL)


def chapters() -> list[str]:
    """The names of the pages that are notebooks, in the book's order."""
    contents = yaml.safe_load((BOOK.parent / "_toc.yml").read_text())
    files = [page["file"] for part in contents["parts"] for page in part["chapters"]]
    names = [file.removeprefix("book/") for file in [contents["root"], *files]]
    return [name for name in names if (BOOK / f"{name}.py").exists()]


def execute(name: str) -> nbformat.NotebookNode:
    """Run a chapter's script as a notebook that differs between runs only in its results.

    The solutions of its exercises run last, to show that they work, and are not kept.
    """
    notebook = jupytext.read(BOOK / f"{name}.py")
    own, text = len(notebook.cells), "\n".join(cell.source for cell in notebook.cells)
    notebook.cells += map(nbformat.v4.new_code_cell, SOLUTION.findall(text))
    NotebookClient(
        notebook,
        kernel_name=KERNEL["name"],
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": BOOK}},
    ).execute()
    del notebook.cells[own:]
    notebook.metadata = nbformat.from_dict(
        {"kernelspec": KERNEL, "language_info": {"name": "python", "pygments_lexer": "ipython3"}}
    )
    for place, cell in enumerate(notebook.cells):
        cell.id = f"cell-{place}"
        cell.metadata.pop("lines_to_next_cell", None)
    return notebook


if __name__ == "__main__":
    for chapter in [Path(argument).stem for argument in sys.argv[1:]] or chapters():
        print(f"Executing {chapter}", file=sys.stderr)
        nbformat.write(execute(chapter), BOOK / f"{chapter}.ipynb")
