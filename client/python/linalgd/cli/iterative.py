"""`solve --method cg` and `bicgstab`."""

import argparse
from typing import Any

import numpy as np

from .. import Client, Convergence, Pattern, Program, Value
from .arrays import Array, name_items
from .problems import BadInput

_NOT_FINITE, _NOT_CONVERGED = -1, -2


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


def _report(results: dict[str, Array]) -> Convergence:
    return Convergence(*(results[name] for name in Convergence._fields))


def summary(results: dict[str, Array]) -> str:
    _, iterations, residuals = _report(results)
    counts = sorted({iterations.min(), iterations.max()}) if iterations.size else [0]
    known = residuals[~np.isnan(residuals)]
    worst = format(known.max(), ".1e") if known.size else "unknown"
    return f"iterations: {' to '.join(map(str, counts))}; worst relative residual {worst}"


def failures(results: dict[str, Array]) -> list[str]:
    info, iterations, residual = _report(results)
    phrases = []
    if (stopped := info == _NOT_CONVERGED).any():
        worst = f"a residual of {residual[stopped].max():.1e} after {iterations[stopped].max()} iterations"
        phrases.append(f"no convergence for {name_items(stopped)}, with {worst}{' at worst' * int(stopped.sum() > 1)}")
    if (singular := info > 0).any():
        row = f"{'in the first, ' * int(singular.sum() > 1)}row {info[singular][0]}, counting from 1,"
        pivot = f"{row} has no usable pivot, so try another preconditioner or none"
        phrases.append(f"no preconditioner for {name_items(singular)}: {pivot}")
    if (not_finite := info == _NOT_FINITE).any():
        phrases.append(f"NaN or Inf in the input or the preconditioner of {name_items(not_finite)}")
    return phrases
