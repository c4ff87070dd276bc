"""A model on disk: a folder with its settings, its card, and weight files that hold no code."""

import inspect
import json
import os
import shutil
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.findings import corpus
from corrlib.findings.frame import index_names
from corrlib.storage import atomic_path

if TYPE_CHECKING:
    from corrlib.table_network import TableNetwork

FORMAT = 2
MANIFEST = "model.json"
CARD = "card.md"

_LIMITS = """\
The model predicts correlations as they were reported, with no correction for unreliability or
range restriction, from English names alone. It repeats the biases of its training findings,
including what was chosen for study and for publication. A prediction is not a finding, says
nothing of causes or of any individual, and replaces no study."""


class Saved(NamedTuple):
    """What a model's folder holds. `kind` is the name of the model's class."""

    kind: str
    settings: dict[str, Any]
    files: dict[str, bytes]
    card: str
    version: int = FORMAT


def write_folder(folder: str | Path, saved: Saved) -> None:
    """Write a model. An older one in that folder stays until the new one is complete."""
    folder = check_target(folder)
    previous = _previous(folder)
    manifest = {
        "format": saved.version,
        "kind": saved.kind,
        "settings": saved.settings,
        "files": {name: sha256(saved.files[name]).hexdigest() for name in sorted(saved.files)},
    }
    manifest["checksum"] = _digest(manifest)
    with atomic_path(folder) as staged:
        for name, content in saved.files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(content)
        (staged / CARD).write_text(saved.card, encoding="utf-8", newline="\n")
        (staged / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
        # No rename replaces a full folder, so the old model steps aside. If we are killed
        # before the new one takes its place, `_locate` finds it there.
        if check_target(folder).exists():
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
    shutil.rmtree(previous, ignore_errors=True)


def read_folder(folder: str | Path) -> Saved:
    """Read a model and verify its files. Users may edit or remove the card without harm."""
    folder = _locate(folder)
    manifest = _manifest(folder)
    files = {name: _contents(folder / name) for name in manifest["files"]}
    for name, expected in manifest["files"].items():
        if sha256(files[name]).hexdigest() != expected:
            raise CorrlibError(
                f"{folder} is damaged: {name} is missing or has changed. "
                "Restore the folder, or train the model again."
            )
    card = _contents(folder / CARD).decode(errors="replace")
    return Saved(manifest["kind"], manifest["settings"], files, card, manifest["format"])


def read_kind(folder: str | Path) -> str:
    """The name of the class that saved the folder."""
    return _manifest(_locate(folder))["kind"]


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


def make_card(kind: type, findings: pd.DataFrame, scores: str = "", credit: str = "") -> str:
    """The card, in Markdown, of a model of class `kind` that was trained on `findings`."""
    papers, years = findings["paper"].nunique(), pd.to_numeric(findings["year"], errors="coerce")
    data = f"{len(findings):,} findings on {len(index_names(findings)[0]):,} variables"
    data += f" from {papers:,} papers" if papers else ""
    data += f", {years.min():.0f} to {years.max():.0f}" if years.notna().any() else ""
    is_metabus = findings["paper"].astype(str).str.match(r"(JAP|PP)-\d").any()
    source = corpus.CREDIT if is_metabus else "whoever trained this model"
    sections = {
        "Data": f"{data}.",
        "Credit": f"The findings come from {source}. The idea is from Bagrow, Berenberg & "
        f"Bongard (2018). {credit}".strip(),
        "Terms": "corrlib's code is under the MIT licence. "
        + (corpus.TERMS if is_metabus else "The terms of the training findings also apply."),
        "Scores": scores or "None were measured in training. Use `corrlib.score` on new papers.",
        "Limits": _LIMITS,
    }
    summary = (inspect.getdoc(kind) or "").split("\n\n")[0]
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())
    return f"# {kind.__name__}\n\n{summary}\n{body}"


def open_older_estimator(files: dict[str, bytes], settings: dict[str, Any]) -> Any:
    """What a Predictor in format 1 knows. The other models' files are the same in both formats."""
    from corrlib.saving.format1 import FormatOneEstimator

    return FormatOneEstimator(files, settings)


def open_older_tables(files: dict[str, bytes]) -> "TableNetwork":
    """The table network of a Predictor in format 1."""
    from corrlib.saving.format1 import FormatOneTableNetwork

    return FormatOneTableNetwork.from_files(files)


def _locate(folder: str | Path) -> Path:
    """The folder that holds the model, also after a save that was killed at its last step."""
    folder = Path(folder).expanduser().resolve()
    return _previous(folder) if not folder.exists() and _previous(folder).exists() else folder


def _contents(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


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
