"""Fixtures for every Python suite.

LINALGD_BINARY       the daemon to test; by default build/bin/linalgd
LINALGD_REQUIRE_GPU  1 makes tests on the GPU fail, rather than skip, if the daemon has none
LINALGD_TEST_DATA    a folder of real systems, with combustion/*.npy and matrices/*.mtx
GTEST_TOTAL_SHARDS   with GTEST_SHARD_INDEX, counted from 0, runs a part of the tests, as in GoogleTest
"""

import contextlib
import os
import re
import signal
import zlib
from pathlib import Path

import pytest

from certificates import Authority
from linalgd_process import Daemon


@pytest.fixture(scope="session", autouse=True)
def children_hear_signals():
    """Under nohup or a script's &, signals are ignored. Children would inherit that, but they inherit no handler."""
    for stop in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_IGN:
            signal.signal(stop, lambda *_: None)


@pytest.fixture(scope="session")
def binary():
    path = Path(os.environ.get("LINALGD_BINARY") or Path(__file__).parent.parent / "build/bin/linalgd").resolve()
    assert path.is_file(), f"{path} does not exist; build it, or set LINALGD_BINARY"
    return path


@pytest.fixture
def launch(binary):
    """Gives launch(*flags, env=None, binary=...), which runs linalgd with just those flags until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, env=None, binary=binary: stack.enter_context(Daemon(binary, flags, env))


@pytest.fixture
def start_daemon(launch):
    """Gives start(*flags, device="cpu", ...), which returns a daemon that is ready on a free loopback port."""

    def start(*flags, device="cpu", **options):
        return launch("--listen=127.0.0.1:0", f"--device={device}", *flags, **options).wait_until_listening()

    return start


@pytest.fixture(scope="session")
def daemon(binary):
    """The daemon that tests share. It has the GPU if there is one, and must outlive whatever they do to it."""
    with Daemon(binary, ["--listen=127.0.0.1:0", "--host-memory=2GiB", "--device-memory=2GiB"]) as shared:
        yield shared.wait_until_listening()
        shared.process.terminate()
        assert shared.wait() == 0, shared.log


@pytest.fixture(params=["cpu", "gpu"])
def device(request, daemon):
    """Runs a test once for each device of the shared daemon."""
    if request.param == "gpu" and (why := re.search("serving on the CPU alone.*", daemon.log)):
        give_up = pytest.fail if os.environ.get("LINALGD_REQUIRE_GPU") == "1" else pytest.skip
        give_up(f"the daemon is {why[0]}")
    return request.param


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("LINALGD_TEST_DATA"):
        pytest.skip("LINALGD_TEST_DATA does not name a folder of real systems")
    return Path(os.environ["LINALGD_TEST_DATA"])


def pytest_collection_modifyitems(items):
    """Keeps one shard of the tests. Names decide, since processes may collect in different orders."""
    shards, index = int(os.environ.get("GTEST_TOTAL_SHARDS", "1")), int(os.environ.get("GTEST_SHARD_INDEX", "0"))
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % shards == index]


def pytest_terminal_summary(terminalreporter):
    """Prints the worst of each figure that tests gave to `record_property`."""
    worst = {}
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for name, value in report.user_properties:
            worst[name] = max(worst.get(name, (value, "")), (value, report.head_line))
    for name, (value, test) in sorted(worst.items()):
        terminalreporter.write_line(f"worst {name}: {value:.4g} in {test}")
