"""Results that have several named parts. In a program, each part is a step's result."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class Slogdet(NamedTuple):
    """Determinants as sign * exp(logabsdet). Each part has the batch's shape."""

    sign: Any
    logabsdet: Any


class SolveReport(NamedTuple):
    """How far each answer of `solve` can be trusted, in the 1-norm. Each part has the batch's shape.

    The relative error of x is at most about (backward_error + epsilon) / rcond.
    """

    info: Any  # As in `SingularError`.
    backward_error: Any  # The largest |b - a x| / (|a| |x| + |b|) of any column; NaN if x is not finite.
    rcond: Any  # An estimate of 1 / (|a| |inverse of a|); 0 where info is positive.


class Convergence(NamedTuple):
    """How `solve_iterative` fared. Each part has the batch's shape."""

    # 0 for success; -2 if it did not converge; -1 for NaN or Inf; k > 0 if the preconditioner's k-th pivot failed.
    info: Any
    iterations: Any  # The most that any column of b took.
    residual: Any  # The largest |b - a x| / |b| of any column, computed afresh.

    @property
    def converged(self) -> Any:
        return np.asarray(self.info) == 0


def like(results: tuple[Any, ...], parts: Iterable[Any]) -> tuple[Any, ...]:
    """The same kind of tuple, with other parts."""
    return type(results)(*parts) if isinstance(results, Slogdet | SolveReport | Convergence) else tuple(parts)
