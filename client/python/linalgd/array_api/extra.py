"""What scientists need beyond the standard, under SciPy's and NumPy's names. All of it is batched and lazy."""

from __future__ import annotations

from typing import Any

from .. import _native
from .._client import client_of_device
from .._resident import Resident
from .._sparse import make_sparse
from ._scan import scan
from ._types import Axes, Operand

__all__ = [
    "cho_solve",
    "einsum",
    "expm",
    "index_add",
    "logsumexp",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "scan",
    "solve_banded",
    "solve_triangular",
    "sparse_matmul",
]


def cho_solve(factor: tuple[Resident, bool], b: Resident, /) -> Resident:
    """Solves from the pair (c, lower) of a Cholesky factor."""
    c, lower = factor
    return _native.cho_solve(c, lower, b)


def einsum(subscripts: str, /, *operands: Resident) -> Resident:
    """As `numpy.einsum`. It multiplies two operands at a time, the pair with the smallest result first."""
    return _native.einsum(subscripts, operands)


def expm(a: Resident, /) -> Resident:
    """The matrix exponential."""
    return _native.expm(a)


def index_add(x: Resident, indices: Resident, values: Operand, axis: int = 0) -> Resident:
    """A new array: x, with the values added at the indices along the axis. Those at equal indices all count."""
    return _native.index_add(x, indices, values, axis)


def logsumexp(x: Resident, /, axis: Axes = None, keepdims: bool = False) -> Resident:
    """log(sum(exp(x))), without overflow."""
    return _native.logsumexp(x, axis, keepdims)


def lstsq(a: Resident, b: Resident, /, *, min_norm: bool = False) -> Resident:
    """The x that minimizes a @ x - b. A rank-deficient item fails, unless `min_norm` asks for its shortest x."""
    return _native.lstsq(a, b, min_norm)


def lu_factor(a: Resident, /) -> tuple[Resident, ...]:
    """(lu, piv), with pivots that count from 0. A singular item fails in `lu_solve`."""
    return _native.lu_factor(a)


def lu_solve(factors: tuple[Resident, Resident], b: Resident, /) -> Resident:
    """Solves from the pair that `lu_factor` gave."""
    lu, pivots = factors
    return _native.lu_solve(lu, pivots, b)


def solve_banded(l_and_u: tuple[int, int], ab: Resident, b: Resident, /) -> Resident:
    """Solves with l diagonals below the main one and u above, stored as in SciPy."""
    below, above = l_and_u
    return _native.solve_banded(below, above, ab, b)


def solve_triangular(
    a: Resident, b: Resident, /, *, lower: bool | None = None, unit_diagonal: bool = False
) -> Resident:
    """Solves with one triangle of a: by default the upper, but a lower triangular a is then an error."""
    return _native.solve_triangular(a, b, lower, unit_diagonal)


def sparse_matmul(a: Any, x: Resident, /) -> Resident:
    """a @ x, for matrices from `Client.sparse` or from SciPy. Values that are resident do not travel again."""
    client = x.device if isinstance(x, Resident) else client_of_device()
    matrix = make_sparse(client, a, label="sparse_matmul: a")
    return _native.sparse_matmul(client._at_once({})._analysed(matrix.pattern, "sparse_matmul"), matrix.values, x)
