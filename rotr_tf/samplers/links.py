"""Follows trajectories one step back in time, by optimal transport.

Each trajectory takes a part of the earlier heat map with exactly its own mass. So a rare turn
stays on its own thin branch, however bright the main road beside it, and the fast stay ahead of
the slow.
"""

import numpy as np

from drivecore.arrays import FloatArray
from rotr_tf.samplers.points import kernel, median

_BLUR = 0.5  # Sinkhorn's temperature, relative to the mean squared distance to a trajectory.
_SINKHORN_ROUNDS = 20
_LEAST_MASS = 1e-3


@kernel
def step_back(
    earlier: FloatArray, later: FloatArray, positions: FloatArray, mass: FloatArray
) -> FloatArray:
    """Returns [mode, 2] where the trajectories were one step before.

    Args:
        earlier: [2, point] the earlier heat map, as points of equal mass.
        later: [2, point] the later one.
        positions: [mode, 2] at the later step.
        mass: [mode] probabilities.
    """
    # Shifting and scaling leave the optimal plan as it is, and let Sinkhorn start close to it.
    x0, y0, spread0 = _moments(earlier)
    x1, y1, spread1 = _moments(later)
    cost = np.empty((len(mass), earlier.shape[1]))
    for mode in range(len(mass)):
        x = x0 + (positions[mode, 0] - x1) * spread0 / spread1
        y = y0 + (positions[mode, 1] - y1) * spread0 / spread1
        for point in range(earlier.shape[1]):
            cost[mode, point] = (earlier[0, point] - x) ** 2 + (earlier[1, point] - y) ** 2
    plan = _transport(cost, mass)
    before = np.empty((len(mass), 2))
    for mode in range(len(mass)):
        before[mode, 0], before[mode, 1] = median(earlier, plan[mode])
    return before


@kernel
def _transport(cost: FloatArray, mass: FloatArray) -> FloatArray:
    """Returns [mode, point] Sinkhorn's plan from [mode] masses to equal points, up to a factor."""
    modes, count = cost.shape
    least = cost[0].copy()
    for mode in range(1, modes):
        for point in range(count):
            least[point] = min(least[point], cost[mode, point])
    temperature = _BLUR * least.sum() / count + 1e-6
    plan = np.empty((modes, count))
    for mode in range(modes):
        for point in range(count):
            # The cap keeps every entry positive, so that no sum below is zero.
            plan[mode, point] = np.exp(-min((cost[mode, point] - least[point]) / temperature, 50))
    shared = np.ones(count)
    for _ in range(_SINKHORN_ROUNDS):
        shared[:] = 0.0
        for mode in range(modes):
            for point in range(count):
                shared[point] += plan[mode, point]
        for point in range(count):
            shared[point] = 1 / shared[point]
        for mode in range(modes):
            held = 0.0
            for point in range(count):
                held += plan[mode, point] * shared[point]
            scale = max(mass[mode], _LEAST_MASS) / held
            for point in range(count):
                plan[mode, point] *= shared[point] * scale
    return plan


@kernel
def _moments(points: FloatArray) -> tuple[float, float, float]:
    """The mean of [2, point], and the root mean square distance from it."""
    x, y = points[0].mean(), points[1].mean()
    return x, y, np.sqrt(((points[0] - x) ** 2 + (points[1] - y) ** 2).mean())
