"""The built book, read from a local folder by a headless Chromium that has no network."""

import re
import shutil
import subprocess
import sysconfig
from copy import copy
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from execute import BOOK

MARKUP = re.compile(r"\\[a-z]{2,}|\{(glue|cite|term|numref)|\$\$|```|\bTODO\b|[A-Z]{3}_[A-Z]{4}")


@pytest.fixture(scope="module")
def pages(site):
    return {path: read(path) for path in site.rglob("*.html")}


def read(path):
    return BeautifulSoup(path.read_text("utf-8"), "lxml")


def test_links_lead_somewhere(pages):
    for path, soup in pages.items():
        for link in soup.select("article a[href], article img[src]"):
            address = urlsplit(link.get("href") or link["src"])
            if not address.scheme:
                target = (path.parent / unquote(address.path)).resolve() if address.path else path
                assert target.exists(), (path.name, address)
                anchor = unquote(address.fragment)
                assert not anchor or pages[target].find(id=anchor), (path.name, address)


def test_no_markup_shows_and_options_keep_their_two_hyphens(pages):
    for path, soup in pages.items():
        assert not re.findall(r"\s–[a-z]+", soup.article.text), path.name
        prose = copy(soup.article)
        for code in prose.select("pre, code, script, .cell_output"):
            code.decompose()
        markup = MARKUP.search(prose.text)
        assert not markup, (path.name, markup)


def test_every_page_loads_offline_and_fits_a_phone_and_a_laptop(page, pages):
    too_wide = """(boxes) => [...document.querySelectorAll(`article :is(${boxes})`)]
        .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.textContent)"""
    unfold = "document.querySelectorAll('article details').forEach((fold) => (fold.open = true))"
    hints = 0
    for path in pages:
        page.set_viewport_size({"width": 320, "height": 800})
        page.goto(path.as_uri())
        page.evaluate(unfold)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path.name
        cut_off = page.evaluate(too_wide, ".text_html, .pst-scrollable-table-container, .formula")
        expect(page.locator(".scroll-hint:visible"), path.name).to_have_count(len(cut_off))
        hints += len(cut_off)
        page.set_viewport_size({"width": 1280, "height": 800})
        assert not page.evaluate(too_wide, "pre, .text_html"), path.name
    assert hints


def test_contents_open_on_a_phone_with_the_explorer_first(page, site):
    page.goto((site / "glossary.html").as_uri())
    first = page.locator(".bd-docs-nav a").first
    expect(first).to_have_text("Explorer")
    expect(first).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    expect(first).to_be_in_viewport()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Excel", {"infilling", "files"}),
        ("heat map", {"infilling", "explorer"}),
        ("sample size", {"your_study", "explorer"}),
    ],
)
def test_search_leads_with_the_pages_that_a_reader_expects(page, site, words, expected):
    page.goto(f"{(site.parent / 'search.html').as_uri()}?q={words}")
    expect(page.locator(".search-summary")).to_contain_text("finished")
    links = [link.get_attribute("href") for link in page.locator("ul.search li > a").all()]
    assert {re.search(r"(\w+)\.html", link)[1] for link in links[:2]} == expected


def test_every_reference_has_a_link(pages, site):
    references = pages[site / "bibliography.html"].select("article .citation")
    assert references
    assert [one.text for one in references if not one.select("a[href^='https://']")] == []


def test_buttons_lead_to_the_repository_that_the_environment_names(tmp_path, monkeypatch):
    (tmp_path / "book").mkdir()
    shutil.copy(BOOK / "data.ipynb", tmp_path / "book")
    (tmp_path / "_toc.yml").write_text("root: book/data")
    (tmp_path / "_config.yml").write_text(
        f"execute: {{execute_notebooks: 'off'}}\n"
        f"sphinx: {{local_extensions: {{website: '{BOOK / 'extensions'}'}}}}"
    )
    monkeypatch.setenv("CORRLIB_REPOSITORY", "https://github.com/owner/name.git")
    program = shutil.which("jupyter-book", path=sysconfig.get_path("scripts"))
    subprocess.run([program, "build", tmp_path], check=True, capture_output=True)
    download = (tmp_path / "_build/html/_sources/book/data.ipynb").read_text("utf-8")
    assert r"REPOSITORY = \"https://github.com/owner/name\"" in download
    built = read(tmp_path / "_build/html/book/data.html")
    assert {link["href"] for link in built.select(".article-header-buttons a[href^=https]")} == {
        "https://github.com/owner/name",
        "https://colab.research.google.com/github/owner/name/blob/main/book/data.ipynb",
        "https://mybinder.org/v2/gh/owner/name/main?urlpath=lab/tree/book/data.ipynb",
    }


def test_the_readmes_results_are_in_the_book(site):
    def figures(text):
        return set(re.findall(r"\d\.\d\d+|[\d.]+%", text))

    pages = ["index", "accuracy", "evaluation", "infilling_accuracy"]
    soups = [
        BeautifulSoup((site / f"{page}.html").read_text("utf-8"), "html.parser") for page in pages
    ]
    book = figures(" ".join(soup.find("article").get_text(" ") for soup in soups))
    book |= {f"{float(figure):.2f}" for figure in book if "%" not in figure}
    readme = (BOOK.parent / "README.md").read_text("utf-8")
    results = figures(readme.partition("## Results")[2].partition("\n## ")[0])
    assert results and results <= book
