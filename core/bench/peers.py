#!/usr/bin/env python3
"""Times PyTorch and JAX, or on the CPU NumPy, on the decompositions of a sweep. Their answers are not checked.

The times go to a CSV beside the sweep's, where targets.py finds them. The work is shared among processes, so that
they compile side by side, but only one computes at a time.
"""

import argparse
import contextlib
import csv
import fcntl
import functools
import multiprocessing
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from peer_libraries import LIBRARIES, Array, Library
from rows import PEER_COLUMNS, PEER_OPERATIONS, Row, peers_path, read_rows

PEERS = {"gpu": ["torch", "jax"], "cpu": ["numpy"]}
SECONDS = 0.003  # A run on part of a batch takes at least this long.
LONGEST_SECONDS = 0.25
WORTHWHILE_GAIN = 1.15
LARGEST_SMALL_ORDER = 32  # Libraries change their methods above it.


@dataclass(frozen=True)
class Timing:
    items: int
    seconds: float

    @property
    def per_item(self) -> float:
        return self.seconds / self.items


@functools.cache
def random_numbers(dtype: str) -> Array:
    """Of a prime length, so that repeating them does not soon repeat an item."""
    parts = np.random.default_rng().uniform(-1, 1, (2, 4_999_999))
    numbers: Array = parts[0] + 1j * parts[1] if dtype.startswith("complex") else parts[0]
    return numbers.astype(dtype)


def operand(row: Row, items: int) -> Array:
    """As linalg-bench makes it, but that a Hermitian one has only its lower triangle."""
    rows = next((int(word.removeprefix("rows=")) for word in row.variant.split() if word.startswith("rows=")), row.n)
    a = np.resize(random_numbers(row.dtype), (items, rows, row.n))
    if row.operation == "expm":
        a *= row.n**-0.5
    if row.operation in ("eigh", "eigvalsh") and np.iscomplexobj(a):
        a.imag[:, range(row.n), range(row.n)] = 0
    return a


@contextlib.contextmanager
def locked(file: TextIO) -> Iterator[None]:
    fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)


class Peer:
    def __init__(self, library: Library, table: TextIO) -> None:
        self.library = library
        self.table = table  # Its lock is the turn to compute.

    def time(self, row: Row, items: int) -> Timing:
        """The best of up to four runs, of which at least one is warm."""
        run = self.library.prepare(row.operation, row.variant.split(), operand(row, items))
        times: list[float] = []
        with locked(self.table):
            while len(times) < 2 or (len(times) < 4 and sum(times[1:]) < SECONDS):
                start = time.perf_counter()
                run()
                times.append(time.perf_counter() - start)
        return Timing(items, min(times))

    def measure(self, row: Row, saturated: Timing | None, failures: list[str]) -> Timing | None:
        """Multiplies the items until that gains little. `saturated` is where it ended for a slightly smaller order."""
        most = row.batch
        items = min(most, 2)
        if saturated:
            items = min(most, max(int(saturated.items * min(1, 3 * SECONDS / saturated.seconds)), 2))
        best = None
        while items > (best.items if best else 0):
            try:
                timing = self.time(row, items)
            except Exception as error:  # The libraries have no narrower kind in common.
                failures.append(f"{items} items: {' '.join(str(error).split())[:100] or type(error).__name__}")
                most = items = items // 4
                continue
            settled = timing.per_item * WORTHWHILE_GAIN > best.per_item if best else saturated is not None
            if timing.seconds >= SECONDS and (settled or timing.seconds > LONGEST_SECONDS):
                return min(timing, best or timing, key=lambda each: each.per_item)
            best = timing
            items = min(most, int(items * min(max(SECONDS / timing.seconds * 2, 4), 256)))
        return best

    def measure_all(self, rows: list[Row]) -> None:
        timings: dict[tuple[str, str, int], Timing] = {}
        for row in rows:
            failures: list[str] = []
            earlier = timings.get((row.operation, row.variant, row.n - 1)) if row.n <= LARGEST_SMALL_ORDER else None
            timing = self.measure(row, earlier, failures)
            if timing and row.batch > 1000:
                timings[row.operation, row.variant, row.n] = timing
            figures = [timing.items, f"{timing.per_item * row.batch * 1e3:.6g}"] if timing else ["", ""]
            csv.writer(self.table).writerow([*row.key, self.library.name, *figures, "; ".join(failures[:2])])
            self.table.flush()


def work(library: str, rows: list[Row], path: Path) -> None:
    with path.open("a", newline="") as table:
        try:
            loaded = LIBRARIES[library]()
        except (ImportError, RuntimeError) as error:
            sys.exit(f"{library} cannot be timed: {error}")
        Peer(loaded, table).measure_all(rows)


def time_peers(sweep: Path, libraries: list[str] | None = None) -> list[str]:
    """Gives the libraries whose processes failed."""
    rows = [row for row in read_rows(sweep, with_peers=False) if row.operation in PEER_OPERATIONS]
    path = peers_path(sweep)
    path.write_text(",".join(PEER_COLUMNS) + "\n")
    os.environ["OPENBLAS_NUM_THREADS"] = str(max([1, *(row.threads for row in rows)]))
    shares = defaultdict(list)
    for row in rows:
        for name in libraries or PEERS[row.device]:
            shares[name, row.dtype, row.operation if LIBRARIES[name].compiles else ""].append(row)
    context = multiprocessing.get_context("spawn")
    processes = [context.Process(name=name, target=work, args=(name, own, path)) for (name, *_), own in shares.items()]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return sorted({process.name for process in processes if process.exitcode != 0})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="written by sweep.py or linalg-bench --csv")
    parser.add_argument("--library", action="append", choices=LIBRARIES, help="only this one; may be repeated")
    options = parser.parse_args()
    try:
        failed = time_peers(options.csv, options.library)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if failed:
        parser.exit(2, f"{parser.prog}: {', '.join(failed)} failed\n")


if __name__ == "__main__":
    main()
