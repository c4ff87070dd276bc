"""The findings of a list or a coding sheet, whose columns have their roles."""

import re
from functools import partial

import numpy as np
import pandas as pd

from corrlib.findings.frame import name_key
from corrlib.reading import cells
from corrlib.reading.cells import is_gap, says
from corrlib.reading.headings import Header, heading_key, rows_under
from corrlib.reading.records import Log, listing, option

_IDS = ["study", "parent", "sample", "group", "paper"]
_AMOUNTS = re.compile(r"year|(code|reliability|mean|sd)[12]?")
_OF_PREDICTIONS = {"low", "high", "disagreement", "familiarity", "familiar", "prior_mean"}
_RELIABILITY = "(rel|reliability|alpha|rxx)"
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
        return _from_metabus_workbook(rows, log)
    remark = rows["lone"] & (rows.get("r", 0) == 0)
    lone = grid.codes[rows.index[remark][:100] - 1].ravel()
    around = [grid.caption, *grid.top[: max(header.row, 0)].ravel(), *grid.each(str, lone, object)]
    if remark.any():
        log.note(f"Rows that hold only a remark were skipped: {_numbers_of(remark)}.")
    rows = _only_findings(rows[~remark], header, log)
    if header.kind in ("relation", "wide"):
        rows = cells.without_totals(rows, log)
    rows = _carried_down(rows, log)
    frame = _values(rows, log)
    if "n" not in frame:
        frame["n"] = cells.stated_size(cells.parse_caption(" ".join(around)), log)
    frame = frame.assign(**_origins(rows, frame["n"], header, log))
    if header.kind == "wide":
        return _lengthened(frame, rows, header, log)
    if header.kind == "pairs" and (same := (rows["x1"] == rows["x2"]) & (rows["x1"] > 0)).any():
        odd = (frame["r"][same].dropna() != 1).any()
        log.note(f"Rows that pair a name with itself were left out: {_numbers_of(same)}.", odd)
        frame = frame[~same]
    frame = _with_r(frame, rows, log)
    frame = frame.assign(r=_scaled(frame["r"], log))
    # Until here the names are codes, which are quicker to compare and to move.
    frame = frame.join(rows.filter(["x1", "x2"]))
    frame = _without_repeats(frame, rows["rest"], log) if header.kind == "pairs" else frame
    given = dict(zip(["x1", "x2"], log.options.pair or (), strict=False))
    return frame.assign(**{x: grid.text(frame[x]) if x in rows else given[x] for x in ("x1", "x2")})


def _describe(header: Header, log: Log) -> None:
    if header.row < 0:
        return
    headings = log.grid.top[header.row]
    predicted = "z_sd" in headings or len({*headings} & _OF_PREDICTIONS) > 2
    if predicted and "source" not in header.roles:
        raise log.error("these are corrlib's predictions, which must not pass for findings.")
    used = [f"{headings[c]} as {a} with {b}" for c, (a, b) in header.pairs.items()]
    used += [
        x if headings[c] in (x, "") else f"{headings[c]} as {x}" for x, c in header.roles.items()
    ]
    log.note(f"Read {_LAYOUTS[header.kind]}, using {', '.join(used):.1000}.")
    taken = {*header.roles.values(), *header.pairs}
    taken |= {
        c for c, heading in enumerate(headings) if header.pairs and says(_RELIABILITY, heading)
    }
    if unused := [heading for c, heading in enumerate(headings) if heading and c not in taken]:
        log.note(f"Columns not used: {listing(unused, limit=30)}.")


def _numbers_of(chosen: pd.Series) -> str:
    return listing(chosen.index[chosen], chosen.sum())


def _only_findings(rows: pd.DataFrame, header: Header, log: Log) -> pd.DataFrame:
    """Leave out what corrlib has predicted or repaired, and effect sizes other than r."""
    for role in rows.columns.intersection(["source", "study"]):
        made = log.grid.each({"predicted", "repaired"}.__contains__, rows[role], bool)
        if made.any():
            log.warn(f"Left out {made.sum():,} rows marked as predicted or repaired: not findings.")
            rows = rows[~made]
    if "metric" in rows:
        is_r = partial(says, r"^(r|u?cor(r|relation)?|pearson.*|zero.order.*|bivariate.*|NA|)$")
        other = ~pd.Series(log.grid.each(is_r, rows["metric"], bool), rows.index)
        # Beside a column that is headed r, the metric is the one that r was converted from.
        converted = "r" not in log.options.columns
        if other.any():
            log.warn(
                f"The column {log.grid.top[header.row, header.roles['metric']]!r} says that these "
                f"rows are not r: {listing(f'row {x}' for x in other.index[other][:1000])}. "
                + ("Check that they were converted." if converted else "They were left out.")
            )
        rows = rows if converted else rows[~other]
    return rows


def _carried_down(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    """A study that is named only on its first row is carried down, with its n and year."""
    for role in rows.columns.intersection(_IDS):
        blank = rows[role] == 0
        if blank.any() and not blank.iloc[0] and rows[role][~blank].is_unique:
            log.note(f"Each {role} is named once, and was carried down the rows below.")
            once = [x for x in ("n", "year") if x in rows and not rows[x][blank].any()]
            first = np.maximum.accumulate(np.where(blank, 0, np.arange(len(rows))))
            rows = rows.assign(**{x: rows[x].to_numpy()[first] for x in [role, *once]})
    return rows


def _values(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    grid, frame = log.grid, pd.DataFrame(index=rows.index)
    first_r = rows["r" if "r" in rows else rows.columns[-3]]  # or a wide sheet's last pair
    decimal = cells.decimal_mark(grid.each(str, first_r.iloc[:2000], object))
    for role in rows.columns:
        if role in ("r", "row"):
            frame[role] = cells.column_numbers(grid, rows[role].to_numpy())
        elif role == "n" or _AMOUNTS.fullmatch(str(role)):
            read = cells.sample_size if role == "n" else cells.amount
            frame[role] = grid.each(partial(read, decimal=decimal), rows[role])
    if "n" in frame:
        _name_unreadable(rows["n"][frame["n"].isna()], log)
    return frame.drop(columns="row") if "row" in frame and (frame["row"] % 1 != 0).any() else frame


def _name_unreadable(unread: pd.Series, log: Log) -> pd.Series:
    """Warn of the cells that are neither numbers nor gaps, and return which are gaps."""
    gaps = pd.Series(log.grid.each(is_gap, unread, bool), unread.index)
    if len(bad := log.grid.text(unread[~gaps])):
        places = listing((f"row {row}, {cell!r}" for row, cell in bad.items()), len(bad))
        log.warn(f"Could not read {unread.name}, and left it missing, in {places}.")
    return gaps


def _with_r(frame: pd.DataFrame, rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    unread = rows["r"].loc[frame.index[frame["r"].isna()]]
    if cause := cells.hidden_minus(log.grid.text(unread), frame["r"]):
        raise log.error(cause)
    if (gaps := _name_unreadable(unread, log)).any():
        log.warn(f"Rows that have no r were left out: {_numbers_of(gaps)}.")
    return frame[frame["r"].notna()] if len(unread) else frame


def _scaled(r: pd.Series, log: Log) -> pd.Series:
    if (r == 0).all() and len(r) > 1:
        raise log.error("every r is 0. If it has a decimal comma, save the file with semicolons.")
    if not r.abs().max() > 1:
        return r  # an option may be meant for another file
    if scale := log.options.divide_by:
        log.used.add("divide_by")
        log.note(f"Correlations were divided by {scale:g}, as asked.")
        return r / scale
    if (r % 1 == 0).all():
        raise log.error(
            f"r is {r.abs().max():g}, and every r is a whole number. If decimal points were left "
            f"out, use {option('divide_by', 100)}.",
            r.index[int(r.abs().argmax())] - 1,
        )
    return r


def _origins(rows: pd.DataFrame, n: pd.Series, header: Header, log: Log) -> dict[str, pd.Series]:
    """Each row's study and paper, from whichever columns say where a finding is from."""
    ids = [role for role in _IDS if role in rows]
    by_row = header.kind in ("relation", "wide")
    if not ids:
        return {"study": _by_row(rows.index, log)} if by_row else {}
    keys = rows[ids + ["year"] * ("year" in rows)]
    group = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    distinct = keys[~pd.Index(group).duplicated()]
    labels = pd.DataFrame({role: _labels(distinct[role], log) for role in keys}, dtype=object)
    study = labels[next(role for role in ["study", "paper", *ids] if role in ids)]
    if "study" not in ids and "paper" in ids:  # metabus.org writes paper|sample
        labels["paper"] = labels["paper"].map(lambda x: x.split("|")[0].strip(), "ignore")
    # "Study 1" is in many papers, and "Smith" in many years.
    for role in labels.columns.drop("study", errors="ignore"):
        shared = labels[role].groupby(study).transform("nunique") > 1 if study.any() else False
        study = study.mask(
            shared & study.notna(), study.fillna("") + ", " + labels[role].fillna("")
        )
    found = {"study": study, "paper": labels.get("paper", study if by_row else None)}
    origins = {
        role: pd.Series(column.tolist()).iloc[group].set_axis(rows.index)
        for role, column in found.items()
        if column is not None
    }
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
            f"Rows with the same study and n count as one sample: {listing(repeated)}. If they are "
            f"independent, name a column of sample ids: {option('columns', {'study': 'ID'})}."
        )
    return study


def _lengthened(
    studies: pd.DataFrame, rows: pd.DataFrame, header: Header, log: Log
) -> pd.DataFrame:
    """A wide sheet's findings, with any n or reliability that has a column named after them."""
    grid, parts = log.grid, []
    headings = grid.top[header.row]
    keys = [heading_key(heading) for heading in headings]

    def beside(pattern: str) -> pd.Series | None:
        column = next((c for c, key in enumerate(keys) if re.fullmatch(pattern, key)), None)
        if column is None:
            return None
        return pd.Series(cells.column_numbers(grid, grid.codes[rows.index - 1, column]), rows.index)

    for column, (x1, x2) in header.pairs.items():
        part = studies.assign(x1=x1, x2=x2, r=cells.column_numbers(grid, rows[column].to_numpy()))
        unread = rows[column][part["r"].isna()].rename(headings[column])
        if cause := cells.hidden_minus(grid.text(unread), part["r"]):
            raise log.error(cause)
        _name_unreadable(unread, log)
        a, b = heading_key(x1), heading_key(x2)
        if (n := beside(f"n{a}{b}|{a}{b}n")) is not None:
            part["n"] = n.fillna(part["n"])
        for role, code in (("reliability1", a), ("reliability2", b)):
            alphas = beside(f"{code}{_RELIABILITY}|{_RELIABILITY}{code}|r{code}{code}")
            part = part if alphas is None else part.assign(**{role: alphas})
        parts.append(part[part["r"].notna()])
    return pd.concat(parts).sort_index(kind="stable")


def _without_repeats(frame: pd.DataFrame, rest: pd.Series, log: Log) -> pd.DataFrame:
    """Count a repeated or mirrored row once, and point out a pair that has two values."""
    # Exact spellings: a table that has both "PA" and "pa" means two things by them.
    a, b = (frame[side].to_numpy(np.int64) for side in ("x1", "x2"))
    study = pd.factorize(frame["study"])[0] if "study" in frame else 0
    pair = pd.factorize(np.minimum(a, b) << 32 | np.maximum(a, b))[0]
    keys = frame[["r", "n"]].assign(pair=pair + study * len(frame))
    keys = keys[keys["pair"].duplicated(keep=False)].join(rest)
    # Rows with ids of their own were entered on purpose, and a split by row needs every one.
    repeated = keys.index[keys.duplicated() & ("row" not in frame)]
    if len(repeated):
        log.note(f"{len(repeated):,} rows repeat or mirror another, and count once.")
    pairs = keys.drop_duplicates()["pair"]
    if len(clashing := pairs[pairs.duplicated()].unique()):
        clashes = (frame.loc[pairs.index[pairs == key]] for key in clashing)
        shown = (
            f"{' / '.join(log.grid.text(clash[['x1', 'x2']].iloc[0]))} is "
            + " and ".join(f"{r:.2f} in row {row}" for row, r in clash["r"].iloc[:3].items())
            for clash in clashes
        )
        log.warn(
            "A pair has several rows, and no study or sample id tells them apart: "
            f"{listing(shown, len(clashing), 4)}. All were kept. "
            f"Correct them, or name the studies' column with {option('columns', {'study': 'ID'})}."
        )
    return frame[~frame.index.isin(repeated)]


def _from_metabus_workbook(codes: pd.DataFrame, log: Log) -> pd.DataFrame:
    """Each study is a run of rows that describe its variables, then a run of correlations."""
    grid = log.grid
    named = codes.columns.intersection(["x1", "x2", "variable", "paper"])
    rows = _values(codes, log).assign(**{role: grid.text(codes[role]) for role in named})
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
    if (unusable := (frame["r"].abs() > 1) | (frame["x1"] == "") | (frame["x2"] == "")).any():
        log.warn(f"Rows with no name, or an r beyond 1, were left out: {_numbers_of(unusable)}.")
    return frame[~unusable]
