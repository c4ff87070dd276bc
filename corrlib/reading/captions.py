"""What a table's title and notes say about its numbers."""

import re

import numpy as np

from corrlib.reading import cells
from corrlib.reading.sheet import Sheet, listing, option

ALPHAS = "alpha|α|reliabilit|consistenc"
_COUNT = r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+"
SAMPLE_SIZE = re.compile(
    rf"\b(?P<symbol>[Nn](?:['’]?s)?|[Ss]ample sizes?|obs)(?: ?[=:] ?| (?:is|was) |"
    rf" (?:rang|var)\w+ (?:from|between) )(?P<n>{_COUNT})(?: ?(?:[-–—]|to|and) ?(?P<to>{_COUNT}))?"
)


def says(pattern: str, caption: str) -> bool:
    """Whether the caption matches a pattern, in any letter case."""
    return bool(re.search(pattern, caption, re.IGNORECASE))


def omits_decimals(caption: str) -> bool:
    """Whether the caption says that 24 stands for .24."""
    gone = "(omit|remov|dropp|suppress|without|left out)"
    return says(
        rf"decimal[^.]{{,40}}{gone}|{gone}[^.]{{,20}}decimal|(multiplied by|[×x]) ?100", caption
    )


def explains_diagonal(caption: str) -> bool:
    """Whether the caption puts SDs or roots of AVE on the diagonal, and not reliabilities."""
    what = r"\b(deviations?|SDs?|square roots?|AVEs?)\b"
    before = rf"{what}[^.;]{{,60}} (on|in|along) the (main )?diagonal"
    return says(rf"{before}|(?<!above the )(?<!below the )diagonal[^.;]{{,40}}{what}", caption)


def sample_size(sheet: Sheet, caption: str) -> float:
    """The sample size that a caption gives, or NaN if it gives none or several."""
    found = list(SAMPLE_SIZE.finditer(caption))
    # By convention N is the whole sample, and n a part of it.
    found = [match for match in found if match["symbol"][0] == "N"] or found
    sizes = {size_of(match) for match in found}
    if len(sizes) > 1:
        sheet.warn(
            f"The notes give several sample sizes ({listing(match[0] for match in found)}), so n "
            f"is missing. Give it with {option('n', int(min(sizes)))}."
        )
    if len(sizes) != 1 or min(sizes) < 2:
        return np.nan
    sheet.note(f"n is {min(sizes):,.0f}, from {found[0][0]!r}.")
    return min(sizes)


def size_of(match: re.Match[str]) -> float:
    """The number in a match of `SAMPLE_SIZE`, or the lower end of its range."""
    return min(cells.amount(count, "none") for count in (match["n"], match["to"] or match["n"]))
