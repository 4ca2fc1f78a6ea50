"""A pattern travels once to each daemon, outlives its analyses, and takes them with it."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import linalgd
import numpy as np
import pytest
import scipy.sparse

from linalgd_process import wait_until
from python_helpers import METRICS, assert_close, kill, metric, normal, resident_bytes
from sparse_helpers import dominant, holed, relative_residuals, sparse_of


def analyses(daemon):
    return metric(daemon, "calls_total", '"AnalyzeSparse"', '"OK"')


@pytest.fixture
def a(random):
    return dominant(random, (200, 8, 8))


X = np.arange(8.0)


def test_one_analysis_serves_chunks_threads_factors_and_other_values(metered, a, device):
    daemon, _ = metered
    chunked = linalgd.connect(daemon.address, device=device, chunk_bytes=1024)
    s = sparse_of(chunked, a)
    with ThreadPoolExecutor(3) as pool:
        for scale, y in enumerate(pool.map(lambda scale: chunked.sparse(s, scale * s.values) @ X, range(3))):
            assert_close(y, scale * a @ X)
    lu = chunked.ilu0(s, keep=True)
    x = chunked.solve_triangular(lu, X, lower=False, out=np.empty((200, 8)))
    assert_close(chunked.gemv(np.triu(lu.toarray()), x), np.broadcast_to(X, x.shape))
    assert analyses(daemon) == 1


def test_failed_items_are_counted_across_chunks(chunked, a):
    a[150] = 0
    with pytest.raises(linalgd.ConvergenceError, match=r"1 of 200 items \(150\)") as caught:
        chunked.solve_iterative(sparse_of(chunked, a), X, preconditioner="ilu0")
    residuals = relative_residuals(a, caught.value.result[..., None], X[:, None])
    assert np.delete(residuals, 150).max() <= 1e-8


def test_one_matrix_and_many_vectors(chunked, random):
    a, x = holed(random, (90, 90)), normal(random, (50, 90))
    assert_close(chunked.gemv(sparse_of(chunked, a), x), x @ a.T)


def test_a_batch_is_cut_to_the_limit_on_work_for_all_the_iterations_that_it_may_take(start_daemon, a):
    with linalgd.connect(start_daemon("--max-flops=1e6").address) as la:
        for maxiter in (None, 500):
            x = la.solve_iterative(sparse_of(la, a), X[:, None], preconditioner="ilu0", maxiter=maxiter)
            assert relative_residuals(a, x, X[:, None]).max() <= 1e-8


def test_a_pattern_beyond_a_message(start_daemon, random):
    order = 150_000
    matrix, x = scipy.sparse.diags([1.0, 2.0], [0, 5], shape=(order, order)), normal(random, order)
    with linalgd.connect(start_daemon("--host-memory=1GiB", "--max-message=1MiB").address) as la:
        assert_close(la.convert(matrix, "csr") @ x, matrix @ x)
        wait_until(lambda: resident_bytes(la) == 0)


def test_an_analysis_is_freed_with_its_pattern_or_its_client_or_on_request(start_daemon, a):
    daemon = start_daemon(METRICS)
    address = daemon.address
    gc.disable()  # No cycle may hold it.
    try:
        with linalgd.connect(address) as watcher:
            with linalgd.connect(address) as la:
                s = sparse_of(la, a)
                assert_close(s.T @ X, X @ a)
                assert resident_bytes(watcher) > 0
                s.pattern.release()
                assert resident_bytes(watcher) == 0
                assert_close(s.T @ X, X @ a)
                del s
                wait_until(lambda: resident_bytes(watcher) == 0)
                s = sparse_of(la, a)
                assert_close(s @ X, a @ X)
            assert resident_bytes(watcher) == 0
            assert_close(watcher.matmul(s, X), a @ X)
    finally:
        gc.enable()
    assert analyses(daemon) == 4


def test_an_analysis_that_expired_is_made_again(start_daemon, a):
    daemon = start_daemon(METRICS)
    with linalgd.connect(daemon.address) as la:
        s = sparse_of(la, a)
        la.matmul(s, X, idle_expiry=1)
        wait_until(lambda: resident_bytes(la) == 0)
        assert_close(la.matmul(s, X, keep=True), a @ X)
        assert analyses(daemon) == 2


@pytest.mark.parametrize("keep", [False, True])
def test_a_daemon_that_restarts_between_calls_and_during_one(launch, tmp_path, a, mid_batch, keep):
    daemons = []

    def restart():
        if daemons:
            kill(daemons.pop())
        daemons.append(launch(f"--listen=unix:{tmp_path}/s", "--device=cpu", METRICS).wait_until_listening())

    restart()
    with linalgd.connect(daemons[0].address, chunk_bytes=1024, connections=1) as la:
        s = sparse_of(la, a)
        resident = la.put(s)
        mid_batch(50, restart)
        assert_close(la.matmul(s, X, keep=keep, progress=True), a @ X)
        assert analyses(daemons[0]) == 1
        restart()
        assert_close(la.convert(s, "csr", keep=keep).values, a[:, a[0] != 0])
        assert analyses(daemons[0]) == 3  # The converted pattern has one before the refusal, and one after.
        with pytest.raises(linalgd.ReleasedError):
            resident @ X


def test_each_of_several_daemons_analyses_once_and_one_may_die(start_daemon, a, mid_batch):
    daemons = [start_daemon(METRICS), start_daemon(METRICS)]
    with linalgd.connect([daemon.address for daemon in daemons], chunk_bytes=1024) as la:
        s = sparse_of(la, a)
        assert_close(s @ X, a @ X)
        assert_close(la.put(s) @ X, a @ X)
        assert list(map(analyses, daemons)) == [1, 1]
        mid_batch(20, lambda: kill(daemons[0]))
        assert_close(la.matmul(s, X, progress=True), a @ X)
        assert (len(la.info()), analyses(daemons[1])) == (1, 1)


def test_a_pattern_does_not_keep_the_sockets_of_closed_clients(daemon):
    pattern, descriptors = linalgd.Pattern("csr", (1, 1), [0], offsets=[0, 1]), []
    for _ in range(20):
        with linalgd.connect(daemon.address) as la:
            assert la.sparse(pattern, [2.0]).toarray() == 2
        descriptors.append(len(os.listdir("/proc/self/fd")))
    wait_until(lambda: len(os.listdir("/proc/self/fd")) < descriptors[0] + 10)
