"""The table network: its closed-form inputs, its symmetries, and what fitting gives."""

import numpy as np
import pandas as pd
import pytest

import corrlib
from corrlib.infilling.network import Table, TableNetwork, examples
from corrlib.infilling.network.calibration import calibrate, quantile
from corrlib.infilling.network.inputs import _condition, network_inputs


def random_table(size, seed=0, hidden=0.3):
    rng = np.random.default_rng(seed)
    r, prior, similarity = (np.corrcoef(rng.normal(size=(size, 2 * size))) for _ in range(3))
    r[examples.scattered(size, hidden, rng) | np.eye(size, dtype=bool)] = np.nan
    return Table(r, np.full_like(r, 200), prior, np.full_like(r, 0.25), similarity)


def test_conjugate_gradients_give_the_gaussian_process_mean():
    table = random_table(5)
    kernel, known, r = table.prior, np.isfinite(table.r), np.nan_to_num(table.r)
    covariance, seen = np.kron(kernel, kernel), known.ravel()
    noisy = covariance[np.ix_(seen, seen)] + 0.3 * np.eye(seen.sum())
    expected = covariance[:, seen] @ np.linalg.solve(noisy, r[known])
    mean, _ = _condition(kernel[None], r[None], known[None], np.array(0.3))
    assert mean.ravel() == pytest.approx(expected, abs=1e-4)


def test_the_order_of_the_variables_does_not_matter():
    network, table = corrlib.load_model().tables, random_table(9)
    order = np.ix_(*[np.random.default_rng(1).permutation(9)] * 2)
    shuffled = network.predict(Table(*(part[order] for part in table)))
    for plain, other in zip(network.predict(table), shuffled, strict=True):
        assert other == pytest.approx(plain[order], abs=2e-3)


def test_flipping_the_signed_inputs_flips_the_mean_and_keeps_the_scale():
    graph = corrlib.load_model().tables.graph
    signed, unsigned = network_inputs(Table(*(x[None] for x in random_table(6))), np.zeros(1))
    flip = np.outer(*[np.float32([1, -1, 1, 1, -1, 1])] * 2)
    plain, flipped = graph(signed, unsigned)[0], graph(signed * flip[..., None], unsigned)[0]
    assert flipped[..., 0] == pytest.approx(plain[..., 0] * flip, abs=1e-5)
    assert flipped[..., 1] == pytest.approx(plain[..., 1], abs=1e-5)


def test_a_hidden_cell_never_reaches_the_inputs():
    table = np.array(random_table(8, hidden=0), np.float32)
    batch = examples.batches(
        [examples.Study("p", list("abcdefgh"), table)], 1, np.random.default_rng(0)
    )
    (signed, _), targets = next(batch)
    assert targets[..., 1].any()
    assert not signed[..., 1][targets[..., 1] > 0].any()


def test_resampled_tables_stray_as_far_as_their_lower_n_says():
    names_know_nothing = np.eye(6)
    r = np.where(names_know_nothing, np.nan, 0.0)
    table = Table(r, np.full_like(r, 100), names_know_nothing, r, r)
    drawn = examples._resample(Table(*np.stack([table] * 4000, 1)), np.random.default_rng(0))
    # Less reliable measures take about a sixth off the variance.
    assert np.nanvar(drawn.r) == pytest.approx(0.83 * np.mean(1 / drawn.n - 1 / 100), rel=0.05)


def test_other_samples_cells_count_for_less_where_the_names_are_sure():
    network, table = corrlib.load_model().tables, random_table(8)
    gaps = np.isnan(table.r) & ~np.eye(8, dtype=bool)
    sure = table._replace(prior_sd=np.full((8, 8), 0.01))
    assert np.tanh(network.predict(sure, 0.2)[0][gaps]) == pytest.approx(
        table.prior[gaps], abs=0.01
    )
    assert abs(np.tanh(network.predict(sure)[0]) - table.prior)[gaps].max() > 0.1


def test_calibration_recovers_a_known_error():
    rng, scale = np.random.default_rng(0), 0.07
    studies = []
    for k in range(60):
        table, noise = random_table(10, hidden=0), np.triu(rng.standard_t(4, (10, 10)), 1)
        r = np.where(np.isnan(table.r), np.nan, np.tanh(scale * (noise + noise.T)))
        studies.append(
            examples.Study(f"p{k}", [f"{k}.{x}" for x in range(10)], np.array([r, *table[1:]]))
        )
    found = calibrate(lambda t: (0 * t.n, 0 * t.n + 0.05), studies, studies, rng)
    assert found.stretch == pytest.approx(scale / 0.05, rel=0.08)
    assert quantile(0.9) == pytest.approx(2.132, abs=1e-3)


def test_saving_and_loading_changes_nothing(tiny_model, tmp_path):
    tiny_model.tables.save(tmp_path)
    table = random_table(7)
    assert np.array_equal(
        TableNetwork.load(tmp_path).predict(table, 0.1), tiny_model.tables.predict(table, 0.1)
    )


def test_a_fitted_model_beats_names_alone_on_new_tables_and_covers_them(tiny_model, simulated):
    test, rng, cells = corrlib.split(simulated)[2], np.random.default_rng(0), []
    for _, study in test.groupby("study"):
        hidden = study[rng.random(len(study)) < 0.25]
        if len(hidden):
            table = corrlib.infill(
                study.drop(hidden.index), model=tiny_model, add=[*study.x1, *study.x2]
            )
            both = pd.concat([table.cells, table.cells.rename(columns={"x1": "x2", "x2": "x1"})])
            cells.append(hidden.merge(both, on=["x1", "x2"], suffixes=("", "_infill")))
    cells = pd.concat(cells, ignore_index=True)
    names = tiny_model.predict(cells).r
    assert ((cells.r - cells.r_infill) ** 2).mean() < 0.8 * ((cells.r - names) ** 2).mean()
    assert 0.8 < cells.r.between(cells.low, cells.high).mean() < 0.98
