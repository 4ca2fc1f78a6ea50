"""Results on their way back to this process."""

from typing import Any

import numpy as np

from ._dtypes import Array, DType, Shape, can_cast
from ._errors import ArgumentError, DTypeError, not_run_error


def _checked_out(out: Any, shape: Shape, dtype: DType) -> Array:
    if not isinstance(out, np.ndarray):
        raise DTypeError(f"out must be a NumPy array, but is a {type(out).__name__}", "INVALID_PARAMETER")
    if out.shape != shape:
        raise ArgumentError(f"out must have the result's shape, {shape}, but has {out.shape}", "SHAPE_MISMATCH")
    if not out.flags.writeable:
        raise ArgumentError("out is read-only", "INVALID_PARAMETER")
    if not can_cast(dtype, out.dtype):
        raise DTypeError(f"out of type {out.dtype} cannot hold a result of type {dtype}", "UNSUPPORTED_DTYPE")
    return out


def _can_receive(out: Array, dtype: DType) -> bool:
    """The strides of a field of a structured array may not count whole elements."""
    return out.dtype.newbyteorder("=") == dtype and not any(stride % out.itemsize for stride in out.strides)


class Fetched:
    """A result that is in this process once its program has run. It compares, and is true or false, as its array."""

    def __init__(self, shape: Shape, dtype: DType, out: Array | None) -> None:
        self._array = np.empty(shape, dtype) if out is None else _checked_out(out, shape, dtype)
        # Where the C++ client writes.
        self._received = self._array if out is None or _can_receive(out, dtype) else np.empty(shape, dtype)
        self._ready = False

    def _arrive(self) -> Array:
        if self._received is not self._array:
            self._array[...] = self._received
        self._received, self._ready = self._array, True
        return self._array

    def get(self) -> Array:
        if not self._ready:
            raise not_run_error()
        return self._array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.get(), dtype) if copy else np.asarray(self.get(), dtype)

    def __eq__(self, other: Any) -> Any:
        return self.get() == other

    def __ne__(self, other: Any) -> Any:
        return self.get() != other

    def __lt__(self, other: Any) -> Any:
        return self.get() < other

    def __le__(self, other: Any) -> Any:
        return self.get() <= other

    def __gt__(self, other: Any) -> Any:
        return self.get() > other

    def __ge__(self, other: Any) -> Any:
        return self.get() >= other

    def __contains__(self, element: Any) -> bool:
        return element in self.get()

    def __bool__(self) -> bool:
        return bool(self.get())

    def __repr__(self) -> str:
        return f"Fetched({self._array!r})" if self._ready else "Fetched(its program has not run)"
