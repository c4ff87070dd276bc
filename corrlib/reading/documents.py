"""The tables of a document, with their titles and notes. Pandoc turns each format into HTML."""

import io
import re
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any
from zipfile import ZipFile

from corrlib.errors import CorrlibError
from corrlib.reading.records import MAX_CELLS, Grid, check_limit, check_shape, grid_of_rows
from corrlib.reading.text import as_utf8, read_text

MAX_DOCUMENT = 100_000_000  # bytes
MAX_TABLES = 2_000
MAX_SECONDS = 60
_MAX_MEMORY = "-M1500m"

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
    for place, block in enumerate(blocks):
        name = str(len(grids) + 1)
        if block.tag == "table":
            grid = grid_of_rows(list(_rows(block, where)), where)
        elif block.tag == "pre" and len(re.findall(r"\d\.\d.*\n", block.text_content())) > 1:
            grid = read_text(block.text_content().encode(), where, "| ")
        else:
            continue
        cells += grid.codes.size
        check_limit(where, cells, MAX_CELLS, "cells")
        check_limit(where, int(name), MAX_TABLES, "tables or more")
        title = block.xpath("normalize-space(caption)")
        if len(title) < len("Correlations"):  # at most its number
            title += " " + _title(texts[max(place - 3, 0) : place])
        notes = takewhile(_NOTE.match, texts[place + 1 : place + 5])
        caption = "\n".join([" ".join(title.split()), *notes])
        about = {"where": f"{where}, table {name}", "name": name, "caption": caption}
        grids.append(replace(grid, kind="Table", **about))  # type: ignore[arg-type]
    return grids


def _convert(data: bytes, markup: str, where: str) -> bytes:
    """Pandoc's sandbox opens no other file and no address, whatever the document includes."""
    import pypandoc

    if markup == "rtf":
        # Pandoc swallows the character that ends a control word, even a minus sign or a point.
        data = re.sub(rb"(\\\\)|(\\[a-zA-Z]++(?:-?\d+)?+)(?![ \\{}\r\n])", _spaced, data)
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


def _spaced(match: re.Match[bytes]) -> bytes:
    return match[1] or match[2] + b" "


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


def _flatten(root: Any) -> None:
    """Make each element's plain text say what the page shows."""
    for hidden in root.xpath("//style | //script | //caption//*[@class='details']"):
        hidden.drop_tree()
    for raised in root.iter("sup"):  # or .24 with a footnote 1 would become .241
        marks = re.sub(r"[^\d*∗†‡]", "", raised.text_content()).translate(_RAISED)
        raised[:], raised.text = [], marks
    for note in root.xpath("//*[@class='table-wrap']/table/following-sibling::p"):  # JATS
        note.text = f"Note. {note.text or ''}"
    for numbered in root.xpath("//table//ol"):  # Word numbers a table's labels as a list
        for place, item in enumerate(numbered, int(numbered.get("start", 1))):
            item.text = f"{place}. {item.text or ''}"
    for part in root.xpath("//table//*[self::br or self::p or self::div or self::li]"):
        part.tail = f" {part.tail or ''}"


def _rows(table: Any, where: str) -> Iterator[list[str]]:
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
