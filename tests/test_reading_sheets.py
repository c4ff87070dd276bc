"""Coding sheets, raw data, options that match nothing, and files that were once misread."""

import io
import json
import os
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from corrlib import CorrlibError, CorrlibWarning, read_findings
from corrlib.cli import app
from corrlib.reading import read_names, read_rows

REAL = Path(os.environ.get("CORRLIB_DATA", "absent")).parent / "real"
PEOPLE = "name,age,burnout,autonomy / Ann,34,3.2,4.1 / Bob,51,2.5,3.3 / Cy,28,4.0,2.2"


def rows(frame, columns="x1 x2 r"):
    return frame[columns.split()].to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "studies"),
    [
        ("study_id,sample_id,x,y,r / A,1,a,b,.1 / B,1,a,b,.5 / B,2,a,b,.5 / B,2,a,c,.2", 3),
        ("id,sample,x,y,r / 19,1,a,b,.3 / 93,1,a,b,.3 / 95,1,a,c,.1", 3),
        ("id,sample,x,y,r / 1,1,a,b,.3 / 2,1,a,c,.3 / 3,1,b,c,.1", 1),
        ("Group,Parameter1,Parameter2,r / nurses,a,b,.28 / doctors,a,b,.28", 2),
    ],
)
def test_studies_are_told_apart(file, text, studies):
    findings = read_findings(file(text))
    assert (len(findings), findings["study"].nunique()) == (text.count(" / "), studies)


def test_rows_that_differ_in_another_column_do_not_count_once(file):
    with pytest.warns(CorrlibWarning, match="--column study="):
        assert len(read_findings(file("ward,x1,x2,r / east,a,b,.3 / west,a,b,.3"))) == 2


@pytest.mark.parametrize(
    "text",
    [
        "study,country,design,r,n / A,USA,survey,.3,100 / B,Spain,diary,.2,80",
        "study,mod1,mod2,ri,ni / A,self,other,.3,100 / B,other,self,.2,80",
        "authors,criterion,rxyi,n / A,grade,.3,100 / A,gpa,.2,80",
        "n,r / 100,.3 / 80,.2",
    ],
)
def test_a_sheet_about_one_relation_needs_its_pair(file, text):
    with pytest.raises(CorrlibError, match="--pair A B"):
        read_findings(file(text))
    findings = read_findings(file(text), pair=("pay", "age"))
    assert rows(findings, "x1 x2 r n") == [["pay", "age", 0.3, 100], ["pay", "age", 0.2, 80]]
    assert findings["study"].nunique() == 2


def test_rows_of_one_sample_stay_one_study(file):
    findings = read_findings(file("study,n,r / A,50,.3 / A,50,.3 / A,60,.1"), pair=("x", "y"))
    assert list(findings["study"]) == ["A, n = 50", "A, n = 50", "A, n = 60"]


def test_one_variable_against_many(file):
    path = file("Variable,r,adj_p / Age,.23,.001 / Weight,.28,.04")
    for options in ({}, {"rectangle": True}):
        with pytest.raises(CorrlibError, match="--pair A "):
            read_findings(path, **options)
    expected = [["pay", "Age", 0.23], ["pay", "Weight", 0.28]]
    assert rows(read_findings(path, pair="pay")) == expected
    for typed in (["--pair", "pay", str(path), "--csv"], [str(path), "--pair", "pay", "--csv"]):
        printed = CliRunner().invoke(app, ["read", *typed]).stdout
        assert rows(pd.read_csv(io.StringIO(printed))) == expected
    printed = CliRunner().invoke(app, ["read", "--csv", "--pair", "a", "b", str(path)]).stdout
    assert printed.count("\na,b,") == 2


@pytest.mark.parametrize(
    ("headings", "x", "m", "y"),
    [
        ("rXM,rMY,rXY", *"XMY"),
        ("r_XM,r_MY,r_XY", *"XMY"),
        ("rxz,rzy,rxy", *"xzy"),
        ("r1.2,r2.3,r1.3", *"123"),
        ("r12,r23,r13", *"123"),
        ("W1-S2,S2-W2,W1-W2", "W1", "S2", "W2"),
        ("W1S2,S2W2,W1W2", "W1", "S2", "W2"),
        ("pay_age,age_sex,pay_sex", "pay", "age", "sex"),
        ("r_pay_age,r_age_sex,r_pay_sex", "pay", "age", "sex"),
    ],
)
def test_a_wide_sheet_has_a_column_for_each_pair(file, headings, x, m, y):
    header = f"Name,Measure,N,{headings},{x} reliability,{m}_alpha,share_female"
    findings = read_findings(
        file(f"{header} / A,BDI,139,.45,-.26,-.5,.8,.7,.5 / A,PHQ,65,NA,,-.45,.9,,.6")
    )
    assert rows(findings.fillna(0), "x1 x2 r n reliability1") == [
        [x, m, 0.45, 139, 0.8],
        [m, y, -0.26, 139, 0.7],
        [x, y, -0.5, 139, 0.8],
        [x, y, -0.45, 65, 0.9],
    ]
    assert findings["study"].nunique() == 2


@pytest.mark.parametrize(
    "headings", ["reading_math,reading_art", "RT1,RT2", "cortisol_t1,cortisol_t2", "r_t1,r_t2"]
)
def test_other_headings_that_start_with_r_are_not_pairs(file, headings):
    with pytest.raises(CorrlibError):
        read_findings(file(f"study,n,{headings} / A,50,.2,.3 / B,60,.4,.1"))


def test_a_pair_that_only_late_studies_report_is_kept(file):
    text = "n,rXM,rMY,rXY" + " / 50,.2,.3,NA" * 150 + " / 60,.2,.3,.4"
    assert rows(read_findings(file(text)))[-1] == ["X", "Y", 0.4]


def test_an_effect_size_that_is_not_r_is_left_out(file):
    path = file("study,x1,x2,metric,es / A,a,b,r,.3 / B,a,b,d,.8")
    with pytest.warns(CorrlibWarning, match="not r: row 3"):
        assert rows(read_findings(path, columns={"r": "es"})) == [["a", "b", 0.3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"r": "r_corected"}}, "nearest heading is 'r_corrected'"),
        *(
            (options, "matches nothing")
            for options in [
                *({"pair": ("x", "y")}, {"raw": True}, {"sheet": "Lee"}, {"names": ["x", "y"]}),
                *({"triangle": "lower"}, {"divide_by": 100}, {"covariance": True}),
            ]
        ),
    ],
)
def test_an_option_that_matches_nothing_is_an_error(file, options, message):
    with pytest.raises(CorrlibError, match=message):
        read_findings(file("x1,x2,r,r_corrected,n / a,b,.3,.45,100"), **options)


def test_an_option_need_match_only_one_of_several_files(file):
    listed = pd.DataFrame({"x1": ["a"], "x2": ["b"], "r": [0.3]})
    assert read_findings([listed, file(PEOPLE)], raw=True)["study"].value_counts().tolist() == [
        3,
        1,
    ]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("V,c,b,a / w,.1,.2,.3 / a,.4,.5, / b,.6,,", "c"),
        (",1,2,3,4 / TFL,1 / JS,.1,1 / OCB,.2,.4,1 / CR,.3,.5,.6,1", "CR"),
        ("V,M,SD,1,2,3 / JS,3,.8 / OCB,3,.7,.1 / Pay,3,.6,.2,.4 / SE,3,.7,.3,.5,.6", "SE"),
        (",a,1 year pay,2 year pay / 1 year pay,.1 / 2 year pay,.2,.4 / b,.3,.5,.6", "2 year pay"),
        ("a,b,c,d / ,,, / .1,,, / .2,.4,, / .3,.5,.6,", "d"),
    ],
)
def test_no_variable_is_lost(file, text, last):
    findings = read_findings(file(text))
    assert sorted(findings["r"]) == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert (findings[["x1", "x2"]] == last).to_numpy().sum() == 3


def test_a_row_that_could_be_a_variable_or_a_statistic_is_named(file):
    with pytest.warns(CorrlibWarning, match="'CR' was taken for a statistic"):
        read_findings(file(",1,2,3 / a,1 / b,.1,1 / c,.2,.3,1 / CR,.8,.7,.9"))


def test_a_last_column_may_lack_its_heading(file):
    assert len(read_findings(file("r,x1,x2, / .2,a,b,1 / .3,a,c,2"))) == 2


def test_dates_in_place_of_numbers_are_named(file):
    with pytest.warns(CorrlibWarning, match=r"mean of a \('03. Mai'\); diagonal of a \('01. Jan"):
        read_findings(file("V;M;SD;1;2 / 1. a;03. Mai;0.8;01. Jan; / 2. b;2.5;0.9;0.41;1"))


def test_a_formula_without_a_saved_value_is_named(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x1", "x2", "r", "n"], ["a", "b", 0.3, "=40+2"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.warns(CorrlibWarning, match="no saved value.*D2"):
        read_findings(tmp_path / "t.xlsx")


@given(st.integers(0, 1000), st.integers(12, 40), st.integers(2, 5))
def test_raw_data_gives_pairwise_r_and_n(seed, people, count):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        rng.normal(3, 1, (people, count)), columns=["N", "R", "x1", "x2", "p"][:count]
    )
    data = data.mask(rng.random(data.shape) < 0.1)
    findings = read_findings(data.assign(id=range(people), town="Ely"), raw=True)
    assert len(findings) == count * (count - 1) // 2
    for a, b, r, n in rows(findings, "x1 x2 r n"):
        both = data[[a, b]].dropna().to_numpy()
        assert (r, n) == pytest.approx((np.corrcoef(both.T)[0, 1], len(both)))


def test_raw_data_is_offered_and_never_shown(file):
    for text in (PEOPLE, PEOPLE.split(" / ", 1)[1]):
        with pytest.raises(CorrlibError, match="--raw") as refusal:
            read_findings(file(text))
        assert "Ann" not in str(refusal.value) and "3.2" not in str(refusal.value)
    result = CliRunner().invoke(app, ["read", str(file(PEOPLE)), "--raw"])
    assert "Found 3 findings" in result.output and "Ann" not in result.output
    assert read_names(file(PEOPLE)) == ["age", "burnout", "autonomy"]


def test_a_code_for_missing_is_not_a_score(file):
    with pytest.warns(CorrlibWarning, match="b has 1 cells with a usual code"):
        findings = read_findings(file("a,b / 1,2 / 2,1 / 3,4 / 4,3 / 5,-99"), raw=True)
    assert rows(findings, "r n") == [[pytest.approx(0.6), 4]]


@pytest.mark.parametrize(
    "text",
    [
        'who,a,b / P,"1,000",2 / Q,"2,000.0",1.0 / R,"3,000",4 / S,4000,3',
        "who;a;b / P;1.000;2 / Q;2.000,0;1,0 / R;3 000;4 / S;4000;3",
        "who,a,b / Who are you?,Item a,Item b / P,1,2 / Q,2,1 / R,3,4 / S,4,3",
    ],
)
def test_raw_data_as_programs_save_it(file, text):
    assert rows(read_findings(file(text), raw=True), "r n") == [[pytest.approx(0.6), 4]]


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize(("mark", "ids"), [('"', "1234"), ('"', "2578"), ("", "1234")])
def test_r_s_row_numbers_move_no_heading(file, separator, mark, ids):
    def write_table(header, *lines):
        numbered = (f"'{number}' {line}" for number, line in zip(ids, lines, strict=False))
        text = "\n".join([header, *numbered])
        return file(text.replace("'", mark).replace(" ", separator))

    people = write_table("'a' 'b'", "1 2", "2 1", "4 3", "3 4")
    assert rows(read_findings(people, raw=True)) == [["a", "b", pytest.approx(0.6)]]
    wide = write_table("'N' 'rXM' 'rMY' 'X_alpha'", "50 0.3 0.2 0.8", "60 0.4 0.1 0.9")
    assert rows(read_findings(wide), "x1 x2 r n reliability1")[0] == ["X", "M", 0.3, 50, 0.8]


def test_a_separator_at_the_end_of_each_row_moves_no_heading(file):
    assert rows(read_findings(file("id,x1,x2,r / 1,a,b,.3, / 2,a,c,.2,")))[0] == ["a", "b", 0.3]


@pytest.mark.parametrize("options", [{"raw": True}, {"pair": ("x", "y")}])
def test_a_total_is_no_person_and_no_study(file, options):
    header = "who,a,b" if "raw" in options else "study,n,r"
    path = file(f"{header} / P,10,.2 / Q,20,.1 / R,30,.4 / S,40,.3 / Mean,25,.25")
    with pytest.warns(CorrlibWarning, match="sum up the others were left out: 6"):
        assert 4 in (len(findings := read_findings(path, **options)), findings["n"][0])


@pytest.mark.parametrize(
    "command", [["predict", "age", "pay"], ["plan", "age", "pay"], ["suggest", "age", "pay"]]
)
def test_no_command_s_predictions_come_back_as_findings(file, command):
    printed = CliRunner().invoke(app, [*command, "--csv"]).stdout
    with pytest.raises(CorrlibError, match="must not pass for findings"):
        read_findings(file(printed))


@pytest.mark.parametrize(
    "text",
    [
        "study,n,var,X,M / Lee,50,X,1,.3 / Lee,50,M,.3,1 / Roy,60,X,1,.4 / Roy,60,M,.4,1",
        "team,,,X,M / Lee,X,Pearson Correlation,1,.3 / ,,N,50,50 / ,M,Pearson Correlation,.3,1 / "
        ",,N,50,50 / Roy,X,Pearson Correlation,1,.4 / ,,N,60,60 / ,M,Pearson Correlation,.4,1",
    ],
)
def test_groups_under_one_header_are_studies(file, text):
    assert rows(read_findings(file(text)), "study r n") == [
        ["t, Lee", 0.3, 50],
        ["t, Roy", 0.4, 60],
    ]


def test_a_code_for_missing_in_a_wide_sheet_stops(file):
    with pytest.raises(CorrlibError, match="row 2: r is -99"):
        read_findings(file("N,r12,r13,r23 / 50,.3,-99,.1 / 60,.4,-99,.2 / 70,.4,.2,.2"))


def test_years_are_not_numbering(file):
    assert read_names(file("2018 sales / 2019 sales")) == ["2018 sales", "2019 sales"]


@pytest.mark.parametrize("mark", "|;\t")
def test_rows_are_returned_as_they_are(file, mark):
    text = f"# mine, all / AI anxiety, trait{mark}anxiety 35 /  / Fürsorge{mark}warmth 50"
    assert read_rows(file(text)) == [
        ["# mine, all"],
        ["AI anxiety, trait", "anxiety 35"],
        [],
        ["Fürsorge", "warmth 50"],
    ]


@pytest.mark.skipif(
    not REAL.is_dir(), reason="needs other people's files, in real/ beside the data"
)
def test_files_from_public_repositories():
    for case in pd.read_csv(REAL / "expected.csv").itertuples():
        with warnings.catch_warnings(action="ignore", category=CorrlibWarning):
            findings = read_findings(REAL / case.file, **json.loads(case.options))
        assert len(findings) == case.findings or (case.or_more and len(findings) > case.findings)
        pairs = findings[["x1", "x2"]]
        if "raw" in case.options:  # the list has an item's code, without the wording after it
            pairs = pairs.replace(r"^(Q\w+) .*", r"\1", regex=True)
        for spot in pd.Series([case.spot1, case.spot2, case.spot3]).dropna():
            *names, r = spot.split("|")
            values = findings["r"][pairs.isin(names).all(axis=1)]
            assert np.isclose(values, float(r), atol=0.0051).any(), (case.file, spot)
