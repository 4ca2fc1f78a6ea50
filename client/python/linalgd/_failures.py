"""Turns what steps report of their items into errors and warnings."""

import numpy as np

from ._dtypes import Array
from ._errors import ConvergenceError, SingularError, SingularWarning, name_items
from ._recorder import Recorder
from ._results import Convergence

_NOT_FINITE, _NOT_CONVERGED = -1, -2

# By operation: the error's reason, what a failed item is, and what its `info` of k shows.
_SINGULAR = ("SINGULAR", "singular", "")
_ZERO_ON_DIAGONAL = ("SINGULAR", "singular", "row {row} has a zero on the diagonal")
_INDEFINITE = ("NOT_POSITIVE_DEFINITE", "not positive definite", "the leading {k} x {k} block is not")
_FAILURES = {
    "cholesky": _INDEFINITE,
    "positive_solve": _INDEFINITE,
    "cholesky_solve": _ZERO_ON_DIAGONAL,
    "triangular_solve": _ZERO_ON_DIAGONAL,
    "least_squares": ("RANK_DEFICIENT", "rank deficient", "the columns up to column {row} are linearly dependent"),
}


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


def failure_of(step: Recorder, reports: list[Array]) -> SingularError | ConvergenceError | SingularWarning | None:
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
    reason, state, evidence = _FAILURES.get(step.operation, _SINGULAR)
    if rows:
        message = _sparse_singularity(step, singular, *rows)
    else:
        phrases, nearly = [], np.asarray(info > step.order)
        if (failed := np.asarray(singular & ~nearly)).any():
            k = info[failed][0]
            shown = f": {_of_first(failed)}{evidence.format(k=k, row=k - 1)}" if evidence else ""
            phrases.append(f"{_items_are(failed)} {state}{shown}")
        else:
            reason = "SINGULAR"
        if nearly.any():
            phrases.append(f"{_items_are(nearly)} singular to working precision")
        message = f"{step.label}: {'; '.join(phrases)}"
    if step.operation == "lu_factor":
        return SingularWarning(message)
    error = SingularError(message, reason)
    error.info = info
    error.symbolic_row, error.numeric_row = rows or (None, None)
    return error


def _items_are(chosen: Array) -> str:
    return f"{name_items(chosen)} {'is' if chosen.sum() == 1 else 'are'}"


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
