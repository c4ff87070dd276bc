import numpy as np
import pandas as pd
import pytest

import corrlib
from corrlib.search import evidence_line

PAIR = ("job satisfaction", "turnover intention")


@pytest.fixture
def findings():
    rows = [
        ("Job satisfaction", "Turnover intentions", -0.5, 103, "A"),
        ("Intent to quit (T2)", "Overall job satisfaction", -0.5, 203, "B"),
        ("Intent to quit (T1)", "Overall job satisfaction", -0.5, 203, "B"),
        ("Job dissatisfaction", "Turnover intention", 0.6, 100, "C"),
        ("Job satisfaction", "Intention to stay", 0.4, 100, "D"),
        ("Job satisfaction (reversed)", "Turnover intention", 0.4, 100, "E"),
        ("Pay satisfaction", "Turnover intention", -0.2, 100, "F"),
        ("Job satisfaction", "Turnover", -0.1, 100, "G"),
        ("Job satisfaction", "Age", 0.1, 100, "H"),
    ]
    return pd.DataFrame(rows, columns=["x1", "x2", "r", "n", "paper"])


def test_close_wordings_are_found_in_either_order_and_no_others(findings):
    found = corrlib.evidence(*PAIR, findings)
    assert list(found.findings.paper) == ["A", "B", "B"]
    assert found.findings.x1.str.contains("satisfaction").all()
    assert list(corrlib.evidence(*PAIR[::-1], findings).findings.paper) == ["A", "B", "B"]


def test_opposites_are_never_pooled(findings):
    found = corrlib.evidence(*PAIR, findings)
    assert {"C", "E"} <= set(found.opposites.paper) <= {"C", "D", "E"}
    assert found.pooled.r == pytest.approx(-0.5)
    assert "C" in set(corrlib.evidence("job dissatisfaction", PAIR[1], findings).findings.paper)


def test_a_sample_counts_once(findings):
    found = corrlib.evidence(*PAIR, findings)
    assert (found.pooled.k, found.pooled.n) == (2, 306)
    assert found.pooled.high == pytest.approx(np.tanh(np.arctanh(-0.5) + 1.96 / 300**0.5), abs=1e-4)
    assert found.summary().startswith("2 studies report")


def test_the_summary_weights_studies_by_their_size():
    rows = {"x1": "age", "x2": "salary", "r": [0.1, 0.5], "n": [300, 100], "study": [1, 2]}
    assert (
        "mean of 0.20 weighted" in corrlib.evidence("age", "salary", pd.DataFrame(rows)).summary()
    )
    unsized = pd.DataFrame(rows).drop(columns="n")
    assert corrlib.evidence("age", "salary", unsized).summary().endswith("mean of 0.30.")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("work-family conflict", "family-work conflict"),
        ("work-family conflict", "family interfering with work"),
        ("intrinsic motivation", "extrinsic motivation"),
        ("affective commitment", "normative commitment"),
        ("positive affect", "negative affect"),
        ("satisfaction", "dissatisfaction"),
        ("factor 1", "factor 2"),
        ("form A", "form B"),
        ("HR+", "HR-"),
    ],
)
def test_look_alikes_are_not_synonyms(first, second):
    both = pd.DataFrame({"x1": [first, second], "x2": "age", "r": [0.1, 0.2]})
    assert corrlib.evidence(first, "age", both).findings.r.tolist() == [0.1]


@pytest.mark.parametrize("name", ["blood pressure", "(.*[", "???", "满意度"])
def test_a_pair_without_findings(findings, name):
    found = corrlib.evidence(name, "age", findings)
    assert found.findings.empty
    assert found.pooled is None
    assert found.summary().startswith("No findings")
    found.plot().canvas.draw()


def test_the_plot_has_a_row_for_each_study_and_keeps_text_as_text(findings):
    found = corrlib.evidence(*PAIR, findings.replace({"paper": {"A": r"<b>$\bad{$"}}))
    figure = found.plot(pd.DataFrame({"r": [-0.4], "low": [-0.7], "high": [0.0]}))
    figure.canvas.draw()
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert labels[:3] == [r"<b>$\bad{$, n = 103", "B, n = 203", "Pooled: −0.50"]
    assert "<b>" not in found._repr_html_()


def test_there_is_no_line_without_the_corpus(monkeypatch, tmp_path):
    monkeypatch.setenv("CORRLIB_DATA", str(tmp_path))
    monkeypatch.setenv("CORRLIB_CACHE", str(tmp_path))
    assert evidence_line(*PAIR) is None


def test_the_corpus_holds_every_exact_match_and_the_line_agrees(metabus):
    found = corrlib.evidence(*PAIR)
    exact = (metabus.x1.str.lower() == PAIR[0]) & (metabus.x2.str.lower() == PAIR[1])
    assert set() < set(metabus.index[exact]) < set(found.findings.index)
    assert -0.65 < found.pooled.r < -0.4
    assert evidence_line(*PAIR).endswith(found.summary())
