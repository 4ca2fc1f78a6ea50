"""`precision` reaches the daemon, and only when it is given."""

import linalgd
import numpy as np
import pytest

REFINED_ORDER = 2048  # The least at which a GPU refines.


@pytest.mark.parametrize("method", ["matmul", "gemm"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_gpu_rounds_a_product_only_if_it_may(la: linalgd.Client, device: str, method: str, dtype: str) -> None:
    a, identity = np.full((512, 512), 1 + 2**-12, dtype), np.eye(512, dtype=dtype)
    multiply = getattr(la, method)
    assert (multiply(a, identity, precision="tf32") == (1 if device == "gpu" else a)).all()
    assert (multiply(a, identity) == a).all()


def test_a_gpu_refines_a_solve_only_if_it_may(la: linalgd.Client, device: str, random: np.random.Generator) -> None:
    n = REFINED_ORDER if device == "gpu" else 50
    a, b = random.standard_normal((n, n)), random.standard_normal(n)
    x = la.solve(a, b, precision="refined")
    assert np.abs(b - a @ x).sum() < 30 * np.linalg.norm(a, 1) * np.abs(x).sum() * 2.0**-53
    plain = la.solve(a, b)
    assert np.array_equal(plain, la.solve(a, b, precision="full"))
    assert np.array_equal(plain, x) == (device != "gpu")
    a[:, 7] = 0
    assert la.solve(a, b, precision="refined", return_info=True)[1] == 8


def test_a_product_with_a_vector_stays_exact(la: linalgd.Client) -> None:
    a, x = np.array([[1 + 2**-20, 0], [0, 3]], np.float32), np.ones(2, np.float32)
    np.testing.assert_array_equal(la.matmul(a, x, precision="tf32"), a @ x)
    np.testing.assert_array_equal(la.matmul(x, a, precision="tf32"), x @ a)


@pytest.mark.parametrize(
    ("method", "dtype", "b_shape", "precision", "cause"),
    [
        ("matmul", "float64", (2, 2), "tf32", "tf32 needs float32 or complex64 operands, but they are float64"),
        ("gemm", "float16", (2, 2), "tf32", "but they are float16"),
        ("matmul", "float32", (2,), "refined", "refined is only for solve"),
        ("gemm", "float64", (2, 2), "refined", "refined is only for solve"),
        ("solve", "float32", (2,), "refined", "refined needs float64 or complex128 operands, but they are float32"),
        ("solve", "float32", (2,), "tf32", "tf32 is only for gemm"),
        ("solve", "float64", (2,), "half", "must be one of 'full', 'tf32', 'refined', but is 'half'"),
    ],
)
def test_one_that_means_nothing_is_refused(
    la: linalgd.Client, method: str, dtype: str, b_shape: tuple[int, ...], precision: str, cause: str
) -> None:
    with pytest.raises(linalgd.ArgumentError, match=cause):
        getattr(la, method)(np.eye(2, dtype=dtype), np.ones(b_shape, dtype), precision=precision)
