"""Long lists: one pair of variables a row, as in a coding sheet or a metaBUS file."""

from functools import partial

import numpy as np
import pandas as pd

from corrlib.findings.frame import index_spellings, name_key
from corrlib.reading import captions, cells
from corrlib.reading.cells import each, is_gap, numbers
from corrlib.reading.headings import HEADER_ROWS, Header, find_header, rows_under
from corrlib.reading.sheet import Sheet, listing, option

_TEXT = ["x1", "x2", "study", "sample", "paper", "variable"]


def read_list(sheet: Sheet) -> pd.DataFrame | None:
    """The findings of a long list, indexed by row number, or None if the sheet is not one."""
    header = find_header(sheet) or _headless(sheet)
    if header is None:
        return None
    top = max(header.row, 0)
    if {"low", "high", "disagreement"} <= set(sheet.top[top]):
        raise sheet.error("these are corrlib's predictions, which must not pass for findings.")
    text = rows_under(sheet, header)
    if "variable" in text and "n" in text:
        return _read_metabus_workbook(sheet, text)
    if (remark := text["lone"] & (text["r"] == "")).any():
        sheet.note(f"Rows that hold only a remark were skipped: {_rows(remark)}.")
        text = text[~remark]
    if "study" in text and (made := text["study"].isin(["predicted", "repaired"])).any():
        sheet.warn(f"Left out {made.sum():,} rows marked as predicted or repaired: not findings.")
        text = text[~made]
    if "study" in text and text["study"].isin(["reported", "pooled"]).all():
        text = text.drop(columns="study")
    frame = _studies(sheet, _values(sheet, text))
    if "n" not in frame:
        frame["n"] = captions.sample_size(sheet, " ".join(filter(None, sheet.top[:top].ravel())))
    if (same := (frame["x1"] == frame["x2"]) & (frame["x1"] != "")).any():
        odd = (frame["r"][same].dropna() != 1).any()
        sheet.note(f"Rows that pair a name with itself were left out: {_rows(same)}.", warn=odd)
        frame = frame[~same]
    frame = _with_r(sheet, frame, text)
    return _without_repeats(sheet, frame.assign(r=_scaled(sheet, frame["r"])))


def _rows(chosen: pd.Series) -> str:
    return listing(chosen.index[chosen], chosen.sum())


def _scaled(sheet: Sheet, r: pd.Series) -> pd.Series:
    if (r == 0).all() and len(r) > 1:
        raise sheet.error("every r is 0. If it has a decimal comma, save the file with semicolons.")
    if not r.abs().max() > 1:
        return r  # an option may be meant for another file
    if sheet.options.divide_by:
        sheet.note(f"Correlations were divided by {sheet.options.divide_by:g}, as asked.")
        return r / sheet.options.divide_by
    if (r % 1 == 0).all():
        raise sheet.error(
            f"r is {r.abs().max():g}, and every r is a whole number. If decimal points were left "
            f"out, use {option('divide_by', 100)}.",
            r.index[int(r.abs().argmax())] - 1,
        )
    return r


def _headless(sheet: Sheet) -> Header | None:
    """Name, name, r and perhaps n, with no header at all."""
    top = sheet.top[:HEADER_ROWS]
    stacked = list(top[0]) == ["", "", "0"]  # as pandas saves corr().stack()
    top = top[(top != "").any(axis=1)][stacked:]
    if (
        top.shape[1] not in (3, 4)
        or not len(top)
        or not each(cells.is_word, top[:, :2], bool).all()
    ):
        return None
    values = numbers(top[:, 2:])
    if not abs(values[0, 0]) <= 1 or not (values[:, 1:] >= 2).all():
        return None
    roles = dict(zip(["x1", "x2", "r", "n"], range(top.shape[1]), strict=False))
    sheet.note(f"Read a list with no header as {', '.join(roles)}.")
    return Header(0 if stacked else -1, roles)


def _values(sheet: Sheet, text: pd.DataFrame) -> pd.DataFrame:
    decimal = cells.decimal_mark(text["r"])
    frame = text.drop(columns="lone")
    for role in frame.columns.difference(_TEXT):
        read = partial(cells.sample_size if role == "n" else cells.amount, decimal=decimal)
        frame[role] = each(cells.number if role in ("r", "row") else read, text[role])
    if "n" in frame:
        _name_unreadable(sheet, text["n"][frame["n"].isna()])
    if "row" in frame and not (frame["row"] % 1 == 0).all():
        del frame["row"]
    return frame


def _name_unreadable(sheet: Sheet, unread: pd.Series) -> pd.Series:
    """Warn of the cells that are neither numbers nor gaps, and return which are gaps."""
    gaps = pd.Series(each(is_gap, unread, bool), unread.index)
    if len(bad := unread[~gaps]):
        places = listing((f"row {row}, {cell!r}" for row, cell in bad.items()), len(bad))
        sheet.warn(f"Could not read {unread.name}, and left it missing, in {places}.")
    return gaps


def _with_r(sheet: Sheet, frame: pd.DataFrame, text: pd.DataFrame) -> pd.DataFrame:
    unread = text["r"].loc[frame.index[frame["r"].isna()]]
    if cause := cells.hidden_minus(unread, frame["r"]):
        raise sheet.error(cause)
    if (gaps := _name_unreadable(sheet, unread)).any():
        sheet.warn(f"Rows that have no r were left out: {_rows(gaps)}.")
    return frame[frame["r"].notna()]


def _studies(sheet: Sheet, frame: pd.DataFrame) -> pd.DataFrame:
    """Give each study one label of its own, from whichever columns say where a finding is from."""
    for role in frame.columns.intersection(["study", "sample", "paper"]):
        codes, spelled = pd.factorize(frame[role])
        first: dict[str, str] = {}
        merged = [
            None if is_gap(x) else first.setdefault(name_key(x).rstrip("."), x)
            for x in spelled.tolist()
        ]
        labels = pd.Series(pd.array(merged, dtype="str")[codes], frame.index)
        blank = frame[role] == ""
        if blank.any() and not blank.iloc[0] and labels.dropna().is_unique:
            labels = labels.ffill()
            sheet.note(f"Each {role} is named once, and was carried down the rows below.")
            for column in frame.columns.intersection(["n", "year"]):
                if frame[column][blank].isna().all():  # given once, beside the name
                    frame[column] = frame[column].groupby(labels).ffill()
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


def _without_repeats(sheet: Sheet, frame: pd.DataFrame) -> pd.DataFrame:
    """Count a repeated or mirrored row once, and point out a pair that has two values."""
    # Exact spellings: a table that has both "PA" and "pa" means two things by them.
    a, b = index_spellings(frame)[1]
    study = pd.factorize(frame["study"])[0] if "study" in frame else 0
    keys = frame[["r", "n"]].assign(pair=np.minimum(a, b) << 32 | np.maximum(a, b), study=study)
    keys = keys[keys.duplicated(["pair", "study"], keep=False)]
    # Rows with ids of their own were entered on purpose, and a split by row needs every one.
    repeated = keys.index[keys.duplicated() & ("row" not in frame)]
    if len(repeated):
        sheet.note(f"{len(repeated):,} rows repeat or mirror another, and count once.")
    keys = keys.drop_duplicates()
    if len(keys := keys[keys.duplicated(["pair", "study"], keep=False)]):
        groups = keys.groupby(["pair", "study"], sort=False).ngroup()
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
    return frame[~frame.index.isin(repeated)]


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
    known["key"] = each(name_key, variables["variable"], object)
    known = known.groupby(["study", "key"]).agg(n=("n", "min"), code=("code", "first"))
    first, second = (
        known.reindex([frame["study"], each(name_key, frame[x], object)]) for x in ("x1", "x2")
    )
    frame = frame.drop(columns=["variable", "code"], errors="ignore").assign(
        n=np.minimum(first["n"].to_numpy(), second["n"].to_numpy()),
        code1=first["code"].to_numpy(),
        code2=second["code"].to_numpy(),
    )
    sheet.note(
        "This is the metaBUS workbook: n is the smaller N of a finding's two variables, and is "
        f"missing for {frame['n'].isna().sum():,} findings whose names have no match in the study."
    )
    # Nobody can be asked to correct a published database, so its slips are set aside.
    frame["n"] = frame["n"].where(frame["n"] >= 2)
    unusable = (frame["r"].abs() > 1) | (frame["x1"] == "") | (frame["x2"] == "")
    if unusable.any():
        sheet.warn(f"Rows with no name, or an r outside -1 to 1, were left out: {_rows(unusable)}.")
    return frame[~unusable]
