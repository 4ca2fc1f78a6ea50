"""Inputs beyond a message, and beyond the daemon's memory."""

import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import linalgd
import numpy as np
import pytest

from linalgd_process import wait_until
from python_helpers import assert_close, invertible, normal, resident_bytes

huge = pytest.mark.skipif(os.environ.get("LINALGD_TEST_HUGE") != "1", reason="LINALGD_TEST_HUGE is not 1")


def test_requests_and_replies_beyond_grpcs_default_limit(la):
    assert (la.matmul(np.ones((1024, 1024)), np.ones(1024)) == 1024).all()
    assert (la.matmul(np.ones((1024, 1)), np.ones((1, 1024))) == 1).all()


def test_items_beyond_a_message(start_daemon, random):
    with linalgd.connect(start_daemon("--host-memory=256MiB", "--max-message=1MiB").address) as la:
        a = np.asfortranarray(invertible(random, (3, 500, 500)))
        b = normal(random, (500, 400))
        assert_close(la.solve(a, b), np.linalg.solve(a, b[None]))
        assert_close(la.lu_solve(la.lu_factor(a[0]), b), np.linalg.solve(a[0], b))
        wait_until(lambda: resident_bytes(la) == 0)


def test_a_mapped_batch_beyond_the_daemons_memory_takes_little_of_the_clients(start_daemon, tmp_path):
    a = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", ">f4", (1 << 17, 16, 16))
    a[:] = np.eye(16)
    a[:, 0, 0] = np.arange(len(a))
    out = np.lib.format.open_memmap(tmp_path / "c.npy", "w+", "f4", a.shape)
    with linalgd.connect(start_daemon("--host-memory=32MiB").address) as la:
        tracemalloc.start()
        la.matmul(a, 2 * np.eye(16, dtype="f4"), out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < a.nbytes / 6
    assert (out == 2 * a).all()


def test_a_chain_of_products_needs_memory_only_for_what_is_live(start_daemon, random):
    a = np.linalg.qr(normal(random, (512, 512)))[0]
    with linalgd.connect(start_daemon("--host-memory=512MiB").address) as la, la.program() as p:
        power = a
        for _ in range(400):
            power = p.matmul(power, a)
        fetched = p.fetch(power)
    np.testing.assert_allclose(fetched.get(), np.linalg.matrix_power(a, 401), rtol=0, atol=1e-11)


def test_a_batch_is_cut_to_the_daemons_limit_on_work(start_daemon, random):
    a = normal(random, (200, 20, 20))
    with linalgd.connect(start_daemon("--max-flops=1e5").address) as la:
        assert_close(la.matmul(a, a), a @ a)
        with pytest.raises(linalgd.LimitError, match="max-flops"):
            la.matmul(np.eye(100), np.eye(100))


def test_progress_counts_every_item(chunked, capsys):
    chunked.matmul(np.ones((300, 2, 2)), np.eye(2))
    assert not capsys.readouterr().err
    chunked.matmul(np.ones((300, 2, 2)), np.eye(2), progress=True)
    assert "300/300" in capsys.readouterr().err


@huge
def test_one_matrix_of_3_gib(start_daemon):
    rows = np.arange(20480.0)
    with linalgd.connect(start_daemon("--host-memory=10GiB").address) as la:
        assert (la.matmul(np.repeat(rows[:, None], 20480, 1), np.ones(20480)) == 20480 * rows).all()
        assert (la.matmul(rows[:, None], np.ones((1, 20480))) == rows[:, None]).all()


def test_threads_take_turns_with_items_that_fill_the_daemon(start_daemon):
    a = np.ones((1000, 1000))
    with linalgd.connect(start_daemon("--host-memory=128MiB").address) as la, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda scale: la.dgmm(a, scale * a[0]).mean(), range(6))) == list(range(6))


def test_an_item_waits_for_room_but_not_for_ever(start_daemon):
    a = np.ones((1000, 1000))
    with linalgd.connect(start_daemon("--host-memory=128MiB").address, retry_for=0.1) as la:
        with la.put(np.ones((5, 1000, 1000))), pytest.raises(linalgd.LimitError, match="resident memory"):
            la.dgmm(a, a[0])
        assert la.dgmm(a, a[0]).mean() == 1
