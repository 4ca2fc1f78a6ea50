"""LAPACK's scaled residuals, for the worst item of a batch. They are formed in double precision."""

import numpy as np


def limit(n):
    return 30 * max(1, n / 1024)


def _wide(a):
    return a.astype(np.result_type(a, np.float64))


def _norm(a):
    return np.abs(a).sum(axis=-2).max(axis=-1)


def _unit_roundoff(a):
    return float(np.finfo(a.dtype).eps) / 2


def solve_ratio(a, x, b):
    """|b - A x| / (|A| |x| eps) in the 1-norm, for each column, as in xGET02."""
    residual = np.abs(b - _wide(a) @ _wide(x)).sum(axis=-2)
    return float(np.max(residual / (_norm(a)[..., None] * np.abs(x).sum(axis=-2)))) / _unit_roundoff(x)


def swapped(a, pivots):
    """One matrix after LAPACK's row exchanges."""
    order = np.arange(len(a))
    for row, pivot in enumerate(pivots):
        order[[row, pivot - 1]] = order[[pivot - 1, row]]
    return a[order]


def factor_ratio(a, lu, pivots):
    """|P A - L U| / (n |A| eps) in the 1-norm, for one matrix, as in xGET01."""
    m, n = a.shape
    k = min(m, n)
    product = (np.tril(_wide(lu)[:, :k], -1) + np.eye(m, k)) @ np.triu(_wide(lu)[:k])
    return float(_norm(swapped(a, pivots) - product) / (n * _norm(a))) / _unit_roundoff(lu)
