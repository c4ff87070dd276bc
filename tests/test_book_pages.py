"""The built book, read from a local folder by a headless Chromium that has no network."""

import re
import shutil
import subprocess
import sysconfig
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

import corrlib
from execute import BOOK

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), ""
)
MARKUP = re.compile(r"\\[a-z]{2,}|\{(glue|cite|term|numref)|\$\$|```|\bTODO\b|[A-Z]{3}_[A-Z]{4}")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder of pages from a strict build, made where no corpus can be found."""
    folder = tmp_path_factory.mktemp("book")
    build = ["build", BOOK.parent, "--path-output", folder, "--all", "-W", "-n", "--keep-going"]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CORRLIB_DATA", raising=False)
        patch.setenv("CORRLIB_CACHE", str(folder / "cache"))
        program = shutil.which("jupyter-book", path=sysconfig.get_path("scripts"))
        run = subprocess.run([program, *build, "-q"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return folder / "_build/html/book"


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=QUIET)


@pytest.fixture
def page(browser):
    """A phone-sized page. A script's error, or a request that fails, fails the test."""
    faults = []
    page = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("requestfailed", lambda request: faults.append(request.url))
    yield page
    page.close()
    assert not faults


def open_explorer(page, site, first, second):
    page.goto((site / "explorer.html").as_uri())
    page.locator("#first").select_option(label=first)
    page.locator("#second").select_option(label=second)


def trace(page, chart):
    return page.evaluate(f"document.getElementById('{chart}').data[0]")


def test_links_lead_somewhere_and_no_markup_shows(site):
    pages = {
        path: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in site.rglob("*.html")
    }
    for path, soup in pages.items():
        for link in soup.select("article a[href], article img[src]"):
            address = urlsplit(link.get("href") or link["src"])
            if not address.scheme:
                target = (path.parent / unquote(address.path)).resolve() if address.path else path
                assert target.exists(), (path.name, address)
                anchor = unquote(address.fragment)
                assert not anchor or pages[target].find(id=anchor), (path.name, address)
    for path, soup in pages.items():
        for code in soup.select("pre, code, script, .cell_output"):
            code.decompose()
        markup = MARKUP.search(soup.article.text)
        assert not markup, (path.name, markup)


def test_every_page_loads_offline_and_fits_a_phone(page, site):
    for path in site.rglob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path.name


def test_no_code_or_table_needs_scrolling_on_a_laptop(page, site):
    page.set_viewport_size({"width": 1280, "height": 800})
    overflowing = """() => {
        document.querySelectorAll("details").forEach((folded) => (folded.open = true));
        return [...document.querySelectorAll("article :is(pre, .text_html)")]
            .filter((box) => box.scrollWidth > box.clientWidth + 1)
            .map((box) => box.textContent);
    }"""
    for path in site.rglob("*.html"):
        page.goto(path.as_uri())
        assert not page.evaluate(overflowing), path.name


def test_options_keep_their_two_hyphens(site):
    for path in site.rglob("*.html"):
        text = BeautifulSoup(path.read_text("utf-8"), "html.parser").article.text
        assert not re.findall(r"\s–[a-z]+", text), path.name


def test_explorer_gives_the_shipped_models_predictions(page, site):
    for pair in [("job satisfaction", "pay satisfaction"), ("leisure satisfaction", "workload")]:
        open_explorer(page, site, *pair)
        answer = page.locator("#answer").inner_text().replace("−", "-")
        shown = [float(number) for number in re.findall(r"-?\d\.\d\d", answer)]
        expected = corrlib.load_model().predict([pair])[["r", "low", "high"]].iloc[0].tolist()
        assert shown == pytest.approx(expected, abs=0.0051)
    open_explorer(page, site, "age", "age")
    expect(page.locator("#answer")).to_have_text("Choose two different variables.")


def test_explorer_charts_follow_the_readers_choices(page, site):
    open_explorer(page, site, "age", "salary")
    page.get_by_label("Start from an area").select_option("work and family")
    page.get_by_label("Add a variable").select_option(label="grit")
    page.get_by_label("Remove telecommuting").click()
    heatmap, intervals = trace(page, "heatmap"), trace(page, "intervals")
    names = heatmap["x"]
    assert {"age", "salary", "grit", "work-life balance"} <= set(names)
    assert "telecommuting" not in names
    expect(page.locator("#intervals .point")).to_have_count(len(names) - 1)

    model = corrlib.load_model()
    expected = model.predict([("age", name) for name in intervals["y"]])
    assert intervals["x"] == pytest.approx(expected.r.tolist(), abs=0.0051)
    above = (expected.high - expected.r).tolist()
    assert intervals["error_x"]["array"] == pytest.approx(above, abs=0.011)
    last_row = model.predict([(names[-1], name) for name in names[:-1]]).r.tolist()
    assert heatmap["z"][-1][:-1] == pytest.approx(last_row, abs=0.0051)

    cells = page.locator("#heatmap .nsewdrag")
    cells.click(position={"x": 2, "y": cells.bounding_box()["height"] - 2}, force=True)
    expect(page.locator("#answer")).to_contain_text("grit with age")
    assert trace(page, "heatmap")["x"] == names  # the cell stays under the reader's finger


def test_contents_open_on_a_phone(page, site):
    page.goto((site / "glossary.html").as_uri())
    first_chapter = page.get_by_role("link", name="1. The data")
    expect(first_chapter).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    expect(first_chapter).to_be_in_viewport()


def test_readme_gives_the_front_pages_results(site):
    def figures(text):
        return re.findall(r"\d\.\d\d+|[\d.]+%", text)

    front = BeautifulSoup((site / "index.html").read_text("utf-8"), "html.parser")
    readme = (BOOK.parent / "README.md").read_text("utf-8")
    results = readme.partition("## Results")[2].partition("\n## ")[0]
    assert figures(results) == figures(front.find(id="results").text) != []
