"""Faults at a chosen RPC of a client's call."""

import contextlib

import linalgd
import numpy as np
import pytest

from linalgd_process import wait_until
from python_helpers import assert_close, invertible, normal, resident_bytes, terminate
from scripted_proxy import ScriptedProxy


@pytest.fixture
def through():
    """Gives through(daemon, before, **options), which returns a ScriptedProxy and a client whose RPCs come in turn."""

    def start(daemon, before, **options):
        proxy = stack.enter_context(ScriptedProxy(daemon.address, before))
        options = {"chunk_bytes": 4096, "connections": 1, "shared_memory": False} | options
        return proxy, stack.enter_context(linalgd.connect(proxy.address, **options))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.mark.parametrize("shared_memory", [False, True])
@pytest.mark.parametrize("uploads", [0, 1])
def test_a_put_outlasts_sigterm(start_daemon, through, random, uploads, shared_memory):
    def before(rpc):
        if (rpc.method, rpc.number) == ("Upload", uploads):
            terminate(daemon)

    daemon = start_daemon()
    _, la = through(daemon, before, retry_for=0, shared_memory=shared_memory)
    assert la.put(normal(random, (200, 200))).shape == (200, 200)
    assert daemon.wait() == 0


@pytest.mark.parametrize(("work", "carrier"), [("put", "Upload"), ("batch", "Stream")])
def test_late_pings_use_up_no_time_for_retries_and_later_ones_get_longer(start_daemon, through, random, work, carrier):
    connections = []

    def before(rpc):
        if rpc.method == carrier and rpc.number < 3:
            connections.append(rpc.context.peer())
            rpc.fail("keepalive watchdog timeout")

    # Shorter than any pause between attempts, as the default is shorter than an attempt on a slow link.
    _, la = through(start_daemon(), before, retry_for=0.001)
    a = normal(random, (200, 6, 6))
    assert_close(la.put(a).get() if work == "put" else la.add(a, a) / 2, a)
    assert len(set(connections)) == 3  # Only a new connection can have another timeout.


def test_pings_that_are_always_late_end_the_call(start_daemon, through):
    def before(rpc):
        if rpc.method == "Upload":
            rpc.fail("keepalive watchdog timeout")

    proxy, la = through(start_daemon(), before, retry_for=0.001)
    with pytest.raises(linalgd.UnavailableError, match="no answer to a ping"):
        la.put(np.ones(1000))
    assert proxy.counts["Upload"] == 9


@pytest.mark.parametrize("work", ["put", "two kept results"])
def test_a_late_release_spares_the_next_attempts_tensor(start_daemon, through, random, work):
    def before(rpc):
        if (rpc.method, rpc.number) == lost:
            rpc.fail()
        if rpc.method == carrier and proxy.counts["Release"]:
            proxy.deliver_delayed()
        return (rpc.method, rpc.number) == ("Release", 0)

    lost, carrier = (("Upload", 0), "Upload") if work == "put" else (("Allocate", 1), "Stream")
    proxy, la = through(start_daemon(), before)
    a = invertible(random, (200, 6, 6))
    if work == "put":
        assert_close(la.put(a).get(), a)
    else:
        assert_close(la.lu_solve(la.lu_factor(a, keep=True), a), np.broadcast_to(np.eye(6), a.shape))
    wait_until(lambda: resident_bytes(la) == 0)


def test_a_refused_release_is_sent_again(start_daemon, through):
    refusing = True

    def before(rpc):
        if rpc.method == "Release" and refusing:
            rpc.fail()

    _, la = through(start_daemon(), before)
    la.put(np.ones(10)).release()
    assert resident_bytes(la) > 0
    refusing = False
    wait_until(lambda: resident_bytes(la) == 0)
