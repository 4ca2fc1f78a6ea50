#!/usr/bin/env python3
"""Runs linalg-bench on all that the kernels' targets cover, into one CSV, and judges it as targets.py does.

Flags after the CSV that are not listed here, such as --bytes 256MiB, go to linalg-bench, and replace
a part's own.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rows import read_rows
from targets import report

REAL = "--dtype float32,float64"
COMPLEX = "--dtype complex64,complex128"
ALL = "--dtype float32,float64,complex64,complex128"
LU = "solve,lu_factor,lu_solve"
EVERY_OPERATION = f"gemm,gemv,dgmm,add,swap_rows,{LU}"
BATCH_FLAGS = {"--bytes", "--batch"}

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


def merge_flags(own: str, given: list[str]) -> list[str]:
    """Each of a part's own flags has one value."""
    replaced = {flag.partition("=")[0] for flag in given}
    if replaced & BATCH_FLAGS:
        replaced |= BATCH_FLAGS
    words = own.split()
    kept = [(flag, value) for flag, value in zip(words[::2], words[1::2], strict=True) if flag not in replaced]
    return [*(word for pair in kept for word in pair), *given]


def run_parts(commands: dict[str, list[str]]) -> Iterator[str]:
    """Yields one header, and the rows as they come. A wrong result shows in its row; any other failure is raised."""
    header = None
    for name, command in commands.items():
        start = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bench:
            for line in bench.stdout or []:
                if line != header:
                    yield line
                header = header or line
        if bench.returncode not in (0, 1):
            raise ChildProcessError(f"linalg-bench failed in the part {name}")
        print(f"{name} took {time.monotonic() - start:.1f} s\n", file=sys.stderr)


def save(lines: Iterator[str], path: Path) -> None:
    """A sweep that fails at once leaves the file alone, and one that is cut short keeps its rows."""
    header = next(lines, "")
    with path.open("w", buffering=1) as table:
        table.write(header)
        table.writelines(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("device", choices=PARTS)
    parser.add_argument("csv", type=Path, help="where to write the rows")
    built = Path(__file__).resolve().parents[2] / "build/bin/linalg-bench"
    parser.add_argument("--bench", default=str(built), help="the program to run, if not build/bin/linalg-bench")
    parser.add_argument("--parts", help="; ".join(f"{device}: {','.join(parts)}" for device, parts in PARTS.items()))
    options, bench_flags = parser.parse_known_args()
    parts = PARTS[options.device]
    names = options.parts.split(",") if options.parts else list(parts)
    if unknown := [name for name in names if name not in parts]:
        parser.error(f"the parts for the {options.device} are {', '.join(parts)}, but got {', '.join(unknown)}")

    bench = [options.bench, "--csv", "--device", options.device]
    try:
        save(run_parts({name: bench + merge_flags(parts[name], bench_flags) for name in names}), options.csv)
        return report(read_rows(options.csv))
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
