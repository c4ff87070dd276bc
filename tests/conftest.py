import os

import pytest
from hypothesis import settings

import corrlib

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def metabus():
    """The real corpus. Without it the test is skipped, or fails under CORRLIB_REQUIRE_CORPUS."""
    try:
        return corrlib.load_metabus()
    except corrlib.CorrlibError as error:
        if os.environ.get("CORRLIB_REQUIRE_CORPUS"):
            raise
        pytest.skip(f"needs the real metaBUS corpus: {error}")


@pytest.fixture(scope="session")
def simulated():
    return corrlib.simulate()


@pytest.fixture(scope="session")
def tiny_model(simulated):
    """A Predictor fitted on fold 0's training and validation papers of the simulated corpus."""
    from experiments.predictor import TINY_SETTINGS

    train, validation, _ = corrlib.split(simulated, by="paper")
    return corrlib.Predictor(seed=0, **TINY_SETTINGS).fit(train, validation)
