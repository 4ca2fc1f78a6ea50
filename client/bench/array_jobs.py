"""Times whole jobs from host arrays to host arrays, beside NumPy on one core or the libraries of a GPU.

PYTHONPATH=build/site LINALGD_BINARY=build/bin/linalgd python3 client/bench/array_jobs.py

A ratio is the fastest peer's time over ours, once every compiler has finished. Exits with 1 if a job fails or is wrong.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # Before NumPy's BLAS starts its threads.

import argparse
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import linalgd
import numpy as np

from array_libraries import PEERS, Library, add_library_flags, check, open_client, our_library
from job_definitions import JOBS, Arrays
from rig import timed

Job = Callable[..., Arrays]


def host_to_host(library: Library, job: Job, inputs: Arrays) -> Arrays:
    results = job(*map(library.put, inputs))
    library.finish(*results)
    return tuple(map(library.get, results))


def measure(library: Library, job: Job, inputs: Arrays, pause: float = 0) -> tuple[Arrays, float, float]:
    """The results, the seconds of the first run, and the median of five more, which start after `pause`."""
    run = partial(host_to_host, library, library.compile(partial(job, library.xp)), inputs)
    (first,) = timed(run, None, 1)
    time.sleep(pause)
    return run(), first, median(timed(run, None, 5))


def compare(la: linalgd.Client, peers: list[Library], job: Job, inputs: Arrays, pause: float) -> float:
    results, first, ours = measure(our_library(la), job, inputs, pause)
    theirs = []
    for peer in peers:
        expected, _, seconds = measure(peer, job, inputs)
        for pair in zip(results, expected, strict=True):
            check(*pair)
        theirs.append(seconds)
    print_row(
        job.__name__, *(f"{1e3 * seconds:.1f}" for seconds in (*theirs, first, ours)), f"{min(theirs) / ours:.2f}"
    )
    return min(theirs) / ours


def print_row(name: str, *cells: Any) -> None:
    print(f"{name:24}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_library_flags(parser)
    parser.add_argument("--also", nargs="+", choices=PEERS, default=[], metavar="PEER", help="further peers")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each job's data")
    parser.add_argument("--pause", type=float, default=5, help="the seconds that a GPU's daemon gets to compile")
    flags = parser.parse_args()
    status = 0
    ratios = []
    with open_client(flags) as la:
        peers = [PEERS[name]() for name in (flags.peer, *flags.also)]
        print_row("times are milliseconds", *(peer.name for peer in peers), "first run", "linalgd", "ratio")
        for job, make_inputs in JOBS.items():
            if not re.search(flags.only, job.__name__):
                continue
            try:
                inputs = make_inputs(np.random.default_rng(1), flags.scale)
                ratios.append(compare(la, peers, job, inputs, 0 if flags.peer == "numpy" else flags.pause))
            except Exception as error:
                print(f"{job.__name__:24}failed: {type(error).__name__}: {error}")
                status = 1
    if ratios:
        print(f"geometric mean of the ratios: {geometric_mean(ratios):.2f}")
    return status


if __name__ == "__main__":
    sys.exit(main())
