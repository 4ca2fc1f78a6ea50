"""Where the elements of a view lie, for tensors that are not in this process."""

import math
import operator
from dataclasses import dataclass
from typing import Any

from ._errors import ArgumentError

Shape = tuple[int, ...]
# A slice with a start and a stop for each of the first axes.
Box = tuple[slice, ...]


class _IndexError(ArgumentError, IndexError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "INVALID_PARAMETER")


@dataclass(frozen=True)
class Geometry:
    """Strides and offset count elements."""

    shape: Shape
    strides: Shape
    offset: int = 0

    @staticmethod
    def dense(shape: Shape) -> "Geometry":
        return Geometry(shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    def fields(self) -> dict[str, Any]:
        """Of a Tensor message."""
        return {"shape": self.shape, "strides": self.strides, "offset": self.offset if all(self.shape) else 0}

    def arranged(self, axes: tuple[int | None, ...]) -> "Geometry":
        """With the axes in this order. None is a new axis of length 1."""
        shape = tuple(1 if axis is None else self.shape[axis] for axis in axes)
        return Geometry(shape, tuple(0 if axis is None else self.strides[axis] for axis in axes), self.offset)

    def __getitem__(self, key: Any) -> "Geometry":
        """NumPy's basic indexing."""
        axes = iter(enumerate(zip(self.shape, self.strides, strict=True)))
        kept, offset = [], self.offset
        for index in self._one_for_each_axis(key):
            if index is None:
                kept.append((1, 0))
                continue
            axis, (size, stride) = next(axes)
            try:
                chosen = range(size)[index if isinstance(index, slice) else _as_position(index)]
            except IndexError:
                raise _IndexError(f"index {index} is out of bounds for axis {axis} with size {size}") from None
            except (TypeError, ValueError) as error:
                raise _IndexError(f"a view takes integers, slices, None and ..., but not {index!r}") from error
            if isinstance(chosen, range):
                kept.append((len(chosen), stride * chosen.step if len(chosen) > 1 else stride))
            offset += stride * (chosen.start if isinstance(chosen, range) else chosen)
        return Geometry(tuple(size for size, _ in kept), tuple(stride for _, stride in kept), offset)

    def _one_for_each_axis(self, key: Any) -> list[Any]:
        indices = list(key) if isinstance(key, tuple) else [key]
        gaps = [place for place, index in enumerate(indices) if index is Ellipsis]
        unnamed = len(self.shape) - sum(index is not None and index is not Ellipsis for index in indices)
        if unnamed < 0 or len(gaps) > 1:
            raise _IndexError(f"too many indices for shape {self.shape}")
        gap = gaps[0] if gaps else len(indices)
        return indices[:gap] + [slice(None)] * unnamed + indices[gap + 1 :]


def _as_position(index: Any) -> int:
    if isinstance(index, bool):  # NumPy would take it for a mask.
        raise TypeError
    return operator.index(index)


def swapped(rank: int) -> tuple[int, ...]:
    """The axes in order, but for the last two."""
    if rank < 2:
        raise ArgumentError(f"mT needs two axes, but there are {rank}", "SHAPE_MISMATCH")
    return (*range(rank - 2), rank - 1, rank - 2)
