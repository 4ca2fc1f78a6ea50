"""A caller that stops reading its socket, as a suspended process does. gRPC cannot cancel a write that is under way."""

import contextlib
import socket
import tempfile
from collections.abc import Iterator

import numpy as np
import pytest

from linalgd_process import PATIENCE_SECONDS, wait_until
from stock_client import SERVICE, request

DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
END_STREAM, END_HEADERS = 1, 4
INITIAL_WINDOW_SIZE = 4
ORDER = 1500  # Of a product that is larger than the system buffers.


def frame(kind: int, flags: int, stream: int, body: bytes) -> bytes:
    return len(body).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + body


def call_for_a_large_reply() -> bytes:
    """HTTP/2 by hand, since a gRPC library would go on reading. Its windows are as wide as a busy client's."""
    window = (2**30).to_bytes(4, "big")
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": f"/{SERVICE.full_name}/Gemm",
        ":authority": "localhost",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    literals = "".join(f"\0{chr(len(name))}{name}{chr(len(value))}{value}" for name, value in headers.items())
    column = np.ones((ORDER, 1))
    message = request("Gemm", a=column, b=column.T).SerializeToString()
    body = b"\0" + len(message).to_bytes(4, "big") + message
    return b"".join(
        [
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
            frame(SETTINGS, 0, 0, INITIAL_WINDOW_SIZE.to_bytes(2, "big") + window),
            frame(WINDOW_UPDATE, 0, 0, window),
            frame(HEADERS, END_HEADERS, 1, literals.encode()),
            frame(DATA, 0, 1, body[: len(body) // 2]),  # A frame holds 16 KiB.
            frame(DATA, END_STREAM, 1, body[len(body) // 2 :]),
        ]
    )


@pytest.fixture(params=["tcp", "unix"])
def start(request, launch):
    """Gives start(*flags), which returns a daemon on each kind of socket in turn."""
    with tempfile.TemporaryDirectory() as folder:
        address = "127.0.0.1:0" if request.param == "tcp" else f"unix:{folder}/socket"
        yield lambda *flags: launch(
            f"--listen={address}", "--device=cpu", "--host-memory=1GiB", *flags
        ).wait_until_listening()


@contextlib.contextmanager
def frozen_caller(address: str) -> Iterator[socket.socket]:
    """Once the block begins, its reply has started to arrive."""
    host, _, rest = address.partition(":")
    with socket.socket(socket.AF_UNIX if host == "unix" else socket.AF_INET) as connection:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(rest if host == "unix" else (host, int(rest)))
        connection.sendall(call_for_a_large_reply())
        wait_until(lambda: len(connection.recv(4096, socket.MSG_PEEK)) == 4096)
        yield connection


def test_it_alone_is_cut_off_and_holds_nothing(start, connect) -> None:
    daemon = start("--stall-timeout=1")
    other = connect(daemon.address)
    health = other.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
    assert next(health) == b"\x08\x01"  # SERVING
    with frozen_caller(daemon.address):
        wait_until(lambda: "--stall-timeout" in daemon.log and other.used_bytes() == 0)
    other.assert_serves()
    daemon.process.terminate()
    assert list(health) == [b"\x08\x02"]  # NOT_SERVING, so its quiet connection has lasted.


def test_it_does_not_hold_up_the_end(start) -> None:
    daemon = start("--drain=1", "--stall-timeout=0")
    with frozen_caller(daemon.address):
        daemon.process.terminate()
        assert daemon.wait() == 0
