"""Operations by name, and the types that only Astype computes on."""

import grpc
import numpy as np
import pytest

from stock_client import array, random

A, B = random((3, 4, 4)) + 4 * np.eye(4), random((3, 4, 2))
INTEGERS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]


def inputs(**tensors):
    return [{"name": name, "tensor": value} for name, value in tensors.items()]


def test_apply_equals_the_typed_call(la):
    typed = la.call("SolveWithReport", a=A, b=B, trans="TRANSPOSE_TRANSPOSE")
    trans = [{"name": "trans", "choice": "transpose"}]
    reply = la.call("Apply", op="solve_with_report", inputs=inputs(b=B, a=A), attributes=trans)
    assert [result.name for result in reply.results] == ["x", "info", "backward_error", "rcond", "error_bound"]
    assert all(result.tensor == getattr(typed, result.name) for result in reply.results)


def test_options(la):
    (x,) = la.call("Apply", op="solve", inputs=inputs(a=A, b=B), options={"keep": True, "omit_info": True}).results
    la.call("Release", handles=[x.tensor.handle])


def test_a_step_with_a_pattern(la):
    pattern = {"layout": {"format": "SPARSE_FORMAT_CSR"}, "rows": 2, "columns": 2}
    pattern |= {"offsets": {"values": [0, 2, 3]}, "indices": {"values": [0, 1, 1]}}
    operands = [{"name": "a.pattern", "pattern": pattern}, *inputs(**{"a.values": np.arange(3.0), "x": np.ones(2)})]
    step = {"op": "sparse_gemv", "inputs": operands, "attributes": [{"name": "alpha", "integer": 3}]}
    reply = la.call("Run", program={"steps": [{"name": "s", "apply": step}], "outputs": [{"ref": "s.y"}]})
    assert array(reply.outputs[0].tensor).tolist() == [3, 6]


@pytest.mark.parametrize(
    ("change", "code", "text"),
    [
        ({"op": "copy"}, "UNIMPLEMENTED", "there is no operation called"),
        ({"op": ""}, "INVALID_ARGUMENT", "op is required"),
        ({"attributes": [{"name": "tran", "flag": True}]}, "UNIMPLEMENTED", "it has trans, precision"),
        ({"attributes": [{"name": "trans", "choice": "flip"}]}, "UNIMPLEMENTED", "one of none, transpose"),
        ({"attributes": [{"name": "trans", "integers": {}}]}, "INVALID_ARGUMENT", "but is a list of integers"),
        ({"attributes": [{"name": "trans"}]}, "INVALID_ARGUMENT", "needs a value"),
        ({"attributes": [{"name": "trans", "choice": "none"}] * 2}, "INVALID_ARGUMENT", "trans is given twice"),
        ({"inputs": inputs(a=A, c=B)}, "UNIMPLEMENTED", "there is no operand called"),
        ({"inputs": inputs(a=A)}, "INVALID_ARGUMENT", "b is required"),
        ({"inputs": inputs(a=A) * 2}, "INVALID_ARGUMENT", "a is given twice"),
        ({"inputs": [{"tensor": A}]}, "INVALID_ARGUMENT", "an operand needs a name"),
        ({"attributes": [{"flag": True}]}, "INVALID_ARGUMENT", "an attribute needs a name"),
        ({"inputs": [{"name": "a"}]}, "INVALID_ARGUMENT", "has neither"),
        ({"inputs": [{"name": "a", "pattern": {}}]}, "INVALID_ARGUMENT", "must be a tensor"),
    ],
)
def test_refusals(client, change, code, text):
    with pytest.raises(grpc.RpcError) as caught:
        client.call("Apply", **{"op": "solve", "inputs": inputs(a=A, b=B)} | change)
    assert caught.value.code().name == code
    assert text in caught.value.details()


def test_server_info_lists_attributes(client):
    operations = {operation.name: operation for operation in client.call("GetServerInfo").operations}
    side, result_dtype = operations["dgmm"].attributes
    assert (side.name, list(side.choices), side.default_value.choice) == ("side", ["left", "right"], "right")
    assert not result_dtype.HasField("default_value")
    assert operations["astype"].attributes[0].required


@pytest.mark.parametrize("source", INTEGERS)
def test_integers_convert_as_numpy_safely_does(la, source):
    ends = [False, True] if source == "bool" else [np.iinfo(source).min, np.iinfo(source).max]
    a = np.resize(np.array([*ends, 1], source), (35, 34))
    for target in [*INTEGERS, "float32", "float64", "complex64"]:
        fields = {"a": a, "dtype": f"DTYPE_{target.upper()}", "options": {"layout": "LAYOUT_COLUMN_MAJOR"}}
        if target in INTEGERS and not np.can_cast(source, target):
            with pytest.raises(grpc.RpcError, match="cannot become"):
                la.call("Astype", **fields)
        else:
            np.testing.assert_array_equal(array(la.call("Astype", **fields).a), a.astype(target))


def test_any_byte_but_zero_is_true(la):
    flags = {"dtype": "DTYPE_BOOL", "shape": [3], "data": b"\0\2\xff"}
    for dtype in ("DTYPE_BOOL", "DTYPE_UINT8"):
        assert la.call("Astype", a=flags, dtype=dtype, options={"encoding": "ENCODING_VALUES"}).a.values == [0, 1, 1]


@pytest.mark.parametrize(("dtype", "value"), [("BOOL", 2), ("INT8", 128), ("UINT16", -1), ("UINT64", 2**64)])
def test_values_must_fit(client, dtype, value):
    with pytest.raises(grpc.RpcError, match="cannot hold"):
        client.call("Astype", a={"dtype": f"DTYPE_{dtype}", "values": [value]}, dtype="DTYPE_FLOAT64")
