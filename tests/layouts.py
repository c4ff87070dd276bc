"""Writes a known correlation table in a random layout, independently of the reader."""

import csv
import io
import random
from dataclasses import dataclass

import openpyxl

NAMES = [
    *("Job autonomy", "Age", "Gender (0 = male)", "Tenure, in years", "HR+", "HR-", "NA", "PA"),
    *("Fürsorge", "Leader’s trust", "360-degree rating", "Strain (Time 1)", "Strain (Time 2)"),
    *("OCB-I", "Sample size bias", "Note taking", "Table manners", "Mean arterial pressure"),
    *("Pay; bonus", 'So-called "grit"', "IQ", "Study habits", "Self-efficacy", "Big 5 openness"),
]


@dataclass
class Written:
    rows: list[list[str]]
    pairs: dict[frozenset, float]
    n: int | None
    style: dict


def table(seed):
    """A square table as a journal or a statistics program might print it."""
    rng = random.Random(seed)
    pick, chance = rng.choice, lambda share: rng.random() < share
    names = rng.sample(NAMES, rng.randint(2, 12))
    k, n = len(names), rng.randint(30, 2500)
    r = {(i, j): rng.randint(-75, 75) / 100 for i in range(k) for j in range(i)}
    s = {
        "shape": pick(["lower", "lower", "upper", "full"]),
        "diagonal": pick(["1", "1.00", "—", "-", "", "(alpha)", "[alpha]", "alpha"]),
        "numbering": pick(["{}. ", "{}) ", "({}) ", "{} ", "{}.", "column", "", ""]),
        "header": pick(["{}", "{}.", "({})", "names", "names", "labels"]),
        "minus": pick(["-", "−", "–", "− "]),
        "zero": pick(["", "0"]),
        "decimal": pick([".", ".", ","]),
        "stars": chance(0.5),
        "whole": chance(0.1) and k > 3,
        "under": pick(["", "", "", "interval", "p", "bare p", "spss", "jamovi", "inline"]),
        "describe": pick(["", "before", "before", "after", "rows"]),
        "described": pick(
            [["M", "SD"], ["Mean", "S.D.", "α"], ["N", "M", "SD"], ["M", "SD", "Max"]]
        ),
        "sections": chance(0.2),
        "short": chance(0.4),
        "title": chance(0.5),
        "note": chance(0.5),
        "margin": pick([0, 0, 0, 1]),
        "panels": chance(0.15) and k > 5,
    }
    if s["whole"]:
        s["under"] = ""
    program = s["under"] in ("spss", "jamovi")
    by_name = s["header"] in ("names", "labels")
    if program:
        s["describe"] = ""
    # Unnumbered headings and variables can be told apart only by their descriptives.
    s["sections"] &= bool(s["numbering"] or by_name or s["describe"] in ("before", "after"))
    s["panels"] &= bool(s["numbering"] or by_name)

    def printed(value):
        text = f"{abs(value) * 100:02.0f}" if s["whole"] else s["zero"] + f"{abs(value):.2f}"[1:]
        return s["minus"] * (value < 0) + text.replace(".", s["decimal"])

    def cell(i, j):
        if i == j:
            return s["diagonal"].replace("alpha", printed(rng.randint(70, 95) / 100))
        if s["shape"] == ("lower" if j > i else "upper"):
            return ""
        value = r[max(i, j), min(i, j)]
        text = printed(value) + "*" * int(abs(value) * 5) * s["stars"]
        return text + f" ({printed(0.04)})" * (s["under"] == "inline")

    def statistic(name):
        value = {"N": n, "α": 0.81, "Max": 7}.get(name, round(rng.uniform(0.3, 5), 2))
        return str(value).replace(".", s["decimal"])

    mark = "" if s["numbering"] == "column" else s["numbering"]
    labels = [mark.format(i + 1) + name for i, name in enumerate(names)]
    if mark == "{}.":
        labels = [
            x if names[i][0].isalpha() else f"{i + 1}. {names[i]}" for i, x in enumerate(labels)
        ]
    across = list(range(k))
    if s["short"] and s["shape"] != "full" and k > 2 and s["describe"] != "rows":
        across = across[:-1] if s["shape"] == "lower" else across[1:]
    headings = {"names": names, "labels": labels}.get(s["header"])
    headings = headings or [s["header"].format(j + 1) for j in range(k)]
    before, after = (s["described"] * (s["describe"] == side) for side in ("before", "after"))

    def line(number, label, kind, described, cells):
        left = [number] * (s["numbering"] == "column") + [label] + [kind] * program
        return left + [described(x) for x in before] + cells + [described(x) for x in after]

    def blank(_):
        return ""

    rows = [["Table 3"], ["Means, standard deviations, and correlations"], []] * s["title"]
    corner = pick(["", "Variable", "Measure"])
    for part in [across[:3], across[3:]] if s["panels"] else [across]:
        rows.append(line("", corner, "", str, [headings[j] for j in part]))
        for i in range(k):
            if s["sections"] and i % 3 == 0:
                rows.append(line("", pick(["Controls", "Outcomes"]), "", blank, []))
            cells = [cell(i, j) for j in part]
            kind = "Pearson Correlation" if s["under"] == "spss" else "Pearson's r"
            rows.append(line(str(i + 1), labels[i], kind, statistic, cells))
            under = {
                "interval": [("", "[-.11, .36]")],
                "p": [("", "[.11, .36]"), ("", "p = .029")],
                "bare p": [("", printed(0.03))],
                "spss": [("Sig. (2-tailed)", printed(0.02)), ("N", str(n))],
                "jamovi": [("df", str(n - 2)), ("p-value", "< .001")],
            }
            for kind, text in under.get(s["under"], []):
                filled = [text * (j != i and bool(x)) for j, x in zip(part, cells, strict=True)]
                rows.append(line("", "", kind, blank, filled))
        for name in s["described"] * (s["describe"] == "rows"):
            rows.append(line("", name, "", blank, [statistic(name) for _ in part]))
    notes = [f"N = {n:,}."] * s["note"] + ["Decimal points are omitted."] * s["whole"]
    notes += ["Alphas are on the diagonal."] * (s["diagonal"] == "alpha")
    rows += [["Note. " + " ".join(notes)], ["* p < .05. ** p < .01."]] * bool(notes)
    rows = [[]] * s["margin"] + [[""] * s["margin"] + row for row in rows]
    has_n = s["note"] or program or (s["describe"] and "N" in s["described"])
    pairs = {frozenset((names[i], names[j])): value for (i, j), value in r.items()}
    return Written(rows, pairs, n if has_n else None, s)


def save(rows, folder, seed):
    """Save rows as a workbook, or as text with some separator, encoding and line end."""
    rng = random.Random(seed)
    if rng.random() < 0.2:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([_typed(cell) for cell in row])
        book.save(folder / "table.xlsx")
        return folder / "table.xlsx"
    text, width = io.StringIO(), max(map(len, rows)) * rng.randint(0, 1)
    writer = csv.writer(
        text, delimiter=rng.choice(",;\t"), lineterminator=rng.choice(["\n", "\r\n"])
    )
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    fits = text.getvalue().encode("cp1252", "replace").decode("cp1252") == text.getvalue()
    narrow = "cp1252" if fits else "utf-8"
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", narrow])
    (folder / "table.csv").write_bytes(text.getvalue().encode(encoding))
    return folder / "table.csv"


def _typed(cell):
    try:
        return float(cell)
    except ValueError:
        return cell or None


def pairs_of(findings):
    """Findings as a mapping from each unordered pair to its r."""
    pairs = {frozenset(x[:2]): round(x[2], 9) for x in findings[["x1", "x2", "r"]].to_numpy()}
    assert len(pairs) == len(findings), "a pair was read twice"
    return pairs
