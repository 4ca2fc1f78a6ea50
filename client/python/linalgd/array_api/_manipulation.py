"""Views, and joining and indexing arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import _native
from .._resident import Resident
from ._types import Axes


def broadcast_arrays(*arrays: Resident) -> tuple[Resident, ...]:
    """Views with the shape that they broadcast to."""
    return _native.broadcast_arrays(arrays)


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that they broadcast to."""
    return np.broadcast_shapes(*shapes)


def broadcast_to(x: Resident, /, shape: tuple[int, ...]) -> Resident:
    """A view that repeats x."""
    return _native.broadcast_to(x, shape)


def concat(arrays: Sequence[Resident], /, *, axis: int | None = 0) -> Resident:
    """The arrays end to end along an axis, or flattened."""
    return _native.concat(arrays, axis)


def expand_dims(x: Resident, /, axis: int | tuple[int, ...]) -> Resident:
    """A view with new axes of size 1."""
    return _native.expand_dims(x, axis)


def flip(x: Resident, /, *, axis: Axes = None) -> Resident:
    """A view that reverses axes."""
    return _native.flip(x, axis)


def moveaxis(x: Resident, source: int | tuple[int, ...], destination: int | tuple[int, ...], /) -> Resident:
    """A view with axes in new places."""
    return _native.moveaxis(x, source, destination)


def permute_dims(x: Resident, /, axes: tuple[int, ...]) -> Resident:
    """A view with the axes in this order."""
    return _native.permute_dims(x, axes)


def repeat(x: Resident, repeats: int | Resident, /, *, axis: int | None = None) -> Resident:
    """Each entry so many times. An array of counts waits for their sum."""
    return _native.repeat(x, int(repeats) if isinstance(repeats, np.integer) else repeats, axis)


def reshape(x: Resident, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Resident:
    """The same elements in row-major order: a view, if strides can express it."""
    return _native.reshape(x, shape, copy)


def roll(x: Resident, /, shift: int | tuple[int, ...], *, axis: Axes = None) -> Resident:
    """Moves elements along axes, and round their ends."""
    return _native.roll(x, shift, axis)


def squeeze(x: Resident, /, axis: int | tuple[int, ...]) -> Resident:
    """A view without these axes of size 1."""
    return _native.squeeze(x, axis)


def stack(arrays: Sequence[Resident], /, *, axis: int = 0) -> Resident:
    """The arrays along a new axis."""
    return _native.stack(arrays, axis)


def tile(x: Resident, repetitions: tuple[int, ...], /) -> Resident:
    """The whole array so many times along each axis."""
    return _native.tile(x, repetitions)


def unstack(x: Resident, /, *, axis: int = 0) -> tuple[Resident, ...]:
    """A view for each entry of the axis."""
    return _native.unstack(x, axis)


def take(x: Resident, indices: Resident, /, *, axis: int | None = None) -> Resident:
    """The entries at indices of any shape along an axis, or of x flattened."""
    return _native.take(x, indices, axis)


def take_along_axis(x: Resident, indices: Resident, /, *, axis: int = -1) -> Resident:
    """As `take`, with indices of their own for each position of the other axes."""
    return _native.take_along_axis(x, indices, axis)
