#!/usr/bin/env python3
"""Runs linalg-bench on all that the kernels' targets cover, into one CSV, and judges it as targets.py does.

Flags after the CSV that are not listed here, such as --bytes 256MiB, go to linalg-bench.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from typing import TextIO

from rows import read_rows
from targets import report

REAL = "--dtype float32,float64"
COMPLEX = "--dtype complex64,complex128"
ALL = "--dtype float32,float64,complex64,complex128"
LU = "solve,lu_factor,lu_solve"
EVERY_OPERATION = f"gemm,gemv,dgmm,add,swap_rows,{LU}"

# The flags of each part, by device.
PARTS = {
    "gpu": {
        "small-lu": f"--operation {LU} {ALL} --sizes 2:32",
        "medium-solve": f"--operation solve {ALL} --sizes 33,40:256:8,54",
        "products": f"--operation gemm,gemv {ALL} --sizes 2:33,40:256:8",
        "dgmm": f"--operation dgmm {ALL} --sizes 2:32,40:256:8",
        "medium-lu": f"--operation lu_factor,lu_solve {ALL} --sizes 33,48,64,96,128,144,192,256",
        "moves": f"--operation add,swap_rows {ALL} --sizes 2,3,8,32,54,128,256",
        "many-rhs": f"--operation solve,lu_solve {REAL} --sizes 8,32,64,256,1024 --rhs 4,64",
        "large": f"--operation {EVERY_OPERATION} {REAL} --sizes 264,512,1024,2048,4096,8192",
        "large-complex": f"--operation {EVERY_OPERATION} {COMPLEX} --sizes 512,4096",
    },
    "cpu": {
        "small-solve": f"--operation solve {ALL} --sizes 2:32 --bytes 8MiB --time-limit 100",
        "one-core": f"--operation gemm,lu_factor {REAL} --sizes 2048 --batch 1 --time-limit 1000",
        "two-cores": f"--operation gemm,lu_factor {REAL} --sizes 2048 --batch 1 --time-limit 1000 --threads 2",
    },
}


def run_part(command: list[str], table: TextIO) -> bool:
    """Appends the rows as they come, so that a sweep that is cut short keeps them. Returns whether all went well."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bench:
        for number, line in enumerate(bench.stdout or []):
            if number > 0 or table.tell() == 0:
                print(line, end="", file=table, flush=True)
    return bench.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("device", choices=PARTS)
    parser.add_argument("csv", type=Path, help="where to write the rows")
    parser.add_argument("--bench", type=Path, default=Path(__file__).resolve().parents[2] / "build/bin/linalg-bench")
    parser.add_argument("--parts", help="; ".join(f"{device}: {','.join(parts)}" for device, parts in PARTS.items()))
    options, bench_flags = parser.parse_known_args()
    parts = PARTS[options.device]
    names = options.parts.split(",") if options.parts else list(parts)
    if unknown := [name for name in names if name not in parts]:
        parser.error(f"the parts for the {options.device} are {', '.join(parts)}, but got {', '.join(unknown)}")

    failed = []
    try:
        with options.csv.open("w") as table:
            for name in names:
                start = time.monotonic()
                command = [str(options.bench), "--csv", "--device", options.device, *parts[name].split(), *bench_flags]
                if not run_part(command, table):
                    failed.append(name)
                print(f"{name} took {time.monotonic() - start:.1f} s\n", file=sys.stderr)
    except OSError as error:
        parser.error(str(error))
    status = report(read_rows(options.csv))
    if failed:
        print(f"FAILED: {', '.join(failed)}")
    return 1 if failed else status


if __name__ == "__main__":
    sys.exit(main())
