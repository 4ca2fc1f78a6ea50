"""Making arrays. Without a `device`, they belong to the default client."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .. import _native
from .._client import Client
from .._dtypes import DType, requested, to_array
from .._errors import ArgumentError, DTypeError
from .._options import choose
from .._resident import Resident
from ._types import Scalar, astype

Shape = int | tuple[int, ...]


def _first_array(obj: Any) -> Resident | None:
    """Within nested lists, which NumPy would fetch one by one."""
    if not isinstance(obj, list | tuple):
        return obj if isinstance(obj, Resident) else None
    nested = (_first_array(one) for one in obj if isinstance(one, list | tuple | Resident))
    return next((array for array in nested if array is not None), None)


def asarray(
    obj: Any, /, *, dtype: DType | None = None, device: Client | None = None, copy: bool | None = None
) -> Resident:
    """An array with the elements that `obj` has now. One too large for the daemon is not copied, and streams."""
    wanted = None if dtype is None else requested(dtype, "dtype")
    if isinstance(obj, Resident):
        is_same = (wanted is None or wanted == obj.dtype) and (device is None or device is obj.device)
        if is_same or copy is not False:
            return astype(obj, obj.dtype if wanted is None else wanted, copy=bool(copy), device=device)
    if copy is False:
        raise ArgumentError("asarray: this takes a copy, but copy is False", "INVALID_PARAMETER")
    if (inner := _first_array(obj)) is not None:
        return _native.stack([asarray(one, dtype=wanted, device=device or inner.device) for one in obj], 0)
    if isinstance(obj, list | tuple | int | float | complex):
        return _native.upload(device, np.asarray(obj, wanted))
    host = to_array(obj, "asarray: obj")
    if wanted is not None and (host.dtype.kind not in "biufcV" or wanted.itemsize < host.itemsize):
        if host.dtype.kind == "c" and wanted.kind not in "bc":
            raise DTypeError(f"asarray: {host.dtype} cannot become {wanted}", "UNSUPPORTED_DTYPE")
        host = host.astype(wanted)  # Here, so that less travels.
    array = _native.upload(device, host)
    return array if wanted is None else astype(array, wanted, copy=False)


def from_dlpack(x: Any, /, *, device: Client | None = None, copy: bool | None = None) -> Resident:
    """As `asarray`, for an object that exports host memory by DLPack."""
    if isinstance(x, Resident):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise BufferError("from_dlpack: moving an array to a daemon takes a copy, but copy is False")
    return asarray(np.from_dlpack(x), device=device)


def meshgrid(*arrays: Resident, indexing: Literal["xy", "ij"] = "xy") -> tuple[Resident, ...]:
    """Views of the vectors, each along its own axis of a grid."""
    axes = list(range(len(arrays)))
    if choose("indexing", indexing, {"xy": True, "ij": False}):
        axes[:2] = axes[1::-1]
    shapes = [[-1 if axis == own else 1 for axis in range(len(arrays))] for own in axes]
    return _native.broadcast_arrays(list(map(_native.reshape, arrays, shapes, [None] * len(arrays))))


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: Client | None = None,
) -> Resident:
    """start, start + step, ..., up to but without stop; or from 0 up to start."""
    return _native.arange(device, *((0, start) if stop is None else (start, stop)), step, dtype)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Client | None = None,
    endpoint: bool = True,
) -> Resident:
    """So many evenly spaced numbers."""
    return _native.linspace(device, start, stop, num, dtype, endpoint)


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: DType | None = None, device: Client | None = None
) -> Resident:
    """Ones on the diagonal k, and zeros elsewhere."""
    return _native.eye(device, n_rows, n_rows if n_cols is None else n_cols, k, "f8" if dtype is None else dtype)


def full(shape: Shape, fill_value: Scalar, *, dtype: DType | None = None, device: Client | None = None) -> Resident:
    """One value throughout. It takes no memory until it is changed."""
    if isinstance(fill_value, Resident):
        return _native.broadcast_to(asarray(fill_value, dtype=dtype, device=device), shape)
    return _native.full(device, shape, fill_value, dtype)


def zeros(shape: Shape, *, dtype: DType | None = None, device: Client | None = None) -> Resident:
    """As `full`, with 0."""
    return _native.full(device, shape, 0.0, dtype)


def ones(shape: Shape, *, dtype: DType | None = None, device: Client | None = None) -> Resident:
    """As `full`, with 1."""
    return _native.full(device, shape, 1.0, dtype)


def empty(shape: Shape, *, dtype: DType | None = None, device: Client | None = None) -> Resident:
    """As `zeros`."""
    return _native.full(device, shape, 0.0, dtype)


def full_like(
    x: Resident, /, fill_value: Scalar, *, dtype: DType | None = None, device: Client | None = None
) -> Resident:
    """As `full`, with the shape of x, and by default its type and device."""
    return full(x.shape, fill_value, dtype=x.dtype if dtype is None else dtype, device=device or x.device)


def zeros_like(x: Resident, /, *, dtype: DType | None = None, device: Client | None = None) -> Resident:
    """As `full_like`, with 0."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Resident, /, *, dtype: DType | None = None, device: Client | None = None) -> Resident:
    """As `full_like`, with 1."""
    return full_like(x, 1, dtype=dtype, device=device)


def empty_like(x: Resident, /, *, dtype: DType | None = None, device: Client | None = None) -> Resident:
    """As `zeros_like`."""
    return full_like(x, 0, dtype=dtype, device=device)


def tril(x: Resident, /, *, k: int = 0) -> Resident:
    """Each matrix, with zeros above the diagonal k."""
    return _native.tril(x, k)


def triu(x: Resident, /, *, k: int = 0) -> Resident:
    """Each matrix, with zeros below the diagonal k."""
    return _native.triu(x, k)
