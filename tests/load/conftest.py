import contextlib

import pytest

pytest.register_assert_rewrite("load_process")

from load_process import LoadTester  # noqa: E402
from meddling_proxy import Proxy  # noqa: E402


@pytest.fixture
def load(binary, daemon, tmp_path):
    """The load tester, aimed by default at the shared daemon."""
    return LoadTester(binary, daemon.address, tmp_path)


@pytest.fixture
def proxy(daemon):
    """Gives proxy(meddle), the address of a proxy before the shared daemon that lasts until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda meddle: stack.enter_context(contextlib.closing(Proxy(daemon.address, meddle))).address
