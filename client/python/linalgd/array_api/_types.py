"""Data types, which are NumPy's, and what the namespace can do."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _native
from .._client import Client, client_of_device, open_clients
from .._dtypes import DType, is_inexact, requested
from .._errors import ArgumentError, DTypeError
from .._resident import Resident

Scalar = bool | int | float | complex
Operand = Resident | Scalar
Axes = int | tuple[int, ...] | None
Kind = DType | str | tuple[DType | str, ...]

_STANDARD = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(given: Any) -> DType:
    return given.dtype if isinstance(given, Resident | np.ndarray | np.generic) else requested(given, "dtype")


def _kind_of(dtype: DType) -> str:
    return "f" if dtype.name == "bfloat16" else dtype.kind


def astype(x: Resident, dtype: DType, /, *, copy: bool = True, device: Client | None = None) -> Resident:
    """The same numbers in another type. An integer type truncates and saturates floating ones, and takes NaN as 0."""
    moved = x if device is None else x.to_device(device)
    return moved if not copy and moved.dtype == requested(dtype, "dtype") else _native.astype(moved, dtype)


def can_cast(from_: DType | Resident, to: DType, /) -> bool:
    """Whether promotion takes the one type to the other."""
    source, target = _dtype_of(from_), _dtype_of(to)
    try:
        return _native.promoted(source, target) == target
    except DTypeError:
        return False


def finfo(type: DType | Resident, /) -> FloatInfo:
    """The limits of a floating type, or of the parts of a complex one."""
    dtype = _dtype_of(type)
    if not is_inexact(dtype):
        raise DTypeError(f"finfo takes a floating type, not {dtype}", "UNSUPPORTED_DTYPE")
    info = importlib.import_module("ml_dtypes" if dtype.name == "bfloat16" else "numpy").finfo(dtype)
    return FloatInfo(info.bits, float(info.eps), float(info.max), float(info.min), float(info.tiny), info.dtype)


def iinfo(type: DType | Resident, /) -> IntegerInfo:
    """The limits of an integer type."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise DTypeError(f"iinfo takes an integer type, not {dtype}", "UNSUPPORTED_DTYPE")
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def isdtype(dtype: DType, kind: Kind) -> bool:
    """Whether it is that type, or of that kind, or of any in a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return requested(dtype, "dtype") == requested(kind, "kind")
    if kind not in _KINDS:
        raise ArgumentError(f"a kind is one of {', '.join(map(repr, _KINDS))}, not {kind!r}", "INVALID_PARAMETER")
    return _kind_of(requested(dtype, "dtype")) in _KINDS[kind]


def result_type(*arrays_and_dtypes: Operand | DType) -> DType:
    """The type that they compute in: by the standard's rules, and by NumPy's between kinds."""
    given = [one if type(one) in (bool, int, float, complex) else _dtype_of(one) for one in arrays_and_dtypes]
    if not any(isinstance(one, np.dtype) for one in given):
        raise ArgumentError("result_type needs an array or a type", "INVALID_PARAMETER")
    return _native.promoted(*given)


class __array_namespace_info__:
    """What the namespace can do. Its devices are clients, and all are alike."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Client:
        return client_of_device()

    def devices(self) -> tuple[Client, ...]:
        return open_clients()

    def default_dtypes(self, *, device: Client | None = None) -> dict[str, DType]:
        names = {"real floating": "float64", "complex floating": "complex128", "integral": "int64", "indexing": "int64"}
        return {kind: np.dtype(name) for kind, name in names.items()}

    def dtypes(self, *, device: Client | None = None, kind: Kind | None = None) -> dict[str, DType]:
        return {name: np.dtype(name) for name in _STANDARD.split() if kind is None or isdtype(np.dtype(name), kind)}
