"""The client, and the ways to get one."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import atexit
import os
import threading
import weakref
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._credentials import from_environment
from ._dtypes import can_cast, requested
from ._errors import ArgumentError, DTypeError
from ._local import LocalDaemon
from ._options import YEAR, CallOptions, ClientOptions, Settings, client_settings
from ._pattern import Pattern
from ._program.methods import ClientMethods
from ._program.program import Program
from ._program.recorder import Input, SparseInput
from ._reports import ServerInfo, Traffic, server_info
from ._resident import Resident
from ._sparse import Sparse, is_sparse, make_sparse

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_ADDRESS = "127.0.0.1:50051"
_SMALLEST_CHUNK_BYTES = 64

_clients: weakref.WeakSet[Client] = weakref.WeakSet()
_open_blocks: list[tuple[int, Client]] = []  # Of `with`, each with its thread.
_default: Client | None = None
_default_lock = threading.Lock()


@atexit.register  # Now, so that the handlers of a program that imports this run first.
def _close_clients() -> None:
    for client in list(_clients):
        client.close()


class Client(ClientMethods):
    """Made by `connect` or `local`. Threads may share it, and a pickled copy connects when it is first used.

    Each operation takes `out`, an array for the result, or `keep`, which leaves the result on the daemon. For a sparse
    result, they are about its values.
    """

    def __init__(self, addresses: tuple[str, ...], settings: Settings, private: LocalDaemon | None = None) -> None:
        self.addresses, self._settings, self._private = addresses, settings, private
        self._connection = _native.Connection(
            self,
            ",".join(addresses),
            settings.credentials,
            int(settings.connections),
            max(int(settings.chunk_bytes), _SMALLEST_CHUNK_BYTES),
            timedelta(seconds=float(settings.connect_timeout)),
            timedelta(seconds=float(min(settings.retry_for, YEAR))),
            bool(settings.shared_memory),
            settings.arguments(),
        )
        _clients.add(self)

    def program(self, **options: Unpack[CallOptions]) -> Program:
        """Records operations in a `with` block, and runs them as one call when it ends."""
        return Program(self, self._settings.updated(options), takes_snapshots=True)

    def _at_once(self, options: CallOptions) -> Program:
        """A program that runs before its caller can change an array, and so needs no snapshots."""
        return Program(self, self._settings.updated(options), False)

    def sparse(self, pattern: SparseInput | Pattern, values: Input | None = None) -> Sparse:
        """Matrices with one pattern, and `values` of shape (..., nnz) in its own order; by default its own values.

        Each daemon analyses the pattern when it first meets it. To use that analysis with other values, give the result
        as the pattern. A SciPy matrix is copied; `values` are read by each call.
        """
        return make_sparse(self, pattern, values)

    @overload
    def put(self, a: SparseInput, dtype: DTypeLike | None = None, **options: Unpack[CallOptions]) -> Sparse: ...  # type: ignore[overload-overlap]
    @overload
    def put(
        self, a: ArrayLike | Resident, dtype: DTypeLike | None = None, **options: Unpack[CallOptions]
    ) -> Resident: ...
    def put(self, a: Any, dtype: DTypeLike | None = None, **options: Unpack[CallOptions]) -> Any:
        """Copies an array to a daemon, in its own type or in `dtype`.

        A sparse matrix gives one whose values are resident.
        """
        if is_sparse(a):
            matrix = make_sparse(self, a, label="put: a")
            return matrix._with(self.put(matrix.values, dtype, **options))
        p = self._at_once(options)
        source = _native.as_operand(a, "put: a")
        own = _native.checked(source.dtype, "put: a")
        kept = own if dtype is None else requested(dtype, "put: dtype")
        if not (np.can_cast if kept.kind in "biu" else can_cast)(own, kept):
            raise DTypeError(f"put: {own} cannot be kept as {kept}", "UNSUPPORTED_DTYPE")
        resident = Resident(self)
        if p._keep_as(source, kept, resident):
            p._settings.call(self._connection.put, p, unit="numbers")
        else:
            p._run(stacklevel=2)
        return resident

    @property
    def traffic(self) -> Traffic:
        """The bytes that it has sent and received so far, by socket or through shared memory."""
        return Traffic(*self._connection.traffic())

    def info(self) -> list[ServerInfo]:
        """Of each daemon that answers now, by address."""
        infos = self._settings.updated({"progress": False}).call(self._connection.info)
        return sorted(map(server_info, infos), key=lambda info: info.address)

    def close(self) -> None:
        """Releases its resident tensors, cancels its calls, and stops its private daemon."""
        self._connection.close()
        if self._private:
            self._private.stop()

    def __enter__(self) -> Client:
        _open_blocks.append((threading.get_ident(), self))
        return self

    def __exit__(self, *_: object) -> None:
        for block in [block for block in _open_blocks if block[1] is self]:
            _open_blocks.remove(block)
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Client, (self.addresses, self._settings)

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        return "linalgd.Client", self.addresses, repr(self._settings)

    def __repr__(self) -> str:
        return f"linalgd.Client({','.join(self.addresses)!r})"


def _connected(client: Client) -> Client:
    try:
        client._settings.updated({"progress": False}).call(client._connection.connect)
    except BaseException:
        client.close()
        raise
    return client


def connect(address: str | Sequence[str] | None = None, **options: Unpack[ClientOptions]) -> Client:
    """Connects to HOST:PORT or unix:PATH, or to several; by default to LINALGD_SERVER, or else 127.0.0.1:50051.

    A name stands for every daemon that it resolves to. At least one daemon must answer.

    Each call may also give these, whose values here are its defaults:
        device: "auto", "cpu" or "gpu".
        timeout: seconds for a whole call; by default none.
        progress: shows a bar on standard error.
        idle_expiry: seconds after which an unused resident tensor is released; 0 is never; by default the daemon's.

    These belong to the client:
        connections: to each daemon, for large calls; 8.
        chunk_bytes: what a chunk carries each way; 4 MiB.
        connect_timeout: seconds that a daemon has to say who it is; 5.
        retry_for: seconds that a call goes on trying while daemons are lost or overloaded; 10.
        shared_memory: False makes data go by socket even to a daemon on this host.

    These default to LINALGD_TOKEN, LINALGD_TLS, LINALGD_CA, LINALGD_CERT and LINALGD_KEY. A pickled client carries the
    token and the files' contents.
        token: sent with every call, with or without TLS.
        tls: True trusts the system's authorities, unless there is a `ca`.
        ca: the path of a PEM file of the authorities to trust; it implies TLS.
        cert, key: the paths of this client's certificate and key, for mutual TLS; they imply TLS.
    """
    if address is None:
        address = os.environ.get("LINALGD_SERVER") or DEFAULT_ADDRESS
    listed = [address] if isinstance(address, str) else address
    if not (isinstance(listed, Sequence) and listed and all(isinstance(one, str) for one in listed)):
        raise ArgumentError(f"an address is a string such as 'HOST:PORT', but got {address!r}", "INVALID_PARAMETER")
    addresses = tuple(one.strip() for one in ",".join(listed).split(","))
    return _connected(Client(addresses, client_settings({**from_environment(options), **options})))


def local(*flags: str, **options: Unpack[ClientOptions]) -> Client:
    """Starts a private daemon, which stops when the client closes: LINALGD_BINARY, or else the PATH's or the package's.

    `flags` are linalgd's, such as "--threads=4". The options are those of `connect`, but no credentials come from
    the environment.
    """
    settings = client_settings(options)
    daemon = LocalDaemon(flags)
    return _connected(Client((daemon.address,), settings, daemon))


def client_of_device(device: object = None) -> Client:
    """The client that a new array belongs to.

    Without one, that of the innermost open `with` block, in this thread or else in any; or else one for the whole
    process, of LINALGD_SERVER or of a private daemon.
    """
    global _default
    if isinstance(device, Client):
        return device
    if device is not None:
        raise ArgumentError(f"an array's device is a linalgd.Client, not {device!r}", "INVALID_PARAMETER")
    if blocks := _open_blocks[::-1]:
        return next((client for thread, client in blocks if thread == threading.get_ident()), blocks[0][1])
    with _default_lock:
        _default = _default or (connect() if os.environ.get("LINALGD_SERVER") else local())
        return _default


def open_clients() -> tuple[Client, ...]:
    """The default one, and those of open `with` blocks."""
    return tuple(dict.fromkeys([client_of_device(), *(client for _, client in _open_blocks)]))
