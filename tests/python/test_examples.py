"""The worked examples, at small sizes."""

import importlib
from pathlib import Path

import linalgd
import numpy as np
import pytest

from python_helpers import finish, received_bytes, start_python

EXAMPLES = Path(__file__).parents[2] / "client/python/examples"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


@pytest.fixture
def programs(monkeypatch):
    """Those that the test's clients make."""
    made, make = [], linalgd.Client.program
    monkeypatch.setattr(linalgd.Client, "program", lambda la: made.append(make(la)) or made[-1])
    return made


@pytest.mark.parametrize(
    "line", ["kalman.py --filters=20 --steps=13", "sweep.py --frequencies=50 --order=40", "newton.py --systems=20"]
)
def test_each_runs_as_a_script(daemon, device, line):
    name, *flags = line.split()
    process = start_python(EXAMPLES / name, *flags, f"--server={daemon.address}", f"--device={device}")
    assert "agree with NumPy" in finish(process)[0]


@pytest.mark.parametrize("line", ["kalman.py --filters=2", "sweep.py --frequencies=2", "newton.py --systems=2"])
def test_a_daemons_refusal_is_one_line(start_daemon, line):
    name, *flags = line.split()
    process = start_python(EXAMPLES / name, *flags, f"--server={start_daemon().address}", "--device=gpu")
    (said,) = finish(process, status=1)[1].splitlines()
    assert "GPU" in said


def test_kalman_follows_the_textbook_and_sends_only_its_sensors_data(metered, example, programs):
    daemon, la = metered
    kalman = example("kalman")
    sensors = kalman.make_sensors(1000, 20)
    states, covariances = kalman.track(la, sensors)
    f, h, x, cov = kalman.F, kalman.H, kalman.FIRST_STATE, kalman.FIRST_COVARIANCE
    for reading in sensors.readings[:, -1]:
        x, cov = f @ x, f @ cov @ f.T + kalman.Q
        gain = cov @ h.T @ np.linalg.inv(h @ cov @ h.T + sensors.noise[-1])
        x, cov = x + gain @ (reading - h @ x), (np.eye(9) - gain @ h) @ cov
    np.testing.assert_allclose(states[-1], x, rtol=0, atol=1e-11)
    np.testing.assert_allclose(covariances[-1], cov, rtol=0, atol=1e-11)
    assert [p.report.chunks.total() for p in programs] == [1, 1]
    assert received_bytes(daemon) < 1.1 * (sensors.readings.nbytes + sensors.noise.nbytes)
    with pytest.raises(RuntimeError, match="differ"):
        kalman.check(sensors, (states, covariances * (1 + 1e-6)))


def test_ten_kalman_steps_reserve_little_more_than_is_live(la, example, programs, record_property):
    kalman = example("kalman")
    sensors = kalman.make_sensors(20_000, 10)
    kalman.check(sensors, kalman.track(la, sensors))
    (report,) = [p.report for p in programs]
    assert report.chunks.total() == 1
    live = 20_000 * 8 * (2 * 81 + 2 * 27 + 9)  # Two covariances, `gain`, `seen` and `x`, in a step's last product.
    ratio = report.reserved_bytes / live
    record_property("reserved over live bytes", ratio)
    assert 0.4 <= ratio <= 1.3  # Fused, it may need little more than the covariance and the state that it keeps.


def test_the_sweeps_matrices_neither_travel_nor_cut_it_into_chunks(metered, example, programs):
    daemon, la = metered
    sweep = example("sweep")
    structure = sweep.make_structure(128, 100)
    x = sweep.sweep(la, structure)
    forces = x @ structure.stiffness - structure.frequencies[:, None] ** 2 * (x @ structure.mass)
    assert np.abs(forces - structure.load).max() < 1e-12 * np.abs(x).max()
    assert [p.report.chunks.total() for p in programs] == [1]
    assert received_bytes(daemon) < 2.1 * structure.mass.nbytes
    with pytest.raises(RuntimeError, match="differ"):
        sweep.check(structure, x * (1 + 1e-6))


def test_newton_reuses_its_factors(chunked, example):
    newton = example("newton")
    a, b = newton.make_systems(30, 6)
    solution = newton.solve(chunked, a, b)
    assert np.abs((a @ solution.x[..., None])[..., 0] + solution.x**3 - b).max() < 2e-12
    assert 1 < solution.factorizations < solution.steps / 2
    with pytest.raises(RuntimeError, match="differ"):
        newton.check(a, b, solution.x * (1 + 1e-6))
