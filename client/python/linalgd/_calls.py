"""Products and elementwise operations, each as a call of its own."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import abc
from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import DTypeLike

from ._dtypes import Array
from ._errors import ArgumentError, ConvergenceError, SingularError
from ._operations import Input, ProductPrecision, Side, SparseInput, Trans
from ._options import CallOptions
from ._program import Program
from ._resident import Resident
from ._results import like, parts_of
from ._sparse import Sparse

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _arrived(result: Any, *, as_scalar: bool = True) -> Any:
    if isinstance(result, tuple):
        return like(result, map(_arrived, parts_of(result)))
    if isinstance(result, Sparse):
        return result._with(result.values)
    if isinstance(result, Resident):
        return result
    array = result.get()
    return array[()] if as_scalar and not array.shape else array  # As NumPy gives a result with no axes.


def finish(program: Program, made: Any, out: Any, keep: bool, report_count: int = 0) -> Any:
    """Runs a program of one step. The last `report_count` of what that made are always fetched."""
    if keep and out is not None:
        raise ArgumentError("a result goes to out or is kept, not both", "INVALID_PARAMETER")
    values: tuple[Any, ...] = made if isinstance(made, tuple) else (made,)
    values, reports = values[: len(values) - report_count], values[len(values) - report_count :]
    outs = (out,) if out is not None and len(values) == 1 else out
    results = [*(map(program.keep, values) if keep else program.fetch(values, outs)), *program.fetch(reports)]

    def collect() -> Any:
        arrived = [_arrived(one, as_scalar=out is None) for one in results]
        return arrived[0] if len(arrived) == 1 else like(made, arrived)

    try:
        program._run(stacklevel=4)
    except (SingularError, ConvergenceError) as error:
        error.result = collect()
        raise
    return collect()


def count_reports(made: Any) -> int:
    """Of a step with one result, and perhaps reports after it."""
    return len(made) - 1 if isinstance(made, tuple) else 0


class Calls(abc.ABC):
    """Each takes `out`, an array for the result, or `keep`, which leaves the result on the daemon."""

    @abc.abstractmethod
    def _at_once(self, options: CallOptions) -> Program: ...

    @overload
    def matmul(
        self,
        a: Input | SparseInput,
        b: Input | SparseInput,
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        out: Array | None = None,
        keep: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def matmul(
        self,
        a: Input | SparseInput,
        b: Input | SparseInput,
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    def matmul(
        self,
        a: Input | SparseInput,
        b: Input | SparseInput,
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `numpy.matmul`. `dtype` is the result's type: float32 keeps the sums of float16 or bfloat16 operands.

        With `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.
        Either operand may be sparse, and the result is dense.
        """
        p = self._at_once(options)
        return finish(p, p.matmul(a, b, dtype=dtype, precision=precision), out, keep)

    @overload
    def gemm(
        self,
        a: Input | SparseInput,
        b: Input,
        c: Input | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
        trans_a: Trans = "N",
        trans_b: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        out: Array | None = None,
        keep: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def gemm(
        self,
        a: Input | SparseInput,
        b: Input,
        c: Input | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
        trans_a: Trans = "N",
        trans_b: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    def gemm(
        self,
        a: Input | SparseInput,
        b: Input,
        c: Input | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
        trans_a: Trans = "N",
        trans_b: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.

        `dtype` and `precision` are as in `matmul`. Only a may be sparse.
        """
        p = self._at_once(options)
        return finish(p, p.gemm(a, b, c, alpha, beta, trans_a, trans_b, dtype=dtype, precision=precision), out, keep)

    @overload
    def gemv(
        self,
        a: Input | SparseInput,
        x: Input,
        y: Input | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
        trans: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keep: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def gemv(
        self,
        a: Input | SparseInput,
        x: Input,
        y: Input | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
        trans: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    def gemv(
        self,
        a: Input | SparseInput,
        x: Input,
        y: Input | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
        trans: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse."""
        p = self._at_once(options)
        return finish(p, p.gemv(a, x, y, alpha, beta, trans, dtype=dtype), out, keep)

    @overload
    def dgmm(
        self,
        a: Input,
        d: Input,
        side: Side = "right",
        *,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keep: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def dgmm(
        self,
        a: Input,
        d: Input,
        side: Side = "right",
        *,
        dtype: DTypeLike | None = None,
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    def dgmm(
        self,
        a: Input,
        d: Input,
        side: Side = "right",
        *,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """a diag(d), which scales columns; or on the left, diag(d) a, which scales rows."""
        p = self._at_once(options)
        return finish(p, p.dgmm(a, d, side, dtype=dtype), out, keep)

    @overload
    def add(
        self,
        a: Input,
        b: Input,
        alpha: Input = 1,
        beta: Input = 1,
        *,
        out: Array | None = None,
        keep: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def add(
        self,
        a: Input,
        b: Input,
        alpha: Input = 1,
        beta: Input = 1,
        *,
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    def add(
        self,
        a: Input,
        b: Input,
        alpha: Input = 1,
        beta: Input = 1,
        *,
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN."""
        p = self._at_once(options)
        return finish(p, p.add(a, b, alpha, beta), out, keep)

    @overload
    def astype(
        self,
        a: Input,
        dtype: DTypeLike,
        *,
        out: Array | None = None,
        keep: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def astype(
        self, a: Input, dtype: DTypeLike, *, keep: Literal[True], **options: Unpack[CallOptions]
    ) -> Resident: ...
    def astype(
        self,
        a: Input,
        dtype: DTypeLike,
        *,
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """The same numbers in another type, rounded to nearest; one too large for it becomes Inf.

        Complex numbers become only complex, and an integer type is reached only from one that it can hold.
        """
        p = self._at_once(options)
        return finish(p, p.astype(a, dtype), out, keep)
