"""Regenerate missing or outdated results: ``python -m experiments [TOPIC ...]``, in ``book/``.

Finished runs are kept, so an interrupted command resumes. Delete a folder of ``book/results/`` to
have that run made again.
"""

import sys
from importlib import import_module

TOPICS = ["paper", "predictor", "ablation", "infilling", "search", "planning"]

for topic in sys.argv[1:] or TOPICS:
    print(f"Running {topic}", file=sys.stderr)
    import_module(f"experiments.{topic}").run_all()
