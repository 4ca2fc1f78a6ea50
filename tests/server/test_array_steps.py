"""The operations on arrays, by name and in programs."""

import grpc
import numpy as np
import pytest
from linalg.v1 import tensor_pb2

from linalgd_process import wait_until
from stock_client import COLUMN_MAJOR, array, random, tensor

X = random((3, 4, 5))
V = np.arange(5.0)
MASK = V > 2


def attribute(name, value):
    if isinstance(value, list):
        return {"name": name, "integers": {"values": value}}
    return {"name": name, {bool: "flag", int: "integer", float: "number", str: "dtype"}[type(value)]: value}


def call(op, *operands, **attributes):
    """An ApplyRequest. The operands are pairs of a name and a tensor."""
    inputs = [{"name": name, "tensor": value} for name, value in operands]
    return {"op": op, "inputs": inputs, "attributes": [attribute(*each) for each in attributes.items()]}


def applied(client, request, **options):
    (result,) = client.call("Apply", **request, options=options).results
    assert result.name == "y"
    return array(result.tensor)


def program(*outputs, **steps):
    steps = [{"name": name, "apply": request} for name, request in steps.items()]
    return {"steps": steps, "outputs": [{"ref": ref} for ref in outputs]}


def assign(x, values, starts, steps):
    return call("assign", ("x", x), ("values", values), starts=starts, steps=steps)


def arange(count):
    return call("arange", ("start", np.array(1.0)), ("step", np.array(0.5)), count=count)


def sum_of_ones(count):
    return call("sum", ("x", tensor(np.ones(1), shape=[count], strides=[0])))


def assert_same(result, expected):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(result, expected, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (call("exp", ("x", X)), np.exp(X)),
        (call("plus", ("x2", V), ("x1", X)), X + V),
        (call("where", ("condition", MASK), ("x1", X), ("x2", V)), np.where(MASK, X, V)),
        (call("cast", ("x", 10 * X), dtype="DTYPE_INT16"), (10 * X).astype("int16")),
        (call("sum", ("x", X)), X.sum()),
        (call("sum", ("x", X), axes=[]), X),
        (call("sum", ("x", X), axes=[-1, 0]), X.sum((0, 2))),
        (call("sum", ("x", X), axes=[1], keepdims=True), X.sum(1, keepdims=True)),
        (call("sum", ("x", np.full(3, 100, "int8"))), np.int64(300)),
        (call("argmax", ("x", X), axes=[1]), X.argmax(1)),
        (call("cumulative_sum", ("x", X), axis=0), X.cumsum(0)),
        (call("concat", ("x", X[:, :1]), ("x", -X), ("x", X[:, 2:]), axis=1), np.hstack([X[:, :1], -X, X[:, 2:]])),
        (call("concat", *[("x", V + i) for i in range(64)]), np.concatenate([V + i for i in range(64)])),
        (call("take", ("x", X), ("indices", np.array([[[3], [-4], [3]]])), axis=1), X[:, [3, 0, 3]]),
        (call("sort", ("x", X), descending=True), -np.sort(-X)),
        (call("nonzero", ("x", MASK), count=3), np.array([3, 4, 0])),
        (arange(3), np.array([1, 1.5, 2])),
    ],
    ids=lambda value: value["op"] if isinstance(value, dict) else "",
)
def test_results(la, fields, expected):
    assert_same(applied(la, fields), expected)


def test_column_major_result(la):
    result = applied(la, call("exp", ("x", X)), **COLUMN_MAJOR)
    assert_same(result, np.exp(X))
    assert result[0].flags.f_contiguous


@pytest.mark.parametrize("outputs", [["c.y"], ["a.y", "c.y"], ["a.y", "b.y", "c.y"]])
def test_a_chain_of_assignments_changes_no_earlier_value(la, outputs):
    resident = la.put(V)
    chain = program(
        *outputs,
        a=assign({"handle": resident.handle}, np.array([10.0, 20]), [0], [2]),
        b=assign({"ref": "a.y"}, np.array([30.0, 40]), [4], [-3]),
        c=assign({"ref": "b.y"}, {"ref": "b.y"}, [4], [-1]),
    )
    expected = {"a.y": [10, 1, 20, 3, 4], "b.y": [10, 40, 20, 3, 30], "c.y": [30, 3, 20, 40, 10]}
    reply = la.call("Run", program=chain)
    assert [array(output.tensor).tolist() for output in reply.outputs] == [expected[ref] for ref in outputs]
    assert_same(la.get(resident), V)


def test_server_info_lists_them(client):
    operations = {operation.name: operation for operation in client.call("GetServerInfo").operations}
    assert {"exp", "plus", "cast", "sum", "cumulative_sum", "take", "assign", "sort"} <= set(operations)
    assert operations["concat"].signature == "x... -> y"
    assert list(operations["logical_not"].dtypes) == [tensor_pb2.DTYPE_BOOL]
    assert [each.name for each in operations["var"].attributes] == ["axes", "keepdims", "correction"]
    assert all(each.required for each in operations["assign"].attributes)


@pytest.mark.parametrize("op", ["take", "index_add", "index_put"])
@pytest.mark.parametrize("index", [5, -6, 2**63 - 1, -(2**63)])
def test_an_index_out_of_range_names_its_step(la, op, index):
    def step(x, *indices):
        values = [] if op == "take" else [("values", V)]
        return call(op, ("x", x), ("indices", np.array(indices)), *values)

    chain = program("bad.y", good=step(V, 0, 1, 2, 4, -5), bad=step({"ref": "good.y"}, 0, 1, index, 3, 4))
    text = f"step bad: {op}: index {index} is out of range for an axis of size 5"
    with la.refusal("INVALID_ARGUMENT", "INDEX_OUT_OF_RANGE", text):
        la.call("Run", program=chain)


@pytest.mark.parametrize(
    ("fields", "reason", "text"),
    [
        (call("sum", ("x", X), axes=[3]), "INVALID_PARAMETER", "has no axis 3"),
        (call("sum", ("x", X), axes=[2, -1]), "INVALID_PARAMETER", "axis 2 twice"),
        (call("concat", ("x", X), axis=-4), "INVALID_PARAMETER", "has no axis -4"),
        (call("cumulative_sum", ("x", X), axis=2**32), "INVALID_PARAMETER", f"has no axis {2**32}"),
        (assign(V, np.ones(2), [4], [1]), "INVALID_PARAMETER", "2 places from 4 in steps of 1 do not fit axis 0"),
        (assign(V, np.ones(2), [0], [-1]), "INVALID_PARAMETER", "do not fit"),
        (assign(V, np.ones(1), [-1], [1]), "INVALID_PARAMETER", "do not fit"),
        (assign(V, np.ones(2), [0], [0]), "INVALID_PARAMETER", "do not fit"),
        (assign(V, np.ones(3), [0], [-(2**63)]), "INVALID_PARAMETER", "do not fit"),
        (assign(V, np.ones(2), [], [1]), "INVALID_PARAMETER", "need an entry for each axis"),
        (call("exp", ("x", V), ("x", V)), "INVALID_PARAMETER", "x is given twice"),
        (call("concat", ("x", X), ("x", V)), "SHAPE_MISMATCH", "must agree off axis 2"),
        (call("max", ("x", V[:0])), "SHAPE_MISMATCH", "is empty"),
        (call("take", ("x", V[:0]), ("indices", np.array([0]))), "INDEX_OUT_OF_RANGE", "an axis of size 0"),
        (arange(-1), "INVALID_TENSOR", "has a negative size"),
        (arange(2**63 - 1), "INVALID_TENSOR", "the limit of 2^48 elements"),
        (call("nonzero", ("x", MASK), count=-1), "INVALID_TENSOR", "has a negative size"),
        (call("nonzero", ("x", MASK), count=2**62), "INVALID_TENSOR", "the limit of 2^48 elements"),
    ],
    ids=lambda value: value["op"] if isinstance(value, dict) else value,
)
def test_bad_arguments(client, fields, reason, text):
    with client.refusal("INVALID_ARGUMENT", reason, text):
        client.call("Apply", **fields)


def test_too_many_operands(client):
    with client.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", "a step may have 64 operands"):
        client.call("Apply", **call("concat", *[("x", V)] * 65))


def test_a_count_that_no_memory_holds(client):
    with client.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", "the call needs 1 TiB of"):
        client.call("Apply", **arange(2**37), options={"keep": True})


def test_repeated_elements_count_against_max_flops(start_daemon, connect):
    client = connect(start_daemon("--max-flops=1e14").address)
    with client.refusal("RESOURCE_EXHAUSTED", "TOO_LARGE", "--max-flops"):
        client.call("Apply", **sum_of_ones(2**47))


def test_a_long_sum_stops_at_its_deadline(start_daemon, connect):
    client = connect(start_daemon("--threads=1").address, "cpu")
    # Each sum takes seconds, so the program would outlast the wait below if it ran on.
    sums = {f"s{i}": sum_of_ones(2**36) for i in range(64)}
    with pytest.raises(grpc.RpcError) as caught:
        client.call("Run", program=program(*(f"{name}.y" for name in sums), **sums), timeout=0.3)
    assert caught.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    wait_until(lambda: client.used_bytes() == 0)
    client.assert_serves()
