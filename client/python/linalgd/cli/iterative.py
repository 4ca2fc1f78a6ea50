"""`solve --method cg` and `bicgstab`."""

import argparse
from typing import Any

import numpy as np

from .. import Client, Pattern, Program, Value
from .arrays import Array
from .problems import BadInput


def _without_zeros(la: Client, a: Array) -> Any:
    """The pattern is where any item is not zero."""
    if a.ndim < 2:
        raise BadInput(f"solve: a must have at least 2 axes, but its shape is {a.shape}")
    rows, columns = np.nonzero(a.any(tuple(range(a.ndim - 2))))
    return la.sparse(Pattern("coo", (a.shape[-2], a.shape[-1]), columns, row_indices=rows), a[..., rows, columns])


def record(la: Client, program: Program, flags: argparse.Namespace, operands: list[Any]) -> dict[str, Value]:
    a, b, *guess = operands
    x, report = program.solve_iterative(
        _without_zeros(la, a) if isinstance(a, np.ndarray) else a,
        b,
        _shaped_as(b, guess[0]) if guess else None,
        method=flags.method,
        preconditioner=flags.preconditioner,
        rtol=flags.rtol,
        maxiter=flags.maxiter,
        return_info=True,
    )
    return {"x": x, **report._asdict()}


def _shaped_as(b: Array, guess: Array) -> Array:
    """Files differ in whether one right-hand side is a vector or a column."""
    if b.shape[1:] in ((), (1,)) and guess.shape in ((b.size,), (b.size, 1)):
        return guess.reshape(b.shape)
    return guess


def summary(results: dict[str, Array]) -> str:
    iterations, residuals = results["iterations"], results["residual"]
    counts = sorted({iterations.min(), iterations.max()}) if iterations.size else [0]
    known = residuals[~np.isnan(residuals)]
    worst = format(known.max(), ".1e") if known.size else "unknown"
    return f"iterations: {' to '.join(map(str, counts))}; worst relative residual {worst}"
