"""Writes valid requests into a folder, for the fuzzers to start from."""

import sys
from pathlib import Path

import numpy as np

from stock_client import random, request, tensor


def steps(dtype, n):
    a, b = random((2, n, n), dtype), random((n,), dtype)
    pivots = np.arange(n, 0, -1, dtype="int32")
    viewed = tensor(random((2 * n,), dtype), shape=[3, n, n], strides=[0, -1, 1], offset=n)
    scaled = {"alpha": {"real": 2}, "beta": {"real": 1}}
    yield "gemm", "c", {"a": a[0], "b": viewed, "trans_a": 2}
    yield "gemm", "c", {"a": a, "b": a, "c": a, **scaled}
    yield "gemv", "y", {"a": a, "x": b, "y": b, **scaled}
    yield "dgmm", "c", {"a": viewed, "d": b, "side": 1}
    yield "add", "c", {"a": a, "b": b, "alpha": b}
    yield "lu_factor", "lu", {"a": viewed}
    yield "lu_solve", "x", {"lu": a, "pivots": pivots, "b": b, "trans": 3}
    yield "solve", "x", {"a": a[0], "b": viewed}
    yield "swap_rows", "a", {"a": a, "pivots": pivots, "k1": 1, "k2": 2, "increment": -1}
    yield "astype", "a", {"a": viewed, "dtype": "DTYPE_COMPLEX128" if n % 2 else "DTYPE_BFLOAT16"}
    yield from solver_steps(dtype, n, viewed, b)
    yield from sparse_steps(dtype, n, b)


def solver_steps(dtype, n, viewed, b):
    definite = random((2, n, n), dtype) + 2 * n * np.eye(n, dtype=dtype)
    yield "cholesky", "c", {"a": definite, "triangle": n % 3}
    yield "cholesky_solve", "x", {"c": definite[0], "b": viewed, "triangle": 2}
    yield "positive_solve", "x", {"a": definite, "b": b}
    yield "triangular_solve", "x", {"a": viewed, "b": b, "triangle": n % 3, "unit_diagonal": n == 5, "trans": 3}
    yield "inverse", "x", {"a": definite}
    yield "slogdet", "sign", {"a": viewed}
    yield "det", "det", {"a": definite}
    yield "least_squares", "x", {"a": definite[..., 1:], "b": b, "tolerance": 1e-6}
    yield "solve_with_report", "x", {"a": viewed, "b": b, "trans": 2}
    yield "positive_solve_with_report", "x", {"a": definite[0], "b": viewed}


def sparse_steps(dtype, n, b):
    diagonal, offsets = np.arange(n, dtype="int32"), np.arange(n + 1)
    blocks = -(-n // 2)

    def matrix(stored, layout, **arrays):
        return {"pattern": {"layout": layout, "rows": n, "columns": n, **arrays}, "values": random((2, stored), dtype)}

    coo = matrix(2 * n, {"format": 1}, indices=np.r_[diagonal, diagonal[::-1]], row_indices=np.r_[diagonal, diagonal])
    interleaved = matrix(n, {"format": 2, "index_base": 1}, indices=np.repeat(diagonal + 1, 2))
    csr = matrix(n * n, {"format": 3}, indices=np.tile(diagonal, n), offsets=offsets * n)
    csc = matrix(n, {"format": 4}, indices=diagonal, offsets=offsets)
    ell = matrix(2 * n, {"format": 5}, indices=np.r_[diagonal, diagonal - 1])
    blocked_ell = matrix(4 * blocks, {"format": 6, "block_rows": 2}, indices=diagonal[:blocks])
    bsr = matrix(4 * blocks, {"format": 7, "block_rows": 2}, indices=diagonal[:blocks], offsets=offsets[: blocks + 1])
    sliced = matrix(n, {"format": 8, "block_rows": n}, indices=diagonal, offsets=np.array([0, n]))
    yield "sparse_gemm", "c", {"a": interleaved, "b": random((n, 9), dtype), "trans_a": 3}
    yield "sparse_gemv", "y", {"a": blocked_ell, "x": b, "y": b, "beta": {"real": 1}}
    yield "sparse_triangular_solve", "x", {"a": ell, "b": b, "trans": 2, "tolerance": 1e-9}
    yield "ilu0", "lu", {"a": csr}
    yield "ic0", "l", {"a": bsr}
    yield "iterative_solve", "x", {"a": coo, "b": b, "x0": b, "preconditioner": n % 5, "max_iterations": 9}
    yield "sparse_to_dense", "a", {"a": sliced}
    yield "sparse_repack", "values", {"a": csc, "onto": coo["pattern"]}


def requests():
    for dtype, n in [("float32", 2), ("float64", 5), ("complex64", 3), ("float16", 3), ("float32", 34)]:
        for operation, result, fields in steps(dtype, n):
            column = {"ref": f"s.{result}", "shape": [2, 1], "strides": [1, 0], "offset": 0}
            result_dtype = fields.get("dtype", f"DTYPE_{dtype.upper()}")
            one = {"dtype": result_dtype, "shape": [1], "values": [1, 0] if "COMPLEX" in result_dtype else [1]}
            program = {
                "inputs": [{"name": "v", "tensor": one}],
                "steps": [{"name": "s", operation: fields}, {"name": "t", "dgmm": {"a": column, "d": {"ref": "v"}}}],
                "outputs": [
                    {"ref": f"s.{result}"},
                    {"ref": "t.c", "layout": n % 3, "keep": {"idle_expiry_seconds": 9}},
                ],
            }
            yield request("Run", program=program, options={"request_id": "id", "encoding": n % 3})


if __name__ == "__main__":
    for number, seed in enumerate(requests()):
        (Path(sys.argv[1]) / f"seed{number}").write_bytes(seed.SerializeToString())
