"""What a user can say about a table that does not explain itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from corrlib.errors import CorrlibError
from corrlib.findings.frame import COLUMNS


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

    def __post_init__(self) -> None:
        if self.triangle not in (None, "lower", "upper", "both"):
            raise CorrlibError(f"triangle is {self.triangle!r}. Use lower, upper or both.")
        if self.divide_by not in (None, 100, 1000):
            raise CorrlibError(f"divide_by is {self.divide_by!r}. Use 100 or 1000.")
        if self.n is not None and not 2 <= self.n < float("inf"):
            raise CorrlibError(f"n is {self.n}, which cannot be a sample size. Use 2 or more.")
        if unknown := set(self.columns) - set(COLUMNS):
            raise CorrlibError(f"A column cannot be {min(unknown)!r}. Use {', '.join(COLUMNS)}.")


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
