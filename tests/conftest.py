import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from hypothesis import settings

import corrlib

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def file(tmp_path):
    """Save text whose rows are divided by " / "."""

    def file(text):
        (tmp_path / "t.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return tmp_path / "t.csv"

    return file


@pytest.fixture(scope="session")
def metabus():
    """The real corpus. Without it the test is skipped, or fails under CORRLIB_REQUIRE_CORPUS."""
    try:
        return corrlib.load_metabus()
    except corrlib.CorrlibError as error:
        if os.environ.get("CORRLIB_REQUIRE_CORPUS"):
            raise
        pytest.skip(f"needs the real metaBUS corpus: {error}")


@pytest.fixture(scope="session")
def simulated():
    return corrlib.simulate()


@pytest.fixture(scope="session")
def tiny_model(simulated):
    """A Predictor fitted on fold 0's training and validation papers of the simulated corpus."""
    from experiments.predictor import TINY_SETTINGS

    train, validation, _ = corrlib.split(simulated, by="paper")
    return corrlib.Predictor(seed=0, **TINY_SETTINGS).fit(train, validation)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The pages in _build/html. They are built first, strictly, if any source is newer."""
    from filelock import FileLock

    root = Path(__file__).parents[1]
    html = root / "_build/html"
    finished = html / "objects.inv"
    sources = [*root.glob("_*.yml"), *root.glob("book/**/*.*"), *root.glob("corrlib/**/*.*")]
    changed = max(path.stat().st_mtime for path in sources if path.suffix != ".pyc")
    html.mkdir(parents=True, exist_ok=True)
    with FileLock(root / "_build/tests.lock"):  # one worker builds, and the others wait
        if not finished.exists() or finished.stat().st_mtime < changed:
            program = shutil.which("jupyter-book", path=sysconfig.get_path("scripts"))
            empty = str(tmp_path_factory.mktemp("no-corpus"))
            run = subprocess.run(
                [program, "build", root, "--all", "-W", "-n", "--keep-going", "-q"],
                env=os.environ | {"CORRLIB_DATA": empty, "CORRLIB_CACHE": empty},
                capture_output=True,
                text=True,
            )
            if run.returncode:
                finished.unlink(missing_ok=True)
                pytest.fail(run.stderr)
    return html / "book"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ["chromium", "google-chrome", "chromium-browser"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium or Chrome on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser):
    """A page on a small phone with no network. A script's error or a failed request fails."""
    faults = []
    page = browser.new_page(offline=True, viewport={"width": 320, "height": 800})
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("requestfailed", lambda request: faults.append(request.url))
    yield page
    page.close()
    assert not faults
