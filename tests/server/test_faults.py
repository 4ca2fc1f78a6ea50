"""Callers that stall, and a device that fails."""

import shutil

import grpc
import numpy as np
import pytest

from linalgd_process import PATIENCE_SECONDS, wait_until
from stock_client import assert_error, long_solve, request, solve_program


def test_a_caller_that_stops_sending_loses_its_stream(start_daemon, connect):
    daemon = start_daemon("--stall-timeout=1")
    client = connect(daemon.address)
    with client.stream() as (send, replies):
        send(program=solve_program(np.eye(2), np.ones(2)))
        assert next(replies).HasField("result")
        with pytest.raises(grpc.RpcError) as caught:
            next(replies)
    assert caught.value.code().name == "CANCELLED"
    wait_until(lambda: "--stall-timeout" in daemon.log)
    assert 'peer="ipv4:127.0.0.1:' in daemon.log


def test_a_caller_that_stops_reading_holds_nothing(start_daemon, connect):
    daemon = start_daemon("--stall-timeout=1", "--host-memory=1GiB")
    stalled, other = connect(daemon.address), connect(daemon.address)
    outer = {"steps": [{"name": "s", "gemm": {"a": np.ones((2000, 1)), "b": np.ones((1, 2000))}}]}
    run = request("Stream", run={"program": outer | {"outputs": [{"ref": "s.c"}]}})
    replies = stalled.stub.Stream(iter([run] * 20), timeout=2 * PATIENCE_SECONDS)
    wait_until(lambda: "--stall-timeout" in daemon.log and other.used_bytes() == 0)
    replies.cancel()


def test_long_work_is_no_stall(start_daemon, connect):
    client = connect(start_daemon("--stall-timeout=1").address)
    with pytest.raises(grpc.RpcError) as caught:
        client.call("Solve", **long_solve(), timeout=2.5)
    assert caught.value.code().name == "DEADLINE_EXCEEDED"


@pytest.fixture
def faulty(binary, start_daemon, tmp_path):
    """A daemon whose GPU is a fake, which fails while tmp_path holds the file "lost" or "out-of-memory"."""
    prefix, module = tmp_path / "prefix", binary.parents[1] / "tests/faulty_gpu.so"
    if not module.exists():
        pytest.skip(f"{module} is not built")
    shutil.copytree(binary.parents[1] / "lib/linalgd", prefix / "lib/linalgd", ignore=shutil.ignore_patterns("cuda.so"))
    shutil.copy(module, prefix / "lib/linalgd/cuda.so")
    (prefix / "bin").mkdir()
    copy = shutil.copy(binary, prefix / "bin")
    return start_daemon("--health-listen=127.0.0.1:0", device="gpu", binary=copy, env={"FAULT_FOLDER": str(tmp_path)})


def test_running_out_of_device_memory_fails_that_call_alone(faulty, connect, tmp_path):
    client = connect(faulty.address, "gpu")
    kept = client.put(np.arange(3.0))
    with client.refusal("RESOURCE_EXHAUSTED", "OUT_OF_MEMORY", "injected"):
        (tmp_path / "out-of-memory").touch()
        try:
            client.assert_serves()
        finally:
            (tmp_path / "out-of-memory").unlink()
    assert client.get(kept).tolist() == [0, 1, 2]


def test_a_lost_device_ends_the_process(faulty, connect, tmp_path):
    client, prober = connect(faulty.address, "gpu"), connect(faulty.next_announced("health"))
    health = prober.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=PATIENCE_SECONDS)
    assert next(health) == b"\x08\x01"  # SERVING
    (tmp_path / "lost").touch()
    with pytest.raises(grpc.RpcError) as caught:
        client.assert_serves()
    assert_error(caught.value, "UNAVAILABLE", "DEVICE_LOST", "injected")
    assert next(health) == b"\x08\x02"  # NOT_SERVING
    assert faulty.wait() == 1
