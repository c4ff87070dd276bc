"""From a predicted correlation to the sample size of a study, and its chance of success.

`study` gathers what is known of the true correlation, `significance` has the probabilities of the
test, and `result` puts a plan into words.
"""

from corrlib.planning.result import TOSS_UP, Plan
from corrlib.planning.significance import chance_of_success, possible_z, power, sample_size
from corrlib.planning.study import plan, weigh_findings

__all__ = [
    "TOSS_UP",
    "Plan",
    "chance_of_success",
    "plan",
    "possible_z",
    "power",
    "sample_size",
    "weigh_findings",
]
