"""Turns what callers pass into arrays, and chooses the type that an operation computes in."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _wire
from ._errors import ArgumentError, DTypeError

Array = NDArray[Any]
DType = np.dtype[Any]

INT32 = np.dtype(np.int32)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)


@functools.cache  # NumPy takes microseconds to name a type.
def wire_code(dtype: DType) -> int | None:
    return _wire.DTYPES.get(dtype.name)


def is_half(dtype: DType) -> bool:
    return dtype.itemsize == 2 and wire_code(dtype) is not None


def checked(dtype: DType, label: str) -> DType:
    """In this machine's byte order."""
    if dtype.kind not in "biu" and wire_code(dtype) is None:
        raise DTypeError(
            f"{label} must hold integers, or floating-point numbers of up to double precision, but its type is {dtype}",
            "UNSUPPORTED_DTYPE",
        )
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def requested(dtype: Any, label: str) -> DType:
    try:
        understood = np.dtype(dtype)
    except TypeError as error:
        remedy = "; import ml_dtypes first" if dtype == "bfloat16" else ""
        raise DTypeError(f"{label}: {error}{remedy}", "UNSUPPORTED_DTYPE") from None
    return checked(understood, label)


def storable(dtype: DType) -> DType:
    """The narrowest of a daemon's types for it."""
    if wire_code(dtype) is not None:
        return dtype
    return next((wider for wider in (INT32, np.dtype(np.int64)) if np.can_cast(dtype, wider)), FLOAT64)


def refuse_sparse(operand: Any, label: str) -> None:
    if not isinstance(operand, np.ndarray) and hasattr(operand, "toarray"):
        remedy = ", or use solve_iterative or ilu0" if label in ("solve: a", "lu_factor: a") else ""
        raise DTypeError(f"{label} is sparse; make it dense with toarray(){remedy}", "UNSUPPORTED_DTYPE")


def as_array(operand: Any, label: str) -> Array:
    refuse_sparse(operand, label)
    if type(operand) is not np.ndarray and np.ma.is_masked(operand):
        raise ArgumentError(f"{label} has masked entries; give them values with filled()", "INVALID_TENSOR")
    try:
        array = np.asarray(operand)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ArgumentError(f"{label} cannot be made an array: {error}", "INVALID_TENSOR") from error
    checked(array.dtype, label)
    return array


def promote(dtypes: Iterable[DType], *, has_complex_scalar: bool, takes_half: bool) -> DType:
    """As NumPy 2 does, in which Python's scalars widen nothing, except that integers count as float64."""
    inexact = {FLOAT64 if dtype.kind in "biu" else dtype for dtype in dtypes} or {FLOAT64}
    if len(inexact) == 1 and not has_complex_scalar and (takes_half or not any(map(is_half, inexact))):
        return inexact.pop()
    wide = [FLOAT32 if is_half(dtype) else dtype for dtype in inexact]
    return np.result_type(*wide, np.complex64 if has_complex_scalar else np.float32)


def can_cast(source: DType, target: DType) -> bool:
    """NumPy's "same_kind" rule, with bfloat16 as one of the floats."""
    source, target = (FLOAT32 if is_half(dtype) else dtype for dtype in (source, target))
    return np.can_cast(source, target, "same_kind")


def destination(out: Any, shape: tuple[int, ...], dtype: DType) -> Array:
    """A new array for a result, or `out` once it is known to suit."""
    if out is None:
        return np.empty(shape, dtype)
    if not isinstance(out, np.ndarray):
        raise DTypeError(f"out must be a NumPy array, but is a {type(out).__name__}", "INVALID_PARAMETER")
    if out.shape != shape:
        raise ArgumentError(f"out must have the result's shape, {shape}, but has {out.shape}", "SHAPE_MISMATCH")
    if not out.flags.writeable:
        raise ArgumentError("out is read-only", "INVALID_PARAMETER")
    if not can_cast(dtype, out.dtype):
        raise DTypeError(f"out of type {out.dtype} cannot hold a result of type {dtype}", "UNSUPPORTED_DTYPE")
    return out
