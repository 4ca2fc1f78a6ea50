"""Fusion changes no value beyond rounding, and no failure."""

import os

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest
from random_graphs import Graph

SEEDS = int(os.environ.get("LINALGD_FUSION_SEEDS", "60"))
ITEMS = 20_000


def computed(arrays):
    linalgd.evaluate(*arrays)
    return [array.get() for array in arrays]


def assert_alike(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind not in "fc":
        return np.testing.assert_array_equal(actual, expected)
    size = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    return np.testing.assert_allclose(actual, expected, rtol=0, atol=2000 * np.finfo(expected.dtype).eps * size)


def fused_operations(*arrays):
    return {operation for group in linalgd.explain(*arrays).groups for operation in group.operations}


@pytest.mark.parametrize("first", range(0, SEEDS, 10))
def test_random_graphs(fused, unfused, first):
    groups = 0
    for seed in range(first, first + 10):
        results = Graph(fused, seed).grow(12)
        groups += len(linalgd.explain(*results).groups)
        for actual, expected in zip(computed(results), computed(Graph(unfused, seed).grow(12)), strict=True):
            try:
                assert_alike(actual, expected)
            except AssertionError as error:
                raise AssertionError(f"seed {seed}") from error
    assert groups >= 5


def spoiled(kind, random):
    """Positive definite matrices, but for item 7."""
    spread = random.standard_normal((ITEMS, 3, 3))
    a = spread @ spread.swapaxes(1, 2) + np.eye(3)
    a[7] = {
        "singular": np.ones((3, 3)),
        "nearly singular": np.array([[0.1, 0.2, 0.3], [0.2, 0.5, 0.7], [0.3, 0.7, 1.0]]),
        "indefinite": np.diag([1.0, -1, 1]),
        "unsymmetric": np.array([[4.0, 1, 0], [2, 4, 0], [0, 0, 4]]),
        "nan": np.array([[1, 0, np.nan], [0, 1, 0], [np.nan, 0, 1]]),
        "infinite": np.diag([1, np.inf, 1]),
        "tiny": np.eye(3) * 1e-310,
        "huge": np.eye(3) * 1e300,
    }[kind]
    return a


SOLVERS = {
    "solve": lambda a: xp.linalg.solve(a, a[..., :1] + 1),
    "inverse": xp.linalg.inv,
    "det": xp.linalg.det,
    "slogdet": lambda a: xp.linalg.slogdet(a).logabsdet,
    "cholesky": xp.linalg.cholesky,
}


def outcome(client, solver, a):
    """The error or the values, with failures raised and then as NaN."""
    seen = []
    for failed in ("raise", "nan"):
        with linalgd.errstate(failed=failed):
            try:
                seen.append((SOLVERS[solver](client.put(a) * 2 / 2) * 0.5).get())
            except linalgd.Error as error:
                seen.append((type(error), str(error)))
    return seen


@pytest.mark.parametrize("solver", SOLVERS)
def test_bad_items_fail_alike(fused, unfused, random, solver):
    assert solver in fused_operations(SOLVERS[solver](fused.put(spoiled("huge", random)) * 2 / 2) * 0.5)
    for kind in ("singular", "nearly singular", "indefinite", "unsymmetric", "nan", "infinite", "tiny", "huge"):
        a = spoiled(kind, random)
        for actual, expected in zip(outcome(fused, solver, a), outcome(unfused, solver, a), strict=True):
            if isinstance(expected, tuple):
                assert actual == expected, kind
            else:
                np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12, err_msg=kind)


def test_bad_index_fails_alike_even_if_unread(fused, unfused):
    indices = np.zeros((ITEMS, 4), np.int64)
    indices[-1, 3] = 4
    errors = []
    for client in (fused, unfused):
        x = xp.take_along_axis(client.put(np.ones((ITEMS, 4))) * 2 + 1, client.put(indices), axis=1)[:, 0] + 1
        assert ("take" in fused_operations(x)) == (client is fused)
        with pytest.raises(linalgd.BadIndexError, match="index 4 is out of range") as raised:
            x.get()
        errors.append(str(raised.value))
    assert errors[0] == errors[1]


def test_a_value_is_rounded_once(fused):
    def softmax(x):
        y = x * 1e12
        e = xp.exp(y - xp.max(y, axis=-1, keepdims=True))
        return e / xp.sum(e, axis=-1, keepdims=True)

    shares = softmax(fused.put(np.tile(np.float32([1.1, 2.3, 3.7]), (ITEMS, 1))))
    assert {"multiply", "max", "subtract"} <= fused_operations(shares)
    np.testing.assert_array_equal(shares.get(), np.tile([0, 0, 1], (ITEMS, 1)))


@pytest.mark.parametrize(
    ("values", "dtype", "narrow", "expected"),
    [
        ([1 + 2**-30], "float64", "float32", [1]),
        ([2049], "float32", "float16", [2048]),
        ([2.75, -2.75], "float64", "int32", [2, -2]),
    ],
)
def test_casts_keep_their_rounding(fused, values, dtype, narrow, expected):
    x = fused.put(np.tile(np.array(values, dtype), 5 * ITEMS))
    y = xp.astype(xp.astype(x * 2 / 2, np.dtype(narrow)), x.dtype) * 4 / 4
    assert "multiply" in fused_operations(y)
    np.testing.assert_array_equal(y.get(), np.tile(expected, 5 * ITEMS))


def test_named_device_gives_equal_bits(fused, random):
    x = fused.put(random.standard_normal((10 * ITEMS, 3)))
    assert "sum" in fused_operations(xp.sum(xp.sin(x) * 3, axis=0))
    assert len({xp.sum(xp.sin(x) * 3, axis=0).get().tobytes() for _ in range(5)}) == 1


def test_unnamed_device_is_right_while_kernels_compile(daemon, random):
    a = random.standard_normal((ITEMS, 4, 4)) + 8 * np.eye(4)
    with linalgd.connect(daemon.address) as la:
        for round_ in range(60):
            a[0] = 0 if round_ >= 50 else np.eye(4)
            expected = np.linalg.inv(a[1:] * 1.5) - round_
            with linalgd.errstate(failed="nan"):
                x = (xp.linalg.inv(la.put(a) * 1.5) - round_).get()
            assert np.isnan(x[0]).all() == (round_ >= 50)
            np.testing.assert_allclose(x[1:], expected, atol=1e-12)


def test_programs_of_matrix_steps(fused, unfused, random):
    f, gains = random.standard_normal((6, 6)), random.standard_normal((ITEMS, 6, 3)) * (1 + 0j)
    for gain in (gains.real, gains * np.exp(1j * gains.real)):
        results = []
        for client in (fused, unfused):
            with client.program() as p:
                moved = p.gemm(f.astype(gain.dtype), gain, gain, alpha=-0.5, beta=2)
                gram = p.gemm(moved, moved, np.eye(3, dtype=gain.dtype), beta=1, trans_a="C")
                x = p.solve(gram, p.add(gram, gram.mT), assume_a="pos")
                result = p.fetch(p.gemv(x, np.ones(3, gain.dtype), trans="T"))
            results.append(np.asarray(result))
        np.testing.assert_allclose(*results, atol=1e-9)


def test_an_addend_that_is_not_read(fused, random):
    a = random.standard_normal((2 * ITEMS, 3, 3))
    with fused.program() as p:
        twice = p.add(a, a)
        total = p.gemm(a[:, 0].T, a[:, 1])
        result = p.fetch(p.add(p.gemm(twice, twice, total, beta=0), a))
    np.testing.assert_allclose(result.get(), 4 * a @ a + a, atol=1e-12)
