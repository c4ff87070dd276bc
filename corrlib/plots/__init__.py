"""Figures drawn from plain frames: the canvas and the file that each needs, and the forest plot."""

from io import BytesIO
from pathlib import Path
from statistics import NormalDist
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corrlib.findings.fisher import fisher

# For labels that hold users' names, in which a dollar sign starts no formula.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
MOST_NAMED_STUDIES = 60
LONGEST_STUDY_LABEL = 32
STUDY_COLOUR, POOLED_COLOUR, PREDICTED_COLOUR = "0.35", "black", "#0072B2"


def canvas(
    ax: Axes | None, size: tuple[float, float], layout: Literal["constrained", "compressed"]
) -> tuple[Figure, Axes]:
    """The user's axes and their figure, or else new ones of `size` inches."""
    if ax is not None:
        return cast(Figure, ax.get_figure(root=True)), ax
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=size, layout=layout)
    plt.close(figure)  # left open, it would show twice in a notebook and pile up in a script
    return figure, ax


def write_picture(figure: Figure, path: Path) -> None:
    """Write a figure in the format of the path's suffix, at most about 2,800 pixels wide."""
    dpi = min(200, 2800 / figure.get_figwidth())
    # In memory first: matplotlib hides a full disk behind another error when it writes a PDF.
    drawn = BytesIO()
    figure.savefig(drawn, format=path.suffix[1:].lower(), dpi=dpi, bbox_inches="tight")
    path.write_bytes(drawn.getvalue())


def forest(
    studies: pd.DataFrame,
    pooled: pd.Series | None,
    prediction: pd.DataFrame | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw studies in order of their r, with 95% confidence intervals where n is known.

    Parameters
    ----------
    studies
        paper (or else study), year, n and r. Past 60 studies their names are left off.
    pooled
        r, low and high of the mean, drawn as a diamond.
    prediction
        One row with r, low and high, drawn below it.
    ax
        Axes to draw in. Without them the figure is sized to fit the studies.
    """
    studies = studies.sort_values("r", kind="stable")
    count = len(studies)
    named = count <= MOST_NAMED_STUDIES
    figure, ax = canvas(ax, (6.4, 1.8 + 0.2 * (count if named else 20)), "constrained")
    r, n = studies["r"].to_numpy(float), studies["n"].to_numpy(float)
    z = fisher(r)
    half = NormalDist().inv_cdf(0.975) / np.sqrt(np.where(n > 3, n, np.nan) - 3)
    places = np.arange(count) if named else np.linspace(0, 19, count)
    ax.hlines(places, np.tanh(z - half), np.tanh(z + half), STUDY_COLOUR, lw=1 if named else 0.5)
    ax.plot(r, places, "s", color=STUDY_COLOUR, markersize=4 if named else 1.5)
    if named and count:
        ticks = dict(zip(places, map(_label, studies.to_dict("records")), strict=True))
    else:
        ticks = {places.mean() if count else 0: f"{count or 'No'} studies"}
    bottom = places.max(initial=0)
    if pooled is not None:
        bottom += 1.5
        corners = pooled[["low", "r", "high", "r"]].astype(float).fillna(pooled["r"])
        ax.fill(corners, bottom + np.array([0, 0.4, 0, -0.4]), color=POOLED_COLOUR)
        ticks[bottom] = f"Pooled: {pooled['r']:z.2f}".replace("-", "−")
    if prediction is not None:
        bottom += 1.2
        row = prediction.iloc[0]
        ax.hlines(bottom, row["low"], row["high"], PREDICTED_COLOUR, lw=2)
        ax.plot(row["r"], bottom, "o", color=PREDICTED_COLOUR)
        ticks[bottom] = f"Predicted for a new study: {row['r']:z.2f}".replace("-", "−")
    ax.axvline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.set_yticks(list(ticks), list(ticks.values()), fontsize=9, **AS_TYPED)
    ax.set_xticks([-1, -0.5, 0, 0.5, 1])
    ax.set(xlim=(-1, 1), ylim=(bottom + 1, -1), xlabel="Correlation, r")
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.set_title(title[:200], wrap=False, fontsize=10, loc="right", **AS_TYPED)
    return figure


def _label(study: dict) -> str:
    paper = str(study.get("study", "Study") if pd.isna(study["paper"]) else study["paper"])
    if len(paper) > LONGEST_STUDY_LABEL:
        paper = f"{paper[: LONGEST_STUDY_LABEL - 1]}…"
    year = "" if pd.isna(study["year"]) else str(study["year"]).removesuffix(".0")
    size = "" if pd.isna(study["n"]) or ", n = " in paper else f", n = {study['n']:,.0f}"
    return f"{paper}{'' if year in paper else f' ({year})'}{size}"
