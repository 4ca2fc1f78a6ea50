"""Keeps a program's steps from seeing later changes to their arrays."""

import zlib
from typing import Any

import numpy as np

from ._dtypes import Array
from ._errors import ArgumentError

_MOST_COPIED_BYTES = 64 << 20  # By one program, whose arrays may be larger than memory.
_ELEMENTS_AT_ONCE = 1 << 15


def _checksum(array: Array) -> int:
    checksum = 0
    blocks: Any = np.nditer(array, ["external_loop", "buffered"], buffersize=_ELEMENTS_AT_ONCE)
    for block in blocks:
        checksum = zlib.crc32(np.ascontiguousarray(block).view(np.uint8).data, checksum)
    return checksum


def _are_identical(one: Array, other: Array) -> bool:
    """By their bits, which tell -0 from 0 and match NaN with NaN."""
    if one.dtype.kind == "c":
        return _are_identical(one.real, other.real) and _are_identical(one.imag, other.imag)
    bits = f"u{one.itemsize}"
    return bool((one.view(bits) == other.view(bits)).all())


class Snapshots:
    """Copies arrays while there is room, and takes checksums of the rest.

    Making an array read-only would not do, since its base and other views would still write to it.
    """

    def __init__(self) -> None:
        self._room = _MOST_COPIED_BYTES
        # Both are by place in memory, and hold the caller's array so that no other takes that place.
        self._copied: dict[object, tuple[Array, Array]] = {}
        self._watched: dict[object, tuple[Array, int, str]] = {}

    def take(self, array: Array, label: str) -> Array:
        """What a step is to read. It is the same object for as long as the array is unchanged, and so travels once."""
        place = (array.__array_interface__["data"][0], array.shape, array.strides, array.dtype)
        if place in self._watched:
            self._verify(*self._watched[place])
            return self._watched[place][0]
        if place in self._copied and _are_identical(array, self._copied[place][1]):
            return self._copied[place][1]
        if array.nbytes <= self._room:
            self._room -= array.nbytes
            self._copied[place] = array, array.copy("K")
            return self._copied[place][1]
        self._watched[place] = array.view(), _checksum(array), label  # The view's shape cannot be set by the caller.
        return self._watched[place][0]

    def verify(self) -> None:
        """Raises if an array that was not copied has changed."""
        for watched in self._watched.values():
            self._verify(*watched)

    @staticmethod
    def _verify(array: Array, checksum: int, label: str) -> None:
        if _checksum(array) != checksum:
            raise ArgumentError(
                f"{label} was changed before its program ran, and a program copies only {_MOST_COPIED_BYTES >> 20} MiB "
                "of its arrays; give the step a copy, or put the array on the daemon",
                "INVALID_PROGRAM",
            )
