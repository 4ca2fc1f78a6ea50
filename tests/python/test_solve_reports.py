"""What `solve(..., report=True)` says of its answers."""

import pickle
from fractions import Fraction

import linalgd
import numpy as np
import pytest
import scipy.io
import scipy.linalg

from python_helpers import assert_close, invertible, normal, one_triangle, positive_definite, with_growth


def norm(a):
    return np.abs(a).sum(-2).max(-1)


def true_rcond(a):
    try:
        return 1 / (norm(a) * norm(np.linalg.inv(a)))
    except np.linalg.LinAlgError:
        return 0


def exact_rcond(a):
    """Of a positive definite matrix, as it is stored."""
    n = len(a)
    rows = np.array([[Fraction(float(entry)) for entry in row] for row in np.hstack([a, np.eye(n)])])
    for k in range(n):
        pivot_row = rows[k] / rows[k, k]
        rows -= np.outer(rows[:, k], pivot_row)
        rows[k] = pivot_row
    return 1 / (norm(a) * float(norm(rows[:, n:])))


def assert_estimates(rcond, true, dtype, name=""):
    both_tiny = np.maximum(rcond, true) < np.finfo(dtype).eps
    assert np.all(both_tiny | ((true / 10 <= rcond) & (rcond <= 10 * true))), (name, rcond, true)


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_rcond_of_hilbert_matrices(la, dtype, assume_a):
    for n in (*range(1, 16), 20):
        a = scipy.linalg.hilbert(n).astype(dtype)
        _, report = la.solve(a, np.ones(n, dtype), assume_a=assume_a, report=True)
        assert_estimates(report.rcond, exact_rcond(a.real), dtype, n)


def test_rcond_of_real_matrices(la, real_data):
    matrices = {path.stem: scipy.io.mmread(str(path)).toarray() for path in real_data.glob("matrices/*.mtx")}
    systems = {name: (a, np.ones(len(a))) for name, a in matrices.items() if a.shape[0] == a.shape[1]}
    for path in real_data.glob("combustion/*_A.npy"):
        systems[path.stem] = np.load(path), np.load(path.with_name(path.name.replace("_A", "_b")))
    positive = {"LFAT5", "bcsstk01", "bcsstk03", "1138_bus", "mhd1280b"}
    assert systems.keys() > positive | {"gri30_A"}
    for name, (a, b) in systems.items():
        true = true_rcond(a)
        for assume_a in ("gen", "pos") if name in positive else ("gen",):
            _, report = la.solve(a, b, assume_a=assume_a, report=True)
            assert_estimates(report.rcond, true, np.float64, name)
            assert np.all((report.backward_error < 1e-14) | (report.info > 0)), name


@pytest.mark.parametrize("assume_a", ["gen", "pos"])
def test_each_item_of_a_chunked_batch_has_its_own_report_and_none_raises(chunked, random, assume_a):
    scales = np.ones((40, 4))
    scales[:, 2] = np.logspace(0, -6, 40)
    a = positive_definite(random, (40, 4, 4)) * scales[:, :, None] * scales[:, None, :]
    b = normal(random, (40, 4, 2))
    good = np.arange(40) < 38
    a[38], a[39] = 0, np.nan
    given = one_triangle(a, lower=False) if assume_a == "pos" else a
    kept, report = chunked.solve(given, b, assume_a=assume_a, report=True, keep=True)
    assert isinstance(report, linalgd.SolveReport)
    assert report.info.tolist() == [0] * 38 + [1, -1]
    assert_close(kept.get()[good], np.linalg.solve(a[good], b[good]))
    assert_estimates(report.rcond[good], true_rcond(a[good]), np.float64)
    assert (report.backward_error[good] < 1e-15).all()
    assert (report.error_bound[good] < 1e-12).all()
    assert (report.rcond[38], report.error_bound[38]) == (0, np.inf)
    assert np.isnan([*report.backward_error[~good], *kept.get()[~good].flat]).all()


def test_the_backward_error_shows_an_unstable_solve(la, random):
    a, b = with_growth(60), normal(random, (60, 1))
    x, report = la.solve(a, b, report=True)
    assert report.backward_error == pytest.approx(norm(b - a @ x) / (norm(a) * norm(x) + norm(b)))
    assert report.backward_error > 1e-6
    assert report.error_bound >= np.abs(x - np.linalg.lstsq(a, b, rcond=None)[0]).max() / np.abs(x).max()


def test_a_report_in_a_program_describes_the_transposed_system(la, random):
    a = np.eye(30)
    a[0, 1:] = 100  # The rows and the columns differ in their norms.
    a = invertible(random, (30, 30)) @ a
    with la.program() as p:
        x, report = p.fetch(p.solve(a, np.ones(30), "T", report=True))
    assert_close(x, la.solve(a, np.ones(30), "T"))
    assert true_rcond(a) > 100 * true_rcond(a.T)
    assert_estimates(report.rcond.get(), true_rcond(a.T), np.float64)


def test_a_report_unpacks_as_three_and_keeps_its_bound_wherever_it_goes(la):
    a, b = [[2.0, 0], [0, 4]], [2, 4]
    _, report = la.solve(a, b, report=True)
    with la.program() as p:
        step = p.solve(a, b, report=True)[1]
        fetched, kept = p.fetch(step, out=(None, None, np.empty(()))), p.keep(step)
    for info, backward_error, rcond in (report, linalgd.SolveReport(*report), fetched):
        assert (info, backward_error, rcond) == (0, 0, 0.5)
    bounds = [pickle.loads(pickle.dumps(report)).error_bound, fetched.error_bound.get(), kept.error_bound.get()]
    assert bounds == [report.error_bound] * 3
    assert report._replace(info=0)._asdict()["error_bound"] == report.error_bound
    assert 0 <= report.error_bound < 1e-14
    assert "error_bound=" in repr(report)
