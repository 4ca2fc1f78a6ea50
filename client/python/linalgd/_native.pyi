from collections.abc import Callable
import datetime
import enum
from typing import Any

import numpy
import numpy.typing

import linalgd


class Value:
    """
    The result of a program's step. Later steps take it as an operand; `fetch` or `keep` it to see it.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> numpy.dtype[Any]: ...

    @property
    def ndim(self) -> int: ...

    @property
    def mT(self) -> Value:
        """With the last two axes exchanged."""

    @property
    def _is_report(self) -> bool: ...

    @property
    def _one_based(self) -> bool: ...

    @_one_based.setter
    def _one_based(self, arg: bool, /) -> None: ...

    def __getitem__(self, key: object | None) -> Value:
        """
        `v[..., None]` makes a batch of vectors one of columns, and `v[..., 0]` undoes that.
        """

    def __array__(self, *args: object, **kwargs: object) -> numpy.typing.NDArray[Any]: ...

    def __repr__(self) -> str: ...

    def __eq__(self, *other: object) -> bool: ...

    def __ne__(self, *other: object) -> bool: ...

    def __lt__(self, *other: object) -> bool: ...

    def __le__(self, *other: object) -> bool: ...

    def __gt__(self, *other: object) -> bool: ...

    def __ge__(self, *other: object) -> bool: ...

    def __contains__(self, *other: object) -> bool: ...

    def __bool__(self, *other: object) -> bool: ...

class Tensor:
    def __init__(self, client: object) -> None: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> numpy.dtype[Any]: ...

    @property
    def ndim(self) -> int: ...

    @property
    def size(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    @property
    def address(self) -> str:
        """Of the daemon that holds it."""

    @property
    def _one_based(self) -> bool: ...

    @property
    def _is_made(self) -> bool: ...

    @property
    def _strides(self) -> tuple[int, ...]: ...

    @property
    def _released(self) -> bool: ...

    def release(self) -> None:
        """Frees the whole tensor now, for all its views. A repeat does nothing."""

    def _become_view(self, whole: Tensor, shape: tuple[int, ...], strides: tuple[int, ...], shift: int) -> None: ...

def make_opaque(type: object, remedy: str) -> None:
    """
    Has a class refuse comparisons and truth, which Python would answer by identity. It still serves as a key.
    """

def swapped(rank: int) -> tuple[int, ...]:
    """The axes in order, but for the last two."""

def checked(dtype: numpy.dtype[Any], label: str, /) -> numpy.dtype[Any]:
    """
    Raises if a daemon lacks the type, and gives it in this machine's byte order.
    """

def as_array(given: object, label: str) -> numpy.typing.NDArray[Any]: ...

def as_operand(given: object, label: str) -> Value | linalgd.Resident | numpy.typing.NDArray[Any]:
    """A Value or a Resident as it is, and anything else as an array."""

class Pattern:
    def converted_arrays(self, layout: tuple[int, int, int, int, bool]) -> tuple[bytearray, bytearray, bytearray]:
        """The int32 offsets, indices and row indices in another format."""

def make_pattern(layout: tuple[int, int, int, int, bool], rows: int, columns: int, offsets: object | None, indices: object | None, row_indices: object | None) -> Pattern: ...

def analysis_bytes(rows: int, columns: int, stored: int) -> int: ...

class Reported:
    @property
    def label(self) -> str: ...

    @property
    def operation(self) -> str: ...

    @property
    def batch(self) -> tuple[int, ...]: ...

    @property
    def order(self) -> int: ...

    @property
    def is_wide(self) -> bool: ...

    @property
    def row_name(self) -> str: ...

    @property
    def first_row(self) -> int: ...

class Recorder:
    def __init__(self, arg0: object, arg1: bool, /) -> None: ...

    def _step(self, arg0: str, arg1: str, arg2: dict[str, Any], arg3: dict[str, Any], arg4: bool, /) -> tuple[Value, ...]: ...

    def _product(self, label: str, name: str, given: dict[str, Any], attributes: dict[str, Any], asked: object) -> Value: ...

    def _sum(self, a: object, b: object, alpha: object, beta: object) -> Value: ...

    def _cast(self, given: object, dtype: object, /) -> Value: ...

    def _fetch(self, arg0: Value, arg1: object, /) -> None: ...

    def _keep(self, arg0: Value, arg1: object, /) -> None: ...

    def _keep_as(self, arg0: object, arg1: object, arg2: object, /) -> bool: ...

    def _is_worth_running(self) -> bool: ...

    def _close(self) -> None: ...

    @property
    def _steps(self) -> list[tuple[str, str]]: ...

    @property
    def _step_count(self) -> int: ...

    @property
    def _reported(self) -> list[Reported]: ...

def operations() -> list[tuple[str, str, str, list[str], list[str], list[str]]]: ...

def read_credentials(token: str, tls: bool, ca: bytes, cert: bytes, key: bytes) -> tuple[str, bool, bytes, bytes, bytes]: ...

class Device(enum.Enum):
    auto = 0

    cpu = 1

    gpu = 2

class Report:
    @property
    def failed_items(self) -> int: ...

    @property
    def chunks(self) -> dict[tuple[str, Device], int]: ...

    @property
    def reserved_bytes(self) -> int: ...

    @property
    def queue_seconds(self) -> float: ...

    @property
    def copy_seconds(self) -> float: ...

    @property
    def compute_seconds(self) -> float: ...

    @property
    def shared_bytes(self) -> int: ...

    def info_bytes(self, step: int, items: int) -> bytearray: ...

    def reported_bytes(self) -> dict[str, list[bytearray]]: ...

class MemoryShare:
    @property
    def name(self) -> str: ...

    @property
    def used_bytes(self) -> int: ...

    @property
    def capacity_bytes(self) -> int: ...

class ServerInfo:
    @property
    def address(self) -> str: ...

    @property
    def version(self) -> str: ...

    @property
    def instance_id(self) -> str: ...

    @property
    def cpu(self) -> str: ...

    @property
    def gpu(self) -> str | None: ...

    @property
    def operations(self) -> list[str]: ...

    @property
    def max_message_bytes(self) -> int: ...

    @property
    def max_working_bytes(self) -> int: ...

    @property
    def max_flops(self) -> float: ...

    @property
    def max_calls(self) -> int: ...

    @property
    def memory(self) -> list[MemoryShare]: ...

class Connection:
    def __init__(self, addresses: str, credentials: tuple[str, bool, bytes, bytes, bytes], connections: int, chunk_bytes: int, connect_timeout: datetime.timedelta, retry_for: datetime.timedelta, shared_memory: bool) -> None: ...

    def connect(self, call: tuple[Device, float | None, float | None, Callable[[int, int], None] | None, Callable[[], None] | None]) -> None: ...

    def run(self, recorder: Recorder, call: tuple[Device, float | None, float | None, Callable[[int, int], None] | None, Callable[[], None] | None]) -> Report: ...

    def put(self, recorder: Recorder, call: tuple[Device, float | None, float | None, Callable[[int, int], None] | None, Callable[[], None] | None]) -> None: ...

    def get(self, tensor: Tensor, array: object, call: tuple[Device, float | None, float | None, Callable[[int, int], None] | None, Callable[[], None] | None]) -> None: ...

    def info(self, call: tuple[Device, float | None, float | None, Callable[[int, int], None] | None, Callable[[], None] | None]) -> list[ServerInfo]: ...

    def close(self) -> None: ...
