"""Turns what steps report of their items into errors and warnings."""

import math
from collections.abc import Iterator

import numpy as np

from .. import _native
from .._dtypes import Array
from .._errors import ConvergenceError, NotFiniteError, SingularError, SingularWarning, name_items
from .._native import Reported
from .._results import Convergence

Failure = SingularError | ConvergenceError | SingularWarning

_NOT_FINITE, _NOT_CONVERGED = -1, -2

# By operation: the error's reason, what a failed item is, and what its `info` of k shows.
_SINGULAR = ("SINGULAR", "singular", "")
_ZERO_ON_DIAGONAL = ("SINGULAR", "singular", "row {row} has a zero on the diagonal")
_INDEFINITE = ("NOT_POSITIVE_DEFINITE", "not positive definite", "the leading {k} x {k} block is not")
_INDEFINITE_B = ("NOT_POSITIVE_DEFINITE", "not definite", "the leading {k} x {k} block of b is not positive definite")
_FAILURES = {
    "cholesky": _INDEFINITE,
    "positive_solve": _INDEFINITE,
    "cholesky_solve": _ZERO_ON_DIAGONAL,
    "triangular_solve": _ZERO_ON_DIAGONAL,
    "least_squares": ("RANK_DEFICIENT", "rank deficient", "the {side}s up to {side} {row} are linearly dependent"),
    "eigh": _INDEFINITE_B,
    "eigvalsh": _INDEFINITE_B,
    "expm": ("OVERFLOW", "too large, so the exponential overflows", ""),
}
# For the others, as in NumPy, NaN or Inf in a matrix gives NaN and no error.
_REFUSE_NOT_FINITE = {
    *("eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "qr", "qr_raw"),
    *("pinv", "matrix_rank", "cond", "expm", "solve_banded"),
}
_ROWS = ("symbolic_row", "numeric_row")
# By operation, the reports that follow `info`.
_FURTHER = {
    "iterative_solve": ("iterations", "residual"),
    "sparse_triangular_solve": _ROWS,
    "ilu0": _ROWS,
    "ic0": _ROWS,
}


def failures_of(steps: list[Reported], outcome: _native.Report) -> Iterator[Failure]:
    reported = outcome.reported_bytes()
    for number, step in enumerate(steps):
        reported["info"] = [outcome.info_bytes(number, math.prod(step.batch))]
        reports = [
            np.frombuffer(reported[name].pop(0), np.float64 if name == "residual" else np.int32).reshape(step.batch)
            for name in ("info", *_FURTHER.get(step.operation, ()))
        ]
        yield from filter(None, [_failure_of(step, reports)])


def raise_for_array(step: Reported, info: bytearray) -> None:
    """For a lazy array that depends on a step with failed items."""
    raise _failure_of(step, [np.frombuffer(info, np.int32).reshape(step.batch)]) or AssertionError(step.label)


def _convergence_failures(report: Convergence, row_name: str, first_row: int) -> list[str]:
    """A phrase for each cause that some item has."""
    info, iterations, residual = map(np.asarray, report)
    phrases = []
    if (stopped := np.asarray(info == _NOT_CONVERGED)).any():
        worst = f"a residual of {residual[stopped].max():.1e} after {iterations[stopped].max()} iterations"
        bound = " at worst" if stopped.sum() > 1 else ""
        phrases.append(f"no convergence for {name_items(stopped)}, with {worst}{bound}")
    if (singular := np.asarray(info > 0)).any():
        row = f"{row_name} {info[singular][0] - 1 + first_row}{', counting from 1,' if first_row else ''}"
        pivot = f"{row} has no usable pivot, so try another preconditioner or none"
        phrases.append(f"no preconditioner for {name_items(singular)}: {_of_first(singular)}{pivot}")
    if (not_finite := np.asarray(info == _NOT_FINITE)).any():
        phrases.append(f"NaN or Inf in the input or the preconditioner of {name_items(not_finite)}")
    return phrases


def _failure_of(step: Reported, reports: list[Array]) -> Failure | None:
    """`reports` are a step's `info` and the results after it."""
    if step.operation == "iterative_solve":
        report = Convergence(*reports)
        if report.converged.all():
            return None
        causes = "; ".join(_convergence_failures(report, step.row_name, step.first_row))
        unconverged = ConvergenceError(f"{step.label}: {causes}", "NOT_CONVERGED")
        unconverged.info, unconverged.iterations, unconverged.residual = report
        return unconverged
    info, *rows = reports
    if not (found := list(_causes(step, info, rows))):
        return None
    reasons, phrases = zip(*found, strict=True)
    reason, message = reasons[0], f"{step.label}{' ' if rows else ': '}{'; '.join(phrases)}"
    if step.operation == "lu_factor":
        return SingularWarning(message)
    if reason == "NOT_CONVERGED":
        unconverged = ConvergenceError(message, reason)
        unconverged.info = info
        return unconverged
    error = (NotFiniteError if reason in ("NOT_FINITE", "OVERFLOW") else SingularError)(message, reason)
    error.info = info
    error.symbolic_row, error.numeric_row = rows or (None, None)
    return error


def _causes(step: Reported, info: Array, rows: list[Array]) -> Iterator[tuple[str, str]]:
    """A reason and a phrase for each cause that some item has. The first decides the kind of error."""
    reason, state, evidence = _FAILURES.get(step.operation, _SINGULAR)
    singular, nearly = np.asarray(info > 0), np.asarray(info > step.order)
    if rows:
        if singular.any():
            yield reason, _sparse_singularity(step, singular, *rows)
        return
    if (failed := np.asarray(singular & ~nearly)).any():
        k, side = info[failed][0], "row" if step.is_wide else "column"
        shown = f": {_of_first(failed)}{evidence.format(k=k, row=k - 1, side=side)}" if evidence else ""
        yield reason, f"{_items_are(failed)} {state}{shown}"
    if nearly.any():
        yield "SINGULAR", f"{_items_are(nearly)} singular to working precision"
    if step.operation in _REFUSE_NOT_FINITE and (not_finite := np.asarray(info == _NOT_FINITE)).any():
        yield "NOT_FINITE", f"NaN or Inf in {name_items(not_finite)}"
    if (stopped := np.asarray(info == _NOT_CONVERGED)).any():
        yield "NOT_CONVERGED", f"no convergence for {name_items(stopped)}"


def _items_are(chosen: Array) -> str:
    return f"{name_items(chosen)} {'is' if chosen.sum() == 1 else 'are'}"


def _of_first(chosen: Array) -> str:
    return "in the first, " if chosen.sum() > 1 else ""


def _sparse_singularity(step: Reported, singular: Array, symbolic_rows: Array, numeric_rows: Array) -> str:
    symbolic, numeric = symbolic_rows[singular][0], numeric_rows[singular][0]
    if symbolic >= 0 and not 0 <= numeric < symbolic:
        cause = f"{step.row_name} {symbolic} has no diagonal entry in the pattern"
    else:
        kind = "non-positive" if step.operation == "ic0" else "zero"
        cause = f"{_of_first(singular)}{step.row_name} {numeric} has a {kind} pivot, or one within the tolerance"
    return f"fails for {name_items(singular)}: {cause}"
