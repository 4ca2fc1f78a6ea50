"""The operations, each as a call of its own."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import abc
from typing import TYPE_CHECKING, Any, Literal, overload

from numpy.typing import DTypeLike

from ._dtypes import Array
from ._errors import ArgumentError, SingularError
from ._graph import Value
from ._operations import Factors, Input, ProductPrecision, Side, SolvePrecision, Trans
from ._options import CallOptions
from ._program import Fetched, Program
from ._resident import Resident

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _finish(program: Program, made: Any, out: Any, keep: bool, has_info: bool = False) -> Any:
    if keep and out is not None:
        raise ArgumentError("a result goes to out or is kept, not both", "INVALID_PARAMETER")
    values: list[Value] = list(made) if isinstance(made, tuple) else [made]
    info = [program.fetch(values.pop())] if has_info else []
    outs = (out,) if out is not None and len(values) == 1 else out
    results: list[Fetched | Resident] = [*map(program.keep, values)] if keep else [*program.fetch(tuple(values), outs)]

    def collect() -> Any:
        arrays = [one if isinstance(one, Resident) else one.get() for one in [*results, *info]]
        # NumPy gives a result with no axes as a scalar.
        arrays = [one[()] if out is None and not keep and not one.shape else one for one in arrays]
        return arrays[0] if len(arrays) == 1 else tuple(arrays)

    try:
        program._run(stacklevel=4)
    except SingularError as error:
        error.result = collect()
        raise
    return collect()


class Calls(abc.ABC):
    """Each takes `out`, an array for the result, or `keep`, which leaves the result on the daemon."""

    @abc.abstractmethod
    def program(self, **options: Unpack[CallOptions]) -> Program: ...

    @overload
    def matmul(
        self,
        a: Input,
        b: Input,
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
        a: Input,
        b: Input,
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    def matmul(
        self,
        a: Input,
        b: Input,
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `numpy.matmul`. `dtype` is the result's type: float32 keeps the sums of float16 or bfloat16 operands.

        With `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.
        """
        p = self.program(**options)
        return _finish(p, p.matmul(a, b, dtype=dtype, precision=precision), out, keep)

    @overload
    def gemm(
        self,
        a: Input,
        b: Input,
        c: Input | None = None,
        alpha: complex = 1,
        beta: complex = 0,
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
        a: Input,
        b: Input,
        c: Input | None = None,
        alpha: complex = 1,
        beta: complex = 0,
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
        a: Input,
        b: Input,
        c: Input | None = None,
        alpha: complex = 1,
        beta: complex = 0,
        trans_a: Trans = "N",
        trans_b: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """alpha op(a) op(b) + beta c. With beta = 0, the elements of c are ignored, even NaN.

        `dtype` and `precision` are as in `matmul`.
        """
        p = self.program(**options)
        return _finish(p, p.gemm(a, b, c, alpha, beta, trans_a, trans_b, dtype=dtype, precision=precision), out, keep)

    @overload
    def gemv(
        self,
        a: Input,
        x: Input,
        y: Input | None = None,
        alpha: complex = 1,
        beta: complex = 0,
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
        a: Input,
        x: Input,
        y: Input | None = None,
        alpha: complex = 1,
        beta: complex = 0,
        trans: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    def gemv(
        self,
        a: Input,
        x: Input,
        y: Input | None = None,
        alpha: complex = 1,
        beta: complex = 0,
        trans: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """alpha op(a) x + beta y, for x of shape (..., k)."""
        p = self.program(**options)
        return _finish(p, p.gemv(a, x, y, alpha, beta, trans, dtype=dtype), out, keep)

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
        p = self.program(**options)
        return _finish(p, p.dgmm(a, d, side, dtype=dtype), out, keep)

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
        p = self.program(**options)
        return _finish(p, p.add(a, b, alpha, beta), out, keep)

    @overload
    def solve(
        self,
        a: Input,
        b: Input,
        trans: Trans = "N",
        *,
        precision: SolvePrecision = "full",
        out: Array | None = None,
        keep: Literal[False] = False,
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
        precision: SolvePrecision = "full",
        keep: Literal[True],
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
        precision: SolvePrecision = "full",
        out: Array | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def solve(
        self,
        a: Input,
        b: Input,
        trans: Trans = "N",
        *,
        precision: SolvePrecision = "full",
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `numpy.linalg.solve` in NumPy 2, where b is a vector only if it has one axis.

        A singular item raises `SingularError`, unless `return_info` asks for (x, info). With `precision="refined"`, a
        GPU may factor a large float64 or complex128 matrix in single precision, and refine x to the usual accuracy.
        """
        p = self.program(**options)
        return _finish(p, p.solve(a, b, trans, precision=precision, return_info=return_info), out, keep, return_info)

    @overload
    def lu_factor(
        self,
        a: Input,
        *,
        out: tuple[Array | None, Array | None] | None = None,
        keep: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> tuple[Array, Array]: ...
    @overload
    def lu_factor(
        self, a: Input, *, keep: Literal[True], return_info: Literal[False] = False, **options: Unpack[CallOptions]
    ) -> tuple[Resident, Resident]: ...
    @overload
    def lu_factor(
        self,
        a: Input,
        *,
        out: tuple[Array | None, Array | None] | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def lu_factor(
        self,
        a: Input,
        *,
        out: tuple[Array | None, Array | None] | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `scipy.linalg.lu_factor`: (lu, piv), with pivots that count from 0.

        A singular item gives a `SingularWarning`, unless `return_info` asks for (lu, piv, info).
        """
        p = self.program(**options)
        return _finish(p, p.lu_factor(a, return_info=return_info), out, keep, return_info)

    @overload
    def lu_solve(
        self,
        factors: Factors,
        b: Input,
        trans: Trans = 0,
        *,
        out: Array | None = None,
        keep: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def lu_solve(
        self,
        factors: Factors,
        b: Input,
        trans: Trans = 0,
        *,
        keep: Literal[True],
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    @overload
    def lu_solve(
        self,
        factors: Factors,
        b: Input,
        trans: Trans = 0,
        *,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def lu_solve(
        self,
        factors: Factors,
        b: Input,
        trans: Trans = 0,
        *,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `scipy.linalg.lu_solve`, with shapes and singular items as in `solve`."""
        p = self.program(**options)
        return _finish(p, p.lu_solve(factors, b, trans, return_info=return_info), out, keep, return_info)

    @overload
    def swap_rows(
        self,
        a: Input,
        piv: Input,
        start: int = 0,
        stop: int | None = None,
        reverse: bool = False,
        *,
        out: Array | None = None,
        keep: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def swap_rows(
        self,
        a: Input,
        piv: Input,
        start: int = 0,
        stop: int | None = None,
        reverse: bool = False,
        *,
        keep: Literal[True],
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    def swap_rows(
        self,
        a: Input,
        piv: Input,
        start: int = 0,
        stop: int | None = None,
        reverse: bool = False,
        *,
        out: Array | None = None,
        keep: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """Exchanges row i with row piv[i], for each i in range(start, stop). `reverse` undoes that."""
        p = self.program(**options)
        return _finish(p, p.swap_rows(a, piv, start, stop, reverse), out, keep)
