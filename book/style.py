"""The book's one style. Importing it sets the look of figures and tables."""

import io
from numbers import Integral, Real
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from bs4 import BeautifulSoup
from IPython.display import Image
from matplotlib.figure import Figure
from myst_nb import glue
from PIL import Image as Bitmap

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#777777"
# One colour for each model, in every chapter.
PREDICTOR, NETWORK, BASELINE, TABLE_NETWORK = BLUE, ORANGE, GREY, GREEN
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
# One name for each data set from outside the corpus.
DATA_SETS = {
    "spi_scales": "Personality scales (Condon 2017)",
    "configural_jobchar": "Job design (Humphrey 2007)",
    "boer16": "Leadership (Boer 2016)",
    "digman97": "Big Five (Digman 1997)",
    "hunter83": "Job performance (Hunter 1983)",
    "mathieu15": "Team cohesion (Mathieu 2015)",
    "nohe15a1": "Work and family (Nohe 2015)",
    "roorda11": "Teachers and pupils (Roorda 2011)",
    "all": "All together",
}

plt.rcParams.update(
    {
        "figure.figsize": (6.4, 3.6),
        "figure.constrained_layout.use": True,
        "font.size": 11,
        "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "axes.axisbelow": True,
        "grid.color": "0.9",
        "image.cmap": SEQUENTIAL,
        "legend.fontsize": 10,
        "legend.frameon": False,
    }
)


def text(value: Any, digits: int = 2) -> str:
    """A value as the book prints it: 114,791 or −0.49, and nothing for a missing one."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}".replace("-", "−")
    if isinstance(value, Real):
        return f"{value:z,.{digits}f}".replace("-", "−")
    return str(value)


def data_set(code: str) -> str:
    """The name that the book gives to an outside data set."""
    return DATA_SETS.get(code.removeprefix("metasem_"), code)


def quote(digits: int = 2, /, **values: Any) -> None:
    """Keep values for the prose, where ``{glue:text}`name``` stands for each.

    They are rounded first, so that nbval compares what the reader sees.
    """
    for name, value in values.items():
        glue(name, text(value, digits), display=False)


def figure(fig: Figure, name: str) -> None:
    """Show a figure, and keep it for a ``{glue:figure} name`` block with its caption."""
    drawn, small = io.BytesIO(), io.BytesIO()
    fig.savefig(drawn, dpi=150, facecolor="white", bbox_inches="tight")
    plt.close(fig)
    # Notebooks are committed with their outputs, and a palette makes a figure a third the size.
    bitmap = Bitmap.open(drawn).convert("RGB").quantize(256, Bitmap.Quantize.MAXCOVERAGE)
    bitmap.save(small, "png", optimize=True)
    glue(name, Image(small.getvalue(), width=round(bitmap.width / 1.5)))


class Table:
    """A table of text that shows in full, in a notebook and in the book."""

    def __init__(self, cells: pd.DataFrame, index: bool, words: list[bool]) -> None:
        self.cells, self.index, self.words = cells, index, words

    def __repr__(self) -> str:
        return self.cells.to_string(index=self.index)

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            html = self.cells.to_html(index=self.index, index_names=False, border=0)
        page = BeautifulSoup(html, "html.parser")
        for row in page.select("thead tr:last-child, tbody tr"):
            for cell, words in zip(row.find_all()[::-1], self.words[::-1], strict=False):
                if words:  # aligned left, where numbers are aligned right
                    cell["class"] = "words"
        return str(page)


def table(frame: pd.DataFrame | pd.Series, digits: int = 2, **formats: str) -> Table:
    """A frame rounded for reading, without its index if that only numbers the rows.

    `formats` gives some columns a format of their own, as in ``coverage=".0%"``.
    """
    frame = pd.DataFrame(frame)
    formats = {"n": ",.0f", "year": ".0f", "study": ".0f", "row": ".0f"} | formats

    def column(values: pd.Series) -> pd.Series:
        spec = formats.get(str(values.name))
        return values.astype(object).map(
            lambda value: (
                format(value, spec).replace("-", "−")
                if spec and isinstance(value, Real) and pd.notna(value)
                else text(value, digits)
            )
        )

    cells = pd.DataFrame({place: column(values) for place, (_, values) in enumerate(frame.items())})
    numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
    words = [values.str.match(r"[^\W\d]").any() for _, values in cells.items() if len(cells)]
    return Table(cells.set_axis(frame.columns, axis=1), not numbered, words)
