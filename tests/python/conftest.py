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


@pytest.fixture
def on_call(monkeypatch):
    """Gives on_call(count, act), which calls act(address) just before the client sends that many more programs."""

    def arrange(count, act):
        call, left = linalgd._daemon.Daemon.call, iter(range(count, -(10**9), -1))

        def meddling(daemon, method, *rest, **options):
            if method == "Run" and next(left) == 1:
                act(daemon.address)
            return call(daemon, method, *rest, **options)

        monkeypatch.setattr(linalgd._daemon.Daemon, "call", meddling)

    return arrange
