"""The `linalg` command."""

import io
import pickle
import re
import signal
import warnings

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
from linalgd.cli import residuals
from linalgd.cli.readers import Reader
from linalgd.cli.tables import TableFormat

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


TABLES = {
    "commas": b"0,2.5\n-4,1\n",
    "semicolons, a mark and CRLF": b"\xef\xbb\xbf0;2.5\r\n-4;1\r\n",
    "tabs and bare CR": b"0\t2.5\r-4\t1",
    "aligned": b"  0   2.5e0\n -4  +1\n\n",
    "empty rows and columns": b",,,\n,0,2.5,\n\n,,,\n,-4,1,\n,,,\n",
    "a title and a heading": b'Stiffness; run A\n\n"x, m",y1\n"0", 2.5\n-4,1\n',
    "comments": b"# x y\n0 2.5\n% more\n-4 1\n",
    "a typographic minus": "0,2.5\n\N{MINUS SIGN}4,1\n".encode(),
    "--decimal-comma": b"0;2,5\n-4;1\n",
    "--decimal-comma --quiet": b'"0,0","2,5"\n-4,"1,0"\n',
    "--encoding=UTF8": b"\xef\xbb\xbf0,2.5\n-4,1\n",
    "a banner": b"####\n#Matrix A\n0,2.5\n#second row\n-4,1\n",
    "--skip-rows=1": b"2024,2025\n0,2.5\n-4,1\n",
    "--encoding=utf-16": "0\t2.5\n-4\t1\n".encode("utf-16"),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_they_are_saved(linalg, tmp_path, name):
    (tmp_path / "a.csv").write_bytes(TABLES[name])
    assert linalg(f"solve a.csv b.npy {name if name.startswith('--') else ''}").out == X


@pytest.mark.parametrize("text", ["2.5\n-7\n", "2.5,-7", "load\n2.5\n-7"])
def test_a_row_or_a_column_is_a_vector(linalg, tmp_path, text):
    (tmp_path / "b.csv").write_text(text)
    assert linalg("solve a.npy b.csv").out == X
    assert linalg("dgmm a.npy b.csv").out == linalg("dgmm a.npy b.npy").out


def npy_of(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


COORDINATE = b"%%MatrixMarket matrix coordinate real general\n"
BAD_FILES = [
    ("a.csv", b"0;2,5\n-4;1\n", "line 1, column 2: '2,5' is not a number.*--decimal-comma"),
    ("a.csv", b"0,2.5\n-4\n", "line 2, column 2: the cell is empty or missing"),
    ("a.csv", b"0,\n-4,1\n", "line 1, column 2: the cell is empty or missing"),
    ("a.csv", b"O,2.5\n-4,1\n", "line 1, column 1: 'O' is not a number"),
    ("a.csv", b"#N/A,#N/A\n0,2.5\n-4,1\n", "'#N/A' is not a number"),
    ("a.csv", b",0,1\n0,0,2.5\n1,-4,1\n", "line 1, column 1: the cell is empty.*no index"),
    ("a.csv", b"0,1\n0.0,2.5\n-4.0,1.0\n", "numbers the columns"),
    ("a.csv", b"1,\x1b[2J\n", r"\\x1b\[2J"),
    ("a.csv", "0,1".encode("utf-16"), "not UTF-8"),
    ("a.csv", b"x,y\n", "no numbers"),
    ("a.csv", b"1;2\n#NV;5\n3;4\n", "line 2, column 1: '#NV' is not a number"),
    ("a.csv", b",x\n0,1.5\n1,2.5\n", "may be an index"),
    ("a.csv", b"x,y,z\n1,,2\n3,,4\n", "names column 2, which holds no numbers"),
    ("a.csv", b'x\n1.0\n""\n2.0\n', "line 3: the cell is empty"),
    ("a.csv", b"0\n1.0\n2.5\n", "numbers the columns"),
    ("a.csv", b"Price\n1,5\n2,5\n", "names one column, but there seem to be two"),
    ("a.csv", b"1 234\n2 000\n", "may be one number or several"),
    ("a.csv", b"1.5,(2.25)\n3,4\n", r"'\(2.25\)' is not a number"),
    ("a.tsv", b"1,5\n2,5\n", "--decimal-comma"),
    ("a.mtx", COORDINATE + b"2 2 1\n1 1 1.5D+03\n", "1.5D"),
    ("a.mtx", COORDINATE + b"2 2 1\n1 1 1,5\n", "1,5"),
    ("a.mtx", COORDINATE + b"2 2 1\n1 1 1 5\n", "fields|cannot be read"),
    ("a.mtx", COORDINATE.replace(b"real", b"integer") + b"2 2 1\n1 1 1.5\n", "fraction|cannot be read"),
    ("a.mtx", COORDINATE.replace(b"general", b"symmetric") + b"2 2 2\n1 2 5\n2 1 5\n", "both sides"),
    ("a.mtx", b"%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n", "has 2 entries|cannot be read"),
    ("a.mtx", COORDINATE.replace(b"general", b"symetric") + b"2 2 1\n2 1 5\n", "symetric"),
    ("a.mtx", COORDINATE.replace(b"general", b"symmetric") + b"3 2 1\n2 1 5\n", "3 rows and 2 columns"),
    ("a.mtx", COORDINATE + b"2 2 0\n1 1 5\n", "header says 0|Too many lines"),
    ("a.mtx", COORDINATE.replace(b"\n", b"\r") + b"2 2 1\r1 1 5\r", "must start with .* LF or CRLF"),
    ("a.txt", b"", "empty"),
    ("a.xlsx", b"PK", "must end in"),
    ("a.npy", npy_of(A)[:-1], "cannot be read as .npy"),
    ("a.npy", npy_of(np.array([[None]])), "objects"),
    ("a.npy", pickle.dumps(A), "cannot be read as .npy"),
    ("a.npy", npy_of(np.array([["1"]])), "type is <U1"),
    ("a.npz", b"junk", "cannot be read as .npz"),
    ("a.mat", b"junk" * 50, "cannot be read as .mat"),
    ("a.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM", "-v7"),
    ("a.mtx.gz", b"junk", "a.mtx.gz"),
    ("a.mtx", COORDINATE + b"2 2 2\n1 1 1\n", "cannot be read as .mtx"),
    ("a.mtx", COORDINATE + b"1000000 1000000 1\n1 1 1\n", "--max-dense allows 2,048"),
]


@pytest.mark.parametrize(("name", "contents", "cause"), BAD_FILES, ids=[cause for *_, cause in BAD_FILES])
def test_a_bad_file_is_named_with_the_cause_and_the_old_output_survives(linalg, tmp_path, name, contents, cause):
    (tmp_path / name).write_bytes(contents)
    (tmp_path / "x.txt").write_text("old")
    before = set(tmp_path.iterdir())
    assert re.search(f"linalg: (?={name}: ).*({cause}).*\n", linalg(f"solve {name} b.npy -o x.txt", 2).err)
    assert ((tmp_path / "x.txt").read_text(), set(tmp_path.iterdir())) == ("old", before)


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
    frozen.process.send_signal(signal.SIGSTOP)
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


def read_by_library(path):
    """None if it cannot, or the file holds no numbers."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            array = np.load(path) if path.suffix == ".npy" else scipy.io.mmread(str(path))
    except (ValueError, TypeError):
        return None
    array = array.toarray() if scipy.sparse.issparse(array) else array
    return array if array.dtype.kind in "biufc" else None


def test_real_files_give_what_numpy_and_scipy_read(linalg, real_data, tmp_path):
    paths = [*real_data.glob("*/*.npy"), *real_data.glob("*/*.mtx")]
    assert paths
    for path in paths:
        (tmp_path / path.name).symlink_to(path)
        expected = read_by_library(path)
        if expected is None or path.name.startswith("invalid"):
            assert path.name in linalg(f"lu {path.name}", 2).err
            continue
        actual = Reader(TableFormat(), 2048, print).read(path.name)
        np.testing.assert_array_equal(actual, expected, err_msg=path.name)
        if expected.ndim > 1 and np.isfinite(expected).all():
            np.save("ones.npy", np.ones(expected.shape[-1]))
            linalg(f"dgmm {path.name} ones.npy -o c.npy")
            np.testing.assert_array_equal(np.load("c.npy"), expected * np.ones(1), err_msg=path.name)
