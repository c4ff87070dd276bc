"""Text as a grid: divided by a separator, or by spaces alone, as a console or a PDF gives it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from corrlib.errors import CorrlibError
from corrlib.reading.cells import bracketed, is_gap, number, statistic
from corrlib.reading.records import MAX_SQUARE_ROWS, Grid, check_shape, grid_of_rows, make_grid

SEPARATORS = "\t;,| "
MAX_LINE = 1_000_000  # bytes
_MAX_PASTED = 2_000_000  # bytes. A longer file was written by a program, and is simply split.

_STATA_RULE = re.compile(r" *-+\+-+\s*")
_RULE = re.compile(r"\s*(─{5,}|[-=─ ]{20,})\s*")
_COUNTING = re.compile(r"(^| )\(?1[.)]? +\(?2[.)]?( +\(?\d+[.)]?| +[^\W\d]\S*)*\s*$")
_KNITTED = re.compile(r"(?m)^(?:##|#>)(?: |$)")
_R_SIZE = re.compile(r"(?m)^[#> ]*Sample Size *\n[#> ]*\[1\] (\d+) *$")  # from psych's corr.test
# What R prints around a table: a command, a vector, a tibble's types, [,1].
_R_CHATTER = re.compile(r"(?m)^> .*|^ *\[\d+\] .*|^(?: +<\w+>)+ *$|\[,?\d+,?\](?= |$)")
# One cell among spaces: an interval, "< .001", a number with its stars, or else a word.
_TOKEN = r"[\[(][-−\d., ]+[\])]|(?:p )?[<=] [\d.,]+\S*|95% CI|\S+(?: +\*+(?!\S))?"
_SPACED_NAME = re.compile(r"[^\W\d]\S*(?: [^\W\d]\S*)+(?= +-?\d*\.\d| +1\b|$)")


def as_utf8(data: bytes) -> bytes:
    """Text in any usual encoding, as UTF-8 without a byte-order mark."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if not data or text.original_encoding == "utf-8":
        return data and text.markup
    return (text.unicode_markup or "").encode(errors="replace")


def read_text(data: bytes, where: str, separators: str = SEPARATORS) -> Grid:
    """The cells of a text file, divided by whichever of `separators` fits it best."""
    data = _checked(data, where)
    # A code fence or Excel's "sep=" line is blanked, so that the rows keep their numbers.
    if start := re.match(rb"sep=[ -~\t]|```\w*", data):
        data = data[start.end() :].rstrip().removesuffix(b"```")
    count = data.count(b"\n") or data.count(b"\r")
    try:
        separator = _find_separator(_lines(data, 100), separators)
        if separator == " " and len(data) < _MAX_PASTED and count < MAX_SQUARE_ROWS:
            printed = _R_SIZE.sub(r"\nN = \1", "".join(_lines(data, MAX_SQUARE_ROWS)))
            printed = _R_CHATTER.sub("", _KNITTED.sub("", printed))
            if rows := _pasted_rows(printed.splitlines()):
                return grid_of_rows(rows, where, separator=" ")
        return make_grid(_columns(data, separator, count, where), where, separator=separator)
    except (csv.Error, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise CorrlibError(
            f"{where} cannot be divided into cells ({str(error).strip():.120}). "
            "Look for a stray separator, or a quotation mark that is never closed."
        ) from error


def _checked(data: bytes, where: str) -> bytes:
    # Each repeat jumps to the last line end within reach, so this takes no time.
    if not re.fullmatch(rb"(?s)(?:.{0,%d}[\r\n])*+.{0,%d}" % (MAX_LINE, MAX_LINE), data):
        raise CorrlibError(f"{where} has a line above the limit of {MAX_LINE:,} bytes. Shorten it.")
    if not (data := as_utf8(data)) or data.isspace():
        raise CorrlibError(f"{where} is empty. Save the table again.")
    start = data[:4096].decode(errors="ignore")
    binary = len(re.findall("[\x00-\x08\x0e-\x1a]", start)) > max(2, len(start) / 50)
    if binary or re.match(r'\s*(<\?xml|(\[\s*)?\{\s*")', start):
        raise CorrlibError(f"{where} is not a table in plain text. Save it as xlsx or UTF-8 CSV.")
    return data.replace(b"\x00", b"")


def _lines(data: bytes, most: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), most)


def _columns(data: bytes, separator: str, count: int, where: str) -> Iterable[Any]:
    """Arrow divides a long file several times faster, but only if all its rows are whole."""

    def column_names(lines: int) -> list[str]:  # a title is narrower than the rows under it
        rows = csv.reader(_lines(data, lines), delimiter=separator, skipinitialspace=True)
        check_shape(where, count, width := max(map(len, rows), default=1))
        return [str(column) for column in range(width)]

    names = column_names(100)
    regular = separator != " " and f'{separator} "'.encode() not in data[:_MAX_PASTED]
    if len(data) > _MAX_PASTED and regular and data.count(b'"') % 2 == 0:
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ).columns
    frame = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        names=column_names(MAX_SQUARE_ROWS),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return [frame[name].to_numpy() for name in frame]


def _find_separator(lines: Iterable[str], separators: str) -> str:
    """The separator that splits most lines and sets most numbers free."""
    top = [line[:2000].rstrip("\n") for line in lines]

    def fit(separator: str) -> float:
        rows = [next(csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in top]
        found = sum(not np.isnan(number(cell.strip())) for row in rows for cell in row[:30])
        # Names contain spaces, so these separate cells only when nothing else comes close.
        return (found + sum(len(row) > 1 for row in rows)) / (3 if separator == " " else 1)

    stata = any(map(_STATA_RULE.fullmatch, top))
    return " " if stata else max(separators, key=fit, default="\x1f")


def _pasted_rows(lines: list[str]) -> list[list[str]]:
    """The cells of a table that was copied from Stata, a PDF or a console, with only spaces."""
    if any(map(_STATA_RULE.fullmatch, lines[:100])):
        halves = (line.rstrip().partition("|") for line in lines)
        return [[] if _STATA_RULE.fullmatch(x) else [x, *cells.split()] for x, _, cells in halves]
    unquoted = [re.sub('"(.*?)"', lambda x: x[1].strip().ljust(len(x[0])), x) for x in lines]
    if (aligned := _aligned_rows(unquoted)) or unquoted != lines:
        return aligned  # quoted cells that are not aligned are divided as in CSV
    if any(_COUNTING.search(line[:2000]) for line in lines[:100]):
        return [_journal_row(line) for line in lines]
    rows = [line.split() for line in lines]
    for line, row, below in zip(lines, rows, rows[1:], strict=False):
        if line[:1] == " " and len(below) == len(row) + 1 and not any(map(_is_value, row)):
            row.insert(0, "")  # R and pandas indent a header, and leave its corner empty
    return rows


def _aligned_rows(lines: list[str]) -> list[list[str]]:
    """A console prints each number under its heading. If one is under none, there are no rows."""
    jamovi = any("─" in line for line in lines[:100])
    # A row's name that has spaces is one word in the header too.
    starts = filter(None, map(_SPACED_NAME.match, lines[:300]))
    names = sorted({re.escape(start[0]) for start in starts}, key=len, reverse=True)
    token = re.compile(r"\S+(?: \S+)*" if jamovi else "|".join([*names, _TOKEN]))
    rows: list[list[str]] = []
    header: list[re.Match[str]] = []
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        words = [] if _RULE.fullmatch(line) else list(token.finditer(line))
        if words and ("─" in above and "─" in below if jamovi else _is_header(line)):
            header = words
        elif not header or not words or re.match(r"\s*(Note|[*$#]|[Nn] ?=)", line):
            rows.append([line.strip() if words else ""])
            continue
        row = _under_headings(words, header, jamovi)
        if not row and _is_value(words[-1][0]):
            return []
        rows.append(row or [line.strip()])
    return rows if header else []


def _is_header(line: str) -> bool:
    values = list(filter(_is_value, line.split()))
    spread_out = line.startswith("  ") or (len(line.split()) > 2 and "  " in line.strip())
    return spread_out and (not values or bool(_COUNTING.search(line[:2000])))


def _under_headings(words: list[re.Match], header: list[re.Match], jamovi: bool) -> list[str]:
    """A row's cells: its name, jamovi's name for its statistic, and one for each heading."""
    starts, ends = np.array([heading.span() for heading in header]).T
    ends = np.append(starts[1:] - 4, 99_999) if jamovi else ends  # it sets headings to the left
    row, place, end = [""] * (len(header) + 2), 0, -9
    for word in words:
        over = np.flatnonzero((starts < word.end()) & (word.start() < ends)) + 2
        if word.end() <= starts[0]:
            place = int(jamovi and word.start() > 5)
        elif len(over) == 1 and not (row[over[0]] and _is_value(word[0])):
            place = int(over[0])
        elif word.start() > end + 1 or _is_value(word[0]):  # else a name runs past its heading
            return []
        row[place], end = f"{row[place]} {word[0]}".strip(), word.end()
    return [] if re.search(r"\.\d+\**$", row[0]) else row


def _journal_row(line: str) -> list[str]:
    """Under a header that counts 1, 2, 3, a name is all that comes before its row's numbers."""
    line = " ".join(line.split()).replace("− ", "−").replace(" *", "*")
    words = line.split()
    if _COUNTING.search(line[:2000]):
        end = next(i for i, word in enumerate(words) if statistic(word) or word.strip("(.)") == "1")
    else:
        end, least = len(words), 2 if re.match(r"\d+[.)] ", line) else 1
        while end > least and _is_value(words[end - 1]):
            end -= 1
    return [" ".join(words[:end]), *words[end:]]


def _is_value(word: str) -> bool:
    unreadable = re.fullmatch(r"n\.?s\.?|\S{0,3} ?[.,]\d+\**|\[[-−\d., ]+\]", word)
    return bool(unreadable or is_gap(word) or np.isfinite([number(word), bracketed(word)]).any())
