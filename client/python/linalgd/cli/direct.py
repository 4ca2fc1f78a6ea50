"""The commands that do not iterate: the step that each records, and how its results are checked."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from .. import Program, SolveReport, Value
from . import decompositions, residuals
from .arrays import Array

# Takes the results that a command writes, but for `info`.
Residual = Callable[..., float | None]


def _named(names: str, values: tuple[Value, ...]) -> dict[str, Value]:
    return dict(zip(names.split(), values, strict=True))


def _figures(report: SolveReport) -> dict[str, Value]:
    return {"backward_error": report.backward_error, "rcond": report.rcond, "error_bound": report.error_bound}


def record(p: Program, flags: argparse.Namespace, operands: list[Array]) -> tuple[dict[str, Value], Residual | None]:
    if flags.command in decompositions.RESULTS:
        return decompositions.record(p, flags, operands)
    a, b, lower = operands[0], operands[-1], flags.triangle != "upper"
    solved = partial(residuals.of_solve, a, b)
    match flags.command:
        case "solve":
            x, report = p.solve(a, b, assume_a=flags.assume_a, lower=lower, report=True)
            residual = partial(solved, reading=residuals.hermitian(lower)) if flags.assume_a == "pos" else solved
            return {"x": x, "info": report.info, **_figures(report)}, residual
        case "solve-triangular":
            form = {"lower": lower, "trans": flags.trans, "unit_diagonal": flags.unit_diagonal}
            triangle = residuals.triangle(lower, flags.trans, 1 if flags.unit_diagonal else None)
            values = p.solve_triangular(a, b, **form, return_info=True)
            return _named("x info", values), partial(solved, reading=triangle)
        case "solve-banded":
            values = p.solve_banded(flags.bands, a, b, return_info=True)
            return _named("x info", values), partial(residuals.of_banded, a, b, upper=flags.bands[1])
        case "lstsq":
            values = p.lstsq(a, b, tolerance=flags.tolerance, min_norm=flags.min_norm, return_info=True)
            return _named("x info", values), partial(residuals.of_lstsq, a, b)
        case "lu":
            return _named("lu piv info", p.lu_factor(a, return_info=True)), partial(residuals.of_lu, a)
        case "cholesky":
            values = p.cholesky(a, lower=lower, return_info=True)
            return _named("c info", values), partial(residuals.of_cholesky, a, lower=lower)
        case "cho-solve":
            values = p.cho_solve((a, lower), b, return_info=True)
            return _named("x info", values), partial(solved, reading=residuals.factored(lower))
        case "inv":
            inverse = _named("x info", p.inv(a, return_info=True))
            # An inverse has no report, so that of a solve for one random vector stands in.
            probe = np.random.default_rng(0).standard_normal(a.shape[-1:], np.float32)
            return inverse | _figures(p.solve(a, probe, report=True)[1]), partial(residuals.of_inverse, a)
        case "det":
            return _named("det info", p.det(a, return_info=True)), None
        case "slogdet":
            return _named("sign logabsdet info", p.slogdet(a, return_info=True)), None
        case "matmul":
            return {"c": p.matmul(a, b)}, partial(residuals.of_matmul, a, b)
        case "dgmm":
            return {"c": p.dgmm(a, b, flags.side)}, partial(residuals.of_dgmm, a, b, side=flags.side)
    return {"a": p.astype(a, flags.dtype)}, None
