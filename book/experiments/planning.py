"""Do the chances that `corrlib.plan` gives come true, in papers that the model never saw?"""

import numpy as np
import pandas as pd
from scipy import stats

import corrlib
from corrlib.findings.fisher import fisher, new_study_scale, t_reach
from corrlib.findings.frame import index_names
from corrlib.planning import chance_of_success, possible_z, power, weigh_findings
from experiments.cache import TINY, cached, corpus
from experiments.predictor import fitted
from experiments.search import validation_model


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
        true_z = possible_z(fisher(predicted.r.abs()), predicted.z_sd, model.degrees)
        chance = chance_of_success(true_z, test.n)
        success = _succeeded(predicted.r, test.r, test.n)
        promised = {"chance": chance, "power": power(predicted.r, test.n), "success": success}
        return {"promised": pd.DataFrame(promised).round(3).reset_index(drop=True)}

    run = cached("planning", compute, findings=findings, settings={})
    return run["promised"].assign(paper=test.paper.to_numpy())


def regressions() -> pd.DataFrame:
    """The same for regressions with two and five controls, drawn from the test papers' own tables.

    `inside` says whether the 90% interval held the table's partial correlation.
    """
    findings, settings = corpus(), {"controls": [2] if TINY else [2, 2, 2, 5, 5]}

    def compute() -> dict[str, pd.DataFrame]:
        model, rng, rows = fitted("paper", 0), np.random.default_rng(0), []
        test = corrlib.split(findings, by="paper")[2].query("n >= 10")
        for (paper, _), study in test.groupby(["paper", "study"]):
            names, i, j = index_names(study)
            table, n = np.full((len(names), len(names)), np.nan), int(study.n.min())
            table[i, j] = table[j, i] = study.r
            np.fill_diagonal(table, 1)
            for count in (count for count in settings["controls"] if count + 2 <= len(names)):
                chosen = rng.choice(len(names), count + 2, replace=False)
                part = table[np.ix_(chosen, chosen)]
                if np.isnan(part).any() or np.linalg.eigvalsh(part)[0] <= 0:
                    continue
                inverse = np.linalg.inv(part)
                partial = -inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1])
                x1, x2, *controls = (names[place] for place in chosen)
                plan = corrlib.plan(x1, x2, controls=controls, n=n, model=model)
                rows.append(
                    {
                        "paper": paper,
                        "controls": count,
                        "chance": plan.chance_at_n,
                        "power": float(power(plan.r, n - count)),
                        "success": bool(_succeeded(plan.r, partial, n - count)),
                        "inside": plan.low <= partial <= plan.high,
                    }
                )
        return {"promised": pd.DataFrame(rows).round(3)}

    return cached("planning-regressions", compute, findings=findings, settings=settings)["promised"]


def pilots() -> pd.DataFrame:
    """How well one held-out study of a pair, taken as a pilot, helps to predict another.

    There is a row for each share of the doubt that the two studies are taken to have in common. A
    share of 0 ignores the pilot's r. The share is chosen on validation papers, by `log_score`.
    """
    findings, settings = corpus(), {"shares": [0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}

    def compute() -> dict[str, pd.DataFrame]:
        _, validation, test = corrlib.split(findings, by="paper")
        parts = {
            "validation": (validation, validation_model()),
            "test": (test, fitted("paper", 0)),
        }
        rows = []
        for papers, (held_out, model) in parts.items():
            pairs = _repeated_pairs(held_out)
            predicted = model.predict(pairs)
            for share in settings["shares"]:
                weighed = [
                    weigh_findings(fisher(r), z_sd, model.degrees, [pilot_r], [pilot_n], share)
                    for r, z_sd, pilot_r, pilot_n in zip(
                        predicted.r, predicted.z_sd, pairs.pilot_r, pairs.pilot_n, strict=True
                    )
                ]
                z, z_sd = np.transpose(weighed) if share else (fisher(predicted.r), predicted.z_sd)
                scale, error = new_study_scale(z_sd, pairs.n, model.degrees), fisher(pairs.r) - z
                scores = pairs[["pilot"]].assign(
                    squared_error=(pairs.r - np.tanh(z)) ** 2,
                    inside=abs(error) <= t_reach(0.9, model.degrees) * scale,
                    log_score=stats.t.logpdf(error, model.degrees, scale=scale),
                )
                by_kind = scores.groupby("pilot")
                rows.append(by_kind.mean().assign(pairs=by_kind.size(), papers=papers, share=share))
        return {"scores": pd.concat(rows).reset_index()}

    return cached("planning-pilots", compute, findings=findings, settings=settings)["scores"]


def calibration(outcomes: pd.DataFrame, promise: str, bins: int = 10) -> pd.DataFrame:
    """Mean promise and share of successes in bins, with 95% intervals from resampling papers."""
    group = (outcomes[promise] * bins).astype(int).clip(upper=bins - 1).rename("bin")
    cells = outcomes.groupby(["paper", group]).success.agg(["sum", "size"]).unstack(fill_value=0)
    draws = np.random.default_rng(0).multinomial(len(cells), [1 / len(cells)] * len(cells), 1000)
    shares = pd.DataFrame(draws @ cells["sum"].to_numpy()) / (draws @ cells["size"].to_numpy())
    table = outcomes.groupby(group).agg(
        findings=("success", "size"), promised=(promise, "mean"), observed=("success", "mean")
    )
    shares.columns = cells["sum"].columns
    return table.assign(low=shares.quantile(0.025), high=shares.quantile(0.975))


def _succeeded(predicted: np.ndarray, r: np.ndarray, n: np.ndarray) -> np.ndarray:
    t = np.where(predicted < 0, -r, r) * np.sqrt((n - 2) / (1 - r**2))
    return t > stats.t.isf(0.025, n - 2)


def _repeated_pairs(findings: pd.DataFrame) -> pd.DataFrame:
    """Each finding whose pair an earlier study reports, with the latest such study as its pilot."""
    _, i, j = index_names(findings)
    rows = findings.assign(i=np.minimum(i, j), j=np.maximum(i, j)).query("i != j and n >= 4")
    rows = rows.drop_duplicates(["i", "j", "paper", "study"]).sort_values("year", kind="stable")
    before = rows.groupby(["i", "j"])[["r", "n", "paper"]].shift().add_prefix("pilot_")
    rows = rows.join(before).dropna(subset="pilot_r")
    return rows.assign(pilot=np.where(rows.paper == rows.pilot_paper, "same paper", "other paper"))


def run_all() -> None:
    chances()
    regressions()
    pilots()
