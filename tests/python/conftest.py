import os

import numpy as np
import pytest

import swath as sw

# Also for the programs that tests start.
os.environ["SWATH_CHECK_PLANS"] = "1"


@pytest.fixture(params=sw.cpu_info().tiers)
def context(request):
    """Two threads on each tier that this CPU has."""
    return sw.Context(threads=2, isa=request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
