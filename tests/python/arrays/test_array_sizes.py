"""Sizes at which kernels change their ways: the tails of vectors, several blocks, several threads and passes."""

import linalgd.array_api as xp
import numpy as np
import pytest
from array_helpers import LAYOUTS, assert_same, laid_out, sample, with_ties

LENGTHS = [(1,), (31,), (63,), (65,), (1023,), (1025,), (70_001,)]
TABLES = [(300, 2000), (40_000, 3), (3, 40_000), (37, 65, 19)]
SHAPES = LENGTHS + TABLES


def variants(random, shape, make=sample):
    """Gives an array here, the same on the daemon, and a note, for types of each width and views of each kind."""
    for dtype, layout in [("f4", "dense"), *zip(["f8", "i2", "f4", "u1"], random.permutation(LAYOUTS), strict=True)]:
        a = make(random, shape, dtype)
        yield a, laid_out(a, layout), f"{dtype}, {layout}"


def axes_of(shape):
    return [*range(len(shape)), None] if len(shape) > 1 else [0]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_element_wise_functions(la, random, shape):
    for a, x, note in variants(random, shape):
        row, column = sample(random, shape[-1], a.dtype), sample(random, (*shape[:-1], 1), a.dtype)
        y, z = la.put(row), la.put(column)
        assert_same(xp.where(x > y, x - z, xp.flip(x) * y), np.where(a > row, a - column, np.flip(a) * row), note)
        assert_same(xp.astype(x, xp.complex128), a.astype(complex), note)
        if a.dtype.kind == "f":
            assert_same(xp.exp(x), np.exp(a.astype(np.longdouble)).astype(a.dtype), note, ulps=4)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_reductions(la, random, shape):
    for a, x, note in variants(random, shape, with_ties):
        # Whole numbers sum exactly in any order.
        for axis in axes_of(shape):
            for name in ("sum", "max", "argmax", "argmin", "any", "all"):
                assert_same(getattr(xp, name)(x, axis=axis), getattr(np, name)(a, axis=axis), f"{name}, {axis}, {note}")
    for a, x, note in variants(random, shape):
        for axis in axes_of(shape):
            assert_same(xp.min(x, axis=axis), a.min(axis), note)
            assert_same(xp.argmax(x, axis=axis), a.argmax(axis), note)
            if a.dtype.kind == "f":
                wide = a.astype(np.longdouble)
                assert_same(xp.var(x, axis=axis), wide.var(axis).astype(a.dtype), note, roundings=64)
                norm = np.sqrt(np.square(wide).sum(axis)).astype(a.dtype)
                assert_same(xp.linalg.vector_norm(x, axis=axis), norm, note, roundings=64)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_first_nan_wins_wherever_it_lies(la, random, shape):
    a = sample(random, shape, "f4")
    a.flat[[-1, *random.integers(a.size, size=2)]] = np.nan
    x = la.put(a)
    for axis in axes_of(shape):
        for name in ("max", "min", "argmax", "argmin"):
            assert_same(getattr(xp, name)(x, axis=axis), getattr(np, name)(a, axis=axis), f"{name}, {axis}")


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_running_sums_and_sorting(la, random, shape):
    for a, x, note in variants(random, shape, with_ties):
        for axis in range(len(shape)):
            assert_same(xp.cumulative_sum(x, axis=axis), a.cumsum(axis), f"{axis}, {note}")
            assert_same(xp.argsort(x, axis=axis), a.argsort(axis, kind="stable"), f"{axis}, {note}")
    a = sample(random, shape)
    for axis in range(len(shape)):
        assert_same(xp.sort(la.put(a), axis=axis), np.sort(a, axis), axis)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_gathering_and_selecting(la, random, shape):
    for a, x, note in variants(random, shape, with_ties):
        assert_same(x[x > 0], a[a > 0], note)
        for axis, size in enumerate(shape):
            indices = random.integers(-size, size, size + 1)
            assert_same(xp.take(x, la.put(indices), axis=axis), a.take(indices, axis), f"{axis}, {note}")
            assert_same(xp.concat([x, x], axis=axis), np.concatenate([a, a], axis), f"{axis}, {note}")
    for ours, theirs in zip(xp.nonzero(x), np.nonzero(a), strict=True):
        assert_same(ours, theirs)


def test_a_long_sort_is_stable_with_nan_last(la, random):
    a = np.round(random.standard_normal(3_000_001) * 100).astype(np.float32)
    a[random.integers(a.size, size=3000)] = np.tile([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0], 500)
    x, order = la.put(a), np.argsort(a, kind="stable")
    assert_same(xp.argsort(x), order)
    assert_same(xp.sort(x), a[order])


@pytest.mark.parametrize("size", [9, 1025, 70_001])
def test_a_descending_sort_is_stable_with_nan_first(la, random, size):
    a = random.choice([-np.inf, -1, -0.0, 0, 2, np.nan], size)
    order = np.argsort(np.where(np.isnan(a), -np.inf, -a), kind="stable")
    assert_same(xp.argsort(la.put(a), descending=True), order)
    assert_same(xp.sort(la.put(a), descending=True), a[order])


@pytest.mark.parametrize("size", [63, 70_001])
def test_unique_values_are_sorted_and_can_be_searched(la, random, size):
    a = random.integers(-size // 4, size // 4, size)
    x, (values, indices, inverse, counts) = la.put(a), np.unique(a, True, True, True)
    for ours, theirs in zip(xp.unique_all(x), (values, indices, inverse, counts), strict=True):
        assert_same(ours, theirs)
    assert_same(xp.unique_values(x), values)
    assert_same(xp.searchsorted(la.put(values), x), inverse)
    assert_same(xp.isin(x, la.put(values[::3])), np.isin(a, values[::3]))
    assert_same(xp.repeat(la.put(values), la.put(counts)), np.sort(a))
