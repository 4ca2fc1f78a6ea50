"""`linalg solve --method`."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from sparse_helpers import dominant, relative_residuals

HEADER = "%%MatrixMarket matrix coordinate real symmetric\n"


@pytest.fixture
def system(linalg, tmp_path):
    """Whose solution is 1, 2, 3."""
    (tmp_path / "a.mtx").write_text(HEADER + "3 3 5\n1 1 4\n2 1 1\n2 2 3\n3 2 -1\n3 3 2\n")
    (tmp_path / "b.csv").write_text("6,4,4\n")
    return scipy.io.mmread("a.mtx")


@pytest.mark.parametrize("name", ["a.mtx", "a.npz", "a.mat", "a.npy", "a.txt"])
@pytest.mark.parametrize(
    ("method", "count"), [("cg", 3), ("cg --preconditioner ic0", 1), ("bicgstab --preconditioner ilu0", 1)]
)
def test_it_reports_iterations_and_residual(linalg, system, name, method, count):
    scipy.sparse.save_npz("a.npz", system.tocsr())
    scipy.io.savemat("a.mat", {"a": system})
    np.save("a.npy", system.toarray())
    np.savetxt("a.txt", system.toarray())
    printed = linalg(f"solve {name} b.csv --method {method}")
    np.testing.assert_allclose(np.float64(printed.out.split()), [1, 2, 3])
    residual = re.search(rf"; iterations: {count}; worst relative residual (\S+); failed items: 0\n$", printed.err)[1]
    assert float(residual) < 1e-14


def test_a_matrix_too_large_to_be_dense(linalg):
    scipy.io.mmwrite("large.mtx", 2 * scipy.sparse.eye(20_000))
    np.save("b.npy", np.arange(20_000))
    assert "--method cg" in linalg("solve large.mtx b.npy", 2).err
    linalg("solve large.mtx b.npy --method cg -o x.npy")
    np.testing.assert_allclose(np.load("x.npy"), np.arange(20_000) / 2)


def test_no_convergence_is_status_1_and_the_last_iterate_is_a_guess(linalg, system):
    printed = linalg("solve a.mtx b.csv --method cg --maxiter 2 -q -o x.txt", 1)
    text = r"linalg: no convergence for the matrix, with a residual of (\S+) after 2 iterations\n"
    residual = float(re.fullmatch(text, printed.err)[1])
    b = np.array([6, 4, 4])
    assert residual == pytest.approx(np.linalg.norm(b - system @ np.loadtxt("x.txt")) / np.linalg.norm(b), rel=0.06)
    np.save("b.npy", b)
    assert "iterations: 0;" in linalg(f"solve a.mtx b.npy --method cg --x0 x.txt --rtol {2 * residual}").err


def test_a_dense_batch_with_a_failed_item(linalg, random):
    a = dominant(random, (3, 2, 2))
    a[1, 1, 1] = 0
    np.save("a.npy", a)
    printed = linalg("solve a.npy b.npy --method bicgstab --preconditioner jacobi -o x.npy", 1)
    assert "failed items: 1\nlinalg: no preconditioner for 1 of 3 items (1): row 2" in printed.err
    assert relative_residuals(a, np.load("x.npy")[..., None], np.load("b.npy")[:, None])[::2].max() <= 1e-8


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "2 2 1\n1 1 1.5x\n", "1.5x"),
        (HEADER + "2 2 2\n1 2 5\n2 1 5\n", "both sides"),
        (HEADER + "2 2 1\n3 1 5\n", "cannot be read"),
        (HEADER + "2000000000 2000000000 1\n1 1 5\n", "shape (2000000000, 2000000000) takes"),
        (HEADER.replace("symmetric", "general") + "2 3 1\n1 1 5\n", "must be square"),
        ("%%MatrixMarket matrix array real general\n1000000 1000000\n", "--max-dense"),
    ],
)
def test_a_bad_file(linalg, tmp_path, text, cause):
    (tmp_path / "a.mtx").write_text(text)
    assert cause in linalg("solve a.mtx b.npy --method cg", 2).err


def test_bad_flags(linalg, capsys):
    assert "rtol must be" in linalg("solve a.npy b.npy --method cg --rtol nan", 2).err
    assert "at least 2 axes" in linalg("solve b.npy b.npy --method cg", 2).err
    with pytest.raises(SystemExit, match="2"):
        linalg("solve a.npy b.npy --maxiter 0")
    assert "--maxiter needs --method" in capsys.readouterr().err
