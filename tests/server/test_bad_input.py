"""Each refusal has a code, a reason and a text that names the cause, and the next call succeeds."""

import numpy as np
import pytest

from stock_client import field, request, solve_program, tensor

EYE, ONES, PIVOTS = np.eye(3), np.ones(3), np.int32([1, 2, 3])
NINE = np.arange(9.0)
STEP = {"name": "s", "solve": {"a": EYE, "b": ONES}}


def solve(a, text):
    """A case of a bad first operand."""
    return "Solve", {"a": a, "b": ONES}, f"solve: a{text}"


def repeated(*shape):
    """Any number of elements in eight bytes."""
    return tensor(1.0, shape=shape, strides=[0] * len(shape))


CASES = {
    ("INVALID_ARGUMENT", "SHAPE_MISMATCH"): [
        solve(np.ones((3, 2)), " must be square, but has shape [3, 2]"),
        solve(ONES, " needs at least 2 axes, but has shape [3]"),
        ("Solve", {"a": EYE, "b": np.ones((2, 3))}, "solve: b of shape [2, 3] needs 3 rows to match a of shape [3, 3]"),
        ("Gemm", {"a": np.ones((2, 3, 3)), "b": np.ones((4, 3, 3))}, "batch axes [4], which do not broadcast with [2]"),
        ("Gemv", {"a": EYE, "x": np.ones(4)}, "gemv: x of shape [4] needs 3 entries"),
        ("Dgmm", {"a": np.ones((2, 3)), "d": np.ones(2)}, "dgmm: d on the right needs 3 entries"),
        ("Add", {"a": ONES, "b": np.ones(2)}, "add: b of shape [2] has axes [2], which do not broadcast with [3]"),
        ("LuSolve", {"lu": EYE, "pivots": PIVOTS[:2], "b": ONES}, "lu_solve: pivots of shape [2] needs 3 entries"),
        ("Cholesky", {"a": EYE[:2]}, "cholesky: a must be square, but has shape [2, 3]"),
        ("CholeskySolve", {"c": EYE, "b": ONES[:2]}, "cholesky_solve: b of shape [2] needs 3 entries to match c"),
        ("PositiveSolve", {"a": EYE, "b": EYE[:2]}, "positive_solve: b of shape [2, 3] needs 3 rows"),
        ("TriangularSolve", {"a": EYE[:2], "b": ONES}, "triangular_solve: a must be square"),
        ("Det", {"a": ONES}, "det: a needs at least 2 axes"),
        ("LeastSquares", {"a": EYE[:2], "b": ONES}, "least_squares: b of shape [3] needs 2 entries"),
    ],
    ("INVALID_ARGUMENT", "UNSUPPORTED_DTYPE"): [
        solve(np.float16(EYE), " must be one of float32, float64, complex64, complex128, but is float16"),
        ("Solve", {"a": EYE, "b": np.float32(ONES)}, "solve: b must be float64, but is float32"),
        ("SwapRows", {"a": EYE, "pivots": np.int64(PIVOTS)}, "swap_rows: pivots must be int32, but is int64"),
        ("Gemm", {"a": EYE, "b": EYE, "result_dtype": "DTYPE_FLOAT32"}, "gemm: result_dtype must be float64"),
        ("Inverse", {"a": np.int32(EYE)}, "inverse: a must be one of float32, float64, complex64, complex128"),
        ("Slogdet", {"a": np.float16(EYE)}, "slogdet: a must be one of float32"),
        ("SolveWithReport", {"a": EYE, "b": np.float32(ONES)}, "solve_with_report: b must be float64"),
        ("Astype", {"a": 1j * ONES, "dtype": "DTYPE_FLOAT64"}, "astype: complex128 cannot become float64"),
        ("Astype", {"a": ONES, "dtype": "DTYPE_INT64"}, "astype: float64 cannot become int64"),
        ("Astype", {"a": np.int64(ONES), "dtype": "DTYPE_INT32"}, "astype: int64 cannot become int32"),
    ],
    ("INVALID_ARGUMENT", "INVALID_TENSOR"): [
        solve(tensor(EYE, dtype=0), ": dtype is required with data"),
        solve(tensor(EYE, data=bytes(71)), ": float64 of shape [3, 3] needs 72 bytes of data, but has 71"),
        solve(tensor(EYE, data=bytes(80)), ": float64 of shape [3, 3] needs 72 bytes of data, but has 80"),
        solve(tensor(EYE, data=bytes(73), offset=0), ": data must hold whole float64 elements"),
        solve(tensor(EYE, data=b""), ": a tensor of shape [3, 3] needs data, values, a handle or a ref"),
        solve(tensor(EYE, values=NINE), ": a tensor has one source, but this has data and values"),
        solve({"shape": [3, 3], "values": [1, 2]}, ": float64 of shape [3, 3] needs 9 values, but has 2"),
        solve({"dtype": "DTYPE_COMPLEX64", "values": [1, 2, 3], "offset": 0}, ": complex64 needs its values in pairs"),
        solve({"dtype": "DTYPE_FLOAT32", "values": [1e39]}, ": values[0] is 1e+39, which float32 cannot hold"),
        solve({"dtype": "DTYPE_FLOAT16", "values": [65520]}, ": values[0] is 65520, which float16 cannot hold"),
        solve({"dtype": "DTYPE_INT32", "values": [1.5]}, ": values[0] is 1.5, which int32 cannot hold"),
        solve({"dtype": "DTYPE_INT64", "values": [2**63]}, ": values[0] is 9.223372036854776e+18, which int64"),
        solve(tensor(EYE, strides=[3]), ": shape [3, 3] needs 2 strides, but has 1"),
        solve(tensor(EYE, strides=[4, 1]), ": shape [3, 3] with strides [4, 1] and offset 0 reaches element 10"),
        solve(tensor(EYE, strides=[-3, 1]), ": shape [3, 3] with strides [-3, 1] and offset 0 reaches element -6"),
        solve(tensor(EYE, offset=1), ": shape [3, 3] with strides [3, 1] and offset 1 reaches element 9"),
        solve(
            tensor(EYE, strides=[-(2**63), 1]), f": shape [3, 3] with strides [{-(2**63)}, 1] and offset 0 overflows"
        ),
        solve(tensor(EYE, offset=2**63 - 1), f": shape [3, 3] with strides [3, 1] and offset {2**63 - 1} overflows"),
        solve(tensor(EYE, shape=[-3, -3]), ": shape [-3, -3] has a negative size"),
        solve(tensor(EYE, shape=[2**32, 2**32]), f": shape [{2**32}, {2**32}] overflows"),
        solve(tensor(1.0, shape=[1] * 33), ": a tensor may have 32 axes (--max-rank), but this has 33"),
        ("Gemm", {"a": repeated(2**40, 1), "b": repeated(1, 2**40)}, f"gemm: c: shape [{2**40}, {2**40}] overflows"),
        ("Allocate", {"shape": [1]}, "allocate: dtype is required"),
        ("Allocate", {"dtype": "DTYPE_FLOAT64", "shape": [2**61]}, f"allocate: shape [{2**61}] overflows"),
    ],
    ("INVALID_ARGUMENT", "INDEX_OUT_OF_RANGE"): [
        ("LuSolve", {"lu": EYE, "pivots": np.int32([0, 2, 3]), "b": ONES}, "from 1 to 3, but pivots[0] is 0"),
        ("LuSolve", {"lu": EYE, "pivots": np.int32([1, 2, 4]), "b": ONES}, "from 1 to 3, but pivots[2] is 4"),
        ("LuSolve", {"lu": EYE, "pivots": np.int32([-1, 2, 3]), "b": ONES}, "from 1 to 3, but pivots[0] is -1"),
        ("SwapRows", {"a": EYE, "pivots": np.int32([PIVOTS, [1, 2, 2**31 - 1]])}, "but pivots[1, 2] is 2147483647"),
    ],
    ("INVALID_ARGUMENT", "INVALID_PARAMETER"): [
        ("Solve", {}, "solve: a is required, but is missing"),
        ("Gemm", {"a": EYE, "b": EYE, "beta": {"real": 1}}, "gemm: c is required when beta is not 0"),
        ("Gemm", {"a": EYE, "b": EYE, "alpha": {"imag": 1}}, "gemm: alpha must be real for float64"),
        (
            "Gemm",
            {"a": EYE, "b": EYE, "precision": "PRECISION_TF32"},
            "gemm: precision tf32 needs float32 or complex64",
        ),
        ("Gemm", {"a": EYE, "b": EYE, "precision": "PRECISION_REFINED"}, "gemm: precision refined is only for solve"),
        ("Solve", {"a": EYE, "b": ONES, "precision": "PRECISION_TF32"}, "solve: precision tf32 is only for gemm"),
        ("SwapRows", {"a": EYE, "pivots": PIVOTS, "increment": 0}, "swap_rows: increment must be non-zero"),
        ("SwapRows", {"a": EYE, "pivots": PIVOTS, "k1": 0}, "swap_rows: k1 counts rows from 1, but is 0"),
        ("SwapRows", {"a": EYE, "pivots": PIVOTS, "k2": 4}, "swap_rows: a has 3 rows, but k1 and k2 reach row 4"),
        ("Astype", {"a": ONES}, "astype: dtype is required"),
        ("PositiveSolveWithReport", {"a": EYE}, "positive_solve_with_report: b is required"),
        ("LeastSquares", {"a": EYE, "b": ONES, "tolerance": -1}, "tolerance must be finite and not negative"),
        ("LeastSquares", {"a": EYE, "b": ONES, "tolerance": np.nan}, "tolerance must be finite and not negative"),
        ("LuFactor", {"a": EYE, "options": {"idle_expiry_seconds": 0}}, "but keep is not set"),
        ("LuFactor", {"a": EYE, "options": {"keep": True, "request_id": "x" * 129}}, "128 bytes, but has 129"),
        ("Run", {"program": {"steps": [STEP]}, "options": {"keep": True}}, "a program's outputs say what to keep"),
        ("ListTensors", {"page_size": -1}, "page_size cannot be negative, but is -1"),
    ],
    ("INVALID_ARGUMENT", "INVALID_PROGRAM"): [
        solve({"ref": "x"}, ': a ref must name an input or an earlier result (there are none), but is "x"'),
        ("Run", {"program": {"steps": [STEP], "outputs": [{"ref": "s.y"}]}}, '(s.info, s.x), but is "s.y"'),
        ("Run", {"program": {"steps": [STEP, STEP]}}, "two are called s"),
        ("Run", {"program": {"steps": [{"name": "s"}]}}, 'step "s": a step needs an operation'),
        ("Run", {"program": {"steps": [STEP | {"name": "\u00e9" * 9000}]}}, 'underscores, but has "\\xc3\\xa9'),
        ("Run", {"program": {"steps": [{"name": "s", "add": {"options": {"keep": True}}}]}}, "this step has its own"),
    ],
    ("NOT_FOUND", "UNKNOWN_HANDLE"): [
        solve({"handle": "h"}, ': handle "h" is unknown'),
        ("Run", {"program": solve_program(EYE, ONES, write={"handle": "h"})}, 'output "s.x": handle "h" is unknown'),
        ("Run", {"program": {"release": ["h"]}}, 'release: handle "h" is unknown'),
    ],
    ("UNIMPLEMENTED", "UNKNOWN_FIELD"): [
        ("Solve", {"a": tensor(EYE, dtype=99), "b": ONES}, "SolveRequest.a.dtype has the value 99"),
        ("Gemm", {"a": EYE, "b": EYE, "trans_b": 7}, "GemmRequest.trans_b has the value 7"),
        ("Solve", {"a": EYE, "b": ONES, "precision": 4}, "SolveRequest.precision has the value 4"),
        ("Cholesky", {"a": EYE, "triangle": 3}, "CholeskyRequest.triangle has the value 3"),
        ("Astype", {"a": EYE, "dtype": 99}, "AstypeRequest.dtype has the value 99"),
        (
            "Run",
            {"program": solve_program(EYE, ONES, layout=3)},
            "RunRequest.program.outputs[0].layout has the value 3",
        ),
    ],
    ("RESOURCE_EXHAUSTED", "OUTPUT_TOO_LARGE"): [
        ("Gemm", {"a": np.ones((16384, 1)), "b": np.ones((1, 16384))}, "(--max-message), but this would carry 2 GiB"),
        ("Gemm", {"a": np.ones((46341, 1), np.float16), "b": np.ones((1, 46341), np.float16)}, "would carry 4 GiB"),
        ("Add", {"a": repeated(2**45), "b": np.ones(1)}, "would carry 256 TiB"),
        ("Astype", {"a": repeated(2**24), "dtype": "DTYPE_COMPLEX128"}, "would carry 256 MiB"),
    ],
    ("RESOURCE_EXHAUSTED", "TOO_LARGE"): [
        ("Add", {"a": repeated(2**37), "b": np.ones(1), "options": {"keep": True}}, "the call needs 1 TiB of"),
        ("Gemm", {"a": repeated(2**10, 2**37), "b": repeated(2**37, 2**10)}, "1e+15 flops (--max-flops)"),
        ("Det", {"a": repeated(2**20, 2**20)}, "1e+15 flops (--max-flops)"),
        ("Allocate", {"dtype": "DTYPE_FLOAT64", "shape": [2**37]}, "allocate: the call needs 1 TiB of"),
        (
            "Run",
            {"program": {"steps": [STEP] * 1025}},
            "a program may have 1024 steps (--max-steps), but this has 1025",
        ),
        ("Release", {"handles": ["x" * 2**21]}, "may hold 1 MiB besides the elements of its tensors"),
    ],
}


@pytest.mark.parametrize(
    ("code", "reason", "method", "fields", "text"),
    [
        pytest.param(code, reason, *case, id=f"{reason}-{number}")
        for (code, reason), cases in CASES.items()
        for number, case in enumerate(cases)
    ],
)
def test_refusal(la, code, reason, method, fields, text):
    with la.refusal(code, reason, text):
        la.call(method, **fields)
    assert la.handles() == []


VALID = request("Solve", a=EYE, b=ONES).SerializeToString()


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(VALID[:-1], id="truncated"),
        pytest.param(b"\xff" * 20, id="endless-varint"),
        pytest.param(b"\x0a\xff\xff\xff\xff\x07", id="length-of-2GiB"),
        pytest.param(field(1, b"\x7a\x08") + bytes(8), id="data-outruns-its-tensor"),
        pytest.param(field(1, field(5, bytes(7))), id="part-of-a-double"),
        pytest.param(field(1, field(6, b"\xff")), id="handle-not-utf8"),
        pytest.param(b'{"a": {"shape": [2, 2]}}', id="json"),
    ],
)
def test_malformed_bytes(client, daemon, body):
    log = daemon.log
    with client.refusal("INVALID_ARGUMENT", "MALFORMED_REQUEST", "is not a valid linalg.v1.SolveRequest"):
        client.call_with_bytes("Solve", body)
    assert daemon.log == log


@pytest.mark.parametrize(
    ("method", "body", "text"),
    [
        pytest.param("Solve", VALID + field(9, b""), "SolveRequest has a field number 9", id="top"),
        pytest.param("Solve", VALID + field(2, b"\x60\x01"), "SolveRequest.b has a field number 12", id="nested"),
        pytest.param("GetServerInfo", b"\x08\x01", "GetServerInfoRequest has a field number 1", id="empty-message"),
        pytest.param(
            "Run",
            field(1, field(2, field(1, b"s") + field(99, field(1, field(15, bytes(2**22)))))),
            "RunRequest.program.steps[0] has a field number 99",
            id="newer-operation-with-4MiB",
        ),
    ],
)
def test_unknown_field(client, method, body, text):
    with client.refusal("UNIMPLEMENTED", "UNKNOWN_FIELD", text):
        client.call_with_bytes(method, body)


def test_unknown_method(client):
    with client.refusal("UNIMPLEMENTED", None, ""):
        client.call_with_bytes("Integrate", VALID)


def test_call_without_a_request(client):
    with client.refusal("INVALID_ARGUMENT", "MALFORMED_REQUEST", "the call ended without a request"):
        client.channel.stream_unary("/linalg.v1.LinearAlgebra/Solve")(iter([]))
