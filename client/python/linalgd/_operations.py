"""Products and elementwise operations, as steps of a program. `Client` documents their arguments."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _wire
from ._dtypes import FLOAT64, DType, checked, requested, storable, wire_code
from ._errors import ArgumentError, DTypeError
from ._graph import Graph, Value
from ._options import Settings, choose
from ._recorder import Matrix, Operand, Recorder, is_python_scalar
from ._resident import Resident
from ._snapshots import Snapshots
from ._sparse import Sparse, is_sparse, make_sparse

if TYPE_CHECKING:
    from ._client import Client


class SciPySparse(Protocol):
    def tocoo(self) -> Any: ...


Input = ArrayLike | Resident | Value
SparseInput = Sparse | SciPySparse | Sequence[SciPySparse]
Trans = Literal["N", "T", "C", 0, 1, 2]
Side = Literal["left", "right"]
ProductPrecision = Literal["full", "tf32"]

TRANSPOSES: dict[Any, int] = dict(_wire.TRANSPOSES)
TRANSPOSES.update(enumerate(_wire.TRANSPOSES.values()))  # SciPy numbers them.


def _scalar_field(value: float | complex) -> dict[str, float]:
    return {"real": value.real, "imag": value.imag}


def _result_field(dtype: DType, result: DType) -> dict[str, Any]:
    return {} if result == dtype else {"result_dtype": wire_code(result)}


def precision_field(precision: str) -> dict[str, Any]:
    """The daemon judges whether it suits the operation and the dtype."""
    code = choose("precision", precision, _wire.PRECISIONS)
    return {"precision": code} if code else {}


def _check_conversion(own: DType, wanted: DType) -> None:
    if wire_code(wanted) is None:
        fault = f"a daemon has only {', '.join(_wire.DTYPES)}"
    elif own.kind == "c" and wanted.kind != "c":
        fault = "that would drop its imaginary parts"
    elif wanted.kind == "i" and not np.can_cast(own, wanted):
        fault = "that has no value for some of its numbers"
    else:
        return
    raise DTypeError(f"astype: {own} cannot become {wanted}: {fault}", "UNSUPPORTED_DTYPE")


class Operations:
    def __init__(self, client: Client, settings: Settings, snapshots: Snapshots | None) -> None:
        self._client, self._settings = client, settings
        self._graph: Graph | None = Graph(snapshots=snapshots)
        self._unasked_reports: list[tuple[Recorder, list[Value]]] = []  # A step, its `info` and what follows that.

    def matmul(
        self,
        a: Input | SparseInput,
        b: Input | SparseInput,
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
    ) -> Value:
        step = Recorder(self._graph, "gemm", "matmul")
        left, right = self._matrix(step, "a", a), self._matrix(step, "b", b)
        ranks = (len(left.shape), len(right.shape))
        if 0 in ranks:
            raise ArgumentError("matmul: an operand has no axes; to scale an array, use add", "SHAPE_MISMATCH")
        if left.shape[-1] != right.shape[-min(ranks[1], 2)]:
            rule = f"the inner sizes of a of shape {left.shape} and b of shape {right.shape} differ"
            raise ArgumentError(f"matmul: {rule}", "SHAPE_MISMATCH")
        attributes = precision_field(precision)
        if isinstance(right, Sparse):
            if isinstance(left, Sparse):
                raise DTypeError("matmul: a and b are both sparse; make one dense with toarray()", "UNSUPPORTED_DTYPE")
            if ranks[0] > 1:  # The daemon takes the sparse factor first.
                attributes |= dict.fromkeys(("trans_a", "trans_b"), TRANSPOSES["T"])
                flipped: dict[str, tuple[Matrix, str]] = {"a": (right, "kn"), "b": (left, "mk")}
                return self._product(step, flipped, ("c", None, "nm"), attributes, dtype).mT
        if 1 not in ranks:
            return self._product(step, {"a": (left, "mk"), "b": (right, "kn")}, ("c", None, "mn"), attributes, dtype)
        if attributes and precision != "tf32":  # Which gemv, being bound by memory, has no use for.
            raise ArgumentError(f"matmul: precision {precision} is only for solve", "INVALID_PARAMETER")
        step.operation = "gemv"
        if ranks[0] > 1:
            return self._product(step, {"a": (left, "mk"), "x": (right, "k")}, ("y", None, "m"), {}, dtype)
        matrix = right if isinstance(right, Sparse) or ranks[1] > 1 else right[..., None]
        factors = {"a": (matrix, "km"), "x": (left, "k")}
        y = self._product(step, factors, ("y", None, "m"), {"trans": _wire.TRANSPOSES["T"]}, dtype)
        return y if ranks[1] > 1 else y[..., 0]

    def gemm(
        self,
        a: Input | SparseInput,
        b: Input,
        c: Input | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
        trans_a: Trans = "N",
        trans_b: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
        precision: ProductPrecision = "full",
    ) -> Value:
        step = Recorder(self._graph, "gemm")
        flips = {"trans_a": choose("trans_a", trans_a, TRANSPOSES), "trans_b": choose("trans_b", trans_b, TRANSPOSES)}
        factors = {
            "a": (self._matrix(step, "a", a), "km" if flips["trans_a"] else "mk"),
            "b": (step.operand("b", b), "nk" if flips["trans_b"] else "kn"),
        }
        return self._product(step, factors, ("c", c, "mn"), flips | precision_field(precision), dtype, alpha, beta)

    def gemv(
        self,
        a: Input | SparseInput,
        x: Input,
        y: Input | None = None,
        alpha: complex = 1,
        beta: complex | None = None,
        trans: Trans = "N",
        *,
        dtype: DTypeLike | None = None,
    ) -> Value:
        step = Recorder(self._graph, "gemv")
        flip = choose("trans", trans, TRANSPOSES)
        factors = {"a": (self._matrix(step, "a", a), "km" if flip else "mk"), "x": (step.operand("x", x), "k")}
        return self._product(step, factors, ("y", y, "m"), {"trans": flip}, dtype, alpha, beta)

    def dgmm(self, a: Input, d: Input, side: Side = "right", *, dtype: DTypeLike | None = None) -> Value:
        step = Recorder(self._graph, "dgmm")
        matrix, diagonal = step.operand("a", a), step.operand("d", d)
        common, result = step.dtypes([matrix, diagonal], takes_half=True, asked=dtype)
        attributes = {"side": choose("side", side, _wire.SIDES), **_result_field(common, result)}
        operands = {"a": (matrix, "mn", common), "d": (diagonal, "m" if side == "left" else "n", common)}
        return step.record(operands, {"c": ("mn", result)}, attributes, "mn")[0]

    def add(self, a: Input, b: Input, alpha: Input = 1, beta: Input = 1) -> Value:
        step = Recorder(self._graph, "add")
        given = {"a": a, "b": b} | {
            name: factor
            for name, factor in (("alpha", alpha), ("beta", beta))
            if type(factor) is not int or factor != 1
        }
        terms = {name: step.operand(name, term) for name, term in given.items()}
        arrays = [term for name, term in terms.items() if not is_python_scalar(given[name])]
        common, _ = step.dtypes(arrays, filter(is_python_scalar, given.values()))
        return step.record({name: (term, "", common) for name, term in terms.items()}, {"c": ("", common)}, {}, "1 1")[
            0
        ]

    def astype(self, a: Input, dtype: DTypeLike) -> Value:
        step = Recorder(self._graph, "astype")
        operand = step.operand("a", a)
        own, wanted = checked(operand.dtype, "astype: a"), requested(dtype, "astype: dtype")
        _check_conversion(own, wanted)
        is_pivots = isinstance(operand, Value) and operand._node.one_based
        if is_pivots and wanted.kind != "i":  # The daemon's count from 1, and only floats can be added to.
            return self.astype(self.add(self._converted(operand, own, FLOAT64), -1), wanted)
        result = self._converted(operand, storable(own), wanted)
        result._node.one_based = is_pivots
        return result

    def _converted(self, operand: Operand, own: DType, wanted: DType) -> Value:
        step = Recorder(self._graph, "astype")
        return step.record({"a": (operand, "", own)}, {"a": ("", wanted)}, {"dtype": wire_code(wanted)}, "")[0]

    def _matrix(self, step: Recorder, name: str, given: Any) -> Matrix:
        if is_sparse(given):
            return make_sparse(self._client, given, label=f"{step.label}: {name}")
        return step.operand(name, given)

    def _product(
        self,
        step: Recorder,
        factors: Mapping[str, tuple[Matrix, str]],
        result: tuple[str, Input | None, str],
        attributes: dict[str, Any],
        asked: Any,
        alpha: complex = 1,
        beta: complex | None = None,
    ) -> Value:
        """`result` is its name, the term that beta scales, and its axes."""
        name, given, letters = result
        if sparse := isinstance(factors["a"][0], Sparse):
            step.operation = f"sparse_{step.operation}"
            if attributes.pop("precision", None) == _wire.PRECISIONS["refined"]:  # And "tf32" only permits.
                raise ArgumentError(f"{step.label}: precision refined is only for solve", "INVALID_PARAMETER")
        scalars = {"alpha": step.scalar("alpha", alpha)} | ({} if beta is None else {"beta": step.scalar("beta", beta)})
        if given is None and scalars.get("beta"):
            raise ArgumentError(f"{step.label}: beta is {beta}, so {name} is required", "INVALID_PARAMETER")
        term = [] if given is None else [step.operand(name, given)]
        # With a type asked for, the term has that one, and does not widen the factors.
        typed = [factor for factor, _ in factors.values()] + (term if asked is None else [])
        common, dtype = step.dtypes(typed, scalars.values(), takes_half=not sparse, asked=asked)
        operands = {key: (factor, axes, common) for key, (factor, axes) in factors.items()}
        if term:
            step.dtypes(term, asked=asked)  # Refuses to drop an imaginary part.
            operands[name] = (term[0], letters, dtype)
        attributes = attributes | _result_field(common, dtype)
        if scalars != {"alpha": 1}:
            attributes |= {key: _scalar_field(value) for key, value in scalars.items()}
        return step.record(operands, {name: (letters, dtype)}, attributes, f"s{letters[1:]}" if sparse else "mnk")[0]
