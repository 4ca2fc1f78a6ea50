"""Inputs and comparisons that the tests of lazy arrays share."""

import linalgd
import linalgd.array_api as xp
import numpy as np


def _dtypes(names):
    return [np.dtype(name) for name in names.split()]


BOOL = _dtypes("bool")
INTEGERS = _dtypes("int8 int16 int32 int64 uint8 uint16 uint32 uint64")
REALS = _dtypes("float32 float64")
COMPLEXES = _dtypes("complex64 complex128")
FLOATS = REALS + COMPLEXES
DTYPES = BOOL + INTEGERS + FLOATS
ONE_OF_EACH_WIDTH = _dtypes("bool int16 float32 uint64 complex128")
LAYOUTS = ["dense", "sliced", "reversed", "transposed"]


def sample(random, shape, dtype=np.float64):
    """Ordinary values: integers of the whole range, and other numbers near 1 in size."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))
    imaginary = 1j * random.standard_normal(shape) if dtype.kind == "c" else 0
    return np.asarray(random.standard_normal(shape) + imaginary).astype(dtype)


def with_ties(random, shape, dtype=np.float64):
    """A few small whole numbers, 0 among them."""
    parts = random.integers(0 if np.dtype(dtype).kind in "bu" else -2, 3, (2, *shape))
    return np.asarray(parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def special_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([n for n in (least, least + 1, -7, -2, -1, 0, 1, 2, 3, 7, most - 1, most) if n >= least], dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 0.5, -0.5, 1, -1, 2, -2, np.inf, -np.inf, np.nan]
        return np.array([complex(real, imaginary) for real in parts for imaginary in parts], dtype)
    limits = np.finfo(dtype)
    extremes = [limits.smallest_subnormal, limits.tiny, limits.eps, 1 - limits.epsneg, 1 + limits.eps, limits.max]
    sizes = np.array([0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 88.5, 100, 709.5, 740, 1e10, 1e22, np.inf, *extremes], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def laid_out(a, layout):
    """An array on the default device that equals `a`, as a view of that kind. What NumPy broadcast stays broadcast."""
    if a.size and 0 in a.strides:
        core = a[tuple(slice(None if stride else 1) for stride in a.strides)]
        return xp.broadcast_to(xp.asarray(core.copy()), a.shape)
    if layout == "sliced":
        whole = np.ones([2 * size + 1 for size in a.shape] + [1], a.dtype)
        key = (*[slice(1, None, 2)] * a.ndim, 0)
        whole[key] = a
        return xp.asarray(whole)[key]
    if layout == "reversed" and a.ndim:
        return xp.asarray(np.flip(a).copy())[(slice(None, None, -1),) * a.ndim]
    if layout == "transposed":
        return xp.permute_dims(xp.asarray(a.T.copy()), tuple(range(a.ndim))[::-1])
    return xp.asarray(a)


def agree(actual, expected, *, ulps=0, complex_ulps=0, roundings=0, signed_zeros=True):
    """For each element. `ulps` are of that element, and `roundings` of the largest element, or of 1 if that is more."""
    if expected.dtype.kind not in "fc":
        return actual == expected
    same = np.ones(expected.shape, bool)
    size = np.nan_to_num(np.abs(expected), nan=1, posinf=1)
    limits = np.finfo(size.dtype)
    ulp = np.maximum(np.ldexp(limits.eps, np.frexp(size)[1] - 1), limits.smallest_subnormal)
    ulp = np.where(size == 0, limits.eps if expected.dtype.kind == "c" else limits.smallest_subnormal, ulp)
    allowed = max(ulps, complex_ulps * (expected.dtype.kind == "c")) * ulp + roundings * limits.eps * size.max(
        initial=1
    )
    for part in (np.real, np.imag) if expected.dtype.kind == "c" else (np.real,):
        ours, theirs = part(actual), part(expected)
        same &= (ours == theirs) | (np.isnan(ours) & np.isnan(theirs)) | (np.abs(ours - theirs) <= allowed)
    if expected.dtype.kind == "f" and signed_zeros and not roundings:
        same &= (expected != 0) | (np.signbit(actual) == np.signbit(expected))
    return same


def assert_same(actual, expected, note="", **tolerance):
    """`actual` is on a daemon, and has the shape, type and values of `expected`."""
    assert isinstance(actual, linalgd.Resident), note
    expected, values = np.asarray(expected), np.asarray(actual.get())
    assert (actual.shape, actual.dtype) == (values.shape, values.dtype) == (expected.shape, expected.dtype), note
    wrong = ~agree(values, expected, **tolerance)
    if wrong.any():
        places = np.argwhere(wrong)[:4].tolist()
        raise AssertionError(
            f"{note}: {wrong.sum()} differ: at {places}, {values[wrong][:4]} for {expected[wrong][:4]}"
        )


def traffic(la):
    return la.traffic.sent, la.traffic.received
