"""Several operations that run as one call."""

import warnings
from typing import Any, overload

import numpy as np

from . import _job
from ._dtypes import Array, destination
from ._errors import ArgumentError, SingularError, SingularWarning, name_items
from ._graph import Graph, Sink, Value
from ._leases import Ledger
from ._operations import Operations
from ._options import Settings
from ._recorder import Recorder
from ._reports import Report
from ._resident import Resident, not_run_error


class Fetched:
    """A result that is in this process once its program has run."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self._ready = False

    def get(self) -> Array:
        if not self._ready:
            raise not_run_error()
        return self._array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.get(), dtype) if copy else np.asarray(self.get(), dtype)

    def __repr__(self) -> str:
        return f"Fetched({self._array!r})" if self._ready else "Fetched(its program has not run)"


def _in_order_of_node(array: Array, value: Value) -> Array:
    """The view of `array`, which has the value's shape, that has its node's."""
    present = [axis for axis in value._axes if axis is not None]
    view = np.asarray(array)[(*(0 if axis is None else slice(None) for axis in value._axes), ...)]
    view = view.transpose(sorted(range(len(present)), key=present.__getitem__))
    return view[(*(slice(None) if axis in present else None for axis in range(len(value._node.shape))), ...)]


class Program(Operations):
    """Records a client's operations. They run when the `with` block ends, and read their arrays only then.

    Results that are neither fetched nor kept never leave the daemon. Afterwards, `report` says where it ran.
    """

    def __init__(self, ledger: Ledger, settings: Settings, owner: object) -> None:
        super().__init__()
        self.report = Report()
        self._ledger, self._settings, self._owner = ledger, settings, owner
        self._fetched: list[Fetched] = []
        self._kept: list[tuple[Resident, Sink, Value]] = []

    @overload
    def fetch(self, value: Value, out: Array | None = None) -> Fetched: ...
    @overload
    def fetch(self, value: tuple[Value, ...], out: tuple[Array | None, ...] | None = None) -> tuple[Fetched, ...]: ...
    def fetch(self, value: Value | tuple[Value, ...], out: Any = None) -> Fetched | tuple[Fetched, ...]:
        """Brings a result to this process, into `out` if that is given."""
        if isinstance(value, tuple):
            if out is not None and not (isinstance(out, tuple) and len(out) == len(value)):
                raise ArgumentError(f"out must be a tuple of {len(value)} arrays, one for each result")
            return tuple(map(self.fetch, value, out or (None,) * len(value)))
        graph = self._graph_of(value)
        array = destination(out, value.shape, value.dtype)
        graph.sinks.append(Sink(value._node, _in_order_of_node(array, value)))
        self._fetched.append(Fetched(array))
        return self._fetched[-1]

    @overload
    def keep(self, value: Value) -> Resident: ...
    @overload
    def keep(self, value: tuple[Value, Value]) -> tuple[Resident, Resident]: ...
    def keep(self, value: Value | tuple[Value, ...]) -> Resident | tuple[Resident, ...]:
        """Leaves a result on the daemon."""
        if isinstance(value, tuple):
            return tuple(self.keep(one) for one in value)
        graph = self._graph_of(value)
        graph.sinks.append(Sink(value._node))
        resident = Resident(None, self._owner)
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
            raise ArgumentError(f"fetch and keep take a step's result, not a {type(value).__name__}")
        Recorder(self._graph, "fetch or keep").operand("the result", value)
        return value._graph

    def _run(self, stacklevel: int) -> None:
        graph = self._graph
        if graph is None:
            return
        try:
            infos = [(operation, self.fetch(info)) for operation, info in self._unasked_infos]
            if graph.sinks:
                self.report = _job.run(graph, self._ledger, self._settings)
            for fetched in self._fetched:
                fetched._ready = True
            for resident, sink, value in self._kept:
                resident._promised = sink.kept and sink.kept.arranged(value._axes)
        finally:
            self._end()
        for operation, fetched in infos:
            if not (singular := fetched.get() > 0).any():
                continue
            message = (
                f"{operation}: {name_items(np.asarray(singular))} {'is' if singular.sum() == 1 else 'are'} singular"
            )
            if operation != "lu_factor":
                raise _singular_error(message, fetched.get())
            warnings.warn(message, SingularWarning, stacklevel=stacklevel)

    def _end(self) -> None:
        """Lets go of every array, since a program and its values often stay in scope."""
        if self._graph:
            self._graph.clear()
        self._graph, self._fetched, self._kept, self._unasked_infos = None, [], [], []


def _singular_error(message: str, info: Array) -> SingularError:
    error = SingularError(message, "SINGULAR")
    error.info, error.result = info, None
    return error
