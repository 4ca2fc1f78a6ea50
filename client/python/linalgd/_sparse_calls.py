"""The operations that take only sparse matrices, each as a call of its own."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

from typing import TYPE_CHECKING, Any, Literal, overload

from ._calls import Calls, count_reports, finish
from ._dtypes import Array
from ._operations import Input, SparseInput
from ._options import CallOptions
from ._pattern import BlockOrder, BlockSize, Format
from ._resident import Resident
from ._sparse import Sparse
from ._sparse_operations import Method, Preconditioner

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SparseCalls(Calls):
    """For a sparse result, `out` and `keep` are about its values."""

    @overload
    def to_dense(
        self, a: SparseInput, *, out: Array | None = None, keep: Literal[False] = False, **options: Unpack[CallOptions]
    ) -> Array: ...
    @overload
    def to_dense(self, a: SparseInput, *, keep: Literal[True], **options: Unpack[CallOptions]) -> Resident: ...
    def to_dense(
        self, a: SparseInput, *, out: Array | None = None, keep: bool = False, **options: Unpack[CallOptions]
    ) -> Any:
        """The matrices as an array of shape (..., m, n)."""
        p = self._at_once(options)
        return finish(p, p.to_dense(a), out, keep)

    def convert(
        self,
        a: SparseInput,
        format: Format,
        *,
        index_base: int = 0,
        block_size: BlockSize | None = None,
        block_order: BlockOrder = "C",
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Sparse:
        """The same matrices in a format as `Pattern` describes it, with entries sorted and distinct.

        Blocks are filled up with zeros, which become entries.
        """
        p = self._at_once(options)
        made = p.convert(a, format, index_base=index_base, block_size=block_size, block_order=block_order)
        converted: Sparse = finish(p, made, None, keep)
        return converted

    @overload
    def ilu0(
        self,
        a: SparseInput,
        *,
        tolerance: float = 0,
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Sparse: ...
    @overload
    def ilu0(
        self,
        a: SparseInput,
        *,
        tolerance: float = 0,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        return_rows: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def ilu0(
        self,
        a: SparseInput,
        *,
        tolerance: float = 0,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        return_rows: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """L and U on the pattern of a, in one matrix: U on and above the diagonal, and below it L, whose own is ones.

        An item raises `SingularError` if its pattern lacks a diagonal entry, or a pivot is within `tolerance` of zero.
        Instead, `return_info` asks for (factors, info), and `return_rows` for (factors, info, symbolic_row,
        numeric_row): the first row of each kind, counted from the index base, or -1. Failed items are NaN.
        """
        p = self._at_once(options)
        made = p.ilu0(a, tolerance=tolerance, return_info=return_info, return_rows=return_rows)
        return finish(p, made, out, keep, count_reports(made))

    @overload
    def ic0(
        self,
        a: SparseInput,
        *,
        tolerance: float = 0,
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Sparse: ...
    @overload
    def ic0(
        self,
        a: SparseInput,
        *,
        tolerance: float = 0,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        return_rows: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def ic0(
        self,
        a: SparseInput,
        *,
        tolerance: float = 0,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        return_rows: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """L on the pattern of a, with zeros above the diagonal, such that L L^H equals a on that pattern.

        Only the lower triangle is read. It fails as `ilu0` does, and for a negative pivot, which even a positive
        definite matrix can have.
        """
        p = self._at_once(options)
        made = p.ic0(a, tolerance=tolerance, return_info=return_info, return_rows=return_rows)
        return finish(p, made, out, keep, count_reports(made))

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
        out: Array | None = None,
        keep: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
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
        keep: Literal[True],
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Resident: ...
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
        out: Array | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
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
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """Solves a x = b from the guess x0, which is shaped as x. b is as in `solve`.

        It goes on until x is as good as a direct solve's, or with `rtol` until |b - a x| <= rtol |b|. "cg" is for a
        Hermitian positive definite a, with both triangles. `maxiter` is by default 10 n, but at most 10,000. An item
        that fails for any reason raises `ConvergenceError`, unless `return_info` asks for (x, Convergence).
        """
        p = self._at_once(options)
        made = p.solve_iterative(
            a, b, x0, method=method, preconditioner=preconditioner, rtol=rtol, maxiter=maxiter, return_info=return_info
        )
        return finish(p, made, out, keep, count_reports(made))
