"""Give the explorer's page its scripts, and the shipped model's answers.

The answers are made with the book, so that the page cannot fall behind the model. A later build
keeps them if nothing in corrlib has changed. CORRLIB_EXPLORER_SIZE sets the number of variables:
a few hundred make a quick build.
"""

import hashlib
import os
import shutil
import tarfile
from pathlib import Path
from typing import Any

import explorer_data
from sphinx.application import Sphinx
from sphinx.util.display import status_iterator

import corrlib
from corrlib.storage import download

PAGE = "book/explorer"
SIZE = 5200
# Each npm package's version and sha256, and the files that the page takes from it.
FROM_NPM = {
    "accessible-autocomplete": (
        "3.0.2",
        "6e4f76a913bdf9f205f86d904b7de123c082ac92452e3c4a61b1ea3074a53f51",
        {
            "autocomplete.js": "dist/accessible-autocomplete.min.js",
            "autocomplete.css": "dist/accessible-autocomplete.min.css",
            "autocomplete-licence.txt": "LICENSE.txt",
        },
    ),
    "minisearch": (
        "7.2.0",
        "cb3b8126a3ea65d6b387787294f0792b0ea4a40b70f8f37688066a5638e0218a",
        {"minisearch.js": "dist/umd/index.js", "minisearch-licence.txt": "LICENSE.txt"},
    ),
}
SCRIPTS = "npm/autocomplete npm/minisearch data/index text answers names pair study saving page"


def add_scripts(app: Sphinx, page: str, *_: Any) -> None:
    if page == PAGE:
        app.add_css_file("explorer/npm/autocomplete.css", priority=900)
        app.add_css_file("explorer/explorer.css", priority=900)
        for script in SCRIPTS.split():
            app.add_js_file(f"explorer/{script}.js", defer="defer")


def install_from_npm(folder: Path) -> None:
    """Download the packages once, into corrlib's cache, and copy out the files."""
    for package, (version, sha256, files) in FROM_NPM.items():
        name = f"{package}-{version}.tgz"
        path = download(f"https://registry.npmjs.org/{package}/-/{name}", name, sha256)
        with tarfile.open(path) as archive:
            for target, source in files.items():
                (folder / target).write_bytes(archive.extractfile(f"package/{source}").read())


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
        ("npm", install_from_npm, [Path(__file__)]),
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
