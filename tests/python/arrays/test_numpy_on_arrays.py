"""NumPy's own functions run on the daemon or raise. They never download."""

import linalgd
import numpy as np
import pytest
from array_helpers import assert_same, sample

from python_helpers import positive_definite

SUPPORTED = {
    "exp": lambda a: np.exp(a / 1000),
    "arctan2": lambda a: np.arctan2(a, a.T + 1),
    "power": lambda a: np.power(a, 2),
    "greater": lambda a: np.greater(1, a),
    "host array first": lambda a: np.arange(64.0) - a,
    "host scalar first": lambda a: np.float64(2) * a,
    "host matrix first": lambda a: np.ones((2, 64)) @ a,
    "add.reduce": np.add.reduce,
    "maximum.reduce": lambda a: np.maximum.reduce(a, axis=1, keepdims=True),
    "sum": np.sum,
    "sum along an axis": lambda a: np.sum(a, 1),
    "mean": lambda a: np.mean(a, axis=0, keepdims=True),
    "std": lambda a: np.std(a, ddof=1),
    "argmax": np.argmax,
    "concatenate": lambda a: np.concatenate([a, a[:3]]),
    "stack": lambda a: np.stack([a, a], axis=-1),
    "reshape": lambda a: np.reshape(a, (-1, 2)),
    "transpose": np.transpose,
    "where": lambda a: np.where(a > 0, a, 0),
    "sort": np.sort,
    "inv": np.linalg.inv,
    "solve": lambda a: np.linalg.solve(a, a[:, :2] + 1),
    "eigh values": lambda a: np.linalg.eigh(a)[0],
    "eigh vectors": lambda a: (lambda w, v: (v * w) @ v.T)(*np.linalg.eigh(a)),
    "norm": np.linalg.norm,
    "norm of rows": lambda a: np.linalg.norm(a, axis=1),
    "norm of a matrix": lambda a: np.linalg.norm(a, 1),
    "norm of a vector": lambda a: np.linalg.norm(a[0], np.inf),
}
UNSUPPORTED = {
    "fft": np.fft.fft,
    "roots": lambda a: np.roots(a[0]),
    "a ufunc": np.spacing,
    "outer": lambda a: np.add.outer(a, a),
    "out on the host": lambda a: np.exp(a, out=np.empty(a.shape)),
}


@pytest.mark.parametrize("name", SUPPORTED)
def test_a_function_runs_on_the_daemon(la, random, name):
    a = positive_definite(random, (64, 64))
    a /= a[0, 0]
    x = la.put(a)
    received = la.traffic.received
    result = SUPPORTED[name](x)
    linalgd.evaluate(result)
    assert la.traffic.received - received < a.nbytes / 8
    assert_same(result, SUPPORTED[name](a), roundings=1000)


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_any_other_function_raises(la, random, name):
    x = la.put(sample(random, (64, 64)))
    received = la.traffic.received
    with pytest.raises(TypeError):
        UNSUPPORTED[name](x)
    assert la.traffic.received == received


def test_asarray_is_how_to_download(la):
    x = la.put([1, 2]) * 2
    assert type(np.asarray(x)) is np.ndarray
    assert (np.asarray(x).tolist(), np.asarray(x, np.float32).dtype) == ([2, 4], np.float32)
