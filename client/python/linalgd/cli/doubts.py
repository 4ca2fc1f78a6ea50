"""Finds the items whose answers would mislead, although the daemon can compute them."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from .._chunks import Tiling
from .._dtypes import Array, DType, checked, promote
from .._errors import name_items
from .problems import BadInput
from .residuals import widened

_ELEMENTS_AT_ONCE = 1 << 20
_FEWEST_DIGITS = 3
_WIDE_SPREAD = 1e3


def _rounding(dtype: DType, order: int) -> float:
    """What LAPACK's tests allow for the rounding of a stable method."""
    return 30 * max(order, 1) * float(np.finfo(dtype).eps)


def _not_hermitian(a: Array) -> Array:
    """For each item. Entries are judged beside their row's and column's diagonal, so units do not matter."""
    dtype = promote([checked(a.dtype, "a")], has_complex_scalar=False, takes_half=False)
    order = a.shape[-1]
    found = np.zeros(a.shape[:-2], bool)
    blocks = Tiling(a.shape[:-1], lambda shape: math.prod(shape) * order <= _ELEMENTS_AT_ONCE)
    for number in range(len(blocks)):
        *items, rows = block = blocks[number]
        entries, mirrored = a[block].astype(dtype), a.swapaxes(-1, -2)[block].astype(dtype).conj()
        scales = np.sqrt(np.abs(np.diagonal(a[tuple(items)], 0, -2, -1).astype(dtype)))
        with np.errstate(all="ignore"):
            allowed = _rounding(dtype, order) * scales[..., rows, None] * scales[..., None, :]
            differs = (np.abs(entries - mirrored) > allowed) | (np.isnan(entries) != np.isnan(mirrored))
        found[tuple(items)] |= differs.any((-2, -1))
    return found


def of_hermitian(a: Array, triangle: str | None, most_named: int) -> list[str]:
    """Raises unless the user has named the `triangle` to read."""
    if a.ndim < 2 or a.shape[-1] != a.shape[-2] or not (found := _not_hermitian(a)).any():
        return []
    fault = f"not {'Hermitian' if a.dtype.kind == 'c' else 'symmetric'}: {name_items(found, most_named)}"
    if triangle is None:
        raise BadInput(f"{fault}; to read only one triangle of A, give --lower or --upper")
    return [f"{fault}; only the {triangle} triangle is read"]


def _blocks(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    tiling = Tiling(shape, lambda box: math.prod(box) <= _ELEMENTS_AT_ONCE)
    return (tiling[number] for number in range(len(tiling)))


def of_triangle(a: Array, triangle: str, most_named: int) -> list[str]:
    """A triangular matrix that is read from its other side passes for a diagonal one, with a perfect residual."""
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        return []
    below, above = np.zeros(a.shape[:-2], bool), np.zeros(a.shape[:-2], bool)
    for block in _blocks(a.shape):
        rows, columns = (np.arange(a.shape[-1])[span] for span in block[-2:])
        filled = a[block] != 0
        below[block[:-2]] |= (filled & (rows[:, None] > columns)).any((-2, -1))
        above[block[:-2]] |= (filled & (rows[:, None] < columns)).any((-2, -1))
    read, ignored, other = (below, above, "upper") if triangle == "lower" else (above, below, "lower")
    if not (found := np.asarray(ignored & ~read)).any():
        return []
    return [f"{other} triangular: {name_items(found, most_named)}; with --{triangle}, only the diagonal counts"]


def _column_sizes(a: Array) -> Array:
    """Half the mean magnitude, which unlike the sum cannot overflow."""
    sizes = np.zeros(a.shape[:-2] + a.shape[-1:])
    for block in _blocks(a.shape):
        sizes[block[:-2] + block[-1:]] += np.abs(widened(a[block]) / (2 * a.shape[-2])).sum(-2)
    return sizes


def _badly_scaled(a: Array) -> Array:
    spreads = [sizes.max(-1) / sizes.min(-1) for sizes in map(_column_sizes, (a, a.swapaxes(-1, -2)))]
    return np.asarray(np.maximum(*spreads) > _WIDE_SPREAD)


def _named(what: str, chosen: Array, most_named: int, figure: str, values: Array, worst: str) -> list[str]:
    if not (chosen := np.asarray(chosen)).any():
        return []
    extreme = values[chosen].min() if worst == "down" else values[chosen].max()
    trend = f"{worst} to " if chosen.sum() > 1 else ""
    return [f"{what}: {name_items(chosen, most_named)}, with {figure} {trend}{extreme:.1e}"]


def _of_condition(a: Array, rcond: Array, results: Mapping[str, Array], most_named: int) -> list[str]:
    dtype = results["x"].dtype
    epsilon = np.finfo(dtype).eps
    doubted = (results["info"] == 0) & (rcond < 10**_FEWEST_DIGITS * epsilon)
    kinds = {
        f"singular to within {dtype}'s rounding, so x may have no correct digit": rcond < epsilon,
        f"nearly singular, so x may have fewer than {_FEWEST_DIGITS} correct digits": rcond >= epsilon,
    }
    doubts = [
        doubt for what, of in kinds.items() for doubt in _named(what, doubted & of, most_named, "rcond", rcond, "down")
    ]
    if doubts and (scaled := np.count_nonzero(doubted & _badly_scaled(a))):
        doubts.append(
            f"rows or columns differ greatly in size in {scaled} of those, which lowers rcond even where x is accurate"
        )
    return doubts


def _of_report(a: Array, results: Mapping[str, Array], most_named: int) -> list[str]:
    error, solved = results["backward_error"], results["info"] == 0
    inaccurate = solved & (error > _rounding(results["x"].dtype, a.shape[-1]))
    doubts = _of_condition(a, results["rcond"], results, most_named)
    doubts += _named("solved inaccurately", inaccurate, most_named, "backward error", error, "up")
    if (spoiled := np.asarray(solved & np.isnan(error))).any():
        doubts.append(f"NaN or Inf in x, from B or by overflow: {name_items(spoiled, most_named)}")
    return doubts


def _of_entries(results: Mapping[str, Array]) -> list[str]:
    """Of the first result, but for the items that have failed."""
    name, result = next(iter(results.items()))
    sound = np.asarray(results.get("info", 0) == 0)
    sound = np.broadcast_to(sound.reshape(sound.shape + (1,) * (result.ndim - sound.ndim)), result.shape)
    found = sum(np.count_nonzero(sound[block] & ~np.isfinite(result[block])) for block in _blocks(result.shape))
    if not found:
        return []
    remedy = "; slogdet does not overflow" if name == "det" else ""
    return [f"NaN or Inf in {found} of {result.size} entries, from the input or by overflow{remedy}"]


@np.errstate(all="ignore")
def of_results(command: str, a: Array, results: Mapping[str, Array], most_named: int) -> list[str]:
    if command == "solve":
        return _of_report(a, results, most_named)
    doubts = _of_entries(results)
    if command == "inv":
        a_size, x_size = (_column_sizes(matrix).max(-1, initial=0) for matrix in (a, results["x"]))
        rcond = np.asarray(1 / (a_size * x_size * (2 * a.shape[-1]) ** 2))
        doubts += _of_condition(a, rcond, results, most_named)
    return doubts
