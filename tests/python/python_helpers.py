"""What the Python client's tests share."""

import os
import subprocess
import sys
import urllib.request

import linalgd
import numpy as np

from linalgd_process import PATIENCE_SECONDS, wait_until

# What the `linalg` fixture saves as a.npy and b.npy.
A = np.array([[0, 2.5], [-4, 1]])
B = np.array([2.5, -7])


def resident_bytes(la):
    return sum(share.used_bytes for info in la.info() for share in info.memory if "resident" in share.name)


def working_bytes(la):
    return sum(share.used_bytes for info in la.info() for share in info.memory if "working" in share.name)


METRICS = "--metrics-listen=127.0.0.1:0"


def metric(daemon, name, *labels):
    """The sum of its series that have all the labels, of a daemon that was started with METRICS."""
    if not hasattr(daemon, "metrics"):
        daemon.metrics = f"http://{daemon.next_announced('metrics')}/metrics"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(daemon.metrics) as page:
        lines = page.read().decode().splitlines()
    series = [line for line in lines if line.startswith(f"linalgd_{name}") and all(label in line for label in labels)]
    return sum(float(line.split()[-1]) for line in series)


def received_bytes(daemon):
    return metric(daemon, "bytes_total", '"received"')


def normal(random, shape, dtype=np.float64):
    numbers = random.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        numbers = numbers + 1j * random.standard_normal(shape)
    return np.asarray(numbers * 5 if np.dtype(dtype).kind in "iu" else numbers).astype(dtype)


def invertible(random, shape, dtype=np.float64):
    """Well conditioned, with rows shuffled so that every pivot has to be found, and wins clearly."""
    order = shape[-1]
    a = normal(random, shape, dtype)
    a = (a + (2 * np.abs(a).sum((-2, -1), keepdims=True) + 1) * np.eye(order)).astype(dtype)
    return a[..., random.permutation(order), :]


def positive_definite(random, shape, dtype=np.float64):
    """Well conditioned, and exactly Hermitian."""
    a = normal(random, shape, dtype)
    a = a + a.conj().swapaxes(-1, -2)
    return (a + (2 * np.abs(a).sum((-2, -1), keepdims=True) + 1) * np.eye(shape[-1])).astype(dtype)


def with_growth(order):
    """Wilkinson's matrix, which is well conditioned, but whose last column doubles in each step of LU."""
    a = np.eye(order) - np.tri(order, k=-1)
    a[:, -1] = 1
    return a


def one_triangle(a, lower):
    """The other holds what would spoil any answer that read it."""
    kept = np.tri(a.shape[-1], dtype=bool)
    return np.where(kept if lower else kept.T, a, a.dtype.type(10**6 if a.dtype.kind == "i" else np.nan))


def assert_close(actual, expected):
    """In shape and type too."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    tolerance = 200 * np.finfo(expected.dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=1e-3))


def refined(la, a, b, x):
    """The solution x, improved by residuals in extended precision."""
    wide = np.result_type(a, np.longdouble)
    factors, exact = la.lu_factor(a), x.astype(wide)
    for _ in range(3):
        exact += la.lu_solve(factors, (b - a.astype(wide) @ exact).astype(x.dtype), return_info=True)[0]
    return exact


def errors(x, exact):
    """Of each item, as a fraction of its largest entry."""
    return np.abs(x - exact).max((-2, -1)) / np.abs(exact).max((-2, -1))


def start_python(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.Popen(
        [sys.executable, "-B", *map(str, arguments)], env=os.environ | {"PYTHONPATH": paths}, **pipes | options
    )


def finish(process, status=0):
    """Its standard output and error."""
    with process:
        try:
            output, errors = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            process.kill()
    assert process.returncode == status, errors
    return output, errors


def terminate(daemon):
    """Returns once it refuses new calls on an old connection, which may be before it exits."""

    def refuses():
        try:
            la.put([1.0]).release()
        except linalgd.UnavailableError:
            return True
        return False

    with linalgd.connect(daemon.address, retry_for=0, connections=1) as la:
        assert not refuses()
        daemon.process.terminate()
        wait_until(refuses)


def kill(daemon):
    daemon.process.kill()
    daemon.wait()
