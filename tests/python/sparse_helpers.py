"""What the tests of sparse matrices share."""

import numpy as np
import scipy.sparse

from python_helpers import normal

# The keywords of convert and Pattern, for each format. Neither the blocks nor the slices divide an order of 7.
LAYOUTS = [
    {"format": "coo"},
    {"format": "coo_interleaved", "index_base": 1},
    {"format": "csr", "index_base": 1},
    {"format": "csc"},
    {"format": "ell"},
    {"format": "blocked_ell", "block_size": 2},
    {"format": "bsr", "block_size": (2, 3)},
    {"format": "bsr", "block_size": 3, "block_order": "F", "index_base": 1},
    {"format": "sliced_ell", "block_size": 4},
]


def holed(random, shape, dtype=np.float64):
    """A dense batch whose items have zeros in the same places, but not on the diagonal."""
    return normal(random, shape, dtype) * ((random.random(shape[-2:]) < 0.35) | np.eye(*shape[-2:], dtype=bool))


def dominant(random, shape, dtype=np.float64, hermitian=False):
    a = holed(random, shape, dtype)
    a = a + adjoint(a) if hermitian else a
    return (a + (np.abs(a).sum(-1).max() + 1) * np.eye(shape[-1])).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def sparse_of(la, dense):
    """Sorted by column, as most files are."""
    columns, rows = np.nonzero(dense.any(tuple(range(dense.ndim - 2))).T)
    pattern = scipy.sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape=dense.shape[-2:])
    return la.sparse(pattern, dense[..., rows, columns])


def relative_residuals(a, x, b):
    """Of each column, without squaring anything tiny."""
    scale = np.abs(b).max(-2, keepdims=True)
    return np.linalg.norm((b - a @ x) / scale, axis=-2) / np.linalg.norm(b / scale, axis=-2)
