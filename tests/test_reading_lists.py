"""Long lists, the metaBUS workbook, and files of pairs or names."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from corrlib import CorrlibError, CorrlibWarning, read_findings
from corrlib.reading import read_names, read_pairs

FINDINGS = pd.DataFrame(
    {
        "x1": ["NA", "Fürsorge", "Leader’s trust, rated"],
        "x2": ["null", "2020", "NA"],
        "r": [-0.3, 0.25, 0.0],
        "n": [1204.0, np.nan, 50.0],
        "study": ["Lee; Roy", "Lee; Roy", "Kim"],
    }
)


def rows(frame, columns="x1 x2 r"):
    return frame[columns.split()].to_numpy().tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ","), ("\t", "."), (",", ",")])
def test_text_as_excel_saves_it(tmp_path, encoding, sep, decimal):
    how = {"sep": sep, "decimal": decimal, "encoding": encoding, "lineterminator": "\r\n"}
    FINDINGS.to_csv(tmp_path / "t.txt", index=False, **how)
    pd.testing.assert_frame_equal(read_findings(tmp_path / "t.txt")[list(FINDINGS)], FINDINGS)


def test_workbooks_parquet_and_frames(tmp_path):
    FINDINGS.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    FINDINGS.astype({"r": "float32", "x1": "category"}).to_parquet(tmp_path / "misnamed.csv")
    for source in (
        tmp_path / "t.xlsx",
        tmp_path / "misnamed.csv",
        FINDINGS,
        FINDINGS.set_index("x1"),
    ):
        pd.testing.assert_frame_equal(read_findings(source)[list(FINDINGS)], FINDINGS)


@pytest.mark.parametrize(
    "text",
    [
        "sep=; / My coding sheet /  / Variable 2;Correlation;Variable 1 / pay;0,3**;age",
        "predictor,outcome,Pearson's r,p / age,pay,.3,.01",
        "x1,x2,R,|r|,r / age,pay,.9,.8,.3",
        "left,right,r / age,pay,.3",
        ",,,Pearson's r,p / age,-,pay,.3,.01",
        "age,pay,.3",
        '"x1" "x2" "r" / "1" "age" "pay" 0.3',
        "Var1,Var2,value / age,age,1 / age,pay,.3 / pay,age,.3 / pay,pay,1",
        "x1,x2,r / age,pay,.3 / x1,x2,r / age,pay,.30 / Coded in May",
    ],
)
def test_other_lists(file, text):
    assert rows(read_findings(file(text))) == [["age", "pay", 0.3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x1,x2,n / a,b,100", "row 1: there is no column r among: x1; x2; n.*--column r="),
        ("x1,r / a,.3", "no column x2"),
        ("x1,x2,r,r / a,b,.3,.4", "two columns are called r"),
        ("x1,x2,r,p / a,b,.3,.01 / x1,x2,p,r / a,c,.02,.2", "row 3: this header differs"),
        ("x1,x2,r", "holds no correlations"),
        ("x1,x2,r / a,b,.3 /  / a, ,.3", "row 4: x2 is empty"),
        (f"x1,x2,r / a,{'b' * 1001},.3", "row 2: x2 .* limit of 1,000 characters"),
        ("x1,x2,r,n / a,b,.3,0", "row 2: n is 0"),
        ("x1,x2,r / a,b,0,24 / a,c,-0,31", "row 2: this row has more cells than the header"),
        ("x1,x2,r,n / a,b,0,24 / a,c,-0,31", "decimal comma"),
        ("x1,x2,r / a,b,24 / a,c,-31", "--divide-by 100"),
        ("x1,x2,r / a,b,0.24 / a,c,(0.31)", "minus sign"),
        ('x1,x2,r / a,"b,.3 / a,c,.2', "quotation mark"),
    ],
)
def test_a_fault_is_named_with_its_place(file, text, message):
    with pytest.raises(CorrlibError, match=message):
        read_findings(file(text))


def test_an_unreadable_cell_costs_only_itself(file):
    with pytest.warns(CorrlibWarning) as told:
        findings = read_findings(file("x1,x2,r,n / a,b,#DIV/0!,9 / a,c,.2,many / b,c,,9"))
    assert rows(findings) == [["a", "c", 0.2]] and findings["n"].isna().all()
    said = " ".join(str(warning.message) for warning in told)
    assert all(part in said for part in ("row 2, '#DIV/0!'", "row 3, 'many'", "left out: 4"))


@pytest.mark.parametrize(
    ("r", "n", "size"),
    [(".3", "1,204", 1204), ("0,3", "1.204", 1204), (".3", "1 204", 1204), (".3", "212.000", 212)],
)
def test_thousands_are_told_from_decimals(file, r, n, size):
    assert read_findings(file(f"x1;x2;r;n / a;b;{r};{n}"))["n"][0] == size


@pytest.mark.parametrize(
    ("header", "first", "second", "studies"),
    [
        ("source", "Lee", "Roy", ["Lee", "Roy"]),
        ("study", "Lee", "LEE.", ["Lee", "Lee"]),
        ("study", "Lee", "", ["Lee", "Lee"]),
        ("paper,study", "Lee,1", "Roy,1", ["1, Lee", "1, Roy"]),
        ("study,sample", "Lee,men", "Lee,women", ["Lee, men", "Lee, women"]),
        ("author,year", "Lee,2001", "Lee,2005", ["Lee, 2001", "Lee, 2005"]),
    ],
)
def test_each_study_gets_one_label(file, header, first, second, studies):
    findings = read_findings(file(f"x1,x2,r,{header} / a,b,.3,{first} / a,c,.3,{second}"))
    assert list(findings["study"]) == studies


def test_n_is_carried_down_with_its_study(file):
    findings = read_findings(file("study,n,x1,x2,r / Lee,80,a,b,.3 / ,,a,c,.2 / Roy,,a,b,.1"))
    assert rows(findings.fillna(0), "study n") == [["Lee", 80], ["Lee", 80], ["Roy", 0]]


def test_equal_findings_of_different_studies_are_both_kept(file):
    assert len(read_findings(file("x1,x2,r,source / a,b,.3,Lee / a,b,.3,Roy"))) == 2
    with pytest.warns(CorrlibWarning, match="no study or sample id"):
        assert list(read_findings(file("x1,x2,r,n / a,b,.3,50 / a,b,.3,60"), n=9)["n"]) == [50, 60]


def test_predicted_cells_do_not_come_back_as_findings(file):
    with pytest.warns(CorrlibWarning, match="marked as predicted"):
        findings = read_findings(
            file("x1,x2,r,source / '=a,b,.3,reported / a,c,.2,predicted / b,c,.1,repaired")
        )
    assert rows(findings) == [["=a", "b", 0.3]]


@pytest.mark.filterwarnings("ignore::corrlib.CorrlibWarning")
def test_the_corpus_survives_a_round_trip(metabus, tmp_path):
    metabus.to_csv(tmp_path / "corpus.csv", index=False)
    findings = read_findings(tmp_path / "corpus.csv")
    numbers = ["r", "n", "year", "row", "code1", "code2"]
    pd.testing.assert_frame_equal(findings[numbers], metabus[numbers])
    assert (findings["study"].nunique(), findings["paper"].nunique()) == (2714, 1635)


def test_the_full_metabus_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    data = book.create_sheet("DATA")
    data.append(["RowID", "Year", "ArticleID", "N", "TaxonomyID", "VariableName", "X1", "X2", "r"])
    entries = [
        *[("A", 100, 11, "Age"), ("A", 90, 12, "NA"), ("A", 80, 13, "Pay")],
        *[("A", "age", "NA", 0.1), ("A", "Age", "PAY", 0.2), ("A", "Age", "Unlisted", 0.3)],
        *[("A", 40, 11, "Age"), ("A", 50, 13, "Pay"), ("A", "Age", "Pay", 0.4)],
        *[("B", 700, 11, "Age"), ("B", 600, 14, "Sex"), ("B", "Sex", "Age", -1.0)],
    ]
    for row, (paper, *cells) in enumerate(entries, 1):
        gap = [None] * 3
        data.append([row, 1999, paper, *(gap + cells if isinstance(cells[0], str) else cells)])
    book.save(tmp_path / "master.xlsx")
    findings = read_findings(tmp_path / "master.xlsx").fillna(0)
    assert rows(findings, "row paper study x2 r n code2") == [
        [4, "A", 1, "NA", 0.1, 90, 12],
        [5, "A", 1, "PAY", 0.2, 80, 13],
        [6, "A", 1, "Unlisted", 0.3, 0, 0],
        [9, "A", 2, "Pay", 0.4, 40, 13],
        [12, "B", 3, "Age", -1.0, 600, 11],
    ]


def test_pairs_come_back_one_for_one(file):
    pairs = read_pairs(file("n;x1;x2;r / 1,500;b;NA;9 / ;b;NA; /  / 20;NA;b; / 30;b;b;")).fillna(0)
    assert rows(pairs, "x1 x2 n") == [
        ["b", "NA", 1500],
        ["b", "NA", 0],
        ["NA", "b", 20],
        ["b", "b", 30],
    ]


def test_pairs_need_no_header(file):
    with pytest.warns(CorrlibWarning, match="first row .* is read as a pair"):
        pairs = read_pairs(file("pay at time 1,pay at time 2 / age,pay"))
    assert pairs.to_numpy().tolist() == [["pay at time 1", "pay at time 2"], ["age", "pay"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x1,other / a,b", "no column x2"),
        ("x1,x2 / a,b / c,", "row 3: x2 is empty"),
        ("x1,x2,n / a,b,many", "row 2: n is many"),
        ("x1,x2", "no pairs"),
        ("age / pay", "no columns x1 and x2"),
    ],
)
def test_faults_in_pairs(file, text, message):
    with pytest.raises(CorrlibError, match=message):
        read_pairs(file(text))


@pytest.mark.parametrize(
    "text",
    [
        "job satisfaction /  / NA / age / Job  Satisfaction",
        "Variables / job satisfaction / NA / age",
        "1. job satisfaction / 2. NA / 3. age",
        "- job satisfaction / - NA / - age",
        "job satisfaction, NA, age",
        "id,Variable name,items / 1,job satisfaction,5 / 2,NA,10 / 3,age,1",
        "job satisfaction,NA,age / 3,2,41 / 4,1,35",
        "scale,variable / JDI,job satisfaction / PANAS,NA / years,age",
        "x1,x2 / job satisfaction,NA / NA,age",
        "Variable,1,2 / 1. job satisfaction / 2. NA,.2 / 3. age,.1,.3 / M,3,2 / Note. N = 9.",
    ],
)
def test_names(file, text):
    assert read_names(file(text)) == ["job satisfaction", "NA", "age"]


def test_a_name_may_hold_a_comma_or_start_with_a_number(file):
    names = ["age, in years", "360 degree rating", "name", "pay"]
    assert read_names(file(" / ".join(names))) == names
    with pytest.raises(CorrlibError, match="several columns"):
        read_names(file("age,years / pay,dollars"))
