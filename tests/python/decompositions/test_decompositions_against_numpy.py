"""The results of the decompositions, matrix functions and banded solves, beside NumPy's and SciPy's."""

import itertools

import linalgd
import numpy as np
import pytest
import scipy.linalg

from python_helpers import assert_close, invertible, normal, one_triangle, positive_definite
from sparse_helpers import adjoint

every_dtype = pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
every_shape = pytest.mark.parametrize("shape", [(1, 1), (5, 5), (2, 3, 7, 4), (3, 4, 7), (40, 35)], ids=str)
every_square = pytest.mark.parametrize("shape", [(1, 1), (2, 3, 5, 5), (35, 35)], ids=str)


def identities(like):
    n = like.shape[-1]
    return np.broadcast_to(np.eye(n, dtype=like.dtype), (*like.shape[:-2], n, n))


def assert_orthonormal(columns):
    assert_close(adjoint(columns) @ columns, identities(columns))


def assert_normalized(vectors):
    """The first entry of a column that has 0.9 of its largest modulus is real and positive."""
    sizes = np.abs(vectors)
    first = np.take_along_axis(vectors, (sizes >= 0.9 * sizes.max(-2, keepdims=True)).argmax(-2)[..., None, :], -2)
    assert (first.real > 0).all() and not first.imag.any()


def for_each_item(function, *arrays):
    """Older releases of SciPy take no batch."""
    batch = arrays[0].shape[:-2]
    items = np.array([function(*(array[index] for array in arrays)) for index in np.ndindex(batch)])
    return items.reshape(batch + items.shape[1:])


@every_dtype
@every_square
@pytest.mark.parametrize("uplo", [None, "L", "u"])
def test_eigh(la, random, dtype, shape, uplo):
    a = normal(random, shape, dtype)
    a += adjoint(a)
    given = one_triangle(a, lower=uplo != "u")
    result = la.eigh(given, uplo)
    assert isinstance(result, linalgd.EighResult)
    assert_close(result.eigenvalues, np.linalg.eigvalsh(a))
    assert_close(la.eigvalsh(given, UPLO=uplo), result.eigenvalues)
    assert_close(result.eigenvectors * result.eigenvalues[..., None, :], a @ result.eigenvectors)
    assert_orthonormal(result.eigenvectors)
    assert_normalized(result.eigenvectors)


@every_dtype
@pytest.mark.parametrize("uplo", "LU")
def test_eigh_with_one_b_for_a_batch(la, random, dtype, uplo):
    a, b = normal(random, (3, 6, 6), dtype), positive_definite(random, (6, 6), dtype)
    a += adjoint(a)
    half_a, half_b = one_triangle(a, uplo == "L"), one_triangle(b, uplo == "L")
    w, v = la.eigh(half_a, uplo, b=half_b)
    assert_close(w, for_each_item(lambda item: scipy.linalg.eigh(item, b, eigvals_only=True), a))
    assert_close(la.eigvalsh(half_a, uplo, b=half_b), w)
    assert_close(b @ v * w[..., None, :], a @ v)
    assert_close(adjoint(v) @ b @ v, identities(v))


@every_dtype
@every_square
def test_eig(la, random, dtype, shape):
    a = normal(random, shape, dtype)
    result, expected = la.eig(a), np.linalg.eigvals(a)
    assert isinstance(result, linalgd.EigResult)
    w, v = result
    for values in (w, la.eigvals(a)):
        nearest = np.abs(expected[..., None] - values[..., None, :]).argmin(-1)
        assert_close(np.take_along_axis(values, nearest, -1), expected)
    assert_close(v * w[..., None, :], a @ v)
    assert_close(np.linalg.norm(v, axis=-2), np.ones(w.shape, a.real.dtype))
    assert_normalized(v)


@every_dtype
@every_shape
@pytest.mark.parametrize("full_matrices", [True, False])
def test_svd(la, random, dtype, shape, full_matrices):
    a, k = normal(random, shape, dtype), min(shape[-2:])
    result, expected = la.svd(a, full_matrices), np.linalg.svd(a, full_matrices)
    assert [(part.shape, part.dtype) for part in result] == [(part.shape, part.dtype) for part in expected]
    for values in (result.S, la.svdvals(a), la.svd(a, compute_uv=False)):
        assert_close(values, expected[1])
    assert_close(result.U[..., :k] * result.S[..., None, :] @ result.Vh[..., :k, :], a)
    assert_orthonormal(result.U)
    assert_orthonormal(adjoint(result.Vh))
    assert_normalized(result.U if shape[-2] < shape[-1] else adjoint(result.Vh))


@every_dtype
@every_shape
def test_qr_has_numpys_signs_in_every_mode(la, random, dtype, shape):
    a = normal(random, shape, dtype)
    for mode in ("reduced", "complete", "raw"):
        for part, expected in zip(la.qr(a, mode), np.linalg.qr(a, mode), strict=True):
            assert_close(part, expected)
    assert_close(la.qr(a, mode="r"), la.qr(a).R)


@every_dtype
@every_shape
def test_pinv_rank_and_shortest_solutions(la, random, dtype, shape):
    (*batch, m, n), rank = shape, (min(shape[-2:]) + 1) // 2
    u, vh = (np.linalg.qr(normal(random, (*batch, size, rank), dtype))[0] for size in (m, n))
    a, b = u @ adjoint(vh), normal(random, (m, 2), dtype)
    assert_close(la.pinv(a, 1e-3), adjoint(a))
    assert_close(la.pinv(a, rtol=None), adjoint(a))
    assert_close(la.lstsq(a, b, min_norm=True), adjoint(a) @ b)
    assert la.matrix_rank(a).tolist() == np.full(batch, rank).tolist()


@every_dtype
def test_a_wide_system_gets_its_shortest_solution(la, random, dtype):
    a, b = normal(random, (3, 4, 9), dtype), normal(random, 4, dtype)
    assert_close(la.lstsq(a, b), np.linalg.pinv(a) @ b)


def test_cutoffs(la):
    a = np.diag([8, 4, 1e-14, *[0] * 97])

    def kept(a=a, **cutoff):
        return np.count_nonzero(la.pinv(a, **cutoff))

    assert [kept(), kept(rtol=None), kept(rcond=0.5), kept(rtol=np.array(0.4)), kept(rcond=0)] == [3, 2, 1, 2, 3]
    assert [kept(np.diag(np.float32([1, small]))) for small in (1e-6, 1e-7)] == [2, 1]
    assert [la.matrix_rank(a, **given) for given in ({}, {"tol": 4}, {"rtol": 0.4}, {"tol": 0})] == [2, 1, 2, 3]
    assert_close(la.lstsq(a[:2, :2], [8, 4], tolerance=0.6, min_norm=True), [1.0, 0])
    assert [la.matrix_rank(low) for low in (0, 3, [0, 0], [0, 1e-300], [])] == [0, 1, 0, 1, 0]


def test_hermitian_reads_the_lower_triangle(la):
    half = [[1, np.nan], [-1j, 1]]
    assert_close(la.pinv(half, hermitian=True), np.array([[1, 1j], [-1j, 1]]) / 4)
    assert la.matrix_rank(half, hermitian=True) == 1


@every_dtype
@pytest.mark.parametrize("norm", [None, 2, -2, 1, -1, np.inf, -np.inf, "fro"])
def test_cond(la, random, dtype, norm):
    a = invertible(random, (3, 5, 5), dtype) * np.arange(1, 6, dtype=dtype)
    assert_close(la.cond(a, p=norm), np.linalg.cond(a, norm).real.astype(a.real.dtype))
    assert la.cond(np.zeros((2, 2), dtype), norm) == np.inf or norm == -2


@every_dtype
@pytest.mark.parametrize("power", [0, 1, 2, 7, -1, np.int8(-3)])
def test_matrix_power(la, random, dtype, power):
    a = invertible(random, (3, 4, 4), dtype) / 16
    assert_close(la.matrix_power(a, power), np.linalg.matrix_power(a, power))


@pytest.mark.parametrize("power", [2**63 - 1, 2**63, -(2**63), 3 - 2**200])
def test_a_power_may_be_any_integer(la, power):
    shifts = [np.roll(np.eye(7), steps, 0) for steps in (1, power % 7)]
    x, info = la.matrix_power(shifts[0], power, return_info=True)
    assert (x.tolist(), info) == (shifts[1].tolist(), 0)


@every_dtype
@every_square
def test_expm(la, random, dtype, shape):
    a = normal(random, shape, dtype) / 2
    assert_close(la.expm(a), for_each_item(scipy.linalg.expm, a.astype(np.result_type(a, "f8"))).astype(dtype))


@every_dtype
@pytest.mark.parametrize("bands", [(1, 1), (0, 2), (3, 1)])
def test_solve_banded(la, random, dtype, bands):
    ab, b = normal(random, (3, sum(bands) + 1, 9), dtype), normal(random, (3, 9, 2), dtype)
    ab[:, bands[1]] += 8
    expected = for_each_item(lambda *item: scipy.linalg.solve_banded(bands, *item), ab, b)
    assert_close(la.solve_banded(bands, ab, b), expected)
    assert_close(la.solve_banded(list(bands), ab[0], b[0, :, 0]), expected[0, :, 0])


@pytest.mark.parametrize(("given", "computed"), [("i4", "f8"), ("?", "f8"), ("f2", "f4"), (">c8", "c8")])
def test_types_promote_as_elsewhere(la, given, computed):
    a = np.eye(2, dtype=given)
    assert [part.dtype for part in la.svd(a)] == [computed, np.finfo(computed).dtype, computed]
    assert (la.matrix_power(a, 2).dtype, la.matrix_rank(a).dtype) == (computed, np.int64)


def test_eig_is_real_only_where_numpys_is(la):
    a = np.array([[2.0, 1], [0, 3]])
    for given in (a, a.astype("f4"), a.astype("c16"), [a, [[0, -1], [1, 0]]]):
        expected = np.linalg.eigvals(given).dtype
        assert {part.dtype for part in (*la.eig(given), la.eigvals(given), la.eigvals(la.put(given)))} == {expected}
    assert la.eigvals([a, np.nan * a], return_info=True)[0].dtype == np.linalg.eigvals(a).dtype
    assert la.eigvals(a, keep=True).dtype == la.eigvals(a, out=np.empty(2, "c16")).dtype == np.complex128
    with la.program() as p:
        w = p.fetch(p.eigvals(a))
    assert w.get().dtype == np.complex128


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (2, 3, 0), (0, 3)], ids=str)
def test_empty_operands(la, shape):
    a, (*batch, m, n) = np.zeros(shape), shape
    k = min(m, n)
    u, s, vh = la.svd(a)
    assert (s.shape, la.qr(a, "r").shape, la.pinv(a).shape) == ((*batch, k), (*batch, k, n), (*batch, n, m))
    for square in (u, vh, la.qr(a, "complete").Q):
        assert_orthonormal(square)
    assert not la.matrix_rank(a).any()
    if m == n:
        assert {part.shape for part in itertools.chain(la.eigh(a), la.eig(a), [la.expm(a)])} == {shape, shape[:-1]}


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_a_small_array_in_single_precision_gets_numpys_digits(la, random, dtype):
    a = normal(random, (20, 5, 5), dtype)
    for ours, theirs in [
        (la.eigvalsh(a), np.linalg.eigvalsh(a)),
        (la.svdvals(a), np.linalg.svd(a, compute_uv=False)),
        *zip(la.qr(a), np.linalg.qr(a), strict=True),
    ]:
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, rtol=np.finfo(dtype).eps)
