"""The `linalg` command beyond LU, and its warnings."""

import re

import numpy as np
import pytest
from linalgd.cli import residuals

from python_helpers import B, assert_close, normal, one_triangle, positive_definite, with_growth
from sparse_helpers import adjoint

RESULTS = {
    "solve p.npy r.npy --assume-a pos": lambda p, r: np.linalg.solve(p, r),
    "solve l.npy r.npy --assume-a pos --lower": lambda p, r: np.linalg.solve(p, r),
    "solve u.npy r.npy --assume-a pos --upper": lambda p, r: np.linalg.solve(p, r),
    "cholesky p.npy": lambda p, r: np.linalg.cholesky(p),
    "cholesky u.npy --upper": lambda p, r: adjoint(np.linalg.cholesky(p)),
    "cho-solve l.npy r.npy --lower": lambda p, r: np.linalg.solve(np.tril(p) @ np.triu(p), r),
    "cho-solve u.npy r.npy --upper": lambda p, r: np.linalg.solve(np.tril(p) @ np.triu(p), r),
    "solve-triangular u.npy r.npy --upper": lambda p, r: np.linalg.solve(np.triu(p), r),
    "solve-triangular l.npy r.npy --lower --trans C --unit-diagonal": lambda p, r: np.linalg.solve(
        np.triu(p, 1) + np.eye(4), r
    ),
    "lstsq r.npy p.npy": lambda p, r: np.linalg.pinv(r) @ p,
    "inv p.npy": lambda p, r: np.linalg.inv(p),
    "det p.npy": lambda p, r: np.linalg.det(p),
    "astype p.npy --dtype complex64": lambda p, r: p.astype("c8"),
}


@pytest.mark.parametrize("line", RESULTS)
def test_each_command_agrees_with_numpy_and_has_a_tiny_residual(linalg, device, random, line):
    p, r = positive_definite(random, (3, 4, 4), "c16"), normal(random, (3, 4, 2), "c16")
    for name, array in {"p": p, "r": r, "l": one_triangle(p, True), "u": one_triangle(p, False)}.items():
        np.save(name, array)
    said = linalg(f"{line} -o out.npy --device {device}").err
    assert_close(np.load("out.npy"), RESULTS[line](p, r))
    found = [float(figure) < 1e-15 for figure in re.findall("worst residual (.*);", said)]
    assert found == ([] if line.startswith(("det", "astype")) else [True])


def test_a_residual_is_not_tiny_for_a_wrong_answer(random):
    a, b = 1e-30 * positive_definite(random, (4, 4), "c16"), normal(random, (4, 2))
    c, x = np.linalg.cholesky(a), np.linalg.solve(a, b)
    checks = [
        (lambda x: residuals.of_solve(np.triu(a), b, x, residuals.hermitian(lower=False)), x),
        (lambda x: residuals.of_solve(c, b, x, residuals.factored(lower=True)), x),
        (lambda c: residuals.of_cholesky(a, c, lower=True), c),
        (lambda x: residuals.of_inverse(a, x), np.linalg.inv(a)),
        (lambda x: residuals.of_lstsq(a[:, :3], b, x), np.linalg.pinv(a[:, :3]) @ b),
    ]
    for residual, result in checks:
        assert residual(result) < 1e-14 < 1e-5 < residual(result * 1.001)


def test_determinants_are_printed_and_zero_is_no_failure(linalg):
    np.save("batch.npy", [np.diag([2.0, -3]), np.ones((2, 2))])
    assert linalg("det batch.npy -q") == ("-6.0\n0.0\n", "")
    linalg("det a.npy -o det.npy")
    assert np.load("det.npy").tolist() == 10
    linalg("slogdet batch.npy -o parts.npz")
    with np.load("parts.npz") as parts:
        assert (parts.files, parts["sign"].tolist()) == (["sign", "logabsdet"], [-1, 0])
    assert linalg("slogdet a.npy").out.startswith("# sign\n1.0\n# logabsdet\n2.302585")
    assert "several results" in linalg("slogdet a.npy -o parts.npy", 2).err


def test_failed_items_are_named_in_the_commands_terms(linalg):
    np.save("batch.npy", [np.eye(2), np.ones((2, 2))])
    for line, state in {
        "cholesky batch.npy": "not positive definite",
        "solve batch.npy b.npy --assume-a pos": "not positive definite",
        "lstsq batch.npy b.npy": "rank deficient",
        "inv batch.npy": "singular",
    }.items():
        assert linalg(line, 1).err.endswith(f"failed items: 1\nlinalg: {state}: 1 of 2 items (1)\n")
    assert "rank deficient: the matrix" in linalg("lstsq a.npy b.npy --tolerance 0.95", 1).err


SOLVES = ("solve {} b.npy", "solve {} b.npy --assume-a pos", "inv {}")


@pytest.mark.parametrize("line", SOLVES)
def test_singular_items_fail_and_ill_conditioned_ones_are_named_even_when_quiet(linalg, device, line):
    a = np.array([[[1, 1], [1, 1 + 2.0**-power]] for power in (30, 46, 52)])
    np.save("batch.npy", a)
    failure, warning = linalg(f"{line.format('batch.npy')} -q -o x.npy --device {device}", 1).err.splitlines()
    assert failure == "linalg: singular to working precision: 1 of 3 items (2)"
    assert warning.startswith(
        "linalg: warning: ill-conditioned, so x may have fewer than 3 correct digits: 1 of 3 items (1), with error"
    )
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.inv(a) @ (np.eye(2) if "inv" in line else B))


def test_a_singular_factor_fails(linalg):
    np.save("c.npy", [[1, 0], [1, 2.0**-26]])
    assert "singular to working precision: the matrix" in linalg("cho-solve c.npy b.npy --lower", 1).err


@pytest.mark.parametrize("line", SOLVES)
def test_scaling_alone_gets_no_warning(linalg, device, line):
    scales = np.array([[1, 1e-10], [1e-40, 1e40], [1e40, 1e-40]])
    np.save("batch.npy", scales[:, :, None] * [[2, 1], [1, 3]] * scales[:, None, :])
    assert linalg(f"{line.format('batch.npy')} -q -o x.npy --device {device}").err == ""


def test_the_order_alone_gets_no_warning(linalg, random):
    np.save("single.npy", np.linalg.qr(normal(random, (500, 500)))[0].astype("f4"))
    np.save("r.npy", normal(random, 500, "f4"))
    assert linalg("solve single.npy r.npy -q -o x.npy").err + linalg("inv single.npy -q -o x.npy").err == ""


def test_badly_scaled_real_systems_get_no_warning(linalg, real_data, random):
    np.save("r.npy", normal(random, 183))
    systems = {a: a.with_name(a.name.replace("_A", "_b")) for a in real_data.rglob("combustion/*_A.npy")}
    assert systems
    for a, b in (systems | {real_data / "matrices/fs_183_1.mtx": "r.npy"}).items():
        assert linalg(f"solve {a} {b} -q -o x.npy").err + linalg(f"inv {a} -q -o x.npy").err == ""


@pytest.mark.parametrize(
    ("line", "entries"),
    [("det {0}", "1 of 2"), ("astype {0} --dtype float32", "2 of 8"), ("matmul {0} {0}", "2 of 8")],
)
def test_overflow_is_never_silent(linalg, line, entries):
    np.save("huge.npy", [np.eye(2), 1e300 * np.eye(2)])
    assert f"warning: NaN or Inf in {entries} entries" in linalg(line.format("huge.npy") + " -q").err


def test_huge_failed_and_empty_matrices_get_no_warning(linalg):
    np.save("huge.npy", 1e308 * np.tri(2))
    assert "warning" not in linalg("inv huge.npy").err
    np.save("singular.npy", [np.eye(2), np.ones((2, 2))])
    np.save("empty.npy", np.zeros((3, 0, 0)))
    assert "warning" not in linalg("inv singular.npy", 1).err + linalg("slogdet singular.npy").err
    assert "warning" not in linalg("inv empty.npy -o x.npy").err


def test_solve_names_an_inaccurate_or_infinite_answer(linalg, random):
    for order, status, text in (
        (30, 0, "warning: solved inaccurately: the matrix, with"),
        (60, 1, "solved inaccurately"),
    ):
        np.save("growth.npy", with_growth(order))
        np.save("r.npy", normal(random, order))
        assert f"linalg: {text}" in linalg("solve growth.npy r.npy", status).err
    np.save("r.npy", [1, np.nan])
    assert "warning: NaN or Inf in x" in linalg("solve a.npy r.npy").err


@pytest.mark.parametrize("command", ["solve m.npy b.npy --assume-a pos", "cholesky m.npy"])
def test_half_of_a_matrix_is_never_ignored_in_silence(linalg, command):
    rounded = [[4, 1], [1 + 2e-16, 4]]
    np.save("m.npy", [rounded, [[4e-30, 1e-30], [0, 4e-30]], [[4, np.nan], [1, 4]]])
    assert re.fullmatch(r"linalg: not symmetric: 2 of 3 items \(1, 2\);.*--lower or --upper\n", linalg(command, 2).err)
    assert "(1, 2); only the lower triangle is read" in linalg(f"{command} --lower -q").err
    np.save("m.npy", [[4, 1j], [1j, 4]])
    assert "not Hermitian: the matrix" in linalg(command, 2).err
    np.save("m.npy", np.ones((2, 3)))
    assert "must be square" in linalg(command, 2).err


def test_naming_the_empty_triangle_of_a_factor_is_refused(linalg):
    np.save("m.npy", [np.eye(2), np.tri(2), np.tri(2).T, np.ones((2, 2))])
    for named, other, item in (("upper", "lower", 1), ("lower", "upper", 2)):
        message = linalg(f"cho-solve m.npy b.npy --{named}", 2).err
        assert f"{other} triangular: 1 of 4 items ({item})" in message and f"give --{other}" in message
    np.save("m.npy", [[1, np.nan], [0, 1]])
    linalg("cho-solve m.npy b.npy --lower")
    np.save("m.npy", np.zeros((3, 0, 0)))
    linalg("cho-solve m.npy m.npy --lower -o x.npy")


def test_naming_the_empty_triangle_gets_a_warning(linalg):
    command = "solve-triangular"
    np.save("m.npy", [np.eye(2), np.tri(2), np.tri(2).T, np.ones((2, 2))])
    for named, other, item in (("upper", "lower", 1), ("lower", "upper", 2)):
        assert linalg(f"{command} m.npy b.npy --{named} -q").err == (
            f"linalg: warning: {other} triangular: 1 of 4 items ({item}); with --{named}, only the diagonal counts\n"
        )
    large = np.eye(1100, dtype="f4")  # It is looked at in several blocks.
    large[-1, -2] = 1
    np.save("m.npy", large)
    np.save("r.npy", large[0])
    assert "lower triangular: the matrix" in linalg(f"{command} m.npy r.npy --upper -o x.npy").err
    assert "warning" not in linalg(f"{command} m.npy r.npy --lower -o x.npy").err
    np.save("m.npy", np.zeros((3, 0, 0)))
    assert "warning" not in linalg(f"{command} m.npy m.npy --lower -o x.npy").err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve a.npy b.npy --lower", "needs --assume-a pos"),
        ("solve a.npy b.npy --assume-a pos --method cg", "cannot go with --method cg"),
        ("solve-triangular a.npy b.npy", "--lower --upper is required"),
    ],
)
def test_flags_that_disagree(linalg, capsys, line, cause):
    with pytest.raises(SystemExit, match="2"):
        linalg(line)
    assert cause in capsys.readouterr().err
