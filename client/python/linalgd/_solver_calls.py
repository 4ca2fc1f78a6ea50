"""Direct solves from a matrix itself, each as a call of its own."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

from typing import TYPE_CHECKING, Any, Literal, overload

from ._calls import Calls, count_reports, finish
from ._dtypes import Array
from ._operations import Input, SparseInput, Trans
from ._options import CallOptions
from ._resident import Resident
from ._results import SolveReport
from ._solver_operations import SolvePrecision, Structure

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SolverCalls(Calls):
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
        out: Array | None = None,
        keep: Literal[False] = False,
        report: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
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
        keep: Literal[True],
        report: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Resident: ...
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
        out: Array | None = None,
        keep: Literal[False] = False,
        report: Literal[True],
        **options: Unpack[CallOptions],
    ) -> tuple[Array, SolveReport]: ...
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
        out: Array | None = None,
        keep: bool = False,
        report: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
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
        out: Array | None = None,
        keep: bool = False,
        report: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.

        An item that is singular, exactly or to working precision, raises `SingularError`, unless `return_info` asks for
        (x, info), or `report` for (x, SolveReport), which bounds the error of x.

        With `assume_a="pos"`, an item that is not positive definite fails too. a is Hermitian, or as in SciPy only its
        upper triangle is filled; anything else raises `ArgumentError`, unless `lower` names the one triangle to read.

        With `precision="refined"`, a GPU may factor a large float64 or complex128 matrix in single precision, and
        refine x to the usual accuracy.
        """
        p = self._at_once(options)
        made = p.solve(
            a, b, trans, assume_a=assume_a, lower=lower, precision=precision, report=report, return_info=return_info
        )
        return finish(p, made, out, keep, count_reports(made))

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
        out: Array | None = None,
        keep: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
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
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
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
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        return_rows: bool = False,
        **options: Unpack[CallOptions],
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
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        return_rows: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """Solves op(t) x = b, where t is the lower or the upper triangle of a. b is as in `solve`.

        For a dense a, t is by default the upper, as in SciPy, but a lower triangular a then raises `ArgumentError`. A
        zero on the diagonal raises `SingularError`, unless `return_info` asks for (x, info). For a sparse a, `lower` is
        required, and singular items, `tolerance` and `return_rows` are as in `ilu0`.
        """
        p = self._at_once(options)
        made = p.solve_triangular(
            a,
            b,
            lower=lower,
            trans=trans,
            unit_diagonal=unit_diagonal,
            tolerance=tolerance,
            return_info=return_info,
            return_rows=return_rows,
        )
        return finish(p, made, out, keep, count_reports(made))

    @overload
    def lstsq(
        self,
        a: Input,
        b: Input,
        *,
        tolerance: float | None = None,
        out: Array | None = None,
        keep: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def lstsq(
        self,
        a: Input,
        b: Input,
        *,
        tolerance: float | None = None,
        keep: Literal[True],
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    @overload
    def lstsq(
        self,
        a: Input,
        b: Input,
        *,
        tolerance: float | None = None,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def lstsq(
        self,
        a: Input,
        b: Input,
        *,
        tolerance: float | None = None,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """The x that minimizes each column of a x - b, for a of shape (..., m, n) with m >= n. b is as in `solve`.

        An item is rank deficient if, with its columns scaled to length 1, it has a singular value of at most
        `tolerance`, by default 4 sqrt(m) epsilon. That raises `SingularError`, unless `return_info` asks for (x, info).
        """
        p = self._at_once(options)
        return finish(p, p.lstsq(a, b, tolerance=tolerance, return_info=return_info), out, keep, return_info)
