"""Turns what steps report of their items into errors and warnings."""

from typing import Any, NamedTuple

import numpy as np

from ._dtypes import Array
from ._errors import ConvergenceError, SingularError, SingularWarning, name_items
from ._recorder import Recorder

_NOT_FINITE, _NOT_CONVERGED = -1, -2


class Convergence(NamedTuple):
    """How `solve_iterative` fared. Each has the batch's shape, and in a program is a step's result."""

    # 0 for success; -2 if it did not converge; -1 for NaN or Inf; k > 0 if the preconditioner's k-th pivot failed.
    info: Any
    iterations: Any  # The most that any column of b took.
    residual: Any  # The largest |b - a x| / |b| of any column, computed afresh.

    @property
    def converged(self) -> Any:
        return np.asarray(self.info) == 0


def convergence_failures(
    report: Convergence, most_named: int = 10, row_name: str = "row", first_row: int = 0
) -> list[str]:
    """A phrase for each cause that some item has."""
    info, iterations, residual = map(np.asarray, report)
    phrases = []
    if (stopped := np.asarray(info == _NOT_CONVERGED)).any():
        worst = f"a residual of {residual[stopped].max():.1e} after {iterations[stopped].max()} iterations"
        bound = " at worst" if stopped.sum() > 1 else ""
        phrases.append(f"no convergence for {name_items(stopped, most_named)}, with {worst}{bound}")
    if (singular := np.asarray(info > 0)).any():
        row = f"{row_name} {info[singular][0] - 1 + first_row}{', counting from 1,' if first_row else ''}"
        pivot = f"{row} has no usable pivot, so try another preconditioner or none"
        phrases.append(f"no preconditioner for {name_items(singular, most_named)}: {_of_first(singular)}{pivot}")
    if (not_finite := np.asarray(info == _NOT_FINITE)).any():
        phrases.append(f"NaN or Inf in the input or the preconditioner of {name_items(not_finite, most_named)}")
    return phrases


def verdict(step: Recorder, reports: list[Array]) -> SingularError | ConvergenceError | SingularWarning | None:
    """`reports` are a step's `info` and the results after it."""
    if step.operation == "iterative_solve":
        report = Convergence(*reports)
        if report.converged.all():
            return None
        causes = "; ".join(convergence_failures(report, row_name=step.row_name, first_row=step.first_row))
        unconverged = ConvergenceError(f"{step.label}: {causes}", "NOT_CONVERGED")
        unconverged.info, unconverged.iterations, unconverged.residual = report
        return unconverged
    info, *rows = reports
    if not (singular := np.asarray(info > 0)).any():
        return None
    if rows:
        message = _sparse_singularity(step, singular, *rows)
    else:
        message = f"{step.label}: {name_items(singular)} {'is' if singular.sum() == 1 else 'are'} singular"
    if step.operation == "lu_factor":
        return SingularWarning(message)
    error = SingularError(message, "SINGULAR")
    error.info = info
    error.symbolic_row, error.numeric_row = rows or (None, None)
    return error


def _of_first(chosen: Array) -> str:
    return "in the first, " if chosen.sum() > 1 else ""


def _sparse_singularity(step: Recorder, singular: Array, symbolic_rows: Array, numeric_rows: Array) -> str:
    symbolic, numeric = symbolic_rows[singular][0], numeric_rows[singular][0]
    if symbolic >= 0 and not 0 <= numeric < symbolic:
        cause = f"{step.row_name} {symbolic} has no diagonal entry in the pattern"
    else:
        kind = "non-positive" if step.operation == "ic0" else "zero"
        cause = f"{_of_first(singular)}{step.row_name} {numeric} has a {kind} pivot, or one within the tolerance"
    return f"{step.label} fails for {name_items(singular)}: {cause}"
