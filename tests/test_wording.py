import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrlib.text import encoder
from corrlib.text.atlas import load_atlas
from corrlib.text.wording import read_name

REVERSALS = [
    *("low {}", "Lack of {}", "absence of {}", "poor {}", "reduced {}", "low levels of {}"),
    *("{} (R)", "{} (reversed)", "{}, reverse-scored", "reverse coded {}", "{} [rev]", "{}_R"),
]


@pytest.mark.parametrize("form", REVERSALS)
def test_every_construct_can_be_reversed(form):
    atlas = load_atlas()
    names = ["fondness for meetings", "OCB (T2)", *atlas.best_known]
    plain, turned = atlas.place(names), atlas.place(map(form.format, names))
    exact = (plain.text == turned.text) & (plain.sign == -turned.sign)
    assert exact[:2].all()
    # The rest have entries of their own, such as "low arousal".
    assert exact.mean() > 0.95


@pytest.mark.parametrize(
    ("name", "text", "sign"),
    [
        ("Job  DISSATISFACTION", "job satisfaction", -1),
        ("low job dissatisfaction", "job satisfaction", 1),
        ("job satisfation", "job satisfaction", 1),
        ("high burnout", "burnout", 1),
        ("intent to quit", "turnover intention", 1),
        ("intention to stay", "turnover intention", -1),
        ("Leader-member exchange (LMX)", "leader-member exchange", 1),
        ("OCB (T2)", "organizational citizenship behavior (time 2)", 1),
        ("Trust (T1, reversed)", "trust (time 1)", -1),
        ("Sex (1 = male, 2 = female)", "female", 1),
        ("Gender (0 = female; 1 = male)", "female", -1),
        ("Gender (female = 0)", "female", -1),
        ("Absenteeism (1 = yes, 2 = no)", "absenteeism", -1),
        ("gender (M = 1, F = 2)", "female", 1),
        ("gender (1 = male, 2 = female, 3 = other)", "female", 1),
        ("organisational commitment", "organizational commitment", 1),
        ("job satisfaction (α = 0.85)", "job satisfaction", 1),
        ("job satisfaction (alpha = .85)", "job satisfaction", 1),
        ("job satisfaction (M = 3.75)", "job satisfaction", 1),
        ("job satisfaction (M = 0.75)", "job satisfaction", 1),
        ("job satisfaction (M = 4, SD = 1)", "job satisfaction", 1),
        ("job satisfaction (n = 200; reversed)", "job satisfaction", -1),
        ("job satisfaction (1 = very satisfied, 5 = very dissatisfied)", "job satisfaction", -1),
        ("job satisfaction (1 = very dissatisfied to 5 = very satisfied)", "job satisfaction", 1),
        ("job satisfaction (1 = strongly agree, 5 = strongly disagree)", "job satisfaction", -1),
        ("job satisfaction (M = 2)", "job satisfaction", 1),
        ("3. Job satisfaction (1-5), α = .85", "job satisfaction", 1),
        ("job satisfaction (higher = more dissatisfied)", "job satisfaction", -1),
        ("job satisfaction (lower scores indicate more satisfied)", "job satisfaction", -1),
        ("sleep quality (higher scores = worse sleep)", "sleep quality", -1),
        ("turnover (1 = stayed)", "turnover", -1),
        ("turnover (0 = stayed, 1 = left)", "turnover", 1),
        ("turnover (0 = left, 1 = stayed)", "turnover", -1),
        ("self-rated health (1 = excellent, 5 = poor)", "self-rated health", -1),
    ],
)
def test_readings(name, text, sign):
    assert read_name(name) == (text, sign)


@given(st.text("ablowR ()[]=,:;01-_'", min_size=1).filter(str.strip) | st.text(min_size=1))
def test_any_name_has_a_reading_that_ignores_spacing(name):
    assert read_name(name).sign in (1, -1)
    assert read_name(f" {name}\t".replace(" ", "  ")) == read_name(name)


@pytest.mark.parametrize(
    "name",
    [
        *("low back pain", "nonverbal ability", "reverse mentoring", "No. of children", "low"),
        *("low-arousal negative affect", "lower limb pain", "Realistic (R)", "weak ties"),
        *("absence in days", "lower extremity swelling", "low-stakes quiz scores", "loss in kg"),
        *("weak tie contacts", "minimal group paradigm score", "less than high school"),
    ],
)
def test_what_only_looks_reversed_is_not(name):
    assert read_name(name).sign == 1


def test_the_encoder_gives_the_reference_models_cosines():
    # From the quick start of sentence-transformers, for all-MiniLM-L6-v2.
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = encoder.encode(texts)
    cosines = (vectors @ vectors.T)[np.triu_indices(3, 1)]
    assert cosines == pytest.approx([0.6660, 0.1046, 0.1411], abs=1e-3)


def test_a_damaged_encoder_file_that_cannot_be_fetched_again_is_explained(tmp_path, monkeypatch):
    (damaged := tmp_path / "tokenizer.json").write_text("{")
    calls = []

    def offline(*args, force_download, **options):
        calls.append(force_download)
        raise ImportError("Using SOCKS proxy, but the 'socksio' package is not installed.")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *a, **k: str(damaged))
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda *a, **k: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(encoder.CorrlibError, match=r"Could not download the sentence.*SOCKS proxy"):
        encoder.fetch("tokenizer.json")
    assert calls == [True]


@pytest.mark.parametrize("name", ["no " * 300 + "pay", "less " * 90 + "pay" + " deficit" * 60])
def test_a_name_of_nothing_but_markers_is_read(name):
    assert read_name(name).text
