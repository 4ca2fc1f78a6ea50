"""A loop with carried state, as `jax.lax.scan`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._errors import ArgumentError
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


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]], carry: Any, xs: Any = None, length: int | None = None
) -> tuple[Any, Any]:
    """Calls `carry, y = step(carry, x)` for each x along the first axis of `xs`, or `length` times.

    Returns the last carry and the stacked y. Each of them, and `xs`, may be None, an array, or tuples, lists and dicts
    of those. `step` is called for every round.
    """
    lengths = set() if length is None else {length}
    _map(lambda x: lengths.add(x.shape[0] if x.ndim else 0), xs)
    if len(lengths) != 1 or min(lengths) < 1:
        found = ", ".join(map(str, sorted(lengths))) or "none"
        message = f"scan needs one positive length, from `length` and the first axes of xs, but has {found}"
        raise ArgumentError(message, "SHAPE_MISMATCH")
    ys = []
    for i in range(min(lengths)):
        carry, y = step(carry, _map(lambda x, i=i: x[i, ...], xs))
        if y is not None:
            ys.append(y)
    return carry, _map(lambda *rounds: stack(rounds), *ys) if ys else None
