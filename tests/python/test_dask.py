"""linalgd.dask, on worker processes and two daemons."""

from functools import partial

import linalgd
import numpy as np
import pytest

from linalgd_process import Daemon
from python_helpers import assert_close, invertible, normal, one_triangle, positive_definite

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
import linalgd.dask  # noqa: E402


@pytest.fixture(scope="module")
def workers():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def daemons(binary):
    flags = ["--listen=127.0.0.1:0", "--device=cpu"]
    with Daemon(binary, flags) as first, Daemon(binary, flags) as second:
        yield first.wait_until_listening(), second.wait_until_listening()


@pytest.fixture
def pool(workers, daemons):
    with linalgd.connect([daemon.address for daemon in daemons]) as la:
        yield la


@pytest.mark.parametrize("b_shape", [(40, 6, 3), (6, 3), (6,), (2, 1, 6, 1)])
def test_solve(pool, random, b_shape):
    a, b = invertible(random, (40, 6, 6), "f4"), normal(random, b_shape)
    x = linalgd.dask.solve(pool, da.from_array(a, (7, 6, 6)), da.from_array(b, 4))
    expected = pool.solve(a, b)
    assert (x.shape, x.dtype) == (expected.shape, expected.dtype)
    assert_close(x.compute(), expected)


@pytest.mark.parametrize(
    "shapes",
    [
        ((9, 7, 5), (9, 5, 6)),
        ((7, 5), (5, 6)),
        ((3, 1, 7, 5), (9, 5, 6)),
        ((5,), (9, 5, 6)),
        ((7, 5), (5,)),
        ((5,), (5,)),
    ],
)
def test_matmul(pool, random, shapes):
    a, b = (normal(random, shape) for shape in shapes)
    assert_close(linalgd.dask.matmul(pool, da.from_array(a, 4), da.from_array(b, 3)).compute(), a @ b)


def test_the_other_dense_operations(pool, random):
    a, b = positive_definite(random, (20, 6, 6)), normal(random, (20, 6, 2))
    lazy, half = da.from_array(a, (7, 4, 4)), one_triangle(a, lower=True)
    assert_close(linalgd.dask.solve(pool, half, b, assume_a="pos", lower=True).compute(), np.linalg.solve(a, b))
    assert_close(linalgd.dask.lstsq(pool, lazy[..., :4], b).compute(), np.linalg.pinv(a[..., :4]) @ b)
    assert_close(linalgd.dask.cholesky(pool, lazy).compute(), np.linalg.cholesky(a))
    assert_close(linalgd.dask.inv(pool, lazy).compute(), np.linalg.inv(a))
    assert_close(linalgd.dask.det(pool, lazy).compute(), np.linalg.det(a))
    assert np.isnan(linalgd.dask.cholesky(pool, -lazy, check=False).compute()).all()


@pytest.mark.parametrize("batch", [(), (2, 9)])
def test_decompositions(pool, random, batch):
    square, tall = positive_definite(random, (*batch, 5, 5)) / 64, normal(random, (*batch, 5, 3))
    calls = [
        *((name, square, {}) for name in ("eigh", "eigvals", "expm")),
        *((name, tall, {}) for name in ("svd", "svdvals", "qr", "pinv", "matrix_rank", "cond")),
        ("eigvalsh", square, {"UPLO": "U", "b": positive_definite(random, (3, 1, 1, 5, 5))}),
        ("eig", normal(random, square.shape), {}),
        ("svd", tall, {"full_matrices": False}),
        ("qr", tall, {"mode": "r"}),
        ("qr", tall, {"mode": "raw"}),
        ("matrix_power", square, {"n": -2}),
    ]
    for name, a, options in calls:
        lazy = getattr(linalgd.dask, name)(pool, da.from_array(a, 4), **options)
        kept = getattr(pool, name)(a, **options, keep=True)
        assert type(lazy) is type(kept) or not isinstance(kept, tuple)
        lazy, kept = (parts if isinstance(parts, tuple) else (parts,) for parts in (lazy, kept))
        for part, computed, expected in zip(lazy, da.compute(*lazy), kept, strict=True):
            assert (part.shape, part.dtype, computed.dtype) == (expected.shape, expected.dtype, expected.dtype)
            assert_close(computed + 0.0, expected.get() + 0.0)


def test_bands_and_shortest_solutions(pool, random):
    ab, b = normal(random, (9, 3, 6)) + np.array([[0], [8], [0]]), normal(random, (6, 5))
    x = linalgd.dask.solve_banded(pool, (1, 1), da.from_array(ab, 2), da.from_array(b, 4))
    assert_close(x.compute(), pool.solve_banded((1, 1), ab, b))
    x = linalgd.dask.lstsq(pool, da.ones((9, 2, 4), chunks=3), [4, 4], min_norm=True)
    assert_close(x.compute(), np.ones((9, 4)))


def test_a_decomposition_of_nan_raises_unless_unchecked(pool):
    a = da.from_array(np.array([np.eye(2), np.full((2, 2), np.nan)]), 1)
    with pytest.raises(linalgd.NotFiniteError, match="within one block"):
        linalgd.dask.eigh(pool, a).eigenvalues.compute()
    np.testing.assert_array_equal(linalgd.dask.svd(pool, a, check=False).S.compute(), [[1, 1], [np.nan, np.nan]])


def test_no_wrong_answer_comes_back_in_silence(pool):
    a = np.array([np.eye(2), [[1, 1], [1, 1 + 2.0**-52]]])
    for call in (linalgd.dask.inv, partial(linalgd.dask.solve, b=np.eye(2), assume_a="pos")):
        with pytest.raises(linalgd.SingularError, match="working precision"):
            call(pool, a).compute()
        np.testing.assert_array_equal(call(pool, a, check=False).compute(), [np.eye(2), np.full((2, 2), np.nan)])
        assert np.isnan(call(pool, a[1], check=False).compute()).all()
    for call in (linalgd.dask.cholesky, partial(linalgd.dask.solve, b=np.eye(2), assume_a="pos")):
        with pytest.raises(linalgd.ArgumentError, match="triangle"):
            call(pool, [[4, 1], [2, 4]], check=False).compute()
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        linalgd.dask.inv(pool, np.ones((2, 3)))


def test_either_daemon_can_do_it_all(pool, daemons):
    daemons[0].process.kill()
    assert linalgd.dask.matmul(pool, da.ones((40, 2, 2), chunks=4), np.eye(2)).sum().compute() == 160


def test_credentials_reach_the_workers_but_not_the_keys(workers, start_daemon, authority, tmp_path):
    token = "s3cret-0123456789abcdef"
    (tmp_path / "tokens").write_text(f"ada:{token}\n")
    daemon = start_daemon(*authority.server_flags(), f"--token-file={tmp_path}/tokens")
    with linalgd.connect(daemon.address, token=token, ca=authority.cert) as la:
        c = linalgd.dask.matmul(la, da.ones((8, 2, 2), chunks=4), np.eye(2))
        assert token not in repr(dict(c.dask))
        assert c.sum().compute() == 32


def test_errors(pool):
    a = da.from_array(np.arange(8.0).reshape(8, 1, 1), 4)
    with pytest.raises(linalgd.SingularError, match="within one block"):
        linalgd.dask.solve(pool, a, [1]).compute()
    assert np.isnan(linalgd.dask.solve(pool, a, [1], check=False).compute()).sum() == 1
    with pytest.raises(linalgd.ArgumentError, match="needs 1 entries"):
        linalgd.dask.solve(pool, a, [1, 2])
