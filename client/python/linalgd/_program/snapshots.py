"""Keeps a program's steps from seeing later changes to their arrays."""

import numpy as np

from .._dtypes import Array
from .._errors import ArgumentError
from .._native import checksum

_MOST_COPIED_BYTES = 64 << 20  # By one program, whose arrays may be larger than memory.


class Snapshots:
    """Copies arrays while there is room, and takes checksums of the rest.

    Making an array read-only would not do, since its base and other views would still write to it.
    """

    def __init__(self) -> None:
        self._room = _MOST_COPIED_BYTES
        # Both are by place in memory, and hold the caller's array so that no other takes that place.
        self._copied: dict[object, tuple[Array, int, Array]] = {}
        self._watched: dict[object, tuple[Array, int, str]] = {}

    def take(self, array: Array, label: str) -> Array:
        """What a step is to read. It is the same object for as long as the array is unchanged, and so travels once."""
        place = (array.ctypes.data, array.shape, array.strides, array.dtype)
        if place in self._watched:
            self._verify(*self._watched[place])
            return self._watched[place][0]
        now = checksum(array)
        if place in self._copied and self._copied[place][1] == now:
            return self._copied[place][2]
        distinct = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
        if distinct.nbytes <= self._room:
            self._room -= distinct.nbytes
            copy = distinct.copy("K")
            self._copied[place] = array, now, copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape)
            return self._copied[place][2]
        self._watched[place] = array.view(), now, label  # The view's shape cannot be set by the caller.
        return self._watched[place][0]

    def verify(self) -> None:
        """Raises if an array that was not copied has changed."""
        for watched in self._watched.values():
            self._verify(*watched)

    @staticmethod
    def _verify(array: Array, before: int, label: str) -> None:
        if checksum(array) != before:
            raise ArgumentError(
                f"{label} was changed before its program ran, and a program copies only {_MOST_COPIED_BYTES >> 20} MiB "
                "of its arrays; give the step a copy, or put the array on the daemon",
                "INVALID_PROGRAM",
            )
