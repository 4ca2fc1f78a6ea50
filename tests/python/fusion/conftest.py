import linalgd
import pytest

from linalgd_process import Daemon


@pytest.fixture(scope="session")
def unfused_daemon(binary):
    with Daemon(binary, ["--listen=127.0.0.1:0", "--host-memory=2GiB", "--device-memory=2GiB", "--fusion=off"]) as own:
        yield own.wait_until_listening()


@pytest.fixture
def fused(daemon, device):
    """A client that names its device, and so waits for fused kernels. None may fail to compile."""
    with linalgd.connect(daemon.address, device=device) as client:
        yield client
    assert "will run unfused" not in daemon.log


@pytest.fixture
def unfused(unfused_daemon, device):
    with linalgd.connect(unfused_daemon.address, device=device) as client:
        yield client
