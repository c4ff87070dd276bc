"""A forest plot: each study's correlation with its confidence interval, then their pooled value."""

from statistics import NormalDist

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corrlib.plots import AS_TYPED, canvas

MOST_WITH_NAMES = 60
LONGEST_LABEL = 32
STUDY_COLOUR, POOLED_COLOUR, PREDICTED_COLOUR = "0.35", "black", "#0072B2"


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
    count, named = len(studies), len(studies) <= MOST_WITH_NAMES
    figure, ax = canvas(ax, (6.4, 1.8 + 0.2 * (count if named else 20)), "constrained")
    r, n = studies["r"].to_numpy(float), studies["n"].to_numpy(float)
    z = np.arctanh(r.clip(-0.9999, 0.9999))
    half = NormalDist().inv_cdf(0.975) / np.sqrt(np.where(n > 3, n, np.nan) - 3)
    places = np.arange(count) if named else np.linspace(0, 19, count)
    ax.hlines(places, np.tanh(z - half), np.tanh(z + half), STUDY_COLOUR, lw=1 if named else 0.5)
    ax.plot(r, places, "s", color=STUDY_COLOUR, markersize=4 if named else 1.5)
    ticks = dict(zip(places, map(_label, studies.to_dict("records")), strict=True)) if named else {}
    ticks = ticks or {places.mean() if count else 0: f"{count or 'No'} studies"}
    bottom = places.max(initial=0)
    if pooled is not None:
        bottom += 1.5
        corners = pooled[["low", "r", "high", "r"]].astype(float).fillna(pooled["r"])
        ax.fill(corners, bottom + np.array([0, 0.4, 0, -0.4]), color=POOLED_COLOUR)
        ticks[bottom] = f"Pooled: {pooled['r']:z.2f}".replace("-", "−")
    if prediction is not None:
        bottom, row = bottom + 1.2, prediction.iloc[0]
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
    paper = paper if len(paper) <= LONGEST_LABEL else f"{paper[: LONGEST_LABEL - 1]}…"
    year = "" if pd.isna(study["year"]) else str(study["year"]).removesuffix(".0")
    size = "" if pd.isna(study["n"]) or ", n = " in paper else f", n = {study['n']:,.0f}"
    return f"{paper}{'' if year in paper else f' ({year})'}{size}"
