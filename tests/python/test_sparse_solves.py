"""Triangular solves, incomplete factorizations and iterative solves."""

import linalgd
import numpy as np
import pytest
import scipy.sparse

from python_helpers import assert_close, normal
from sparse_helpers import adjoint, dominant, relative_residuals, sparse_of

DTYPES = ["f4", "f8", "c8", "c16"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("lower", [True, False])
def test_triangular_solves(la, random, dtype, lower):
    a, b = dominant(random, (3, 7, 7), dtype), normal(random, (3, 7, 2), dtype)
    s, t = sparse_of(la, a), np.tril(a) if lower else np.triu(a)
    assert_close(la.solve_triangular(s, b, lower=lower), np.linalg.solve(t, b))
    assert_close(la.solve_triangular(s, b[0, :, 0], lower=lower), np.linalg.solve(t, b[:1, :, :1])[..., 0])
    assert_close(la.solve_triangular(s, b, lower=lower, trans="C"), np.linalg.solve(adjoint(t), b))
    t[:, range(7), range(7)] = 1
    assert_close(la.solve_triangular(s, b, lower=lower, unit_diagonal=True), np.linalg.solve(t, b))


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_factors_multiply_to_the_matrix_on_its_pattern(la, random, dtype):
    a = dominant(random, (3, 9, 9), dtype, hermitian=True)
    s = sparse_of(la, a)
    lu, lower = (np.array([item.toarray() for item in factor(s).to_scipy()]) for factor in (la.ilu0, la.ic0))
    assert_close((np.tril(lu, -1) + np.eye(9, dtype=dtype)) @ np.triu(lu) * (a != 0), a)
    assert_close(lower @ adjoint(lower) * (a != 0), a)
    assert not np.triu(lower, 1).any()


@pytest.mark.parametrize("keep", [False, True])
def test_factors_with_no_fill_solve_the_system(la, random, keep):
    a, b = scipy.sparse.diags([-1.0, 3.0, -1.0], [-1, 0, 1], shape=(8, 8)), normal(random, 8)
    lu, lower = la.ilu0(a, keep=keep), la.ic0(a, keep=keep)
    assert isinstance(lu.values, linalgd.Resident if keep else np.ndarray)
    y = la.solve_triangular(lu, b, lower=True, unit_diagonal=True)
    assert_close(a @ la.solve_triangular(lu, y, lower=False), b)
    y = la.solve_triangular(lower, b, lower=True)
    assert_close(a @ la.solve_triangular(lower.T, y, lower=False), b)


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize(
    ("operation", "matrix", "info", "rows", "text"),
    [
        ("ilu0", [[0, 1], [1, 0]], 1, (0, None), "has no diagonal entry"),
        ("ilu0", [[1, 1], [1, 1]], 2, (None, 1), "has a zero pivot"),
        ("ic0", [[1, 2], [2, 1]], 2, (None, 1), "has a non-positive pivot"),
    ],
)
def test_a_singularity_is_named_with_its_row(la, operation, matrix, info, rows, text, base):
    s, factor = la.convert(scipy.sparse.csr_array(matrix), "csr", index_base=base), getattr(la, operation)
    expected = (info, *(-1 if row is None else row + base for row in rows))
    with pytest.raises(linalgd.SingularError, match=f"{operation} .* row {info - 1 + base} {text}") as caught:
        factor(s)
    assert (caught.value.info, caught.value.symbolic_row, caught.value.numeric_row) == expected
    assert np.isnan(caught.value.result.values).all()
    assert factor(s, return_info=True)[1:] == (info,)
    assert factor(s, return_rows=True)[1:] == expected


def test_a_block_format_names_a_block_row(la):
    with pytest.raises(linalgd.SingularError, match="block row 1 has a zero pivot"):
        la.ilu0(la.convert(scipy.sparse.diags([1.0, 1, 1, 0]), "bsr", block_size=2))


def test_a_singular_item_leaves_the_others_alone(la):
    s = la.sparse(scipy.sparse.eye(2), [[1, 2], [1, 0], [1e-9, 1], [np.nan, 1]])
    with pytest.raises(np.linalg.LinAlgError, match=r"solve_triangular fails for 1 of 4 items \(1\): row 1") as caught:
        la.solve_triangular(s, [2, 2], lower=True)
    np.testing.assert_allclose(caught.value.result, [[2, 1], [np.nan] * 2, [2e9, 2], [np.nan] * 2])
    assert la.solve_triangular(s, [2, 2], lower=True, tolerance=1e-6, return_info=True)[1].tolist() == [0, 2, 1, -1]
    assert la.ilu0(s, tolerance=1e-6, return_rows=True)[3].tolist() == [-1, 1, 0, -1]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", ["cg", "bicgstab"])
def test_iterative_solves(la, random, method, dtype):
    a = dominant(random, (4, 20, 20), dtype, hermitian=method == "cg")
    s, b = sparse_of(la, a), normal(random, (4, 20, 2), dtype)
    rtol, counts = 1e-5 if dtype in ("f4", "c8") else 1e-8, []
    for preconditioner in (None, "jacobi", "ic0" if method == "cg" else "ilu0"):
        x, report = la.solve_iterative(s, b, method=method, preconditioner=preconditioner, return_info=True)
        assert x.dtype == dtype
        assert report.converged.tolist() == [True] * 4
        residuals = relative_residuals(a.astype("c16"), x, b).max(-1)
        np.testing.assert_allclose(report.residual, residuals, atol=rtol / 20)
        assert report.residual.max() <= rtol
        counts.append(report.iterations.max())
    assert 0 < counts[2] < counts[0]


def test_a_first_guess(la, random):
    s, b = sparse_of(la, dominant(random, (3, 9, 9))), normal(random, 9)
    for side in (b, b[:, None]):
        x = la.solve_iterative(s, side, keep=True)
        again, report = la.solve_iterative(s, side, x, return_info=True)
        assert_close(again, x)
        assert report.iterations.tolist() == [0] * 3


def test_no_convergence_raises_unless_info_is_asked_for(la):
    s = la.sparse(scipy.sparse.eye(4), [[2, 2, 2, 2], [1, 2, 3, 4], [np.inf, 1, 1, 1]])
    text = r"no convergence for 1 of 3 items \(1\), with a residual of .* after 2 iterations; NaN or Inf .* \(2\)"
    with pytest.raises(linalgd.ConvergenceError, match=text) as caught:
        la.solve_iterative(s, np.ones(4), method="cg", maxiter=2)
    x, report = la.solve_iterative(s, np.ones(4), method="cg", maxiter=2, return_info=True)
    assert (report.info.tolist(), report.iterations.tolist(), x[0].tolist()) == ([0, -2, -1], [1, 2, 0], [0.5] * 4)
    error = caught.value
    np.testing.assert_equal((error.result, error.info, error.iterations, error.residual), (x, *report))
    assert error.reason == "NOT_CONVERGED"


def test_a_singular_preconditioner(la):
    with pytest.raises(linalgd.ConvergenceError, match="no preconditioner for the matrix: row 1 has no usable pivot"):
        la.solve_iterative(scipy.sparse.csr_array([[1, 1], [1, 0]]), [1, 1], preconditioner="jacobi")


@pytest.mark.parametrize("client", ["la", "chunked"])
def test_a_program(request, device, random, client):
    la = request.getfixturevalue(client)
    a, b = dominant(random, (30, 6, 6)), normal(random, (30, 6, 1))
    s = sparse_of(la, a)
    with la.program() as p:
        doubled = p.convert(la.sparse(s, p.add(s.values, s.values)), "ell")
        x, report = p.solve_iterative(doubled, p.matmul(s, b), rtol=1e-14, return_info=True)
        x, report, dense = p.fetch((x, report, p.to_dense(doubled)))
        lu = p.ilu0(s)
        y, fetched, kept = p.fetch(p.solve_triangular(lu, b, lower=False)), p.fetch(lu), p.keep(lu)
        with pytest.raises(linalgd.Error, match="has not run"):
            fetched.to_scipy()
    assert (p.report.chunks.total() > 1) == (client == "chunked")
    assert_close(x, b / 2)
    assert_close(dense, 2 * a)
    assert report.converged.all()
    assert_close(np.triu(fetched.toarray()) @ y.get(), b)
    assert_close(kept.values, fetched.values)


def test_a_program_raises_for_a_step_that_fails(la):
    with pytest.raises(linalgd.ConvergenceError), la.program() as p:
        p.solve_iterative(scipy.sparse.eye(2), [1, 1], maxiter=0)
