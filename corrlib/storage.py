"""Files: the cache folder, verified downloads, writes that never leave half a file, and formats."""

import hashlib
import io
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from platformdirs import user_cache_path

from corrlib.errors import CorrlibError

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = r"^(\s*[=+\-@])"
_BLOCK = 50_000


def cache_dir() -> Path:
    """The folder for downloads and derived files: ``CORRLIB_CACHE``, or the user's cache."""
    return Path(os.environ.get("CORRLIB_CACHE") or user_cache_path("corrlib")).expanduser()


def check_new(target: Path, overwrite: bool) -> None:
    """Refuse to replace a folder, or a file unless the user has asked for that."""
    if target.is_dir():
        raise CorrlibError(f"{target} exists, and is a folder. Choose another name.")
    if target.exists() and not overwrite:
        raise CorrlibError(
            f"{target} exists. Choose another name, or add --overwrite (in Python, overwrite=True)."
        )


@contextmanager
def atomic_path(target: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `target` only if the block ends without an error.

    A file that is replaced keeps its permissions.
    """
    target = Path(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            staged = Path(scratch, target.name)
            yield staged
            if target.exists():
                shutil.copymode(target, staged)
            staged.replace(target)
    except OSError as error:
        raise CorrlibError(
            f"Could not write {target}: {error.strerror or error}. "
            "Check that the folder is writable and has room."
        ) from error


def pack_arrays(arrays: Mapping[str, Any]) -> bytes:
    """Arrays as the contents of a NumPy archive."""
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def unpack_arrays(content: bytes) -> dict[str, Any]:
    """The arrays in what `pack_arrays` gave. No code in it is run."""
    return dict(np.load(io.BytesIO(content)))


def checksum(path: str | Path) -> str:
    """The sha256 of a file."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def find_file(name: str) -> Path | None:
    """The file of this name in ``CORRLIB_DATA`` or else in the cache, if there is one."""
    folders = filter(None, [os.environ.get("CORRLIB_DATA"), cache_dir()])
    paths = (Path(folder, name).expanduser() for folder in folders)
    return next((path for path in paths if path.is_file()), None)


def download(url: str, name: str, sha256: str | None) -> Path:
    """Return a verified copy of a file, from ``CORRLIB_DATA``, the cache or `url`, in that order.

    A damaged copy in the cache is downloaded again. A failed download leaves nothing behind.
    """
    found = find_file(name)
    if found and sha256 in (None, checksum(found)):
        return found
    target = cache_dir() / name
    if found and found != target:
        raise CorrlibError(
            f"{found} is damaged or another version: its sha256 is not {sha256}. "
            f"Replace it with {url}"
        )

    import pooch

    pooch.get_logger().setLevel("ERROR")
    fetch = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=(4, 20))
    with atomic_path(target) as staged:
        try:
            pooch.retrieve(url, sha256, name, staged.parent, downloader=fetch)
        except (OSError, ValueError) as error:
            # pooch raises a plain ValueError for a checksum, and passes on all other errors.
            cause = f"{type(error).__name__}: {error!s:.400}"
            if type(error) is ValueError:
                cause = "it has the wrong checksum"
            raise CorrlibError(
                f"Could not download {url} ({cause}). Mend that and try again, or download it "
                f"yourself and put it at {target} or in the folder that CORRLIB_DATA names."
            ) from error
    return target


def write_csv(frame: pd.DataFrame, target: Path | IO[bytes], *, index: bool = False) -> None:
    """Write UTF-8 CSV, with an apostrophe before any text that a spreadsheet would evaluate.

    Arrow spells the cells and joins them, several times faster than ``DataFrame.to_csv``.
    """
    if index:
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    with target.open("wb") if isinstance(target, Path) else nullcontext(target) as file:
        file.write(",".join(_spell(frame.columns.to_series()).to_pylist()).encode() + b"\n")
        blocks = (frame.iloc[start : start + _BLOCK] for start in range(0, len(frame), _BLOCK))
        with ThreadPoolExecutor(2) as threads:
            file.writelines(threads.map(_lines, blocks))


def _lines(block: pd.DataFrame) -> Any:
    """Rows as the bytes of their lines."""
    rows = pc.binary_join_element_wise(*(_spell(column) for _, column in block.items()), ",")
    lines = pc.binary_join_element_wise(rows, "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _spell(column: pd.Series) -> Any:
    """A column as the text of its cells. Decimals keep every digit."""
    if column.dtype.kind == "f":
        numbers = pa.array(column.to_numpy(na_value=float("nan")), from_pandas=True)
        text = numbers.cast("string")
        whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 1e9))
        return pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text).fill_null("")
    codes, distinct = column.factorize()  # each distinct value is spelled once
    text = pa.array(list(map(str, distinct)), pa.string())
    is_text = pa.array([isinstance(value, str) for value in distinct], pa.bool_())
    text = pc.if_else(is_text, pc.replace_substring_regex(text, _FORMULA, r"'\1"), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    text = pc.if_else(pc.match_substring_regex(text, '[",\n\r]'), quoted, text)
    return text.take(pa.array(codes, mask=codes < 0)).fill_null("")
