"""Operands with no elements have no memory either, so under UBSan these also catch a kernel that steps through one."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stock_client import array, coo, random

ITEMS = 3
pytestmark = [
    pytest.mark.parametrize("batch_of_a", [(), (ITEMS,)], ids=["shared", "batched"]),
    pytest.mark.parametrize("dtype", ["float32", "complex128"]),
]


def extents(axes):
    """Sizes of which at least one is 0, among them those that the small and the blocked kernels take."""
    return [sizes for sizes in itertools.product([0, 1, 2, 70], repeat=axes) if 0 in sizes]


def assert_same(message, expected):
    actual = array(message)
    assert actual.shape == expected.shape
    assert_array_equal(actual, expected)


def test_products(la, dtype, batch_of_a):
    for m, k, n in extents(3):
        a, b, c = random((*batch_of_a, m, k), dtype), random((ITEMS, k, n), dtype), random((ITEMS, m, n), dtype)
        for method, operand in [("Gemm", a), ("SparseGemm", coo(a))]:
            assert_same(la.call(method, a=operand, b=b, c=c, beta={"real": 3}).c, 3 * c)


def test_products_with_vectors(la, dtype, batch_of_a):
    for m, n in extents(2):
        a, x, y = random((*batch_of_a, m, n), dtype), random((ITEMS, n), dtype), random((ITEMS, m), dtype)
        for method, operand in [("Gemv", a), ("SparseGemv", coo(a))]:
            assert_same(la.call(method, a=operand, x=x, y=y, beta={"real": 3}).y, 3 * y)


def test_factoring(la, dtype, batch_of_a):
    for m, n in extents(2):
        a = random((*batch_of_a, m, n), dtype)
        reply = la.call("LuFactor", a=a)
        assert_same(reply.lu, a)
        assert_same(reply.info, np.zeros(batch_of_a))
    for method in ["Ilu0", "Ic0"]:
        assert_same(la.call(method, a=coo(random((*batch_of_a, 0, 0), dtype))).info, np.zeros(batch_of_a))


def test_solves(la, dtype, batch_of_a):
    for n, columns in extents(2):
        a, b = np.tile(np.eye(n, dtype=dtype), (*batch_of_a, 1, 1)), random((ITEMS, n, columns), dtype)
        pivots = np.tile(np.arange(1, n + 1, dtype="int32"), (*batch_of_a, 1))
        for reply in [
            la.call("Solve", a=a, b=b),
            la.call("LuSolve", lu=a, pivots=pivots, b=b),
            la.call("CholeskySolve", c=a, b=b),
            la.call("PositiveSolve", a=a, b=b),
            la.call("TriangularSolve", a=a, b=b),
            la.call("LeastSquares", a=a, b=b),
            la.call("SparseTriangularSolve", a=coo(a), b=b),
            la.call("IterativeSolve", a=coo(a), b=b),
        ]:
            assert_same(reply.x, b)
            assert_array_equal(array(reply.info), [0] * ITEMS)


def test_reports(la, dtype, batch_of_a):
    for (n, columns), method in itertools.product(extents(2), ["SolveWithReport", "PositiveSolveWithReport"]):
        a, b = np.tile(np.eye(n, dtype=dtype), (*batch_of_a, 1, 1)), random((ITEMS, n, columns), dtype)
        reply = la.call(method, a=a, b=b)
        assert_same(reply.x, b)
        assert_same(reply.info, np.zeros(ITEMS))
        assert_same(reply.backward_error, np.zeros(ITEMS))
        assert array(reply.rcond) == pytest.approx([1] * ITEMS)


def test_least_squares_without_unknowns(la, dtype, batch_of_a):
    for m in (2, 70):
        reply = la.call("LeastSquares", a=random((*batch_of_a, m, 0), dtype), b=random((ITEMS, m, 2), dtype))
        assert_same(reply.x, np.zeros((ITEMS, 0, 2)))
        assert_same(reply.info, np.zeros(ITEMS))


def test_functions_of_one_matrix(la, dtype, batch_of_a):
    for shape in [(*batch_of_a, 0, 0), (0, *batch_of_a, 2, 2)]:
        a, zeros = random(shape, dtype), np.zeros(shape[:-2])
        for method, results in [
            ("Cholesky", {"c": a, "info": zeros}),
            ("Inverse", {"x": a, "info": zeros}),
            ("Det", {"det": zeros + 1, "info": zeros}),
            ("Slogdet", {"sign": zeros + 1, "logabsdet": zeros, "info": zeros}),
        ]:
            reply = la.call(method, a=a)
            for name, expected in results.items():
                assert_same(getattr(reply, name), expected)
        assert_same(la.call("Astype", a=a, dtype="DTYPE_COMPLEX64").a, a)
