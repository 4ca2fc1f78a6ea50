"""Which daemon gets a piece of work, and what happens when that fails."""

import itertools
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ._cluster import Cluster
from ._daemon import Daemon, Full, Lost, Mismatched, Overloaded, Retryable
from ._errors import LimitError, UnavailableError
from ._scope import Scope

T = TypeVar("T")

HOW_TO_START = (
    "To start a daemon, run `linalgd`, or `./run serve` in its source; linalgd.local() and `linalg --local` start a "
    "private one"
)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.5


@dataclass(frozen=True)
class Route:
    cluster: Cluster
    pinned: Daemon | None = None  # Absent is any of the cluster's.
    nested: bool = False  # It is within a larger piece of work, which deals with the loss of the daemon.

    def daemons(self, scope: Scope) -> list[Daemon]:
        return [self.pinned] if self.pinned else self.cluster.daemons(scope)

    def within(self, daemon: Daemon) -> "Route":
        return Route(self.cluster, daemon, nested=True)

    def persist(self, work: Callable[[Daemon], T], scope: Scope, preference: int = 0) -> T:
        """Does work that is safe to repeat. Equal preferences choose the same daemon, for as long as it answers."""
        patience = self.cluster.settings.retry_for
        lost_instances: set[str] = set()
        stalled_since = None
        for attempt in itertools.count():
            daemon, daemons = None, []
            try:
                daemons = self.daemons(scope)
                daemon = daemons[preference % len(daemons)]
                instance = daemon.info.instance_id
                return work(daemon)
            except Retryable as error:
                kind, text = type(error), str(error)
            stalled_since = stalled_since or time.monotonic()
            if kind is Full:
                preference += 1
            elif kind is Overloaded:
                preference += 1
                stalled_since = max(stalled_since, daemon.last_success if daemon else 0)
            elif self.nested:
                raise Lost(text)
            elif not self.cluster.has_connected:
                raise UnavailableError(text if kind is Mismatched else f"{text}. {HOW_TO_START}", "UNREACHABLE")
            elif daemon and not self.pinned:
                lost_instances.add(instance)
                if len(lost_instances) > 1:
                    cause = "two daemons were lost with the same chunk, which may be the cause"
                    raise UnavailableError(f"{cause}: {text}", "UNREACHABLE")
                self.cluster.search(scope)
            has_another = attempt == 0 and len(daemons) > 1
            if not has_another:
                if time.monotonic() - stalled_since >= patience:
                    if kind is Full:
                        raise LimitError(text, "RESIDENT_FULL")
                    raise UnavailableError(text, "OVERLOADED" if kind is Overloaded else "UNREACHABLE")
                scope.pause(min(_SHORTEST_PAUSE * 2 ** min(attempt, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1))
        raise AssertionError
