"""linalg-bench and its scripts on the dense operations beyond LU."""

import csv

import pytest

from bench_programs import DTYPES, run_script, table_of

OPERATIONS = [
    *("cholesky", "cholesky_solve", "positive_solve", "triangular_solve", "inverse", "det", "slogdet"),
    *("least_squares", "solve_with_report", "positive_solve_with_report"),
]


@pytest.mark.parametrize(
    "variant",
    [
        "",
        "--layout column --ld 45 --trans T --triangle upper --rows 40 --loop-limit 0",
        "--ld 41 --trans C --unit-diagonal --rows 131 --rhs 35",
    ],
)
def test_we_and_our_rivals_are_right_in_every_operation(measure, device, variant):
    operations, dtypes = ",".join(OPERATIONS), ",".join(DTYPES)
    rows = measure(f"--device {device} --operation {operations} --dtype {dtypes} --sizes 1,3,40 --batch 11 {variant}")
    assert len(rows) == len(OPERATIONS) * len(DTYPES) * 3
    for row in rows:
        assert row["check"] == "ok", row
        assert float(row["vs_lapack"]) < (1e-9 if row["dtype"] in ("float64", "complex128") else 1e-2), row
        assert float(row["vendor_error"]) < 30, row


@pytest.mark.parametrize(
    ("flags", "results"),
    [
        (f"--dtype {','.join(DTYPES)},float16", ["float64", "float32", "complex128", "complex64", "float32"]),
        ("--dtype float64,bfloat16 --to float16", ["float16", "float16"]),
        ("--dtype float32 --to bfloat16", ["bfloat16"]),
    ],
)
def test_astype_has_no_rival(measure, device, flags, results):
    rows = measure(f"--device {device} --operation astype --sizes 32 --batch 12 {flags}")
    assert [(row["variant"], row["check"], row["vendor_ms"]) for row in rows] == [
        (f"to={dtype}", "ok", "") for dtype in results
    ]


def test_what_rivals_are_timed_with(measure):
    flags = "--dtype float64 --sizes 32,33 --batch 3"
    rows = measure(f"--operation cholesky,det,positive_solve_with_report {flags}")
    rows += measure(f"--operation least_squares --loop-limit 0 {flags}")
    assert [row["vendor_call"] for row in rows] == [
        *("potrf loop", "copy + potrf loop", "getrf loop", "copy + getrf loop"),
        *("our positive_solve", "our positive_solve", "gels loop (first 1)", "copy + gels loop (first 1)"),
    ]


@pytest.mark.parametrize(
    ("operation", "elements"), [("cholesky", 10 + 16), ("triangular_solve", 10 + 4 + 4), ("least_squares", 32 + 8 + 4)]
)
def test_the_floor_counts_what_is_read_and_written(measure, operation, elements):
    (row,) = measure(f"--operation {operation} --dtype float64 --sizes 4 --batch 1 --no-vendor")
    assert float(row["gb_s"]) * float(row["ms"]) * 1e6 == pytest.approx(8 * elements + 4, rel=1e-4)


def test_a_sweep_goes_on_after_a_fault(bench, tmp_path):
    faulty = tmp_path / "faulty"
    faulty.write_text(
        f"""#!/bin/sh\n'{bench}' "$@" | sed '/^inverse.*,5,/,$d'\ncase "$*" in *inverse*) exit 2;; esac\n"""
    )
    faulty.chmod(0o755)
    flags = ["--parts=solvers", "--operation", "cholesky,inverse,det", "--sizes=4,5", "--dtype=float64", "--batch=2"]
    result = run_script("sweep.py", "cpu", tmp_path / "rows.csv", f"--bench={faulty}", *flags)
    assert result.returncode == 2
    assert "failed in solvers-all" in result.stderr
    rows = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert [f"{row['operation']} {row['n']}" for row in rows] == [
        "cholesky 4",
        "cholesky 5",
        "inverse 4",
        "det 4",
        "det 5",
    ]


@pytest.mark.parametrize(
    ("rows", "status", "line"),
    [
        (["positive_solve,2,2,ok", "positive_solve,32,32,ok"], 0, "positive_solve, n <= 32: mean speed-up 8.00 4 met"),
        (["positive_solve,2,2,ok", "positive_solve,32,32,ok"], 0, "2.00 positive_solve float64 n=2: 1.000 ms; call"),
        (["inverse,8,1.9,ok", "inverse,33,50,ok"], 3, "inverse, n <= 32: mean speed-up 1.90 2 MISSED 1"),
        (["cholesky,8192,0.9,ok", "cholesky,33,9,ok"], 3, "cholesky, n > 32: least speed-up 0.90 0.95 MISSED 2"),
        (["solve_with_report,8,0.5,ok", "det,8,0.1,ok"], 0, "solve_with_report, n <= 32: most time/plain 2.00 3 met"),
        (["solve_with_report,64,0.25,ok", "solve_with_report,96,1,ok"], 3, "4.00 solve_with_report float64 n=64"),
    ],
)
def test_targets_follow_from_the_rows(tmp_path, rows, status, line):
    (tmp_path / "rows.csv").write_text(table_of(rows))
    result = run_script("targets.py", tmp_path / "rows.csv")
    assert line in " ".join(result.stdout.split())
    assert result.returncode == status
