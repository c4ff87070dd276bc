"""One invented table, typed as many programs save it. The programs themselves were not run."""

from itertools import combinations
from pathlib import Path

import pytest
from layouts import pairs_of

from corrlib import read_findings
from corrlib.reading import read_names

SAVED = sorted((Path(__file__).parent / "tables/saved").iterdir())
PAIRS = map(frozenset, combinations(["autonomy", "support", "burnout", "jobsat"], 2))
EXPECTED = dict(zip(PAIRS, [0.24, -0.06, 0.40, -0.31, 0.47, -0.52], strict=True))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_every_form_gives_the_same_findings(path):
    findings = read_findings(path)
    assert pairs_of(findings) == EXPECTED
    gives_n = path.suffix == ".xlsx" or b"212" in path.read_bytes().replace(b"\0", b"")
    assert set(findings["n"].fillna(0)) == {212 if gives_n else 0}
    assert read_names(path) == ["autonomy", "support", "burnout", "jobsat"]
