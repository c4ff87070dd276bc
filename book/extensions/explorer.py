"""Write what the explorer page loads: the shipped model's predictions, and Plotly.

Both are made at each build, so the page cannot fall behind the model.
"""

import json
from importlib.resources import files
from itertools import combinations
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import corrlib


def predictions() -> dict[str, Any]:
    """Every pair of the lexicon's constructs, in hundredths, in the order of `combinations`."""
    lines = (files("corrlib.text") / "lexicon/constructs.txt").read_text("utf-8").splitlines()
    areas, names = zip(*(line.split(" | ") for line in lines), strict=True)
    predicted = corrlib.load_model().predict(list(combinations(names, 2)))
    numbers = (predicted[["r", "low", "high"]] * 100).round().astype(int)
    familiar = predicted["familiar"].astype(int).tolist()
    return {"names": names, "areas": areas, "familiar": familiar, **numbers.to_dict("list")}


def write_assets(app: Sphinx, failure: Exception | None) -> None:
    if failure or app.builder.format != "html":
        return
    static = Path(app.outdir, "_static")
    data = json.dumps(predictions(), separators=(",", ":"))
    # A script, because browsers let a page in a local folder load scripts but not JSON.
    (static / "predictions.js").write_text(f"const PREDICTIONS = {data};\n", "utf-8")
    plotly = files("plotly") / "package_data/plotly.min.js"
    (static / plotly.name).write_bytes(plotly.read_bytes())


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", write_assets)
    return {"parallel_read_safe": True}
