"""Turns what callers pass into arrays, and chooses the type that an operation computes in."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, DTypeError

Array = NDArray[Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]

INT32 = np.dtype(np.int32)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)

dtype_named = functools.cache(np.dtype)


@functools.cache  # NumPy takes microseconds to name a type.
def is_inexact(dtype: DType) -> bool:
    """Of those that a daemon has."""
    return dtype.name in ("float32", "float64", "complex64", "complex128", "float16", "bfloat16")


def is_half(dtype: DType) -> bool:
    return dtype.itemsize == 2 and is_inexact(dtype)


def checked(dtype: DType, label: str) -> DType:
    """In this machine's byte order."""
    if dtype.kind not in "biu" and not is_inexact(dtype):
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
    """The type that `put` keeps it in."""
    if is_inexact(dtype):
        return dtype
    return next((wider for wider in (INT32, np.dtype(np.int64)) if np.can_cast(dtype, wider)), FLOAT64)


def refuse_sparse(operand: Any, label: str) -> None:
    if not isinstance(operand, np.ndarray) and hasattr(operand, "toarray"):
        remedy = ", or use solve_iterative or ilu0" if label in ("solve: a", "lu_factor: a") else ""
        raise DTypeError(f"{label} is sparse; make it dense with toarray(){remedy}", "UNSUPPORTED_DTYPE")


def has_whole_strides(array: Array) -> bool:
    """Whether they count whole elements, as those of a field of a structured array may not."""
    return array.flags.forc or not any(stride % array.itemsize for stride in array.strides)


def as_array(operand: Any, label: str) -> Array:
    if type(operand) is not np.ndarray:
        refuse_sparse(operand, label)
        if isinstance(operand, np.ndarray) and np.ma.is_masked(operand):
            raise ArgumentError(f"{label} has masked entries; give them values with filled()", "INVALID_TENSOR")
        has_only_dlpack = hasattr(operand, "__dlpack__") and not hasattr(operand, "__array__")
        try:
            operand = np.from_dlpack(operand) if has_only_dlpack else np.asarray(operand)
        except (BufferError, ValueError, TypeError, RuntimeError) as error:
            raise ArgumentError(f"{label} cannot be made an array: {error}", "INVALID_TENSOR") from error
    array: Array = operand
    checked(array.dtype, label)
    return array if has_whole_strides(array) else array.copy()


@functools.cache
def promote(dtypes: tuple[DType, ...], has_complex_scalar: bool = False, takes_half: bool = False) -> DType:
    """As NumPy 2 does, in which Python's scalars widen nothing, except that integers count as float64."""
    inexact = {FLOAT64 if dtype.kind in "biu" else dtype.newbyteorder("=") for dtype in dtypes} or {FLOAT64}
    if len(inexact) == 1 and not has_complex_scalar and (takes_half or not any(map(is_half, inexact))):
        return dtype_named(inexact.pop().name)
    wide = [FLOAT32 if is_half(dtype) else dtype for dtype in inexact]
    return np.result_type(*wide, np.complex64 if has_complex_scalar else np.float32)


def can_cast(source: DType, target: DType) -> bool:
    """NumPy's "same_kind" rule, with bfloat16 as one of the floats."""
    source, target = (FLOAT32 if is_half(dtype) else dtype for dtype in (source, target))
    return np.can_cast(source, target, "same_kind")
