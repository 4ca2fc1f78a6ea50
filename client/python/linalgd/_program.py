"""Several operations that run as one call."""

import warnings
from itertools import starmap, zip_longest
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

import numpy as np

from . import _job
from ._dtypes import Array, destination
from ._errors import ArgumentError
from ._failures import failure_of
from ._fetched import Fetched
from ._graph import Graph, Sink, Value
from ._options import Settings
from ._recorder import Recorder
from ._reports import Report
from ._resident import Resident
from ._results import Convergence, Slogdet, SolveReport, like, parts_of
from ._snapshots import Snapshots
from ._sparse import Sparse
from ._sparse_operations import SparseOperations

if TYPE_CHECKING:
    from ._client import Client

Named = TypeVar("Named", Convergence, Slogdet, SolveReport)


def _in_order_of_node(array: Array, value: Value) -> Array:
    """The view of `array`, which has the value's shape, that has its node's."""
    present = [axis for axis in value._axes if axis is not None]
    view = np.asarray(array)[(*(0 if axis is None else slice(None) for axis in value._axes), ...)]
    view = view.transpose(sorted(range(len(present)), key=present.__getitem__))
    return view[(*(slice(None) if axis in present else None for axis in range(len(value._node.shape))), ...)]


class Program(SparseOperations):
    """Records a client's operations. They run when the `with` block ends.

    A step sees an array as it was when the step was recorded. Beyond 64 MiB, a program does not copy its arrays, and
    raises `ArgumentError` if one has changed.

    Results that are neither fetched nor kept never leave the daemon. Afterwards, `report` says where it ran.
    """

    def __init__(self, client: "Client", settings: Settings, snapshots: Snapshots | None) -> None:
        super().__init__(client, settings, snapshots)
        self.report = Report()
        self._fetched: list[Fetched] = []
        self._outs: list[Array] = []
        self._kept: list[tuple[Resident, Sink, Value]] = []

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
        graph = self._graph_of(value)
        array = destination(out, value.shape, value.dtype)
        if out is not None:
            if any(np.shares_memory(array, other) for other in self._outs):
                raise ArgumentError("out overlaps the out of another result", "INVALID_PARAMETER")
            self._outs.append(array)
        graph.sinks.append(Sink(value._node, _in_order_of_node(array, value)))
        self._fetched.append(Fetched(array))
        return self._fetched[-1]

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
        graph = self._graph_of(value)
        graph.sinks.append(Sink(value._node))
        resident = Resident(None, self._client)
        self._kept.append((resident, graph.sinks[-1], value))
        return resident

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self._end()
        else:
            self._run(stacklevel=3)

    def _graph_of(self, value: Any) -> Graph:
        if not isinstance(value, Value):
            raise ArgumentError(f"fetch and keep take a step's result, not a {type(value).__name__}", "INVALID_PROGRAM")
        Recorder(self._graph, "fetch or keep").operand("the result", value)
        return value._graph

    def _run(self, stacklevel: int) -> None:
        graph = self._graph
        if graph is None:
            return
        try:
            reports = [(step, self.fetch(tuple(values))) for step, values in self._unasked_reports]
            if graph.snapshots:
                graph.snapshots.verify()
            if graph.sinks:
                self.report = _job.run(graph, self._client._ledger, self._settings)
            for fetched in self._fetched:
                fetched._ready = True
            for resident, sink, value in self._kept:
                resident._promised = sink.kept and sink.kept.arranged(value._axes)
        finally:
            self._end()
        for step, reported in reports:
            failure = failure_of(step, [fetched.get() for fetched in reported])
            if isinstance(failure, Warning):
                warnings.warn(failure, stacklevel=stacklevel)
            elif failure:
                try:
                    raise failure
                finally:
                    del failure  # Or this frame and the error would keep each other, and the operands, alive.

    def _end(self) -> None:
        """Lets go of every array, since a program and its values often stay in scope."""
        if self._graph:
            self._graph.clear()
        self._graph, self._fetched, self._outs, self._kept, self._unasked_reports = None, [], [], [], []
