"""Batched linear algebra on a linalgd daemon, with NumPy's habits.

with linalgd.connect("127.0.0.1:50051") as la:
    x = la.solve(a, b)
"""

from ._client import Client, connect, local
from ._errors import (
    ArgumentError,
    AuthenticationError,
    DeadlineError,
    DTypeError,
    Error,
    LimitError,
    ReleasedError,
    SingularError,
    SingularWarning,
    UnavailableError,
)
from ._graph import Value
from ._program import Fetched, Program
from ._reports import MemoryShare, Report, ServerInfo
from ._resident import Resident

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "AuthenticationError",
    "Client",
    "DTypeError",
    "DeadlineError",
    "Error",
    "Fetched",
    "LimitError",
    "MemoryShare",
    "Program",
    "ReleasedError",
    "Report",
    "Resident",
    "ServerInfo",
    "SingularError",
    "SingularWarning",
    "UnavailableError",
    "Value",
    "connect",
    "local",
]
