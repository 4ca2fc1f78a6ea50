"""Arrays that stay on a daemon."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from . import _job
from ._dtypes import Array, DType, destination
from ._errors import ArgumentError, Error
from ._geometry import Shape, swapped
from ._graph import Graph
from ._leases import Stored
from ._opaque import Opaque
from ._options import CallOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def not_run_error() -> Error:
    return Error("this result's program has not run, or failed; it runs when its `with` block ends", "NOT_RUN")


class Resident(Opaque):
    """An array on a daemon, which operations take wherever they take an array. It never changes.

    Indexing by integers, slices, None and `...` gives views, as does `mT`. The memory is freed by `release`, when the
    last view is collected, or when the client closes.
    """

    _remedy = "get() its elements first"

    def __init__(self, stored: Stored | None, owner: object) -> None:
        self._promised = stored  # Absent until its program has run.
        self._owner = owner  # Keeps the client, and a private daemon, alive.

    @property
    def _stored(self) -> Stored:
        if self._promised is None:
            raise not_run_error()
        return self._promised

    @property
    def shape(self) -> Shape:
        return self._stored.shape

    @property
    def dtype(self) -> DType:
        return self._stored.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def address(self) -> str:
        """Of the daemon that holds it."""
        return self._stored.lease.daemon.address

    @property
    def mT(self) -> Resident:
        """With the last two axes exchanged."""
        return Resident(self._stored.arranged(swapped(self.ndim)), self._owner)

    def get(self, out: Array | None = None, **options: Unpack[CallOptions]) -> Array:
        """Copies the elements to this process."""
        stored = self._stored
        array = destination(out, stored.shape, stored.dtype)
        graph = Graph.moving(stored, stored.dtype, np.asarray(array), one_based=stored.one_based)
        ledger = stored.lease.ledger
        _job.run(graph, ledger, replace(ledger.cluster.settings, device="auto").updated(options))
        return array

    def release(self) -> None:
        """Frees the whole tensor now, for all its views. A repeat does nothing."""
        if self._promised:
            lease = self._promised.lease
            lease.ledger.flush([lease.handle])

    def __enter__(self) -> Resident:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __getitem__(self, key: Any) -> Resident:
        return Resident(self._stored[key], self._owner)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of an array with no axes")
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ArgumentError("a resident tensor cannot be made an array without a copy", "INVALID_PARAMETER")
        return np.asarray(self.get(), dtype)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a resident tensor belongs to one client, and cannot be pickled or copied; get() it first")

    def __repr__(self) -> str:
        if self._promised is None:
            return "Resident(its program has not run)"
        place = "released" if self._promised.lease.released else f"at {self.address}"
        return f"Resident(shape={self.shape}, dtype={self.dtype}, {self.nbytes:,} bytes, {place})"
