"""Sparse matrices from applications, against SciPy."""

import linalgd
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from python_helpers import normal
from sparse_helpers import relative_residuals


@pytest.fixture
def read(real_data):
    return lambda name: scipy.sparse.coo_array(scipy.io.mmread(str(real_data / f"{name}.mtx")))


def test_products(la, real_data, read, random):
    names = [f"matrices/{path.stem}" for path in real_data.glob("matrices/*.mtx")]
    assert names
    for name in names:
        a = read(name)
        s, x, y = la.sparse(a), normal(random, (a.shape[1], 3)), normal(random, a.shape[0])
        for actual, matrix, dense in ((la.matmul(s, x), a, x), (la.gemv(s, y, trans="C"), a.conj().T, y)):
            assert (np.abs(actual - matrix @ dense) <= 1e-13 * (abs(matrix) @ np.abs(dense))).all(), name


def assert_product_on_pattern(left, right, a):
    error, bound = (left @ right - a).toarray(), (abs(left) @ abs(right)).toarray()
    assert (np.abs(error) <= 1e-14 * bound)[a.row, a.col].all()
    assert np.abs(error).max() > 1  # The fill that was left out.


def test_ilu0_of_orsirr_1(la, read):
    a = read("matrices/orsirr_1")
    lu = la.ilu0(la.sparse(a)).to_scipy()
    assert_product_on_pattern(scipy.sparse.tril(lu, -1) + scipy.sparse.eye(a.shape[0]), scipy.sparse.triu(lu), a)


def test_ic0_of_1138_bus(la, read):
    a = read("matrices/1138_bus")
    lower = la.ic0(la.sparse(a)).to_scipy()
    assert_product_on_pattern(lower, lower.conj().T, a)


def test_west0067_lacks_a_diagonal_entry(la, read):
    a = read("matrices/west0067")
    first = min(set(range(67)) - set(a.row[a.row == a.col]))
    with pytest.raises(linalgd.SingularError, match=f"row {first} has no diagonal entry") as caught:
        la.ilu0(la.sparse(a))
    assert caught.value.symbolic_row == first


def test_ic0_breaks_down_on_bcsstk03(la, read):
    a = read("matrices/bcsstk03")
    lower, has_entry = np.tril(a.toarray()), a.toarray() != 0
    for row in range(len(lower)):
        if lower[row, row] <= 0:
            break
        lower[row:, row] /= np.sqrt(lower[row, row])
        rest = slice(row + 1, None)
        lower[rest, rest] -= np.outer(lower[rest, row], lower[rest, row]) * has_entry[rest, rest]
    assert la.ic0(la.sparse(a), return_rows=True)[1:] == (row + 1, -1, row)


@pytest.mark.parametrize("name", ["lidryer", "drm19", "gri30", "isooctane"])
def test_combustion_batches_converge_with_jacobi(la, real_data, read, name):
    pattern = read(f"combustion/{name}_A0")
    a, b = (np.load(real_data / f"combustion/{name}_{part}.npy") for part in "Ab")
    x = la.solve_iterative(la.sparse(pattern, a[:, pattern.row, pattern.col]), b, preconditioner="jacobi", rtol=1e-10)
    assert relative_residuals(a.astype(np.longdouble), x, b).max() <= 1e-10


@pytest.mark.parametrize(
    ("name", "method", "preconditioner", "most"), [("orsirr_1", "bicgstab", "ilu0", 60), ("1138_bus", "cg", "ic0", 200)]
)
def test_preconditioned_solves(la, read, name, method, preconditioner, most):
    a = read(f"matrices/{name}")
    b = a @ np.ones(a.shape[1])
    x = la.solve_iterative(la.sparse(a), b, method=method, preconditioner=preconditioner, rtol=1e-8, maxiter=most)
    assert np.linalg.norm(b - a @ x) <= 1e-8 * np.linalg.norm(b)
