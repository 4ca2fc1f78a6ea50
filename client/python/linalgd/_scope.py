"""The deadline and the cancellation that all the work of one call shares."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from ._errors import DeadlineError


class Cancelled(Exception):
    """Unwinds a thread whose work is no longer wanted. Callers never see it."""


class Scope:
    def __init__(self, deadline: float | None = None, *, cancellable: bool = False) -> None:
        self.deadline = deadline  # By time.monotonic().
        # The caller's own thread is stopped by KeyboardInterrupt instead.
        self.cancellable = cancellable
        self._cancelled = threading.Event()
        self._callbacks: set[Callable[[], object]] = set()

    @staticmethod
    def lasting(seconds: float | None) -> "Scope":
        return Scope(None if seconds is None else time.monotonic() + seconds)

    def time_left(self) -> float | None:
        """Raises if the work should stop."""
        if self._cancelled.is_set():
            raise Cancelled
        if self.deadline is None:
            return None
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise DeadlineError("the call did not finish within its timeout", "DEADLINE_EXCEEDED")
        return left

    def pause(self, seconds: float) -> None:
        self._cancelled.wait(min(seconds, self.time_left() or seconds))
        self.time_left()

    @contextlib.contextmanager
    def holding(self, lock: threading.Lock) -> Iterator[None]:
        while not lock.acquire(timeout=0.05):
            self.time_left()
        try:
            yield
        finally:
            lock.release()

    def cancel(self) -> None:
        self._cancelled.set()
        for callback in self._callbacks.copy():
            callback()

    @contextlib.contextmanager
    def on_cancel(self, callback: Callable[[], object]) -> Iterator[None]:
        self._callbacks.add(callback)
        try:
            if self._cancelled.is_set():
                callback()
            yield
        finally:
            self._callbacks.discard(callback)


def in_parallel(tasks: Sequence[Callable[[Scope], object]], scope: Scope) -> None:
    """The first error, or Ctrl-C, cancels the other tasks. None outlives this, since they write to callers' arrays."""
    if len(tasks) == 1:
        tasks[0](scope)
        return
    inner = Scope(scope.deadline, cancellable=True)
    errors: list[BaseException] = []
    finished = threading.Semaphore(0)

    def run(task: Callable[[Scope], object]) -> None:
        try:
            task(inner)
        except BaseException as error:
            errors.append(error)
            inner.cancel()
        finally:
            finished.release()

    threads = [threading.Thread(target=run, args=(task,), name="linalgd", daemon=True) for task in tasks]
    try:
        with scope.on_cancel(inner.cancel):
            for thread in threads:
                thread.start()
            # Not join(): before Python 3.13, interrupting that makes a thread that still runs seem to have ended.
            for _ in threads:
                finished.acquire()
    finally:
        inner.cancel()
        for thread in threads:
            if thread.is_alive():
                thread.join()
    if errors:
        del errors[1:]
        raise errors.pop()
