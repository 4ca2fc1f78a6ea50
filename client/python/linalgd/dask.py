"""Products, solves and decompositions of Dask arrays. Each block is a call to one of a client's daemons.

la = linalgd.connect(["gpu1:50051", "gpu2:50051"])
x = linalgd.dask.solve(la, a, b).compute()
"""

from functools import partial
from itertools import starmap
from types import EllipsisType
from typing import Any

import dask.array
import numpy as np

from ._client import Client
from ._dtypes import Array, refuse_sparse
from ._errors import ArgumentError, ConvergenceError, SingularError
from ._program.decompositions import Norm, QrMode, Uplo
from ._program.solvers import Structure
from ._results import like

__all__ = [
    "cholesky",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "matmul",
    "matrix_power",
    "matrix_rank",
    "pinv",
    "qr",
    "solve",
    "solve_banded",
    "svd",
    "svdvals",
]

_da: Any = dask.array  # Its releases differ in what they annotate.


def _batch_axes(array: Any, core_rank: int) -> tuple[str, ...]:
    """Numbered from the last, so that batches line up as in broadcasting."""
    return tuple(map(str, reversed(range(array.ndim - core_rank))))


def _operands(method: str, la: Client, given: dict[str, Any], **options: Any) -> tuple[list[Any], Any]:
    """The operands as Dask arrays, and the results of a step that checks them but never runs."""
    arrays = {}
    for name, operand in given.items():
        refuse_sparse(operand, f"{method}: {name}")
        arrays[name] = _da.asarray(operand)
        if np.isnan(arrays[name].shape).any():
            raise ArgumentError(
                f"{method}: the sizes of the blocks are unknown; call compute_chunk_sizes() first", "INVALID_TENSOR"
            )
    stand_ins = {name: np.broadcast_to(np.zeros((), array.dtype), array.shape) for name, array in arrays.items()}
    return list(arrays.values()), getattr(la._at_once({}), method)(**stand_ins, **options)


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


def _block(method: str, names: tuple[str, ...], check: bool, la: Client, *operands: Array, **options: Any) -> Any:
    """One array, or a tuple of them."""
    call = partial(getattr(la, method), **dict(zip(names, operands, strict=True)), **options)
    if check:
        try:
            made = call()
        except (SingularError, ConvergenceError) as error:
            error.args = (f"{error}, counting within one block",)
            raise
        results = list(map(np.asarray, made if isinstance(made, tuple) else [made]))
    else:
        *results, info = map(np.asarray, call(return_info=True))
        results[0][info > 0] = np.nan  # The daemon gives numbers for an item that is singular to working precision.
    if method in ("eig", "eigvals"):  # All blocks have one type, whatever their spectra.
        results = [result.astype(np.result_type(result.dtype, np.complex64), copy=False) for result in results]
    return results[0] if len(results) == 1 else tuple(results)


def _solution(method: str, la: Client, given: dict[str, Any], check: bool, **options: Any) -> Any:
    """The columns of b may stay in blocks."""
    (a, b), x = _operands(method, la, given, **options)
    columns = "" if b.ndim == 1 else "k"
    operands = [(_whole_along(a, [-2, -1]), "mn"), (_whole_along(b, [-1 - len(columns)]), "j" + columns)]
    return _blockwise(partial(_block, method, tuple(given), check, **options), la, operands, "n" + columns, x.dtype)


def _part(number: int | None, made: Any) -> Array:
    return np.asarray(made if number is None else made[number])


def _of_matrices(method: str, la: Client, given: dict[str, Any], check: bool, **options: Any) -> Any:
    """Of whole matrices. Several results come from one call for each block."""
    given = {name: operand for name, operand in given.items() if operand is not None or name != "b"}
    arrays, values = _operands(method, la, given, **options)
    if any(array.ndim < 2 for array in arrays):
        raise ArgumentError(f"{method}: a Dask array must have at least 2 axes", "SHAPE_MISMATCH")
    operands = [(_whole_along(array, [-2, -1]), "mn") for array in arrays]
    calls = _blockwise(partial(_block, method, tuple(given), check, **options), la, operands, "", object)
    batch = _batch_axes(calls, 0)

    def result(number: int | None, value: Any) -> Any:
        sizes = dict(zip("mn", value.shape[calls.ndim :], strict=False))
        meta = np.empty((0,) * value.ndim, value.dtype)
        return _da.blockwise(partial(_part, number), (*batch, *sizes), calls, batch, new_axes=sizes, meta=meta)

    return like(values, starmap(result, enumerate(values))) if isinstance(values, tuple) else result(None, values)


def solve(
    la: Client, a: Any, b: Any, *, assume_a: Structure = "gen", lower: bool | None = None, check: bool = True
) -> Any:
    """As `Client.solve`, lazily. Without `check`, an item that fails gives NaN rather than an error."""
    return _solution("solve", la, {"a": a, "b": b}, check, assume_a=assume_a, lower=lower)


def solve_banded(la: Client, l_and_u: tuple[int, int], ab: Any, b: Any, *, check: bool = True) -> Any:
    """As `Client.solve_banded`, lazily, with `check` as in `solve`."""
    return _solution("solve_banded", la, {"ab": ab, "b": b}, check, l_and_u=l_and_u)


def lstsq(
    la: Client, a: Any, b: Any, *, tolerance: float | None = None, min_norm: bool = False, check: bool = True
) -> Any:
    """As `Client.lstsq`, lazily, with `check` as in `solve`."""
    return _solution("lstsq", la, {"a": a, "b": b}, check, tolerance=tolerance, min_norm=min_norm)


def cholesky(la: Client, a: Any, *, lower: bool | None = None, check: bool = True) -> Any:
    """As `Client.cholesky`, lazily, with `check` as in `solve`."""
    return _of_matrices("cholesky", la, {"a": a}, check, lower=lower)


def inv(la: Client, a: Any, *, check: bool = True) -> Any:
    """As `Client.inv`, lazily, with `check` as in `solve`."""
    return _of_matrices("inv", la, {"a": a}, check)


def det(la: Client, a: Any) -> Any:
    """As `Client.det`, lazily."""
    return _of_matrices("det", la, {"a": a}, check=True)


def eigh(la: Client, a: Any, UPLO: Uplo | None = None, *, b: Any = None, check: bool = True) -> Any:
    """As `Client.eigh`, lazily, with `check` as in `solve`."""
    return _of_matrices("eigh", la, {"a": a, "b": b}, check, UPLO=UPLO)


def eigvalsh(la: Client, a: Any, UPLO: Uplo | None = None, *, b: Any = None, check: bool = True) -> Any:
    """As `Client.eigvalsh`, lazily, with `check` as in `solve`."""
    return _of_matrices("eigvalsh", la, {"a": a, "b": b}, check, UPLO=UPLO)


def eig(la: Client, a: Any, *, check: bool = True) -> Any:
    """As `Client.eig`, lazily and always complex, with `check` as in `solve`."""
    return _of_matrices("eig", la, {"a": a}, check)


def eigvals(la: Client, a: Any, *, check: bool = True) -> Any:
    """As `Client.eigvals`, lazily and always complex, with `check` as in `solve`."""
    return _of_matrices("eigvals", la, {"a": a}, check)


def svd(la: Client, a: Any, full_matrices: bool = True, compute_uv: bool = True, *, check: bool = True) -> Any:
    """As `Client.svd`, lazily, with `check` as in `solve`."""
    return _of_matrices("svd", la, {"a": a}, check, full_matrices=full_matrices, compute_uv=compute_uv)


def svdvals(la: Client, a: Any, *, check: bool = True) -> Any:
    """As `Client.svdvals`, lazily, with `check` as in `solve`."""
    return _of_matrices("svdvals", la, {"a": a}, check)


def qr(la: Client, a: Any, mode: QrMode = "reduced", *, check: bool = True) -> Any:
    """As `Client.qr`, lazily, with `check` as in `solve`."""
    return _of_matrices("qr", la, {"a": a}, check, mode=mode)


def pinv(
    la: Client,
    a: Any,
    rcond: float | None = None,
    hermitian: bool = False,
    rtol: float | EllipsisType | None = ...,
    *,
    check: bool = True,
) -> Any:
    """As `Client.pinv`, lazily, with `check` as in `solve`."""
    return _of_matrices("pinv", la, {"a": a}, check, rcond=rcond, hermitian=hermitian, rtol=rtol)


def matrix_rank(
    la: Client, A: Any, tol: float | None = None, hermitian: bool = False, *, rtol: float | None = None
) -> Any:
    """As `Client.matrix_rank`, lazily."""
    return _of_matrices("matrix_rank", la, {"A": A}, check=True, tol=tol, hermitian=hermitian, rtol=rtol)


def cond(la: Client, x: Any, p: Norm = None, *, check: bool = True) -> Any:
    """As `Client.cond`, lazily, with `check` as in `solve`."""
    return _of_matrices("cond", la, {"x": x}, check, p=p)


def matrix_power(la: Client, a: Any, n: int, *, check: bool = True) -> Any:
    """As `Client.matrix_power`, lazily, with `check` as in `solve`."""
    return _of_matrices("matrix_power", la, {"a": a}, check, n=n)


def expm(la: Client, a: Any, *, check: bool = True) -> Any:
    """As `Client.expm`, lazily, with `check` as in `solve`."""
    return _of_matrices("expm", la, {"a": a}, check)


def matmul(la: Client, a: Any, b: Any) -> Any:
    """As `Client.matmul`, lazily. Blocks are joined along the inner axis, so each sum is made on one daemon."""
    (a, b), c = _operands("matmul", la, {"a": a, "b": b})
    rows, columns = "" if a.ndim == 1 else "m", "" if b.ndim == 1 else "n"
    a, b = _whole_along(a, [-1]), _whole_along(b, [-1 - len(columns)])
    operands = [(a, rows + "k"), (b, "k" + columns)]
    return _blockwise(partial(_block, "matmul", ("a", "b"), True), la, operands, rows + columns, c.dtype)
