"""What a stranger can learn from the server: GetServerInfo, health and reflection, and grpcurl on top of them."""

import json
import shutil
import subprocess

import pytest
from google.protobuf import descriptor_pb2
from linalg.v1 import program_pb2, tensor_pb2

from linalgd_process import PATIENCE_SECONDS
from stock_client import SERVICE, field, fields_of


def test_server_info(client, binary):
    info = client.call("GetServerInfo")
    assert subprocess.check_output([binary, "--version"], text=True) == f"linalgd {info.version}\n"
    operations = {operation.name: operation for operation in info.operations}
    steps = {f.name for f in program_pb2.Step.DESCRIPTOR.oneofs_by_name["operation"].fields}
    assert steps - set(operations) == {"apply"}
    assert operations["lu_solve"].signature == "lu(n,n) pivots(n):i32 b(n,k?) -> x(n,k?) info():i32"
    assert operations["slogdet"].signature == "a(n,n) -> sign() logabsdet():real info():i32"
    assert set(operations["astype"].dtypes) == set(tensor_pb2.Dtype.values()) - {tensor_pb2.DTYPE_UNSPECIFIED}
    assert tensor_pb2.DTYPE_FLOAT16 in set(operations["gemm"].dtypes) - set(operations["solve"].dtypes)
    assert 0.99 < sum(share.capacity_bytes for share in info.memory if share.name.startswith("host")) / 2**31 <= 1
    assert info.limits.max_message_bytes == 2**31 // 16


def test_server_info_describes_the_device(la):
    assert {entry.device: entry.description for entry in la.call("GetServerInfo").devices}[la.device]


def test_reflection(client):
    reflect = client.channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    list_services, file_containing_symbol = field(7, b""), field(4, SERVICE.full_name.encode())
    listing, files = map(fields_of, reflect(iter([list_services, file_containing_symbol]), timeout=PATIENCE_SECONDS))
    services = {fields_of(entry)[1][0].decode() for entry in fields_of(listing[6][0])[1]}
    assert services >= {SERVICE.full_name, "grpc.health.v1.Health"}
    file = descriptor_pb2.FileDescriptorProto.FromString(fields_of(files[4][0])[1][0])
    assert [method.name for method in file.service[0].method] == [method.name for method in SERVICE.methods]


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on PATH")
def test_grpcurl(daemon):
    body = '{"a": {"shape": [2,2], "values": [0,2,4,0]}, "b": {"shape": [2], "values": [2,8]}}'
    command = ["grpcurl", "-plaintext", "-d", body, daemon.address, "linalg.v1.LinearAlgebra/Solve"]
    assert json.loads(subprocess.check_output(command, timeout=PATIENCE_SECONDS))["x"]["values"] == [2, 1]


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on PATH")
def test_grpcurl_applies_an_operation_by_name(daemon):
    body = '{"op": "det", "inputs": [{"name": "a", "tensor": {"shape": [2,2], "values": [0,2,4,0]}}]}'
    command = ["grpcurl", "-plaintext", "-d", body, daemon.address, "linalg.v1.LinearAlgebra/Apply"]
    det, _ = json.loads(subprocess.check_output(command, timeout=PATIENCE_SECONDS))["results"]
    assert det["tensor"]["values"] == [-8]


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on PATH")
def test_grpcurl_checks_health_and_shows_an_errors_reason(daemon):
    def grpcurl(method):
        command = ["grpcurl", "-plaintext", daemon.address, method]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)

    assert json.loads(grpcurl("grpc.health.v1.Health/Check").stdout) == {"status": "SERVING"}
    assert '"reason": "INVALID_PARAMETER"' in grpcurl("linalg.v1.LinearAlgebra/Solve").stderr
