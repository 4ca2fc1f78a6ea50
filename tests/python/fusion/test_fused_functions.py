"""Each function and reduction treats special values in a group as it does by itself."""

import itertools

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest

UNARY = """abs acos acosh asin asinh atan atanh bitwise_invert ceil conj cos cosh exp expm1 floor imag isfinite isinf
    isnan log log10 log1p log2 logical_not negative real reciprocal round sign signbit sin sinh sqrt square tan tanh
    trunc"""
BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide equal
    floor_divide greater greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor maximum
    minimum multiply nextafter not_equal pow remainder subtract"""
REDUCTIONS = "all any argmax argmin count_nonzero max mean min prod std sum var"
QUICK_FOR_COMPLEX = "add conj divide equal imag isinf isnan multiply negative prod round sign square sum"
CASTS = "bool int8 uint16 int32 uint64 float32 complex128"


def values_of(dtype):
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        return [n for n in (least, -7, -1, 0, 1, 2, 7, 64, most) if n >= least]
    if dtype.kind == "c":
        return [complex(*parts) for parts in itertools.product([0, -0.5, 2, np.inf, np.nan], repeat=2)]
    sizes = [0.0, np.finfo(dtype).smallest_subnormal, 0.5, 1, 2.5, 300, 1e10, np.inf]
    return [*sizes, *(-size for size in sizes), np.nan]


def results_of(client, pairs):
    stored, keeps = client.put(pairs), client.put(np.ones((len(pairs), 1), bool))
    both = xp.where(keeps, stored, stored[:, ::-1])  # So that every function has a step to be fused with.
    x, y = both[:, 0], both[:, 1]
    calls = {name: (getattr(xp, name), [x]) for name in UNARY.split()}
    calls |= {name: (getattr(xp, name), [x, y]) for name in BINARY.split()}
    calls |= {name: (lambda name=name: getattr(xp, name)(both, axis=1), []) for name in REDUCTIONS.split()}
    calls |= {name: (xp.astype, [x, np.dtype(name)]) for name in CASTS.split()}
    results = {}
    for name, (function, operands) in calls.items():
        if pairs.dtype.kind == "c" and name not in QUICK_FOR_COMPLEX.split():
            continue  # The GPU leaves the slow complex functions to their own kernels, which would end the group.
        try:
            results[name] = function(*operands)
        except TypeError:
            continue
    fused_steps = sum(len(group.operations) for group in linalgd.explain(*results.values()).groups)
    linalgd.evaluate(*results.values())
    return {name: result.get() for name, result in results.items()}, fused_steps


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int32", "int64", "uint64", "float32", "float64", "complex128"]
)
def test_special_values(fused, unfused, dtype):
    pairs = np.array(list(itertools.product(values_of(np.dtype(dtype)), repeat=2)), dtype)
    pairs = np.tile(pairs, (30_000 // len(pairs), 1))
    (actual, fused_steps), (expected, _) = results_of(fused, pairs), results_of(unfused, pairs)
    assert fused_steps >= len(actual) // 2
    for name, right in expected.items():
        if right.dtype.kind not in "fc":
            np.testing.assert_array_equal(actual[name], right, err_msg=name, strict=True)
            continue
        for part in (np.real, np.imag):
            np.testing.assert_allclose(
                part(actual[name]), part(right), rtol=4 * np.finfo(right.dtype).eps, err_msg=name
            )
