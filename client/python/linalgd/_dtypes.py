"""Turns what callers pass into arrays and types."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, BadIndexError, DTypeError
from ._native import checked

Array = NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]

INT32 = np.dtype(np.int32)
FLOAT32 = np.dtype(np.float32)


@functools.cache  # NumPy takes microseconds to name a type.
def is_inexact(dtype: DType) -> bool:
    """Of those that a daemon has."""
    return dtype.name in ("float32", "float64", "complex64", "complex128", "float16", "bfloat16")


def is_half(dtype: DType) -> bool:
    return dtype.itemsize == 2 and is_inexact(dtype)


def requested(dtype: Any, label: str) -> DType:
    try:
        understood = np.dtype(dtype)
    except TypeError as error:
        remedy = "; import ml_dtypes first" if dtype == "bfloat16" else ""
        raise DTypeError(f"{label}: {error}{remedy}", "UNSUPPORTED_DTYPE") from None
    return checked(understood, label)


def refuse_sparse(operand: Any, label: str) -> None:
    if not isinstance(operand, np.ndarray) and hasattr(operand, "toarray"):
        remedy = ", or use solve_iterative or ilu0" if label in ("solve: a", "lu_factor: a") else ""
        raise DTypeError(f"{label} is sparse; make it dense with toarray(){remedy}", "UNSUPPORTED_DTYPE")


def to_array(operand: Any, label: str) -> Array:
    """For the binding's `as_array`, which goes on to check the type."""
    refuse_sparse(operand, label)
    if isinstance(operand, np.ndarray) and np.ma.is_masked(operand):
        raise ArgumentError(f"{label} has masked entries; give them values with filled()", "INVALID_TENSOR")
    has_only_dlpack = hasattr(operand, "__dlpack__") and not hasattr(operand, "__array__")
    try:
        return np.from_dlpack(operand) if has_only_dlpack else np.asarray(operand)
    except (BufferError, ValueError, TypeError, RuntimeError) as error:
        raise ArgumentError(f"{label} cannot be made an array: {error}", "INVALID_TENSOR") from error


def to_index(given: Any) -> int | Array:
    """Of what is neither a slice nor a Resident."""
    array = np.asarray(given)
    if array.size == 0 and not isinstance(given, np.ndarray):
        return array.astype(np.int64)
    if array.dtype.kind not in "biu":
        rule = "an index is an integer, a slice, None, ..., or an array of integers or booleans"
        raise BadIndexError(f"{rule}, but this is a {type(given).__name__} of {array.dtype}", "INDEX_OUT_OF_RANGE")
    return array if array.ndim or array.dtype.kind == "b" else int(array)


def one_based(pivots: Array) -> Array:
    """As the daemon wants them. They are clipped, so that a wild pivot cannot wrap round into range."""
    rows = pivots if np.can_cast(pivots.dtype, INT32) else np.clip(pivots.astype(np.int64), -1, 2**31 - 2)
    return np.asarray(np.add(rows.astype(INT32, copy=False), INT32.type(1)))


def can_cast(source: DType, target: DType) -> bool:
    """NumPy's "same_kind" rule, with bfloat16 as one of the floats."""
    source, target = (FLOAT32 if is_half(dtype) else dtype for dtype in (source, target))
    return np.can_cast(source, target, "same_kind")
