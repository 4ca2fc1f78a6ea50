"""Lazy arrays that the daemon has no room for."""

import weakref

import linalgd
import linalgd.array_api as xp
import numpy as np
import pytest
from array_helpers import assert_same

from linalgd_process import wait_until

ITEMS = np.arange(1_000_000.0)


@pytest.fixture
def small(start_daemon, device):
    daemon = start_daemon("--host-memory=64MiB", "--device-memory=64MiB", device=device)
    with linalgd.connect(daemon.address, device=device) as client:
        yield client


@pytest.fixture
def streamed(small):
    return xp.asarray(np.repeat(ITEMS, 10).reshape(-1, 10), device=small)


def test_a_step_that_cannot_be_cut_is_refused(small, streamed):
    with pytest.raises(linalgd.LimitError, match="memory"):
        xp.sort(xp.reshape(streamed, (-1,)))[0].get()
    assert float(small.put(1.0) + 1) == 2


def test_steps_on_each_item_stream(streamed):
    assert_same(xp.sum(streamed * 2 + 1, axis=1), (ITEMS * 2 + 1) * 10)


def test_the_items_results_can_be_reduced(streamed):
    assert float(xp.sum(xp.sum(streamed * 2, axis=-1))) == 20 * ITEMS.sum()


def test_results_of_several_streams_are_evaluated_together(streamed):
    first, second = (xp.max(xp.reshape(streamed, (-1, length)), axis=-1) for length in (100, 200))
    total = xp.sum(first)
    linalgd.evaluate(first, second, total)
    assert_same(second, ITEMS[19::20])
    assert float(total) == ITEMS[9::10].sum()


def test_a_small_result_outlives_the_release_of_an_operand(small, streamed):
    weights = small.put(np.full(100, 3.0))
    result = xp.max(xp.reshape(streamed, (-1, 100)) * weights, axis=-1)
    weights.release()
    assert_same(result, 3 * ITEMS[9::10])


def test_an_array_that_can_never_fit_fails_only_its_reader(small):
    huge, x = xp.arange(10**8, device=small) * 2.0, xp.zeros(3, device=small)
    for _ in range(3000):
        x = x + 1
    assert_same(x, np.full(3, 3000.0))
    with pytest.raises(linalgd.LimitError):
        float(xp.sum(huge))


def test_a_loop_on_such_an_array_is_stopped(small):
    x = xp.arange(10**8, device=small)
    with pytest.raises(linalgd.LimitError):
        for _ in range(10_000):
            x = x + 1


def test_many_host_arrays_are_let_go_of_at_once(small):
    hosts = [np.broadcast_to(np.ones(10), (800_000, 10)) for _ in range(40)]
    references = [weakref.ref(host) for host in hosts]
    arrays = [xp.asarray(host, device=small) for host in hosts]
    hosts.clear()
    assert all(reference() is not None for reference in references)
    arrays.clear()
    wait_until(lambda: all(reference() is None for reference in references))
