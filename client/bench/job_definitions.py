"""Whole jobs from several fields. Each is written once, against the array API standard."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Arrays = tuple[Any, ...]


def option_inputs(random: np.random.Generator, scale: float) -> Arrays:
    return (random.standard_normal((32, math.ceil(100_000 * scale))),)


def american_option(xp: Any, shocks: Any) -> Arrays:
    """Finance: the price of a put by Longstaff and Schwartz's regression on simulated paths, and their upper tail."""
    dates, paths = shocks.shape
    rate, volatility, strike = 0.05 / dates, 0.3 / math.sqrt(dates), 1.1
    prices = xp.exp(xp.cumulative_sum(rate - volatility**2 / 2 + volatility * shocks, axis=0))
    cash = xp.clip(strike - prices[-1, :], 0.0, None)
    for date in range(dates - 2, -1, -1):
        cash = cash * math.exp(-rate)
        gain = strike - prices[date, :]
        pays = gain > 0
        weight = xp.astype(pays, gain.dtype)
        basis = xp.stack([weight, weight * gain, weight * gain * gain])
        fit = xp.linalg.solve(basis @ basis.mT, basis @ cash)
        cash = xp.where(pays & (gain > fit @ basis), gain, cash)
    return xp.mean(cash) * math.exp(-rate), xp.sort(cash)[paths * 99 // 100 :]


def pattern_inputs(random: np.random.Generator, scale: float) -> Arrays:
    side = math.ceil(512 * math.sqrt(scale))
    return (random.uniform(0, 0.4, (side, side)).astype("float32"),)


def reaction_diffusion(xp: Any, v: Any) -> Arrays:
    """Biology: 100 steps of Gray and Scott's model of pattern formation, on a periodic grid."""

    def laplacian(a: Any) -> Any:
        rows = xp.roll(a, 1, axis=0) + xp.roll(a, -1, axis=0)
        return rows + xp.roll(a, 1, axis=1) + xp.roll(a, -1, axis=1) - 4 * a

    feed, kill = 0.035, 0.06
    u = 1 - 2 * v
    for _ in range(100):
        reaction = u * v * v
        u = u + 0.16 * laplacian(u) - reaction + feed * (1 - u)
        v = v + 0.08 * laplacian(v) + reaction - (feed + kill) * v
    return v, xp.mean(u)


def decoding_inputs(random: np.random.Generator, scale: float) -> Arrays:
    states, symbols = 16, 40
    moves, emissions = (np.log(random.dirichlet(np.ones(n), states)) for n in (states, symbols))
    return moves, emissions.T.copy(), random.integers(symbols, size=(64, math.ceil(2000 * scale)))


def viterbi(xp: Any, moves: Any, emissions: Any, heard: Any) -> Arrays:
    """Speech: the likeliest states of a hidden Markov model for many utterances, and how likely they are."""
    scores = xp.take(emissions, heard[0, :], axis=0)
    origins = []
    for frame in range(1, heard.shape[0]):
        candidates = scores[:, None, :] + moves.mT
        origins.append(xp.argmax(candidates, axis=2))
        scores = xp.max(candidates, axis=2) + xp.take(emissions, heard[frame, :], axis=0)
    states = [xp.argmax(scores, axis=1)[:, None]]
    for origin in reversed(origins):
        states.append(xp.take_along_axis(origin, states[-1], axis=1))
    return xp.concat(states[::-1], axis=1), xp.max(scores, axis=1)


def arm_inputs(random: np.random.Generator, scale: float) -> Arrays:
    poses = math.ceil(20_000 * scale)
    return random.uniform(-0.5, 0.5, (poses, 6)), random.uniform(0.6, 1.2, (poses, 3))


def inverse_kinematics(xp: Any, angles: Any, targets: Any) -> Arrays:
    """Robotics: 12 steps of damped least squares bring the tip of a six-jointed arm to many targets."""
    eye = xp.eye(3, dtype=angles.dtype)
    zero = xp.zeros_like(angles[:, 0])
    for _ in range(12):
        frame, tip, axes, origins = eye, xp.zeros_like(targets), [], []
        for joint in range(6):
            c, s = xp.cos(angles[:, joint]), xp.sin(angles[:, joint])
            # A turn about z, and then a quarter turn about x.
            turn = xp.reshape(xp.stack([c, zero, s, s, zero, -c, zero, zero + 1, zero], axis=-1), (-1, 3, 3))
            axes.append(xp.broadcast_to(frame[..., 2], targets.shape))
            origins.append(tip)
            frame = frame @ turn
            tip = tip + 0.5 * frame[..., 0]
        jacobian = xp.linalg.cross(xp.stack(axes, axis=1), tip[:, None, :] - xp.stack(origins, axis=1))
        pull = xp.linalg.solve(jacobian.mT @ jacobian + 0.5 * eye, (targets - tip)[..., None])
        angles = angles + (jacobian @ pull)[..., 0]
    return angles, xp.linalg.vector_norm(targets - tip, axis=-1)


def cluster_inputs(random: np.random.Generator, scale: float) -> Arrays:
    shape = (math.ceil(2000 * scale), 12, 3)
    return random.standard_normal(shape), 0.3 * random.standard_normal(shape), random.uniform(0.05, 0.1, shape[:2])


def star_clusters(xp: Any, places: Any, speeds: Any, masses: Any) -> Arrays:
    """Astronomy: 30 leapfrog steps of many clusters of 12 stars under softened gravity, and their kinetic energies."""
    for _ in range(30):
        apart = places[:, None, :, :] - places[:, :, None, :]
        squares = xp.sum(apart * apart, axis=-1) + 0.01
        pulls = masses[:, None, :] / (squares * xp.sqrt(squares))
        speeds = speeds + 0.01 * xp.sum(pulls[..., None] * apart, axis=2)
        places = places + 0.01 * speeds
    return places, xp.sum(masses * xp.sum(speeds * speeds, axis=-1), axis=-1) / 2


def count_inputs(random: np.random.Generator, scale: float) -> Arrays:
    design = np.c_[np.ones(48), random.normal(0, 0.5, (48, 3))]
    effects = random.normal([3, 0, 0, 0], 0.4, (math.ceil(20_000 * scale), 4))
    return random.poisson(np.exp(effects @ design.T)).astype("int32"), design


def gene_regression(xp: Any, counts: Any, design: Any) -> Arrays:
    """Genomics: a negative binomial regression of each gene's 48 counts by reweighted least squares, with z-scores."""
    y = xp.astype(counts, design.dtype)
    linear = xp.log(y + 0.5)
    for _ in range(8):
        mean = xp.exp(linear)
        weighted = design.mT * (mean / (1 + 0.1 * mean))[:, None, :]
        information = weighted @ design
        effects = xp.linalg.solve(information, weighted @ (linear + (y - mean) / mean)[..., None])[..., 0]
        linear = effects @ design.mT
    return effects, effects / xp.sqrt(xp.linalg.diagonal(xp.linalg.inv(information)))


def pulse_inputs(random: np.random.Generator, scale: float) -> Arrays:
    lowering = np.diag(np.sqrt([1.0, 2.0]), 1).astype(complex)
    return random.normal(0.5, 0.3, (40, math.ceil(10_000 * scale))), lowering


def qutrit_pulses(xp: Any, drives: Any, lowering: Any) -> Arrays:
    """Quantum control: Lindblad's equation by the midpoint rule, for a leaky three-level system under many pulses."""
    raising = xp.conj(lowering).mT
    number = raising @ lowering
    drift = -(number @ number - number) - 0.01j * number
    ground = xp.eye(3, dtype=lowering.dtype)[:1, :]
    state = ground.mT @ ground

    def change(generator: Any, rho: Any) -> Any:
        turned = -1j * (generator @ rho)
        return turned + xp.conj(turned).mT + 0.02 * (lowering @ rho @ raising)

    for time in range(drives.shape[0]):
        generator = drift + drives[time, :, None, None] * (lowering + raising)
        state = state + 0.05 * change(generator, state + 0.025 * change(generator, state))
    return (xp.real(xp.linalg.diagonal(state)),)


JOBS: dict[Callable[..., Arrays], Callable[[np.random.Generator, float], Arrays]] = {
    american_option: option_inputs,
    reaction_diffusion: pattern_inputs,
    viterbi: decoding_inputs,
    inverse_kinematics: arm_inputs,
    star_clusters: cluster_inputs,
    gene_regression: count_inputs,
    qutrit_pulses: pulse_inputs,
}
