"""What the standard leaves open about types, and the two types that it lacks."""

import linalgd.array_api as xp
import numpy as np
import pytest
from array_helpers import DTYPES, INTEGERS, LAYOUTS, REALS, assert_same, laid_out, sample


@pytest.fixture(params=["float16", "bfloat16"])
def half(request):
    return np.dtype(np.float16 if request.param == "float16" else pytest.importorskip("ml_dtypes").bfloat16)


def assert_bits(x, a):
    values = x.get()
    assert (x.dtype, values.dtype, values.shape) == (a.dtype, a.dtype, a.shape)
    assert values.tobytes() == a.tobytes()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_put_and_get_keep_the_type_and_every_bit(la, random, dtype):
    bits = random.integers(0, 2 if dtype.kind == "b" else 256, (67, 5 * dtype.itemsize), np.uint8)
    if dtype.kind != "b":
        bits[0], bits[1] = 255, 0
    a = bits.view(dtype)
    if dtype.kind in "fc":  # A signalling NaN, which any arithmetic would change.
        parts = a.view(a.real.dtype)
        parts[2] = np.inf
        parts.view(f"u{parts.itemsize}")[2] += 1
    assert_bits(la.put(a), a)
    assert_bits(la.put(a.T), a.T)
    for layout in LAYOUTS:
        assert_bits(laid_out(a, layout), a)


def test_put_and_get_keep_every_half(la, half):
    a = np.arange(2**16).astype(np.uint16).view(half)
    assert_bits(la.put(a), a)
    assert_bits(xp.asarray(a, device=la)[::-1], a[::-1])


def test_halves_are_computed_in_float32_and_rounded_once(la, random, half):
    a, b = (random.uniform(0.1, 4, 1025).astype(half) for _ in range(2))
    x, y, wide_a, wide_b = la.put(a), la.put(b), a.astype("f4"), b.astype("f4")
    for name in ("add", "subtract", "multiply", "divide", "maximum", "remainder"):
        assert_bits(getattr(xp, name)(x, y), getattr(np, name)(wide_a, wide_b).astype(half))
    for name in ("exp", "log", "sqrt", "sin", "tanh"):
        assert_bits(getattr(xp, name)(x), getattr(xp, name)(la.put(wide_a)).get().astype(half))
    assert_bits(x * 2, (wide_a * 2).astype(half))
    assert_bits(x + la.put(wide_b), wide_a + wide_b)
    assert_bits(x < y, wide_a < wide_b)
    assert_bits(xp.sort(x), np.sort(wide_a).astype(half))
    assert_bits(xp.astype(la.put(wide_a / 3), half), (wide_a / 3).astype(half))


def test_a_sum_of_halves_does_not_stop_growing(la, half):
    x = xp.ones((8192, 2), dtype=half)
    assert_bits(xp.sum(x, axis=0), np.full(2, 8192, half))
    assert_bits(xp.mean(x, axis=0), np.ones(2, half))
    assert_bits(xp.cumulative_sum(x[:, 0]), np.arange(1, 8193, dtype="f4").astype(half))


def test_halves_have_no_nextafter(la, half):
    with pytest.raises(TypeError):
        xp.nextafter(xp.ones(1, dtype=half), xp.zeros(1, dtype=half)).get()


@pytest.mark.parametrize("source", REALS, ids=str)
def test_a_cast_to_integers_saturates_and_makes_nan_zero(la, source):
    x = la.put(np.tile(np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 2.9, -0.9], source), 10))
    for dtype in INTEGERS:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        assert_same(xp.astype(x, dtype), np.array([0, most, least, most, least, 2, 0] * 10, dtype))
        assert_same(xp.astype(la.put(np.array([most + 1], source)), dtype), np.array([most], dtype))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_division_never_traps(la, dtype):
    x = la.put(np.array([np.iinfo(dtype).min, 0, 7], dtype))
    assert_same(x // 0, np.zeros(3, dtype))
    assert_same(x % 0, np.zeros(3, dtype))
    if dtype.kind == "i":
        assert_same(x // -1, np.array([np.iinfo(dtype).min, 0, -7], dtype))
        assert_same(x % -1, np.zeros(3, dtype))


def test_a_negative_power_of_an_integer_truncates(la):
    powers = la.put([[1], [-1], [2], [-5]]) ** la.put([-1, -2, -3])
    assert_same(powers, [[1, 1, 1], [-1, 1, -1], [0, 0, 0], [0, 0, 0]])


def test_integers_are_float64_to_a_floating_function(la, random):
    for dtype in INTEGERS:
        a = sample(random, 5, dtype)
        assert_same(xp.atan(la.put(a)), np.arctan(a.astype(float)), ulps=4)
        assert_same(la.put(a) / 2, a.astype(float) / 2)


def test_uint64_and_a_signed_type_have_no_common_type(la):
    for dtype in INTEGERS[:4]:
        with pytest.raises(TypeError):
            xp.ones(1, dtype=xp.uint64) + xp.ones(1, dtype=dtype)
