"""The metaBUS corpus: fetched once, verified, and kept in a form that loads quickly."""

import warnings
from contextlib import suppress

import pandas as pd

from corrlib.errors import CorrlibError
from corrlib.storage import atomic_path, cache_dir, download

FILE = "sysdata.rda"
URL = (
    "https://raw.githubusercontent.com/astefan1/ExpertAgreement/"
    f"f072c89495f56b9818afc73682c7000ae8bc40b4/R/{FILE}"
)
SHA256 = "986eb9ae40749e85997f57feeb9aee0170c3f6d4da3c5a5a8e44909e3fef3df8"
CREDIT = (
    "metaBUS v2.08 (Bosco, Aguinis, Singh, Field & Pierce 2015), coded by the metaBUS team, "
    "as filtered and republished by Stefan, Katsimpokis, Gronau and Wagenmakers"
)
TERMS = (
    "The repository that republishes the corpus is under the GPL (version 2 or later). "
    "No terms of use were found for metaBUS itself."
)

_COLUMNS = {
    "X1": ("x1", "str"),
    "X2": ("x2", "str"),
    "r": ("r", "float64"),
    "N": ("n", "float64"),
    "studyID": ("study", "int64"),
    "ArticleID": ("paper", "str"),
    "Year": ("year", "int64"),
    "RowID": ("row", "int64"),
    "TaxID1": ("code1", "int64"),
    "TaxID2": ("code2", "int64"),
}


def load_metabus() -> pd.DataFrame:
    """Load the metaBUS corpus of correlations published from 1980 to 2010.

    The file is looked for in the folder that ``CORRLIB_DATA`` names, then in the cache, and is
    otherwise downloaded (1 MB). Its checksum is verified.

    Returns
    -------
    DataFrame
        One finding a row: x1, x2, r, n, study, paper, year, then metaBUS's row id (row) and the
        construct codes of the two variables (code1, code2).
    """
    source = download(URL, FILE, SHA256)
    parsed = cache_dir() / f"metabus-{SHA256[:12]}.parquet"
    with suppress(OSError, ValueError):  # absent or damaged: parse the source again
        return pd.read_parquet(parsed, page_checksum_verification=True)

    import rdata

    with warnings.catch_warnings(action="ignore"):  # about R classes in the file's other frames
        raw = rdata.read_rda(source)["BoscoEtAl"].reset_index(drop=True)
    findings = pd.DataFrame({new: raw[old].astype(kind) for old, (new, kind) in _COLUMNS.items()})
    with suppress(CorrlibError), atomic_path(parsed) as staged:  # a read-only cache only costs time
        findings.to_parquet(staged, write_page_checksum=True)
    return findings
