"""What daemons say of themselves and of a call."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from . import _wire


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


def server_info(address: str, reply: Any) -> ServerInfo:
    devices = {device.device: device.description for device in reply.devices}
    return ServerInfo(
        address=address,
        version=reply.version,
        instance_id=reply.instance_id,
        cpu=devices[_wire.DEVICES["cpu"]],
        gpu=devices.get(_wire.DEVICES["gpu"]),
        operations=tuple(operation.name for operation in reply.operations),
        max_message_bytes=reply.limits.max_message_bytes,
        max_working_bytes=reply.limits.max_working_bytes,
        max_flops=reply.limits.max_flops,
        max_calls=reply.limits.max_calls,
        memory=tuple(MemoryShare(share.name, share.used_bytes, share.capacity_bytes) for share in reply.memory),
    )


@dataclass
class Report:
    """Where a program ran. The times are the daemons', summed over the chunks."""

    chunks: Counter[tuple[str, str]] = field(default_factory=Counter)  # By address, and "cpu" or "gpu".
    queue_seconds: float = 0
    copy_seconds: float = 0
    compute_seconds: float = 0
