"""Square tables: generated layouts read back, and the traps that real ones hold."""

import layouts
import numpy as np
import openpyxl
import pandas as pd
import pytest
from layouts import pairs_of

from corrlib import CorrlibError, CorrlibWarning, read_findings
from corrlib.reading.cells import number

pytestmark = pytest.mark.filterwarnings("ignore:.*not positive definite")
THREE = {frozenset(("Aut", "Sup")): 0.24, frozenset(("Aut", "Exh")): -0.06}
THREE[frozenset(("Sup", "Exh"))] = -0.31
TWO_SIDES = "Variable,1,2,3 / 1. Aut,—,.33,-.17 / 2. Sup,.24,—,-.22 / 3. Exh,-.06,-.31,— / "


@pytest.fixture
def read(tmp_path):
    """Read a table whose rows are divided by " / "."""

    def read(text, **options):
        (tmp_path / "t.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_findings(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize("seed", [*range(120), 5255])  # the last has a lone N above a header
def test_a_table_in_a_random_layout_is_read_back(seed, tmp_path):
    table = layouts.table(seed)
    findings = read_findings(layouts.save(table.rows, tmp_path, seed))
    assert pairs_of(findings) == table.pairs, table.style
    assert set(findings["n"].fillna(0)) == {table.n or 0}, table.style
    assert findings["study"].nunique() == 1


LAYOUTS = {
    "abbreviated headings": "Variable,AU,SU,EX / Aut,1 / Sup,.24,1 / Exh,-.06,-.31,1",
    "abbreviations like statistics": ",M,SD,SE,N,EX / Aut,3,.5 / Sup,3,.6,.24 / Exh,2,.7,-.06,-.31",
    "columns in another order": ",Sup,Aut,Exh / Aut,.24,1,-.06 / Sup,1,.24,-.31 / Exh,-.31,-.06,1",
    "no first row": ",Aut,Sup / Sup,.24 / Exh,-.06,-.31",
    "no last row": ",Sup,Exh / Aut,.24,-.06 / Sup,,-.31",
    "R write.table": '"Aut" "Sup" "Exh" / "Aut" 1 .24 -.06 / "Sup" .24 1 -.31 / "Exh" -.06 -.31 1',
    "names only above": "Aut,Sup,Exh / 1,.24,-.06 / .24,1,-.31 / -.06,-.31,1",
    "names only beside": "Aut,1 / Sup,.24,1 / Exh,-.06,-.31,1",
    "corrr": ",term,Aut,Sup,Exh / 1,Aut,NA,.24,-.06 / 2,Sup,.24,NA,-.31 / 3,Exh,-.06,-.31,NA",
    "an index from 0": ",Variable,M,1,2 / 0,Aut,3.1 / 1,Sup,3.2,.24 / 2,Exh,3.3,-.06,-.31",
    "Markdown": "|V|1|2| / |---|---|---| / |1. Aut|—|| / |2. Sup|**.24**|—| / |3. Exh|-.06|-.31|",
    "stars in own columns": "Variable,1,,2, / 1. Aut / 2. Sup,.24,** / 3. Exh,-.06,,-.31,**",
    "p beside r": ",Aut,,Sup, / ,p,r,p,r / Aut / Sup,.01,.24 / Exh,.3,-.06,.001,-.31",
    "r under the label": ",Aut,Sup / Aut / Sup / r,.24 / p,.01 / Exh / r,-.06,-.31 / p,.3,.01",
    "letters": "Variable,A,B / A. Aut / B. Sup,.24 / C. Exh,-.06,-.31",
    "subscales": "Variable,1,1a / 1. Aut / 1a. Sup,.24 / 2. Exh,-.06,-.31",
    "footnotes": "Variable,1,2 / 1. Autᵃ / 2. Sup,.24² / 3. Exh,-.06a,-.31†",
    "p values, as noted": ",1,2,3 / 1. Aut,1,.000,.4 / 2. Sup,.24,1,.000 / 3. Exh,-.06,-.31,1 / "
    "Note. The p values are above the diagonal.",
    "a column of sections": ",,1,2 / Resources,Aut / ,Sup,.24 / Outcomes,Exh,-.06,-.31",
    "numbers beside, names above": ",1. Aut,2. Sup,3. Exh / 1,1 / 2,.24,1 / 3,-.06,-.31,1",
    "unknown summaries": ",Aut,Sup,Exh / Aut / Sup,.24 / Exh,-.06,-.31 / M,3,3,3 / GLB,.8,.9,.7",
    "zeros as filling": ",Aut,Sup,Exh / Aut,1,0,0 / Sup,.24,1,0 / Exh,-.06,-.31,1",
    "SDs on the diagonal": ",1,2,3 / 1. Aut,1.2 / 2. Sup,.24,.3 / 3. Exh,-.06,-.31,8.1 / "
    "Note. Standard deviations are on the diagonal.",
    "a last column apart": ",Aut,Sup / Aut,1 / Sup,.24,1 / Exh,-.06,-.31 / ,Exh / Exh,1",
    "bare alphas": ",1,2,3 / 1. Aut,.84 / 2. Sup,.24,.90 / 3. Exh,-.06,-.31,.88",
    "a single item": ",1,2,3 / 1. Aut,(.84) / 2. Sup,.24, / 3. Exh,-.06,-.31,(.88)",
    "a plain note": "V,1,2 / Aut / Sup,.24 / Exh,-.06,-.31 / Pearson correlations, two-tailed",
    "a numbered corner": "2019 survey,1,2 / 1. Aut / 2. Sup,.24 / 3. Exh,-.06,-.31",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", LAYOUTS)
def test_other_layouts(read, name):
    assert pairs_of(read(LAYOUTS[name])) == THREE


@pytest.mark.parametrize(
    "names",
    [
        ("N", "E", "O"),
        ("x1", "x2", "r"),
        ("101", "102", "103"),
        ("PA", "pa", "NA"),
        ("M", "SD", "P"),
        ("*Aut", "=1+1", "年龄"),
    ],
)
def test_variables_may_be_called_like_statistics(read, names):
    a, b, c = names
    findings = read(f",{a},{b},{c} / {a},1,.2,.3 / {b},.2,1,.4 / {c},.3,.4,1")
    assert findings[["x1", "x2", "r"]].to_numpy().tolist() == [
        [a, b, 0.2],
        [a, c, 0.3],
        [b, c, 0.4],
    ]


STOPS = {
    "corrected r": (
        TWO_SIDES + "Note. This sample's corrected r is above the diagonal.",
        "note says",
    ),
    "two waves": (
        TWO_SIDES + "Note. Time 1 (n = 9) is below the diagonal; Time 2 (n = 8) above.",
        "differ",
    ),
    "left-justified": (",1,2,3 / 1. Aut,1,.24,-.06 / 2. Sup,1,-.31 / 3. Exh,1", "slipped"),
    "slipped right": (",1,2,3 / 1. A / 2. B,.2 / 3. C,,-.1,-.3 / 4. D,.4,.4,.5", "slipped"),
    "slipped left": (
        ",M,SD,1,2 / 1. Aut,3,.8 / 2. Sup,3,.7,.24 / 3. Exh,.9,-.06,-.31",
        "Exh may have slipped sideways: its SD is -.06",
    ),
    "a lost heading": (",1, / 1. Aut / 2. Sup,.24 / 3. Exh,-.06,-.31", "row 4.*no heading"),
    "a lost name": (",Aut,Sup,Exh / Aut,1 / Sup,.24,1 / ,-.06,-.31,1", "row 4.*no name"),
    "a lost row": (",1,2,3 / 1. Aut / 2. Sup,.24 / 4. Sat,.4,.47,-.52", "column 3 has no row"),
    "a name twice": (",1,2 / 1. Aut / 2. Sup,.24 / 3. Aut,-.06,-.31", "row 4: 'Aut' repeats"),
    "side by side": (",Aut,Sup,,Aut,Sup / Aut,1,,Aut,1 / Sup,.24,1,Sup,.3,1", "two columns"),
    "p values": (",Aut,Sup,Exh / Aut,0,.01,.3 / Sup,.01,0,.02 / Exh,.3,.02,0", "p values"),
    "small variances": (",Aut,Sup / Aut,.656 / Sup,.144,.748", "--covariance"),
    "p values with no diagonal": (",Aut,Sup / Aut / Sup,.0004 / Exh,.3,.000", "p values"),
    "a PDF's minus": (",1,2 / 1. Aut / 2. Sup,.24 / 3. Exh,\x02.06,\xad.31", "minus sign"),
    "a minus saved as ?": (",1,2 / 1. Aut / 2. Sup,.24 / 3. Exh,?.06,?.31", "minus sign"),
    "a pasted gap": ("V 1 2 / 1. Aut / 2. Sup .24 / 3. Exh -.31", "row 4.*Only spaces"),
    "a pasted heading in two words": (
        "V M Std. Dev. 1 2 / 1. Aut 3.1 .8 / 2. Sup 3.2 .7 .24 / 3. Exh 2.5 .9 -.06 -.31",
        "every row ends before the diagonal",
    ),
    "brackets for minus": (",Aut,Sup / Aut,1 / Sup,.2,1 / Exh,(0.06),(0.31)", "minus sign"),
    "out of range": (",1,2 / 1. Aut / 2. Sup,2.4 / 3. Exh,-.06,-.31", "row 3.*Aut / Sup is 2.4"),
    "a slip among whole numbers": (
        ",1,2 / 1. Aut / 2. Sup,240 / 3. Exh,-06,-31 / Note. Decimals omitted.",
        "Aut / Sup is 2.4",
    ),
    "raw data": ("name,z1,z2,z3 / Ann,.1,.3,-.2 / Bob,.5,-.3,.2 / Cy,.2,.2,.9", "found neither"),
    "a regression": ("Predictor,B,SE,p / Age,.2,.1,.04 / Pay,.3,.1,.01", "found neither"),
    "predictions": ("PREDICTED cells,Aut,Sup / Aut,1,.2 / Sup,.2,1", "must not pass for findings"),
}


@pytest.mark.parametrize("name", STOPS)
def test_what_could_be_misread_stops(read, name):
    text, message = STOPS[name]
    with pytest.raises(CorrlibError, match=message):
        read(text)


@pytest.mark.parametrize("described", [False, True])
@pytest.mark.parametrize("diagonal", ["1", "—", "(.84)", ".84", ""])
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("row", [1, 2])
def test_a_row_that_slipped_left_is_never_read_in_silence(read, described, diagonal, lower, row):
    r = np.array([[0, 24, 16, 40], [24, 0, 71, 47], [16, 71, 0, 52], [40, 47, 52, 0]])
    cells = np.where(np.tri(4, dtype=bool) == lower, np.char.mod(".%d", r), "").astype(object)
    np.fill_diagonal(cells, diagonal)
    rows = [[name, *["3.5", ".8"] * described, *cells[i]] for i, name in enumerate("ABCD")]
    rows.insert(0, ["", *["M", "SD"] * described, *"ABCD"])
    assert list(read(" / ".join(map(",".join, rows)))["r"]) == [0.24, 0.16, 0.4, 0.71, 0.47, 0.52]
    del rows[row + 1][1]
    slipped = " / ".join(map(",".join, rows))
    if lower and not diagonal and not described:  # the same file as one with a gap
        with pytest.warns(CorrlibWarning, match=f"row of {'ABCD'[row]} may have slipped"):
            read(slipped)
    else:
        with pytest.raises(CorrlibError, match="slipped sideways"):
            read(slipped)


@pytest.mark.parametrize(
    "text",
    [
        ",Aut,Sup / Aut,0.81,0.36 / Sup,0.36,0.81",
        ",Aut,Sup / Aut,0.81 / Sup,0.36,0.81",
        ",Aut,Sup / Aut,.81,.36 / Sup,.36,.81",
        "Covariances and reliabilities / ,Aut,Sup / Aut,.81 / Sup,.36*,.81",
        ",Aut,Sup / Aut,.81 / Sup,.36,.81 / Note. Variances are on the diagonal.",
        ",SD,Aut,Sup / Aut,.9,.81 / Sup,.9,.36,.81",
    ],
)
def test_variances_that_look_like_alphas(read, text):
    with pytest.raises(CorrlibError, match="--covariance"):
        read(text)
    assert read(text, covariance=True)["r"][0] == pytest.approx(4 / 9)
    assert read(text, covariance=False)["r"][0] == 0.36


@pytest.mark.parametrize(
    "note", ["Correlations", "Alphas are on the diagonal. Age is a covariate", "Reliabilities"]
)
def test_a_note_shows_that_the_diagonal_holds_alphas(read, note):
    findings = read(f",Aut,Sup / Aut,0.81,0.36 / Sup,0.36,0.74 / Note. {note}.")
    assert list(findings.iloc[0][["r", "reliability1", "reliability2"]]) == [0.36, 0.81, 0.74]


def test_a_pasted_name_may_have_spaces(read):
    findings = read("Study variable M 1 2 / Job autonomy 3.6 — / Big 5 openness 2.9 −.24** —")
    assert list(findings.iloc[0][["x1", "x2", "r"]]) == ["Job autonomy", "Big 5 openness", -0.24]


@pytest.mark.parametrize(
    "note",
    [
        "Values for women (n = 147) are above the diagonal; those for men (n = 212) are below.",
        "Below the diagonal: Sample A (N = 212). Above the diagonal: Sample B (N = 147).",
        "The lower triangle shows managers (n = 212) and the upper triangle clerks (n = 147).",
    ],
)
def test_each_triangle_gets_its_own_n(read, note):
    findings = read(f"{TWO_SIDES}Note. {note}")
    assert dict(zip(findings["r"], findings["n"], strict=True)) == dict.fromkeys(
        [0.24, -0.06, -0.31], 212
    ) | dict.fromkeys([0.33, -0.17, -0.22], 147)


def test_sample_sizes_that_cannot_be_placed_are_left_missing(read):
    with pytest.warns(CorrlibWarning, match="which n belongs"):
        findings = read(TWO_SIDES + "Note. Men are above the diagonal. N = 9 women; N = 8 men.")
    assert findings["study"].nunique() == 2 and findings["n"].isna().all()


@pytest.mark.parametrize(
    ("note", "n"),
    [("N = 1,204.", 1204), ("Ns range from 198 to 212.", 198), ("N = 80 (men n = 30).", 80)],
)
def test_n_comes_from_the_note(read, note, n):
    assert set(read(f",1,2 / 1. Aut / 2. Sup,.24 / 3. Exh,-.06,-.31 / Note. {note}")["n"]) == {n}


def test_stacked_tables_are_studies_with_their_own_notes(read):
    findings = read(
        "Table 1 / ,Aut,Sup / Aut,1 / Sup,.24,1 / Note. N = 100. / "
        "Table 2 (N = 200) / ,Aut,Sup / Aut,1 / Sup,.34,1"
    )
    rows = findings[["r", "n", "study"]].to_numpy().tolist()
    assert rows == [[0.24, 100, "t, table 1"], [0.34, 200, "t, table 2"]]
    bare = read("1 / .24 1 / 1 / .34 1", names=["Aut", "Sup"])
    assert list(bare["r"]) == [0.24, 0.34] and bare["study"].is_unique


def test_a_variable_called_n_is_not_the_title_of_the_next_table(read):
    findings = read(",E,O,N / E,,.1,.2 / O,,,.3 / N / ,E,O,N / E,,.4,.5 / O,,,.6 / N")
    assert list(findings["r"]) == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]


def test_labels_are_completed_by_their_section_or_second_line(read):
    findings = read(",1,2 / Time 1 / 1. Pay / Time 2 / 2. Pay,.5 / 3. Perceived / support,.2,.3")
    assert list(findings["x1"]) == ["Pay (Time 1)", "Pay (Time 1)", "Pay (Time 2)"]
    assert findings["x2"].iloc[-1] == "Perceived support"


def test_a_rectangle_needs_a_title_or_the_option(read):
    table = ",Sat,Perf / Aut,.2,.1 / Exh,-.3,-.4"
    with pytest.raises(CorrlibError, match="--rectangle"):
        read(table)
    pairs = pairs_of(read(table, rectangle=True))
    assert pairs[frozenset(("Exh", "Perf"))] == -0.4 and len(pairs) == 4
    assert pairs_of(read(f"Correlations of demands with outcomes / {table}")) == pairs


def test_an_unknown_statistic_is_left_out_with_a_warning(read):
    for text in (
        ",GLB,Aut,Sup,Exh / Aut,.8,1 / Sup,.7,.24,1 / Exh,.9,-.06,-.31,1",
        ",Aut,Sup,Exh / Aut,1,.24,-.06 / Sup,,1,-.31 / Exh,,,1 / GLB,.8,.7,.9",
    ):
        with pytest.warns(CorrlibWarning, match="'GLB'.*left out"):
            assert pairs_of(read(text)) == THREE


def test_a_workbook_has_a_study_on_each_sheet(tmp_path):
    book, tables = openpyxl.Workbook(), {"Lee": layouts.table(1), "Roy": layouts.table(2)}
    book.active.append(["These are my tables."])
    for name, table in [*tables.items(), ("p values", tables["Lee"])]:
        page = book.create_sheet(name)
        for row in table.rows:
            page.append(row)
    book.save(tmp_path / "all.xlsx")
    with pytest.warns(CorrlibWarning, match="sheet p values: Skipped"):
        findings = read_findings(tmp_path / "all.xlsx")
    studies = {study: pairs_of(rows) for study, rows in findings.groupby("study")}
    assert studies == {f"all, {name}": table.pairs for name, table in tables.items()}
    assert pairs_of(read_findings(tmp_path / "all.xlsx", sheet="Roy")) == tables["Roy"].pairs
    with pytest.raises(CorrlibError, match=r"no sheet 'Kim'\. It has: Sheet; Lee; Roy"):
        read_findings(tmp_path / "all.xlsx", sheet="Kim")


def test_what_pandas_computes_is_read_back():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(40, 3)) * [1, 5, 900], columns=["Age", "NA", "Pay"])
    expected = np.corrcoef(data.T)[np.triu_indices(3, 1)]
    plain, converted = read_findings(data.corr()), read_findings(data.cov(), covariance=True)
    for findings in (plain, converted, read_findings(data.corr().stack().reset_index(name="r"))):
        np.testing.assert_allclose(findings["r"], expected, atol=1e-12)
    assert plain["study"][0] != converted["study"][0]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("− .31**", -0.31), ("-,31", -0.31), ("3.1E-1", 0.31), (".31 (p = .02)", 0.31)],
        *[
            (".31 [.1, .5]", 0.31),
            ("０．３１", 0.31),
            (".31²", 0.31),
            ("0.31-", -0.31),
            (".31 ns", 0.31),
        ],
        *[
            (cell, np.nan)
            for cell in ("< .01", ".2.8", "?.31", ".31/.42", "31%", "inf", ".1-.3", "*")
        ],
    ],
)
def test_numbers_as_they_are_printed(cell, value):
    np.testing.assert_equal(number(cell), value)
