"""Where the cells of a line of text end."""

import csv
import re

import numpy as np

from corrlib.reading.cells import bracketed, is_gap, number, statistic

SEPARATORS = "\t;,| "
_STATA_RULE = re.compile(r" *-+\+-+\s*")
_COUNTING = re.compile(r"(^| )\(?1[.)]? +\(?2[.)]?( +\(?\d+[.)]?| +[^\W\d]\S*)*\s*$")


def find_separator(lines: list[str], separators: str) -> str:
    """The separator that splits most lines and sets most numbers free."""
    top = [line[:2000].rstrip("\n") for line in lines[:100]]

    def fit(separator: str) -> float:
        rows = [next(csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in top]
        found = sum(not np.isnan(number(cell.strip())) for row in rows for cell in row[:30])
        # Names contain spaces, so these separate cells only when nothing else comes close.
        return (found + sum(len(row) > 1 for row in rows)) / (3 if separator == " " else 1)

    stata = any(map(_STATA_RULE.fullmatch, top))
    return " " if stata else max(separators, key=fit, default="\x1f")


def pasted_rows(lines: list[str]) -> list[list[str]]:
    """The cells of a table that was copied from Stata, a PDF or a console, with only spaces."""
    if any(map(_STATA_RULE.fullmatch, lines[:100])):
        halves = (line.rstrip().partition("|") for line in lines)
        return [[] if _STATA_RULE.fullmatch(x) else [x, *cells.split()] for x, _, cells in halves]
    if any(_COUNTING.search(line[:2000]) for line in lines[:100]):
        return [_journal_row(line) for line in lines]
    rows = [line.split() for line in lines]
    for line, row, below in zip(lines, rows, rows[1:], strict=False):
        if line[0] == " " and len(below) == len(row) + 1 and not any(map(_is_value, row)):
            row.insert(0, "")  # R and pandas indent a header, and leave its corner empty
    return rows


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
    unreadable = re.fullmatch(r"n\.?s\.?|\S{0,3}[.,]\d+\**", word)
    return bool(unreadable or is_gap(word) or np.isfinite([number(word), bracketed(word)]).any())
