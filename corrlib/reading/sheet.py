"""A grid of text, with what the user says about it and what the reader says back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.findings.frame import COLUMNS


class NoTable(CorrlibError):
    """A sheet holds nothing to read. Another sheet of its workbook may."""


@dataclass(frozen=True)
class Options:
    """The options of `read_findings`, which describes them."""

    triangle: str | None = None
    divide_by: float | None = None
    covariance: bool | None = None
    rectangle: bool = False
    names: Sequence[str] | None = None
    n: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.triangle not in (None, "lower", "upper", "both"):
            raise CorrlibError(f"triangle is {self.triangle!r}. Use lower, upper or both.")
        if self.divide_by not in (None, 100, 1000):
            raise CorrlibError(f"divide_by is {self.divide_by!r}. Use 100 or 1000.")
        if self.n is not None and not 2 <= self.n < float("inf"):
            raise CorrlibError(f"n is {self.n}, which cannot be a sample size. Use 2 or more.")
        if unknown := set(self.columns) - set(COLUMNS):
            raise CorrlibError(f"A column cannot be {min(unknown)!r}. Use {', '.join(COLUMNS)}.")


@dataclass
class Sheet:
    """A grid of text. Each distinct text is held once, which is what makes a long list quick."""

    codes: np.ndarray  # each cell's place in `texts`
    texts: pd.Index  # the first is "", so an empty cell's code is 0
    where: str
    name: str = ""  # of the sheet, or else of the file
    separator: str = ""  # of a text file
    options: Options = field(default_factory=Options)
    notes: dict[str, bool] = field(default_factory=dict)  # True for a warning

    @cached_property
    def cells(self) -> np.ndarray:
        """The text of every cell."""
        return self.texts.to_numpy(object)[self.codes]

    @cached_property
    def top(self) -> np.ndarray:
        """The text of enough rows to tell what kind of table this is."""
        codes = self.codes[:200]
        return self.texts[codes.ravel()].to_numpy(object).reshape(codes.shape)

    def note(self, text: str, warn: bool = False) -> None:
        """Say how the sheet was read, as a warning if the user should look at it."""
        self.notes[text] = warn

    def warn(self, text: str) -> None:
        """Note something that the user should look at."""
        self.note(text, warn=True)

    def error(self, text: str, row: int | np.integer | None = None) -> CorrlibError:
        """An error at a row of the grid, which it numbers as a spreadsheet does."""
        if self.separator == " ":
            text += (
                " Only spaces divide this file's cells, so an empty cell or a space in a name "
                "moves the others. If that is the cause, arrange them in a spreadsheet."
            )
        return CorrlibError(f"{self.where}{'' if row is None else f', row {row + 1}'}: {text}")

    def no_table(self) -> NoTable:
        """The error for a sheet in which nothing was recognised."""
        first = next((row for row in self.top if (row != "").sum() > 1), self.top[0])
        text = (
            "found neither columns x1, x2 and r nor a square table whose rows and columns name the "
            f"same variables. It starts: {', '.join(first[:12]):.120}. For a list, name the "
            f"columns with {option('columns', {'x1': 'A', 'x2': 'B', 'r': 'C'})}. If rows and "
            f"columns are different variables, use {option('rectangle', True)}."
        )
        return NoTable(str(self.error(text)))


def option(name: str, value: object) -> str:
    """An option as it is typed on the command line and in Python, for a message."""
    flag = name.replace("_", "-")
    if isinstance(value, dict):
        typed = " ".join(f"--column {role}={heading}" for role, heading in value.items())
    elif isinstance(value, bool):
        typed = f"--{flag}" if value else f"--no-{flag}"
    else:
        typed = f"--{flag} {','.join(value) if isinstance(value, list) else value}"
    return f"{typed} (in Python, {name}={value!r})"


def listing(items: Iterable[object], count: int | None = None, limit: int = 8) -> str:
    """The first few of some items, for a message. Give `count` if they are made lazily."""
    listed = list(items if count is None else islice(items, limit))
    more = (count or len(listed)) - limit
    shown = "; ".join(f"{item!s:.160}" for item in listed[:limit])
    return shown + (f"; and {more:,} more" if more > 0 else "")
