"""The table network: its closed-form inputs, its symmetries, and what fitting gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import corrlib
from corrlib.predictor import Prior
from corrlib.table_network import TableNetwork, examples, layers
from corrlib.table_network.guess import GuessConstants, Table, condition, guess, network_inputs
from corrlib.training import import_keras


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
    mean, _ = condition(kernel[None], r[None], known[None], np.array(0.3))
    assert mean.ravel() == pytest.approx(expected, abs=1e-4)


def test_the_order_of_the_variables_does_not_matter():
    network, table = corrlib.load_model().tables, random_table(9)
    order = np.ix_(*[np.random.default_rng(1).permutation(9)] * 2)
    shuffled = network.predict(Table(*(part[order] for part in table)))
    for plain, other in zip(network.predict(table), shuffled, strict=True):
        assert other == pytest.approx(plain[order], abs=2e-3)


def random_weights():
    rng = np.random.default_rng(0)
    start = layers.initial_weights(rng)
    return {name: x + rng.normal(0, 0.1, x.shape).astype("float32") for name, x in start.items()}


def inputs(table):
    return network_inputs(Table(*(part[None] for part in table)), np.zeros(1), GuessConstants())


def test_flipping_the_signed_inputs_flips_the_mean_and_keeps_the_scale():
    signed, unsigned = inputs(random_table(6))
    flip = np.outer(*[np.float32([1, -1, 1, 1, -1, 1])] * 2)
    plain, flipped = (
        layers.forward(random_weights(), layers.LayerInputs.of(x, unsigned))
        for x in (signed, signed * flip[..., None])
    )
    assert flipped[:, 0] == pytest.approx(plain[:, 0] * flip[np.triu_indices(6)], abs=1e-5)
    assert flipped[:, 1] == pytest.approx(plain[:, 1], abs=1e-5)


def test_numpy_answers_as_keras_trained():
    cells, ops = layers.LayerInputs.of(*inputs(random_table(7))), import_keras().ops
    in_keras = layers.forward(
        random_weights(), layers.LayerInputs(*map(ops.convert_to_tensor, cells)), ops
    )
    assert layers.forward(random_weights(), cells) == pytest.approx(
        ops.convert_to_numpy(in_keras), abs=1e-4
    )


def test_an_untrained_network_passes_on_the_guess():
    table, weights = random_table(6), layers.initial_weights(np.random.default_rng(0))
    expected = guess(Table(*(part[None] for part in table)), np.zeros(1), GuessConstants()).r[0]
    z, upper = TableNetwork(weights, GuessConstants()).predict(table)[0], np.triu_indices(6, 1)
    assert np.tanh(z[upper]) == pytest.approx(expected[upper], abs=1e-5)


def test_batches_have_few_shapes_and_a_hidden_cell_never_reaches_the_inputs():
    tables = [random_table(size, hidden=0) for size in range(3, 41)]
    studies = [examples.StudyTable("p", [*map(str, range(len(x.r)))], x) for x in tables]
    shapes = set()
    for (signed, *others), targets in examples.batches(
        studies, 60, GuessConstants(), np.random.default_rng(0)
    ):
        assert targets[:, 1].any()
        assert not signed[targets[:, 1] > 0, 1].any()
        shapes.add(tuple(part.shape for part in (signed, *others, targets)))
    assert len(shapes) <= 12


def test_resampled_tables_stray_as_far_as_their_lower_n_says():
    names_know_nothing = np.eye(6)
    r = np.where(names_know_nothing, np.nan, 0.0)
    table = Table(r, np.full_like(r, 100), names_know_nothing, r, r)
    studies = [examples.StudyTable("p", [*"abcdef"], table)]
    batches = examples.practice(studies, 60, np.random.default_rng(0), resampled=1)
    given, _, hidden = zip(*batches, strict=True)
    n = np.array([table.n for table in given])
    # Less reliable measures take about a sixth off the variance.
    assert np.nanvar(hidden) == pytest.approx(0.83 * np.mean(1 / n - 1 / 100), rel=0.06)


def test_the_more_the_studies_differ_the_more_the_names_decide():
    network, table = corrlib.load_model().tables, random_table(8)
    gaps = np.isnan(table.r) & ~np.eye(8, dtype=bool)
    mixes = [(0, 1), (0.2, 20), (0.2, 1), (0.2, 1, True)]
    moves = [
        abs(np.tanh(network.predict(table, *mix)[0]) - table.prior)[gaps].mean() for mix in mixes
    ]
    assert moves == sorted(moves, reverse=True)
    distrusting = replace(network, shared_apart=0)
    assert np.tanh(distrusting.predict(table, 0.2)[0])[gaps] == pytest.approx(table.prior[gaps])


def test_fitting_recovers_a_known_tau():
    rng, (i, j), names = np.random.default_rng(0), np.triu_indices(8, 1), np.array([*"abcdefgh"])
    # Student's t with 4 degrees of freedom has a variance of 2.
    r = np.tanh(0.1 * rng.standard_t(4, (80, len(i))) / 2**0.5)
    rows = {"x1": np.tile(names[i], 80), "x2": np.tile(names[j], 80), "r": r.ravel(), "n": 10**6}
    rows = pd.DataFrame(rows).assign(paper=np.repeat(range(80), len(i)), study=1, fold=0)
    prior = Prior(np.eye(8), np.full((8, 8), 0.2), np.eye(8))
    assert TableNetwork.fit(rows, lambda *_: prior, steps=0).between == pytest.approx(0.1, rel=0.2)


def test_saving_and_loading_changes_nothing(tiny_model):
    table, loaded = random_table(7), TableNetwork.from_files(tiny_model.tables.files)
    assert np.array_equal(loaded.predict(table, 0.1), tiny_model.tables.predict(table, 0.1))


def test_a_fitted_model_beats_names_alone_on_new_tables_and_covers_them(tiny_model, simulated):
    test, rng, cells = corrlib.split(simulated)[2], np.random.default_rng(0), []
    for _, study in list(test.groupby("study"))[:25]:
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
