"""Run and Stream."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from linalg.v1 import program_pb2
from numpy.testing import assert_allclose, assert_array_equal

from linalgd_process import PATIENCE_SECONDS
from stock_client import SERVICE, array, field, random, solve_program, tensor


def test_steps_use_inputs_and_earlier_results(la):
    a, y = random((6, 20, 3)), random((6, 20, 1))
    transposed = {"a": {"ref": "a"}, "trans_a": "TRANSPOSE_TRANSPOSE"}
    program = {
        "inputs": [{"name": "a", "tensor": a}],
        "steps": [
            {"name": "gram", "gemm": {**transposed, "b": {"ref": "a"}}},
            {"name": "rhs", "gemm": {**transposed, "b": y}},
            {"name": "f", "lu_factor": {"a": {"ref": "gram.c"}}},
            {"name": "fit", "lu_solve": {"lu": {"ref": "f.lu"}, "pivots": {"ref": "f.pivots"}, "b": {"ref": "rhs.c"}}},
        ],
        "outputs": [{"ref": "fit.x"}],
    }
    reply = la.call("Run", program=program)
    assert [output.name for output in reply.outputs] == ["fit.x"]
    assert_allclose(array(reply.outputs[0].tensor), np.linalg.pinv(a) @ y, atol=1e-12)
    assert {info.name: array(info.tensor).tolist() for info in reply.infos} == {"f.info": [0] * 6, "fit.info": [0] * 6}


def test_one_result_is_returned_kept_and_written(la):
    x = np.arange(6.0).reshape(2, 3)
    target = la.call("Allocate", dtype="DTYPE_FLOAT64", shape=[2, 2, 3]).tensor
    program = solve_program(2 * np.eye(2), 2 * x, layout="LAYOUT_COLUMN_MAJOR")
    program["outputs"] += [{"ref": "s.x", "keep": {"idle_expiry_seconds": 0}}]
    program["outputs"] += [{"ref": "s.x", "write": {"handle": target.handle, "offset": at}} for at in (0, 6)]
    returned, kept, *written = (output.tensor for output in la.call("Run", program=program).outputs)
    assert returned == tensor(x, data=x.tobytes("F"), strides=[1, 2])
    assert_array_equal(la.get(target), [x, x])
    for resident in (kept, *written):
        assert_array_equal(array(la.call("Gemm", a=resident, b=np.eye(3)).c), x)


def test_program_releases_only_if_it_succeeds(la):
    lu = la.put(np.eye(2))

    def run(pivots):
        step = {"name": "s", "lu_solve": {"lu": lu, "pivots": np.int32(pivots), "b": np.ones(2)}}
        outputs = [{"ref": "s.x", "keep": {"idle_expiry_seconds": 0}}]
        return la.call("Run", program={"steps": [step], "outputs": outputs, "release": [lu.handle]})

    with la.refusal("INVALID_ARGUMENT", "INDEX_OUT_OF_RANGE", "pivots[1] is 3"):
        run([1, 3])
    assert la.handles() == [lu.handle]
    kept = run([1, 2]).outputs[0].tensor
    assert la.handles() == [kept.handle]


def test_dry_run_needs_no_elements(la):
    a, b = ({"dtype": "DTYPE_FLOAT32", "shape": shape} for shape in ([10**6, 30, 20], [20, 10]))
    program = {"steps": [{"name": "p", "gemm": {"a": a, "b": b}}], "outputs": [{"ref": "p.c"}]}
    reply = la.call("Run", program=program, dry_run=True)
    assert reply.outputs[0].tensor == tensor(np.float32([]), shape=[10**6, 30, 10])
    assert (reply.cost.flops, reply.cost.reply_bytes) == (2e6 * 30 * 20 * 10, 4 * 10**6 * 30 * 10)


def test_int64_that_doubles_cannot_hold_comes_back_as_data(la):
    small, large = np.int64([2**53]), np.int64([2**53 + 1])
    inputs = [{"name": "small", "tensor": small}, {"name": "large", "tensor": large}]
    program = {"inputs": inputs, "outputs": [{"ref": "small"}, {"ref": "large"}]}
    outputs = la.call("Run", program=program, options={"encoding": "ENCODING_VALUES"}).outputs
    assert [output.tensor for output in outputs] == [tensor(small, data=b"", values=[2**53]), tensor(large)]


def test_stream_goes_on_after_a_failed_program(la):
    with la.stream() as (send, replies):
        for rows in (2, 3, 2):
            send(program=solve_program(2 * np.eye(2), np.ones(rows)))
    first, failed, last = replies
    assert first.result.outputs[0].tensor == last.result.outputs[0].tensor == tensor([0.5, 0.5])
    assert (failed.failure.code, failed.failure.reason) == (grpc.StatusCode.INVALID_ARGUMENT.value[0], "SHAPE_MISMATCH")
    assert failed.failure.message.startswith("solve: b of shape [3] needs 2")
    assert replies.code() == grpc.StatusCode.OK


def test_stream_goes_on_after_a_message_that_it_cannot_read(client):
    run = client.request("Run", program=solve_program(np.eye(2), np.ones(2))).SerializeToString()
    requests = [field(1, run)[:-1], field(1, run) + field(9, b"new"), field(1, run)]
    stream = client.channel.stream_stream(f"/{SERVICE.full_name}/Stream", None, program_pb2.StreamResponse.FromString)
    replies = list(stream(iter(requests), timeout=PATIENCE_SECONDS))
    assert [reply.failure.reason for reply in replies] == ["MALFORMED_REQUEST", "UNKNOWN_FIELD", ""]
    assert replies[2].result.outputs[0].tensor == tensor(np.ones(2))


def test_stream_may_use_the_result_of_its_last_program(la):
    x = np.full(2, 8.0)
    with la.stream() as (send, replies):
        for _ in range(3):
            send(program=solve_program(2 * np.eye(2), x, keep={"idle_expiry_seconds": 0}))
            x = next(replies).result.outputs[0].tensor
    assert_array_equal(la.get(x), [1, 1])


@pytest.mark.parametrize("count", [0, 12])
def test_streams_on_several_connections_answer_in_order(connect, daemon, device, count):
    def run_stream(number):
        sent = [np.full((8, 1 + 9000 * (i % 3)), 100.0 * number + i) for i in range(count)]
        with connect(daemon.address, device).stream() as (send, replies):
            for b in sent:
                send(program=solve_program(np.eye(8) / 2, b))
        for b, reply in zip(sent, replies, strict=True):
            assert_array_equal(array(reply.result.outputs[0].tensor), 2 * b)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_stream, range(4)))


def test_vector_written_into_a_column_major_tensor_is_usable_as_it_comes_back(la):
    target = la.call("Allocate", dtype="DTYPE_FLOAT64", shape=[3, 2], layout="LAYOUT_COLUMN_MAJOR").tensor
    outputs = [{"ref": "a", "write": {"handle": target.handle, "offset": 3}}]
    reply = la.call("Run", program={"inputs": [{"name": "a", "tensor": np.arange(3.0)}], "outputs": outputs})
    written = reply.outputs[0].tensor
    assert array(la.call("Add", a=written, b=written).c).tolist() == [0, 2, 4]


def packed(la, **program):
    return la.request("Run", program=program).program.SerializeToString()


DOUBLING = [{"name": "sum", "add": {"a": {"ref": "x"}, "b": {"ref": "x"}}}]


def test_packed_steps_serve_programs_whose_inputs_differ(la):
    steps, kept = packed(la, steps=DOUBLING), la.put(np.arange(6.0).reshape(2, 3))

    def run(x, **output):
        inputs, outputs = [{"name": "x", "tensor": x}], [{"ref": "sum.c", **output}]
        return la.call("Run", program={"inputs": inputs, "packed_steps": steps, "outputs": outputs}).outputs[0].tensor

    for scale in (1, 2, 3):
        for x in (scale * np.eye(2, 3), scale * np.eye(3, 2), np.float32(scale * np.eye(2, 3))):
            assert_array_equal(array(run(x)), 2 * x, strict=True)
            assert_array_equal(la.get(run(x, keep={})), 2 * x)
        assert_array_equal(array(run(kept)), 2 * np.arange(6.0).reshape(2, 3))
    la.call("Release", handles=[kept.handle])
    with la.refusal("NOT_FOUND", "UNKNOWN_HANDLE", "input x"):
        run(kept)


def test_bad_packed_steps_are_refused(la):
    inline = [{"name": "sum", "add": {"a": np.eye(2), "b": np.eye(2)}}]
    for program, code, reason, text in [
        ({"packed_steps": b"\xff\xff"}, "INVALID_ARGUMENT", "MALFORMED_REQUEST", "packed_steps"),
        ({"packed_steps": b"x" * (2**20 + 1)}, "RESOURCE_EXHAUSTED", "TOO_LARGE", "packed_steps may have 1 MiB"),
        ({"packed_steps": packed(la, steps=inline)}, "INVALID_ARGUMENT", "INVALID_PROGRAM", "must be refs"),
        ({"packed_steps": packed(la, release=["a"])}, "INVALID_ARGUMENT", "INVALID_PROGRAM", "only steps"),
        (
            {"packed_steps": packed(la, steps=DOUBLING), "steps": DOUBLING},
            "INVALID_ARGUMENT",
            "INVALID_PROGRAM",
            "both",
        ),
    ]:
        with la.refusal(code, reason, text):
            la.call("Run", program=program)
