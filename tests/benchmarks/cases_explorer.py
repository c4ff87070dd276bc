"""The explorer in headless Chromium, from the built book in _build/html."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
from harness import case

PAGE = Path(__file__).resolve().parents[2] / "_build/html/book/explorer.html"
SHOW = "async (state) => { await change(state); return document.body.offsetHeight }"


@cache
def open_page():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    page = sync_playwright().start().chromium.launch(executable_path=program).new_page(offline=True)
    page.goto(PAGE.as_uri())
    return page, page.evaluate("INDEX.variables.map((names) => names[0])")


@case("explorer, change one variable", sizes=[2, 30], unit="variables", repeats=9)
def change_a_variable(size, seed):
    page, names = open_page()
    *kept, old, new = np.random.default_rng(seed).choice(names, size + 1, replace=False).tolist()
    before, after = (
        {"x1": kept[0], "x2": last} if size == 2 else {"v": [*kept, last]} for last in (old, new)
    )
    page.evaluate(SHOW, before)
    page.wait_for_timeout(200)
    return lambda: page.evaluate(SHOW, after)
