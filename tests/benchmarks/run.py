"""Time every public function and command: ``python tests/benchmarks/run.py [WORD ...]``.

Words choose the cases whose names contain them. Results replace their own rows in the table that
the book shows. Run it on an idle machine, under Linux or macOS.
"""

import argparse
import contextlib
import csv
import multiprocessing
import os
import platform
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
TABLE = HERE.parents[1] / "book/reference/benchmarks.csv"
COLUMNS = ["Case", "Size", "Seconds", "Peak MB", "Times as long"]
BYTES_IN_MAXRSS = 1 if sys.platform == "darwin" else 1024


def apart(function, *arguments):
    """Call in a new process. Children inherit a parent's peak memory, so this one stays small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def listing():
    """Each case's name, module, sizes, unit, repeats and the case that it is a reference for."""
    for path in sorted(HERE.glob("cases_*.py")):
        import_module(path.stem)
    cases = import_module("harness").CASES
    return {
        name: vars(case) | {"prepare": None, "module": case.prepare.__module__}
        for name, case in cases.items()
    }


def time_function(module, name, size, folder):
    """Median seconds and peak memory, or the arguments if the case turns out to be a command."""
    import_module(module)
    case, seconds = import_module("harness").CASES[name], []
    os.chdir(folder)
    for seed in range(case.repeats):
        work = case.prepare(size, seed)
        if not callable(work):
            return [str(argument) for argument in work]
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def time_command(arguments, folder):
    log = Path(folder, "benchmark.log")
    with log.open("w") as output:
        started = time.perf_counter()
        command = [sys.executable, "-m", "corrlib", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(log.read_text())
    return time.perf_counter() - started, usage.ru_maxrss


def rounded(value, figures):
    return f"{float(f'{value:.{figures}g}'):g}"


def measure(case, size):
    with TemporaryDirectory() as folder:
        outcome = apart(time_function, case["module"], case["name"], size, folder)
        seconds, peak = time_command(outcome, folder) if isinstance(outcome, list) else outcome
    return {"Seconds": rounded(seconds, 3), "Peak MB": round(peak * BYTES_IN_MAXRSS / 1e6)}


def label(case, size):
    if size == 1:
        return f"1 {case['unit'].removesuffix('s')}"
    return f"{size:,} {case['unit']}" if isinstance(size, int) else f"{size} {case['unit']}".strip()


def arrange(cases, measured):
    """The rows of today's cases, each plain reference after the case that it is compared with."""
    order = list(cases)
    for case in sorted(cases.values(), key=lambda c: order.index(c["reference_for"] or c["name"])):
        for size in case["sizes"]:
            if row := measured.get((case["name"], label(case, size))):
                ours = case["reference_for"] and measured.get(
                    (case["reference_for"], label(cases[case["reference_for"]], size))
                )
                ratio = rounded(float(row["Seconds"]) / float(ours["Seconds"]), 2) if ours else ""
                yield row | {"Case": case["name"], "Size": label(case, size), COLUMNS[-1]: ratio}


def machine():
    processor = platform.processor()
    with contextlib.suppress(OSError, IndexError):
        about = Path("/proc/cpuinfo").read_text()
        processor = about.split("model name")[1].splitlines()[0].strip("\t :")
    return (
        f"Measured on {os.cpu_count()} cores ({processor}), {platform.system()}, "
        f"Python {platform.python_version()}.\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--smallest", action="store_true", help="try each case once; store nothing")
    options = parser.parse_args()
    cases, failed = apart(listing), []
    chosen = [c for name, c in cases.items() if any(w in name for w in options.words or [""])]
    if data := os.environ.get("CORRLIB_DATA"):  # cases run in folders of their own
        os.environ["CORRLIB_DATA"] = str(Path(data).resolve())
    if not chosen:
        parser.error(f"no case has such a name. They are: {'; '.join(cases)}")
    stored = csv.DictReader(TABLE.read_text().splitlines() if TABLE.exists() else [])
    measured = {(row["Case"], row["Size"]): row for row in stored}
    for case in chosen:
        for size in case["sizes"][:1] if options.smallest else case["sizes"]:
            key = case["name"], label(case, size)
            try:
                row = measured[key] = measure(case, size)
                print(f"{key[0]:44}{key[1]:>26}{row['Seconds']:>10} s{row['Peak MB']:>7} MB")
            except Exception as error:  # one broken case should not cost the others their run
                measured.pop(key, None)
                failed.append(f"{key[0]}, {key[1]}: {error!r}")
            sys.stdout.flush()
            if not options.smallest:
                with TABLE.open("w", newline="") as file:
                    table = csv.DictWriter(file, COLUMNS, lineterminator="\n")
                    table.writeheader()
                    table.writerows(arrange(cases, measured))
                TABLE.with_suffix(".txt").write_text(machine())
    sys.exit("\n".join(failed) or None)


if __name__ == "__main__":
    main()
