"""The exceptions that callers see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Error(Exception):
    """The base of all this package's errors. `reason` is stable, as service.proto lists them; the text is not."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class ArgumentError(Error, ValueError):
    """An argument has the wrong shape, type or value."""


class DTypeError(ArgumentError, TypeError):
    """An array's type is not one that the operation takes."""


class MissingArgumentError(ArgumentError, TypeError):
    """A keyword is left out that only some operands need."""


class MatrixShapeError(ArgumentError, np.linalg.LinAlgError):
    """A shape for which NumPy raises `LinAlgError`, such as that of a matrix that should be square."""


class LimitError(Error):
    """The call is beyond one of the daemon's limits, which the text names."""


class ReleasedError(Error):
    """A resident tensor is gone: it was released or expired, or its daemon restarted."""


class UnavailableError(Error, ConnectionError):
    """No daemon could take the call."""


class AuthenticationError(Error):
    """A daemon refused the token, or the lack of one."""


class DeadlineError(Error, TimeoutError):
    """The call's timeout passed."""


class SingularError(Error, np.linalg.LinAlgError):
    """Items of a batch failed. `result` has the results of the others, and as a rule NaN for those.

    `info` has the batch's shape: 0 for success, -1 for NaN or Inf, and otherwise k > 0, which `reason` explains.
        SINGULAR: the k-th pivot is exactly zero.
        NOT_POSITIVE_DEFINITE: the leading k x k block is the first that is not.
        RANK_DEFICIENT: the first k columns are linearly dependent, to within the tolerance.
    But n + 1 marks an item that is SINGULAR to working precision. Its result is not NaN, but may be all wrong.
    Sparse operations also give `symbolic_row` and `numeric_row`, as `Client.ilu0` describes them.
    """

    info: NDArray[np.int32]
    symbolic_row: NDArray[np.int32] | None
    numeric_row: NDArray[np.int32] | None
    result: Any = None


class ConvergenceError(Error, np.linalg.LinAlgError):
    """`solve_iterative` failed for items of a batch. `result` is x, and the rest are as in `Convergence`."""

    info: NDArray[np.int32]
    iterations: NDArray[np.int32]
    residual: NDArray[np.float64]
    result: Any = None


class SingularWarning(RuntimeWarning):
    """A matrix was factored, but is singular."""


def name_items(chosen: NDArray[np.bool_], most: int = 10) -> str:
    """Such as "2 of 100 items (3, 17)"."""
    if chosen.ndim == 0:
        return "the matrix"
    places = np.argwhere(chosen)
    names = [str(place[0] if len(place) == 1 else place) for place in places[:most].tolist()]
    more = ", ..." if len(places) > most else ""
    return f"{len(places)} of {chosen.size} items ({', '.join(names)}{more})"


def from_status(method: str, code: str, reason: str, message: str) -> Error:
    """The error for a gRPC code's name and a daemon's reason."""
    if reason == "UNSUPPORTED_DTYPE":
        return DTypeError(message, reason)
    if reason in ("UNKNOWN_HANDLE", "WRONG_INSTANCE"):
        return ReleasedError(message, reason)
    if reason == "INDEX_OUT_OF_RANGE" and method == "Run":
        # The daemon's text counts rows from 1, and items from the start of a chunk.
        return ArgumentError("a pivot is not a row of its matrix; rows count from 0", reason)
    if message.endswith("name the triangle"):
        message += " with lower=True or lower=False"
    kinds = {"INVALID_ARGUMENT": ArgumentError, "RESOURCE_EXHAUSTED": LimitError, "DEADLINE_EXCEEDED": DeadlineError}
    return kinds.get(code, Error)(message, reason or code)
