"""What corrlib raises and warns of, and the checks of settings that raise it."""

from collections.abc import Iterable
from numbers import Integral, Real

NOT_TRAINED = "This model has not been trained. Call fit first."


class CorrlibError(ValueError):
    """A problem that the user can mend. The message says what was found, where, and what to do."""


class CorrlibWarning(UserWarning):
    """Something in the input that the user should look at, though the work went on."""


def as_count(value: object, name: str, least: int = 1, most: int | None = None) -> int:
    """A setting that must be a whole number, as a plain int."""
    if isinstance(value, Integral) and least <= int(value) <= (most or int(value)):
        return int(value)
    span = f"to {most:,}" if most else "up"
    raise CorrlibError(f"{name} is {value!r:.60}. Give a whole number from {least} {span}.")


def check_share(value: object, name: str) -> None:
    """Refuse a level, power or chance that is not a proportion."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise CorrlibError(f"{name} is {value!s:.60}. Give a proportion above 0 and below 1.")


def listed(items: Iterable[str], most: int = 6) -> str:
    """Distinct items for a message, cut short after `most`."""
    items = list(dict.fromkeys(items))
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(f'"{item}"' for item in items[:most]) + rest
