"""Documents, console output and data files. The tables are invented."""

import gzip
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pypandoc
import pyreadstat
import pytest
import rdata
from layouts import pairs_of
from lxml import html

from corrlib import CorrlibError, CorrlibWarning, read_findings
from corrlib.reading import loading

pytestmark = pytest.mark.filterwarnings("error")
NAMES = ["Job autonomy", "Support", "Burnout"]
MATRIX = np.array([[1, 0.24, -0.06], [0.24, 1, -0.31], [-0.06, -0.31, 1]])
EXPECTED = {frozenset((NAMES[i], NAMES[j])): MATRIX[i, j] for i, j in [(0, 1), (0, 2), (1, 2)]}

MANUSCRIPT = """<html><body><h1>Results</h1><p>A pilot (N = 40) came first.</p>
<p>Table 1</p><p><i>Regression of burnout</i></p>
<table><tr><th>Predictor<th>(1)<th>(2)<tr><td>Support<td>.3<td>.2<tr><td>Age<td><td>.1</table>
<p>Table 2</p><p><i>Means and correlations</i></p>
<table><thead><tr><th rowspan=2>Variable<th rowspan=2>M<th colspan=2>Correlations
<tr><th>1<th>2</thead>
<tr><td><ol><li>Job autonomy</ol><td>3.6<td>(.84)<td>
<tr><td><ol start=2><li>Support<sup>a</sup></ol><td>3.9<td>.24<sup>1</sup><td>(.90)
<tr><td><ol start=3><li>Burnout</ol><td>2.5<td>&minus;.06<td>-.31<sup>**</sup></table>
<p><i>Note.</i> N = 212.</p><p>A second study (N = 90) followed.</p></body></html>"""

TYPED = {
    "stargazer.tex": r"""\begin{table}[!htbp] \centering \caption{Correlation Matrix} \label{}
        \begin{tabular}{@{\extracolsep{5pt}} cccc} \\[-1.8ex]\hline \hline \\[-1.8ex]
         & Job autonomy & Support & Burnout \\ \hline \\[-1.8ex]
        Job autonomy & $1$ & $0.24$ & $$-$0.06$ \\ Support & $0.24$ & $1$ & $$-$0.31$ \\
        Burnout & $$-$0.06$ & $$-$0.31$ & $1$ \\ \multicolumn{4}{l}{N = 212} \\
        \end{tabular} \end{table}""",
    "journal.tex": r"""\documentclass{apa7} \def\mi{-} \begin{document} 5\% % \begin{tabular}
        \begin{sidewaystable}\begin{threeparttable}\caption{Correlations}
        \resizebox{\textwidth}{!}{\begin{tabular}{l*{2}{D{.}{.}{-1}}S[table-format=1.2]}
        \toprule &\multicolumn{1}{c}{(1)}&{(2)}&\rotatebox{90}{(3)}\\ \cmidrule(lr){2-3}
        1. \makecell[l]{Job\\autonomy} & 1 \\ 2. Support\tnote{a} & \phantom{-}.24^{**} & 1 \\
        \addlinespace 3. Burnout & \mi.06 & \cellcolor{red}\textminus.31\sym{*} & 1 \\
        \end{tabular}}\begin{tablenotes}\item Note. $N = 212$\end{tablenotes}
        \end{threeparttable}\end{sidewaystable} \end{document}""",
    "apatables.doc": r"""{\rtf1 Table 1\par
        \trowd\cellx1\cellx2\cellx3\intbl Variable\cell 1\cell 2\cell\row
        \trowd\cellx1\cellx2\cellx3\intbl 1. Job autonomy\cell\cell\cell\row
        \trowd\cellx1\cellx2\cellx3\intbl 2. Support\cell{\qc.24}\cell\cell\row
        \trowd\cellx1\cellx2\cellx3\intbl 3. Burnout\cell{\fs20-.06}\cell{\u8722?.31}\cell\row
        \pard Note. N = 212.\par}""",
    "article.xml": """<?xml version="1.0"?><article><body><table-wrap><label>Table 1</label>
        <caption><p>Correlations</p></caption><table><tr><td/><td>1</td><td>2</td></tr>
        <tr><td>1. Job autonomy</td><td/><td/></tr><tr><td>2. Support</td><td>.24</td><td/></tr>
        <tr><td>3. Burnout</td><td>&#x2212;.06</td><td>-.31<xref><sup>2</sup></xref></td></tr>
        </table><table-wrap-foot><p>N = 212.</p></table-wrap-foot></table-wrap></body></article>""",
    "knitted.md": """# Results, with commas, in them

```r
print(r, na.print = "")
```

    ##              Job autonomy Support Burnout
    ## Job autonomy                 0.24   -0.06
    ## Support                             -0.31
    ## Burnout

N = 212
""",
    "jamovi.txt": """ CORRELATION MATRIX

 Correlation Matrix
 ─────────────────────────────────────────────────────────────────────
                                  Job autonomy    Support      Burnout
 ─────────────────────────────────────────────────────────────────────
   Job autonomy    Pearson's r               —
                   df                        —
                   p-value                   —

   Support         Pearson's r           0.240            —
                   df                      210            —
                   p-value              < .001            —

   Burnout         Pearson's r          -0.060    -0.310 ***         —
                   df                      210          210          —
                   p-value               0.385       < .001          —
 ─────────────────────────────────────────────────────────────────────
   Note. * p < .05, ** p < .01, *** p < .001
""",
    "apatables.txt": """Means, standard deviations, and correlations with confidence intervals

  Variable        M    SD   1           2
  1. Job autonomy 3.62 0.81

  2. Support      3.91 0.74 .24**
                            [.11, .36]

  3. Burnout      2.48 1.02 -.06        -.31**
                            [-.19, .08] [-.43, -.18]

Note. N = 212. M and SD are used to represent mean and standard deviation.
""",
    "psych.txt": """> corr.test(survey)
Call:corr.test(x = survey)
Correlation matrix
             Job autonomy Support
Job autonomy         1.00    0.24
Support              0.24    1.00
Burnout             -0.06   -0.31
             Burnout
Job autonomy   -0.06
Support        -0.31
Burnout         1.00
Sample Size
[1] 212
Probability values (Entries above the diagonal are adjusted for multiple tests.)
             Job autonomy
Job autonomy         0.00
Support              0.00
Burnout              0.38
             Support Burnout
Job autonomy       0    0.38
Support            0    0.00
Burnout            0    0.00

 To see confidence intervals of the correlations, print with the short=FALSE option
""",
    "spss_factor.tsv": "Correlation Matrix\n\t\tJob autonomy\tSupport\tBurnout\n"
    "Correlation\tJob autonomy\t1\t.24\t-.06\n\tSupport\t.24\t1\t-.31\n\tBurnout\t-.06\t-.31\t1\n"
    "Sig. (1-tailed)\tJob autonomy\t\t.01\t.2\n\tSupport\t.01\t\t.0\n\tBurnout\t.2\t.0\t\n"
    "N\tJob autonomy\t212\t212\t212\n\tSupport\t212\t212\t212\n\tBurnout\t212\t212\t212\n",
}


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("name", TYPED)
def test_each_format_gives_the_same_findings(tmp_path, name):
    findings = read_findings(saved(tmp_path, name, TYPED[name]))
    assert pairs_of(findings) == EXPECTED
    assert set(findings["n"]) == {212}


@pytest.mark.parametrize("markup", ["html", "docx", "odt"])
def test_a_manuscript_gives_its_correlations_and_names_its_other_tables(tmp_path, markup):
    path = tmp_path / "paper"
    path.write_text(MANUSCRIPT)
    if markup != "html":
        closed = html.tostring(html.fromstring(MANUSCRIPT), encoding="unicode")
        pypandoc.convert_text(closed, markup, "html", outputfile=path)
    findings = read_findings(path)
    assert pairs_of(findings) == EXPECTED
    assert list(findings.iloc[0][["n", "mean1", "reliability1"]]) == [212, 3.6, 0.84]
    assert "not tables of correlations: Table 1 (Table 1 Regression" in str(findings.attrs["notes"])


@pytest.mark.parametrize("header", ["", "<w:tblHeader/>"])
def test_cells_that_word_merges_or_skips_move_no_others(tmp_path, header):
    def cell(text, style=""):
        text = text.replace("−", '</w:t><w:sym w:font="Symbol" w:char="F02D"/><w:t>')
        return f"<w:tc><w:tcPr>{style}</w:tcPr><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:tc>"

    first, again = '<w:vMerge w:val="restart"/>', "<w:vMerge/>"
    rows = [
        (header, cell("Variable", first) + cell("r", '<w:gridSpan w:val="3"/>')),
        ("", cell("", again) + "".join(map(cell, NAMES))),
        ("", cell(NAMES[0]) + "".join(map(cell, ["1", ".24", "−.06"]))),
        ('<w:gridBefore w:val="2"/>', cell("[.11, .36]") + cell("[-.19, .08]")),
        ("", cell(NAMES[1]) + cell("", '<w:gridSpan w:val="2"/>') + cell("−.31")),
        ("", cell(NAMES[2]) + cell("", '<w:gridSpan w:val="2"/>') + cell("1")),
    ]
    body = "".join(f"<w:tr><w:trPr>{style}</w:trPr>{cells}</w:tr>" for style, cells in rows)
    grid = "<w:tblGrid>" + '<w:gridCol w:w="99"/>' * 4 + "</w:tblGrid>"
    table = f'<w:tbl><w:tblPr><w:tblLook w:firstRow="1"/></w:tblPr>{grid}{body}</w:tbl>'
    pypandoc.convert_text("Text", "docx", "markdown", outputfile=tmp_path / "plain.docx")
    with (
        zipfile.ZipFile(tmp_path / "plain.docx") as plain,
        zipfile.ZipFile(tmp_path / "t.docx", "w") as archive,
    ):
        for part in plain.namelist():
            content = plain.read(part).replace(b"<w:body>", f"<w:body>{table}".encode())
            archive.writestr(part, content)
    assert pairs_of(read_findings(tmp_path / "t.docx")) == EXPECTED


def test_a_document_s_tables_are_studies_of_one_paper(tmp_path):
    def table(r, diagonal=1):
        return f"\nCorrelations\n\n||A|B|\n|-|-|-|\n|A|{diagonal}|{r}|\n|B|{r}|{diagonal}|\n"

    path = saved(tmp_path, "notes.txt", table(0.2) + table(0.3) + table(0.3) + table(0.8, 2))
    with pytest.warns(CorrlibWarning, match="table 4: Skipped: .*--covariance.*--sheet 4"):
        findings = read_findings(path)
    assert findings[["r", "study", "paper"]].to_numpy().tolist() == [
        [0.2, "notes, table 1", "notes"],
        [0.3, "notes, table 2", "notes"],
    ]
    assert read_findings(path, sheet="4", covariance=True)["r"].tolist() == [0.4]


def test_converting_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "other.tex", "Included")
    tex = r"\begin{tabular}{lll} & 1 \\ 1. A\input{other.tex} & \\ 2. B & .3 \end{tabular}"
    assert "Included" in pypandoc.convert_text(tex, "html", "latex")
    assert read_findings(saved(tmp_path, "t.tex", tex))["x1"][0] == "A"


def test_a_conversion_that_never_ends_is_stopped(tmp_path, monkeypatch):
    def too_slow(command, timeout, **_):
        raise subprocess.TimeoutExpired(command, timeout)

    pypandoc.get_pandoc_path()
    monkeypatch.setattr(subprocess, "run", too_slow)
    with pytest.raises(CorrlibError, match="limit of 60 seconds"):
        read_findings(saved(tmp_path, "t.tex", TYPED["stargazer.tex"]))


def zipped(folder, part, content="x"):
    with zipfile.ZipFile(folder / "t", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(part, content)
    return folder / "t"


def test_limits_hold_for_packed_files_and_merged_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MAX_BYTES", 10_000)
    for path in [
        zipped(tmp_path, "word/document.xml", " " * 20_000),
        saved(tmp_path, "t.rds", gzip.compress(b"X\n" + bytes(20_000))),
        saved(tmp_path, "t.html", "<table><tr><td colspan=999999999>a</table>"),
    ]:
        with pytest.raises(CorrlibError, match="above the limit"):
            read_findings(path)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("analyses.json", "a JASP project.*Export"),
        ("xdata.json", "a jamovi project.*Export"),
        ("outputViewer0000000001.xml", "SPSS output.*Export"),
        ("studies.csv", "a zip archive. Unpack"),
    ],
)
def test_a_project_is_told_how_to_get_its_table_out(tmp_path, part, message):
    with pytest.raises(CorrlibError, match=message):
        read_findings(zipped(tmp_path, part))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"Mplus VERSION 8\nMUTHEN & MUTHEN", "output of Mplus. Copy the table"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), "save it as docx"),
        (b"<html><p>No table</p></html>", "holds no visible table"),
    ],
)
def test_other_files_are_told_what_they_are(tmp_path, data, message):
    with pytest.raises(CorrlibError, match=message):
        read_findings(saved(tmp_path, "t", data))


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_raw_data_takes_its_names_from_the_labels(tmp_path, kind):
    data = pd.DataFrame({"id": [1, 2, 3, 4], "js": [1.0, 2, 3, 4], "q1": [2.0, 1, 4, 3]})
    labels = {"js": "Job satisfaction", "q1": "I often think of leaving my job"}
    getattr(pyreadstat, f"write_{kind}")(data, tmp_path / "t", column_labels=labels)
    row = read_findings(tmp_path / "t", raw=True).iloc[0]
    assert list(row[["x1", "x2", "n"]]) == ["Job satisfaction", f"q1 {labels['q1']}", 4]
    assert row["r"] == pytest.approx(0.6)


def test_r_keeps_matrices_beside_their_sample_sizes(tmp_path):
    matrices = {
        name: pd.DataFrame(r, columns=NAMES)
        for name, r in [("Lee", MATRIX), ("Roy", MATRIX / 2 + np.eye(3) / 2)]
    }
    rdata.write_rda(tmp_path / "t.rda", {"all": {"data": matrices, "n": np.array([80, 90])}})
    (_, lee), (_, roy) = read_findings(tmp_path / "t.rda").groupby("study")
    assert pairs_of(lee) == EXPECTED and set(lee["n"]) == {80}
    assert roy["r"].tolist() == [0.12, -0.03, -0.155] and set(roy["n"]) == {90}
