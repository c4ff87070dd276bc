"""An infilled table as files, as a picture and from the command line."""

import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import corrlib
from corrlib.cli import app
from corrlib.infilling.output import identifiers
from corrlib.plots.heatmap import heatmap

TABLES = Path(__file__).parent / "tables"
GAPPED = TABLES / "28_masem_empty_cells.csv"
AWKWARD = ["=1+1", r"$\nonsense$", "<b>", "bell\x07"]


@pytest.fixture(scope="module")
def table():
    return corrlib.infill(corrlib.read_findings(GAPPED), add=AWKWARD[:3])


def run(*arguments):
    return CliRunner().invoke(app, ["infill", *map(str, arguments)], catch_exceptions=False)


@given(st.lists(st.text(min_size=1) | st.sampled_from(["NA", "if", "a b", "a_b", "a_b_2"])))
def test_identifiers_are_distinct_and_legal_in_r(names):
    made = identifiers(names).values()
    assert len(set(made)) == len(set(names))
    assert all(re.fullmatch(r"[A-Za-z]\w*", x, re.ASCII) and x not in ("NA", "if") for x in made)


def test_identifiers_stay_readable():
    made = identifiers(["HR+", "HR-", "Âge (T1)"])
    assert list(made.values()) == ["HR_plus", "HR_minus", "Age_T1"]


def test_csv_holds_the_exact_matrix_and_marks_predictions(table, tmp_path):
    files = table.save(tmp_path / "m.csv")
    matrix = pd.read_csv(files[0], index_col=0)
    assert np.allclose(matrix, table.matrix, rtol=0, atol=1e-15)
    assert list(matrix.index) == list(matrix.columns)
    assert matrix.index.name == "PREDICTED 20 of 28 cells: listed in m_cells.csv"
    cells = pd.read_csv(files[1])
    assert cells.source.equals(table.cells.source)
    assert not cells.x2.str.startswith("=").any()
    with pytest.warns(corrlib.CorrlibWarning, match="predicted"):
        assert len(corrlib.read_findings(files[1])) == 8


def test_the_workbook_marks_predictions_and_keeps_names_as_text(tmp_path):
    table = corrlib.infill(corrlib.read_findings(GAPPED), add=AWKWARD)
    book = openpyxl.load_workbook(table.save(tmp_path / "m.xlsx")[0])
    body = list(book["Matrix"].iter_rows(min_row=2, min_col=2))
    assert np.allclose([[cell.value for cell in row] for row in body], table.matrix)
    for marked in (lambda cell: cell.font.italic, lambda cell: cell.fill.fill_type == "solid"):
        assert np.array_equal([[marked(cell) for cell in row] for row in body], table.predicted)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}


def test_the_workbook_has_standard_errors_the_studies_and_the_unfamiliar_names(tmp_path):
    rows = pd.DataFrame({"x1": "age", "x2": "pay", "r": [0.2, 0.3], "n": 103, "study": ["A", "B"]})
    file = corrlib.infill(rows, add=["xqzv"]).save(tmp_path / "m.xlsx")[0]
    sheets = pd.read_excel(file, sheet_name=None, engine="openpyxl")
    assert sheets["Cells"].se[0] == pytest.approx(200**-0.5)
    assert sheets["Studies"].study.tolist() == ["A", "B"]
    assert "xqzv" in sheets["Notes"].to_csv()
    assert "*" in openpyxl.load_workbook(file)["Matrix"]["A4"].number_format


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_gets_each_studys_matrix_n_and_reliabilities(tmp_path):
    awkward = 'Ä"); stop("ran\\'
    rows = pd.DataFrame(
        [("age", "pay", 0.2, 50, awkward, None, 0.8), ("quit", "pay", -0.3, 70, "b", 0.9, 0.7)],
        columns=["x1", "x2", "r", "n", "study", "reliability1", "reliability2"],
    )
    corrlib.infill(rows, reverse={"quit": "stay"}).save(tmp_path / "m.R")
    checks = """source("m.R"); stopifnot(
        identical(unname(matrices$b), matrix(c(NA, NA, NA, NA, 1, 0.3, NA, 0.3, 1), 3)),
        n[["b"]] == 70, reliabilities$b[c("pay", "stay")] == c(0.7, 0.9),
        nchar(findings$sample_id[2]) == 15, pooled["age", "pay"] == 0.2,
        predicted["age", "stay"])"""
    subprocess.run(["Rscript", "-"], input=checks + "\n", text=True, cwd=tmp_path, check=True)


def test_names_stay_text_in_the_notebook_and_the_picture(table, tmp_path):
    assert "<b>" not in table._repr_html_()
    assert table.save(tmp_path / "m.png")[0].stat().st_size  # as maths, a name would not parse
    assert [x.get_text() for x in table.plot().axes[0].get_yticklabels()] == list(table.matrix)


def test_the_heat_map_gives_predictions_their_own_scale(table):
    reported, predicted = table.plot().axes[0].images
    assert reported.cmap.name != predicted.cmap.name
    assert np.array_equal(~predicted.get_array().mask, table.predicted)
    assert (reported.get_array().mask | predicted.get_array().mask).all()


def test_names_do_not_overlap_at_150_variables():
    names = [f"Variable {k}" for k in range(150)]
    figure = heatmap(pd.DataFrame(np.eye(150), names, names), np.eye(150) == 0)
    figure.draw_without_rendering()
    ax = figure.axes[0]
    points = ax.get_yticklabels()[0].get_fontsize()
    assert len(ax.get_yticklabels()) == 150
    assert 5 <= points <= ax.bbox.height / figure.dpi * 72 / 150


def test_saving_never_replaces_a_file_unasked(table, tmp_path):
    (tmp_path / "m_cells.csv").write_text("mine")
    with pytest.raises(corrlib.CorrlibError, match="exists"):
        table.save(tmp_path / "m.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_command_prints_only_the_cells_as_csv(tmp_path):
    result = run(GAPPED, "--csv", "--add", "Pay", "--out", tmp_path / "m.xlsx")
    assert pd.read_csv(io.StringIO(result.stdout)).source.value_counts().to_dict() == {
        "reported": 8,
        "predicted": 7,
    }
    assert (tmp_path / "m.xlsx").exists()


@pytest.mark.parametrize("name", ["m.csv", "m_cells.csv"])
def test_the_command_never_replaces_an_input(name, tmp_path):
    source = Path(shutil.copy(GAPPED, tmp_path / name))
    with pytest.raises(corrlib.CorrlibError, match="one of the inputs"):
        run(source, "--out", tmp_path / "m.csv", "--overwrite")
    assert source.read_bytes() == GAPPED.read_bytes()


def test_the_command_never_replaces_the_file_of_names(tmp_path):
    (names := tmp_path / "names.csv").write_text("age\npay\ntrust\nstress\nvoice\n")
    with pytest.raises(corrlib.CorrlibError, match="one of the inputs"):
        run(TABLES / "31_metasem_no_names.dat", "--names", names, "--out", names, "--overwrite")


def test_the_command_reports_conflicts_repairs_and_doubts():
    impossible = TABLES / "27_not_positive_definite.csv"
    assert "use --repair" in run(impossible, "--no-audit").stderr
    assert run(impossible, "--repair").stderr.count("Repaired: ") == 3
    assert "Check: " in run(TABLES / "30_minus_signs_lost.csv").stderr


def test_all_the_merges_that_the_command_proposes_work_as_pasted(tmp_path):
    names = [
        "Turnover intention",
        'Turnover intentions ("$TI")',
        "Intent to quit",
        "Intent to quit (R)",
    ]
    rows = pd.DataFrame({"x1": names, "x2": "Age", "r": [-0.1, -0.2, -0.3, 0.2], "n": 90})
    rows.assign(study=[*"ABCD"]).to_csv(file := tmp_path / "f.csv", index=False)
    proposed = shlex.split(" ".join(re.findall(r"If so, add (.*)", run(file).stderr)))
    cells = pd.read_csv(io.StringIO(run(file, *proposed, "--csv").stdout))
    assert cells[["k", "r"]].values.tolist() == [pytest.approx([4, -0.2], abs=0.005)]


def test_the_command_works_from_names_alone_and_with_your_descriptions(tmp_path):
    names = ["--add", "female", "--add", "xqzv", "--add", "anxiety"]
    result = run(*names)
    assert result.stdout.count("xqzv *") == 2
    assert "between sexes" in result.stderr
    (mine := tmp_path / "mine.txt").write_text("xqzv|anxiety 80\n")
    cells = pd.read_csv(io.StringIO(run(*names, "--descriptions", mine, "--csv").stdout))
    assert cells.r[2] > 0.4
    with pytest.raises(corrlib.CorrlibError, match="--add A --add B"):
        run()
