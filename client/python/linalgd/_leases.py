"""Ownership of handles on daemons."""

import atexit
import contextlib
import queue
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from . import _wire
from ._cluster import Cluster
from ._daemon import Daemon, Lost, is_forked
from ._dtypes import DType
from ._errors import Error, ReleasedError
from ._geometry import Geometry, Shape
from ._routes import Route
from ._scope import Scope

_PATIENCE_SECONDS = 2  # If a daemon cannot be told, its idle expiry frees the tensors.
_HANDLES_IN_A_CALL = 1000

_ledgers: "weakref.WeakSet[Ledger]" = weakref.WeakSet()


class Ledger:
    """The handles of one client. Thread-safe.

    The collector may run anywhere, even inside gRPC's locks, so it only makes a note, and a thread does the rest.
    """

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.owned: dict[str, Daemon] = {}
        self._dropped: list[str] = []
        self._wakeups: queue.SimpleQueue[bool] = queue.SimpleQueue()  # False is the last.
        self._releasing = threading.Lock()
        self._started = threading.Lock()
        _ledgers.add(self)

    def add(self, daemon: Daemon, handle: str) -> None:
        self.owned[handle] = daemon
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._serve, name="linalgd-release", daemon=True).start()

    def drop(self, handle: str) -> None:
        """Releases it soon. Safe in a finalizer."""
        self._dropped.append(handle)
        self._wakeups.put(True)

    def abandon(self) -> None:
        """Releases all soon. Safe in a finalizer."""
        self._wakeups.put(False)

    def flush(self, more: Iterable[str] = ()) -> None:
        """Releases now those that were dropped, and `more`."""
        if is_forked():  # The tensors are the parent's.
            return
        with self._releasing:
            by_daemon = defaultdict(list)
            for handle in [*more, *(self._dropped.pop() for _ in range(len(self._dropped)))]:
                if daemon := self.owned.pop(handle, None):
                    by_daemon[daemon].append(handle)
            for daemon, handles in by_daemon.items():
                self._release(daemon, handles)

    def close(self) -> None:
        self.flush(list(self.owned))
        self.abandon()

    def _serve(self) -> None:
        while self._wakeups.get():
            self.flush()
        self.flush(list(self.owned))

    def _release(self, daemon: Daemon, handles: list[str]) -> None:
        scope = Scope.lasting(_PATIENCE_SECONDS)
        for start in range(0, len(handles), _HANDLES_IN_A_CALL):
            request = _wire.message("ReleaseRequest", handles=handles[start : start + _HANDLES_IN_A_CALL])
            with contextlib.suppress(Error, Lost):
                send = partial(Daemon.call, method="Release", request=request.SerializeToString(), scope=scope)
                Route(self.cluster).within(daemon).persist(send, scope)


@atexit.register
def _close_ledgers() -> None:
    for ledger in list(_ledgers):
        ledger.close()


class Lease:
    """A handle, which is released when this is collected."""

    def __init__(self, ledger: Ledger, daemon: Daemon, handle: str) -> None:
        self.ledger, self.daemon, self.handle = ledger, daemon, handle
        ledger.add(daemon, handle)
        self.drop = weakref.finalize(self, ledger.drop, handle)

    @property
    def released(self) -> bool:
        return self.handle not in self.ledger.owned

    def check(self) -> None:
        if self.released:
            raise ReleasedError("the resident tensor was released, or its client closed", "UNKNOWN_HANDLE")


@dataclass(frozen=True, eq=False)
class Stored:
    """A view of a tensor on a daemon."""

    lease: Lease
    dtype: DType
    geometry: Geometry
    one_based: bool = False  # The daemon holds each element plus 1, as it wants pivots.

    @property
    def shape(self) -> Shape:
        return self.geometry.shape

    def __getitem__(self, key: Any) -> "Stored":
        return replace(self, geometry=self.geometry[key])

    def arranged(self, axes: tuple[int | None, ...]) -> "Stored":
        return replace(self, geometry=self.geometry.arranged(axes))


def drop_all(tensors: Iterable[Stored | None]) -> None:
    for tensor in tensors:
        if tensor:
            tensor.lease.drop()
