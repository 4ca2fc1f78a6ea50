"""Batched linear algebra on a linalgd daemon, with NumPy's habits.

with linalgd.connect("127.0.0.1:50051") as la:
    x = la.solve(a, b)
"""

import importlib
from types import ModuleType

from ._client import Client, connect, local
from ._errors import (
    ArgumentError,
    AuthenticationError,
    BadIndexError,
    ConvergenceError,
    DeadlineError,
    DTypeError,
    Error,
    LimitError,
    MatrixShapeError,
    MissingArgumentError,
    NotFiniteError,
    NumberOverflowError,
    ReleasedError,
    SingularError,
    SingularWarning,
    UnavailableError,
)
from ._explain import Explanation, FusedGroup, explain
from ._fetched import Fetched
from ._native import Value
from ._pattern import Pattern
from ._program.program import Program
from ._reports import MemoryShare, Report, ServerInfo, Traffic
from ._resident import Resident, errstate, evaluate
from ._results import Convergence, EighResult, EigResult, QRResult, Slogdet, SolveReport, SVDResult
from ._sparse import Sparse

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "AuthenticationError",
    "BadIndexError",
    "Client",
    "Convergence",
    "ConvergenceError",
    "DTypeError",
    "DeadlineError",
    "EigResult",
    "EighResult",
    "Error",
    "Explanation",
    "Fetched",
    "FusedGroup",
    "LimitError",
    "MatrixShapeError",
    "MemoryShare",
    "MissingArgumentError",
    "NotFiniteError",
    "NumberOverflowError",
    "Pattern",
    "Program",
    "QRResult",
    "ReleasedError",
    "Report",
    "Resident",
    "SVDResult",
    "ServerInfo",
    "SingularError",
    "SingularWarning",
    "Slogdet",
    "SolveReport",
    "Sparse",
    "Traffic",
    "UnavailableError",
    "Value",
    "connect",
    "errstate",
    "evaluate",
    "explain",
    "local",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("aio", "array_api"):  # Only when they are used, since they are slow to import.
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
