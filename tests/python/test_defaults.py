"""An argument that is left out never chooses a wrong answer."""

import pickle

import linalgd
import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from python_helpers import assert_close, errors, normal, positive_definite, refined
from sparse_helpers import adjoint

DTYPES = ["f4", "f8", "c8", "c16"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_triangular_solve_does_not_read_the_empty_triangle(chunked, random, dtype):
    la, a, b = chunked, positive_definite(random, (30, 4, 4), dtype), normal(random, (30, 4, 2), dtype)
    c = la.cholesky(a)
    last_only = np.concatenate([adjoint(c[:-1]), c[-1:]])
    for given in (c, la.put(c), last_only):
        for more in ({}, {"trans": "C"}, {"unit_diagonal": True}, {"return_info": True}):
            with pytest.raises(linalgd.ArgumentError, match="lower=True"):
                la.solve_triangular(given, b, **more)
    with pytest.raises(linalgd.ArgumentError, match="lower=True"), la.program() as p:
        p.fetch(p.solve_triangular(p.cholesky(a), b))
    diagonal = c * np.eye(4, dtype=dtype)
    assert_close(la.solve_triangular(c, b, lower=True), np.linalg.solve(c, b))
    assert_close(la.solve_triangular(c, b, lower=False), np.linalg.solve(diagonal, b))
    assert_close(la.solve_triangular(diagonal, b), np.linalg.solve(diagonal, b))
    assert_close(la.solve_triangular(adjoint(c), b), np.linalg.solve(adjoint(c), b))
    assert_close(la.solve_triangular(a, b), np.linalg.solve(np.triu(a), b))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("report", [False, True])
@pytest.mark.parametrize("trans", ["N", "T", "C"])
def test_a_positive_definite_solve_does_not_solve_another_system(la, random, trans, report, dtype):
    a, b = positive_definite(random, (3, 5, 5), dtype), normal(random, (3, 5, 2), dtype)
    skewed, expected = a.copy(), np.linalg.solve(a.swapaxes(1, 2) if trans == "T" else a, b)
    skewed[2, 4, 1] += 10

    def solve(matrix, **more):
        x = la.solve(matrix, b, trans, assume_a="pos", report=report, **more)
        return x[0] if report else x

    for wrong in (skewed, np.tril(a), 1e-20 * skewed):
        with pytest.raises(linalgd.ArgumentError, match="lower=True"):
            solve(wrong)
    rounded = (a + np.tril(a, -1) * 4 * np.finfo(dtype).eps).astype(dtype)
    for x in (solve(rounded), solve(np.triu(a)), solve(skewed, lower=False), solve(np.tril(a), lower=True)):
        assert_close(x, expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_cholesky_does_not_factor_another_matrix(la, random, dtype):
    a = positive_definite(random, (3, 5, 5), dtype)
    skewed = a.copy()
    skewed[2, 1, 4] += 10
    for wrong in (skewed, np.triu(a)):
        with pytest.raises(linalgd.ArgumentError, match="lower=True"):
            la.cholesky(wrong)
    for c in (la.cholesky(np.tril(a)), la.cholesky(skewed, lower=True), adjoint(la.cholesky(np.triu(a), lower=False))):
        assert_close(c, np.linalg.cholesky(a))


def test_a_complex_symmetric_matrix_is_not_hermitian(la):
    for a in ([[4, 1j], [1j, 4]], [[4 + 1j, 1], [1, 4]]):
        with pytest.raises(linalgd.ArgumentError, match="lower=True"):
            la.solve(a, [1, 1], assume_a="pos")


@pytest.mark.parametrize("lower", [False, True])
def test_cho_solve_does_not_read_the_empty_triangle(chunked, random, lower):
    la, a, b = chunked, positive_definite(random, (30, 4, 4), "f8"), normal(random, (30, 4, 2))
    c = la.cholesky(a, lower=not lower)
    last_only = np.concatenate([adjoint(c[:-1]), c[-1:]])
    remedy = rf"^cho_solve: .* pass \(c, {not lower}\)"
    for given in (c, c[0], la.put(c), last_only):
        with pytest.raises(linalgd.ArgumentError, match=remedy):
            la.cho_solve((given, lower), b)
    with pytest.raises(linalgd.ArgumentError, match=remedy), la.program() as p:
        p.fetch(p.cho_solve((p.cholesky(a, lower=not lower), lower), b))


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("a", [[[4, 0], [0, 9]], [[4, 0, 1], [0, 9, 0], [1, 0, 5]], [[2, 1], [1, 1]], [[4]]])
def test_cho_solve_takes_every_factor_from_scipy(la, a, lower):
    c, b = scipy.linalg.cho_factor(np.array(a, float), lower)[0], np.ones(len(a))
    for given in (c, la.put(c)):
        assert_close(la.cho_solve((given, lower), b), np.linalg.solve(a, b))


def test_the_daemons_errors_name_the_method_that_was_called(la):
    a, b = np.tri(2), np.ones(2)
    for method, more in (("solve_triangular", {}), ("solve", {"assume_a": "pos", "report": True})):
        with pytest.raises(linalgd.ArgumentError, match=f"^{method}: the upper triangle"):
            getattr(la, method)(a, b, **more)
        with pytest.raises(linalgd.ArgumentError, match=f"^{method}: the upper triangle"), la.program() as p:
            p.fetch(getattr(p, method)(a, p.matmul(a, b), **more))


def test_a_singular_but_consistent_system_may_converge(la):
    a = scipy.sparse.csr_array([[1.0, -1], [-1, 1]])
    assert_close(a @ la.solve_iterative(a, [1, -1], method="cg"), np.array([1.0, -1]))


def test_ic0_does_not_read_the_empty_triangle(la):
    upper = scipy.sparse.csr_array([[4.0, 2], [0, 5]])
    with pytest.raises(linalgd.ArgumentError):
        la.ic0(upper)
    assert la.ic0(upper.T).toarray().tolist() == [[2, 0], [1, 2]]


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize(("name", "shape"), [("gemm", (2, 2)), ("gemv", (2,))])
def test_a_term_needs_its_beta(la, name, shape, form):
    a, ones, product = form(2 * np.eye(2)), np.ones(shape), getattr(la, name)
    for more in ({}, {"alpha": 3}):
        with pytest.raises(linalgd.ArgumentError, match="beta"):
            product(a, ones, ones, **more)
    with pytest.raises(linalgd.ArgumentError, match="beta"), la.program() as p:
        p.fetch(getattr(p, name)(a, ones, ones))
    assert_close(product(a, ones, ones, beta=1), 3 * ones)
    assert_close(product(a, ones, np.nan * ones, beta=0), 2 * ones)
    assert_close(product(a, ones, beta=0), 2 * ones)
    assert_close(product(a, ones, alpha=3), 6 * ones)


def real_systems(la, folder):
    """Each as its name, A dense, A sparse, and b."""
    for path in sorted(folder.rglob("matrices/*.mtx")):
        a = scipy.io.mmread(str(path))
        if a.shape[0] == a.shape[1]:
            dense = a.toarray()
            yield path.stem, dense, la.sparse(a), dense.sum(-1, keepdims=True)
    for path in sorted(folder.rglob("combustion/*_A.npy")):
        a = np.load(path)
        pattern = scipy.sparse.coo_array(a.any(0))
        s = la.sparse(pattern, a[:, pattern.row, pattern.col])
        yield path.stem, a, s, a.sum(-1, keepdims=True)
        yield path.stem, a, s, np.load(path.with_name(path.name.replace("_A", "_b")))


def test_an_iterative_solve_of_a_real_system_is_accurate_or_fails(la, real_data):
    solved = set()
    for name, a, s, b in real_systems(la, real_data):
        direct, info = la.solve(a, b, return_info=True)
        if info.any():
            continue
        exact = refined(la, a, b, direct)
        allowed = np.maximum(1e-6, 1000 * errors(direct, exact))
        methods = ("bicgstab", "cg") if np.array_equal(a, adjoint(a)) else ("bicgstab",)
        for method in methods:
            for preconditioner in (None, "jacobi", "ilu0", "ic0"):
                x, report = la.solve_iterative(s, b, method=method, preconditioner=preconditioner, return_info=True)
                with np.errstate(all="ignore"):
                    assert np.all(~report.converged | (errors(x, exact) <= allowed)), (name, method, preconditioner)
                if (method, preconditioner) == ("bicgstab", "ilu0") and report.converged.all():
                    solved.add(name)
    assert solved >= {"LFAT5", "fs_183_1", "orsirr_1", "1138_bus", "gri30_A", "isooctane_A"}


@pytest.mark.parametrize("preconditioner", [None, "jacobi", "ilu0"])
def test_an_iterative_solve_does_not_neglect_small_rows(la, preconditioner):
    a = scipy.sparse.diags([-1.0, 4.0, -1.0], [-1, 0, 1], shape=(12, 12)).toarray() * np.logspace(0, -14, 12)[:, None]
    s, b = la.sparse(scipy.sparse.csr_array(a)), a.sum(-1)
    x, report = la.solve_iterative(s, b, preconditioner=preconditioner, return_info=True)
    assert report.converged or preconditioner is None
    assert not report.converged or np.abs(x - 1).max() < 1e-12


WIDE, TALL, VECTOR = np.ones((2, 3)), np.ones((3, 2)), np.ones(2)
SQUARE_ONLY = {
    "solve": lambda la, a: la.solve(a, VECTOR),
    "positive": lambda la, a: la.solve(a, VECTOR, assume_a="pos"),
    "solve_triangular": lambda la, a: la.solve_triangular(a, VECTOR),
    **{name: lambda la, a, name=name: getattr(la, name)(a) for name in ("inv", "det", "slogdet", "cholesky")},
}


@pytest.mark.parametrize("a", [WIDE, TALL, np.ones((4, 2, 3)), np.ones((0, 2)), VECTOR, 1.0], ids=np.shape)
@pytest.mark.parametrize("name", SQUARE_ONLY)
def test_what_is_no_square_matrix_raises_numpys_error(la, name, a):
    with pytest.raises(np.linalg.LinAlgError) as caught:
        SQUARE_ONLY[name](la, a)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, linalgd.ArgumentError)
    assert error.reason == "SHAPE_MISMATCH"


def test_other_shapes_raise_numpys_error_only_where_numpy_does(la):
    for a in (VECTOR, TALL):
        with pytest.raises(np.linalg.LinAlgError):
            la.lstsq(a, VECTOR)
    with pytest.raises(linalgd.ArgumentError) as caught:
        la.solve(np.eye(3), VECTOR)
    assert not isinstance(caught.value, np.linalg.LinAlgError)


UNSORTED = {
    "csr": lambda: scipy.sparse.csr_matrix(([1.0, 2, 3], [1, 0, 1], [0, 2, 3])),
    "csc": lambda: scipy.sparse.csc_matrix(([2.0, 3, 1], [0, 1, 0], [0, 1, 3])),
    "coo": lambda: scipy.sparse.coo_matrix(([3.0, 1, 2], ([1, 0, 0], [1, 1, 0]))),
}


@pytest.mark.parametrize("form", UNSORTED)
def test_values_that_scipy_may_have_reordered_are_refused(la, form):
    matrix = UNSORTED[form]()
    s = la.sparse(matrix)
    assert la.sparse(s, 2 * matrix.data).toarray().tolist() == [[4, 2], [0, 6]]
    matrix.sum_duplicates()
    for pattern in (s, s.pattern, s.T, la.put(s)):
        with pytest.raises(linalgd.ArgumentError, match="sum_duplicates"):
            la.sparse(pattern, 2 * matrix.data)
    assert s.toarray().tolist() == [[2, 1], [0, 3]]
    assert la.sparse(la.sparse(matrix), 2 * matrix.data).toarray().tolist() == [[4, 2], [0, 6]]


def test_values_that_scipy_reorders_in_place_are_refused(la):
    matrix = UNSORTED["csr"]()
    s = la.sparse(la.sparse(matrix), matrix.data)
    assert_close(s @ scipy.sparse.linalg.spsolve(matrix.copy(), VECTOR), VECTOR)
    scipy.sparse.linalg.spsolve(matrix, VECTOR)
    for use in (s.toarray, s.to_scipy, lambda: s @ VECTOR):
        with pytest.raises(linalgd.ArgumentError, match="sum_duplicates"):
            use()
