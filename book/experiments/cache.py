"""The one cache of long runs, keyed by their source, their settings and their data."""

import functools
import json
import os
import platform
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import corrlib
from corrlib.storage import atomic_path, cache_dir
from experiments.sources import digests

RESULTS = Path(__file__).parents[1] / "results"
OWN_CORPUS = os.environ.get("CORRLIB_CORPUS")
FULL = os.environ.get("CORRLIB_FULL") == "1"
TINY = os.environ.get("CORRLIB_TINY") == "1"

Frames = dict[str, pd.DataFrame]
Data = pd.DataFrame | Sequence[pd.DataFrame]


class StaleResultError(RuntimeError):
    """A stored result is missing, or was made by other code, settings or data."""


@dataclass
class Policy:
    """What `cached` does with a stale result: "raise", "compute", or "note" it and go on."""

    when_stale: str = "raise"
    asked: dict[str, str] = field(default_factory=dict)
    """Each result that was asked for, with the reason why it is stale, or "" if it is not."""


policy = Policy()


@functools.cache
def corpus() -> pd.DataFrame:
    """The findings that the chapters run on: metaBUS, or the file that CORRLIB_CORPUS names."""
    if not OWN_CORPUS:
        return corrlib.load_metabus()
    findings = corrlib.read_findings(OWN_CORPUS).reset_index(drop=True)
    return findings if "row" in findings else findings.assign(row=findings.index)


def run_key(code: Callable[..., Any], findings: Data, settings: dict[str, Any]) -> str:
    """A digest of the source that `code` can reach, of every column, and of the settings."""
    return _key(_describe(code, findings, settings))


def work_dir(name: str, key: str) -> Path:
    """Where a run keeps what is too large for the book, such as its models."""
    return cache_dir() / "runs" / f"{name}-{key}"


def cached(
    name: str, compute: Callable[[], Frames], *, findings: Data, settings: dict[str, Any]
) -> Frames:
    """The stored frames that `compute` returned.

    The result is keyed by all the source that the function around `compute` can reach (see
    `experiments.sources`). Pass what that function gets from its caller, or from a file outside
    the project, as `findings` (a frame or a list of frames) or in `settings`.

    The book's own runs are in ``book/results/``, and only ``python -m experiments`` computes them.
    With CORRLIB_FULL, CORRLIB_TINY or another corpus those are ignored, and a run is computed when
    it is first asked for and stored in the user's cache.
    """
    run = _describe(compute, findings, settings)
    topic = getattr(compute, "func", compute).__module__.rpartition(".")[2]
    command, own = f"python -m experiments {topic}", FULL or TINY or OWN_CORPUS
    folder = work_dir(f"result-{name}", _key(run)) if own else RESULTS / name
    policy.asked[name] = reason = _why_stale(folder, run)
    if reason and (policy.when_stale == "compute" or (own and policy.when_stale == "raise")):
        if policy.when_stale == "compute":
            print(f"Computing {name}: {reason}.", file=sys.stderr)
        _store(folder, compute, {"key": _key(run), "command": command} | run)
    elif reason and (policy.when_stale == "raise" or not folder.exists()):
        raise StaleResultError(f"The result {name} is stale: {reason}. In book/, run: {command}")
    return {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}


def _describe(code: Callable[..., Any], findings: Data, settings: dict[str, Any]) -> dict[str, Any]:
    frames = [findings] if isinstance(findings, pd.DataFrame) else findings
    return {
        "settings": json.loads(json.dumps(settings)),
        "data": [_digest_frame(frame) for frame in frames],
        "sources": digests(code),
    }


def _key(run: dict[str, Any]) -> str:
    parts = [run["settings"], run["data"], sorted(set(run["sources"].values())), TINY]
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def _digest_frame(frame: pd.DataFrame) -> str:
    """A digest of a frame's values, whatever types this version of pandas keeps them in."""
    digest = sha256()
    for label in sorted(frame.columns):
        column = frame[label]
        digest.update(f"{label}\0".encode() + column.isna().to_numpy().tobytes())
        if pd.api.types.is_numeric_dtype(column):
            digest.update(np.asarray(column.dropna(), "<f8").tobytes())
        else:
            digest.update("\0".join(map(str, column.dropna().tolist())).encode())
    return digest.hexdigest()[:16]


def _why_stale(folder: Path, run: dict[str, Any]) -> str:
    if not (folder / "run.json").exists():
        return "it has not been computed"
    stored = json.loads((folder / "run.json").read_bytes())
    if stored["key"] == _key(run):
        return ""
    changed = [f"its {part}" for part in ("settings", "data") if stored.get(part) != run[part]]
    then, now = stored.get("sources", {}), run["sources"]
    differing = set(then.values()) ^ set(now.values())
    changed += sorted(
        {name for name, digest in [*then.items(), *now.items()] if digest in differing}
    )
    more = f" and {len(changed) - 6} more" if len(changed) > 6 else ""
    return f"{', '.join(changed[:6])}{more} changed"


def _store(folder: Path, compute: Callable[[], Frames], run: dict[str, Any]) -> None:
    started, cpu_started = time.perf_counter(), time.process_time()
    frames = compute()
    device = "GPU present" if shutil.which("nvidia-smi") else "no GPU"
    record = {
        "hardware": f"{os.cpu_count()} {platform.machine()} cores, {device}",
        "seconds": round(time.perf_counter() - started),
        "cpu_seconds": round(time.process_time() - cpu_started),
    }
    with atomic_path(folder) as staged:
        staged.mkdir()
        for label, frame in frames.items():
            frame.to_parquet(staged / f"{label}.parquet", compression="zstd")
        (staged / "run.json").write_text(json.dumps(record | run, indent=1) + "\n")
        shutil.rmtree(folder, ignore_errors=True)
