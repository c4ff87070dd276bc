"""The findings of a list, a coding sheet or raw data, whose columns have their roles."""

import re
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from corrlib.findings.frame import name_key
from corrlib.reading import cells
from corrlib.reading.cells import is_gap, says
from corrlib.reading.headings import Header, People, heading_key
from corrlib.reading.records import MAX_VARIABLES, Log, check_limit, first_few, option

_IDS = ["study", "parent", "sample", "group", "paper"]
_AMOUNTS = re.compile(r"year|(code|reliability|mean|sd)[12]?")
_OF_PREDICTIONS = {"low", "high", "disagreement", "familiarity", "familiar", "prior_mean"}
_RELIABILITY = "(rel|reliability|alpha|rxx)"
_IS_R = r"^(r|u?cor(r|relation)?|pearson.*|zero.order.*|bivariate.*|NA|)$"  # in a column of metrics
_TOTAL = re.compile(r"(?i)(grand |weighted )?(totals?|sum|mean|average|overall|pooled|sd):?")
_MISSING_CODES = (-9999, -999, -99, -88, -77, -9, 99, 999, 9999)
_HAS_DECIMALS = r"-?(0?[.,]\d+|\d+[.,](\d\d?|\d{4,}))"
_LAYOUTS = {
    "pairs": "a list with one pair a row",
    "against": "a list of variables, each correlated with the one given",
    "relation": "a coding sheet about the pair given",
    "wide": "a coding sheet with a study in each row and a column for each pair",
}


def from_list(header: Header, log: Log) -> pd.DataFrame:
    """The findings under a header, indexed by row number."""
    grid, rows = log.grid, rows_under(header, log)
    _describe(header, log)
    if "variable" in rows and "n" in rows and header.kind == "pairs":
        return _from_metabus_workbook(rows, header, log)
    remarks = rows.index[rows["lone"] & (rows.get("r", 0) == 0)]
    if len(remarks):
        log.note(f"Rows that hold only a remark were skipped: {first_few(remarks)}.")
        rows = rows.drop(index=remarks)
    rows = _only_findings(rows, header, log)
    if header.kind in ("relation", "wide"):
        rows = _without_totals(rows, log)
    rows = _carried_down(rows, log)
    frame = _numbers(rows, header, log)
    if "n" not in frame:
        titles = grid.top[: max(header.row, 0)].ravel()
        notes = grid.each(str, grid.codes[remarks[:100] - 1].ravel(), object)
        caption = cells.parse_caption(" ".join([grid.caption, *titles, *notes]))
        frame["n"] = cells.stated_size(caption, log)
    frame = frame.assign(**_origins(rows, frame["n"], header, log))
    if header.kind == "wide":
        return _lengthened(frame, header, log)
    if header.kind == "pairs":
        frame = _without_self_pairs(frame, rows, log)
    frame = _scaled(_with_r(frame, rows, log), log)
    # Until the end the names are codes, which are quicker to compare and to move.
    frame = frame.join(rows.filter(["x1", "x2"]))
    if header.kind == "pairs":
        frame = _without_repeats(frame, rows["rest"], log)
    given = dict(zip(["x1", "x2"], log.options.pair or (), strict=False))
    return frame.assign(**{x: grid.text(frame[x]) if x in rows else given[x] for x in ("x1", "x2")})


def rows_under(header: Header, log: Log) -> pd.DataFrame:
    """The codes of the cells under a header, without blank rows or repeated headers.

    The index is the row's number. There is a column for each role; `lone` marks a row that has
    only one cell; and `rest` differs between rows if the text that has no role does.
    """
    grid, row = log.grid, header.row
    body = grid.codes[row + 1 :]
    filled = (body > 0).sum(axis=1)
    keep = filled > 0
    if row >= 0:
        columns = [*header.roles.values(), *header.pairs]
        own = grid.codes[row, columns]
        again = keep & (body[:, columns[:2]] == own[:2]).all(axis=1) & own[:2].any()
        differs = ((body[again][:, columns] != own) & (own > 0)).any(axis=1)
        if differs.any():
            text = "this header differs from the first. Give all rows the same columns."
            raise log.error(text, row + 1 + np.flatnonzero(again)[differs][0])
        keep &= ~again
        _check_row_ends(header, log)
    codes = {role: body[:, column] for role, column in header.roles.items()}
    rest = body[:, list(header.text_columns)].sum(axis=1)
    index = pd.RangeIndex(row + 2, len(grid.codes) + 1)
    return pd.DataFrame(codes | {"lone": filled == 1, "rest": rest}, index)[keep]


def _check_row_ends(header: Header, log: Log) -> None:
    """A number past the last heading may show that a comma has split a name or a number."""
    grid, row = log.grid, header.row
    end = np.flatnonzero(grid.codes[row])[-1] + 1
    if not grid.separator or end == grid.codes.shape[1]:
        return
    beyond = np.isfinite(grid.each(cells.number, grid.codes[row + 1 :, end]))
    below = grid.top[row + 1 :][grid.codes[row + 1 : len(grid.top)].any(axis=1)]
    # A column that fills every row, and has moved neither r nor the names, only lacks its heading.
    has_r = any("." in cell for cell in below[:, header.roles.get("r", 0)])
    if beyond.any() and not (all(below[:, end]) and has_r and below[0, 0] != "1"):
        raise log.error(
            "this row has more cells than the header. Put quotation marks around names and "
            "numbers that contain a comma, or put a heading over each column.",
            row + 1 + beyond.argmax(),
        )


def _describe(header: Header, log: Log) -> None:
    if header.row < 0:
        return
    headings = log.grid.top[header.row]
    predicted = "z_sd" in headings or len(_OF_PREDICTIONS.intersection(headings)) > 2
    if predicted and "source" not in header.roles:
        raise log.error("these are corrlib's predictions, which must not pass for findings.")
    used = [f"{headings[column]} as {a} with {b}" for column, (a, b) in header.pairs.items()]
    for role, column in header.roles.items():
        used.append(role if headings[column] in (role, "") else f"{headings[column]} as {role}")
    log.note(f"Read {_LAYOUTS[header.kind]}, using {', '.join(used):.1000}.")
    others = np.delete(headings, [*header.roles.values(), *header.pairs])
    if unused := [x for x in others if x and not (header.pairs and says(_RELIABILITY, x))]:
        log.note(f"Columns not used: {first_few(unused, 30)}.")


def _only_findings(rows: pd.DataFrame, header: Header, log: Log) -> pd.DataFrame:
    """Leave out what corrlib has predicted or repaired, and effect sizes other than r."""
    for role in rows.columns.intersection(["source", "study"]):
        made = log.grid.each(lambda cell: cell in ("predicted", "repaired"), rows[role], bool)
        if made.any():
            log.warn(f"Left out {made.sum():,} rows marked as predicted or repaired: not findings.")
            rows = rows[~made]
    if "metric" not in rows:
        return rows
    other = rows.index[~log.grid.each(partial(says, _IS_R), rows["metric"], bool)]
    # Beside a column that is headed r, the metric is the one that r was converted from.
    converted = "r" not in log.options.columns
    if len(other):
        log.warn(
            f"The column {log.grid.top[header.row, header.roles['metric']]!r} says that these "
            f"rows are not r: {first_few(other, show='row {}'.format)}. "
            + ("Check that they were converted." if converted else "They were left out.")
        )
    return rows if converted else rows.drop(index=other)


def _without_totals(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Leave out last rows that start with "Total" or "Mean"."""
    last = rows.index[-8:]
    totals = last[log.grid.each(_TOTAL.fullmatch, log.grid.codes[last - 1, 0], bool)]
    if len(totals):
        log.warn(f"Rows that sum up the others were left out: {first_few(totals)}.")
    return rows.drop(index=totals)


def _carried_down(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """A study that is named only on its first row is carried down, with its n and year."""
    for role in rows.columns.intersection(_IDS):
        blank = rows[role] == 0
        if blank.any() and not blank.iloc[0] and rows[role][~blank].is_unique:
            log.note(f"Each {role} is named once, and was carried down the rows below.")
            once = [x for x in ("n", "year") if x in rows and not rows[x][blank].any()]
            first = cells.last_filled(~blank.to_numpy())
            rows = rows.assign(**{x: rows[x].to_numpy()[first] for x in [role, *once]})
    return rows


def _numbers(rows: pd.DataFrame, header: Header, log: Log) -> pd.DataFrame:
    """The columns that hold numbers. Ids of rows are kept only if all are whole."""
    grid, frame = log.grid, pd.DataFrame(index=rows.index)
    r_column = max(header.pairs) if header.pairs else header.roles["r"]
    decimal = cells.decimal_mark(
        grid.each(str, grid.codes[rows.index[:2000] - 1, r_column], object)
    )
    for role in header.roles:
        if role in ("r", "row"):
            frame[role] = cells.column_numbers(grid, rows[role].to_numpy())
        elif role == "n":
            frame["n"] = grid.each(partial(cells.headcount, decimal=decimal), rows["n"])
            _warn_of_unreadable(rows["n"][frame["n"].isna()], log)
        elif _AMOUNTS.fullmatch(role):
            frame[role] = grid.each(partial(cells.amount, decimal=decimal), rows[role])
    return frame.drop(columns="row") if "row" in frame and (frame["row"] % 1 != 0).any() else frame


def _warn_of_unreadable(codes: pd.Series, log: Log) -> pd.Index:
    """Of cells that are no numbers, name those that are not gaps either. Returns the gaps' rows."""
    gaps = log.grid.each(is_gap, codes, bool)
    if len(unreadable := log.grid.text(codes[~gaps])):
        places = first_few(unreadable.index, show=lambda row: f"row {row}, {unreadable[row]!r}")
        log.warn(f"Could not read {codes.name}, and left it missing, in {places}.")
    return codes.index[gaps]


def _without_self_pairs(frame: pd.DataFrame, rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    same = (rows["x1"] == rows["x2"]) & (rows["x1"] > 0)
    if not same.any():
        return frame
    tell = log.note if (frame["r"][same].dropna() == 1).all() else log.warn
    tell(f"Rows that pair a name with itself were left out: {first_few(rows.index[same])}.")
    return frame[~same]


def _with_r(frame: pd.DataFrame, rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    unread = rows["r"].loc[frame.index[frame["r"].isna()]]
    cells.check_minus_signs(log.grid.text(unread), frame["r"], log)
    if len(gaps := _warn_of_unreadable(unread, log)):
        log.warn(f"Rows that have no r were left out: {first_few(gaps)}.")
    return frame[frame["r"].notna()] if len(unread) else frame


def _scaled(frame: pd.DataFrame, log: Log) -> pd.DataFrame:
    r = frame["r"]
    if (r == 0).all() and len(r) > 1:
        raise log.error("every r is 0. If it has a decimal comma, save the file with semicolons.")
    if not r.abs().max() > 1:
        return frame  # an option may be meant for another file
    if scale := log.options.divide_by:
        log.used.add("divide_by")
        log.note(f"Correlations were divided by {scale:g}, as asked.")
        return frame.assign(r=r / scale)
    if (r % 1 == 0).all():
        raise log.error(
            f"r is {r.abs().max():g}, and every r is a whole number. If decimal points were left "
            f"out, use {option('divide_by', 100)}.",
            r.index[int(r.abs().argmax())] - 1,
        )
    return frame


def _origins(rows: pd.DataFrame, n: pd.Series, header: Header, log: Log) -> dict[str, pd.Series]:
    """Each row's study and paper, from whichever columns say where a finding is from."""
    ids = [role for role in _IDS if role in rows]
    by_row = header.kind in ("relation", "wide")
    if not ids:
        return {"study": _by_row(rows.index, log)} if by_row else {}
    keys = rows.filter([*ids, "year"])
    group = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    distinct = keys[~pd.Index(group).duplicated()]  # labels are made once for each group of rows
    labels = pd.DataFrame({role: _labels(distinct[role], log) for role in keys}, dtype=object)
    study = labels[next(role for role in ["study", "paper", *ids] if role in ids)]
    if "study" not in ids and "paper" in ids:  # metabus.org writes paper|sample
        labels["paper"] = labels["paper"].map(lambda x: x.split("|")[0].strip(), "ignore")
    # "Study 1" is in many papers, and "Smith" in many years.
    for role in labels.columns.drop("study", errors="ignore") if study.any() else []:
        shared = study.notna() & (labels[role].groupby(study).transform("nunique") > 1)
        study = study.mask(shared, study.fillna("") + ", " + labels[role].fillna(""))

    def for_each_row(of_groups: pd.Series) -> pd.Series:
        return pd.Series(of_groups.tolist()).iloc[group].set_axis(rows.index)

    origins = {"study": for_each_row(study)}
    if by_row or "paper" in labels:
        origins["paper"] = for_each_row(labels.get("paper", study))
    if by_row:
        origins["study"] = _samples(origins["study"], n, header, log)
    return origins


def _labels(codes: pd.Series, log: Log) -> list[str | None]:
    """The text of some ids, with one spelling for "Lee" and "LEE."."""
    first: dict[str, str] = {}
    spelled = log.grid.text(codes).tolist()
    return [None if is_gap(x) else first.setdefault(name_key(x).rstrip("."), x) for x in spelled]


def _by_row(rows: pd.Index, log: Log) -> pd.Series:
    return pd.Series([f"{log.grid.name} row {row}".strip() for row in rows], rows, object)


def _samples(study: pd.Series, n: pd.Series, header: Header, log: Log) -> pd.Series:
    """Rows that share a label are different samples if their n differs, or each holds a table."""
    study = study.astype(object).where(study.notna(), _by_row(study.index, log))
    if header.kind == "wide":
        return study.mask(study.duplicated(keep=False), study + ", " + _by_row(study.index, log))
    differ = n.groupby(study).transform("nunique") > 1
    study = study.mask(differ, study + n.map(", n = {:.0f}".format).astype(object))
    if len(repeated := study[study.duplicated()].unique()):
        log.note(
            f"Rows with the same study and n count as one sample: {first_few(repeated)}. If they "
            f"are independent, name a column of sample ids: {option('columns', {'study': 'ID'})}."
        )
    return study


def _lengthened(studies: pd.DataFrame, header: Header, log: Log) -> pd.DataFrame:
    """A wide sheet's findings, with any n or reliability that has a column named after them."""
    grid, headings = log.grid, log.grid.top[header.row]
    codes = pd.DataFrame(grid.codes[studies.index - 1], studies.index)
    keys = [heading_key(heading) for heading in headings]
    parts = []
    for column, (x1, x2) in header.pairs.items():
        part = studies.assign(x1=x1, x2=x2, r=cells.column_numbers(grid, codes[column].to_numpy()))
        unread = codes[column][part["r"].isna()].rename(headings[column])
        cells.check_minus_signs(grid.text(unread), part["r"], log)
        _warn_of_unreadable(unread, log)
        a, b = heading_key(x1), heading_key(x2)
        patterns = {
            "n": f"n{a}{b}|{a}{b}n",
            "reliability1": f"{a}{_RELIABILITY}|{_RELIABILITY}{a}|r{a}{a}",
            "reliability2": f"{b}{_RELIABILITY}|{_RELIABILITY}{b}|r{b}{b}",
        }
        for role, pattern in patterns.items():
            if own := [c for c, key in enumerate(keys) if re.fullmatch(pattern, key)]:
                part[role] = cells.column_numbers(grid, codes[own[0]].to_numpy())
        part["n"] = part["n"].fillna(studies["n"])
        parts.append(part[part["r"].notna()])
    return pd.concat(parts).sort_index(kind="stable")


def _without_repeats(frame: pd.DataFrame, rest: pd.Series, log: Log) -> pd.DataFrame:
    """Count a repeated or mirrored row once, and point out a pair that has two values."""
    # Exact spellings: a table that has both "PA" and "pa" means two things by them.
    a, b = (frame[side].to_numpy(np.int64) for side in ("x1", "x2"))
    study = pd.factorize(frame["study"])[0] if "study" in frame else 0
    pair = pd.factorize(np.minimum(a, b) * len(log.grid.texts) + np.maximum(a, b))[0]
    keys = frame[["r", "n"]].assign(pair=pair + study * len(frame))
    keys = keys[keys["pair"].duplicated(keep=False)].join(rest)
    # Rows with ids of their own were entered on purpose, and a split by row needs every one.
    repeated = keys.index[keys.duplicated() & ("row" not in frame)]
    if len(repeated):
        log.note(f"{len(repeated):,} rows repeat or mirror another, and count once.")
    pairs = keys.drop_duplicates()["pair"]

    def values_of(key: int) -> str:
        clash = frame.loc[pairs.index[pairs == key][:3]]
        values = " and ".join(f"{r:.2f} in row {row}" for row, r in clash["r"].items())
        return f"{' / '.join(log.grid.text(clash[['x1', 'x2']].iloc[0]))} is {values}"

    if len(clashing := pairs[pairs.duplicated()].unique()):
        log.warn(
            "A pair has several rows, and no study or sample id tells them apart: "
            f"{first_few(clashing, 4, values_of)}. All were kept. "
            f"Correct them, or name the studies' column with {option('columns', {'study': 'ID'})}."
        )
    return frame[~frame.index.isin(repeated)]


def _from_metabus_workbook(codes: pd.DataFrame, header: Header, log: Log) -> pd.DataFrame:
    """Each study is a run of rows that describe its variables, then a run of correlations."""
    grid = log.grid
    named = codes.columns.intersection(["x1", "x2", "variable", "paper"])
    rows = _numbers(codes, header, log).assign(**{role: grid.text(codes[role]) for role in named})
    is_variable = rows["r"].isna() & grid.each(is_gap, codes[["x1", "x2"]], bool).all(axis=1)
    rows = rows[~is_variable | (rows["variable"] != "")].copy()
    is_variable = is_variable[rows.index]
    starts = is_variable & ~is_variable.shift(fill_value=False)
    if "paper" in rows:
        rows["paper"] = rows["paper"].mask(rows["paper"] == "").ffill()
        starts |= rows["paper"] != rows["paper"].shift()
    rows["study"] = starts.cumsum()
    variables, frame = rows[is_variable], _with_r(rows[~is_variable], codes, log)
    known = variables.reindex(columns=["study", "n", "code"])
    known["key"] = variables["variable"].map(name_key)
    known = known.groupby(["study", "key"]).agg(n=("n", "min"), code=("code", "first"))
    first, second = (known.reindex([frame["study"], frame[x].map(name_key)]) for x in ("x1", "x2"))
    n = np.minimum(first["n"].to_numpy(), second["n"].to_numpy())
    log.note(
        "This is the metaBUS workbook: n is the smaller N of a finding's two variables, and is "
        f"missing for {np.isnan(n).sum():,} findings whose names have no match in the study."
    )
    # Nobody can be asked to correct a published database, so its slips are set aside.
    frame = frame.drop(columns=["variable", "code"], errors="ignore").assign(
        n=np.where(n >= 2, n, np.nan), code1=first["code"].array, code2=second["code"].array
    )
    unusable = frame.index[(frame["r"].abs() > 1) | (frame["x1"] == "") | (frame["x2"] == "")]
    if len(unusable):
        log.warn(f"Rows with no name, or an r beyond 1, were left out: {first_few(unusable)}.")
    return frame.drop(index=unusable)


def from_people(people: People, log: Log) -> pd.DataFrame:
    """Pearson's r and n for each pair of columns, over the people who have both values.

    No message here may show a cell under the header.
    """
    grid = log.grid
    check_limit(grid.where, len(people.columns), MAX_VARIABLES, "variables")
    if twice := [name for name, count in Counter(people.columns.values()).items() if count > 1]:
        raise log.error(f"two columns are called {twice[0]}. Rename one.", people.header)
    numbers = pd.RangeIndex(people.start + 1, len(grid.codes) + 1)
    codes = _without_totals(pd.DataFrame(grid.codes[people.start :], numbers), log)
    # 1.200 could have either decimal mark, so the other cells decide.
    telling = [x for x in grid.top[people.start :].flat if re.fullmatch(_HAS_DECIMALS, x)]
    decimal = cells.decimal_mark(np.array(telling or ["," if grid.separator == ";" else "."]))
    data = pd.DataFrame({x: _scores(codes[c], x, decimal, log) for c, x in people.columns.items()})
    data = data.loc[:, data.nunique() > 1]
    present = data.notna().to_numpy(float)
    i, j = np.triu_indices(data.shape[1], 1)
    r = data.corr(min_periods=3).to_numpy().clip(-1, 1)
    n = present.T @ present
    log.used.add("raw")
    log.note(
        f"Computed Pearson's r among {data.shape[1]:,} variables from "
        f"{present.any(axis=1).sum():,} rows of raw data. A pair's n counts those with both."
    )
    used = [column for column, name in people.columns.items() if name in data]
    if unused := list(filter(None, np.delete(grid.top[people.header], used))):
        log.note(f"Left out, as ids, text or constants: {first_few(unused, 30)}.")
    names = np.array(data.columns)
    findings = pd.DataFrame(
        {"x1": names[i], "x2": names[j], "r": r[i, j], "n": n[i, j], "part": ""}
    )
    for kind, values in {"mean": data.mean().to_numpy(), "sd": data.std().to_numpy()}.items():
        findings[f"{kind}1"], findings[f"{kind}2"] = values[i], values[j]
    if lacking := findings["r"].isna().sum():
        log.note(
            f"{lacking:,} pairs have no r: fewer than 3 rows have both, or one is constant there."
        )
    return findings[findings["r"].notna()]


def _scores(codes: pd.Series, name: str, decimal: str, log: Log) -> np.ndarray:
    values = log.grid.each(lambda cell: cells.amount(cell, decimal), codes)
    if unread := (~log.grid.each(is_gap, codes[np.isnan(values)], bool)).sum():
        log.warn(f"{name} has {unread:,} cells that are not numbers. They count as missing.")
    coded = np.isin(values, _MISSING_CODES)
    rest = values[np.isfinite(values) & ~coded]
    if len(rest) > 2 and np.ptp(rest) > 0:
        far = coded & (np.abs(values - rest.mean()) > 2.5 * np.ptp(rest))
        if far.any():
            log.warn(
                f"{name} has {far.sum():,} cells with a usual code for a missing value, such as "
                "99 or -99, far from all its other values. They count as missing."
            )
            values[far] = np.nan
    return values
