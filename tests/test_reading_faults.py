"""Whatever a file holds, a reader returns its content or raises CorrlibError."""

import random
from contextlib import suppress
from pathlib import Path

import layouts
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrlib import CorrlibError, read_findings
from corrlib.reading import loading, read_names, read_pairs

pytestmark = pytest.mark.filterwarnings("error", "ignore::corrlib.CorrlibWarning")
READERS = [read_findings, read_pairs, read_names]
EXAMPLES = sorted((Path(__file__).parent / "tables").rglob("*.*"))
OPTIONS = [
    *[{}] * 6,
    *({"triangle": side} for side in ("lower", "upper", "both")),
    *({"covariance": answer} for answer in (True, False)),
    *({"rectangle": True}, {"divide_by": 100}, {"names": ["a", "b", "c"]}, {"n": 20}),
    *({"raw": True}, {"pair": ("a", "b")}, {"pair": "a"}),
]
CELLS = [
    *("", "", "", "1", "2", "3", "0", "0.", "-1", ".3", "-.2**", "(.8)", "1e999", "9" * 30, "24"),
    *("x1", "x2", "r", "n", "N", "M", "SD", "p", "NA", "—", "1. a", "2. b", "0. c", "a", "b", "ᵃ"),
    *("study", "paper", "year", "VariableName", "Pearson Correlation", "Variable", "Note. N = 1"),
    *("Note. Men (n = 9) below the diagonal", "Table 2", "٣", "²", '"', "a. x", "1a"),
    *("rXM", "rXY", "id", "Total", "metric", "source", "predicted"),
]


def check(source, options):
    """What is returned is sound; the only exception is CorrlibError."""
    with suppress(CorrlibError):
        findings = read_findings(source, **options)
        assert len(findings) and findings["r"].between(-1, 1).all()
        assert (findings["x1"] != "").all() and (findings["x2"] != "").all()
    with suppress(CorrlibError):
        assert all(read_names(source))
    with suppress(CorrlibError):
        assert len(read_pairs(source))


def damage(rows, rng):
    """Overwrite, insert, delete and move cells and rows."""
    rows = [list(row) or [""] for row in rows]
    for _ in range(rng.choice([1, 2, 5, 20])):
        row = rng.choice(rows)
        place, step = rng.randrange(len(row) + 1), rng.randrange(6)
        if step < 4:
            row[place : place + step % 2] = [rng.choice(CELLS)] * (step > 0)
        elif step == 4:
            rows.insert(rng.randrange(len(rows)), list(row))
        else:
            rows = rows[rng.randrange(len(rows)) :] if rng.random() < 0.5 else rows[: place + 1]
    return rows


def damaged_file(seed, folder):
    rng = random.Random(seed)
    if seed % 2:
        rows = layouts.table(seed).rows
    else:
        rows = loading.load(rng.choice(EXAMPLES))[0].cells.tolist()
    return layouts.save(damage(rows, rng), folder, seed), rng.choice(OPTIONS)


@pytest.mark.parametrize("seed", range(100))
def test_damaged_tables(seed, tmp_path):
    check(*damaged_file(seed, tmp_path))


@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=6), st.sampled_from(OPTIONS))
def test_arbitrary_cells(rows, options):
    check(pd.DataFrame([row + [None] * (5 - len(row)) for row in rows]), options)


@given(st.sampled_from(EXAMPLES), st.integers(0, 600), st.binary(max_size=20), st.booleans())
def test_arbitrary_bytes(tmp_path_factory, example, place, junk, cut):
    path, data = tmp_path_factory.getbasetemp() / "bytes", example.read_bytes()
    path.write_bytes(data[:place] + junk + data[place:] * (not cut))
    check(path, {})


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (random.Random(0).randbytes(5000), "not a table in plain text"),
        (b"%PDF-1.7\nage,pay", "is a PDF"),
        (b"PK\x03\x04 cut short", "cannot be opened"),
        (b"PAR1 cut short", "cannot be opened"),
        (b"x" * 200_000, "cannot be divided into cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_hold_no_table(tmp_path, read, data, message):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(CorrlibError, match=rf"t\.csv.*{message}"):
        read(tmp_path / "t.csv")


def test_an_unreadable_file(monkeypatch):
    def refuse(*_):  # permissions alone would not stop root
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(CorrlibError, match=r"\.csv: Permission denied"):
        read_findings(EXAMPLES[0])


@pytest.mark.parametrize(
    "name", ["NA", "null", "None", "nan", "2020", "007", "True", "工作满意度", "رضا", "y" * 1000]
)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_any_name_stays_as_it_is(tmp_path, name, suffix):
    def saved(*rows):
        frame, path = pd.DataFrame(rows), tmp_path / f"t{suffix}"
        (frame.to_csv if suffix == ".csv" else frame.to_excel)(path, header=False, index=False)
        return path

    names = ["age", name, "pay"]
    listed = saved(["x1", "x2", "r"], ["age", name, 0.2], ["age", "pay", 0.3], [name, "pay", 0.4])
    expected = [["age", name, 0.2], ["age", "pay", 0.3], [name, "pay", 0.4]]
    assert read_findings(listed)[["x1", "x2", "r"]].to_numpy().tolist() == expected
    assert read_pairs(listed).to_numpy().tolist() == [row[:2] for row in expected]
    square = saved(["", *names], ["age", 1, "", ""], [name, 0.2, 1, ""], ["pay", 0.3, 0.4, 1])
    assert read_findings(square)[["x1", "x2", "r"]].to_numpy().tolist() == expected
    assert read_names(square) == names
    assert read_names(saved(*zip(names))) == names


def test_a_square_table_has_a_limit():
    with pytest.raises(CorrlibError, match="too large for a square table"):
        read_findings(pd.DataFrame([["a"] + [0.5] * 2100] * 2))


def test_wrong_arguments(tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "absent.csv: No such"),
        (tmp_path, "path"),
        (3, "int"),
    ]:
        with pytest.raises(CorrlibError, match=message):
            read_findings(source)
    for options in ({"triangle": "left"}, {"divide_by": 7}, {"n": 0}, {"columns": {"z": "r"}}):
        with pytest.raises(CorrlibError, match="Use "):
            read_findings(EXAMPLES[0], **options)
