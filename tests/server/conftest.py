import contextlib

import pytest

pytest.register_assert_rewrite("stock_client")

from stock_client import Client  # noqa: E402


@pytest.fixture
def connect():
    """Gives connect(address, device=None), whose clients last until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(contextlib.closing(Client(*args, **options)))


@pytest.fixture
def client(connect, daemon):
    """A client of the shared daemon that lets it choose the device."""
    client = connect(daemon.address)
    yield client
    client.release_all()


@pytest.fixture
def la(connect, daemon, device):
    """A client of the shared daemon that insists on each device in turn."""
    client = connect(daemon.address, device)
    yield client
    client.release_all()
