"""Finds the items whose answers would mislead, although the daemon can compute them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, blocks, name_items
from .problems import BadInput

_FEWEST_DIGITS = 3


def _rounding(dtype: DTypeLike, order: int) -> float:
    """What LAPACK's tests allow for the rounding of a stable method."""
    return 30 * max(order, 1) * float(np.finfo(dtype).eps)


def _not_hermitian(a: Array) -> Array:
    """For each item. Entries are judged beside their row's and column's diagonal, so units do not matter."""
    dtype = np.result_type(a.dtype, np.float32) if a.dtype.kind in "fc" else np.float64
    order = a.shape[-1]
    found = np.zeros(a.shape[:-2], bool)
    for block in blocks(a.shape[:-1], order):
        *items, rows = block
        entries, mirrored = a[block].astype(dtype), a.swapaxes(-1, -2)[block].astype(dtype).conj()
        scales = np.sqrt(np.abs(np.diagonal(a[tuple(items)], 0, -2, -1).astype(dtype)))
        with np.errstate(all="ignore"):
            allowed = _rounding(dtype, order) * scales[..., rows, None] * scales[..., None, :]
            differs = (np.abs(entries - mirrored) > allowed) | (np.isnan(entries) != np.isnan(mirrored))
        found[tuple(items)] |= differs.any((-2, -1))
    return found


def of_hermitian(a: Array, triangle: str | None) -> list[str]:
    """Raises unless the user has named the `triangle` to read."""
    if a.ndim < 2 or a.shape[-1] != a.shape[-2] or not (found := _not_hermitian(a)).any():
        return []
    fault = f"not {'Hermitian' if a.dtype.kind == 'c' else 'symmetric'}: {name_items(found)}"
    if triangle is None:
        raise BadInput(f"{fault}; to read only one triangle of A, give --lower or --upper")
    return [f"{fault}; only the {triangle} triangle is read"]


def of_triangle(a: Array, triangle: str, *, is_factor: bool) -> list[str]:
    """A triangular matrix that is read from its other side passes for a diagonal one, with a perfect residual."""
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        return []
    sign, other = (1, "upper") if triangle == "lower" else (-1, "lower")
    read, ignored = np.zeros(a.shape[:-2], bool), np.zeros(a.shape[:-2], bool)
    for block in blocks(a.shape):
        rows, columns = (np.arange(a.shape[-1])[span] for span in block[-2:])
        filled, depth = a[block] != 0, (rows[:, None] - columns) * sign
        read[block[:-2]] |= (filled & (depth > 0)).any((-2, -1))
        ignored[block[:-2]] |= (filled & (depth < 0) & np.isfinite(a[block])).any((-2, -1))
    if not (found := np.asarray(ignored & ~read)).any():
        return []
    fault = f"{other} triangular: {name_items(found)}; with --{triangle}, only the diagonal counts"
    if is_factor:
        raise BadInput(f"{fault}, so give --{other}; or if the factor is diagonal, clear its {other} triangle")
    return [fault]


def _named(what: str, chosen: Array, figure: str, values: Array) -> list[str]:
    if not (chosen := np.asarray(chosen)).any():
        return []
    trend = "up to " if chosen.sum() > 1 else ""
    return [f"{what}: {name_items(chosen)}, with {figure} {trend}{values[chosen].max():.1e}"]


def _is_unstable(results: Mapping[str, Array]) -> Array:
    x, info = results["x"], results["info"]
    return np.asarray((info == 0) & (results["backward_error"] > _rounding(x.dtype, x.shape[info.ndim])))


def _has_few_digits(results: Mapping[str, Array]) -> Array:
    """By both estimates from above: the error bound grows with the order, and the other with bad scaling."""
    allowed, epsilon = 10.0**-_FEWEST_DIGITS, np.finfo(results["x"].dtype).eps
    by_norms = results["backward_error"] + epsilon > allowed * results["rcond"]
    return np.asarray((results["error_bound"] > allowed) & by_norms)


def spoiled(results: Mapping[str, Array]) -> Array:
    """The items that LU's growth, and not their condition, has left with too few digits."""
    return _is_unstable(results) & _has_few_digits(results)


def _of_report(results: Mapping[str, Array]) -> list[str]:
    error, bound = results["backward_error"], results["error_bound"]
    passed = (results["info"] == 0) & ~spoiled(results)
    few_digits = f"ill-conditioned, so x may have fewer than {_FEWEST_DIGITS} correct digits"
    return [
        *_named(few_digits, passed & _has_few_digits(results), "error bound", bound),
        *_named("solved inaccurately", passed & _is_unstable(results), "backward error", error),
    ]


def _of_entries(results: Mapping[str, Array]) -> list[str]:
    """Of the first result, but for the items that have failed."""
    name, result = next(iter(results.items()))
    sound = np.asarray(results.get("info", 0) == 0)
    sound = np.broadcast_to(sound.reshape(sound.shape + (1,) * (result.ndim - sound.ndim)), result.shape)
    found = sum(np.count_nonzero(sound[block] & ~np.isfinite(result[block])) for block in blocks(result.shape))
    if not found:
        return []
    remedy = "; slogdet does not overflow" if name == "det" else ""
    return [f"NaN or Inf in {found} of {result.size} entries, from the input or by overflow{remedy}"]


@np.errstate(all="ignore")
def of_results(command: str, results: Mapping[str, Array]) -> list[str]:
    warnings = _of_report(results) if "error_bound" in results else []
    if command != "solve":
        return warnings + _of_entries(results)
    if (not_finite := np.asarray((results["info"] == 0) & np.isnan(results["backward_error"]))).any():
        warnings.append(f"NaN or Inf in x, from B or by overflow: {name_items(not_finite)}")
    return warnings
