import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import corrlib
from corrlib.cli import app
from corrlib.text.matching import look_alikes, match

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
    assert set(found.opposites.paper) == {"C", "D", "E"}
    assert found.pooled.r == pytest.approx(-0.5)
    assert "C" in set(corrlib.evidence("job dissatisfaction", PAIR[1], findings).findings.paper)


def test_a_sample_counts_once(findings):
    found = corrlib.evidence(*PAIR, findings)
    assert (found.pooled.k, found.pooled.n) == (2, 306)
    assert found.pooled.high == pytest.approx(np.tanh(np.arctanh(-0.5) + 1.96 / 300**0.5), abs=1e-4)
    assert found.summary().startswith("2 studies report")


def test_reversed_wordings_are_pooled_on_request_with_their_signs_flipped(findings):
    found = corrlib.evidence(*PAIR, findings, flip=True)
    assert found.findings.r.tolist() == [-0.5, -0.5, -0.5, -0.6, -0.4, -0.4]
    assert found.findings.flipped.tolist() == [False] * 3 + [True] * 3
    assert found.opposites.empty


def test_every_wording_is_listed_and_can_be_added_or_dropped(findings):
    def status(**options):
        found = corrlib.evidence(*PAIR, findings, **options)
        return found.wordings.set_index("wording").status, set(found.findings.paper)

    listed, _ = status()
    assert listed["Overall job satisfaction"] == listed["Intent to quit (T2)"] == "pooled"
    assert listed["Intention to stay"] == "reversed"
    listed, papers = status(include=["pay satisfaction"], exclude=["Overall job satisfaction"])
    assert (listed["Overall job satisfaction"], papers) == ("excluded", {"A", "F"})
    assert status(include={"Age": PAIR[1]})[1] == {"A", "B", "H"}
    assert status(include=["Intention to stay"])[0]["Intention to stay"] == "flipped"
    with pytest.raises(corrlib.CorrlibError, match='wording "Heigth"'):
        status(exclude=["Heigth"])


def test_an_occasion_that_is_asked_for_is_required():
    waves = [
        (f"Stress (Time {a})", f"Sleep (T{b})", -0.1 * a - 0.01 * b) for a in (1, 2) for b in (1, 2)
    ]
    rows = pd.DataFrame(waves, columns=["x1", "x2", "r"]).assign(study="A")
    assert corrlib.evidence("T1 stress", "Sleep (Time 2)", rows).pooled.r == pytest.approx(-0.12)
    assert len(corrlib.evidence("stress", "sleep", rows).findings) == 4


def test_someone_elses_variable_is_a_near_miss():
    rows = pd.DataFrame({"x1": ["Spouse job satisfaction", "Job satisfaction"], "r": [0.1, 0.5]})
    found = corrlib.evidence("job satisfaction", "age", rows.assign(x2="age"))
    assert found.pooled.r == 0.5
    assert 'Near miss for job satisfaction: "Spouse job satisfaction"' in repr(found)


def test_a_construct_code_finds_wordings_that_share_no_word():
    names = ["Turnover intention", "Turnover intention", "Thinking of quitting", "Shoe size"]
    rows = pd.DataFrame({"x1": names, "x2": "Age", "r": -0.1, "n": 99, "paper": [*"ABCD"]})
    found = corrlib.evidence(PAIR[1], "age", rows.assign(code1=7, code2=8))
    assert found.findings.paper.tolist() == ["A", "B", "C"]


def test_the_matcher_tells_wordings_from_parts_and_opposites():
    names = ["Conscientiousness (nurses sample)", "Conscientiousness: order", "Age"]
    names += ["Low conscientiousness", "Big Five: conscientiousness"]
    found = match(["conscientiousness"], names)[["name", "kind", "sign"]].values.tolist()
    assert found == [[0, "same", 1], [1, "part", 1], [3, "same", -1], [4, "same", 1]]
    assert match(names[:1], ["conscientiousness"]).empty
    assert np.sign(look_alikes(["conscientiousness"], names[2:4])).tolist() == [[0, -1]]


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
        ("task performance", "performance"),
        ("HR+", "HR-"),
        ("upward social comparison", "downward social comparison"),
        ("internal attribution", "external attribution"),
        ("implicit self-esteem", "explicit self-esteem"),
        ("pretest anxiety", "posttest anxiety"),
        ("anxiety (pre)", "anxiety (post)"),
        ("morning cortisol", "evening cortisol"),
        ("self-rated performance", "supervisor-rated performance"),
        ("sex (1 = male, 0 = female)", "sex (0 = male, 1 = female)"),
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


def test_the_command_gives_one_mean_and_replaces_no_plot_unasked(findings, tmp_path):
    findings.to_csv(file := tmp_path / "findings.csv", index=False)
    (plot := tmp_path / "forest.svg").write_text("mine")

    def run(*options):
        words = ["evidence", *PAIR, "--findings", file, *options]
        return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)

    with pytest.raises(corrlib.CorrlibError, match="--overwrite"):
        run("--plot", plot)
    assert plot.read_text() == "mine"
    result = run("--plot", plot, "--overwrite", "--include", "Pay satisfaction")
    assert result.stdout.count("r = ") == 1
    assert '"Pay satisfaction"' in result.stdout
    assert "--flip" in result.stderr
    assert "<svg" in plot.read_text()


def test_the_corpus_gives_the_studies_that_its_coders_found(metabus):
    found = corrlib.evidence("job satisfaction", "job performance")
    codes = metabus[["code1", "code2"]]
    coded = metabus[codes.eq(20072).any(axis=1) & codes.eq(20245).any(axis=1)]
    assert coded.study.drop_duplicates().isin(found.findings.study).mean() > 0.8
    assert 0.12 < found.pooled.r < 0.22
