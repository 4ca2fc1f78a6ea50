"""Every name of the array API standard, against array-api-strict: values, types, shapes, signatures and errors."""

import importlib
import inspect
import operator
import warnings
import zlib

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest
from array_helpers import DTYPES, LAYOUTS, agree, laid_out
from standard_cases import CASES

strict = pytest.importorskip("array_api_strict", minversion="2.5")
for family in ("elementwise", "linalg", "reductions", "structure"):
    importlib.import_module(f"cases_{family}")

StrictArray, StrictDType = type(strict.asarray(0)), type(strict.bool)
ERRORS = (ValueError, TypeError, IndexError, OverflowError)
FLOATING = "acos acosh asin asinh atan atan2 atanh copysign cos cosh exp expm1 hypot log log10 log1p log2 logaddexp"
FLOATING += " nextafter reciprocal sin sinh sqrt tan tanh divide"


def standard_names():
    names = {name for name in strict.__all__ if "strict" not in name.lower()}
    names -= {"Device", "__version__", "fft", "linalg"}
    names |= {f"linalg.{name}" for name in [*strict.linalg.__all__, "eig", "eigvals"]}
    members = dict(inspect.getmembers(StrictArray, lambda x: inspect.isfunction(x) or isinstance(x, property)))
    members = {name for name in members if name.endswith("__") or not name.startswith("_")}
    return names | members - {
        "__array__",
        "__buffer__",
        "__new__",
        "__reduce__",
        "__release_buffer__",
        "__repr__",
        "__str__",
    }


def converted(value, array, dtype=lambda same: same):
    if isinstance(value, dict):
        return {key: converted(item, array, dtype) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(converted(item, array, dtype) for item in value)
    if isinstance(value, np.ndarray):
        return array(value)
    return dtype(value) if isinstance(value, np.dtype) else value


def on_host(result, kind):
    """With NumPy's arrays in place of those of that kind. Any other kind of array is an error."""
    if isinstance(result, list | tuple):
        items = [on_host(item, kind) for item in result]
        return type(result)(*items) if hasattr(result, "_fields") else items
    if isinstance(result, StrictDType):
        return next(dtype for dtype in DTYPES if getattr(strict, dtype.name) == result)
    if not isinstance(result, linalgd.Resident | StrictArray | np.ndarray | np.generic):
        return result
    assert isinstance(result, kind), f"a result is a {type(result)}"
    if kind is not linalgd.Resident:
        return np.from_dlpack(result) if kind is StrictArray else np.asarray(result)
    values = np.asarray(result.get())
    assert (result.shape, result.dtype) == (values.shape, values.dtype)
    return values


def outcome(cases, namespace, name, call, kind, *conversions):
    """The result on the host, or the class of the error. An instance would keep arrays alive."""
    arguments, keywords = converted(call, *conversions)
    try:
        return on_host(cases.run(namespace, name, *arguments, **keywords), kind)
    except ERRORS as error:
        return type(error)


def is_error(result):
    return isinstance(result, type) and issubclass(result, Exception)


def outline(result):
    if isinstance(result, list | tuple):
        return getattr(result, "_fields", None), [outline(item) for item in result]
    if isinstance(result, np.ndarray):
        return result.shape, result.dtype
    return result if isinstance(result, np.dtype) or is_error(result) else type(result)


def difference(actual, expected, tolerance):
    if isinstance(expected, list | tuple):
        return next(filter(None, (difference(*pair, tolerance) for pair in zip(actual, expected, strict=True))), None)
    if not isinstance(expected, np.ndarray | np.generic):
        return None if repr(actual) == repr(expected) else f"{actual!r} for {expected!r}"
    actual, expected = np.asarray(actual), np.asarray(expected)
    wrong = ~agree(actual, expected, **tolerance)
    if not wrong.any():
        return None
    return f"at {np.argwhere(wrong)[:4].tolist()}, {actual[wrong][:4].tolist()} for {expected[wrong][:4].tolist()}"


def as_numpy_takes_it(name, call):
    """Integers are float64 to a floating function, where NumPy would choose the least type that holds them."""
    arguments, keywords = call
    if name in FLOATING.split() and not any(np.asarray(x).dtype.kind in "fc" for x in arguments if hasattr(x, "dtype")):
        return converted(arguments, lambda a: a.astype(np.float64)), keywords
    return call


def fault(name, cases, call, layout):
    """What is wrong with our answer to one call, if anything."""
    actual = outcome(cases, xp, name, call, linalgd.Resident, lambda a: laid_out(a, layout))
    to_strict = (lambda a: strict.asarray(a.copy()), lambda dtype: getattr(strict, dtype.name))
    expected = outcome(cases, strict, name, call, StrictArray, *to_strict)
    if is_error(expected):
        # Where the standard is silent, so that only NumPy has an answer, that answer and an error are both right.
        refusal, call = expected, as_numpy_takes_it(name, call)
        expected = outcome(cases, np, name, call, np.ndarray | np.generic, np.copy)
        if is_error(actual):
            raised = [refusal, expected] if is_error(expected) else [refusal, TypeError]
            classes = [base for base in ERRORS if any(issubclass(error, base) for error in raised)]
            return None if issubclass(actual, tuple(classes)) else f"{actual} for {refusal}"
    if outline(actual) != outline(expected):
        return f"{outline(actual)} for {outline(expected)}"
    arguments = call[0]
    expected = cases.correct(name, expected, *arguments)
    return difference(cases.view(name, actual, *arguments), cases.view(name, expected, *arguments), cases.tolerance)


def faults(name):
    random = np.random.default_rng(zlib.crc32(name.encode()))
    for cases in CASES[name]:
        for call in cases.calls(name, random):
            layout = LAYOUTS[random.integers(len(LAYOUTS))]
            if found := fault(name, cases, call, layout):
                yield f"{converted(call, lambda a: f'{a.dtype}{list(a.shape)}', str)}, {layout}: {found}"


@pytest.mark.parametrize("name", sorted(CASES))
def test_results_and_errors(la, name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy's, of empty means and the like.
        found = list(faults(name))
    assert not found, "\n".join([f"{len(found)} calls of {name} are wrong:", *found[:12]])


def test_every_name_of_the_standard_has_cases():
    assert standard_names() == set(CASES)
    random = np.random.default_rng(0)
    assert all(next(cases.calls(name, random), None) for name, listed in CASES.items() for cases in listed)


def parameters(function):
    """The names of those that are only positional do not matter. array-api-strict has a private default for None."""
    for parameter in inspect.signature(function).parameters.values():
        is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        default = None if type(parameter.default).__name__ == "Undef" else parameter.default
        yield parameter.name if is_named else "", parameter.kind, default


def test_signatures_are_the_standards():
    names = [name for name in standard_names() if "." in name or inspect.isfunction(getattr(strict, name, None))]
    ours, theirs = (
        {name: list(parameters(operator.attrgetter(name)(module))) for name in names} for module in (xp, strict)
    )
    assert ours == theirs
