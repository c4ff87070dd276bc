"""The paper's models, end to end. ``paper_speed.py`` times their epochs, without compiling."""

import numpy as np
from harness import CORPUS, case, fresh_findings

import corrlib

GROWING = [CORPUS // 10, CORPUS, 10 * CORPUS]


def plain_network(findings):
    """The same network in stock Keras layers, and the padded names of the findings."""
    import plain_keras

    model = corrlib.PaperNetwork()
    names = plain_keras.pad(model.vocabulary, findings)
    return plain_keras.build(model.vocabulary.table, model.recipe), names


@case("PaperNetwork.fit, one epoch", sizes=GROWING, unit="findings")
def fit_network(size, seed):
    findings = fresh_findings(size, seed)
    return lambda: corrlib.PaperNetwork(seed, max_epochs=1).fit(findings)


@case("plain Keras, one epoch", [CORPUS], "findings", reference_for="PaperNetwork.fit, one epoch")
def fit_plain(size, seed):
    findings = fresh_findings(size, seed)

    def work():
        network, names = plain_network(findings)
        network.fit(names, np.array(findings.r), 1024, validation_split=0.1, verbose=0)

    return work


@case("PaperNetwork.predict", sizes=GROWING, unit="pairs")
def predict_network(size, seed):
    model = corrlib.PaperNetwork(seed, max_epochs=1).fit(fresh_findings(100, seed))
    pairs = fresh_findings(size, seed + 1)
    return lambda: model.predict(pairs)


@case("plain Keras, predict", [CORPUS], "pairs", reference_for="PaperNetwork.predict")
def predict_plain(size, seed):
    network, names = plain_network(fresh_findings(size, seed + 1))
    return lambda: network.predict(names, 1024, verbose=0)


@case("PaperCommittee.fit and predict, briefly", sizes=GROWING[:2], unit="findings")
def committee(size, seed):
    findings = fresh_findings(size, seed)
    model = corrlib.PaperCommittee(seed, members=2, max_epochs=1, checkpoints="members")
    return lambda: model.fit(findings).predict(findings)
