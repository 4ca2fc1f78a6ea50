#!/usr/bin/env python3
"""Runs linalg-bench on all that the targets cover, kron and trace, into one CSV, and judges it as targets.py does.

Flags after the CSV that are not listed here, such as --bytes 256MiB, go to linalg-bench, and replace
a part's own.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rows import PEER_OPERATIONS, peers_path, read_rows
from targets import REPORTS, SMALL_SOLVER_SPEEDUPS, SOLVERS, report

REAL = "--dtype float32,float64"
COMPLEX = "--dtype complex64,complex128"
ALL = "--dtype float32,float64,complex64,complex128"
LU = "solve,lu_factor,lu_solve"
EVERY_OPERATION = f"gemm,gemv,dgmm,add,swap_rows,{LU}"
SMALL = "--pattern grid2d:8,grid2d:32,grid3d:16,random:64:16,uneven:1000:10"
LARGE = "--pattern grid2d:1200,grid3d:110,uneven:1000000:10 --batch 1"
TRIANGULAR = "--operation sparse_triangular_solve,ilu0,ic0 --dtype float64"
SYSTEMS = "file:SYSTEMS"  # Stands for those of --systems.
ITERATION = f"--dtype float64 --pattern {SYSTEMS} --rtol 1e-10"
SMALL_SOLVERS = f"--operation {','.join([*SMALL_SOLVER_SPEEDUPS, *REPORTS])} {ALL}"
EVERY_SOLVER = f"--operation {','.join([*SOLVERS, *REPORTS])} {ALL}"
BRIEFLY = "--repeats 5 --time-limit 5 --loop-limit 10"
WITH_VECTORS = "eigh,svd,qr,expm"
DECOMPOSING = "--repeats 3 --time-limit 6 --loop-limit 3"
FEW_TYPES = "--dtype float32,float64,complex128"
FORMS = f"{FEW_TYPES} --bytes 256MiB {DECOMPOSING}"
MEDIUM = "33,40,47,56,64,79,96,113,128"
ON_ONE_CORE = "--bytes 1MiB --time-limit 100"
GROUPS = ("solvers", "sparse", "decompositions", "forms")
BATCH_FLAGS = {"--bytes", "--batch"}

# The flags of each part, by device.
PARTS = {
    "gpu": {
        "small-lu": f"--operation {LU} {ALL} --sizes 2:32",
        "medium-solve": f"--operation solve {ALL} --sizes 33,40:256:8,54",
        "products": f"--operation gemm,gemv {ALL} --sizes 2:33,40:256:8",
        "dgmm": f"--operation dgmm {ALL} --sizes 2:32,40:256:8",
        "medium-lu": f"--operation lu_factor,lu_solve {ALL} --sizes 33,48,64,96,128,144,192,256",
        "kron": f"--operation kron,trace {ALL} --sizes 2,3,8,16,32",
        "moves": f"--operation add,swap_rows {ALL} --sizes 2,3,8,32,54,128,256",
        "many-rhs": f"--operation solve,lu_solve {REAL} --sizes 8,32,64,256,1024 --rhs 4,64",
        "large": f"--operation {EVERY_OPERATION} {REAL} --sizes 264,512,1024,2048,4096,8192",
        "large-complex": f"--operation {EVERY_OPERATION} {COMPLEX} --sizes 512,4096",
        "sparse-products": f"--operation sparse_gemv {REAL} {SMALL},{SYSTEMS}",
        "sparse-ilu": "--operation ilu0 --dtype float64 --pattern grid2d:16,random:64:16 --batch 10000",
        "sparse-systems": f"--operation iterative_solve,ilu0 {ITERATION} --batch 10000",
        "sparse-large-products": f"--operation sparse_gemv,sparse_gemm {REAL} {LARGE} --rhs 16",
        "sparse-large-triangular": f"{TRIANGULAR} {LARGE}",
        "solvers-small": f"{SMALL_SOLVERS} --sizes 2:32 --bytes 512MiB {BRIEFLY}",
        "solvers-medium": f"{EVERY_SOLVER} --sizes 33,48,64,96,128,256 --bytes 256MiB {BRIEFLY}",
        "solvers-large": f"{EVERY_SOLVER} --sizes 512,1024,2048,4096,8192 --bytes 128MiB {BRIEFLY}",
        "quick-solvers": f"{EVERY_SOLVER} --sizes 3,8,16,32,48,128,512,2048 --bytes 128MiB {BRIEFLY}",
        "decompositions-small": f"--operation {WITH_VECTORS},eig {ALL} --sizes 2:32 --bytes 256MiB {DECOMPOSING}",
        "decompositions-medium": f"--operation {WITH_VECTORS} {ALL} --sizes {MEDIUM} --bytes 256MiB {DECOMPOSING}",
        "decompositions-medium-eig": f"--operation eig {ALL} --sizes 33,64,128 --bytes 64MiB {DECOMPOSING}",
        "decompositions-bands": f"--operation solve_banded {REAL} --sizes 16,31,64,100,256,511,1024 --bytes 512MiB",
        "decompositions-large": f"--operation {WITH_VECTORS} {FEW_TYPES} --sizes 192,512 --batch 32 {DECOMPOSING}",
        "decompositions-few": f"--operation {WITH_VECTORS} {FEW_TYPES} --sizes 8,64,256,1024 --batch 1 {DECOMPOSING}",
        "forms-values": f"--operation eigvalsh,svdvals,eigvals --sizes 3,8,16,32,64 {FORMS}",
        "forms-r": f"--operation qr --mode r --sizes 3,16,64 {FORMS}",
        "forms-tall": f"--operation svd,svdvals,qr --rows 100 --full-matrices false --sizes 3,16,48 {FORMS}",
        "forms-wide": f"--operation svd,qr --rows 6 --full-matrices false --sizes 16,200 {FORMS}",
        "forms-few": f"--operation {WITH_VECTORS} {REAL} --sizes 4,32,128 --batch 16 {DECOMPOSING}",
    },
    "cpu": {
        "small-solve": f"--operation solve {ALL} --sizes 2:32 --bytes 8MiB --time-limit 100",
        "kron": f"--operation kron,trace {ALL} --sizes 2,3,8,16,32 --bytes 8MiB --time-limit 100",
        "one-core": f"--operation gemm,lu_factor {REAL} --sizes 2048 --batch 1 --time-limit 1000",
        "two-cores": f"--operation gemm,lu_factor {REAL} --sizes 2048 --batch 1 --time-limit 1000 --threads 2",
        "sparse-products": f"--operation sparse_gemv {REAL} {SMALL},{SYSTEMS}",
        "sparse-ilu": "--operation ilu0 --dtype float64 --pattern grid2d:16,random:64:16 --batch 1000",
        "sparse-systems": f"--operation iterative_solve,ilu0 {ITERATION} --batch 1000",
        "sparse-large-products": f"--operation sparse_gemv,sparse_gemm {REAL} {LARGE} --rhs 16 --time-limit 200",
        "sparse-large-triangular": f"{TRIANGULAR} {LARGE} --time-limit 200",
        "solvers-all": f"{EVERY_SOLVER} --sizes 4,16,32,128,512 --bytes 8MiB --time-limit 100",
        "decompositions-all": f"--operation {WITH_VECTORS},eig {ALL} --sizes 2,3,4,8,16,32,128,512 {ON_ONE_CORE}",
        "decompositions-bands": f"--operation solve_banded {REAL} --sizes 16,128,1024 {ON_ONE_CORE}",
        "forms-values": f"--operation eigvalsh,svdvals,eigvals {REAL} --sizes 3,16,128 {ON_ONE_CORE}",
        "forms-tall": f"--operation svd,qr {REAL} --rows 100 --full-matrices false --sizes 3,16,200 {ON_ONE_CORE}",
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


def pack_systems(files: list[Path] | None, parent: Path) -> str | None:
    """Gives their --pattern, which is named after the matrices' file."""
    if not files:
        return None
    from pack import pack  # Nothing else needs SciPy.

    folder = parent / files[0].stem.replace(",", "_")
    pack(folder, *files)
    return f"file:{folder}"


def with_systems(flags: list[str], systems: str | None) -> list[str]:
    """Without systems, a part that has no other pattern gets no flags."""
    if systems:
        return [flag.replace(SYSTEMS, systems) for flag in flags]
    return [] if SYSTEMS in flags else [flag.replace(f",{SYSTEMS}", "") for flag in flags]


def resumed(command: list[str], begun: set[str]) -> list[str]:
    """The command for the operations that gave no row, but for the first if none did. Empty if there are none."""
    if "--operation" not in command[:-1]:
        return []
    place = command.index("--operation") + 1
    operations = command[place].split(",")
    rest = operations[max(len(begun.intersection(operations)), 1) :]
    return [*command[:place], ",".join(rest), *command[place + 1 :]] if rest else []


def run_part(command: list[str], failures: list[int]) -> Iterator[str]:
    """A fault on a GPU ends the process, so a new one takes the operations that are left."""
    while command:
        begun = set()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bench:
            for line in bench.stdout or []:
                begun.add(line.partition(",")[0])
                yield line
        if bench.returncode in (0, 1):
            return
        failures.append(bench.returncode)
        command = resumed(command, begun)


def run_parts(commands: dict[str, list[str]], failed: list[str]) -> Iterator[str]:
    """Yields one header, and the rows as they come. A wrong result shows in its row; other failures go to `failed`."""
    header = None
    for name, command in commands.items():
        start = time.monotonic()
        failures: list[int] = []
        for line in run_part(command, failures):
            if line != header:
                yield line
            header = header or line
        if failures:
            failed.append(name)
        print(f"{name} took {time.monotonic() - start:.1f} s\n", file=sys.stderr)


def save(lines: Iterator[str], path: Path) -> None:
    """A sweep that fails at once leaves the file alone, and one that is cut short keeps its rows."""
    header = next(lines, None)
    if header is None:
        raise ChildProcessError("no part gave any row")
    peers_path(path).unlink(missing_ok=True)
    with path.open("w", buffering=1) as table:
        table.write(header)
        table.writelines(lines)


def run_peers(path: Path) -> list[str]:
    """Gives those that failed."""
    if not any(row.operation in PEER_OPERATIONS for row in read_rows(path)):
        return []
    from peers import time_peers  # Nothing else needs NumPy.

    start = time.monotonic()
    failed = time_peers(path)
    print(f"the peers took {time.monotonic() - start:.1f} s\n", file=sys.stderr)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("device", choices=PARTS)
    parser.add_argument("csv", type=Path, help="where to write the rows")
    built = Path(__file__).resolve().parents[2] / "build/bin/linalg-bench"
    parser.add_argument("--bench", default=str(built), help="the program to run, if not build/bin/linalg-bench")
    listed = "; ".join(f"{device}: {', '.join(parts)}" for device, parts in PARTS.items())
    parser.add_argument("--parts", help=f"dense, {', '.join(GROUPS)}, or some of these. {listed}")
    parser.add_argument("--systems", type=Path, nargs=2, metavar=("A", "B"), help="sparse ones, as for pack.py")
    parser.add_argument("--no-peers", action="store_true", help="leave out the libraries of peers.py")
    options, bench_flags = parser.parse_known_args()
    parts = PARTS[options.device]
    groups = {group: [name for name in parts if name.startswith(f"{group}-")] for group in GROUPS}
    groups["dense"] = [name for name in parts if name.partition("-")[0] not in (*GROUPS, "quick")]
    words = (options.parts or "dense,solvers,sparse,decompositions").split(",")
    names = [name for word in words for name in groups.get(word, [word])]
    if unknown := [name for name in names if name not in parts]:
        parser.error(f"the parts for the {options.device} are {', '.join(parts)}, but got {', '.join(unknown)}")

    bench = [options.bench, "--csv", "--device", options.device]
    failed: list[str] = []
    try:
        with tempfile.TemporaryDirectory() as folder:
            systems = pack_systems(options.systems, Path(folder))
            commands = {}
            for name in names:
                if flags := with_systems(merge_flags(parts[name], bench_flags), systems):
                    commands[name] = bench + flags
                else:
                    print(f"{name} is skipped, since it needs --systems\n", file=sys.stderr)
            save(run_parts(commands, failed), options.csv)
        if not options.no_peers and "--no-vendor" not in bench_flags:
            failed += run_peers(options.csv)
        status = report(read_rows(options.csv))
    except (ImportError, OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    if failed:
        parser.exit(2, f"{parser.prog}: the sweep failed in {', '.join(failed)}\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
