"""The client against a daemon that stops, is full, or outlives it."""

import contextlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import linalgd
import numpy as np
import pytest
import scipy.sparse

from linalgd_process import PATIENCE_SECONDS, wait_until
from python_helpers import assert_close, invertible, kill, normal, resident_bytes, start_python, terminate
from scripted_proxy import ScriptedProxy


@pytest.mark.parametrize("shared_memory", [True, False])
@pytest.mark.parametrize("work", ["put", "lu_solve", "large items"])
def test_a_call_of_many_rpcs_outlasts_sigterm(start_daemon, random, mid_batch, work, shared_memory):
    daemon = start_daemon()
    a = invertible(random, (6, 100, 100) if work == "large items" else (3000, 6, 6))
    b = normal(random, (*a.shape[:-1], 1))
    with linalgd.connect(daemon.address, chunk_bytes=4096, connections=2, shared_memory=shared_memory) as la:
        factors = la.lu_factor(a, keep=True)
        mid_batch(1, lambda: terminate(daemon))
        if work == "put":
            assert la.put(a, progress=True).shape == a.shape
        else:
            x = la.lu_solve(factors, b, progress=True) if work == "lu_solve" else la.solve(a, b, progress=True)
            np.testing.assert_allclose(a @ x, b, atol=1e-9)
    assert daemon.wait() == 0


def test_a_new_put_does_not_wait_for_a_stopping_daemon(start_daemon, random, mid_batch):
    daemons = [start_daemon() for _ in range(2)]
    with contextlib.ExitStack() as stack:
        la = stack.enter_context(linalgd.connect([one.address for one in daemons], retry_for=PATIENCE_SECONDS))
        direct = [stack.enter_context(linalgd.connect(one.address, chunk_bytes=4096)) for one in daemons]
        kept = [la.put(np.ones(3))]
        home = int(resident_bytes(direct[1]) > 0)

        def put_while_stopping():
            daemons[home].process.terminate()
            wait_until(lambda: "stopping" in daemons[home].log)
            kept.append(la.put(np.ones(3)))
            assert daemons[home].process.poll() is None

        mid_batch(1, put_while_stopping)
        direct[home].inv(invertible(random, (3000, 6, 6)), progress=True)
        assert resident_bytes(direct[1 - home]) > 0


@pytest.mark.parametrize("first", ["stopped before", "killed before", "stopped at work"])
def test_only_a_daemon_that_dies_with_the_work_counts_as_a_crash(start_daemon, random, mid_batch, first):
    """After two that count, the work would be given up."""

    def at_work():
        (daemon,) = [one for one in daemons.values() if one.process.poll() is None and resident_bytes(direct[one])]
        return daemon

    daemons = {daemon.address: daemon for daemon in (start_daemon() for _ in range(3))}
    a, b = normal(random, (400, 2, 48)), normal(random, (48, 48))
    with contextlib.ExitStack() as stack:
        la = stack.enter_context(linalgd.connect(list(daemons), chunk_bytes=4096, connections=1))
        direct = {one: stack.enter_context(linalgd.connect(one.address)) for one in daemons.values()}
        home = daemons[la.put([1.0]).address]
        if first == "stopped at work":
            mid_batch(100, lambda: terminate(home))
        else:
            (terminate if first == "stopped before" else kill)(home)
            home.wait()
        mid_batch(200, lambda: kill(at_work()))
        assert_close(la.matmul(a, b, keep=True, progress=True), a @ b)


@pytest.mark.parametrize("size", [1, 100_000])
def test_a_stop_that_only_the_next_request_reveals_is_no_crash(start_daemon, size):
    def crash(rpc):
        if rpc.method in ("Run", "Stream") and crashes:
            crashes.pop()
            rpc.fail()

    crashes, stopped = [True], start_daemon()
    with (
        ScriptedProxy(start_daemon().address, crash) as other,
        linalgd.connect([stopped.address, other.address], connections=1, shared_memory=False) as la,
    ):
        assert la.add(np.ones(size), 1, keep=True).address == stopped.address  # So the next call goes there first.
        stopped.process.terminate()
        assert stopped.wait() == 0
        crashes = [True]
        assert (la.add(np.ones(size), 1, keep=True).get() == 2).all()
        assert not crashes


def test_rolling_restarts_fail_no_call(launch, random, tmp_path):
    def start(number):
        # With so long a drain, it exits only if the clients leave it alone.
        flags = ["--device=cpu", "--threads=1", "--drain=3600"]
        return launch(f"--listen=unix:{tmp_path}/{number}", *flags).wait_until_listening()

    daemons, done = [start(number) for number in range(3)], False

    def call_until_done(la, shape):
        a, b = invertible(np.random.default_rng(shape), shape), np.ones(shape[-1])
        while not done:
            np.testing.assert_allclose(a @ la.solve(a, b)[..., None], 1, atol=1e-8)

    with linalgd.connect([one.address for one in daemons], chunk_bytes=16384) as la, ThreadPoolExecutor() as pool:
        calls = [pool.submit(call_until_done, la, shape) for shape in [(3, 3), (2000, 8, 8), (4, 200, 200)]]
        try:
            for number in [0, 1, 2] * int(os.environ.get("LINALGD_RESTART_ROUNDS", "1")):
                daemons[number].process.terminate()
                assert daemons[number].wait() == 0
                daemons[number] = start(number)
        finally:
            done = True
        for call in calls:
            call.result()


def test_temporaries_last_while_their_client_lives_and_end_with_it(start_daemon):
    daemon = start_daemon()
    script = """import sys, linalgd, numpy, scipy.sparse
la = linalgd.connect(sys.argv[1])
matrix = la.sparse(scipy.sparse.identity(1000, format="csr"))
matrix @ numpy.ones(1000)
print(flush=True)
sys.stdin.read()"""
    with linalgd.connect(daemon.address) as la:
        own = la.sparse(scipy.sparse.identity(10, format="csr"))
        own @ np.ones(10)
        own_bytes = resident_bytes(la)
        with start_python("-c", script, daemon.address, stdin=-1) as other:
            try:
                wait_until(lambda: resident_bytes(la) > own_bytes)
            finally:
                other.kill()
        wait_until(lambda: resident_bytes(la) <= own_bytes)
        assert resident_bytes(la) == own_bytes


def test_a_client_that_is_killed_in_a_call_leaves_its_room_to_others(start_daemon):
    daemon = start_daemon("--host-memory=64MiB")
    script = """import sys, linalgd, numpy, tqdm.auto
tqdm.auto.tqdm.update = lambda *_: (print(flush=True), sys.stdin.read())
la = linalgd.connect(sys.argv[1], chunk_bytes=65536, connections=1)
la.matmul(numpy.ones((400, 1, 1400)), numpy.ones((1400, 1400)), progress=True)"""
    operand = np.ones((1400, 1400))
    with linalgd.connect(daemon.address) as la, start_python("-c", script, daemon.address, stdin=-1) as other:
        try:
            assert other.stdout.readline()
            with pytest.raises(linalgd.LimitError, match="resident"):
                la.put(operand)
        finally:
            other.kill()
        wait_until(lambda: resident_bytes(la) == 0)
        la.put(operand)


@pytest.mark.parametrize("count", [1, 2])
def test_uploads_do_not_prolong_a_batch_whose_results_never_fit(start_daemon, count):
    addresses = [start_daemon("--host-memory=64MiB").address for _ in range(count)]
    with contextlib.ExitStack() as stack:
        for address in addresses:
            hoarder = stack.enter_context(linalgd.connect(address))
            (room,) = [share.capacity_bytes for share in hoarder.info()[0].memory if share.name == "host resident"]
            stack.callback(hoarder.put(np.zeros((room - (6 << 20)) // 8)).release)
        la = stack.enter_context(linalgd.connect(addresses, chunk_bytes=65536, retry_for=0.1))
        a = np.tile(np.eye(700), (4, 1, 1))  # An item fits, but not beside its result.
        with pytest.raises(linalgd.LimitError, match="resident"):
            la.inv(a, timeout=PATIENCE_SECONDS)


def test_a_release_that_the_daemon_missed_is_sent_again(start_daemon):
    daemon = start_daemon()
    with linalgd.connect(daemon.address) as la:
        tensors = [la.put(np.ones(10)) for _ in range(2)]
        daemon.pause()
        try:
            for tensor in tensors:
                tensor.release()
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: resident_bytes(la) == 0)


def test_concurrent_sparse_calls_wait_for_one_anothers_analyses(start_daemon):
    order = 30_000
    matrix = scipy.sparse.diags([1.0, 2.0, 1.0], [-1, 0, 1], (order, order), "csr")
    address = start_daemon("--host-memory=32MiB").address
    with linalgd.connect(address, retry_for=PATIENCE_SECONDS) as la, ThreadPoolExecutor(24) as pool:
        for product in pool.map(lambda _: la.matmul(matrix, np.ones(order)), range(48)):
            assert (product[1:-1] == 4).all()


def test_a_call_that_keeps_nothing_is_not_refused_for_what_others_keep(start_daemon, random, tmp_path):
    (tmp_path / "tokens").write_text("ann:a\nbob:b\n")
    address = start_daemon("--host-memory=256MiB", f"--token-file={tmp_path}/tokens").address
    with linalgd.connect(address, token="a") as ann, linalgd.connect(address, token="b") as bob:
        kept = []
        with pytest.raises(linalgd.LimitError):
            while len(kept) < 200:
                kept.append(ann.put(np.zeros(1 << 17), idle_expiry=0))
        kept.append(bob.put(np.zeros(1 << 19)))
        a = invertible(random, (1500, 1500))
        np.testing.assert_allclose(a @ bob.solve(a, np.ones(1500)), 1, atol=1e-8)
