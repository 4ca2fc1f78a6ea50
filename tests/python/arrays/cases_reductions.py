"""Calls of the standard's functions that reduce, accumulate, sort and search."""

import itertools

import numpy as np
from array_helpers import DTYPES, INTEGERS, REALS, sample, special_values, with_ties
from standard_cases import call, cases


def with_gaps(random, shape, dtype):
    """Ties, zeros of both signs, infinities and NaN."""
    return random.choice(np.array([-np.inf, -1, -0.0, 0, 1, 2, np.inf, np.nan], dtype), shape)


@cases("all any argmax argmin count_nonzero max min", signed_zeros=False)
@cases("sum prod mean std var", roundings=64)
def reductions(name, random):
    several = [] if name.startswith("arg") else [(), (0, 2), (-1, 1), (2, 0, 1), (0, 0)]
    for dtype in DTYPES:
        x = with_ties(random, (3, 4, 5), dtype)
        yield from [call(x, axis=axis) for axis in [None, 0, 1, -1, *several]]
        yield from [call(sample(random, (5, 13), dtype), axis=axis, keepdims=True) for axis in (None, 0, 1)]
        yield from [call(np.zeros((0, 3), dtype), axis=axis) for axis in (None, 0, 1)]
        yield call(sample(random, (), dtype))
    for dtype, axis in itertools.product(REALS, [None, 0, 1]):
        yield call(with_gaps(random, (40, 3), dtype), axis=axis)
        yield call(np.broadcast_to(sample(random, 4, dtype), (6, 4)), axis=axis)
    yield from [call(np.ones((2, 3)), axis=axis) for axis in (2, -3, 0.5)]


@cases("std var", roundings=64)
def corrections(_, random):
    for dtype, correction in itertools.product(REALS, [1, 2.5]):
        yield call(sample(random, (5, 7), dtype), axis=0, correction=correction)
    yield call(np.ones(1), correction=1)
    yield call(1e9 + np.arange(4.0))


@cases("sum prod cumulative_sum cumulative_prod", roundings=64)
def in_another_type(_, random):
    for source, target in [("i1", "i1"), ("u1", "i4"), ("i8", "i2"), ("i2", "f4"), ("f4", "f8"), ("f4", "c16")]:
        yield call(sample(random, 6, source), dtype=np.dtype(target))


@cases("cumulative_sum cumulative_prod", roundings=64)
def accumulations(_, random):
    for dtype, initial in itertools.product(DTYPES, [False, True]):
        yield from [call(sample(random, size, dtype), include_initial=initial) for size in (0, 1, 67)]
        for axis in (0, 1, -1):
            yield call(sample(random, (3, 4, 5), dtype), axis=axis, include_initial=initial)
    for axis in (None, 0, 1, 2):
        yield from [call(with_gaps(random, (30, 4), "f8"), axis=axis), call(np.ones((0, 3)), axis=axis)]


@cases("diff")
def diff(_, random):
    for dtype, axis, n in itertools.product(DTYPES, [0, -1], [0, 1, 2, 6]):
        yield call(sample(random, (4, 5), dtype), axis=axis, n=n)
    x, edge = sample(random, (4, 5)), sample(random, (4, 2))
    yield from [call(x, prepend=edge), call(x, append=edge), call(x, n=2, prepend=edge, append=edge)]
    yield from [call(x, axis=0, append=edge), call(x, n=-1), call(x, axis=2), call(np.ones(()))]


@cases("sort argsort", signed_zeros=False)  # array-api-strict turns zeros round when it descends.
def sorting(_, random):
    for dtype, descending in itertools.product(INTEGERS + REALS, [False, True]):
        yield from [call(sample(random, size, dtype), descending=descending) for size in (0, 1, 67)]
        yield call(random.permutation(special_values(dtype)), descending=descending)
        x = (with_gaps if dtype in REALS else with_ties)(random, (3, 20, 35), dtype)
        yield from [call(x, axis=axis, descending=descending) for axis in (0, 1, -1)]
    yield from [call(sample(random, 67), stable=False), call(np.ones((0, 3))), call(np.ones(3), axis=1)]


@cases("searchsorted")
def searchsorted(_, random):
    for dtype, side in itertools.product(INTEGERS + REALS, ["left", "right"]):
        x, values = with_ties(random, (30,), dtype), special_values(dtype)
        yield call(np.sort(x), with_ties(random, (3, 4), dtype), side=side)
        yield call(x, values, side=side, sorter=np.argsort(x))
        yield from [call(np.sort(values), values, side=side), call(x[:0], x, side=side), call(np.sort(x), 1, side=side)]
    yield from [call(np.ones(3, "f4"), sample(random, 5)), call(np.ones(3), np.ones(0))]
    yield from [call(np.ones((2, 2)), np.ones(1)), call(np.ones(2), np.ones(1), side="middle")]


def in_order(_, result, *__):
    """The standard leaves the order open. Another test has it."""
    return np.sort(result)


@cases("nonzero unique_all unique_counts unique_inverse", signed_zeros=False)
@cases("unique_values", signed_zeros=False, view=in_order)
def selections(_, random):
    for dtype, shape in itertools.product(DTYPES, [(), (0,), (2, 0), (67,), (3, 4, 5)]):
        yield call(with_ties(random, shape, dtype))
    yield from [call(np.array([2, np.nan, -0.0, 2, 0, np.inf, np.nan], dtype)) for dtype in REALS]
    yield from [call(np.zeros((2, 3))), call(np.broadcast_to(np.arange(3), (2, 3)))]


def membership(random, invert):
    for dtype in DTYPES:
        x = with_ties(random, (4, 5), dtype)
        yield from [call(x, among, invert=invert) for among in (x[:1, :2], x[:0], x[0, 0].item())]
        yield call(x[0, 0].item(), x, invert=invert)
        yield call(special_values(dtype), special_values(dtype)[::2], invert=invert)
    yield call(with_ties(random, (9,), "i1"), np.array([1, 258], "i4"), invert=invert)


@cases("isin")
def isin(_, random):
    return membership(random, False)


@cases("isin", correct=lambda _, __, x1, x2: np.isin(x1, x2, invert=True))  # array-api-strict ignores `invert`.
def is_not_in(_, random):
    return membership(random, True)
