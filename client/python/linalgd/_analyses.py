"""Has each daemon analyse a pattern once, and again if it has lost the analysis."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from . import _wire
from ._chunks import Budgets
from ._daemon import Daemon
from ._dtypes import wire_code
from ._errors import ReleasedError
from ._leases import Lease, Stored, drop_all
from ._pattern import Analysis, Pattern
from ._scope import Scope
from ._transfers import Transfers

T = TypeVar("T")

# The SparsePattern message that stands for each pattern.
Analysed = dict[Pattern, dict[str, Any]]


def with_analyses(
    patterns: Iterable[Pattern], work: Callable[[Analysed], T], transfers: Transfers, daemon: Daemon, scope: Scope
) -> T:
    """`work` must be safe to repeat."""
    slots = {pattern: pattern._analyses.setdefault(daemon, Analysis()) for pattern in patterns}
    leases: dict[Pattern, Lease] = {}

    def attempt() -> T:
        """Replaces the analyses that the last attempt used, unless another thread already has."""
        for pattern, slot in slots.items():
            with scope.holding(slot.making):
                if slot.lease is None or slot.lease.released or slot.lease is leases.get(pattern):
                    _forget_released(pattern, keep=daemon)
                    slot.lease = _analyse(pattern, transfers, daemon, scope)
                leases[pattern] = slot.lease
        return work({pattern: {"analysis": {"handle": lease.handle}} for pattern, lease in leases.items()})

    try:
        return attempt()
    except ReleasedError:  # It does not say which handle is gone. If that is a caller's tensor, this fails again.
        if not leases:
            raise
    return attempt()


def _forget_released(pattern: Pattern, keep: Daemon) -> None:
    """Otherwise a pattern would keep every closed client alive."""
    for daemon, slot in list(pattern._analyses.items()):
        if daemon is not keep and slot.lease and slot.lease.released and not slot.making.locked():
            pattern._analyses.pop(daemon, None)


def _analyse(pattern: Pattern, transfers: Transfers, daemon: Daemon, scope: Scope) -> Lease:
    ledger, settings = transfers.ledger, transfers.settings
    ledger.flush()  # What was dropped a moment ago may be in the way.
    rows, columns = pattern.shape
    described: dict[str, Any] = {"layout": pattern._layout, "rows": rows, "columns": columns}
    room = Budgets.of([daemon.info], settings.chunk_bytes).inline_bytes
    to_host = replace(transfers, settings=replace(settings, device="cpu", progress=False))  # Analysis is done there.
    temporaries: list[Stored] = []
    try:
        for name, array in pattern._arrays.items():
            if array.nbytes <= room:
                room -= array.nbytes
                data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
                described[name] = {"dtype": wire_code(array.dtype), "shape": array.shape, "data": data}
            else:
                temporaries.append(to_host.upload(array, array.dtype, daemon, scope))
                described[name] = {"handle": temporaries[-1].lease.handle}
        fields = {"pattern": described, "device": _wire.DEVICES[settings.device], **settings.expiry_fields()}
        request = _wire.message("AnalyzeSparseRequest", **fields).SerializeToString()
        reply = daemon.call("AnalyzeSparse", request, scope, size=len(request), keeps=True)
    finally:
        drop_all(temporaries)
    return Lease(ledger, daemon, _wire.parse("AnalyzeSparseResponse", reply).analysis.handle)
