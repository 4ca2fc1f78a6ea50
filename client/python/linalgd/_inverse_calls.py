"""Inverses and determinants, each as a call of its own."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

from typing import TYPE_CHECKING, Any, Literal, overload

from ._calls import Calls, finish
from ._dtypes import Array
from ._operations import Input
from ._options import CallOptions
from ._resident import Resident
from ._results import Slogdet

if TYPE_CHECKING:
    from typing_extensions import Unpack


class InverseCalls(Calls):
    @overload
    def inv(
        self,
        a: Input,
        *,
        out: Array | None = None,
        keep: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def inv(
        self, a: Input, *, keep: Literal[True], return_info: Literal[False] = False, **options: Unpack[CallOptions]
    ) -> Resident: ...
    @overload
    def inv(
        self,
        a: Input,
        *,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def inv(
        self,
        a: Input,
        *,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `numpy.linalg.inv`, with singular items as in `solve`."""
        p = self._at_once(options)
        return finish(p, p.inv(a, return_info=return_info), out, keep, return_info)

    @overload
    def det(
        self,
        a: Input,
        *,
        out: Array | None = None,
        keep: Literal[False] = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Array: ...
    @overload
    def det(
        self, a: Input, *, keep: Literal[True], return_info: Literal[False] = False, **options: Unpack[CallOptions]
    ) -> Resident: ...
    @overload
    def det(
        self,
        a: Input,
        *,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def det(
        self,
        a: Input,
        *,
        out: Array | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `numpy.linalg.det`. A singular item gives 0, and no error."""
        p = self._at_once(options)
        return finish(p, p.det(a, return_info=return_info), out, keep, return_info)

    @overload
    def slogdet(
        self,
        a: Input,
        *,
        out: tuple[Array | None, Array | None] | None = None,
        keep: bool = False,
        return_info: Literal[False] = False,
        **options: Unpack[CallOptions],
    ) -> Slogdet: ...
    @overload
    def slogdet(
        self,
        a: Input,
        *,
        out: tuple[Array | None, Array | None] | None = None,
        keep: bool = False,
        return_info: bool,
        **options: Unpack[CallOptions],
    ) -> Any: ...
    def slogdet(
        self,
        a: Input,
        *,
        out: tuple[Array | None, Array | None] | None = None,
        keep: bool = False,
        return_info: bool = False,
        **options: Unpack[CallOptions],
    ) -> Any:
        """As `numpy.linalg.slogdet`: (sign, logabsdet). A singular item gives (0, -inf), and no error."""
        p = self._at_once(options)
        return finish(p, p.slogdet(a, return_info=return_info), out, keep, return_info)
