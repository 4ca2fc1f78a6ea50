"""Deadlines, cancellation, and the limits that flags set."""

import contextlib
import queue
import re
import time
from pathlib import Path

import grpc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linalgd_process import PATIENCE_SECONDS, wait_until
from stock_client import array, assert_error, field, long_solve, solve_program

MIB = 2**20


def start_long_solve(client):
    """Returns once the call holds its working memory."""
    future = client.stub.Solve.future(client.request("Solve", **long_solve()), timeout=PATIENCE_SECONDS)
    wait_until(lambda: future.done() or any(s.used_bytes > 0 for s in shares(client, "working")))
    return future


def shares(client, use):
    return [share for share in client.call("GetServerInfo").memory if share.name.endswith(use)]


def assert_left_nothing(client):
    wait_until(lambda: client.used_bytes() == 0)
    assert client.handles() == []
    client.assert_serves()


def test_deadline_stops_the_work_and_frees_everything(la):
    with pytest.raises(grpc.RpcError) as caught:
        la.call("Solve", timeout=0.3, **long_solve())
    assert caught.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert_left_nothing(la)


def test_cancelling_stops_the_work_and_frees_everything(la):
    future = start_long_solve(la)
    la.assert_serves()  # A small call does not wait for it.
    assert future.cancel()
    assert_left_nothing(la)


def long_run(client):
    """Its 312 MiB of results, which nothing asks for, are more than half of the working share of 1400 MiB."""
    operands = {name: value for name, value in long_solve().items() if name != "options"}
    return client.request("Run", program={"steps": [{"name": "s", "solve": operands}]})


def working_state(client):
    (share,) = shares(client, "working")
    return share.used_bytes > 0, share.waiting_calls


def test_call_waits_for_memory_in_a_bounded_queue(start_daemon, connect):
    client = connect(start_daemon("--host-memory=1400MiB", "--max-queued=1", "--threads=1").address)
    running = client.stub.Run.future(long_run(client))
    wait_until(lambda: working_state(client) == (True, 0))
    waiting = client.stub.Run.future(long_run(client))
    wait_until(lambda: working_state(client) == (True, 1))
    with client.refusal("UNAVAILABLE", "OVERLOADED", "(--max-queued)"):
        client.stub.Run(long_run(client), timeout=PATIENCE_SECONDS)
    assert running.cancel()
    wait_until(lambda: working_state(client) == (True, 0))
    assert waiting.cancel()
    assert_left_nothing(client)


def test_open_calls_are_capped(start_daemon, connect):
    client = connect(start_daemon("--max-calls=1").address)
    with client.stream() as (send, replies):
        send(program=solve_program(np.eye(2), np.ones(2)))
        next(replies)
        with pytest.raises(grpc.RpcError) as caught:
            client.assert_serves()
        assert_error(caught.value, "UNAVAILABLE", "OVERLOADED", "its limit (--max-calls)")
    assert list(replies) == []
    for _ in range(200):  # A call that has been answered does not count against the next.
        client.assert_serves()


def test_rank_can_be_lowered(start_daemon, connect):
    client = connect(start_daemon("--max-rank=3").address)
    three, four = np.ones((1, 1, 1)), np.ones((1, 1, 1, 1))
    kept = client.call("Add", a=three, b=three, options={"keep": True}).c
    for method, fields in [
        ("Add", {"a": three, "b": four}),
        ("Add", {"a": three, "b": {"handle": kept.handle, "shape": four.shape}}),
        ("Dgmm", {"a": three, "d": three, "side": "SIDE_RIGHT"}),  # Only its result has four.
        ("Allocate", {"dtype": kept.dtype, "shape": four.shape}),
    ]:
        with client.refusal("INVALID_ARGUMENT", "INVALID_TENSOR", "may have 3 axes (--max-rank), but this has 4"):
            client.call(method, **fields)


def test_steps_can_be_lowered(start_daemon, connect):
    client = connect(start_daemon("--max-steps=2").address)
    steps = [{"name": name, "add": {"a": np.ones(1), "b": np.ones(1)}} for name in "rst"]
    reply = client.call("Run", program={"steps": steps[:2], "outputs": [{"ref": "s.c"}]})
    assert array(reply.outputs[0].tensor).tolist() == [2]
    with client.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", "may have 2 steps (--max-steps), but this has 3"):
        client.call("Run", program={"steps": steps})


def test_a_caller_cannot_keep_another_out_of_the_queue(start_daemon, connect, tmp_path):
    (tmp_path / "tokens").write_text("ann:a\nbob:b\n")
    daemon = start_daemon("--host-memory=1400MiB", "--max-queued=2", "--threads=1", f"--token-file={tmp_path}/tokens")
    ann, bob = (connect(daemon.address, headers={"authorization": f"Bearer {token}"}) for token in "ab")
    calls = []
    for waiting in range(3):
        calls.append(ann.stub.Run.future(long_run(ann), timeout=PATIENCE_SECONDS))
        wait_until(lambda waiting=waiting: working_state(ann) == (True, waiting))
    bobs = bob.stub.Run.future(long_run(bob), timeout=PATIENCE_SECONDS)
    assert_error(calls.pop().exception(), "UNAVAILABLE", "OVERLOADED", "the queue is full (--max-queued)")
    assert all(call.cancel() for call in [bobs, *calls])
    assert_left_nothing(ann)


def test_what_exceeds_a_message_goes_in_pieces(start_daemon, connect):
    client = connect(start_daemon("--max-message=1MiB").address)
    with client.refusal("RESOURCE_EXHAUSTED", None, str(MIB)):
        client.call("LuFactor", a=np.eye(400))
    outer = {"a": np.ones((400, 1)), "b": np.ones((1, 400))}
    with client.refusal("RESOURCE_EXHAUSTED", "OUTPUT_TOO_LARGE", "keep the result and Download it"):
        client.call("Gemm", **outer)
    kept = client.call("Gemm", **outer, options={"keep": True}).c
    assert max(len(chunk.data) for chunk in client.download(kept.handle, chunk_bytes=2**62)) == MIB
    assert_array_equal(client.get(kept), np.ones((400, 400)))


def test_reply_is_judged_as_it_will_be_sent(start_daemon, connect):
    client = connect(start_daemon("--max-message=1MiB").address)
    outer = {"a": np.ones((512, 1), np.float32), "b": np.ones((1, 512), np.float32)}
    assert array(client.call("Gemm", **outer).c).nbytes == MIB
    with client.refusal("RESOURCE_EXHAUSTED", "OUTPUT_TOO_LARGE", "would carry 2 MiB"):
        client.call("Gemm", **outer, options={"encoding": "ENCODING_VALUES"})


def test_full_store_refuses_until_something_is_released(start_daemon, connect):
    client = connect(start_daemon("--host-memory=16MiB").address)
    half = {"dtype": "DTYPE_FLOAT64", "shape": [shares(client, "resident")[0].capacity_bytes // 16 + 1]}
    client.call("Allocate", **half)
    with client.refusal("RESOURCE_EXHAUSTED", "RESIDENT_FULL", "(its share of --host-memory)"):
        client.call("Allocate", **half)
    client.release_all()
    assert client.call("Allocate", **half).tensor.handle in client.handles()


def test_batch_larger_than_memory_streams_through(start_daemon, connect):
    client = connect(start_daemon("--host-memory=16MiB").address)
    b = np.ones((4, 30_000))
    with client.stream() as (send, replies):
        for chunk in range(64):
            send(program=solve_program(np.eye(4), chunk * b))
            assert_array_equal(array(next(replies).result.outputs[0].tensor), chunk * b)
    assert_left_nothing(client)


def resident_mib(daemon):
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[0]) / 1024


def test_idle_streams_hold_no_requests(start_daemon, connect):
    daemon = start_daemon("--host-memory=256MiB")
    client = connect(daemon.address)
    program = {"inputs": [{"name": "a", "tensor": {"shape": [1_000_000]}}]}
    body = client.request("Stream", run={"program": program})
    body.run.program.inputs[0].tensor.MergeFromString(field(5, bytes(8 * 1_000_000)))
    before = resident_mib(daemon)
    with contextlib.ExitStack() as streams:
        for _ in range(50):
            requests = queue.SimpleQueue()
            streams.callback(requests.put, None)
            replies = client.stub.Stream(iter(requests.get, None))
            streams.callback(replies.cancel)
            requests.put(body)
            assert next(replies).HasField("result")
        assert resident_mib(daemon) - before < 200  # Together, the requests are 380 MiB.


def test_unread_reply_of_values_stays_charged(start_daemon, connect):
    client = connect(start_daemon("--host-memory=1GiB").address)
    repeated = {"shape": [5_000_000], "strides": [0], "values": [1]}
    with client.stream() as (send, replies):
        send(program={"inputs": [{"name": "a", "tensor": repeated}], "outputs": [{"ref": "a"}]})
        wait_until(lambda: client.used_bytes() > 0)
        time.sleep(1)  # For the reply to be made and get stuck.
        assert client.used_bytes() >= 2 * 8 * 5_000_000
        replies.cancel()
    assert_left_nothing(client)


def test_remembered_reply_is_charged_and_reported(start_daemon, connect):
    client = connect(start_daemon().address)
    outputs = [{"ref": "a", "keep": {}}] + [{"ref": "a"}] * 100
    program = {"inputs": [{"name": "a", "tensor": np.zeros(0)}], "outputs": outputs}
    cost = client.call("Run", program=program, options={"request_id": "once"}).cost
    assert shares(client, "resident")[0].used_bytes == cost.resident_bytes == 101 * 1024
    client.release_all()
    assert_left_nothing(client)


def test_compressed_requests_are_refused_uninflated(la):
    with pytest.raises(grpc.RpcError) as caught:
        la.stub.Solve(la.request("Solve", a=np.eye(100), b=np.ones(100)), compression=grpc.Compression.Gzip)
    assert caught.value.code() == grpc.StatusCode.UNIMPLEMENTED
    assert "gzip" in caught.value.details()
