"""Finds how a structure answers one load at many frequencies. The daemon forms each K - w^2 M, so none travels."""

import argparse
import sys
import time
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

import linalgd

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Structure:
    stiffness: Array  # K, (n, n).
    mass: Array  # M, (n, n).
    load: Array  # (n).
    frequencies: Array  # w.


def make_structure(order: int, frequencies: int) -> Structure:
    """Its resonances lie among the frequencies."""
    random = np.random.default_rng(1)
    k, m = random.standard_normal((2, order, order)) / np.sqrt(order)
    stiffness, mass = k @ k.T + 0.1 * np.eye(order), 0.1 * m @ m.T + np.eye(order)
    return Structure(stiffness, mass, random.standard_normal(order), np.linspace(0, 2, frequencies))


def sweep(la: linalgd.Client, structure: Structure) -> Array:
    """The displacements at each frequency."""
    stiffness, mass = la.put(structure.stiffness), la.put(structure.mass)
    with la.program() as p:
        dynamic = p.add(stiffness, mass, beta=-(structure.frequencies[:, None, None] ** 2))
        displacements = p.fetch(p.solve(dynamic, structure.load))
    return displacements.get()


def sweep_with_numpy(structure: Structure) -> Array:
    at_once = 16  # So that the matrices stay in the cache.
    parts = []
    for first in range(0, len(structure.frequencies), at_once):
        dynamic = structure.frequencies[first : first + at_once, None, None] ** 2 * -structure.mass
        dynamic += structure.stiffness
        parts.append(np.linalg.solve(dynamic, structure.load[None, :, None])[..., 0])
    return np.concatenate(parts)


def check(structure: Structure, displacements: Array) -> None:
    """Compares up to 256 of the frequencies with NumPy's. Near a resonance, both lose digits."""
    some = slice(None, None, len(structure.frequencies) // 256 + 1)
    expected = sweep_with_numpy(replace(structure, frequencies=structure.frequencies[some]))
    errors = np.abs(displacements[some] - expected).max(1) / np.abs(expected).max(1)
    if not (np.isfinite(displacements).all() and errors.max() <= 1e-7):
        raise RuntimeError("the displacements differ from NumPy's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="ADDRESS")
    parser.add_argument("--device", choices=("auto", "cpu", "gpu"), default="auto")
    parser.add_argument("--order", type=int, default=128)
    parser.add_argument("--frequencies", type=int, default=10_000)
    flags = parser.parse_args()
    if min(flags.order, flags.frequencies) < 1:
        parser.error("--order and --frequencies must be at least 1")
    structure = make_structure(flags.order, flags.frequencies)
    with linalgd.connect(flags.server, device=flags.device) as la:
        start = time.perf_counter()
        displacements = sweep(la, structure)
        seconds = time.perf_counter() - start
    check(structure, displacements)
    print(f"{flags.frequencies:,} frequencies at n = {flags.order} took {seconds:.3f} s, and agree with NumPy")


if __name__ == "__main__":
    try:
        main()
    except linalgd.Error as error:
        sys.exit(str(error))
