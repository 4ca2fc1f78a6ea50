"""xp.extra, against SciPy and NumPy."""

import itertools

import linalgd.array_api as xp
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.special
from array_helpers import FLOATS, REALS, assert_same, sample, with_ties

from python_helpers import invertible, one_triangle, positive_definite

each_type = pytest.mark.parametrize("dtype", FLOATS, ids=str)


def assert_items(actual, function, *batches):
    """SciPy takes one matrix at a time."""
    expected = np.stack([function(*items) for items in zip(*batches, strict=True)])
    assert_same(actual, expected.astype(batches[0].dtype), roundings=500)


@each_type
def test_expm(la, random, dtype):
    a = sample(random, (3, 5, 5), dtype)
    assert_items(xp.extra.expm(la.put(a) / 2), scipy.linalg.expm, a / 2)


@each_type
def test_solve_banded(la, random, dtype):
    for widths in [(1, 1), (2, 1), (0, 3)]:
        bands, b = sample(random, (3, sum(widths) + 1, 12), dtype), sample(random, (3, 12, 2), dtype)
        bands[:, widths[1]] += 12
        x = xp.extra.solve_banded(widths, la.put(bands), la.put(b))
        assert_items(x, lambda ab, b, widths=widths: scipy.linalg.solve_banded(widths, ab, b), bands, b)


@each_type
@pytest.mark.parametrize("lower", [False, True])
def test_triangular_and_cholesky_solves_read_one_triangle(la, random, dtype, lower):
    a, b = positive_definite(random, (3, 5, 5), dtype), sample(random, (3, 5, 2), dtype)
    factor = np.linalg.cholesky(a) if lower else np.linalg.cholesky(a).conj().swapaxes(1, 2)
    triangle = la.put(one_triangle(factor, lower))
    assert_items(xp.extra.solve_triangular(triangle, la.put(b), lower=lower), np.linalg.solve, factor, b)
    assert_items(xp.extra.cho_solve((triangle, lower), la.put(b)), np.linalg.solve, a, b)
    vector = xp.extra.solve_triangular(triangle[0], la.put(b[0, :, 0]), lower=lower)
    assert_same(vector, np.linalg.solve(factor[0], b[0, :, 0]), roundings=500)


@each_type
def test_lu_factors_are_scipys(la, random, dtype):
    a, b = invertible(random, (3, 5, 5), dtype), sample(random, (3, 5, 2), dtype)
    lu, pivots = xp.extra.lu_factor(la.put(a))
    assert_items(lu, lambda a: scipy.linalg.lu_factor(a)[0], a)
    assert pivots.get().tolist() == [scipy.linalg.lu_factor(item)[1].tolist() for item in a]
    assert_items(xp.extra.lu_solve((lu, pivots), la.put(b)), np.linalg.solve, a, b)
    theirs = tuple(map(la.put, scipy.linalg.lu_factor(a[0])))
    assert_same(xp.extra.lu_solve(theirs, la.put(b[0])), np.linalg.solve(a[0], b[0]), roundings=500)


@each_type
def test_lstsq(la, random, dtype):
    for rows, columns in [(12, 3), (3, 12)]:
        a, b = sample(random, (3, rows, columns), dtype), sample(random, (3, rows, 2), dtype)
        assert_items(xp.extra.lstsq(la.put(a), la.put(b)), lambda a, b: scipy.linalg.lstsq(a, b)[0], a, b)


def test_a_failed_solve_raises_when_it_is_read(la):
    x = xp.extra.solve_triangular(xp.zeros((2, 2)), xp.ones((2, 1)), lower=True)
    with pytest.raises(np.linalg.LinAlgError, match="triangular"):
        x.get()


SUMS = ["ij,jk->ik", "ij,jk", "ji", "ij->", "ii", "ii->i", "iij->ji", "i,i", "i,j", "ij,ij->i", "bij,bjk->bki"]
SUMS += ["...ij,...jk->...ik", "i...->...", "ij,jk,kl->li", "bi,ij,bj->b", "ijk,jil->kl", "ij, kl -> ik", ",i->i"]


@pytest.mark.parametrize("dtype", ["i8", "f4", "c16"])
def test_einsum(la, random, dtype):
    sizes = {"b": 2, "i": 3, "j": 4, "k": 5, "l": 6, ".": 2}
    for subscripts in SUMS:
        terms = subscripts.split("->")[0].replace("...", "..").replace(" ", "").split(",")
        operands = [with_ties(random, [sizes[letter] for letter in term], dtype) for term in terms]
        result = xp.extra.einsum(subscripts, *map(la.put, operands))
        assert_same(result, np.einsum(subscripts, *operands), subscripts, signed_zeros=False)


@pytest.mark.parametrize("subscripts", ["ij,jk", "ij", "i,jk", "ij,kl->m", "ij,kl->ii", "ii,jk", "i?,jk"])
def test_einsum_refuses_subscripts_that_do_not_fit(la, subscripts):
    with pytest.raises(ValueError):
        xp.extra.einsum(subscripts, xp.ones((2, 3)), xp.ones((2, 3)))


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_logsumexp(la, random, dtype):
    a = sample(random, (3, 67, 5), dtype) * 500
    for axis, keepdims in itertools.product([None, 0, 1, -1, (0, 2)], [False, True]):
        expected = np.asarray(scipy.special.logsumexp(a, axis=axis, keepdims=keepdims), dtype)
        assert_same(xp.extra.logsumexp(la.put(a), axis=axis, keepdims=keepdims), expected, axis, roundings=4)
    edges = np.array([[-np.inf, -np.inf], [np.inf, 1], [np.inf, -np.inf], [np.nan, 1], [-np.inf, 2]], dtype)
    assert_same(xp.extra.logsumexp(la.put(edges), axis=1), np.array([-np.inf, np.inf, np.inf, np.nan, 2], dtype))


@pytest.mark.parametrize("dtype", ["i1", "u8", "f4", "c16"])
def test_index_add(la, random, dtype):
    a = with_ties(random, (4, 5, 3), dtype)
    x = la.put(a)
    for axis, count in itertools.product([0, 1, -1], [0, 9, 1025]):
        indices = random.integers(-a.shape[axis], a.shape[axis], count)
        values, expected = with_ties(random, a.take(indices, axis).shape, dtype), a.copy()
        np.add.at(expected, (*[slice(None)] * (axis % 3), indices), values)
        assert_same(xp.extra.index_add(x, la.put(indices), la.put(values), axis=axis), expected, (axis, count))
    with pytest.raises(IndexError):
        xp.extra.index_add(x, la.put([4]), x[:1]).get()
    assert_same(x, a)


@each_type
def test_sparse_matmul(la, random, dtype):
    dense = sample(random, (30, 20), dtype) * (random.random((30, 20)) < 0.2)
    matrix = la.sparse(scipy.sparse.csr_matrix(dense))
    for shape in [(20,), (20, 3), (2, 20, 3)]:
        b = sample(random, shape, dtype)
        assert_same(xp.extra.sparse_matmul(matrix, la.put(b) * 2) + 1, dense @ (b * 2) + 1, shape, roundings=64)
    with pytest.raises(ValueError):
        xp.extra.sparse_matmul(matrix, la.put(np.ones(30, dtype)))
