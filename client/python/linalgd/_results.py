"""Results that have several named parts. In a program, each part is a step's result."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class Slogdet(NamedTuple):
    """Determinants as sign * exp(logabsdet). Each part has the batch's shape."""

    sign: Any
    logabsdet: Any


class EighResult(NamedTuple):
    """The vector of eigenvalues[..., i] is eigenvectors[..., :, i]. The values ascend."""

    eigenvalues: Any
    eigenvectors: Any


class EigResult(NamedTuple):
    """As `EighResult`, but the values are in no set order."""

    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    """a = U diag(S) Vh. The values descend."""

    U: Any
    S: Any
    Vh: Any


class QRResult(NamedTuple):
    """a = Q R."""

    Q: Any
    R: Any


class _SolveFigures(NamedTuple):
    info: Any  # As in `SingularError`.
    backward_error: Any  # The largest |b - a x| / (|a| |x| + |b|) of any column, in the 1-norm; NaN if x is not finite.
    rcond: Any  # An estimate of 1 / (|a| |inverse of a|) in the 1-norm, which scaling alone can make tiny.


class SolveReport(_SolveFigures):
    """How far each answer of `solve` can be trusted. Each part has the batch's shape.

    It unpacks as (info, backward_error, rcond). `error_bound` estimates from above the error of each column of x, as a
    fraction of the column's largest entry. It is Inf where info is positive, and otherwise NaN if x is not finite.
    """

    error_bound: Any = None

    def __new__(cls, info: Any, backward_error: Any, rcond: Any, error_bound: Any = None) -> "SolveReport":
        report = super().__new__(cls, info, backward_error, rcond)
        report.error_bound = error_bound
        return report

    def _asdict(self) -> dict[str, Any]:
        return {**super()._asdict(), "error_bound": self.error_bound}

    def _replace(self, **parts: Any) -> "SolveReport":
        return SolveReport(**{**self._asdict(), **parts})

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, error_bound={self.error_bound!r})"


class Convergence(NamedTuple):
    """How `solve_iterative` fared. Each part has the batch's shape."""

    # 0 for success; -2 if it did not converge; -1 for NaN or Inf; k > 0 if the preconditioner's k-th pivot failed.
    info: Any
    iterations: Any  # The most that any column of b took.
    residual: Any  # The largest |b - a x| / |b| of any column, computed afresh.

    @property
    def converged(self) -> Any:
        return np.asarray(self.info) == 0


def parts_of(results: tuple[Any, ...]) -> tuple[Any, ...]:
    """All that `like` takes."""
    if isinstance(results, SolveReport) and results.error_bound is not None:
        return (*results, results.error_bound)
    return results


def like(results: tuple[Any, ...], parts: Iterable[Any]) -> tuple[Any, ...]:
    """The same kind of tuple, with other parts."""
    return type(results)(*parts) if hasattr(results, "_fields") else tuple(parts)
