"""The standard's extension for linear algebra. A failed item raises when a result that depends on it is read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .. import _native
from .._dtypes import DType
from .._errors import ArgumentError
from .._options import choose
from .._resident import Resident
from ._types import Axes

__all__ = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


class EigResult(NamedTuple):
    eigenvalues: Resident
    eigenvectors: Resident


class QRResult(NamedTuple):
    Q: Resident
    R: Resident


class SlogdetResult(NamedTuple):
    sign: Resident
    logabsdet: Resident


class SVDResult(NamedTuple):
    U: Resident
    S: Resident
    Vh: Resident


def cholesky(x: Resident, /, *, upper: bool = False) -> Resident:
    """The factor of a positive definite matrix."""
    return _native.cholesky(x, upper)


def cross(x1: Resident, x2: Resident, /, *, axis: int = -1) -> Resident:
    """The cross product of vectors of length 3."""
    return _native.cross(x1, x2, axis)


def det(x: Resident, /) -> Resident:
    """The determinant. A singular item gives 0."""
    return _native.det(x)


def diagonal(x: Resident, /, *, offset: int = 0) -> Resident:
    """A view of a diagonal of each matrix."""
    return _native.diagonal(x, offset)


def eig(x: Resident, /) -> EigResult:
    """Eigenvalues in no set order, and their vectors. Both are complex."""
    return EigResult(*_native.eig(x))


def eigh(x: Resident, /) -> EigResult:
    """Ascending eigenvalues of a Hermitian matrix, from its lower triangle, and their vectors."""
    return EigResult(*_native.eigh(x))


def eigvals(x: Resident, /) -> Resident:
    """The eigenvalues of `eig`, for less work."""
    return _native.eigvals(x)


def eigvalsh(x: Resident, /) -> Resident:
    """The eigenvalues of `eigh`, for less work."""
    return _native.eigvalsh(x)


def inv(x: Resident, /) -> Resident:
    """The inverse."""
    return _native.inv(x)


def matmul(x1: Resident, x2: Resident, /) -> Resident:
    """The matrix product. An operand with one axis is a vector."""
    return _native.matmul(x1, x2)


def matrix_norm(
    x: Resident, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Resident:
    """A norm of each matrix, which overflows only if its value does."""
    if ord is None or ord == "fro":
        return _native.vector_norm(x, (-2, -1), keepdims, 2)
    if isinstance(ord, str):
        return choose("ord", ord, {"nuc": _native.nuclear_norm})(x, keepdims)
    return _native.matrix_norm(x, ord, keepdims)


def matrix_power(x: Resident, n: int, /) -> Resident:
    """The n-th power, for any integer n."""
    return _native.matrix_power(x, n)


def matrix_rank(x: Resident, /, *, rtol: float | Resident | None = None) -> Resident:
    """How many singular values are above `rtol` times the largest."""
    return _native.matrix_rank(x, rtol)


def matrix_transpose(x: Resident, /) -> Resident:
    """A view with the last two axes exchanged."""
    return _native.matrix_transpose(x)


def outer(x1: Resident, x2: Resident, /) -> Resident:
    """The outer product of two vectors."""
    if (x1.ndim, x2.ndim) != (1, 1):
        raise ArgumentError(f"outer takes vectors, but the shapes are {x1.shape} and {x2.shape}", "SHAPE_MISMATCH")
    return _native.multiply(x1[:, None], x2)


def pinv(x: Resident, /, *, rtol: float | Resident | None = None) -> Resident:
    """The pseudo-inverse, without the singular values that `matrix_rank` leaves out."""
    return _native.pinv(x, rtol)


def qr(x: Resident, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Q with orthonormal columns, and an upper triangular R."""
    return QRResult(*_native.qr(x, choose("mode", mode, {"reduced": False, "complete": True})))


def slogdet(x: Resident, /) -> SlogdetResult:
    """The determinant's sign, and the logarithm of its absolute value."""
    return SlogdetResult(*_native.slogdet(x))


def solve(x1: Resident, x2: Resident, /) -> Resident:
    """The x with x1 @ x = x2. x2 is a vector only if it has one axis."""
    return _native.solve(x1, x2)


def svd(x: Resident, /, *, full_matrices: bool = True) -> SVDResult:
    """U, descending singular values, and Vh."""
    return SVDResult(*_native.svd(x, full_matrices))


def svdvals(x: Resident, /) -> Resident:
    """The singular values of `svd`, for less work."""
    return _native.svdvals(x)


def tensordot(x1: Resident, x2: Resident, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Resident:
    """Sums products over the last axes of x1 and the first of x2, or over those that are named."""
    if isinstance(axes, Sequence):
        return _native.tensordot(x1, x2, *axes)
    if axes < 0:
        raise ArgumentError(f"tensordot: axes must not be negative, but is {axes}", "INVALID_PARAMETER")
    return _native.tensordot(x1, x2, range(-axes, 0), range(axes))


def trace(x: Resident, /, *, offset: int = 0, dtype: DType | None = None) -> Resident:
    """The sum of a diagonal of each matrix."""
    return _native.trace(x, offset, dtype)


def vecdot(x1: Resident, x2: Resident, /, *, axis: int = -1) -> Resident:
    """The sum of conj(x1) * x2 along an axis."""
    return _native.vecdot(x1, x2, axis)


def vector_norm(x: Resident, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Resident:
    """A norm over any axes, which overflows only if its value does."""
    return _native.vector_norm(x, axis, keepdims, ord)
