"""Adds steps to a graph: takes operands as callers give them, and settles their types and shapes."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._dtypes import FLOAT32, Array, DType, as_array, can_cast, checked, is_half, promote, requested
from ._errors import ArgumentError, DTypeError, Error
from ._graph import Graph, Node, Port, Step, Value
from ._leases import Stored
from ._pattern import Pattern
from ._resident import Resident
from ._signature import bind
from ._sparse import Sparse

Operand = Array | Stored | Value
Matrix = Operand | Sparse


def is_python_scalar(operand: Any) -> bool:
    return type(operand) in (bool, int, float, complex)


class Recorder:
    """Of one step. Operands and results are named as the fields of its messages are."""

    def __init__(self, graph: Graph | None, operation: str, label: str = "") -> None:
        if graph is None:
            raise Error("the program has ended; start another", "CLOSED")
        self._graph = graph
        self.operation = operation
        self.label = label or operation  # What the caller knows it as.
        self.row_name, self.first_row = "row", 0  # What its reports count, and from where.
        self.refusal = ""  # As a Step's.
        self.order = 0  # The n of its shapes, once it is recorded.

    def operand(self, name: str, given: Any) -> Operand:
        if isinstance(given, Resident):
            return given._stored
        if isinstance(given, Stored):
            return given
        if isinstance(given, Value):
            if given._graph is not self._graph:
                raise ArgumentError(
                    f"{self.label}: {name} belongs to another program; keep it there to use it here", "INVALID_PROGRAM"
                )
            return given
        return as_array(given, f"{self.label}: {name}")

    def dtypes(
        self, operands: Iterable[Matrix], scalars: Iterable[Any] = (), *, takes_half: bool = False, asked: Any = None
    ) -> tuple[DType, DType]:
        """Those of the operands and of the result. `asked` is the caller's choice of the latter."""
        has_complex_scalar = any(isinstance(scalar, complex) for scalar in scalars)
        native = [checked(operand.dtype, self.label) for operand in operands]
        dtype = promote(native, has_complex_scalar=has_complex_scalar, takes_half=takes_half)
        if asked is None:
            return dtype, dtype
        result = requested(asked, f"{self.label}: dtype")
        if not can_cast(dtype, result):
            raise DTypeError(f"{self.label}: {dtype} operands cannot give a {result} result", "UNSUPPORTED_DTYPE")
        return dtype if is_half(dtype) and result == FLOAT32 else result, result

    def scalar(self, name: str, given: Any) -> float | complex:
        array = as_array(given, f"{self.label}: {name}")
        if array.ndim:
            raise ArgumentError(
                f"{self.label}: {name} must be one number, but its shape is {array.shape}", "SHAPE_MISMATCH"
            )
        return complex(array) if array.dtype.kind == "c" else float(array)

    def pivots(self, given: Any, rows: int, used: slice = slice(None)) -> Operand:
        pivots = self.operand("piv", given)
        if pivots.dtype.kind not in "iu" and 0 not in pivots.shape:
            raise DTypeError(
                f"{self.label}: piv must hold integers, but its type is {pivots.dtype}", "UNSUPPORTED_DTYPE"
            )
        if isinstance(pivots, np.ndarray) and pivots.ndim and (part := pivots[..., used]).size:
            for extreme in (int(part.min()), int(part.max())):
                if not 0 <= extreme < rows:
                    rule = f"pivots are rows from 0 to {rows - 1}, as in SciPy, but one is {extreme}"
                    raise ArgumentError(f"{self.label}: {rule}", "INDEX_OUT_OF_RANGE")
        return pivots

    def record(
        self,
        operands: Mapping[str, tuple[Matrix, str, DType]],
        results: dict[str, tuple[str, DType]],
        attributes: dict[str, Any],
        cost: str,
        *,
        sizes: dict[str, int] | None = None,
        hint: str = "",
        onto: Pattern | None = None,
    ) -> list[Value]:
        """Each operand and result has a letter for each of its axes after the batch, and the type to have.

        `cost` is products of those letters, whose sum is about the multiplications for one item. `sizes` are those of
        letters that no operand has, and "s" is the length of a sparse operand's values. `onto` is a second pattern.
        """
        shapes = {name: (operand.shape, letters) for name, (operand, letters, _) in operands.items()}
        batch, bound = bind(self.label, shapes, hint)
        bound |= sizes or {}
        self.order = bound.get("n", 0)
        ports, patterns = {}, {"onto": onto} if onto else {}
        for name, (operand, letters, dtype) in operands.items():
            if isinstance(operand, Sparse):
                patterns[name], bound["s"] = operand.pattern, operand.nnz
                self.row_name = "row" if operand.pattern._block_shape[0] == 1 else "block row"
                self.first_row = operand.pattern.index_base
                operand, letters = self.operand(name, operand.values), "s"
            ports[name] = self._port(name, operand, letters, dtype)
        step = f"{self.operation}{len(self._graph.steps)}"
        made = []
        for name, (letters, dtype) in results.items():
            shape = (*batch, *(bound[letter] for letter in letters))
            node = Node(f"{step}.{name}", dtype, shape, one_based=name == "pivots")
            made.append(Port(node, tuple(range(len(shape))), len(letters)))
        products = sum(math.prod(bound.get(letter, 1) for letter in term) for term in cost.split())
        flops = products * (8 if made[0].node.dtype.kind == "c" else 2)
        self._graph.nodes += [port.node for port in made]
        self._graph.steps.append(
            Step(step, self.operation, self.label, attributes, ports, made, flops, patterns, self.refusal)
        )
        return [Value(self._graph, port.node) for port in made]

    def _port(self, name: str, operand: Operand, letters: str, dtype: DType) -> Port:
        one_based = name == "pivots"
        if isinstance(operand, np.ndarray) and self._graph.snapshots:
            operand = self._graph.snapshots.take(operand, f"{self.label}: {name}")
        if not isinstance(operand, Value):
            node = self._graph.input(operand, dtype, one_based=one_based)
            return Port(node, tuple(range(len(node.shape))), len(letters))
        if one_based and not operand._node.one_based:
            raise DTypeError(f"{self.label}: piv must be the pivots that lu_factor gave", "UNSUPPORTED_DTYPE")
        if operand.dtype != dtype:
            raise DTypeError(
                f"{self.label}: {name} is an earlier step's result of type {operand.dtype}, but is needed as {dtype}. "
                "Convert it with astype, or give the program's inputs one type",
                "UNSUPPORTED_DTYPE",
            )
        return Port(operand._node, operand._axes, len(letters))
