"""The correlations of a square table: its triangles, its diagonal and its scale."""

from functools import partial

import numpy as np
import pandas as pd

from corrlib.findings.reading import captions
from corrlib.findings.reading.bare import bare_blocks
from corrlib.findings.reading.captions import says
from corrlib.findings.reading.cells import (
    amount,
    bracketed,
    decimal_mark,
    each,
    is_gap,
    numbers,
    sample_size,
)
from corrlib.findings.reading.grid import Grid, arrange
from corrlib.findings.reading.layout import find_blocks
from corrlib.findings.reading.options import Options, option
from corrlib.findings.reading.sheets import Sheet, listing

_PLACES = {"lower": "below the diagonal", "upper": "above the diagonal"}


def read_square(sheet: Sheet, options: Options) -> pd.DataFrame:
    """The findings of a sheet's square tables. `part` tells its tables and samples apart."""
    if any(cell.startswith(("PREDICTED ", "REPAIRED ")) for cell in sheet.cells[:3, :2].ravel()):
        raise sheet.error(
            "this matrix holds predicted or repaired cells, which must not pass for findings. "
            "Read the tables that it was made from, or its list of cells."
        )
    grids = arrange(sheet, find_blocks(sheet, options) or bare_blocks(sheet, options), options)
    frames = []
    for place, grid in enumerate(grids, 1):
        title = f"table {place}" if len(grids) > 1 else ""
        for sample, frame in _Table(sheet, grid, options).samples().items():
            frames.append(frame.assign(part=", ".join(filter(None, [title, sample]))))
    return pd.concat(frames)


class _Table:
    """One table, with a row and a column for every variable."""

    def __init__(self, sheet: Sheet, grid: Grid, options: Options) -> None:
        self.sheet, self.grid, self.options, self.caption = sheet, grid, options, grid.caption
        across = [name for _, columns, _ in grid.panels for name in columns]
        leading = [name for name in across[:1] if name not in grid.rows]
        self.names = names = pd.Index(dict.fromkeys([*leading, *grid.rows, *across]), dtype=object)
        self.text = {k: np.full((len(names),) * 2, "", dtype=object) for k in ("r", "n", "df")}
        for rows, columns, parts in grid.panels:
            at = np.ix_(names.get_indexer(pd.Index(rows)), names.get_indexer(pd.Index(columns)))
            for kind, cells in parts.items():
                self.text[kind][at] = cells
        self.values = numbers(self.text["r"])
        self.decimal = decimal_mark(self.text["r"][self.text["r"] != ""])
        self.i, self.j = np.triu_indices(len(names), 1)
        self.said = captions.triangles(self.caption)

    def samples(self) -> dict[str, pd.DataFrame]:
        """The findings, under a label for each sample if the table has two."""
        self.sheet.notes.append(f"Read a square table of {len(self.names):,} variables.")
        if (slipped := self._described("sd") < 0).any():
            name = self.names[int(slipped.argmax())]
            raise self.sheet.error(f"the SD of {name} is negative. Put its cells back in place.")
        chosen = self._triangles()
        return {
            self._label(sides[0]) if len(chosen) > 1 else "": self._findings(sides, len(chosen) > 1)
            for sides in chosen
        }

    def _label(self, side: str) -> str:
        label = self.said.label.get(side)
        return f"{label} ({_PLACES[side]})" if label else _PLACES[side]

    def _side(self, side: str, square: np.ndarray) -> np.ndarray:
        return square[self.j, self.i] if side == "lower" else square[self.i, self.j]

    def _pair(self, pair: int | np.integer) -> str:
        return f"{self.names[self.i[pair]]} / {self.names[self.j[pair]]}"

    def _triangles(self) -> list[list[str]]:
        """For each sample, the triangles that hold it."""
        lower, upper = (self._side(side, self.values) for side in _PLACES)
        asked, both = self.options.triangle, np.isfinite(lower + upper)
        differ = both & ~np.isclose(lower, upper, rtol=0, atol=1e-6)
        used = [side for side in _PLACES if np.isfinite(self._side(side, self.values)).any()]
        if len(used) == 2 and asked in _PLACES:
            self.sheet.notes.append(f"Only the cells {_PLACES[asked]} were read, as asked.")
            return [[asked]]
        if len(used) == 2 and (asked == "both" or (differ.any() and self.said.two_samples)):
            self.sheet.notes.append(f"The triangles are two samples. {self.said.sentence}".strip())
            return [["lower"], ["upper"]]
        if not differ.any():
            where = _PLACES[used[0]] if len(used) == 1 else "on both sides of the diagonal"
            self.sheet.notes.append(f"The correlations are {where}, and each pair counts once.")
            return [list(_PLACES)]
        for side, other, values in (("lower", "upper", upper), ("upper", "lower", lower)):
            if len(values) > 1 and (values == 0).all():
                self.sheet.notes.append(f"The zeros {_PLACES[other]} only fill the space.")
                return [[side]]
            if says(r"\bp[- ]?values?", self.said.sentence) and self._like_p(other):
                self.sheet.notes.append(f"The cells {_PLACES[other]} are p values, as noted.")
                return [[side]]
        raise self.sheet.error(self._disagreement(differ, both))

    def _like_p(self, side: str) -> bool:
        values, cells = self._side(side, self.values), self._side(side, self.text["r"])
        tiny = (values < 0.0015) | each(lambda cell: cell.startswith("<"), cells, bool)
        return bool(not ((values < 0) | (values > 1)).any() and tiny.mean() > 0.1)

    def _disagreement(self, differ: np.ndarray, both: np.ndarray) -> str:
        below, above = (self._side(side, self.text["r"]) for side in _PLACES)
        pairs = (
            f"{self._pair(pair)} is {below[pair]} below and {above[pair]} above the diagonal"
            for pair in np.flatnonzero(differ)
        )
        count, total = int(differ.sum()), int(both.sum())
        share = f"all {total}" if count == total > 1 else f"{count} of {total}"
        text = f"{share} pairs differ between the triangles: {listing(pairs, count, 3)}. "
        for side, other in (("upper", "lower"), ("lower", "upper")):
            if count * 2 > total and self._like_p(side):
                return (
                    text + f"The {side} one looks like p values: use {option('triangle', other)}."
                )
        if self.said.sentence:
            text += f"The note says: {self.said.sentence:.300} "
        return text + (
            f"Correct the table, or choose a triangle with {option('triangle', 'lower')} or upper. "
            "Choose both if they are two samples."
        )

    def _findings(self, sides: list[str], one_of_two: bool) -> pd.DataFrame:
        def merged(square: np.ndarray) -> np.ndarray:
            first, last = (self._side(side, square) for side in (sides[0], sides[-1]))
            return np.where(np.isnan(first), last, first)

        r = merged(self.values)
        self._name_gaps(sides, np.isnan(r))
        scale = self._scale(r[np.isfinite(r)])
        variances, reliabilities = self._diagonal(scale, r)
        r = r / scale / np.sqrt(variances[self.i] * variances[self.j])
        in_lower = np.isfinite(self._side("lower", self.values)) & ("lower" in sides)
        places = np.array([self.grid.rows.get(name, 0) for name in self.names])
        rows = places[np.where(in_lower, self.j, self.i)]
        if (wrong := np.abs(r) > 1).any():
            pair = int(wrong.argmax())
            raise self.sheet.error(
                f"r of {self._pair(pair)} is {r[pair]:g}, outside -1 to 1. Correct the cell.",
                rows[pair],
            )
        if len(ones := np.flatnonzero(r == 1)):
            pairs = listing(map(self._pair, ones), len(ones))
            self.sheet.warn(f"r is exactly 1 for {pairs}. Check that no row has slipped sideways.")
        frame = pd.DataFrame({"x1": self.names[self.i], "x2": self.names[self.j], "r": r})
        read = partial(sample_size, decimal=self.decimal)
        n = np.fmin(merged(each(read, self.text["n"])), merged(each(read, self.text["df"])) + 2)
        if np.isfinite(n).any():
            self.sheet.notes.append("Each pair has its own n, from the rows under its r.")
        elif len(sides) == 1 and (one_of_two or self.said.n):
            n[:] = self.said.n.get(sides[0], np.nan)
            if not self.said.n:
                self.sheet.warn(f"The notes do not say which n belongs {_PLACES[sides[0]]}.")
        elif np.isfinite(sizes := self._described("n")).any():
            n = np.minimum(sizes[self.i], sizes[self.j])
            self.sheet.notes.append("A pair's n is the smaller N of its two variables.")
        else:
            n[:] = captions.sample_size(self.sheet, self.caption)
        frame["n"] = n
        # With two samples in one table, nothing says whose the descriptives are.
        if not one_of_two and not self.said.two_samples:
            column = self._described("reliability")
            column = np.where(column > 1, column / scale, column)
            described = {kind: self._described(kind) for kind in ("mean", "sd")}
            described["reliability"] = np.where(np.isnan(column), reliabilities, column)
            for kind, values in described.items():
                if np.isfinite(values).any():
                    frame[f"{kind}1"], frame[f"{kind}2"] = values[self.i], values[self.j]
        return frame.set_axis(rows + 1)[np.isfinite(r)]

    def _described(self, kind: str) -> np.ndarray:
        cells = [self.grid.described.get(kind, {}).get(name, "").strip("()") for name in self.names]
        read = sample_size if kind == "n" else amount
        return np.array([read(cell, self.decimal) for cell in cells])

    def _name_gaps(self, sides: list[str], missing: np.ndarray) -> None:
        bad: dict[int, str] = {}
        for side in sides:
            cells = self._side(side, self.text["r"])
            unreadable = np.flatnonzero(missing & ~each(is_gap, cells, bool))
            bad |= {int(pair): cells[pair] for pair in unreadable}
        self.sheet.refuse_bracketed_negatives(bad.values(), self.values)
        if bad:
            places = (f"{self._pair(pair)} ({cell!r})" for pair, cell in bad.items())
            self.sheet.warn(f"Could not read, and left missing: {listing(places, len(bad), 20)}.")
        if empty := int(missing.sum()) - len(bad):
            pairs = (self._pair(pair) for pair in np.flatnonzero(missing) if pair not in bad)
            self.sheet.notes.append(f"The table has no value for: {listing(pairs, empty)}.")

    def _scale(self, r: np.ndarray) -> float:
        """What the printed numbers must be divided by."""
        largest = np.abs(r).max(initial=0)
        scale, reason = self.options.divide_by, "as asked"
        if largest <= 1 or self.options.covariance:
            return 1  # an option may be meant for another of several tables
        if scale is None and (r % 1 == 0).all():
            printed = self.text["r"][np.isfinite(self.values)]
            scale = 1000 if np.mean([says(r"^\D*\d{3}", x) for x in printed[:500]]) > 0.6 else 100
            reason = "because the note says that decimals are omitted"
            if not captions.omits_decimals(self.caption):
                raise self.sheet.error(
                    f"the cells are whole numbers up to {largest:g}, and no note says why. If "
                    f"decimal points were left out, divide them with {option('divide_by', scale)}. "
                    f"If they are covariances, use {option('covariance', True)}."
                )
        if scale:
            self.sheet.notes.append(f"Correlations were divided by {scale:g}, {reason}.")
        return scale or 1

    def _diagonal(self, scale: float, r: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variances (1 in a correlation table) and the reliabilities on the diagonal."""
        cells, bare = self.text["r"].diagonal(), self.values.diagonal().copy()
        ones, nothing = np.ones(len(cells)), np.full(len(cells), np.nan)
        if self.options.covariance:
            if not (bare > 0).all():
                name = self.names[int(np.argmin(bare > 0))]
                raise self.sheet.error(f"{name} has no variance on the diagonal. Add it.")
            self.sheet.notes.append("Covariances were converted to correlations, as asked.")
            return bare, nothing
        if (bare == 0).all() and not (r < 0).any() and self.options.covariance is None:
            raise self.sheet.error(
                "the diagonal is 0 and no cell is negative, so these look like p values. If they "
                f"are correlations, use {option('covariance', False)}."
            )
        bare[(bare == 1) | (bare == scale) | (bare == 0).all()] = np.nan
        bare /= scale
        inside = each(bracketed, cells)
        alphas = np.where(np.isnan(bare), np.where(inside > 1, inside / scale, inside), bare)
        if captions.explains_diagonal(self.caption):
            return ones, nothing
        if len(seen := bare[np.isfinite(bare)]):
            if (seen < -0.4).all() and (seen > -1).all():
                self.sheet.warn(
                    f"The diagonal is negative ({seen[0]:g}), as a spreadsheet stores "
                    f"({-seen[0]:g}). It was read as positive reliabilities."
                )
                alphas = np.abs(alphas)
            elif self.options.covariance is None and not self._are_reliabilities(seen):
                place = int(np.nanargmax(bare if seen.max() > 1 else -bare))
                raise self.sheet.error(
                    f"the diagonal is not 1 ({self.names[place]} has {cells[place]}). If these are "
                    f"covariances, convert them with {option('covariance', True)}. If they are "
                    "correlations, check that no row has slipped sideways, and use "
                    f"{option('covariance', False)}."
                )
        alphas[~((alphas > 0) & (alphas <= 1))] = np.nan
        if np.isfinite(alphas).any():
            self.sheet.notes.append("The numbers on the diagonal were kept as reliabilities.")
        return ones, alphas

    def _are_reliabilities(self, diagonal: np.ndarray) -> bool:
        """Whether bare numbers on the diagonal are alphas. Variances can be below 1 too."""
        squares = self._described("sd") ** 2
        if diagonal.max() > 1 or np.allclose(squares, self.values.diagonal(), atol=0.02):
            return False
        if says("alpha|α|reliabilit|consistenc", self.caption):
            return bool(diagonal.min() > 0.3)
        if says("covarianc", self.caption) or diagonal.min() < 0.55:
            return False
        # Only a number that cannot exceed 1 is printed without its leading zero.
        text = self.text["r"].ravel()
        typical = diagonal.min() >= 0.7 or any(cell.startswith(".") for cell in text)
        return bool(
            (typical and np.allclose(diagonal, diagonal.round(2)))
            or says("correlat", self.caption)
            or any("*" in cell for cell in text)
            or np.isfinite(squares).any()
        )
