"""The commands that do not iterate: the step that each records, and how its results are checked."""

import argparse
from collections.abc import Mapping

import numpy as np

from .. import Program, SolveReport, Value
from . import diagnostics, residuals
from .arrays import Array, name_items

# What an item with a positive `info` is, if not singular. A determinant of 0 is an answer like any other.
_FAILED_STATES = {"cholesky": "not positive definite", "lstsq": "rank deficient", "det": None, "slogdet": None}
_WRITTEN = {"lu": ("lu", "piv", "info"), "slogdet": ("sign", "logabsdet")}


def has_several_results(command: str) -> bool:
    return command in _WRITTEN


def written(command: str, results: Mapping[str, Array]) -> dict[str, Array]:
    return {name: results[name] for name in _WRITTEN.get(command, list(results)[:1])}


def reads_hermitian(flags: argparse.Namespace) -> bool:
    return bool(flags.command == "cholesky" or flags.assume_a == "pos")


def _named(names: str, values: tuple[Value, ...]) -> dict[str, Value]:
    return dict(zip(names.split(), values, strict=True))


def _figures(report: SolveReport) -> dict[str, Value]:
    return {"backward_error": report.backward_error, "rcond": report.rcond, "error_bound": report.error_bound}


def record(p: Program, flags: argparse.Namespace, operands: list[Array]) -> dict[str, Value]:
    a, b, lower = operands[0], operands[-1], flags.triangle != "upper"
    match flags.command:
        case "solve":
            x, report = p.solve(a, b, assume_a=flags.assume_a, lower=lower, report=True)
            return {"x": x, "info": report.info, **_figures(report)}
        case "solve-triangular":
            form = {"lower": lower, "trans": flags.trans, "unit_diagonal": flags.unit_diagonal}
            return _named("x info", p.solve_triangular(a, b, **form, return_info=True))
        case "lstsq":
            return _named("x info", p.lstsq(a, b, tolerance=flags.tolerance, return_info=True))
        case "lu":
            return _named("lu piv info", p.lu_factor(a, return_info=True))
        case "cholesky":
            return _named("c info", p.cholesky(a, lower=lower, return_info=True))
        case "cho-solve":
            return _named("x info", p.cho_solve((a, lower), b, return_info=True))
        case "inv":
            inverse = _named("x info", p.inv(a, return_info=True))
            # An inverse has no report, so that of a solve for one random vector stands in.
            probe = np.random.default_rng(0).standard_normal(a.shape[-1:], np.float32)
            return inverse | _figures(p.solve(a, probe, report=True)[1])
        case "det":
            return _named("det info", p.det(a, return_info=True))
        case "slogdet":
            return _named("sign logabsdet info", p.slogdet(a, return_info=True))
        case "matmul":
            return {"c": p.matmul(a, b)}
        case "dgmm":
            return {"c": p.dgmm(a, b, flags.side)}
    return {"a": p.astype(a, flags.dtype)}


def summary(flags: argparse.Namespace, operands: list[Array], results: Mapping[str, Array]) -> str | None:
    """None for a command whose results have no residual."""
    a, b, lower = operands[0], operands[-1], flags.triangle != "upper"
    match flags.command:
        case "solve" if reads_hermitian(flags):
            residual = residuals.of_solve(a, b, results["x"], residuals.hermitian(lower))
        case "solve":
            residual = residuals.of_solve(a, b, results["x"])
        case "solve-triangular":
            reading = residuals.triangle(lower, flags.trans, 1 if flags.unit_diagonal else None)
            residual = residuals.of_solve(a, b, results["x"], reading)
        case "lstsq":
            residual = residuals.of_lstsq(a, b, results["x"])
        case "lu":
            residual = residuals.of_lu(a, results["lu"], results["piv"])
        case "cholesky":
            residual = residuals.of_cholesky(a, results["c"], lower)
        case "cho-solve":
            residual = residuals.of_solve(a, b, results["x"], residuals.factored(lower))
        case "inv":
            residual = residuals.of_inverse(a, results["x"])
        case "matmul":
            residual = residuals.of_matmul(a, b, results["c"])
        case "dgmm":
            residual = residuals.of_dgmm(a, b, results["c"], flags.side)
        case _:
            return None
    return f"worst residual {'unknown' if residual is None else format(residual, '.1e')}"


def failed_items(flags: argparse.Namespace, results: Mapping[str, Array]) -> dict[str, Array]:
    """By cause."""
    info = results.get("info", np.zeros((), np.int32))
    state = _FAILED_STATES.get("cholesky" if reads_hermitian(flags) else flags.command, "singular")
    causes = {state: info > 0} if state else {}
    if state and "x" in results:
        nearly = info > results["x"].shape[info.ndim]
        causes = {state: (info > 0) & ~nearly, "singular to working precision": nearly}
    if "error_bound" in results:
        causes["solved inaccurately"] = diagnostics.spoiled(results)
    return {**causes, "NaN or Inf in the matrix or its factors": info < 0}


def failures(flags: argparse.Namespace, results: Mapping[str, Array]) -> list[str]:
    causes = failed_items(flags, results).items()
    return [f"{why}: {name_items(np.asarray(failed))}" for why, failed in causes if failed.any()]
