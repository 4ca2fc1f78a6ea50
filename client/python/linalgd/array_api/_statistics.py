"""Reductions and cumulative functions."""

from __future__ import annotations

from .. import _native
from .._dtypes import DType
from .._resident import Resident
from ._types import Axes


def all(x: Resident, /, *, axis: Axes = None, keepdims: bool = False) -> Resident:
    """Whether no element is 0."""
    return _native.all(x, axis, keepdims)


def any(x: Resident, /, *, axis: Axes = None, keepdims: bool = False) -> Resident:
    """Whether some element is not 0."""
    return _native.any(x, axis, keepdims)


def argmax(x: Resident, /, *, axis: int | None = None, keepdims: bool = False) -> Resident:
    """The position of the first NaN, or else of the first largest element."""
    return _native.argmax(x, axis, keepdims)


def argmin(x: Resident, /, *, axis: int | None = None, keepdims: bool = False) -> Resident:
    """The position of the first NaN, or else of the first least element."""
    return _native.argmin(x, axis, keepdims)


def count_nonzero(x: Resident, /, *, axis: Axes = None, keepdims: bool = False) -> Resident:
    """How many elements are not 0."""
    return _native.count_nonzero(x, axis, keepdims)


def cumulative_prod(
    x: Resident, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Resident:
    """The product of each prefix."""
    return _native.cumulative_prod(x, axis, dtype, include_initial)


def cumulative_sum(
    x: Resident, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Resident:
    """The sum of each prefix."""
    return _native.cumulative_sum(x, axis, dtype, include_initial)


def diff(
    x: Resident, /, *, axis: int = -1, n: int = 1, prepend: Resident | None = None, append: Resident | None = None
) -> Resident:
    """The differences of neighbours, n times over."""
    return _native.diff(x, axis, n, prepend, append)


def max(x: Resident, /, *, axis: Axes = None, keepdims: bool = False) -> Resident:
    """The largest element, or NaN if there is one."""
    return _native.max(x, axis, keepdims)


def mean(x: Resident, /, *, axis: Axes = None, keepdims: bool = False) -> Resident:
    """The mean, summed as in `sum`."""
    return _native.mean(x, axis, keepdims)


def min(x: Resident, /, *, axis: Axes = None, keepdims: bool = False) -> Resident:
    """The least element, or NaN if there is one."""
    return _native.min(x, axis, keepdims)


def prod(x: Resident, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Resident:
    """The product, in double precision or 64 bits."""
    return _native.prod(x, axis, keepdims, dtype)


def std(x: Resident, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Resident:
    """The square root of `var`."""
    return _native.std(x, axis, keepdims, correction)


def sum(x: Resident, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Resident:
    """The sum, in double precision or 64 bits, and pairwise along any axis."""
    return _native.sum(x, axis, keepdims, dtype)


def var(x: Resident, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Resident:
    """The squared distances from the mean, summed, over their count less `correction`."""
    return _native.var(x, axis, keepdims, correction)
