"""Products, solves and factors of Dask arrays. Each block is a call to one of a client's daemons.

la = linalgd.connect(["gpu1:50051", "gpu2:50051"])
x = linalgd.dask.solve(la, a, b).compute()
"""

from functools import partial
from typing import Any

import dask.array
import numpy as np

from ._client import Client
from ._dtypes import Array, refuse_sparse
from ._errors import ArgumentError, SingularError
from ._program.solvers import Structure

__all__ = ["cholesky", "det", "inv", "lstsq", "matmul", "solve"]

_da: Any = dask.array  # Its releases differ in what they annotate.


def _batch_axes(array: Any, core_rank: int) -> tuple[str, ...]:
    """Numbered from the last, so that batches line up as in broadcasting."""
    return tuple(map(str, reversed(range(array.ndim - core_rank))))


def _operands(method: str, la: Client, *given: Any, **options: Any) -> tuple[Any, ...]:
    """a and perhaps b as Dask arrays, and then the result's type. A step that never runs checks them."""
    arrays = []
    for name, operand in zip("ab", given, strict=False):
        refuse_sparse(operand, f"{method}: {name}")
        arrays.append(_da.asarray(operand))
        if np.isnan(arrays[-1].shape).any():
            raise ArgumentError(
                f"{method}: the sizes of the blocks are unknown; call compute_chunk_sizes() first", "INVALID_TENSOR"
            )
    stand_ins = [np.broadcast_to(np.zeros((), array.dtype), array.shape) for array in arrays]
    return *arrays, getattr(la._at_once({}), method)(*stand_ins, **options).dtype


def _whole_along(array: Any, axes: list[int]) -> Any:
    """Joins the blocks along `axes`. If that makes them larger, they are cut along the others to make up for it."""
    if all(len(array.chunks[axis]) == 1 for axis in axes):
        return array
    joined = {axis % array.ndim for axis in axes}
    return array.rechunk({axis: -1 if axis in joined else "auto" for axis in range(array.ndim)})


def _blockwise(function: Any, la: Client, operands: list[tuple[Any, str]], axes: str, dtype: Any) -> Any:
    """Each operand, and the result, has a letter for each of its axes after the batch."""
    batches = [_batch_axes(array, len(letters)) for array, letters in operands]
    result_axes = (*max(batches, key=len), *axes)
    meta = np.empty((0,) * len(result_axes), dtype)
    indexed: list[Any] = [la, None]
    for (array, letters), batch in zip(operands, batches, strict=True):
        indexed += [array, (*batch, *letters)]
    return _da.blockwise(function, result_axes, *indexed, concatenate=True, dtype=dtype, meta=meta)


def _block(method: str, check: bool, la: Client, *operands: Array, **options: Any) -> Array:
    try:
        if check:
            return np.asarray(getattr(la, method)(*operands, **options))
        result, info = map(np.asarray, getattr(la, method)(*operands, **options, return_info=True))
        result[info > 0] = np.nan  # The daemon gives numbers for an item that is singular to working precision.
        return result
    except SingularError as error:
        error.args = (f"{error}, counting within one block",)
        raise


def _solution(method: str, la: Client, a: Any, b: Any, check: bool, **options: Any) -> Any:
    a, b, dtype = _operands(method, la, a, b, **options)
    columns = "" if b.ndim == 1 else "k"
    operands = [(_whole_along(a, [-2, -1]), "mn"), (_whole_along(b, [-1 - len(columns)]), "m" + columns)]
    return _blockwise(partial(_block, method, check, **options), la, operands, "n" + columns, dtype)


def _of_square(method: str, la: Client, a: Any, axes: str, check: bool, **options: Any) -> Any:
    a, dtype = _operands(method, la, a, **options)
    return _blockwise(partial(_block, method, check, **options), la, [(_whole_along(a, [-2, -1]), "mn")], axes, dtype)


def solve(
    la: Client, a: Any, b: Any, *, assume_a: Structure = "gen", lower: bool | None = None, check: bool = True
) -> Any:
    """As `Client.solve`, lazily. Without `check`, an item that fails gives NaN rather than an error."""
    return _solution("solve", la, a, b, check, assume_a=assume_a, lower=lower)


def lstsq(la: Client, a: Any, b: Any, *, tolerance: float | None = None, check: bool = True) -> Any:
    """As `Client.lstsq`, lazily, with `check` as in `solve`."""
    return _solution("lstsq", la, a, b, check, tolerance=tolerance)


def cholesky(la: Client, a: Any, *, lower: bool | None = None, check: bool = True) -> Any:
    """As `Client.cholesky`, lazily, with `check` as in `solve`."""
    return _of_square("cholesky", la, a, "mn", check, lower=lower)


def inv(la: Client, a: Any, *, check: bool = True) -> Any:
    """As `Client.inv`, lazily, with `check` as in `solve`."""
    return _of_square("inv", la, a, "mn", check)


def det(la: Client, a: Any) -> Any:
    """As `Client.det`, lazily."""
    return _of_square("det", la, a, "", check=True)


def matmul(la: Client, a: Any, b: Any) -> Any:
    """As `Client.matmul`, lazily. Blocks are joined along the inner axis, so each sum is made on one daemon."""
    a, b, dtype = _operands("matmul", la, a, b)
    rows, columns = "" if a.ndim == 1 else "m", "" if b.ndim == 1 else "n"
    a, b = _whole_along(a, [-1]), _whole_along(b, [-1 - len(columns)])
    operands = [(a, rows + "k"), (b, "k" + columns)]
    return _blockwise(partial(_block, "matmul", True), la, operands, rows + columns, dtype)
