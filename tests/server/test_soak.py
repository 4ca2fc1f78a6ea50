"""Valid calls at twice the daemon's capacity, among bad ones, cancelled ones and clients that are killed.

It lasts for LINALGD_SOAK_SECONDS, by default a few.
"""

import contextlib
import json
import os
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np

from linalgd_process import PATIENCE_SECONDS, wait_until
from stock_client import coo, endless_iteration, long_solve, request, solve_program

SECONDS = float(os.environ.get("LINALGD_SOAK_SECONDS", "6"))
HOST_MIB = 512
RESIDENT_SIZES = ["VmRSS", "RssAnon", "RssFile", "RssShmem"]  # The first is the sum of the others.
MIX = [
    "--mix=size=8,weight=20",
    "--mix=op=lu_factor,size=40,batch=20,dtype=complex64,weight=4",
    "--mix=op=gemm,size=200,weight=2",
    "--mix=size=32,bytes=12MiB",
    "--mix=op=astype,size=100,to=float16",
    "--mix=op=cholesky,size=70,batch=4",
    "--mix=op=cholesky_solve,size=9,k=3,batch=50",
    "--mix=op=positive_solve,size=24,batch=50,dtype=float32",
    "--mix=op=triangular_solve,size=50,k=8,dtype=complex128",
    "--mix=op=inverse,size=40,batch=10",
    "--mix=op=slogdet,size=100",
    "--mix=op=det,size=3,batch=500,dtype=complex64",
    "--mix=op=least_squares,size=12,batch=30",
    "--mix=op=solve_with_report,size=16,batch=50",
    "--mix=op=positive_solve_with_report,size=48,batch=5",
    "--mix=op=sparse_gemv,size=2000,batch=8,weight=2",
    "--mix=op=iterative_solve,preconditioner=ilu0,size=200,batch=20,weight=2",
]
VICTIMS = [
    ["--size=32", "--bytes=64MiB"],
    ["--op=gemm", "--size=1200"],
    ["--size=64", "--batch=200", "--operands=resident"],
    ["--op=ilu0", "--size=50000", "--bytes=32MiB"],
]
# Anything else, such as INTERNAL, is a fault of the daemon's.
EXPECTED_CODES = {
    "INVALID_ARGUMENT",
    "UNIMPLEMENTED",
    "NOT_FOUND",
    "RESOURCE_EXHAUSTED",
    "UNAVAILABLE",
    "DEADLINE_EXCEEDED",
}


def memory_mib(daemon):
    """The sizes in /proc/PID/status, by name."""
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return {name: int(kib) / 1024 for name, kib in re.findall(r"(\w+):\s*(\d+) kB", status)}


def step_of(command):
    """linalg-load's status is 0 only if every answer that it checked was right."""
    done = subprocess.run([*command, *MIX, "--max-errors=1", "--json=-"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["steps"][0]


@contextlib.contextmanager
def tolerating_refusal():
    try:
        yield
    except grpc.RpcError as error:
        assert error.code().name in EXPECTED_CODES, error.details()


def send_damaged(client, chance):
    b = np.ones((2, 3, 1))
    method, fields = chance.choice(
        [
            ("Run", {"program": solve_program(np.eye(3), b)}),
            ("IterativeSolve", {"a": coo(np.tri(3)), "b": b}),
            ("LeastSquares", {"a": np.tri(3, 2), "b": b, "tolerance": 1e-9}),
            ("Astype", {"a": b, "dtype": "DTYPE_FLOAT16"}),
        ]
    )
    body = bytearray(request(method, **fields).SerializeToString())
    body[chance.randrange(len(body))] = chance.randrange(256)
    with tolerating_refusal():
        client.call_with_bytes(method, bytes(body))
    time.sleep(0.005)


def cancel_long_work(client, chance):
    method, fields = chance.choice([("Solve", long_solve()), ("IterativeSolve", endless_iteration(1000))])
    work = getattr(client.stub, method).future(client.request(method, **fields), timeout=PATIENCE_SECONDS)
    time.sleep(chance.uniform(0, 0.1))
    work.cancel()
    with tolerating_refusal():
        client.call("Gemm", a=np.ones((500, 500)), b=np.ones((500, 500)), timeout=chance.uniform(0, 0.02))
    time.sleep(0.3)


def kill_a_client(command, chance):
    flags = [*chance.choice(VICTIMS), "--concurrency=2", "--duration=10s"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as victim:
        time.sleep(chance.uniform(0.2, 1.5))
        victim.kill()


def test_soak(start_daemon, connect, binary, device, record_property):
    def record_memory(moment, sizes):
        for name in RESIDENT_SIZES:
            record_property(f"MiB in the {device} soak {moment}, {name}", sizes[name])

    daemon = start_daemon(f"--host-memory={HOST_MIB}MiB", "--device-memory=2GiB", "--idle-expiry=3", device=device)
    record_memory("at start-up", memory_mib(daemon))
    client = connect(daemon.address, device)
    load = [binary.with_name("linalg-load"), f"--server={daemon.address}", f"--device={device}", "--retry-for=5s"]
    capacity = step_of([*load, "--concurrency=8"])["calls_per_second"]
    record_memory("after its first calls", memory_mib(daemon))
    end = time.monotonic() + SECONDS
    samples = []

    def overload(_):
        step = step_of([*load, f"--rate={2 * capacity}", f"--duration={min(SECONDS / 3, 10)}s"])
        assert step["checked"] > 0
        assert set(step["errors_by_code"]) <= EXPECTED_CODES | {"MISSED"}

    def watch(_):
        samples.append(memory_mib(daemon))
        time.sleep(0.2)

    def repeat(act):
        chance = random.Random(1)
        while time.monotonic() < end:
            act(chance)

    acts = [
        overload,
        watch,
        lambda c: send_damaged(client, c),
        lambda c: cancel_long_work(client, c),
        lambda c: kill_a_client(load, c),
    ]
    with ThreadPoolExecutor(len(acts)) as pool:
        list(pool.map(repeat, acts))

    client.assert_serves()
    # A killed client's temporary tensors would take ten minutes to expire.
    for left in client.call("ListTensors").tensors:
        if left.idle_expiry_seconds == 600:
            client.call("Release", handles=[left.tensor.handle])
    wait_until(lambda: client.used_bytes() == 0)
    assert "[error]" not in daemon.log
    record_memory("at the highest sample", max(samples, key=lambda sizes: sizes["VmRSS"]))
    peak = memory_mib(daemon)["VmHWM"]
    record_property(f"MiB in the {device} soak at the peak, VmHWM", peak)
    assert peak <= HOST_MIB + 256
    if SECONDS >= 60:  # A shorter one is all warm-up.
        resident_sizes = [sizes["VmRSS"] for sizes in samples]
        _, middle, last = (float(np.median(third)) for third in np.array_split(resident_sizes, 3))
        record_property(f"growth of the {device} soak's last third over its middle", last / middle)
        assert last <= 1.1 * middle
