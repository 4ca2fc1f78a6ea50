"""Sorting, searching and sets."""

from __future__ import annotations

from typing import Literal, NamedTuple

from .. import _native
from .._options import choose
from .._resident import Resident
from ._types import Operand


class UniqueAllResult(NamedTuple):
    values: Resident
    indices: Resident
    inverse_indices: Resident
    counts: Resident


class UniqueCountsResult(NamedTuple):
    values: Resident
    counts: Resident


class UniqueInverseResult(NamedTuple):
    values: Resident
    inverse_indices: Resident


def argsort(x: Resident, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Resident:
    """Where the elements of `sort` come from."""
    return _native.argsort(x, axis, descending)


def sort(x: Resident, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Resident:
    """Always stable. NaN is the largest."""
    return _native.sort(x, axis, descending)


def nonzero(x: Resident, /) -> tuple[Resident, ...]:
    """The indices of the elements that are not 0, by axis. It waits for their count."""
    return _native.nonzero(x)


def searchsorted(
    x1: Resident, x2: Operand, /, *, side: Literal["left", "right"] = "left", sorter: Resident | None = None
) -> Resident:
    """Where each element of x2 would go in the ascending vector x1."""
    right = choose("side", side, {"left": False, "right": True})
    return _native.searchsorted(x1 if sorter is None else _native.take(x1, sorter, 0), x2, right)


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Resident:
    """Whether each element of x1 is among those of x2."""
    return ~_native.isin(x1, x2) if invert else _native.isin(x1, x2)


def unique_all(x: Resident, /) -> UniqueAllResult:
    """The distinct values, where each is first, which each element is, and their counts."""
    return UniqueAllResult(*_native.unique(x))


def unique_counts(x: Resident, /) -> UniqueCountsResult:
    """The distinct values, and their counts."""
    return UniqueCountsResult(*_native.unique(x)[::3])


def unique_inverse(x: Resident, /) -> UniqueInverseResult:
    """The distinct values, and which each element is."""
    return UniqueInverseResult(*_native.unique(x)[::2])


def unique_values(x: Resident, /) -> Resident:
    """The distinct values, ascending. Each NaN is distinct. It waits for their count."""
    return _native.unique(x)[0]
