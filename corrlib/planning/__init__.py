"""From a predicted correlation to the sample size of a study, and its chance of success.

`study` gathers what is known of the true correlation, `significance` has the probabilities of the
test, and `result` puts a plan into words.
"""

from corrlib.planning.result import Plan
from corrlib.planning.significance import chance_of_success, power, sample_size
from corrlib.planning.study import plan, weigh_findings

__all__ = ["Plan", "chance_of_success", "plan", "power", "sample_size", "weigh_findings"]
