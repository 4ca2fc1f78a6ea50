"""Matrices that are singular to working precision, and those that scaling only makes look so."""

import pickle

import linalgd
import numpy as np
import pytest
import scipy.io
import scipy.linalg

from python_helpers import assert_close, errors, invertible, normal, positive_definite, refined
from sparse_helpers import adjoint

DTYPES = ["f4", "f8", "c8", "c16"]
ORDERS_AND_COUNTS = [(3, 400), (4, 400), (8, 200), (17, 100), (40, 50), (130, 6), (500, 2)]


def barely_definite(dtype):
    """Its pivots are positive, and exact however they are computed."""
    return np.array([[1, 1, 0], [1, 1 + np.finfo(dtype).eps, 0], [0, 0, 1]], dtype)


SOLVES = {
    "solve": lambda la, a, b, **more: la.solve(a, b, **more),
    "transposed": lambda la, a, b, **more: la.solve(a, b, "T", **more),
    "positive": lambda la, a, b, **more: la.solve(a, b, assume_a="pos", **more),
    "lu_solve": lambda la, a, b, **more: la.lu_solve(la.lu_factor(a, return_info=True)[:2], b, **more),
    "cho_solve": lambda la, a, b, **more: la.cho_solve((la.cholesky(a, return_info=True)[0], True), b, **more),
    "inv": lambda la, a, b, **more: la.inv(a, **more),
}
POSITIVE = ("positive", "cho_solve")


@pytest.mark.parametrize("name", ["solve", "transposed", "lu_solve", "inv"])
def test_a_column_that_is_the_sum_of_two_others(la, name):
    with pytest.raises(linalgd.SingularError, match="singular") as caught:
        SOLVES[name](la, [[3, 1, 4], [5, 9, 14], [2, 6, 8]], [1, 0, 0])
    assert caught.value.reason == "SINGULAR"


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SOLVES)
def test_it_raises_with_x_unless_info_is_asked_for(chunked, name, dtype):
    a, b = np.tile(np.eye(3, dtype=dtype), (40, 1, 1)), np.eye(3, dtype=dtype)
    a[33] = barely_definite(dtype)
    text = r"1 of 40 items \(33\) is singular to working precision$"
    with pytest.raises(linalgd.SingularError, match=text) as caught:
        SOLVES[name](chunked, a, b)
    error = pickle.loads(pickle.dumps(caught.value))
    x, info = SOLVES[name](chunked, a, b, return_info=True)
    assert error.reason == "SINGULAR"
    assert error.info.tolist() == info.tolist() == [0] * 33 + [4] + [0] * 6
    np.testing.assert_array_equal(error.result, x)
    assert_close(x[33], np.linalg.inv(a[33]))
    assert (x[info == 0] == b).all()


def test_each_kind_of_failure_is_named(la):
    a = [barely_definite("f8"), np.diag([1, -1, 1])]
    text = r"\(1\) is not positive definite: the leading 2 x 2 block is not; .* \(0\) is singular to working precision"
    with pytest.raises(linalgd.SingularError, match=text) as caught:
        la.solve(a, np.ones(3), assume_a="pos")
    assert (caught.value.reason, caught.value.info.tolist()) == ("NOT_POSITIVE_DEFINITE", [4, 2])


def test_a_program_raises_even_if_x_is_only_a_step_on_the_way(la):
    with pytest.raises(linalgd.SingularError, match="working precision"), la.program() as p:
        twice = p.fetch(p.add(p.solve(barely_definite("f8"), [0, 1, 0]), 0, 2))
    assert twice.get().tolist() == [-(2.0**53), 2.0**53, 0]


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
def test_a_report_does_not_raise(la, assume_a):
    x, report = la.solve(barely_definite("f8"), [0, 1, 0], assume_a=assume_a, report=True)
    assert (report.info, report.error_bound, x.tolist()) == (4, np.inf, [-(2.0**52), 2.0**52, 0])


def test_factors_and_determinants_do_not_fail(la):
    a = barely_definite("f8")
    assert [call(a, return_info=True)[-1] for call in (la.lu_factor, la.cholesky, la.det, la.slogdet)] == [0] * 4
    assert la.det(a) == 2.0**-52


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["solve", "positive", "inv"])
def test_random_matrices_of_rank_one_less_are_flagged(la, random, name, dtype):
    flagged, wide = [], np.result_type(dtype, "f8")
    for n, count in ORDERS_AND_COUNTS:
        left = normal(random, (count, n, n - 1), wide)
        a = left @ (adjoint(left) if name in POSITIVE else normal(random, (count, n - 1, n), wide))
        flagged.append(SOLVES[name](la, a.astype(dtype), np.ones(n, dtype), return_info=True)[1] > 0)
    assert np.concatenate(flagged).mean() >= 0.99
    assert min(map(np.mean, flagged)) >= 0.95


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SOLVES)
def test_scaling_is_not_singularity(la, random, name, dtype):
    span = 8 if dtype in ("f4", "c8") else 60
    for n, count in ORDERS_AND_COUNTS:
        rows, columns = 10 ** random.uniform(-span, span, (2, count, n, 1))
        if name in POSITIVE:
            a = rows * positive_definite(random, (count, n, n), dtype) * adjoint(rows)
        else:
            a = rows * invertible(random, (count, n, n), dtype) * adjoint(columns)
        x, info = SOLVES[name](la, a.astype(dtype), np.ones(n, dtype), return_info=True)
        assert not info.any(), n
        assert np.isfinite(x).all(), n


def test_badly_scaled_real_systems_are_solved_and_their_bounds_are_small(la, real_data):
    paths = list(real_data.rglob("combustion/*_A.npy"))
    systems = [(np.load(path), np.load(path.with_name(path.name.replace("_A", "_b")))) for path in paths]
    assert systems
    for a, b in (*systems, (scipy.io.mmread(str(real_data / "matrices/fs_183_1.mtx")).toarray(), np.ones((183, 1)))):
        x, report = la.solve(a, b, report=True)
        assert np.all(errors(x, refined(la, a, b, x)) <= report.error_bound)
        assert np.all(report.error_bound < 1e-10)
        for other in (la.solve(a, b), la.lu_solve(la.lu_factor(a), b), la.inv(a) @ b):
            assert np.all(errors(other, x) < 1e-6)


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_error_bound_holds_and_follows_the_condition(la, dtype, assume_a):
    for n in range(2, 7 if dtype in ("f4", "c8") else 14):
        a = scipy.linalg.pascal(n).astype(dtype)  # With the sums, it is exact in the type.
        x, report = la.solve(a, a.sum(-1), assume_a=assume_a, report=True)
        condition = (np.abs(scipy.linalg.invpascal(n, exact=False)) @ a.real.sum(-1)).max()
        assert np.abs(x - 1).max() <= report.error_bound <= 10 * n * condition * np.finfo(dtype).eps


@pytest.mark.parametrize("n", [2, 5, 40, 150])
@pytest.mark.parametrize(("dtype", "power"), [("f4", 80), ("f8", 660), ("c8", 80), ("c16", 660)])
def test_scaling_columns_scales_the_rows_of_the_inverse(la, random, dtype, power, n):
    for batch in ((), (20,)):
        a, scales = invertible(random, (*batch, n, n), dtype), 2.0 ** np.resize([power, -power], n)
        for columns in (scales, 1 / scales):
            inverse = la.inv((a * columns).astype(dtype))
            assert_close((inverse * columns[:, None]).astype(dtype), np.linalg.inv(a))


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_a_single_precision_determinant_is_rounded_only_once(la, random, dtype):
    a = normal(random, (200, 12, 12), dtype)
    exact, (sign, logabsdet) = np.linalg.det(a.astype("c16")), la.slogdet(a)
    assert (la.det(a).dtype, sign.dtype, logabsdet.dtype) == (dtype, dtype, "f4")
    np.testing.assert_allclose(la.det(a), exact, rtol=2e-7)
    np.testing.assert_allclose(logabsdet, np.log(np.abs(exact)), rtol=2e-7)
    np.testing.assert_allclose(sign, exact / np.abs(exact), rtol=2e-7)
