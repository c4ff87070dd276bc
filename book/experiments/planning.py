"""Do the chances that `corrlib.plan` gives come true, in papers that the model never saw?"""

import numpy as np
import pandas as pd
from scipy import stats

import corrlib
from corrlib.planning import chance_of_success, power
from experiments.cache import cached, corpus
from experiments.predictor import fitted


def chances() -> pd.DataFrame:
    """For each finding of the test papers, what was promised at its real n and what happened.

    `chance` is averaged over the model's uncertainty, and `power` takes the predicted r for true.
    `success` is a significant result (two-sided, 5%) with the predicted sign.
    """
    findings = corpus()
    test = corrlib.split(findings, by="paper")[2].query("n >= 4")

    def compute() -> dict[str, pd.DataFrame]:
        model = fitted("paper", 0)
        predicted = model.predict(test)
        sign = np.where(predicted.r < 0, -1, 1)
        chance = chance_of_success(
            sign * np.arctanh(predicted.r), predicted.z_sd, test.n, model.degrees
        )
        promised = {"chance": chance, "power": power(predicted.r, test.n)}
        promised = pd.DataFrame(promised, index=test.index).round(3)
        return {"promised": promised.assign(row=test.row, sign=sign).reset_index(drop=True)}

    run = cached("planning", compute, findings=findings, settings={})
    both = test[["row", "paper", "r", "n"]].merge(run["promised"], on="row")
    t = both.sign * both.r * np.sqrt((both.n - 2) / (1 - both.r**2))
    return both.assign(success=t > stats.t.isf(0.025, both.n - 2))


def calibration(outcomes: pd.DataFrame, promise: str) -> pd.DataFrame:
    """Mean promise and share of successes by tenths, with 95% intervals from resampling papers."""
    tenth = (outcomes[promise] * 10).astype(int).clip(upper=9).rename("tenth")
    cells = outcomes.groupby(["paper", tenth]).success.agg(["sum", "size"]).unstack(fill_value=0)
    draws = np.random.default_rng(0).multinomial(len(cells), [1 / len(cells)] * len(cells), 1000)
    shares = pd.DataFrame(draws @ cells["sum"].to_numpy()) / (draws @ cells["size"].to_numpy())
    table = outcomes.groupby(tenth).agg(
        findings=("success", "size"), promised=(promise, "mean"), observed=("success", "mean")
    )
    shares.columns = cells["sum"].columns
    return table.assign(low=shares.quantile(0.025), high=shares.quantile(0.975))


def run_all() -> None:
    chances()
