"""The explorer, opened from a local folder by a headless Chromium that has no network."""

import io
import os
import re
import shlex
import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from matplotlib.image import imread
from playwright.sync_api import expect
from typer.testing import CliRunner

import corrlib
from corrlib.cli import app

STUDY = ["burnout", "job satisfaction", "job performance", "gender", "age"]


@pytest.fixture(scope="module")
def model():
    return corrlib.load_model()


@pytest.fixture
def visit(page, site):
    def visit(**state):
        page.goto(f"{(site / 'explorer.html').as_uri()}?{urlencode(state, doseq=True)}")
        expect(page.locator("#answer")).not_to_be_empty()

    return visit


def decimals(text):
    return [float(number) for number in re.findall(r"-?\d*\.\d\d\b", text.replace("−", "-"))]


def expect_matrix(page, names):
    labels = [f"{place}. {name}" for place, name in enumerate(names, start=1)]
    expect(page.locator("#heatmap tbody th")).to_have_text(labels)


def some_names(page, count):
    variables = page.evaluate("INDEX.variables")
    rng = np.random.default_rng(0)
    return [str(rng.choice(variables[row])) for row in rng.permutation(len(variables))[:count]]


def paste(page, text):
    page.locator("details:has(#pasted)").evaluate("(fold) => (fold.open = true)")
    page.get_by_label("Names, one on each line").fill(text)
    page.get_by_role("button", name="Use exactly these").click()


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.path()


def test_a_pairs_answer_is_what_the_commands_say(page, visit, model):
    pairs = [("job satisfaction", "turnover intention"), ("gender", "burnout")]
    for x1, x2 in [*pairs, ("emotional stability", "neuroticism")]:
        visit(x1=x1, x2=x2, n=60)
        answer, row = page.locator("#answer").inner_text(), model.predict([(x1, x2)], n=60).iloc[0]
        assert answer.startswith(f"{x1} with {x2}: r = ")
        assert decimals(answer)[:3] == pytest.approx([row.r, row.low, row.high], abs=0.01)
        assert model.why(x1, x2) in answer
        assert ("Never use these predictions" in answer) == (x1 == "gender")
        assert ("a guess from the names" in answer) == (row.papers == 0)
        needed = corrlib.plan(x1, x2).n_for_power
        assert (f"needs n = {needed:,}, if" if needed else "toss-up") in answer
        if x1 == "job satisfaction":
            reported = f"{row.papers} papers report this pair, with a pooled r of {row.pooled:.2f}"
            assert reported in answer.replace("−", "-")


@pytest.mark.parametrize("n", [None, 4, 5000])
def test_stored_answers_equal_the_models_in_both_orders(page, visit, model, n):
    visit()
    names = list(dict.fromkeys([*STUDY, "emotional stability", *some_names(page, 40)]))
    pairs = [pair[:: (-1) ** k] for k, pair in enumerate(combinations(names, 2))]
    ask = """async ([pairs, n]) => {
        await load(pairs.flat().map(lookUp));
        return JSON.stringify(pairs.map(([a, b]) => predict(lookUp(a), lookUp(b), n)));
    }"""
    shown = pd.read_json(io.StringIO(page.evaluate(ask, [list(map(list, pairs)), n])))
    expected = model.predict(pairs, n=n)
    assert shown["r"].round(2).tolist() == expected["r"].round(2).tolist()
    assert abs(shown[["low", "high"]] - expected[["low", "high"]]).max(axis=None) < 0.005
    assert shown["papers"].tolist() == expected["papers"].tolist()
    assert np.allclose(shown["pooled"], expected["pooled"], atol=0.0051, equal_nan=True)
    if n is None:
        sample = shown[::13]
        assert sample["why"].tolist() == [model.why(*pairs[k]) for k in sample.index]
        needed = [corrlib.plan(*pairs[k]).n_for_power or 0 for k in sample.index]
        assert sample["needed"].mask(sample["tossUp"], 0).tolist() == needed


def test_search_forgives_slips_and_knows_synonyms(page, visit):
    visit()
    meant = {
        "burnout": "burnout",
        "burnuot": "burnout",
        "Burn out": "burnout",
        "job perf": "job performance",
        "job satisfcation": "job satisfaction",
        "self esteem": "self-esteem",
        "consciensiousness": "conscientiousness",
        "gender": "gender",
        "age": "age",
    }
    synonym = page.evaluate("INDEX.variables.findLast((names) => names.length > 1)[1]")
    for typed, name in (meant | {synonym: synonym}).items():
        page.get_by_role("combobox", name="First variable").fill(typed)
        first = page.locator("#x1__option--0")
        expect(first, typed).to_have_text(re.compile(f"^{re.escape(name)}( = |$)"))


def test_a_click_picks_a_suggestion_and_the_next_click_is_not_lost(page, visit):
    visit(v=["age", "gender", "workload"])
    page.locator("#x2").fill("burno")
    page.locator("#x2__option--0").click()
    expect(page.locator("#answer")).to_contain_text("job satisfaction with burnout")
    page.get_by_label("Remove gender").click(delay=50)
    page.locator("#add").fill("burno")
    page.locator("#add__option--0").click()
    expect_matrix(page, ["age", "workload", "burnout"])
    expect(page.locator("#add")).to_have_value("")
    expect(page.get_by_role("listbox")).to_have_count(0)


def test_an_unlisted_name_gets_the_nearest_and_a_command_that_runs(page, visit):
    unlisted = 'burnout of "$5" lighthouse keepers\' cats'
    visit(x1=unlisted, x2="age", v=["age", unlisted, "workload"])
    expect_matrix(page, ["age", "workload"])
    for command in page.locator(".command").all_inner_texts():
        words = shlex.split(command)
        assert unlisted in words
        assert CliRunner().invoke(app, words[1:]).exit_code == 0, command
    assert not decimals(page.locator("#answer").inner_text())
    page.locator("#answer").get_by_role("button", name="burnout", exact=True).click()
    expect(page.locator("#answer")).to_contain_text("burnout with age: r =")
    page.locator("#study-notes").get_by_role("button", name="burnout", exact=True).click()
    expect_matrix(page, ["age", "burnout", "workload"])


def test_text_from_the_address_stays_text(page, visit):
    markup = "<img src=x onerror=fail()><b>bold</b>"
    visit(x1=markup, x2="constructor", n=markup, v=[markup, "age", "burnout"], show=markup)
    expect(page.locator("#answer")).to_contain_text(markup)
    expect(page.locator("#chosen")).to_contain_text(markup)
    expect(page.locator("#n-message")).to_contain_text("whole number")
    page.locator("#x1").press("End")
    page.locator("#x1").press("s")
    expect(page.locator(".explorer :is(img, b)")).to_have_count(0)


def test_a_pasted_list_gives_exactly_its_variables_and_can_be_undone(page, visit):
    visit(v=["workload", "income"])
    for text in [
        "1. Burnout\r\n2. Job satisfaction\r\n\r\n3. job  performance\n4) gender\n5. Age\n",
        "burnout, job satisfaction; job performance, gender, age, Age",
        "\t".join(STUDY),
    ]:
        paste(page, text)
        expect_matrix(page, STUDY)
        page.get_by_role("button", name="Undo").click()
        expect_matrix(page, ["workload", "income"])
    names = some_names(page, 31)
    paste(page, "\n".join(names))
    expect(page.locator("#list-message")).to_contain_text("the most is 30")
    expect_matrix(page, ["workload", "income"])
    paste(page, "\n".join(names[:30]))
    page.get_by_role("button", name="Clear all").click()
    expect_matrix(page, [])
    page.get_by_role("button", name="Undo").click()
    expect_matrix(page, names[:30])


def test_reload_and_back_show_the_same_thing(page, visit):
    def seen():
        page.evaluate("render()")
        fields = [page.locator(f"#{name}").input_value() for name in ("x1", "x2", "n", "show")]
        return fields + page.locator("#answer, #heatmap, #intervals").all_inner_texts()

    visit(v=STUDY)
    first = seen()
    page.locator("#heatmap tbody tr").nth(4).locator("td").first.click()
    page.get_by_label("Sample size").fill("1,200")
    page.get_by_label("Sample size").press("Enter")
    page.get_by_label("Show the intervals for").select_option("age")
    page.get_by_label("Remove gender").click()
    last = seen()
    assert last[:4] == ["age", "burnout", "1,200", "age"]
    assert "n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}1,200" in last[4]
    page.reload()
    assert seen() == last
    for _ in range(4):
        page.go_back()
    expect(page.locator("#x1")).to_have_value(first[0])
    assert seen() == first


def test_the_keyboard_does_it_all_and_typing_chooses_nothing(page, visit):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key, delay=30)

    def tab_to(selector):
        for _ in range(25):
            press("Tab")
            if page.evaluate("(one) => document.activeElement.matches(one)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    visit(v=["age", "gender"])
    page.locator("#x1").focus()
    press("Control+a", *"burno", "ArrowDown", "Enter")
    expect(page.locator("#answer")).to_contain_text("burnout with turnover intention")
    press("Tab", *"age", "Tab")  # leaving a field must not leave it naming another pair
    expect(page.locator("#answer")).to_contain_text("burnout with age")
    tab_to("#add")
    press(*"work", "ArrowDown", "ArrowDown", "Escape")
    expect(page.get_by_role("listbox")).to_have_count(0)
    expect(page.locator("#add")).to_be_focused()
    press("Tab")
    expect_matrix(page, ["age", "gender"])
    press("Shift+Tab", "Control+a", *"workload", "Enter")
    expect_matrix(page, ["age", "gender", "workload"])
    expect(page.locator("#add")).to_have_value("")
    tab_to("#heatmap td")
    press("ArrowDown", "ArrowRight")
    expect(page.locator("#cell")).to_contain_text("workload with gender")
    press("Enter")
    expect(page.locator("#answer")).to_contain_text("workload with gender")
    tab_to("#chosen button")
    press("Enter")
    expect_matrix(page, ["gender", "workload"])
    expect(page.get_by_label("Remove gender")).to_be_focused()


def test_charts_and_downloads_hold_the_predictions_and_mark_guesses(page, visit, model):
    visit(v=STUDY, n=80)
    pairs = list(combinations(STUDY, 2))
    expected = model.predict(pairs, n=80).set_index(["x1", "x2"])
    assert set(expected["papers"] > 0) == {True, False}
    cells = np.reshape(page.locator("#heatmap td").all_inner_texts(), (5, 5))
    for (i, j), row in zip(combinations(range(5), 2), expected.itertuples(), strict=True):
        assert cells[i, j] == cells[j, i]
        assert (decimals(cells[i, j]), "?" in cells[i, j]) == ([round(row.r, 2)], not row.papers)
    for line in page.locator("#intervals tbody tr").all():
        row = expected.loc[STUDY[0], line.locator("th").text_content()]
        shown = decimals(line.inner_text())
        assert shown == pytest.approx([row.r, row.low, row.high], abs=0.01)
        assert line.locator(".guess").count() == 2 * (not row.papers)

    matrix = pd.read_csv(download(page, "the matrix"), index_col=0)
    assert list(matrix.index) == list(matrix) == STUDY
    assert np.allclose(matrix, model.prior(STUDY).r, atol=0.0051)
    listed = pd.read_csv(download(page, "pairs and intervals"), index_col=[0, 1]).loc[pairs]
    numbers = ["r", "low", "high", "papers", "pooled"]
    assert np.allclose(listed[numbers], expected[numbers], atol=0.01, equal_nan=True)
    assert listed["basis"].str.contains("guess").tolist() == (expected["papers"] == 0).tolist()
    image = imread(download(page, "the image"), format="png")
    assert (image[0, 0] == 1).all()
    assert len(np.unique(image[::8, ::8].reshape(-1, 4), axis=0)) > len(pairs)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_reads_the_copied_code(page, visit, model, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(v=STUDY)
    page.get_by_role("button", name="Copy as R code").click()
    expect(page.locator("#saved")).to_have_text("Copied the R code.")
    script = tmp_path / "matrix.R"
    script.write_text(page.evaluate("navigator.clipboard.readText()") + "write.csv(R)", "utf-8")
    printed = subprocess.run(["Rscript", script], capture_output=True, text=True, check=True)
    matrix = pd.read_csv(io.StringIO(printed.stdout), index_col=0)
    assert list(matrix) == STUDY
    assert np.allclose(matrix, model.prior(STUDY).r, atol=0.0051)


def test_printing_keeps_every_column_in_dark_mode(page, visit):
    page.emulate_media(color_scheme="dark")
    visit()
    visit(v=some_names(page, 30))
    page.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    cells = page.locator("#printed td").evaluate_all(
        "(cells) => cells.map((cell) => cell.getBoundingClientRect().right)"
    )
    assert len(cells) == 900
    assert 0 < min(cells) < max(cells) <= 700
    ink = page.locator("#printed th").last.evaluate("(label) => getComputedStyle(label).color")
    assert max(map(int, re.findall(r"\d+", ink))) < 80


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_accessible_and_readable_on_a_small_phone(page, visit, scheme):
    page.emulate_media(color_scheme=scheme)
    visit(x1="gender", x2="burnout", v=[*STUDY, "lighthouse burnout"])
    page.evaluate("document.querySelectorAll('.explorer details').forEach((d) => (d.open = true))")
    page.locator("#add").fill("work")
    expect(page.locator("#add__option--0")).to_be_visible()
    found = Axe().run(page, options={"preload": False})
    assert not found.violations_count, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    expect(page.locator(".scroll-hint + #heatmap")).to_be_visible()
    sizes = page.locator(".explorer :is(th, td, span, label):visible").evaluate_all(
        "(all) => all.map((one) => parseFloat(getComputedStyle(one).fontSize))"
    )
    assert min(sizes) >= 12


def test_it_lists_thousands_of_variables_and_stays_light(page, visit, site):
    fetched = set()
    page.on("request", lambda request: fetched.add(urlsplit(request.url)))
    visit(x1="burnout", x2="job performance")
    files = {Path(url2pathname(address.path)) for address in fetched if address.scheme == "file"}
    assert sum(file.stat().st_size for file in files) < 2e6
    assert sum(file.stat().st_size for file in site.parent.rglob("*")) < 150e6
    wanted = int(os.environ.get("CORRLIB_EXPLORER_SIZE", 5000))
    assert page.evaluate("INDEX.variables.length") >= wanted
