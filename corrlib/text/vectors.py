"""Word vectors, from the sentence encoder or streamed from a word2vec text file."""

import gzip
import re
import zlib
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm

from corrlib.errors import CorrlibError
from corrlib.storage import download
from corrlib.text.encoder import encode

WIDTH = 300
# Validation loss fell faster with vectors of length 6 than of about 1 or 17.
LENGTH = 6
NUMBERBATCH_URL = "https://conceptnet.s3.amazonaws.com/downloads"
# Path and sha256. No checksum has been published for 17.06; gzip's own guards its download.
NUMBERBATCH = {
    "numberbatch-17.06": ("2017/numberbatch/numberbatch-en-17.06.txt.gz", None),
    "numberbatch-19.08": (
        "2019/numberbatch/numberbatch-en-19.08.txt.gz",
        "90e57611eb71077ada9fd0b011fd0206de8ec13d035aced40b81b1a4d549c6a2",
    ),
}


def as_source(source: str | Path) -> str:
    """A source's name, or a path made absolute so that a saved model can find it again."""
    return str(
        source if source in ("encoder", *NUMBERBATCH) else Path(source).expanduser().resolve()
    )


def credit(source: str) -> str:
    """Whom a model card credits for the vectors of a source."""
    if source in NUMBERBATCH:
        return "Word vectors: ConceptNet Numberbatch (Speer, Chin & Havasi 2017; CC BY-SA 4.0)."
    if source == "encoder":
        return "Word vectors: derived from all-MiniLM-L6-v2 (Apache 2.0)."
    return f"Word vectors: {Path(source).name}, under that file's terms."


def word_vectors(words: Sequence[str], source: str = "encoder") -> np.ndarray:
    """One float32 vector for each word, and zeros for a word that the source lacks.

    Parameters
    ----------
    source : str
        "encoder"; "numberbatch-17.06" (the paper's) or "numberbatch-19.08", which are downloaded
        once; or the path of a word2vec text file, gzipped if its name ends in ``.gz``.
    """
    if source == "encoder":
        return encoder_vectors(words)
    if source in NUMBERBATCH:
        path, sha256 = NUMBERBATCH[source]
        return read_word2vec(download(f"{NUMBERBATCH_URL}/{path}", Path(path).name, sha256), words)
    return read_word2vec(Path(source), words)


def encoder_vectors(words: Sequence[str]) -> np.ndarray:
    """The first 300 of the sentence encoder's 384 numbers for each word, at a fixed length.

    No corpus affects them, so nothing leaks from one split to another, and every word has one.
    """
    vectors = encode(words)[:, :WIDTH]
    return LENGTH * vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def read_word2vec(path: Path, words: Sequence[str]) -> np.ndarray:
    """Pick the vectors of `words` out of a word2vec text file, holding one line at a time.

    Numberbatch's conventions are understood: English terms may begin ``/c/en/``, and a term with
    two digits in a row has every digit written ``#``.
    """
    masked = [re.sub(r"\d", "#", word) if re.search(r"\d\d", word) else word for word in words]
    wanted = {word.encode() for word in chain(words, masked)}
    found: dict[str, np.ndarray] = {}
    number = 1
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            count, width = map(int, file.readline(100).decode("utf-8-sig").split())
            bar = tqdm(file, "Reading word vectors", count, delay=2, leave=False, disable=None)
            for line in filter(bytes.strip, bar):
                number += 1
                term, _, numbers = line.removeprefix(b"/c/en/").partition(b" ")
                if term in wanted:
                    vector = np.array(numbers.split(), np.float32).reshape(width)
                    found.setdefault(term.decode(), np.asarray_chkfinite(vector))
    except ValueError as error:
        expected = f"a word and {width} numbers" if number > 1 else "two counts, such as '10 300'"
        raise CorrlibError(
            f"{path}, line {number}: expected {expected}. Give a word2vec file in text format."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise CorrlibError(
            f"Could not read word vectors from {path}: {getattr(error, 'strerror', 0) or error}. "
            f"Put a whole file there, or train with 'encoder' or one of {list(NUMBERBATCH)}."
        ) from error
    if number <= count:
        raise CorrlibError(
            f"{path} announces {count:,} words and has {number - 1:,}. Fetch the whole file again."
        )
    vectors = np.zeros((len(words), width), np.float32)
    for row, (word, mask) in enumerate(zip(words, masked, strict=True)):
        vectors[row] = found.get(word, found.get(mask, 0))
    return vectors
