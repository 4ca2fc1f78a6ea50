"""The service's messages, and a codec that spares tensors' bytes the copies that Protobuf would make.

The classes are built from descriptors, since generated code ties a package to few releases of Protobuf. They live in a
pool of their own, so they do not clash with a program's stock stubs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

SERVICE = "/linalg.v1.LinearAlgebra/"
DEVICES = {"auto": 0, "cpu": 1, "gpu": 2}
DTYPES = {
    "float32": 1,
    "float64": 2,
    "complex64": 3,
    "complex128": 4,
    "float16": 5,
    "bfloat16": 6,
    "int32": 7,
    "int64": 8,
}
TRANSPOSES = {"N": 0, "T": 2, "C": 3}
SIDES = {"right": 0, "left": 1}
PRECISIONS = {"full": 0, "tf32": 2, "refined": 3}
TRIANGLES_BY_LOWER = {True: 1, False: 2}
ORDERS = {"C": 0, "F": 2}
SPARSE_FORMATS = {
    "coo": 1,
    "coo_interleaved": 2,
    "csr": 3,
    "csc": 4,
    "ell": 5,
    "blocked_ell": 6,
    "bsr": 7,
    "sliced_ell": 8,
}
METHODS = {"cg": 1, "bicgstab": 2}
PRECONDITIONERS = {None: 0, "none": 1, "jacobi": 2, "ilu0": 3, "ic0": 4}

_FILES = descriptor_pb2.FileDescriptorSet.FromString(
    resources.files(__name__.rpartition(".")[0]).joinpath("messages.binpb").read_bytes()
)
_CLASSES = message_factory.GetMessages(_FILES.file)

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_PROGRAM = 1  # Of RunRequest.
_INPUTS = 1  # Of Program.
_OUTPUTS, _EXECUTION = 1, 15  # Of RunResponse.
_NAME, _TENSOR = 1, 2  # Of NamedTensor.
_HANDLE, _DATA = 6, 15  # Of Tensor.

Pieces = list[bytes | memoryview]


def message(kind: str, /, **fields: Any) -> Any:
    return _CLASSES["linalg.v1." + kind](**fields)


def parse(kind: str, data: bytes) -> Any:
    return _CLASSES["linalg.v1." + kind].FromString(data)


def _field(number: int, pieces: Pieces) -> Pieces:
    size = sum(map(len, pieces))
    header = [number << 3 | _DELIMITED]
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return [bytes([*header, size]), *pieces]


def inline_input(name: str, tensor: Any, data: memoryview) -> Pieces:
    """Bytes that add an input to the RunRequest that they follow, since Protobuf merges repeated messages."""
    filled = _field(_TENSOR, [tensor.SerializeToString(), *_field(_DATA, [data])])
    return _field(_PROGRAM, _field(_INPUTS, _field(_NAME, [name.encode()]) + filled))


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] >= 0x80:
        value |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
    return value | data[at] << shift, at + 1


def _delimited_fields(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        if tag & 7 in (_FIXED64, _FIXED32):
            at += 8 if tag & 7 == _FIXED64 else 4
            continue
        size, at = _varint(data, at)
        if tag & 7 == _DELIMITED:
            yield tag >> 3, data[at : at + size]
            at += size


@dataclass(frozen=True)
class Output:
    handle: str
    data: memoryview


def parse_run_response(reply: bytes) -> tuple[list[Output], Any]:
    """Its outputs, whose data stays in `reply`, and its Execution."""
    nothing = memoryview(b"")
    outputs, execution = [], nothing
    for number, body in _delimited_fields(memoryview(reply)):
        if number == _OUTPUTS:
            tensor = dict(_delimited_fields(dict(_delimited_fields(body))[_TENSOR]))
            outputs.append(Output(str(tensor.get(_HANDLE, nothing), "utf-8"), tensor.get(_DATA, nothing)))
        elif number == _EXECUTION:
            execution = body
    return outputs, parse("Execution", bytes(execution))
