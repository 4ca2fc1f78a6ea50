"""Writes the types of the methods that linalgd makes at import, to the path that is given."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

# The package beside this script lacks its extension module.
sys.path = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parent]

from linalgd._program.methods import OPERATIONS  # noqa: E402

HEADER = """\
# Do not edit: the build's target `generate` writes this from the operations' own signatures.
from types import EllipsisType
from typing import Any, Literal, overload

from numpy.typing import DTypeLike
from typing_extensions import Unpack

from .._dtypes import Array
from .._native import Value
from .._options import CallOptions
from .._pattern import BlockOrder, BlockSize, Format
from .._resident import Resident
from .._results import EighResult, EigResult, QRResult, Slogdet, SVDResult
from .._sparse import Sparse
from .decompositions import Norm, QrMode, Uplo
from .products import ProductPrecision, Side, Trans
from .recorder import Input, Recorder, SparseInput
from .solvers import CholeskyFactor, Factors, SolvePrecision, Structure
from .sparse import Method, Preconditioner

Out = Array | tuple[Array | None, ...] | None
"""
REPORTS = ("report", "return_info", "return_rows")  # Keywords that make the result a longer tuple.
# The values for which the result is the usual named tuple.
USUAL = {"compute_uv": "Literal[True]", "mode": 'Literal["reduced", "complete"]'}
OPTIONS = "**options: Unpack[CallOptions]"


def method(name: str, owner: str) -> Iterator[str]:
    """The lines of its overloads: without reports, where the result's type is known, and then with any keywords."""
    signature = inspect.signature(OPERATIONS[name])
    own = list(signature.parameters.values())[1:]
    result = signature.return_annotation.removesuffix(" | Values")
    plain = [one.replace(annotation=USUAL.get(one.name, one.annotation)) for one in own if one.name not in REPORTS]
    forms: list[tuple[list[inspect.Parameter], list[str], str]] = [(plain, [], result)]
    if plain != own:
        forms.append((own, [], "Any"))
    if owner != "Program":
        forms = [
            (plain, ["out: Out = None", "keep: Literal[False] = False", OPTIONS], result.replace("Value", "Array")),
            (plain, ["keep: Literal[True]", OPTIONS], result.replace("Value", "Resident")),
            (own, ["out: Out = None", "keep: bool = False", OPTIONS], "Any"),
        ]
    for parameters, keywords, returned in forms:
        positional = [declared(one) for one in parameters if one.kind != one.KEYWORD_ONLY]
        named = [declared(one) for one in parameters if one.kind == one.KEYWORD_ONLY] + keywords
        listed = ", ".join(["self", *positional, *(["*", *named] if named else [])])
        yield from ["    @overload"] * (len(forms) > 1)
        yield f"    {'async ' * (owner == 'AsyncClient')}def {name}({listed}) -> {returned}:"
        yield f"        {inspect.getdoc(OPERATIONS[name])!r}"


def declared(parameter: inspect.Parameter) -> str:
    default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}".replace("Ellipsis", "...")
    return f"{parameter.name}: {parameter.annotation}{default}"


if __name__ == "__main__":
    lines = [HEADER]
    for owner in ("Program", "Client", "AsyncClient"):
        base = "(Recorder)" if owner == "Program" else ""
        lines += [f"class {owner}Methods{base}:", *(line for name in OPERATIONS for line in method(name, owner)), ""]
    Path(sys.argv[1]).write_text("\n".join(lines))
