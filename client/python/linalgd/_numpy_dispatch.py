"""NumPy's own functions on resident arrays. Each runs on the daemon, with NumPy's results, or raises TypeError."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from . import _native
from . import array_api as xp
from ._errors import DTypeError
from ._resident import Resident

Function = Callable[..., Any]

_RENAMED_UFUNCS = {
    "absolute": "abs",
    "fabs": "abs",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    "power": "pow",
    "rint": "round",
    "true_divide": "divide",
}
_UFUNC_METHODS: dict[tuple[str, str], Function] = {
    ("add", "reduce"): xp.sum,
    ("multiply", "reduce"): xp.prod,
    ("maximum", "reduce"): xp.max,
    ("minimum", "reduce"): xp.min,
    ("logical_and", "reduce"): xp.all,
    ("logical_or", "reduce"): xp.any,
    ("add", "accumulate"): xp.cumulative_sum,
    ("multiply", "accumulate"): xp.cumulative_prod,
}


def _refuse(what: str) -> NoReturn:
    remedy = "use linalgd.array_api, or fetch the array with get()"
    raise DTypeError(f"{what} does not run on the daemon; {remedy}", "UNSUPPORTED_DTYPE")


def _call(name: str, function: Function, arguments: Any, keywords: dict[str, Any]) -> Any:
    given = {key: value for key, value in keywords.items() if not (key in ("out", "dtype") and value is None)}
    try:
        _signature(function).bind(*arguments, **given)
    except TypeError as error:
        _refuse(f"numpy.{name} with these arguments ({error})")
    return function(*arguments, **given)


_signature = functools.cache(inspect.signature)


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    name = ufunc.__name__
    if not all(
        isinstance(one, Resident | np.ndarray | np.generic | int | float | complex | list | tuple) for one in inputs
    ):
        return NotImplemented
    if (name, method) in _UFUNC_METHODS:
        return _call(f"{name}.{method}", _UFUNC_METHODS[name, method], inputs, {"axis": 0} | keywords)
    function = getattr(xp, _RENAMED_UFUNCS.get(name, name.replace("arc", "a")), None)
    if function is None or method != "__call__" or getattr(np, name, None) is not ufunc:
        _refuse(f"numpy.{name}" + ("" if method == "__call__" else f".{method}"))
    # NumPy takes small integers to small floating types, where the standard's functions take them to float64.
    if all(isinstance(one, Resident) for one in inputs) and not ufunc.signature:
        *dtypes, _ = ufunc.resolve_dtypes((*(one.dtype for one in inputs), None))
        inputs = tuple(xp.astype(one, dtype, copy=False) for one, dtype in zip(inputs, dtypes, strict=True))
    return _call(name, function, inputs, keywords)


def _flat(a: Resident, axis: int | None = None) -> Resident:
    return xp.reshape(a, (-1,)) if axis is None else a


def _at_least(a: Any, rank: int) -> Any:
    return (a if isinstance(a, Resident) else np.asarray(a))[(None,) * (rank - np.ndim(a))]


def _swapaxes(a: Resident, axis1: int, axis2: int) -> Resident:
    order = list(range(a.ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return xp.permute_dims(a, tuple(order))


def _dot(a: Any, b: Any) -> Resident:
    if not (np.ndim(a) and np.ndim(b)):
        return xp.multiply(a, b)
    return xp.matmul(a, b) if np.ndim(b) <= 2 else xp.tensordot(a, b, axes=((-1,), (-2,)))


def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Resident:
    device = (a if isinstance(a, Resident) else b).device
    x, y = (xp.asarray(one, device=device) * 1.0 for one in (a, b))
    close: Resident = (abs(x - y) <= atol + rtol * abs(y)) & xp.isfinite(y) | (x == y)
    return close | xp.isnan(x) & xp.isnan(y) if equal_nan else close


def _norm(x: Resident, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Resident:
    axes = tuple(range(x.ndim)) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    if ord is None or len(axes) == 1:
        return xp.linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    norms = xp.linalg.matrix_norm(xp.moveaxis(x, axes, (-2, -1)), ord=ord)
    return xp.expand_dims(norms, axes) if keepdims else norms


def _diagonal(a: Resident, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Resident:
    return xp.linalg.diagonal(xp.moveaxis(a, (axis1, axis2), (-2, -1)), offset=offset)


def _by_axis(function: Function) -> Function:
    return lambda a, axis=None, *, keepdims=False: function(a, axis=axis, keepdims=keepdims)


def _typed(function: Function) -> Function:
    return lambda a, axis=None, dtype=None, *, keepdims=False: function(a, axis=axis, dtype=dtype, keepdims=keepdims)


def _spread(function: Function) -> Function:
    return lambda a, axis=None, *, ddof=0, keepdims=False: function(a, axis=axis, correction=ddof, keepdims=keepdims)


def _cumulative(function: Function) -> Function:
    return lambda a, axis=None, dtype=None: function(_flat(a, axis), axis=axis, dtype=dtype)


def _sorting(function: Function) -> Function:
    return lambda a, axis=-1, kind=None, *, stable=None: function(_flat(a, axis), axis=axis or 0)


def _like(function: Function) -> Function:
    return lambda a, dtype=None: function(a, dtype=dtype)


# NumPy's signature is the standard's, or takes more.
_ALIKE = """astype broadcast_arrays broadcast_to cumulative_prod cumulative_sum expand_dims imag isin matrix_transpose
    meshgrid moveaxis nonzero real result_type unique_all unique_counts unique_inverse unique_values unstack"""
_ALIKE_IN_LINALG = """cholesky cross det diagonal eig eigh eigvals eigvalsh inv matmul matrix_norm matrix_power
    matrix_transpose outer slogdet solve svdvals tensordot trace vecdot vector_norm"""
_FUNCTIONS: dict[str, Function] = {
    **{name: getattr(xp, name) for name in _ALIKE.split()},
    **{f"linalg.{name}": getattr(xp.linalg, name) for name in _ALIKE_IN_LINALG.split()},
    **{
        name: _by_axis(getattr(xp, name))
        for name in ("all", "any", "argmax", "argmin", "count_nonzero", "max", "mean", "min")
    },
    "amax": _by_axis(xp.max),
    "amin": _by_axis(xp.min),
    "sum": _typed(xp.sum),
    "prod": _typed(xp.prod),
    "std": _spread(xp.std),
    "var": _spread(xp.var),
    "cumsum": _cumulative(xp.cumulative_sum),
    "cumprod": _cumulative(xp.cumulative_prod),
    "sort": _sorting(xp.sort),
    "argsort": _sorting(xp.argsort),
    "zeros_like": _like(xp.zeros_like),
    "ones_like": _like(xp.ones_like),
    "empty_like": _like(xp.empty_like),
    "full_like": lambda a, fill_value, dtype=None: xp.full_like(a, fill_value, dtype=dtype),
    "shape": lambda a: a.shape,
    "ndim": lambda a: a.ndim,
    "size": lambda a, axis=None: a.size if axis is None else a.shape[axis],
    "iscomplexobj": lambda x: x.dtype.kind == "c",
    "isrealobj": lambda x: x.dtype.kind != "c",
    "may_share_memory": lambda a, b: a is b,  # No array sees a change to another.
    "shares_memory": lambda a, b: a is b,
    "copy": lambda a: xp.asarray(a, copy=True),
    "reshape": lambda a, shape: xp.reshape(a, shape),
    "ravel": lambda a: _flat(a),
    "transpose": lambda a, axes=None: xp.permute_dims(a, tuple(range(a.ndim))[::-1] if axes is None else axes),
    "swapaxes": _swapaxes,
    "squeeze": lambda a, axis=None: (
        xp.reshape(a, tuple(n for n in a.shape if n != 1)) if axis is None else xp.squeeze(a, axis)
    ),
    "flip": lambda m, axis=None: xp.flip(m, axis=axis),
    "roll": lambda a, shift, axis=None: xp.roll(a, shift, axis=axis),
    "repeat": lambda a, repeats, axis=None: xp.repeat(a, repeats, axis=axis),
    "tile": lambda A, reps: xp.tile(A, reps),
    "concatenate": lambda arrays, axis=0: xp.concat(arrays, axis=axis),
    "stack": lambda arrays, axis=0: xp.stack(arrays, axis=axis),
    "vstack": lambda tup: xp.concat([_at_least(a, 2) for a in tup]),
    "hstack": lambda tup: xp.concat([_at_least(a, 1) for a in tup], axis=int(np.ndim(tup[0]) > 1)),
    "take": lambda a, indices, axis=None: xp.take(a, indices, axis=axis),
    "take_along_axis": lambda arr, indices, axis=-1: xp.take_along_axis(_flat(arr, axis), indices, axis=axis or 0),
    "searchsorted": lambda a, v, side="left", sorter=None: xp.searchsorted(a, v, side=side, sorter=sorter),
    "where": lambda condition, *pair: xp.where(condition, *pair) if pair else xp.nonzero(condition),
    "clip": lambda a, a_min=None, a_max=None: xp.clip(a, a_min, a_max),
    "round": xp.round,
    "diff": lambda a, n=1, axis=-1, prepend=None, append=None: _native.diff(a, axis, n, prepend, append),
    "tril": lambda m, k=0: xp.tril(m, k=k),
    "triu": lambda m, k=0: xp.triu(m, k=k),
    "diagonal": _diagonal,
    "trace": lambda a, offset=0, axis1=0, axis2=1: xp.sum(_diagonal(a, offset, axis1, axis2), axis=-1),
    "dot": _dot,
    "outer": lambda a, b: _flat(a)[:, None] * _flat(b),
    "cross": lambda a, b: xp.linalg.cross(a, b),
    "tensordot": lambda a, b, axes=2: xp.tensordot(a, b, axes=axes),
    "einsum": lambda subscripts, *operands, optimize=None: xp.extra.einsum(subscripts, *operands),
    "isclose": _isclose,
    "allclose": lambda a, b, rtol=1e-5, atol=1e-8, equal_nan=False: bool(xp.all(_isclose(a, b, rtol, atol, equal_nan))),
    "array_equal": lambda a1, a2: np.shape(a1) == np.shape(a2) and bool(xp.all(xp.equal(a1, a2))),
    "linalg.norm": _norm,
    "linalg.qr": lambda a, mode="reduced": xp.linalg.qr(a).R if mode == "r" else xp.linalg.qr(a, mode=mode),
    "linalg.svd": lambda a, full_matrices=True, compute_uv=True: (
        xp.linalg.svd(a, full_matrices=full_matrices) if compute_uv else xp.linalg.svdvals(a)
    ),
    "linalg.pinv": lambda a, rcond=None, *, rtol=None: xp.linalg.pinv(a, rtol=rtol if rcond is None else rcond),
    "linalg.matrix_rank": xp.linalg.matrix_rank,
}


def apply_function(function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    if name not in _FUNCTIONS:
        _refuse(f"numpy.{name}")
    return _call(name, _FUNCTIONS[name], arguments, keywords)
