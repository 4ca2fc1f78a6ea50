"""The element-wise functions."""

from __future__ import annotations

from typing import Protocol

from .. import _native
from .._resident import Resident
from ._types import Operand


class _Unary(Protocol):
    def __call__(self, x: Resident, /) -> Resident: ...


class _Binary(Protocol):
    def __call__(self, x1: Operand, x2: Operand, /) -> Resident: ...


def _unary(name: str) -> _Unary:
    native: _Unary = getattr(_native, name)

    def function(x: Resident, /) -> Resident:
        """Element by element."""
        return native(x)

    function.__name__ = function.__qualname__ = name
    return function


def _binary(name: str) -> _Binary:
    native: _Binary = getattr(_native, "plus" if name == "add" else name)

    def function(x1: Operand, x2: Operand, /) -> Resident:
        """Element by element, with broadcasting. One operand may be a number."""
        return native(x1, x2)

    function.__name__ = function.__qualname__ = name
    return function


def clip(x: Resident, /, min: Operand | None = None, max: Operand | None = None) -> Resident:
    """x, but at least `min` and at most `max`. NaN in any of them gives NaN."""
    return _native.clamp(x, min, max)


def positive(x: Resident, /) -> Resident:
    """A view of x."""
    return +x


def where(condition: Resident, x1: Operand, x2: Operand, /) -> Resident:
    """x1 where the condition holds, and x2 elsewhere."""
    return _native.where(condition, x1, x2)


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
add = _binary("add")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atan2 = _binary("atan2")
atanh = _unary("atanh")
bitwise_and = _binary("bitwise_and")
bitwise_invert = _unary("bitwise_invert")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift")
bitwise_xor = _binary("bitwise_xor")
ceil = _unary("ceil")
conj = _unary("conj")
copysign = _binary("copysign")
cos = _unary("cos")
cosh = _unary("cosh")
divide = _binary("divide")
equal = _binary("equal")
exp = _unary("exp")
expm1 = _unary("expm1")
floor = _unary("floor")
floor_divide = _binary("floor_divide")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
imag = _unary("imag")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
less = _binary("less")
less_equal = _binary("less_equal")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_not = _unary("logical_not")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
negative = _unary("negative")
nextafter = _binary("nextafter")
not_equal = _binary("not_equal")
pow = _binary("pow")
real = _unary("real")
reciprocal = _unary("reciprocal")
remainder = _binary("remainder")
round = _unary("round")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
subtract = _binary("subtract")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")
