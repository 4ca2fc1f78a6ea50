"""Runs one program: chooses its daemons, and sends its chunks on several connections at once."""

import itertools
import math
import random
from collections import Counter
from functools import partial

from ._chunks import Budgets
from ._daemon import Daemon, check_not_forked
from ._exchange import Exchange, is_usable_where_it_lies
from ._graph import Graph
from ._leases import Ledger, Stored
from ._options import Settings
from ._progress import Progress
from ._reports import Report
from ._routes import Route
from ._scope import Scope, in_parallel

_IN_FLIGHT_BYTES = 32 << 20  # Bounds the client's memory.
_CALLS_ON_A_CONNECTION = 2  # One travels while the other is computed.


def run(graph: Graph, ledger: Ledger, settings: Settings) -> Report:
    check_not_forked()
    scope = Scope.lasting(settings.timeout)
    route = Route(ledger.cluster, _pinned_daemon(graph, ledger))
    if route.pinned or all(sink.array is not None for sink in graph.sinks):
        return run_on(graph, ledger, settings, route, scope)
    # What is kept lies on one daemon, the same each time, so that it can be used together.
    return route.persist(lambda daemon: run_on(graph, ledger, settings, route.within(daemon), scope), scope)


def _pinned_daemon(graph: Graph, ledger: Ledger) -> Daemon | None:
    """The one that holds most of the resident operands."""
    sizes: Counter[Daemon] = Counter()
    for node in graph.nodes:
        if isinstance(node.source, Stored):
            lease = node.source.lease
            lease.check()
            if lease.ledger is ledger and is_usable_where_it_lies(node):
                sizes[lease.daemon] += math.prod(node.shape) * node.dtype.itemsize
    return sizes.most_common(1)[0][0] if sizes else None


def run_on(graph: Graph, ledger: Ledger, settings: Settings, route: Route, scope: Scope) -> Report:
    daemons = route.persist(lambda _: route.daemons(scope), scope)
    budgets = Budgets.of([daemon.info for daemon in daemons], settings.chunk_bytes)
    with Exchange(graph, ledger, settings, route, budgets, run_on) as exchange:
        plan = exchange.plan
        exchange.prepare(scope)
        numbers, first = itertools.count(), random.randrange(len(daemons))

        def work(worker: int, scope: Scope) -> None:
            while (number := next(numbers)) < len(plan.chunks):
                chunk = plan.chunks[number]
                route.persist(partial(exchange.send, chunk, scope), scope, first + worker)
                progress.advance(chunk)

        # Items too large for a message are spread over the connections themselves.
        each = 1 if exchange.is_oversized else _calls_for_each(daemons, plan.message_bytes, settings)
        with Progress(plan.batch, "items" if graph.steps else "numbers", shown=settings.progress) as progress:
            in_parallel([partial(work, worker) for worker in range(min(each * len(daemons), len(plan.chunks)))], scope)
    return exchange.report


def _calls_for_each(daemons: list[Daemon], message_bytes: int, settings: Settings) -> int:
    room = min(_IN_FLIGHT_BYTES // len(daemons), *(2 * daemon.info.max_message_bytes for daemon in daemons))
    calls = min(_CALLS_ON_A_CONNECTION * settings.connections, *(daemon.info.max_calls // 2 for daemon in daemons))
    return max(1, min(calls, room // max(message_bytes, 1)))
