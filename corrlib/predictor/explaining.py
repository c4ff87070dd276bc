"""How names were understood, in words, and descriptions that users give in their place."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.findings.frame import as_names
from corrlib.text.atlas import FAMILIAR, Atlas, Placed

CAUTION = (
    "A difference between sexes or ethnic groups reflects the samples that were studied, and says "
    "nothing of causes or merit. Never use these predictions as evidence about a group or a person."
)
_GROUP_LANDMARKS = ("female", "minority")
_GROUP_NAME = re.compile(
    r"\b(?:gender|(?:fe)?males?|wom[ae]n|men|boys?|girls?|race|racial|ethnic\w*|minorit\w+"
    r"|hispanic|latin[aox]|asian|caucasian|african|indigenous|non-?white)\b"
    r"|^(?:\w+ )?sex\b(?! \w)|^(?:white|black)\b(?![ -]\w)"
)
# The encoder gives every landmark some weight, and the small ones are noise.
_MOST_SHOWN, _LEAST_SHOWN = 7, 0.05
# The first kind of reason that applies is given.
_KINDS = ("unreadable", "unrelated", "same", "together", "apart")


def describe(atlas: Atlas, names: Sequence[str]) -> pd.DataFrame:
    """See `Predictor.describe`."""
    placed = atlas.place(names)
    weights = _weights(atlas, placed)
    return pd.DataFrame(
        {
            "name": names,
            "source": placed.source,
            "description": [atlas.landmarks.spell(row) for row in weights],
            "reversed": placed.sign < 0,
            "read_as": placed.text,
            "in_words": [atlas.landmarks.spell(row, in_words=True) for row in weights],
            "nearest": ["; ".join(near) for near in atlas.nearest(placed)],
            "familiarity": placed.familiarity.astype(float),
            "familiar": placed.familiarity >= FAMILIAR,
        }
    )


class Reasons:
    """Why names go together: the pair of landmarks that adds most to their implied correlation."""

    def __init__(self, atlas: Atlas, names: Sequence[str]) -> None:
        self._placed, self._landmarks = atlas.place(names), atlas.landmarks
        self._weights = _weights(atlas, self._placed)
        most = max(1, np.count_nonzero(self._weights, axis=1).max())
        self._used = np.argsort(self._weights == 0, axis=1, kind="stable")[:, :most]
        # Ties go to the later landmarks, whichever name comes first.
        order = 1 + 1e-9 * np.sqrt(np.arange(len(self._landmarks.names)))
        self._links = self._landmarks.correlations * np.outer(order, order)

    def find(self, one: int, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For one name with each of several others, all given by their positions: the position of
        the sentence in `SENTENCES`, and of the landmarks that fill its two blanks."""
        placed, weights, rows = self._placed, self._weights, np.arange(len(others))
        mine, theirs = self._used[one, : max(1, np.count_nonzero(weights[one]))], self._used[others]
        implied = placed.vector[others] @ placed.vector[one]
        toward = weights[others[:, None], theirs] * np.sign(implied)[:, None]
        paths = (self._links[:, mine] * weights[one, mine])[theirs] * toward[..., None]
        their_term, my_term = np.divmod(paths.reshape(len(others), -1).argmax(axis=1), len(mine))
        first, second = mine[my_term], theirs[rows, their_term]
        applies = {
            "unreadable": ~(placed.readable[one] & placed.readable[others]),
            "unrelated": (abs(implied) < 0.05) | (paths[rows, their_term, my_term] <= 0),
            "same": first == second,
            "together": self._links[first, second] > 0,
            "apart": np.ones(len(others), bool),
        }
        kind = np.argmax([applies[kind] for kind in _KINDS], axis=0)
        less = weights[one, first] < 0, weights[others, second] < 0
        return np.ravel_multi_index((kind, *less), (len(_KINDS), 2, 2)), first, second


def _sentence(kind: str, more: str, also: str) -> str:
    both = f"The first goes with {more} {{first}}, the second with {also} {{second}}, and those two"
    return {
        "unreadable": "A name could not be read, so there is no reason to give.",
        "unrelated": "Their descriptions have little in common.",
        "same": f"Both go with {more} {{first}}."
        if more == also
        else f"The first goes with {more} {{first}}, and the second with {also}.",
        "together": f"{both} tend to rise together.",
        "apart": f"{both} tend to move in opposite directions.",
    }[kind]


_CASES = list(product(_KINDS, ("more", "less"), ("more", "less")))
SENTENCES = [_sentence(kind, more, also) for kind, more, also in _CASES]
"""Every reason that can be given, with the blanks {first} and {second} for two landmarks."""
SWAPPED_SENTENCES = [_sentence(kind, also, more) for kind, more, also in _CASES]
"""Each of `SENTENCES` once the two names, and so the two landmarks, have changed places."""


def why(atlas: Atlas, x1: str, x2: str) -> str:
    """One sentence on the pair of landmarks that adds most to the implied correlation."""
    sentence, *ends = (found[0] for found in Reasons(atlas, [x1, x2]).find(0, np.array([1])))
    first, second = (atlas.landmarks.plain(atlas.landmarks.names[end]) for end in ends)
    return SENTENCES[sentence].format(first=first, second=second)


def caution(atlas: Atlas, names: Sequence[str]) -> str:
    """`CAUTION` if any name is a sex or an ethnic group, and otherwise nothing."""
    placed = atlas.place(names)
    columns = [atlas.landmarks.names.index(landmark) for landmark in _GROUP_LANDMARKS]
    described = abs(atlas.landmarks.to_weights(placed.vector)[:, columns]) >= 0.35
    return CAUTION if described.any() or any(map(_GROUP_NAME.search, placed.text)) else ""


def read_descriptions(
    atlas: Atlas, given: Mapping[str, str] | pd.DataFrame | str | Path
) -> dict[str, np.ndarray]:
    """Check a user's descriptions, and return each name's weights."""
    if isinstance(given, pd.DataFrame) and {"name", "description"} <= set(given):
        given = dict(zip(given["name"], given["description"], strict=True))
    if isinstance(given, Mapping):
        names = as_names(given, "descriptions")
        lines = [
            (f'"{name}"', name, str(text)) for name, text in zip(names, given.values(), strict=True)
        ]
    elif isinstance(given, str | Path):
        lines = _lines_of_file(given)
    else:
        raise CorrlibError(
            f"descriptions is a {type(given).__name__}. Give a file, or a dict such as "
            '{"AI anxiety": "anxiety 35 insecurity 25"}.'
        )
    found: dict[str, np.ndarray] = {}
    plain: dict[str, np.ndarray] = {}
    for where, name, description in lines:
        found[name] = atlas.landmarks.parse(description, where)
        text, sign = atlas.read(name)
        if (plain.setdefault(text, sign * found[name]) != sign * found[name]).any():
            raise CorrlibError(f'{where}: "{text}" already has another description. Keep one.')
    return found


def _lines_of_file(path: str | Path) -> list[tuple[str, str, str]]:
    """Each line's place, name and description. Blank lines, titles and a header are passed over."""
    from corrlib.reading import read_rows

    lines: list[tuple[str, str, str]] = []
    columns: list[int] = []
    for number, row in enumerate(read_rows(path), start=1):
        if any("|" in cell for cell in row):  # a bar comes before the commas that split the line
            row = [cell.strip() for cell in ", ".join(row).split("|")]
        where, headings = f"{Path(path).name}, line {number}", [cell.casefold() for cell in row]
        if not lines and {"name", "description"} <= set(headings):
            columns = [headings.index("name"), headings.index("description")]
            continue
        cells = [row[column] for column in columns if column < len(row)] if columns else row
        cells = [cell for cell in cells if cell]
        is_title = len(cells) == 1 and not (lines or columns or cells[0][-1].isdigit())
        if not cells or is_title or cells[0].startswith(("#", "```", "---")):
            continue
        if len(cells) == 1:
            raise CorrlibError(
                f"{where}: {cells[0]!r:.60} is not a name with a description. "
                "Write it like AI anxiety|anxiety 35 insecurity 25"
            )
        lines.append((where, cells[0], " ".join(cells[1:])))
    if not lines:
        raise CorrlibError(
            f"{path} has no descriptions. Write lines like AI anxiety|anxiety 35 insecurity 25"
        )
    return lines


def _weights(atlas: Atlas, placed: Placed) -> np.ndarray:
    """Each name's main weights, as the name is scored."""
    weights = atlas.weights(placed)
    for row in np.flatnonzero(~placed.listed):
        least = max(_LEAST_SHOWN, np.sort(abs(weights[row]))[-_MOST_SHOWN])
        weights[row, abs(weights[row]) < least] = 0
    return weights
