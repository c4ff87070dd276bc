"""A model on disk: its settings, its card, and weight files that hold no code."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corrlib.errors import CorrlibError
from corrlib.storage import atomic_path, checksum

if TYPE_CHECKING:
    from corrlib.table_network import TableNetwork

FORMAT = 2
MANIFEST = "model.json"
CARD = "card.md"


@contextmanager
def write_folder(
    folder: str | Path, kind: str, settings: dict[str, Any], card: str, version: int = FORMAT
) -> Iterator[Path]:
    """Yield an empty folder for weight files; it becomes `folder` once it is complete."""
    folder = check_target(folder)
    previous = _previous(folder)
    with atomic_path(folder) as staged:
        staged.mkdir()
        yield staged
        (staged / CARD).write_text(card, encoding="utf-8", newline="\n")
        weights = [path for path in _files(staged) if path != CARD]
        files = {name: checksum(staged / name) for name in weights}
        manifest = {"format": version, "kind": kind, "settings": settings, "files": files}
        manifest["checksum"] = _digest(manifest)
        (staged / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
        # No rename replaces a full folder, so the old model steps aside. If we are killed
        # before the new one takes its place, `locate` finds it there.
        if check_target(folder).exists():
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
    shutil.rmtree(previous, ignore_errors=True)


def check_target(folder: str | Path, megabytes: int = 0) -> Path:
    """Refuse a place where saving would fail, or destroy anything but a model's own files."""
    folder = Path(folder).expanduser().resolve()
    if folder.is_file():
        raise CorrlibError(f"{folder} is a file. A model is a folder: choose a new name.")
    parent = next((path for path in folder.parents if path.exists()), folder)
    if (free := shutil.disk_usage(parent).free // 10**6) < megabytes:
        raise CorrlibError(f"{parent} has {free} MB free. Make room for {megabytes} MB.")
    if not os.access(parent, os.W_OK | os.X_OK):
        raise CorrlibError(f"{folder} cannot be written. Choose a place where you may write.")
    if found := _files(folder):
        try:
            own = {MANIFEST, CARD, *_manifest(folder)["files"]}
        except CorrlibError:
            own = set()
        if others := [name for name in found if name not in own]:
            raise CorrlibError(
                f"{folder} holds {others[0]}, which is not part of a corrlib model, so it was "
                "left as it is. Choose a new or empty folder."
            )
    return folder


def locate(folder: str | Path) -> Path:
    """The folder that holds the model, also after a save that was killed at its last step."""
    folder = Path(folder).expanduser().resolve()
    return _previous(folder) if not folder.exists() and _previous(folder).exists() else folder


def read_kind(folder: str | Path) -> str:
    """The name of the class that saved the folder."""
    return _manifest(Path(folder))["kind"]


def read_settings(folder: str | Path) -> dict[str, Any]:
    """Verify every file of a model, and return its settings."""
    return read_folder(folder)[1]


def read_folder(folder: str | Path) -> tuple[int, dict[str, Any], dict[str, bytes]]:
    """A model's format, its settings and the contents of its files, all verified."""
    folder = Path(folder)
    manifest, files = _manifest(folder), {}
    for name, expected in manifest["files"].items():
        files[name] = (folder / name).read_bytes() if (folder / name).is_file() else b""
        if sha256(files[name]).hexdigest() != expected:
            raise CorrlibError(
                f"{folder} is damaged: {name} is missing or has changed. "
                "Restore the folder, or train the model again."
            )
    return manifest["format"], manifest["settings"], files


def open_older_estimator(files: dict[str, bytes], settings: dict[str, Any]) -> Any:
    """What a Predictor in format 1 knows. The other models' files are the same in both formats."""
    from corrlib.saving.format1 import FormatOneEstimator

    return FormatOneEstimator(files, settings)


def open_older_tables(files: dict[str, bytes]) -> "TableNetwork":
    """The table network of a Predictor in format 1."""
    from corrlib.saving.format1 import FormatOneTableNetwork

    return FormatOneTableNetwork.from_files(files)


def _manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise CorrlibError(
            f"{folder} is not a model: it has no {MANIFEST}. "
            "Give a folder that `corrlib train` or `save` wrote."
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format"] > FORMAT
        sound = newer or manifest["checksum"] == _digest(manifest)
    except (ValueError, KeyError, TypeError):
        sound = False
    if not sound:
        raise CorrlibError(
            f"{folder} is damaged: {MANIFEST} is unreadable or has changed. "
            "Restore the folder, or train the model again."
        )
    if newer:
        raise CorrlibError(
            f"{folder} has format {manifest['format']}, and this corrlib reads up to {FORMAT}. "
            "Upgrade corrlib."
        )
    return manifest


def _digest(manifest: dict[str, Any]) -> str:
    content = [manifest[part] for part in ("format", "kind", "settings", "files")]
    return sha256(json.dumps(content).encode()).hexdigest()


def _files(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in islice(files, 10_000))


def _previous(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.corrlib-previous")
