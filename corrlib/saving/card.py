"""The model card: what a model learned from, whom to credit, how it scored, and its limits."""

import inspect
from pathlib import Path

import pandas as pd

from corrlib.findings import corpus
from corrlib.findings.frame import index_names
from corrlib.saving.folder import CARD

_LIMITS = """\
The model predicts correlations as they were reported, with no correction for unreliability or
range restriction, from English names alone. It repeats the biases of its training findings,
including what was chosen for study and for publication. A prediction is not a finding, says
nothing of causes or of any individual, and replaces no study."""


def write_card(kind: type, findings: pd.DataFrame, scores: str = "", credit: str = "") -> str:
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


def read_card(folder: Path) -> str:
    """The card of a saved model. Users may edit or remove it without harming the model."""
    path = folder / CARD
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
