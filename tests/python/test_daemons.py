"""Daemons that are many, absent, overloaded, frozen or dying; and threads, forks and Ctrl-C."""

import pickle
import signal
import socket
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import linalgd
import numpy as np
import pytest

from linalgd_process import wait_until
from python_helpers import assert_close, finish, kill, normal, resident_bytes, start_python, working_bytes


def places_of_a_product(la, a, b):
    with la.program() as p:
        c = p.fetch(p.matmul(a, b))
    assert_close(c.get(), a @ b)
    return {address for address, _ in p.report.chunks}


@pytest.fixture
def operands(random):
    """The second is large enough to be uploaded once to each daemon."""
    return normal(random, (400, 2, 48)), normal(random, (48, 48))


def test_no_daemon_is_a_message_with_the_address_and_a_remedy(tmp_path):
    with pytest.raises(ConnectionError, match=f"cannot reach linalgd at unix:{tmp_path}/none.*run `linalgd`"):
        linalgd.connect(f"unix:{tmp_path}/none")


def test_a_listener_that_says_nothing_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(linalgd.UnavailableError, match="no answer"):
        linalgd.connect(f"127.0.0.1:{mute.getsockname()[1]}", connect_timeout=0.2)


def test_a_proxy_sees_the_name_that_was_given():
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor(1) as pool:
        name = f"localhost:{proxy.getsockname()[1]}"
        connecting, seen = pool.submit(linalgd.connect, name, connect_timeout=2), b""
        with proxy.accept()[0] as client:
            client.sendall(bytes([0, 0, 0, 4, 0, 0, 0, 0, 0]))  # The SETTINGS that HTTP/2 begins with.
            while name.encode() not in seen:
                more = client.recv(4096)
                assert more
                seen += more
        assert isinstance(connecting.exception(), linalgd.UnavailableError)


@pytest.mark.parametrize("address", ["", [], "http://127.0.0.1:1", "127.0.0.1:port", "127.0.0.1:65536", "::1", 50051])
def test_a_malformed_address(address):
    with pytest.raises(linalgd.ArgumentError, match="an address is"):
        linalgd.connect(address)


def test_the_default_address_is_a_variable(daemon, monkeypatch):
    monkeypatch.setenv("LINALGD_SERVER", daemon.address)
    with linalgd.connect() as la:
        assert la.info()[0].address == daemon.address
        assert la.info()[0].version == linalgd.__version__


def test_chunks_spread_over_all_daemons_and_tensors_stay_on_one(start_daemon, operands):
    addresses = {start_daemon().address for _ in range(2)}
    with linalgd.connect([address.replace("127.0.0.1", "localhost") for address in addresses], chunk_bytes=4096) as la:
        assert places_of_a_product(la, *operands) == addresses
        wait_until(lambda: resident_bytes(la) == 0)
        assert len({la.put([1.0]).address for _ in range(10)}) == 1


@pytest.mark.parametrize("keep", [False, True])
def test_a_daemon_that_dies_mid_batch_costs_only_a_retry(start_daemon, operands, mid_batch, keep):
    daemons = {daemon.address: daemon for daemon in (start_daemon(), start_daemon())}
    with linalgd.connect(list(daemons), chunk_bytes=4096, connections=1) as la:
        home = daemons[la.put([1.0]).address]
        mid_batch(100, lambda: kill(home))
        assert_close(la.matmul(*operands, keep=keep, progress=True), np.matmul(*operands))
        assert len(la.info()) == 1


def test_batches_outlive_a_kill_and_a_restart_among_three_daemons(launch, tmp_path, random, mid_batch):
    def start(address):
        return launch(f"--listen={address}", "--device=cpu").wait_until_listening()

    a, b = normal(random, (4000, 2, 48)), normal(random, (48, 48))
    daemons = [start(f"unix:{tmp_path}/{name}") for name in "abc"]
    with linalgd.connect([daemon.address for daemon in daemons], chunk_bytes=2048) as la:
        # Each in a call of its own, since a chunk that happened to meet both would be given up.
        for fault in (lambda: kill(daemons[0]), lambda: (kill(daemons[1]), start(daemons[1].address))):
            mid_batch(400, fault)
            assert_close(la.matmul(a, b, progress=True), a @ b)
            assert len(la.info()) == 2


def test_daemons_that_died_while_idle_are_not_blamed_on_a_chunk(start_daemon, operands):
    daemons = [start_daemon() for _ in range(4)]
    with linalgd.connect([daemon.address for daemon in daemons], chunk_bytes=4096) as la:
        for daemon in daemons[1:]:
            kill(daemon)
        assert places_of_a_product(la, *operands) == {daemons[0].address}


def test_a_batch_that_takes_two_daemons_with_it_is_given_up(start_daemon, operands, mid_batch):
    def kill_the_one_at_work():
        (address,) = [
            info.address for info in watcher.info() if any(s.used_bytes for s in info.memory if "resident" in s.name)
        ]
        kill(daemons[address])

    daemons = {daemon.address: daemon for daemon in (start_daemon() for _ in range(3))}
    with (
        linalgd.connect(list(daemons), chunk_bytes=4096, connections=1) as la,
        linalgd.connect(list(daemons)) as watcher,
    ):
        mid_batch(100, kill_the_one_at_work)
        mid_batch(200, kill_the_one_at_work)
        with pytest.raises(linalgd.UnavailableError, match="two daemons"):
            la.matmul(*operands, keep=True, progress=True)
        assert la.add(1, 2) == 3


def test_a_daemon_that_restarts(launch, tmp_path, operands, mid_batch):
    def start():
        return launch(f"--listen=unix:{tmp_path}/s", "--device=cpu").wait_until_listening()

    first = start()
    with linalgd.connect(first.address, chunk_bytes=4096) as la:
        tensor = la.put([1.0])
        mid_batch(100, lambda: (kill(first), start()))
        assert_close(la.matmul(*operands, progress=True), np.matmul(*operands))
        for use in (tensor.get, lambda: la.add(tensor, 1j)):
            with pytest.raises(linalgd.ReleasedError) as caught:
                use()
            assert caught.value.reason == "WRONG_INSTANCE"


def test_a_daemon_that_comes_late_is_used(start_daemon, launch, tmp_path, operands):
    late = f"unix:{tmp_path}/late"
    with linalgd.connect([start_daemon().address, late], chunk_bytes=4096) as la:
        launch(f"--listen={late}", "--device=cpu").wait_until_listening()
        wait_until(lambda: late in places_of_a_product(la, *operands))
        for _ in range(10):
            assert len(la.info()) == 2
            assert la.put([1.0]).address != late


def test_a_silent_daemon_leaves_time_for_the_others(daemon):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        addresses = [daemon.address, f"127.0.0.1:{mute.getsockname()[1]}"]
        with linalgd.connect(addresses, timeout=3) as la:
            assert la.add(1, 2) == 3
            for _ in range(2):  # It connects within its first call.
                with pickle.loads(pickle.dumps(la)) as copy:
                    assert copy.add(1, 2) == 3


def test_releases_that_a_frozen_daemon_missed_are_sent_later(start_daemon):
    daemon = start_daemon()
    with linalgd.connect(daemon.address) as watcher:
        with linalgd.connect(daemon.address, idle_expiry=0) as la:
            tensors = [la.put([1.0]) for _ in range(10)]
            daemon.pause()
            del tensors[:5]
            daemon.process.send_signal(signal.SIGCONT)
        assert resident_bytes(watcher) == 0


def test_the_only_daemon_is_given_up_in_the_end(start_daemon):
    daemon = start_daemon()
    with linalgd.connect(daemon.address, retry_for=0.1) as la:
        tensor = la.put([1.0])
        kill(daemon)
        for call in (tensor.get, lambda: la.add(1, 2)):
            with pytest.raises(linalgd.UnavailableError, match=daemon.address):
                call()


def test_timeout(start_daemon, operands):
    daemon = start_daemon()
    with linalgd.connect(daemon.address, chunk_bytes=4096) as la:
        daemon.pause()
        for arrays in (operands, ([1], [1])):
            with pytest.raises(TimeoutError):
                la.matmul(*arrays, timeout=0.1)
        daemon.process.send_signal(signal.SIGCONT)
        assert la.add(1, 2) == 3


def test_many_threads_share_a_client_of_an_overloaded_daemon(start_daemon):
    def work(number):
        tensor = la.put(np.full((300, 2, 2), float(number)))
        return la.matmul(tensor, np.ones((300, 2, 2))).mean()

    with linalgd.connect(start_daemon("--max-calls=3").address, chunk_bytes=2048) as la, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(40))) == list(range(0, 80, 2))


def test_a_client_can_be_pickled(la):
    with pickle.loads(pickle.dumps(la)) as copy:
        assert copy.add(1, 2) == 3


LONG_WORK = """
import sys, linalgd, numpy as np
with linalgd.connect(sys.argv[1]) as la:
    a = la.put(np.ones((1500, 1500), np.float32))
    try:
        with la.program() as p:
            c = p.matmul(np.ones((int(sys.argv[2]), 1500, 1), np.float32), np.ones((1, 1500), np.float32))
            for _ in range(1000):
                c = p.matmul(c, a)
            p.fetch(p.matmul(c, a[0]))
    except KeyboardInterrupt:
        print(la.add(1, 2), flush=True)
        input()
"""


@pytest.mark.parametrize("items", [1, 4])
def test_ctrl_c_cancels_the_work_on_the_daemon(start_daemon, items):
    """The work would take many minutes, and the client lives on until the daemon has stopped it."""
    with linalgd.connect(start_daemon("--host-memory=32GiB", "--threads=1").address) as la:
        process = start_python("-c", LONG_WORK, la.addresses[0], items, stdin=-1)
        try:
            wait_until(lambda: working_bytes(la) >= 2 * 1500 * 1500 * 4)  # More than the upload takes.
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == "3.0\n"
            wait_until(lambda: working_bytes(la) == 0)
            print(file=process.stdin, flush=True)
        finally:
            finish(process)


def test_a_signal_handler_that_raises_ends_a_stuck_call_and_one_that_returns_does_not(start_daemon):
    def handle(*_):
        handled.append(True)
        if len(handled) == 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyError

    daemon, handled = start_daemon(), []
    with linalgd.connect(daemon.address) as la:
        daemon.pause()
        before = signal.signal(signal.SIGALRM, handle)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
            with pytest.raises(KeyError):
                la.add(1, 2)
        finally:
            signal.signal(signal.SIGALRM, before)
        daemon.process.send_signal(signal.SIGCONT)
        assert la.add(1, 2) == 3


def test_other_threads_run_during_a_call_and_closing_cancels_it(start_daemon):
    daemon = start_daemon()
    la = linalgd.connect(daemon.address)
    daemon.pause()
    with ThreadPoolExecutor(1) as pool:
        stuck = pool.submit(la.add, 1, 2)
        with pytest.raises(futures.TimeoutError):
            stuck.result(0.2)
        la.close()
        assert stuck.exception().reason == "CLOSED"


def test_python_exits_cleanly_while_daemon_threads_are_in_calls(start_daemon):
    script = """
import contextlib, sys, threading, linalgd, numpy as np
la, busy = linalgd.connect(sys.argv[1]), threading.Barrier(5)
def work():
    busy.wait()
    while True:
        with contextlib.suppress(linalgd.Error):
            la.add(np.ones(1000), 1, keep=True)
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
busy.wait()
la.add(1, 2)
"""
    assert finish(start_python("-c", script, start_daemon().address)) == ("", "")


def test_python_exits_cleanly_while_a_daemon_thread_shows_progress(daemon):
    script = """
import sys, threading, time, linalgd, tqdm.auto
shown = threading.Event()
def update(*_):
    shown.set()
    while True:
        time.sleep(0.001)
tqdm.auto.tqdm.update = update
class Lingers:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
sys.lingers = Lingers()
threading.Thread(target=lambda: linalgd.connect(sys.argv[1]).add(1, 2, progress=True), daemon=True).start()
shown.wait()
"""
    finish(start_python("-c", script, daemon.address))


def test_a_forked_child_is_told_why_and_spares_its_parent():
    script = """
import os, sys, linalgd
with linalgd.local("--device=cpu") as la:
    tensor = la.put([1.0])
    if (child := os.fork()) == 0:
        try:
            la.add(1, 2)
        except linalgd.Error as error:
            print(error, flush=True)
        del tensor
        la.close()
        os._exit(0)
    os.waitpid(child, 0)
    print(tensor.get())
"""
    output, _ = finish(start_python("-c", script))
    assert '"spawn"' in output
    assert output.endswith("[1.]\n")


def test_tensors_are_released_when_python_exits_but_after_the_programs_handlers(la):
    script = "import atexit, sys, linalgd; atexit.register(lambda: print(kept.get()))"
    script += "; kept = linalgd.connect(sys.argv[1]).put([1.0])"
    assert finish(start_python("-c", script, la.addresses[0])) == ("[1.]\n", "")
    assert resident_bytes(la) == 0


def test_a_private_daemon_ends_with_its_block():
    with linalgd.local("--threads=1", "--device=cpu") as la:
        assert la.info()[0].cpu.endswith("1 thread")
        address = la.addresses[0]
    assert not Path(address.removeprefix("unix:")).parent.exists()


def test_a_private_daemon_ends_with_a_process_that_is_killed(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("t")))
    script = "import os, linalgd; la = linalgd.local('--device=cpu'); print(*la.addresses, flush=True)"
    script += "; os.kill(os.getpid(), 9)"
    address, _ = finish(start_python("-c", script), -signal.SIGKILL)
    wait_until(lambda: "stopping" in Path(address.strip().removeprefix("unix:")).with_name("log").read_text())


def test_a_private_daemon_that_cannot_start(monkeypatch, tmp_path):
    with pytest.raises(linalgd.UnavailableError, match=r"(?s)did not start.*--threads"):
        linalgd.local("--threads=0")
    monkeypatch.delenv("LINALGD_BINARY")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(linalgd.UnavailableError, match=r"not on the PATH.*LINALGD_BINARY"):
        linalgd.local()
