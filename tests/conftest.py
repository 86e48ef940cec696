"""Settings and small tables that all tests share."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

# No deadline: the first example of a test may have to compile a kernel.
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def examples():
    """The folder of example tables."""
    return Path(__file__).parent.parent / "examples"


@pytest.fixture
def penguins(examples):
    """A pandas frame with numbers, text and gaps, whose target is `species`."""
    import pandas as pd

    return pd.read_csv(examples / "penguins.csv")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
