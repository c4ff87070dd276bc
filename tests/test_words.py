import gzip
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrlib import CorrlibError
from corrlib.text import vectors
from corrlib.text.vectors import read_word2vec, word_vectors
from corrlib.text.words import UNKNOWN, Vocabulary, tokenize

TEXT = "4 2\njob 1 2\nstress 3 4\n#### 5 6\njob_stress 7 8\n"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text(TEXT)
    return path


@pytest.mark.parametrize(
    ("name", "split", "delete"),
    [
        ("Self-Efficacy (T1)", ["self", "efficacy", "t1"], ["selfefficacy", "t1"]),
        ("  JOB\tsatisfaction ", ["job", "satisfaction"], ["job", "satisfaction"]),
        ("leader's_age", ["leader", "s", "age"], ["leadersage"]),
        ("Cafe\u0301 use", ["café", "use"], ["café", "use"]),
        ("%", [], []),
    ],
)
def test_both_readings_of_punctuation(name, split, delete):
    assert tokenize(name) == split
    assert tokenize(name, "delete") == delete


@given(st.text())
def test_the_readings_keep_the_same_letters(name):
    assert "".join(tokenize(name)) == "".join(tokenize(name, "delete"))
    assert all(word.isalnum() for word in tokenize(name))


def test_unknown_words_are_index_zero_and_keep_their_place(file):
    vocabulary = Vocabulary(file)
    known, partly, wordless = vocabulary.indices(["Job stress", "job zzz stress", "%"])
    assert vocabulary.table[known].tolist() == [[1, 2], [3, 4]]
    assert partly == [known[0], 0, known[1]]
    assert wordless == [UNKNOWN]
    assert not vocabulary.table[UNKNOWN].any()


def test_a_saved_vocabulary_needs_its_file_only_for_new_words(file):
    vocabulary = Vocabulary(file, "delete")
    expected = vocabulary.indices(["job zzz"])
    loaded = Vocabulary.unpack(vocabulary.pack())
    (stress,) = loaded.indices(["stress"])
    assert loaded.table[stress].tolist() == [[3, 4]]
    file.unlink()
    assert loaded.indices(["j-ob zzz"]) == expected
    with pytest.raises(CorrlibError, match=r"vectors\.txt: No such file"):
        loaded.indices(["pay"])
    file.write_text("1 3\npay 1 2 3\n")
    with pytest.raises(CorrlibError, match="had 2 in training"):
        loaded.indices(["pay"])


def test_a_name_past_the_limit_is_refused():
    with pytest.raises(CorrlibError, match="101 words, and the limit is 100"):
        Vocabulary().indices(["a " * 101])


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", " \r\n") + "\r\n",
        "3 2\n/c/de/job 9 9\n/c/en/job 1 2\n/c/en/#### 5 6\n",
    ],
)
def test_numberbatch_conventions(tmp_path, text):
    path = tmp_path / "vectors.txt.gz"
    path.write_bytes(gzip.compress(text.encode()))
    assert read_word2vec(path, ["job", "2010", "7"]).tolist() == [[1, 2], [5, 6], [0, 0]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "line 1: expected two counts"),
        ("a.txt", b"job 1 2\n", "line 1: expected two counts"),
        ("a.txt", b"1 2\njob 1\n", "line 2: expected a word and 2 numbers"),
        ("a.txt", b"1 2\njob 1 nan\n", "line 2"),
        ("a.txt", b"3 2\njob 1 2\n", "announces 3 words and has 1"),
        ("a.gz", gzip.compress(TEXT.encode())[:-12], "Could not read"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CorrlibError, match=message):
        read_word2vec(tmp_path / name, ["job"])


@pytest.mark.parametrize("name", ["numberbatch_en_first10.txt", "numberbatch_sample.txt.gz"])
def test_real_numberbatch_rows(name):
    path = Path(os.environ.get("CORRLIB_DATA", ""), name)
    if not path.exists():
        pytest.skip(f"needs {name}, a sample of Numberbatch, in CORRLIB_DATA")
    cells = np.loadtxt(path, str, skiprows=1, comments=None, max_rows=10 if "10" in name else 500)
    found = read_word2vec(path, [*cells[:, 0], "notaword"])
    assert found.shape[1] == 300
    np.testing.assert_array_equal(found[:-1], cells[:, 1:].astype(np.float32))
    assert not found[-1].any()


def test_the_file_is_streamed(tmp_path):
    path, row = tmp_path / "large.txt", " 0.1234" * 300
    path.write_text("10000 300\n" + "".join(f"w{k}{row}\n" for k in range(10_000)))
    tracemalloc.start()
    found = read_word2vec(path, ["w9999"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found[0, 0] == pytest.approx(0.1234)
    assert peak < path.stat().st_size / 10


@pytest.mark.parametrize(("version", "year"), [("17.06", 2017), ("19.08", 2019)])
def test_numberbatch_is_fetched_by_name(monkeypatch, file, version, year):
    asked = []
    monkeypatch.setattr(vectors, "download", lambda url, *_: asked.append(url) or file)
    assert word_vectors(["stress"], f"numberbatch-{version}").tolist() == [[3, 4]]
    assert asked == [
        f"https://conceptnet.s3.amazonaws.com/downloads/{year}/numberbatch/"
        f"numberbatch-en-{version}.txt.gz"
    ]


def test_encoder_vectors_carry_meaning_and_ignore_their_company():
    salary, wage, anxiety = word_vectors(["salary", "wage", "anxiety"])
    assert salary.shape == (300,)
    assert salary @ wage > 1.5 * (salary @ anxiety)
    np.testing.assert_allclose(word_vectors(["wage"])[0], wage, atol=1e-5)
