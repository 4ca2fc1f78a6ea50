"""What the binding's recorder leaves to Python: sparse operands, downloads, and the wording of a daemon's errors."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._dtypes import Array
from .._errors import Error, LimitError
from .._native import Value, as_operand
from .._options import Settings
from .._pattern import Pattern
from .._resident import Resident
from .._sparse import Sparse, is_sparse, make_sparse

if TYPE_CHECKING:
    from .._client import Client


class SciPySparse(Protocol):
    def tocoo(self) -> Any: ...


Input = ArrayLike | Resident | Value
SparseInput = Sparse | SciPySparse | Sequence[SciPySparse]
Operand = Array | Resident | Value
Matrix = Operand | Sparse

_DENSE = {np.ndarray, Resident, Value}  # The usual operands, which are spared the slower test.
_LARGE_ANALYSIS_BYTES = 256 << 20


class Recorder(_native.Recorder):
    _client: Client
    _settings: Settings
    _refusals: dict[int, str]  # By step: what it means if the daemon finds a wrong value there.
    _on_arrival: Callable[[Any], Any] | None = None  # Adapts the new arrays that a client's method returns.

    def _matrix(self, given: Any, label: str) -> Matrix:
        if type(given) in _DENSE or not is_sparse(given):
            return as_operand(given, label)
        return make_sparse(self._client, given, label=label)

    def _analysed(self, pattern: Pattern, label: str) -> _native.Pattern:
        """The C++ client analyses it too, so one that no daemon has room for is refused before it takes any here."""
        needed = _native.analysis_bytes(*pattern.shape, pattern.nnz)
        if needed > _LARGE_ANALYSIS_BYTES and "_native" not in vars(pattern):
            room = max(info.max_working_bytes for info in self._client.info())
            if needed > room:
                rule = f"a sparse matrix of shape {pattern.shape} takes {needed:,} bytes to analyse"
                raise LimitError(f"{label}: {rule}, but --host-memory leaves a call {room:,}", "TOO_LARGE")
        return pattern._native

    def _download(self, resident: Resident) -> Array:
        return resident.get(timeout=self._settings.timeout, progress=False)

    def _reword(self, error: Error) -> None:
        """Names the methods that were called, where a daemon has named steps and operations."""
        if error.reason == "INDEX_OUT_OF_RANGE":  # The daemon counts rows from 1, and items from the start of a chunk.
            error.args = ("a pivot is not a row of its matrix; rows count from 0",)
        named = re.match(r"step \W?(\w+)\W?: ", str(error))
        message = str(error)[named.end() if named else 0 :]
        for number, (operation, label) in enumerate(self._steps):
            if named[1] == f"{operation}{number}" if named else message.startswith(f"{operation}: "):
                cause = (error.reason == "INVALID_PARAMETER" and self._refusals.get(number)) or message
                if operation in ("eigh", "eigvalsh"):
                    cause = cause.replace("lower=True or lower=False", 'UPLO="L" or UPLO="U"')
                error.args = (f"{label}: {cause.removeprefix(f'{operation}: ')}",)
                return
