"""The example tables in tests/tables. All their numbers and wording are invented."""

import io
import os
import warnings
from pathlib import Path

import pandas as pd
import pytest
from layouts import pairs_of
from typer.testing import CliRunner

from corrlib import CorrlibError, CorrlibWarning, read_findings
from corrlib.cli import app
from corrlib.cli.common import read_files

TABLES = Path(__file__).parent / "tables"
EXPECTED = pairs_of(pd.read_csv(TABLES / "expected.csv"))
SAMPLE_B = pairs_of(pd.read_csv(TABLES / "expected_sample_b.csv"))
NAMES = list(pd.read_csv(TABLES / "03_square.csv", index_col=0))
AUTONOMY, SUPPORT, EXHAUSTION, SATISFACTION, TURNOVER = NAMES


def path(number):
    return next(TABLES.glob(f"{number:02}_*"))


def read(number, **options):
    return read_findings(path(number), **options)


def notes(findings):
    return " ".join(findings.attrs["notes"])


def without(*pairs):
    return {pair: r for pair, r in EXPECTED.items() if pair not in map(frozenset, pairs)}


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, *range(7, 16), 17])
def test_clean_files_give_the_same_pairs_without_a_warning(number):
    with warnings.catch_warnings(action="error"):
        findings = read(number)
    assert pairs_of(findings) == EXPECTED
    assert list(findings)[:7] == ["x1", "x2", "r", "n", "study", "paper", "year"]
    assert findings.attrs["notes"][0] == "Found 10 findings from 1 study."


@pytest.mark.parametrize("number", [1, 4, 7, 9, 12, 17])
def test_sample_size_is_kept(number):
    assert (read(number)["n"] == 212).all()


@pytest.mark.parametrize("number", [4, 7, 12, 15])
def test_descriptives_are_kept_and_not_scaled(number):
    first = read(number).iloc[0]
    assert list(first[["x1", "mean1", "sd1", "reliability1"]]) == [AUTONOMY, 3.62, 0.81, 0.84]
    assert list(first[["x2", "mean2", "sd2", "reliability2"]]) == [SUPPORT, 3.91, 0.74, 0.9]


@pytest.mark.parametrize("number", [10, 13])
def test_spss_keeps_pairwise_n(number):
    assert list(read(number)["n"]) == [209, 212, 205, 198, 209, 205, 198, 205, 198, 198]


def test_a_list_keeps_its_reliabilities_and_ids():
    assert list(read(1).iloc[0][["study", "reliability1", "reliability2"]]) == ["depot", 0.9, 0.84]
    origin = read(17).iloc[0][["paper", "study", "year"]]
    assert list(origin) == ["XYZ-12-3-456", "XYZ-12-3-456|1", 2016]


def test_two_samples_stay_apart():
    (day, below), (night, above) = read(6).groupby("study", sort=False)
    assert (pairs_of(below), set(below["n"])) == (EXPECTED, {212})
    assert (pairs_of(above), set(above["n"])) == (SAMPLE_B, {147})
    assert "Day-shift" in day and "night-shift" in night
    assert set(read(6, triangle="upper")["n"]) == {147}


def test_notes_say_how_a_table_was_read():
    assert "divided by 100, because the note" in notes(read(7))
    assert "reverse-scored, and read as printed: Emotional exhaustion (R)" in notes(read(29))
    assert "No correlation is negative" in notes(read(30))
    assert pairs_of(read(30)) == {pair: abs(r) for pair, r in EXPECTED.items()}


def test_negative_alphas_are_reported():
    with pytest.warns(CorrlibWarning, match="diagonal is negative"):
        findings = read(16)
    assert pairs_of(findings) == EXPECTED
    assert findings["reliability1"].min() == 0.84


@pytest.mark.parametrize(
    ("number", "message", "options", "expected"),
    [
        (
            20,
            "support / Job satisfaction is 0.47 below and 0.74 above",
            {"triangle": "lower"},
            EXPECTED,
        ),
        (21, "all 10 pairs differ.*--triangle", {"triangle": "lower"}, EXPECTED),
        (21, "all 10 pairs differ.*--triangle", {"triangle": "upper"}, SAMPLE_B),
        (22, "upper one looks like p values.*--triangle lower", {"triangle": "lower"}, EXPECTED),
        (23, "whole numbers.*--divide-by 100", {"divide_by": 100}, EXPECTED),
        (26, "diagonal is not 1.*1.040.*--covariance", {"covariance": True}, EXPECTED),
        (31, "Names are needed.*--names", {"names": NAMES}, EXPECTED),
    ],
)
def test_an_ambiguous_table_stops_and_its_option_settles_it(number, message, options, expected):
    with pytest.raises(CorrlibError, match=message):
        read(number)
    tolerance = 0.005 if "covariance" in options else 1e-9
    assert pairs_of(read(number, **options)) == pytest.approx(expected, abs=tolerance)


def test_unreadable_cells_are_named_and_left_missing():
    with pytest.warns(CorrlibWarning, match=r"exhaustion \('< .01'\).*'ns'.*'−.2.8\*\*'"):
        findings = read(24)
    gaps = (AUTONOMY, EXHAUSTION), (AUTONOMY, TURNOVER), (SUPPORT, TURNOVER)
    assert pairs_of(findings) == without(*gaps)


def test_r_out_of_range_stops():
    with pytest.raises(CorrlibError, match=r"row 4: r is 4\.0, outside -1 to 1"):
        read(25)


def test_an_impossible_table_is_read_as_printed():
    with pytest.warns(CorrlibWarning, match="eigenvalue -0.264") as told:
        findings = read(27)
    assert [name for name in NAMES if name in str(told[0].message)] == NAMES[2:]
    assert pairs_of(findings)[frozenset((SATISFACTION, TURNOVER))] == 0.58


def test_empty_cells_are_not_findings():
    assert pairs_of(read(28)) == without((AUTONOMY, TURNOVER), (SUPPORT, EXHAUSTION))


def test_conflicting_rows_are_both_kept():
    with pytest.warns(CorrlibWarning, match="0.40 in row 4 and 0.31 in row 12"):
        assert len(read(32)) == 11


@pytest.mark.parametrize("number", [1, 3, 4, 5, 8, 10, 15, 17])
@pytest.mark.parametrize("how", [{}, {"header": None}, {"index_col": 0}])
def test_a_frame_reads_as_its_file_does(number, how):
    frame = pd.read_csv(path(number), **how)
    before = frame.copy()
    assert pairs_of(read_findings(frame)) == EXPECTED
    pd.testing.assert_frame_equal(frame, before)


def test_the_command_prints_only_the_frame_with_csv():
    result = CliRunner().invoke(app, ["read", str(path(31)), "--csv", "--names", ", ".join(NAMES)])
    assert pairs_of(pd.read_csv(io.StringIO(result.stdout))) == EXPECTED
    assert "Read a square table of 5 variables." in result.stderr


def test_the_command_passes_options_on_and_marks_warnings(tmp_path):
    result = CliRunner().invoke(app, ["read", str(path(24)), "--n", "50"])
    assert result.stderr.count("Warning: Could not read") == 1
    assert "-0.58" in result.stdout
    (tmp_path / "list.csv").write_text("a,b,ES\nage,pay,.3\n")
    roles = ["--column", "x1=a", "--column", "x2=b", "--column", "r=ES"]
    result = CliRunner().invoke(
        app, ["read", str(tmp_path / "list.csv"), "--csv", "--n", "50", *roles]
    )
    assert result.stdout.splitlines()[1] == "age,pay,0.3,50.0,,,"


def test_files_of_one_name_are_different_studies(tmp_path):
    (tmp_path / path(3).name).write_bytes(path(30).read_bytes())
    files = [path(3), tmp_path / path(3).name, TABLES / "expected_sample_b.csv"]
    assert list(read_files(files, {})["study"].value_counts(dropna=False)) == [10, 10, 10]


def test_a_file_given_twice_counts_once(tmp_path, capsys):
    (tmp_path / "copy.txt").write_bytes(path(4).read_bytes())
    files = [path(4), tmp_path / "copy.txt", Path(os.path.relpath(path(4))), path(12)]
    assert pairs_of(read_files(files, {})) == EXPECTED
    assert capsys.readouterr().err.count("so they count once") == 3
    assert pairs_of(both := read_findings(files)) == EXPECTED
    assert "copy.txt: It holds the same findings as" in notes(both)
