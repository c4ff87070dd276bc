"""The atlas: every variable as a blend of landmark variables whose correlations are known.

An `Atlas` turns any name into a vector: its description if it is listed, or else the encoder's
estimate. `names` first reads the name. `descriptions` reads the model-labelled text files in this
folder, and `tuning` teaches them to the sentence encoder. README.md gives the formats and the
rules for adding names.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from corrlib.errors import CorrlibError
from corrlib.findings.frame import as_names
from corrlib.storage import unpack_arrays
from corrlib.text.atlas.descriptions import Entry, Landmarks, cap
from corrlib.text.atlas.names import NameReader, Reading, core, spelling_key, split_occasion, tidy
from corrlib.text.encoder import TunedEncoder

__all__ = [
    "FAMILIAR",
    "SHIPPED",
    "Atlas",
    "Entry",
    "Landmarks",
    "Placed",
    "Reading",
    "core",
    "load_atlas",
    "spelling_key",
    "split_occasion",
    "tidy",
]

SHIPPED = Path(__file__).parents[2] / "shipped"
FILES = ("names.json", "places.npz", "tokenizer.json", "tokens.npz", "encoder.onnx")
FAMILIAR = 0.6
"""From this familiarity up, a name is placed about as well as if it were listed."""

# These were chosen on lines of the atlas that the encoder had not seen.
_NEIGHBOURS, _NEIGHBOURS_SHARE, _SHARPNESS, _DEFINITE = 8, 0.3, 20, 0.5
_REMEMBERED = 60_000


class Placed(NamedTuple):
    """Names as the atlas understands them, with one row for each in every array.

    Attributes
    ----------
    text, sign
        See `Reading`.
    vector
        Reversed where the name is. The dot product of two is the correlation that they imply.
    meaning
        A unit vector for the text. The cosine of two says how alike their wording is.
    source
        Who described it: "atlas", "encoder" or "yours".
    familiarity
        From 0 to 1: see `FAMILIAR`.
    """

    text: np.ndarray
    sign: np.ndarray
    vector: np.ndarray
    meaning: np.ndarray
    source: np.ndarray
    familiarity: np.ndarray

    @property
    def listed(self) -> np.ndarray:
        """Whether each name has a description, and was not estimated by the encoder."""
        return self.source != "encoder"

    @property
    def readable(self) -> np.ndarray:
        """False for other languages, gibberish and bare labels such as "Factor 2"."""
        return self.familiarity > 0

    def take(self, rows: np.ndarray) -> "Placed":
        return Placed(*(part[rows] for part in self))


@dataclass(frozen=True, eq=False)
class Atlas:
    """The descriptions and the tuned encoder, as a model's folder holds them.

    Attributes
    ----------
    files : dict
        The contents of the files that ``corrlib tune`` writes.
    yours : dict
        Weights that a user gave, by name. They come before the atlas's own.
    """

    files: dict[str, bytes] = field(repr=False)
    yours: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise CorrlibError(
                f"{folder} has no {missing[0]}. Give a folder that `corrlib tune` wrote."
            )
        return cls({name: (folder / name).read_bytes() for name in FILES})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            (folder / name).write_bytes(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.files, self.yours)

    def with_descriptions(self, descriptions: Mapping[str, np.ndarray]) -> Self:
        """A copy in which these names, and any synonyms that they have, get new weights."""
        yours = dict(self.yours)
        for name, weights in descriptions.items():
            text, sign = self.read(name)
            yours[spelling_key(text)] = sign * weights
        return replace(self, yours=yours)

    @cached_property
    def reader(self) -> NameReader:
        return NameReader(
            self._names,
            tokenize=lambda words: self._encoder.tokenize(words),
            vectors=lambda names: self.place(names).vector,
        )

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(self._names["landmarks"], self._places["correlations"])

    @property
    def constructs(self) -> list[str]:
        """The established constructs, each under its usual name, the `best_known` first."""
        return self._names["best_known"] + self._names["constructs"]

    @property
    def best_known(self) -> list[str]:
        """The few hundred constructs that are studied most."""
        return self._names["best_known"]

    @cached_property
    def general(self) -> list[str]:
        """The usual name on each line that was listed by field, and not taken from the corpus."""
        return [line.partition("|")[0] for line in self._names["lines"][: self._names["general"]]]

    def synonyms(self, name: str) -> list[str]:
        """All names on this one's line of the atlas, the usual one first, if it is listed."""
        row = self.reader.row(self.read(name).text)
        return [] if row is None else self._names["lines"][row].split("|")

    def usual(self, name: str) -> str | None:
        """The first of `synonyms`, if there are any."""
        return next(iter(self.synonyms(name)), None)

    def read(self, name: str) -> Reading:
        """What a name says once its coding, reversal, abbreviations and slips are resolved."""
        return self.reader.read(name)

    def place(self, names: Iterable[str]) -> Placed:
        """Read names, and find each one's description or have the encoder estimate it."""
        readings = [self.read(name) for name in as_names(names)]
        placed = self.place_texts([reading.text for reading in readings])
        sign = np.array([reading.sign for reading in readings], np.float32)
        return placed._replace(sign=sign, vector=placed.vector * sign[:, None])

    def place_texts(self, texts: Sequence[str]) -> Placed:
        """`place`, for texts that have been read already."""
        rows = np.array([self.reader.timeless_row(text) for text in texts], int)
        vector, meaning = self._vectors(rows), self._meanings(rows)
        familiarity = self._places["familiarity"][rows]
        source = np.where(rows < 0, "encoder", "atlas")
        if len(new := np.flatnonzero(rows < 0)):
            estimates = self.estimate([split_occasion(texts[k])[0] for k in new.tolist()])
            vector[new], meaning[new], familiarity[new] = estimates
        for place, text in enumerate(texts if self.yours else []):
            if (weights := self._yours(text)) is not None:
                vector[place] = self.landmarks.to_vectors(weights)
                source[place], familiarity[place] = "yours", 1
        sign = np.ones(len(texts), np.float32)
        return Placed(np.array(texts, object), sign, vector, meaning, source, familiarity)

    def weights(self, placed: Placed) -> np.ndarray:
        """The weights on the landmarks behind each vector, exactly as written where they were."""
        weights = self.landmarks.to_weights(placed.vector)
        for place in np.flatnonzero(placed.listed):
            text = placed.text[place]
            written = self._yours(text)
            if written is None:
                written = self._places["weights"][self.reader.timeless_row(text)] / 100
            weights[place] = placed.sign[place] * written
        return weights

    def nearest(self, placed: Placed, count: int = 5) -> list[list[str]]:
        """For each name, the other listed names that are most like it in wording."""
        lines = self._names["lines"]
        rows, _ = self._neighbours(placed.meaning, count + 1, self._names["general"])
        names = [[lines[row].partition("|")[0] for row in near] for near in rows]
        return [
            [name for name in near if name != text][:count]
            for near, text in zip(names, placed.text, strict=True)
        ]

    def estimate(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The vector, meaning and familiarity that the encoder gives each text."""
        known = self._estimates
        if len(known) > _REMEMBERED:
            known.clear()
        if fresh := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(fresh, zip(*self._estimate(fresh), strict=True), strict=True))
        return [np.array(part) for part in zip(*map(known.__getitem__, texts), strict=True)]

    def _yours(self, text: str) -> np.ndarray | None:
        keys = map(spelling_key, (text, split_occasion(text)[0]))
        return next((self.yours[key] for key in keys if key in self.yours), None)

    def _estimate(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The vector, meaning and familiarity of unlisted texts."""
        vector, meaning = np.hsplit(self._encoder(texts), [len(self.landmarks.names)])
        meaning = _unit(meaning)
        rows, likeness = self._neighbours(meaning, _NEIGHBOURS, len(self._names["lines"]))
        near = self._vectors(rows)
        shares = np.exp(_SHARPNESS * likeness)
        shares /= shares.sum(axis=1, keepdims=True)
        # An estimate is sound if like names are listed, they lie along it, and it is not vague.
        along = abs(np.einsum("nkd,nd->nk", _unit(near), _unit(vector)))
        definite = np.minimum(np.linalg.norm(vector, axis=1) / _DEFINITE, 1)
        familiarity = (likeness[:, 0] * (shares * along).sum(axis=1) * definite).clip(0.01, 0.99)
        familiarity *= [self.reader.is_english(text) for text in texts]
        vector += _NEIGHBOURS_SHARE * (np.einsum("nk,nkd->nd", shares, near) - vector)
        return cap(vector), meaning, familiarity

    def _neighbours(self, meaning: np.ndarray, count: int, among: int) -> tuple[np.ndarray, ...]:
        """The `count` of the first `among` lines with the closest meanings, and their cosines."""
        rows = np.empty((len(meaning), count), int)
        closest = np.empty((len(meaning), count), np.float32)
        for start in range(0, len(meaning), 64):
            block = slice(start, start + 64)
            cosines = meaning[block] @ self._all_meanings[:among].T
            for rank in range(count):
                best = np.arange(len(cosines)), cosines.argmax(axis=1)
                rows[block, rank], closest[block, rank] = best[1], cosines[best]
                cosines[best] = -1
        return rows, closest

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        return self.landmarks.to_vectors(self._places["weights"][rows] / np.float32(100))

    def _meanings(self, rows: np.ndarray | slice) -> np.ndarray:
        return _unit(self._places["meanings"][rows].astype(np.float32))

    @cached_property
    def _all_meanings(self) -> np.ndarray:
        return self._meanings(slice(None))

    @cached_property
    def _names(self) -> dict[str, Any]:
        return json.loads(self.files["names.json"])

    @cached_property
    def _places(self) -> dict[str, np.ndarray]:
        return unpack_arrays(self.files["places.npz"])

    @cached_property
    def _encoder(self) -> TunedEncoder:
        return TunedEncoder(*(self.files[name] for name in FILES[2:]))

    @cached_property
    def _estimates(self) -> dict[str, tuple[np.ndarray, ...]]:
        return {}


@cache
def load_atlas() -> Atlas:
    """The atlas of the shipped model."""
    return Atlas.load(SHIPPED / "atlas")


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
