"""The figure that a plot is drawn in."""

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
