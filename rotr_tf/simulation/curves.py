"""Polylines and smooth random signals. A position is a complex number of metres, x + iy."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from drivecore.arrays import FloatArray

Points = NDArray[np.complex128]

_ARC_STEP_RAD = 0.1
_TURN_SHARES = np.linspace(0, 1, 13)[:, None]
_BERNSTEIN = _TURN_SHARES ** [0, 1, 2, 3] * (1 - _TURN_SHARES) ** [3, 2, 1, 0] * [1, 3, 3, 1]


def direction(heading_rad: float) -> complex:
    """Returns the unit vector of a heading."""
    return cmath.rect(1, heading_rad)


def pairs(points: Points) -> FloatArray:
    """Returns [..., xy] coordinates."""
    return np.stack([points.real, points.imag], axis=-1)


def arc(start: complex, heading_rad: float, length_m: float, bend_rad: float) -> Points:
    """Returns a circular arc that turns left by `bend_rad` in all."""
    pieces = max(1, int(np.ceil(abs(bend_rad) / _ARC_STEP_RAD)))
    headings = heading_rad + bend_rad * (np.arange(pieces) + 0.5) / pieces
    return start + np.append(0, np.cumsum(np.exp(1j * headings) * length_m / pieces))


def turn(start: complex, ahead: complex, end: complex, onward: complex) -> Points:
    """Returns a Bézier curve between two poses, close to a circular arc where one fits."""
    angle_rad = abs(cmath.phase(onward / ahead))
    handle_m, share = abs(end - start) / 3 / math.cos(angle_rad / 4) ** 2, 1.0
    # Each handle is in proportion to its end's distance from the corner.
    before_m, after_m = ((end - start) / onward).imag, ((start - end) / ahead).imag
    if 0.5 < angle_rad < 2.6 and before_m * after_m > 0:
        share = 2 * before_m / (before_m + after_m)
    handles = (start + share * handle_m * ahead, end - (2 - share) * handle_m * onward)
    return _BERNSTEIN @ np.array([start, *handles, end])


def distances(polyline: Points) -> FloatArray:
    """Returns [point] metres along a polyline."""
    along_m = np.zeros(len(polyline))
    np.abs(polyline[1:] - polyline[:-1]).cumsum(out=along_m[1:])
    return along_m


def tangents(polyline: Points) -> Points:
    """Returns [point] the unit direction of a polyline."""
    steps = np.zeros_like(polyline)
    steps[1:] = polyline[1:] - polyline[:-1]
    steps[:-1] += steps[1:].copy()
    return steps / np.abs(steps)


def shifted(polyline: Points, left_m: float) -> Points:
    """Returns a polyline moved to its left."""
    return polyline + 1j * left_m * tangents(polyline)


def section(polyline: Points, start_m: float, end_m: float) -> Points:
    """Returns the part of a polyline between two distances along it."""
    along_m = distances(polyline)
    corners_m = along_m[(along_m > start_m + 0.5) & (along_m < end_m - 0.5)]
    return np.interp([start_m, *corners_m, end_m], along_m, polyline)


def every_metre(polyline: Points) -> tuple[Points, Points]:
    """Returns points about a metre apart, without the last, and the tangents there."""
    along_m = distances(polyline)
    count = max(1, round(along_m[-1]))
    at_m = np.arange(count) * (along_m[-1] / count)
    return np.interp(at_m, along_m, polyline), np.interp(at_m, along_m, tangents(polyline))


def bell(sigma: float) -> FloatArray:
    """Returns the weights of a Gaussian filter of `sigma` samples."""
    reach = int(3 * sigma) + 1
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()


def smooth_noise(count: int, sigma: float, rng: np.random.Generator) -> FloatArray:
    """Returns noise of unit variance that varies over `sigma` samples."""
    weights = bell(sigma)
    white = rng.standard_normal(count + len(weights) - 1)
    return np.convolve(white, weights / np.linalg.norm(weights), "valid")
