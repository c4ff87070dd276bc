"""Figures drawn from plain frames, and the canvas and the file that each is drawn in."""

from io import BytesIO
from pathlib import Path
from typing import Any, Literal, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# For labels that hold users' names, in which a dollar sign starts no formula.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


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
    drawn, dpi = BytesIO(), min(200, 2800 / figure.get_figwidth())
    # In memory first: matplotlib hides a full disk behind another error when it writes a PDF.
    figure.savefig(drawn, format=path.suffix[1:].lower(), dpi=dpi, bbox_inches="tight")
    path.write_bytes(drawn.getvalue())
