"""Times the Python client, and NumPy on the same systems."""

import argparse
import re
from functools import partial
from pathlib import Path

import linalgd
import numpy as np

import peer
from peer_torch import bulk_systems, check
from rig import Samples


def resident_bytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def with_linalgd(flags: argparse.Namespace) -> Samples:
    a, b = bulk_systems(flags.bytes)
    before = resident_bytes("VmRSS")
    with linalgd.connect(flags.server) as la:
        solve = peer.timed(partial(la.solve, a, b), partial(check, a, b), flags.repeats + 1)[1:]
        factors = la.lu_factor(a, keep=True)
        lu_solve = peer.timed(partial(la.lu_solve, factors, b), partial(check, a, b), flags.repeats + 1)[1:]
    # One result at a time is alive, and is as large as b.
    return {"solve": solve, "lu_solve": lu_solve, "extra bytes": [resident_bytes("VmHWM") - before - b.nbytes]}


def with_numpy(flags: argparse.Namespace) -> Samples:
    a, b = bulk_systems(flags.bytes)
    return {"solve": peer.timed(partial(np.linalg.solve, a, b), partial(check, a, b), min(flags.repeats, 3))}


if __name__ == "__main__":
    peer.main(None, {"linalgd": with_linalgd, "numpy": with_numpy})
