"""A program as the client holds it, before it is cut into chunks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ._dtypes import Array, DType
from ._errors import ArgumentError, Error
from ._geometry import Shape, swapped
from ._leases import Stored
from ._opaque import Opaque
from ._pattern import Pattern
from ._snapshots import Snapshots


@dataclass(eq=False)
class Node:
    """An input or a result, as the daemon sees it."""

    ref: str
    dtype: DType
    shape: Shape
    source: Array | Stored | None = None  # An input's elements, which may be of another type.
    one_based: bool = False  # The daemon sees each element plus 1, as it wants pivots.


class Value(Opaque):
    """The result of a program's step. Later steps take it as an operand; `fetch` or `keep` it to see it."""

    _remedy = "fetch it, and look at it once its program has run"

    def __init__(self, graph: "Graph", node: Node, axes: tuple[int | None, ...] | None = None) -> None:
        self._graph = graph
        self._node = node
        # The node's axes in this view's order. None is a new one, and one that is left out has length 1.
        self._axes = tuple(range(len(node.shape))) if axes is None else axes

    @property
    def shape(self) -> Shape:
        return tuple(1 if axis is None else self._node.shape[axis] for axis in self._axes)

    @property
    def ndim(self) -> int:
        return len(self._axes)

    @property
    def dtype(self) -> DType:
        return self._node.dtype

    @property
    def mT(self) -> "Value":
        """With the last two axes exchanged."""
        return Value(self._graph, self._node, tuple(self._axes[axis] for axis in swapped(self.ndim)))

    def __getitem__(self, key: Any) -> "Value":
        """`v[..., None]` makes a batch of vectors one of columns, and `v[..., 0]` undoes that."""
        if isinstance(key, tuple) and len(key) == 2 and key[0] is Ellipsis:
            if key[1] is None:
                return Value(self._graph, self._node, (*self._axes, None))
            if isinstance(key[1], int) and key[1] == 0 and self.shape[-1:] == (1,):
                return Value(self._graph, self._node, self._axes[:-1])
        raise ArgumentError(
            "a step's result takes only [..., None] and, if its last axis has length 1, [..., 0]", "INVALID_PROGRAM"
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise ArgumentError(
            "a step's result has no elements outside its program; fetch or keep it there", "INVALID_PROGRAM"
        )

    def __repr__(self) -> str:
        return f"Value({self._node.ref}, shape={self.shape}, dtype={self.dtype})"


@dataclass(frozen=True)
class Port:
    """An operand or a result of a step. Its axes before the last `core_rank` are the batch."""

    node: Node
    axes: tuple[int | None, ...]  # As a Value's.
    core_rank: int


@dataclass(frozen=True)
class Step:
    name: str
    operation: str
    label: str  # What the caller knows it as.
    attributes: dict[str, Any]
    operands: dict[str, Port]
    results: list[Port]
    flops_per_item: float
    patterns: dict[str, Pattern]  # By field. An operand of the same name is the pattern's values.
    refusal: str = ""  # Of a step that only checks an operand: what it means if the daemon finds a wrong value.

    def ports(self) -> Iterator[Port]:
        yield from self.operands.values()
        yield from self.results


@dataclass(eq=False)
class Sink:
    """Where a node goes: into `array`, or else into a new tensor on the daemon."""

    node: Node
    array: Array | None = None
    kept: Stored | None = None


@dataclass(eq=False)
class Graph:
    nodes: list[Node] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    sinks: list[Sink] = field(default_factory=list)
    snapshots: Snapshots | None = None
    _inputs: dict[tuple[int, DType, bool], Node] = field(default_factory=dict)

    def input(self, source: Array | Stored, dtype: DType, *, one_based: bool = False) -> Node:
        """One that is used twice travels once."""
        key = (id(source), dtype, one_based)
        if key not in self._inputs:
            self._inputs[key] = Node(f"in{len(self._inputs)}", dtype, source.shape, source, one_based)
            self.nodes.append(self._inputs[key])
        return self._inputs[key]

    def reword(self, error: Error) -> None:
        """Names the methods that were called, where a daemon has named steps and operations."""
        message, steps = str(error), self.steps
        if named := re.match(r"step \W?(\w+)\W?: ", message):
            message, steps = message[named.end() :], [step for step in steps if step.name == named[1]]
        step = next((step for step in steps if named or message.startswith(f"{step.operation}: ")), None)
        if step:
            cause = (error.reason == "INVALID_PARAMETER" and step.refusal) or message
            error.args = (f"{step.label}: {cause.removeprefix(f'{step.operation}: ')}",)

    def clear(self) -> None:
        for node in self.nodes:
            node.source = None
        self.steps, self.sinks, self.snapshots = [], [], None

    @staticmethod
    def moving(source: Array | Stored, dtype: DType, into: Array | None = None, *, one_based: bool = False) -> "Graph":
        """A program of no steps, which only uploads or downloads."""
        graph = Graph()
        graph.sinks.append(Sink(graph.input(source, dtype, one_based=one_based), into))
        return graph
