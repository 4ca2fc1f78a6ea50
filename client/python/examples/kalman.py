"""Tracks many bodies in space, each with a Kalman filter whose state and covariance stay on the daemon."""

from dataclasses import dataclass

import numpy as np
from command_line import read_flags, run
from numpy.typing import NDArray

import linalgd

Array = NDArray[np.float64]
Held = linalgd.Resident | linalgd.Value

# A state is a position, a velocity and an acceleration. Only the position is measured.
DT = 0.1
F = np.kron([[1, DT, DT**2 / 2], [0, 1, DT], [0, 0, 1]], np.eye(3))  # From one state to the next.
Q = np.kron(np.diag([1e-4, 1e-3, 1e-2]), np.eye(3))  # The covariance of what F leaves out.
H = np.eye(3, 9)  # From a state to its measurement.
FIRST_STATE, FIRST_COVARIANCE = np.zeros(9), 10 * np.eye(9)
STEPS_IN_A_CALL = 10


@dataclass(frozen=True)
class Sensors:
    noise: Array  # (filters, 3, 3). Each sensor has a covariance of its own, and so each filter has too.
    readings: Array  # (steps, filters, 3).


def make_sensors(filters: int, steps: int) -> Sensors:
    random = np.random.default_rng(1)
    spread = np.eye(3) + random.uniform(-0.3, 0.3, (filters, 3, 3))
    start, velocity = random.standard_normal((2, filters, 3))
    readings = np.empty((steps, filters, 3))
    for step in range(steps):
        error = np.einsum("fij,fj->fi", spread, random.standard_normal((filters, 3)))
        readings[step] = start + (step + 1) * DT * velocity + error
    return Sensors(spread @ spread.swapaxes(1, 2), readings)


def advance(p: linalgd.Program, x: Held, cov: Held, noise: Held, reading: Held) -> tuple[linalgd.Value, linalgd.Value]:
    """Predicts the next state, and corrects it by a reading."""
    x = p.gemv(F, x)
    cov = p.gemm(p.matmul(F, cov), F, Q, beta=1, trans_b="T")
    seen = p.matmul(H, cov)
    gain = p.solve(p.gemm(seen, H, noise, beta=1, trans_b="T"), seen, assume_a="pos")
    surprise = p.gemv(H, x, reading, alpha=-1, beta=1)
    return p.gemv(gain, surprise, x, beta=1, trans="T"), p.gemm(gain, seen, cov, alpha=-1, beta=1, trans_a="T")


def track(la: linalgd.Client, sensors: Sensors) -> tuple[Array, Array]:
    """The last states and their covariances."""
    noise, readings = la.put(sensors.noise), la.put(sensors.readings)
    kept_x, kept_cov = la.put(FIRST_STATE), la.put(FIRST_COVARIANCE)
    for first in range(0, len(readings), STEPS_IN_A_CALL):
        with la.program() as p:
            x, cov = advance(p, kept_x, kept_cov, noise, readings[first])
            for step in range(first + 1, min(first + STEPS_IN_A_CALL, len(readings))):
                x, cov = advance(p, x, cov, noise, readings[step])
            cov = p.add(cov, cov.mT, 0.5, 0.5)  # Rounding would make it ever less symmetric.
            kept_x, kept_cov = p.keep((x, cov))
    return kept_x.get(), kept_cov.get()


def track_with_numpy(sensors: Sensors) -> tuple[Array, Array]:
    x, cov = FIRST_STATE, FIRST_COVARIANCE
    for step, reading in enumerate(sensors.readings, 1):
        x = x @ F.T
        cov = (F @ cov).reshape(-1, 9) @ F.T  # As one tall product, which is faster than a batch.
        cov = cov.reshape(-1, 9, 9)
        cov += Q
        seen = H @ cov
        gain = np.linalg.solve((seen.reshape(-1, 9) @ H.T).reshape(-1, 3, 3) + sensors.noise, seen)
        x = x + np.einsum("fmi,fm->fi", gain, reading - x @ H.T)
        cov = cov - gain.swapaxes(1, 2) @ seen
        if step % STEPS_IN_A_CALL == 0:
            cov = (cov + cov.swapaxes(1, 2)) / 2
    return x, cov


def check(sensors: Sensors, result: tuple[Array, Array]) -> None:
    """Compares up to 256 of the filters with NumPy's."""
    some = slice(None, None, len(sensors.noise) // 256 + 1)
    expected = track_with_numpy(Sensors(sensors.noise[some], sensors.readings[:, some]))
    for actual, right in zip(result, expected, strict=True):
        if not (np.isfinite(actual).all() and np.abs(actual[some] - right).max() <= 1e-9 * np.abs(right).max()):
            raise RuntimeError("the filters differ from NumPy's")


def main() -> None:
    flags = read_flags(__doc__, filters=100_000, steps=100)
    sensors = make_sensors(flags.filters, flags.steps)
    result, seconds = run(flags, track, sensors)
    check(sensors, result)
    print(f"{flags.filters:,} filters took {flags.steps} steps in {seconds:.3f} s, and agree with NumPy")


if __name__ == "__main__":
    main()
