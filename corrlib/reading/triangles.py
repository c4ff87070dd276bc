"""The findings of a square table: slipped rows, whose each triangle is, and the diagonal."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from corrlib.reading import cells
from corrlib.reading.cells import SAMPLE_SIZE, SIDE, bracketed, each, is_gap, says
from corrlib.reading.records import Log, first_few, option
from corrlib.reading.variables import DESCRIPTIVES, Square

_PLACES = {"lower": "below the diagonal", "upper": "above the diagonal"}
_OTHER = {"lower": "upper", "upper": "lower"}
_SAMPLES = r"\b((sub)?samples?|stud(y|ies)|groups?|cohorts?|(wo)?men|(fe)?males?|boys|girls)\b"
# Numbers that share a table with its correlations and are not a second sample's correlations.
_DERIVED = (
    r"\bp[- ]?values?|significance levels?|corrected|attenuat|partial|covarianc|latent|squared"
    r"|shared variance|htmt|spearman|standard errors|controlling"
    r"|(within|between)[- ](person|subject|group|individual|team)|-level\b|\blevel[- ]?[12]"
    r"|\b(time|wave|t) ?[12]\b|pretest|follow-up"
)


class _Sample(NamedTuple):
    """The triangles that hold one sample's correlations."""

    sides: list[str]
    label: str = ""
    n: float | None = None  # of one of two samples, and NaN if the notes do not give it

    def take(self, square: Square, matrix: np.ndarray) -> np.ndarray:
        """Each pair's number, from whichever of the triangles has it."""
        first, last = (square.side(side, matrix) for side in (self.sides[0], self.sides[-1]))
        return np.where(np.isnan(first), last, first)


def from_squares(squares: list[Square], log: Log) -> pd.DataFrame:
    """The findings of a grid's square tables. `part` tells its tables and samples apart."""
    log.used.update(["covariance", "rectangle"])
    frames = []
    for place, square in enumerate(squares, 1):
        log.note(f"Read a square table of {len(square.names):,} variables.")
        _check_descriptives(square, log)
        _check_diagonal(square, log)
        _check_row_ends(square, log)
        if square.caption.unusual:
            log.warn(f"These are {square.caption.unusual} correlations.")
        table = square.group or (f"table {place}" if len(squares) > 1 else "")
        for sample in _find_samples(square, log):
            part = ", ".join(filter(None, [table, sample.label]))
            frames.append(_findings(square, sample, log).assign(part=part))
    return pd.concat(frames)


def _slipped(square: Square, row: int | np.integer, sign: str, log: Log, sure: bool = True) -> None:
    """Stop at a row that has slipped sideways, or warn if it could as well have a gap."""
    text = (
        f"row of {square.names[row]} may have slipped sideways: {sign}. Put its cells back under "
        "their headings. If they are right, write NA in its empty cells, and any alpha in brackets."
    )
    if sure or log.grid.separator == " ":  # spaces cannot leave a gap
        raise log.error(f"the {text}", square.rows[row])
    log.warn(f"The {text}")


def _check_descriptives(square: Square, log: Log) -> None:
    unread = []
    for kind, printed in square.descriptives.items():
        for name, cell, value in zip(square.names, printed, square.described(kind), strict=True):
            if np.isnan(value) and not is_gap(cell):
                unread.append(f"{kind} of {name} ({cell!r})")
    for name, cell in zip(square.names, square.text["r"].diagonal(), strict=True):
        if says(r"\d", cell) and np.isnan([cells.number(cell), bracketed(cell)]).all():
            unread.append(f"diagonal of {name} ({cell!r})")
    if unread:
        log.warn(
            f"Could not read, and left missing: {first_few(unread)}. If a spreadsheet has turned "
            "numbers into dates, type them again."
        )
    sds = square.described("sd")
    for row, cell in enumerate(square.descriptives["sd"]):
        if sds[row] < 0 or "*" in cell:
            _slipped(square, row, f"its SD is {cell}", log)


def _check_diagonal(square: Square, log: Log) -> None:
    """Look for a cell that has moved off the diagonal to the left, or an r that has moved on."""
    text, diagonal = square.text["r"], square.text["r"].diagonal()
    bare = np.abs(square.values.diagonal()) < 1  # an alpha without brackets, or else an r
    empty = (diagonal == "") & square.has_column
    alone = empty.sum() == 1 and np.isnan(square.described("mean")).all()
    for row in np.flatnonzero(empty[1:] & any(diagonal)) + 1:
        left, value = text[row, row - 1], square.values[row, row - 1]
        belongs = np.isfinite(bracketed(left)) or (
            left in diagonal and (value == 1 or is_gap(left))
        )
        # A single item has no alpha, and may well have a dash or a high r before the gap.
        might = is_gap(left) or (bare.any() and value >= 0.65 and "*" not in left)
        if left and (belongs or (might and (alone or _is_out_of_line(square, row)))):
            _slipped(square, row, f"{left} stands just before its empty diagonal cell", log)
    noted = square.caption.alphas and np.isnan(each(bracketed, diagonal)).all()
    explained = noted or square.caption.roots or (square.values.diagonal() > 1).any()
    if bare.sum() == 1 and not explained and log.options.covariance is None:
        row = bare.argmax()
        described = [printed[row] for printed in square.descriptives.values() if printed.any()]
        left_a_gap = "" in text[row] + text[:, row] or "" in described
        if left_a_gap or log.grid.separator == " ":
            _slipped(square, row, f"it alone has a number, {diagonal[row]}, on the diagonal", log)


def _check_row_ends(square: Square, log: Log) -> None:
    """Look for a row whose last cell is empty, in a triangle that is otherwise complete."""
    sides = _sides_used(square)
    if len(sides) != 1:
        return
    printed = square.side(sides[0], square.text["r"])
    if sides == ["upper"]:
        rows, last = square.i, square.j == len(square.names) - 1
    else:
        rows = square.j
        last = (square.j == square.i + 1) & (square.text["r"].diagonal()[rows] == "")
        if last.sum() == len(square.names) - 1 and all(map(is_gap, printed[last])):
            raise log.error("every row ends before the diagonal. Put the headings in place.")
    if (printed == "").sum() == 1 or log.grid.separator == " ":
        for row in rows[last & (printed == "")]:
            _slipped(square, row, "it ends a cell early", log, sure=_is_out_of_line(square, row))


def _is_out_of_line(square: Square, row: int | np.integer) -> bool:
    """Whether a row's mean, say, is so far below all others that it may be an SD or an r."""
    return any(x[row] * 2 < np.delete(x, row).min() for x in map(square.described, DESCRIPTIVES))


def _sides_used(square: Square) -> list[str]:
    return [side for side in _PLACES if np.isfinite(square.side(side, square.values)).any()]


def _find_samples(square: Square, log: Log) -> list[_Sample]:
    """One sample, or one on each side of the diagonal. Triangles that differ unexplained stop."""
    asked = log.options.triangle
    sentence = square.caption.sides
    values = {side: square.side(side, square.values) for side in _PLACES}
    used = _sides_used(square)
    differ = np.abs(values["lower"] - values["upper"]) > 1e-6
    named = _named_samples(sentence)
    described = len(square.caption.sizes) >= 2 or says(_SAMPLES, sentence)
    two_samples = bool(sentence) and described and not says(_DERIVED, sentence)
    both = {side: named.get(side, _Sample([side], _PLACES[side], np.nan)) for side in _PLACES}
    if len(used) == 2 or asked in used:
        log.used.add("triangle")
    if len(used) == 2 and asked in _PLACES:
        log.note(f"Only the cells {_PLACES[asked]} were read, as asked.")
        return [both[asked]._replace(label="") if named or two_samples else _Sample([asked])]
    if len(used) == 2 and (asked == "both" or (differ.any() and two_samples)):
        log.note(f"The triangles are two samples. {sentence}".strip())
        return list(both.values())
    if not differ.any():
        where = _PLACES[used[0]] if len(used) == 1 else "on both sides of the diagonal"
        log.note(f"The correlations are {where}, and each pair counts once.")
        return [_Sample(list(_PLACES))]
    for side, other in _OTHER.items():
        if len(differ) > 1 and (values[other] == 0).all():
            log.note(f"The zeros {_PLACES[other]} only fill the space.")
            return [_Sample([side])]
        if says(r"\bp[- ]?values?", sentence) and _share_like_p(square, other) > 0.1:
            log.note(f"The cells {_PLACES[other]} are p values, as noted.")
            return [_Sample([side])]
    total = int(np.isfinite(values["lower"] + values["upper"]).sum())
    raise log.error(_how_they_differ(square, np.flatnonzero(differ), total))


def _share_like_p(square: Square, side: str) -> float:
    """The share of a triangle that is as tiny as p values often are, or 0 if it cannot be p."""
    values, printed = square.side(side, square.values), square.side(side, square.text["r"])
    if not len(values) or ((values < 0) | (values > 1)).any():
        return 0
    return ((values < 0.0015) | each(lambda cell: cell.startswith("<"), printed, bool)).mean()


def _named_samples(sentence: str) -> dict[str, _Sample]:
    """Each side's sample, if each clause holds one of both: "men (n = 9) below, women ..."."""
    first: dict[str, int] = {}
    for match in SIDE.finditer(sentence):
        first.setdefault(str(match.lastgroup), match.start())
    sizes = list(SAMPLE_SIZE.finditer(sentence))
    if not len(first) == len(sizes) == 2:
        return {}
    in_clauses = min(first.values()) < sizes[1].start() and sizes[0].start() < max(first.values())
    samples = {}
    for side, size in zip(first, sizes, strict=True):
        before = sentence[: size.start()].rstrip(" (,")
        name = re.split(r"[.,;:)] |\b(?:for|and|are|the|of|in|from) ", before)[-1]
        label = f"{name} ({_PLACES[side]})" if name else _PLACES[side]
        samples[side] = _Sample([side], label, cells.size_of(size))
    return samples if in_clauses or says("respectively", sentence) else {}


def _how_they_differ(square: Square, pairs: np.ndarray, total: int) -> str:
    below, above = (square.side(side, square.text["r"]) for side in _PLACES)
    shown = first_few(
        pairs,
        3,
        lambda p: f"{square.pair(p)} is {below[p]} below and {above[p]} above the diagonal",
    )
    share = f"all {total}" if len(pairs) == total > 1 else f"{len(pairs)} of {total}"
    text = f"{share} pairs differ between the triangles: {shown}. "
    for side, other in _OTHER.items():
        if len(pairs) * 2 > total and _share_like_p(square, other) > 0.1:
            return text + f"The {other} one looks like p values: use {option('triangle', side)}."
    if square.caption.sides:
        text += f"The note says: {square.caption.sides:.300} "
    return text + (
        "Look for a typing error or a row that has slipped sideways, or choose a triangle with "
        f"{option('triangle', 'lower')} or upper. Choose both if they are two samples."
    )


def _findings(square: Square, sample: _Sample, log: Log) -> pd.DataFrame:
    i, j = square.i, square.j
    r = sample.take(square, square.values)
    _name_gaps(square, sample, np.isnan(r), log)
    described = {kind: square.described(kind) for kind in ("mean", "sd", "reliability")}
    if log.options.covariance:
        variances = square.values.diagonal()
        if len(lacking := square.names[~(variances > 0)]):
            raise log.error(f"{lacking[0]} has no variance on the diagonal. Add it.")
        log.note("Covariances were converted to correlations, as asked.")
        r = r / np.sqrt(variances[i] * variances[j])
    else:
        _refuse_p_values(square, sample, r, log)
        scale = _scale(square, r[np.isfinite(r)], log)
        r = r / scale
        alphas = described["reliability"]
        alphas[alphas > 1] /= scale
        np.copyto(alphas, _reliabilities(square, scale, log), where=np.isnan(alphas))
    in_lower = np.isfinite(square.side("lower", square.values)) & ("lower" in sample.sides)
    rows = square.rows[np.where(in_lower, j, i)]
    if (np.abs(r) > 1).any():
        pair = np.argmax(np.abs(r) > 1)
        wrong = f"r of {square.pair(pair)} is {r[pair]:g}, outside -1 to 1. Correct the cell."
        raise log.error(wrong, rows[pair])
    if len(ones := np.flatnonzero(r == 1)):
        pairs = first_few(ones, show=square.pair)
        log.warn(f"r is exactly 1 for {pairs}. Check that no row has slipped sideways.")
    n = _sizes(square, sample, log)
    columns = {"x1": square.names[i].tolist(), "x2": square.names[j].tolist(), "r": r, "n": n}
    for kind, values in described.items():
        # With two samples in one table, nothing says whose the descriptives are.
        if sample.n is None and np.isfinite(values).any():
            columns |= {f"{kind}1": values[i], f"{kind}2": values[j]}
    return pd.DataFrame(columns, rows + 1)[np.isfinite(r)]


def _sizes(square: Square, sample: _Sample, log: Log) -> np.ndarray | float:
    read = partial(cells.headcount, decimal=square.decimal)
    n, df = (sample.take(square, each(read, square.text[kind])) for kind in ("n", "df"))
    if np.isfinite(n := np.fmin(n, df + 2)).any():
        log.note("Each pair has its own n, from the rows under its r.")
        return n
    if sample.n is not None:
        if np.isnan(sample.n):
            log.warn(f"The notes do not say which n belongs {_PLACES[sample.sides[0]]}.")
        return sample.n
    if np.isfinite(n := square.described("n")).sum() > 1:
        log.note("A pair's n is the smaller N of its two variables.")
        return np.minimum(n[square.i], n[square.j])
    if n[0] >= 2:  # one N under the first column, as Stata's esttab prints it
        log.note(f"n is {n[0]:,.0f}, the table's only N.")
        return n[0]
    return cells.stated_size(square.caption, log)


def _name_gaps(square: Square, sample: _Sample, missing: np.ndarray, log: Log) -> None:
    bad: dict[int, str] = {}
    for side in sample.sides:
        text = square.side(side, square.text["r"])
        bad |= {int(p): text[p] for p in np.flatnonzero(missing) if not is_gap(text[p])}
    cells.check_minus_signs(bad.values(), square.values, log)
    words = [cell for cell in bad.values() if not says(r"\d|^n\.?s", cell)]
    if words and log.grid.separator == " ":
        raise log.error(f"{words[0]!r} stands in place of a correlation.")
    if bad:
        places = first_few(bad, 20, lambda pair: f"{square.pair(pair)} ({bad[pair]!r})")
        log.warn(f"Could not read, and left missing: {places}.")
    if empty := [pair for pair in np.flatnonzero(missing) if pair not in bad]:
        log.note(f"The table has no value for: {first_few(empty, show=square.pair)}.")


def _refuse_p_values(square: Square, sample: _Sample, r: np.ndarray, log: Log) -> None:
    own = square.values.diagonal()
    tiny = max(_share_like_p(square, side) for side in sample.sides)
    like_p = (own == 0).all() or (np.isnan(own).all() and tiny > 1 / 3 and len(r) > 1)
    if like_p and not (r < 0).any() and log.options.covariance is None:
        raise log.error(
            "no cell is negative, and the diagonal or many cells are 0, so these look like "
            f"p values. If they are correlations, use {option('covariance', False)}.",
            square.rows[0],
        )


def _scale(square: Square, r: np.ndarray, log: Log) -> float:
    """What the printed numbers must be divided by."""
    largest = np.abs(r).max(initial=0)
    if largest <= 1:
        return 1  # an option may be meant for another of several tables
    if asked := log.options.divide_by:
        log.used.add("divide_by")
        log.note(f"Correlations were divided by {asked:g}, as asked.")
        return asked
    if (r % 1 != 0).any():
        return 1
    printed = square.text["r"][np.isfinite(square.values)][:500]
    scale = 1000 if np.mean([says(r"^\D*\d{3}", cell) for cell in printed]) > 0.6 else 100
    if not square.caption.decimals_omitted:
        raise log.error(
            f"the cells are whole numbers up to {largest:g}, and no note says why. If decimal "
            f"points were left out, divide them with {option('divide_by', scale)}. If they are "
            f"covariances, use {option('covariance', True)}."
        )
    reason = "the note says that decimals are omitted"
    log.note(f"Correlations were divided by {scale}, because {reason}.")
    return scale


def _reliabilities(square: Square, scale: float, log: Log) -> np.ndarray:
    """The reliabilities on the diagonal, or NaN. Numbers that may be variances stop the reader."""
    printed = square.text["r"].diagonal()
    bare = square.values.diagonal() / scale  # the numbers without brackets
    bare[np.isclose(bare, 1) | (bare == 1 / scale) | (bare == 0).all()] = np.nan
    seen = bare[np.isfinite(bare)]
    if square.caption.roots:
        return np.full(len(printed), np.nan)
    if len(seen) and ((seen < -0.4) & (seen > -1)).all():
        log.warn(
            f"The diagonal is negative ({seen[0]:g}), as a spreadsheet stores "
            f"({-seen[0]:g}). It was read as positive reliabilities."
        )
        bare = -bare
    elif len(seen) and log.options.covariance is None and not _are_alphas(square, seen, log):
        place = int(np.nanargmax(bare if seen.max() > 1 else -bare))
        raise log.error(
            f"the diagonal is not 1 ({square.names[place]} has {printed[place]}). If these are "
            f"covariances, convert them with {option('covariance', True)}. If they are "
            "correlations, check that no row has slipped sideways, and use "
            f"{option('covariance', False)}."
        )
    elif square.caption.variances or (seen > 1).any():
        bare[:] = np.nan
    inside = each(bracketed, printed)
    alphas = np.where(np.isnan(bare), np.where(inside > 1, inside / scale, inside), bare)
    alphas[~((alphas > 0) & (alphas <= 1))] = np.nan
    if np.isfinite(alphas).any():
        log.note("The numbers on the diagonal were kept as reliabilities.")
    return alphas


def _are_alphas(square: Square, diagonal: np.ndarray, log: Log) -> bool:
    """Whether the table shows that its bare diagonal holds alphas. Variances can be as small."""
    variances = square.described("sd") ** 2
    text = square.text["r"].ravel()
    if diagonal.max() > 1 or np.allclose(variances, square.values.diagonal(), atol=0.02):
        return False
    if square.caption.variances or says(r"(\b|_)cov(ar|\b|_)", Path(log.grid.where).name):
        return False
    if square.caption.alphas:
        return bool(diagonal.min() > 0.3)
    # Journals print one triangle, to two places, and drop the zero only from what cannot exceed 1.
    as_journal = (
        np.isnan(square.side("lower", square.values) + square.side("upper", square.values)).all()
        and np.allclose(diagonal, diagonal.round(2))
        and any(cell.startswith((".", ",")) for cell in text)
    )
    starred = any("*" in cell for cell in text)
    shown = as_journal or starred or np.isfinite(variances).any() or square.caption.correlations
    return bool(shown and diagonal.min() >= 0.55)
