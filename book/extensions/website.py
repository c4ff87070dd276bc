"""What the whole site needs beyond its theme: buttons, search terms and lighter pages."""

import os
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging


def repository() -> str:
    return os.environ.get("CORRLIB_REPOSITORY", "").rstrip("/").removesuffix(".git")


def add_buttons(app: Sphinx, config: Config) -> None:
    """Link to the repository, Colab and Binder, if the environment says where the book lives."""
    if not (address := repository()):
        return
    launchers = {"binderhub_url": "https://mybinder.org", "notebook_interface": "jupyterlab"}
    if address.startswith("https://github.com/"):  # Colab opens notebooks from nowhere else
        launchers["colab_url"] = "https://colab.research.google.com"
    config.html_theme_options.update(
        repository_url=address,
        repository_branch=os.environ.get("CORRLIB_BRANCH", "main"),
        use_repository_button=True,
        launch_buttons=launchers,
    )


def address_downloads(app: Sphinx, failure: Exception | None) -> None:
    """Tell each downloadable notebook's set-up cell where to install corrlib from."""
    for notebook in Path(app.outdir, "_sources").rglob("*.ipynb"):
        text, line = notebook.read_text("utf-8"), r"REPOSITORY = \"{}\""
        notebook.write_text(text.replace(line.format(""), line.format(repository())), "utf-8")


def add_search_terms(app: Sphinx, doctree: nodes.document) -> None:
    """Make a page a main index entry for each of its `search_terms`, which search ranks first."""
    if terms := app.config.search_terms.get(app.env.docname):
        section = next(doctree.findall(nodes.section))
        entries = [("single", term, section["ids"][0], "main", None) for term in terms]
        section.append(addnodes.index(entries=entries))


def pages_with_search_terms(app: Sphinx, env: Any) -> set[str]:
    """These are written at every build, since search forgets the entries of other pages."""
    for page in set(app.config.search_terms) - env.found_docs:
        logging.getLogger(__name__).warning("search_terms names %s, which is not a page", page)
    return set(app.config.search_terms) & env.found_docs


def keep_colons(app: Sphinx, what: str, name: str, _: Any, __: Any, lines: list[str]) -> None:
    """Napoleon takes all before a colon in a property's first line for its type. Give it none."""
    if what == "property" and lines and ":" in lines[0]:
        lines[0] = f": {lines[0]}"


def drop_icon_script(app: Sphinx, failure: Exception | None) -> None:
    """The theme draws its icons twice: with a font, and again with a script of 1.5 MB."""
    script = Path(app.outdir, "_static/scripts/fontawesome.js")
    if script.exists():
        script.write_text("")


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_config_value("search_terms", {}, "env")
    app.connect("config-inited", add_buttons)
    app.connect("build-finished", address_downloads)
    app.connect("doctree-read", add_search_terms)
    app.connect("env-updated", pages_with_search_terms)
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("autodoc-process-docstring", keep_colons, priority=400)
    app.connect("build-finished", drop_icon_script)
    return {"parallel_read_safe": True}
