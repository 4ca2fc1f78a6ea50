#!/usr/bin/env python3
"""Prints the figures of a sweep beside their targets. Exits with 1 for a wrong result, or 3 for a missed target.

Only the rows given are judged. Means are geometric and pool the dtypes; each dtype's own figure is printed beside them.
The isooctane target needs sweep.py's --systems, with the matrices in a file named isooctane*.
"""

import argparse
import sys
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from rows import PEER_OPERATIONS, Row, read_rows

REAL = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
JACOBI_BICGSTAB = "bicgstab jacobi rtol=1e-10"
WORST_ROWS_LISTED = 20
CLOSEST_ROWS_LISTED = 3
SOLVERS = ("cholesky", "positive_solve", "cholesky_solve", "triangular_solve", "inverse", "least_squares")
SMALL_SOLVER_SPEEDUPS = {"positive_solve": 4, "inverse": 2, "least_squares": 2}
REPORTS = ("solve_with_report", "positive_solve_with_report")
BEYOND_LU = (*SOLVERS, *REPORTS, "det", "slogdet", "astype")
DECOMPOSITIONS = (*PEER_OPERATIONS, "qr_raw", "pinv", "cond", "matrix_power", "solve_banded")
# The operation, its dtypes, and the mean speed-ups up to n = 32 and up to 128, and the least up to 32.
DECOMPOSITION_SPEEDUPS = (
    ("eigh", REAL, 10, 2, 3),
    ("eigh", COMPLEX, 5, 1, 1.5),
    ("svd", REAL, 40, 20, 10),
    ("svd", COMPLEX, 20, 10, 5),
    ("qr", REAL + COMPLEX, 10, 5, None),
    ("expm", REAL + COMPLEX, 8, 2, None),
    ("eig", REAL + COMPLEX, 100, 1, None),
)
MOST_FEW_ITEMS = 32
GPU_PEERS = 2
TITLE_WIDTH = 56


@dataclass(frozen=True)
class Target:
    title: str
    rows: list[Row]
    bound: float
    combine: Callable[[Iterable[float]], float] = geometric_mean
    ratio: Callable[[Row], float | None] = Row.speedup

    def ratios(self, dtype: str | None = None) -> list[tuple[float, Row]]:
        return [(r, row) for row in self.rows if dtype in (None, row.dtype) and (r := self.ratio(row)) is not None]

    def figure(self, dtype: str | None = None) -> float:
        return self.combine(ratio for ratio, _ in self.ratios(dtype))

    @property
    def is_ceiling(self) -> bool:
        return self.ratio in (Row.over_floor, Row.over_baseline)

    def meets(self, ratio: float) -> bool:
        return ratio <= self.bound if self.is_ceiling else ratio >= self.bound

    def missed(self) -> bool:
        return bool(self.ratios()) and not self.meets(self.figure())


def select(
    rows: list[Row], operation: str, sizes: Container[int], dtypes: Container[str] = REAL + COMPLEX
) -> list[Row]:
    return [row for row in rows if row.operation == operation and row.n in sizes and row.dtype in dtypes and row.plain]


def dense_targets(rows: list[Row]) -> list[Target]:
    small, tiny = range(2, 33), range(2, 17)
    real_solves = select(rows, "solve", small, REAL)
    powers_of_two = select(rows, "solve", (4, 8, 16), REAL)
    targets = [
        Target("solve, real, n <= 32: mean speed-up", real_solves, 8),
        Target("solve, real, n <= 32: least speed-up", real_solves, 4, min),
        Target("solve, real, n = 4, 8, 16: most time/floor", powers_of_two, 2, max, Row.over_floor),
        Target("solve, complex, n <= 32: mean speed-up", select(rows, "solve", small, COMPLEX), 4),
        Target("solve, n = 33 to 128: mean speed-up", select(rows, "solve", range(33, 129)), 3),
        Target("solve, n = 129 to 256: mean speed-up", select(rows, "solve", range(129, 257)), 1.5),
        Target("lu_factor, n <= 32: mean speed-up", select(rows, "lu_factor", small), 2),
        Target("lu_solve, n <= 32: mean speed-up", select(rows, "lu_solve", small), 4),
        Target("gemm, n <= 16: mean time/floor", select(rows, "gemm", tiny), 1.4, ratio=Row.over_floor),
        Target("gemv, n <= 16: mean time/floor", select(rows, "gemv", tiny), 1.4, ratio=Row.over_floor),
        Target("dgmm, n <= 256: mean time/floor", select(rows, "dgmm", range(2, 257)), 1.4, ratio=Row.over_floor),
    ]
    covered = {row for target in targets for row in target.rows}
    return [*targets, Target("everything else: least speed-up", [row for row in rows if row not in covered], 0.95, min)]


def solver_targets(rows: list[Row]) -> list[Target]:
    small, larger = range(2, 33), range(33, 8193)
    targets = [
        Target(f"{operation}, n <= 32: mean speed-up", select(rows, operation, small), bound)
        for operation, bound in SMALL_SOLVER_SPEEDUPS.items()
    ]
    targets += [
        Target(f"{operation}, n > 32: least speed-up", select(rows, operation, larger), 0.95, min)
        for operation in SOLVERS
    ]
    for operation in REPORTS:
        for title, sizes in (("n <= 32", small), ("n > 32", larger)):
            reports = select(rows, operation, sizes)
            targets += [
                Target(f"{operation}, {title}: mean time/plain", reports, 3, ratio=Row.over_baseline),
                Target(f"{operation}, {title}: most time/plain", reports, 3, max, Row.over_baseline),
            ]
    return targets


def decomposition_targets(rows: list[Row]) -> list[Target]:
    many = [row for row in rows if row.batch > MOST_FEW_ITEMS]
    others = [row for row in rows if row.batch <= MOST_FEW_ITEMS or row.n > 128]
    targets = []
    for operation, dtypes, small_bound, medium_bound, least in DECOMPOSITION_SPEEDUPS:
        name = operation + (", real" if dtypes == REAL else ", complex" if dtypes == COMPLEX else "")
        small = select(many, operation, range(2, 33), dtypes)
        medium = select(many, operation, range(33, 129), dtypes)
        targets.append(Target(f"{name}, n <= 32: mean speed-up", small, small_bound))
        if least:
            targets.append(Target(f"{name}, n <= 32: least speed-up", small, least, min))
        targets.append(Target(f"{name}, n = 33 to 128: mean speed-up", medium, medium_bound))
        if operation != "eig":
            rest = select(others, operation, range(2, 1 << 17), dtypes)
            targets.append(Target(f"{name}, larger or few: mean speed-up", rest, 0.95))
    bands = select(many, "solve_banded", range(16, 1025))
    targets += [
        Target("tridiagonal, n = 16 to 1024: mean time/floor", bands, 2.5, ratio=Row.over_floor),
        Target("tridiagonal, n = 16 to 1024: mean speed-up", bands, 1.5),
    ]
    covered = {row for target in targets for row in target.rows}
    return [
        *targets,
        Target("other forms of decompositions: mean speed-up", [row for row in rows if row not in covered], 0.95),
    ]


def sparse_targets(rows: list[Row]) -> list[Target]:
    products = [row for row in rows if row.operation in ("sparse_gemv", "sparse_gemm") and row.batch > 1]
    many = [row for row in rows if row.batch >= 10_000]
    factorizations = [row for row in many if row.operation == "ilu0"]
    iterations = [row for row in many if row.pattern.startswith("isooctane") and row.variant == JACOBI_BICGSTAB]
    large = [row for row in rows if row.batch == 1 and row.n >= 1_000_000]
    return [
        Target("sparse products, batched: most time/floor", products, 1.5, max, Row.over_floor),
        Target("ilu0, 10,000 items: least speed-up", factorizations, 20, min),
        Target("isooctane, 10,000 items: speed-up over dense LU", iterations, 2, min),
        Target("one large sparse matrix: least speed-up", large, 0.9, min),
    ]


def gpu_targets(rows: list[Row]) -> list[Target]:
    """Leaves out those of a kind that has no row."""
    dense = [row for row in rows if not row.pattern and row.operation not in BEYOND_LU + DECOMPOSITIONS]
    solvers = [row for row in rows if row.operation in BEYOND_LU]
    sparse = [row for row in rows if row.pattern]
    decompositions = [row for row in rows if row.operation in DECOMPOSITIONS]
    kinds = (
        (dense_targets, dense),
        (solver_targets, solvers),
        (decomposition_targets, decompositions),
        (sparse_targets, sparse),
    )
    return [target for targets_of, own_rows in kinds if own_rows for target in targets_of(own_rows)]


def cpu_targets(rows: list[Row]) -> list[Target]:
    one_core = [row for row in rows if row.threads == 1]
    two_cores = [row for row in rows if row.threads == 2]
    one_core_ms = {str(row): row.ms for row in one_core}

    def scaling(row: Row) -> float | None:
        return one_core_ms[str(row)] / row.ms if str(row) in one_core_ms else None

    targets = [Target("solve, n <= 32, one core: mean speed-up", select(one_core, "solve", range(2, 33)), 6)]
    for operation in ("gemm", "lu_factor"):
        title = f"{operation}, n = 2048"
        targets += [
            Target(f"{title}, one core: least speed-up", select(one_core, operation, [2048]), 0.75, min),
            Target(f"{title}: least gain from two cores", select(two_cores, operation, [2048]), 1.7, min, scaling),
        ]
    return targets


def print_target(target: Target) -> None:
    ratios = target.ratios()
    title = target.title.ljust(TITLE_WIDTH)
    if not ratios:
        print(f"{title} {'':>6} {target.bound:>6}  not measured")
        return
    dtypes = dict.fromkeys(row.dtype for _, row in ratios)
    by_dtype = ", ".join(f"{dtype} {target.figure(dtype):.2f}" for dtype in dtypes)
    status = "MISSED" if target.missed() else "met"
    print(f"{title} {target.figure():>6.2f} {target.bound:>6}  {status:<7} {len(ratios):>5}  {by_dtype}")


def print_worst_rows(target: Target) -> None:
    ratios = sorted(target.ratios(), key=lambda pair: pair[0], reverse=target.is_ceiling)
    misses = sum(not target.meets(ratio) for ratio, _ in ratios)
    print(f"\n{target.title}: {misses} of {len(ratios)} cases miss {target.bound}")
    for ratio, row in ratios[: min(misses, WORST_ROWS_LISTED) if target.missed() else CLOSEST_ROWS_LISTED]:
        vendor = f"; {row.vendor_call} {row.vendor_ms:.3f} ms" if row.vendor_ms else ""
        print(f"  {ratio:6.2f}  {row}: {row.ms:.3f} ms{vendor}")


def report(rows: list[Row]) -> int:
    """Prints the targets of each device that has rows, and returns the exit status."""
    targets = []
    for device, targets_of in (("gpu", gpu_targets), ("cpu", cpu_targets)):
        if own_rows := [row for row in rows if row.device == device]:
            print(f"{'on the ' + device.upper():<{TITLE_WIDTH}} {'figure':>6} {'target':>6}  {'':<7} {'cases':>5}")
            for target in targets_of(own_rows):
                print_target(target)
                targets.append(target)
    for target in targets:
        if target.ratios():
            print_worst_rows(target)
    if lacking := sum(
        row.device == "gpu" and row.operation in PEER_OPERATIONS and row.peers < GPU_PEERS for row in rows
    ):
        print(f"\n{lacking} decompositions lack a time of PyTorch or of JAX, so their speed-ups may be too high")
    wrong = [row for row in rows if not row.right]
    for row in wrong:
        print(f"WRONG RESULT: {row}")
    return 1 if wrong else 3 if any(target.missed() for target in targets) else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, nargs="+", help="written by sweep.py or linalg-bench --csv")
    try:
        rows = [row for path in parser.parse_args().csv for row in read_rows(path)]
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not rows:
        parser.error("there are no rows to judge")
    return report(rows)


if __name__ == "__main__":
    sys.exit(main())
