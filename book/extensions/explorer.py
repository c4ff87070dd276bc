"""Give the explorer's page its scripts, and the shipped model's answers.

The answers are made with the book, so that the page cannot fall behind the model. A later build
keeps them if nothing in corrlib has changed. CORRLIB_EXPLORER_SIZE sets the number of variables:
a few hundred make a quick build.
"""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import explorer_data
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.util.display import status_iterator

import corrlib

PAGE = "book/explorer"
SIZE = 5200
HERE = Path(__file__).parent
NPM_FILES = [HERE / "package.json", HERE / "package-lock.json"]
FROM_NPM = {
    "autocomplete.js": "accessible-autocomplete/dist/accessible-autocomplete.min.js",
    "autocomplete.css": "accessible-autocomplete/dist/accessible-autocomplete.min.css",
    "autocomplete-licence.txt": "accessible-autocomplete/LICENSE.txt",
    "minisearch.js": "minisearch/dist/umd/index.js",
    "minisearch-licence.txt": "minisearch/LICENSE.txt",
}
SCRIPTS = "npm/autocomplete npm/minisearch data/index text answers names pair study saving page"


def add_scripts(app: Sphinx, page: str, *_: Any) -> None:
    if page == PAGE:
        app.add_css_file("explorer/npm/autocomplete.css", priority=900)
        app.add_css_file("explorer/explorer.css", priority=900)
        for script in SCRIPTS.split():
            app.add_js_file(f"explorer/{script}.js", defer="defer")


def install_from_npm(folder: Path) -> None:
    """npm checks each package against the lock file's checksum, and keeps it in its cache."""
    npm = shutil.which("npm")
    if not npm:
        raise ExtensionError(
            "The explorer takes two scripts from npm, which is not on the PATH. Install Node.js."
        )
    with TemporaryDirectory() as scratch:
        for file in NPM_FILES:
            shutil.copy(file, scratch)
        options = ["--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"]
        run = subprocess.run([npm, "ci", *options], cwd=scratch, capture_output=True, text=True)
        if run.returncode:
            raise ExtensionError(f"npm could not fetch the explorer's scripts:\n{run.stderr}")
        for name, source in FROM_NPM.items():
            shutil.copy(Path(scratch, "node_modules", source), folder / name)


def write_assets(app: Sphinx) -> None:
    if app.builder.format != "html":
        return
    size = int(os.environ.get("CORRLIB_EXPLORER_SIZE", SIZE))

    def write_answers(folder: Path) -> None:
        written = (str(row) for row, _ in enumerate(explorer_data.write_answers(folder, size)))
        for _ in status_iterator(written, "predicting for the explorer... ", length=size):
            pass

    library = Path(corrlib.__file__).parent.rglob("*")
    model = sorted(path for path in library if path.is_file() and path.suffix != ".pyc")
    for name, write, sources in [
        ("npm", install_from_npm, [*NPM_FILES, Path(__file__)]),
        ("data", write_answers, [*model, Path(explorer_data.__file__)]),
    ]:
        folder = Path(app.outdir, "_static/explorer", name)
        digest = hashlib.sha256(b"".join([b"%d" % size, *map(Path.read_bytes, sources)]))
        stamp = folder / f"made-from-{digest.hexdigest()[:16]}"
        if not stamp.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            write(folder)
            stamp.touch()


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_assets)
    app.connect("html-page-context", add_scripts)
    return {"parallel_read_safe": True}
