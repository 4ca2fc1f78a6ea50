"""The operations that are made for sparse matrices, as steps of a program. `Client` documents their arguments."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import numbers
from dataclasses import replace
from typing import Any, Literal, overload

from . import _wire
from ._conversion import converted
from ._dtypes import FLOAT64, INT32, DType
from ._errors import ArgumentError, MissingArgumentError
from ._graph import Value
from ._operations import TRANSPOSES, Input, SparseInput, Trans
from ._options import choose, require_between, threshold_field
from ._pattern import BlockOrder, BlockSize, Format
from ._recorder import Recorder
from ._results import Convergence
from ._solver_operations import SolverOperations, triangle_field, vectors_hint
from ._sparse import Sparse, is_sparse, make_sparse

Method = Literal["bicgstab", "cg"]
Preconditioner = Literal["jacobi", "ilu0", "ic0", "none"] | None

_SINGULARITIES = dict.fromkeys(("info", "symbolic_row", "numeric_row"), ("", INT32))
_CONVERGENCE: dict[str, tuple[str, DType]] = {"info": ("", INT32), "iterations": ("", INT32), "residual": ("", FLOAT64)}
_MOST_DEFAULT_ITERATIONS = 10_000


class SparseOperations(SolverOperations):
    def to_dense(self, a: SparseInput) -> Value:
        step = Recorder(self._graph, "sparse_to_dense", "to_dense")
        matrix = self._sparse(step, a)
        common, _ = step.dtypes([matrix])
        return step.record({"a": (matrix, "mn", common)}, {"a": ("mn", common)}, {}, "")[0]

    def convert(
        self,
        a: SparseInput,
        format: Format,
        *,
        index_base: int = 0,
        block_size: BlockSize | None = None,
        block_order: BlockOrder = "C",
    ) -> Sparse:
        """The pattern is converted at once, since its size decides the shapes of later steps."""
        step = Recorder(self._graph, "sparse_repack", "convert")
        matrix = self._sparse(step, a)
        common, _ = step.dtypes([matrix])
        layout = {"index_base": index_base, "block_size": block_size, "block_order": block_order}
        onto = converted(matrix.pattern, format, layout, self._client._ledger, self._settings)
        (values,) = step.record(
            {"a": (matrix, "mn", common)}, {"values": ("t", common)}, {}, "", sizes={"t": onto.nnz}, onto=onto
        )
        return replace(matrix._with(values), pattern=onto)

    @overload
    def solve_triangular(
        self,
        a: Input | SparseInput,
        b: Input,
        *,
        lower: bool | None = None,
        trans: Trans = "N",
        unit_diagonal: bool = False,
        tolerance: float = 0,
    ) -> Value: ...
    @overload
    def solve_triangular(
        self,
        a: Input | SparseInput,
        b: Input,
        *,
        lower: bool | None = None,
        trans: Trans = "N",
        unit_diagonal: bool = False,
        tolerance: float = 0,
        return_info: bool = False,
        return_rows: bool = False,
    ) -> Any: ...
    def solve_triangular(
        self,
        a: Input | SparseInput,
        b: Input,
        *,
        lower: bool | None = None,
        trans: Trans = "N",
        unit_diagonal: bool = False,
        tolerance: float = 0,
        return_info: bool = False,
        return_rows: bool = False,
    ) -> Any:
        if not is_sparse(a):
            if tolerance != 0 or return_rows:
                rule = "tolerance and return_rows are only for a sparse a"
                raise ArgumentError(f"solve_triangular: {rule}", "INVALID_PARAMETER")
            return self._dense_triangular(a, b, lower, trans, unit_diagonal, return_info)
        if lower is None:
            rule = "with a sparse a, the keyword argument 'lower' is required"
            raise MissingArgumentError(f"solve_triangular: {rule}", "INVALID_PARAMETER")
        step = Recorder(self._graph, "sparse_triangular_solve", "solve_triangular")
        matrix, right = self._sparse(step, a), step.operand("b", b)
        common, _ = step.dtypes([matrix, right])
        letters = "n" if len(right.shape) == 1 else "nk"
        attributes = {
            **triangle_field(lower),
            "trans": choose("trans", trans, TRANSPOSES),
            "unit_diagonal": bool(unit_diagonal),
            **threshold_field("tolerance", tolerance),
        }
        x, *reports = step.record(
            {"a": (matrix, "nn", common), "b": (right, letters, common)},
            {"x": (letters, common), **_SINGULARITIES},
            attributes,
            "sk nk",
            hint=vectors_hint(matrix, right),
        )
        return self._with_singularities(step, x, reports, return_info, return_rows)

    @overload
    def ilu0(self, a: SparseInput, *, tolerance: float = 0) -> Sparse: ...
    @overload
    def ilu0(
        self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False
    ) -> Any: ...
    def ilu0(
        self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False
    ) -> Any:
        return self._factors("ilu0", "lu", a, tolerance, return_info, return_rows)

    @overload
    def ic0(self, a: SparseInput, *, tolerance: float = 0) -> Sparse: ...
    @overload
    def ic0(
        self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False
    ) -> Any: ...
    def ic0(self, a: SparseInput, *, tolerance: float = 0, return_info: bool = False, return_rows: bool = False) -> Any:
        return self._factors("ic0", "l", a, tolerance, return_info, return_rows)

    @overload
    def solve_iterative(
        self,
        a: SparseInput,
        b: Input,
        x0: Input | None = None,
        *,
        method: Method = "bicgstab",
        preconditioner: Preconditioner = None,
        rtol: float | None = None,
        maxiter: int | None = None,
        return_info: Literal[False] = False,
    ) -> Value: ...
    @overload
    def solve_iterative(
        self,
        a: SparseInput,
        b: Input,
        x0: Input | None = None,
        *,
        method: Method = "bicgstab",
        preconditioner: Preconditioner = None,
        rtol: float | None = None,
        maxiter: int | None = None,
        return_info: bool,
    ) -> Any: ...
    def solve_iterative(
        self,
        a: SparseInput,
        b: Input,
        x0: Input | None = None,
        *,
        method: Method = "bicgstab",
        preconditioner: Preconditioner = None,
        rtol: float | None = None,
        maxiter: int | None = None,
        return_info: bool = False,
    ) -> Any:
        step = Recorder(self._graph, "iterative_solve", "solve_iterative")
        matrix = self._sparse(step, a)
        sides = {"b": step.operand("b", b)} | ({} if x0 is None else {"x0": step.operand("x0", x0)})
        common, _ = step.dtypes([matrix, *sides.values()])
        attributes: dict[str, Any] = {
            "method": choose("method", method, _wire.METHODS),
            "preconditioner": choose("preconditioner", preconditioner, _wire.PRECONDITIONERS),
            **({} if rtol is None else threshold_field("rtol", rtol)),
        }
        if maxiter is not None:
            require_between("maxiter", maxiter, 0, 2**31 - 1, numbers.Integral)
            attributes["max_iterations"] = int(maxiter)
        # One b for a whole batch has a guess for each item, which the daemon takes only as columns.
        as_columns = len(sides["b"].shape) == 1 < len(sides.get("x0", sides["b"]).shape)
        if as_columns:
            sides = {name: side[..., None] for name, side in sides.items()}
        letters = "n" if len(sides["b"].shape) == 1 else "nk"
        # The daemon's limit on work counts every iteration that may be taken.
        iterations = 1 + attributes.get("max_iterations", min(10 * matrix.shape[-1], _MOST_DEFAULT_ITERATIONS))
        x, *reports = step.record(
            {"a": (matrix, "nn", common), **{name: (side, letters, common) for name, side in sides.items()}},
            {"x": (letters, common), **_CONVERGENCE},
            attributes,
            "sn pks vkn",
            sizes={"p": 4 * iterations, "v": 12 * iterations},  # Passes over the matrix, and over a vector.
            hint=vectors_hint(matrix, sides["b"]),
        )
        x = x[..., 0] if as_columns else x
        if return_info:
            return x, Convergence(*reports)
        self._unasked_reports.append((step, reports))
        return x

    def _sparse(self, step: Recorder, a: Any) -> Sparse:
        return make_sparse(self._client, a, label=f"{step.label}: a")

    def _factors(
        self, operation: str, name: str, a: SparseInput, tolerance: float, return_info: bool, return_rows: bool
    ) -> Any:
        step = Recorder(self._graph, operation)
        matrix = self._sparse(step, a)
        common, _ = step.dtypes([matrix])
        values, *reports = step.record(
            {"a": (matrix, "nn", common)},
            {name: ("s", common), **_SINGULARITIES},
            threshold_field("tolerance", tolerance),
            "sn",
        )
        return self._with_singularities(step, matrix._with(values), reports, return_info, return_rows)

    def _with_singularities(
        self, step: Recorder, result: Value | Sparse, reports: list[Value], return_info: bool, return_rows: bool
    ) -> Any:
        if return_info or return_rows:
            return (result, *reports) if return_rows else (result, reports[0])
        self._unasked_reports.append((step, reports))
        return result
