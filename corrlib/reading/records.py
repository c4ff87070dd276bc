"""What the stages share: the user's options, a grid of text and its limits, notes and errors."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, zip_longest
from shlex import quote
from typing import TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from corrlib.errors import CorrlibError
from corrlib.findings.frame import COLUMNS

Item = TypeVar("Item")

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 40_000_000
MAX_SQUARE_ROWS = 20_000
MAX_VARIABLES = 2_000  # of a square table, or of raw data

_UNTIDY = "[^ -~]|^[ =']|  | $"  # every cell that `_TIDYING` could change
_TIDYING = {
    "\x1b\\[[0-9;]*m": "",  # a terminal's colours
    "^[\x01-\x08\x0e-\x1f\u00ad]( ?[0-9]?[.,][0-9])": "\ufffd\\1",  # a PDF's minus sign, damaged
    "[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\u200e\u200f\u2060\ufeff]": "",
    '^="(.*)"$': "\\1",  # Stata's esttab
    "[\\s\x0b\x85\u00a0\u2000-\u200a\u2028\u2029\u202f\u3000]+": " ",
    "^ | $": "",
    "^'([=+\\-@])": "\\1",  # the guard against formulas that `write_csv` adds
}
# What each option needs, for the error if no table has it.
_NEEDS = {
    "triangle": "a square table with correlations on that side",
    "divide_by": "a correlation beyond 1",
    "covariance": "a square table",
    "rectangle": "rows and columns of variables",
    "names": "a matrix without names of its own",
    "sheet": "a sheet or table of that name",
    "columns": "a list with those headings",
    "pair": "a column of r that lacks the names of its variables",
    "raw": "raw data",
}


class NoTable(CorrlibError):
    """A grid holds nothing to read. Another grid of the same file may."""


@dataclass(frozen=True)
class Options:
    """The options of `read_findings`, which describes them."""

    triangle: str | None = None
    divide_by: float | None = None
    covariance: bool | None = None
    rectangle: bool = False
    names: Sequence[str] | None = None
    n: float | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    pair: Sequence[str] | None = None
    raw: bool = False

    def __post_init__(self) -> None:
        if self.triangle not in (None, "lower", "upper", "both"):
            raise CorrlibError(f"triangle is {self.triangle!r}. Use lower, upper or both.")
        if self.divide_by not in (None, 100, 1000):
            raise CorrlibError(f"divide_by is {self.divide_by!r}. Use 100 or 1000.")
        if self.n is not None and not 2 <= self.n < float("inf"):
            raise CorrlibError(f"n is {self.n}, which cannot be a sample size. Use 2 or more.")
        if unknown := set(self.columns) - set(COLUMNS):
            raise CorrlibError(f"A column cannot be {min(unknown)!r}. Use {', '.join(COLUMNS)}.")
        if self.pair is not None and not 0 < len(set(self.pair)) == len(self.pair) <= 2:
            raise CorrlibError(f"pair is {self.pair!r:.200}. Use one name, or two that differ.")

    def check_used(self, used: set[str], sources: list[str]) -> None:
        """Refuse an option that was given, and is not among those that some source `used`."""
        for name, needs in _NEEDS.items():
            value = getattr(self, name)
            if value and name not in used:
                raise CorrlibError(
                    f"{option(name, tuple(value) if name == 'pair' else value)} matches nothing in "
                    f"{first_few(sources)}: it needs {needs}. Correct it or leave it out."
                )


@dataclass(frozen=True)
class Note:
    """One thing to tell the user about how a file was read."""

    text: str
    warning: bool = False  # the user should look at it
    place: str = ""  # the sheet or table, in a file that has several

    def __str__(self) -> str:
        return f"{self.place}: {self.text}" if self.place else self.text


@dataclass(frozen=True)
class Grid:
    """A table's cells as text. Each distinct text is held once, which makes a long list quick."""

    codes: np.ndarray  # each cell's place in `texts`
    texts: pa.Array  # the first is "", so an empty cell's code is 0
    where: str  # for messages
    name: str = ""  # of the sheet, table or R object
    kind: str = "Sheet"  # or "Table", in a document, where most tables hold something else
    separator: str = ""  # of a text file
    caption: str = ""  # the title and notes, where the file keeps them outside the table
    labels: Mapping[str, str] = field(default_factory=dict)  # SPSS's or Stata's, by heading
    notes: tuple[Note, ...] = ()  # about the whole file

    @property
    def place(self) -> str:
        """What a file with several grids calls this one, such as "Table 2"."""
        return f"{self.kind} {self.name}"

    @cached_property
    def cells(self) -> np.ndarray:
        """The text of every cell."""
        return self.texts.to_numpy(zero_copy_only=False)[self.codes]

    @cached_property
    def top(self) -> np.ndarray:
        """The text of enough rows to tell what kind of table this is."""
        return self.each(str, self.codes[:200], object)

    def each(
        self, read: Callable[[str], object], codes: ArrayLike, dtype: type = float
    ) -> np.ndarray:
        """Apply a function of one cell to some codes, once for each distinct text."""
        places, distinct = pd.factorize(np.ravel(codes))
        results = [read(text) for text in self.texts.take(distinct).to_pylist()]
        return np.array(results, dtype=dtype)[places].reshape(np.shape(codes))

    def text(self, codes: pd.Series) -> pd.Series:
        """The text of a column of codes."""
        return self.texts.take(codes.to_numpy()).to_pandas().set_axis(codes.index)


def make_grid(columns: Iterable[np.ndarray | pa.ChunkedArray], where: str) -> Grid:
    """A grid from columns of values. Each distinct text is tidied once, and empty columns go."""
    texts = [pa.array([""], pa.large_string())]
    coded = []  # each column's places in all the texts together
    offset = 1
    for column in columns:
        if isinstance(column, pa.ChunkedArray):
            encoded = column.dictionary_encode().combine_chunks()
            codes, distinct = encoded.indices.to_numpy(), encoded.dictionary.cast(pa.large_string())
        else:
            codes, values = pd.factorize(column)
            spelled = [x if type(x) is str else str(x).removesuffix(".0") for x in values]
            distinct = pa.array(spelled, pa.large_string())
        coded.append(np.where(codes < 0, 0, codes + offset))
        texts.append(distinct)
        offset += len(distinct)
    merged = _tidied(pa.concat_arrays(texts)).dictionary_encode()
    filled = [codes for codes in map(merged.indices.to_numpy().take, coded) if codes.any()]
    lengths = pc.binary_length(merged.dictionary).to_numpy()
    check_limit(where, sum(lengths[codes].sum() for codes in filled), MAX_BYTES, "characters")
    return Grid(frozen(np.array(filled or [[0]]).T), merged.dictionary, where)


def _tidied(texts: pa.Array) -> pa.Array:
    untidy = pc.match_substring_regex(texts, _UNTIDY)
    tidied = texts.filter(untidy)
    for pattern, replacement in _TIDYING.items():
        tidied = pc.replace_substring_regex(tidied, pattern, replacement)
    composed = [normalize("NFC", text) for text in tidied.to_pylist()]
    return pc.replace_with_mask(texts, untidy, pa.array(composed, texts.type))


def grid_of_rows(rows: Sequence[Sequence[object]], where: str) -> Grid:
    """A grid from rows of values, which may differ in length."""
    check_shape(where, len(rows), max(map(len, rows), default=0))
    columns = (np.array(column, dtype=object) for column in zip_longest(*rows, fillvalue=""))
    return make_grid(columns, where)


def frozen(array: np.ndarray) -> np.ndarray:
    """The array, made read-only so that no later stage can edit it."""
    array.flags.writeable = False
    return array


def check_shape(where: str, rows: int, columns: int) -> None:
    """Refuse a table past the stated limits."""
    check_limit(where, rows, MAX_ROWS, "rows")
    check_limit(where, columns, MAX_COLUMNS, "columns")
    check_limit(where, rows * columns, MAX_CELLS, "cells")


def check_limit(where: str, count: int, limit: int, unit: str) -> None:
    """Refuse a count past its limit."""
    if count > limit:
        raise CorrlibError(
            f"{where} has {count:,} {unit}, above the limit of {limit:,}. "
            "Remove what is not needed, or divide the file."
        )


@dataclass(frozen=True)
class Log:
    """The reading of one grid: what the user asked for, and what there is to tell them."""

    grid: Grid
    options: Options = field(default_factory=Options)
    notes: list[Note] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # the options that matched something

    def note(self, text: str) -> None:
        """Say how the grid was read."""
        self.notes.append(Note(text))

    def warn(self, text: str) -> None:
        """Note something that the user should look at."""
        self.notes.append(Note(text, warning=True))

    def error(self, text: str, row: int | np.integer | None = None) -> CorrlibError:
        """An error at a row of the grid, which it numbers as a spreadsheet does."""
        if self.grid.separator == " ":
            text += (
                " Only spaces divide this file's cells, so an empty cell or a space in a name "
                "may move the others. If that is the cause, arrange them in a spreadsheet."
            )
        where = self.grid.where if row is None else f"{self.grid.where}, row {row + 1}"
        return CorrlibError(f"{where}: {text}")


def option(name: str, value: object) -> str:
    """An option as it is typed on the command line and in Python, for a message."""
    flag = name.replace("_", "-")
    if isinstance(value, dict):
        typed = " ".join(f"--column {quote(f'{role}={x}')}" for role, x in value.items())
    elif isinstance(value, bool):
        typed = f"--{flag}" if value else f"--no-{flag}"
    elif isinstance(value, tuple):
        typed = f"--{flag} {' '.join(map(quote, value))}"
    else:
        typed = f"--{flag} {quote(','.join(value) if isinstance(value, list) else str(value))}"
    return f"{typed} (in Python, {name}={value!r})"


def first_few(items: Collection[Item], most: int = 8, show: Callable[[Item], str] = str) -> str:
    """Up to `most` phrases for a message, and a count of the rest. `show` words each item."""
    shown = "; ".join(f"{show(item):.160}" for item in islice(items, most))
    return f"{shown}; and {len(items) - most:,} more" if len(items) > most else shown
