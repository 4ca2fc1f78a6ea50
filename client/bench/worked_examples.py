"""Times the Kalman and sweep examples, from host arrays to host arrays: on linalgd, in NumPy and in PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import kalman
import linalgd
import numpy as np
import sweep
from numpy.typing import NDArray

from rig import Rig, Samples, example_sizes, timed

Array = NDArray[np.float64]


def timed_examples(
    rig: Rig,
    track: Callable[[kalman.Sensors], tuple[Array, Array]],
    respond: Callable[[sweep.Structure], Array],
    *,
    once: bool = False,
) -> Samples:
    filters, frequencies = example_sizes(rig.batch_bytes)
    sensors, structure = kalman.make_sensors(filters, 100), sweep.make_structure(128, frequencies)
    warm_ups, repeats = (0, 1) if once else (1, rig.repeats)
    return {
        "Kalman": timed(partial(track, sensors), partial(kalman.check, sensors), repeats, warm_ups),
        "sweep": timed(partial(respond, structure), partial(sweep.check, structure), repeats, warm_ups),
    }


def with_linalgd(rig: Rig, address: str) -> Samples:
    with linalgd.connect(address) as la:
        return timed_examples(rig, partial(kalman.track, la), partial(sweep.sweep, la))


def with_numpy(rig: Rig) -> Samples:
    return timed_examples(rig, kalman.track_with_numpy, sweep.sweep_with_numpy, once=True)  # Each takes seconds.


def with_torch(rig: Rig) -> Samples:
    import torch  # Here, so that the others need not have it.

    def moved(*arrays: Any) -> list[Any]:
        return [torch.from_numpy(array).to("cuda" if torch.cuda.is_available() else "cpu") for array in arrays]

    def track(sensors: kalman.Sensors) -> tuple[Array, Array]:
        f, q, h, x, cov = moved(kalman.F, kalman.Q, kalman.H, kalman.FIRST_STATE, kalman.FIRST_COVARIANCE)
        noise, readings = moved(sensors.noise, sensors.readings)
        for step, reading in enumerate(readings, 1):
            x = x @ f.T
            # With the shared matrix on the right, each product is one tall one; cov is symmetric.
            cov = (cov @ f.T).mT.contiguous() @ f.T + q
            seen = (cov @ h.T).mT.contiguous()
            factor = torch.linalg.cholesky_ex(seen @ h.T + noise).L  # Which does not wait for the device.
            half = torch.linalg.solve_triangular(factor, seen, upper=False)
            gain = torch.linalg.solve_triangular(factor.mT, half, upper=True)
            x = x + (gain * (reading - x @ h.T)[..., None]).sum(-2)
            cov = cov - gain.mT @ seen
            if step % kalman.STEPS_IN_A_CALL == 0:
                cov = (cov + cov.mT) / 2
        return x.cpu().numpy(), cov.cpu().numpy()

    def respond(structure: sweep.Structure) -> Array:
        k, m, load, w = moved(structure.stiffness, structure.mass, structure.load, structure.frequencies)
        dynamic = torch.addcmul(k, w[:, None, None] ** 2, m, value=-1)
        x: Array = torch.linalg.solve(dynamic, load[None, :, None])[..., 0].cpu().numpy()
        return x

    return timed_examples(rig, track, respond)
