"""Checks results in this process, with work and memory that grow no faster than the arrays.

Each gives, for the worst item that is finite, the largest error over the largest sum of magnitudes that went into it.
A right answer has a small multiple of its type's epsilon. Products and factors are checked against a random vector.
"""

import math
from collections.abc import Callable

import numpy as np

from .arrays import Array, blocks

# Vectors in columns, and a bound on the magnitudes of the terms of each element.
Product = tuple[Array, Array]
# Multiplies by the matrix that an operation takes an array for.
Reading = Callable[[Array, Product], Product]


def widened(array: Array) -> Array:
    return np.asarray(array, np.complex128 if array.dtype.kind == "c" else np.float64)


def _exact(array: Array) -> Product:
    return widened(array), np.abs(widened(array))


def _probe(size: int) -> Product:
    return _exact(np.random.default_rng(0).uniform(1, 2, (size, 1)))


def _times(matrix: Array, right: Product, keep: Callable[[Array, int], Array] = lambda rows, _: rows) -> Product:
    """`keep` takes a block of rows and the number of its first."""
    values, bounds = [], []
    for (span,) in blocks(matrix.shape[-2:-1], matrix.shape[-1]):
        rows = keep(widened(matrix[..., span, :]), span.start)
        values.append(rows @ right[0])
        bounds.append(np.abs(rows) @ right[1])
    return np.concatenate(values, -2), np.concatenate(bounds, -2)


def triangle(lower: bool, trans: str = "N", diagonal: float | None = None) -> Reading:
    """`diagonal` replaces the stored one."""
    is_lower = lower == (trans == "N")

    def keep(rows: Array, first: int) -> Array:
        kept = np.tril(rows, first) if is_lower else np.triu(rows, first)
        if diagonal is not None:
            kept = np.where(np.eye(rows.shape[-2], rows.shape[-1], first, bool), diagonal, kept)
        return kept.conj() if trans == "C" else kept

    return lambda matrix, right: _times(matrix if trans == "N" else matrix.swapaxes(-1, -2), right, keep)


def hermitian(lower: bool) -> Reading:
    """Of which one triangle is stored."""

    def times(matrix: Array, right: Product) -> Product:
        one, other = (triangle(lower, trans, diagonal=0)(matrix, right) for trans in "NC")
        diagonal = widened(np.diagonal(matrix, 0, -2, -1).real)[..., None]
        return one[0] + other[0] + diagonal * right[0], one[1] + other[1] + np.abs(diagonal) * right[1]

    return times


def factored(lower: bool) -> Reading:
    """Of which the Cholesky factor is stored."""
    outer, inner = (triangle(lower, trans) for trans in ("NC" if lower else "CN"))
    return lambda factor, right: outer(factor, inner(factor, right))


def _worst(sides: Callable[..., tuple[Product, Product]], *arrays: Array) -> float | None:
    if not all(array.size for array in arrays):
        return None
    batch = np.broadcast_shapes(*(array.shape[:-2] for array in arrays))
    worst = []
    for block in blocks(batch, max(math.prod(array.shape[-2:]) for array in arrays)):
        with np.errstate(all="ignore"):
            one, other = sides(*(np.broadcast_to(a, batch + a.shape[-2:])[block] for a in arrays))
            error = np.abs(one[0] - other[0]).max((-2, -1))
            ratios = np.where(error == 0, 0, error / (one[1] + other[1]).max((-2, -1)))
        worst += [ratios[np.isfinite(ratios)].max()] if np.isfinite(ratios).any() else []
    return float(max(worst)) if worst else None


def _as_columns(b: Array, x: Array) -> tuple[Array, Array]:
    return (b[..., None], x[..., None]) if b.ndim == 1 else (b, x)


def of_solve(a: Array, b: Array, x: Array, reading: Reading = _times) -> float | None:
    def sides(a: Array, b: Array, x: Array) -> tuple[Product, Product]:
        probe = _probe(x.shape[-1])
        return reading(a, _times(x, probe)), _times(b, probe)

    return _worst(sides, a, *_as_columns(b, x))


def of_lstsq(a: Array, b: Array, x: Array) -> float | None:
    """Of the normal equations."""

    def sides(a: Array, b: Array, x: Array) -> tuple[Product, Product]:
        def adjoint_times(right: Product) -> Product:
            return _times(a.swapaxes(-1, -2), right, lambda rows, _: rows.conj())

        probe = _probe(x.shape[-1])
        return adjoint_times(_times(a, _times(x, probe))), adjoint_times(_times(b, probe))

    return _worst(sides, a, *_as_columns(b, x))


def of_inverse(a: Array, x: Array) -> float | None:
    probe = _probe(a.shape[-1])
    return _worst(lambda a, x: (_times(a, _times(x, probe)), probe), a, x)


def of_cholesky(a: Array, c: Array, lower: bool) -> float | None:
    probe = _probe(a.shape[-1])
    return _worst(lambda a, c: (hermitian(lower)(a, probe), factored(lower)(c, probe)), a, c)


def of_matmul(a: Array, b: Array, c: Array) -> float | None:
    if b.ndim == 1:
        b, c = b[..., None], c[..., None]
    if a.ndim == 1:
        a, c = a[None], c[..., None, :]

    def sides(a: Array, b: Array, c: Array) -> tuple[Product, Product]:
        probe = _probe(c.shape[-1])
        return _times(a, _times(b, probe)), _times(c, probe)

    return _worst(sides, a, b, c)


def of_dgmm(a: Array, d: Array, c: Array, side: str) -> float | None:
    def sides(a: Array, d: Array, c: Array) -> tuple[Product, Product]:
        probe = _probe(c.shape[-1])
        return _times(a, _exact(widened(d) * probe[0])), _times(c, probe)

    if side == "left":
        a, c = a.swapaxes(-1, -2), c.swapaxes(-1, -2)
    return _worst(sides, a, d[..., None], c)


def of_lu(a: Array, lu: Array, piv: Array) -> float | None:
    lower, upper = triangle(lower=True, diagonal=1), triangle(lower=False)

    def sides(a: Array, lu: Array, piv: Array) -> tuple[Product, Product]:
        probe, rank = _probe(a.shape[-1]), piv.shape[-2]
        permuted, bound = _times(a, probe)
        for row in range(rank):
            places = piv[..., row : row + 1, :].astype(np.intp)
            moved = np.take_along_axis(permuted, places, -2)
            np.put_along_axis(permuted, places, permuted[..., row : row + 1, :].copy(), -2)
            permuted[..., row : row + 1, :] = moved
        return (permuted, bound), lower(lu[..., :rank], upper(lu[..., :rank, :], probe))

    return _worst(sides, a, lu, piv[..., None])
