"""The client for asyncio."""

import asyncio
import signal
import threading

import linalgd
import numpy as np
import pytest

from linalgd_process import PATIENCE_SECONDS
from python_helpers import invertible, normal


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE_SECONDS))


def test_calls_programs_and_tensors(daemon, device, random):
    a, b = invertible(random, (50, 6, 6)), normal(random, (50, 6, 2))

    async def main():
        async with linalgd.aio.connect(daemon.address, device=device) as la:
            x, inverse, resident = await asyncio.gather(la.solve(a, b), la.inv(a), la.put(a))
            async with la.program() as p:
                product = p.fetch(p.matmul(resident, x))
            with pytest.raises(linalgd.SingularError):
                await la.inv(np.zeros((2, 2)))
            assert (await la.info())[0].address == daemon.address
            return inverse @ b - x, product.get() - b, await la.get(resident) - a

    for error in run(main()):
        np.testing.assert_allclose(error, 0, atol=1e-10)


def test_a_private_daemon_and_an_awaited_connection(binary, monkeypatch):
    monkeypatch.setenv("LINALGD_BINARY", str(binary))

    async def main():
        la = await linalgd.aio.local("--device=cpu")
        assert await la.add(1, 2) == 3
        await la.close()
        with pytest.raises(linalgd.Error, match="closed"):
            await la.add(1, 2)

    run(main())


def test_the_loop_goes_on_while_a_call_waits_and_cancelling_ends_it(start_daemon):
    daemon = start_daemon()

    async def main():
        async with linalgd.aio.connect(daemon.address) as la:
            daemon.pause()
            try:
                call = asyncio.create_task(la.add(1, 2))
                await asyncio.sleep(0.1)
                assert not call.done()
                call.cancel()
                await asyncio.sleep(0)
                call.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await call
            finally:
                daemon.process.send_signal(signal.SIGCONT)
            assert await la.add(1, 2) == 3

    run(main())


def test_a_task_lasts_until_its_call_has_left_its_arrays_however_often_it_is_cancelled(daemon):
    entered, may_leave = threading.Event(), threading.Event()

    class Slow:
        def __array__(self, dtype=None, copy=None):
            entered.set()
            assert may_leave.wait(PATIENCE_SECONDS)
            return np.ones(1)

    async def main():
        async with linalgd.aio.connect(daemon.address) as la:
            call = asyncio.create_task(la.add(Slow(), 1))
            await asyncio.to_thread(entered.wait)
            for _ in range(3):
                call.cancel()
                await asyncio.sleep(0.01)
            assert not call.done()
            may_leave.set()
            with pytest.raises(asyncio.CancelledError):
                await call

    run(main())


def test_a_client_that_was_not_awaited_says_so(daemon):
    with pytest.raises(linalgd.Error, match="await it"):
        run(linalgd.aio.connect(daemon.address).add(1, 2))
