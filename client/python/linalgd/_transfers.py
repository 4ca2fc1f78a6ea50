"""Moves tensors that cannot travel in a request or its reply, each as a program of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ._daemon import Daemon
from ._dtypes import Array, DType
from ._graph import Graph
from ._leases import Ledger, Stored
from ._options import Settings
from ._reports import Report
from ._routes import Route
from ._scope import Scope

Runner = Callable[[Graph, Ledger, Settings, Route, Scope], Report]

TEMPORARY_SECONDS = 600  # The expiry frees what a client that dies leaves behind.


@dataclass(frozen=True)
class Transfers:
    ledger: Ledger
    settings: Settings
    runner: Runner

    def upload(
        self, part: Array | Stored, dtype: DType, daemon: Daemon, scope: Scope, *, one_based: bool = False
    ) -> Stored:
        graph = Graph.moving(part, dtype, one_based=one_based)
        self._move(graph, self.ledger, Route(self.ledger.cluster).within(daemon), scope)
        kept = graph.sinks[0].kept
        assert kept
        return kept

    def download(self, temporary: Stored, into: Array, scope: Scope) -> None:
        """The work that made the tensor deals with the loss of its daemon."""
        graph = Graph.moving(temporary, temporary.dtype, into, one_based=temporary.one_based)
        self._move(graph, self.ledger, Route(self.ledger.cluster).within(temporary.lease.daemon), scope)

    def read(self, part: Array | Stored, scope: Scope) -> Array:
        """A caller's operand, which may be another client's."""
        if not isinstance(part, Stored):
            return part
        array, lease = np.empty(part.shape, part.dtype), part.lease
        graph = Graph.moving(part, part.dtype, array, one_based=part.one_based)
        self._move(graph, lease.ledger, Route(lease.ledger.cluster, lease.daemon), scope)
        return array

    def _move(self, graph: Graph, ledger: Ledger, route: Route, scope: Scope) -> None:
        # A tensor is read wherever it lies, which may be on a daemon that lacks the call's device.
        device = self.settings.device if graph.sinks[0].array is None else "auto"
        self.runner(graph, ledger, replace(self.settings, device=device, idle_expiry=TEMPORARY_SECONDS), route, scope)
