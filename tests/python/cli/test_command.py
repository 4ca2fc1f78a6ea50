"""The `linalg` command."""

import re
import signal

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
from file_helpers import read_by_library
from linalgd.cli import residuals

from linalgd_process import wait_until
from python_helpers import A, B, finish, normal, start_python

X = "2.0\n1.0\n"


def test_solve_prints_the_result_and_a_summary(linalg, daemon):
    printed = linalg("solve a.npy b.npy --device cpu")
    assert printed.out == X
    summary = rf"solve: float64 of shape \(2,\), on the CPU of {daemon.address} in .* ms; "
    assert re.fullmatch(summary + r"worst residual 0.0e\+00; failed items: 0\n", printed.err)


def test_the_other_commands(linalg, daemon):
    assert linalg("matmul a.npy a.npy").out == "-10.0 2.5\n-4.0 -9.0\n"
    assert linalg("dgmm a.npy b.npy").out == "0.0 -17.5\n-10.0 -7.0\n"
    assert linalg("dgmm a.npy b.npy --side left -q") == ("0.0 6.25\n28.0 -7.0\n", "")
    assert linalg("lu a.npy").out == "# lu\n-4.0 1.0\n-0.0 2.5\n# piv\n1 1\n# info\n0\n"
    assert f"at {daemon.address}" in linalg("info").out
    assert "private daemon" in linalg("--local solve a.npy b.npy").err


def test_the_factors_suit_scipy(linalg):
    linalg("lu a.npy -o f.npz")
    with np.load("f.npz") as factors:
        assert scipy.linalg.lu_solve((factors["lu"], factors["piv"]), B).tolist() == [2, 1]


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("extension", ["npy", "npz", "mtx", "mtx.gz", "mat", "csv", "tsv", "txt", "CSV"])
def test_what_is_written_reads_back_the_same(linalg, random, extension, dtype):
    matrix = normal(random, (3, 2), dtype)
    np.save("m.npy", matrix)
    np.save("ones.npy", np.ones(2, dtype))
    linalg(f"dgmm m.npy ones.npy -o c.{extension}")
    linalg(f"dgmm c.{extension} ones.npy -o back.npy")
    np.testing.assert_array_equal(np.load("back.npy").astype(dtype), matrix)


@pytest.mark.parametrize(
    ("flags", "contents"),
    [
        ("--decimal-comma", b"0;2,5\n-4;1\n"),
        ("--encoding=UTF8", b"\xef\xbb\xbf0,2.5\n-4,1\n"),
        ("--encoding=utf-16", "0\t2.5\n-4\t1\n".encode("utf-16")),
        ("--skip-rows=1 --index", b"id,2024,2025\n7,0,2.5\n9,-4,1\n"),
    ],
)
def test_the_flags_for_tables(linalg, tmp_path, flags, contents):
    (tmp_path / "a.csv").write_bytes(contents)
    assert linalg(f"solve a.csv b.npy {flags}").out == X


@pytest.mark.parametrize("text", ["2.5\n-7\n", "2.5,-7", "load\n2.5\n-7"])
def test_a_row_or_a_column_is_a_vector(linalg, tmp_path, text):
    (tmp_path / "b.csv").write_text(text)
    assert linalg("solve a.npy b.csv").out == X
    assert linalg("dgmm a.npy b.csv").out == linalg("dgmm a.npy b.npy").out


def test_a_bad_file_is_named_with_the_cause_and_the_old_output_survives(linalg, tmp_path):
    (tmp_path / "a.csv").write_text("1,\x1b[2J\n")
    (tmp_path / "x.txt").write_text("old")
    before = set(tmp_path.iterdir())
    message = "linalg: a.csv: line 1, column 2: '\\x1b[2J' is not a number\n"
    assert linalg("solve a.csv b.npy -o x.txt", 2).err == message
    assert ((tmp_path / "x.txt").read_text(), set(tmp_path.iterdir())) == ("old", before)


def test_the_shapes_that_a_command_takes_settle_a_doubtful_table(linalg, tmp_path):
    (tmp_path / "swap.csv").write_text("0,1\n1,0\n")
    (tmp_path / "b.csv").write_text("0\n3\n")
    (tmp_path / "headed.csv").write_text("0\n0\n3\n")
    assert (
        linalg("solve swap.csv b.csv").out == linalg("matmul swap.csv b.csv --no-header --no-index").out == "3.0\n0.0\n"
    )
    assert "--no-header" in linalg("matmul swap.csv b.csv", 2).err
    assert "--skip-rows 1" in linalg("solve swap.csv headed.csv", 2).err


@pytest.mark.parametrize("text", ["2,7\n,\n1,8\n", "2,,7\n1,,8\n", "0,2\n1,8\n", "1,2\n3.5,4.5\n", "id,x\n4,2\n9,7\n"])
def test_a_table_that_is_square_in_only_one_reading_needs_no_flag(linalg, tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    linalg("inv a.csv")
    assert "pass --" in linalg("astype a.csv --dtype float32", 2).err


@pytest.mark.parametrize("command", ["solve", "lstsq", "dgmm"])
def test_a_vector_with_decimal_commas_is_not_two_columns(linalg, tmp_path, command):
    (tmp_path / "a.csv").write_text("2,7\n1,8\n")
    (tmp_path / "b.csv").write_text("1,5\n2,5\n")
    np.save("b.npy", [1.5, 2.5])
    message = linalg(f"{command} a.csv b.csv", 2).err
    assert all(flag in message for flag in ("--decimal-comma", "--no-decimal-comma", "--flags-for b.csv"))
    given = linalg(f"{command} a.csv b.csv --decimal-comma --flags-for b.csv")
    assert given.out == linalg(f"{command} a.csv b.npy").out
    linalg("solve a.csv b.csv --no-decimal-comma")
    linalg("matmul a.csv b.csv")


@pytest.mark.parametrize("flags", ["--flags-for c.csv", "--decimal-comma --thousands-comma"])
def test_flags_for_tables_that_make_no_sense(linalg, flags):
    with pytest.raises(SystemExit, match="2"):
        linalg(f"solve a.npy b.npy {flags}")


@pytest.mark.parametrize("line", ["solve-triangular --lower", "cho-solve --lower", "solve --method cg"])
def test_an_error_names_the_command(linalg, line):
    np.save("long.npy", np.ones(5))
    np.save("eye.npy", np.eye(2))
    assert linalg(f"{line} eye.npy long.npy", 2).err.startswith(f"linalg: {line.split()[0]}: b of shape")


def test_matlabs_pages_go_in_and_come_out_as_pages(linalg, random):
    a, b = normal(random, (3, 3, 3)), normal(random, (3, 1, 3))
    scipy.io.savemat("p.mat", {"A": a, "b": b})
    np.save("v.npy", b[:, 0, 0])
    assert "--batch-axis last" in linalg("solve p.mat:A p.mat:b", 2).err
    linalg("solve p.mat:A p.mat:b --batch-axis last -o x.mat")
    linalg("solve p.mat:A v.npy --batch-axis last -o y.mat")
    linalg("inv p.mat:A --batch-axis last -o last.npy")
    linalg("inv p.mat:A --batch-axis first -o first.mat")
    for k in range(3):
        np.testing.assert_allclose(a[:, :, k] @ scipy.io.loadmat("x.mat")["x"][:, :, k], b[:, :, k])
        np.testing.assert_allclose(a[:, :, k] @ scipy.io.loadmat("y.mat")["x"][:, :, k], b[:, :, 0])
        np.testing.assert_allclose(np.load("last.npy")[k], np.linalg.inv(a[:, :, k]))
        np.testing.assert_allclose(scipy.io.loadmat("first.mat")["x"][k], np.linalg.inv(a[k]))


def test_a_batch_that_only_fits_first_needs_no_flag(linalg):
    scipy.io.savemat("p.mat", {"A": [A] * 5, "b": [B[:, None]] * 5})
    linalg("solve p.mat:A p.mat:b -o x.npy")
    assert np.load("x.npy").tolist() == [[[2], [1]]] * 5


def test_files_of_several_or_sparse_arrays(linalg):
    np.savez("both.npz", A=A, b=B)
    scipy.io.savemat("both.mat", {"A": scipy.sparse.csc_matrix(A), "b": B})
    scipy.sparse.save_npz("sparse.npz", scipy.sparse.csr_matrix(A))
    for name in ("both.npz", "both.mat"):
        assert linalg(f"solve {name}:A {name}:b").out == X
        assert f"holds 'A', 'b'; choose one, as in {name}:A" in linalg(f"lu {name}", 2).err
    assert linalg("solve sparse.npz b.npy").out == X


def test_failed_items_are_named_and_the_rest_written(linalg):
    np.save("batch.npy", [A, 0 * A, A, np.nan * A])
    printed = linalg("solve batch.npy b.npy -o x.npy", 1)
    assert "failed items: 2\nlinalg: singular: 1 of 4 items (1)\n" in printed.err
    assert "NaN or Inf in the matrix or its factors: 1 of 4 items (3)" in printed.err
    np.testing.assert_array_equal(np.load("x.npy"), [[2, 1], [np.nan] * 2] * 2)


def test_other_failures(linalg, tmp_path):
    np.save("batch.npy", [A, A])
    assert "No such file" in linalg("lu none.npy", 2).err
    assert "at least 2 axes" in linalg("lu b.npy", 2).err
    assert "holds one matrix" in linalg("matmul batch.npy a.npy -o c.csv", 2).err
    assert "must end in" in linalg("inv a.npy -o x.xlsx", 2).err
    assert "several results" in linalg("lu a.npy -o f.npy", 2).err
    assert "cannot write" in linalg("matmul a.npy a.npy -o none/c.npy", 2).err
    assert f"unix:{tmp_path}/none" in linalg(f"matmul a.npy a.npy -o c.npy --server unix:{tmp_path}/none", 3).err
    assert {path.name for path in tmp_path.iterdir()} == {"a.npy", "b.npy", "batch.npy"}


def test_the_output_may_replace_an_input(linalg):
    linalg("solve a.npy b.npy -o b.npy")
    assert np.load("b.npy").tolist() == [2, 1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_file_and_no_traceback(linalg, start_daemon, tmp_path, stop):
    frozen = start_daemon()
    frozen.pause()
    process = start_python("-m", "linalgd", "solve", "a.npy", "b.npy", "-o", "x.npy", "--server", frozen.address)
    wait_until(lambda: len(list(tmp_path.iterdir())) > 2)
    process.send_signal(stop)
    assert finish(process, 128 + stop) == ("", "")
    assert {path.name for path in tmp_path.iterdir()} == {"a.npy", "b.npy"}


def test_a_reader_that_goes_away_causes_no_traceback(linalg):
    np.save("large.npy", np.ones((100_000, 2)))
    with start_python("-m", "linalgd", "matmul", "large.npy", "a.npy") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.parametrize("shape", [(7, 5, 5), (6, 4), (2, 4, 6), (1100, 1100)])
def test_a_residual_is_tiny_for_a_right_answer_and_not_for_a_wrong_one(la, random, shape):
    a, d = normal(random, shape, "c16"), normal(random, shape[-1:])
    lu, piv = la.lu_factor(a)
    checks = [
        (lambda lu: residuals.of_lu(a, lu, piv), lu),
        (lambda c: residuals.of_matmul(a, d, c), a @ d),
        (lambda c: residuals.of_dgmm(a, d, c, "right"), a * d),
    ]
    if shape[-1] == shape[-2]:
        checks.append((lambda x: residuals.of_solve(a, d, x), la.solve(a, d)))
    for residual, result in checks:
        assert residual(result) < 1e-14
        result[(-1,) * result.ndim] += 1
        assert residual(result) > 1e-9


def test_real_files_pass_through_the_command(linalg, real_data, tmp_path):
    paths = [*real_data.glob("*/*.npy"), *real_data.glob("*/*.mtx")]
    assert paths
    for path in paths:
        (tmp_path / path.name).symlink_to(path)
        expected = read_by_library(path)
        if expected is not None and expected.ndim > 1 and np.isfinite(expected).all():
            np.save("ones.npy", np.ones(expected.shape[-1]))
            linalg(f"dgmm {path.name} ones.npy -o c.npy")
            np.testing.assert_array_equal(np.load("c.npy"), expected * np.ones(1), err_msg=path.name)
