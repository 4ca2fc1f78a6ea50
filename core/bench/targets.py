#!/usr/bin/env python3
"""Prints the figures of a sweep beside their targets. Exits with 1 for a wrong result, or 3 for a missed target."""

import argparse
import sys
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from rows import Row, read_rows

REAL = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
JACOBI_BICGSTAB = "bicgstab jacobi rtol=1e-10"
WORST_ROWS_LISTED = 20

Ratio = Callable[[Row], float | None]


def speedup(row: Row) -> float | None:
    return row.speedup


def over_floor(row: Row) -> float:
    return row.over_floor


@dataclass(frozen=True)
class Target:
    title: str
    rows: list[Row]
    bound: float
    combine: Callable[[Iterable[float]], float] = geometric_mean
    ratio: Ratio = speedup

    def ratios(self, dtype: str | None = None) -> list[tuple[float, Row]]:
        return [(r, row) for row in self.rows if dtype in (None, row.dtype) and (r := self.ratio(row)) is not None]

    def figure(self, dtype: str | None = None) -> float:
        return self.combine(ratio for ratio, _ in self.ratios(dtype))

    def meets(self, ratio: float) -> bool:
        return ratio <= self.bound if self.ratio is over_floor else ratio >= self.bound

    def missed(self) -> bool:
        return bool(self.ratios()) and not self.meets(self.figure())


def select(
    rows: list[Row], operation: str, sizes: Container[int], dtypes: Container[str] = REAL + COMPLEX
) -> list[Row]:
    return [row for row in rows if row.operation == operation and row.n in sizes and row.dtype in dtypes and row.plain]


def dense_targets(rows: list[Row]) -> list[Target]:
    small, tiny = range(2, 33), range(2, 17)
    real_solves = select(rows, "solve", small, REAL)
    targets = [
        Target("solve, real, n <= 32: mean speed-up", real_solves, 8),
        Target("solve, real, n <= 32: least speed-up", real_solves, 4, min),
        Target(
            "solve, real, n = 4, 8, 16: most time/floor", select(rows, "solve", (4, 8, 16), REAL), 2, max, over_floor
        ),
        Target("solve, complex, n <= 32: mean speed-up", select(rows, "solve", small, COMPLEX), 4),
        Target("solve, n = 33 to 128: mean speed-up", select(rows, "solve", range(33, 129)), 3),
        Target("solve, n = 129 to 256: mean speed-up", select(rows, "solve", range(129, 257)), 1.5),
        Target("lu_factor, n <= 32: mean speed-up", select(rows, "lu_factor", small), 2),
        Target("lu_solve, n <= 32: mean speed-up", select(rows, "lu_solve", small), 4),
        Target("gemm, n <= 16: mean time/floor", select(rows, "gemm", tiny), 1.4, ratio=over_floor),
        Target("gemv, n <= 16: mean time/floor", select(rows, "gemv", tiny), 1.4, ratio=over_floor),
        Target("dgmm, n <= 256: mean time/floor", select(rows, "dgmm", range(2, 257)), 1.4, ratio=over_floor),
    ]
    covered = {row for target in targets for row in target.rows}
    return [*targets, Target("everything else: least speed-up", [row for row in rows if row not in covered], 0.95, min)]


def sparse_targets(rows: list[Row]) -> list[Target]:
    products = [row for row in rows if row.operation in ("sparse_gemv", "sparse_gemm") and row.batch > 1]
    many = [row for row in rows if row.batch >= 10_000]
    factorizations = [row for row in many if row.operation == "ilu0"]
    iterations = [row for row in many if row.pattern.startswith("isooctane") and row.variant == JACOBI_BICGSTAB]
    large = [row for row in rows if row.batch == 1 and row.n >= 1_000_000]
    return [
        Target("sparse products, batched: most time/floor", products, 1.5, max, over_floor),
        Target("ilu0, 10,000 items: least speed-up", factorizations, 20, min),
        Target("isooctane, 10,000 items: speed-up over dense LU", iterations, 2, min),
        Target("one large sparse matrix: least speed-up", large, 0.9, min),
    ]


def gpu_targets(rows: list[Row]) -> list[Target]:
    """Leaves out the dense or the sparse ones if no row is of that kind."""
    dense = [row for row in rows if not row.pattern]
    sparse = [row for row in rows if row.pattern]
    return (dense_targets(dense) if dense else []) + (sparse_targets(sparse) if sparse else [])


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
    if not ratios:
        print(f"{target.title:<48} {'':>6} {target.bound:>6}  not measured")
        return
    dtypes = dict.fromkeys(row.dtype for _, row in ratios)
    by_dtype = ", ".join(f"{dtype} {target.figure(dtype):.2f}" for dtype in dtypes)
    verdict = "MISSED" if target.missed() else "met"
    print(f"{target.title:<48} {target.figure():>6.2f} {target.bound:>6}  {verdict:<7} {len(ratios):>5}  {by_dtype}")


def print_worst_rows(target: Target) -> None:
    misses = [(ratio, row) for ratio, row in target.ratios() if not target.meets(ratio)]
    misses.sort(key=lambda miss: miss[0], reverse=target.ratio is over_floor)
    print(f"\n{target.title}: {len(misses)} of {len(target.ratios())} cases miss {target.bound}")
    for ratio, row in misses[:WORST_ROWS_LISTED]:
        vendor = f"; {row.vendor_call} {row.vendor_ms:.3f} ms" if row.vendor_ms else ""
        print(f"  {ratio:6.2f}  {row}: {row.ms:.3f} ms{vendor}")


def report(rows: list[Row]) -> int:
    """Prints the targets of each device that has rows, and returns the exit status."""
    targets = []
    for device, targets_of in (("gpu", gpu_targets), ("cpu", cpu_targets)):
        if own_rows := [row for row in rows if row.device == device]:
            print(f"{'on the ' + device.upper():<48} {'figure':>6} {'target':>6}  {'':<7} {'cases':>5}")
            for target in targets_of(own_rows):
                print_target(target)
                targets.append(target)
    missed = [target for target in targets if target.missed()]
    for target in missed:
        print_worst_rows(target)
    wrong = [row for row in rows if not row.right]
    for row in wrong:
        print(f"WRONG RESULT: {row}")
    return 1 if wrong else 3 if missed else 0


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
