"""Has a daemon put a pattern in another format."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import _job, _wire
from ._analyses import Analysed, with_analyses
from ._daemon import Daemon
from ._dtypes import INT32
from ._geometry import Geometry
from ._leases import Lease, Ledger, Stored, drop_all
from ._options import Settings
from ._pattern import ARRAY_NAMES, Format, Pattern, layout_fields
from ._routes import Route
from ._scope import Scope
from ._transfers import TEMPORARY_SECONDS, Transfers


def converted(pattern: Pattern, format: Format, layout: dict[str, Any], ledger: Ledger, settings: Settings) -> Pattern:
    """`layout` is the keywords of Pattern that say more of the format."""
    target = layout_fields(format, **layout)
    scope = Scope.lasting(settings.timeout)
    transfers = Transfers(ledger, replace(settings, progress=False), _job.run_on)

    def convert(daemon: Daemon, analysed: Analysed) -> dict[str, Any]:
        # The arrays are kept and then fetched, since nothing says beforehand whether they fit a message.
        options = {"device": _wire.DEVICES["cpu"], "keep": True, "idle_expiry_seconds": TEMPORARY_SECONDS}
        request = _wire.message(
            "ConvertSparseRequest", a={"pattern": analysed[pattern]}, layout=target, options=options
        )
        reply = daemon.call("ConvertSparse", request.SerializeToString(), scope, keeps=True)
        made = _wire.parse("ConvertSparseResponse", reply).a.pattern
        tensors = {name: getattr(made, name) for name in ARRAY_NAMES if made.HasField(name)}
        kept = {
            name: Stored(Lease(ledger, daemon, tensor.handle), INT32, Geometry.dense(tuple(tensor.shape)))
            for name, tensor in tensors.items()
        }
        try:
            arrays = {name: np.empty(stored.shape, INT32) for name, stored in kept.items()}
            for name, stored in kept.items():
                transfers.download(stored, arrays[name], scope)
            return arrays
        finally:
            drop_all(kept.values())

    def on(daemon: Daemon) -> dict[str, Any]:
        return with_analyses([pattern], partial(convert, daemon), transfers, daemon, scope)

    return Pattern(format, pattern.shape, **Route(ledger.cluster).persist(on, scope), **layout)
