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
            la.call("SparseTriangularSolve", a=coo(a), b=b),
            la.call("IterativeSolve", a=coo(a), b=b),
        ]:
            assert_same(reply.x, b)
            assert_array_equal(array(reply.info), [0] * ITEMS)
