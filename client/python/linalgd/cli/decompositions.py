"""The commands that decompose a matrix or take a function of it: the step that each records, and its residual."""

import argparse
from collections.abc import Callable
from functools import partial

from .. import Program, Value
from . import residuals
from .arrays import Array

# By command: the names of what it writes, each with its axes after the batch.
RESULTS = {
    "eigh": {"w": 1, "v": 2},
    "eigvalsh": {"w": 1},
    "eig": {"w": 1, "v": 2},
    "eigvals": {"w": 1},
    "svd": {"u": 2, "s": 1, "vh": 2},
    "svdvals": {"s": 1},
    "qr": {"q": 2, "r": 2},
    "pinv": {"x": 2},
    "matrix-rank": {"rank": 0},
    "cond": {"cond": 0},
    "matrix-power": {"x": 2},
    "expm": {"e": 2},
}
_RESIDUALS: dict[str, Callable[..., float | None]] = {
    "eig": residuals.of_eig,
    "svd": residuals.of_svd,
    "qr": residuals.of_qr,
    "pinv": residuals.of_pinv,
}
_KEYWORDS = ("full_matrices", "mode", "rcond", "tol", "rtol", "p", "n")  # Flags that go to the method as they are.


def record(
    p: Program, flags: argparse.Namespace, operands: list[Array]
) -> tuple[dict[str, Value], Callable[..., float | None] | None]:
    a, b = operands[0], operands[1] if len(operands) > 1 else None
    keywords = {name: value for name, value in vars(flags).items() if name in _KEYWORDS and value is not None}
    residual = _RESIDUALS.get(flags.command)
    if flags.command in ("eigh", "eigvalsh"):
        lower = flags.triangle != "upper"
        keywords |= {"UPLO": "L" if lower else "U", "b": b}
        residual = partial(residuals.of_eigh, b=b, lower=lower) if flags.command == "eigh" else None
    values = getattr(p, flags.command.replace("-", "_"))(a, **keywords, return_info=True)
    return dict(zip([*RESULTS[flags.command], "info"], values, strict=True)), residual and partial(residual, a)
