"""Cholesky, triangles, inverses, least squares and astype: conventions, failed items and refusals."""

import pickle

import linalgd
import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse

from python_helpers import assert_close, invertible, normal, one_triangle, positive_definite

EYE, ONES = np.eye(3), np.ones(3)


def test_each_default_triangle_is_that_of_numpy_or_scipy(la, random):
    a, b = normal(random, (5, 5)) + 9 * np.eye(5), normal(random, 5)
    assert_close(la.cholesky(np.tril(a)), np.linalg.cholesky(a))
    assert_close(la.cholesky(a, lower=False), scipy.linalg.cholesky(a))
    assert_close(la.cho_solve(scipy.linalg.cho_factor(a), b), scipy.linalg.cho_solve(scipy.linalg.cho_factor(a), b))
    assert_close(la.solve(np.triu(a), b, assume_a="pos"), scipy.linalg.solve(a, b, assume_a="pos"))
    assert_close(la.solve_triangular(a, b, trans=1), scipy.linalg.solve_triangular(a, b, trans=1))
    with pytest.raises(linalgd.ArgumentError, match="'lower' is required") as caught:
        la.solve_triangular(scipy.sparse.csr_matrix(a), b)
    assert isinstance(caught.value, TypeError)


@pytest.mark.parametrize("flags", [(), (4,)])
@pytest.mark.parametrize("lower", [False, True])
def test_lower_may_be_an_array_as_from_cho_factor(la, random, flags, lower):
    c, b = normal(random, (4, 5, 5)) + 9 * np.eye(5), normal(random, (4, 5, 2))
    given = np.full(flags, lower)
    assert_close(la.cho_solve((c, given), b), la.cho_solve((c, lower), b))
    assert_close(la.solve_triangular(c, b, lower=given), la.solve_triangular(c, b, lower=lower))
    assert_close(la.solve(c, b, assume_a="pos", lower=given), la.solve(c, b, assume_a="pos", lower=lower))


FAILURES = {
    "cholesky": (lambda la, a, **more: la.cholesky(a, **more), "NOT_POSITIVE_DEFINITE"),
    "solve": (lambda la, a, **more: la.solve(a, ONES, assume_a="pos", **more), "NOT_POSITIVE_DEFINITE"),
    "cho_solve": (lambda la, a, **more: la.cho_solve((a, True), ONES, **more), "SINGULAR"),
    "solve_triangular": (lambda la, a, **more: la.solve_triangular(a, ONES, **more), "SINGULAR"),
    "inv": (lambda la, a, **more: la.inv(a, **more), "SINGULAR"),
    "lstsq": (lambda la, a, **more: la.lstsq(a, ONES, **more), "RANK_DEFICIENT"),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failed_item_raises_in_the_operations_terms_with_the_other_results(chunked, name):
    call, reason = FAILURES[name]
    a = np.tile(EYE, (40, 1, 1))
    a[33, 1, 1], a[35, 0, 0] = 0, np.nan
    text = rf"{name}: 1 of 40 items \(33\) is {reason.lower().replace('_', ' ')}"
    with pytest.raises(np.linalg.LinAlgError, match=text) as caught:
        call(chunked, a)
    error = pickle.loads(pickle.dumps(caught.value))
    result, info = call(chunked, a, return_info=True)
    assert (type(error), error.reason) == (linalgd.SingularError, reason)
    assert error.info.tolist() == info.tolist() == [0] * 33 + [2, 0, -1] + [0] * 4
    np.testing.assert_array_equal(error.result, result)
    assert np.isnan(result[info != 0]).all()
    assert np.abs(result[info == 0] - (EYE if result.ndim == 3 else ONES)).max() < 1e-15


def test_an_error_says_where_the_first_item_fails(la):
    with pytest.raises(linalgd.SingularError, match="are not positive definite: in the first, the leading 2 x 2 block"):
        la.cholesky([np.diag([1, -1, 1]), -EYE])
    with pytest.raises(linalgd.SingularError, match="the matrix is singular: row 2 has a zero on the diagonal"):
        la.solve_triangular(np.diag([1, 1, 0]), ONES)
    with pytest.raises(linalgd.SingularError, match="the columns up to column 1 are linearly dependent"):
        la.lstsq(np.ones((3, 2)), ONES)


def test_a_singular_item_has_a_determinant(la):
    a = [np.ones((2, 2)), [[0, 2], [3, 0]]]
    assert la.det(a).tolist() == [0, -6]
    assert la.det(a, return_info=True)[1].tolist() == la.slogdet(a, return_info=True)[2].tolist() == [2, 0]
    result = la.slogdet(a)
    assert (result.sign.tolist(), result.logabsdet.tolist()) == ([0, -1], [-np.inf, pytest.approx(np.log(6))])
    assert type(la.det(EYE)) is np.float64
    assert la.slogdet(1e200 * EYE).logabsdet == pytest.approx(600 * np.log(10))


def test_the_tolerance_decides_what_is_rank_deficient(la):
    a = [[1, 1], [1, 1 + 1e-6], [1, 1]]
    assert [la.lstsq(a, ONES, tolerance=given, return_info=True)[1] for given in (None, 1e-8, 1e-5)] == [0, 0, 2]


def test_results_go_to_out(chunked, random):
    a = invertible(random, (50, 3, 3), "c8")
    inverse, parts = np.empty((3, 3, 50), "c8").T, (np.empty(50, "c8"), np.empty(50, "f4"))
    assert chunked.inv(a, out=inverse) is inverse
    assert_close(inverse, np.linalg.inv(a))
    chunked.slogdet(a, out=parts)
    for actual, expected in zip(parts, np.linalg.slogdet(a), strict=True):
        assert_close(actual, expected)


def test_they_are_steps_of_one_program(la, chunked, random):
    a, b = positive_definite(random, (60, 4, 4), "c16"), normal(random, (60, 4, 1), "c16")
    for client in (la, chunked):
        with client.program() as p:
            c = p.cholesky(a)
            halves = p.fetch(p.solve_triangular(c, p.solve_triangular(c, b, lower=True), lower=True, trans="C"))
            others = p.fetch((p.cho_solve((c, True), b), p.matmul(p.inv(a), b), p.lstsq(a, b)))
            flipped = p.fetch(p.solve(p.add(one_triangle(a, lower=False), 0), b, "T", assume_a="pos", lower=False))
            kept, single = p.keep(p.slogdet(c)), p.fetch(p.det(p.astype(c.mT, "c8")))
        for x in (halves, *others):
            assert_close(x, np.linalg.solve(a, b))
        assert_close(flipped, np.linalg.solve(a.swapaxes(1, 2), b))
        assert_close(2 * kept.logabsdet.get(), np.linalg.slogdet(a)[1])
        assert_close(single, np.sqrt(np.linalg.det(a)).astype("c8"))
        assert (p.report.chunks.total() == 1) == (client is la)


@pytest.mark.parametrize("dtype", ["i4", "i8", "f2", "f8", "c8"])
def test_converted_pivots_count_from_zero(chunked, random, dtype):
    a = invertible(random, (30, 5, 5))
    expected = chunked.lu_factor(a)[1].astype(dtype)
    with chunked.program() as p:
        converted = p.astype(p.lu_factor(a)[1], dtype)
        results = [p.fetch(converted), p.keep(converted)]
    results += [chunked.astype(chunked.lu_factor(a, keep=True)[1], dtype), chunked.astype(results[1], dtype)]
    for result in map(np.asarray, results):
        assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())


def test_astype_keeps_integers_exactly_and_overflows_to_inf(la):
    extremes = np.array([-(2**31), 2**31 - 1], "i4")
    assert la.astype(la.put(extremes), "i8").tolist() == extremes.tolist()
    assert la.astype(np.array([True, False]), "i4").tolist() == [1, 0]
    assert la.astype([1e5, -1e5, 0.1], "f2").tolist() == [np.inf, -np.inf, np.float16(0.1)]


def test_real_positive_definite_and_tall_matrices(la, real_data, random):
    def read(name):
        return scipy.io.mmread(str(real_data / f"matrices/{name}.mtx")).toarray()

    for a in map(read, ("LFAT5", "bcsstk01", "bcsstk03", "1138_bus", "mhd1280b")):
        c = la.cholesky(a)
        assert_close(c @ c.conj().T, a)
    with pytest.raises(linalgd.SingularError, match="not positive definite"):
        la.cholesky(read("tumorAntiAngiogenesis_2"))
    for a in (read("ash219"), read("lp_afiro").T):
        b = normal(random, (len(a), 2))
        assert_close(la.lstsq(a, b), np.linalg.lstsq(a, b, rcond=None)[0])
    for a in map(read, ("Ragusa16", "gent113")):
        assert la.lstsq(a, np.ones(len(a)), return_info=True)[1] > 0


REFUSALS = {
    "cholesky: a must be square": lambda la: la.cholesky(np.ones((2, 3))),
    "inv: a needs at least 2 axes": lambda la: la.inv(ONES),
    "det: a is sparse": lambda la: la.det(scipy.sparse.eye(3)),
    "lower must be one of": lambda la: la.cholesky(EYE, lower="U"),
    r"the pair \(c, lower\)": lambda la: la.cho_solve(np.eye(2), [1, 1]),
    "the same for every item": lambda la: la.cho_solve((np.stack([EYE, EYE]), np.array([True, False])), ONES),
    r"such as \(cholesky\(a\), True\)": lambda la: la.cho_solve(la.lu_factor(EYE), ONES),
    "assume_a must be one of": lambda la: la.solve(EYE, ONES, assume_a="sym"),
    "leave out return_info": lambda la: la.solve(EYE, ONES, report=True, return_info=True),
    "tf32 is only for gemm": lambda la: la.solve(EYE, ONES, assume_a="pos", precision="tf32"),
    r"needs 4 entries to match a of shape \(4, 3\)": lambda la: la.lstsq(np.ones((4, 3)), ONES),
    r"pass b\[..., None\]": lambda la: la.lstsq(np.ones((5, 4, 3)), np.ones((5, 4))),
    "tolerance must be a number": lambda la: la.lstsq(EYE, ONES, tolerance=-1),
    "only for a sparse a": lambda la: la.solve_triangular(EYE, ONES, tolerance=1e-3),
    "drop its imaginary parts": lambda la: la.astype([1j], "f8"),
    "int64 cannot become int32": lambda la: la.astype(np.ones(1, "i8"), "i4"),
    "int64 cannot become uint8": lambda la: la.astype([1], "u1"),
}


@pytest.mark.parametrize("text", REFUSALS)
def test_a_bad_argument_names_the_cause(la, text):
    with pytest.raises(linalgd.ArgumentError, match=text) as caught:
        REFUSALS[text](la)
    assert caught.value.reason
