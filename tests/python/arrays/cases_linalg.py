"""Calls of the standard's linear algebra."""

import itertools
import operator

import numpy as np
from array_helpers import DTYPES, FLOATS, sample
from standard_cases import call, cases

from python_helpers import invertible, positive_definite

SQUARES = [(1, 1), (5, 5), (2, 3, 4, 4), (0, 3, 3)]
RECTANGLES = [*SQUARES, (6, 3), (2, 3, 6)]


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


@cases("matmul linalg.matmul", roundings=64)
@cases("__matmul__", run=lambda _, __, x1, x2: x1 @ x2, roundings=64)
@cases("__rmatmul__", run=lambda _, __, x1, x2: x2.__rmatmul__(x1), roundings=64)
def matmul(_, random):
    shapes = [((3,), (3,)), ((3,), (2, 3, 4)), ((2, 4, 3), (3,)), ((2, 1, 4, 3), (5, 3, 2)), ((17, 33), (33, 9))]
    shapes += [((2, 0), (0, 3)), ((0, 2), (2, 3)), ((2, 3), (4, 2)), ((), (3,)), ((2, 2, 2), (3, 2, 2))]
    for dtype, (first, second) in itertools.product(DTYPES[1:], shapes):
        yield call(sample(random, first, dtype), sample(random, second, dtype))
    for first, second in [("f4", "f8"), ("c8", "f8"), ("i1", "u1"), ("i2", "f4")]:
        yield call(sample(random, (2, 3), first), sample(random, (3, 2), second))
    yield call(np.broadcast_to(sample(random, 3), (2, 4, 3)), sample(random, (3, 2)))


@cases("__imatmul__", run=lambda _, __, x1, x2: operator.imatmul(x1, x2), roundings=64)
def matmul_in_place(_, random):
    yield from [call(sample(random, (2, 4, 3), dtype), sample(random, (3, 3), dtype)) for dtype in DTYPES[1:]]
    yield call(np.ones((2, 3)), np.ones((3, 4)))


@cases("tensordot linalg.tensordot", roundings=64)
def tensordot(_, random):
    for dtype, axes in itertools.product(DTYPES[1:], [0, 1, 2, ((1,), (0,)), ((2, 0), (1, -1)), ((0,), (0,))]):
        yield call(sample(random, (2, 3, 4), dtype), sample(random, (3, 4, 2), dtype), axes=axes)
    yield call(np.ones((2, 0)), np.ones((0, 3)), axes=1)


@cases("vecdot linalg.vecdot linalg.cross", roundings=64)
def vector_products(_, random):
    for dtype in DTYPES[1:]:
        for first, second, axis in [((3,), (3,), -1), ((4, 1, 3), (2, 3), -1), ((3, 4), (2, 3, 1), -2)]:
            yield call(sample(random, first, dtype), sample(random, second, dtype), axis=axis)
    yield from [call(np.ones((0, 3)), np.ones(3)), call(np.ones(3), np.ones(4))]
    yield call(sample(random, 3, "f4"), sample(random, 3, "c16"))


@cases("linalg.outer", complex_ulps=4)
def outer(_, random):
    yield from [call(sample(random, 3, dtype), sample(random, 5, dtype)) for dtype in DTYPES[1:]]
    yield from [call(np.ones(0), np.ones(2, "f4")), call(np.ones((2, 2)), np.ones(2))]


@cases("linalg.diagonal linalg.trace", roundings=16)
def diagonals(name, random):
    for dtype, shape, offset in itertools.product(DTYPES, [(4, 4), (2, 3, 5), (0, 2)], [-1, 0, 2, 9]):
        yield call(sample(random, shape, dtype), offset=offset)
    yield call(np.ones(3))
    if name == "linalg.trace":
        yield call(sample(random, (3, 3), "f4"), dtype=np.dtype("f8"))


@cases("linalg.det linalg.slogdet linalg.inv", roundings=200)
def of_squares(name, random):
    for dtype, shape in itertools.product([*FLOATS, np.int32], SQUARES):
        yield call(invertible(random, shape, dtype))
    yield from map(call, [np.ones((2, 3)), np.ones(3), np.ones((0, 0)), np.array([[1.0, 2], [2, 4]])])


@cases("linalg.solve", roundings=200)
def solve(_, random):
    for dtype, shape in itertools.product(FLOATS, SQUARES):
        for right in [shape[-1:], (shape[-1], 2), shape]:
            yield call(invertible(random, shape, dtype), sample(random, right, dtype))
    yield call(invertible(random, (3, 3), "f4"), sample(random, (4, 3, 2), "c16"))
    yield from [call(np.eye(3), np.ones(2)), call(np.ones((2, 3)), np.ones(2)), call(np.zeros((2, 2)), np.ones(2))]


@cases("linalg.matrix_power", roundings=200)
def matrix_power(_, random):
    for dtype, shape, n in itertools.product(FLOATS, SQUARES, [-3, -1, 0, 1, 2, 5]):
        yield call(invertible(random, shape, dtype), n)
    yield from [call(np.ones((2, 3)), 2), call(np.eye(2), 0.5)]


@cases("linalg.cholesky", roundings=200)
def cholesky(_, random):
    for dtype, shape, upper in itertools.product(FLOATS, SQUARES, [False, True]):
        yield call(positive_definite(random, shape, dtype), upper=upper)
    yield from [call(-np.eye(2)), call(np.ones((2, 3)))]


def of_eigh(_, result, a):
    values, vectors = result
    return values, (vectors * values[..., None, :]) @ adjoint(vectors), adjoint(vectors) @ vectors


@cases("linalg.eigvalsh", roundings=200)
@cases("linalg.eigh", roundings=200, view=of_eigh)
def hermitian(_, random):
    for dtype, shape in itertools.product(FLOATS, SQUARES):
        a = sample(random, shape, dtype)
        yield call(a + adjoint(a))
    yield call(np.ones((2, 3)))


def of_eigvals(_, values, a):
    """Sorted along a slanting line, on which conjugates do not tie."""
    return np.take_along_axis(values, np.argsort(values.real + 0.37 * values.imag), -1)


def of_eig(name, result, a):
    values, vectors = result
    residual = a @ vectors - vectors * values[..., None, :]
    return of_eigvals(name, values, a), residual, np.linalg.norm(vectors, axis=-2)


@cases("linalg.eigvals", roundings=500, view=of_eigvals)
@cases("linalg.eig", roundings=500, view=of_eig)
def general(_, random):
    yield from [call(sample(random, shape, dtype)) for dtype, shape in itertools.product(FLOATS, SQUARES)]
    yield from [call(np.diag([3.0, 1, 2])), call(np.ones((2, 3)))]


def of_qr(_, result, a):
    q, r = result
    return q @ r, adjoint(q) @ q, np.abs(r)


@cases("linalg.qr", roundings=200, view=of_qr)
def qr(_, random):
    for dtype, shape, mode in itertools.product(FLOATS, RECTANGLES, ["reduced", "complete"]):
        yield call(sample(random, shape, dtype), mode=mode)
    yield from [call(np.ones(3)), call(np.eye(2), mode="other")]


def of_svd(_, result, a):
    u, s, vh = result
    rank = s.shape[-1]
    return s, (u[..., :rank] * s[..., None, :]) @ vh[..., :rank, :], adjoint(u) @ u, vh @ adjoint(vh)


@cases("linalg.svd", roundings=200, view=of_svd)
def svd(_, random):
    for dtype, shape, full in itertools.product(FLOATS, RECTANGLES, [False, True]):
        yield call(sample(random, shape, dtype), full_matrices=full)
    yield call(np.ones(3))


@cases("linalg.svdvals linalg.pinv linalg.matrix_rank", roundings=2000)
def by_singular_values(name, random):
    yield from [call(sample(random, shape, dtype)) for dtype, shape in itertools.product(FLOATS, RECTANGLES)]
    yield from [call(np.zeros((3, 2))), call(np.ones((4, 3)))]
    if name != "linalg.svdvals":
        graded = np.stack([np.diag([4, 1, 0.01])] * 2)
        yield from [call(graded, rtol=rtol) for rtol in (0.1, np.array([0.5, 0.001]))]


@cases("linalg.matrix_norm", roundings=200)
def matrix_norm(_, random):
    for dtype, order in itertools.product(FLOATS, ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]):
        yield call(sample(random, (5, 3), dtype), ord=order)
        yield call(sample(random, (2, 3, 4), dtype), ord=order, keepdims=True)
    yield from [call(np.ones((2, 0))), call(np.ones(3)), call(np.eye(2), ord=3)]


@cases("linalg.vector_norm", roundings=64)
def vector_norm(_, random):
    for dtype, order in itertools.product(FLOATS, [2, 1, 0, -1, -2, 3, 0.5, np.inf, -np.inf]):
        x = sample(random, (2, 3, 4), dtype)
        yield from [call(x, ord=order), call(x, ord=order, axis=1), call(x, ord=order, axis=(2, 0), keepdims=True)]
    yield from map(call, [np.ones(0), np.zeros(3), np.array(-2.0), np.array([1, np.inf]), np.array([1, np.nan])])
    yield call(np.ones(3), axis=1)
