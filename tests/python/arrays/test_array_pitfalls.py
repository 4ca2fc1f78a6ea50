"""Inputs on which the obvious way to compute with arrays goes wrong."""

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest
from array_helpers import assert_same

inf, nan = np.inf, np.nan


def test_norms_neither_overflow_nor_underflow(la):
    rows = la.put([[3e200, 4e200], [3e-200, 4e-200], [3, 4]])
    assert_same(xp.linalg.vector_norm(rows, axis=1), [5e200, 5e-200, 5], ulps=4)
    assert_same(xp.linalg.matrix_norm(la.put(np.float32([[3e30, 4e30]]))), np.float32(5e30), ulps=4)


def test_a_float32_sum_down_the_rows_grows_past_two_to_the_24(la):
    x = la.put(np.ones((20_000_000, 2), np.float32))
    assert_same(xp.sum(x, axis=0), np.float32([2e7, 2e7]), ulps=4)
    assert_same(xp.mean(x, axis=0), np.float32([1, 1]), ulps=4)


def test_only_an_empty_reduced_axis_has_no_maximum(la):
    z = xp.zeros((0, 3))
    assert_same(xp.max(z, axis=1), np.zeros(0))
    assert_same(xp.argmax(z, axis=1), np.zeros(0, np.int64))
    for reduce, value in [(xp.sum, 0.0), (xp.prod, 1.0), (xp.mean, nan)]:
        assert_same(reduce(z, axis=0), [value] * 3)
    with pytest.raises(ValueError):
        xp.max(z, axis=0).get()


def test_an_empty_tuple_of_axes_reduces_nothing(la):
    assert_same(xp.sum(xp.ones((2, 3)), axis=()), np.ones((2, 3)))
    assert_same(xp.count_nonzero(la.put([[0, 5]]), axis=()), [[0, 1]])


@pytest.mark.parametrize(
    ("x1", "x2", "quotient", "remainder"),
    [
        ([-9, 9, -9], [4, -4, -4], [-3, -3, 2], [3, -3, -1]),
        (np.int8(110), np.int8(-30), np.int8(-4), np.int8(-10)),
        (1.0, 0.1, 9.0, 1.0 % 0.1),
        (-6.0, 3.0, -2.0, 0.0),
    ],
)
def test_a_quotient_rounds_down_and_agrees_with_its_remainder(la, x1, x2, quotient, remainder):
    assert_same(la.put(x1) // la.put(x2), quotient)
    assert_same(la.put(x1) % la.put(x2), remainder)


def test_functions_hold_where_their_textbook_formulas_fail(la):
    sums = xp.logaddexp(la.put([-inf, inf, 2, nan, 900]), la.put([-inf, inf, nan, 2, 900]))
    assert_same(sums, [-inf, inf, nan, nan, 900 + np.log(2)], ulps=4)
    assert_same(xp.tanh(la.put([800 + 1j, -800 + 1j])), [1 + 0j, -1], ulps=4)


@pytest.mark.parametrize("dtype", ["i8", "f4", "f8"])
def test_adding_at_a_repeated_index_counts_each_time(la, dtype):
    zeros, x = xp.zeros(3, dtype=np.dtype(dtype)), la.put(np.array([1, 2, 3], dtype))
    added = xp.extra.index_add(zeros, la.put([2, 0, 2, 2]), la.put(np.array([1, 2, 4, 8], dtype)))
    assert_same(added, np.array([2, 0, 13], dtype))
    assert_same(xp.extra.index_add(zeros, xp.full(100_000, 1), 1), np.array([0, 100_000, 0], dtype))
    assert_same(xp.extra.index_add(x, la.put([1, 2, 2]), x), np.array([1, 3, 8], dtype))


@pytest.mark.parametrize("size", [10, 10**7])
@pytest.mark.parametrize("how", ["put", "asarray", "operand"])
def test_an_array_shares_no_memory_with_the_caller(la, size, how):
    a = np.arange(size, dtype=float)
    x = la.put(a) if how == "put" else xp.asarray(a, device=la) if how == "asarray" else xp.zeros(()) + a
    y = x + 1
    a[:] = -1
    x.get()[:] = -2
    assert np.array_equal(x.get(), np.arange(size))
    assert np.array_equal(y.get(), np.arange(1, size + 1))


def test_a_singular_matrix_fails_each_read_that_depends_on_it_and_no_other(la):
    a = np.array([[1.0, 3], [2, 6]])
    x = la.put(a)
    bad, good = xp.linalg.inv(x) + 1, x * 2
    assert_same(good, a * 2)
    for _ in range(2):
        with pytest.raises(np.linalg.LinAlgError, match="inv"):
            bad.get()
    assert_same(good + 1, a * 2 + 1)


@pytest.mark.parametrize("rows", [1, 100_000])
def test_a_product_with_two_readers_is_rounded_the_same_for_both(la, rows):
    def softmax(x):
        y = x * 1e12
        e = xp.exp(y - xp.max(y, axis=-1, keepdims=True))
        return e / xp.sum(e, axis=-1, keepdims=True)

    x = la.put(np.tile(np.float32([1.1, 2.3, 3.7]), (rows, 1)))
    assert_same(softmax(x), np.tile(np.float32([0, 0, 1]), (rows, 1)))


@pytest.mark.parametrize("copies", [1, 100_000])
@pytest.mark.parametrize(
    ("value", "narrow", "expected"),
    [(1 + 2**-30, "f4", 1), (np.float32(2049), "f2", 2048), (2.75, "i4", 2), (-2.75, "i4", -2)],
)
def test_a_cast_there_and_back_still_rounds(la, copies, value, narrow, expected):
    x = la.put(np.full(copies, value))
    result = xp.astype(xp.astype(x * 2 - x, np.dtype(narrow)), x.dtype) * 2 + 1
    linalgd.evaluate(result)
    assert_same(result, np.full(copies, expected * 2 + 1, x.dtype))
