"""Adds steps to a program: takes operands as callers give them, and settles their types.

The C++ client checks their shapes, against the operation table.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._dtypes import INT32, Array, DType, as_array, dtype_named, promote
from .._errors import DTypeError, Error, LimitError, MatrixShapeError
from .._options import Settings
from .._pattern import Pattern
from .._resident import Resident
from .._sparse import Sparse, is_sparse, make_sparse
from .._value import Value
from .snapshots import Snapshots

if TYPE_CHECKING:
    from .._client import Client


class SciPySparse(Protocol):
    def tocoo(self) -> Any: ...


Input = ArrayLike | Resident | Value
SparseInput = Sparse | SciPySparse | Sequence[SciPySparse]
Operand = Array | Resident | Value
Matrix = Operand | Sparse
NativeInput = Array | _native.Tensor | _native.Value | _native.Pattern | None

_MOST_BYTES_CONVERTED_HERE = 64 << 10  # A larger array streams as it is, and a step converts it.
_LARGE_ANALYSIS_BYTES = 256 << 20
_SQUARE = {name for name, _, signature, *_ in _native.operations() if "(n,n)" in signature}


class Reported(NamedTuple):
    """A step whose failed items raise an error, since its caller did not ask for `info`."""

    label: str
    operation: str
    batch: tuple[int, ...]
    order: int  # The columns of its matrix.
    row_name: str  # What its reports count, and from where.
    first_row: int


class Recorder:
    def __init__(self, client: Client, settings: Settings, snapshots: Snapshots | None) -> None:
        self._client, self._settings, self._snapshots = client, settings, snapshots
        self._open: _native.Recording | None = _native.Recording()
        self._steps: list[tuple[str, str]] = []  # Each one's operation, and the method that the caller knows it as.
        self._refusals: dict[int, str] = {}  # By step: what it means if the daemon finds a wrong value there.
        self._reported: list[Reported] = []
        self._address = ""  # Of the daemon that holds its resident operands.
        # Inputs in another type or from another place, by their source, which is held so that none takes its id.
        self._derived: dict[tuple[int, object], tuple[object, Any]] = {}

    @property
    def _recording(self) -> _native.Recording:
        if self._open is None:
            raise Error("the program has ended; start another", "CLOSED")
        return self._open

    def _operand(self, given: Any, label: str) -> Operand:
        return given if type(given) is Value or type(given) is Resident else as_array(given, label)

    def _matrix(self, given: Any, label: str) -> Matrix:
        if type(given) is Value:
            return given
        return make_sparse(self._client, given, label=label) if is_sparse(given) else self._operand(given, label)

    def _input(self, operand: Operand, dtype: DType, label: str) -> NativeInput:
        """The operand in `dtype`, as the C++ client takes it. One that is used twice travels once."""
        if isinstance(operand, Value):
            if operand.dtype != dtype:
                raise DTypeError(
                    f"{label} is an earlier step's result of type {operand.dtype}, but is needed as {dtype}. "
                    "Convert it with astype, or give the program's inputs one type",
                    "UNSUPPORTED_DTYPE",
                )
            return operand._native
        if isinstance(operand, Resident):
            usable = not operand._one_based and self._is_at_hand(operand)
            source = operand._tensor if usable else self._downloaded(operand)
        else:
            source = self._snapshots.take(operand, label) if self._snapshots else operand
        if operand.dtype == dtype or operand.dtype.newbyteorder() == dtype:
            return source
        if (key := (id(source), dtype)) not in self._derived:
            if isinstance(source, np.ndarray) and source.nbytes <= _MOST_BYTES_CONVERTED_HERE:
                self._derived[key] = source, source.astype(dtype)
            else:
                cast = self._apply(label.partition(":")[0], "astype", [source], {"dtype": dtype})
                self._derived[key] = source, cast[0]._native
        converted: NativeInput = self._derived[key][1]
        return converted

    def _pivots_input(self, pivots: Operand, label: str) -> NativeInput:
        """Counting from 1, as the daemon wants them."""
        if isinstance(pivots, Value):
            if not pivots._one_based:
                raise DTypeError(f"{label} must be the pivots that lu_factor gave", "UNSUPPORTED_DTYPE")
            return self._input(pivots, INT32, label)
        if isinstance(pivots, Resident):
            if pivots._one_based and self._is_at_hand(pivots):
                return pivots._tensor
            pivots = self._downloaded(pivots)
        elif self._snapshots:
            pivots = self._snapshots.take(pivots, label)
        if (key := (id(pivots), "pivots")) not in self._derived:
            # Clipped, so that a wild pivot cannot wrap round into range.
            rows = pivots if np.can_cast(pivots.dtype, INT32) else np.clip(pivots.astype(np.int64), -1, 2**31 - 2)
            self._derived[key] = pivots, np.asarray(np.add(rows.astype(INT32, copy=False), INT32.type(1)))
        shifted: Array = self._derived[key][1]
        return shifted

    def _pattern_input(self, pattern: Pattern, label: str) -> _native.Pattern:
        """The C++ client analyses it too, so one that no daemon has room for is refused before it takes any here."""
        needed = _native.analysis_bytes(*pattern.shape, pattern.nnz)
        if needed > _LARGE_ANALYSIS_BYTES and "_native" not in vars(pattern):
            room = max(info.max_working_bytes for info in self._client.info())
            if needed > room:
                rule = f"a sparse matrix of shape {pattern.shape} takes {needed:,} bytes to analyse"
                raise LimitError(f"{label}: {rule}, but --host-memory leaves a call {room:,}", "TOO_LARGE")
        return pattern._native

    def _is_at_hand(self, resident: Resident) -> bool:
        """Whether it lies on the daemon that the program runs on, which the first of the client's tensors chooses."""
        if resident._client is not self._client:
            return False
        self._address = self._address or resident.address
        return resident.address == self._address

    def _downloaded(self, resident: Resident) -> Array:
        if (key := (id(resident), "downloaded")) not in self._derived:
            self._derived[key] = resident, resident.get(timeout=self._settings.timeout, progress=False)
        array: Array = self._derived[key][1]
        return array

    def _inputs(self, label: str, operands: dict[str, Matrix], dtype: DType) -> list[NativeInput]:
        """A sparse matrix is its values, and then its pattern."""
        inputs: list[NativeInput] = []
        for name, operand in operands.items():
            if type(operand) is Value and operand.dtype is dtype:
                inputs.append(operand._native)
            elif isinstance(operand, Sparse):
                values = self._operand(operand.values, f"{label}: {name}")
                inputs += self._input(values, dtype, f"{label}: {name}"), self._pattern_input(operand.pattern, label)
            else:
                inputs.append(self._input(operand, dtype, f"{label}: {name}"))
        return inputs

    def _step(
        self, label: str, operation: str, operands: dict[str, Matrix], attributes: dict[str, Any], raises: bool = False
    ) -> list[Value]:
        """Gives the operands their common type. If failed items are to raise an error, there are no reports."""
        inputs = self._inputs(label, operands, promote(tuple([operand.dtype for operand in operands.values()])))
        return self._apply(label, operation, inputs, attributes, next(iter(operands.values())) if raises else None)

    def _apply(
        self,
        label: str,
        operation: str,
        inputs: list[NativeInput],
        attributes: dict[str, Any],
        raises_for: Matrix | None = None,
    ) -> list[Value]:
        """`raises_for` is the matrix whose failed items are to raise an error, in place of the step's reports."""
        try:
            results = self._recording.apply(operation, inputs, attributes, raises_for is not None)
        except Error as error:
            message = f"{label}: {str(error).removeprefix(f'{operation}: ')}".replace("a.pattern", "a")
            no_square = "must be square" in message or (operation in _SQUARE and "at least 2 axes" in message)
            as_in_numpy = error.reason == "SHAPE_MISMATCH" and (no_square or label == "lstsq")
            raise (MatrixShapeError if as_in_numpy else type(error))(message, error.reason) from None
        self._steps.append((operation, label))
        if raises_for is None:
            return [Value(value, shape, dtype_named(dtype), is_report) for value, shape, dtype, is_report in results]
        pattern = raises_for.pattern if isinstance(raises_for, Sparse) else None
        row_name = "block row" if pattern and pattern._block_shape[0] > 1 else "row"
        batch, first_row = results[-1][1], pattern.index_base if pattern else 0
        self._reported.append(Reported(label, operation, batch, raises_for.shape[-1], row_name, first_row))
        return [Value(value, shape, dtype_named(dtype)) for value, shape, dtype, is_report in results if not is_report]

    def _reword(self, error: Error) -> None:
        """Names the methods that were called, where a daemon has named steps and operations."""
        if error.reason == "INDEX_OUT_OF_RANGE":  # The daemon counts rows from 1, and items from the start of a chunk.
            error.args = ("a pivot is not a row of its matrix; rows count from 0",)
        named = re.match(r"step \W?(\w+)\W?: ", str(error))
        message = str(error)[named.end() if named else 0 :]
        for number, (operation, label) in enumerate(self._steps):
            if named[1] == f"{operation}{number}" if named else message.startswith(f"{operation}: "):
                cause = (error.reason == "INVALID_PARAMETER" and self._refusals.get(number)) or message
                error.args = (f"{label}: {cause.removeprefix(f'{operation}: ')}",)
                return
