"""A correlation table as a heat map, with reported and predicted cells on separate scales."""

import math
import textwrap
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corrlib.plots import AS_TYPED, canvas

# Both diverge from white and are safe for colour-blind readers.
REPORTED_COLOURS, PREDICTED_COLOURS = "RdBu_r", "PuOr_r"
MOST_WITH_NUMBERS = 14
MOST_WITH_NAMES = 160
LONGEST_LABEL = 36


def heatmap(
    matrix: pd.DataFrame,
    predicted: pd.DataFrame | np.ndarray,
    *,
    groups: Sequence[str] | None = None,
    limit: float = 1.0,
    unfamiliar: Collection[str] = (),
    caption: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw a correlation table as in Figure 3A of Bagrow, Berenberg and Bongard (2018).

    Small tables show their numbers, with predicted ones in brackets so that the mark survives
    printing in grey. Large tables get a larger figure, and thin out their names past 160.

    Parameters
    ----------
    matrix
        Square, with the variables' names as its index. Missing cells are grey.
    predicted
        Square and boolean: True where a cell was predicted.
    groups
        A label for each variable, such as its paper. Runs of one label are ruled off and named
        in place of the variables.
    limit
        Both scales run from -limit to limit.
    unfamiliar
        Names to set in grey italics, because the model does not know them well.
    caption
        Text to put under the figure.
    ax
        Axes to draw in. Without them the figure is sized to fit the table.
    """
    predicted = np.asarray(predicted, dtype=bool)
    values = matrix.to_numpy(float, copy=True)
    np.fill_diagonal(values, np.nan)
    size = len(values)
    side = 7.0 if groups is not None else float(np.clip(4.5 + 0.1 * size, 6, 18))
    side = max(side, 2.5 + 0.5 * size) if size <= MOST_WITH_NUMBERS else side
    figure, ax = canvas(ax, (side + 1.2, side), "compressed")
    ax.set_facecolor("0.85")
    ax.grid(False)
    scales = [("Reported r", ~predicted, REPORTED_COLOURS, 0.53)]
    scales.append(("Predicted r", predicted, PREDICTED_COLOURS, 0.0))
    for label, shown, colours, bottom in scales:
        cells = np.where(shown, values, np.nan)
        image = ax.imshow(cells, cmap=colours, vmin=-limit, vmax=limit, interpolation="nearest")
        ax.figure.colorbar(image, cax=ax.inset_axes((1.03, bottom, 0.03, 0.47)), label=label)
    if groups is None:
        _name_variables(ax, [str(name) for name in matrix.index], unfamiliar)
    else:
        _name_groups(ax, list(groups))
    lines = []
    if size <= MOST_WITH_NUMBERS:
        _write_numbers(ax, values, predicted, limit)
        if predicted.any():
            lines.append("Values in [brackets] are predicted, not observed")
    if unfamiliar and groups is None:
        lines.append("Names in grey italics are unfamiliar to the model")
    ax.set_xlabel("\n".join([*lines, *textwrap.wrap(caption, 70)]), **AS_TYPED)
    return figure


def _label(ax: Axes, places: np.ndarray, labels: list[str], points: float) -> None:
    half = LONGEST_LABEL // 2
    # Cut the middle, because long names often differ only at the end ("... (Time 2)").
    labels = [s if len(s) <= LONGEST_LABEL else f"{s[:half]}…{s[1 - half :]}" for s in labels]
    slant = 45 if len(labels) <= 25 else 90
    slanted: dict[str, Any] = {"rotation_mode": "anchor", "ha": "right", "va": "center"}
    ax.set_yticks(places, labels, fontsize=points, **AS_TYPED)
    ax.set_xticks(places, labels, fontsize=points, rotation=slant, **slanted, **AS_TYPED)
    ax.tick_params(length=0, pad=5)


def _name_variables(ax: Axes, names: list[str], unfamiliar: Collection[str]) -> None:
    step = math.ceil(len(names) / MOST_WITH_NAMES)
    shown = names[::step]
    height = ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi * 72
    _label(ax, np.arange(0, len(names), step), shown, min(10.0, 0.95 * height / len(shown)))
    for name, label in zip(shown * 2, ax.get_xticklabels() + ax.get_yticklabels(), strict=False):
        if name in unfamiliar:
            label.set(color="0.45", fontstyle="italic")


def _name_groups(ax: Axes, groups: list[str]) -> None:
    starts = [i for i, group in enumerate(groups) if i == 0 or group != groups[i - 1]]
    edges = np.array([*starts, len(groups)]) - 0.5
    for edge in edges[1:-1]:
        ax.axhline(edge, color="0.3", linewidth=0.4)
        ax.axvline(edge, color="0.3", linewidth=0.4)
    _label(ax, (edges[:-1] + edges[1:]) / 2, [str(groups[i]) for i in starts], 9)


def _write_numbers(ax: Axes, values: np.ndarray, predicted: np.ndarray, limit: float) -> None:
    for i, j in np.argwhere(np.isfinite(values)):
        number = f"{values[i, j].round(2):z.2f}".replace("0.", ".").replace("-", "\u2212")
        ax.text(
            j,
            i,
            f"[{number}]" if predicted[i, j] else number,
            ha="center",
            va="center",
            fontsize=9,
            fontstyle="italic" if predicted[i, j] else "normal",
            color="white" if abs(values[i, j]) > 0.6 * limit else "black",
        )
