"""Dense factorizations and solves, under NumPy's and SciPy's names."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import operator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._errors import ArgumentError, DTypeError, MissingArgumentError
from .._native import Value, as_operand, swapped
from .._options import choose, threshold
from .._results import Slogdet, SolveReport
from .._sparse import Sparse
from .products import PRECISIONS, TRANSPOSES, Trans
from .recorder import Input, Operand, Recorder, SparseInput

__all__ = [
    "cho_solve",
    "cholesky",
    "det",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_triangular",
    "swap_rows",
]

Factors = tuple[Input, Input]
Lower = bool | np.bool_ | NDArray[np.bool_]
CholeskyFactor = tuple[Input, Lower]
Structure = Literal["gen", "general", "pos", "positive definite"]
SolvePrecision = Literal["full", "refined"]
Values = tuple[Any, ...]  # What a step gives when its caller asks for reports.

_IS_POSITIVE = {"gen": False, "general": False, "pos": True, "positive definite": True}


def solve(
    p: Recorder,
    a: Input,
    b: Input,
    trans: Trans = "N",
    *,
    assume_a: Structure = "gen",
    lower: bool | None = None,
    precision: SolvePrecision = "full",
    report: bool = False,
    return_info: bool = False,
) -> Value | Values:
    """As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.

    An item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for
    (x, info), or `report` for (x, SolveReport), which bounds the error of x.

    With `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its
    upper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.

    With `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and
    refine x to the usual accuracy.
    """
    if report and return_info:
        raise ArgumentError("solve: a report has the info, so leave out return_info", "INVALID_PARAMETER")
    matrix, operation, permission = as_operand(a, "solve: a"), "solve", choose("precision", precision, PRECISIONS)
    if permission == "tf32":  # And "refined" only permits.
        raise ArgumentError("solve: precision tf32 is only for gemm", "INVALID_PARAMETER")
    attributes: dict[str, Any] = {
        "trans": choose("trans", trans, TRANSPOSES),
        "precision": None if report else permission,
    }
    if choose("assume_a", assume_a, _IS_POSITIVE):
        # A Hermitian matrix is its own adjoint, and a real one its own transpose.
        is_flipped = attributes["trans"] == "transpose" and matrix.dtype.kind == "c"
        operation, attributes = "positive_solve", _solve_triangle(lower, is_flipped)
        if is_flipped:
            matrix = matrix.transpose(swapped(matrix.ndim)) if isinstance(matrix, np.ndarray) else matrix.mT
    if report:
        x, *reports = p._step("solve", f"{operation}_with_report", {"a": matrix, "b": b}, attributes, False)
        return x, SolveReport(*reports)
    return one_or_all(p._step("solve", operation, {"a": matrix, "b": b}, attributes, not return_info))


def solve_triangular(
    p: Recorder,
    a: Input | SparseInput,
    b: Input,
    *,
    lower: bool | None = None,
    trans: Trans = "N",
    unit_diagonal: bool = False,
    tolerance: float = 0,
    return_info: bool = False,
    return_rows: bool = False,
) -> Value | Values:
    """Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.

    For a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A
    zero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is
    required, and singular items, `tolerance` and `return_rows` are as in `ilu0`.
    """
    matrix, operation = p._matrix(a, "solve_triangular: a"), "triangular_solve"
    attributes: dict[str, Any] = {"trans": choose("trans", trans, TRANSPOSES), "unit_diagonal": bool(unit_diagonal)}
    if isinstance(matrix, Sparse):
        if lower is None:
            rule = "with a sparse a, the keyword argument 'lower' is required"
            raise MissingArgumentError(f"solve_triangular: {rule}", "INVALID_PARAMETER")
        operation = "sparse_triangular_solve"
        attributes |= {"triangle": _triangle(lower), "tolerance": threshold("tolerance", tolerance)}
    elif tolerance != 0 or return_rows:
        raise ArgumentError("solve_triangular: tolerance and return_rows are only for a sparse a", "INVALID_PARAMETER")
    else:
        attributes |= _solve_triangle(lower)
    values = p._step("solve_triangular", operation, {"a": matrix, "b": b}, attributes, not (return_info or return_rows))
    return one_or_all(values if return_rows else values[:2])


def solve_banded(
    p: Recorder, l_and_u: tuple[int, int], ab: Input, b: Input, *, return_info: bool = False
) -> Value | Values:
    """As `scipy.linalg.solve_banded`, for l diagonals below the main one and u above: a[i, j] is ab[u + i - j, j].

    b and singular items are as in `solve`, but NaN or Inf within the band raises `NotFiniteError`.
    """
    try:
        lower, upper = map(operator.index, l_and_u)
    except (TypeError, ValueError):
        rule = "the first argument is the pair of integers (l, u), which count the diagonals below and above"
        raise ArgumentError(f"solve_banded: {rule}", "INVALID_PARAMETER") from None
    attributes = {"lower": lower, "upper": upper}
    return one_or_all(p._step("solve_banded", "solve_banded", {"ab": ab, "b": b}, attributes, not return_info))


def lstsq(
    p: Recorder,
    a: Input,
    b: Input,
    *,
    tolerance: float | None = None,
    min_norm: bool = False,
    return_info: bool = False,
) -> Value | Values:
    """The x that minimizes each column of a x - b; for a wide a, the shortest such x. b is as in `solve`.

    An item is rank deficient if, with its columns (or rows, if they are fewer) scaled to length 1, it has a singular
    value of at most `tolerance`, by default 4 sqrt(max(m, n)) epsilon. That raises `SingularError`, unless
    `return_info` asks for (x, info).

    With `min_norm`, such an item gets its shortest solution, by the SVD. `tolerance` is then the `rcond` of
    `numpy.linalg.lstsq`, by default as `rtol=None` in `pinv`.
    """
    attributes = {"tolerance": threshold("tolerance", tolerance), "min_norm": bool(min_norm) or None}
    return one_or_all(p._step("lstsq", "least_squares", {"a": a, "b": b}, attributes, not return_info))


def lu_factor(p: Recorder, a: Input, *, return_info: bool = False) -> tuple[Value, Value] | Values:
    """As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.

    A singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).
    """
    lu, pivots, *info = p._step("lu_factor", "lu_factor", {"a": a}, {}, not return_info)
    return (lu, p._from_zero(pivots), *info)


def lu_solve(p: Recorder, factors: Factors, b: Input, trans: Trans = 0, *, return_info: bool = False) -> Value | Values:
    """As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`."""
    if not isinstance(factors, tuple | list) or len(factors) != 2:
        rule = "the first argument is the pair (lu, piv) that lu_factor gave"
        raise ArgumentError(f"lu_solve: {rule}", "INVALID_PARAMETER")
    lu, pivots = as_operand(factors[0], "lu_solve: lu"), as_operand(factors[1], "lu_solve: piv")
    _check_pivots("lu_solve", pivots, lu.shape[-1] if lu.shape else 0, slice(None))
    attributes = {"trans": choose("trans", trans, TRANSPOSES)}
    return one_or_all(p._step("lu_solve", "lu_solve", {"a": lu, "piv": pivots, "b": b}, attributes, not return_info))


def swap_rows(
    p: Recorder, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False
) -> Value:
    """Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that."""
    matrix, pivots = as_operand(a, "swap_rows: a"), as_operand(piv, "swap_rows: piv")
    rows = matrix.shape[-min(matrix.ndim, 2)] if matrix.shape else 0
    count = pivots.shape[-1] if pivots.shape else 0
    stop = count if stop is None else stop
    are_whole = isinstance(start, int | np.integer) and isinstance(stop, int | np.integer)
    if not (are_whole and 0 <= start <= stop <= min(rows, count)):
        rule = f"with {rows} rows and {count} pivots, 0 <= start <= stop <= {min(rows, count)} must hold"
        raise ArgumentError(f"swap_rows: {rule}, but they are {start!r} and {stop!r}", "INVALID_PARAMETER")
    _check_pivots("swap_rows", pivots, rows, slice(start, stop))
    attributes = {"k1": operator.index(start) + 1, "k2": operator.index(stop), "increment": -1 if reverse else 1}
    return p._step("swap_rows", "swap_rows", {"a": matrix, "piv": pivots}, attributes, False)[0]


def cholesky(p: Recorder, a: Input, *, lower: bool | None = None, return_info: bool = False) -> Value | Values:
    """As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.

    Given `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;
    anything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless
    `return_info` asks for (c, info).
    """
    attributes = {"triangle": None if lower is None else _triangle(lower)}
    return one_or_all(p._step("cholesky", "cholesky", {"a": a}, attributes, not return_info))


def cho_solve(p: Recorder, factor: CholeskyFactor, b: Input, *, return_info: bool = False) -> Value | Values:
    """As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.

    If the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises
    `ArgumentError`.
    """
    is_pair = isinstance(factor, tuple | list) and len(factor) == 2
    if not (is_pair and (isinstance(factor[1], int) or getattr(factor[1], "dtype", None) == np.bool_)):
        rule = "the first argument is the pair (c, lower), such as (cholesky(a), True)"
        raise ArgumentError(f"cho_solve: {rule}", "INVALID_PARAMETER")
    c, triangle = as_operand(factor[0], "cho_solve: c"), _triangle(factor[1])
    lower, other = triangle == "lower", _triangle(triangle != "lower")
    # One entry of each item often shows that the triangle is filled, and spares the daemon a pass.
    is_filled = (
        isinstance(c, np.ndarray)
        and c.ndim > 1
        and min(c.shape[-2:]) > 1
        and np.all(c[..., int(lower), int(not lower)])
    )
    attributes = {"triangle": triangle, "check_triangle": not is_filled}
    values = p._step("cho_solve", "cholesky_solve", {"a": c, "b": b}, attributes, not return_info)
    p._refusals[p._step_count - 1] = (
        f"(c, {lower}) reads the {triangle} triangle, but c holds a matrix that is {other} triangular; pass "
        f"(c, {not lower}), or if the factor is diagonal, clear its {other} triangle"
    )
    return one_or_all(values)


def inv(p: Recorder, a: Input, *, return_info: bool = False) -> Value | Values:
    """As `numpy.linalg.inv`, with singular items as in `solve`."""
    return one_or_all(p._step("inv", "inverse", {"a": a}, {}, not return_info))


def det(p: Recorder, a: Input, *, return_info: bool = False) -> Value | Values:
    """As `numpy.linalg.det`. A singular item gives 0, and no error."""
    determinant, info = p._step("det", "det", {"a": a}, {}, False)
    return (determinant, info) if return_info else determinant


def slogdet(p: Recorder, a: Input, *, return_info: bool = False) -> Slogdet | Values:
    """As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error."""
    sign, logabsdet, info = p._step("slogdet", "slogdet", {"a": a}, {}, False)
    return (sign, logabsdet, info) if return_info else Slogdet(sign, logabsdet)


def one_or_all(values: tuple[Value, ...]) -> Value | Values:
    return values[0] if len(values) == 1 else values


def _triangle(lower: Lower) -> str:
    """Newer releases of SciPy's `cho_factor` give an array, with a flag for each item."""
    if isinstance(lower, np.ndarray) and lower.dtype == np.bool_:
        if lower.any() and not lower.all():
            rule = "lower must be the same for every item, but is both True and False"
            raise ArgumentError(rule, "INVALID_PARAMETER")
        lower = bool(lower.any())
    return choose("lower", lower, {True: "lower", False: "upper"})


def _solve_triangle(lower: Lower | None, is_flipped: bool = False) -> dict[str, Any]:
    """A solve reads the upper triangle by default, as in SciPy, and has the daemon check that this is no mistake."""
    is_lower = lower is not None and _triangle(lower) == "lower"
    return {"triangle": _triangle(is_lower != is_flipped), "check_triangle": lower is None}


def _check_pivots(label: str, pivots: Operand, rows: int, used: slice) -> None:
    if pivots.dtype.kind not in "iu" and 0 not in pivots.shape:
        raise DTypeError(f"{label}: piv must hold integers, but its type is {pivots.dtype}", "UNSUPPORTED_DTYPE")
    if isinstance(pivots, np.ndarray) and pivots.ndim and (part := pivots[..., used]).size:
        for extreme in (int(part.min()), int(part.max())):
            if not 0 <= extreme < rows:
                rule = f"pivots are rows from 0 to {rows - 1}, as in SciPy, but one is {extreme}"
                raise ArgumentError(f"{label}: {rule}", "INDEX_OUT_OF_RANGE")
