"""Calls of the standard's functions that make, describe, rearrange and index arrays."""

import itertools
import operator

import numpy as np
from array_helpers import DTYPES, FLOATS, INTEGERS, ONE_OF_EACH_WIDTH, sample, special_values
from standard_cases import call, cases

SHAPES = [(), (0,), (7,), (2, 0), (3, 4), (2, 3, 4)]
KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"]


def arrays(random, shapes=SHAPES):
    return [sample(random, shape, dtype) for shape in shapes for dtype in ONE_OF_EACH_WIDTH]


def axes_and_one_more(x):
    return range(-x.ndim - 1, x.ndim + 1)


def only_shape_and_type(_, result, *__):
    return np.zeros_like(result)


@cases(" ".join(["e inf nan pi newaxis __array_api_version__", *map(str, DTYPES)]), run=getattr)
def constants(*_):
    yield call()


@cases("asarray")
def asarray(_, random):
    for value in [True, 3, -2.5, 1j, [], [[], []], [True, 2], [1, 2.5], [[1, 2j]], (1, 2), [[1], [2, 3]]]:
        yield call(value)
    for dtype in DTYPES:
        yield from [call([[0, 1]], dtype=dtype), call(True, dtype=dtype), call(special_values(dtype), copy=True)]
    yield from [call(x, copy=False) for x in arrays(random, [(3,)])]
    yield call(sample(random, 3, "f4"), dtype=np.dtype("f8"))
    yield call(sample(random, 3, "f4"), dtype=np.dtype("f8"), copy=False)
    yield call([2**64 - 1], dtype=np.dtype("u8"))
    yield call(300, dtype=np.dtype("i1"))


@cases("from_dlpack")
@cases("__dlpack__ __dlpack_device__", run=lambda xp, _, x: xp.asarray(np.from_dlpack(x, device="cpu")))
def exchange(_, random):
    yield from map(call, arrays(random))


@cases("zeros ones")
@cases("empty", view=only_shape_and_type)
def filled(*_):
    yield from [call(shape) for shape in [*SHAPES, 5, -1, (2, -3), 2.5]]
    yield from [call((2, 3), dtype=dtype) for dtype in DTYPES]


@cases("zeros_like ones_like")
@cases("empty_like", view=only_shape_and_type)
def filled_like(_, random):
    yield from map(call, arrays(random))
    yield from [call(np.ones(3), dtype=dtype) for dtype in DTYPES]


@cases("full full_like")
def full(name, _):
    def first(shape, dtype):
        return shape if name == "full" else np.ones(shape, dtype)

    for shape, value in itertools.product(SHAPES, [True, -3, -0.0, np.nan]):
        yield call(first(shape, "f4"), value)
    for dtype in DTYPES:
        for value in special_values(dtype)[[0, 1, -2, -1]].tolist():
            yield call(first((3,), "f8"), value, dtype=dtype)
    yield call(first((2,), "c8"), 1 - 2j)
    yield call(first((2,), "i1"), 300, dtype=np.dtype("i1"))


@cases("arange", roundings=8)
def arange(*_):
    for bounds in [(0,), (5,), (-3,), (2, 9), (9, 2), (9, 2, -3), (0, 1, 0.1), (2.5,), (1, -1, -0.25), (0, 1025)]:
        yield call(*bounds)
    yield call(2**62, 2**62 + 3)
    yield from [call(1, 100, 7, dtype=dtype) for dtype in INTEGERS + FLOATS[:2]]


@cases("linspace", roundings=4)
def linspace(*_):
    for num, endpoint, dtype in itertools.product([0, 1, 2, 67], [False, True], [None, *FLOATS]):
        yield call(-1, 2.5, num, endpoint=endpoint, dtype=dtype)
    yield from [call(3, 3, 4), call(1j, 2 - 1j, 5), call(0, 1, -1)]


@cases("eye")
def eye(*_):
    for rows, columns, k in itertools.product([0, 1, 4], [None, 0, 3, 6], [-5, -1, 0, 2]):
        yield call(rows, columns, k=k)
    yield from [call(3, dtype=dtype) for dtype in DTYPES]
    yield call(-1)


@cases("tril triu")
def triangles(_, random):
    for x, k in itertools.product(arrays(random, [(0, 3), (4, 4), (2, 3, 5), (5, 2)]), [-9, -1, 0, 2]):
        yield call(x, k=k)
    yield call(np.full((3, 3), np.nan))


@cases("meshgrid")
def meshgrid(_, random):
    for sizes, indexing in itertools.product([(), (3,), (2, 3), (2, 0), (2, 3, 4)], ["xy", "ij"]):
        yield call(*[sample(random, size, "f4") for size in sizes], indexing=indexing)
    yield call(np.ones(2), indexing="yx")


@cases("can_cast result_type")
def promotion(name, _):
    for first, second in itertools.product(DTYPES, DTYPES):
        # The standard does not say whether one kind can be cast to another.
        if name == "result_type" or len({dtype.kind.translate({117: "i", 99: "f"}) for dtype in (first, second)}) == 1:
            yield call(first, second)
    yield call(np.ones(2, "i2"), np.dtype("i4"))
    if name == "result_type":
        yield from [call(dtype, scalar) for dtype in DTYPES for scalar in (True, 1, 1.0, 1j)]
        yield from [call(), call(np.dtype("i1"), np.dtype("u1"), np.ones(1, "u2"))]


@cases("isdtype")
def isdtype(*_):
    for dtype, kind in itertools.product(DTYPES, [*KINDS, np.dtype("f4"), ("bool", np.dtype("i1")), "whole"]):
        yield call(dtype, kind)


def limits(xp, name, x):
    fields = "bits max min dtype" + (" eps smallest_normal" if name == "finfo" else "")
    return [getattr(getattr(xp, name)(x), field) for field in fields.split()]


@cases("finfo iinfo", run=limits)
def info(name, _):
    yield from map(call, DTYPES)
    yield call(np.ones(2, "f4" if name == "finfo" else "u2"))


def inspection(xp, name, kind):
    info = getattr(xp, name)()
    abilities = [info.capabilities()[key] for key in ("boolean indexing", "data-dependent shapes")]
    listed = [item for item in info.dtypes(kind=kind).items() if item[0] in map(str, DTYPES)]
    has_default = xp.ones(1, device=info.default_device()).device in info.devices()
    return abilities, sorted(info.default_dtypes().items()), sorted(listed), has_default


@cases("__array_namespace_info__", run=inspection)
def namespace_info(*_):
    yield from map(call, [None, *KINDS, ("bool", "real floating")])


@cases("T mT dtype ndim shape size", run=lambda _, name, x: getattr(x, name))
@cases("device to_device", run=lambda _, __, x: (x.to_device(x.device), x.device == x[...].device))
@cases("__array_namespace__", run=lambda xp, _, x: x.__array_namespace__(api_version="2025.12") is xp)
@cases("matrix_transpose linalg.matrix_transpose")
def attributes(_, random):
    yield from map(call, arrays(random))


@cases("__iter__", run=lambda _, __, x: list(x))
def iteration(_, random):
    yield from map(call, arrays(random, [(), (0,), (3,)]))


CONVERSIONS = {
    "__bool__": bool,
    "__int__": int,
    "__float__": float,
    "__complex__": complex,
    "__index__": operator.index,
}


@cases(" ".join(CONVERSIONS), run=lambda _, name, x: CONVERSIONS[name](x))
def conversions(*_):
    for dtype in DTYPES:
        yield from [call(np.asarray(value)) for value in special_values(dtype)[:: 7 if dtype.kind == "c" else 1]]
        yield call(np.ones(2, dtype))


def assigned(xp, _, x, key):
    x[key] = xp.flip(xp.asarray(x[key], copy=True))
    return x


@cases("__getitem__", run=lambda _, __, x, key: x[key])
@cases("__setitem__", run=assigned)
def indexing(_, random):
    for x in arrays(random, [(3, 4)]):
        for key in [(1, 2), (..., -1), np.s_[::-1, 1:3], sample(random, (3, 4), bool), (3, 0), (0, 0, 0)]:
            yield call(x, key)


@cases("take")
def take(_, random):
    for x in arrays(random, [(7,), (3, 4), (2, 3, 4), (0, 3)]):
        for axis in range(-x.ndim, x.ndim):
            size = x.shape[axis]
            yield call(x, random.integers(-size, size, 6) if size else np.zeros(0, int), axis=axis)
    yield from [call(np.arange(5.0), np.array([4, 0, 4], dtype)) for dtype in INTEGERS]
    yield from [call(np.ones(3), np.array([index])) for index in (3, -4, 2**40, 0.0)]
    yield call(np.ones(3), np.array([0]), axis=1)


@cases("take_along_axis")
def take_along_axis(_, random):
    for x in arrays(random, [(7,), (3, 4), (2, 3, 4)]):
        for axis in range(-x.ndim, x.ndim):
            shape = list(x.shape)
            shape[axis] = 5
            yield call(x, random.integers(-x.shape[axis], x.shape[axis], shape), axis=axis)
    x = sample(random, (3, 4))
    yield from [call(x, np.array(indices)) for indices in ([[0, 3]], [[4]], [[-5]], [0], [[0], [1]])]
    yield from [call(x[:1], np.array([[0], [3]])), call(x, np.zeros((3, 0), int))]


@cases("broadcast_arrays broadcast_shapes broadcast_to")
def broadcasting(name, random):
    for first, second in itertools.product([*SHAPES, (1,), (3, 1), (1, 1, 4)], repeat=2):
        x1 = first if name == "broadcast_shapes" else sample(random, first, "i2")
        yield call(x1, sample(random, second) if name == "broadcast_arrays" else second)
    if name != "broadcast_to":
        yield call()


@cases("concat stack")
def joining(name, random):
    for x in arrays(random, SHAPES[1:]):
        for axis in [*axes_and_one_more(x), None if name == "concat" else x.ndim + 1]:
            yield call([x, sample(random, x.shape, x.dtype), x], axis=axis)
    for first, second in itertools.product(DTYPES[::2], DTYPES):
        yield call((sample(random, 3, first), sample(random, 3, second)))
    yield from [call([]), call([np.ones(())] * 2), call([sample(random, 2) for _ in range(100)])]
    for shape, axis in itertools.product([(2, 4), (2, 0), (3,)], [0, 1]):
        yield call([sample(random, (2, 3)), sample(random, shape)], axis=axis)


@cases("unstack flip expand_dims squeeze")
def along_axes(name, random):
    for x in arrays(random, [(0,), (1,), (3, 1), (1, 3, 1)]):
        several = [] if name == "unstack" else [(), (0, -1), (0, 0), (2, 0)]
        yield from [call(x, axis=axis) for axis in [*axes_and_one_more(x), *several]]
    if name == "flip":
        yield from map(call, arrays(random))


@cases("moveaxis")
def moveaxis(_, random):
    x = sample(random, (2, 3, 4))
    yield from [call(x, *axes) for axes in itertools.product(axes_and_one_more(x), repeat=2)]
    yield from [call(x, (0, 1), (2, 0)), call(x, (), ()), call(x, (0, 0), (1, 2)), call(x, (0, 1), (2,))]


@cases("permute_dims")
def permute_dims(_, random):
    for x in arrays(random):
        yield from [call(x, axes) for axes in itertools.permutations(range(x.ndim))]
    yield from [call(sample(random, (2, 3)), axes) for axes in [(-1, 0), (0,), (0, 0), (0, 2)]]


@cases("reshape")
def reshape(_, random):
    for x in arrays(random, [(), (0, 3), (24,), (2, 3, 4)]):
        for shape in [(), (-1,), (1, 1), (3, 0), (4, 6), (6, -1, 2), (2, 1, 3, 4), (5, -1), (-1, -1)]:
            yield call(x, shape)
        yield call(x, (-1,), copy=True)


@cases("roll")
def roll(_, random):
    for x, shift in itertools.product(arrays(random), [0, 1, -9]):
        yield from [call(x, shift, axis=axis) for axis in [None, *range(-1, x.ndim if x.ndim else -1)]]
    x = sample(random, (3, 4))
    yield from [call(x, (1, -2), axis=(0, 1)), call(x, 2, axis=(1, 0)), call(x, 1, axis=2)]


@cases("repeat")
def repeat(_, random):
    for x in arrays(random):
        for axis in [None, *range(x.ndim)]:
            counts = random.integers(0, 4, x.size if axis is None else x.shape[axis])
            yield from [call(x, repeats, axis=axis) for repeats in (0, 3, np.array([2], "u1"), counts)]
    yield from [call(np.ones(3), repeats) for repeats in (-1, np.array([1, 2]), np.array([1, -1, 1]))]


@cases("tile")
def tile(_, random):
    for x, repetitions in itertools.product(arrays(random), [(), (2,), (0, 1), (2, 1, 3)]):
        yield call(x, repetitions)
    yield call(np.ones(3), (-1,))
