import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corrlib

NAMES = st.sampled_from("abcde")
FINDINGS = st.lists(st.tuples(NAMES, NAMES, st.floats(-1, 1)), min_size=1, max_size=12)


@given(FINDINGS, NAMES, NAMES)
def test_the_prediction_is_the_mean_of_findings_with_either_variable(rows, a, b):
    model = corrlib.MeanValueBaseline().fit(pd.DataFrame(rows, columns=["x1", "x2", "r"]))
    involved = [r for x, y, r in rows if {x, y} & {a, b}] or [r for *_, r in rows]
    predicted = model.predict([(f" {a.upper()}", b)]).r.item()
    assert predicted == pytest.approx(sum(involved) / len(involved), abs=1e-9)


def test_the_baseline_scores_as_in_the_paper(metabus):
    train, _, test = corrlib.split(metabus, by="row")
    predicted = corrlib.MeanValueBaseline().fit(train).predict(test)
    assert corrlib.score(test, predicted).value["R"] == pytest.approx(0.53, abs=0.005)
