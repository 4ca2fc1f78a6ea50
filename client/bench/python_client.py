"""Times the Python client, and NumPy on the same systems."""

import os
from functools import partial

import linalgd
import numpy as np

from peer_torch import bulk_systems, check
from rig import Rig, Samples, memory_bytes, timed


def with_linalgd(rig: Rig, address: str) -> Samples:
    a, b = bulk_systems(rig.batch_bytes)
    before = memory_bytes(os.getpid(), "VmRSS")
    with linalgd.connect(address) as la:
        solve = timed(partial(la.solve, a, b), partial(check, a, b), rig.repeats, warm_ups=1)
        factors = la.lu_factor(a, keep=True)
        lu_solve = timed(partial(la.lu_solve, factors, b), partial(check, a, b), rig.repeats, warm_ups=1)
    extra = memory_bytes(os.getpid(), "VmHWM") - before - b.nbytes  # One result at a time is alive, as large as b.
    return {"solve": solve, "lu_solve": lu_solve, "extra bytes": [extra]}


def with_numpy(rig: Rig) -> Samples:
    a, b = bulk_systems(rig.batch_bytes)
    return {"solve": timed(partial(np.linalg.solve, a, b), partial(check, a, b), min(rig.repeats, 3))}
