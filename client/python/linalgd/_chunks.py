"""Cuts a program along its batch, into chunks that fit a message and a daemon's memory."""

import bisect
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ._geometry import Box, Shape
from ._graph import Graph, Node
from ._reports import ServerInfo
from ._signature import broadcast

_MOST_AXES = 64
_SMALLEST_SHARED_BYTES = 16 << 10  # Less costs less to send again than to upload and release.
_LARGEST_INLINE_BYTES = 16 << 20  # A message is in the client's memory three times over.


@dataclass(frozen=True)
class Budgets:
    chunk_bytes: int  # Of the tensors in one message, where there is a choice.
    inline_bytes: int  # More than this travels by itself, in pieces.
    working_bytes: int
    flops: float

    @staticmethod
    def of(daemons: Sequence[ServerInfo], chunk_bytes: int) -> "Budgets":
        # The fractions leave room for the rest of a message, for kernels' scratch, and for other callers.
        message = min(daemon.max_message_bytes for daemon in daemons)
        chunk = min(chunk_bytes, message // 4)
        # At least an element, or sending one in pieces would never end.
        inline = max(min(8 * chunk, message // 2, _LARGEST_INLINE_BYTES), 2 * chunk, 16)
        working = min(daemon.max_working_bytes for daemon in daemons) // 4
        return Budgets(chunk, inline, working, min(daemon.max_flops for daemon in daemons) / 2)


class Tiling:
    """The fewest boxes that fit and cover a shape. Each is one run of the shape's row-major order."""

    def __init__(self, shape: Shape, fits: Callable[[Shape], bool]) -> None:
        self.shape = self.largest = shape
        if 0 not in shape and shape and not fits(shape):
            axis = next((a for a in range(len(shape)) if fits((1,) * (a + 1) + shape[a + 1 :])), len(shape) - 1)

            def box_of(length: int) -> Shape:
                return (*(1,) * axis, length, *shape[axis + 1 :])

            longest = bisect.bisect(range(1, shape[axis]), False, key=lambda length: not fits(box_of(length)))
            self.largest = box_of(max(longest, 1))
        self._counts = [-(-size // step) if size else 1 for size, step in zip(shape, self.largest, strict=True)]

    def __len__(self) -> int:
        return math.prod(self._counts)

    def __getitem__(self, number: int) -> Box:
        if number >= len(self):
            raise IndexError(number)
        box = []
        for axis in reversed(range(len(self.shape))):
            number, place = divmod(number, self._counts[axis])
            step = self.largest[axis]
            box.append(slice(place * step, min((place + 1) * step, self.shape[axis])))
        return tuple(reversed(box))


def _cuttable_ranks(graph: Graph) -> dict[Node, int]:
    """How many of each node's first axes can be cut. One that a step needs whole is whole in every step."""
    ranks = {node: len(node.shape) for node in graph.nodes}
    for step in graph.steps:
        for port in step.ports():
            in_place = next((place for place, axis in enumerate(port.axes) if place != axis), len(port.axes))
            ranks[port.node] = min(ranks[port.node], in_place)
    while min(ranks.values(), default=0) > -_MOST_AXES:
        before = dict(ranks)
        for step in graph.steps:
            whole = max(0, *(len(port.axes) - port.core_rank - ranks[port.node] for port in step.ports()))
            for port in step.ports():
                ranks[port.node] = min(ranks[port.node], len(port.axes) - port.core_rank - whole)
        if ranks == before:
            return {node: max(rank, 0) for node, rank in ranks.items()}
    return dict.fromkeys(ranks, 0)


def _lifetimes(graph: Graph, travelling: Sequence[Node]) -> dict[Node, tuple[int, int]]:
    """The first and last step during which a daemon holds each node. It holds those that travel for the whole call."""
    first = {port.node: number for number, step in enumerate(graph.steps) for port in step.results}
    last = {port.node: number for number, step in enumerate(graph.steps) for port in step.ports()}
    last |= {sink.node: len(graph.steps) for sink in graph.sinks}
    lifetimes = {node: (first.get(node, 0), last.get(node, 0)) for node in graph.nodes}
    return lifetimes | dict.fromkeys(travelling, (0, len(graph.steps)))


class Plan:
    """`sent` are the inputs that come from this process. The other inputs are on the daemon."""

    def __init__(self, graph: Graph, sent: Sequence[Node], budgets: Budgets) -> None:
        self._graph, self._sent = graph, sent
        self._received = [sink.node for sink in graph.sinks if sink.array is not None]
        self._ranks = _cuttable_ranks(graph)
        batch = broadcast(node.shape[:rank] for node, rank in self._ranks.items())
        if batch is None:  # The steps have no batch in common, so the program runs whole.
            batch, self._ranks = (), dict.fromkeys(self._ranks, 0)
        self.batch = batch
        self.chunks = Tiling(batch, self._fitter(budgets))
        largest = self.chunks[0]
        self.shared = {node for node in sent if self._is_worth_sharing(node)}
        self.message_bytes = max(
            sum(self.bytes_of(node, largest) for node in sent if node not in self.shared),
            sum(self.bytes_of(node, largest) for node in self._received),
        )

    def part_of(self, node: Node, chunk: Box) -> Box:
        rank = self._ranks[node]
        spans = chunk[len(chunk) - rank :]
        return tuple(slice(0, 1) if size == 1 else span for size, span in zip(node.shape, spans, strict=False))

    def shape_of(self, node: Node, chunk: Box) -> Shape:
        part = self.part_of(node, chunk)
        return (*(span.stop - span.start for span in part), *node.shape[len(part) :])

    def bytes_of(self, node: Node, chunk: Box) -> int:
        return math.prod(self.shape_of(node, chunk)) * node.dtype.itemsize

    def is_first_with_its_part(self, node: Node, chunk: Box) -> bool:
        """Chunks that differ only in axes along which a node is broadcast have the same part of it."""
        rank = self._ranks[node]
        sizes = (1,) * (len(chunk) - rank) + node.shape[:rank]
        return not any(size == 1 and span.start > 0 for size, span in zip(sizes, chunk, strict=True))

    def _is_worth_sharing(self, node: Node) -> bool:
        large = math.prod(node.shape) * node.dtype.itemsize >= _SMALLEST_SHARED_BYTES
        return large and not self.is_first_with_its_part(node, self.chunks[len(self.chunks) - 1])

    def _fitter(self, budgets: Budgets) -> Callable[[Shape], bool]:
        graph = self._graph
        constants = {node for node in graph.nodes if math.prod(node.shape[: self._ranks[node]]) == 1}
        # Work on constants, such as factoring one matrix for all items, is repeated in every chunk, so it is worth
        # having fewer chunks.
        sizes = [math.prod(node.shape) * node.dtype.itemsize for node in constants]
        wire_bytes = min(max([budgets.chunk_bytes, *sizes]), budgets.inline_bytes // 2)
        lifetimes = _lifetimes(graph, [*self._sent, *self._received])

        def peak_bytes(sizes: dict[Node, int]) -> int:
            changes = [0] * (len(graph.steps) + 2)
            for node, size in sizes.items():
                first, last = lifetimes[node]
                changes[first] += size
                changes[last + 1] -= size
            return max(itertools.accumulate(changes))

        def fits(shape: Shape) -> bool:
            chunk = tuple(slice(0, size) for size in shape)
            varying = {node: self.bytes_of(node, chunk) for node in graph.nodes if node not in constants}
            travels = max(sum(varying.get(node, 0) for node in nodes) for nodes in (self._sent, self._received))
            flops = 0.0
            for step in graph.steps:
                port = step.results[0]
                batch = self.shape_of(port.node, chunk)[: len(port.axes) - port.core_rank]
                flops += step.flops_per_item * math.prod(batch)
            return travels <= wire_bytes and peak_bytes(varying) <= budgets.working_bytes and flops <= budgets.flops

        return fits
