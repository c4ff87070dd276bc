"""The paper's models, end to end. ``paper_speed.py`` compares them with plain Keras."""

from harness import case, fresh_findings

import corrlib


@case("PaperNetwork.fit, one epoch", sizes=[20_000], unit="findings")
def fit_network(size, seed):
    findings = fresh_findings(size, seed)
    return lambda: corrlib.PaperNetwork(seed, max_epochs=1).fit(findings)


@case("PaperNetwork.predict", sizes=[100_000], unit="pairs")
def predict_network(size, seed):
    model = corrlib.PaperNetwork(seed, max_epochs=1).fit(fresh_findings(100, seed))
    pairs = fresh_findings(size, seed + 1)
    return lambda: model.predict(pairs)


@case("PaperCommittee.fit and predict, two members of one epoch", sizes=[20_000], unit="findings")
def committee(size, seed):
    findings = fresh_findings(size, seed)
    model = corrlib.PaperCommittee(seed, members=2, max_epochs=1, checkpoints="members")
    return lambda: model.fit(findings).predict(findings)
