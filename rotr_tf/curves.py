"""Paths as smooth curves in time. Needs no TensorFlow.

A curve's velocity is a quadratic B-spline with a knot every second. Its acceleration therefore
lies between the differences of neighbouring control velocities, and bounding those bounds it.
"""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from drivecore.arrays import FloatArray


def control_times(horizon_s: float) -> FloatArray:
    """Returns [control] the time at which each control point of a curve weighs most."""
    return np.arange(math.ceil(horizon_s - 1e-9) + 2) - 0.5


@functools.lru_cache(16)
def bases(t_s: tuple[float, ...], horizon_s: float) -> tuple[FloatArray, FloatArray]:
    """Returns [step, control] twice: the B-splines at `t_s`, and their integrals from 0."""
    centres_s = control_times(horizon_s)
    offset_s = np.asarray(t_s, float)[:, None] - centres_s
    return _b_spline(offset_s, 2), _b_spline(offset_s, 3) - _b_spline(-centres_s, 3)


def _b_spline(x: FloatArray, degree: int) -> FloatArray:
    """The cardinal quadratic B-spline as truncated powers; of degree 3, its integral."""
    powers = (np.maximum(x[..., None] + [1.5, 0.5, -0.5, -1.5], 0)) ** degree
    return powers @ np.array([1, -3, 3, -1]) / math.factorial(degree)


def through_points(t_s: ArrayLike, known_s: ArrayLike) -> FloatArray:
    """Returns [step, known] weights of the natural cubic spline from the origin through points."""
    knots_s = np.append(0.0, known_s)

    def terms(at_s: FloatArray) -> FloatArray:
        return np.column_stack([np.abs(at_s[:, None] - knots_s) ** 3, at_s**0, at_s])

    at_knots = terms(knots_s)
    system = np.vstack([at_knots, np.hstack([at_knots[:, -2:].T, np.zeros((2, 2))])])
    return np.linalg.solve(system.T, terms(np.asarray(t_s, float)).T).T[:, 1:-2]
