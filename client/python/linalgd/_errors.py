"""The exceptions that callers see."""

import os
import re
import sys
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


class BadIndexError(ArgumentError, IndexError):
    """An index or an axis is out of range, or is not one."""


class NumberOverflowError(ArgumentError, OverflowError):
    """A number does not fit an array's type."""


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

    `info` has the batch's shape: 0 for success, -1 for NaN or Inf, -2 for no convergence, and otherwise k > 0, which
    `reason` explains.
        SINGULAR: the k-th pivot is exactly zero.
        NOT_POSITIVE_DEFINITE: the leading k x k block is the first that is not.
        RANK_DEFICIENT: the first k columns, or rows if they are fewer, are linearly dependent, to within the tolerance.
    But n + 1 marks an item that is SINGULAR to working precision. Its result is not NaN, but may be all wrong.
    Sparse operations also give `symbolic_row` and `numeric_row`, as `Client.ilu0` describes them.
    """

    info: NDArray[np.int32]
    symbolic_row: NDArray[np.int32] | None
    numeric_row: NDArray[np.int32] | None
    result: Any = None


class NotFiniteError(SingularError):
    """Items of a decomposition hold NaN or Inf (NOT_FINITE), or their exponentials would (OVERFLOW)."""


class ConvergenceError(Error, np.linalg.LinAlgError):
    """`solve_iterative` failed for items of a batch. `result` is x, and the rest are as in `Convergence`.

    Or a decomposition did not converge. Then there are only `info` and `result`, as in `SingularError`.
    """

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


def not_run_error() -> Error:
    return Error("this result's program has not run, or failed; it runs when its `with` block ends", "NOT_RUN")


def place_of_caller() -> str:
    """The file and line of the innermost call from outside this package."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


_PACKAGE = os.path.dirname(__file__) + os.sep
_KINDS_BY_REASON = {
    "FAILED_ITEMS": SingularError,
    "INDEX_OUT_OF_RANGE": BadIndexError,
    "NUMBER_OUT_OF_RANGE": NumberOverflowError,
    "UNKNOWN_HANDLE": ReleasedError,
    "UNSUPPORTED_DTYPE": DTypeError,
    "WRONG_INSTANCE": ReleasedError,
}
_KINDS_BY_CODE = {
    "INVALID_ARGUMENT": ArgumentError,
    "MATRIX_SHAPE": MatrixShapeError,  # The recorder's own code.
    "UNIMPLEMENTED": UnavailableError,
    "RESOURCE_EXHAUSTED": LimitError,
    "DEADLINE_EXCEEDED": DeadlineError,
    "UNAVAILABLE": UnavailableError,
    "UNAUTHENTICATED": AuthenticationError,
}


def from_status(code: str, reason: str, text: bytes) -> Error:
    """The error for a status of the C++ client, with shapes and remedies as Python writes them."""
    message = re.sub(r"(?<=shape )\[([\d, ]*)\]", lambda shape: str(_sizes(shape[1])), text.decode(errors="replace"))
    if message.endswith("name the triangle"):
        message += " with lower=True or lower=False"
    elif message.endswith("in its source"):
        message += "; linalgd.local() and `linalg --local` start a private one"
    if code == "UNIMPLEMENTED" and reason:  # A linalgd is there, and does not know a name.
        return Error(message, reason)
    return (_KINDS_BY_REASON.get(reason) or _KINDS_BY_CODE.get(code, Error))(message, reason or code)


def _sizes(listed: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", listed)))
