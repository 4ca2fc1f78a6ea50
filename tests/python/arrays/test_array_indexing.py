"""Indexing and assignment, against NumPy."""

import operator

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest
from array_helpers import DTYPES, INTEGERS, LAYOUTS, ONE_OF_EACH_WIDTH, assert_same, laid_out, sample

SHAPES = [(), (6,), (0, 3), (4, 5), (3, 4, 5), (2, 3, 1, 4)]


def any_slice(random, size):
    start, stop = (None if random.random() < 0.4 else int(random.integers(-size - 2, size + 3)) for _ in range(2))
    return slice(start, stop, [None, 1, 2, -1, -3][random.integers(5)])


def any_key(random, shape, kinds):
    """With entries of those kinds, and slices, None and dots."""
    groups, axis = [], 0
    common = [(3,), (2, 3), (2, 1, 3), (0,), ()][random.integers(5)]
    has_mask = False
    while axis < len(shape):
        size, kind = shape[axis], random.choice(["slice", *kinds])
        entry, taken = any_slice(random, size), 1
        if kind == "integer" and size:
            entry = int(random.integers(-size, size))
        elif kind == "array" and size:
            entry = np.asarray(random.integers(-size, size, (1,) if "mask" in kinds else common[random.integers(2) :]))
        elif kind == "mask" and not has_mask:
            taken, has_mask = int(random.integers(1, len(shape) - axis + 1)), True
            entry = sample(random, shape[axis : axis + taken], bool)
        groups.append([None, entry] if random.random() < 0.15 else [entry])
        axis += taken
    first, last = sorted(random.integers(len(groups) + 1, size=2))
    if random.random() < 0.3:
        groups[first:last] = [[...]]
    elif random.random() < 0.3:
        del groups[last:]
    key = tuple(entry for group in groups for entry in group)
    return key[0] if len(key) == 1 else key


def on_daemon(key):
    if isinstance(key, tuple):
        return tuple(map(on_daemon, key))
    return xp.asarray(key) if isinstance(key, np.ndarray) else key


def trials(random, kinds):
    for shape in SHAPES * 40:
        a = sample(random, shape, ONE_OF_EACH_WIDTH[random.integers(5)])
        key, layout = any_key(random, shape, kinds.split()), random.choice(LAYOUTS)
        yield a, laid_out(a, layout), key, f"{a.dtype}{list(shape)}, {layout}, at {key}"


KINDS = ["integer", "mask", "array", "array array integer", "mask array integer"]


@pytest.mark.parametrize("kinds", KINDS)
def test_reading(la, random, kinds):
    for a, x, key, note in trials(random, kinds):
        assert_same(x[on_daemon(key)], a[key], note)


@pytest.mark.parametrize("kinds", KINDS)
def test_assigning(la, random, kinds):
    for a, x, key, note in trials(random, kinds):
        shape = np.shape(a[key])
        values = sample(random, shape[random.integers(len(shape) + 1) :], a.dtype)
        x[on_daemon(key)] = xp.asarray(values) if values.ndim or random.random() < 0.5 else values.item()
        # One at a time, since NumPy does not promise which of the writes to one place is last.
        places = np.arange(a.size).reshape(a.shape)[key]
        for place, value in zip(np.ravel(places), np.broadcast_to(values, shape).flat, strict=True):
            a.flat[place] = value
        assert_same(x, a, note)


def test_views_of_views(la, random):
    for _ in range(50):
        a = sample(random, (9, 8, 7))
        x = la.put(a) + 0
        for _ in range(3):
            key = any_key(random, a.shape, [])
            a, x = a[key].swapaxes(-1, -2), x[key].mT
        assert_same(x, a)
        assert_same(xp.reshape(x, (-1,)), a.ravel())


def test_indices_may_be_of_any_integer_type_or_on_the_host(la):
    a = np.arange(12.0).reshape(4, 3)
    x = la.put(a)
    for dtype in INTEGERS:
        assert_same(x[la.put(np.array([3, 0], dtype))], a[[3, 0]], dtype)
    for key in [[3, -1], np.array([[1], [0]]), np.int8(2), ([0, 1], [2, 0]), a > 4, [True, False, True, False]]:
        assert_same(x[key], a[key], key)
    assert_same(x[xp.argmax(x[:, 0])], a[3])
    assert_same(x[la.put(True)], a[True])
    assert_same(x[la.put(False)], a[False])


@pytest.mark.parametrize("count", [7, 100_001])
def test_the_last_write_to_a_place_wins(la, count):
    x = xp.zeros(4)
    x[xp.arange(count) % 3] = xp.arange(count, dtype=xp.float64)
    assert_same(x, [float(range(place, count, 3)[-1]) for place in range(3)] + [0])


BAD_KEYS = [3, -4, 2**70, (0, 4), (0, 0, 0), (..., ...), 1.0, "a", np.array([0.0]), np.ones(4, bool)]
BAD_KEYS += [np.ones((3, 3), bool), (np.array([0, 1]), np.array([0, 1, 2])), (slice(None), np.array([[0], [4]]))]
BAD_KEYS += [np.array([0, index]) for index in (3, -4, 2**32, -(2**63), 2**63 - 1)]
BAD_KEYS += [np.array([2**64 - 1], np.uint64), (np.array([0]), np.array([4])), (np.array([1]), np.array([-5]))]


@pytest.mark.parametrize("key", BAD_KEYS, ids=lambda key: " ".join(repr(key).split()))
def test_a_bad_index_raises_and_spoils_nothing_else(la, key):
    a = np.arange(12.0).reshape(3, 4)
    x = la.put(a)
    other, written = x + 1, x * 1
    with pytest.raises(IndexError):
        (x[on_daemon(key)] + 1).get()
    with pytest.raises(IndexError):
        written[on_daemon(key)] = -1
        written.get()
    assert_same(other, a + 1)
    assert_same(x, a)


def test_an_index_computed_on_the_daemon_is_checked_at_every_read(la):
    x = xp.arange(5.0)
    bad = xp.take(x, xp.arange(70_001) // 14_000)
    for _ in range(2):
        with pytest.raises(IndexError):
            bad.get()
    with pytest.raises(IndexError):
        xp.zeros((0, 2))[xp.zeros(1, dtype=xp.int64)].get()
    assert float(xp.sum(x)) == 10


def test_values_that_do_not_fit_are_refused(la):
    x = xp.zeros((3, 4))
    for key in [0, slice(1, None), la.put([0, 1]), x == 0]:
        with pytest.raises(ValueError):
            y = x + 0
            y[key] = xp.ones(5)
            y.get()
    with pytest.raises(ValueError):
        x[::0]
    with pytest.raises(TypeError):
        x[0] = 1j
    with pytest.raises(OverflowError):
        xp.zeros(1, dtype=xp.int8)[0] = 300
    assert_same(x, np.zeros((3, 4)))


def test_assignment_keeps_the_type(la):
    for dtype in DTYPES:
        x = xp.zeros(3, dtype=dtype)
        x[1] = True if dtype.kind == "b" else 1
        assert_same(x, np.array([0, 1, 0], dtype))
    x = xp.zeros(2)
    x[:] = la.put(np.float32([0.1, 2]))
    assert_same(x, np.float32([0.1, 2]).astype(float))


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "ifloordiv", "imod", "ipow", "iand", "ior", "ilshift"])
def test_an_operator_in_place_at_an_index(la, name):
    a = np.arange(1, 13).reshape(3, 4)
    x = la.put(a)
    for key in [..., np.s_[1:, ::-2], (2, 3), a % 3 == 0, np.array([2, 0, 2])]:
        a[key] = getattr(operator, name)(a[key], 2)
        x[on_daemon(key)] = getattr(operator, name)(x[on_daemon(key)], 2)
        assert_same(x, a, key)


def test_an_operator_in_place_changes_neither_shape_nor_type(la):
    x = xp.ones(3, dtype=xp.int32)
    with pytest.raises(ValueError):
        x += xp.ones((2, 3), dtype=xp.int32)
    with pytest.raises(TypeError):
        x += 0.5
    with pytest.raises(TypeError):
        x /= 2
    assert_same(x, np.ones(3, np.int32))


@pytest.mark.parametrize("computed", [False, True])
def test_arrays_are_values(la, computed):
    a = np.arange(6.0)
    x = la.put(a) + 0
    view, reshaped, copy, twice, twin = x[1:4], xp.reshape(x, (2, 3)), xp.asarray(x, copy=True), x * 2, x * 2
    if computed:
        linalgd.evaluate(x, view, reshaped, copy, twice, twin)
    x[2] = -1
    x += 10
    assert_same(x, [10.0, 11, 9, 13, 14, 15])
    assert_same(view, a[1:4])
    view[...] = 7
    twin *= 0
    assert_same(view, [7.0, 7, 7])
    assert_same(twin, a * 0)
    assert_same(x, [10.0, 11, 9, 13, 14, 15])
    assert_same(reshaped, a.reshape(2, 3))
    assert_same(copy, a)
    assert_same(twice, a * 2)


def test_a_write_reads_the_array_as_it_was(la):
    a = np.arange(70_001)
    x = la.put(a)
    x[1:] = x[:-1]
    x[::-1] = x
    assert_same(x, np.r_[0, a[:-1]][::-1])
    order = la.put([2, 0, 1])
    order[order] = order * 10
    assert_same(order, [0, 10, 20])


def test_a_write_to_a_broadcast_array_changes_one_element(la):
    x = xp.broadcast_to(la.put([1, 2]), (2, 2))
    x[0, 0] = 9
    assert_same(x, [[9, 2], [1, 2]])
