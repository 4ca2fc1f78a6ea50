"""The results of a program's steps."""

from __future__ import annotations

from typing import Any

from . import _native
from ._dtypes import Array, DType, Shape
from ._errors import ArgumentError
from ._opaque import Opaque


def swapped(rank: int) -> tuple[int, ...]:
    """The axes in order, but for the last two."""
    if rank < 2:
        raise ArgumentError(f"mT needs two axes, but there are {rank}", "SHAPE_MISMATCH")
    return (*range(rank - 2), rank - 1, rank - 2)


class Value(Opaque):
    """The result of a program's step. Later steps take it as an operand; `fetch` or `keep` it to see it."""

    _remedy = "fetch it, and look at it once its program has run"
    _one_based = False  # The daemon has each element plus 1, as it wants pivots.

    def __init__(self, native: _native.Value, shape: Shape, dtype: DType, is_report: bool = False) -> None:
        self._native, self.shape, self.dtype, self._is_report = native, shape, dtype, is_report

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def mT(self) -> Value:
        """With the last two axes exchanged."""
        return self._rearranged(swapped(self.ndim))

    def __getitem__(self, key: Any) -> Value:
        """`v[..., None]` makes a batch of vectors one of columns, and `v[..., 0]` undoes that."""
        if isinstance(key, tuple) and len(key) == 2 and key[0] is Ellipsis:
            if key[1] is None:
                return self._rearranged((*range(self.ndim), -1))
            if isinstance(key[1], int) and key[1] == 0 and self.shape[-1:] == (1,):
                return self._rearranged(tuple(range(self.ndim - 1)))
        raise ArgumentError(
            "a step's result takes only [..., None] and, if its last axis has length 1, [..., 0]", "INVALID_PROGRAM"
        )

    def _rearranged(self, order: tuple[int, ...]) -> Value:
        sizes = (*self.shape, 1)  # The last is that of a new axis, -1.
        view = Value(self._native.rearranged(order), tuple([sizes[axis] for axis in order]), self.dtype)
        view._one_based = self._one_based
        return view

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise ArgumentError(
            "a step's result has no elements; give it to its program's methods, such as matmul, fetch or keep",
            "INVALID_PROGRAM",
        )

    def __repr__(self) -> str:
        return f"Value(shape={self.shape}, dtype={self.dtype})"
