"""Input past the stated limits is refused by a process that has little memory."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

CAPPED = """
import resource, sys
import corrlib.reading, pyarrow.parquet, python_calamine

pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 1_500_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        print(corrlib.read_findings(path).shape)
    except corrlib.CorrlibError as error:
        print(error)
"""


def one_line(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)  # takes no room on the disk

    return write


def far_cells(*places, sheets=1):
    def write(path):
        book = openpyxl.Workbook()
        for page in [book.create_sheet() for _ in range(sheets)]:
            for place in places:
                page[place] = 1
        book.save(path)

    return write


def packed_spaces(path):
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
        for _ in range(501):
            sheet.write(b" " * 1_000_000)


def one_name_repeated(path):
    names = pd.Categorical.from_codes(np.zeros(100_000, int), ["a" * 100_000])
    pd.DataFrame({"x1": names, "x2": "b", "r": 0.1}).to_parquet(path)


FILES = {
    "gigabyte.csv": (one_line(10**9), "bytes, above the limit of 500,000,000"),
    "line.csv": (one_line(400_000_000), "a line above the limit of 1,000,000 bytes"),
    "rows.csv": (lambda x: x.write_bytes(b"a\r" * 5_000_001), "rows, above the limit of 5,000,000"),
    "wide.csv": (lambda x: x.write_bytes(b"1," * 400_000), "columns, above the limit of 16,384"),
    "cells.csv": (lambda x: x.write_bytes(b"," * 9999 + b"\na" * 5000), "cells, above the limit"),
    "corner.xlsx": (far_cells("XFD1048576"), "above the limit of 40,000,000"),
    "span.xlsx": (far_cells("A1", "CV900000"), "above the limit of 40,000,000"),
    "sheets.xlsx": (far_cells("A1", "AM1000000", sheets=9), "above the limit of 40,000,000"),
    "packed.xlsx": (packed_spaces, "bytes once unpacked, above the limit"),
    "repeated.parquet": (one_name_repeated, "characters, above the limit"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_huge_input_is_refused_under_a_cap(tmp_path):
    for name, (write, _) in FILES.items():
        write(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, *FILES]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    for (name, (_, message)), line in zip(FILES.items(), run.stdout.splitlines(), strict=True):
        assert line.startswith(name) and message in line
