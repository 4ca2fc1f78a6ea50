"""Times the functions of the array API standard on resident arrays, beside NumPy on one core or PyTorch on a GPU.

PYTHONPATH=build/site LINALGD_BINARY=build/bin/linalgd python3 client/bench/array_functions.py

A ratio is the peer's time over ours less one round trip. Functions that are only views in some library are left out,
as are the decompositions. Exits with 1 if a case fails or is wrong.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # Before NumPy's BLAS starts its threads.

import argparse
import csv
import math
import re
import resource
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import linalgd
import linalgd.array_api
import numpy as np

from array_libraries import PEERS, Library, add_library_flags, check, open_client, our_library
from rig import timed

SMALL = 1000
SAMPLE = 1009
SLOW = 0.8
FLOATS = ("float32", "float64")

# A case is an expression, in which a function of the standard needs no prefix. These are its matrices, which are made
# from two float64 ones, u and v, with elements from 0.1 to 0.9.
MATRICES = {
    "x": "typed(u, v)",
    "y": "typed(v, u)",
    "above_one": "astype(u + 1, dtype)",
    "signs": "astype(2 * round(u) - 1, dtype)",
    "shifts": "astype(v * 8, dtype)",
    "mask": "u < 0.5",
}
# Its other operands. Sorting and products take a part of the elements, so that a run stays short.
OPERANDS = {
    "flat": "reshape(x, (-1,))",
    "part": "flat[: m * n // 16]",
    "other_part": "reshape(y, (-1,))[: m * n // 16]",
    "ordered": "sort(part)",
    "band": "x[: m // 16 + 1, :]",
    "block": "asarray(x[: m // 4, : m // 4], copy=True)",
    "triples": "reshape(flat[: m * n // 12 * 3], (-1, 3))",
    "others": "reshape(flat[-(m * n // 12 * 3) :], (-1, 3))",
    "row": "y[0, :]",
    "rows": "astype(v[:, 0] * m, int64)",
    "columns": "astype(v[0, :] * n, int64)",
    "places": "astype(v * n, int64)",
    "scattered": "astype(reshape(v, (-1,))[: m * n // 16] * (m * n), int64)",
}
LAYOUTS: dict[str, Callable[[str, Any], Any]] = {
    "contiguous": lambda _, a: a,
    "strided": lambda _, a: a[:, ::2],
    "transposed": lambda _, a: a.mT,
    "broadcast": lambda name, a: a[:1, :] if name == "y" else a,
}

UNARY = """abs acos asin asinh atan atanh ceil cos cosh exp expm1 floor isfinite isinf isnan log log10 log1p log2
    negative reciprocal round sign signbit sin sinh sqrt square tan tanh trunc"""
BINARY = """add atan2 copysign divide equal floor_divide greater greater_equal hypot less less_equal logaddexp maximum
    minimum multiply nextafter not_equal pow remainder subtract"""
AXES = ("", ", axis=0", ", axis=1")


def calls(functions: str, *arguments: str) -> list[str]:
    return [f"{function}({each})" for function in functions.split() for each in arguments]


def reductions(functions: str, operand: str = "x") -> list[str]:
    return calls(functions, *(operand + axis for axis in AXES))


# Types, and the cases to run in each.
CASES: list[tuple[tuple[str, ...], list[str]]] = [
    (FLOATS, [*calls(UNARY, "x"), *calls(BINARY, "x, y"), "acosh(above_one)", "x * 2.0", "x ** 2"]),
    (FLOATS, ["clip(x, 0.3, 0.7)", "where(mask, x, y)"]),
    (FLOATS, [*reductions("argmax argmin count_nonzero max mean min sum"), *reductions("prod", "signs")]),
    (FLOATS, [*reductions("std var", "x, correction=0"), *reductions("linalg.vector_norm")]),
    (FLOATS, [*calls("cumulative_sum diff", "x, axis=0", "x, axis=1"), "cumulative_sum(flat, axis=0)"]),
    (FLOATS, calls("cumulative_prod", "signs, axis=0", "signs, axis=1")),
    (FLOATS, calls("sort argsort", "part, stable=True", "band, axis=0, stable=True", "band, axis=1, stable=True")),
    (FLOATS, ["searchsorted(ordered, other_part)", "flat[scattered]", "x[mask]", "take_along_axis(x, places, axis=1)"]),
    (FLOATS, ["take(x, rows, axis=0)", "take(x, columns, axis=1)"]),
    (FLOATS, ["index_add(x, rows, y)", "index_add(flat, scattered, part)"]),
    (FLOATS, ["assigned(x, s_[::2, :], y[::2, :])", "assigned(x, s_[:, 1], 0.0)", "assigned(x, mask, 0.0)"]),
    (FLOATS, [*calls("concat stack", "[x, y], axis=0", "[x, y], axis=1"), "tile(x, (2, 1))", "reshape(x.mT, (-1,))"]),
    (FLOATS, [*calls("roll repeat", "x, 2, axis=0", "x, 2, axis=1"), "tril(x)", "triu(x)", "asarray(x, copy=True)"]),
    (FLOATS, [*calls("zeros ones", "(m, n), dtype=dtype"), *calls("zeros_like ones_like", "x"), "full_like(x, 2.0)"]),
    (FLOATS, ["full((m, n), 2.0, dtype=dtype)", "eye(m, dtype=dtype)", "linspace(0, 1, m * n, dtype=dtype)"]),
    (FLOATS, ["astype(x, float16)", "astype(x, int32)", "astype(x, complex128)"]),
    (FLOATS, ["matmul(block, block)", "matmul(x, row)", "tensordot(block, block, axes=1)"]),
    (FLOATS, ["vecdot(x, y)", "vecdot(x, y, axis=0)", "linalg.outer(row, row)", "linalg.cross(triples, others)"]),
    (FLOATS, ["linalg.matrix_norm(x)", "linalg.matrix_norm(x, ord=1)", "linalg.vector_norm(x, ord=1, axis=1)"]),
    (FLOATS, ["linalg.trace(block)"]),
    (("float32",), ["astype(x, float64)"]),
    (("float64",), ["astype(x, float32)"]),
    (("int32", "int64"), [*calls("add multiply floor_divide remainder less", "x, y"), "sum(x)", "max(x, axis=0)"]),
    (("int32", "int64"), ["arange(m * n, dtype=dtype)", "astype(x, float32)", "sort(part, stable=True)"]),
    (("int32",), [*calls("bitwise_and bitwise_or bitwise_xor", "x, y"), "bitwise_invert(x)"]),
    (("int32",), calls("bitwise_left_shift bitwise_right_shift", "x, shifts")),
    (("int64",), [*calls("unique_all unique_counts unique_inverse unique_values", "part"), "isin(part, rows)"]),
    (("bool",), [*calls("logical_and logical_or logical_xor", "x, y"), "logical_not(x)", "nonzero(x)"]),
    (("bool",), [*reductions("all any count_nonzero"), "astype(x, float32)"]),
    (("complex128",), [*calls("abs conj exp sum", "x"), *calls("add multiply divide vecdot", "x, y")]),
    (("float16",), ["add(x, y)", "exp(x)", "sum(x, axis=1)", "astype(x, float32)"]),
]
# Large inputs have the other layouts for these functions alone, unless --every-layout is given.
TYPICAL = re.compile(r"(add|less|exp|where|sum|max|argmax|cumulative_sum|concat|asarray|vecdot)\(")


class Case(NamedTuple):
    elements: int
    dtype: str
    layout: str
    expression: str

    def __str__(self) -> str:
        return f"{self.expression:48}{self.dtype:12}{self.layout:12}{self.elements:10}"


def list_cases(elements: int, every_layout: bool) -> Iterator[Case]:
    for dtypes, expressions in CASES:
        for expression in expressions:
            names = set(re.findall(r"\w+", expression))
            layouts = ["contiguous"]
            varies = names & MATRICES.keys() and not names & OPERANDS.keys()
            if varies and (every_layout or (dtypes == FLOATS and TYPICAL.match(expression))):
                layouts += ["strided", "transposed", *(["broadcast"] if "x, y)" in expression else [])]
            yield from (Case(elements, dtype, layout, expression) for dtype in dtypes for layout in layouts)


def assigned(xp: Any, x: Any, key: Any, values: Any) -> Any:
    """Assigns to a copy, since linalgd leaves the old value to whatever else refers to it."""
    result = xp.asarray(x, copy=True)
    result[key] = values
    return result


class Scope(dict[str, Any]):
    """What the names in an expression mean, for one library, type and layout. Operands are made on first use."""

    def __init__(self, library: Library, u: Any, v: Any, dtype: str, layout: str) -> None:
        xp = library.xp
        super().__init__(u=u, v=v, m=u.shape[0], n=u.shape[1], dtype=getattr(xp, dtype), typed=self.typed, s_=np.s_)
        self.update(index_add=library.index_add, assigned=partial(assigned, xp))
        self.library, self.dtype, self.layout = library, dtype, layout

    def typed(self, u: Any, v: Any) -> Any:
        if self.dtype == "bool":
            return u < 0.5
        if self.dtype == "complex128":
            return u + 1j * v
        return self.library.xp.astype(u * 65536 if "int" in self.dtype else u, self["dtype"])

    def __missing__(self, name: str) -> Any:
        recipe = (MATRICES | OPERANDS).get(name)
        value = eval(recipe, {}, self) if recipe else getattr(self.library.xp, name)
        if recipe:
            self.library.finish(value)
        self[name] = LAYOUTS[self.layout](name, value) if name in MATRICES else value
        return self[name]

    def measure(self, expression: str) -> tuple[float, list[tuple[tuple[int, ...], Any]]]:
        """The best time after a warm-up, and the shape and a sample of each result."""
        code = compile(expression, "<case>", "eval")

        def work() -> tuple[Any, ...]:
            result = eval(code, {}, self)
            results = result if isinstance(result, tuple) else (result,)
            self.library.finish(*results)
            return results

        samples = []
        for result in work():
            flat = self.library.xp.reshape(result, (-1,))
            if expression.startswith("unique_values"):  # Its order is free.
                flat = self.library.xp.sort(flat)
            samples.append((tuple(result.shape), np.array(self.library.get(flat[:: flat.shape[0] // SAMPLE | 1]))))
        return min(timed(work, None, 3)), samples


Times = dict[Case, tuple[float, float]]  # The peer's seconds, and ours.


def measure_cases(libraries: list[Library], cases: list[Case], failures: dict[Case, str]) -> Times:
    """The cases are of one size."""
    elements = cases[0].elements
    rows = 25 if elements == SMALL else math.isqrt(elements)
    random = np.random.default_rng(1)
    hosted = [random.uniform(0.1, 0.9, (rows, elements // rows)) for _ in range(2)]
    sources = [(library, library.put(hosted[0]), library.put(hosted[1])) for library in libraries]
    times: Times = {}
    scopes: list[Scope] = []
    for case in sorted(cases):
        if not scopes or (scopes[0].dtype, scopes[0].layout) != (case.dtype, case.layout):
            scopes = [Scope(*source, case.dtype, case.layout) for source in sources]
        try:
            (theirs, expected), (ours, results) = (scope.measure(case.expression) for scope in scopes)
            for (shape, sample), (wanted_shape, wanted) in zip(results, expected, strict=True):
                if shape != wanted_shape:
                    raise ValueError(f"it gives shape {shape}, and the peer {wanted_shape}")
                check(sample, wanted)
            times[case] = theirs, ours
        except Exception as error:
            failures[case] = f"{type(error).__name__}: {error}"
    return times


def round_trip(ours: Library) -> float:
    one = ours.put(np.ones(129))  # The least whose sum stays on the daemon, as the cases' results do.
    return median(min(timed(lambda: ours.finish(one + one), None, 3, 1)) for _ in range(50))


def compare(ours: Library, flags: argparse.Namespace) -> int:
    peer, trip = PEERS[flags.peer](), round_trip(ours)
    large = flags.elements or (4_000_000 if flags.peer == "numpy" else 64_000_000)
    times: Times = {}
    failures: dict[Case, str] = {}
    for elements in sorted({SMALL, large}):
        listed = list_cases(elements, flags.every_layout or elements == SMALL)
        if cases := [case for case in listed if re.search(flags.only, " ".join(str(case).split()))]:
            times |= measure_cases([peer, ours], cases, failures)
    trip = min(trip, round_trip(ours))  # The scheduler may have moved the daemon's threads meanwhile.
    # What is left of a time near the round trip's is noise, so it counts as a tenth of one at least.
    ratios = {case: theirs / max(own - trip, trip / 10) for case, (theirs, own) in times.items()}
    rows = [(case, 1e6 * times[case][0], 1e6 * times[case][1], ratios[case]) for case in ratios]
    rows.sort(key=lambda row: row[-1])
    if flags.csv:
        header = [*Case._fields, "peer_microseconds", "linalgd_microseconds", "ratio"]
        csv.writer(sys.stdout).writerows([header, *([*case, *(f"{x:.4g}" for x in rest)] for case, *rest in rows)])
    else:
        print(f"{'times are microseconds':72}{'elements':>10}{peer.name:>12}{ours.name:>12}{'ratio':>8}")
        for case, theirs, own, ratio in rows:
            print(f"{case}{theirs:12.1f}{own:12.1f}{ratio:8.2f}")
    note = partial(print, file=sys.stderr if flags.csv else sys.stdout)
    for case, reason in failures.items():
        note(f"{case}  failed: {reason}")
    note(f"\na round trip takes {1e6 * trip:.1f} microseconds; {len(failures)} cases failed")
    for elements in sorted({case.elements for case in ratios}):
        group = [ratio for case, ratio in ratios.items() if case.elements == elements]
        slow = sum(ratio < SLOW for ratio in group)
        note(f"{elements} elements: geometric mean {geometric_mean(group):.2f}; {slow} of {len(group)} under {SLOW}")
    return 1 if failures else 0


def time_recording(ours: Library) -> None:
    xp, x, y = ours.xp, ours.put(np.ones((4, 4))), ours.put(np.ones((4, 4)))
    operations: dict[str, Callable[[], Any]] = {
        "x + y": lambda: x + y,
        "x * 2.0": lambda: x * 2.0,
        "xp.exp(x)": lambda: xp.exp(x),
        "xp.sum(x)": lambda: xp.sum(x),
        "x @ y": lambda: x @ y,
        "x[1:, ::2]": lambda: x[1:, ::2],
    }

    def burst(operation: Callable[[], Any]) -> list[Any]:
        return [operation() for _ in range(200)]

    def evaluate(results: list[Any]) -> None:
        ours.finish(*results)

    for name, operation in operations.items():
        seconds = median(timed(partial(burst, operation), evaluate, 20, 1)) / 200
        print(f"{name:12}{1e6 * seconds:8.2f} microseconds to record")


def time_long_loop(la: linalgd.Client) -> None:
    total, one = la.put(np.zeros(16)), la.put(np.ones(16))
    start = time.perf_counter()
    for step in range(1, 1_000_001):
        total = total + one
        if step in (100_000, 1_000_000):
            check(np.asarray(total), np.full(16, float(step)))
            seconds = time.perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            used = sum(share.used_bytes for server in la.info() for share in server.memory)
            print(f"{step:9,} steps: {seconds:.2f} s; the client's peak is {peak:.0f} MiB; the daemon uses {used:,} B")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_library_flags(parser)
    parser.add_argument("--elements", type=int, help="of a large input; 4 million beside NumPy, and 64 beside PyTorch")
    parser.add_argument("--every-layout", action="store_true", help="for every function on large inputs too")
    parser.add_argument("--csv", action="store_true", help="print the rows as CSV, and all else to standard error")
    parser.add_argument("--recording", action="store_true", help="time the recording of operations and a long loop")
    flags = parser.parse_args()
    with open_client(flags) as la:
        if not flags.recording:
            return compare(our_library(la), flags)
        time_recording(our_library(la))
        time_long_loop(la)
    return 0


if __name__ == "__main__":
    sys.exit(main())
