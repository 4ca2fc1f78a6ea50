"""The sparse operations of linalg-bench and its scripts, on small batches."""

import csv

import numpy as np
import pytest

from bench_programs import run, run_script

OPERATIONS = ["sparse_gemv", "sparse_gemm", "sparse_triangular_solve", "ilu0", "ic0", "iterative_solve"]
DTYPES = ["float32", "float64", "complex64", "complex128"]
PATTERNS = ["grid2d:5", "grid3d:4", "random:30:6", "uneven:90:4"]
SYMMETRIC = "%%MatrixMarket matrix coordinate {} symmetric\n3 3 4\n"


@pytest.fixture
def pack(tmp_path):
    """Gives pack(text), the --pattern of a Matrix Market file."""

    def pattern(text):
        (tmp_path / "a.mtx").write_text(text)
        result = run_script("pack.py", tmp_path / "packed", tmp_path / "a.mtx")
        assert result.returncode == 0, result.stderr
        return f"file:{tmp_path}/packed"

    return pattern


@pytest.mark.parametrize("variant", ["--batch 1 --rhs 3", "--batch 70", "--batch 3 --rhs 5 --layout column"])
def test_we_and_the_vendor_are_right_in_every_operation(measure, device, variant):
    operations, dtypes, patterns = (",".join(words) for words in (OPERATIONS, DTYPES, PATTERNS))
    effort = "--rtol 1e-4 --cold 0 --time-limit 0"
    rows = measure(
        f"--device {device} --operation {operations} --dtype {dtypes} --pattern {patterns} {effort} {variant}"
    )
    assert len(rows) == len(OPERATIONS) * len(DTYPES) * len(PATTERNS)
    for row in rows:
        assert row["check"] == "ok", row
        if device == "gpu" or row["operation"] not in ("ilu0", "ic0"):
            assert float(row["vendor_error"]) < (1 if row["operation"] == "iterative_solve" else 16), row


def test_the_iteration_is_the_one_asked_for(measure):
    def iterations(flags):
        (row,) = measure(f"--operation iterative_solve --dtype complex128 --batch 2 --no-vendor {flags}")
        return int(row["iterations"])

    assert iterations("--preconditioner ilu0") < iterations("") < iterations("--rtol 1e-13")
    assert iterations("--method cg --preconditioner ic0") < iterations("--method cg") > iterations("")


def test_the_floor_counts_the_pattern_once(measure):
    (row,) = measure("--operation sparse_gemv --dtype float64 --pattern grid2d:4 --bytes 6400 --no-vendor")
    assert (row["n"], row["entries"], row["batch"]) == ("16", "64", "10")
    moved = float(row["gb_s"]) * float(row["ms"]) * 1e6
    assert moved == pytest.approx(10 * (64 + 16 + 16) * 8 + (17 + 64) * 4, rel=1e-4)


@pytest.mark.parametrize(
    "text",
    [SYMMETRIC.format("real") + "1 1 4\n2 2 4\n3 3 4\n3 1 1\n", SYMMETRIC.format("pattern") + "1 1\n2 2\n3 3\n3 1\n"],
)
def test_a_symmetric_file_has_both_triangles(measure, pack, text):
    rows = measure(f"--operation ic0,iterative_solve --dtype float64 --batch 5 --pattern {pack(text)}")
    assert [(row["pattern"], row["entries"]) for row in rows] == [("packed", "5")] * 2


def test_a_misspelt_symmetry_is_refused(tmp_path):
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate real symetric\n2 2 1\n2 1 1\n")
    result = run_script("pack.py", tmp_path / "packed", tmp_path / "a.mtx")
    assert result.returncode == 2
    assert "symetric" in result.stderr


def test_a_breakdown_in_a_file_shows(bench, pack):
    pattern = pack(SYMMETRIC.format("real") + "1 1 1\n2 2 1\n3 3 1\n3 1 2\n")
    result = run(bench, "--operation=ic0", "--batch=2", f"--pattern={pattern}")
    assert result.returncode == 1
    assert "INFO" in result.stdout


@pytest.mark.parametrize(
    ("flags", "text", "complaint"),
    [
        ("--pattern grid2d:0", None, "grid2d:SIDE"),
        ("--pattern random:8", None, "random:N:K"),
        ("--pattern grid3d:100000", None, "2^30 entries"),
        ("--pattern file:no-such-folder", None, "pack.py writes it"),
        ("--trans T", None, "only for dense"),
        ("--dtype float16", None, "must be one of"),
        ("", SYMMETRIC.format("pattern") + "1 1\n2 1\n3 3\n3 1\n", "row 1, counted from 0, has no diagonal"),
        ("", "%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1 2\n", "values are complex"),
    ],
)
def test_bad_cases_are_refused_before_any_work(bench, pack, flags, text, complaint):
    result = run(bench, "--operation=ilu0", *(["--pattern", pack(text)] if text else flags.split()))
    assert result.returncode == 2
    assert complaint in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(("a", "b", "complaint"), [((2, 3), (2,), "square"), ((2, 3, 3), (3, 2), "(2, 3, 1)")])
def test_systems_of_the_wrong_shape_are_refused(tmp_path, a, b, complaint):
    np.save(tmp_path / "a.npy", np.ones(a))
    np.save(tmp_path / "b.npy", np.ones(b))
    result = run_script("pack.py", tmp_path / "packed", tmp_path / "a.npy", tmp_path / "b.npy")
    assert result.returncode == 2
    assert complaint in result.stderr


def test_a_sweep_solves_the_systems_that_it_is_given(bench, tmp_path):
    np.save(tmp_path / "mine.npy", [[[2, 1, 0], [0, 3, 0], [0, 0, 4]], [[5, 0, 0], [0, 6, 0], [1, 0, 7]]])
    np.save(tmp_path / "b.npy", np.zeros((2, 3, 1)))
    flags = ["--parts=sparse-systems", "--batch=5", "--systems", tmp_path / "mine.npy", tmp_path / "b.npy"]
    result = run_script("sweep.py", "cpu", tmp_path / "rows.csv", f"--bench={bench}", *flags)
    assert result.returncode == 0, result.stderr
    row = next(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert (row["pattern"], row["entries"], row["iterations"], row["vendor_call"]) == ("mine", "5", "0", "gesv loop")


def test_a_part_that_fails_or_has_no_systems_leaves_the_others(bench, tmp_path):
    flags = ["--parts=sparse-ilu,sparse-systems,one-core", "--trans=T", "--sizes=4"]
    result = run_script("sweep.py", "cpu", tmp_path / "rows.csv", f"--bench={bench}", *flags)
    assert result.returncode == 2
    assert "failed in sparse-ilu\n" in result.stderr
    assert "sparse-systems is skipped" in result.stderr
    assert "lu_factor" in (tmp_path / "rows.csv").read_text()


@pytest.mark.parametrize(
    ("row", "status", "line"),
    [
        ("sparse_gemv,grid2d:8,64,9999,0.1,", 3, "batched: most time/floor 1.60 1.5 MISSED 1"),
        ("ilu0,grid2d:8,64,10000,25,", 0, "ilu0, 10,000 items: least speed-up 25.00 20 met 1"),
        ("iterative_solve,isooctane_A,144,10000,1.5,bicgstab jacobi rtol=1e-10", 3, "dense LU 1.50 2 MISSED 1"),
        ("iterative_solve,isooctane_A,144,10000,9,bicgstab jacobi rtol=1e-05", 0, "dense LU 2 not measured"),
        ("sparse_gemv,grid2d:1000,1000000,1,0.92,", 0, "one large sparse matrix: least speed-up 0.92 0.9 met 1"),
    ],
)
def test_targets_follow_from_the_rows(tmp_path, row, status, line):
    header = "operation,pattern,n,batch,vendor_ms,variant,check,ms,floor_share,dtype,device,threads,rhs,vendor_call"
    (tmp_path / "rows.csv").write_text(f"{header}\n{row},ok,1,0.625,float64,gpu,,,call\n")
    result = run_script("targets.py", tmp_path / "rows.csv")
    assert line in " ".join(result.stdout.split())
    assert result.returncode == status
