"""The health service of the main port."""

import threading
import time

import grpc
import numpy as np
import pytest

from linalgd_process import PATIENCE_SECONDS, wait_until
from stock_client import SERVICE, assert_error, field, solve_program

CHECK, WATCH = "/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch"
SERVING, NOT_SERVING, SERVICE_UNKNOWN = b"\x08\x01", b"\x08\x02", b"\x08\x03"


def check(client, service=""):
    return client.channel.unary_unary(CHECK)(field(1, service.encode()), timeout=PATIENCE_SECONDS)


def watch(client, service=""):
    return client.channel.unary_stream(WATCH)(field(1, service.encode()), timeout=PATIENCE_SECONDS)


@pytest.fixture
def no_request():
    """Requests that never come."""
    done = threading.Event()
    yield iter(done.wait, True)
    done.set()


def test_it_knows_the_server_and_its_service(client):
    assert check(client) == check(client, SERVICE.full_name) == SERVING
    with pytest.raises(grpc.RpcError) as caught:
        check(client, "other")
    assert caught.value.code() == grpc.StatusCode.NOT_FOUND
    changes = watch(client, "other")
    assert next(changes) == SERVICE_UNKNOWN
    assert changes.cancel()


def test_watchers_are_capped_and_crowd_out_neither_work_nor_probes(start_daemon, connect):
    client = connect(start_daemon("--max-calls=2").address)
    watchers = [watch(client), watch(client)]
    assert [next(changes) for changes in watchers] == [SERVING, SERVING]
    with client.refusal("UNAVAILABLE", "OVERLOADED", "(--max-calls)"):
        next(watch(client))
    assert check(client) == SERVING

    def is_admitted():
        try:
            return next(watch(client)) == SERVING
        except grpc.RpcError:
            return False

    watchers[0].cancel()
    wait_until(is_admitted)


def test_a_full_server_is_healthy(start_daemon, connect):
    client = connect(start_daemon("--max-calls=1").address)
    with client.stream() as (send, replies):
        send(program=solve_program(np.eye(2), np.ones(2)))
        next(replies)
        assert check(client) == SERVING


def test_checks_that_stall_are_capped_and_cancelled(start_daemon, connect, no_request):
    daemon = start_daemon("--max-calls=1", "--stall-timeout=2")
    client = connect(daemon.address)
    calls = [client.channel.stream_unary(CHECK).future(no_request, timeout=PATIENCE_SECONDS) for _ in range(2)]
    stalled, refused = sorted((call.exception() for call in calls), key=lambda error: error.code().name)
    assert_error(refused, "UNAVAILABLE", "OVERLOADED", "(--max-calls)")
    assert stalled.code() == grpc.StatusCode.CANCELLED
    wait_until(lambda: "--stall-timeout" in daemon.log)
    assert check(client) == SERVING


def test_watching_is_no_stall(start_daemon, connect):
    daemon = start_daemon("--stall-timeout=1")
    changes = watch(connect(daemon.address))
    assert next(changes) == SERVING
    time.sleep(2)
    daemon.process.terminate()
    assert list(changes) == [NOT_SERVING]


def test_a_stranger_is_answered_without_its_request_being_read(start_daemon, connect, tmp_path, no_request):
    (tmp_path / "tokens").write_text("ann:secret\n")
    stranger = connect(start_daemon(f"--token-file={tmp_path}/tokens").address)
    assert stranger.channel.stream_unary(CHECK).future(no_request, timeout=PATIENCE_SECONDS).result() == SERVING
    assert [check(stranger, "other") for _ in range(100)] == [SERVING] * 100
    assert next(watch(stranger)) == SERVING
