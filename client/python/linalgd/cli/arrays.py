"""Walks arrays that may exceed memory, and names the items of a batch."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

_ELEMENTS_AT_ONCE = 1 << 20
_MOST_NAMED = 100


def blocks(shape: Shape, weight: int = 1) -> Iterator[tuple[slice, ...]]:
    """Boxes that cover `shape`, each small enough to copy if every place in it stands for `weight` elements."""
    spans = []
    for size in reversed(shape):
        step = max(_ELEMENTS_AT_ONCE // max(weight, 1), 1)
        spans.append([slice(start, start + step) for start in range(0, size, step)])
        weight *= size
    return itertools.product(*reversed(spans))


def name_items(chosen: Array) -> str:
    """Such as "2 of 100 items (3, 17)"."""
    if chosen.ndim == 0:
        return "the matrix"
    places = np.argwhere(chosen)
    names = [str(place[0] if len(place) == 1 else place) for place in places[:_MOST_NAMED].tolist()]
    return f"{len(places)} of {chosen.size} items ({', '.join(names)}{', ...' if len(places) > _MOST_NAMED else ''})"
