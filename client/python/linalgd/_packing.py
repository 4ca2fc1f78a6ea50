"""Converts between parts of NumPy arrays and the bytes that travel."""

import math

import numpy as np

from . import _wire
from ._dtypes import INT32, Array, wire_code
from ._errors import Error
from ._geometry import Geometry, swapped
from ._graph import Node


def pack(node: Node, part: Array) -> _wire.Pieces:
    """An input of a program. Elements that are already as the daemon wants them are not copied."""
    tensor = _wire.message("Tensor", dtype=wire_code(node.dtype), shape=part.shape)
    # The daemon takes any strides, and transposing here would be slow.
    if part.ndim >= 2 and min(part.shape[-2:]) > 1 and abs(part.strides[-2]) < abs(part.strides[-1]):
        part = part.swapaxes(-1, -2)
        tensor.strides.extend(Geometry.dense(part.shape).arranged(swapped(part.ndim)).strides)
    if node.one_based:
        if not np.can_cast(part.dtype, INT32):  # So that a wild pivot cannot wrap round into range.
            part = np.clip(part.astype(np.int64), -1, np.iinfo(INT32).max - 1)
        part = np.add(part.astype(INT32, copy=False), INT32.type(1))
    dense = np.ascontiguousarray(part, _little_endian(node))
    return _wire.inline_input(node.ref, tensor, dense.reshape(-1).view(np.uint8).data)


def unpack(node: Node, data: memoryview, part: Array) -> None:
    if len(data) != math.prod(part.shape) * node.dtype.itemsize:
        raise Error(f"the daemon sent {len(data)} bytes for a result of shape {part.shape}", "INTERNAL")
    elements = np.frombuffer(data, _little_endian(node)).reshape(part.shape)
    part[...] = np.subtract(elements, 1, dtype=INT32) if node.one_based else elements


def _little_endian(node: Node) -> "np.dtype[np.generic]":
    return node.dtype if np.little_endian else node.dtype.newbyteorder("<")
