"""Finds the items whose answers would mislead, although the daemon can compute them."""

import math
from collections.abc import Mapping

import numpy as np

from .._chunks import Tiling
from .._dtypes import Array, DType, checked, promote
from .._errors import name_items
from .problems import BadInput

_ELEMENTS_AT_ONCE = 1 << 20
_FEWEST_DIGITS = 3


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


def of_solve(results: Mapping[str, Array], order: int, most_named: int) -> list[str]:
    """`results` are x and its report."""
    dtype, rcond, error = results["x"].dtype, results["rcond"], results["backward_error"]
    epsilon, solved = np.finfo(dtype).eps, results["info"] == 0
    doubts = []

    def note(chosen: Array, what: str, figure: str = "", of: Array = rcond, *, worst: str = "down") -> None:
        if (chosen := np.asarray(solved & chosen)).any():
            extreme = of[chosen].min() if worst == "down" else of[chosen].max()
            evidence = f", with {figure} {f'{worst} to ' if chosen.sum() > 1 else ''}{extreme:.1e}" if figure else ""
            doubts.append(f"{what}: {name_items(chosen, most_named)}{evidence}")

    note(rcond < epsilon, f"singular to within {dtype}'s rounding, so x may have no correct digit", "rcond")
    few_digits = (epsilon <= rcond) & (rcond < 10**_FEWEST_DIGITS * epsilon)
    note(few_digits, f"nearly singular, so x may have fewer than {_FEWEST_DIGITS} correct digits", "rcond")
    note(error > _rounding(dtype, order), "solved inaccurately", "backward error", error, worst="up")
    note(np.isnan(error), "NaN or Inf in x, from B or by overflow")
    return doubts
