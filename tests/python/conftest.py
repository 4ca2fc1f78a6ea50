import contextlib
import gc

import linalgd
import numpy as np
import pytest

from linalgd_process import wait_until

pytest.register_assert_rewrite("python_helpers")

from python_helpers import METRICS, resident_bytes  # noqa: E402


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
def mid_batch(monkeypatch):
    """Gives mid_batch(count, act). Once that many more items of calls with a progress bar are done, act() is called.

    The call's other threads wait for it before they finish their next chunks.
    """
    pending = []

    class Bar(contextlib.nullcontext):
        def __init__(self, **_):
            super().__init__(self)
            self.n = 0

        def update(self, items):
            self.n += items
            pending[:] = [(left - items, act) for left, act in pending]
            while pending and pending[0][0] <= 0:
                pending.pop(0)[1]()

    monkeypatch.setattr("tqdm.auto.tqdm", Bar)
    yield lambda count, act: pending.append((count, act))
    assert not pending


@pytest.fixture
def metered(start_daemon, device):
    """A daemon of its own with metrics, and a client for each device."""
    daemon = start_daemon(METRICS, "--host-memory=2GiB", "--device-memory=2GiB", device=device)
    with linalgd.connect(daemon.address, device=device) as client:
        yield daemon, client
