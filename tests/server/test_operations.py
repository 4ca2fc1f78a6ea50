"""Each operation's RPC, with each of its fields. The conformance suite covers the kernels' sizes and edge cases."""

import numpy as np
import pytest
import scipy.linalg
from linalg.v1 import tensor_pb2
from numpy.testing import assert_allclose, assert_array_equal

import residuals
from stock_client import COLUMN_MAJOR, TRANSPOSES, array, every_dtype, random, tensor


def assert_close(message, expected, dtype):
    actual = array(message)
    assert (actual.dtype, actual.shape) == (np.dtype(dtype), expected.shape)
    assert_allclose(actual, expected, rtol=0, atol=32 * np.finfo(dtype).eps * np.abs(expected).max())


def scalar(value):
    return {"real": value.real, "imag": value.imag}


@every_dtype
def test_gemm(la, dtype):
    a, b, c = random((2, 1, 5, 7), dtype), random((3, 7, 4), dtype), random((5, 4), dtype)
    alpha, beta = (2 - 1j, 0.5j) if "complex" in dtype else (2, -0.5)
    scalars = {"alpha": scalar(alpha), "beta": scalar(beta)}
    for trans_a, op_a in TRANSPOSES.items():
        for trans_b, op_b in TRANSPOSES.items():
            reply = la.call("Gemm", a=op_a(a), b=op_b(b), c=c, trans_a=trans_a, trans_b=trans_b, **scalars)
            assert_close(reply.c, alpha * a @ b + beta * c, dtype)


def test_absent_scalar_is_not_zero(la):
    ones, nans = np.ones((2, 2)), np.full((2, 2), np.nan)
    zero = tensor_pb2.Scalar()
    assert_array_equal(array(la.call("Gemm", a=ones, b=ones, c=nans, beta=zero).c), 2 * ones)
    assert_array_equal(array(la.call("Gemm", a=ones, b=ones, c=nans, alpha=zero, beta=zero).c), 0 * ones)


def test_halves_are_summed_in_float32(la):
    a = np.ones((1, 2049), np.float16)  # The sum is one more than float16 can count to.
    assert_array_equal(array(la.call("Gemm", a=a, b=a.T, result_dtype="DTYPE_FLOAT32").c), [[2049]])
    assert_close(la.call("Gemm", a=a[:, :9], b=a.T[:9]).c, np.array([[9]]), "float16")
    three = tensor(np.uint16([[0x4040]]), dtype="DTYPE_BFLOAT16")
    assert la.call("Gemm", a=three, b=three).c == tensor(np.uint16([[0x4110]]), dtype="DTYPE_BFLOAT16")


@every_dtype
def test_gemv(la, dtype):
    a, x, y = random((3, 5, 7), dtype), random((3, 7), dtype), random((5,), dtype)
    for trans, op in TRANSPOSES.items():
        reply = la.call("Gemv", a=op(a), x=x, y=y, trans=trans, alpha=scalar(2), beta=scalar(3))
        assert_close(reply.y, 2 * np.einsum("bij,bj->bi", a, x) + 3 * y, dtype)


@every_dtype
def test_dgmm(la, dtype):
    a, d = random((3, 4, 4), dtype), random((3, 4), dtype)
    assert_close(la.call("Dgmm", a=a, d=d).c, a * d[:, None, :], dtype)
    assert_close(la.call("Dgmm", a=a, d=d, side="SIDE_LEFT").c, a * d[:, :, None], dtype)


@every_dtype
def test_add(la, dtype):
    a, b, alpha, beta = (random(shape, dtype) for shape in [(3, 4, 5), (5,), (3, 1, 1), ()])
    assert_close(la.call("Add", a=a, b=b).c, a + b, dtype)
    assert_close(la.call("Add", a=a, b=b, alpha=alpha, beta=beta).c, alpha * a + beta * b, dtype)


@every_dtype
@pytest.mark.parametrize("shape", [(6, 6), (40, 25), (25, 40)], ids=str)
def test_lu_factor(la, dtype, shape):
    a = random((3, *shape), dtype)
    reply = la.call("LuFactor", a=a)
    assert_array_equal(array(reply.info), [0, 0, 0])
    for item, lu, pivots in zip(a, array(reply.lu), array(reply.pivots), strict=True):
        assert residuals.factor_ratio(item, lu, pivots) < residuals.limit(max(shape))
        if dtype == "float64":
            assert_array_equal(pivots - 1, scipy.linalg.lapack.dgetrf(item)[1])


@every_dtype
@pytest.mark.parametrize("n", [5, 70])
def test_solve_and_lu_solve(la, dtype, n):
    a, b = random((4, n, n), dtype), random((4, n, 3), dtype)
    factors = la.call("LuFactor", a=a)
    for trans, op in TRANSPOSES.items():
        direct = la.call("Solve", a=a, b=b, trans=trans)
        from_factors = la.call("LuSolve", lu=factors.lu, pivots=factors.pivots, b=b, trans=trans)
        for reply in (direct, from_factors):
            assert_array_equal(array(reply.info), [0, 0, 0, 0])
            assert residuals.solve_ratio(op(a), array(reply.x), b) < residuals.limit(n)


def test_bad_items_are_flagged_and_the_call_succeeds(la):
    a = np.array([2 * np.eye(2), [[np.nan, 1], [1, 1]], np.ones((2, 2)), 4 * np.eye(2)])
    reply = la.call("Solve", a=a, b=np.ones(2))
    assert_array_equal(array(reply.info), [0, -1, 2, 0])
    assert_array_equal(array(reply.x), [[0.5] * 2, [np.nan] * 2, [np.nan] * 2, [0.25] * 2])
    assert not la.call("Solve", a=a, b=np.ones(2), options={"omit_info": True}).HasField("info")


def test_batch_of_more_than_65535_items(la):
    index = np.arange(65537.0)
    a = np.tile([[0.0, 2], [4, 0]], (len(index), 1, 1))
    b = np.stack([2 * index, 4 + 0 * index], axis=1)[..., None]
    assert_array_equal(array(la.call("Solve", a=a, b=b).x)[..., 0], np.stack([1 + 0 * index, index], axis=1))


def test_swap_rows(la):
    a, pivots = random((5, 3)), np.int32([3, 5, 4, 4, 5])
    forward = array(la.call("SwapRows", a=a, pivots=pivots).a)
    assert_array_equal(forward, residuals.swapped(a, pivots))
    assert_array_equal(array(la.call("SwapRows", a=forward, pivots=pivots, increment=-1).a), a)
    assert_array_equal(array(la.call("SwapRows", a=a, pivots=pivots, k1=2, k2=3).a), a[[0, 4, 3, 2, 1]])
    assert_array_equal(array(la.call("SwapRows", a=a, pivots=pivots, k2=0).a), a)


def test_empty_axes(la):
    reply = la.call("Solve", a=np.zeros((0, 0)), b=np.zeros((0, 3)))
    assert (array(reply.x).shape, array(reply.info)) == ((0, 3), 0)
    reply = la.call("Gemm", a=np.zeros((2, 0)), b=np.zeros((0, 3)), c=np.ones((2, 3)), beta=scalar(3))
    assert_array_equal(array(reply.c), np.full((2, 3), 3))


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        pytest.param({"strides": [1, 2]}, [[0, 2, 4], [1, 3, 5]], id="column-major"),
        pytest.param({"strides": [4, 1], "offset": 1}, [[1, 2, 3], [5, 6, 7]], id="padded"),
        pytest.param({"strides": [0, 2]}, [[0, 2, 4], [0, 2, 4]], id="zero"),
        pytest.param({"strides": [-3, -1], "offset": 7}, [[7, 6, 5], [4, 3, 2]], id="negative"),
        pytest.param({"offset": 0}, [[0, 1, 2], [3, 4, 5]], id="offset-of-0"),
    ],
)
def test_strided_operand(la, view, expected):
    assert_array_equal(array(la.call("Gemm", a=tensor(np.arange(8.0), shape=[2, 3], **view), b=np.eye(3)).c), expected)


def test_column_major_both_ways(la):
    a = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    sent = tensor(a, data=a.tobytes("A"), strides=[1, 2])
    assert la.call("Gemm", a=sent, b=np.eye(3)).c == tensor(a)
    assert la.call("Gemm", a=sent, b=np.eye(3), options=COLUMN_MAJOR).c == sent


def test_layout_leaves_batches_of_vectors_alone(la):
    a, b = np.array([np.eye(3), 2 * np.eye(3)]), np.array([2.0, 4, 6])
    assert la.call("Solve", a=a, b=b, options=COLUMN_MAJOR).x == tensor([b, b / 2])
    assert la.call("Gemv", a=a, x=b, options=COLUMN_MAJOR).y == tensor([b, b * 2])
    assert la.call("LuFactor", a=a, options=COLUMN_MAJOR).pivots == tensor(np.int32([[1, 2, 3]] * 2))


def test_reply_is_encoded_as_the_request_was(la):
    values, data = {"shape": [2], "values": [1, 2]}, np.array([1.0, 2])
    as_values = tensor_pb2.Tensor(dtype="DTYPE_FLOAT64", shape=[2], values=[2, 4])
    assert la.call("Add", a=values, b=values).c == as_values
    assert la.call("Add", a=values, b=data).c == tensor(2 * data)
    assert la.call("Add", a=data, b=data, options={"encoding": "ENCODING_VALUES"}).c == as_values
    assert la.call("Add", a=values, b=values, options={"encoding": "ENCODING_DATA"}).c == tensor(2 * data)


def test_complex_values_are_interleaved(la):
    a = {"dtype": "DTYPE_COMPLEX64", "shape": [1, 1], "values": [1, 2]}
    assert list(la.call("Gemm", a=a, b=a).c.values) == [-3, 4]


def test_messages_over_grpcs_default_limit(la):
    assert_array_equal(array(la.call("Gemv", a=np.ones((1024, 1024)), x=np.ones(1024)).y), np.full(1024, 1024))
    assert_array_equal(array(la.call("Gemm", a=np.ones((1024, 1)), b=np.ones((1, 1024))).c), np.ones((1024, 1024)))


def test_reply_says_how_its_time_was_spent(la):
    execution = la.call("Solve", a=random((50, 50)), b=np.ones(50)).execution
    assert min(execution.queue_seconds, execution.copy_seconds, execution.compute_seconds) > 0


def test_tiny_call_stays_on_the_cpu(client):
    assert client.call("Solve", a=np.eye(2), b=np.ones(2)).execution.device == tensor_pb2.DEVICE_CPU
