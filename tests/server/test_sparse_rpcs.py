"""Sparse patterns and their RPCs. The conformance suite has the kernels."""

import itertools
import time

import grpc
import numpy as np
import pytest
from linalg.v1 import sparse_pb2, tensor_pb2
from numpy.testing import assert_allclose, assert_array_equal

from linalgd_process import wait_until
from stock_client import array, coo, endless_iteration, random, request, tensor


def layout(name, **fields):
    return {"format": f"SPARSE_FORMAT_{name}", **fields}


LAYOUTS = [
    *map(layout, ["COO", "COO_INTERLEAVED", "CSR", "CSC", "ELL"]),
    layout("BLOCKED_ELL", block_rows=2, block_columns=3),
    layout("BSR", block_rows=2),
    layout("BSR", block_rows=3, block_columns=2, block_layout="LAYOUT_COLUMN_MAJOR"),
    layout("SLICED_ELL", block_rows=3),
]


def ints(*values):
    return np.array(values, "int32")


def tridiagonal(n, items=3):
    return (np.abs(np.subtract.outer(range(n), range(n))) == 1) * random((items, n, n)) / 4 + 3 * np.eye(n)


def places(pattern):
    """The row and column of each stored value, by the formulas of sparse.proto. Padding lies outside the matrix."""
    name = sparse_pb2.SparseFormat.Name(pattern.layout.format).removeprefix("SPARSE_FORMAT_")
    base, r = pattern.layout.index_base, pattern.layout.block_rows
    c = pattern.layout.block_columns or r
    indices = array(pattern.indices) - base
    p = np.arange(len(indices))
    if pattern.HasField("offsets"):
        lines = np.searchsorted(array(pattern.offsets) - base, p, side="right") - 1
    if name == "BSR":
        by_columns = pattern.layout.block_layout == tensor_pb2.LAYOUT_COLUMN_MAJOR
        i, j = (axis.ravel("F" if by_columns else "C") for axis in np.indices((r, c)))
        return (lines[:, None] * r + i).ravel(), (indices[:, None] * c + j).ravel()
    if name == "BLOCKED_ELL":
        slots = indices.reshape(-(-pattern.rows // r), -1)
        row, slot, j = np.indices((len(slots) * r, slots.shape[1], c)).reshape(3, -1)
        return row, slots[row // r, slot] * c + j
    return {
        "COO": lambda: (array(pattern.row_indices) - base, indices),
        "COO_INTERLEAVED": lambda: (indices[0::2], indices[1::2]),
        "CSR": lambda: (lines, indices),
        "CSC": lambda: (indices, lines),
        "ELL": lambda: (p % pattern.rows, indices),
        "SLICED_ELL": lambda: (lines * r + p % r, indices),
    }[name]()


def dense_of(matrix):
    rows, columns = places(matrix.pattern)
    values = array(matrix.values)
    inside = (rows < matrix.pattern.rows) & (columns >= 0) & (columns < matrix.pattern.columns)
    assert not values[..., ~inside].any()
    assert len(set(zip(rows[inside], columns[inside], strict=True))) == inside.sum()
    dense = np.zeros((*values.shape[:-1], matrix.pattern.rows, matrix.pattern.columns), values.dtype)
    dense[..., rows[inside], columns[inside]] = values[..., inside]
    return dense


def test_conversion_between_any_two_formats(la):
    dense = random((2, 7, 11), "complex64") * (random((7, 11)) > 0.6)
    for number, (first, second) in enumerate(itertools.product(LAYOUTS, repeat=2)):
        width = ("DTYPE_INT32", "DTYPE_INT64")[number // 2 % 2]
        source = la.call("ConvertSparse", a=coo(dense), layout=first | {"index_base": number // 4 % 2}).a
        result = la.call("ConvertSparse", a=source, layout=second | {"index_base": number % 2}, index_dtype=width).a
        assert tensor_pb2.Dtype.Name(result.pattern.indices.dtype) == width
        assert_array_equal(dense_of(result), dense)
        assert_array_equal(array(la.call("SparseToDense", a=result).a), dense)


def test_conversion_sorts_sums_and_keeps_zeros(la):
    pattern = {"layout": layout("COO_INTERLEAVED"), "rows": 2, "columns": 3, "indices": ints(1, 2, 0, 1, 1, 0, 1, 2)}
    a = {"pattern": pattern, "values": np.array([1.0, 0, 3, 4])}
    result = la.call("ConvertSparse", a=a, layout=layout("CSR"), offset_dtype="DTYPE_INT64").a
    assert_array_equal(array(result.pattern.offsets), np.array([0, 1, 3]), strict=True)
    assert_array_equal(array(result.pattern.indices), ints(1, 0, 2), strict=True)
    assert_array_equal(array(result.values), [0, 3, 5])


def test_a_kept_conversion_is_an_operand(la):
    dense = tridiagonal(5)
    kept = la.call("ConvertSparse", a=coo(dense), layout=layout("CSC"), options={"keep": True}).a
    assert sorted(la.handles()) == sorted(
        [kept.pattern.offsets.handle, kept.pattern.indices.handle, kept.values.handle]
    )
    assert_array_equal(array(la.call("SparseToDense", a=kept).a), dense)


def test_a_pattern_is_converted_once_and_values_follow(la):
    dense = tridiagonal(5)
    a = coo(dense)
    a["pattern"] = {"analysis": la.call("AnalyzeSparse", pattern=a["pattern"]).analysis}
    result = la.call("ConvertSparse", a={"pattern": a["pattern"]}, layout=layout("ELL")).a
    assert not result.HasField("values")
    result.values.CopyFrom(la.call("SparseRepack", a=a, onto=result.pattern).values)
    assert_array_equal(dense_of(result), dense)


def test_an_analysis_serves_later_calls_on_any_device(la, connect, daemon):
    dense, b = tridiagonal(6), random((3, 6, 1))
    a = coo(dense)
    reply = la.call("AnalyzeSparse", pattern=a["pattern"], request_id="once")
    assert (reply.stored_values, reply.entries, reply.symbolic_row) == (16, 16, -1)
    assert la.call("AnalyzeSparse", pattern=a["pattern"], request_id="once").analysis == reply.analysis
    a["pattern"] = {"analysis": {"handle": reply.analysis.handle}}
    for client in (la, connect(daemon.address, "cpu")):
        solved = client.call("IterativeSolve", a=a, b=b, rtol=1e-12, preconditioner="PRECONDITIONER_JACOBI")
        assert_allclose(array(solved.x), np.linalg.solve(dense, b), atol=1e-11)
    la.release_all()
    with la.refusal("NOT_FOUND", "UNKNOWN_HANDLE", "a.pattern"):
        la.call("Ilu0", a=a)


def test_an_analysis_cannot_be_forged_or_changed(la):
    dense = tridiagonal(4)
    a = coo(dense)
    analysis = la.call("AnalyzeSparse", pattern=a["pattern"]).analysis
    tables = la.get(analysis)
    shifted = {"handle": analysis.handle, "shape": [len(tables) - 1], "offset": 1}
    for forged in (tensor(tables), la.put(tables), shifted):
        for method, fields in (("SparseToDense", {}), ("ConvertSparse", {"layout": layout("CSR")})):
            with la.refusal("INVALID_ARGUMENT", "INVALID_TENSOR", "that AnalyzeSparse made"):
                la.call(method, a=a | {"pattern": {"analysis": forged}}, **fields)
    junk = np.full_like(tables, 1 << 30)
    la.upload(analysis.handle, [(0, junk.tobytes())])
    outputs = [{"ref": "junk", "write": {"handle": analysis.handle}}]
    la.call("Run", program={"inputs": [{"name": "junk", "tensor": junk}], "outputs": outputs})
    assert_array_equal(array(la.call("SparseToDense", a=a | {"pattern": {"analysis": analysis}}).a), dense)


def test_factoring_and_solving_as_one_program(la):
    dense, b = tridiagonal(6), random((3, 6, 2))
    a = coo(dense)
    pattern = {"analysis": {"ref": "p"}}
    factors = {"pattern": pattern, "values": {"ref": "f.lu"}}
    program = {
        "inputs": [{"name": "p", "tensor": la.call("AnalyzeSparse", pattern=a["pattern"]).analysis}],
        "steps": [
            {"name": "f", "ilu0": {"a": a | {"pattern": pattern}}},
            {"name": "l", "sparse_triangular_solve": {"a": factors, "b": b, "unit_diagonal": True}},
            {"name": "u", "sparse_triangular_solve": {"a": factors, "b": {"ref": "l.x"}, "triangle": "TRIANGLE_UPPER"}},
        ],
        "outputs": [{"ref": "u.x"}],
    }
    reply = la.call("Run", program=program)
    assert [info.name for info in reply.infos] == ["f.info", "l.info", "u.info"]
    assert_allclose(array(reply.outputs[0].tensor), np.linalg.solve(dense, b), atol=1e-13)


def test_reports_are_returned_even_when_results_are_kept(la):
    reply = la.call("Ilu0", a=coo(np.array([[[1.0, 1], [1, 1]], [[2, 1], [1, 1]]])), options={"keep": True})
    assert la.handles() == [reply.lu.handle]
    assert [array(report).tolist() for report in (reply.info, reply.numeric_row)] == [[2, 0], [1, -1]]


def test_a_pattern_written_by_hand(la):
    pattern = {"layout": layout("CSR"), "rows": 2, "columns": 2}
    pattern |= {"offsets": {"values": [0, 1, 2]}, "indices": {"values": [1, 0]}}
    a = {"pattern": pattern, "values": {"shape": [2], "values": [2, 4]}}
    assert list(la.call("SparseGemv", a=a, x={"shape": [2], "values": [1, 10]}).y.values) == [20, 4]


CSR = {"layout": layout("CSR"), "rows": 2, "columns": 2, "offsets": ints(0, 1, 2), "indices": ints(0, 1)}
NO_OFFSETS = {"offsets": None}


@pytest.mark.parametrize(
    ("change", "reason", "text"),
    [
        ({"indices": ints(0, 2)}, "INDEX_OUT_OF_RANGE", "indices[1] is 2"),
        ({"indices": np.array([2**32, 1])}, "INDEX_OUT_OF_RANGE", "indices[0] is 4294967296"),
        ({"layout": layout("CSR", index_base=1), "offsets": ints(1, 2, 3)}, "INDEX_OUT_OF_RANGE", "indices[0] is 0"),
        ({"offsets": ints(0, 3, 2)}, "INDEX_OUT_OF_RANGE", "offsets[2]"),
        ({"offsets": ints(1, 1, 2)}, "INDEX_OUT_OF_RANGE", "offsets[0]"),
        ({"offsets": ints(0, 1, 1)}, "SHAPE_MISMATCH", "offsets[2]"),
        ({"offsets": ints(0, 2)}, "SHAPE_MISMATCH", "offsets needs 3 entries"),
        ({"layout": layout("ELL"), "indices": ints(0, -2)} | NO_OFFSETS, "INDEX_OUT_OF_RANGE", "indices[1] is -2"),
        ({"layout": layout("COO"), "row_indices": ints(0)} | NO_OFFSETS, "SHAPE_MISMATCH", "row_indices needs 2"),
        ({"layout": layout("BSR", block_rows=2), "offsets": ints(0, 2)}, "INDEX_OUT_OF_RANGE", "1 block columns"),
        ({"layout": layout("BSR")}, "INVALID_PARAMETER", "block_rows must be at least 1"),
        ({"layout": layout("ELL")}, "INVALID_PARAMETER", "ELL has no offsets"),
        ({"layout": {}}, "INVALID_PARAMETER", "format is required"),
        ({"rows": -1}, "INVALID_PARAMETER", "rows must be at least 0"),
        ({"indices": np.ones(2)}, "UNSUPPORTED_DTYPE", "indices must be int32 or int64"),
        ({"analysis": {"handle": "h"}}, "INVALID_PARAMETER", "has no other field"),
    ],
)
def test_a_bad_pattern_is_named(la, change, reason, text):
    a = {"pattern": CSR | change, "values": np.ones(2)}
    for method, fields in (("AnalyzeSparse", {"pattern": a["pattern"]}), ("Ilu0", {"a": a})):
        with la.refusal("INVALID_ARGUMENT", reason, text):
            la.call(method, **fields)


@pytest.mark.parametrize(
    ("change", "reason", "text"),
    [
        ({"a": {"pattern": CSR, "values": np.ones(3)}}, "SHAPE_MISMATCH", "needs 2 values"),
        ({"a": {"pattern": CSR | {"columns": 3}, "values": np.ones(2)}}, "SHAPE_MISMATCH", "must be square"),
        ({"a": {"values": np.ones(2)}}, "INVALID_PARAMETER", "a.pattern"),
        ({"a": {"pattern": CSR}}, "INVALID_PARAMETER", "a.values"),
        ({"b": np.ones(3)}, "SHAPE_MISMATCH", "needs 2 entries"),
        ({"x0": np.ones((2, 1))}, "SHAPE_MISMATCH", "x0"),
        ({"rtol": np.nan}, "INVALID_PARAMETER", "rtol must be finite"),
        ({"max_iterations": -1}, "INVALID_PARAMETER", "max_iterations"),
    ],
)
def test_bad_arguments_are_named(la, change, reason, text):
    with la.refusal("INVALID_ARGUMENT", reason, text):
        la.call("IterativeSolve", **{"a": {"pattern": CSR, "values": np.ones(2)}, "b": np.ones(2)} | change)


def test_a_small_request_cannot_ask_for_unbounded_memory(start_daemon, connect):
    client = connect(start_daemon("--host-memory=128MiB").address)
    empty = {"layout": layout("COO"), "columns": 1, "indices": ints(), "row_indices": ints()}
    repeated = tensor(ints(0), shape=[2**30], strides=[0])
    for change in ({"rows": 2**31}, {"rows": 2**31 - 1}, {"rows": 1, "indices": repeated, "row_indices": repeated}):
        with client.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", ""):
            client.call("AnalyzeSparse", pattern=empty | change)
    with client.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", ""):
        client.call("ConvertSparse", a={"pattern": CSR}, layout=layout("SLICED_ELL", block_rows=2**30))
    assert client.used_bytes() == 0


@pytest.mark.parametrize("n", [1000, 200_000])
def test_a_deadline_stops_an_endless_iteration(la, n):
    with pytest.raises(grpc.RpcError) as caught:
        la.call("IterativeSolve", 1, **endless_iteration(n))
    assert caught.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    wait_until(lambda: la.used_bytes() == 0)


def test_a_long_solve_leaves_room_for_kernels_that_have_not_run_yet(start_daemon, connect, device):
    client = connect(start_daemon("--host-memory=2GiB", "--device-memory=2GiB", device=device).address, device)
    endless = client.stub.IterativeSolve.future(client.request("IterativeSolve", **endless_iteration(200_000)))
    try:
        time.sleep(1)  # Nothing shows that its kernel has begun.
        client.assert_serves()
        assert array(client.call("Gemm", a=np.ones((40, 40)), b=np.ones((40, 40))).c).max() == 40
        assert array(client.call("Ilu0", a=coo(tridiagonal(5))).info).tolist() == [0, 0, 0]
        assert not endless.done()
    finally:
        endless.cancel()


def test_summing_duplicates_is_work(start_daemon, connect):
    count = 1_000_000
    zeros = tensor(ints(0), shape=[count], strides=[0])
    pattern = {"layout": layout("COO"), "rows": 1, "columns": 1, "indices": zeros, "row_indices": zeros}
    a = {"pattern": pattern, "values": tensor(np.ones(1), shape=[count], strides=[0])}
    client = connect(start_daemon("--max-flops=1e12").address)
    for method in ("SparseGemm", "SparseTriangularSolve", "IterativeSolve"):
        with client.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", "--max-flops"):
            client.call(method, a=a, b=tensor(np.ones(1), shape=[2_000_000, 1, 1], strides=[0, 0, 0]))
        with pytest.raises(grpc.RpcError) as caught:
            client.call(method, 0.3, a=a, b=tensor(np.ones(1), shape=[500_000, 1, 1], strides=[0, 0, 0]))
        assert caught.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        wait_until(lambda: client.used_bytes() == 0)


def test_long_iterations_leave_room_for_small_calls(start_daemon, connect):
    client = connect(start_daemon("--threads=1").address)
    noise = random((12, 12))
    fields = {"a": coo(np.eye(12) + noise - noise.T), "b": np.ones(12), "method": 1, "max_iterations": 2**31 - 1}
    endless = [client.stub.IterativeSolve.future(request("IterativeSolve", **fields)) for _ in range(12)]
    try:
        wait_until(lambda: client.used_bytes() > 0)
        for _ in range(20):
            client.assert_serves()
        assert not any(call.done() for call in endless)
    finally:
        for call in endless:
            call.cancel()


def test_a_request_id_repeats_its_own_call_and_no_other(la):
    a = coo(tridiagonal(4))
    described = a["pattern"]
    a["pattern"] = {"analysis": la.call("AnalyzeSparse", pattern=described).analysis}
    options = {"keep": True, "request_id": "conversion"}
    first = la.call("ConvertSparse", a=a, layout=layout("CSC"), options=options).a
    la.call("Release", handles=[a["pattern"]["analysis"].handle])
    assert la.call("ConvertSparse", a=a, layout=layout("CSC"), options=options).a == first
    for method, fields in (
        ("ConvertSparse", {"a": a, "layout": layout("CSR"), "options": options}),
        ("SparseToDense", {"a": a, "options": options}),
        ("AnalyzeSparse", {"pattern": described, "request_id": "conversion"}),
    ):
        with la.refusal("INVALID_ARGUMENT", "REQUEST_ID_REUSED", "conversion"):
            la.call(method, **fields)
