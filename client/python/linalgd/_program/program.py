"""Several operations that run as one call."""

from __future__ import annotations

import warnings
from itertools import starmap, zip_longest
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

import numpy as np

from .. import _native
from .._dtypes import Array, can_cast, is_inexact
from .._errors import ArgumentError, ConvergenceError, Error, SingularError
from .._fetched import Fetched
from .._native import Value
from .._options import Settings
from .._reports import Report, report_of
from .._resident import Resident
from .._results import Convergence, EighResult, EigResult, QRResult, Slogdet, SolveReport, SVDResult, like, parts_of
from .._sparse import Sparse
from .failures import failures_of
from .methods import ProgramMethods

if TYPE_CHECKING:
    from .._client import Client

Named = TypeVar("Named", Convergence, EighResult, EigResult, QRResult, Slogdet, SolveReport, SVDResult)


def _arrived(result: Any, as_scalar: bool = True) -> Any:
    if type(result) is Fetched:
        array = result.get()
        return array[()] if as_scalar and not array.shape else array  # As NumPy gives a result with no axes.
    if isinstance(result, tuple):
        return like(result, [_arrived(part, as_scalar or type(part) is not Fetched) for part in parts_of(result)])
    return result._with(result.values) if type(result) is Sparse else result


def _sparse(result: Any) -> Sparse:
    """Of what `fetch` and `keep` take, that which is neither a Value nor a tuple."""
    if not isinstance(result, Sparse):
        raise ArgumentError(f"fetch and keep take a step's result, not a {type(result).__name__}", "INVALID_PROGRAM")
    return result


def _is_report(made: Any) -> bool:
    return isinstance(made, tuple) or (isinstance(made, Value) and made._is_report)


class Program(ProgramMethods):
    """Records a client's operations. They run when the `with` block ends.

    A step sees an array as it was when the step was recorded. Beyond 64 MiB, a program does not copy its arrays, and
    raises `ArgumentError` if one has changed.

    Results that are neither fetched nor kept never leave the daemon. Afterwards, `report` says where it ran.
    """

    def __init__(self, client: Client, settings: Settings, takes_snapshots: bool) -> None:
        _native.Recorder.__init__(self, client, takes_snapshots)
        self._client, self._settings, self._refusals = client, settings, {}
        self._fetched: list[Fetched] = []
        self._outs: list[Array] = []
        self._outcome: _native.Report | None = None

    @property
    def report(self) -> Report:
        return report_of(self._outcome) if self._outcome else Report()

    @overload
    def fetch(self, value: Value, out: Array | None = None) -> Fetched: ...
    @overload
    def fetch(self, value: Sparse, out: Array | None = None) -> Sparse: ...
    @overload
    def fetch(self, value: Named, out: tuple[Array | None, ...] | None = None) -> Named: ...
    @overload
    def fetch(
        self, value: tuple[Value, Named], out: tuple[Array | None, None] | None = None
    ) -> tuple[Fetched, Named]: ...
    @overload
    def fetch(self, value: tuple[Value, ...], out: tuple[Array | None, ...] | None = None) -> tuple[Fetched, ...]: ...
    def fetch(self, value: Value | Sparse | tuple[Any, ...], out: Any = None) -> Any:
        """Brings a result to this process, into `out` if that is given. A sparse one gives a Sparse."""
        if type(value) is not Value:
            if not isinstance(value, tuple):
                return _sparse(value)._with(self.fetch(cast(Value, _sparse(value).values), out))
            if out is not None and not (isinstance(out, tuple) and len(out) == len(value)):
                rule = f"out must be a tuple of {len(value)} arrays, one for each result"
                raise ArgumentError(rule, "INVALID_PARAMETER")
            return like(value, starmap(self.fetch, zip_longest(parts_of(value), out or ())))
        if isinstance(out, np.ndarray):
            if any(np.shares_memory(out, other) for other in self._outs):
                raise ArgumentError("out overlaps the out of another result", "INVALID_PARAMETER")
            wanted = out.dtype.newbyteorder("=")
            if wanted != value.dtype and is_inexact(wanted) and can_cast(value.dtype, wanted):
                value = self.astype(value, wanted)  # There, so that `out` may be larger than memory.
        fetched = Fetched(value.shape, value.dtype, out)
        self._fetch(value, fetched._received)
        self._fetched.append(fetched)
        if out is not None:
            self._outs.append(out)
        return fetched

    @overload
    def keep(self, value: Value) -> Resident: ...
    @overload
    def keep(self, value: Sparse) -> Sparse: ...
    @overload
    def keep(self, value: Named) -> Named: ...
    @overload
    def keep(self, value: tuple[Value, Value]) -> tuple[Resident, Resident]: ...
    def keep(self, value: Value | Sparse | tuple[Any, ...]) -> Any:
        """Leaves a result on the daemon."""
        if type(value) is Value:
            resident = Resident(self._client)
            self._keep(value, resident)
            return resident
        if isinstance(value, tuple):
            return like(value, map(self.keep, parts_of(value)))
        return _sparse(value)._with(self.keep(cast(Value, _sparse(value).values)))

    def __enter__(self) -> Program:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self._end()
        else:
            self._run(stacklevel=3)

    def _finish(self, made: Any, out: Any, keep: bool) -> Any:
        """Runs a program of one step, and gives what that `made`. Its reports are always fetched."""
        if keep and out is not None:
            raise ArgumentError("a result goes to out or is kept, not both", "INVALID_PARAMETER")
        if not isinstance(made, tuple):
            results = self.keep(made) if keep else self.fetch(made, out)
        else:
            values = tuple(part for part in made if not _is_report(part))
            outs = (out,) if out is not None and len(values) == 1 else out
            stored = map(self.keep, values) if keep else self.fetch(values, outs)
            results = like(made, [*stored, *self.fetch(made[len(values) :])])
        try:
            self._run(4)
        except (SingularError, ConvergenceError) as error:
            error.result = self._returned(results, out, keep)
            raise
        return self._returned(results, out, keep)

    def _returned(self, results: Any, out: Any, keep: bool) -> Any:
        arrived = _arrived(results, out is None)
        return self._on_arrival(arrived) if self._on_arrival and out is None and not keep else arrived

    def _run(self, stacklevel: int) -> None:
        try:
            if not self._is_worth_running():
                return
            self._outcome = self._settings.call(self._client._connection.run, self)
            for fetched in self._fetched:
                fetched._arrive()
        except Error as error:
            self._reword(error)
            raise
        finally:
            self._end()
        if not self._outcome.failed_items:
            return
        for failure in failures_of(self._reported, self._outcome):
            if isinstance(failure, Warning):
                warnings.warn(failure, stacklevel=stacklevel)
                continue
            try:
                raise failure
            finally:
                del failure  # Or this frame and the error would keep each other, and the operands, alive.

    def _end(self) -> None:
        """Lets go of every array, since a program and its values often stay in scope."""
        self._close()
        self._fetched.clear()
        self._outs.clear()
