"""LU and Cholesky factors and their uses, each as a call of its own."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

from typing import TYPE_CHECKING, Any, Literal, overload

from ._calls import Calls, finish
from ._dtypes import Array
from ._operations import Input, Trans
from ._options import CallOptions
from ._resident import Resident
from ._solver_operations import CholeskyFactor, Factors

if TYPE_CHECKING:
    from typing_extensions import Unpack


class FactorCalls(Calls):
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
        p = self._at_once(options)
        return finish(p, p.lu_factor(a, return_info=return_info), out, keep, return_info)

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
        p = self._at_once(options)
        return finish(p, p.lu_solve(factors, b, trans, return_info=return_info), out, keep, return_info)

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
        p = self._at_once(options)
        return finish(p, p.swap_rows(a, piv, start, stop, reverse), out, keep)

    @overload
    def cholesky(
        self,
        a: Input,
        *,
        lower: bool | None = None,
        out: Array | None = None,
        keep: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def cholesky(
        self,
        a: Input,
        *,
        lower: bool | None = None,
        keep: Literal[True],
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    @overload
    def cholesky(
        self,
        a: Input,
        *,
        lower: bool | None = None,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def cholesky(
        self,
        a: Input,
        *,
        lower: bool | None = None,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `numpy.linalg.cholesky`: L, such that a = L L^H; or with `lower=False`, U, such that a = U^H U.

        Given `lower`, only that triangle of a is read. Otherwise a is Hermitian, or only its lower triangle is filled;
        anything else raises `ArgumentError`. An item that is not positive definite raises `SingularError`, unless
        `return_info` asks for (c, info).
        """
        p = self._at_once(options)
        return finish(p, p.cholesky(a, lower=lower, return_info=return_info), out, keep, return_info)

    @overload
    def cho_solve(
        self,
        factor: CholeskyFactor,
        b: Input,
        *,
        out: Array | None = None,
        keep: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def cho_solve(
        self,
        factor: CholeskyFactor,
        b: Input,
        *,
        keep: Literal[True],
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Resident: ...
    @overload
    def cho_solve(
        self,
        factor: CholeskyFactor,
        b: Input,
        *,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def cho_solve(
        self,
        factor: CholeskyFactor,
        b: Input,
        *,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `scipy.linalg.cho_solve`, from the pair (c, lower), with shapes and singular items as in `solve`.

        If the triangle that `lower` names is zero but for its diagonal, and the other is not, that raises
        `ArgumentError`.
        """
        p = self._at_once(options)
        return finish(p, p.cho_solve(factor, b, return_info=return_info), out, keep, return_info)
