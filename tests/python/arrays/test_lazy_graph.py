"""When lazy arrays are computed, what stays on the daemon, and how failures come back."""

import gc
import inspect
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest
import scipy.linalg
from array_helpers import assert_same, traffic

from linalgd_process import wait_until
from python_helpers import assert_close, invertible, normal, resident_bytes

MIB = 1 << 20
SINGULAR_SECOND = np.array([[[2.0, 0], [0, 4]], [[1, 2], [2, 4]]])


def settles_at(la, mebibytes):
    wait_until(lambda: round(resident_bytes(la) / MIB) <= mebibytes)
    return round(resident_bytes(la) / MIB) == mebibytes


def test_recording_sends_nothing_but_knows_shapes_and_types(la, random):
    a = normal(random, (3, 50, 4), np.float32)
    x = la.put(a)
    before = traffic(la)
    centred = x - xp.mean(x, axis=-2, keepdims=True)
    values, vectors = xp.linalg.eigh(centred.mT @ centred)
    assert (values.shape, vectors.shape, values.dtype, values.device) == ((3, 4), (3, 4, 4), np.float32, la)
    with pytest.raises(ValueError):
        values + vectors[0]
    with pytest.raises(TypeError):
        values & values
    assert traffic(la) == before
    a -= a.mean(-2, keepdims=True)
    assert_close(values, np.linalg.eigvalsh(a.swapaxes(1, 2) @ a))


def test_only_what_is_read_travels(la):
    a = np.ones(MIB // 8)
    sent, received = traffic(la)
    x = la.put(a)
    assert MIB <= la.traffic.sent - sent < 1.1 * MIB
    y = xp.exp(x - 1) * 2
    linalgd.evaluate(y)
    assert float(xp.sum(y)) == 2 * a.size
    assert la.traffic.received - received < 0.1 * MIB
    y.get()
    assert MIB <= la.traffic.received - received < 1.1 * MIB
    assert la.traffic.sent - sent < 1.1 * MIB


def test_only_what_the_program_refers_to_stays(la):
    x = la.put(np.ones(MIB // 8))
    named = x + 1
    result = xp.sqrt(named * 3 + x * 3) - 1
    linalgd.evaluate(named, result)
    assert settles_at(la, 3)
    del x, named
    assert settles_at(la, 1)
    assert_same(result, np.full(MIB // 8, 2.0))


def test_views_take_no_memory(la):
    x = la.put(np.ones((512, 256)))
    views = [x.T, x[::-1, ::2], xp.reshape(x, (-1,)), xp.broadcast_to(x, (8, 512, 256)), xp.expand_dims(x, axis=0)]
    linalgd.evaluate(*views)
    assert settles_at(la, 1)


def test_a_common_subexpression_is_computed_once(la):
    x, y = la.put(np.zeros(1000)), la.put(np.zeros((20, 1000)))

    def sent_for(operands):
        before = la.traffic.sent
        assert_same(xp.stack([xp.sqrt(xp.exp(one)) + 1 for one in operands]), np.full((20, 1000), 2.0))
        return la.traffic.sent - before

    assert sent_for([x] * 20) < sent_for(y) / 3


def test_expressions_that_only_look_alike_stay_apart(la):
    a = np.array([[1.0, 2], [3, 5]])
    x = la.put(a)

    def alike(x, xp):
        return [x * 0.0, x * -0.0, x - 1, 1 - x, x.T - 1, x[::-1] - 1, xp.sum(x, axis=0), xp.sum(x, axis=1)]

    results = alike(x, xp)
    linalgd.evaluate(*results)
    for ours, theirs in zip(results, alike(a, np), strict=True):
        assert_same(ours, theirs)


def test_a_repeated_graph_takes_its_new_scalars_and_arrays(la):
    for step in range(5):
        assert_same(xp.sum(la.put([1.0, step]) * step + 0.5), step + step * step + 1.0)


def test_a_value_used_twice_at_every_step_does_not_double_the_work(la):
    x = xp.ones(3)
    for _ in range(200):
        x = x + x
    assert_same(x, np.full(3, 2.0**200))


def test_a_long_loop_runs_in_flat_memory(la):
    x, most = la.put(np.zeros(1024)), 0
    for step in range(20_000):
        x = x + 1
        if step % 500 == 0:
            most = max(most, resident_bytes(la))
    assert resident_bytes(la) > 0
    assert_same(x, np.full(1024, 20_000.0))
    assert most < 32 * x.nbytes


def test_a_long_graph_is_sent_before_it_is_read_and_may_be_dropped(la):
    x = la.put([0.0])
    sent = la.traffic.sent
    for _ in range(20_000):
        x = x + 1
    wait_until(lambda: la.traffic.sent > sent)
    del x
    assert float(la.put(1.0) + 1) == 2


@pytest.mark.parametrize("name", ["inv", "cholesky"])
def test_a_failed_item_names_its_operation_and_the_callers_line(la, name):
    failed, line = getattr(xp.linalg, name)(la.put(SINGULAR_SECOND)), inspect.currentframe().f_lineno
    total = xp.sum(failed * 2)
    for read in (total.get, lambda: float(total), lambda: np.asarray(failed), lambda: la.add(failed, 1)):
        with pytest.raises(np.linalg.LinAlgError, match=rf"(?s)(?=.*{name}).*{Path(__file__).name}\D+{line}\b"):
            read()


def test_a_failure_outlasts_the_sending_of_a_long_graph(la):
    x = xp.linalg.inv(la.put(SINGULAR_SECOND))
    for _ in range(5000):
        x = x + 1
    with pytest.raises(np.linalg.LinAlgError, match="inv"):
        x.get()


def test_a_failure_that_nothing_reads_is_silent(la):
    x = la.put(SINGULAR_SECOND)
    xp.linalg.inv(x)
    assert_same(x + 1, SINGULAR_SECOND + 1)


def test_errstate_makes_failed_items_nan_inside_its_block(la):
    x = la.put(SINGULAR_SECOND)
    with linalgd.errstate(failed="nan"):
        lenient = xp.linalg.inv(x)
        assert_same(lenient, [[[0.5, 0], [0, 0.25]], np.full((2, 2), np.nan)], roundings=1)
    with pytest.raises(np.linalg.LinAlgError):
        xp.linalg.inv(x).get()
    with pytest.raises(ValueError), linalgd.errstate(failed="perhaps"):
        pass


def test_errstate_does_not_excuse_a_bad_index(la):
    with pytest.raises(IndexError), linalgd.errstate(failed="nan"):
        xp.ones(2)[la.put([2])].get()


def test_a_released_array_says_so(la):
    x = la.put([1.0, 2])
    x.release()
    assert "released" in repr(x) and "released" in str(x)
    with pytest.raises(linalgd.ReleasedError):
        (x + 1).get()


def test_an_expired_array_says_so(la):
    x = la.put([1.0, 2], idle_expiry=1)
    wait_until(lambda: resident_bytes(la) == 0)
    assert "expired" in str(x) and "expired" in repr(x)
    with pytest.raises(linalgd.ReleasedError, match="expired"):
        (x + 1).get()


def test_a_lazy_array_does_not_outlive_its_client(la):
    with linalgd.connect(la.addresses) as other:
        x = other.put([1.0]) + 1
    with pytest.raises(linalgd.Error, match="closed"):
        x.get()


def test_threads_share_a_client_and_its_lazy_arrays(la):
    shared = xp.sqrt(la.put(np.full(100, 4.0)))

    def work(number):
        x = shared * number
        for step in range(300):
            x = x + shared
            if step % 50 == number:
                assert float(x[0]) == 2 * (number + step + 1)
                gc.collect(0)
        return float(xp.sum(x))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(12))) == [200 * (number + 300) for number in range(12)]


def test_arrays_of_two_clients_do_not_mix_until_one_moves(la):
    with linalgd.connect(la.addresses) as other:
        x, y = la.put([1]), other.put([0])
        assert x.device != y.device
        for mix in (lambda: x + y, lambda: xp.concat([x, y]), lambda: x[y]):
            with pytest.raises(ValueError):
                mix()
        assert_same(x + y.to_device(la), [1])
        assert xp.asarray(x, device=other).device is other


def test_the_default_device_is_the_innermost_open_client(la):
    assert xp.zeros(1).device is la
    with linalgd.connect(la.addresses) as inner:
        assert xp.asarray([1]).device is xp.arange(3).device is inner
        assert xp.__array_namespace_info__().default_device() is inner
        x = xp.ones(1, device=la)
        assert x.device is (x + 1).device is xp.zeros_like(x).device is xp.asarray(x).device is la
    assert xp.zeros(1).device is la


def test_eager_methods_take_lazy_arrays(la, random):
    a, b = invertible(random, (6, 4, 4)), normal(random, (6, 4, 2))
    x = la.solve(la.put(a) * 2, xp.asarray(b) + 1)
    assert isinstance(x, np.ndarray)
    assert_close(x, np.linalg.solve(a * 2, b + 1))
    assert_close(-la.matmul((la.put(a) + 1).mT, b, keep=True), -((a + 1).swapaxes(1, 2) @ b))


def test_kept_pivots_are_numbers_that_count_from_zero(la, random):
    a, b = invertible(random, (5, 5)), normal(random, (5, 1))
    expected = scipy.linalg.lu_factor(a)[1].astype(np.int32)
    lu, pivots = la.lu_factor(a, keep=True)
    assert_same(pivots, expected)
    assert_same(pivots * 2, expected * 2)
    assert_same(xp.arange(5.0)[pivots], expected.astype(float))
    assert_close(la.lu_solve((lu, pivots + 0), b), np.linalg.solve(a, b))
