"""The one cache of long runs, keyed by their settings, data and code version."""

import functools
import json
import os
import platform
import shutil
import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

import corrlib
from corrlib.storage import atomic_path, cache_dir

RESULTS = Path(__file__).parents[1] / "results"
OWN_CORPUS = os.environ.get("CORRLIB_CORPUS")
FULL = os.environ.get("CORRLIB_FULL") == "1"
TINY = os.environ.get("CORRLIB_TINY") == "1"

Frames = dict[str, pd.DataFrame]


@functools.cache
def corpus() -> pd.DataFrame:
    """The findings that the chapters run on: metaBUS, or the file that CORRLIB_CORPUS names."""
    if not OWN_CORPUS:
        return corrlib.load_metabus()
    findings = corrlib.read_findings(OWN_CORPUS).reset_index(drop=True)
    return findings if "row" in findings else findings.assign(row=findings.index)


def run_key(findings: pd.DataFrame, settings: dict[str, Any], version: int) -> str:
    """A digest of everything that a run's outcome depends on."""
    data = pd.util.hash_pandas_object(findings[["x1", "x2", "r"]], index=False).to_numpy()
    text = json.dumps([settings, version], sort_keys=True)
    return sha256(data.tobytes() + text.encode()).hexdigest()[:16]


def work_dir(name: str, key: str) -> Path:
    """Where a run keeps what is too large for the book, such as its models."""
    return cache_dir() / "runs" / f"{name}-{key}"


def cached(
    name: str,
    compute: Callable[[], Frames],
    *,
    findings: pd.DataFrame,
    settings: dict[str, Any],
    version: int,
) -> Frames:
    """The frames that `compute` returns, computed only if no run with the same key is stored.

    The book's own runs are stored in ``book/results/``. With CORRLIB_FULL, CORRLIB_TINY or another
    corpus those are ignored, and the run is stored in the user's cache. Raise `version` whenever a
    change to the code changes the outcome.
    """
    key = run_key(findings, settings, version)
    folder = work_dir(f"result-{name}", key) if FULL or TINY or OWN_CORPUS else RESULTS / name
    record = folder / "run.json"
    if not record.exists() or json.loads(record.read_text())["key"] != key:
        started, cpu = time.perf_counter(), time.process_time()
        frames = compute()
        run = {
            "key": key,
            "command": f"python -m experiments {compute.__module__.rpartition('.')[2]}",
            "settings": settings,
            "version": version,
            "hardware": f"{os.cpu_count()} {platform.machine()} cores, {_device()}",
            "seconds": round(time.perf_counter() - started),
            "cpu_seconds": round(time.process_time() - cpu),
        }
        with atomic_path(folder) as staged:
            staged.mkdir()
            for label, frame in frames.items():
                frame.to_parquet(staged / f"{label}.parquet", compression="zstd")
            (staged / record.name).write_text(json.dumps(run, indent=1) + "\n")
            shutil.rmtree(folder, ignore_errors=True)
    return {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}


def _device() -> str:
    return "GPU present" if shutil.which("nvidia-smi") else "no GPU"
