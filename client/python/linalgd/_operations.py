"""The operations, as steps of a program. `Client` documents their arguments."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _wire
from ._dtypes import INT32, DType, wire_code
from ._errors import ArgumentError, DTypeError
from ._graph import Graph, Value
from ._options import Settings, choose
from ._recorder import Matrix, Operand, Recorder, is_python_scalar
from ._resident import Resident
from ._sparse import Sparse, is_sparse, make_sparse

if TYPE_CHECKING:
    from ._client import Client


class SciPySparse(Protocol):
    def tocoo(self) -> Any: ...


Input = ArrayLike | Resident | Value
SparseInput = Sparse | SciPySparse | Sequence[SciPySparse]
Factors = tuple[Input, Input]
Trans = Literal["N", "T", "C", 0, 1, 2]
Side = Literal["left", "right"]
ProductPrecision = Literal["full", "tf32"]
SolvePrecision = Literal["full", "refined"]

TRANSPOSES: dict[Any, int] = dict(_wire.TRANSPOSES)
TRANSPOSES.update(enumerate(_wire.TRANSPOSES.values()))  # SciPy numbers them.


def _scalar_field(value: float | complex) -> dict[str, float]:
    return {"real": value.real, "imag": value.imag}


def _result_field(dtype: DType, result: DType) -> dict[str, Any]:
    return {} if result == dtype else {"result_dtype": wire_code(result)}


def _precision_field(precision: str) -> dict[str, Any]:
    """The daemon judges whether it suits the operation and the dtype."""
    code = choose("precision", precision, _wire.PRECISIONS)
    return {"precision": code} if code else {}


class Operations:
    def __init__(self, client: Client, settings: Settings) -> None:
        self._client, self._settings = client, settings
        self._graph: Graph | None = Graph()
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
        attributes = _precision_field(precision)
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
        beta: complex = 0,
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
        return self._product(step, factors, ("c", c, "mn"), flips | _precision_field(precision), dtype, alpha, beta)

    def gemv(
        self,
        a: Input | SparseInput,
        x: Input,
        y: Input | None = None,
        alpha: complex = 1,
        beta: complex = 0,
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

    @overload
    def lu_factor(self, a: Input, *, return_info: Literal[False] = False) -> tuple[Value, Value]: ...
    @overload
    def lu_factor(self, a: Input, *, return_info: bool) -> Any: ...
    def lu_factor(self, a: Input, *, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "lu_factor")
        matrix = step.operand("a", a)
        common, _ = step.dtypes([matrix])
        results = {"lu": ("mn", common), "pivots": ("r", INT32), "info": ("", INT32)}
        sizes = {"r": min(matrix.shape[-2:], default=0)}
        values = step.record({"a": (matrix, "mn", common)}, results, {}, "mnr", sizes=sizes)
        return self._with_info(step, values, return_info)

    @overload
    def lu_solve(
        self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: Literal[False] = False
    ) -> Value: ...
    @overload
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: bool) -> Any: ...
    def lu_solve(self, factors: Factors, b: Input, trans: Trans = 0, *, return_info: bool = False) -> Any:
        step = Recorder(self._graph, "lu_solve")
        if not isinstance(factors, tuple | list) or len(factors) != 2:
            raise ArgumentError("lu_solve: the first argument is the pair (lu, piv) that lu_factor gave")
        lu = step.operand("lu", factors[0])
        pivots = step.pivots(factors[1], lu.shape[-1] if lu.shape else 0)
        return self._with_info(step, self._solution(step, "lu", lu, pivots, b, trans), return_info)

    @overload
    def solve(
        self,
        a: Input,
        b: Input,
        trans: Trans = "N",
        *,
        precision: SolvePrecision = "full",
        return_info: Literal[False] = False,
    ) -> Value: ...
    @overload
    def solve(
        self, a: Input, b: Input, trans: Trans = "N", *, precision: SolvePrecision = "full", return_info: bool
    ) -> Any: ...
    def solve(
        self, a: Input, b: Input, trans: Trans = "N", *, precision: SolvePrecision = "full", return_info: bool = False
    ) -> Any:
        step = Recorder(self._graph, "solve")
        results = self._solution(step, "a", step.operand("a", a), None, b, trans, precision)
        return self._with_info(step, results, return_info)

    def swap_rows(self, a: Input, piv: Input, start: int = 0, stop: int | None = None, reverse: bool = False) -> Value:
        step = Recorder(self._graph, "swap_rows")
        matrix, pivots = step.operand("a", a), step.operand("piv", piv)
        letters = "m" if len(matrix.shape) == 1 else "mn"
        rows = matrix.shape[-len(letters)] if matrix.shape else 0
        count = pivots.shape[-1] if pivots.shape else 0
        stop = count if stop is None else stop
        if not (isinstance(start, int | np.integer) and isinstance(stop, int | np.integer)) or not (
            0 <= start <= stop <= min(rows, count)
        ):
            rule = f"with {rows} rows and {count} pivots, 0 <= start <= stop <= {min(rows, count)} must hold"
            raise ArgumentError(f"swap_rows: {rule}, but they are {start!r} and {stop!r}", "INVALID_PARAMETER")
        common, _ = step.dtypes([matrix])
        operands = {
            "a": (matrix, letters, common),
            "pivots": (step.pivots(pivots, rows, slice(start, stop)), "p", INT32),
        }
        attributes = {"k1": operator.index(start) + 1, "k2": operator.index(stop), "increment": -1 if reverse else 1}
        return step.record(operands, {"a": (letters, common)}, attributes, "")[0]

    def _matrix(self, step: Recorder, name: str, given: Any) -> Matrix:
        if is_sparse(given):
            return make_sparse(self._client, given, label=f"{step.label}: {name}")
        return step.operand(name, given)

    @staticmethod
    def _vectors_hint(matrix: Matrix, right: Operand) -> str:
        vectors = len(right.shape) > 1 and right.shape == matrix.shape[:-1]
        return "; for a batch of vectors, pass b[..., None]" if vectors else ""

    def _product(
        self,
        step: Recorder,
        factors: Mapping[str, tuple[Matrix, str]],
        result: tuple[str, Input | None, str],
        attributes: dict[str, Any],
        asked: Any,
        alpha: complex = 1,
        beta: complex = 0,
    ) -> Value:
        """`result` is its name, the term that beta scales, and its axes."""
        name, given, letters = result
        if sparse := isinstance(factors["a"][0], Sparse):
            step.operation = f"sparse_{step.operation}"
            if attributes.pop("precision", None) == _wire.PRECISIONS["refined"]:  # And "tf32" only permits.
                raise ArgumentError(f"{step.label}: precision refined is only for solve", "INVALID_PARAMETER")
        scalars = {"alpha": step.scalar("alpha", alpha), "beta": step.scalar("beta", beta)}
        if given is None and scalars["beta"] != 0:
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
        if (scalars["alpha"], scalars["beta"]) != (1, 0):
            attributes |= {key: _scalar_field(value) for key, value in scalars.items()}
        return step.record(operands, {name: (letters, dtype)}, attributes, f"s{letters[1:]}" if sparse else "mnk")[0]

    def _solution(
        self,
        step: Recorder,
        name: str,
        matrix: Operand,
        pivots: Operand | None,
        b: Input,
        trans: Trans,
        precision: SolvePrecision = "full",
    ) -> list[Value]:
        right = step.operand("b", b)
        common, _ = step.dtypes([matrix, right])
        letters = "n" if len(right.shape) == 1 else "nk"
        operands = {name: (matrix, "nn", common), "b": (right, letters, common)}
        if pivots is not None:
            operands["pivots"] = (pivots, "n", INT32)
        return step.record(
            operands,
            {"x": (letters, common), "info": ("", INT32)},
            {"trans": choose("trans", trans, TRANSPOSES), **_precision_field(precision)},
            "nnn nnk" if pivots is None else "nnk",
            hint=self._vectors_hint(matrix, right),
        )

    def _with_info(self, step: Recorder, values: list[Value], return_info: bool) -> Value | tuple[Value, ...]:
        if not return_info:
            self._unasked_reports.append((step, [values.pop()]))
        return values[0] if len(values) == 1 else tuple(values)
