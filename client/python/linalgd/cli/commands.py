"""What each command does. Each gives its exit status."""

import argparse
import dataclasses
import functools
import sys
import time
from collections.abc import Callable
from typing import Any

from .. import Client, Report, connect, local
from . import decompositions, diagnostics, direct, iterative
from .arrays import Array, Shape
from .files.matlab import as_pages
from .files.options import Options
from .files.reader import Reader, has_vectors, is_table
from .problems import BadInput
from .writers import writer_for

_CREDENTIALS = ("token", "tls", "ca", "cert", "key")
# Any other command writes only its first result.
_SEVERAL_RESULTS = {"lu": ("lu", "piv", "info"), "slogdet": ("sign", "logabsdet")}
_SEVERAL_RESULTS |= {command: tuple(names) for command, names in decompositions.RESULTS.items() if len(names) > 1}
_SOLVERS = ("solve", "solve-triangular", "solve-banded", "cho-solve", "lstsq")
_ANY_SHAPE = ("lu", "matmul", "dgmm", "astype", "lstsq", "svd", "svdvals", "qr", "pinv", "matrix-rank", "cond")


def say(text: str) -> None:
    # Files' contents and names end up in messages, and must not drive the terminal.
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text), file=sys.stderr)


def _client(flags: argparse.Namespace) -> Client:
    if flags.local:
        return local(device=flags.device, timeout=flags.timeout)
    credentials = {name: value for name, value in vars(flags).items() if name in _CREDENTIALS}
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
    options = Options(**{field.name: getattr(flags, field.name) for field in dataclasses.fields(Options)})
    reader = Reader(options, (lambda _: None) if flags.quiet else say)
    first, *rest = arguments = flags.files + [file for file in (flags.x0, flags.b) if file is not None]

    def read(argument: str, fits: Callable[[Shape], bool], **how: bool) -> Any:
        try:
            return reader.read(argument, fits, **how)
        except BadInput as error:
            if "pass --" not in str(error) or not any(map(is_table, set(arguments) - {argument})):
                raise
            raise BadInput(f"{error}. A flag applies to every table, unless you add --flags-for {argument}") from None

    a = read(first, functools.partial(_fits_as_a, flags), keep_sparse=flags.method != "lu")
    shape = a.shape[-1:] * 2 if flags.command == "solve-banded" else a.shape  # Of the matrix that a stands for.
    fits = functools.partial(_fits_beside_a, flags, shape)
    is_usually_a_vector = flags.command != "matmul" and flags.b is None
    others = {argument: read(argument, fits, is_usually_a_vector=is_usually_a_vector) for argument in rest}
    return [a, *(_as_meant(flags.command, shape, others[argument], argument) for argument in rest)]


def _fits_as_a(flags: argparse.Namespace, shape: Shape) -> bool:
    rows, columns = shape[-2:]
    if flags.command == "solve-banded":
        return bool(rows == sum(flags.bands) + 1)
    return rows == columns or flags.command in _ANY_SHAPE


def _fits_beside_a(flags: argparse.Namespace, shape_of_a: Shape, shape: Shape) -> bool:
    by_rows = flags.command in _SOLVERS or (flags.command == "dgmm" and flags.side == "left")
    (length,) = (shape_of_a[-2:-1] if by_rows else shape_of_a[-1:]) or (1,)
    if flags.command == "dgmm" and len(shape) > 2:
        return shape[-1] == length
    return shape[-2] == length or (flags.command != "matmul" and shape == (1, length))


def _as_meant(command: str, shape_of_a: Shape, operand: Array, argument: str) -> Array:
    if operand.ndim == 2 and not has_vectors(argument):
        rows, columns = operand.shape
        if command == "dgmm" and 1 in (rows, columns):
            return operand.ravel()
        # One row can be nothing else than a vector, unless it fits as it is.
        if command in _SOLVERS and rows == 1 and shape_of_a[-2:-1] == (columns,) != (1,):
            return operand.T
    return operand


def _laid_out(flags: argparse.Namespace, operands: list[Any], results: dict[str, Array]) -> dict[str, Array]:
    """Pages that came from MATLAB go back to it as pages."""
    if flags.batch_axis != "last" or flags.output is None or flags.output.suffix.lower() != ".mat":
        return results
    rank = 1 if flags.command != "dgmm" and any(operand.ndim == 1 for operand in operands[:2]) else 2
    ranks = decompositions.RESULTS.get(flags.command, {"a": rank, "c": rank, "x": rank, "lu": 2, "piv": 1})
    return {name: as_pages(result, ranks.get(name, 0)) for name, result in results.items()}


def _places(report: Report, *, private: bool) -> str:
    devices: dict[str, list[str]] = {}
    for address, device in sorted(report.chunks):
        devices.setdefault("a private daemon" if private else address, []).append(device.upper())
    return ", ".join(f"the {' and '.join(used)} of {daemon}" for daemon, used in devices.items())


def compute(flags: argparse.Namespace) -> int:
    iterates, several = flags.method != "lu", _SEVERAL_RESULTS.get(flags.command)
    with writer_for(flags.output, several_results=bool(several)) as writer:
        operands = _operands(flags)
        for warning in diagnostics.of_operands(flags, operands):
            say(f"linalg: warning: {warning}")
        with _client(flags) as la:
            with la.program(progress=sys.stderr.isatty() and not flags.quiet) as program:
                if iterates:
                    values, residual = iterative.record(la, program, flags, operands), None
                else:
                    values, residual = direct.record(program, flags, operands)
                first, *_ = values.values()
                out = writer.array_for(first.shape, first.dtype)
                fetched = {name: program.fetch(v, out if v is first else None) for name, v in values.items()}
                start = time.perf_counter()
            seconds = time.perf_counter() - start
        results = {name: one.get() for name, one in fetched.items()}
        written = {name: results[name] for name in several or list(results)[:1]}
        writer.write(_laid_out(flags, operands, written))

    failures = list(diagnostics.failures(flags, results))
    if not flags.quiet:
        place = _places(program.report, private=flags.local)
        parts = [f"{flags.command}: {first.dtype} of shape {first.shape}, on {place} in {seconds * 1e3:,.1f} ms"]
        if iterates:
            parts.append(iterative.summary(results))
        elif residual:
            worst = residual(*(result for name, result in written.items() if name != "info"))
            parts.append(f"worst residual {'unknown' if worst is None else format(worst, '.1e')}")
        say("; ".join([*parts, f"failed items: {sum(items.sum() for items, _ in failures)}"]))
    for _, phrase in failures:
        say(f"linalg: {phrase}")
    for warning in diagnostics.of_results(flags, results):
        say(f"linalg: warning: {warning}")
    return 1 if failures else 0
