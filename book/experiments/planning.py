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
    """How well one held-out study of a pair helps to predict another, from its paper or elsewhere.

    There is a row for each share of the doubt that the two studies are taken to have in common. A
    share of 0 stands for names alone. Shares are chosen on validation papers: each is the best by
    `log_score` among those whose 90% intervals hold at least 90%.
    """
    findings, settings = corpus(), {"shares": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}

    def compute() -> dict[str, pd.DataFrame]:
        _, validation, test = corrlib.split(findings, by="paper")
        parts = {
            "validation": (validation, validation_model()),
            "test": (test, fitted("paper", 0)),
        }
        rows = []
        for papers, (held_out, model) in parts.items():
            pairs = _repeated_pairs(held_out, model)
            for share in settings["shares"]:
                # A finding counts once, however many other studies report its pair.
                each = _after_pilot(pairs, model, share).groupby(["pilot", "row"]).mean()
                kinds = each.groupby("pilot")
                rows.append(kinds.mean().assign(findings=kinds.size(), papers=papers, share=share))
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


def _repeated_pairs(findings: pd.DataFrame, model: corrlib.Predictor) -> pd.DataFrame:
    """Each finding with each other study's finding on its pair, as the atlas reads the names."""
    a, b = model.atlas.place(findings.x1), model.atlas.place(findings.x2)
    rows = findings.assign(
        i=np.minimum(a.text, b.text), j=np.maximum(a.text, b.text), sign=a.sign * b.sign
    )
    rows = rows[a.readable & b.readable].query("i != j and n >= 4")
    rows = rows.drop_duplicates(["i", "j", "paper", "study"])
    pairs = rows.merge(rows, on=["i", "j"], suffixes=("", "_pilot")).query("row != row_pilot")
    return pairs.assign(
        r_pilot=pairs.r_pilot * pairs.sign_pilot * pairs.sign,
        pilot=np.where(pairs.paper == pairs.paper_pilot, "same paper", "other paper"),
    )


def _after_pilot(pairs: pd.DataFrame, model: corrlib.Predictor, share: float) -> pd.DataFrame:
    """The scores of each finding's prediction, once its pilot is weighed in."""
    predicted = model.predict(pairs)
    z, z_sd = fisher(predicted.r), predicted.z_sd
    if share:
        weighed = [
            weigh_findings(mean, doubt, model.degrees, [r], [n], share)
            for mean, doubt, r, n in zip(z, z_sd, pairs.r_pilot, pairs.n_pilot, strict=True)
        ]
        z, z_sd = np.transpose(weighed)
    scale = new_study_scale(z_sd, pairs.n, model.degrees)
    error = fisher(pairs.r) - z
    return pairs[["pilot", "row"]].assign(
        squared_error=(pairs.r - np.tanh(z)) ** 2,
        inside=abs(error) <= t_reach(0.9, model.degrees) * scale,
        log_score=stats.t.logpdf(error, model.degrees, scale=scale),
    )


def run_all() -> None:
    chances()
    regressions()
    pilots()
