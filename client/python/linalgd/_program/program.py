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
from .._options import Settings
from .._reports import Report, report_of
from .._resident import Resident
from .._results import Convergence, Slogdet, SolveReport, like, parts_of
from .._sparse import Sparse
from .._value import Value
from .failures import failures_of
from .methods import ProgramMethods
from .recorder import NativeInput, Recorder
from .snapshots import Snapshots

if TYPE_CHECKING:
    from .._client import Client

Named = TypeVar("Named", Convergence, Slogdet, SolveReport)


def _arrived(result: Any, as_scalar: bool = True) -> Any:
    if isinstance(result, Fetched):
        array = result.get()
        return array[()] if as_scalar and not array.shape else array  # As NumPy gives a result with no axes.
    if isinstance(result, tuple):
        return like(result, map(_arrived, parts_of(result)))
    return result._with(result.values) if isinstance(result, Sparse) else result


def _is_report(made: Any) -> bool:
    return isinstance(made, tuple) or (isinstance(made, Value) and made._is_report)


class Program(Recorder, ProgramMethods):
    """Records a client's operations. They run when the `with` block ends.

    A step sees an array as it was when the step was recorded. Beyond 64 MiB, a program does not copy its arrays, and
    raises `ArgumentError` if one has changed.

    Results that are neither fetched nor kept never leave the daemon. Afterwards, `report` says where it ran.
    """

    def __init__(self, client: Client, settings: Settings, snapshots: Snapshots | None) -> None:
        super().__init__(client, settings, snapshots)
        self._fetched: list[Fetched] = []
        self._outs: list[Array] = []
        self._keeps = False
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
        if isinstance(value, tuple):
            if out is not None and not (isinstance(out, tuple) and len(out) == len(value)):
                raise ArgumentError(
                    f"out must be a tuple of {len(value)} arrays, one for each result", "INVALID_PARAMETER"
                )
            return like(value, starmap(self.fetch, zip_longest(parts_of(value), out or ())))
        if isinstance(value, Sparse):
            return value._with(self.fetch(cast(Value, value.values), out))
        self._require_value(value)
        if isinstance(out, np.ndarray):
            if any(np.shares_memory(out, other) for other in self._outs):
                raise ArgumentError("out overlaps the out of another result", "INVALID_PARAMETER")
            wanted = out.dtype.newbyteorder("=")
            if wanted != value.dtype and is_inexact(wanted) and can_cast(value.dtype, wanted):
                value = self.astype(value, wanted)  # There, so that `out` may be larger than memory.
        fetched = Fetched(value.shape, value.dtype, out, value._one_based)
        self._recording.fetch(value._native, fetched._received)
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
        if isinstance(value, tuple):
            return like(value, map(self.keep, parts_of(value)))
        if isinstance(value, Sparse):
            return value._with(self.keep(cast(Value, value.values)))
        self._require_value(value)
        return self._keep(value._native, value._one_based)

    def __enter__(self) -> Program:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self._end()
        else:
            self._run(stacklevel=3)

    @staticmethod
    def _require_value(value: Any) -> None:
        if not isinstance(value, Value):
            raise ArgumentError(f"fetch and keep take a step's result, not a {type(value).__name__}", "INVALID_PROGRAM")

    def _keep(self, elements: NativeInput, one_based: bool = False) -> Resident:
        self._keeps = True
        return Resident(self._recording.keep(elements), self._client, one_based)

    def _finish(self, made: Any, out: Any, keep: bool) -> Any:
        """Runs a program of one step, and gives what that `made`. Its reports are always fetched."""
        if keep and out is not None:
            raise ArgumentError("a result goes to out or is kept, not both", "INVALID_PARAMETER")
        if not isinstance(made, tuple):
            results = [self.keep(made) if keep else self.fetch(made, out)]
        else:
            values = tuple(part for part in made if not _is_report(part))
            outs = (out,) if out is not None and len(values) == 1 else out
            results = [
                *(map(self.keep, values) if keep else self.fetch(values, outs)),
                *self.fetch(made[len(values) :]),
            ]

        def collect() -> Any:
            arrived = [_arrived(one, out is None) for one in results]
            return like(made, arrived) if isinstance(made, tuple) else arrived[0]

        try:
            self._run(stacklevel=4)
        except (SingularError, ConvergenceError) as error:
            error.result = collect()
            raise
        return collect()

    def _run(self, stacklevel: int) -> None:
        if self._open is None:
            return
        try:
            if self._snapshots:
                self._snapshots.verify()
            if not (self._fetched or self._keeps or self._reported):
                return
            self._outcome = self._settings.call(self._client._connection.run, self._open)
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
        self._open = self._snapshots = None
        self._fetched, self._outs, self._derived = [], [], {}
