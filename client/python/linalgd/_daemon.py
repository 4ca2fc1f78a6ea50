"""The connections to one address."""

import itertools
import math
import os
import secrets
import threading
import time
from typing import Any

import grpc

from . import _wire
from ._credentials import likely_cause
from ._errors import AuthenticationError, Error, from_status
from ._options import Settings
from ._reports import ServerInfo, server_info
from ._scope import Scope

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.use_local_subchannel_pool", 1),  # Otherwise channels to one address would share one socket.
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config_disable_resolution", 1),
    # Pings find a daemon that has vanished without closing its sockets.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
_LARGEST_QUICK_BYTES = 64 << 10

_grpc_process: int | None = None  # The one in which this package first used gRPC.


def is_forked() -> bool:
    return _grpc_process not in (None, os.getpid())


def check_not_forked() -> None:
    if is_forked():
        raise Error(
            "this process was forked from one that had used linalgd, and gRPC does not work after a fork. Start "
            'workers with multiprocessing.get_context("spawn"), to which clients can be pickled, or use threads',
            "FORKED",
        )


class Retryable(Exception):
    """A failure that another attempt may not meet. Callers see an UnavailableError instead."""


class Overloaded(Retryable):
    pass


class Full(Retryable):
    """There is no room for a call's temporary tensors, perhaps because of other calls'."""


class Lost(Retryable):
    pass


class Mismatched(Lost):
    """Something listens there, but disagrees about TLS."""


class Daemon:
    """Thread-safe. It stands for whichever instance of linalgd is at its address."""

    info: ServerInfo  # As of the last probe that was answered.

    def __init__(self, address: str, name: str, settings: Settings) -> None:
        """`name` is what the user gave, which the certificate must bear, whatever that resolved to."""
        self.address = address
        self._name = "localhost" if name.startswith("unix:") else name
        self.last_success = 0.0  # By time.monotonic().
        self.oversized_turn = threading.Lock()  # Items too large for a message fill much of a daemon, so take turns.
        self._settings = settings
        self._metadata: tuple[tuple[str, str], ...] = (("linalg-affinity", secrets.token_hex(16)),)
        if token := settings.credentials.token:  # gRPC's own call credentials would refuse to travel without TLS.
            self._metadata += (("authorization", f"Bearer {token}"),)
        self._turns = itertools.count()
        self._lock = threading.Lock()
        self._channels: dict[int, grpc.Channel] = {}
        self._closed = False

    def call(
        self,
        method: str,
        request: bytes,
        scope: Scope,
        *,
        size: int = 0,
        keeps: bool = False,
        patience: float | None = None,
    ) -> bytes:
        """`size` is the most that travels either way. A daemon that outlasts `patience` counts as lost."""
        check_not_forked()
        # Small calls have a connection of their own, so that no bulk data holds them up.
        number = -1 if size <= _LARGEST_QUICK_BYTES else next(self._turns) % self._settings.connections
        timeout = min((limit for limit in (scope.time_left(), patience) if limit is not None), default=None)
        reply: bytes
        try:
            rpc = self._channel(number).unary_unary(_wire.SERVICE + method)
            # A blocking call is quicker, but sees Ctrl-C late, and would drop a reply that has a new handle.
            if scope.cancellable or keeps:
                future = rpc.future(request, timeout, self._metadata)
                try:
                    with scope.on_cancel(future.cancel):
                        reply = future.result()
                finally:
                    future.cancel()
            else:
                reply = rpc(request, timeout, self._metadata)
        except (grpc.FutureCancelledError, ValueError):  # The latter is for a closed channel.
            self._check_open()
            scope.time_left()
            raise
        except grpc.RpcError as error:
            failure = (error.code().name, dict(error.trailing_metadata() or ()), error.details())
            # gRPC's error refers to itself through its traceback, which would hold the request until a collection.
            error.__traceback__ = None
        else:
            self.last_success = time.monotonic()
            return reply
        self._check_open()
        scope.time_left()
        raise self._explain(method, *failure, timed_out_means_lost=timeout == patience)

    def probe(self, scope: Scope) -> ServerInfo:
        # One daemon that is silent must leave the call some time for the others.
        patience = min(self._settings.connect_timeout, (scope.time_left() or math.inf) / 2)
        reply = self.call("GetServerInfo", b"", scope, patience=patience)
        self.info = server_info(self.address, _wire.parse("GetServerInfoResponse", reply))
        return self.info

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for channel in list(self._channels.values()):
            channel.close()

    def _check_open(self) -> None:
        if self._closed:
            raise closed_error() from None

    def _channel(self, number: int) -> grpc.Channel:
        global _grpc_process
        with self._lock:
            self._check_open()
            if number not in self._channels:
                _grpc_process = os.getpid()
                self._channels[number] = self._new_channel()
            return self._channels[number]

    def _new_channel(self) -> grpc.Channel:
        credentials = self._settings.credentials
        if not credentials.tls:
            return grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)
        options = [*_CHANNEL_OPTIONS, ("grpc.default_authority", self._name)]
        return grpc.secure_channel(self.address, credentials.for_grpc(), options)

    def _explain(
        self, method: str, code: str, trailers: dict[str, Any], text: str, *, timed_out_means_lost: bool
    ) -> Exception:
        reason = trailers.get("linalg-reason", "")
        if code == "UNAUTHENTICATED":
            refused = "the token" if self._settings.credentials.token else "a call without a token"
            return AuthenticationError(f"linalgd at {self.address} refused {refused}: {text}", code)
        if reason == "OVERLOADED":
            return Overloaded(f"linalgd at {self.address} is overloaded: {text}")
        if code == "DEADLINE_EXCEEDED" and timed_out_means_lost:
            text = "it did not answer in time"
        elif code == "UNIMPLEMENTED" and not reason:
            text = "another kind of gRPC server is there"
        # A daemon that is stopping cancels the calls that it cannot finish.
        elif code not in ("UNAVAILABLE", "CANCELLED") and (reason or code not in ("UNKNOWN", "INTERNAL")):
            return from_status(method, code, reason, text)
        # A channel that failed to connect refuses calls for seconds after its daemon is back; a new one tries at once.
        with self._lock:
            self._channels = {}
        if cause := likely_cause(text, self._settings.credentials, self._name):
            return Mismatched(f"cannot reach linalgd at {self.address}; likely cause: {cause}")
        return Lost(f"cannot reach linalgd at {self.address}: {text.rpartition(': ')[2]}")


def closed_error() -> Error:
    return Error("the client is closed", "CLOSED")
