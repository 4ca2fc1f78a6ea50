"""Makes each operation a method of `Program`, which records it, and of `Client`, which runs it at once."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import _native
from .._errors import ArgumentError
from .._native import Value
from .._options import CallOptions
from . import decompositions, products, solvers, sparse
from .recorder import Recorder

# The rows of the operation table that those modules offer under other names.
_RENAMED = {
    *("inverse", "least_squares", "cholesky_solve", "triangular_solve", "iterative_solve", "qr_raw"),
    *("positive_solve", "solve_with_report", "positive_solve_with_report"),
    *("sparse_gemm", "sparse_gemv", "sparse_triangular_solve", "sparse_to_dense", "sparse_repack"),
}
_CALL_OPTIONS = CallOptions.__optional_keys__
_Parameter = inspect.Parameter


def _from_table(
    name: str, doc: str, shapes: str, required: list[str], optional: list[str], attributes: list[str]
) -> Any:
    """The method for a row: its operands in order, and its attributes as keywords."""
    signature = inspect.Signature(
        [_Parameter("p", _Parameter.POSITIONAL_OR_KEYWORD)]
        + [_Parameter(one, _Parameter.POSITIONAL_OR_KEYWORD, annotation="Input") for one in required]
        + [
            _Parameter(one, _Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation="Input | None")
            for one in optional
        ]
        + [_Parameter(one, _Parameter.KEYWORD_ONLY, default=None, annotation="Any") for one in attributes],
        return_annotation="Value" if " " not in shapes.partition("-> ")[2] else "Any",
    )

    def method(p: Recorder, /, *arguments: Any, **keywords: Any) -> Value | tuple[Value, ...]:
        given = signature.bind(p, *arguments, **keywords).arguments
        for one in required:
            if given[one] is None:
                raise ArgumentError(f"{name}: {one} is required, but is missing", "INVALID_PARAMETER")
        operands = {one: given.get(one) for one in required + optional}
        results = p._step(name, name, operands, {one: given.get(one) for one in attributes}, "info()" in shapes)
        return results[0] if len(results) == 1 else results

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"{doc}\n\nShapes, after the batch: {shapes}"
    vars(method)["__signature__"] = signature
    return method


def _as_call(record: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(record)
    def call(client: Any, /, *arguments: Any, out: Any = None, keep: bool = False, **keywords: Any) -> Any:
        p = client._at_once(
            {name: keywords.pop(name) for name in _CALL_OPTIONS.intersection(keywords)} if keywords else keywords
        )
        return p._finish(record(p, *arguments, **keywords), out, keep)

    own = inspect.signature(record)
    further = [
        _Parameter("out", _Parameter.KEYWORD_ONLY, default=None, annotation="Out"),
        _Parameter("keep", _Parameter.KEYWORD_ONLY, default=False, annotation="bool"),
        _Parameter("options", _Parameter.VAR_KEYWORD, annotation="Unpack[CallOptions]"),
    ]
    vars(call)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *further], return_annotation="Any")
    return call


_MODULES = (products, solvers, decompositions, sparse)
OPERATIONS = {name: getattr(module, name) for module in _MODULES for name in module.__all__}
OPERATIONS |= {row[0]: _from_table(*row) for row in _native.operations() if row[0] not in {*OPERATIONS, *_RENAMED}}

if TYPE_CHECKING:
    from .signatures import ClientMethods as ClientMethods
    from .signatures import ProgramMethods as ProgramMethods
else:
    ProgramMethods = type("ProgramMethods", (Recorder,), OPERATIONS)
    ClientMethods = type("ClientMethods", (), {name: _as_call(record) for name, record in OPERATIONS.items()})
