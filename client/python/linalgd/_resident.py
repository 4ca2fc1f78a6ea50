"""Arrays that stay on a daemon."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import contextlib
import importlib
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np

from . import _native
from ._dtypes import Array
from ._errors import ArgumentError, DTypeError, ReleasedError
from ._fetched import Fetched
from ._options import CallOptions, choose

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._client import Client

_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_HOST = (1, 0)  # DLPack's name for it.


class Resident(_native.Tensor):
    """An array on a daemon, as the array API standard describes one. `linalgd.array_api` has its functions.

    Operators and functions only record steps, which run when a result is read. A client's own methods take it wherever
    they take an array. `x[i] = v` and `x += v` change what `x` names, and no other array. The memory is freed by
    `release`, when the last view is collected, or when the client closes.
    """

    __slots__ = ("__weakref__",)
    __hash__ = object.__hash__

    @property
    def mT(self) -> Resident:
        """With the last two axes exchanged."""
        return _native.matrix_transpose(self)

    @property
    def T(self) -> Resident:
        """The transpose of one matrix. A vector or a number is its own."""
        if self.ndim > 2:
            rule = f"T is for one matrix, but the shape is {self.shape}; use mT or permute_dims"
            raise ArgumentError(rule, "SHAPE_MISMATCH")
        return _native.permute_dims(self, (1, 0)[2 - self.ndim :])

    def get(self, out: Array | None = None, **options: Unpack[CallOptions]) -> Array:
        """Copies the elements to this process, once they are computed."""
        if self._released:
            raise ReleasedError("the resident tensor was released, or its client closed", "UNKNOWN_HANDLE")
        fetched = Fetched(self.shape, self.dtype, out)
        settings = self.device._settings.updated({"device": "auto", **options})
        settings.call(self.device._connection.get, self, fetched._received, unit="numbers")
        return fetched._arrive()

    def item(self) -> Any:
        """Its one element, as a number of Python's."""
        if self.size != 1:
            raise DTypeError(
                f"only an array of one element is a number, but the shape is {self.shape}", "SHAPE_MISMATCH"
            )
        return self.get().item()

    def to_device(self, device: Client, /, *, stream: None = None) -> Resident:
        """The same elements as an array of that client, by way of this process."""
        if stream is not None:
            raise ArgumentError("to_device: a client has no streams", "INVALID_PARAMETER")
        return self if device is self.device else _native.upload(device, self.get())

    def __enter__(self) -> Resident:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __abs__(self) -> Resident:
        return _native.abs(self)

    def __invert__(self) -> Resident:
        return _native.bitwise_invert(self)

    def __neg__(self) -> Resident:
        return _native.negative(self)

    def __pos__(self) -> Resident:
        if self.dtype.kind == "b":
            raise DTypeError("positive: x must hold numbers, but is bool", "UNSUPPORTED_DTYPE")
        return self[...]

    def __bool__(self) -> bool:
        if self.size != 1:
            rule = f"the truth of an array of shape {self.shape} is ambiguous; use any or all"
            raise ArgumentError(rule, "SHAPE_MISMATCH")
        return bool(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu" or self.ndim:
            rule = f"only an integer with no axes is an index, but this is {self.dtype} of shape {self.shape}"
            raise DTypeError(rule, "UNSUPPORTED_DTYPE")
        return int(self.item())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of an array with no axes")
        return self.shape[0]

    def __iter__(self) -> Iterator[Resident]:
        return map(self[...].__getitem__, range(len(self)))

    def __contains__(self, element: Any) -> bool:
        return bool(_native.any(self == element, None, False))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        choose("api_version", api_version, dict.fromkeys(_VERSIONS))
        return importlib.import_module("linalgd.array_api")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ArgumentError("a resident tensor cannot be made an array without a copy", "INVALID_PARAMETER")
        return np.asarray(self.get(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        from ._numpy_dispatch import apply_ufunc  # Here, since it imports this module.

        return apply_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        from ._numpy_dispatch import apply_function

        return apply_function(function, arguments, keywords)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy in this process."""
        if copy is False or dl_device not in (None, _HOST):
            raise BufferError("an array on a daemon can be exported only as a copy in host memory")
        can_take_version = max_version is not None and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
        options: Any = {"max_version": max_version} if can_take_version else {}
        return self.get().__dlpack__(stream=stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        """Where its exports lie."""
        return _HOST

    def __copy__(self) -> Resident:
        return _native.astype(self, self.dtype)

    def __deepcopy__(self, memo: object) -> Resident:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a resident tensor belongs to one client, and cannot be pickled; get() it first")

    def __repr__(self) -> str:
        if not self._is_made:
            return "Resident(its program has not run)"
        return f"Resident(shape={self.shape}, dtype={self.dtype}, {self.nbytes:,} bytes, {self._state})"

    def __str__(self) -> str:
        """Its elements, as NumPy prints them. Of a large array only the corners travel."""
        options = np.get_printoptions()
        with contextlib.suppress(ReleasedError):
            if self._is_made and self.size <= options["threshold"]:
                return str(self.get())
            if self._is_made:
                corners, edge = self, options["edgeitems"]
                for axis in np.flatnonzero(np.array(self.shape) > 2 * edge):
                    corners = _native.take(corners, np.r_[: edge + 1, -edge:0], axis)
                return np.array2string(corners.get(), threshold=0)
        return repr(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)


_native.set_resident_type(Resident)


def evaluate(*arrays: Resident, **options: Unpack[CallOptions]) -> None:
    """Computes the arrays in one call, and leaves them on their daemon. A failed item raises only when it is read."""
    by_client: dict[Client, list[Resident]] = {}
    for array in arrays:
        if not isinstance(array, Resident):
            raise DTypeError(f"evaluate takes linalgd's arrays, not a {type(array).__name__}", "INVALID_PARAMETER")
        by_client.setdefault(array.device, []).append(array)
    for client, own in by_client.items():
        client._settings.updated({"progress": False, **options}).call(client._connection.evaluate, own)


@contextlib.contextmanager
def errstate(*, failed: Literal["raise", "nan"] = "raise") -> Iterator[None]:
    """With "nan", a failed item of an array that this thread computes or reads in the block is NaN, and no error."""
    before = _native.set_nan_for_failed_items(choose("failed", failed, {"raise": False, "nan": True}))
    try:
        yield
    finally:
        _native.set_nan_for_failed_items(before)
