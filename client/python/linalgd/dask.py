"""`solve` and `matmul` on Dask arrays. Each block is a call to one of a client's daemons.

la = linalgd.connect(["gpu1:50051", "gpu2:50051"])
x = linalgd.dask.solve(la, a, b).compute()
"""

from typing import Any

import dask.array
import numpy as np

from ._client import Client
from ._dtypes import Array, checked, promote, refuse_sparse
from ._errors import ArgumentError, SingularError
from ._signature import bind

__all__ = ["matmul", "solve"]

_da: Any = dask.array  # Its releases differ in what they annotate.


def _batch_axes(array: Any, core_rank: int) -> tuple[str, ...]:
    """Numbered from the last, so that batches line up as in broadcasting."""
    return tuple(map(str, reversed(range(array.ndim - core_rank))))


def _operands(operation: str, a: Any, b: Any, *, takes_half: bool) -> tuple[Any, Any, Any]:
    refuse_sparse(a, f"{operation}: a")
    refuse_sparse(b, f"{operation}: b")
    a, b = _da.asarray(a), _da.asarray(b)
    if np.isnan([*a.shape, *b.shape]).any():
        raise ArgumentError(f"{operation}: the sizes of the blocks are unknown; call compute_chunk_sizes() first")
    dtypes = [checked(array.dtype, f"{operation}: {name}") for name, array in (("a", a), ("b", b))]
    return a, b, promote(dtypes, has_complex_scalar=False, takes_half=takes_half)


def _whole_along(array: Any, axes: list[int]) -> Any:
    """Joins the blocks along `axes`. If that makes them larger, they are cut along the others to make up for it."""
    if all(len(array.chunks[axis]) == 1 for axis in axes):
        return array
    joined = {axis % array.ndim for axis in axes}
    return array.rechunk({axis: -1 if axis in joined else "auto" for axis in range(array.ndim)})


def _blockwise(function: Any, la: Client, a: Any, a_axes: str, b: Any, b_axes: str, axes: str, dtype: Any) -> Any:
    a_batch, b_batch = _batch_axes(a, len(a_axes)), _batch_axes(b, len(b_axes))
    result_axes = (*max(a_batch, b_batch, key=len), *axes)
    meta = np.empty((0,) * len(result_axes), dtype)
    operands = (la, None, a, (*a_batch, *a_axes), b, (*b_batch, *b_axes))
    return _da.blockwise(function, result_axes, *operands, concatenate=True, dtype=dtype, meta=meta)


def _solve_block(la: Client, a: Array, b: Array) -> Array:
    try:
        return la.solve(a, b)
    except SingularError as error:
        error.args = (f"{error}, counting within one block",)
        raise


def _solve_block_quietly(la: Client, a: Array, b: Array) -> Array:
    x: Array = la.solve(a, b, return_info=True)[0]
    return x


def _matmul_block(la: Client, a: Array, b: Array) -> Array:
    return np.asarray(la.matmul(a, b))


def solve(la: Client, a: Any, b: Any, *, check: bool = True) -> Any:
    """As `Client.solve`, lazily. Without `check`, a singular item gives NaN rather than an error."""
    a, b, dtype = _operands("solve", a, b, takes_half=False)
    columns = "" if b.ndim == 1 else "k"
    bind("solve", {"a": (a.shape, "nn"), "b": (b.shape, "n" + columns)})
    a, b = _whole_along(a, [-2, -1]), _whole_along(b, [-1 - len(columns)])
    function = _solve_block if check else _solve_block_quietly
    return _blockwise(function, la, a, "mn", b, "n" + columns, "n" + columns, dtype)


def matmul(la: Client, a: Any, b: Any) -> Any:
    """As `Client.matmul`, lazily. Blocks are joined along the inner axis, so each sum is made on one daemon."""
    a, b, dtype = _operands("matmul", a, b, takes_half=True)
    rows, columns = "" if a.ndim == 1 else "m", "" if b.ndim == 1 else "n"
    bind("matmul", {"a": (a.shape, rows + "k"), "b": (b.shape, "k" + columns)})
    a, b = _whole_along(a, [-1]), _whole_along(b, [-1 - len(columns)])
    return _blockwise(_matmul_block, la, a, rows + "k", b, "k" + columns, rows + columns, dtype)
