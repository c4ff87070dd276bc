"""Planning a study: what the model and the user's findings say of the correlation to be tested.

`result` turns that into sample sizes, chances and words.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from tqdm import tqdm

import corrlib
from corrlib.errors import CorrlibError, check_share, listed
from corrlib.findings.fisher import TYPICAL_N, fisher, new_study_scale, t_reach, t_scale
from corrlib.findings.frame import as_findings, as_names, check_size, name_key
from corrlib.models import Model, as_predictor, load_model
from corrlib.planning.result import (
    TOSS_UP,
    Plan,
    chance_of_success,
    check_sizes,
    power,
    sample_size,
)
from corrlib.predictor import Predictor
from corrlib.text.atlas import FAMILIAR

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

MOST_CONTROLS = 30
MATRICES = 2000
# The share of the doubt's variance that two studies of one pair have in common. The rest is each
# study's own. These fit studies from two validation papers, and from one, which stand in for a
# pilot: see `pilots` in book/experiments/planning.py.
SHARED, SHARED_WITH_PILOT = 0.2, 0.8
_QUANTILES = (np.arange(1000) + 0.5) / 1000


class _Test(NamedTuple):
    """The correlation that is tested, with equally likely values of its true Fisher's z."""

    r: float
    z_sd: float
    true_z: np.ndarray
    beta: float
    delta_r2: float


def plan(
    x1: str,
    x2: str,
    *,
    controls: Iterable[str] = (),
    findings: pd.DataFrame | None = None,
    pilot: bool = False,
    n: int | None = None,
    effect: float | None = None,
    power: float = 0.8,
    chance: float = 0.8,
    alpha: float = 0.05,
    model: Model | None = None,
) -> Plan:
    """Plan the test of a correlation, or of one coefficient in a regression.

    The model's prediction already holds what its training papers report of a pair, so the corpus
    is never needed.

    Parameters
    ----------
    x1, x2 : str
        The variables' names. In a regression, x1 is the predictor and x2 the outcome.
    controls : list of str, optional
        Up to 30 other predictors. The plan is then for the coefficient of x1, whose test is also
        that of its partial correlation and of the R² that it adds.
    findings : DataFrame, optional
        Further findings, with n. Those on any pair of these variables move its prediction, unless
        they are from a training paper that is already pooled into it.
    pilot : bool
        Whether `findings` used the scales and setting of the study that you plan. They then count
        for much more. Otherwise they count as studies from elsewhere, which is safe for any.
    n : int, optional
        A sample size that you are considering.
    effect : float, optional
        The smallest correlation of interest (a partial one, with controls), to use for power in
        place of the predicted one. Only its size counts: it takes the predicted direction.
    power : float
        The power wanted if the true correlation is `effect`.
    chance : float
        The chance wanted of a significant result in the predicted direction, averaged over the
        uncertainty of the prediction.
    alpha : float
        The level of the two-sided test.
    model : Predictor, optional
        The shipped one by default.

    Returns
    -------
    Plan
    """
    for name, share in {"power": power, "chance": chance, "alpha": alpha}.items():
        check_share(share, name)
    if effect is not None and not 0 < abs(effect) < 1:
        raise CorrlibError(f"effect is {effect:g}. Give a correlation between -1 and 1, not 0.")
    if pilot and findings is None:
        raise CorrlibError("pilot is set, but there are no findings. Give the pilot's as findings.")
    x1, x2 = as_names([x1, x2], "The two names")
    if name_key(x1) == name_key(x2):
        raise CorrlibError(f'Both variables are "{x1}". Give two different ones.')
    controls = _as_controls(controls, x1, x2)
    if n is not None:
        check_sizes(n, len(controls))
    model = as_predictor(model, "plan")
    names = [x1, x2, *controls]

    cells = model.predict(list(combinations(names, 2)), n=n).assign(studies=0)
    if findings is not None:
        shared = SHARED_WITH_PILOT if pilot else SHARED
        cells = _with_findings(cells, as_findings(findings), model, shared)
    pair = cells.iloc[0]
    if controls:
        test = _partial(cells, names, model.degrees)
    else:
        true_z = possible_z(fisher(pair.r), pair.z_sd, model.degrees)
        test = _Test(pair.r, pair.z_sd, true_z, beta=pair.r, delta_r2=pair.r**2)
    low, high = pair.low, pair.high
    if controls or pair.studies:
        size = np.array((n or TYPICAL_N) - len(controls))
        reach = t_reach(0.9, model.degrees) * new_study_scale(test.z_sd, size, model.degrees)
        low, high = np.tanh(fisher(test.r) + np.array([-reach, reach]))

    return Plan(
        x1=x1,
        x2=x2,
        controls=tuple(controls),
        r=float(test.r),
        low=float(low),
        high=float(high),
        familiar=bool(cells["familiar"].all()),
        zero_order=float(pair.r),
        beta=float(test.beta),
        delta_r2=float(test.delta_r2),
        prior_sd=float(test.z_sd),
        degrees=float(model.degrees),
        papers=int(pair.papers),
        own_findings=int(cells["studies"].sum()),
        alpha=alpha,
        smallest_effect=None if effect is None else abs(effect),
        power=power,
        n=None if n is None else int(n),
        chance=chance,
        model=_version(model),
        notes=_notes(cells, names, model, findings is not None),
        toward_r=-test.true_z if test.r < 0 else test.true_z,
    )


def possible_z(z_mean: ArrayLike, z_sd: ArrayLike, degrees: float) -> np.ndarray:
    """A thousand equally likely values of Student's t with this mean and SD, on a last axis."""
    mean, sd = (np.asarray(x, float)[..., None] for x in (z_mean, z_sd))
    return mean + t_scale(sd, degrees) * stdtrit(degrees, _QUANTILES)


def weigh_findings(
    z: float, z_sd: float, degrees: float, r: ArrayLike, n: ArrayLike, shared: float
) -> tuple[float, float]:
    """A prediction's Fisher's z and doubt, once studies of the pair have found `r` with `n` people.

    The studies and the planned one are taken to follow one multivariate Student's t around the
    prediction, and to have the share `shared` of its squared doubt in common. So one study, however
    large, does not settle what the next will find, and studies that disagree with the prediction
    or with one another widen the doubt.
    """
    common, own = shared * z_sd**2, (1 - shared) * z_sd**2
    errors = fisher(r) - z
    weights = 1 / (own + 1 / np.maximum(np.asarray(n, float) - 3, 1))
    left = common / (1 + common * weights.sum())
    shift = left * (weights @ errors)
    surprise = weights @ errors**2 - shift * (weights @ errors)
    widening = (degrees - 2 + surprise) / (degrees - 2 + len(errors))
    return float(z + shift), float(np.sqrt((left + own) * widening))


def _as_controls(controls: Iterable[str], x1: str, x2: str) -> list[str]:
    """Each control once."""
    distinct: dict[str, str] = {}
    for name in as_names(controls, "controls"):
        distinct.setdefault(name_key(name), name)
    check_size(len(distinct), MOST_CONTROLS, "controls")
    for name in (x1, x2):
        if name_key(name) in distinct:
            raise CorrlibError(f'"{name}" is both tested and controlled for. Drop the control.')
    return list(distinct.values())


def _with_findings(
    cells: pd.DataFrame, findings: pd.DataFrame, model: Predictor, shared: float
) -> pd.DataFrame:
    """The predicted cells, with r and z_sd moved by the findings on each."""
    counted = model.training_papers
    rows = []
    for cell in tqdm(cells.to_dict("records"), "Findings", delay=2, leave=False, disable=None):
        studies = corrlib.evidence(cell["x1"], cell["x2"], findings, flip=True).studies
        if cell["papers"]:  # these are in the prediction already
            studies = studies[~studies["paper"].isin(counted)]
        if studies["n"].isna().any():
            raise CorrlibError(
                f'A finding on "{cell["x1"]}" with "{cell["x2"]}" has no sample size, so it cannot '
                "be weighed. Add a column n, or give --findings-n on the command line."
            )
        if len(studies):
            prior = float(fisher(cell["r"])), cell["z_sd"], model.degrees
            z, z_sd = weigh_findings(*prior, studies["r"], studies["n"], shared)
            cell |= {"r": np.tanh(z), "z_sd": z_sd, "studies": len(studies)}
        rows.append(cell)
    return pd.DataFrame(rows)


def _partial(cells: pd.DataFrame, names: list[str], degrees: float) -> _Test:
    """The partial correlation of the first two names, in the expected matrix and in drawn ones."""
    from corrlib.infilling import make_valid

    r, z_sd = np.zeros((2, len(names), len(names)))
    i, j = np.triu_indices(len(names), 1)
    r[i, j] = r[j, i] = cells["r"]
    z_sd[i, j] = z_sd[j, i] = cells["z_sd"]
    # Drawn in alphabetical order, so that the order of typing does not change the plan.
    order = np.argsort([name_key(name) for name in names], kind="stable")
    r, z_sd = r[np.ix_(order, order)], z_sd[np.ix_(order, order)]
    first, second = np.argsort(order)[:2]
    expected = make_valid(r + np.eye(len(r)), z_sd)[0]
    drawn = _draw(expected, t_scale(z_sd, degrees), degrees)

    inverses = np.linalg.inv([expected, *drawn])
    both, outcome = inverses[:, first, second], inverses[:, second, second]
    z = fisher(-both / np.sqrt(inverses[:, first, first] * outcome))
    partial = np.tanh(z[0])
    unexplained = 1 / outcome[0]
    return _Test(
        r=partial,
        z_sd=np.sqrt(np.mean((z[1:] - z[0]) ** 2)),
        true_z=z[1:],
        beta=-both[0] / outcome[0],
        delta_r2=unexplained * partial**2 / (1 - partial**2),
    )


def _draw(expected: np.ndarray, scale: np.ndarray, degrees: float) -> np.ndarray:
    """Valid covariance matrices around a correlation matrix, each cell varying by its `scale`.

    The errors are added to the matrix logarithm, which extends Fisher's z to a whole matrix
    (Archakov and Hansen 2021), so no draw needs repair. Added to each cell's own z, doubts this
    large give many nearly singular matrices, and partial correlations far wilder than real ones.
    """
    rng = np.random.default_rng(0)
    noise = np.triu(rng.normal(size=(MATRICES // 2, *scale.shape)) * scale)
    noise /= np.sqrt(rng.chisquare(degrees, (len(noise), 1, 1)) / degrees)
    noise = np.concatenate([noise, -noise])  # mirrored, so that chance favours neither sign
    values, axes = np.linalg.eigh(expected)
    values, axes = np.linalg.eigh((axes * np.log(values)) @ axes.T + noise + noise.mT)
    values = values.clip(-10, 10)  # the rare wild draw must still have an inverse
    return (axes * np.exp(values)[:, None]) @ axes.mT


def _version(model: Predictor) -> str:
    """Which model this is, for a reader who wants to repeat the prediction."""
    which = "the shipped model" if model.card == load_model().card else "a custom model"
    own = " with our own descriptions of the variables" if model.atlas.yours else ""
    return f"{which} of corrlib {corrlib.__version__}{own}"


def _notes(
    cells: pd.DataFrame, names: list[str], model: Predictor, has_findings: bool
) -> tuple[str, ...]:
    """What the user should know before relying on the plan."""
    notes = [model.caution(names)]
    if has_findings and not cells["studies"].any():
        notes.append(
            "None of your findings adds to what the model knows of these variables. If some "
            "should, give the names as your findings spell them."
        )
    if strange := np.array(names, object)[model.familiarity(names) < FAMILIAR].tolist():
        notes.append(
            f"The model does not know {listed(strange)} well, so trust these figures less. "
            "`corrlib describe` shows how it reads a name."
        )
    return tuple(filter(None, notes))
