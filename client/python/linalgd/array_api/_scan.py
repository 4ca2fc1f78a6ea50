"""A loop with carried state, after `jax.lax.scan`."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

from .._errors import ArgumentError
from .._resident import Resident
from ._manipulation import stack


def _map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Applies a function to the leaves of tuples, lists and dicts that are nested alike. None has no leaves."""
    if tree is None:
        return None
    if isinstance(tree, dict):
        return {key: _map(function, tree[key], *(other[key] for other in others)) for key in tree}
    if not isinstance(tree, tuple | list):
        return function(tree, *others)
    parts = [_map(function, *leaves) for leaves in zip(tree, *others, strict=True)]
    return tree._make(parts) if hasattr(tree, "_make") else type(tree)(parts)


def _own(leaf: Any) -> Any:
    """A value that updates in place of `leaf` do not reach, nor the reverse. A lazy array's view is one, and free."""
    return leaf[...] if isinstance(leaf, Resident) else copy(leaf)


def _length_of(x: Any) -> int:
    if not getattr(x, "ndim", 0):
        found = "an array without axes" if hasattr(x, "ndim") else f"a value of type {type(x).__name__}"
        raise ArgumentError(f"scan: xs must hold arrays to step along, but holds {found}", "SHAPE_MISMATCH")
    return int(x.shape[0])


def _count_rounds(xs: Any, length: int | None) -> int:
    lengths = set() if length is None else {length}
    _map(lambda x: lengths.add(_length_of(x)), xs)
    if len(lengths) != 1 or min(lengths) < 1:
        found = ", ".join(map(str, sorted(lengths))) or "none"
        message = f"scan needs one positive length, from `length` and the first axes of xs, but has {found}"
        raise ArgumentError(message, "SHAPE_MISMATCH")
    return min(lengths)


def _shapes(tree: Any) -> Any:
    return _map(lambda leaf: f"shape {getattr(leaf, 'shape', ())}", tree)


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]], carry: Any, xs: Any = None, length: int | None = None
) -> tuple[Any, Any]:
    """Calls `carry, y = step(carry, x)` for each x along the first axis of `xs`, or `length` times.

    Returns the last carry and the stacked y. Each of them, and `xs`, may be None, an array, or tuples, lists and dicts
    of those. `step` is called for every round, and may change its arguments in place.
    """
    ys: list[Any] = []
    for i in range(_count_rounds(xs, length)):
        result = step(_map(_own, carry), _map(lambda x, i=i: _own(x[i, ...]), xs))
        if not isinstance(result, tuple | list) or len(result) != 2:
            found = f"{len(result)} values" if isinstance(result, tuple | list) else f"one {type(result).__name__}"
            raise ArgumentError(f"scan: step must return a pair (carry, y), but returned {found}", "INVALID_PARAMETER")
        carry, y = result
        if i == 0:
            first = _shapes(y)
        elif _shapes(y) != first:
            message = f"scan: y is {_shapes(y)} in round {i}, but was {first} in round 0"
            raise ArgumentError(message, "SHAPE_MISMATCH")
        ys.append(_map(_own, y))
    return carry, _map(lambda *rounds: stack(rounds), *ys)
