import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrlib.text import encoder, lexicon
from corrlib.text.wording import SAME, read_name, relate

REVERSALS = [
    *("low {}", "Lack of {}", "absence of {}", "poor {}", "reduced {}", "low levels of {}"),
    *("{} (R)", "{} (reversed)", "{}, reverse-scored", "reverse coded {}", "{} [rev]", "{}_R"),
]


@pytest.mark.parametrize("form", REVERSALS)
def test_every_construct_can_be_reversed(form):
    for name in ["zoom fatigue", "OCB (T2)", *(name for _, name in lexicon.rows("constructs"))]:
        text, sign = read_name(name)
        assert read_name(form.format(name)) == (text, -sign), name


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
        ("low back pain", "low back pain", 1),
        ("nonverbal ability", "nonverbal ability", 1),
        ("reverse mentoring", "reverse mentoring", 1),
        ("No. of children", "no. of children", 1),
        ("low", "low", 1),
    ],
)
def test_readings(name, text, sign):
    assert read_name(name) == (text, sign)


@given(st.text("ablowR ()[]=,:;01-_'", min_size=1).filter(str.strip) | st.text(min_size=1))
def test_any_name_has_a_reading_that_ignores_spacing(name):
    assert read_name(name).sign in (1, -1)
    assert read_name(f" {name}\t".replace(" ", "  ")) == read_name(name)


def test_opposites_are_close_in_size_and_negative_in_sign():
    others = ["work satisfaction", "job dissatisfaction", "age"]
    same, opposite, unrelated = relate(["job satisfaction"], others)[0]
    assert same > SAME > abs(unrelated)
    assert opposite < -SAME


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
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *a, **k: str(damaged))
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", lambda *a, **k: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(encoder.CorrlibError, match="Could not download the sentence encoder"):
        encoder.fetch("tokenizer.json")
    assert calls == [True]
