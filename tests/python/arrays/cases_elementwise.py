"""Calls of the standard's element-wise functions and operators."""

import itertools
import operator

import numpy as np
from array_helpers import COMPLEXES, DTYPES, FLOATS, INTEGERS, REALS, sample, special_values, with_ties
from standard_cases import call, cases

SHAPES = [(), (0,), (2, 0, 3), (67,), (3, 5, 4)]
SHAPE_PAIRS = [((), ()), ((0,), (1,)), ((67,), (67,)), ((3, 1, 4), (5, 1)), ((), (2, 3)), ((2,), (3,))]
SCALARS = [True, 2, 0.5, 1.5j]

EXACT = (
    "bitwise_invert ceil conj floor imag isfinite isinf isnan logical_not negative positive real round signbit trunc"
)
TRANSCENDENTAL = "acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 sin sinh tan tanh"
COMPARISONS = "equal not_equal less less_equal greater greater_equal"
LOGIC = "bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor"


def widened(x):
    wider = {"f": np.longdouble, "c": np.clongdouble}
    return np.asarray(x).astype(wider.get(np.asarray(x).dtype.kind, np.longdouble))


def rounded_once(name, result, *arguments):
    """NumPy's own functions may be 4 ulp out, so they run in more precision."""
    if result.dtype.kind not in "fc":
        return result
    arguments = [widened(x if isinstance(x, np.ndarray) else result.dtype.type(x)) for x in arguments]
    if name == "expm1" and result.dtype.kind == "c":  # NumPy's has the wrong special values.
        return np.asarray(np.exp(*arguments) - 1).astype(result.dtype)
    return np.asarray(getattr(np, name)(*arguments)).astype(result.dtype)


def without_open_signs(_, result, x):
    """The standard leaves many signs open for complex numbers that are not finite."""
    if result.dtype.kind != "c":
        return result
    unsigned = np.empty_like(result)
    unsigned.real, unsigned.imag = np.abs(result.real), np.abs(result.imag)
    return np.where(np.isfinite(x), result, unsigned)


def spread(random, count, dtype):
    """Of every size."""
    limits = np.finfo(dtype)
    return np.ldexp(random.uniform(-1, 1, count), random.integers(limits.minexp, limits.maxexp, count)).astype(dtype)


@cases(EXACT)
@cases("abs", ulps=2)
@cases("sqrt", complex_ulps=4, view=without_open_signs)
@cases(TRANSCENDENTAL, ulps=4, correct=rounded_once, view=without_open_signs)
@cases("reciprocal sign square", complex_ulps=4)
def unary(name, random):
    for dtype in DTYPES:
        # What arithmetic makes of complex infinities is open too.
        if dtype.kind != "c" or name not in ("reciprocal", "sign", "square", "log2", "log10"):
            yield call(special_values(dtype))
        for shape in SHAPES if dtype in FLOATS or dtype == np.int32 else [(67,)]:
            yield call(sample(random, shape, dtype))
    for dtype in REALS:
        yield call(spread(random, 1025, dtype))
        yield call(sample(random, 1025, dtype) * 30)
        yield call(np.broadcast_to(sample(random, (3, 1), dtype), (2, 3, 5)))


def floor_quotients(_, result, x1, x2):
    """The standard has floor(x1 / x2) for infinities, where NumPy gives NaN and -1."""
    if result.dtype.kind != "f":
        return result
    return np.where(np.isinf(x1) | np.isinf(x2), np.floor(np.divide(x1, x2)), result).astype(result.dtype)


def second_operand(name, x):
    """Within the range that the standard defines."""
    if x.dtype.kind not in "iu" or name not in ("pow", "bitwise_left_shift", "bitwise_right_shift"):
        return x
    return np.asarray(x % x.dtype.type(70))


@cases(f"{COMPARISONS} {LOGIC} add subtract bitwise_left_shift bitwise_right_shift copysign nextafter remainder")
@cases("maximum minimum", signed_zeros=False)
@cases("floor_divide", correct=floor_quotients)
@cases("multiply divide", complex_ulps=4)
@cases("atan2 hypot", ulps=4, correct=rounded_once)
def binary(name, random):
    for first, second in itertools.product(DTYPES, DTYPES):
        yield call(sample(random, 9, first), second_operand(name, sample(random, 9, second)))
    for dtype in DTYPES:
        values = special_values(dtype)
        if dtype.kind != "c" or name in ("add", "subtract", "equal", "not_equal"):
            yield call(values[:, None], second_operand(name, values))
        # array-api-strict lets a complex number through to NumPy's ordering, which the standard does not have.
        for scalar in SCALARS[:-1] if name.startswith(("less", "greater", "maximum", "minimum")) else SCALARS:
            yield call(second_operand(name, sample(random, 5, dtype)), scalar)
            yield call(scalar, second_operand(name, sample(random, 5, dtype)))
    for dtype, (first, second) in itertools.product([np.bool_, np.int32, np.float32], SHAPE_PAIRS):
        yield call(sample(random, first, dtype), second_operand(name, sample(random, second, dtype)))
    for dtype in (np.bool_, np.uint8, np.float64):
        yield call(np.broadcast_to(sample(random, (3, 1), dtype), (3, 70)), with_ties(random, (3, 70), dtype))


@cases("pow", ulps=4, correct=rounded_once)
def real_powers(name, random):
    for arguments, _ in binary(name, random):
        if not any(np.iscomplexobj(x) for x in arguments):
            yield call(*arguments)


@cases("pow", roundings=32, correct=rounded_once)
def complex_powers(_, random):
    for first, second in itertools.product(COMPLEXES, FLOATS):
        yield call(sample(random, 67, first), sample(random, 67, second))
        yield call(sample(random, 67, second), sample(random, 67, first))
    for dtype, scalar in itertools.product(COMPLEXES, [0, 2, -1, 0.5, 1.5j]):
        yield call(sample(random, 9, dtype), scalar)


@cases("logaddexp", roundings=4, correct=rounded_once)
def sums_of_exponentials(name, random):
    """Near a result of 0 the terms cancel, so errors are measured against 1."""
    yield from binary(name, random)
    for dtype in REALS:
        values = np.array([-np.inf, -30, -1, 0, 1, 30, np.inf, np.nan], dtype)
        yield call(values[:, None], values)


@cases("add bitwise_and multiply")
def scalars_out_of_range(*_):
    yield call(np.ones(2, np.int8), 128)
    yield call(-1, np.ones(2, np.uint8))
    yield call(np.ones(2, np.uint64), 2**64 - 1)
    yield call(np.ones(2, np.int64), 2**63 - 1)
    yield call(np.ones(2, np.int64), 2**63)
    yield call(np.ones(2, np.int64), "1")


@cases("clip", signed_zeros=False)
def clip(_, random):
    for dtype in INTEGERS + REALS:
        x, bounds = sample(random, (3, 22), dtype), np.sort(sample(random, (2, 22), dtype), axis=0)
        yield from [call(x), call(x, 0), call(x, max=1), call(x, 0, 1), call(x, *bounds), call(x[0, :1], *bounds)]
        yield from [call(special_values(dtype), 0, 2), call(x[:0], 0, 1), call(x[0, 0, ...], 0, 1)]
    for dtype in REALS:
        x = special_values(dtype)
        yield from [call(x, np.nan, 1), call(x, -1, np.nan), call(x, -np.inf, np.inf), call(x, max=x[:, None])]
    yield call(np.ones(3), np.zeros(2))


@cases("where")
def where(_, random):
    for first, second in itertools.product(DTYPES, DTYPES):
        yield call(sample(random, (3, 1), bool), sample(random, (3, 5), first), sample(random, 5, second))
    for dtype, scalar in itertools.product(DTYPES, SCALARS):
        x = special_values(dtype)
        yield call(sample(random, x.shape, bool), x, scalar)
        yield call(sample(random, (), bool), scalar, x)
    for first, second in SHAPE_PAIRS:
        yield call(sample(random, first, bool), sample(random, second), sample(random, first))


@cases("astype")
def astype(_, random):
    for source, target in itertools.product(DTYPES, DTYPES):
        if source.kind == "c" and target.kind in "iuf":
            continue
        if source.kind == "f" and target.kind in "iu":
            yield call(random.uniform(-100 * (target.kind == "i"), 100, 67).astype(source), target)
        else:
            yield call(np.concatenate([special_values(source), sample(random, 67, source)]), target)
    for shape, copy in itertools.product(SHAPES, [False, True]):
        yield call(sample(random, shape), np.dtype("f4"), copy=copy)


ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905


def operate(_, name, *operands):
    return getattr(operator, name)(*operands)


def operate_reflected(_, name, x1, x2):
    return getattr(operator, "__" + name[3:])(x2, x1)


@cases("__abs__ __invert__ __neg__ __pos__", run=operate, ulps=2)
def unary_operators(_, random):
    for dtype, shape in itertools.product(DTYPES, [(), (2, 5)]):
        yield call(sample(random, shape, dtype))


@cases(" ".join(f"__{name}__" for name in [*ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge"]), run=operate, roundings=32)
@cases(" ".join(f"__r{name}__" for name in ARITHMETIC), run=operate_reflected, roundings=32)
@cases(" ".join(f"__i{name}__" for name in ARITHMETIC), run=operate, roundings=32)
def binary_operators(name, random):
    """The functions' cases try the values. These tell the operators, and the order of their operands, apart."""

    def small(shape, dtype):
        return np.asarray(random.integers(1, 6, shape)).astype(dtype)

    for dtype in DTYPES:
        yield call(small((2, 5), dtype), small(5, dtype))
        yield call(small(5, dtype), {"b": True, "f": 2.5, "c": 2j}.get(dtype.kind, 3))
    for first, second in [("i4", "u1"), ("i2", "i8"), ("f8", "f4"), ("f4", "f8"), ("i4", "f8"), ("c8", "f4")]:
        if not name.startswith("__i") or np.result_type(first, second) == first:
            yield call(small(5, first), small(5, second))
    yield call(small(5, "f4"), 2)
    yield call(small((), "i4"), small((), "i4"))
    dtype = "f4" if "truediv" in name else "i4"  # So that the shapes are the only fault.
    yield call(small(2, dtype), small(3, dtype))
