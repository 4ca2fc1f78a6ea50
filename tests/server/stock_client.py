"""A thin layer over the stock generated stubs, in which a message is a dict and a tensor may be a NumPy array."""

import contextlib
import queue

import grpc
import numpy as np
import pytest
from google.protobuf import symbol_database
from linalg.v1 import service_pb2, service_pb2_grpc, tensor_pb2

from linalgd_process import PATIENCE_SECONDS

SERVICE = service_pb2.DESCRIPTOR.services_by_name["LinearAlgebra"]
DEVICES = {None: tensor_pb2.DEVICE_UNSPECIFIED, "cpu": tensor_pb2.DEVICE_CPU, "gpu": tensor_pb2.DEVICE_GPU}
every_dtype = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
TRANSPOSES = {
    "TRANSPOSE_NONE": lambda a: a,
    "TRANSPOSE_TRANSPOSE": lambda a: a.swapaxes(-1, -2),
    "TRANSPOSE_CONJUGATE_TRANSPOSE": lambda a: a.swapaxes(-1, -2).conj(),
}
COLUMN_MAJOR = {"layout": "LAYOUT_COLUMN_MAJOR"}


def tensor(array, **fields):
    array = np.asarray(array)
    described = {"dtype": f"DTYPE_{array.dtype.name.upper()}", "shape": array.shape, "data": array.tobytes()}
    return tensor_pb2.Tensor(**described | fields)


def array(message):
    """The elements of a tensor that came back as `data`."""
    dtype = np.dtype(tensor_pb2.Dtype.Name(message.dtype).removeprefix("DTYPE_").lower())
    assert len(message.data) == np.prod(message.shape, dtype=int) * dtype.itemsize
    strides = [stride * dtype.itemsize for stride in message.strides] or None
    return np.ndarray(tuple(message.shape), dtype, message.data, strides=strides)


def random(shape, dtype="float64", seed=0):
    real, imag = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return np.asarray(real + 1j * imag if np.dtype(dtype).kind == "c" else real, dtype)


def _with_tensors(value):
    if isinstance(value, np.ndarray):
        return tensor(value)
    if isinstance(value, dict):
        return {name: _with_tensors(item) for name, item in value.items()}
    return [_with_tensors(item) for item in value] if isinstance(value, list) else value


def request(method, /, **fields):
    name = SERVICE.methods_by_name[method].input_type.full_name
    return symbol_database.Default().GetSymbol(name)(**_with_tensors(fields))


def fields_of(message):
    """The length-delimited fields of a message that has no stubs here, as lists by number. Varints are dropped."""
    data, fields = iter(message), {}

    def varint(byte):
        return byte if byte < 0x80 else byte & 0x7F | varint(next(data)) << 7

    for first in data:
        tag, value = varint(first), varint(next(data))
        if tag & 7 == 2:
            fields.setdefault(tag >> 3, []).append(bytes(next(data) for _ in range(value)))
    return fields


def field(number, body):
    """A length-delimited field, for a message that has no stubs here."""

    def varint(value):
        return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)

    return varint(number << 3 | 2) + varint(len(body)) + body


class _WithHeaders(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, headers):
        self._headers = list(headers.items())

    def _intercept(self, proceed, details, requests):
        return proceed(details._replace(metadata=self._headers), requests)

    intercept_unary_unary = intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = _intercept


class Client:
    """With a `device`, it asks for that device in every call and checks that the reply came from there."""

    def __init__(self, address, device=None, credentials=None, headers=()):
        options = {"grpc.max_receive_message_length": -1, "grpc.enable_http_proxy": 0}
        options = [*options.items(), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )
        if headers:
            self.channel = grpc.intercept_channel(self.channel, _WithHeaders(headers))
        self.stub = service_pb2_grpc.LinearAlgebraStub(self.channel)
        self.device = DEVICES[device]

    def close(self):
        self.channel.close()

    def request(self, method, /, **fields):
        message = request(method, **fields)
        if self.device and hasattr(message, "options"):
            message.options.device = self.device
        elif self.device and method in ("Allocate", "AnalyzeSparse"):
            message.device = self.device
        return message

    def call(self, method, /, timeout=PATIENCE_SECONDS, **fields):
        reply = getattr(self.stub, method)(self.request(method, **fields), timeout=timeout)
        if self.device and hasattr(reply, "execution"):
            assert reply.execution.device == self.device
        return reply

    def call_with_bytes(self, method, body):
        return self.channel.unary_unary(f"/{SERVICE.full_name}/{method}")(body, timeout=PATIENCE_SECONDS)

    @contextlib.contextmanager
    def stream(self):
        """Gives (send, replies). The stream is half-closed when the block ends."""
        requests = queue.SimpleQueue()
        replies = self.stub.Stream(iter(requests.get, None), timeout=PATIENCE_SECONDS)
        try:
            yield lambda **run: requests.put(request("Stream", run=self.request("Run", **run))), replies
        finally:
            requests.put(None)

    def upload(self, handle, chunks):
        """`chunks` are pairs of a byte offset and bytes."""
        requests = (request("Upload", handle=handle, byte_offset=at, data=data) for at, data in chunks)
        return self.stub.Upload(requests, timeout=PATIENCE_SECONDS)

    def download(self, handle, **fields):
        return list(self.stub.Download(request("Download", handle=handle, **fields), timeout=PATIENCE_SECONDS))

    def put(self, value):
        resident = self.call("Allocate", dtype=tensor(value).dtype, shape=value.shape).tensor
        self.upload(resident.handle, [(0, value.tobytes())])
        return resident

    def get(self, resident):
        chunks = self.download(resident.handle)
        chunks[0].tensor.data = b"".join(chunk.data for chunk in chunks)
        return array(chunks[0].tensor)

    def handles(self):
        return [entry.tensor.handle for entry in self.call("ListTensors").tensors]

    def release_all(self):
        self.call("Release", handles=self.handles())

    def used_bytes(self):
        return sum(share.used_bytes for share in self.call("GetServerInfo").memory)

    def assert_serves(self):
        x = self.call("Solve", a=np.array([[0.0, 2], [4, 0]]), b=np.array([2.0, 8])).x
        assert array(x).tolist() == [2, 1]

    @contextlib.contextmanager
    def refusal(self, code, reason, text):
        """Expects the block to fail with this code, reason and part of a text, and the next call to succeed."""
        with pytest.raises(grpc.RpcError) as caught:
            yield
        assert_error(caught.value, code, reason, text)
        self.assert_serves()


def assert_error(error, code, reason, text):
    trailers = dict(tuple(entry) for entry in error.trailing_metadata() or ())
    assert (error.code().name, trailers.get("linalg-reason")) == (code, reason), error.details()
    assert text in error.details()
    if reason is not None:
        detail = fields_of(fields_of(trailers["grpc-status-details-bin"])[3][0])
        assert detail[1] == [b"type.googleapis.com/google.rpc.ErrorInfo"]
        assert fields_of(detail[2][0]) == {1: [reason.encode()], 2: [b"linalgd"]}


def solve_program(a, b, **output):
    return {"steps": [{"name": "s", "solve": {"a": a, "b": b}}], "outputs": [{"ref": "s.x", **output}]}


def long_solve():
    """The operands of 3e13 flops of work, in 8 MiB: the matrices of the batch overlap."""
    items, n = 40_000, 1024
    a = tensor(random((items + n * n,)), shape=[items, n, n], strides=[1, n, 1])
    return {"a": a, "b": np.ones(n), "options": {"keep": True}}


def coo(dense):
    rows, columns = np.nonzero(dense.any(axis=tuple(range(dense.ndim - 2))))
    m, n = dense.shape[-2:]
    pattern = {"layout": {"format": "SPARSE_FORMAT_COO"}, "rows": m, "columns": n}
    return {"pattern": pattern | {"row_indices": rows, "indices": columns}, "values": dense[..., rows, columns]}


def endless_iteration(n):
    """CG on a chain needs n iterations, and there are many right-hand sides."""
    rows = np.r_[0:n, 1:n, 0 : n - 1]
    pattern = {"layout": {"format": "SPARSE_FORMAT_COO"}, "rows": n, "columns": n, "row_indices": rows}
    pattern["indices"] = np.r_[0:n, 0 : n - 1, 1:n]
    a = {"pattern": pattern, "values": np.where(rows == pattern["indices"], 2.0, -1.0)}
    b = tensor(random((n,)), shape=[n, 10**7 // n], strides=[1, 0])
    return {"a": a, "b": b, "method": 1, "rtol": 0, "max_iterations": 10**5, "options": {"keep": True}}
