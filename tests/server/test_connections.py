"""Connections, which need no credentials, are capped and cannot be held in silence."""

import contextlib
import resource
import socket
from collections.abc import Callable, Iterator

import pytest

from linalgd_process import PATIENCE_SECONDS, wait_until

Dial = Callable[..., socket.socket]
SETTINGS_FRAME = b"\x04"


@pytest.fixture
def dial() -> Iterator[Dial]:
    """Opens a connection that says nothing. Each loopback address counts as a host of its own."""
    with contextlib.ExitStack() as stack:

        def open_from(address: str, source: str = "127.0.0.2") -> socket.socket:
            host, _, port = address.rpartition(":")
            return stack.enter_context(socket.create_connection((host, int(port)), PATIENCE_SECONDS, (source, 0)))

        yield open_from


def is_greeted(connection: socket.socket) -> bool:
    return connection.recv(4, socket.MSG_WAITALL)[3:] == SETTINGS_FRAME


def test_one_host_gets_half_and_leaves_room_for_others(start_daemon, connect, dial: Dial) -> None:
    daemon = start_daemon("--max-connections=8")
    assert [is_greeted(dial(daemon.address)) for _ in range(6)] == [True] * 4 + [False] * 2
    wait_until(lambda: "127.0.0.2, which has as many as are free (--max-connections)" in daemon.log)
    connect(daemon.address).assert_serves()


def test_many_hosts_stop_at_the_cap_until_one_leaves(start_daemon, dial: Dial) -> None:
    daemon = start_daemon("--max-connections=3")
    connections = [dial(daemon.address, f"127.0.0.{host}") for host in range(2, 7)]
    assert [is_greeted(connection) for connection in connections] == [True] * 3 + [False] * 2
    connections[0].close()
    wait_until(lambda: is_greeted(dial(daemon.address, "127.0.0.9")))
    assert not is_greeted(dial(daemon.address, "127.0.0.10"))


def test_the_health_port_has_a_cap_of_its_own(start_daemon, connect, dial: Dial) -> None:
    daemon = start_daemon("--max-connections=1", "--health-listen=127.0.0.1:0")
    health = daemon.next_announced("health")
    assert is_greeted(dial(daemon.address))
    assert sum(is_greeted(dial(health)) for _ in range(130)) == 128
    check = connect(health).channel.unary_unary("/grpc.health.v1.Health/Check")
    assert check(b"", timeout=PATIENCE_SECONDS) == b"\x08\x01"  # SERVING


def test_a_connection_that_never_speaks_is_closed(start_daemon, dial: Dial) -> None:
    silent = dial(start_daemon("--stall-timeout=1").address)
    assert is_greeted(silent)
    while silent.recv(4096):  # It raises if the end does not come.
        pass


def test_a_daemon_that_ran_out_of_descriptors_accepts_again(start_daemon, connect, dial: Dial) -> None:
    daemon = start_daemon()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (32, 32))
    connections = [dial(daemon.address) for _ in range(40)]
    wait_until(lambda: "Too many open files" in daemon.log)
    for connection in connections:
        connection.close()
    connect(daemon.address).assert_serves()
