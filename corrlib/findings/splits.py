"""Training, validation and test sets that are the same on every machine."""

from hashlib import sha256

import numpy as np
import pandas as pd

from corrlib.errors import CorrlibError

FIRST_TEST_YEAR = 2007


def split(
    findings: pd.DataFrame, by: str = "paper", fold: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Divide findings into training, validation and test sets.

    Each paper or row falls in one of 100 buckets by the sha256 of its id. Fold 0 tests on buckets
    0 to 19, validates on 20 to 27 and trains on the rest; fold k shifts all three by 20k.

    Parameters
    ----------
    findings : DataFrame
        With the column paper, and year for the split by year. The split by row needs neither.
    by : {"paper", "row", "year"}
        "paper" tests on papers never seen, which is a user's position. "row" is the split of
        Bagrow et al. (2018); it hashes the column ``row``, or else the row's position. "year"
        tests on 2007 and later, and validates on a tenth of the earlier papers.
    fold : int
        0 to 4. The split by year has only fold 0.

    Returns
    -------
    train, validation, test : DataFrame
        With the index of `findings`.
    """
    if by not in ("paper", "row", "year"):
        raise CorrlibError(f"by is {by!r}. Use 'paper', 'row' or 'year'.")
    if fold not in range(1 if by == "year" else 5):
        raise CorrlibError(f"fold is {fold!r}. Use 0 to 4, or only 0 for the split by year.")
    if by == "row":
        ids = _column(findings, "row") if "row" in findings else pd.Series(range(len(findings)))
        bucket = _buckets(ids)
    else:
        bucket = _buckets(_column(findings, "paper"))
    if by == "year":
        test = (_column(findings, "year") >= FIRST_TEST_YEAR).to_numpy()
        validation = ~test & (bucket < 10)
    else:
        bucket = (bucket - 20 * fold) % 100
        test, validation = bucket < 20, (bucket >= 20) & (bucket < 28)
    return findings[~test & ~validation], findings[validation], findings[test]


def _column(findings: pd.DataFrame, name: str) -> pd.Series:
    if name not in findings or findings[name].isna().any():
        raise CorrlibError(f"This split needs a {name} for every finding. Fill in that column.")
    return findings[name]


def _buckets(ids: pd.Series) -> np.ndarray:
    codes, distinct = ids.factorize()
    keys = pd.Series(distinct).convert_dtypes().tolist()  # so that the id 12.0 is written "12"
    hashed = [int(sha256(str(key).encode()).hexdigest()[:8], 16) % 100 for key in keys]
    return np.array(hashed, dtype=int)[codes]
