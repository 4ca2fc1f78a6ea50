"""Makes the request for each chunk of a program, and puts each reply in its place."""

import contextlib
import secrets
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import _wire
from ._analyses import Analysed, with_analyses
from ._chunks import Budgets, Plan
from ._daemon import Daemon, Full, Lost
from ._dtypes import Array, wire_code
from ._errors import Error, LimitError, ReleasedError
from ._geometry import Box, Geometry, Shape
from ._graph import Graph, Node, Sink
from ._leases import Lease, Ledger, Stored, drop_all
from ._options import Settings
from ._packing import pack, unpack
from ._reports import Report
from ._routes import Route
from ._scope import Scope
from ._transfers import TEMPORARY_SECONDS, Runner, Transfers


def is_usable_where_it_lies(node: Node) -> bool:
    """A step takes its operands as they are, so a resident one of another type has to pass through the client."""
    source = node.source
    return isinstance(source, Stored) and (source.dtype, source.one_based) == (node.dtype, node.one_based)


class Exchange:
    """`send` is thread-safe. As a context, it releases what the program has no more use for."""

    def __init__(
        self, graph: Graph, ledger: Ledger, settings: Settings, route: Route, budgets: Budgets, runner: Runner
    ) -> None:
        self._graph, self._ledger, self._settings = graph, ledger, settings
        self._route, self._budgets = route, budgets
        self._patterns = {pattern for step in graph.steps for pattern in step.patterns.values()}
        self._sources = {node: node.source for node in graph.nodes if node.source is not None}
        self._resident = {
            node: source
            for node, source in self._sources.items()
            if isinstance(source, Stored) and is_usable_where_it_lies(node) and source.lease.daemon is route.pinned
        }
        self.plan = Plan(graph, [node for node in self._sources if node not in self._resident], budgets)
        self.report = Report()
        self._is_whole = len(self.plan.chunks) == 1
        self._transfers = Transfers(ledger, replace(settings, progress=settings.progress and self._is_whole), runner)
        self.is_oversized = self.plan.message_bytes > budgets.inline_bytes
        self._is_one_message = self._is_whole and not self.is_oversized
        self._keeps = [sink for sink in graph.sinks if sink.array is None]
        self._request_id = secrets.token_hex(16) if self._keeps else ""
        self._lock = threading.Lock()
        self._sharing: defaultdict[Daemon, threading.Lock] = defaultdict(threading.Lock)
        self._shared: dict[tuple[str, Node], Stored | None] = {}  # By instance. None if the daemon had no room.

    def __enter__(self) -> "Exchange":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        drop_all(self._shared.values())
        if failure:
            drop_all(sink.kept for sink in self._keeps)

    def prepare(self, scope: Scope) -> None:
        # One request has read all its inputs before its reply is written anywhere.
        if not self._is_one_message:
            outputs = [sink.array for sink in self._graph.sinks if sink.array is not None]
            for node, source in self._sources.items():
                if isinstance(source, np.ndarray) and any(np.may_share_memory(source, out) for out in outputs):
                    self._sources[node] = source.copy("K")
        if self._keeps:
            self._ledger.flush()  # What was dropped a moment ago may be in the way.
        for number, sink in enumerate([] if self._is_whole else self._keeps):
            self._route.persist(partial(self._allocate, sink, f"{self._request_id}/{number}", scope), scope)

    def send(self, chunk: Box, scope: Scope, daemon: Daemon) -> None:
        def attempt(analysed: Analysed) -> None:
            temporaries: list[Stored] = []
            try:
                self._round_trip(chunk, analysed, scope, daemon, temporaries)
            finally:
                drop_all(temporaries)

        with scope.holding(daemon.oversized_turn) if self.is_oversized else contextlib.nullcontext():
            try:
                with_analyses(self._patterns, attempt, self._transfers, daemon, scope)
            except ReleasedError as error:
                if error.reason == "WRONG_INSTANCE" and self._can_start_over():
                    raise Lost(f"linalgd at {daemon.address} restarted") from None
                raise
            except LimitError as error:
                if error.reason == "RESIDENT_FULL" and self.is_oversized:
                    raise Full(str(error)) from None
                raise

    def _can_start_over(self) -> bool:
        """Whether the only tensors that a restart can have taken are those that the call made for itself."""
        passed_through = any(isinstance(self._sources[node], Stored) for node in self._sources.keys() - self._resident)
        return (self._route.nested or not self._route.pinned) and not passed_through

    def _round_trip(
        self, chunk: Box, analysed: Analysed, scope: Scope, daemon: Daemon, temporaries: list[Stored]
    ) -> None:
        request = _wire.message("RunRequest")
        request.options.device = _wire.DEVICES[self._settings.device]
        request.options.omit_info = True
        if self._is_one_message:  # With inputs uploaded anew, a repeat would be a different request.
            request.options.request_id = self._request_id
        inline = self._add_inputs(request.program, chunk, daemon, scope, temporaries)
        self._add_steps(request.program, chunk, analysed)
        sinks = self._add_outputs(request.program, chunk)
        body = b"".join([request.SerializeToString(), *inline])
        keeps = bool(self._keeps) or self.is_oversized
        try:
            reply = daemon.call("Run", body, scope, size=self.plan.message_bytes, keeps=keeps)
        except Error as error:
            self._graph.reword(error)
            raise
        outputs, execution = _wire.parse_run_response(reply)
        self._deliver(zip(sinks, outputs, strict=True), chunk, daemon, scope, temporaries)
        with self._lock:
            self.report.chunks[daemon.address, "gpu" if execution.device == _wire.DEVICES["gpu"] else "cpu"] += 1
            self.report.queue_seconds += execution.queue_seconds
            self.report.copy_seconds += execution.copy_seconds
            self.report.compute_seconds += execution.compute_seconds

    def _index(self, node: Node, chunk: Box) -> Any:
        return (*self.plan.part_of(node, chunk), ...)  # With the dots, even no axes give a view.

    def _adopt(self, daemon: Daemon, handle: str, node: Node, shape: Shape) -> Stored:
        return Stored(Lease(self._ledger, daemon, handle), node.dtype, Geometry.dense(shape), node.one_based)

    def _allocate(self, sink: Sink, request_id: str, scope: Scope, daemon: Daemon) -> None:
        node, device = sink.node, _wire.DEVICES[self._settings.device]
        fields = {"dtype": wire_code(node.dtype), "shape": node.shape, "device": device, "request_id": request_id}
        request = _wire.message("AllocateRequest", **fields, **self._settings.expiry_fields())
        reply = _wire.parse("AllocateResponse", daemon.call("Allocate", request.SerializeToString(), scope, keeps=True))
        sink.kept = self._adopt(daemon, reply.tensor.handle, node, node.shape)

    def _upload(self, node: Node, part: Array | Stored, daemon: Daemon, scope: Scope) -> Stored:
        return self._transfers.upload(part, node.dtype, daemon, scope, one_based=node.one_based)

    def _share(self, node: Node, daemon: Daemon, scope: Scope) -> Stored | None:
        with self._lock:
            turn = self._sharing[daemon]
        with turn:
            key = (daemon.info.instance_id, node)
            if key not in self._shared:
                try:
                    self._shared[key] = self._upload(node, self._sources[node], daemon, scope)
                except LimitError:
                    self._shared[key] = None
            return self._shared[key]

    def _add_inputs(
        self, program: Any, chunk: Box, daemon: Daemon, scope: Scope, temporaries: list[Stored]
    ) -> _wire.Pieces:
        """Gives those whose elements travel with the request."""
        inline, room = [], self._budgets.inline_bytes
        for node, source in self._sources.items():
            part = self._index(node, chunk)
            whole = self._share(node, daemon, scope) if node in self.plan.shared else self._resident.get(node)
            if whole:
                stored = whole[part]
            elif (size := self.plan.bytes_of(node, chunk)) <= room:
                room -= size
                inline += pack(node, self._transfers.read(source[part], scope))
                continue
            else:
                stored = self._upload(node, source[part], daemon, scope)
                temporaries.append(stored)
            program.inputs.add(name=node.ref, tensor={"handle": stored.lease.handle, **stored.geometry.fields()})
        return inline

    def _add_steps(self, program: Any, chunk: Box, analysed: Analysed) -> None:
        for step in self._graph.steps:
            fields = dict(step.attributes)
            for name, port in step.operands.items():
                fields[name] = {"ref": port.node.ref}
                if port.axes != tuple(range(len(port.node.shape))):
                    fields[name] |= Geometry.dense(self.plan.shape_of(port.node, chunk)).arranged(port.axes).fields()
            for name, pattern in step.patterns.items():
                has_values = name in step.operands
                fields[name] = (
                    {"pattern": analysed[pattern], "values": fields[name]} if has_values else analysed[pattern]
                )
            program.steps.add(name=step.name, **{step.operation: fields})

    def _add_outputs(self, program: Any, chunk: Box) -> list[Sink]:
        sinks = [sink for sink in self._graph.sinks if self.plan.is_first_with_its_part(sink.node, chunk)]
        room = self._budgets.inline_bytes
        for sink in sinks:
            destination: dict[str, Any] = {}
            if sink.array is None and self._is_whole:
                destination = {"keep": self._settings.expiry_fields()}
            elif sink.array is None:
                assert sink.kept
                offset = sink.kept.geometry[self.plan.part_of(sink.node, chunk)].offset
                destination = {"write": {"handle": sink.kept.lease.handle, "offset": offset}}
            elif (size := self.plan.bytes_of(sink.node, chunk)) <= room:
                room -= size
            else:
                destination = {"keep": {"idle_expiry_seconds": TEMPORARY_SECONDS}}
            output = program.outputs.add(ref=sink.node.ref, **destination)
            if "keep" in destination:
                output.keep.SetInParent()
        return sinks

    def _deliver(
        self,
        outputs: Iterable[tuple[Sink, _wire.Output]],
        chunk: Box,
        daemon: Daemon,
        scope: Scope,
        temporaries: list[Stored],
    ) -> None:
        downloads = []
        for sink, output in outputs:
            node = sink.node
            if sink.array is None:
                if self._is_whole:
                    sink.kept = self._adopt(daemon, output.handle, node, node.shape)
                continue
            part = sink.array[self._index(node, chunk)]
            if output.handle:
                temporaries.append(self._adopt(daemon, output.handle, node, part.shape))
                downloads.append((temporaries[-1], part))
            else:
                unpack(node, output.data, part)
        # Only now does every new handle have an owner.
        for temporary, part in downloads:
            self._transfers.download(temporary, part, scope)
