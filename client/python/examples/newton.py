"""Solves many systems A x + x^3 = b by Newton steps, which reuse resident factors for as long as those serve."""

from dataclasses import dataclass

import numpy as np
from command_line import read_flags, run
from numpy.typing import NDArray

import linalgd

Array = NDArray[np.float64]

TOLERANCE = 1e-12  # Of the longest residual.
SLOWEST_RATE = 0.1  # A step that leaves more of the residual than this calls for new factors.
MOST_STEPS = 50


@dataclass(frozen=True)
class Solution:
    x: Array
    steps: int
    factorizations: int


def make_systems(count: int, order: int) -> tuple[Array, Array]:
    random = np.random.default_rng(1)
    a = 3 * np.eye(order) + random.uniform(-1, 1, (count, order, order)) / np.sqrt(order)
    return a, random.uniform(-2, 2, (count, order))


def times(p: linalgd.Program, u: linalgd.Resident | linalgd.Value, v: linalgd.Resident) -> linalgd.Value:
    """Element by element."""
    return p.dgmm(u[..., None], v, side="left")[..., 0]


def factor_jacobians(
    la: linalgd.Client, a: linalgd.Resident, x: linalgd.Resident
) -> tuple[linalgd.Resident, linalgd.Resident]:
    """Of A + 3 diag(x^2). They only steer, so single precision is enough."""
    with la.program() as p:
        jacobians = p.add(a, p.dgmm(np.eye(a.shape[-1]), times(p, x, x)), beta=3)
        return p.keep(p.lu_factor(p.astype(jacobians, np.float32)))


def solve(la: linalgd.Client, a_here: Array, b_here: Array) -> Solution:
    a, b, x = la.put(a_here), la.put(b_here), la.put(np.zeros(b_here.shape[-1]))
    factors, factorizations, previous = factor_jacobians(la, a, x), 1, np.inf
    for step in range(MOST_STEPS):
        with la.program() as p:
            residual = p.gemv(a, x, p.add(times(p, times(p, x, x), x), b, beta=-1), beta=1)[..., None]
            squared_lengths = p.fetch(p.matmul(residual.mT, residual))
            change = p.lu_solve(factors, p.astype(residual, np.float32))[..., 0]
            better = p.keep(p.add(x, p.astype(change, np.float64), beta=-1))
        longest = np.sqrt(squared_lengths.get().max())
        if longest <= TOLERANCE:
            return Solution(x.get(), step, factorizations)
        x = better
        if longest > SLOWEST_RATE * previous:
            factors, factorizations = factor_jacobians(la, a, x), factorizations + 1
        previous = longest
    raise RuntimeError(f"no convergence in {MOST_STEPS} steps")


def solve_with_numpy(a: Array, b: Array) -> Array:
    x = np.zeros_like(b)[..., None]
    for _ in range(MOST_STEPS):
        residual = a @ x + x**3 - b[..., None]
        if np.linalg.norm(residual, axis=1).max() <= TOLERANCE:
            return x[..., 0]
        x = x - np.linalg.solve(a + 3 * x**2 * np.eye(a.shape[-1]), residual)
    raise RuntimeError(f"no convergence in {MOST_STEPS} steps")


def check(a: Array, b: Array, x: Array) -> None:
    """Compares up to 256 of the systems with NumPy's."""
    some = slice(None, None, len(a) // 256 + 1)
    if not np.abs(x[some] - solve_with_numpy(a[some], b[some])).max() <= 10 * TOLERANCE:
        raise RuntimeError("the solutions differ from NumPy's")


def main() -> None:
    flags = read_flags(__doc__, systems=10_000, order=32)
    a, b = make_systems(flags.systems, flags.order)
    solution, seconds = run(flags, solve, a, b)
    check(a, b, solution.x)
    work = f"{solution.steps} steps and {solution.factorizations} factorizations"
    print(f"{flags.systems:,} systems of order {flags.order} took {work} in {seconds:.3f} s, and agree with NumPy")


if __name__ == "__main__":
    main()
