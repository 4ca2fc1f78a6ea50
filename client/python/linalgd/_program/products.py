"""Products and element-wise operations, under NumPy's and the BLAS's names."""

from __future__ import annotations  # So that help() shows the aliases, not what they stand for.

from typing import Any, Literal

from numpy.typing import DTypeLike

from .._dtypes import requested
from .._errors import ArgumentError, DTypeError
from .._native import Value, as_array, as_operand
from .._options import choose
from .._sparse import Sparse
from .recorder import Input, Recorder, SparseInput

__all__ = ["add", "astype", "dgmm", "gemm", "gemv", "matmul"]

Trans = Literal["N", "T", "C", 0, 1, 2]
Side = Literal["left", "right"]
ProductPrecision = Literal["full", "tf32"]

# The operation table's choices, where None is its default. SciPy also numbers the transposes.
TRANSPOSES: dict[Any, str | None] = {"N": None, "T": "transpose", "C": "conjugate_transpose"}
TRANSPOSES.update(enumerate(list(TRANSPOSES.values())))
PRECISIONS = {"full": None, "tf32": "tf32", "refined": "refined"}
_SIDES = {"right": None, "left": "left"}


def matmul(
    p: Recorder,
    a: Input | SparseInput,
    b: Input | SparseInput,
    *,
    dtype: DTypeLike | None = None,
    precision: ProductPrecision = "full",
) -> Value:
    """As `numpy.matmul`. `dtype` is the result's type: float32 keeps the sums of float16 or bfloat16 operands.

    With `precision="tf32"`, a GPU may round float32 or complex64 matrices to 10 bits after the point.
    Either operand may be sparse, and the result is dense.
    """
    left, right = p._matrix(a, "matmul: a"), p._matrix(b, "matmul: b")
    a_shape, b_shape = left.shape, right.shape
    if not (a_shape and b_shape):
        raise ArgumentError("matmul: an operand has no axes; to scale an array, use add", "SHAPE_MISMATCH")
    if a_shape[-1] != b_shape[-2 if len(b_shape) > 1 else 0]:
        rule = f"the inner sizes of a of shape {a_shape} and b of shape {b_shape} differ"
        raise ArgumentError(f"matmul: {rule}", "SHAPE_MISMATCH")
    attributes: dict[str, Any] = {"precision": choose("precision", precision, PRECISIONS)}
    if isinstance(right, Sparse):
        if isinstance(left, Sparse):
            raise DTypeError("matmul: a and b are both sparse; make one dense with toarray()", "UNSUPPORTED_DTYPE")
        if len(a_shape) > 1:  # The daemon takes the sparse factor first.
            attributes |= {"trans_a": "transpose", "trans_b": "transpose"}
            return p._product("matmul", "gemm", {"b": right, "a": left}, attributes, dtype).mT
    if len(a_shape) > 1 and len(b_shape) > 1:
        return p._product("matmul", "gemm", {"a": left, "b": right}, attributes, dtype)
    if len(a_shape) > 1:
        return p._product("matmul", "gemv", {"a": left, "b": right}, attributes, dtype)
    matrix = right if isinstance(right, Sparse) or len(b_shape) > 1 else right[..., None]
    y = p._product("matmul", "gemv", {"b": matrix, "a": left}, attributes | {"trans": "transpose"}, dtype)
    return y if len(b_shape) > 1 else y[..., 0]


def gemm(
    p: Recorder,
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
    """alpha op(a) op(b) + beta c. A c needs a beta; with beta = 0, its elements are ignored, even NaN.

    `dtype` and `precision` are as in `matmul`. Only a may be sparse.
    """
    attributes = {
        "trans_a": choose("trans_a", trans_a, TRANSPOSES),
        "trans_b": choose("trans_b", trans_b, TRANSPOSES),
        "precision": choose("precision", precision, PRECISIONS),
        **_coefficients("gemm", alpha, beta),
    }
    return p._product("gemm", "gemm", {"a": p._matrix(a, "gemm: a"), "b": b, "c": c}, attributes, dtype)


def gemv(
    p: Recorder,
    a: Input | SparseInput,
    x: Input,
    y: Input | None = None,
    alpha: complex = 1,
    beta: complex | None = None,
    trans: Trans = "N",
    *,
    dtype: DTypeLike | None = None,
) -> Value:
    """alpha op(a) x + beta y, for x of shape (..., k). A y needs a beta, and a may be sparse."""
    attributes = {"trans": choose("trans", trans, TRANSPOSES), **_coefficients("gemv", alpha, beta)}
    return p._product("gemv", "gemv", {"a": p._matrix(a, "gemv: a"), "x": x, "y": y}, attributes, dtype)


def dgmm(p: Recorder, a: Input, d: Input, side: Side = "right", *, dtype: DTypeLike | None = None) -> Value:
    """a diag(d), which scales columns; or on the left, diag(d) a, which scales rows."""
    factors = {"a": as_operand(a, "dgmm: a"), "d": d}
    return p._product("dgmm", "dgmm", factors, {"side": choose("side", side, _SIDES)}, dtype)


def add(p: Recorder, a: Input, b: Input, alpha: Input = 1, beta: Input = 1) -> Value:
    """alpha a + beta b, with all four broadcast. A coefficient of 0 drops its term, even a NaN."""
    return p._sum(a, b, alpha, beta)


def astype(p: Recorder, a: Input, dtype: DTypeLike) -> Value:
    """The same numbers in another type, rounded to nearest; one too large for it becomes Inf.

    Complex numbers become only complex, and an integer type is reached only from one that it can hold.
    """
    return p._cast(as_operand(a, "astype: a"), requested(dtype, "astype: dtype"))


def _coefficients(label: str, alpha: Any, beta: Any) -> dict[str, float | complex]:
    numbers = {}
    for name, given in (("alpha", alpha), ("beta", beta))[: 1 if beta is None else 2]:
        array = as_array(given, f"{label}: {name}")
        if array.ndim:
            raise ArgumentError(f"{label}: {name} must be one number, but its shape is {array.shape}", "SHAPE_MISMATCH")
        numbers[name] = complex(array) if array.dtype.kind == "c" else float(array)
    return numbers
