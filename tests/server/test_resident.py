"""Tensors that stay on the server."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linalgd_process import wait_until
from stock_client import array, random

KEEP = {"keep": True}


def allocate(client, *shape, **fields):
    return client.call("Allocate", dtype="DTYPE_FLOAT64", shape=shape, **fields).tensor


def test_chunks_arrive_in_any_order_on_any_connection(la, connect, daemon):
    value = random((700, 1000))
    resident, data = allocate(la, *value.shape), value.tobytes()
    size = 300_001  # Not whole elements.
    chunks = [(at, data[at : at + size]) for at in range(0, len(data), size)][::-1]
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda i: connect(daemon.address).upload(resident.handle, chunks[i::3]), range(3)))
    assert sum(reply.received_bytes for reply in replies) == len(data)
    assert {reply.execution.device for reply in replies} == {la.device}
    assert_array_equal(la.get(resident), value)


def test_download_sends_a_range_in_chunks(la):
    value = np.arange(2.0**18 + 1)
    resident = la.put(value)
    assert [len(chunk.data) for chunk in la.download(resident.handle)] == [2**20, 2**20, 8]
    chunks = la.download(resident.handle, byte_offset=3, byte_count=25, chunk_bytes=10)
    assert [chunk.byte_offset for chunk in chunks] == [3, 13, 23]
    assert b"".join(chunk.data for chunk in chunks) == value.tobytes()[3:28]
    assert chunks[0].tensor == resident
    assert [chunk.data for chunk in la.download(resident.handle, byte_count=0)] == [b""]


def test_each_byte_is_written_once(la):
    resident = allocate(la, 2)
    la.upload(resident.handle, [(0, np.float64(1).tobytes())])
    with la.refusal("FAILED_PRECONDITION", "NOT_WRITTEN", "download: bytes 8 to 15"):
        la.get(resident)
    with la.refusal("FAILED_PRECONDITION", "NOT_WRITTEN", "add: b: bytes 8 to 15"):
        la.call("Add", a=np.ones(2), b=resident)
    la.upload(resident.handle, [(0, np.float64([5, 6]).tobytes())])
    assert_array_equal(la.get(resident), [1, 6])


def test_column_major_tensor_and_views_of_it(la):
    value = np.arange(6.0).reshape(2, 3)
    resident = allocate(la, 2, 3, layout="LAYOUT_COLUMN_MAJOR")
    la.upload(resident.handle, [(0, value.tobytes("F"))])
    assert_array_equal(la.get(resident), value)
    for operand in (resident, {"handle": resident.handle}):
        assert_array_equal(array(la.call("Gemm", a=operand, b=np.eye(3)).c), value)
    row = {"handle": resident.handle, "shape": [3], "strides": [2], "offset": 1}
    assert_array_equal(array(la.call("Add", a=row, b=np.zeros(3)).c), value[1])


def test_kept_factors_serve_either_device(la, connect, daemon):
    a = la.put(np.array([[0.0, 2], [4, 0]]))
    factors = la.call("LuFactor", a=a, options=KEEP)
    assert (factors.lu.data, factors.pivots.data, array(factors.info)) == (b"", b"", 0)
    for caller in (la, connect(daemon.address, "cpu")):
        x = caller.call("LuSolve", lu=factors.lu, pivots=factors.pivots, b=np.array([2.0, 8])).x
        assert_array_equal(array(x), [2, 1])
    assert_array_equal(la.get(a), [[0, 2], [4, 0]])


def test_resident_pivots_are_checked(la):
    with la.refusal("INVALID_ARGUMENT", "INDEX_OUT_OF_RANGE", "pivots must be from 1 to 3, but pivots[2] is 4"):
        la.call("LuSolve", lu=np.eye(3), pivots=la.put(np.int32([1, 2, 4])), b=np.ones(3))


def test_list_describes_each_tensor(la):
    resident = allocate(la, 3, 4, idle_expiry_seconds=500)
    la.upload(resident.handle, [(8, bytes(5))])
    (entry,) = la.call("ListTensors").tensors
    assert (entry.tensor, entry.device, entry.size_bytes, entry.written_bytes) == (resident, la.device, 96, 5)
    assert 0 < entry.idle_seconds < entry.idle_expiry_seconds == 500


def test_list_comes_in_pages(client):
    handles = sorted(allocate(client, 1).handle for _ in range(4))
    first = client.call("ListTensors", page_size=2)
    last = client.call("ListTensors", page_size=2, page_token=first.next_page_token)
    assert [entry.tensor.handle for entry in [*first.tensors, *last.tensors]] == handles
    assert last.next_page_token == ""


def test_release_frees_all_that_exist(la):
    handle = allocate(la, 2**20).handle
    assert la.used_bytes() >= 2**23
    with la.refusal("NOT_FOUND", "UNKNOWN_HANDLE", 'release: handle "other" is unknown'):
        la.call("Release", handles=["other", handle])
    with la.refusal("NOT_FOUND", "UNKNOWN_HANDLE", f'download: handle "{handle}" is unknown'):
        la.download(handle)
    wait_until(lambda: la.used_bytes() == 0)


def test_idle_tensor_expires(client):
    lasting = allocate(client, 1, idle_expiry_seconds=0)
    client.call("Add", a=np.ones(1), b=np.ones(1), options={**KEEP, "idle_expiry_seconds": 1})
    wait_until(lambda: client.handles() == [lasting.handle])


def test_repeated_allocate_gives_the_same_handle(la):
    assert allocate(la, 3, request_id="allocate") == allocate(la, 3, request_id="allocate")
    with la.refusal("INVALID_ARGUMENT", "REQUEST_ID_REUSED", 'request_id "allocate" was already used'):
        allocate(la, 4, request_id="allocate")
    assert len(la.handles()) == 1


@pytest.mark.parametrize(
    "encode", [np.copy, lambda a: {"shape": a.shape, "values": a.tolist()}], ids=["data", "values"]
)
@pytest.mark.parametrize("changed", [0, 50_000, -1])
def test_request_id_covers_the_elements(client, connect, daemon, encode, changed):
    a, options = random((100_000,)), {**KEEP, "request_id": "add"}
    first = client.call("Add", a=encode(a), b=np.ones(1), options=options)
    assert connect(daemon.address).call("Add", a=encode(a), b=np.ones(1), options=options) == first
    a[changed] += 1
    with client.refusal("INVALID_ARGUMENT", "REQUEST_ID_REUSED", "already used for a different call"):
        client.call("Add", a=encode(a), b=np.ones(1), options=options)


def test_handle_from_another_daemon(client, connect, start_daemon):
    foreign = connect(start_daemon().address).put(np.ones(2))
    with client.refusal("FAILED_PRECONDITION", "WRONG_INSTANCE", client.call("GetServerInfo").instance_id):
        client.call("Add", a=foreign, b=np.ones(2))


@pytest.mark.parametrize(
    ("at", "text"),
    [
        (-1, "upload: byte_offset must be from 0 to the tensor's 16 bytes, but is -1"),
        (2**63 - 1, "upload: byte_offset must be from 0"),
        (9, "upload: 8 bytes at byte_offset 9 do not fit a tensor of 16 bytes"),
    ],
)
def test_upload_stays_inside_the_tensor(la, at, text):
    with la.refusal("INVALID_ARGUMENT", "INVALID_PARAMETER", text):
        la.upload(allocate(la, 2).handle, [(at, bytes(8))])


def test_upload_needs_a_handle(client):
    with client.refusal("NOT_FOUND", "UNKNOWN_HANDLE", 'upload: handle "" is unknown'):
        client.upload("", [(0, bytes(8))])


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"byte_offset": 17}, "byte_offset must be from 0 to the tensor's 16 bytes, but is 17"),
        ({"byte_offset": 8, "byte_count": 2**63 - 1}, f"{2**63 - 1} bytes at byte_offset 8 do not fit"),
        ({"byte_count": -1}, "-1 bytes at byte_offset 0 do not fit"),
        ({"chunk_bytes": -1}, "chunk_bytes cannot be negative"),
    ],
)
def test_download_stays_inside_the_tensor(la, fields, text):
    with la.refusal("INVALID_ARGUMENT", "INVALID_PARAMETER", f"download: {text}"):
        la.download(la.put(np.ones(2)).handle, **fields)
