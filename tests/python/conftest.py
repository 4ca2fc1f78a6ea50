import gc

import linalgd
import numpy as np
import pytest

from linalgd_process import wait_until

pytest.register_assert_rewrite("python_helpers")

from python_helpers import resident_bytes  # noqa: E402


@pytest.fixture
def la(daemon, device):
    """A client of the shared daemon, for each device. The test must leave nothing there once its variables are gone."""
    with linalgd.connect(daemon.address, device=device) as client:
        yield client
        wait_until(lambda: not resident_bytes(client) or (gc.collect() and False))


@pytest.fixture
def chunked(daemon, device):
    """One whose chunks hold a few small items, and for which a matrix of order 40 is too large for a message."""
    with linalgd.connect(daemon.address, device=device, chunk_bytes=1024) as client:
        yield client


@pytest.fixture
def random():
    return np.random.default_rng(1)
