"""Finds how a structure answers one load at many frequencies. The daemon forms each K - w^2 M, so none travels."""

from dataclasses import dataclass, replace

import numpy as np
from command_line import read_flags, run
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
    flags = read_flags(__doc__, order=128, frequencies=10_000)
    structure = make_structure(flags.order, flags.frequencies)
    displacements, seconds = run(flags, sweep, structure)
    check(structure, displacements)
    print(f"{flags.frequencies:,} frequencies at n = {flags.order} took {seconds:.3f} s, and agree with NumPy")


if __name__ == "__main__":
    main()
