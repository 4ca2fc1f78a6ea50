"""Times three whole jobs from host arrays to host arrays, beside NumPy on one core or PyTorch on a GPU.

PYTHONPATH=build/site LINALGD_BINARY=build/bin/linalgd python3 client/bench/array_jobs.py

Each is written once, against the array API standard. Exits with 1 if a job fails or is wrong.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # Before NumPy's BLAS starts its threads.

import argparse
import math
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from array_functions import PEERS, Library, add_library_flags, check, open_client, our_library
from rig import timed

Arrays = tuple[Any, ...]


def option_inputs(random: np.random.Generator, scale: float) -> Arrays:
    return (random.standard_normal((32, math.ceil(100_000 * scale))),)


def american_option(xp: Any, shocks: Any) -> Arrays:
    """Finance: the price of a put by Longstaff and Schwartz's regression on simulated paths, and their upper tail."""
    dates, paths = shocks.shape
    rate, volatility, strike = 0.05 / dates, 0.3 / math.sqrt(dates), 1.1
    prices = xp.exp(xp.cumulative_sum(rate - volatility**2 / 2 + volatility * shocks, axis=0))
    cash = xp.clip(strike - prices[-1, :], 0.0, None)
    for date in range(dates - 2, -1, -1):
        cash = cash * math.exp(-rate)
        gain = strike - prices[date, :]
        pays = gain > 0
        weight = xp.astype(pays, gain.dtype)
        basis = xp.stack([weight, weight * gain, weight * gain * gain])
        fit = xp.linalg.solve(basis @ basis.mT, basis @ cash)
        cash = xp.where(pays & (gain > fit @ basis), gain, cash)
    return xp.mean(cash) * math.exp(-rate), xp.sort(cash)[paths * 99 // 100 :]


def pattern_inputs(random: np.random.Generator, scale: float) -> Arrays:
    side = math.ceil(512 * math.sqrt(scale))
    return (random.uniform(0, 0.4, (side, side)).astype("float32"),)


def reaction_diffusion(xp: Any, v: Any) -> Arrays:
    """Biology: 100 steps of Gray and Scott's model of pattern formation, on a periodic grid."""

    def laplacian(a: Any) -> Any:
        rows = xp.roll(a, 1, axis=0) + xp.roll(a, -1, axis=0)
        return rows + xp.roll(a, 1, axis=1) + xp.roll(a, -1, axis=1) - 4 * a

    feed, kill = 0.035, 0.06
    u = 1 - 2 * v
    for _ in range(100):
        reaction = u * v * v
        u = u + 0.16 * laplacian(u) - reaction + feed * (1 - u)
        v = v + 0.08 * laplacian(v) + reaction - (feed + kill) * v
    return v, xp.mean(u)


def decoding_inputs(random: np.random.Generator, scale: float) -> Arrays:
    states, symbols = 16, 40
    moves, emissions = (np.log(random.dirichlet(np.ones(n), states)) for n in (states, symbols))
    return moves, emissions.T.copy(), random.integers(symbols, size=(64, math.ceil(2000 * scale)))


def viterbi(xp: Any, moves: Any, emissions: Any, heard: Any) -> Arrays:
    """Speech: the likeliest states of a hidden Markov model for many utterances, and how likely they are."""
    scores = xp.take(emissions, heard[0, :], axis=0)
    origins = []
    for frame in range(1, heard.shape[0]):
        candidates = scores[:, None, :] + moves.mT
        origins.append(xp.argmax(candidates, axis=2))
        scores = xp.max(candidates, axis=2) + xp.take(emissions, heard[frame, :], axis=0)
    states = [xp.argmax(scores, axis=1)[:, None]]
    for origin in reversed(origins):
        states.append(xp.take_along_axis(origin, states[-1], axis=1))
    return xp.concat(states[::-1], axis=1), xp.max(scores, axis=1)


JOBS: dict[Callable[..., Arrays], Callable[[np.random.Generator, float], Arrays]] = {
    american_option: option_inputs,
    reaction_diffusion: pattern_inputs,
    viterbi: decoding_inputs,
}


def host_to_host(library: Library, job: Callable[..., Arrays], inputs: Arrays) -> Arrays:
    results = job(library.xp, *map(library.put, inputs))
    library.finish(*results)
    return tuple(map(library.get, results))


def measure(libraries: list[Library], job: Callable[..., Arrays], inputs: Arrays) -> list[float]:
    """The best time of each, after a warm-up whose answers are compared."""
    runs = [partial(host_to_host, library, job, inputs) for library in libraries]
    for expected, result in zip(*(run() for run in runs), strict=True):
        check(result, expected)
    return [min(timed(run, None, 3)) for run in runs]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_library_flags(parser)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each job's data")
    flags = parser.parse_args()
    status = 0
    with open_client(flags) as la:
        libraries = [PEERS[flags.peer](), our_library(la)]
        print(f"{'times are milliseconds':24}{libraries[0].name:>12}{libraries[1].name:>12}{'ratio':>8}")
        for job, make_inputs in JOBS.items():
            if not re.search(flags.only, job.__name__):
                continue
            try:
                theirs, ours = measure(libraries, job, make_inputs(np.random.default_rng(1), flags.scale))
                print(f"{job.__name__:24}{1e3 * theirs:12.1f}{1e3 * ours:12.1f}{theirs / ours:8.2f}", flush=True)
            except Exception as error:
                print(f"{job.__name__:24}failed: {type(error).__name__}: {error}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
