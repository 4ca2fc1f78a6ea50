"""Dense factorizations and solves, as steps of a program. `Client` documents their arguments."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import operator
from typing import Any, Literal, TypeGuard, overload

import numpy as np
from numpy.typing import NDArray

from . import _wire
from ._dtypes import FLOAT64, INT32, DType
from ._errors import ArgumentError
from ._geometry import swapped
from ._graph import Value
from ._leases import Stored
from ._operations import TRANSPOSES, Input, Operations, Trans, precision_field
from ._options import choose, threshold_field
from ._recorder import Matrix, Operand, Recorder
from ._results import Slogdet, SolveReport

Factors = tuple[Input, Input]
Lower = bool | np.bool_ | NDArray[np.bool_]
CholeskyFactor = tuple[Input, Lower]
Structure = Literal["gen", "general", "pos", "positive definite"]
SolvePrecision = Literal["full", "refined"]

_IS_POSITIVE = {"gen": False, "general": False, "pos": True, "positive definite": True}
_INFO: dict[str, tuple[str, DType]] = {"info": ("", INT32)}
_REPORT: dict[str, tuple[str, DType]] = _INFO | dict.fromkeys(("backward_error", "rcond", "error_bound"), ("", FLOAT64))
_SOLVES_FOR_RCOND = 5


def _is_flag_array(value: object) -> TypeGuard[NDArray[np.bool_]]:
    return isinstance(value, np.ndarray) and value.dtype == np.bool_


def _one_triangle(lower: Lower) -> Lower:
    """Newer releases of SciPy's `cho_factor` give an array, with a flag for each item."""
    if not _is_flag_array(lower):
        return lower
    if lower.any() and not lower.all():
        raise ArgumentError("lower must be the same for every item, but is both True and False", "INVALID_PARAMETER")
    return bool(lower.any())


def triangle_field(lower: Lower) -> dict[str, Any]:
    return {"triangle": choose("lower", _one_triangle(lower), _wire.TRIANGLES_BY_LOWER)}


def _solve_triangle_fields(lower: Lower | None, *, flipped: bool = False) -> dict[str, Any]:
    """A solve reads the upper triangle by default, as in SciPy, and has the daemon check that this is no mistake."""
    fields = triangle_field(False if lower is None else lower)
    if flipped:
        fields = triangle_field(lower is None or not _one_triangle(lower))
    return fields | {"check_triangle": lower is None}


def vectors_hint(matrix: Matrix, right: Operand) -> str:
    vectors = len(right.shape) > 1 and right.shape == matrix.shape[:-1]
    return "; for a batch of vectors, pass b[..., None]" if vectors else ""


def _trans_field(trans: Trans) -> dict[str, Any]:
    return {"trans": choose("trans", trans, TRANSPOSES)}


def _transposed(matrix: Operand) -> Operand:
    if isinstance(matrix, Value):
        return matrix.mT
    axes = swapped(len(matrix.shape))
    return matrix.arranged(axes) if isinstance(matrix, Stored) else matrix.transpose(axes)


def _solution(
    step: Recorder,
    left: tuple[str, Operand, str],
    b: Input,
    attributes: dict[str, Any],
    cost: str,
    *,
    pivots: Operand | None = None,
    reports: dict[str, tuple[str, DType]] = _INFO,
) -> list[Value]:
    """`left` is the matrix's name, itself, and its axes."""
    name, matrix, axes = left
    rows, unknowns = axes[0], axes[1]
    right = step.operand("b", b)
    common, _ = step.dtypes([matrix, right])
    columns = "" if len(right.shape) == 1 else "k"
    operands = {name: (matrix, axes, common), "b": (right, rows + columns, common)}
    if pivots is not None:
        operands["pivots"] = (pivots, "n", INT32)
    results = {"x": (unknowns + columns, common), **reports}
    sizes = {"e": _SOLVES_FOR_RCOND}
    return step.record(operands, results, attributes, cost, sizes=sizes, hint=vectors_hint(matrix, right))


def _square(step: Recorder, a: Input) -> tuple[dict[str, tuple[Operand, str, DType]], DType]:
    """The operands of a step that takes one square matrix, and their type."""
    matrix = step.operand("a", a)
    common, _ = step.dtypes([matrix])
    return {"a": (matrix, "nn", common)}, common


class SolverOperations(Operations):
    @overload
    def solve(
        self,
        a: Input,
        b: Input,
        trans: Trans = "N",
        *,
        assume_a: Structure = "gen",
        lower: bool | None = None,
        precision: SolvePrecision = "full",
        report: Literal[False] = False,
        return_info: Literal[False] = False,
    ) -> Value: ...
    @overload
    def solve(
        self,
        a: Input,
        b: Input,
        trans: Trans = "N",
        *,
        assume_a: Structure = "gen",
        lower: bool | None = None,
        precision: SolvePrecision = "full",
        report: Literal[True],
    ) -> tuple[Value, SolveReport]: ...
    @overload
    def solve(
        self,
        a: Input,
        b: Input,
        trans: Trans = "N",
        *,
        assume_a: Structure = "gen",
        lower: bool | None = None,
        precision: SolvePrecision = "full",
        report: bool = False,
        return_info: bool = False,
    ) -> Any: ...
    def solve(
        self,
        a: Input,
        b: Input,
        trans: Trans = "N",
        *,
        assume_a: Structure = "gen",
        lower: bool | None = None,
        precision: SolvePrecision = "full",
        report: bool = False,
        return_info: bool = False,
    ) -> Any:
        if report and return_info:
            raise ArgumentError("solve: a report has the info, so leave out return_info", "INVALID_PARAMETER")
        positive = choose("assume_a", assume_a, _IS_POSITIVE)
        operation = f"{'positive_' if positive else ''}solve{'_with_report' if report else ''}"
        step = Recorder(self._graph, operation, "solve")
        matrix, attributes, permission = step.operand("a", a), _trans_field(trans), precision_field(precision)
        if operation == "solve":
            attributes |= permission
        elif precision == "tf32":  # type: ignore[comparison-overlap]  # And "refined" only permits.
            raise ArgumentError("solve: precision tf32 is only for products", "INVALID_PARAMETER")
        if positive:
            # A Hermitian matrix is its own adjoint, and a real one its own transpose.
            is_flipped = attributes["trans"] == TRANSPOSES["T"] and matrix.dtype.kind == "c"
            attributes = _solve_triangle_fields(lower, flipped=is_flipped)
            if is_flipped:
                matrix = _transposed(matrix)
        if report:
            x, *reports = _solution(step, ("a", matrix, "nn"), b, attributes, "nnn nnk nnk nne", reports=_REPORT)
            return x, SolveReport(*reports)
        return self._with_info(step, _solution(step, ("a", matrix, "nn"), b, attributes, "nnn nnk"), return_info)

    @overload
    def lstsq(
        self, a: Input, b: Input, *, tolerance: float | None = None, return_info: Literal[False] = False
    ) -> Value: ...
    @overload
    def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, return_info: bool) -> Any: ...
    def lstsq(self, a: Input, b: Input, *, tolerance: float | None = None, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "least_squares", "lstsq")
        matrix = step.operand("a", a)
        if len(matrix.shape) >= 2 and matrix.shape[-2] < matrix.shape[-1]:
            rule = f"a needs at least as many rows as columns, but its shape is {matrix.shape}"
            raise ArgumentError(f"lstsq: {rule}", "SHAPE_MISMATCH")
        attributes = {} if tolerance is None else threshold_field("tolerance", tolerance)
        return self._with_info(step, _solution(step, ("a", matrix, "mn"), b, attributes, "mnn mnk mnk"), return_info)

    @overload
    def lu_factor(self, a: Input, *, return_info: Literal[False] = False) -> tuple[Value, Value]: ...
    @overload
    def lu_factor(self, a: Input, *, return_info: bool) -> Any: ...
    def lu_factor(self, a: Input, *, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "lu_factor")
        matrix = step.operand("a", a)
        common, _ = step.dtypes([matrix])
        results = {"lu": ("mn", common), "pivots": ("r", INT32), **_INFO}
        sizes = {"r": min(matrix.shape[-2:], default=0)}
        values = step.record({"a": (matrix, "mn", common)}, results, {}, "mnr", sizes=sizes)
        return self._with_info(step, values, return_info)

    @overload
    def lu_solve(
        self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: Literal[False] = False
    ) -> Value: ...
    @overload
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: bool) -> Any: ...
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "lu_solve")
        if not isinstance(factors, tuple | list) or len(factors) != 2:
            raise ArgumentError(
                "lu_solve: the first argument is the pair (lu, piv) that lu_factor gave", "INVALID_PARAMETER"
            )
        lu = step.operand("lu", factors[0])
        pivots = step.pivots(factors[1], lu.shape[-1] if lu.shape else 0)
        values = _solution(step, ("lu", lu, "nn"), b, _trans_field(trans), "nnk", pivots=pivots)
        return self._with_info(step, values, return_info)

    def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False) -> Value:
        step = Recorder(self._graph, "swap_rows")
        matrix, pivots = step.operand("a", a), step.operand("piv", piv)
        letters = "m" if len(matrix.shape) == 1 else "mn"
        rows = matrix.shape[-len(letters)] if matrix.shape else 0
        count = pivots.shape[-1] if pivots.shape else 0
        stop = count if stop is None else stop
        if not (isinstance(start, int | np.integer) and isinstance(stop, int | np.integer)) or not (
            0 <= start <= stop <= min(rows, count)
        ):
            rule = f"with {rows} rows and {count} pivots, 0 <= start <= stop <= {min(rows, count)} must hold"
            raise ArgumentError(f"swap_rows: {rule}, but they are {start!r} and {stop!r}", "INVALID_PARAMETER")
        common, _ = step.dtypes([matrix])
        operands = {
            "a": (matrix, letters, common),
            "pivots": (step.pivots(pivots, rows, slice(start, stop)), "p", INT32),
        }
        attributes = {"k1": operator.index(start) + 1, "k2": operator.index(stop), "increment": -1 if reverse else 1}
        return step.record(operands, {"a": (letters, common)}, attributes, "")[0]

    @overload
    def cholesky(self, a: Input, *, lower: bool | None = None, return_info: Literal[False] = False) -> Value: ...
    @overload
    def cholesky(self, a: Input, *, lower: bool | None = None, return_info: bool) -> Any: ...
    def cholesky(self, a: Input, *, lower: bool | None = None, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "cholesky")
        operands, dtype = _square(step, a)
        attributes = {} if lower is None else triangle_field(lower)
        values = step.record(operands, {"c": ("nn", dtype), **_INFO}, attributes, "nnn")
        return self._with_info(step, values, return_info)

    @overload
    def cho_solve(self, factor: CholeskyFactor, b: Input, *, return_info: Literal[False] = False) -> Value: ...
    @overload
    def cho_solve(self, factor: CholeskyFactor, b: Input, *, return_info: bool) -> Any: ...
    def cho_solve(self, factor: CholeskyFactor, b: Input, *, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "cholesky_solve", "cho_solve")
        is_pair = isinstance(factor, tuple | list) and len(factor) == 2
        if not (is_pair and (isinstance(factor[1], int | np.bool_) or _is_flag_array(factor[1]))):
            raise ArgumentError(
                "cho_solve: the first argument is the pair (c, lower), such as (cholesky(a), True)", "INVALID_PARAMETER"
            )
        c = step.operand("c", factor[0])
        values = _solution(step, ("c", c, "nn"), b, triangle_field(factor[1]), "nnk")
        self._check_factor(c, bool(_one_triangle(factor[1])), values[0].dtype)
        return self._with_info(step, values, return_info)

    def _check_factor(self, c: Operand, lower: bool, dtype: DType) -> None:
        """Has the daemon refuse a factor that lies in the other triangle, which it does only for a triangular solve."""
        order = c.shape[-1]
        if order < 2 or (isinstance(c, np.ndarray) and np.all(c[..., 1, 0] if lower else c[..., 0, 1])):
            return
        step = Recorder(self._graph, "triangular_solve", "cho_solve")
        read, other = ("lower", "upper") if lower else ("upper", "lower")
        step.refusal = (
            f"(c, {lower}) reads the {read} triangle, but c holds a matrix that is {other} triangular; pass "
            f"(c, {not lower}), or if the factor is diagonal, clear its {other} triangle"
        )
        attributes = triangle_field(lower) | {"check_triangle": True, "unit_diagonal": True}
        _solution(step, ("a", c, "nn"), np.empty((order, 0), dtype), attributes, "nn")

    @overload
    def inv(self, a: Input, *, return_info: Literal[False] = False) -> Value: ...
    @overload
    def inv(self, a: Input, *, return_info: bool) -> Any: ...
    def inv(self, a: Input, *, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "inverse", "inv")
        operands, dtype = _square(step, a)
        return self._with_info(step, step.record(operands, {"x": ("nn", dtype), **_INFO}, {}, "nnn"), return_info)

    @overload
    def det(self, a: Input, *, return_info: Literal[False] = False) -> Value: ...
    @overload
    def det(self, a: Input, *, return_info: bool) -> Any: ...
    def det(self, a: Input, *, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "det")
        operands, dtype = _square(step, a)
        det, info = step.record(operands, {"det": ("", dtype), **_INFO}, {}, "nnn")
        return (det, info) if return_info else det

    @overload
    def slogdet(self, a: Input, *, return_info: Literal[False] = False) -> Slogdet: ...
    @overload
    def slogdet(self, a: Input, *, return_info: bool) -> Any: ...
    def slogdet(self, a: Input, *, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "slogdet")
        operands, dtype = _square(step, a)
        results = {"sign": ("", dtype), "logabsdet": ("", np.finfo(dtype).dtype), **_INFO}
        sign, logabsdet, info = step.record(operands, results, {}, "nnn")
        return (sign, logabsdet, info) if return_info else Slogdet(sign, logabsdet)

    def _dense_triangular(
        self, a: Any, b: Input, lower: bool | None, trans: Trans, unit_diagonal: bool, return_info: bool
    ) -> Value | tuple[Value, ...]:
        step = Recorder(self._graph, "triangular_solve", "solve_triangular")
        attributes = {**_solve_triangle_fields(lower), **_trans_field(trans), "unit_diagonal": bool(unit_diagonal)}
        values = _solution(step, ("a", step.operand("a", a), "nn"), b, attributes, "nnk")
        return self._with_info(step, values, return_info)

    def _with_info(self, step: Recorder, values: list[Value], return_info: bool) -> Value | tuple[Value, ...]:
        if not return_info:
            self._unasked_reports.append((step, [values.pop()]))
        return values[0] if len(values) == 1 else tuple(values)
