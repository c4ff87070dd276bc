"""Compute the stored results that are stale. Finished runs are kept, so the command resumes."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from experiments import cache


def topics() -> list[str]:
    """The modules beside this one that have a function `run_all`."""
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    return [file.stem for file in files if "\ndef run_all(" in file.read_text(encoding="utf-8")]


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m experiments", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(topics())}; all by default")
    parser.add_argument(
        "--check", action="store_true", help="compute nothing; fail if a result is stale or unused"
    )
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - set(topics()):
        parser.error(f"there is no experiment called {min(unknown)}")

    cache.policy = cache.Policy("note" if options.check else "compute")
    problems = []
    for topic in options.names or topics():
        try:
            import_module(f"experiments.{topic}").run_all()
        except cache.StaleResultError as error:
            problems.append(f"{error}. The later results of {topic} were not checked.")
    own = cache.FULL or cache.TINY or cache.OWN_CORPUS
    if not (options.names or problems or own):
        unused = {path.name for path in cache.RESULTS.glob("[!.]*")} - cache.policy.asked.keys()
        problems += [f"No experiment makes results/{name}. Delete it." for name in sorted(unused)]
    if options.check:
        problems += [f"{name} is stale: {why}." for name, why in cache.policy.asked.items() if why]
    print("\n".join(problems) or f"All {len(cache.policy.asked)} results are up to date.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
