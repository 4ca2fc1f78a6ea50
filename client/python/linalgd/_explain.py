"""How a daemon would compute some arrays."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._errors import ArgumentError, DTypeError
from ._options import CallOptions
from ._resident import Resident

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class FusedGroup:
    """Steps that run as one. It reads and writes `bytes`, where they would move `unfused_bytes` one by one."""

    operations: tuple[str, ...]
    items: int
    flops: float
    bytes: float
    unfused_bytes: float

    def __str__(self) -> str:
        head = (
            f"{self.items:,} items, {self.flops:.3g} flops, {self.bytes:.3g} bytes ({self.unfused_bytes:.3g} unfused)"
        )
        return "\n  ".join([head, *textwrap.wrap(" ".join(self.operations), 100)])


@dataclass(frozen=True)
class Explanation:
    """What `explain` found. Steps that are in no group run by themselves. Print it for a summary."""

    device: str
    steps: int
    flops: float
    working_bytes: int
    groups: tuple[FusedGroup, ...]

    def __str__(self) -> str:
        if not self.steps:
            return "nothing is left to compute"
        head = f"steps: {self.steps}, device: {self.device}, flops: {self.flops:.3g}, fused groups: {len(self.groups)}"
        return "\n".join([head, *(f"group {i}: {group}" for i, group in enumerate(self.groups, 1))])


def explain(*arrays: Resident, **options: Unpack[CallOptions]) -> Explanation:
    """Asks the daemon how `evaluate` would compute the arrays, and computes nothing.

    It covers the steps that have not run yet. If those need several calls, it describes the first.
    """
    if not arrays:
        raise ArgumentError("explain needs at least one array", "INVALID_PARAMETER")
    for array in arrays:
        if not isinstance(array, Resident):
            raise DTypeError(f"explain takes linalgd's arrays, not a {type(array).__name__}", "INVALID_PARAMETER")
    client = arrays[0].device
    settings = client._settings.updated({"progress": False, **options})
    device, steps, flops, working_bytes, groups = settings.call(client._connection.explain, arrays)
    fused = tuple(FusedGroup(tuple(group[0]), *group[1:]) for group in groups)
    return Explanation(device.name, steps, flops, working_bytes, fused)
