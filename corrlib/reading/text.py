"""Tables in text: divided by a separator, aligned by a console, or marked up in a document.

Pandoc turns each format of document into HTML, from which the tables are taken.
"""

import csv
import io
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from typing import TYPE_CHECKING
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from corrlib.errors import CorrlibError
from corrlib.reading.cells import bracketed, is_gap, number, statistic
from corrlib.reading.records import (
    MAX_CELLS,
    MAX_SQUARE_ROWS,
    Grid,
    check_limit,
    check_shape,
    grid_of_rows,
    make_grid,
)

if TYPE_CHECKING:
    from lxml.html import HtmlElement

SEPARATORS = "\t;,| "
MAX_LINE = 1_000_000  # bytes
MAX_DOCUMENT = 100_000_000  # bytes
MAX_TABLES = 2_000
MAX_SECONDS = 60  # for pandoc
_MAX_MEMORY = "-M1500m"  # for pandoc
_MAX_PASTED = 2_000_000  # bytes. A longer file was written by a program, and is simply split.

_STATA_RULE = re.compile(r" *-+\+-+\s*")
_RULE = re.compile(r"\s*(─{5,}|[-=─ ]{20,})\s*")
_COUNTING = re.compile(r"(^| )\(?1[.)]? +\(?2[.)]?( +\(?\d+[.)]?| +[^\W\d]\S*)*\s*$")
_KNITTED = re.compile(r"(?m)^(?:##|#>)(?: |$)")
_R_SIZE = re.compile(r"(?m)^[#> ]*Sample Size *\n[#> ]*\[1\] (\d+) *$")  # from psych's corr.test
# What R prints around a table: a command, a vector, a tibble's types, [,1].
_R_CHATTER = re.compile(r"(?m)^> .*|^ *\[\d+\] .*|^(?: +<\w+>)+ *$|\[,?\d+,?\](?= |$)")
# One cell among spaces: an interval, "< .001", a number with its stars, or else a word.
_TOKEN = r"[\[(][-−\d., ]+[\])]|(?:p )?[<=] [\d.,]+\S*|95% CI|\S+(?: +\*+(?!\S))?"
_SPACED_NAME = re.compile(r"[^\W\d]\S*(?: [^\W\d]\S*)+(?= +-?\d*\.\d| +1\b|$)")

_STARTS = {
    "rtf": rb"\s*\{\\rtf",
    "jats": rb"(?s)[^\w<]*<(.*<)?table-wrap\b",
    "html": rb"(?is)[^\w<]*<(!doctype html|html|(.*<)?table\b)",
    "latex": rb"(?s).*\\begin\{(tabular|longtable)",
}
_MARKDOWN = (".md", ".markdown", ".rmd", ".qmd")
_PIPE_RULE = re.compile(rb"(?m)^[ |:]*-[-: ]*\|[-|: ]*-[|: ]*\r?$")
_TITLE = re.compile(r"(?i)\W*(supplement\w* |appendix )?(table|tabelle|tabla|tableau)\b")
_NOTE = re.compile(r"(?i)notes?\b(?! that)|[*†‡]|\W*(ns?|p) ?[=<]|(?!table).{,200}\bdiagonal")
_SPANS = ("rowspan", "colspan")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*+\}"  # braces, up to three deep
_TEX_TABLE = re.compile(
    r"(?s)\\begin\{((?:sideways)?table\*?|tabular[*xy]?|longtable)\}.*?\\end\{\1\}"
)
# Pandoc drops a table, or a cell's minus sign, for much that LaTeX's table packages add.
_TEX_PLAIN = {
    r"\\(begin|end)\{(sideways)?table\*?\}": r"\\\1{table}",
    rf"\\begin\{{(adjustbox|minipage)\}}(\[\w\])?{_GROUP}": "",
    r"\\(begin|end)\{(threeparttable|adjustbox|minipage|center|small|landscape)\}": "",
    rf"\\(cmidrule|specialrule|hhline|noalign|addlinespace)(\[.*?\]|\(\w*\)|{_GROUP})*": "",
    r"(?s)(\\begin\{tablenotes\}(\[.*?\])?)(.*?)\\end\{tablenotes\}": r"\n\nNote. \3",
    r"\\item\b(\[.*?\])?": "",
    r"(?s)\\endfirsthead.*?\\endhead": r"\\endhead",
    rf"\\resizebox{_GROUP}{_GROUP}|\\(scalebox|rotatebox|multicolumn\{{1\}})(\[.*?\])?{_GROUP}": "",
    rf"\\(h?phantom|cellcolor|rowcolor|tnote)(\[\w+\])?{_GROUP}": "",
    r"\\\\\[-[\d.]+ex\]\s*(?=\\hline)": "",
    r"(\\(makecell|thead|shortstack)(\[\w+\])?\{[^{}]*?)\\\\": r"\1 ",
    r"(?i)\\\w*(color|cell|gradient|heat)\w*(?=\{-?\d*\.\d+\})": "",
    r"\\(sym|num|makecell|thead|shortstack|math\w\w|text|bm)(\[\w+\])?(?=\{)|(?<!\\)\$|\\[()]": "",
    r"\^\{?((\*|\\ast|\\star|\\dagger)+)\}?": "*",
    r"(?<!\\)\^(\{[^{}]*\}|\w)": "",
    r"(?<!\\)_": r"\\_",
    r"\\(text)?minus(?![a-z]) ?": "-",
    r"\\alpha\b": "α",
}


def as_utf8(data: bytes) -> bytes:
    """Text in any usual encoding, as UTF-8 without a byte-order mark."""
    from bs4.dammit import UnicodeDammit

    if not data:
        return data
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if text.original_encoding == "utf-8":
        return text.markup
    return (text.unicode_markup or "").encode(errors="replace")


def read_text(data: bytes, where: str, separators: str = SEPARATORS) -> Grid:
    """The cells of a text file, divided by whichever of `separators` fits it best."""
    data = _checked(data, where)
    # A code fence or Excel's "sep=" line is blanked, so that the rows keep their numbers.
    if start := re.match(rb"sep=[ -~\t]|```\w*", data):
        data = data[start.end() :].rstrip().removesuffix(b"```")
    count = data.count(b"\n") or data.count(b"\r")
    try:
        separator = _find_separator(_lines(data, 100), separators)
        if _lacks_corner(data, separator):
            data = f'""{separator}'.encode() + data
        elif separator == " " and len(data) < _MAX_PASTED and count < MAX_SQUARE_ROWS:
            printed = _R_SIZE.sub(r"\nN = \1", "".join(_lines(data, MAX_SQUARE_ROWS)))
            printed = _R_CHATTER.sub("", _KNITTED.sub("", printed))
            if rows := _pasted_rows(printed.splitlines()):
                return replace(grid_of_rows(rows, where), separator=" ")
        grid = make_grid(_columns(data, separator, count, where), where)
        return replace(grid, separator=separator)
    except (csv.Error, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise CorrlibError(
            f"{where} cannot be divided into cells ({str(error).strip():.120}). "
            "Look for a stray separator, or a quotation mark that is never closed."
        ) from error


def _checked(data: bytes, where: str) -> bytes:
    # Each repeat jumps to the last line end within reach, so this takes no time.
    if not re.fullmatch(rb"(?s)(?:.{0,%d}[\r\n])*+.{0,%d}" % (MAX_LINE, MAX_LINE), data):
        raise CorrlibError(f"{where} has a line above the limit of {MAX_LINE:,} bytes. Shorten it.")
    data = as_utf8(data)
    if not data or data.isspace():
        raise CorrlibError(f"{where} is empty. Save the table again.")
    start = data[:4096].decode(errors="ignore")
    binary = len(re.findall("[\x00-\x08\x0e-\x1a]", start)) > max(2, len(start) / 50)
    if binary or re.match(r'\s*(<\?xml|(\[\s*)?\{\s*")', start):
        raise CorrlibError(f"{where} is not a table in plain text. Save it as xlsx or UTF-8 CSV.")
    return data.replace(b"\x00", b"")


def _lines(data: bytes, most: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), most)


def _lacks_corner(data: bytes, separator: str) -> bool:
    """R's write.table numbers the rows, and starts its header over the column after the numbers."""
    header, *rows = csv.reader(_lines(data, 100), delimiter=separator)
    rows = [row for row in rows if row]
    if not all(header) or _COUNTING.search(" ".join(header)[:2000]):
        return False  # text that is padded with spaces, or a square table
    if {len(row) for row in rows} != {len(header) + 1} or not any(row[-1].strip() for row in rows):
        return False
    counting = all(row[0] == str(place) for place, row in enumerate(rows, 1))
    # The numbers of a subset have gaps, but R quotes them.
    return counting or bool(re.match(rb'".*\n"\d+"' + re.escape(separator.encode()), data))


def _columns(data: bytes, separator: str, count: int, where: str) -> list:
    """Arrow divides a long file several times faster, but only if all its rows are whole."""

    def column_names(lines: int) -> list[str]:  # a title is narrower than the rows under it
        rows = csv.reader(_lines(data, lines), delimiter=separator, skipinitialspace=True)
        width = max(map(len, rows), default=1)
        check_shape(where, count, width)
        return [str(column) for column in range(width)]

    names = column_names(100)
    regular = separator != " " and f'{separator} "'.encode() not in data[:_MAX_PASTED]
    if len(data) > _MAX_PASTED and regular and data.count(b'"') % 2 == 0:
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ).columns
    frame = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        names=column_names(MAX_SQUARE_ROWS),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return [frame[name].to_numpy() for name in frame]


def _find_separator(lines: Iterable[str], separators: str) -> str:
    """The separator that splits most lines and sets most numbers free."""
    top = [line[:2000].rstrip("\n") for line in lines]

    def fit(separator: str) -> float:
        rows = [next(csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in top]
        found = sum(not np.isnan(number(cell.strip())) for row in rows for cell in row[:30])
        # Names contain spaces, so these separate cells only when nothing else comes close.
        return (found + sum(len(row) > 1 for row in rows)) / (3 if separator == " " else 1)

    if any(map(_STATA_RULE.fullmatch, top)):
        return " "
    return max(separators, key=fit, default="\x1f")  # no text has this, so each line is one cell


def _pasted_rows(lines: list[str]) -> list[list[str]]:
    """The cells of a table that was copied from Stata, a PDF or a console, with only spaces."""
    if any(map(_STATA_RULE.fullmatch, lines[:100])):
        halves = (line.rstrip().partition("|") for line in lines)
        return [[] if _STATA_RULE.fullmatch(x) else [x, *cells.split()] for x, _, cells in halves]
    unquoted = [re.sub('"(.*?)"', lambda x: x[1].strip().ljust(len(x[0])), x) for x in lines]
    aligned = _aligned_rows(unquoted)
    if aligned or unquoted != lines:
        return aligned  # quoted cells that are not aligned are divided as in CSV
    if any(_COUNTING.search(line[:2000]) for line in lines[:100]):
        return [_journal_row(line) for line in lines]
    rows = [line.split() for line in lines]
    for line, row, below in zip(lines, rows, rows[1:], strict=False):
        if line[:1] == " " and len(below) == len(row) + 1 and not any(map(_is_value, row)):
            row.insert(0, "")  # R and pandas indent a header, and leave its corner empty
    return rows


def _aligned_rows(lines: list[str]) -> list[list[str]]:
    """A console prints each number under its heading. If one is under none, there are no rows."""
    jamovi = any("─" in line for line in lines[:100])
    # A row's name that has spaces is one word in the header too.
    starts = filter(None, map(_SPACED_NAME.match, lines[:300]))
    names = sorted({re.escape(start[0]) for start in starts}, key=len, reverse=True)
    token = re.compile(r"\S+(?: \S+)*" if jamovi else "|".join([*names, _TOKEN]))
    rows: list[list[str]] = []
    header: list[re.Match[str]] = []
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        words = [] if _RULE.fullmatch(line) else list(token.finditer(line))
        between_rules = "─" in above and "─" in below
        if words and (between_rules if jamovi else _is_header(line)):
            header = words
        elif not header or not words or re.match(r"\s*(Note|[*$#]|[Nn] ?=)", line):
            rows.append([line.strip() if words else ""])
            continue
        row = _under_headings(words, header, jamovi)
        if not row and _is_value(words[-1][0]):
            return []
        rows.append(row or [line.strip()])
    return rows if header else []


def _is_header(line: str) -> bool:
    values = list(filter(_is_value, line.split()))
    spread_out = line.startswith("  ") or (len(line.split()) > 2 and "  " in line.strip())
    return spread_out and (not values or bool(_COUNTING.search(line[:2000])))


def _under_headings(words: list[re.Match], header: list[re.Match], jamovi: bool) -> list[str]:
    """A row's cells: its name, jamovi's name for its statistic, and one for each heading."""
    starts, ends = np.array([heading.span() for heading in header]).T
    if jamovi:  # it sets a heading to the left, so its column reaches nearly to the next
        ends = np.append(starts[1:] - 4, np.inf)
    row = [""] * (len(header) + 2)
    column, last_end = 0, -np.inf  # of the word before
    for word in words:
        overlapped = np.flatnonzero((starts < word.end()) & (word.start() < ends)) + 2
        if word.end() <= starts[0]:
            column = 1 if jamovi and word.start() > 5 else 0
        elif len(overlapped) == 1 and not (row[overlapped[0]] and _is_value(word[0])):
            column = int(overlapped[0])
        elif word.start() > last_end + 1 or _is_value(word[0]):  # else a name runs past a heading
            return []
        row[column] = f"{row[column]} {word[0]}".strip()
        last_end = word.end()
    return [] if re.search(r"\.\d+\**$", row[0]) else row


def _journal_row(line: str) -> list[str]:
    """Under a header that counts 1, 2, 3, a name is all that comes before its row's numbers."""
    line = " ".join(line.split()).replace("− ", "−").replace(" *", "*")
    words = line.split()
    if _COUNTING.search(line[:2000]):
        end = next(i for i, word in enumerate(words) if statistic(word) or word.strip("(.)") == "1")
    else:
        shortest = 2 if re.match(r"\d+[.)] ", line) else 1
        end = len(words)
        while end > shortest and _is_value(words[end - 1]):
            end -= 1
    return [" ".join(words[:end]), *words[end:]]


def _is_value(word: str) -> bool:
    unreadable = re.fullmatch(r"n\.?s\.?|\S{0,3} ?[.,]\d+\**|\[[-−\d., ]+\]", word)
    return bool(unreadable or is_gap(word) or np.isfinite([number(word), bracketed(word)]).any())


def find_format(data: bytes, suffix: str) -> str:
    """Pandoc's name for the format of a document, or "" for other text."""
    start = data[:2_000_000].replace(b"\0", b"")
    if suffix in _MARKDOWN:
        return ("gfm" if _PIPE_RULE.search(start) else "markdown-smart") + "-yaml_metadata_block"
    found = next((name for name, sign in _STARTS.items() if re.match(sign, start)), "")
    return found or ("gfm" if b"|" in start and len(_PIPE_RULE.findall(start)) > 1 else "")


def read_document(data: bytes, markup: str, where: str) -> list[Grid]:
    """Every table of a document, and any console output in it, numbered in order."""
    from lxml import html

    check_limit(where, len(data), MAX_DOCUMENT, "bytes")
    page = as_utf8(data) if markup == "html" else _convert(data, markup, where)
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = html.document_fromstring(b"<body>" + page, parser)
    _flatten(root)
    blocks = root.xpath(
        "//table[not(.//table)] | //pre | "
        "//*[self::p or self::figcaption or self::h1 or self::h2 or self::h3 or self::h4 "
        "or self::h5 or self::h6][not(ancestor::table)][normalize-space()]"
    )
    texts = [
        "" if x.tag in ("table", "pre") else " ".join(x.text_content().split()) for x in blocks
    ]
    grids: list[Grid] = []
    cells = 0
    for at, block in enumerate(blocks):
        name = str(len(grids) + 1)
        if block.tag == "table":
            grid = grid_of_rows(list(_html_rows(block, where)), where)
        elif block.tag == "pre" and len(re.findall(r"\d\.\d.*\n", block.text_content())) > 1:
            grid = read_text(block.text_content().encode(), where, "| ")
        else:
            continue
        cells += grid.codes.size
        check_limit(where, cells, MAX_CELLS, "cells")
        check_limit(where, int(name), MAX_TABLES, "tables or more")
        title = block.xpath("normalize-space(caption)")
        if len(title) < len("Correlations"):  # at most its number
            title += " " + _title(texts[max(at - 3, 0) : at])
        notes = takewhile(_NOTE.match, texts[at + 1 : at + 5])
        caption = "\n".join([" ".join(title.split()), *notes])
        place = f"{where}, table {name}"
        grids.append(replace(grid, where=place, name=name, kind="Table", caption=caption))
    return grids


def _convert(data: bytes, markup: str, where: str) -> bytes:
    """Pandoc's sandbox opens no other file and no address, whatever the document includes."""
    import pypandoc

    if markup == "rtf":
        # Pandoc swallows the character that ends a control word, even a minus sign or a point.
        unspaced = rb"(\\\\)|(\\[a-zA-Z]++(?:-?\d+)?+)(?![ \\{}\r\n])"
        data = re.sub(unspaced, lambda match: match[1] or match[2] + b" ", data)
    elif markup == "latex":
        data = _plain_tex(as_utf8(data).decode()).encode()
    elif markup == "jats":  # it wants every row inside a head or a body
        bare = rb"(?s)(<table(?: [^>]*)?>)(\s*<tr\b.*?)(</table>)"
        data = re.sub(bare, rb"\1<tbody>\2</tbody>\3", as_utf8(data))
    elif markup == "docx":
        data = _plain_docx(data)
    elif markup != "odt":
        data = as_utf8(data)
    command = [pypandoc.get_pandoc_path(), "+RTS", _MAX_MEMORY, "-RTS", "--sandbox", "--wrap=none"]
    try:
        run = subprocess.run(
            [*command, "--from", markup, "--to", "html"],
            input=data,
            capture_output=True,
            timeout=MAX_SECONDS,
        )
        cause = run.stderr.decode(errors="replace").strip() if run.returncode else ""
    except subprocess.TimeoutExpired:
        cause = f"it takes more than the limit of {MAX_SECONDS} seconds"
    if cause or run.returncode:
        raise CorrlibError(
            f"{where} cannot be converted ({cause:.200}). Copy its table into a spreadsheet."
        )
    return run.stdout


def _plain_docx(data: bytes) -> bytes:
    """A row in Word may skip its first columns. Pandoc would move its cells to the left."""
    skip = rb'(?s)<w:gridBefore (w:val="\d+") ?/>(.{,2000}?</w:trPr>)'
    filler = rb"\2<w:tc><w:tcPr><w:gridSpan \1/></w:tcPr><w:p/></w:tc>"
    plain = io.BytesIO()
    with ZipFile(io.BytesIO(data)) as old, ZipFile(plain, "w") as new:
        for part in (name for name in old.namelist() if name.endswith((".xml", ".rels"))):
            new.writestr(part, re.sub(skip, filler, old.read(part)))
    return plain.getvalue()


def _plain_tex(source: str) -> str:
    """A LaTeX file's tables and its simple macros, in the commands that pandoc knows."""
    source = re.sub(r"(?<!\\)%.*", "", source)
    macros = re.findall(rf"\\(?:newcommand|def)\{{?\\\w+\}}?(?:\[\d\])?{_GROUP}", source)
    parts = [macro for macro in macros if not re.search(r"\\(if|pgf)", macro)]
    for table in (match[0] for match in _TEX_TABLE.finditer(source)):
        columns = "l" * (max(row.count("&") for row in table.split(r"\\")) + 1)
        start = rf"\\begin\{{(?:tabular[*xy]\}}{_GROUP}|tabular\}})(?:\[\w\])?\s*{_GROUP}"
        table = re.sub(start, rf"\\begin{{tabular}}{{{columns}}}", table)
        table = re.sub(r"\\end\{tabular[*xy]\}", r"\\end{tabular}", table)
        for pattern, plain in _TEX_PLAIN.items():
            table = re.sub(pattern, plain, table)
        parts.append(table)
    return "\n\n".join(parts)


def _flatten(root: "HtmlElement") -> None:
    """Make each element's plain text say what the page shows."""
    for hidden in root.xpath("//style | //script | //caption//*[@class='details']"):
        hidden.drop_tree()
    for raised in root.iter("sup"):  # or .24 with a footnote 1 would become .241
        marks = re.sub(r"[^\d*∗†‡]", "", raised.text_content()).translate(_RAISED)
        raised.clear(keep_tail=True)
        raised.text = marks
    for note in root.xpath("//*[@class='table-wrap']/table/following-sibling::p"):  # JATS
        note.text = f"Note. {note.text or ''}"
    for numbered in root.xpath("//table//ol"):  # Word numbers a table's labels as a list
        for place, item in enumerate(numbered, int(numbered.get("start", 1))):
            item.text = f"{place}. {item.text or ''}"
    for part in root.xpath("//table//*[self::br or self::p or self::div or self::li]"):
        part.tail = f" {part.tail or ''}"


def _html_rows(table: "HtmlElement", where: str) -> Iterator[list[str]]:
    """A table's rows. As in a spreadsheet, a merged cell's text is in its first row and column."""
    covered: dict[int, int] = {}  # the row at which each column is free again
    for place, line in enumerate(table.iter("tr")):
        row: list[str] = []
        for cell in line.iterchildren("td", "th"):
            while covered.get(len(row), 0) > place:
                row.append("")
            down, across = (int(re.sub(r"\D", "", cell.get(x, "")) or 1) for x in _SPANS)
            check_shape(where, place + 1, len(row) + across)
            covered |= dict.fromkeys(range(len(row), len(row) + across), place + down)
            row += [cell.text_content(), *[""] * (across - 1)]
        yield row


def _title(before: list[str]) -> str:
    """The paragraphs from "Table 2" on, or else the one short paragraph just above the table."""
    nearest = list(takewhile(bool, reversed(before)))
    for count, paragraph in enumerate(nearest, 1):
        if _TITLE.match(paragraph) and len(paragraph) < 600:
            return " ".join(reversed(nearest[:count]))
    return nearest[0] if nearest and len(nearest[0]) < 200 and not _NOTE.match(nearest[0]) else ""
