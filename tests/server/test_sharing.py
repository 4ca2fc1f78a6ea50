"""What one named caller can and cannot do to another."""

import contextlib
import signal

import grpc
import numpy as np
import pytest

from linalgd_process import PATIENCE_SECONDS, wait_until
from stock_client import array, assert_error, random, solve_program

REPEATED_ONE = {"strides": [0, 0], "values": [1]}
ENDLESS = {"a": {"shape": [256, 10**9], **REPEATED_ONE}, "b": {"shape": [10**9, 256], **REPEATED_ONE}}


@pytest.fixture
def start_shared(start_daemon, connect, tmp_path):
    """Gives start(*flags), which returns a daemon and clients of its two names."""

    def start(*flags):
        (tmp_path / "tokens").write_text("ann:a\nbob:b\n")
        daemon = start_daemon("--threads=2", f"--token-file={tmp_path}/tokens", *flags)
        return daemon, *(connect(daemon.address, headers={"authorization": f"Bearer {token}"}) for token in "ab")

    return start


def share(client, name):
    return next(share for share in client.call("GetServerInfo").memory if share.name == name)


@contextlib.contextmanager
def endless_calls(client, count=2):
    calls = [client.stub.Gemm.future(client.request("Gemm", **ENDLESS), timeout=PATIENCE_SECONDS) for _ in range(count)]
    wait_until(lambda: share(client, "host working").used_bytes >= count * 256 * 256 * 8)
    yield calls
    for call in calls:
        call.cancel()


def assert_solves(client, order):
    a, b = random((order, order)), random((order,))
    np.testing.assert_allclose(a @ array(client.call("Solve", a=a, b=b).x), b, atol=1e-8)


def test_long_calls_starve_no_one_and_end_when_their_token_is_withdrawn(start_shared, tmp_path):
    daemon, ann, bob = start_shared()
    with endless_calls(ann) as calls:
        assert_solves(bob, 500)
        assert not any(call.done() for call in calls)
        (tmp_path / "tokens").write_text("bob:b\n")
        daemon.process.send_signal(signal.SIGHUP)
        for call in calls:
            assert_error(call.exception(), "UNAUTHENTICATED", "UNAUTHENTICATED", "withdrawn")


def test_an_operator_can_limit_a_calls_time(start_shared):
    _, ann, _ = start_shared("--max-call-time=1")
    with ann.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", "the 1 s that the server allows (--max-call-time)"):
        ann.call("Gemm", **ENDLESS)


@pytest.mark.parametrize("method", ["TriangularSolve", "CholeskySolve", "LuSolve"])
def test_a_scan_with_no_arithmetic_counts_against_max_flops(start_shared, method):
    _, ann, _ = start_shared("--max-flops=1e6")
    square = {"shape": [3000, 3000], **REPEATED_ONE}
    pivots = {"shape": [3000], "dtype": "DTYPE_INT32", "strides": [0], "data": np.int32(1).tobytes()}
    matrix = {
        "TriangularSolve": {"a": square, "triangle": "TRIANGLE_LOWER"},
        "CholeskySolve": {"c": square, "triangle": "TRIANGLE_LOWER"},
        "LuSolve": {"lu": square, "pivots": pivots},
    }
    with ann.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", "--max-flops"):
        ann.call(method, b=np.ones((3000, 0)), **matrix[method])


def test_the_gaps_in_a_written_tensor_count_against_the_quota(start_shared):
    _, ann, _ = start_shared("--resident-quota=20KiB")
    handle = ann.call("Allocate", dtype="DTYPE_FLOAT64", shape=[2048]).tensor.handle
    with pytest.raises(grpc.RpcError, match="--resident-quota"):
        ann.upload(handle, [(16 * i, bytes(8)) for i in range(1024)])


def test_silent_streams_take_only_their_names_share_and_bar_no_release(start_shared):
    _, ann, bob = start_shared("--max-calls=8")
    kept = ann.put(np.ones(3))
    with contextlib.ExitStack() as streams:
        for _ in range(6):
            send, replies = streams.enter_context(ann.stream())
            send(program=solve_program(np.eye(2), np.ones(2)))
            next(replies)
        with pytest.raises(grpc.RpcError) as caught:
            ann.assert_serves()
        assert_error(caught.value, "UNAVAILABLE", "OVERLOADED", "its share of the server's 8")
        bob.assert_serves()
        ann.call("Release", handles=[kept.handle])
    assert share(ann, "host resident").used_bytes == 0


def waiting_calls(client, method, count, **fields):
    """Starts so many, and returns once each is refused or in line. Something must hold them up."""
    calls = []
    for _ in range(count):
        before = share(client, "host receive").used_bytes
        calls.append(getattr(client.stub, method).future(client.request(method, **fields), timeout=PATIENCE_SECONDS))
        wait_until(lambda before=before: calls[-1].done() or share(client, "host receive").used_bytes > before)
    return calls


def test_waiting_requests_leave_room_for_another_names(start_shared):
    _, ann, bob = start_shared("--host-memory=256MiB")
    with endless_calls(ann):
        calls = waiting_calls(ann, "Inverse", 14, a=np.eye(700))
        assert_error(calls[-1].exception(), "UNAVAILABLE", "OVERLOADED", "host receive")
        assert_solves(bob, 700)
        for call in calls:
            call.cancel()


def test_waiting_plans_are_charged(start_shared):
    _, ann, bob = start_shared("--host-memory=512MiB")
    steps = [{"name": "long", "gemm": ENDLESS}, {"name": "s0", "add": {"a": np.ones((1,) * 32), "b": np.ones(1)}}]
    steps += [{"name": f"s{i + 1}", "add": {"a": {"ref": f"s{i}.c"}, "b": {"ref": "s0.c"}}} for i in range(1022)]
    with endless_calls(ann):
        calls = waiting_calls(
            ann, "Run", 10, program={"steps": steps, "outputs": [{"ref": "long.c"}, {"ref": "s1022.c"}]}
        )
        assert_error(calls[-1].exception(), "UNAVAILABLE", "OVERLOADED", "host receive")
        assert_solves(bob, 300)
        for call in calls:
            call.cancel()


def test_a_drain_refuses_new_calls_but_serves_those_under_way(start_daemon, connect):
    daemon = start_daemon()
    client = connect(daemon.address)
    with client.stream() as (send, replies):
        send(program=solve_program(np.eye(2), np.ones(2)))
        next(replies)
        daemon.process.terminate()
        wait_until(lambda: client.channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x02")
        with pytest.raises(grpc.RpcError) as caught:
            client.assert_serves()
        assert_error(caught.value, "UNAVAILABLE", "OVERLOADED", "stopping")
        connect(daemon.address, headers={"linalg-under-way": "1"}).assert_serves()
    assert daemon.wait() == 0
