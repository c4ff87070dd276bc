import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import corrlib
from corrlib import CorrlibError
from corrlib.findings.frame import as_findings, as_pairs, paper_ids
from corrlib.storage import write_csv

GOOD = pd.DataFrame({"x1": ["a", "b"], "x2": ["b", "c"], "r": [0.1, 0.2]}, index=[2, 3])


def test_importing_corrlib_loads_nothing_heavy():
    code = "import corrlib, sys; print({'keras', 'tensorflow', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (GOOD.assign(r=[0.1, 4.0]), "row 3: r is 4.0, outside -1 to 1"),
        (GOOD.assign(r=["0.1", "high"]), "row 3: r is high, not a number"),
        (GOOD.assign(r=[None, 0.1]), "row 2: r is empty"),
        (GOOD.assign(x2=["b", "  "]), "row 3: x2 is empty"),
        (GOOD.assign(x1=[None, "b"]), "row 2: x1 is empty"),
        (GOOD.assign(x1=["a" * 1001, "b"]), "row 2: x1 is a+, longer than the limit"),
        (GOOD.assign(n=[10, -5]), "row 3: n is -5"),
        (GOOD.drop(columns="r"), "no column called r"),
        ("table.csv", "must be a DataFrame"),
    ],
)
def test_bad_findings_are_named(frame, message):
    with pytest.raises(CorrlibError, match=message):
        as_findings(frame)


@pytest.mark.parametrize("pairs", [("ab", "cd"), [("a", "b", "c")], [5], "ab", None])
def test_what_is_not_a_list_of_pairs_is_refused(pairs):
    with pytest.raises(CorrlibError, match="list of pairs"):
        as_pairs(pairs)


def test_a_finding_without_a_paper_is_kept_with_its_study():
    frame = pd.DataFrame({"paper": ["p", "p", None, None, None], "study": [1, 2, 3, 3, None]})
    assert paper_ids(frame).factorize()[0].tolist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("by", "sizes"), [("row", [82580, 9037, 23174]), ("paper", [84008, 9976, 20807])]
)
def test_fold_0_has_its_published_sizes(metabus, by, sizes):
    assert [len(part) for part in corrlib.split(metabus, by=by)] == sizes


def test_a_paper_falls_where_its_hash_says():
    # The sha256 of "abc" starts ba7816bf (FIPS 180-2), which is 19 modulo 100.
    frame = GOOD.assign(paper="abc")
    places = [[len(part) for part in corrlib.split(frame, fold=fold)] for fold in (0, 1, 4)]
    assert places == [[0, 0, 2], [2, 0, 0], [2, 0, 0]]


@given(by=st.sampled_from(["row", "paper"]), seed=st.integers(0, 99))
def test_five_folds_test_every_finding_once_in_any_order(simulated, by, seed):
    shuffled = simulated.sample(500, random_state=seed)
    folds = [corrlib.split(shuffled, by=by, fold=fold) for fold in range(5)]
    assert sorted(np.concatenate([test.index for *_, test in folds])) == sorted(shuffled.index)
    assert set(folds[0][2].index) <= set(corrlib.split(simulated, by=by)[2].index)
    assert sum(part[by].nunique() for part in folds[0]) == shuffled[by].nunique()


def test_the_split_by_year_looks_only_forward(simulated):
    train, validation, test = corrlib.split(simulated, by="year")
    assert (train.year.max(), test.year.min()) == (2006, 2007)
    assert validation.year.max() < 2007
    assert not set(train.paper) & set(validation.paper)


@pytest.mark.parametrize("options", [{"by": "study"}, {"fold": 5}, {"by": "paper"}])
def test_an_impossible_split_is_refused(options):
    with pytest.raises(CorrlibError):
        corrlib.split(GOOD, **options)


def test_scores_match_values_worked_by_hand():
    findings = pd.DataFrame({"r": [0.5, -0.2, 0.1, 0.0]})
    guess = pd.DataFrame({"r": [0.4, 0.1, 0.1, 0.2], "low": 0.0, "high": [0.6, 0.2, 0.2, 0.4]})
    expected = [stats.pearsonr(findings.r, guess.r)[0], 0.035**0.5, 0.15, 2 / 3, 0.75, 0.35]
    assert corrlib.score(findings, guess).value.tolist() == pytest.approx(expected)


def test_score_uncertainty_comes_from_papers_and_not_rows():
    error = np.random.default_rng(0).uniform(0, 0.5, 100)
    findings = pd.DataFrame({"r": error.repeat(50), "paper": np.arange(100).repeat(50)})
    mae = corrlib.score(findings, np.zeros(5000)).loc["MAE"]
    assert mae.high - mae.low == pytest.approx(2 * 1.96 * stats.sem(error), rel=0.1)


def test_scoring_needs_one_prediction_for_each_finding():
    with pytest.raises(CorrlibError, match="2 findings and 1 predictions"):
        corrlib.score(GOOD, [0.1])


def test_simulated_findings_scatter_round_the_truth_as_samples_do(simulated):
    z = (np.arctanh(simulated.r) - np.arctanh(simulated.truth)) * np.sqrt(simulated.n - 3)
    assert z.std() == pytest.approx(1, abs=0.06)


def test_text_in_a_csv_cannot_become_a_formula():
    file = io.BytesIO()
    write_csv(pd.DataFrame({"=x": ["=1+1", "@a", "HR-"], "r": [-0.5, 0.1, 0.2]}), file)
    assert file.getvalue() == b"'=x,r\n'=1+1,-0.5\n'@a,0.1\nHR-,0.2\n"


@given(st.lists(st.text('ab ,"\n=-é', min_size=1), min_size=1, max_size=5), st.booleans())
def test_csv_is_what_pandas_writes_but_for_formulas(names, index):
    frame = pd.DataFrame(
        {"name": names, "r": -0.25, "n": 200.0, "k": -3, "gap": np.nan, "ok": True}
    )
    written = io.BytesIO()
    write_csv(frame, written, index=index)
    guarded = [f"'{name}" if name.lstrip()[:1] in ("=", "-") else name for name in names]
    expected = frame.assign(name=guarded).to_csv(index=index, lineterminator="\n")
    assert written.getvalue().decode() == expected
