"""Starting, listening and stopping."""

import shutil
import signal
import socket
import tempfile
import time
from pathlib import Path

import grpc
import numpy as np
import pytest

from linalgd_process import PATIENCE_SECONDS, wait_until
from stock_client import field, long_solve, solve_program, tensor

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"
PROGRAM = solve_program(2 * np.eye(2), np.ones(2))


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        yield holder.getsockname()[1]


@pytest.fixture
def socket_path():
    with tempfile.TemporaryDirectory() as folder:  # Not tmp_path, which may be too long for a socket.
        yield Path(folder) / "socket"


def watch_health(client):
    changes = client.channel.unary_stream("/grpc.health.v1.Health/Watch")(field(1, b""))
    assert next(changes) == SERVING
    return changes


def assert_fails(daemon, status, text):
    assert daemon.wait() == status
    assert text in daemon.log
    assert daemon.process.stdout.read() == b""


def test_listens_on_a_port_and_a_unix_socket(launch, connect, socket_path):
    daemon = launch("--device=cpu", "--listen=localhost:0", f"--listen=unix:{socket_path}").wait_until_listening(2)
    assert daemon.addresses[1] == f"unix:{socket_path}"
    for address in daemon.addresses:
        connect(address).assert_serves()
    daemon.process.terminate()
    assert daemon.wait() == 0
    assert not socket_path.exists()


def test_unix_socket_is_taken_over_only_from_a_dead_daemon(launch, connect, socket_path):
    flags = ("--device=cpu", f"--listen=unix:{socket_path}")
    first = launch(*flags).wait_until_listening()
    assert_fails(launch(*flags), 1, "another process is listening there")
    connect(first.address).assert_serves()
    first.process.kill()
    first.wait()
    connect(launch(*flags).wait_until_listening().address).assert_serves()


def test_unix_socket_needs_a_folder_and_replaces_no_file(launch, socket_path):
    assert_fails(launch("--device=cpu", f"--listen=unix:{socket_path}/inner"), 1, "No such file or directory")
    socket_path.write_text("precious")
    assert_fails(launch("--device=cpu", f"--listen=unix:{socket_path}"), 1, "a file that is not a socket is there")
    assert socket_path.read_text() == "precious"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_port_of_another_daemon_is_not_shared(launch, start_daemon, host):
    address = start_daemon().address.replace("127.0.0.1", host)
    assert_fails(launch("--device=cpu", f"--listen={address}"), 1, f"cannot listen on {address}: the port is in use")


def test_failure_to_start_is_explained_even_with_the_log_off(launch, taken_port):
    assert_fails(launch("--device=cpu", "--log-level=off", f"--listen=127.0.0.1:{taken_port}"), 1, "the port is in use")


def test_restarts_on_the_same_port_at_once(launch, start_daemon, connect):
    first = start_daemon()
    connect(first.address).assert_serves()
    first.process.kill()
    first.wait()
    connect(launch("--device=cpu", f"--listen={first.address}").wait_until_listening().address).assert_serves()


# These two ask for a port that is taken, so that they can never open one to the network. An error about that port
# shows that the daemon got as far as binding.


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "0"])
@pytest.mark.parametrize(
    "env", [{}, {"LINALGD_ALLOW_UNAUTHENTICATED": "false"}, {"LINALGD_ALLOW_UNAUTHENTICATED": "0"}]
)
def test_open_address_is_refused_before_anything_is_bound(launch, taken_port, host, env):
    daemon = launch("--device=cpu", "--listen=127.0.0.1:0", f"--listen={host}:{taken_port}", env=env)
    assert_fails(daemon, 2, f"{host}:{taken_port} is open to other machines")
    assert "--allow-unauthenticated" in daemon.log


def test_open_address_may_be_allowed(launch, taken_port):
    flags = ("--device=cpu", f"--listen=0.0.0.0:{taken_port}")
    assert_fails(launch(*flags, "--allow-unauthenticated"), 1, "the port is in use")
    assert_fails(launch(*flags, env={"LINALGD_ALLOW_UNAUTHENTICATED": "1"}), 1, "the port is in use")


@pytest.mark.parametrize(("choice", "env"), [("gpu", {"CUDA_VISIBLE_DEVICES": ""}), ("gpu:999", {})])
def test_required_gpu_is_missing(launch, choice, env):
    assert_fails(launch("--listen=127.0.0.1:0", f"--device={choice}", env=env), 1, "--device asks for a GPU: ")


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ("absent", "this build has no cuda back end"),
        ("corrupt", "the cuda back end could not be loaded"),
        ("without-libraries", "libabsent.so"),
    ],
)
def test_serves_on_the_cpu_if_the_cuda_module_cannot_load(binary, tmp_path, start_daemon, connect, fault, text):
    built, modules = binary.parent.parent / "lib/linalgd", tmp_path / "lib/linalgd"
    modules.mkdir(parents=True)
    (modules / "cpu.so").symlink_to(built / "cpu.so")
    if fault == "corrupt":
        (modules / "cuda.so").write_text("not a library")
    elif fault == "without-libraries":
        if not (built / "cuda.so").exists():
            pytest.skip("this build has no CUDA back end")
        (modules / "cuda.so").write_bytes((built / "cuda.so").read_bytes().replace(b"libcublas.so", b"libabsent.so"))
    (tmp_path / "bin").mkdir()
    daemon = start_daemon(device="auto", binary=shutil.copy(binary, tmp_path / "bin"))
    assert text in daemon.log
    client = connect(daemon.address)
    assert [entry.description.startswith("Eigen") for entry in client.call("GetServerInfo").devices] == [True]
    with client.refusal("FAILED_PRECONDITION", "NO_GPU", "this server runs without one"):
        client.call("LuFactor", a=np.eye(2), options={"device": "DEVICE_GPU"})


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_open_stream_outlives_the_signal_but_new_calls_are_refused(start_daemon, connect, stop):
    daemon = start_daemon(f"--drain={2 * PATIENCE_SECONDS}")
    client = connect(daemon.address)
    health = watch_health(client)
    with client.stream() as (send, replies):
        send(program=PROGRAM)
        next(replies)
        daemon.process.send_signal(stop)
        assert next(health) == NOT_SERVING
        wait_until(lambda: connect(daemon.address).stub.Release.future(client.request("Release")).exception())
        send(program=PROGRAM)
        assert next(replies).result.outputs[0].tensor == tensor([0.5, 0.5])
    assert list(replies) == []
    assert daemon.wait() == 0


def test_work_that_outlasts_the_drain_is_cancelled(start_daemon, connect):
    daemon = start_daemon("--drain=1", "--threads=1", "--host-memory=2GiB")
    client = connect(daemon.address)
    future = client.stub.Solve.future(client.request("Solve", **long_solve()))
    wait_until(lambda: client.used_bytes() > 2**28)
    daemon.process.terminate()
    assert daemon.wait() == 0
    assert future.code() == grpc.StatusCode.UNAVAILABLE


def test_second_interrupt_ends_the_drain(start_daemon, connect):
    daemon = start_daemon(f"--drain={2 * PATIENCE_SECONDS}")
    with connect(daemon.address).stream() as (send, replies):
        send(program=PROGRAM)
        next(replies)
        daemon.process.send_signal(signal.SIGINT)
        wait_until(lambda: "stopping" in daemon.log)
        daemon.process.send_signal(signal.SIGINT)
        assert daemon.wait() == -signal.SIGINT


def test_slow_reader_gets_its_last_reply(start_daemon, connect):
    daemon = start_daemon()
    client = connect(daemon.address)
    b = np.ones((1, 2048))
    kept = client.call("Gemm", a=b.T, b=b, options={"keep": True}).c
    chunks = client.stub.Download(client.request("Download", handle=kept.handle, chunk_bytes=2**24))
    first = next(chunks)
    daemon.process.terminate()
    time.sleep(1.5)  # Longer than a daemon with no calls lingers.
    assert [chunk.data for chunk in chunks] == [first.data]
    assert daemon.wait() == 0


def test_idle_client_and_health_watcher_do_not_hold_up_the_end(start_daemon, connect):
    daemon = start_daemon(f"--drain={2 * PATIENCE_SECONDS}")
    connect(daemon.address).assert_serves()
    health = watch_health(connect(daemon.address))
    daemon.process.terminate()
    assert next(health) == NOT_SERVING
    assert daemon.wait() == 0
