"""Long lists: one pair of variables a row, as in a coding sheet or a metaBUS file."""

from functools import partial

import numpy as np
import pandas as pd

from corrlib.findings.frame import name_key
from corrlib.findings.reading import captions
from corrlib.findings.reading.cells import (
    amount,
    decimal_mark,
    each,
    is_gap,
    is_word,
    numbers,
    sample_size,
)
from corrlib.findings.reading.headings import HEADER_ROWS, find_header
from corrlib.findings.reading.options import Options, option
from corrlib.findings.reading.sheets import Sheet, listing

_TEXT = ("x1", "x2", "study", "sample", "paper", "variable")


def read_list(sheet: Sheet, options: Options) -> pd.DataFrame | None:
    """The findings of a long list, indexed by row number, or None if the sheet is not one."""
    header = find_header(sheet, options.columns) or _headless(sheet)
    if header is None:
        return None
    if {"low", "high", "disagreement"} <= set(sheet.cells[max(header[0], 0)]):
        raise sheet.error("these are corrlib's predictions, which must not pass for findings.")
    text = list_rows(sheet, *header)
    if "variable" in text and "n" in text:
        return _read_metabus_workbook(sheet, text)
    caption = " ".join(filter(None, sheet.cells[: max(header[0], 0)].ravel()))
    text = _without_remarks(sheet, text)
    if "study" in text and (made := text["study"].isin(["predicted", "repaired"])).any():
        sheet.warn(f"Left out {made.sum():,} rows marked as predicted or repaired: not findings.")
        text = text[~made]
    if "study" in text and text["study"].isin(["reported", "pooled"]).all():
        text = text.drop(columns="study")
    frame = _studies(sheet, _values(sheet, text))
    if options.divide_by and frame["r"].abs().max() > 1:  # it may be meant for another file
        frame["r"] /= options.divide_by
        sheet.notes.append(f"Correlations were divided by {options.divide_by:g}, as asked.")
    if "n" not in frame:
        frame["n"] = captions.sample_size(sheet, caption)
    frame = _with_r(sheet, _without_self_pairs(sheet, frame), text)
    if (frame["r"] % 1 == 0).all() and frame["r"].abs().max() > 1:
        raise sheet.error(
            f"r is {frame['r'].abs().max():g}, and every r is a whole number. If decimal points "
            f"were left out, use {option('divide_by', 100)}.",
            frame.index[int(frame["r"].abs().argmax())] - 1,
        )
    if (frame["r"] == 0).all() and len(frame) > 1:
        raise sheet.error("every r is 0. If it has a decimal comma, save the file with semicolons.")
    return _without_repeats(sheet, frame)


def list_rows(sheet: Sheet, row: int, roles: dict[str, int]) -> pd.DataFrame:
    """The text under a header, a column for each role, without blank rows or repeated headers."""
    headings, body = sheet.cells[max(row, 0)], sheet.cells[row + 1 :]
    columns = np.array(list(roles.values()))
    filled = body != ""
    keep = filled.any(axis=1)
    if row >= 0:
        keep &= (body[:, columns[:2]] != headings[columns[:2]]).any(axis=1)
        used = [x if headings[c] in (x, "") else f"{headings[c]} as {x}" for x, c in roles.items()]
        sheet.notes.append(f"Read a list with one pair a row, using {', '.join(used)}.")
        end = np.flatnonzero(headings != "")[-1] + 1
        beyond = np.isfinite(numbers(body[:, end : end + sheet.delimited])).any(axis=1)
        first = body[keep, 0]
        if beyond.any() and list(first[:100]) == [str(i + 1) for i in range(len(first[:100]))]:
            columns += 1  # R's write.table numbers the rows and gives that column no heading
        elif beyond.any():
            raise sheet.error(
                "this row has more cells than the header. Put quotation marks around names and "
                "numbers that contain a comma, or give the last column a heading.",
                row + 1 + beyond.argmax(),
            )
    index = np.flatnonzero(keep) + row + 2
    text = pd.DataFrame(body[:, columns][keep], index, list(roles), dtype=object)
    return text.assign(lone=filled.sum(axis=1)[keep] == 1)


def _headless(sheet: Sheet) -> tuple[int, dict[str, int]] | None:
    """Name, name, r and perhaps n, with no header at all."""
    top = sheet.cells[:HEADER_ROWS]
    top = top[(top != "").any(axis=1)]
    if top.shape[1] not in (3, 4) or not each(is_word, top[:, :2], bool).all():
        return None
    values = numbers(top[:, 2:])
    if not abs(values[0, 0]) <= 1 or not (values[:, 1:] >= 2).all():
        return None
    roles = dict(zip(["x1", "x2", "r", "n"], range(top.shape[1]), strict=False))
    sheet.notes.append(f"Read a list with no header as {', '.join(roles)}.")
    return -1, roles


def _without_remarks(sheet: Sheet, text: pd.DataFrame) -> pd.DataFrame:
    """Leave out notes and section headings: rows with one cell, and no number in it."""
    remark = text["lone"] & (text["r"] == "")
    if remark.any():
        rows = listing(text.index[remark], remark.sum())
        sheet.notes.append(f"Rows that hold only a remark were skipped: {rows}.")
    return text[~remark]


def _values(sheet: Sheet, text: pd.DataFrame) -> pd.DataFrame:
    decimal = decimal_mark(text["r"].to_numpy())
    frame = text.drop(columns="lone")
    for role in frame.columns.difference(list(_TEXT)):
        cells = text[role].to_numpy()
        read = partial(sample_size if role == "n" else amount, decimal=decimal)
        frame[role] = numbers(cells) if role in ("r", "row") else each(read, cells)
    if "n" in frame:
        _name_unreadable(sheet, text["n"][frame["n"].isna()])
    if "row" in frame and not (frame["row"] % 1 == 0).all():
        del frame["row"]
    return frame


def _name_unreadable(sheet: Sheet, cells: pd.Series) -> int:
    bad = cells[~each(is_gap, cells.to_numpy(), bool)]
    if len(bad):
        places = listing((f"row {row}, {cell!r}" for row, cell in bad.items()), len(bad))
        sheet.warn(f"Could not read {cells.name}, and left it missing, in {places}.")
    return len(bad)


def _with_r(sheet: Sheet, frame: pd.DataFrame, text: pd.DataFrame) -> pd.DataFrame:
    missing = frame.index[frame["r"].isna()]
    cells = text["r"].loc[missing]
    sheet.refuse_bracketed_negatives(cells, frame["r"])
    if (gaps := len(missing) - _name_unreadable(sheet, cells)) > 0:
        rows = listing(missing[each(is_gap, cells.to_numpy(), bool)], gaps)
        sheet.warn(f"Rows that have no r were left out: {rows}.")
    return frame.drop(missing)


def _studies(sheet: Sheet, frame: pd.DataFrame) -> pd.DataFrame:
    """Give each study one label of its own, from whichever columns say where a finding is from."""
    for role in frame.columns.intersection(["study", "sample", "paper"]):
        codes, spelled = pd.factorize(frame[role])
        first: dict[str, str] = {}
        merged = [
            None if is_gap(x) else first.setdefault(name_key(x).rstrip("."), x) for x in spelled
        ]
        labels = pd.Series(pd.array(merged, dtype="str")[codes], frame.index)
        blank = frame[role] == ""
        if blank.any() and not blank.iloc[0] and labels.dropna().is_unique:
            labels = labels.ffill()
            sheet.notes.append(f"Each {role} is named once, and was carried down the rows below.")
        frame[role] = labels
    if "study" not in frame and "paper" in frame:
        frame["study"] = frame["paper"]
        if frame["paper"].str.contains("|", regex=False).any():  # metabus.org: paper|sample
            frame["paper"] = frame["paper"].str.replace(r"\s*\|.*", "", regex=True)
    if "study" not in frame:
        return frame
    # "Study 1" is in many papers, and "Smith" in many years.
    for role in frame.columns.intersection(["sample", "paper", "year"]):
        shared = frame.groupby("study")[role].transform("nunique") > 1
        if shared.any():
            other = frame[role].astype("str").str.removesuffix(".0").fillna("")
            frame["study"] = frame["study"].mask(shared, frame["study"] + ", " + other)
    return frame.drop(columns="sample", errors="ignore")


def _without_self_pairs(sheet: Sheet, frame: pd.DataFrame) -> pd.DataFrame:
    same = (frame["x1"] == frame["x2"]) & (frame["x1"] != "")
    if same.any():
        say = sheet.warn if (frame["r"][same].dropna() != 1).any() else sheet.notes.append
        say(f"Rows that pair a name with itself were left out: {listing(frame.index[same])}.")
    return frame[~same]


def _without_repeats(sheet: Sheet, frame: pd.DataFrame) -> pd.DataFrame:
    """Count a repeated or mirrored row once, and point out a pair that has two values."""
    # Exact spellings: a table that has both "PA" and "pa" means two things by them.
    a, b = np.split(pd.factorize(np.concatenate([frame["x1"], frame["x2"]]))[0], 2)
    study = pd.factorize(frame["study"])[0] if "study" in frame else 0
    keys = frame[["r", "n"]].assign(a=np.minimum(a, b), b=np.maximum(a, b), study=study)
    keys = keys[keys.duplicated(["a", "b", "study"], keep=False)]
    # Rows with ids of their own were entered on purpose, and a split by row needs every one.
    repeated = keys.index[keys.duplicated() & ("row" not in frame)]
    if len(repeated):
        sheet.notes.append(f"{len(repeated):,} rows repeat or mirror another, and count once.")
    keys = keys.drop_duplicates()
    keys = keys[keys.duplicated(["a", "b", "study"], keep=False)]
    if len(keys):
        groups = keys.groupby(["a", "b", "study"], sort=False).ngroup()
        clashes = (frame.loc[groups.index[groups == group]] for group in range(groups.max() + 1))
        shown = (
            f"{rows['x1'].iloc[0]} / {rows['x2'].iloc[0]} is "
            + " and ".join(f"{r:.2f} in row {row}" for row, r in rows["r"].iloc[:3].items())
            for rows in clashes
        )
        sheet.warn(
            "A pair has different values, and no study or sample id tells them apart: "
            f"{listing(shown, groups.max() + 1, 4)}. All were kept, as repeats within one study. "
            f"Correct them, or name the studies' column with {option('columns', {'study': 'ID'})}."
        )
    return frame.drop(repeated)


def _read_metabus_workbook(sheet: Sheet, text: pd.DataFrame) -> pd.DataFrame:
    """Each study is a run of rows that describe its variables, then a run of correlations."""
    rows = _values(sheet, text)
    unnamed = each(is_gap, text[["x1", "x2"]].to_numpy(), bool).all(axis=1)
    is_variable = rows["r"].isna() & pd.Series(unnamed, rows.index)
    rows = rows[~is_variable | (rows["variable"] != "")]
    is_variable = is_variable[rows.index]
    starts = is_variable & ~is_variable.shift(fill_value=False)
    if "paper" in rows:
        rows["paper"] = rows["paper"].replace("", None).ffill()
        starts |= rows["paper"] != rows["paper"].shift()
    rows["study"] = starts.cumsum()
    variables, frame = rows[is_variable], _with_r(sheet, rows[~is_variable], text)
    known = variables.reindex(columns=["study", "n", "code"])
    known["key"] = each(name_key, variables["variable"].to_numpy(), object)
    known = known.groupby(["study", "key"]).agg(n=("n", "min"), code=("code", "first"))
    first, second = (
        known.reindex([frame["study"], each(name_key, frame[x].to_numpy(), object)])
        for x in ("x1", "x2")
    )
    frame = frame.drop(columns=["variable", "code"], errors="ignore").assign(
        n=np.minimum(first["n"].to_numpy(), second["n"].to_numpy()),
        code1=first["code"].to_numpy(),
        code2=second["code"].to_numpy(),
    )
    sheet.notes.append(
        "This is the metaBUS workbook: n is the smaller N of a finding's two variables, and is "
        f"missing for {frame['n'].isna().sum():,} findings whose names have no match in the study."
    )
    # Nobody can be asked to correct a published database, so its slips are set aside.
    frame["n"] = frame["n"].where(frame["n"] >= 2)
    unusable = (frame["r"].abs() > 1) | (frame["x1"] == "") | (frame["x2"] == "")
    if unusable.any():
        places = listing(frame.index[unusable])
        sheet.warn(f"Rows with no name, or an r outside -1 to 1, were left out: {places}.")
    return frame[~unusable]
