"""linalg-bench and its scripts on decompositions."""

import csv

import pytest

from bench_programs import DTYPES, run_script

SQUARE = "eigh,eigvalsh,eig,eigvals,svd,svdvals,qr,solve_banded"
HEADER = "operation,dtype,n,batch,vendor_ms,check,ms,floor_share,device,threads,rhs,variant,vendor_call\n"
PEERS_HEADER = "device,operation,dtype,n,variant,batch,peer,items,ms,failures\n"


@pytest.mark.parametrize(
    ("operations", "variant"),
    [
        (SQUARE, ""),
        (SQUARE, "--layout column --triangle upper --mode r --loop-limit 0"),
        ("svd,svdvals,qr", "--rows 9 --mode complete"),
        ("svd,qr", "--rows 9 --full-matrices false"),
    ],
)
def test_we_and_our_rivals_are_right(measure, device, operations, variant):
    flags = f"--operation {operations} --dtype {','.join(DTYPES)} --sizes 3,34 --batch 5 {variant}"
    rows = measure(f"--device {device} {flags}")
    assert len(rows) == len(operations.split(",")) * len(DTYPES) * 2
    for row in rows:
        assert row["check"] == "ok", row
        assert float(row["vendor_error"]) < 30, row


def test_a_wider_band_has_no_rival(measure, device):
    (row,) = measure(f"--device {device} --operation solve_banded --dtype float64 --sizes 20 --batch 5 --lower 3")
    assert (row["variant"], row["check"], row["vendor_ms"]) == ("lower=3 upper=1", "ok", "")


def test_a_sweep_times_the_peers(bench, tmp_path):
    flags = ["--parts=decompositions-all", "--operation=svd,expm", "--sizes=3,4", "--dtype=float64", "--batch=50"]
    result = run_script("sweep.py", "cpu", tmp_path / "rows.csv", f"--bench={bench}", *flags)
    assert result.returncode == 0, result.stderr
    peers = list(csv.DictReader((tmp_path / "rows-peers.csv").read_text().splitlines()))
    assert [f"{row['operation']} {row['n']}" for row in peers] == ["svd 3", "svd 4", "expm 3", "expm 4"]
    assert all(float(row["ms"]) > 0 and not row["failures"] for row in peers)


def test_a_peer_that_runs_out_of_memory_gets_fewer_items(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(
        "from unittest.mock import Mock\n"
        "__version__, cuda, linalg = '0', Mock(), Mock()\n"
        "def from_numpy(a):\n"
        "    if len(a) > 5:\n"
        "        raise MemoryError('no room')\n"
        "    return Mock()\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (tmp_path / "rows.csv").write_text(HEADER + "eigh,float64,3,8,,ok,1,1,gpu,,,,\n")
    result = run_script("peers.py", tmp_path / "rows.csv", "--library=torch")
    assert result.returncode == 0, result.stderr
    (row,) = csv.DictReader((tmp_path / "rows-peers.csv").read_text().splitlines())
    assert (row["items"], row["failures"]) == ("2", "8 items: no room")


@pytest.mark.parametrize(
    ("row", "peer_ms", "status", "line"),
    [
        ("eigh,float64,8,1000,20", "30", 0, "eigh, real, n <= 32: mean speed-up 20.00 10 met 1"),
        ("eigh,float64,8,1000,20", "9", 3, "9.00 eigh float64 n=8: 1.000 ms; JAX (first 7) 9.000 ms"),
        ("svd,complex64,33,1000,11", "", 0, "svd, complex, n = 33 to 128: mean speed-up 11.00 10 met 1"),
        ("svd,float32,8,1,0.9", "", 3, "svd, real, larger or few: mean speed-up 0.90 0.95 MISSED 1"),
        ("expm,float32,8,1000,", "9", 0, "expm, n <= 32: mean speed-up 9.00 8 met 1"),
        ("expm,float32,8,1000,", "9", 0, "1 decompositions lack a time of PyTorch or of JAX"),
        ("solve_banded,float64,16,1000,2", "", 0, "tridiagonal, n = 16 to 1024: mean time/floor 2.00 2.5 met 1"),
    ],
)
def test_targets_follow_from_the_fastest_rival(tmp_path, row, peer_ms, status, line):
    operation, dtype, n, batch, _ = row.split(",")
    (tmp_path / "rows.csv").write_text(f"{HEADER}{row},ok,1,0.5,gpu,,,,call\n")
    (tmp_path / "rows-peers.csv").write_text(f"{PEERS_HEADER}gpu,{operation},{dtype},{n},,{batch},JAX,7,{peer_ms},\n")
    result = run_script("targets.py", tmp_path / "rows.csv")
    assert line in " ".join(result.stdout.split())
    assert result.returncode == status
