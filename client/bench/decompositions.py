"""Times eigh, svd and qr through Python from host arrays, beside NumPy. Client, daemon and NumPy share one core.

PYTHONPATH=build/site LINALGD_BINARY=build/bin/linalgd python3 client/bench/decompositions.py
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # Before NumPy's BLAS starts its threads.

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import linalgd
import numpy as np

from rig import timed

SMALL = 16
SIZES = [*range(2, SMALL + 1), 24, 32, 48, 64, 96, 128, 256, 512, 1024]
MOST_BYTES = 32 << 20
# By name: a function that NumPy and the client both have, its keywords, and rows and columns as multiples of n.
CASES: dict[str, tuple[str, dict[str, Any], tuple[int, int]]] = {
    "eigh": ("eigh", {}, (1, 1)),
    "svd": ("svd", {}, (1, 1)),
    "qr": ("qr", {}, (1, 1)),
    "eigvalsh": ("eigvalsh", {}, (1, 1)),
    "svdvals": ("svd", {"compute_uv": False}, (1, 1)),
    "qr_r": ("qr", {"mode": "r"}, (1, 1)),
    "svd_tall": ("svd", {"full_matrices": False}, (4, 1)),
    "svd_wide": ("svd", {"full_matrices": False}, (1, 4)),
    "qr_tall": ("qr", {}, (4, 1)),
    "qr_wide": ("qr", {}, (1, 4)),
}


def matrices(function: str, shape: tuple[int, ...], dtype: str) -> Any:
    random = np.random.default_rng(1)
    a = random.standard_normal(shape) + (1j * random.standard_normal(shape) if "complex" in dtype else 0)
    return (a + a.conj().swapaxes(1, 2) if function.startswith("eig") else a).astype(dtype)


def check(function: str, a: Any, expected: Any, result: Any) -> None:
    """Factors must multiply out, and a lone result must be NumPy's. Only the first and last items are looked at."""
    ends = [0, -1]
    if isinstance(result, tuple):
        parts = [part[ends] for part in result]
        if function == "eigh":
            parts = [parts[1], parts[0], parts[1].conj().swapaxes(1, 2)]
        left = parts[0] * parts[1][:, None, :] if len(parts) == 3 else parts[0]
        got, wanted = left @ parts[-1], a[ends]
    else:
        got, wanted = result[ends], expected[ends]
    if not np.abs(got - wanted).max() <= np.sqrt(np.finfo(a.dtype).eps) * np.abs(wanted).max():
        raise RuntimeError(f"{function} is wrong for {a.dtype} of shape {a.shape}")


def measure(la: linalgd.Client, case: str, dtype: str, n: int, flags: argparse.Namespace) -> float:
    """Prints a row, and gives NumPy's time over ours. The batch is one that takes NumPy about `flags.seconds`."""
    function, keywords, (rows, columns) = CASES[case]
    theirs: Callable[[Any], Any] = partial(getattr(np.linalg, function), **keywords)
    item = (rows * n, columns * n)
    sample = matrices(function, (max(4096 // (n * n), 1), *item), dtype)
    each = min(timed(partial(theirs, sample), None, 2 if n < 256 else 1)) / len(sample)
    count = max(min(int(flags.seconds / each), MOST_BYTES // sample[0].nbytes), 1)
    a = matrices(function, (count, *item), dtype)
    ours = partial(getattr(la, function), a, **keywords)
    best = np.full(2, np.inf)
    for _ in range(flags.repeats):  # In turns, so that a busy moment hurts both.
        start = time.perf_counter()
        expected = theirs(a)
        elapsed = time.perf_counter() - start
        best = np.minimum(best, [elapsed, *timed(ours, partial(check, function, a, expected), 1)])
    micros = best / count * 1e6
    print(f"{case:10}{dtype:12}{n:5}{count:8}{micros[0]:14.3f}{micros[1]:14.3f}{best[0] / best[1]:8.2f}", flush=True)
    return float(best[0] / best[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--dtypes", nargs="+", default=["float64", "float32", "complex128"])
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, metavar="N", help="the shorter side")
    parser.add_argument("--seconds", type=float, default=0.05, help="about what NumPy takes for a batch")
    parser.add_argument("--repeats", type=int, default=3, help="the best counts")
    flags = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Later threads and the daemon inherit it.
    print(f"NumPy {np.__version__}; times are microseconds for an item")
    print(f"{'case':10}{'dtype':12}{'n':>5}{'items':>8}{'NumPy':>14}{'linalgd':>14}{'ratio':>8}")
    with linalgd.local("--threads=1", "--device=cpu") as la:
        ratios = {
            (case, dtype): {n: measure(la, case, dtype, n, flags) for n in flags.sizes}
            for dtype in flags.dtypes
            for case in flags.cases
        }
    print(f"\n{'geometric mean of ratios':26}{f'n <= {SMALL}':>10}{'larger':>10}   least")
    for (case, dtype), by_size in ratios.items():
        groups = [[ratio for n, ratio in by_size.items() if (n <= SMALL) == small] for small in (True, False)]
        means = "".join(f"{geometric_mean(group):10.2f}" if group else " " * 10 for group in groups)
        least, at = min((ratio, n) for n, ratio in by_size.items())
        print(f"{case:10}{dtype:16}{means}   {least:.2f} at n = {at}")


if __name__ == "__main__":
    main()
