"""Finds the daemons behind a client's addresses, and keeps track of which of them answer."""

import contextlib
import random
import socket
import threading
import time
from collections.abc import Sequence
from functools import partial

from ._daemon import Daemon, Lost, Mismatched, Overloaded, Retryable, check_not_forked, closed_error
from ._errors import ArgumentError, Error
from ._options import Settings
from ._scope import Scope, in_parallel

_DEFAULT_PORT = 50051
_SECONDS_BETWEEN_SEARCHES = 1


def split_addresses(addresses: str | Sequence[str]) -> tuple[str, ...]:
    listed = [addresses] if isinstance(addresses, str) else addresses
    if not (isinstance(listed, Sequence) and listed and all(isinstance(address, str) for address in listed)):
        raise ArgumentError(f"an address is a string such as 'HOST:PORT', but got {addresses!r}", "INVALID_PARAMETER")
    split = tuple(address.strip() for address in ",".join(listed).split(","))
    for address in split:
        if not address.startswith("unix:"):
            _host_and_port(address)
    return split


def _host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if ":" not in address or address.endswith("]"):
        host, port = address, str(_DEFAULT_PORT)
    bare_ipv6 = ":" in host and not host.startswith("[")
    if not (host and "/" not in host and not bare_ipv6 and port.isdecimal() and 0 < int(port) < 1 << 16):
        raise ArgumentError(f"an address is HOST:PORT, [IPV6]:PORT or unix:PATH, not {address!r}", "INVALID_PARAMETER")
    return host.strip("[]"), int(port)


def _resolve(address: str) -> list[str]:
    if address.startswith("unix:"):
        return [address]
    host, port = _host_and_port(address)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Lost(f"cannot find the host of {address}: {error}") from None
    return [
        f"[{place[0]}]:{port}" if family == socket.AF_INET6 else f"{place[0]}:{port}" for family, *_, place in found
    ]


class Cluster:
    """Thread-safe. It connects when it is first used."""

    def __init__(self, addresses: tuple[str, ...], settings: Settings) -> None:
        self.addresses = addresses
        self.settings = settings
        self.known: dict[tuple[str, str], Daemon] = {}  # By resolved address and the address as given.
        self._alive: list[Daemon] = []
        self._failures: list[Retryable] = []
        self._searching = threading.Lock()
        self._last_search = 0.0  # When the last that finished began.
        self._next_background_search = 0.0
        self._closed = False

    @property
    def has_connected(self) -> bool:
        return any(daemon.last_success for daemon in list(self.known.values()))

    def daemons(self, scope: Scope) -> list[Daemon]:
        """Those that answer, at least one, in an order that changes little."""
        check_not_forked()
        if self._closed:
            raise closed_error()
        if not self._alive:
            self.search(scope)
        elif self._failures and time.monotonic() > self._next_background_search:
            self._next_background_search = time.monotonic() + self.settings.connect_timeout + _SECONDS_BETWEEN_SEARCHES
            threading.Thread(target=self._search_quietly, name="linalgd-search", daemon=True).start()
        if alive := self._alive:
            return alive
        failures = self._failures
        kinds = {type(failure) for failure in failures}
        kind = Overloaded if Overloaded in kinds else Mismatched if Mismatched in kinds else Lost
        raise kind("; ".join(map(str, failures)))

    def search(self, scope: Scope) -> None:
        """Asks every address who is there now."""
        check_not_forked()
        asked = time.monotonic()
        with scope.holding(self._searching):
            if self._last_search <= asked:
                began = time.monotonic()
                self._failures, self._alive = self._probe_all(scope)
                self._last_search = began

    def close(self) -> None:
        self._closed = True
        for daemon in list(self.known.values()):
            daemon.close()

    def _search_quietly(self) -> None:
        with contextlib.suppress(Error, RuntimeError):  # The client was closed, or Python is exiting.
            self.search(Scope())
        self._next_background_search = time.monotonic() + _SECONDS_BETWEEN_SEARCHES

    def _probe_all(self, scope: Scope) -> tuple[list[Retryable], list[Daemon]]:
        failures: list[Retryable] = []
        targets: set[tuple[str, str]] = set()
        for address in self.addresses:
            try:
                targets.update((resolved, address) for resolved in _resolve(address))
            except Lost as failure:
                failures.append(failure.with_traceback(None))
        answered: list[Daemon] = []

        def probe(target: tuple[str, str], scope: Scope) -> None:
            daemon = self.known.setdefault(target, Daemon(*target, self.settings))
            try:
                daemon.probe(scope)
            except Retryable as failure:
                failures.append(failure.with_traceback(None))
                if isinstance(failure, Lost) or not daemon.last_success:
                    return
            answered.append(daemon)

        in_parallel([partial(probe, target) for target in targets], scope)
        random.shuffle(answered)  # So that clients differ in the daemon that they prefer.
        # Those that still answer keep their places, and one daemon behind several addresses counts once.
        by_instance: dict[str, Daemon] = {}
        for daemon in [*(daemon for daemon in self._alive if daemon in answered), *answered]:
            by_instance.setdefault(daemon.info.instance_id, daemon)
        return failures, list(by_instance.values())
