"""Inputs that have broken other libraries."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

EYE, ONES = np.eye(3), np.ones((3, 3))


def assert_within(actual, expected, error):
    assert_allclose(actual, expected, rtol=0, atol=error)


@pytest.mark.parametrize(("corner", "uplo", "w"), [(50, "L", [1, 3]), (50, "U", [-48, 52]), (np.nan, "L", [1, 3])])
def test_the_triangles_are_not_averaged(la, corner, uplo, w):
    a = [[2, corner], [1, 2]]
    assert_allclose([la.eigh(a, uplo).eigenvalues, la.eigvalsh(a, uplo)], [w, w], rtol=1e-14)


@pytest.mark.parametrize(("shift", "scale"), [(1, 1e-9), (1e-9, 1)])
def test_repeated_eigenvalues_of_order_3_keep_their_digits(la, shift, scale):
    w, v = la.eigh(shift * EYE + scale * ONES)
    assert_within(w, [shift, shift, shift + 3 * scale], 1e-14)
    assert_within(v.T @ v, EYE, 1e-14)


@pytest.mark.parametrize(("dtype", "scale"), [("f8", 1e-200), ("f8", 1e200), ("f4", 1e-30), ("f4", 1e30)])
def test_entries_that_cannot_be_squared(la, dtype, scale):
    a = (scale * np.array([[2, 1], [1, 2]])).astype(dtype)
    for values in (la.eigh(a).eigenvalues, la.eigvalsh(a), la.svdvals(a)[::-1]):
        assert_allclose(values, [scale, 3 * scale], rtol=8 * np.finfo(dtype).eps)


def test_the_iteration_does_not_stop_early(la):
    a = 2 * np.eye(100) - np.eye(100, k=1) - np.eye(100, k=-1)
    assert_within(la.eigh(a).eigenvalues, 2 - 2 * np.cos(np.arange(1, 101) * np.pi / 101), 1e-13)


@pytest.mark.parametrize("bad", [np.inf, np.nan])
@pytest.mark.parametrize("name", ["svd", "pinv", "eigh", "eig", "expm", "qr"])
def test_an_item_that_is_not_finite_touches_no_other(la, name, bad):
    a = np.stack([np.eye(4), np.arange(16.0).reshape(4, 4), 2 * np.eye(4)])
    *expected, _ = getattr(la, name)(a[[0, 0, 2]], return_info=True)
    a[1, 0, 0] = bad
    *results, info = getattr(la, name)(a, return_info=True)
    assert info.tolist() == [0, -1, 0]
    for result, clean in zip(results, expected, strict=True):
        assert np.isnan(result[1]).all()
        assert_array_equal(result[::2], clean[::2])


@pytest.mark.parametrize(("dtype", "tiny"), [("f4", 1e-22), ("f8", 1e-160)])
def test_an_identity_but_for_entries_too_small_to_square(la, dtype, tiny):
    u, s, vh = la.svd((EYE + tiny * np.arange(1, 10).reshape(3, 3)).astype(dtype))
    assert_within([np.diag(s), u.T @ u, vh @ vh.T], [EYE] * 3, 8 * np.finfo(dtype).eps)


def test_each_item_has_its_own_cutoff(la):
    a = np.stack([1e-20 * np.eye(2), np.ones((2, 2)), np.zeros((2, 2)), np.diag([0, 4])])
    assert la.matrix_rank(a).tolist() == [2, 1, 0, 1]
    expected = [1e20 * np.eye(2), np.full((2, 2), 0.25), np.zeros((2, 2)), np.diag([0, 0.25])]
    assert_allclose(la.pinv(a), expected, rtol=1e-14)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_the_default_cutoff_is_above_the_rounding_of_a_matrix_of_rank_1(la, random, dtype):
    for n in (2, 3, 4, 8):
        a = (random.integers(1, 10, (500, n, 1)) * random.integers(1, 10, (500, 1, n))).astype(dtype)
        assert (la.matrix_rank(a) == 1).all()
        assert_allclose(la.pinv(a), a.swapaxes(1, 2) / (a * a).sum((1, 2), keepdims=True), rtol=1e-4)


def test_shortest_solutions(la):
    assert_allclose(la.lstsq([[1, 2], [2, 4], [2, 4]], [5, 10, 10], min_norm=True), [1, 2], rtol=1e-14)
    for min_norm in (False, True):
        assert_allclose(la.lstsq([[1, 2, 2]], [9], min_norm=min_norm), [1, 2, 2], rtol=1e-14)
    x = la.lstsq(np.tile([EYE, np.diag([0, 2, 4])], (500, 1, 1)), np.ones(3), min_norm=True)
    assert_within(x, np.tile([[1, 1, 1], [0, 0.5, 0.25]], (500, 1)), 1e-15)


@pytest.mark.parametrize("n", [3, 4, 8, 16])
def test_matrices_on_which_the_usual_shifts_stall(la, n):
    a = scipy.linalg.hadamard(n) if n == 16 else np.roll(np.eye(n), 1, axis=0)
    w, v = la.eig(a)
    assert_within(a @ v, v * w, 1e-13)
    if n == 16:
        assert_within(np.sort(w.real), [-4] * 8 + [4] * 8, 1e-13)
    else:
        assert_within(np.poly(w), [1, *[0] * (n - 1), -1], 1e-13)


def test_the_exponential_of_a_system_that_decays_fast(la):
    assert_within(la.expm([[-1, 0], [3000, -3000]]), np.array([[1, 0], [3000 / 2999, 0]]) / np.e, 1e-12)
    assert_within(la.expm(1e6 * np.array([[-1, 1], [1, -1]])), np.full((2, 2), 0.5), 1e-9)


def test_the_smallest_bands(la):
    assert la.solve_banded((0, 0), [[4]], [2]).tolist() == [0.5]
    assert la.solve_banded((1, 1), [[0], [4], [0]], [2]).tolist() == [0.5]
    assert_allclose(la.solve_banded((1, 1), [[0, 1], [2, 3], [1, 0]], [4, 7]), [1, 2], rtol=1e-15)
