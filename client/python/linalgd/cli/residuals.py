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
# A matrix of a product: an array as it is, or as a reading takes it.
Factor = Array | tuple[Reading, Array]


def _widened(array: Array) -> Array:
    return np.asarray(array, np.complex128 if array.dtype.kind == "c" else np.float64)


def _exact(array: Array) -> Product:
    return _widened(array), np.abs(_widened(array))


def _times(matrix: Array, right: Product, keep: Callable[[Array, int], Array] = lambda rows, _: rows) -> Product:
    """`keep` takes a block of rows and the number of its first."""
    values, bounds = [], []
    for (span,) in blocks(matrix.shape[-2:-1], matrix.shape[-1]):
        rows = keep(_widened(matrix[..., span, :]), span.start)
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
        diagonal = _widened(np.diagonal(matrix, 0, -2, -1).real)[..., None]
        return one[0] + other[0] + diagonal * right[0], one[1] + other[1] + np.abs(diagonal) * right[1]

    return times


def factored(lower: bool) -> Reading:
    """Of which the Cholesky factor is stored."""
    outer, inner = (triangle(lower, trans) for trans in ("NC" if lower else "CN"))
    return lambda factor, right: outer(factor, inner(factor, right))


def _adjoint(matrix: Array, right: Product) -> Product:
    return _times(matrix.swapaxes(-1, -2), right, lambda rows, _: rows.conj())


def _diagonal(column: Array, right: Product) -> Product:
    return _exact(_widened(column) * right[0])


def _swapped(pivots: Array, right: Product) -> Product:
    values, bound = right
    for row in range(pivots.shape[-2]):
        places = pivots[..., row : row + 1, :].astype(np.intp)
        moved = np.take_along_axis(values, places, -2)
        np.put_along_axis(values, places, values[..., row : row + 1, :].copy(), -2)
        values[..., row : row + 1, :] = moved
    return values, bound


@np.errstate(all="ignore")
def _worst(*sides: list[Factor]) -> float | None:
    """Compares two products that should be equal."""
    left, right = ([factor if isinstance(factor, tuple) else (_times, factor) for factor in side] for side in sides)
    arrays = [array for _, array in left + right]
    if not all(array.size for array in arrays):
        return None
    batch = np.broadcast_shapes(*(array.shape[:-2] for array in arrays))
    probe = _exact(np.random.default_rng(0).uniform(1, 2, (left[-1][1].shape[-1], 1)))

    def probed(side: list[tuple[Reading, Array]], block: tuple[slice, ...]) -> Product:
        product = probe
        for reading, array in reversed(side):
            product = reading(np.broadcast_to(array, batch + array.shape[-2:])[block], product)
        return product

    worst = []
    for block in blocks(batch, max(math.prod(array.shape[-2:]) for array in arrays)):
        one, other = probed(left, block), probed(right, block)
        error = np.abs(one[0] - other[0]).max((-2, -1))
        ratios = np.where(error == 0, 0, error / (one[1] + other[1]).max((-2, -1)))
        worst += [ratios[np.isfinite(ratios)].max()] if np.isfinite(ratios).any() else []
    return float(max(worst)) if worst else None


def _as_columns(b: Array, x: Array) -> tuple[Array, Array]:
    return (b[..., None], x[..., None]) if b.ndim == 1 else (b, x)


def of_solve(a: Array, b: Array, x: Array, reading: Reading = _times) -> float | None:
    b, x = _as_columns(b, x)
    return _worst([(reading, a), x], [b])


def of_lstsq(a: Array, b: Array, x: Array) -> float | None:
    """Of the normal equations."""
    b, x = _as_columns(b, x)
    return _worst([(_adjoint, a), a, x], [(_adjoint, a), b])


def of_inverse(a: Array, x: Array) -> float | None:
    return _worst([a, x], [])


def of_cholesky(a: Array, c: Array, lower: bool) -> float | None:
    return _worst([(hermitian(lower), a)], [(factored(lower), c)])


def of_matmul(a: Array, b: Array, c: Array) -> float | None:
    b, c = _as_columns(b, c)
    return _worst([a[None], b], [c[..., None, :]]) if a.ndim == 1 else _worst([a, b], [c])


def of_dgmm(a: Array, d: Array, c: Array, side: str) -> float | None:
    if side == "left":
        a, c = a.swapaxes(-1, -2), c.swapaxes(-1, -2)
    return _worst([c], [a, (_diagonal, d[..., None])])


def of_lu(a: Array, lu: Array, piv: Array) -> float | None:
    lower, upper, rank = triangle(lower=True, diagonal=1), triangle(lower=False), piv.shape[-1]
    return _worst([(_swapped, piv[..., None]), a], [(lower, lu[..., :rank]), (upper, lu[..., :rank, :])])


def _scaled(values: Array, right: Product) -> Product:
    """By the diagonal matrix of a column."""
    return _widened(values) * right[0], np.abs(_widened(values)) * right[1]


def _or_orthogonality(residual: float | None, *bases: Array) -> float | None:
    """The worse of that and of how far the columns of each basis are from orthonormal."""
    figures = [residual, *(_worst([(_adjoint, basis), basis], []) for basis in bases)]
    return max((figure for figure in figures if figure is not None), default=None)


def of_eig(a: Array, w: Array, v: Array) -> float | None:
    return _worst([a, v], [v, (_scaled, w[..., None])])


def of_eigh(a: Array, w: Array, v: Array, b: Array | None, lower: bool) -> float | None:
    weight: list[Factor] = [] if b is None else [(hermitian(lower), b)]
    residual = _worst([(hermitian(lower), a), v], [*weight, v, (_scaled, w[..., None])])
    return _or_orthogonality(residual, v) if b is None else residual


def of_svd(a: Array, u: Array, s: Array, vh: Array) -> float | None:
    k = s.shape[-1]
    residual = _worst([a], [u[..., :k], (_scaled, s[..., None]), vh[..., :k, :]])
    return _or_orthogonality(residual, u, vh.swapaxes(-1, -2))


def of_qr(a: Array, q: Array, r: Array) -> float | None:
    return _or_orthogonality(_worst([a], [q, r]), q)


def of_pinv(a: Array, x: Array) -> float | None:
    """Of x a x = x, which holds whatever was cut off."""
    return _worst([x, a, x], [x])


def of_banded(ab: Array, b: Array, x: Array, upper: int) -> float | None:
    def times(band: Array, right: Product) -> Product:
        n = band.shape[-1]
        shape = np.broadcast_shapes((*band.shape[:-2], n, 1), right[0].shape)
        values, bounds = np.zeros(shape, np.result_type(_widened(band[..., :0]), right[0])), np.zeros(shape)
        for below in range(max(-upper, 1 - n), min(band.shape[-2] - upper, n)):
            rows, columns = slice(max(below, 0), n + min(below, 0)), slice(max(-below, 0), n - max(below, 0))
            terms = _scaled(
                band[..., upper + below, columns, None], (right[0][..., columns, :], right[1][..., columns, :])
            )
            values[..., rows, :] += terms[0]
            bounds[..., rows, :] += terms[1]
        return values, bounds

    return of_solve(ab, b, x, times)
