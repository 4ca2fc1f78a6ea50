"""Eigenvalues, singular values, QR and functions of a matrix, under NumPy's and SciPy's names."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import math
import operator
from functools import partial
from types import EllipsisType
from typing import Any, Literal, cast

import numpy as np

from .._errors import ArgumentError, DTypeError, MatrixShapeError
from .._native import Value, as_operand
from .._options import choose, threshold
from .._results import EighResult, EigResult, QRResult, SVDResult, like
from .products import matmul
from .recorder import Input, Operand, Recorder
from .solvers import Values, one_or_all

__all__ = [
    "cond",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "matrix_power",
    "matrix_rank",
    "pinv",
    "qr",
    "svd",
    "svdvals",
]

Uplo = Literal["L", "U", "l", "u"]
QrMode = Literal["reduced", "complete", "r", "raw"]
Norm = float | Literal["fro"] | None

_TRIANGLES = {"L": "lower", "U": "upper", "l": "lower", "u": "upper", None: None}
_QR_OPERATIONS = {"reduced": "qr", "complete": "qr", "r": "qr", "raw": "qr_raw"}
_NORMS = {
    None: None,
    2: "two",
    -2: "minus_two",
    1: "one",
    -1: "minus_one",
    math.inf: "infinity",
    -math.inf: "minus_infinity",
    "fro": "frobenius",
}
_LARGE_POWER = 2**62  # A step takes a power of 64 bits, and NumPy any.
_NUMPY_RCOND = 1e-15
_LARGEST_WIDENED = 1024  # Elements of a single-precision array.
_WIDER = {"f": np.dtype("d"), "F": np.dtype("D")}
_NARROWER = {"d": np.dtype("f"), "D": np.dtype("F")}
_REAL_SPECTRA_ARE_REAL = np.lib.NumpyVersion(np.__version__) < "2.5.0.dev0"  # From then on they are complex.


def eigh(
    p: Recorder, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, return_info: bool = False
) -> EighResult | Values:
    """As `numpy.linalg.eigh`: ascending eigenvalues w, and their vectors in the columns of v.

    Only the triangle that `UPLO` names is read. By default that is the lower, but an upper triangular matrix then
    raises `ArgumentError`. With a positive definite b, a v = b v diag(w) and v^H b v = I, as in `scipy.linalg.eigh`.

    An item with NaN or Inf raises `NotFiniteError`, one that does not converge `ConvergenceError`, and one whose b is
    not positive definite `SingularError`, unless `return_info` asks for (w, v, info).
    """
    return _named(EighResult, _of_hermitian(p, "eigh", a, UPLO, b, return_info), return_info)


def eigvalsh(
    p: Recorder, a: Input, UPLO: Uplo | None = None, *, b: Input | None = None, return_info: bool = False
) -> Value | Values:
    """The eigenvalues of `eigh`, for less work."""
    return one_or_all(_of_hermitian(p, "eigvalsh", a, UPLO, b, return_info))


def eig(p: Recorder, a: Input, *, return_info: bool = False) -> EigResult | Values:
    """As `numpy.linalg.eig`: eigenvalues in no set order, and their vectors, with failed items as in `eigh`.

    Both are complex. But if the installed NumPy is older than 2.5, then as there, a real a whose eigenvalues are all
    real gives real arrays; never with `keep` or `out`, or in a program.
    """
    return _named(EigResult, _of_general(p, "eig", a, return_info), return_info)


def eigvals(p: Recorder, a: Input, *, return_info: bool = False) -> Value | Values:
    """The eigenvalues of `eig`, for less work."""
    return one_or_all(_of_general(p, "eigvals", a, return_info))


def svd(
    p: Recorder,
    a: Input,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    return_info: bool = False,
) -> SVDResult | Values:
    """As `numpy.linalg.svd`: (U, S, Vh) with descending S, or without `compute_uv` only S.

    `hermitian` is only a hint, and all of a is read. Failed items are as in `eigh`.
    """
    matrix = as_operand(a, "svd: a")
    if hermitian and matrix.ndim > 1 and matrix.shape[-1] != matrix.shape[-2]:
        rule = f"a must be square to be Hermitian, but its shape is {matrix.shape}"
        raise MatrixShapeError(f"svd: {rule}", "SHAPE_MISMATCH")
    operation, attributes = ("svd", {"full_matrices": bool(full_matrices)}) if compute_uv else ("svdvals", {})
    return _named(SVDResult, _decompose(p, "svd", operation, matrix, attributes, return_info), return_info)


def svdvals(p: Recorder, a: Input, *, return_info: bool = False) -> Value | Values:
    """The singular values of `svd`, for less work."""
    return one_or_all(_decompose(p, "svdvals", "svdvals", a, {}, return_info))


def qr(p: Recorder, a: Input, mode: QrMode = "reduced", *, return_info: bool = False) -> QRResult | Values:
    """As `numpy.linalg.qr`: (Q, R), with a square Q in mode "complete"; in mode "r" only R; in mode "raw" (h, tau).

    An item with NaN or Inf raises `NotFiniteError`, unless `return_info` asks for info after the results.
    """
    if choose("mode", mode, _QR_OPERATIONS) == "qr_raw":
        return _decompose(p, "qr", "qr_raw", a, {}, return_info)
    values = _decompose(p, "qr", "qr", a, {"mode": mode}, return_info)
    return _named(QRResult, values[1:] if mode == "r" else values, return_info)


def pinv(
    p: Recorder,
    a: Input,
    rcond: float | None = None,
    hermitian: bool = False,
    rtol: float | EllipsisType | None = ...,
    *,
    return_info: bool = False,
) -> Value | Values:
    """As `numpy.linalg.pinv`, with failed items as in `eigh`. `hermitian` reads only the lower triangle.

    A singular value counts as zero unless it is above `rcond`, or `rtol`, times its item's largest. The default is
    1e-15 in double precision. In single precision, or with `rtol=None`, it is max(m, n) epsilon; but in single
    precision at most (min(m, n) + 8 sqrt(max(m, n))) epsilon.
    """
    matrix = as_operand(a, "pinv: a")
    if rcond is not None and rtol is not ... and rtol is not None:
        raise ArgumentError("pinv: `rtol` and `rcond` can't be both set.", "INVALID_PARAMETER")
    if rcond is not None:
        cutoff = _cutoff("rcond", rcond)
    elif rtol is ...:
        cutoff = _NUMPY_RCOND if _is_double(matrix) else None
    else:
        cutoff = _cutoff("rtol", rtol)
    attributes = {"rtol": cutoff, "hermitian": bool(hermitian)}
    return one_or_all(p._step("pinv", "pinv", {"a": matrix}, attributes, not return_info))


def matrix_rank(
    p: Recorder,
    A: Input,
    tol: float | None = None,
    hermitian: bool = False,
    *,
    rtol: float | None = None,
    return_info: bool = False,
) -> Value | Values:
    """As `numpy.linalg.matrix_rank`: how many singular values are above `tol`, or `rtol` times their item's largest.

    `rtol` is by default max(m, n) epsilon. `hermitian` and failed items are as in `pinv`.
    """
    if tol is not None and rtol is not None:
        raise ArgumentError("matrix_rank: `tol` and `rtol` can't be both set.", "INVALID_PARAMETER")
    matrix = as_operand(A, "matrix_rank: a")
    attributes = {"atol": _cutoff("tol", tol), "rtol": _cutoff("rtol", rtol), "hermitian": bool(hermitian)}
    while matrix.ndim < 2:  # As in NumPy, a vector or a number has rank 1 unless it is all zeros.
        matrix, attributes = matrix[..., None], {"atol": 0.0}
    return one_or_all(p._step("matrix_rank", "matrix_rank", {"a": matrix}, attributes, not return_info))


def cond(recorder: Recorder, /, x: Input, p: Norm = None, *, return_info: bool = False) -> Value | Values:
    """As `numpy.linalg.cond`, in the norm p: 2, 1, inf, their negatives, or "fro". Failed items are as in `eigh`.

    A singular item gives Inf or a huge number, or with p = -2 its reciprocal, and no error.
    """
    return one_or_all(recorder._step("cond", "cond", {"a": x}, {"norm": choose("p", p, _NORMS)}, not return_info))


def matrix_power(p: Recorder, a: Input, n: int, *, return_info: bool = False) -> Value | Values:
    """As `numpy.linalg.matrix_power`, but integers count as float64. For n < 0, singular items are as in `inv`."""
    try:
        power = operator.index(n)
    except TypeError:
        raise DTypeError(f"matrix_power: n must be an integer, but is {n!r}", "INVALID_PARAMETER") from None
    if abs(power) < 2 * _LARGE_POWER:
        return one_or_all(p._step("matrix_power", "matrix_power", {"a": a}, {"power": power}, not return_info))
    base, *info = p._step("matrix_power", "matrix_power", {"a": a}, {"power": 1 if power > 0 else -1}, not return_info)
    high, low = divmod(abs(power), _LARGE_POWER)
    raised: Any = partial(matrix_power, p)
    return one_or_all((matmul(p, raised(raised(base, _LARGE_POWER), high), raised(base, low)), *info))


def expm(p: Recorder, a: Input, *, return_info: bool = False) -> Value | Values:
    """As `scipy.linalg.expm`: the matrix exponential.

    An item that holds NaN or Inf, or overflows, raises `NotFiniteError`, unless `return_info` asks for (e, info).
    """
    return one_or_all(p._step("expm", "expm", {"a": a}, {}, not return_info))


def _decompose(
    p: Recorder, label: str, operation: str, a: Input, attributes: dict[str, Any], return_info: bool
) -> tuple[Value, ...]:
    """NumPy decomposes in double precision and rounds, and programs written for it may count on those digits.

    For a small array they cost little beside the round trip.
    """
    if not (isinstance(a, np.ndarray) and a.size <= _LARGEST_WIDENED and a.dtype.char in _WIDER):
        return p._step(label, operation, {"a": a}, attributes, not return_info)
    results = p._step(label, operation, {"a": a.astype(_WIDER[a.dtype.char])}, attributes, not return_info)
    return tuple(p._cast(x, _NARROWER[x.dtype.char]) if x.dtype.char in _NARROWER else x for x in results)


def _named(kind: type, values: tuple[Value, ...], return_info: bool) -> Values:
    """A lone result is no tuple; the stubs say for which arguments."""
    return cast(Values, one_or_all(values) if return_info or len(values) == 1 else kind(*values))


def _of_hermitian(
    p: Recorder, name: str, a: Input, uplo: Uplo | None, b: Input | None, return_info: bool
) -> tuple[Value, ...]:
    if not isinstance(uplo, str | None):  # SciPy has b in this place.
        rule = f"UPLO must be 'L' or 'U', but is of type {type(uplo).__name__}; pass a second matrix as b=b"
        raise ArgumentError(f"{name}: {rule}", "INVALID_PARAMETER")
    attributes = {"triangle": choose("UPLO", uplo, _TRIANGLES)}
    if b is None:
        return _decompose(p, name, name, a, attributes, return_info)
    return p._step(name, name, {"a": a, "b": b}, attributes, not return_info)


def _of_general(p: Recorder, name: str, a: Input, return_info: bool) -> tuple[Value, ...]:
    matrix = as_operand(a, f"{name}: a")
    if _REAL_SPECTRA_ARE_REAL and matrix.dtype.kind != "c":
        p._on_arrival = _real_if_all_are
    return _decompose(p, name, name, matrix, {}, return_info)


def _real_if_all_are(results: Any) -> Any:
    parts = results if isinstance(results, tuple) else (results,)
    # The NaN of a failed item does not count.
    if any((np.abs(part.imag) > 0).any() for part in parts if part.dtype.kind == "c"):
        return results
    real = [part.real.copy() for part in parts]
    return like(results, real) if parts is results else real[0]


def _is_double(matrix: Operand) -> bool:
    """Whether the daemon computes in double precision, as it does for integers."""
    return matrix.dtype.kind in "biu" or matrix.dtype.char in "dD"


def _cutoff(name: str, value: Any) -> float | None:
    if np.ndim(value):
        rule = "must be one number for the whole batch; for one per item, call svd and compare its values"
        raise ArgumentError(f"{name} {rule}", "INVALID_PARAMETER")
    return threshold(name, value.item() if isinstance(value, np.ndarray) else value)
