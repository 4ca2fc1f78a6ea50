"""What each command does. Each gives its exit status."""

import argparse
import sys
import time
from typing import Any

import numpy as np

from .. import Client, Program, Report, Value, connect, local
from .._credentials import NAMES
from .._dtypes import Array
from .._errors import name_items
from . import iterative, residuals
from .readers import MATRIX_FORMATS, Reader, extension_of, split_name
from .tables import TableFormat
from .writers import writer_for

_MOST_NAMED = 100


def say(text: str) -> None:
    # Files' contents and names end up in messages, and must not drive the terminal.
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text), file=sys.stderr)


def _client(flags: argparse.Namespace) -> Client:
    if flags.local:
        return local(device=flags.device, timeout=flags.timeout)
    credentials = {name: value for name, value in vars(flags).items() if name in NAMES}
    return connect(flags.server, device=flags.device, timeout=flags.timeout, **credentials)


def info(flags: argparse.Namespace) -> int:
    with _client(flags) as la:
        for server in la.info():
            print(f"linalgd {server.version} at {server.address}, instance {server.instance_id}")
            lines = {
                "cpu": server.cpu,
                "gpu": server.gpu or "none",
                "operations": ", ".join(server.operations),
                "largest message": f"{server.max_message_bytes / 2**20:,.0f} MiB",
            }
            for share in server.memory:
                lines[share.name] = f"{share.used_bytes / 2**20:,.1f} of {share.capacity_bytes / 2**20:,.1f} MiB in use"
            for name, text in lines.items():
                print(f"  {name:<18}{text}")
    return 0


def _operands(flags: argparse.Namespace) -> list[Any]:
    form = TableFormat(flags.decimal_comma, flags.skip_rows, flags.encoding)
    reader = Reader(form, flags.max_dense, (lambda _: None) if flags.quiet else say)
    first, *rest = flags.files + ([] if flags.x0 is None else [flags.x0])
    a = reader.read(first, keep_sparse=flags.method != "lu")
    return [a, *(_as_meant(flags.command, a.shape, reader.read(argument), argument) for argument in rest)]


def _as_meant(command: str, shape_of_a: tuple[int, ...], operand: Array, argument: str) -> Array:
    if operand.ndim == 2 and extension_of(split_name(argument)[0]) in MATRIX_FORMATS:
        rows, columns = operand.shape
        if command == "dgmm" and 1 in (rows, columns):
            return operand.ravel()
        # One row can be nothing else than a vector, unless it fits as it is.
        if command == "solve" and rows == 1 and shape_of_a[-1:] == (columns,) != (1,):
            return operand.T
    return operand


def _record(program: Program, flags: argparse.Namespace, operands: list[Array]) -> dict[str, Value]:
    a, b = operands[0], operands[-1]
    if flags.command == "solve":
        return dict(zip(("x", "info"), program.solve(a, b, return_info=True), strict=True))
    if flags.command == "lu":
        return dict(zip(("lu", "piv", "info"), program.lu_factor(a, return_info=True), strict=True))
    return {"c": program.matmul(a, b) if flags.command == "matmul" else program.dgmm(a, b, flags.side)}


def _residual(flags: argparse.Namespace, operands: list[Array], results: dict[str, Array]) -> float | None:
    a, b = operands[0], operands[-1]
    if flags.command == "solve":
        return residuals.of_solve(a, b, results["x"])
    if flags.command == "lu":
        return residuals.of_lu(a, results["lu"], results["piv"])
    if flags.command == "matmul":
        return residuals.of_matmul(a, b, results["c"])
    return residuals.of_dgmm(a, b, results["c"], flags.side)


def _accuracy(flags: argparse.Namespace, operands: list[Array], results: dict[str, Array]) -> str:
    residual = _residual(flags, operands, results)
    return f"worst residual {'unknown' if residual is None else format(residual, '.1e')}"


def _failures(verdicts: Array) -> list[str]:
    causes = ((verdicts > 0, "singular"), (verdicts < 0, "NaN or Inf in the matrix or its factors"))
    return [f"{why}: {name_items(np.asarray(failed), _MOST_NAMED)}" for failed, why in causes if failed.any()]


def _places(report: Report, *, private: bool) -> str:
    devices: dict[str, list[str]] = {}
    for address, device in sorted(report.chunks):
        devices.setdefault("a private daemon" if private else address, []).append(device.upper())
    return ", ".join(f"the {' and '.join(used)} of {daemon}" for daemon, used in devices.items())


def compute(flags: argparse.Namespace) -> int:
    iterates = flags.method != "lu"
    with writer_for(flags.output, several_results=flags.command == "lu") as writer:
        operands = _operands(flags)
        with _client(flags) as la:
            with la.program(progress=sys.stderr.isatty() and not flags.quiet) as program:
                values = (
                    iterative.record(la, program, flags, operands) if iterates else _record(program, flags, operands)
                )
                (first_name, first), *_ = values.items()
                out = writer.array_for(first.shape, first.dtype)
                fetched = {name: program.fetch(v, out if v is first else None) for name, v in values.items()}
                start = time.perf_counter()
            seconds = time.perf_counter() - start
        results = {name: one.get() for name, one in fetched.items()}
        verdicts = results.get("info", np.zeros((), np.int32))
        writer.write(results if flags.command == "lu" else {first_name: results[first_name]})

    if not flags.quiet:
        accuracy = iterative.summary(results) if iterates else _accuracy(flags, operands, results)
        place = _places(program.report, private=flags.local)
        say(
            f"{flags.command}: {first.dtype} of shape {first.shape}, on {place} in {seconds * 1e3:,.1f} ms; "
            f"{accuracy}; failed items: {np.count_nonzero(verdicts)}"
        )
    for failure in iterative.failures(results, _MOST_NAMED) if iterates else _failures(verdicts):
        say(f"linalg: {failure}")
    return 1 if verdicts.any() else 0
