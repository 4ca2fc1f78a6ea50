"""Runs linalg-bench and its scripts on small batches. How fast anything is, is no concern here."""

import csv
import subprocess
from pathlib import Path

import pytest

from bench_programs import DTYPES, run, run_script, table_of

OPERATIONS = ["gemm", "gemv", "dgmm", "add", "swap_rows", "lu_factor", "lu_solve", "solve"]


@pytest.mark.parametrize(
    "variant",
    ["", "--layout column --ld 45 --trans T --side left --beta 0.5 --rhs 3", "--ld 41 --trans C --trans-b C --rhs 35"],
)
def test_we_and_the_vendor_are_right_in_every_operation(measure, device, variant):
    rows = measure(
        f"--device {device} --operation {','.join(OPERATIONS)} --dtype {','.join(DTYPES)} --sizes 3,40 --batch 33 "
        + variant
    )
    assert [(row["operation"], row["dtype"], row["n"]) for row in rows] == [
        (operation, dtype, n) for operation in OPERATIONS for dtype in DTYPES for n in ("3", "40")
    ]
    for row in rows:
        assert row["check"] == "ok", row
        assert float(row["vs_lapack"]) < (1e-9 if row["dtype"] in ("float64", "complex128") else 1e-2), row
        assert float(row["vendor_error"]) < 30, row


@pytest.mark.parametrize(
    "flags",
    [
        "--operation gemm,gemv,dgmm --dtype float16,bfloat16",
        "--operation gemm --dtype float32,complex64 --precision tf32",
        "--operation solve --dtype float64,complex128 --precision refined",
    ],
)
def test_reduced_precision_is_within_its_limit(measure, device, flags):
    assert {row["check"] for row in measure(f"--device {device} --sizes 5,160 --batch 2 {flags}")} == {"ok"}


def test_ranges_bytes_and_rates(measure):
    rows = measure("--operation gemm --dtype float64 --sizes 2:3,8:20:8 --bytes 64KiB --no-vendor")
    assert [(row["n"], row["batch"]) for row in rows] == [("2", "1024"), ("3", "455"), ("8", "64"), ("16", "16")]
    for row in rows:
        n, batch, nanoseconds = int(row["n"]), int(row["batch"]), float(row["ms"]) * 1e6
        assert float(row["gflop_s"]) * nanoseconds == pytest.approx(2 * n**3 * batch, rel=1e-4)
        assert float(row["gb_s"]) * nanoseconds == pytest.approx(3 * 8 * n**2 * batch, rel=1e-4)
        assert row["vendor_ms"] == ""


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--sizes 8:4", "FIRST:LAST"),
        ("--sizes 2:8:0", "FIRST:LAST"),
        ("--sizes 4,16 --ld 8", "at least n = 16, but is 8"),
        ("--dtype float16", "solve: a must be one of"),
        ("--precision tf32", "only for gemm"),
        ("--batch 2 --bytes 1MiB", "excludes"),
        ("--bytes -1", "--bytes"),
        ("--operation gemm --beta nan", "must be from -1000 to 1000"),
        ("--time-limit nan", "--time-limit"),
        ("--loop-limit -1", "--loop-limit"),
        ("--operation astype --dtype complex64 --to float32", "would drop its imaginary parts"),
    ],
)
def test_bad_flags_are_refused_before_any_work(bench, flags, complaint):
    result = run(bench, *flags.split())
    assert result.returncode == 2
    assert complaint in result.stderr
    assert result.stdout == ""


def test_rows_that_cannot_be_written_are_an_error(bench):
    with Path("/dev/full").open("w") as full:
        command = [bench, "--csv", "--sizes=2", "--batch=1", "--no-vendor"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 2
    assert "cannot be written" in result.stderr


def test_flags_of_a_sweep_replace_those_of_its_parts(bench, tmp_path):
    flags = ["--parts=small-solve,one-core", "--sizes", "4", "--dtype=float64", "--bytes=1KiB", "--no-vendor"]
    result = run_script("sweep.py", "cpu", tmp_path / "rows.csv", f"--bench={bench}", *flags)
    assert result.returncode == 0, result.stderr
    rows = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert [(row["operation"], row["dtype"], row["n"]) for row in rows] == [
        (operation, "float64", "4") for operation in ("solve", "gemm", "lu_factor")
    ]


def test_a_sweep_that_cannot_start_keeps_the_old_rows(bench, tmp_path):
    (tmp_path / "rows.csv").write_text("old rows")
    result = run_script("sweep.py", "cpu", tmp_path / "rows.csv", f"--bench={bench}", "--byts=1MiB")
    assert result.returncode == 2
    assert (tmp_path / "rows.csv").read_text() == "old rows"


def test_a_sweep_is_judged(bench, tmp_path):
    flags = [f"--bench={bench}", "--parts=small-solve", "--cold=0", "--repeats=1", "--no-vendor"]
    result = run_script("sweep.py", "cpu", tmp_path / "rows.csv", *flags)
    assert result.returncode == 0, result.stderr
    assert "not measured" in result.stdout
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 1 + 31 * len(DTYPES)


@pytest.mark.parametrize(
    ("rows", "status", "line"),
    [
        (["solve,4,20,ok", "solve,5,5,ok"], 0, "solve, real, n <= 32: mean speed-up 10.00 8 met 2"),
        (["solve,4,27,ok", "solve,5,3,ok"], 3, "solve, real, n <= 32: least speed-up 3.00 4 MISSED 2"),
        (["gemm,16,0.5,ok"], 3, "gemm, n <= 16: mean time/floor 1.60 1.4 MISSED 1"),
        (["gemm,17,0.5,ok", "gemm,18,2,ok"], 3, "0.50 gemm float64 n=17"),
        (["gemm,17,2,WRONG"], 1, "WRONG RESULT: gemm float64 n=17"),
    ],
)
def test_targets_follow_from_the_rows(tmp_path, rows, status, line):
    (tmp_path / "rows.csv").write_text(table_of(rows))
    result = run_script("targets.py", tmp_path / "rows.csv")
    assert line in " ".join(result.stdout.split())
    assert result.returncode == status


TWO_ROWS = table_of(["solve,4,20,ok", "solve,5,5,ok"])


@pytest.mark.parametrize(
    ("content", "status", "line"),
    [
        (TWO_ROWS.replace("\n", "\r\n").encode("utf-8-sig") + b",,,,\r\n", 0, "10.00 8 met 2"),
        (TWO_ROWS.encode() * 2, 0, "10.00 8 met 4"),
        (TWO_ROWS.encode()[:-15], 2, "line 3 of"),
        (TWO_ROWS.encode("utf-16"), 2, "is not UTF-8"),
        (TWO_ROWS.replace(",", ";").encode(), 2, "separated by commas"),
    ],
    ids=["spreadsheet", "joined", "cut", "utf-16", "semicolons"],
)
def test_rows_as_users_save_them(tmp_path, content, status, line):
    (tmp_path / "rows.csv").write_bytes(content)
    result = run_script("targets.py", tmp_path / "rows.csv")
    assert line in " ".join((result.stdout + result.stderr).split())
    assert result.returncode == status
