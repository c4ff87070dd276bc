"""Whatever a file holds, a reader returns its content or raises CorrlibError."""

import random
import zipfile
from contextlib import suppress
from pathlib import Path

import layouts
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrlib import CorrlibError, read_findings
from corrlib.findings.reading import read_names, read_pairs, sheets

pytestmark = pytest.mark.filterwarnings("error", "ignore::corrlib.CorrlibWarning")
READERS = [read_findings, read_pairs, read_names]
EXAMPLES = sorted((Path(__file__).parent / "tables").iterdir())
OPTIONS = [
    *[{}] * 6,
    *({"triangle": side} for side in ("lower", "upper", "both")),
    *({"covariance": answer} for answer in (True, False)),
    *({"rectangle": True}, {"divide_by": 100}, {"names": ["a", "b", "c"]}, {"n": 20}),
]
CELLS = [
    *("", "", "", "1", "2", "3", "0", "0.", "-1", ".3", "-.2**", "(.8)", "1e999", "9" * 30, "24"),
    *("x1", "x2", "r", "n", "N", "M", "SD", "p", "NA", "—", "1. a", "2. b", "0. c", "a", "b", "ᵃ"),
    *("study", "paper", "year", "VariableName", "Pearson Correlation", "Variable", "Note. N = 1"),
    *("Note. Men (n = 9) below the diagonal", "Table 2", "٣", "²", '"', "a. x", "1a"),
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
        rows = sheets.load(rng.choice(EXAMPLES))[0].cells.tolist()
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
        (b"%PDF-1.7\nage,pay", "not a table in plain text"),
        (b"PK\x03\x04 cut short", "cannot be opened"),
        (b"PAR1 cut short", "cannot be opened"),
        (b"x" * 200_000, "characters in one line, above the limit of 100,000"),
        (b"a\n" * 5_000_001, "rows, above the limit of 5,000,000"),
        (b"," * 50_000 + b"\na" * 1000, "cells, above the limit of 40,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_hold_no_table(tmp_path, read, data, message):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(CorrlibError, match=rf"t\.csv.*{message}"):
        read(tmp_path / "t.csv")


def test_huge_files_are_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(CorrlibError, match="bytes, above the limit of 500,000,000"):
        read_findings(tmp_path / "sparse.csv")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(CorrlibError, match=r"(?i)cell.* limit"):
        read_findings(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("sheet.xml", " " * 20_000)
    monkeypatch.setattr(sheets, "MAX_BYTES", 10_000)
    with pytest.raises(CorrlibError, match="bytes once unpacked"):
        read_findings(tmp_path / "packed.xlsx")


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
