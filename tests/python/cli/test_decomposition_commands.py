"""The `linalg` command's decompositions, matrix functions and banded solves."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.linalg
from linalgd.cli import residuals

from python_helpers import assert_close, normal, one_triangle, positive_definite

# A line, the names that it writes, and the client's call that it stands for.
LINES = {
    "eigh p.npy": ("w v", lambda la, p, r: la.eigh(p)),
    "eigh u.npy --upper --b d.npy": ("w v", lambda la, p, r: la.eigh(p, b=np.diag([1, 2, 3, 4]))),
    "eigvalsh u.npy --upper": ("w", lambda la, p, r: la.eigvalsh(p)),
    "eig p.npy": ("w v", lambda la, p, r: la.eig(p)),
    "eigvals p.npy": ("w", lambda la, p, r: la.eigvals(p)),
    "svd r.npy": ("u s vh", lambda la, p, r: la.svd(r)),
    "svd r.npy --no-full-matrices": ("u s vh", lambda la, p, r: la.svd(r, full_matrices=False)),
    "svdvals r.npy": ("s", lambda la, p, r: la.svdvals(r)),
    "qr r.npy": ("q r", lambda la, p, r: la.qr(r)),
    "qr r.npy --mode complete": ("q r", lambda la, p, r: la.qr(r, "complete")),
    "pinv r.npy --rcond 0.9": ("x", lambda la, p, r: la.pinv(r, 0.9)),
    "matrix-rank r.npy --rtol 0.9": ("rank", lambda la, p, r: np.ones(3, int)),
    "cond p.npy --norm=-inf": ("cond", lambda la, p, r: la.cond(p, -np.inf)),
    "matrix-power p.npy --power -2": ("x", lambda la, p, r: la.matrix_power(p, -2)),
    "expm p.npy": ("e", lambda la, p, r: la.expm(p)),
    "solve-banded p.npy r.npy --bands 2 1": ("x", lambda la, p, r: la.solve_banded((2, 1), p, r)),
    "lstsq ones.npy r.npy --min-norm": ("x", lambda la, p, r: np.ones((6, 4)) / 24 @ r),
}
HAVE_RESIDUALS = ("eigh", "eig", "svd", "qr", "pinv", "solve-banded", "lstsq")


@pytest.mark.parametrize("line", LINES)
def test_each_command_agrees_with_the_client(linalg, la, device, random, line):
    p, r = positive_definite(random, (3, 4, 4), "c16") / 64, normal(random, (3, 4, 2), "c16")
    files = {"p": p, "r": r, "u": one_triangle(p, False), "d": np.diag([1, 2, 3, 4]), "ones": np.ones((4, 6))}
    for name, array in files.items():
        np.save(name, array)
    said = linalg(f"{line} -o out.npz --device {device}").err
    names, call = LINES[line]
    expected = call(la, p, r)
    with np.load("out.npz") as written:
        assert written.files == names.split()
        for name, part in zip(written.files, expected if " " in names else [expected], strict=True):
            assert_close(written[name] + 0.0, part + 0.0)
    found = [float(figure) < 1e-14 for figure in re.findall("worst residual (.*);", said)]
    assert found == [True] * (line.split()[0] in HAVE_RESIDUALS)


def test_a_residual_is_not_tiny_if_any_result_is_wrong(random):
    a, p, ab = normal(random, (5, 3), "c16"), positive_definite(random, (3, 3)), normal(random, (9, 3))
    b = np.diag([1.0, 2, 3])
    checks = [
        (lambda *parts: residuals.of_eigh(np.triu(p), *parts, None, lower=False), np.linalg.eigh(p)),
        (lambda w: residuals.of_eigh(p, w, scipy.linalg.eigh(p, b)[1], b, lower=True), scipy.linalg.eigh(p, b)[:1]),
        (lambda *parts: residuals.of_eig(a[:3], *parts), np.linalg.eig(a[:3])),
        (lambda *parts: residuals.of_svd(a, *parts), np.linalg.svd(a)),
        (lambda *parts: residuals.of_qr(a, *parts), np.linalg.qr(a)),
        (lambda x: residuals.of_pinv(a, x), [np.linalg.pinv(a)]),
        (lambda x: residuals.of_banded(ab, b, x, 5), [scipy.linalg.solve_banded((3, 5), ab, b)]),
    ]
    for residual, parts in checks:
        assert residual(*parts) < 1e-14
        for wrong in parts:
            assert residual(*(part + 0.01 * (part is wrong) for part in parts)) > 1e-5


def test_results_are_printed_by_name_or_laid_out_as_pages(linalg, random):
    np.save("d.npy", np.diag([3.0, 2]))
    assert linalg("eigvalsh d.npy -q") == ("2.0\n3.0\n", "")
    assert linalg("qr d.npy").out.replace("-", "") == "# q\n1.0 0.0\n0.0 1.0\n# r\n3.0 0.0\n0.0 2.0\n"
    assert "several results" in linalg("svd d.npy -o s.npy", 2).err
    scipy.io.savemat("p.mat", {"A": normal(random, (4, 3, 5))})
    linalg("svd p.mat --batch-axis last -o f.mat")
    assert [shape for _, shape, _ in scipy.io.whosmat("f.mat")] == [(4, 4, 5), (3, 1, 5), (3, 3, 5)]


def test_a_row_of_a_table_is_the_right_side_of_a_band(linalg, tmp_path):
    (tmp_path / "ab.csv").write_text("2,4,8\n")
    assert linalg("solve-banded ab.csv ab.csv --bands 0 0").out == "1.0\n1.0\n1.0\n"


def test_failed_items_are_named(linalg):
    np.save("bad.npy", [np.eye(2), np.diag([1000, -1]), np.diag([1, np.inf])])
    np.save("eye.npy", np.eye(2))
    for line, cause in {
        "svdvals bad.npy": "NaN or Inf in the matrix or its factors: 1 of 3 items (2)",
        "expm bad.npy": "the exponential overflows: 1 of 3 items (1)",
        "eigvalsh eye.npy --b bad.npy": "B is not positive definite: 1 of 3 items (1)",
    }.items():
        assert f"linalg: {cause}\n" in linalg(line, 1).err
    np.save("zeros.npy", np.zeros((2, 2)))
    assert linalg("cond zeros.npy -q") == ("inf\n", "")


def test_eigh_ignores_no_half_of_a_matrix_in_silence(linalg):
    np.save("rounded.npy", [[0, 1], [1 + 2e-16, 0]])
    assert "warning" not in linalg("eigh rounded.npy").err
    assert "not symmetric: the matrix; to read only one triangle of A" in linalg("eigh a.npy", 2).err
    assert "B is not symmetric" in linalg("eigvalsh rounded.npy --b a.npy", 2).err
    assert "only the upper triangle is read" in linalg("eigvalsh a.npy --upper -q").err
