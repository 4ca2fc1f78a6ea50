"""What daemons say of themselves and of a call."""

from collections import Counter
from dataclasses import dataclass, field, fields

from . import _native


@dataclass(frozen=True)
class MemoryShare:
    name: str
    used_bytes: int
    capacity_bytes: int


@dataclass(frozen=True)
class ServerInfo:
    address: str
    version: str
    instance_id: str
    cpu: str
    gpu: str | None
    operations: tuple[str, ...]
    max_message_bytes: int
    max_working_bytes: int
    max_flops: float
    max_calls: int
    memory: tuple[MemoryShare, ...]


def server_info(info: _native.ServerInfo) -> ServerInfo:
    parts = {part.name: getattr(info, part.name) for part in fields(ServerInfo)}
    memory = tuple(MemoryShare(share.name, share.used_bytes, share.capacity_bytes) for share in info.memory)
    return ServerInfo(**parts | {"operations": tuple(info.operations), "memory": memory})


@dataclass
class Report:
    """Where a program ran. The times are the daemons', summed over the chunks."""

    chunks: Counter[tuple[str, str]] = field(default_factory=Counter)  # By address, and "cpu" or "gpu".
    queue_seconds: float = 0
    copy_seconds: float = 0
    compute_seconds: float = 0
    reserved_bytes: int = 0  # The most memory that a daemon set aside for one chunk, with what that kept.
    shared_bytes: int = 0  # That went through shared memory, both ways. With 0, all went by socket.


def report_of(report: _native.Report) -> Report:
    chunks = Counter({(address, device.name): count for (address, device), count in report.chunks.items()})
    return Report(chunks, *(getattr(report, part.name) for part in fields(Report)[1:]))


@dataclass(frozen=True)
class Traffic:
    """Bytes."""

    sent: int
    received: int
